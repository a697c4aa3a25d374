"""Special functions. SciPy is imported on first use, since it costs as much as a whole fit."""

import importlib
import math

import numpy as np

from tinsley.arrays import Array, Floats, namespace

LOG_2PI = math.log(2 * math.pi)
_FAR = 9.0  # a normal tail beyond this is lost in rounding


def log_normal_mass(low: Array, high: Array) -> Array:
    """ln P(low < z < high) for a standard normal z, accurate far into either tail."""
    xp = namespace(low, high)
    if xp is np and np.max(low) < -_FAR and np.min(high) > _FAR:
        return np.zeros(np.shape(low))
    special = importlib.import_module("scipy.special" if xp is np else "jax.scipy.special")
    mirror = low > 0
    near = special.log_ndtr(xp.where(mirror, -low, high))
    far = special.log_ndtr(xp.where(mirror, -high, low))
    return near + xp.log(-xp.expm1(far - near))


def log_sum_exp(values: Floats) -> Floats:
    """ln Σ exp over the first axis; −inf where every term is."""
    top = np.maximum(values.max(axis=0), -np.finfo(float).max)
    with np.errstate(divide="ignore"):
        return top + np.log(np.exp(values - top).sum(axis=0))


def chi2_as_sigma(chi2: float, dof: float) -> float:
    """Signed distance of χ² from its median in normal deviates (Wilson & Hilferty 1931)."""
    variance = 2 / (9 * dof)
    return (math.cbrt(chi2 / dof) - 1 + variance) / math.sqrt(variance)
