"""One parameter's posterior in a few numbers."""

from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats
from tinsley.stats.densities import marginal_density
from tinsley.stats.weights import mean_and_std, quantiles

LEVELS = (68, 95)


@dataclass(frozen=True)
class Marginal:
    """`mode` is the peak of the marginal density, and the intervals have equal tails."""

    mean: float
    std: float
    median: float
    mode: float
    intervals: dict[int, tuple[float, float]]
    edge_density: tuple[float, float]
    """At the prior's lower and upper edge, relative to the peak."""


def marginal(
    values: Floats, weights: Floats, low: float | None, high: float | None
) -> Marginal | None:
    """The summary of one column; None if some of its values are not finite."""
    if not np.isfinite(values).all():
        return None
    # Sorted once here, the samples cost little to sort again for each quantile.
    order = np.argsort(values)
    values, weights = values[order], weights[order]
    tails = [0.5 + side * level / 200 for level in LEVELS for side in (-1, 1)]
    median, *ends = quantiles(values, weights, [0.5, *tails]).tolist()
    bounds = (-np.inf if low is None else low, np.inf if high is None else high)
    grid, density = marginal_density(values, weights, bounds)
    return Marginal(
        *mean_and_std(values, weights),
        median=median,
        mode=float(grid[density.argmax()]),
        intervals=dict(zip(LEVELS, zip(ends[::2], ends[1::2], strict=True), strict=True)),
        edge_density=(
            float(density[0] * (grid[0] == low)),
            float(density[-1] * (grid[-1] == high)),
        ),
    )
