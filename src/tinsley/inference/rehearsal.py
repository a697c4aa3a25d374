"""A quick try of a model, to meet its errors before a run does."""

import numpy as np

from tinsley.inference.executors import Executor
from tinsley.model.components import SLOW
from tinsley.model.model import Model
from tinsley.model.target import Target


def rehearse(model: Model, target: Target) -> None:
    """Evaluate some draws from the prior; few if the model may be slow, and one if it is."""
    slow, typical = target.traits.cost >= SLOW, model.theory.typical
    x = target.prior.sample(
        np.random.default_rng(0), 1 if slow else 200 if target.traits.batched else 5
    )
    if slow:
        x[0] = [
            typical.get(name, value) for name, value in zip(target.prior.names, x[0], strict=True)
        ]
    Executor(target).evaluate(x)
