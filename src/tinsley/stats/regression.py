"""Kriging of many outputs at once: a polynomial, and radial functions for what it misses.

The kernel, and for each output the smoothing and whether to take its logarithm, are chosen by the
errors of leaving each point out, which have a closed form (Dubrule 1983).
"""

from dataclasses import dataclass
from functools import reduce
from typing import NamedTuple

import numpy as np

from tinsley.arrays import Floats, Mask

# A positive number is a Gaussian's length, in units of the points' spread. A negative one is the
# power of the distance, which has no length and follows a kink.
_KERNELS = (-3.0, -5.0, 0.5, 1.0, 2.0, 4.0, 8.0)
_AXIS_LENGTH = 4.0
_SMOOTHINGS = (1e-9, 1e-7, 1e-5, 1e-3, 1e-1, 1e3)


def quadratic_terms(size: int) -> int:
    """How many numbers define a quadratic."""
    return (size + 1) * (size + 2) // 2


def _basis(u: Floats, degree: int) -> Floats:
    first, second = np.triu_indices(u.shape[1] * (degree == 2))
    return np.hstack([np.ones((len(u), 1)), u, u[:, first] * u[:, second]])


def _kernel(u: Floats, nodes: Floats, kind: float) -> Floats:
    squares = (u * u).sum(axis=1)[:, None] - 2 * u @ nodes.T + (nodes * nodes).sum(axis=1)
    squares = np.maximum(squares, 0) / max(u.shape[1], 1)
    if kind > 0:
        return np.exp(-0.5 / kind**2 * squares)
    return np.sqrt(squares) * (squares if kind == -3 else -(squares**2))


def _along_axes(u: Floats, nodes: Floats, axes: Floats) -> Floats:
    """A sum of kernels in one direction each."""
    pairs = zip((u @ axes).T, (nodes @ axes).T, strict=True)
    terms = (_kernel(ours[:, None], theirs[:, None], _AXIS_LENGTH) for ours, theirs in pairs)
    return sum(terms, np.zeros((len(u), len(nodes))))


@dataclass(frozen=True, eq=False)
class Regression:
    nodes: Floats
    kernel: float
    axes: Floats
    degree: int
    coefficients: Floats
    """A row for each term of the polynomial, and then for each node in each of the two kernels."""
    logged: Mask

    def __call__(self, u: Floats) -> Floats:
        kernels = _kernel(u, self.nodes, self.kernel), _along_axes(u, self.nodes, self.axes)
        y = np.hstack([_basis(u, self.degree), *kernels]) @ self.coefficients
        return np.exp(y, out=y, where=self.logged)


def fit_plane(u: Floats, y: Floats) -> Regression:
    """By least squares."""
    slopes = np.linalg.lstsq(_basis(u, 1), y)[0].astype(float)
    return Regression(u[:0], 1.0, u[:0].T, 1, slopes, np.zeros(y.shape[1], dtype=bool))


class _Choice(NamedTuple):
    """For each output: its squared error, its form, and what the kernel and smoothing explain."""

    errors: Floats
    logged: Mask
    weights: Floats
    explained: Floats

    def or_better(self, other: "_Choice") -> "_Choice":
        better = other.errors < self.errors
        return _Choice._make(
            np.where(better, new, old) for new, old in zip(other, self, strict=True)
        )


def _best_for(gram: Floats, free: Floats, y: Floats, importance: Floats) -> _Choice:
    """`free` spans what the polynomial cannot fit."""
    values, vectors = np.linalg.eigh(free.T @ gram @ free)
    vectors, values, positive = free @ vectors, np.maximum(values, 0), (y > 0).all(axis=0)
    turned = vectors.T @ y, vectors.T @ np.log(np.where(positive, y, 1.0))
    choices = []
    for share in _SMOOTHINGS:
        smoothing = max(share * values[-1], 1e-13 * np.abs(gram).max(), 1e-100)
        scaled = vectors / (values + smoothing)
        pivots = np.einsum("nk,nk->n", scaled, vectors)[:, None] + 1e-300
        for logged, part in zip((False, True), turned, strict=True):
            weights = scaled @ part
            errors = importance @ ((y if logged else 1) * weights / pivots) ** 2
            errors[~positive & logged] = np.inf
            choices.append(
                _Choice(errors, np.logical_and(positive, logged), weights, smoothing * weights)
            )
    best = reduce(_Choice.or_better, choices)
    return best._replace(explained=best.explained + gram @ best.weights)


def fit_regression(u: Floats, y: Floats, importance: Floats, axes: Floats) -> Regression:
    """The points should have a spread near 1, and `importance` weighs each one's error.

    The columns of `axes` are unit directions, along any one of which an output may be most curved.
    """
    degree = 2 if len(u) > 1.15 * quadratic_terms(u.shape[1]) + 2 else 1
    basis = _basis(u, degree)
    left, values, _ = np.linalg.svd(basis)
    free = left[:, np.count_nonzero(values > 1e-9 * values[0]) :]
    varying = np.ptp(y, axis=0) > 1e-13 * np.abs(y).max(axis=0)
    if free.shape[1] < 2 or not varying.any():
        return fit_plane(u, y)
    floor = 1e-20 * y.var(axis=0)
    kinds = _KERNELS[:1] + _KERNELS[3 - degree :]  # the fifth power needs a quadratic
    kind, radial = min(
        ((kind, _best_for(_kernel(u, u, kind), free, y, importance)) for kind in kinds),
        key=lambda pair: np.log((pair[1].errors + floor)[varying]).mean(),
    )
    additive = _best_for(_along_axes(u, u, axes), free, y, importance)
    best, added = radial.or_better(additive), additive.errors < radial.errors
    rest = np.log(y, out=y.copy(), where=best.logged) - best.explained
    rows = [np.linalg.lstsq(basis, rest)[0], best.weights * ~added, best.weights * added]
    return Regression(u, kind, axes, degree, np.vstack(rows), best.logged)
