"""The one loop that runs any sampler."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np

from tinsley.model.target import Target
from tinsley.samplers.base import Draws, Sampler

State = TypeVar("State")


def drive(
    sampler: Sampler[State],
    target: Target,
    rng: np.random.Generator,
    announce: Callable[[str], None] = lambda activity: None,
) -> Draws:
    """Step the sampler until it is done."""
    state = sampler.start(target, rng)
    while True:
        state, progress = sampler.step(state, target, rng)
        announce(progress.activity)
        if progress.done:
            return sampler.finish(state)
