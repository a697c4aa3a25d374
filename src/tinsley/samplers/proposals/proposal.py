"""A proposal: mixtures, each in its own coordinates, and a share of the prior."""

from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.model.parameters import JointPrior
from tinsley.samplers.proposals.affine import Affine
from tinsley.samplers.proposals.bend import Bend, FineBend
from tinsley.samplers.proposals.mixture import Mixture
from tinsley.samplers.proposals.warp import Warp
from tinsley.stats.special import log_sum_exp

Map: TypeAlias = Warp | Bend | Affine


def forward(maps: tuple[Map, ...], x: Floats) -> tuple[Floats, Floats]:
    """The points after each map in turn, and ln of the Jacobian."""
    log_slope = np.zeros(x.shape[1])
    for step in maps:
        x, term = step.forward(x)
        log_slope += term
    return x, log_slope


def inverse(maps: tuple[Map, ...], y: Floats) -> Floats:
    """The points that the maps take to y."""
    for step in reversed(maps):
        y = step.inverse(y)
    return y


@dataclass(frozen=True, eq=False)
class Shape:
    """A mixture in the coordinates that some maps lead to."""

    maps: tuple[Map, ...]
    mixture: Mixture

    @property
    def bent(self) -> bool:
        return any(isinstance(step, Bend) for step in self.maps)

    @property
    def fine(self) -> bool:
        return any(isinstance(step, FineBend) for step in self.maps)

    def draw(self, rng: np.random.Generator, count: int) -> Floats:
        return inverse(self.maps, self.mixture.draw(rng, count))

    def locate(self, x: Floats) -> tuple[Floats, Indices]:
        """ln of the density at each point, and the component that gives most of it."""
        log_density, component = np.empty(x.shape[1]), np.empty(x.shape[1], dtype=np.intp)
        for part in self.mixture.portions(x.shape[1]):
            y, log_slope = forward(self.maps, x[:, part])
            terms = self.mixture.log_terms(y)
            log_density[part] = log_sum_exp(terms) + log_slope
            component[part] = terms.argmax(axis=0)
        # A map overflows only where the density is nil.
        return np.where(np.isnan(log_density), -np.inf, log_density), component


@dataclass(frozen=True, eq=False)
class Proposal:
    """Shapes with their shares; the prior has the rest. The last `spare` shapes only insure."""

    shapes: tuple[Shape, ...] = ()
    shares: tuple[float, ...] = ()
    spare: int = 0

    @property
    def prior_share(self) -> float:
        return 1 - sum(self.shares)

    def draw(self, prior: JointPrior, rng: np.random.Generator, count: int) -> Floats:
        """Independent points, of shape (d, count), grouped by their source."""
        *counts, rest = rng.multinomial(count, [*self.shares, self.prior_share]).tolist()
        parts = [shape.draw(rng, n) for shape, n in zip(self.shapes, counts, strict=True)]
        return np.hstack([*parts, prior.sample(rng, rest).T] if rest else parts)

    def locate(self, x: Floats, log_prior: Floats) -> tuple[Floats, Indices]:
        """ln of the density at each point, and a number for the component that it belongs to."""
        located = [shape.locate(x) for shape in self.shapes]
        terms = np.array([*(log_density for log_density, _ in located), log_prior])
        terms += np.log([*self.shares, self.prior_share])[:, None]
        groups, best, offset = np.zeros(x.shape[1], dtype=np.intp), terms[0], 0
        for index in range(len(self.shapes) - self.spare):
            groups = np.where(terms[index] >= best, offset + located[index][1], groups)
            best = np.maximum(best, terms[index])
            offset += len(self.shapes[index].mixture)
        return log_sum_exp(terms), groups
