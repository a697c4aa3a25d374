"""A model in its two forms: with the slow parts themselves, and with their emulators."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from tinsley.arrays import Floats, Mask
from tinsley.inference.emulation.emulator import Emulator
from tinsley.inference.emulation.slow import Calls, SlowPart
from tinsley.model.evaluation import Evaluation
from tinsley.model.functions import Arguments
from tinsley.model.model import Model
from tinsley.model.target import GraphTarget, Target


def emulated(model: Model, parts: Sequence[SlowPart], emulators: Sequence[Emulator]) -> Model:
    """The model with these in place of its slow parts."""
    return replace(model, stand_ins=[e.stand_in(p) for p, e in zip(parts, emulators, strict=True)])


@dataclass(eq=False)
class Notebook:
    """The true calls of each part, and the points at which the whole model is known."""

    calls: list[Calls]
    known: list[Evaluation]

    @property
    def count(self) -> int:
        return sum(map(len, self.calls))


class Bench:
    """`running` wraps a target in the run's executor."""

    def __init__(
        self, model: Model, parts: Sequence[SlowPart], running: Callable[[Target], Target]
    ) -> None:
        self.model, self.parts, self.running = model, parts, running
        self.prior = model.target().prior
        reach = frozenset().union(*(part.reach for part in parts))
        self.slow = np.array([name in reach for name in self.prior.names])
        self._last: tuple[Sequence[Emulator], GraphTarget] | None = None

    def exact(self, notebook: Notebook) -> GraphTarget:
        pairs = zip(self.parts, notebook.calls, strict=True)
        return replace(self.model, stand_ins=[part.recording(c) for part, c in pairs]).target()

    def truth(self, notebook: Notebook, x: Floats) -> Evaluation:
        """True calls, which are noted."""
        notebook.known.append(self.running(self.exact(notebook)).evaluate(x))
        return notebook.known[-1]

    def fast(self, emulators: Sequence[Emulator]) -> GraphTarget:
        if self._last is None or self._last[0] is not emulators:
            self._last = emulators, emulated(self.model, self.parts, emulators).target()
        return self._last[1]

    def arguments(self, target: GraphTarget, x: Floats) -> tuple[Floats, list[Arguments]]:
        """The rows of x that are allowed, and each part's arguments there."""
        evaluation, values = target.run(x)
        x = x[evaluation.log_posterior > -np.inf]
        return x, [part.function.arguments(values) for part in self.parts if len(x)]

    def allows(self, x: Floats) -> Mask:
        """Which rows get as far as the first slow part."""
        steps, names = self.model.graph.steps, {part.component.name for part in self.parts}
        early = steps[: min(k for k, step in enumerate(steps) if step.name in names)]
        target = GraphTarget(replace(self.model.graph, steps=early, essential=len(early)), ())
        found = target.evaluate(x)
        return (found.log_posterior > -np.inf) & ~found.unphysical(target.limits)
