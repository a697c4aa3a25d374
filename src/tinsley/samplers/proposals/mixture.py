"""A mixture of Gaussians, each drawn with a share of long tails."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tinsley.arrays import Floats
from tinsley.stats.covariance import triangular_inverse
from tinsley.stats.special import LOG_2PI, log_sum_exp

# This share of each component is a Student-t, which bounds the weight of an unforeseen point.
TAIL_SHARE = 0.1
TAIL_DOF = 3.0
_STRETCH = 3.0
_BLOCK = 2**16  # numbers


@dataclass(frozen=True, eq=False)
class Mixture:
    """Shares (k,), means (k, d) and Cholesky factors (k, d, d)."""

    shares: Floats
    means: Floats
    factors: Floats

    def __len__(self) -> int:
        return len(self.shares)

    @cached_property
    def _whitening(self) -> Floats:
        return triangular_inverse(self.factors)

    @cached_property
    def log_volumes(self) -> Floats:
        """ln √|Σ| of each component."""
        return np.log(np.einsum("kii->ki", self.factors)).sum(axis=1)

    def portions(self, count: int) -> list[slice]:
        """So many points in parts that fit the cache, as each component sees them."""
        length = max(_BLOCK // self.means.size, 256)
        return [slice(start, start + length) for start in range(0, count, length)]

    def whiten(self, y: Floats) -> Floats:
        """The points as each component sees them, of shape (k, d, n)."""
        return self._whitening @ (y - self.means[:, :, None])

    def _distances(self, y: Floats) -> Floats:
        """Squared, of shape (k, n). One product serves all the components."""
        origin, stacked = self.means[0], self._whitening.reshape(-1, len(y))
        shifts = (self._whitening @ (self.means - origin)[:, :, None]).reshape(-1, 1)
        distances = np.empty((len(self), y.shape[1]))
        for part in self.portions(y.shape[1]):
            white = stacked @ (y[:, part] - origin[:, None])
            white -= shifts
            white = white.reshape(len(self), len(y), -1)
            np.einsum("kdn,kdn->kn", white, white, out=distances[:, part])
        return distances

    def log_cores(self, y: Floats) -> Floats:
        """ln (share × Gaussian density) of each component, of shape (k, n)."""
        constants = np.log(self.shares) - self.log_volumes - len(y) * LOG_2PI / 2
        return constants[:, None] - 0.5 * self._distances(y)

    def log_terms(self, y: Floats) -> Floats:
        """The same with the long tails: these add up to the density that `draw` follows."""
        size, distances = len(y), self._distances(y)
        power = (TAIL_DOF + size) / 2
        norm = math.lgamma(power) - math.lgamma(TAIL_DOF / 2) - size / 2 * math.log(TAIL_DOF / 2)
        tail = norm + math.log(TAIL_SHARE) - power * np.log(1 + distances / TAIL_DOF)
        core = np.exp(np.maximum(math.log(1 - TAIL_SHARE) - 0.5 * distances - tail, -50))
        constants = np.log(self.shares) - self.log_volumes - size * LOG_2PI / 2
        return constants[:, None] + tail + np.log(1 + core)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        """Independent points, grouped by component."""
        z = rng.standard_normal((self.means.shape[1], count))
        long = np.flatnonzero(rng.random(count) < TAIL_SHARE)
        z[:, long] *= np.sqrt(TAIL_DOF / rng.chisquare(TAIL_DOF, len(long)))
        ends = np.cumsum(rng.multinomial(count, self.shares))
        for mean, factor, part in zip(self.means, self.factors, np.split(z, ends, 1), strict=False):
            part[:] = mean[:, None] + factor @ part
        return z


@dataclass(frozen=True, eq=False)
class Spokes(Mixture):
    """One Gaussian whose draws are each stretched along one of its axes, chosen with these odds.

    A Student-t is long in every direction at once, so in many dimensions its far draws miss a tail
    that is long in just one.
    """

    odds: Floats

    def log_terms(self, y: Floats) -> Floats:
        squares = self.whiten(y)[0] ** 2
        log_odds = np.log(self.odds / _STRETCH)[:, None]
        stretched = log_sum_exp(0.5 * (1 - _STRETCH**-2) * squares + log_odds)
        return (stretched - 0.5 * (squares.sum(axis=0) + len(y) * LOG_2PI) - self.log_volumes)[None]

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        z = rng.standard_normal((len(self.odds), count))
        z[rng.choice(len(z), count, p=self.odds), np.arange(count)] *= _STRETCH
        return self.means[0][:, None] + self.factors[0] @ z
