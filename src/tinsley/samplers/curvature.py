"""The Gaussian that matches a peak, from finite differences."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.target import Target
from tinsley.samplers.climbing import Peaks, climb, height

HESSIAN_STEP = 0.01  # in units of σ


def precision_of(
    function: Callable[[Floats], Floats], x: Floats, factor: Floats, step: float
) -> Floats | None:
    """Minus the Hessian of a batched function at x, in the coordinates u of x + factor u.

    `step` is in those coordinates too. None if a step reaches a forbidden point.
    """
    size = len(x)
    first, second = np.triu_indices(size, 1)
    axes = step * factor.T
    offsets = np.vstack([axes, axes[first] + axes[second]])
    heights = function(np.vstack([x, x + offsets, x - offsets]))
    if not np.isfinite(heights).all():
        return None
    along = (2 * heights[0] - heights[1:].reshape(2, -1).sum(axis=0)) / step**2
    precision = np.diag(along[:size])
    cross = (along[size:] - along[first] - along[second]) / 2
    precision[first, second] = precision[second, first] = cross
    return precision


def gaussian_at(target: Target, x: Floats, factor: Floats, step: float) -> Floats | None:
    """The Cholesky factor of the covariance at a peak, given a rough one; None if there is none."""
    for _ in range(4):
        precision = precision_of(partial(height, target), x, factor, step)
        if precision is None:
            return None
        values, vectors = np.linalg.eigh(precision)
        if values[0] <= 0:
            return None
        # QR gives the triangular factor without squaring the condition number.
        upper = np.linalg.qr((factor @ vectors / np.sqrt(values)).T).R
        factor = upper.T * np.sign(np.diag(upper))
        if 0.1 < values[0] <= values[-1] < 10:
            break
    return factor


def sharpened(target: Target, peaks: Peaks, step: float) -> tuple[Peaks, bool]:
    """The same peaks climbed again with the first one's true Hessian; and whether it has one.

    BFGS can stop short along a valley that is far longer than it has learnt.
    """
    for _ in range(4):
        factor = gaussian_at(target, peaks.x[0], peaks.factors[0], step)
        if factor is None:
            return peaks, False
        before, factors = peaks.heights[0], np.tile(factor, (len(peaks), 1, 1))
        peaks = climb(target, peaks.x, factors, 1e-6, 20)
        peaks = replace(peaks.highest_first(), factors=factors[: len(peaks)])
        if peaks.heights[0] - before < step:
            break
    return peaks, True
