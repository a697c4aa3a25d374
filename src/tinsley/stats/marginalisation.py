"""Gaussian noise with linear nuisance parameters integrated out exactly."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Array, Floats, finite_floats, namespace
from tinsley.errors import InputError
from tinsley.stats.noise import Gaussian, sum_of_squares
from tinsley.stats.priors import Normal, Uniform
from tinsley.stats.special import LOG_2PI, log_normal_mass


@dataclass(frozen=True, eq=False)
class Linear:
    """A nuisance amplitude: the prediction gains amplitude × template (1 for an offset)."""

    template: ArrayLike
    prior: Normal | Uniform

    def __post_init__(self) -> None:
        if not isinstance(self.prior, Normal | Uniform):
            raise InputError(
                "a linear parameter is integrated out under a Normal or a Uniform prior, "
                f"not {self.prior}. Sample it instead."
            )


class Marginalised:
    """Gaussian noise for `count` observations, averaged over the amplitudes' priors.

    Normal amplitudes add T S Tᵀ to the covariance. One uniform amplitude leaves an error function.
    """

    def __init__(self, noise: Gaussian, linear: Mapping[str, Linear], count: int) -> None:
        self._noise = noise.sized(count)
        self._terms = [(_template(name, term, count), term.prior) for name, term in linear.items()]
        normal = [(t, prior) for t, prior in self._terms if isinstance(prior, Normal)]
        uniform = [(t, prior) for t, prior in self._terms if isinstance(prior, Uniform)]
        if len(uniform) > 1:
            raise InputError(
                "only one linear parameter with a uniform prior has an exact integral. "
                "Give the others wide normal priors, or sample them."
            )
        self._shift = sum((t * prior.mean for t, prior in normal), np.zeros(count))
        spread = np.reshape([t * prior.sigma for t, prior in normal], (len(normal), count))
        _, singular, self._directions = np.linalg.svd(
            self._noise.whiten(spread), full_matrices=False
        )
        self._shrink = 1 - 1 / np.sqrt(1 + singular**2)
        self._constant = self._noise.log_normalisation - 0.5 * float(np.log1p(singular**2).sum())

        self._bounded: tuple[Floats, float, float] | None = None
        for template, prior in uniform:
            direction = self._whiten(template[None])[0]
            precision = float(np.linalg.norm(direction))
            low, high = prior.low * precision, prior.high * precision
            self._bounded = direction / precision, low, high
            self._constant += LOG_2PI / 2 - math.log(high - low)

    def _whiten(self, vectors: Array) -> Array:
        white = self._noise.whiten(vectors)
        return white - (white @ self._directions.T * self._shrink) @ self._directions

    def sized(self, count: int) -> "Marginalised":
        self._noise.sized(count)
        return self

    def project(self, predicted: Array) -> Array:
        white = self._whiten(predicted)
        if self._bounded is None:
            return white
        return white - (white @ self._bounded[0])[:, None] * self._bounded[0]

    def residuals(self, observed: Floats, predicted: Array) -> Array:
        white = self._whiten(observed - self._shift - predicted)
        if self._bounded is None:
            return white
        direction, low, high = self._bounded
        best = namespace(white).clip(white @ direction, low, high)
        return white - best[:, None] * direction

    def log_likelihood(self, observed: Floats, predicted: Array) -> Array:
        white = self._whiten(observed - self._shift - predicted)
        if self._bounded is None:
            return self._constant - 0.5 * sum_of_squares(white)
        direction, low, high = self._bounded
        best = white @ direction
        chi2 = sum_of_squares(white - best[:, None] * direction)
        return self._constant - 0.5 * chi2 + log_normal_mass(low - best, high - best)

    def simulate(self, predicted: Floats, rng: np.random.Generator) -> Floats:
        for template, prior in self._terms:
            predicted = predicted + prior.sample(rng, len(predicted))[:, None] * template
        return self._noise.simulate(predicted, rng)

    def describe(self) -> tuple[Floats, ...]:
        return (*self._noise.describe(), *(template for template, _ in self._terms))


def _template(name: str, term: Linear, count: int) -> Floats:
    template = finite_floats(term.template, f"the template of '{name}'")
    if template.shape not in ((), (count,)) or not template.any():
        raise InputError(f"the template of '{name}' must be one number or {count}, not all zero.")
    return np.broadcast_to(template, count)
