"""The highest peaks of a target, from the prior alone."""

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.evaluation import Evaluation
from tinsley.model.target import Target
from tinsley.samplers.climbing import Peaks, climb, heights_of
from tinsley.samplers.curvature import HESSIAN_STEP, sharpened
from tinsley.samplers.search import search_prior

_SHARPENED = 3


def restarts(
    target: Target, rng: np.random.Generator, factor: Floats | None = None
) -> tuple[Peaks, Evaluation]:
    """Where climbs from the best of many prior draws end, highest first; and those draws.

    `factor` is the Cholesky factor of a guess at the posterior's covariance.
    """
    size, batched = len(target.prior.names), target.traits.batched
    count = 24 if batched else 8
    draws = 200 * count if batched else 30 * count
    first, allowed, _ = search_prior(target, rng, draws, count, 1000 * draws)
    starts = allowed.x[np.argsort(-heights_of(allowed, target.prior))[:count]]
    if factor is None:
        factor = np.diag(np.ptp(np.quantile(first.x, [0.25, 0.75], axis=0), axis=0) / 2)
    factors = np.tile(factor, (len(starts), 1, 1))
    with np.errstate(all="ignore"):
        peaks = climb(target, starts, factors, 1e-5, 100 + 5 * size)
        peaks = peaks.highest_first()
        peaks = sharpened(target, peaks[:_SHARPENED], HESSIAN_STEP)[0] + peaks[_SHARPENED:]
    return peaks.highest_first(), first
