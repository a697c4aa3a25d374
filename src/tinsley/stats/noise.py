"""Noise models: how observations scatter about a prediction."""

from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Array, Floats, Mask, finite_floats, namespace
from tinsley.errors import InputError
from tinsley.stats.covariance import cholesky_factor, triangular_inverse
from tinsley.stats.special import LOG_2PI

_BAND = 256


class Noise:
    """Observations have shape (m,) and predictions (n, m)."""

    standard = False
    """Whether the residuals are, near enough, standard normal deviates."""
    scale: str | None = None
    """An expression that this noise, then of unit size, is to be multiplied by."""

    def scaled(self, sigma: Floats) -> "Noise":
        """With these numbers in place of its `scale`."""
        raise NotImplementedError

    def check(self, observed: Floats) -> None:
        """Refuse observations that this noise cannot give."""

    def moments(self, predicted: Floats) -> tuple[Floats, Floats]:
        """Each observation's mean and standard deviation."""
        raise NotImplementedError

    def sized(self, count: int) -> "Noise":
        """This noise for `count` observations, or an error if it cannot describe that many."""
        raise NotImplementedError

    def select(self, rows: Mask) -> "Noise":
        """The noise of these observations alone."""
        raise NotImplementedError

    def log_likelihood(self, observed: Floats, predicted: Array) -> Array:
        """The normalised ln p(observed | predicted)."""
        raise NotImplementedError

    def residuals(self, observed: Floats, predicted: Array) -> Array:
        """Residuals in independent units of σ; their squares add up to χ²."""
        raise NotImplementedError

    def project(self, predicted: Array) -> Array:
        """Predictions in the units in which a change is as informative as its length."""
        raise NotImplementedError

    def simulate(self, predicted: Floats, rng: np.random.Generator) -> Floats:
        """Mock observations, one row for each prediction."""
        raise NotImplementedError

    def describe(self) -> tuple[Floats, ...]:
        """The numbers that define it, for a fingerprint."""
        raise NotImplementedError


class Gaussian(Noise):
    """Gaussian noise, by `sigma` (one number, or one a point), a `covariance` or its inverse.

    In a data set `sigma` may be an expression of columns and parameters, for noise of unknown size.
    """

    standard = True

    def __init__(
        self,
        *,
        sigma: ArrayLike | str | None = None,
        covariance: ArrayLike | None = None,
        inverse_covariance: ArrayLike | None = None,
    ) -> None:
        if sum(given is not None for given in (sigma, covariance, inverse_covariance)) != 1:
            raise InputError("Gaussian noise takes either sigma, covariance or inverse_covariance.")
        self.whitening: Floats
        """W, triangular with W Wᵀ the inverse covariance; or 1 / sigma."""
        if isinstance(sigma, str):
            self.scale, self.whitening = sigma, np.ones(())
        elif sigma is not None:
            self.whitening = 1 / positive_scales(sigma, "sigma")
        elif covariance is not None:
            self.whitening = triangular_inverse(cholesky_factor(covariance)).T
        elif inverse_covariance is not None:
            self.whitening = cholesky_factor(inverse_covariance, "the inverse covariance")

    @staticmethod
    def from_whitening(whitening: Floats) -> "Gaussian":
        """The noise that has this `whitening`."""
        noise = Gaussian.__new__(Gaussian)
        noise.whitening = whitening
        return noise

    @property
    def correlated(self) -> bool:
        return self.whitening.ndim == 2

    @cached_property
    def log_normalisation(self) -> float:
        scales = np.diag(self.whitening) if self.correlated else self.whitening
        return float(np.log(scales).sum() - scales.size * LOG_2PI / 2)

    @cached_property
    def _colouring(self) -> Floats:
        return triangular_inverse(self.whitening.T).T if self.correlated else 1 / self.whitening

    @property
    def covariance(self) -> Floats:
        """The whole matrix."""
        factor = self._colouring if self.correlated else np.diag(self._colouring)
        return factor.T @ factor

    @property
    def errors(self) -> Floats:
        """Each observation's own standard deviation."""
        return np.linalg.norm(self._colouring, axis=0) if self.correlated else self._colouring

    def moments(self, predicted: Floats) -> tuple[Floats, Floats]:
        return predicted, self.errors

    def scaled(self, sigma: Floats) -> "Gaussian":
        return Gaussian(sigma=sigma)

    def sized(self, count: int) -> "Gaussian":
        if self.whitening.ndim == 0:
            return self.from_whitening(np.full(count, self.whitening))
        if len(self.whitening) != count:
            what = "the covariance" if self.correlated else "sigma"
            raise InputError(
                f"{what} has the wrong size: it is for {len(self.whitening)} observations, "
                f"but there are {count}."
            )
        return self

    def select(self, rows: Mask) -> "Gaussian":
        if not self.correlated:
            return self.from_whitening(self.whitening[rows])
        # Rows are dropped from the covariance, never from its inverse.
        kept = self._colouring[:, rows]
        return Gaussian(covariance=kept.T @ kept)

    def whiten(self, vectors: Array) -> Array:
        """Rows of `vectors`, in the basis where the noise is independent and of unit variance."""
        if not self.correlated:
            return vectors * self.whitening
        if len(self.whitening) < 2 * _BAND or not isinstance(vectors, np.ndarray):
            return vectors @ self.whitening
        # A band of columns at a time, so as to skip the half of the matrix that is zero.
        white = np.empty(vectors.shape)
        for columns, rows in self._bands:
            white[..., columns] = vectors[..., rows] @ self.whitening[rows, columns]
        return white

    @cached_property
    def _bands(self) -> list[tuple[slice, slice]]:
        bands = [slice(start, start + _BAND) for start in range(0, len(self.whitening), _BAND)]
        used = (np.flatnonzero(self.whitening[:, band].any(axis=1)) for band in bands)
        return [
            (band, slice(rows[0], rows[-1] + 1)) for band, rows in zip(bands, used, strict=True)
        ]

    def project(self, predicted: Array) -> Array:
        return self.whiten(predicted)

    def residuals(self, observed: Floats, predicted: Array) -> Array:
        return self.whiten(observed - predicted)

    def log_likelihood(self, observed: Floats, predicted: Array) -> Array:
        return self.log_normalisation - 0.5 * sum_of_squares(self.residuals(observed, predicted))

    def simulate(self, predicted: Floats, rng: np.random.Generator) -> Floats:
        z = rng.standard_normal(predicted.shape)
        return predicted + (z @ self._colouring if self.correlated else z * self._colouring)

    def describe(self) -> tuple[Floats, ...]:
        return (self.whitening,)


def positive_scales(given: ArrayLike, what: str) -> Floats:
    """One positive number, or one for each observation."""
    scales = finite_floats(given, what)
    if scales.ndim > 1 or (scales < 1e-300).any():
        raise InputError(f"{what} must be a positive number, or a list of them.")
    return scales


def sum_of_squares(rows: Array) -> Array:
    """Σ x² along each row. Both libraries have einsum, which is the fastest on short rows."""
    return namespace(rows).einsum("ij,ij->i", rows, rows)
