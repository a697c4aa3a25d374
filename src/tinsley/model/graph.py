"""Wiring: who provides each name, what is needed, and in which order it is computed."""

import graphlib
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from tinsley.errors import InputError, nearest, suggestion
from tinsley.model.components import Component, Likelihood, Node
from tinsley.model.expressions import FUNCTIONS
from tinsley.model.keys import Need, name_of
from tinsley.model.nodes import Definition, PriorFactor
from tinsley.model.parameters import Fixed, Free

Provider: TypeAlias = Free | Fixed | Node


@dataclass(frozen=True)
class Graph:
    """The part of a model that its likelihoods, prior factors and reported values need."""

    free: tuple[Free, ...]
    fixed: tuple[Fixed, ...]
    steps: tuple[Component, ...]
    """In order: whatever shapes the prior comes as early as it can, and what is only shown last."""
    essential: int
    """How many of the steps bear on the posterior."""
    asked: frozenset[str]
    outputs: Mapping[Component, tuple[Need, ...]]
    """What is asked of each node."""
    reach: Mapping[Component, frozenset[str]]
    """The free parameters that each step depends on."""


def index_providers(given: Iterable[Provider], defaults: Iterable[Provider]) -> dict[str, Provider]:
    """The provider of each name. A default gives way to any other."""
    providers: dict[str, Provider] = {}
    for provider in given:
        for name in provider.provides:
            if name in providers:
                raise InputError(_conflict(name, providers[name], provider), about=name)
            providers[name] = provider
    unset = [default for default in defaults if not providers.keys() & default.provides]
    return {name: default for default in unset for name in default.provides} | providers


def _conflict(name: str, *providers: Provider) -> str:
    for provider in providers:
        if isinstance(provider, Node) and not isinstance(provider, Definition):
            return (
                f"'{name}' is computed by the {provider.name}, so it cannot be set as well. "
                "To constrain it, use a cut or a prior factor."
            )
    return f"'{name}' is defined twice."


def build_graph(
    providers: Mapping[str, Provider],
    factors: Sequence[PriorFactor],
    likelihoods: Sequence[Likelihood],
    reported: Sequence[Need],
    asker: str = "the list of reported values",
) -> Graph:
    """Send the needs backwards through the nodes, and order the steps."""
    wiring = _Wiring(providers)
    for component in (*factors, *likelihoods):
        wiring.ask(wiring.needs(component), component.name)
    wiring.ask(reported, asker)
    wiring.settle()

    steps: dict[Component, None] = {}
    # A cut that needs no theory must act before any theory runs.
    for factor in sorted(factors, key=wiring.expense):
        steps |= dict.fromkeys([*wiring.upstream(wiring.needs(factor)), factor])
    for likelihood in likelihoods:
        steps |= dict.fromkeys(wiring.upstream(wiring.needs(likelihood)))
    steps |= dict.fromkeys(likelihoods)
    essential = len(steps)
    steps |= dict.fromkeys(wiring.upstream(reported))

    used = [p for p in dict.fromkeys(providers.values()) if p in wiring.asked]
    return Graph(
        free=tuple(p for p in used if isinstance(p, Free)),
        fixed=tuple(p for p in used if isinstance(p, Fixed)),
        steps=tuple(steps),
        essential=essential,
        outputs={ready: tuple(wiring.asked[node]) for node, ready in wiring.prepared.items()},
        reach=wiring.reach(steps),
        asked=frozenset(name_of(need) for needs in wiring.asked.values() for need in needs),
    )


class _Wiring:
    """The requests made of each provider, and the nodes as prepared for them."""

    def __init__(self, providers: Mapping[str, Provider]) -> None:
        self.providers = providers
        self.asked: dict[Provider, dict[Need, None]] = {}
        self.prepared: dict[Node, Node] = {}
        self._stale: dict[Node, None] = {}
        self._inputs: dict[Node, list[Node]] = {}
        self._order: list[Node] = []

    def needs(self, component: Component) -> list[Need]:
        return [*component.needs, *(name for name in component.optional if name in self.providers)]

    def ask(self, needs: Iterable[Need], asker: str) -> None:
        for need in needs:
            provider = self.providers.get(name_of(need))
            if provider is None:
                raise self._missing(need, asker)
            asked = self.asked.setdefault(provider, {})
            if need not in asked and isinstance(provider, Node):
                self._stale[provider] = None
            asked[need] = None

    def _missing(self, need: Need, asker: str) -> InputError:
        if isinstance(need, str):
            if f"{need}()" in self.providers:
                hint = f" It is a function: write {need}(0.5), or in Python At('{need}', points)."
            elif match := nearest(need, (n for n in self.providers if not n.endswith("()"))):
                hint = f" Did you mean '{match}'? If not, list it under parameters."
            else:
                hint = " List it under parameters."
            return InputError(
                f"'{asker}' needs '{need}', which has no prior, value or definition.{hint}", asker
            )
        functions = [name[:-2] for name in self.providers if name.endswith("()")]
        hint = suggestion(need.name, [*FUNCTIONS, *functions])
        return InputError(f"'{asker}' calls the unknown function '{need.name}'.{hint}", asker)

    def settle(self) -> None:
        """Prepare every node that was asked for something, until no new request appears."""
        while self._stale:
            node = next(iter(self._stale))
            del self._stale[node]
            self.prepared[node] = node.prepare(list(self.asked[node]))
            needs = self.needs(self.prepared[node])
            self.ask(needs, node.name)
            self._inputs[node] = self._nodes(needs)
            if any(source in self._inputs for source in self._inputs[node]):
                self._sort()
        self._sort()

    def _sort(self) -> None:
        try:
            self._order = list(graphlib.TopologicalSorter(self._inputs).static_order())
        except graphlib.CycleError as error:
            cycle = error.args[1][::-1]
            own = next((node for node in cycle if isinstance(node, Definition)), cycle[0])
            path = " needs ".join(f"'{node.name}'" for node in cycle)
            raise InputError(f"the definitions form a cycle: {path}.", own.name) from None

    def _nodes(self, needs: Iterable[Need]) -> list[Node]:
        sources = (self.providers[name_of(need)] for need in needs)
        return [source for source in sources if isinstance(source, Node)]

    def upstream(self, needs: Iterable[Need]) -> list[Node]:
        """The prepared nodes that these needs rest on, each after its own inputs."""
        wanted = set(self._nodes(needs))
        for node in reversed(self._order):
            if node in wanted:
                wanted.update(self._inputs[node])
        return [self.prepared[node] for node in self._order if node in wanted]

    def reach(self, steps: Iterable[Component]) -> dict[Component, frozenset[str]]:
        """The free parameters behind each of these steps, which must be in order."""
        found: dict[Component, frozenset[str]] = {}
        for step in steps:
            needs = self.needs(step)
            free = {str(n) for n in needs if isinstance(self.providers[name_of(n)], Free)}
            found[step] = frozenset(free).union(
                *(found[self.prepared[n]] for n in self._nodes(needs))
            )
        return found

    def expense(self, component: Component) -> int:
        """How many theories and users' functions must run for this component."""
        return component.traits.external + sum(
            node.traits.external or not isinstance(node, Definition)
            for node in self.upstream(self.needs(component))
        )
