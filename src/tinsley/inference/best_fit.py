"""The best fit, from restarts at the highest samples."""

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.target import Target
from tinsley.samplers.base import Draws
from tinsley.samplers.climbing import climb, height
from tinsley.samplers.proposals.affine import fit_whitening

AGREEMENT = 0.01  # in χ²
_RESTARTS = 3


def find_best_fit(target: Target, draws: Draws, rng: np.random.Generator) -> tuple[Floats, float]:
    """The highest point, and by how much in χ² the search leaves it in doubt."""
    points, size = draws.points, len(target.prior.names)
    heights = points.log_posterior - target.prior.log_density(points.x, only_flat=True)
    highest = points.x[np.argsort(-heights)[: max(10 * size, 40)]]
    if draws.peaks:
        starts, factor = np.vstack([draws.peaks.x[0], highest[:_RESTARTS]]), draws.peaks.factors[0]
    else:
        starts, factor = highest[:_RESTARTS], fit_whitening(points.x.T, draws.weights).factor
    with np.errstate(all="ignore"):
        peaks = climb(target, starts, np.tile(factor, (len(starts), 1, 1)), 1e-4, 100 + 5 * size)
    ranked = np.sort(peaks.heights)[::-1]
    best = peaks.x[peaks.heights.argmax()]
    doubt = 2 * (ranked[0] - ranked[1]) if len(ranked) > 1 else 0.0
    if doubt < AGREEMENT / 10 or len(highest) < 5:
        return best, float(doubt)
    return _evolve(target, np.vstack([best, highest]), rng)


def _evolve(target: Target, population: Floats, rng: np.random.Generator) -> tuple[Floats, float]:
    """Without gradients, for a peak that lies on a cut, a step or a kink."""
    from scipy.optimize import differential_evolution

    reach = 3 * np.ptp(population, axis=0)
    low = np.maximum(population.min(axis=0) - reach, target.prior.bounds[:, 0])
    high = np.minimum(population.max(axis=0) + reach, target.prior.bounds[:, 1])
    result = differential_evolution(
        lambda x: -height(target, x.T),
        np.column_stack([low, high]),
        strategy="randtobest1bin",
        recombination=0.9,
        init=population,
        maxiter=150,
        tol=0,
        atol=AGREEMENT / 40,
        polish=False,
        vectorized=True,
        updating="deferred",
        rng=rng,
    )
    return result.x, 2 * float(np.median(result.population_energies) - result.fun)
