"""The one loop that runs any sampler."""

from collections.abc import Iterator
from typing import TypeVar

import numpy as np

from tinsley.model.target import Target
from tinsley.samplers.base import Draws, Progress, Sampler

State = TypeVar("State")


def steps(
    sampler: Sampler[State], target: Target, rng: np.random.Generator, state: State | None = None
) -> Iterator[tuple[State, Progress]]:
    """Each state in turn, from the start or from this one, until the sampler is done."""
    if state is None:
        state = sampler.start(target, rng)
        yield state, Progress("starting")
    while True:
        state, progress = sampler.step(state, target, rng)
        yield state, progress
        if progress.done:
            return


def drive(sampler: Sampler[State], target: Target, rng: np.random.Generator) -> Draws:
    """The draws of a whole run."""
    *_, (state, _) = steps(sampler, target, rng)
    return sampler.finish(state)
