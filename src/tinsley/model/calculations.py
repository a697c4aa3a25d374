"""Nodes whose outputs are the columns of one function's results, so that it can be emulated."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from itertools import accumulate

import numpy as np

from tinsley.arrays import Array, Floats
from tinsley.errors import Unphysical
from tinsley.model.components import Node
from tinsley.model.functions import Function, source_hash
from tinsley.model.keys import At, Key, Limit, Need, Values, width_of
from tinsley.model.nodes import FromFormula


class Calculation(FromFormula, Node):
    """The function returns `size` numbers, which condense to these outputs end to end."""

    def __init__(
        self, name: str, function: Function, outputs: Sequence[Need | Limit], size: int
    ) -> None:
        super().__init__(name, function)
        self._size, ends = size, accumulate(map(width_of, outputs))
        self._columns = {
            key: slice(end - width_of(key), end) if isinstance(key, At) else end - 1
            for key, end in zip(outputs, ends, strict=True)
        }
        self._refusal = Limit(f"the {name} called the point unphysical", unphysical=True)
        self.limits = (self._refusal, *(key for key in outputs if isinstance(key, Limit)))
        self.traits = replace(self.traits, width=size)

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        results, unphysical = self.compute(values, (self._size,))
        found: dict[Key, Array] = {
            key: results[:, own] > 0.5 if isinstance(key, Limit) else results[:, own]
            for key, own in self._columns.items()
        }
        return found | {self._refusal: unphysical}


def as_calculation(node: Node, needs: Sequence[Need], asked: Sequence[Need]) -> Calculation:
    """A prepared node of any kind, called for one point at a time."""
    outputs: list[Need | Limit] = [*asked, *(each for each in node.limits if not each.unphysical)]

    def at_point(**point: Floats) -> Floats:
        found = node({need: point[str(k)][None] for k, need in enumerate(needs)})
        if any(found[limit].any() for limit in node.limits if limit.unphysical):
            raise Unphysical
        return np.concatenate([np.ravel(found[key]) for key in outputs], dtype=float)

    inputs = {str(k): need for k, need in enumerate(needs)}
    function = Function(at_point, inputs=inputs, cost=node.traits.cost)
    function.fingerprint = f"{source_hash(type(node))} {needs} {outputs}"
    new = Calculation(node.name, function, outputs, sum(map(width_of, outputs)))
    new.provides = node.provides
    return new
