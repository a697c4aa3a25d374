"""A model's slow parts: which they are, and the true calls that were made of them."""

import hashlib
import math
import time
from collections.abc import Collection, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from tinsley.arrays import Floats, Indices, Mask
from tinsley.errors import EvaluationError
from tinsley.model.calculations import as_calculation
from tinsley.model.components import SLOW, Node
from tinsley.model.functions import (
    CALLER,
    Arguments,
    Delegate,
    Function,
    Results,
    as_table,
    count_of,
)
from tinsley.model.keys import Need
from tinsley.model.model import Model
from tinsley.model.nodes import FromFormula, PriorFactor
from tinsley.model.stand_ins import Region, StandIn


@dataclass(eq=False)
class Calls:
    """One row a call: the arguments side by side, and the results before any condensing."""

    inputs: Floats
    results: Floats
    unphysical: Mask

    @staticmethod
    def none() -> "Calls":
        return Calls(np.empty((0, 0)), np.empty((0, 0)), np.empty(0, dtype=bool))

    def __len__(self) -> int:
        return len(self.inputs)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Calls":
        return Calls(*(array[rows] for array in vars(self).values()))

    def extend(self, other: "Calls") -> None:
        for name, new in vars(other).items() if len(other) else ():
            old = getattr(self, name)
            setattr(self, name, np.concatenate([old, new]) if len(old) else new)


@dataclass(frozen=True, eq=False)
class SlowPart:
    """A component whose formula is a slow function, and the free parameters that reach it."""

    component: FromFormula
    outputs: Sequence[Need]
    reach: frozenset[str]

    @property
    def function(self) -> Function:
        assert isinstance(self.component.formula, Function)
        return self.component.formula

    @property
    def bare(self) -> bool:
        """Whether it gives ln L itself."""
        return self.component.gives_likelihoods

    @property
    def identity(self) -> str:
        """Parts that share this can share calls."""
        function, data = self.function, getattr(self.component, "fingerprint", "")
        text = f"{function} {function.fingerprint} {data}"
        return hashlib.sha256(text.encode()).hexdigest()

    @property
    def layout(self) -> str:
        """A hash of what is asked of it, in order."""
        asked = [getattr(need, "digest", None) or repr(need) for need in self.outputs]
        return hashlib.sha256(str(asked).encode()).hexdigest()

    def condensed(self, results: Floats) -> Floats:
        return self.function.condense(results) if self.function.condense else results

    def standing_in(self, delegate: Delegate, region: Region | None = None) -> StandIn:
        return StandIn(self.component, self.outputs, delegate, region)

    def recording(self, calls: Calls) -> StandIn:
        """The function itself, but each call is kept, and none is made twice."""

        def delegate(arrays: Arguments, shape: tuple[int, ...]) -> Results:
            table = as_table(arrays)
            places = {row.tobytes(): index for index, row in enumerate(calls.inputs)}
            rows = np.array([places.setdefault(row.tobytes(), len(places)) for row in table])
            first = np.unique(rows, return_index=True)[1]
            if len(new := first[rows[first] >= len(calls)]):
                own = {name: array[new] for name, array in arrays.items()}
                results, unphysical = CALLER.get()(self.function, own, shape)
                calls.extend(Calls(table[new], results.reshape(len(new), -1), unphysical))
            results = self.condensed(calls.results[rows])
            return results if shape else results[:, 0], calls.unphysical[rows]

        return self.standing_in(delegate)


def candidates(model: Model, names: Collection[str] | None = None) -> list[SlowPart]:
    """Every part that could be emulated, or those of these names."""
    graph, found = model.graph, []
    for step in graph.steps:
        own = isinstance(getattr(step, "formula", None), Function)
        if isinstance(step, PriorFactor) or not graph.reach[step]:
            continue
        if names is not None and step.name not in names:
            continue
        if isinstance(step, FromFormula) and own:
            found.append(SlowPart(step, graph.outputs.get(step, ()), graph.reach[step]))
        elif isinstance(step, Node) and step.traits.cost >= SLOW:
            needs = [*step.needs, *(name for name in step.optional if name in graph.asked)]
            node = as_calculation(step, needs, graph.outputs[step])
            found.append(SlowPart(node, graph.outputs[step], graph.reach[step]))
    return found


def slow_parts(model: Model, bare: bool, known: Collection[str] | None = None) -> list[SlowPart]:
    """Those whose `cost` says so, or that have none and prove slow; or else the `known` ones.

    With `bare` likelihoods count too, and if nothing is slow, every one of a user's functions does.
    """
    if known is not None:
        return candidates(model, known)
    parts = [part for part in candidates(model) if bare or not part.bare]
    unknown = [p for p in parts if p.function.cost is None and not p.function.traits.batched]
    seconds = _timings(model, parts, unknown) if unknown else {}
    slow = [part for part in parts if seconds.get(part, part.function.cost or 0) >= SLOW]
    return slow or parts * bare


def _timings(model: Model, parts: list[SlowPart], unknown: list[SlowPart]) -> dict[SlowPart, float]:
    seconds: dict[SlowPart, float] = {}

    def timing(part: SlowPart) -> StandIn:
        def delegate(arrays: Arguments, shape: tuple[int, ...]) -> Results:
            count, results = count_of(arrays), np.empty((0, *shape))
            # A first call may be slow only because it loads or compiles something.
            for row in range(min(count, 3 if part in unknown else 1)):
                start, own = time.perf_counter(), {n: a[row : row + 1] for n, a in arrays.items()}
                results, unphysical = CALLER.get()(part.function, own, shape)
                if part in unknown and not unphysical.any():
                    seconds[part] = min(seconds.get(part, math.inf), time.perf_counter() - start)
                    if seconds[part] < SLOW:
                        break
            results = part.condensed(results)
            return np.repeat(results, count, axis=0), np.repeat(unphysical, count)

        return part.standing_in(delegate)

    def skipped(arrays: Arguments, shape: tuple[int, ...]) -> Results:
        return np.zeros(count_of(arrays)), np.zeros(1, dtype=bool)

    names = {part.component.name for part in parts}
    others = [p.standing_in(skipped) for p in candidates(model) if p.component.name not in names]
    target = replace(model, stand_ins=[*others, *map(timing, parts)]).target()
    # The copies of one result may suit no other point, and a true fault is met again in the run.
    with suppress(EvaluationError):
        target.evaluate(target.prior.sample(np.random.default_rng(0), 100))
    return seconds
