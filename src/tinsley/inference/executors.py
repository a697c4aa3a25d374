"""The wrapper that decides how a target's batches are run."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from tinsley.arrays import Floats
from tinsley.inference.parallel.dispatch import Dispatcher
from tinsley.model.components import batch_size
from tinsley.model.evaluation import Evaluation
from tinsley.model.functions import CALLER
from tinsley.model.target import Target

# Batches of this size keep the built-in theories' tables in the cache.
CHUNK = 1500
_LONGEST_CHUNK = 2.0  # seconds, by the declared cost


class Executor:
    """Cuts batches into chunks whose bounds depend on the model alone, and reports each result."""

    def __init__(
        self,
        target: Target,
        on_chunk: Callable[[Evaluation], None] = lambda chunk: None,
        around: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self._target, self._on_chunk, self._around = target, on_chunk, around
        self.prior, self.traits, self.limits = target.prior, target.traits, target.limits
        self.blocks = target.blocks
        # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise each
        # batch's temporaries go back to the system and fault in again, at twice the total cost.
        np.empty(30 << 20, dtype=np.uint8)

    def evaluate(self, x: Floats, reuse: Evaluation | None = None) -> Evaluation:
        chunk, caller = min(CHUNK, batch_size(self.traits.width)), CALLER.get()
        if self.traits.batched:
            chunk = min(chunk, math.ceil(_LONGEST_CHUNK / max(self.traits.cost, 1e-9)))
        length = math.ceil(len(x) / max(round(len(x) / chunk), 1)) or 1
        rows = [slice(start, start + length) for start in range(0, max(len(x), 1), length)]
        if self.traits.batched and reuse is None and isinstance(caller, Dispatcher):
            chunks = caller.evaluate(self._target, [x[own] for own in rows])
        else:
            chunks = (
                self._target.evaluate(x[own], None if reuse is None else reuse[own]) for own in rows
            )
        parts = []
        with self._around():
            for part in chunks:
                parts.append(part)
                self._on_chunk(part)
        return Evaluation.join(parts)
