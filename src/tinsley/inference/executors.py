"""Wrappers that decide how a target's batches are run."""

import math
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.components import batch_size
from tinsley.model.evaluation import Evaluation
from tinsley.model.target import Target

# Batches of this size keep the built-in theories' tables in the cache.
_BATCHED_CHUNK = 1500
# Small enough that progress is seen while a slow function works through a batch.
_UNBATCHED_CHUNK = 100


class Serial:
    """Runs batches in this process, a chunk at a time, and counts the likelihood calls."""

    def __init__(
        self,
        target: Target,
        on_chunk: Callable[[int], None] = lambda calls: None,
        around: Callable[[], AbstractContextManager[object]] = nullcontext,
    ) -> None:
        self._target, self._on_chunk, self._around = target, on_chunk, around
        self.prior, self.traits, self.limits = target.prior, target.traits, target.limits
        self.blocks = target.blocks
        self.calls = 0
        # Once it has freed a block this large, glibc keeps smaller ones for reuse. Otherwise each
        # batch's temporaries go back to the system and fault in again, at twice the total cost.
        np.empty(30 << 20, dtype=np.uint8)

    def evaluate(self, x: Floats, reuse: Evaluation | None = None) -> Evaluation:
        chunk = _BATCHED_CHUNK if self.traits.batched else _UNBATCHED_CHUNK
        chunk = min(chunk, batch_size(self.traits.width))
        length = math.ceil(len(x) / max(round(len(x) / chunk), 1)) or 1
        parts = []
        with self._around():
            for start in range(0, max(len(x), 1), length):
                rows = slice(start, start + length)
                parts.append(self._target.evaluate(x[rows], None if reuse is None else reuse[rows]))
                self.calls += int(np.count_nonzero(parts[-1].log_prior > -np.inf))
                self._on_chunk(self.calls)
        return Evaluation.join(parts)
