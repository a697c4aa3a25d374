"""`load` and `export`: samples from wherever they are, and out to GetDist's files."""

import math
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from numpy.typing import ArrayLike

from tinsley.errors import InputError
from tinsley.inference.result import Fit, posterior_of
from tinsley.interop import cosmomc, plain
from tinsley.interop.discovery import read_chain
from tinsley.output.run_folder import CHECKPOINT, MANIFEST, SAMPLES, load_run
from tinsley.posterior.posterior import Posterior


def load(
    source: Any,
    *,
    burn_in: float | None = None,
    code: str | None = None,
    names: Sequence[str] | None = None,
    weights: ArrayLike | None = None,
) -> Posterior:
    """A stored run, another code's chains, or plain samples. Reading them runs no code.

    `burn_in` is the share of each Markov chain's rows to remove, by default 0.3; or from 1 up their
    number. `code` says whose files these are, where they do not show it. `names` and `weights`
    are for plain samples.
    """
    if burn_in is not None and not 0 <= burn_in < math.inf:
        raise InputError(f"the burn-in is a share such as 0.3, or a number of rows, not {burn_in}.")
    if not isinstance(source, str | os.PathLike):
        return plain.from_arrays(source, names, weights, burn_in).posterior("the array")
    if weights is not None:
        raise InputError("weights go with an array; in a file, name their column 'weight'.")
    path = Path(source).expanduser()
    folder = path.parent if path.name in (MANIFEST, SAMPLES) else path
    if (folder / MANIFEST).is_file():
        if burn_in:
            raise InputError(f"{folder} is a Tinsley run, whose samples have no burn-in.")
        return load_run(folder)
    if (folder / CHECKPOINT).is_dir():
        raise InputError(f"the run in {folder} has begun, but has no samples yet.")
    return read_chain(path, code, burn_in, names).posterior(str(path))


def export(
    result: Fit | Posterior, root: str | os.PathLike[str], *, overwrite: bool = False
) -> list[Path]:
    """Write GetDist's files: root.txt, .paramnames, .ranges and .properties.ini."""
    return cosmomc.write(posterior_of(result), root, overwrite)
