"""The one check of a user's covariance matrix."""

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Floats, finite_floats
from tinsley.errors import InputError

# In units of σ_i σ_j. A matrix printed with five digits passes; a misplaced entry does not.
ASYMMETRY_TOLERANCE = 1e-4
# The share of a variance that the earlier rows leave unexplained. Less is rounding error.
SMALLEST_PIVOT = 1e-13


def cholesky_factor(matrix: ArrayLike, what: str = "the covariance") -> Floats:
    """Lower-triangular L with L Lᵀ = matrix, or an error that says what is wrong with it."""
    square = np.atleast_2d(finite_floats(matrix, what))
    if square.ndim != 2 or square.shape[0] != square.shape[1] or square.size == 0:
        raise InputError(f"{what} must be a square matrix, but its shape is {square.shape}.")
    variances = np.diag(square)
    if (variances <= 0).any():
        row = int(np.argmin(variances))
        raise InputError(
            f"{what} is singular or not positive definite: "
            f"its diagonal entry {row} is {variances[row]:g}."
        )
    scale = np.sqrt(variances)
    correlation = square / scale / scale[:, None]
    asymmetry = np.abs(correlation - correlation.T)
    if asymmetry.max() > ASYMMETRY_TOLERANCE:
        i, j = np.unravel_index(asymmetry.argmax(), asymmetry.shape)
        raise InputError(
            f"{what} is not symmetric: entry ({i}, {j}) is {square[i, j]:g} "
            f"but entry ({j}, {i}) is {square[j, i]:g}."
        )
    try:
        factor = np.linalg.cholesky((correlation + correlation.T) / 2)
        if np.diag(factor).min() ** 2 > SMALLEST_PIVOT:
            return factor * scale[:, None]
    except np.linalg.LinAlgError:
        pass
    raise InputError(
        f"{what} is singular or not positive definite. Look for a repeated row, "
        "or a correlation of 1 or more."
    )
