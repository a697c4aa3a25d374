"""Arrays that are slow to work out from a release's files, kept under the hashes of those files."""

import contextlib
import hashlib
import io
from collections.abc import Callable, Sequence
from typing import Any
from zipfile import BadZipFile

import numpy as np

from tinsley.arrays import Floats
from tinsley.datasets.releases import cache_folder, locate, pinned
from tinsley.files import write_whole

# Raise this when a function given to `worked_out` comes to return something else.
_REVISION = 1


def worked_out(
    what: str, names: Sequence[str], work: Callable[..., dict[str, Floats]]
) -> dict[str, Floats]:
    """work(*paths), from the cache if it is there. The result is the same either way."""
    paths = locate(names)
    key = hashlib.sha256("".join(pinned()[name].sha256 for name in names).encode()).hexdigest()
    path = cache_folder() / "worked" / f"{what}-{_REVISION}-{key[:16]}.npz"
    # The archive's own checksums catch a damaged entry, which is then made again.
    with contextlib.suppress(OSError, ValueError, EOFError, BadZipFile), path.open("rb") as stream:
        return dict(np.load(stream, allow_pickle=False))
    arrays: dict[str, Any] = {name: np.array(a, order="C") for name, a in work(*paths).items()}
    with contextlib.suppress(OSError):  # a cache that cannot be written costs only time
        np.savez(content := io.BytesIO(), **arrays)
        path.parent.mkdir(parents=True, exist_ok=True)
        write_whole(path, content.getvalue())
    return arrays
