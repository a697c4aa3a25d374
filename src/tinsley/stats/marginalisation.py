"""Gaussian noise with linear nuisance parameters integrated out exactly."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Array, Floats, Mask, finite_floats, namespace
from tinsley.errors import InputError
from tinsley.stats.noise import Gaussian, Noise, sum_of_squares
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

    @property
    def centre_and_width(self) -> tuple[float, float]:
        """The prior's mean, and its σ or half its range."""
        if isinstance(self.prior, Normal):
            return self.prior.mean, self.prior.sigma
        return (self.prior.low + self.prior.high) / 2, (self.prior.high - self.prior.low) / 2


class Marginalised(Noise):
    """Gaussian noise for `count` observations, averaged over the amplitudes' priors.

    Normal amplitudes add T S Tᵀ to the covariance. One uniform amplitude leaves an error function.
    """

    standard = True

    def __init__(self, noise: Gaussian, linear: Mapping[str, Linear], count: int) -> None:
        self._noise, self._names = noise.sized(count), list(linear)
        self._templates = np.array([template_of(*entry, count) for entry in linear.items()])
        self._priors = [term.prior for term in linear.values()]
        normal = np.array([isinstance(prior, Normal) for prior in self._priors])
        if np.count_nonzero(~normal) > 1:
            raise InputError(
                "only one linear parameter with a uniform prior has an exact integral. "
                "Give the others wide normal priors, or sample them."
            )
        self._centres, widths = np.transpose([term.centre_and_width for term in linear.values()])
        self._shift = self._centres @ self._templates
        # Each amplitude is measured from its prior's centre, in units of the prior's width.
        spread = self._noise.whiten(self._templates) * widths[:, None]
        _, singular, self._directions = np.linalg.svd(spread[normal], full_matrices=False)
        self._shrink = 1 - 1 / np.sqrt(1 + singular**2)
        self._constant = self._noise.log_normalisation - 0.5 * float(np.log1p(singular**2).sum())

        self._bounded: tuple[Floats, float] | None = None
        for direction in self._widened(spread[~normal]):
            reach = float(np.linalg.norm(direction))
            self._bounded = direction / reach, reach
            self._constant += LOG_2PI / 2 - math.log(2 * reach)

        # Given the residuals the amplitudes are Gaussian. With the uniform one last, an upper
        # triangular root of their covariance lets its limits act on one deviate alone.
        self._order = np.argsort(~normal, kind="stable")
        basis, root = np.linalg.qr(np.hstack([spread, np.diag(normal)])[self._order].T)
        self._root = (np.linalg.inv(root) * widths[self._order, None])[np.argsort(self._order)]
        self._gain = basis[:count] @ self._root.T

    def _widened(self, white: Array) -> Array:
        """Whitened vectors, whitened again for the normal amplitudes."""
        if not len(self._directions):
            return white
        return white - (white @ self._directions.T * self._shrink) @ self._directions

    def moments(self, predicted: Floats) -> tuple[Floats, Floats]:
        """With the amplitudes held at zero."""
        return self._noise.moments(predicted)

    def sized(self, count: int) -> "Marginalised":
        self._noise.sized(count)
        return self

    def select(self, rows: Mask) -> "Marginalised":
        terms = zip(self._names, self._templates, self._priors, strict=True)
        linear = {name: Linear(template[rows], prior) for name, template, prior in terms}
        return Marginalised(self._noise.select(rows), linear, int(rows.sum()))

    def project(self, predicted: Array) -> Array:
        white = self._widened(self._noise.whiten(predicted))
        if self._bounded is None:
            return white
        return white - (white @ self._bounded[0])[:, None] * self._bounded[0]

    def residuals(self, observed: Floats, predicted: Array) -> Array:
        white = self._widened(self._noise.residuals(observed - self._shift, predicted))
        if self._bounded is None:
            return white
        direction, reach = self._bounded
        best = namespace(white).clip(white @ direction, -reach, reach)
        return white - best[:, None] * direction

    def log_likelihood(self, observed: Floats, predicted: Array) -> Array:
        return self.solve(observed, predicted)[0]

    def solve(self, observed: Floats, predicted: Array) -> tuple[Array, Array]:
        """ln L, and the best amplitudes, (n, amplitudes), were the uniform one not limited."""
        plain = self._noise.residuals(observed - self._shift, predicted)
        white, amplitudes = self._widened(plain), self._centres + plain @ self._gain
        if self._bounded is None:
            return self._constant - 0.5 * sum_of_squares(white), amplitudes
        direction, reach = self._bounded
        best = white @ direction
        chi2 = sum_of_squares(white - best[:, None] * direction)
        mass = log_normal_mass(-reach - best, reach - best)
        return self._constant - 0.5 * chi2 + mass, amplitudes

    def recover(self, solved: Floats, rng: np.random.Generator | None) -> Floats:
        """From the amplitudes of `solve`, draws of their posterior; or with no `rng`, its peak."""
        deviates = rng.standard_normal(solved.shape) if rng else np.zeros(solved.shape)
        if self._bounded is not None:
            last = self._order[-1]
            ends = (np.array(self._priors[last].bounds) - solved[:, [last]]) / self._root[last, -1]
            low, high = np.sort(ends).T
            outside = (deviates[:, -1] < low) | (deviates[:, -1] > high)
            deviates[:, -1] = np.clip(deviates[:, -1], low, high)
            if rng and outside.any():
                from scipy.stats import truncnorm

                deviates[outside, -1] = truncnorm.rvs(low[outside], high[outside], random_state=rng)
        return solved + deviates @ self._root.T

    def simulate(self, predicted: Floats, rng: np.random.Generator) -> Floats:
        amplitudes = np.column_stack([prior.sample(rng, len(predicted)) for prior in self._priors])
        return self._noise.simulate(predicted + amplitudes @ self._templates, rng)

    def describe(self) -> tuple[Floats, ...]:
        return (*self._noise.describe(), self._templates)


def template_of(name: str, term: Linear, count: int) -> Floats:
    """The template, checked, with one entry an observation."""
    template = finite_floats(term.template, f"the template of '{name}'")
    if template.shape not in ((), (count,)) or not template.any():
        raise InputError(f"the template of '{name}' must be one number or {count}, not all zero.")
    return np.broadcast_to(template, count)


def solve(noise: Noise, observed: Floats, predicted: Array) -> tuple[Array, Array]:
    """`Marginalised.solve` for any noise: others have no amplitudes."""
    if isinstance(noise, Marginalised):
        return noise.solve(observed, predicted)
    return noise.log_likelihood(observed, predicted), predicted[:, :0]
