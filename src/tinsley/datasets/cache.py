"""Arrays that are slow to work out from a release's files, kept under the hashes of those files."""

import contextlib
import hashlib
import uuid
from collections.abc import Callable, Sequence
from typing import Any
from zipfile import BadZipFile

import numpy as np

from tinsley.arrays import Floats
from tinsley.datasets.releases import cache_folder, locate, pinned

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
    draft = path.with_name(f".{uuid.uuid4().hex}.npz")
    with contextlib.suppress(OSError):  # a cache that cannot be written costs only time
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            np.savez(draft, **arrays)
            draft.replace(path)
        finally:
            draft.unlink(missing_ok=True)
    return arrays
