"""Changes of variable along single axes, which open hard edges and make marginals Gaussian."""

import math
from dataclasses import dataclass
from functools import cache
from typing import TypeAlias

import numpy as np

from tinsley.arrays import Array, Floats, namespace
from tinsley.stats.weights import effective_size, mean_and_covariance, mean_turn, quantiles

_TINY = 1e-300
# A warp bends straight ridges, so it must earn this much log-likelihood a point.
_SMALLEST_GAIN = 0.01
_STEEPEST = 4.0
# The log-odds of a normal deviate y are close to A y + B y³ (Page 1977), which inverts exactly.
_A, _B = 1.5976, 0.070566
_ROOT = 2 * math.sqrt(_A / (3 * _B))


@dataclass(frozen=True)
class Odds:
    """ln (x − low) − ln (high − x); `scale` stands in for the distance to an infinite limit."""

    low: float
    high: float
    scale: float

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        """The new coordinate and ln |dy/dx|. An edge, or beyond, maps far out into a tail."""
        above, below = (
            np.log(np.maximum(gap, _TINY) if math.isfinite(edge) else [self.scale])
            for edge, gap in ((self.low, x - self.low), (self.high, self.high - x))
        )
        width = self.high - self.low
        return above - below, math.log(width if width < math.inf else self.scale) - above - below

    def inverse(self, y: Array) -> Array:
        xp = namespace(y)
        if self.high == math.inf:
            return self.low + self.scale * xp.exp(y)
        if self.low == -math.inf:
            return self.high - self.scale * xp.exp(-y)
        # Measured from the nearer edge, to keep the digits there.
        odds = xp.exp(xp.where(y < 0, y, -y))
        gap = (self.high - self.low) * odds / (1 + odds)
        return xp.where(y < 0, self.low + gap, self.high - gap)


@dataclass(frozen=True)
class Turn:
    """Joins the ends of a range and opens it at `cut` instead, as suits an angle."""

    low: float
    high: float
    cut: float

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        return np.where(x < self.cut, x + (self.high - self.low), x), np.zeros(1)

    def inverse(self, y: Floats) -> Floats:
        period = self.high - self.low
        inside = (y >= self.cut) & (y < self.cut + period)
        return np.where(inside, np.where(y > self.high, y - period, y), self.low - period)


@dataclass(frozen=True)
class Probit:
    """From log-odds to a normal deviate, so that a flat density up to an edge becomes Gaussian."""

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        y = _ROOT * np.sinh(np.arcsinh(x * (3 / (_A * _ROOT))) / 3)
        return y, -np.log(_A + 3 * _B * y * y)

    def inverse(self, y: Floats) -> Floats:
        return y * (_A + _B * y * y)


@dataclass(frozen=True)
class Compress:
    """asinh ((x − centre) / scale): linear in the core and logarithmic in the tails."""

    centre: float
    scale: float

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        u = (x - self.centre) / self.scale
        return np.arcsinh(u), -0.5 * np.log(1 + u * u) - math.log(self.scale)

    def inverse(self, y: Floats) -> Floats:
        return self.centre + self.scale * np.sinh(y)


@dataclass(frozen=True, eq=False)
class Table:
    """Piecewise linear from `knots` to `scores`, and straight on past both ends."""

    knots: Floats
    scores: Floats

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        slopes = np.diff(self.scores) / np.diff(self.knots)
        # With so few knots, counting beats a binary search.
        piece = (x > self.knots[1:-1, None]).sum(axis=0, dtype=np.uint8).astype(np.intp)
        return self.scores[piece] + slopes[piece] * (x - self.knots[piece]), np.log(slopes)[piece]

    def inverse(self, y: Floats) -> Floats:
        return Table(self.scores, self.knots).forward(y)[0]


Step: TypeAlias = Odds | Turn | Probit | Compress | Table


def _through(steps: tuple[Step, ...], x: Floats) -> tuple[Floats, Floats]:
    log_slope = np.zeros(len(x))
    for step in steps:
        x, term = step.forward(x)
        log_slope += term
    return x, log_slope


@dataclass(frozen=True, eq=False)
class Warp:
    """The steps that some of the axes go through."""

    steps: dict[int, tuple[Step, ...]]

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        y, log_slope = x.copy(), np.zeros(x.shape[1])
        for axis, steps in self.steps.items():
            y[axis], term = _through(steps, x[axis])
            log_slope += term
        return y, log_slope

    def inverse(self, y: Floats) -> Floats:
        x = y.copy()
        for axis, steps in self.steps.items():
            for step in reversed(steps):
                x[axis] = step.inverse(x[axis])
        return x


@cache
def _grid(pieces: int) -> tuple[Floats, Floats]:
    """Normal scores for the knots, and their cumulative probabilities."""
    scores = np.linspace(-1, 1, pieces + 1) * (1.9 + 0.04 * pieces)
    return scores, 1 / (1 + np.exp(-Probit().inverse(scores)))


def _options(
    x: Floats, weights: Floats, low: float, high: float, pieces: int
) -> list[tuple[Step, ...]]:
    """For one axis: a smooth map if edges or tails call for one, and a table of its quantiles."""
    scores, levels = _grid(pieces)
    marks = quantiles(x, weights, [0.005, 0.25, 0.5, 0.75, 0.995, *levels])
    (first, lower, middle, upper, last), knots = marks[:5], marks[5:]
    if not (low < middle < high and lower < upper):
        return []
    base: tuple[Step, ...]
    options: list[tuple[Step, ...]]
    if min(first - low, high - last) < 0.04 * (last - first):
        odds = Odds(low, high, min(middle - low, high - middle))
        options, base = [(odds,), (odds, Probit())], (odds, Probit())
    elif last - first > 6 * (upper - lower):
        base = (Compress(middle, (upper - lower) / 2),)
        options = [base]
    else:
        options, base = [], (Compress(middle, (last - first) / 2),)
    if low >= 0 and last > 1.1 * first:  # a power law among positive parameters is straight in logs
        options.insert(0, (Odds(0.0, math.inf, float(middle)),))
    if max(first - low, high - last) < 0.02 * (high - low):  # mass at both ends
        period = high - low
        turn = Turn(low, high, low + period * (0.5 + mean_turn(x, weights, low, high)))
        if (weights @ (np.abs(x - turn.cut) < 0.15 * period)) < 0.05:
            options.append((turn,))
    knots = _through(base, knots)[0]
    gaps = np.diff(knots)
    # At a sharp change of slope a table would cut off the foot of a peak. Mixtures do better there.
    if (gaps[1:] < _STEEPEST * gaps[:-1]).all() and (gaps[:-1] < _STEEPEST * gaps[1:]).all():
        options.append((*base, Table(knots, scores)))
    return options


def _is_log(steps: tuple[Step, ...]) -> bool:
    return len(steps) == 1 and isinstance(steps[0], Odds)


def fit_warp(x: Floats, weights: Floats, bounds: Floats) -> Warp | None:
    """The maps under which the points are most nearly Gaussian, if any helps."""
    size, support = len(x), effective_size(weights)
    pieces = int(np.clip(support**0.5 / 3, 6, 24))
    options = [
        (axis, steps)
        for axis in range(size)
        for steps in _options(
            x[axis], weights, float(bounds[axis, 0]), float(bounds[axis, 1]), pieces
        )
    ]
    if not options:
        return None
    images = [_through(steps, x[axis]) for axis, steps in options]
    covariance = mean_and_covariance(np.vstack([x, *(y for y, _ in images)]).T, weights)[1]
    bonus = np.zeros(size + len(options))
    for row, ((_, steps), (_, log_slope)) in enumerate(zip(options, images, strict=True), size):
        noise = 1.5 * pieces / support * isinstance(steps[-1], Table)
        bonus[row] = weights @ log_slope - _SMALLEST_GAIN - noise
    axes = np.array([*range(size), *(axis for axis, _ in options)])
    alone = bonus - 0.5 * np.log(np.diag(covariance) + _TINY)
    promising = np.flatnonzero(alone >= alone[axes] - _SMALLEST_GAIN)

    def score(rows: list[int]) -> float:
        return bonus[rows].sum() - 0.5 * np.linalg.slogdet(covariance[rows][:, rows])[1]

    # A ridge may need several axes to change together, so search from several starts.
    best_alone = [int(np.where(axes == axis, alone, -np.inf).argmax()) for axis in range(size)]
    logs = {
        axis: row for row, (axis, steps) in reversed([*enumerate(options, size)]) if _is_log(steps)
    }
    promising = np.union1d(promising, [*logs.values()]).astype(np.intp)
    all_logs = [logs.get(axis, axis) for axis in range(size)]
    results = []
    for rows in {tuple(range(size)), tuple(best_alone), tuple(all_logs)}:
        chosen, best = list(rows), score(list(rows))
        for row in promising.tolist():
            trial = [*chosen[: axes[row]], row, *chosen[axes[row] + 1 :]]
            if trial != chosen and (value := score(trial)) > best:
                chosen, best = trial, value
        results.append((best, chosen))
    taken = dict(options[row - size] for row in max(results)[1] if row >= size)
    return Warp(taken) if taken else None
