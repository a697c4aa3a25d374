"""Array types, and the namespace that lets one source run under NumPy and JAX."""

from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tinsley.errors import InputError

Array: TypeAlias = Any
"""An array of any library that follows the Array API."""

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

_PLAIN = (np.ndarray, np.generic, float, int)


def namespace(*arrays: Array) -> Any:
    """The library of the first array that is not NumPy's; NumPy's arrays mix with any other."""
    for array in arrays:
        if not isinstance(array, _PLAIN):
            return array.__array_namespace__()
    return np


def stack_rows(rows: Sequence[Array]) -> Array:
    """Values of shape (n,), or (1,) if fixed, as one array of shape (len(rows), n)."""
    xp = namespace(*rows)
    count = max(map(len, rows))
    return xp.asarray([row if len(row) == count else xp.repeat(row, count) for row in rows])


def finite_floats(values: ArrayLike, what: str) -> Floats:
    """A private copy of a user's numbers, refused if any is missing or not finite."""
    try:
        array: Floats = np.ma.filled(np.ma.array(values, dtype=float, copy=True), np.nan)
    except (TypeError, ValueError) as error:
        raise InputError(f"{what} must be numbers in rows of equal length: {error}") from None
    if not np.isfinite(array).all():
        where = ", ".join(map(str, np.argwhere(~np.isfinite(np.atleast_1d(array)))[0]))
        raise InputError(f"{what} has a missing or infinite value at index {where}.")
    return np.asarray(array)
