"""One parameter's posterior in a few numbers."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.stats.densities import marginal_density
from tinsley.stats.weights import block_error, mean_and_std, mean_turn, quantiles

LEVELS = (68, 95)
_QUANTILES = np.array([0.5, *(0.5 + side * level / 200 for level in LEVELS for side in (-1, 1))])


@dataclass(frozen=True)
class Figures:
    """`mode` is the peak of the marginal density, and the intervals have equal tails."""

    mean: float
    std: float
    median: float
    mode: float
    intervals: dict[int, tuple[float, float]]

    def to_dict(self) -> dict[str, Any]:
        numbers = {name: getattr(self, name) for name in ("mean", "std", "median", "mode")}
        return numbers | {"intervals": {str(p): list(ends) for p, ends in self.intervals.items()}}


@dataclass(frozen=True)
class Marginal(Figures):
    """The figures, with the Monte Carlo standard error of each."""

    errors: Figures
    edge_density: tuple[float, float]
    """At the prior's lower and upper edge, relative to the peak."""


def _figures(mean: float, std: float, mode: float, marks: Floats) -> dict[str, Any]:
    median, *ends = marks.tolist()
    intervals = dict(zip(LEVELS, zip(ends[::2], ends[1::2], strict=True), strict=True))
    return {"mean": mean, "std": std, "median": median, "mode": mode, "intervals": intervals}


UNKNOWN = Figures(**_figures(np.nan, np.nan, np.nan, np.full(len(_QUANTILES), np.nan)))


def unwrapped(values: Floats, weights: Floats, low: float, high: float) -> Floats:
    """Angles shifted by whole periods to lie about their circular mean, itself within the range."""
    period = high - low
    start = low + period * (mean_turn(values, weights, low, high) % 1 - 0.5)
    return start + (values - start) % period


def marginal(
    values: Floats, weights: Floats, blocks: Indices | None, low: float | None, high: float | None
) -> Marginal | None:
    """The summary of one column; None if some of its values are not finite.

    Each figure is, to first order, a weighted sum over the samples, and its error is that sum's.
    """
    if not np.isfinite(values).all():
        return None
    # Sorted once here, the samples cost little to sort again for each quantile.
    order = np.argsort(values)
    values, weights = values[order], weights[order]
    blocks = None if blocks is None else blocks[order]

    def error(influence: Floats) -> float:
        return block_error(weights * (influence - weights @ influence), blocks)

    mean, std = mean_and_std(values, weights)
    marks = quantiles(values, weights, _QUANTILES)
    slack = np.array([error(1.0 * (values <= mark)) for mark in marks])
    # Over a wider span than the error itself, the slope of the quantiles is less noisy.
    reach = np.minimum(np.maximum(3 * slack, 0.004), 0.02)
    below, above = quantiles(values, weights, [_QUANTILES - reach, _QUANTILES + reach])

    bounds = (-np.inf if low is None else low, np.inf if high is None else high)
    grid, density, width = marginal_density(values, weights, bounds)
    mode, mode_error = float(grid[density.argmax()]), 0.0
    if width and mode not in bounds:
        u = (values - mode) / width
        kernel = np.exp(-0.5 * u * u)
        bend = max(float(weights @ (kernel * (1 - u * u))), 1e-300)
        mode_error = min(width * error(kernel * u) / bend, std)

    std_error = error(((values - mean) / std) ** 2) * std / 2 if std else 0.0
    errors = _figures(
        error(values - mean), std_error, mode_error, (above - below) * slack / (2 * reach)
    )
    return Marginal(
        **_figures(mean, std, mode, marks),
        errors=Figures(**errors),
        edge_density=(
            float(density[0] * (grid[0] == low)),
            float(density[-1] * (grid[-1] == high)),
        ),
    )
