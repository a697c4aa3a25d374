"""What a model is built from: nodes that compute quantities, and likelihoods that score them."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from types import MappingProxyType

from tinsley.arrays import Array
from tinsley.model.keys import Key, Limit, Need, Values
from tinsley.stats.priors import Prior


@dataclass(frozen=True)
class Traits:
    """What a sampler or an executor may assume of a component."""

    batched: bool = True  # a point costs much less in a batch than alone
    external: bool = False  # it runs a user's code
    cost: float = 1e-7  # seconds a point; declared, since a measured one would vary the result


def combined(traits: Iterable[Traits]) -> Traits:
    """The traits of several components run together."""
    parts = list(traits)
    batched, external = all(p.batched for p in parts), any(p.external for p in parts)
    return Traits(batched, external, sum(part.cost for part in parts))


class Component:
    """Anything in the graph that reads values."""

    name: str
    needs: tuple[Need, ...] = ()
    optional: Mapping[str, object] = MappingProxyType({})
    """Names that it reads if the model has them, with the values that it uses otherwise."""
    traits = Traits()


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
    citation = ""
    fingerprint = ""
    """A hash of its numbers and formula, or of its code."""
    observations = ""
    """A hash of the observed values alone, if it has any."""

    @abstractmethod
    def log_likelihood(self, values: Values) -> Array:
        """ln L of each point, normalising constants included."""

    def chi2(self, values: Values) -> Array:
        """The data term alone. With no way to tell the constants apart, it is −2 ln L."""
        return -2 * self.log_likelihood(values)

    def describe(self) -> str:
        """A few words for the printed model."""
        return self.citation
