"""What a model is built from: nodes that compute quantities, and likelihoods that score them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

import numpy as np

from tinsley.arrays import Array, Floats
from tinsley.model.keys import At, Key, Limit, Need, Values
from tinsley.stats.priors import Prior

SLOW = 0.02
"""Seconds a call, from which a theory is emulated: a plain run would take ten minutes or more."""


@dataclass(frozen=True)
class Traits:
    """What a sampler or an executor may assume of a component."""

    batched: bool = True  # a point costs much less in a batch than alone
    external: bool = False  # it runs a user's code
    cost: float = 1e-7  # seconds a point; declared, since a measured one would vary the result
    width: int = 1  # the length of its longest array for one point, which limits a batch

    @property
    def fast(self) -> bool:
        """Whether some thousands of points more are of no account."""
        return self.cost < 1e-3


def combined(traits: Iterable[Traits]) -> Traits:
    """The traits of several components run together."""
    parts = list(traits)
    batched, external = all(p.batched for p in parts), any(p.external for p in parts)
    width = max((part.width for part in parts), default=1)
    return Traits(batched, external, sum(part.cost for part in parts), width)


def batch_size(width: int) -> int:
    """How many points of this width to take at once, so that an array stays near 8 MB."""
    return max(1_000_000 // width, 1)


class Component:
    """Anything in the graph that reads values."""

    name: str
    needs: tuple[Need, ...] = ()
    optional: Mapping[str, object] = MappingProxyType({})
    """Names that it reads if the model has them, with the values that it uses otherwise."""
    traits = Traits()
    gives_likelihoods = False
    """Whether its formula's results are ln L, which is far from linear in the parameters."""

    def cost_of(self, changed: Collection[str]) -> float:
        """The seconds that a point takes if only these free parameters have changed."""
        return self.traits.cost


class Node(Component, ABC):
    """A step that computes named quantities from others, for a whole batch."""

    provides: tuple[str, ...]
    """Names of scalars, and of functions as 'name()'."""
    limits: tuple[Limit, ...] = ()

    def prepare(self, asked: Sequence[Need]) -> "Node":
        """The node that computes just what was asked. Called once; its needs may then differ."""
        return self

    @abstractmethod
    def __call__(self, values: Values) -> Mapping[Key, Array]:
        """Everything that was asked, and a mask for each of its limits."""


@dataclass(frozen=True, eq=False)
class Series:
    """A function at many points from its values at a few: shift + basis @ f(nodes)."""

    nodes: At
    basis: Floats
    shift: Floats
    exact: Node
    """It computes the function at every point."""
    coarse: Callable[[Array], Array] | None = None
    """If f may not be smooth: f(nodes) without its finest detail, which shows the error."""


@dataclass(frozen=True)
class Setting:
    """What a likelihood may know of the model that it is in."""

    given: Mapping[str, float | None]
    """The parameters that the user set, with the values of the fixed ones."""
    series: Callable[[At], Series | None]
    shared: frozenset[str] = frozenset()
    """The names of amplitudes that several likelihoods have."""


class Likelihood(Component, ABC):
    """One independent factor of the likelihood."""

    parameters: Mapping[str, Prior | float] = MappingProxyType({})
    """Defaults for its own nuisance parameters."""
    sources: frozenset[str] = frozenset()
    """The observations behind it. Two likelihoods that share one are not independent."""
    local_names: frozenset[str] = frozenset()
    """Names that it defines for itself, which no parameter may share."""
    size: int | None = None
    """The number of data points, if known."""
    standard = False
    """Whether its χ² is a sum of `size` squared normal deviates."""
    citation = ""
    fingerprint = ""
    """A hash of its numbers and formula, or of its code."""
    observations = ""
    """A hash of the observed values alone, if it has any."""
    amplitudes: tuple[str, ...] = ()
    """The names under which the parameters that it integrates out are reported."""

    def prepare(self, setting: Setting) -> "Likelihood":
        """The likelihood as this model should compute it, or an error if it does not apply."""
        return self

    @abstractmethod
    def log_likelihood(self, values: Values) -> Array:
        """ln L of each point, normalising constants included."""

    def solve(self, values: Values) -> tuple[Array, Mapping[str, Array]]:
        """ln L, and for each amplitude the number that `recover` takes."""
        return self.log_likelihood(values), {}

    def recover(
        self, solved: Mapping[str, Floats], rng: np.random.Generator | None
    ) -> dict[str, Floats]:
        """A draw of the amplitudes at each point; or with no `rng`, their best values."""
        return {}

    def chi2(self, values: Values) -> Array:
        """The data term alone. With no way to tell the constants apart, it is −2 ln L."""
        return -2 * self.log_likelihood(values)

    def describe(self) -> str:
        """A few words for the printed model."""
        return self.citation
