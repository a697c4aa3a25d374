"""The one check of a user's covariance matrix, and the inverse of its factor."""

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Floats, finite_floats
from tinsley.errors import InputError

# In units of σ_i σ_j. A matrix printed with five digits passes; a misplaced entry does not.
ASYMMETRY_TOLERANCE = 1e-4
# The share of a variance that the earlier rows leave unexplained. Less is rounding error.
SMALLEST_PIVOT = 1e-13
# Rows from which a triangular solver saves more time than importing it takes.
_WORTH_SCIPY = 1000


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
    # In place, since a large matrix is most of a run's memory.
    square /= scale
    square /= scale[:, None]
    _symmetrise(square, scale, what)
    try:
        factor = np.asarray(np.linalg.cholesky(square), dtype=float)
        if np.diag(factor).min() ** 2 > SMALLEST_PIVOT:
            factor *= scale[:, None]
            return factor
    except np.linalg.LinAlgError:
        pass
    raise InputError(
        f"{what} is singular or not positive definite. Look for a repeated row, "
        "or a correlation of 1 or more."
    )


def _symmetrise(correlation: Floats, scale: Floats, what: str) -> None:
    # The difference is antisymmetric, so its largest entry is also the largest in size.
    asymmetry = correlation - correlation.T
    i, j = sorted(np.unravel_index(asymmetry.argmax(), asymmetry.shape))
    if abs(asymmetry[i, j]) > ASYMMETRY_TOLERANCE:
        upper, lower = correlation[[i, j], [j, i]] * scale[i] * scale[j]
        raise InputError(
            f"{what} is not symmetric: entry ({i}, {j}) is {upper:g} "
            f"but entry ({j}, {i}) is {lower:g}."
        )
    asymmetry /= 2
    correlation -= asymmetry


def triangular_inverse(factors: Floats) -> Floats:
    """The inverse of Cholesky factors whose rows may differ in scale without limit."""
    if factors.ndim == 2 and len(factors) > _WORTH_SCIPY:
        from scipy.linalg.lapack import dtrtri

        return dtrtri(factors.T, lower=not np.tril(factors, -1).any())[0].T
    scales = np.abs(factors).max(axis=-1)
    return np.linalg.inv(factors / scales[..., :, None]) / scales[..., None, :]
