"""Noise that is not Gaussian but known as a table, and independent blocks of noise end to end."""

import itertools
import math
from collections.abc import Iterator, Sequence
from functools import cached_property

import numpy as np

from tinsley.arrays import Array, Floats, Mask, namespace
from tinsley.stats.noise import Gaussian, Noise, sum_of_squares
from tinsley.stats.weights import mean_and_covariance


class Tabulated(Noise):
    """A likelihood of a few predictions on an even grid between `limits`, and zero off it.

    It is the likelihood of observing `centre`. Other observations shift the table with them, which
    makes it a density in the observations, and so gives it mocks.
    """

    standard = True

    def __init__(self, limits: Floats, log_table: Floats, centre: Floats | None = None) -> None:
        self._limits, self._table = limits, log_table - log_table.max()
        self._steps = (limits[:, 1] - limits[:, 0]) / (np.array(log_table.shape) - 1)
        self.centre = self._places(np.array([log_table.argmax()]))[0] if centre is None else centre
        self._log_mass = math.log(np.exp(self._table).sum() * self._steps.prod())

    def _places(self, cells: Array) -> Floats:
        indices = np.transpose(np.unravel_index(cells, self._table.shape))
        return self._limits[:, 0] + self._steps * indices

    @cached_property
    def _gaussian(self) -> Gaussian:
        cells = np.flatnonzero(self._table > -12)
        weights = np.exp(self._table.ravel()[cells])
        return Gaussian(covariance=mean_and_covariance(self._places(cells), weights)[1])

    def moments(self, predicted: Floats) -> tuple[Floats, Floats]:
        return self._gaussian.moments(predicted)

    def _log_ratio(self, observed: Floats, predicted: Array) -> Array:
        """ln L over its peak, by linear interpolation along each axis."""
        xp, shape = namespace(predicted), np.array(self._table.shape)
        position = (predicted - (observed - self.centre + self._limits[:, 0])) / self._steps
        inside = xp.all((position >= 0) & (position <= shape - 1), axis=1)
        position = xp.where(inside[:, None], position, 0.0)
        cell = xp.minimum(xp.floor(position), shape - 2)
        share = (position - cell).T
        strides = np.append(np.cumprod(shape[:0:-1])[::-1], 1)
        corners = np.array(list(itertools.product((0, 1), repeat=len(shape)))) @ strides
        table = xp.asarray(self._table.ravel())[corners[:, None] + (cell @ strides).astype(int)]
        for weight in share:
            low, high = table[: len(table) // 2], table[len(table) // 2 :]
            table = low + weight * (high - low)
        return xp.where(inside, table[0], -math.inf)

    def sized(self, count: int) -> "Tabulated":
        return self

    def select(self, rows: Mask) -> "Tabulated":
        summed = np.exp(self._table).sum(axis=tuple(np.flatnonzero(~rows)))
        return Tabulated(self._limits[rows], np.log(summed), self.centre[rows])

    def log_likelihood(self, observed: Floats, predicted: Array) -> Array:
        return self._log_ratio(observed, predicted) - self._log_mass

    def residuals(self, observed: Floats, predicted: Array) -> Array:
        """They point as those of a Gaussian of the same covariance do."""
        direction = self._gaussian.residuals(observed, predicted) + 1e-100
        chi2 = abs(2 * self._log_ratio(observed, predicted))
        return direction * ((chi2 / sum_of_squares(direction)) ** 0.5)[:, None]

    def project(self, predicted: Array) -> Array:
        return self._gaussian.project(predicted)

    def simulate(self, predicted: Floats, rng: np.random.Generator) -> Floats:
        weights = np.exp(self._table.ravel())
        places = self._places(rng.choice(len(weights), len(predicted), p=weights / weights.sum()))
        places += self._steps * rng.uniform(-0.5, 0.5, places.shape)
        return predicted + self.centre - np.clip(places, *self._limits.T)

    def describe(self) -> tuple[Floats, ...]:
        return self._limits, self._table


class Blocks(Noise):
    """Independent noises, each with the number of observations that it covers."""

    def __init__(self, parts: Sequence[tuple[Noise, int]]) -> None:
        self._parts = parts
        self.standard = all(noise.standard for noise, _ in parts)

    def _each(self) -> Iterator[tuple[Noise, slice]]:
        ends = itertools.accumulate(count for _, count in self._parts)
        for (noise, count), end in zip(self._parts, ends, strict=True):
            yield noise, slice(end - count, end)

    def moments(self, predicted: Floats) -> tuple[Floats, Floats]:
        parts = [np.broadcast_arrays(*n.moments(predicted[:, own])) for n, own in self._each()]
        means, errors = np.concatenate(parts, axis=2)
        return means, errors

    def sized(self, count: int) -> "Blocks":
        return self

    def select(self, rows: Mask) -> "Blocks":
        kept = [(noise, rows[own]) for noise, own in self._each() if rows[own].any()]
        return Blocks([(n if own.all() else n.select(own), int(own.sum())) for n, own in kept])

    def log_likelihood(self, observed: Floats, predicted: Array) -> Array:
        return sum(
            n.log_likelihood(observed[..., own], predicted[:, own]) for n, own in self._each()
        )

    def residuals(self, observed: Floats, predicted: Array) -> Array:
        return np.hstack(
            [n.residuals(observed[..., own], predicted[:, own]) for n, own in self._each()]
        )

    def project(self, predicted: Array) -> Array:
        return np.hstack([noise.project(predicted[:, own]) for noise, own in self._each()])

    def simulate(self, predicted: Floats, rng: np.random.Generator) -> Floats:
        return np.hstack([noise.simulate(predicted[:, own], rng) for noise, own in self._each()])

    def describe(self) -> tuple[Floats, ...]:
        return tuple(array for noise, _ in self._parts for array in noise.describe())
