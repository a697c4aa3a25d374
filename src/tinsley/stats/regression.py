"""Kriging of many outputs at once: a polynomial, and radial functions for what it misses.

The kernel, the smoothing and which outputs to take the logarithm of are all chosen by the errors
of leaving each point out, which have a closed form (Dubrule 1983).
"""

import math
from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats, Mask

# A positive number is a Gaussian's length, in units of the points' spread. A negative one is the
# power of the distance, which has no length and follows a kink.
_KERNELS = (-3.0, -5.0, 0.5, 1.0, 2.0, 4.0, 8.0)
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


@dataclass(frozen=True, eq=False)
class Regression:
    nodes: Floats
    kernel: float
    degree: int
    coefficients: Floats
    """A row for each term of the polynomial, and then for each node."""
    logged: Mask

    def __call__(self, u: Floats) -> Floats:
        terms = np.hstack([_basis(u, self.degree), _kernel(u, self.nodes, self.kernel)])
        y = terms @ self.coefficients
        return np.exp(y, out=y, where=self.logged)


def fit_plane(u: Floats, y: Floats) -> Regression:
    """By least squares."""
    slopes: Floats = np.linalg.lstsq(_basis(u, 1), y)[0].astype(float)
    return Regression(u[:0], 1.0, 1, slopes, np.zeros(y.shape[1], dtype=bool))


def fit_regression(u: Floats, y: Floats, importance: Floats) -> Regression:
    """The points should have a spread near 1. `importance` weighs each one's error."""
    degree = 2 if len(u) > 1.15 * quadratic_terms(u.shape[1]) + 2 else 1
    basis = _basis(u, degree)
    left, values, _ = np.linalg.svd(basis)
    free = left[:, np.count_nonzero(values > 1e-9 * values[0]) :]
    varying = np.ptp(y, axis=0) > 1e-13 * np.abs(y).max(axis=0)
    if free.shape[1] < 2 or not varying.any():
        return fit_plane(u, y)
    positive = varying & (y > 0).all(axis=0)
    logs = np.log(np.where(positive, y, 1.0))
    floor = 1e-20 * y.var(axis=0)
    best, chosen = math.inf, None
    for kind in _KERNELS[:1] + _KERNELS[3 - degree :]:  # the fifth power needs a quadratic
        gram = _kernel(u, u, kind)
        values, vectors = np.linalg.eigh(free.T @ gram @ free)
        vectors, values = free @ vectors, np.maximum(values, 0)
        turned = vectors.T @ y, vectors.T @ logs
        for share in _SMOOTHINGS:
            smoothing = max(share * values[-1], 1e-13 * np.abs(gram).max())
            scaled = vectors / (values + smoothing)
            pivots = np.einsum("nk,nk->n", scaled, vectors)[:, None] + 1e-300
            plain, logged = (scaled @ part for part in turned)
            errors = importance @ (plain / pivots) ** 2, importance @ (y * logged / pivots) ** 2
            better = positive & (errors[1] < errors[0])
            score = np.log((np.where(better, errors[1], errors[0]) + floor)[varying]).mean()
            if score < best:
                best, chosen = (
                    score,
                    (kind, better, np.where(better, logged, plain), gram, smoothing),
                )
    if chosen is None:
        return fit_plane(u, y)
    kind, better, weights, gram, smoothing = chosen
    rest = np.where(better, logs, y) - gram @ weights - smoothing * weights
    return Regression(
        u, kind, degree, np.vstack([np.linalg.lstsq(basis, rest)[0], weights]), better
    )
