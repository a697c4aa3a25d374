"""The best fit, from restarts that must agree."""

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.target import GraphTarget, Target
from tinsley.posterior.posterior import BestFit
from tinsley.samplers.base import Draws
from tinsley.samplers.climbing import Peaks, climb, height, heights_of
from tinsley.samplers.proposals.affine import fit_whitening

AGREEMENT = 0.01  # in χ²
_RESTARTS = 4


def best_fit_at(target: GraphTarget, x: Floats, spread: float) -> BestFit:
    """The named values and each data set's χ² at a point."""
    point, values = target.run(x[None])
    named = target.recovered({n: values[n] for n in (*target.prior.names, *target.derived)})
    return BestFit(
        {name: float(value[0]) for name, value in named.items()},
        {part.name: float(part.chi2(values)[0]) for part in target.likelihoods},
        spread,
        {
            p.name: float(log)
            for p, log in zip(target.likelihoods, point.log_likelihoods[0], strict=True)
        },
    )


def find_best_fit(target: Target, draws: Draws, rng: np.random.Generator) -> tuple[Floats, float]:
    """The highest point near these draws, and by how much in χ² it is in doubt."""
    points = draws.points
    heights = heights_of(points, target.prior)
    return peak_among(target, points.x, heights, draws.weights, draws.peaks, rng)


def peak_among(
    target: Target,
    x: Floats,
    heights: Floats,
    weights: Floats,
    known: Peaks | None,
    rng: np.random.Generator,
) -> tuple[Floats, float]:
    """The same, from weighted points and any peaks that were found before."""
    size = x.shape[1]
    highest = x[np.argsort(-heights)[: _population(size)]]
    starts = highest[:_RESTARTS]
    if known:
        starts, factor = np.unique(np.vstack([known.x[0], starts]), axis=0), known.factors[0]
    else:
        factor = fit_whitening(x.T, weights).factor
    with np.errstate(all="ignore"):
        peaks = climb(target, starts, np.tile(factor, (len(starts), 1, 1)), 1e-5, 30 + 2 * size)
        return polished(target, peaks.highest_first(), highest, rng)


def _population(dimension: int) -> int:
    return max(10 * dimension, 40)


def polished(
    target: Target, peaks: Peaks, others: Floats, rng: np.random.Generator
) -> tuple[Floats, float]:
    """The first of the peaks, if the next two agree with it; or else searches with no gradients.

    Those find a peak that lies on a cut, a step or a kink, where climbers stop short. One starts
    around the first peak, and one from the `others`, which are high points further afield.
    """
    spread = 2 * float(peaks.heights[0] - peaks.heights[2]) if len(peaks) > 2 else np.inf
    if spread < AGREEMENT / 10:
        return peaks.x[0], spread
    best, count = peaks.x[0], _population(peaks.x.shape[1])
    searches = []
    for extra in (best[None], others):
        scales = 10 ** rng.uniform(-1, 0.5, (count, 1))
        cloud = best + scales * rng.standard_normal((count, len(best))) @ peaks.factors[0].T
        population = np.vstack([extra, np.clip(cloud, *target.prior.bounds.T)])[:count]
        searches.append(_evolved(target, population, rng))
    (first, x), (second, _) = sorted(searches, key=lambda search: -search[0])
    return x, 2 * (first - second)


def _evolved(target: Target, population: Floats, rng: np.random.Generator) -> tuple[float, Floats]:
    from scipy.optimize import differential_evolution

    reach = 20 * np.ptp(population, axis=0)
    low = np.maximum(population.min(axis=0) - reach, target.prior.bounds[:, 0])
    high = np.minimum(population.max(axis=0) + reach, target.prior.bounds[:, 1])
    result = differential_evolution(
        lambda x: -height(target, x.T),
        np.column_stack([low, high]),
        strategy="randtobest1bin",
        recombination=0.9,
        init=population,
        maxiter=200,
        tol=0,
        atol=AGREEMENT / 100,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=rng,
    )
    return -float(result.fun), result.x
