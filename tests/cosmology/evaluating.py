"""Quantities of one cosmology at one point."""

import numpy as np

import tinsley as ti
from tinsley.model.functions import Native


def evaluate(cosmology, point, needs):
    """The values, and the limits that the point is past."""
    probe = ti.LogLikelihood("probe", Native("0", (*needs, *point), lambda values: np.zeros(1)))
    target = ti.cosmological_model(cosmology, [probe], point).target()
    x = np.empty((1, 0))
    values, past = target.values(x), target.evaluate(x).limits[0]
    limits = [limit for limit, flagged in zip(target.limits, past, strict=True) if flagged]
    if any(limit.unphysical for limit in limits):
        return None, limits
    return [values[need][0] for need in needs], limits
