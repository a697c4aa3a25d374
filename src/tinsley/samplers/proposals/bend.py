"""A triangular map that straightens curved ridges and evens out funnels.

Each layer takes one coordinate to (y − μ) / σ, where μ and ln σ are sums of a few terms in the
coordinates not yet taken: polynomials and hinges for μ, hinges alone for ln σ. The order, the
terms and their number are all chosen by the likelihood that they gain.
Compare Parno & Marzouk (2018).
"""

import math
import operator
from dataclasses import dataclass
from functools import cache, partial, reduce
from itertools import combinations_with_replacement
from typing import NamedTuple

import numpy as np

from tinsley.arrays import Array, Floats, Indices, Mask, namespace
from tinsley.stats.weights import effective_size

_CROSS_TERMS_UP_TO = 12  # dimensions; beyond, they would outnumber what the points can tell
_TERM_COST = 8.0  # log-likelihood, over all the points, that a term must gain
_SMALLEST_GAIN = 0.03  # for a whole layer, a point
FINE_UP_TO = 8  # dimensions
_FINEST_DEGREE, _FINE_LIBRARY = 7, 500  # the most terms on offer
_MOST_TERMS, _MOST_FINE_TERMS = 16, 80  # that a layer takes
_FINE_POINTS = 10_000  # more would cost much, and teach a smooth sheet little
_KNOTS = (-1.2, 0.0, 1.2)
_LOG_SCALE = 15.0  # the most that ln σ may reach, either way


@dataclass(frozen=True, eq=False)
class Terms:
    """Products of coordinates, where the last index stands for 1; then hinges |y − knot|."""

    factors: Indices
    knots: Floats  # for the last of the rows

    def __len__(self) -> int:
        return len(self.factors)

    def __getitem__(self, rows: Indices) -> "Terms":
        first = len(self) - len(self.knots)
        return Terms(self.factors[rows], self.knots[rows[rows >= first] - first])

    def __call__(self, padded: Array) -> Array:
        first = len(self) - len(self.knots)
        products = reduce(operator.mul, (padded[axes] for axes in self.factors[:first].T))
        hinges = abs(padded[self.factors[first:, 0]] - self.knots[:, None])
        return namespace(padded).concat([products, hinges])


@dataclass(frozen=True, eq=False)
class Layer:
    """The map of one coordinate."""

    axis: int
    terms: Terms
    coefficients: Floats  # of μ and of ln σ
    size: int  # how many of them a Gaussian would not have had

    def location(self, padded: Array) -> tuple[Array, Array]:
        """μ and ln σ."""
        xp = namespace(padded)
        shift, log_scale = self.coefficients @ self.terms(padded)
        return shift, xp.minimum(xp.maximum(log_scale, -_LOG_SCALE), _LOG_SCALE)

    def put(self, padded: Array, row: Array) -> Array:
        """The points with this layer's coordinate replaced."""
        return namespace(row).concat([padded[: self.axis], row[None], padded[self.axis + 1 :]])


@dataclass(frozen=True, eq=False)
class Bend:
    """Standardises each coordinate, then applies the layers in order. It runs under JAX too."""

    mean: Floats
    scale: Floats
    layers: tuple[Layer, ...]

    def forward(self, x: Array) -> tuple[Array, Array]:
        y, log_slope = _padded((x - self.mean) / self.scale), -np.log(self.scale).sum()
        for layer in self.layers:
            shift, log_scale = layer.location(y)
            y = layer.put(y, (y[layer.axis] - shift) * namespace(y).exp(-log_scale))
            log_slope = log_slope - log_scale
        return y[:-1], log_slope

    @property
    def parents(self) -> Mask:
        """The axes along which it curves or flares the others."""
        used = np.zeros(len(self.mean) + 1, dtype=bool)
        for layer in self.layers:
            factors, curved = layer.terms.factors, layer.coefficients[1] != 0
            used[factors[curved | (factors[:, 1] < len(self.mean))]] = True
        return used[:-1]

    def inverse(self, y: Array) -> Array:
        x = _padded(y)
        for layer in reversed(self.layers):
            shift, log_scale = layer.location(x)
            x = layer.put(x, shift + x[layer.axis] * namespace(x).exp(log_scale))
        return self.mean + self.scale * x[:-1]


class FineBend(Bend):
    """One with every product up to a high degree, for a thin sheet in a few dimensions."""


def _padded(y: Array) -> Array:
    xp = namespace(y)
    return xp.concat([y, xp.ones_like(y[:1])])


@cache
def _library(size: int, fine: bool) -> Terms:
    """The linear terms, the constant, and then the curved terms on offer."""
    axes = range(size)
    few = size <= _CROSS_TERMS_UP_TO
    knots = _KNOTS if few else (0.0,)
    if fine:
        degree = max(
            n for n in range(_FINEST_DEGREE + 1) if math.comb(size + n, n) <= _FINE_LIBRARY
        )
        curved = [p for n in range(2, degree + 1) for p in combinations_with_replacement(axes, n)]
    else:
        pairs = combinations_with_replacement(axes, 2) if few else zip(axes, axes, strict=True)
        degree, curved = 3, [*pairs, *((i, i, i) for i in axes if few)]
    rows = [*((i,) for i in range(size + 1)), *curved, *((i,) for i in axes for _ in knots)]
    padded = [row + (size,) * (degree - len(row)) for row in rows]
    return Terms(np.array(padded), np.tile(knots, size))


def fit_bend(
    x: Floats, weights: Floats, held: Mask | None = None, kind: type[Bend] = Bend
) -> Bend | None:
    """The layers that make the points more Gaussian, if there are any. `held` axes get none."""
    if kind is FineBend and (stride := len(weights) // _FINE_POINTS + 1) > 1:
        x, weights = x[:, ::stride], weights[::stride] / weights[::stride].sum()
    mean = (x @ weights)[:, None]
    scale = np.sqrt((x - mean) ** 2 @ weights)[:, None]
    if len(x) < 2 or not scale.all():
        return None
    fitter = _Fitter((x - mean) / scale, weights, kind is FineBend)
    remaining = np.ones(len(x) + 1, dtype=bool)
    axes = [axis for axis in range(len(x)) if held is None or not held[axis]]
    offers = {axis: fitter.layer(axis, remaining) for axis in axes}
    current, layers = set(offers), []
    while offers := {axis: offer for axis, offer in offers.items() if offer.gain > _SMALLEST_GAIN}:
        # Once taken, an axis can explain no other, so one that many lean on is left for last.
        leaned_on = np.sum([offer.merit * offer.reliance for offer in offers.values()], axis=0)
        axis = max(offers, key=lambda axis: offers[axis].merit - leaned_on[axis])
        if axis in current:
            layers.append(offers.pop(axis).layer)
            remaining[axis] = False
            current.clear()
        else:
            offers[axis] = fitter.layer(axis, remaining)
            current.add(axis)
    return kind(mean, scale, tuple(layers)) if layers else None


class _Offer(NamedTuple):
    layer: Layer
    gain: float  # over a linear layer
    reliance: Floats  # each axis's share of the curved terms

    @property
    def merit(self) -> float:
        """A relation that needs few terms is likely the right way round. Its inverse fits the same
        points with many, and cannot follow the ridge past a fold."""
        return self.gain / self.layer.size


class _Fitter:
    """Regressions of one coordinate on the others, which share their moments."""

    def __init__(self, y: Floats, weights: Floats, fine: bool) -> None:
        self.weights = weights
        self.terms = _library(len(y), fine)
        self.linear = len(y) + 1
        self.regress = partial(_regress, most=_MOST_FINE_TERMS if fine else _MOST_TERMS)
        self.features = self.terms(_padded(y))
        self.gram = (self.features * weights) @ self.features.T
        self.cost = _TERM_COST / effective_size(weights)

    def layer(self, axis: int, remaining: Mask) -> _Offer:
        """The best layer for this axis."""
        usable = remaining.copy()
        usable[axis] = False
        allowed = np.logical_and.reduce(usable[self.terms.factors], axis=1)
        straight = allowed & (self.terms.factors[:, 1] == len(usable) - 1)
        forced = np.flatnonzero(usable)
        features, weights, gram = self.features, self.weights, self.gram

        shift, plain = self.regress(gram, gram[axis], gram[axis, axis], forced, allowed, self.cost)
        for attempt in range(2):
            squares = (features[axis] - shift @ features) ** 2
            logs = 0.5 * np.log(squares + 1e-300)
            moments = features @ (logs * weights), weights @ logs**2
            log_scale = self.regress(self.gram, *moments, forced[-1:], straight, self.cost)[0]
            log_scale[forced[-1]] = 0.0
            if not log_scale.any():
                break
            log_scale[forced[-1]] = -log_scale @ self.gram[forced[-1]]
            precisions = np.exp(-2 * np.clip(log_scale @ features, -_LOG_SCALE, _LOG_SCALE))
            if attempt or np.sqrt(weights @ precisions * (weights @ (1 / precisions))) < 1.5:
                squares *= precisions
                break
            # The scale varies much, so the narrow part must have its say in the centre line.
            tilted = weights * precisions
            gram = (features * (tilted / tilted.sum())) @ features.T
            cost = self.cost * effective_size(weights) / effective_size(tilted)
            # Few points carry the narrow part, so there even a linear term must earn its place.
            shift = self.regress(gram, gram[axis], gram[axis, axis], forced[-1:], allowed, cost)[0]
        # ln σ has zero mean, so only the variances are left to compare.
        size = int(np.count_nonzero(shift[self.linear :]) + np.count_nonzero(log_scale))
        gain = 0.5 * np.log(plain / (weights @ squares)) - size * self.cost / 2 if size else 0.0
        used = np.flatnonzero((shift != 0) | (log_scale != 0))
        curved = (log_scale != 0) | ((shift != 0) & (np.arange(len(shift)) >= self.linear))
        reliance = np.bincount(self.terms.factors[curved].ravel(), minlength=self.linear)[:-1]
        layer = Layer(axis, self.terms[used], np.stack([shift, log_scale])[:, used], size)
        return _Offer(layer, float(gain), reliance / max(int(reliance.sum()), 1))


def _regress(
    gram: Floats,
    moments: Floats,
    total: float,
    forced: Indices,
    allowed: Mask,
    cost: float,
    most: int,
) -> tuple[Floats, float]:
    """Forward selection, by a Cholesky factor that grows a row with each term.

    Gives the coefficients, and the variance that the forced terms leave.
    """
    count = len(forced)
    rows = np.empty((count + most, len(gram) + 1))
    system = np.column_stack([gram, moments])
    block = gram[forced][:, forced]
    block.flat[:: count + 1] *= 1 + 1e-12
    rows[:count] = np.linalg.solve(np.linalg.cholesky(block), system[forced])
    explained = rows[:count, -1]
    pull = moments - explained @ rows[:count, :-1]
    # A term that is not on offer gets an infinite pivot, and so nothing to gain.
    pivots = np.where(allowed, gram.diagonal() * (1 + 1e-9), np.inf)
    pivots -= np.einsum("kf,kf->f", rows[:count, :-1], rows[:count, :-1])
    plain = variance = max(total - float(explained @ explained), 1e-11 * total)
    chosen = forced.tolist()
    pivots[forced] = np.inf
    for count in range(len(forced), len(rows)):
        drops = pull * pull / pivots
        best = drops.argmax()
        if (
            not 2 * cost * variance < drops[best] < variance
            or pivots[best] < 1e-7 * gram[best, best]
        ):
            break
        chosen.append(best)
        variance -= drops[best]
        row = rows[count] = (system[best] - rows[:count, best] @ rows[:count]) / pivots[best] ** 0.5
        pull -= row[-1] * row[:-1]
        pivots -= row[:-1] ** 2
        pivots[best] = np.inf
    upper = rows[: len(chosen)]
    coefficients = np.zeros(len(gram))
    coefficients[chosen] = np.linalg.solve(upper[:, chosen], upper[:, -1])
    return coefficients, plain
