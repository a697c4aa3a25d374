"""Noise that follows from the prediction itself: counts, successes and waiting times.

Residuals are those of the deviance, so χ² is −2 ln of the ratio to a perfect fit's likelihood.
A prediction that is impossible, such as a negative mean, has zero probability.
"""

import math
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Array, Floats, Mask, finite_floats, namespace
from tinsley.errors import InputError
from tinsley.stats.noise import Noise


def _x_log(x: Floats, y: Array) -> Array:
    """x ln y, which is zero where x is."""
    xp = namespace(y)
    return x * xp.log(xp.where(x == 0, 1.0, y))


def _log_factorial(counts: Floats) -> Floats:
    from scipy.special import gammaln

    return gammaln(counts + 1)


def _whole(values: Floats, what: str) -> Floats:
    if (bad := (values < 0) | (values != np.round(values))).any():
        raise InputError(
            f"{what} must be whole numbers, none negative, not {values[bad].flat[0]:g}."
        )
    return values


class _FromPrediction(Noise):
    def check(self, observed: Floats) -> None:
        _whole(observed, "the observed counts")

    def sized(self, count: int) -> Self:
        return self

    def select(self, rows: Mask) -> Self:
        return self

    def describe(self) -> tuple[Floats, ...]:
        return ()

    def _possible(self, predicted: Array) -> Array:
        return predicted >= 0

    def _kernel(self, observed: Floats, predicted: Array) -> Array:
        """Each observation's ln p, without what is the same for every prediction."""
        raise NotImplementedError

    def _constant(self, observed: Floats) -> float:
        return 0.0

    def _perfect(self, observed: Floats) -> Floats:
        return observed

    def log_likelihood(self, observed: Floats, predicted: Array) -> Array:
        xp = namespace(predicted)
        allowed = (self._possible(predicted) & (predicted < math.inf)) | xp.isnan(predicted)
        terms = xp.where(allowed, self._kernel(observed, predicted), -math.inf)
        return xp.sum(terms, axis=1) + self._constant(observed)

    def residuals(self, observed: Floats, predicted: Array) -> Array:
        best = self._perfect(observed)
        deviance = 2 * (self._kernel(observed, best) - self._kernel(observed, predicted))
        return np.sign(best - predicted) * np.sqrt(np.maximum(deviance, 0))


class Poisson(_FromPrediction):
    """Counts, whose mean is the prediction."""

    def _kernel(self, observed: Floats, predicted: Array) -> Array:
        return _x_log(observed, predicted) - predicted

    def _constant(self, observed: Floats) -> float:
        return -float(_log_factorial(observed).sum())

    def moments(self, predicted: Floats) -> tuple[Floats, Floats]:
        return predicted, np.sqrt(predicted)

    def project(self, predicted: Array) -> Array:
        return 2 * predicted**0.5

    def simulate(self, predicted: Floats, rng: np.random.Generator) -> Floats:
        return rng.poisson(predicted).astype(float)


class Binomial(_FromPrediction):
    """Successes in so many `trials`; the prediction is the probability of one."""

    def __init__(self, trials: ArrayLike) -> None:
        self._trials = _whole(finite_floats(trials, "trials"), "trials")
        if self._trials.ndim > 1 or not self._trials.all():
            raise InputError("trials must be a positive number, or a list of them.")

    def check(self, observed: Floats) -> None:
        super().check(observed)
        if (observed > self._trials).any():
            raise InputError(
                f"row {(observed > self._trials).argmax() + 1} has more successes than trials."
            )

    def sized(self, count: int) -> Self:
        if self._trials.shape not in ((), (count,)):
            raise InputError(
                f"there are {len(self._trials)} numbers of trials, for {count} observations."
            )
        return type(self)(np.broadcast_to(self._trials, count))

    def select(self, rows: Mask) -> Self:
        return type(self)(self._trials[rows])

    def _possible(self, predicted: Array) -> Array:
        return (predicted >= 0) & (predicted <= 1)

    def _kernel(self, observed: Floats, predicted: Array) -> Array:
        return _x_log(observed, predicted) + _x_log(self._trials - observed, 1 - predicted)

    def _constant(self, observed: Floats) -> float:
        whole, *parts = _log_factorial(np.array([self._trials, observed, self._trials - observed]))
        return float((whole - parts[0] - parts[1]).sum())

    def _perfect(self, observed: Floats) -> Floats:
        return observed / self._trials

    def moments(self, predicted: Floats) -> tuple[Floats, Floats]:
        return self._trials * predicted, np.sqrt(self._trials * predicted * (1 - predicted))

    def project(self, predicted: Array) -> Array:
        return 2 * self._trials**0.5 * np.arcsin(predicted**0.5)

    def simulate(self, predicted: Floats, rng: np.random.Generator) -> Floats:
        return rng.binomial(self._trials.astype(np.int64), predicted).astype(float)

    def describe(self) -> tuple[Floats, ...]:
        return (self._trials,)


class Exponential(_FromPrediction):
    """Positive observations, such as waiting times, whose mean is the prediction."""

    def check(self, observed: Floats) -> None:
        if (observed <= 0).any():
            raise InputError(
                f"exponential noise needs positive observations, not {observed.min():g}."
            )

    def _possible(self, predicted: Array) -> Array:
        return predicted > 0

    def _kernel(self, observed: Floats, predicted: Array) -> Array:
        return -namespace(predicted).log(predicted) - observed / predicted

    def moments(self, predicted: Floats) -> tuple[Floats, Floats]:
        return predicted, predicted

    def project(self, predicted: Array) -> Array:
        return np.log(predicted)

    def simulate(self, predicted: Floats, rng: np.random.Generator) -> Floats:
        return rng.exponential(predicted)
