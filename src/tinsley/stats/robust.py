"""Noise with heavier tails than a Gaussian's: outliers, and covariances from simulations."""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Array, Floats, Mask, finite_floats, namespace
from tinsley.errors import InputError
from tinsley.stats.noise import Gaussian, Noise, sum_of_squares
from tinsley.stats.special import LOG_2PI


class _Student(Noise):
    """A Gaussian whose precision is drawn from χ²(dof) / dof, once for each group of rows."""

    _gaussian: Gaussian
    _dof: float

    def _squares(self, white: Array) -> tuple[Array, int]:
        """Each group's χ², (n, groups), and a group's size."""
        raise NotImplementedError

    def _deviance(self, squares: Array, size: int) -> Array:
        return (self._dof + size) * namespace(squares).log1p(squares / self._dof)

    def log_likelihood(self, observed: Floats, predicted: Array) -> Array:
        squares, size = self._squares(self._gaussian.residuals(observed, predicted))
        group = math.lgamma((self._dof + size) / 2) - math.lgamma(self._dof / 2)
        group += size / 2 * (LOG_2PI - math.log(self._dof * math.pi))
        constant = self._gaussian.log_normalisation + group * squares.shape[1]
        return constant - 0.5 * self._deviance(squares, size).sum(axis=1)

    def residuals(self, observed: Floats, predicted: Array) -> Array:
        white = self._gaussian.residuals(observed, predicted)
        squares, size = self._squares(white)
        return white * np.sqrt(self._deviance(squares, size) / (squares + 1e-300))

    def project(self, predicted: Array) -> Array:
        size = self._squares(predicted)[1]
        return (
            self._gaussian.project(predicted) * ((self._dof + size) / (self._dof + size + 2)) ** 0.5
        )

    def moments(self, predicted: Floats) -> tuple[Floats, Floats]:
        """With the scale, since the variance need not exist."""
        return self._gaussian.moments(predicted)

    def simulate(self, predicted: Floats, rng: np.random.Generator) -> Floats:
        precision = rng.chisquare(self._dof, self._squares(predicted)[0].shape) / self._dof
        return predicted + self._gaussian.simulate(0 * predicted, rng) / np.sqrt(precision)

    def describe(self) -> tuple[Floats, ...]:
        return (*self._gaussian.describe(), np.array([self._dof]))

    def _with(self, gaussian: Gaussian) -> Self:
        new = type(self).__new__(type(self))
        new._gaussian, new._dof = gaussian, self._dof
        return new

    def sized(self, count: int) -> Self:
        return self._with(self._gaussian.sized(count))


class StudentT(_Student):
    """Independent Student-t errors of scale `sigma`. With a few `dof`, outliers lose their pull."""

    def __init__(self, *, sigma: ArrayLike | str, dof: float) -> None:
        self._gaussian, self._dof = Gaussian(sigma=sigma), _one_number(dof, "dof", 0)
        self.scale = self._gaussian.scale

    def scaled(self, sigma: Floats) -> Self:
        return self._with(Gaussian(sigma=sigma))

    def _squares(self, white: Array) -> tuple[Array, int]:
        return white**2, 1

    def select(self, rows: Mask) -> Self:
        return self._with(self._gaussian.select(rows))


class SellentinHeavens(_Student):
    """A Gaussian averaged over what its covariance may be, given the estimate from so many
    `simulations` (Sellentin & Heavens 2016)."""

    def __init__(self, *, covariance: ArrayLike, simulations: float) -> None:
        self._estimate = estimate = Gaussian(covariance=covariance)
        size = len(estimate.whitening)
        self._count = _one_number(simulations, "simulations", size)
        self._dof = self._count - size
        self._gaussian = Gaussian.from_whitening(
            estimate.whitening * (self._dof / (self._count - 1)) ** 0.5
        )

    def _squares(self, white: Array) -> tuple[Array, int]:
        return sum_of_squares(white)[:, None], white.shape[1]

    def sized(self, count: int) -> Self:
        self._gaussian.sized(count)
        return self

    def select(self, rows: Mask) -> Self:
        return type(self)(
            covariance=self._estimate.select(rows).covariance, simulations=self._count
        )


class Hartlap(Gaussian):
    """A Gaussian with the unbiased inverse of a covariance that was estimated from so many
    `simulations` (Hartlap, Simon & Schneider 2007)."""

    def __init__(self, *, covariance: ArrayLike, simulations: float) -> None:
        super().__init__(covariance=covariance)
        size = len(self.whitening)
        self._count = _one_number(simulations, "simulations", size + 2)
        self._factor = (self._count - size - 2) / (self._count - 1)
        self.whitening = self.whitening * self._factor**0.5

    def select(self, rows: Mask) -> "Hartlap":
        estimate = self.covariance[np.ix_(rows, rows)] * self._factor
        return Hartlap(covariance=estimate, simulations=self._count)


def _one_number(given: float, what: str, above: float) -> float:
    value = finite_floats(given, what)
    if value.ndim or not value > above:
        raise InputError(f"{what} must be one number above {above:g}, not {given!r:.40}.")
    return float(value)
