"""Something else in the place of a slow function: its emulator, or a keeper of its results."""

import copy
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

from tinsley.arrays import Array, Floats, Mask
from tinsley.errors import InputError
from tinsley.model.components import Likelihood, Node, Traits
from tinsley.model.functions import Arguments, Delegate, Function
from tinsley.model.graph import Provider
from tinsley.model.keys import DETERRENT, Key, Limit, Need, Values, name_of
from tinsley.model.nodes import FromFormula

UNTESTED = Limit("the emulator of a slow theory was not tested there", unphysical=False)
Region: TypeAlias = Callable[[Arguments], tuple[Floats, Mask]]
_EMULATED = Traits(cost=2e-5)


@dataclass(frozen=True, eq=False)
class StandIn:
    """`component` is as some model prepared it, and was then asked for `outputs`.

    With `region`, the delegate is fast, and that gives each point's deterrent and whether it is
    untested.
    """

    component: FromFormula
    outputs: Sequence[Need]
    delegate: Delegate
    region: Region | None = None


class _Region(Node):
    """The node that reports the limit, since a likelihood cannot."""

    limits = (UNTESTED,)

    def __init__(self, name: str, function: Function, region: Region) -> None:
        self.name, self._function, self._region = f"region of {name}", function, region
        self.needs, self.optional, self.provides = function.needs, function.optional, (self.name,)

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        deterrent, past = self._region(self._function.arguments(values))
        return {self.name: past, UNTESTED: past, DETERRENT: values.get(DETERRENT, 0) + deterrent}


def swapped(
    providers: Mapping[str, Provider], prepared: Sequence[Likelihood], stand_ins: Sequence[StandIn]
) -> tuple[dict[str, Provider], list[Likelihood]]:
    """A model's parts with these in place. One whose component has gone is ignored."""
    providers, prepared = dict(providers), list(prepared)
    for stand_in in stand_ins:
        old, names = stand_in.component, [part.name for part in prepared]
        if isinstance(old, Node):
            node = _delegated(old, stand_in, providers)
            node.prepare = _Frozen(node, stand_in.outputs)
            providers |= dict.fromkeys(providers.keys() & old.provides, node)
        elif old.name in names:
            place = names.index(old.name)
            prepared[place] = _delegated(prepared[place], stand_in, providers)
    return providers, prepared


def _delegated(component: Any, stand_in: StandIn, providers: dict[str, Provider]) -> Any:
    new = copy.copy(component)
    new.formula = component.formula.through(stand_in.delegate)
    if stand_in.region:
        region = providers[f"region of {new.name}"] = _Region(
            new.name, new.formula, stand_in.region
        )
        new.needs = (*new.needs, region.name)
        new.traits = replace(_EMULATED, width=min(new.traits.width, 1000))
    else:  # a keeper of results must stay in this process
        new.traits = replace(new.traits, batched=False)
    return new


@dataclass(frozen=True)
class _Frozen:
    """The `prepare` of a node that can give no more than it was first asked for."""

    node: Node
    outputs: Sequence[Need]

    def __call__(self, asked: Sequence[Need]) -> Node:
        for need in set(asked) - set(self.outputs):
            raise InputError(
                f"this needs {name_of(need)} from the slow '{self.node.name}', which the run did "
                "not emulate. Fit a model that asks for it, and reuse this run's calls."
            )
        return self.node
