"""PolyChord's and MultiNest's own files."""

import math
import re
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tinsley.arrays import Floats
from tinsley.errors import InputError
from tinsley.interop.chain import Chain, number
from tinsley.interop.cosmomc import beside, name_columns
from tinsley.interop.rows import read_rows, side_text, surveyed
from tinsley.posterior.posterior import Estimate

_EVIDENCE = re.compile(r"(?:log\(Z\)\s*=|Global Log-Evidence\s*:)\s*(\S+)\s*\+/-\s*(\S+)")
# The files of dead and live points, and how many columns follow the parameters in each.
_POINTS = {
    "PolyChord": [(("_dead-birth.txt", 2), ("_phys_live-birth.txt", 2))],
    "MultiNest": [
        (("dead-birth.txt", 4), ("phys_live-birth.txt", 3)),
        (("ev.dat", 3), ("phys_live.points", 2)),
    ],
}
ENDINGS = {
    "PolyChord": ("_dead-birth.txt", "_phys_live-birth.txt", "_equal_weights.txt", ".stats"),
    "MultiNest": (
        *("dead-birth.txt", "phys_live-birth.txt", "ev.dat", "phys_live.points"),
        *("post_equal_weights.dat", "stats.dat"),
    ),
}


def read(code: str, root: Path, files: Sequence[Path], burn_in: float | None) -> Chain:
    """The code's own weighted samples, whose second column is −2 ln L; or else its points."""
    chain = Chain(code, burn_in)

    def table(ending: str) -> Floats:
        found = surveyed([beside(root, ending)], chain.notes)
        if found[0].width < 2 + (ending != "post_equal_weights.dat"):
            raise InputError(f"{found[0].path} has too few columns.")
        return chain.read(found, markov=False)

    weighted = [e for e in (".txt", "_equal_weights.txt") if beside(root, e).is_file()]
    points = next((pair for pair in _POINTS[code] if beside(root, pair[0][0]).is_file()), None)
    if points and ".txt" not in weighted:
        (dead, extra), (live, live_extra) = points
        _from_points(chain, table(dead), extra, beside(root, live), live_extra, "birth" in dead)
    elif weighted:
        chain.weights, chi2, *chain.table = table(weighted[0])
        chain.log_likelihoods = {"likelihood": -chi2 / 2}
    else:
        *chain.table, heights = table("post_equal_weights.dat")
        chain.weights, chain.log_likelihoods = np.ones(len(heights)), {"likelihood": heights}
    name_columns(chain, root, len(chain.table))
    stated = _EVIDENCE.search(side_text(beside(root, ENDINGS[code][-1])))
    if stated and (value := number(stated[1])) is not None:
        chain.log_evidence = Estimate(value, number(stated[2]) or math.nan)
    return chain


def _from_points(
    chain: Chain, dead: Floats, extra: int, live_path: Path, live_extra: int, births: bool
) -> None:
    """Each death shrinks the prior's volume by n / (n + 1), with n the points then alive."""
    size = len(dead) - extra
    if size < 1:
        raise InputError(f"the dead points beside {live_path} have too few columns.")
    points, alive = dead[: size + 1 + births], 0
    if live_path.is_file() and live_path.stat().st_size:
        live = read_rows(surveyed([live_path], chain.notes))[0]
        if len(live) != size + live_extra:
            raise InputError(f"{live_path} does not have the columns of the dead points.")
        points, alive = np.hstack([points, live[: len(points)]]), live.shape[1]
    elif not births:
        raise InputError(f"the dead points need {live_path} too.")
    points = np.unique(points, axis=1)
    points = points[:, points[size] > points[-1]] if births else points
    points = points[:, np.argsort(points[size], kind="stable")]
    heights, order = points[size], np.arange(points.shape[1])
    if len(heights) < 2:
        raise InputError(f"there are too few points beside {live_path}.")
    if births:
        counts = np.searchsorted(np.sort(points[-1]), heights) - order
    else:
        counts = np.minimum(len(heights) - order, alive)
    counts = np.maximum(counts, 1)
    volumes = np.concatenate([[0.0], np.cumsum(np.log(counts / (counts + 1))), [-np.inf]])
    logs = heights + volumes[:-2] + np.log(-np.expm1(volumes[2:] - volumes[:-2]) / 2)
    chain.weights = np.exp(logs - logs.max())
    evidence = float(logs.max() + np.log(chain.weights.sum()))
    # How ln Z moves with each shrinkage, whose logarithm scatters by 1 / n.
    slopes = (
        1
        - np.cumsum(chain.weights) / chain.weights.sum()
        - np.exp(heights + volumes[1:-1] - evidence)
    )
    chain.log_evidence = Estimate(evidence, float(np.linalg.norm(slopes / counts)))
    chain.table, chain.log_likelihoods = list(points[:size]), {"likelihood": heights}
