"""What a fit predicts for the observations of one of its data sets."""

from typing import NamedTuple

import numpy as np

from tinsley.arrays import Floats
from tinsley.checks.revisiting import revisit
from tinsley.inference.result import Fit
from tinsley.model.components import batch_size
from tinsley.model.dataset import Dataset
from tinsley.model.keys import Values
from tinsley.stats.weights import resample

_DRAWS = 300


class Predictions(NamedTuple):
    """For each observation: the median and 68% range of its mean, and the noise's size."""

    median: Floats
    low: Floats
    high: Floats
    errors: Floats


def predictions(result: Fit, part: Dataset) -> Predictions:
    """With the amplitudes that were integrated out, as the posterior has them."""
    posterior, size = result.posterior, len(part.observed)
    count = max(min(_DRAWS, 10 * batch_size(size)), 20)
    rows = resample(posterior.weights, count, np.random.default_rng(0))

    def compute(values: Values, count: int) -> Floats:
        return np.broadcast_to(
            np.hstack(np.broadcast_arrays(*part.moments(values))), (count, 2 * size)
        )

    means, errors = np.hsplit(revisit(result, part, compute, rows, width=size), 2)
    for name, term in zip(part.amplitudes, part.linear.values(), strict=True):
        means += np.outer(posterior[name][rows], np.asarray(term.template))
    median, low, high = np.quantile(means, [0.5, 0.16, 0.84], axis=0)
    return Predictions(median, low, high, np.median(errors, axis=0))
