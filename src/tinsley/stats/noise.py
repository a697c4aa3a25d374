"""Noise models: how observations scatter about a prediction."""

from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Array, Floats, finite_floats, namespace
from tinsley.errors import InputError
from tinsley.stats.covariance import cholesky_factor
from tinsley.stats.special import LOG_2PI


class Noise(Protocol):
    """Observations have shape (m,) and predictions (n, m)."""

    def sized(self, count: int) -> "Noise":
        """This noise for `count` observations, or an error if it cannot describe that many."""

    def log_likelihood(self, observed: Floats, predicted: Array) -> Array:
        """The normalised ln p(observed | predicted)."""

    def residuals(self, observed: Floats, predicted: Array) -> Array:
        """Residuals in independent units of σ; their squares add up to χ²."""

    def project(self, predicted: Array) -> Array:
        """Predictions in the units in which a change is as informative as its length."""

    def simulate(self, predicted: Floats, rng: np.random.Generator) -> Floats:
        """Mock observations, one row for each prediction."""

    def describe(self) -> tuple[Floats, ...]:
        """The numbers that define it, for a fingerprint."""


class Gaussian:
    """Gaussian noise, given by `sigma` (one number, or one a point) or by a `covariance`."""

    def __init__(
        self, *, sigma: ArrayLike | None = None, covariance: ArrayLike | None = None
    ) -> None:
        if covariance is not None and sigma is None:
            self._factor = cholesky_factor(covariance)
            self._whitening = np.linalg.inv(self._factor).T
            scales = np.diag(self._factor)
        elif sigma is not None and covariance is None:
            scales = self._factor = finite_floats(sigma, "sigma")
            if scales.ndim > 1 or (scales <= 0).any():
                raise InputError("sigma must be a positive number, or a list of them.")
            self._whitening = 1 / scales
        else:
            raise InputError("Gaussian noise takes either sigma or covariance.")
        self.log_normalisation = float(-np.log(scales).sum() - scales.size * LOG_2PI / 2)

    def sized(self, count: int) -> "Gaussian":
        if self._factor.ndim == 0:
            return Gaussian(sigma=np.full(count, self._factor))
        if len(self._factor) != count:
            what = "the covariance" if self._factor.ndim == 2 else "sigma"
            raise InputError(
                f"{what} has the wrong size: it is for {len(self._factor)} observations, "
                f"but there are {count}."
            )
        return self

    def whiten(self, vectors: Array) -> Array:
        """Rows of `vectors`, in the basis where the noise is independent and of unit variance."""
        return vectors @ self._whitening if self._factor.ndim == 2 else vectors * self._whitening

    def project(self, predicted: Array) -> Array:
        return self.whiten(predicted)

    def residuals(self, observed: Floats, predicted: Array) -> Array:
        return self.whiten(observed - predicted)

    def log_likelihood(self, observed: Floats, predicted: Array) -> Array:
        return self.log_normalisation - 0.5 * sum_of_squares(self.residuals(observed, predicted))

    def simulate(self, predicted: Floats, rng: np.random.Generator) -> Floats:
        z = rng.standard_normal(predicted.shape)
        return predicted + (z @ self._factor.T if self._factor.ndim == 2 else z * self._factor)

    def describe(self) -> tuple[Floats, ...]:
        return (self._factor,)


def sum_of_squares(rows: Array) -> Array:
    """Σ x² along each row. Both libraries have einsum, which is the fastest on short rows."""
    return namespace(rows).einsum("ij,ij->i", rows, rows)
