"""A quick try of a model, to meet its errors before a run does."""

import numpy as np

from tinsley.inference.executors import Serial
from tinsley.model.target import Target


def trial(target: Target) -> None:
    """Evaluate some draws from the prior; few, if the model may be slow."""
    Serial(target).evaluate(
        target.prior.sample(np.random.default_rng(0), 200 if target.traits.batched else 5)
    )
