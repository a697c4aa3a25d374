"""A change of variable along single axes, which opens hard edges and draws in long tails."""

from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats
from tinsley.stats.weights import mean_and_covariance, quantiles

_TINY = 1e-300
# A warp bends straight ridges, so it must earn this much log-likelihood a point.
_SMALLEST_GAIN = 0.02


@dataclass(frozen=True)
class Open:
    """ln (x − low) − ln (high − x), without the term of an infinite limit."""

    axis: int
    low: float
    high: float

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        """The new coordinate and ln |dy/dx|. An edge or beyond maps far out into a tail."""
        above = np.log(np.maximum(x - self.low, _TINY)) if self.low > -np.inf else np.zeros(1)
        below = np.log(np.maximum(self.high - x, _TINY)) if self.high < np.inf else np.zeros(1)
        width = self.high - self.low
        return above - below, (np.log(width) if width < np.inf else 0.0) - above - below

    def inverse(self, y: Floats) -> Floats:
        if self.high == np.inf:
            return self.low + np.exp(y)
        if self.low == -np.inf:
            return self.high - np.exp(-y)
        gap = (self.high - self.low) / (1 + np.exp(np.abs(y)))
        return np.where(y < 0, self.low + gap, self.high - gap)


@dataclass(frozen=True)
class Compress:
    """asinh ((x − centre) / scale): linear in the core and logarithmic in the tails."""

    axis: int
    centre: float
    scale: float

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        u = (x - self.centre) / self.scale
        return np.arcsinh(u), -np.log(np.hypot(1, u) * self.scale)

    def inverse(self, y: Floats) -> Floats:
        return self.centre + self.scale * np.sinh(y)


@dataclass(frozen=True)
class Warp:
    """At most one map an axis."""

    maps: tuple[Open | Compress, ...]

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        y, log_slope = x.copy(), np.zeros(x.shape[1])
        for part in self.maps:
            y[part.axis], term = part.forward(x[part.axis])
            log_slope += term
        return y, log_slope

    def inverse(self, y: Floats) -> Floats:
        x = y.copy()
        for part in self.maps:
            x[part.axis] = part.inverse(y[part.axis])
        return x


def fit_warp(x: Floats, weights: Floats, bounds: Floats) -> Warp | None:
    """The maps under which the points are most nearly Gaussian, if any helps."""
    options: list[Open | Compress] = []
    for axis, (row, (low, high)) in enumerate(zip(x, bounds, strict=True)):
        first, lower, middle, upper, last = quantiles(row, weights, [0.005, 0.25, 0.5, 0.75, 0.995])
        if min(first - low, high - last) < 0.04 * (last - first):
            options.append(Open(axis, low, high))
        if last - first > 6 * (upper - lower) > 0:
            options.append(Compress(axis, middle, (upper - lower) / 2))
    if not options:
        return None
    size = len(x)
    images = [option.forward(x[option.axis]) for option in options]
    covariance = mean_and_covariance(np.vstack([x, *(y for y, _ in images)]).T, weights)[1]
    bonus = np.array([0.0] * size + [weights @ slope - _SMALLEST_GAIN for _, slope in images])

    def score(rows: list[int]) -> float:
        return bonus[rows].sum() - 0.5 * np.linalg.slogdet(covariance[np.ix_(rows, rows)])[1]

    moves = [(option.axis, size + index) for index, option in enumerate(options)]
    # A ridge may need several axes to change together, so search from both ends.
    everything = dict(moves)
    results = []
    for rows in (list(range(size)), [everything.get(axis, axis) for axis in range(size)]):
        best = score(rows)
        for axis, row in moves + [(axis, axis) for axis in everything]:
            trial = [*rows[:axis], row, *rows[axis + 1 :]]
            if row != rows[axis] and (value := score(trial)) > best:
                rows, best = trial, value
        results.append((best, rows))
    maps = tuple(options[row - size] for row in max(results)[1] if row >= size)
    return Warp(maps) if maps else None
