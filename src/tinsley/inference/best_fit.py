"""The best fit, from restarts that must agree."""

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.target import GraphTarget, Target
from tinsley.posterior.posterior import BestFit
from tinsley.samplers.base import Draws
from tinsley.samplers.climbing import Peaks, climb, height, heights_of
from tinsley.samplers.proposals.affine import fit_whitening

AGREEMENT = 0.01  # in χ²
_RESTARTS = 3


def best_fit_at(target: GraphTarget, x: Floats, spread: float) -> BestFit:
    """The named values and each data set's χ² at a point."""
    values = target.values(x[None])
    return BestFit(
        {name: float(values[name][0]) for name in (*target.prior.names, *target.derived)},
        {part.name: float(part.chi2(values)[0]) for part in target.likelihoods},
        spread,
    )


def find_best_fit(target: Target, draws: Draws, rng: np.random.Generator) -> tuple[Floats, float]:
    """The highest point near these draws, and by how much in χ² it is in doubt."""
    points, size = draws.points, len(target.prior.names)
    starts = points.x[np.argsort(-heights_of(points, target.prior))[:_RESTARTS]]
    if draws.peaks:
        starts, factor = np.vstack([draws.peaks.x[0], starts]), draws.peaks.factors[0]
    else:
        factor = fit_whitening(points.x.T, draws.weights).factor
    with np.errstate(all="ignore"):
        peaks = climb(target, starts, np.tile(factor, (len(starts), 1, 1)), 1e-5, 30 + 2 * size)
        return polished(target, peaks[np.argsort(-peaks.heights)], rng)


def polished(target: Target, peaks: Peaks, rng: np.random.Generator) -> tuple[Floats, float]:
    """The first of the peaks, if the next agrees with it; or else a search with no gradients.

    That finds a peak that lies on a cut, a step or a kink, where climbers stop short.
    """
    spread = 2 * float(peaks.heights[0] - peaks.heights[1]) if len(peaks) > 1 else np.inf
    if spread < AGREEMENT / 10:
        return peaks.x[0], spread
    from scipy.optimize import differential_evolution

    best, count = peaks.x[0], max(10 * peaks.x.shape[1], 40)
    scales = 10 ** rng.uniform(-1, 0.5, (4 * count, 1))
    cloud = best + scales * rng.standard_normal((4 * count, len(best))) @ peaks.factors[0].T
    cloud = np.vstack([peaks.x[:_RESTARTS], cloud])
    population = cloud[np.argsort(-height(target, cloud))[:count]]
    reach = 20 * np.ptp(population, axis=0)
    low = np.maximum(population.min(axis=0) - reach, target.prior.bounds[:, 0])
    high = np.minimum(population.max(axis=0) + reach, target.prior.bounds[:, 1])
    result = differential_evolution(
        lambda x: -height(target, x.T),
        np.column_stack([low, high]),
        strategy="randtobest1bin",
        recombination=0.9,
        init=population,
        maxiter=300,
        tol=0,
        atol=AGREEMENT / 100,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=rng,
    )
    if not -result.fun > peaks.heights[0]:
        return best, min(spread, 2 * float(peaks.heights[0] + result.fun))
    return result.x, 2 * float(np.median(result.population_energies) - result.fun)
