"""A triangular map that straightens curved ridges and evens out funnels.

Each layer takes one coordinate to (y − μ) / σ, where μ is a sparse polynomial in the coordinates
not yet taken and ln σ is linear in them. The order, the terms and their number are all chosen by
the likelihood that they gain. Compare Parno & Marzouk (2018).
"""

from dataclasses import dataclass
from functools import cache
from itertools import combinations_with_replacement

import numpy as np

from tinsley.arrays import Floats, Indices, Mask
from tinsley.stats.weights import effective_size

_CROSS_TERMS_UP_TO = 12  # dimensions; beyond, they would outnumber what the points can tell
_TERM_COST = 8.0  # log-likelihood, over all the points, that a term must gain
_SMALLEST_GAIN = 0.03  # for a whole layer, a point
_MOST_TERMS = 16
_LARGEST_LOG_SCALE = 30.0


@dataclass(frozen=True, eq=False)
class Layer:
    """Each row of `terms` lists the three factors of a monomial; the last index stands for 1."""

    axis: int
    terms: Indices
    shift: Floats
    log_scale: Floats
    size: int  # how many coefficients a Gaussian would not have had

    def location(self, padded: Floats) -> tuple[Floats, Floats]:
        """μ and ln σ."""
        log_scale = np.clip(self.log_scale @ padded, -_LARGEST_LOG_SCALE, _LARGEST_LOG_SCALE)
        return self.shift @ _monomials(padded, self.terms), log_scale


@dataclass(frozen=True, eq=False)
class Bend:
    """Standardises each coordinate, then applies the layers in order."""

    mean: Floats
    scale: Floats
    layers: tuple[Layer, ...]

    def forward(self, x: Floats) -> tuple[Floats, Floats]:
        y = _padded((x - self.mean) / self.scale)
        log_slope = np.full(x.shape[1], -np.log(self.scale).sum())
        for layer in self.layers:
            shift, log_scale = layer.location(y)
            y[layer.axis] = (y[layer.axis] - shift) * np.exp(-log_scale)
            log_slope -= log_scale
        return y[:-1], log_slope

    def inverse(self, y: Floats) -> Floats:
        x = _padded(y)
        for layer in reversed(self.layers):
            shift, log_scale = layer.location(x)
            x[layer.axis] = shift + x[layer.axis] * np.exp(log_scale)
        return self.mean + self.scale * x[:-1]


def _padded(y: Floats) -> Floats:
    return np.vstack([y, np.ones(y.shape[1])])


def _monomials(padded: Floats, terms: Indices) -> Floats:
    return padded[terms[:, 0]] * padded[terms[:, 1]] * padded[terms[:, 2]]


@cache
def _library(size: int) -> Indices:
    """The linear terms, the constant, and then the curved terms on offer."""
    axes = range(size)
    pairs = [(i, i) for i in axes]
    if size <= _CROSS_TERMS_UP_TO:
        pairs = list(combinations_with_replacement(axes, 2))
    linear = [(i, size, size) for i in range(size + 1)]
    return np.array(linear + [(i, j, size) for i, j in pairs] + [(i, i, i) for i in axes])


def fit_bend(x: Floats, weights: Floats) -> Bend | None:
    """The layers that make the points more Gaussian, if there are any."""
    mean = (x @ weights)[:, None]
    scale = np.sqrt((x - mean) ** 2 @ weights)[:, None]
    if len(x) < 2 or not scale.all():
        return None
    fitter = _Fitter((x - mean) / scale, weights)
    remaining = np.ones(len(x) + 1, dtype=bool)
    offers = {axis: fitter.layer(axis, remaining) for axis in range(len(x))}
    layers = []
    while offers := {axis: offer for axis, offer in offers.items() if offer[0] > _SMALLEST_GAIN}:
        layer = offers.pop(max(offers, key=lambda axis: offers[axis][0]))[1]
        layers.append(layer)
        remaining[layer.axis] = False
        offers = {axis: fitter.layer(axis, remaining) for axis in offers}
    return Bend(mean, scale, tuple(layers)) if layers else None


class _Fitter:
    """Regressions of one coordinate on the others, which share their moments."""

    def __init__(self, y: Floats, weights: Floats) -> None:
        self.weights = weights
        self.terms = _library(len(y))
        self.linear = len(y) + 1
        self.features = _monomials(_padded(y), self.terms)
        self.gram = (self.features * weights) @ self.features.T
        self.cost = _TERM_COST / effective_size(weights)

    def layer(self, axis: int, remaining: Mask) -> tuple[float, Layer]:
        """The best layer for this axis, and its gain over a linear one."""
        usable = remaining.copy()
        usable[axis] = False
        allowed = np.logical_and.reduce(usable[self.terms], axis=1)
        forced = np.flatnonzero(usable)
        features, weights, linear = self.features, self.weights, self.features[: self.linear]

        gram = self.gram
        shift, plain, _ = _regress(gram, gram[axis], gram[axis, axis], forced, allowed, self.cost)
        log_scale = np.zeros(self.linear)
        for reweighted in (False, True, True):
            if reweighted:
                tilted = weights * np.exp(-2 * log_scale @ linear)
                gram = (features * (tilted / tilted.sum())) @ features.T
                shift = _regress(gram, gram[axis], gram[axis, axis], forced, allowed, self.cost)[0]
            squares = (features[axis] - shift @ features) ** 2
            logs = 0.5 * np.log(squares + 1e-300)
            weighted = logs * weights
            moments = self.gram[: self.linear, : self.linear], linear @ weighted, weighted @ logs
            log_scale = _regress(*moments, forced[-1:], usable, self.cost)[0]
            log_scale[-1] = 0.0
            if not log_scale.any():
                break
        # The coordinates have zero mean, so ln σ has too, and only the variance is left to compare.
        variance = weights @ (squares * np.exp(-2 * log_scale @ linear))
        size = np.count_nonzero(shift[self.linear :]) + np.count_nonzero(log_scale)
        gain = 0.5 * np.log(plain / variance) - size * self.cost / 2 if size else 0.0
        used = np.flatnonzero(shift)
        return float(gain), Layer(axis, self.terms[used], shift[used], log_scale, int(size))


def _regress(
    gram: Floats, moments: Floats, total: float, forced: Indices, allowed: Mask, cost: float
) -> tuple[Floats, float, float]:
    """Forward selection. The coefficients, and the variance left before and after selecting."""
    factor = np.linalg.cholesky(gram[np.ix_(forced, forced)] + 1e-12 * np.eye(len(forced)))
    solved = np.linalg.solve(factor, np.column_stack([gram[forced], moments[forced]]))
    basis, explained = solved[:, :-1], solved[:, -1]
    left = gram - basis.T @ basis
    pull = moments - explained @ basis
    plain = variance = max(total - explained @ explained, 1e-11 * total)
    floor = 1e-9 * gram.diagonal()
    chosen = list(forced)
    for _ in range(_MOST_TERMS):
        pivots = left.diagonal()
        drops = pull**2 / np.where(allowed & (pivots > floor), pivots, np.inf)
        best = drops.argmax()
        if not 2 * cost * variance < drops[best] < variance:
            break
        chosen.append(best)
        variance -= drops[best]
        column = left[best] / pivots[best]
        pull = pull - column * pull[best]
        left = left - column[:, None] * left[best]
    coefficients = np.zeros(len(gram))
    system = gram[np.ix_(chosen, chosen)] + 1e-12 * np.eye(len(chosen))
    coefficients[chosen] = np.linalg.solve(system, moments[chosen])
    return coefficients, plain, variance
