"""Names of the values that flow through a model."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Array, Indices, finite_floats


@dataclass(frozen=True, init=False)
class At:
    """A function-valued quantity at fixed points, such as At("D_M", redshifts): shape (n, m)."""

    name: str
    points: tuple[float, ...]

    def __init__(self, name: str, points: ArrayLike) -> None:
        numbers = np.ravel(finite_floats(points, f"the argument of {name}"))
        object.__setattr__(self, "name", name)
        object.__setattr__(self, "points", tuple(numbers.tolist()))

    def __hash__(self) -> int:
        # Of a few points only: it is taken at every look-up, and a table may have a million.
        return hash((self.name, len(self.points), self.points[:3], self.points[-3:]))


@dataclass(frozen=True)
class Vector:
    """All the free parameters as one array of shape (n, d), which saves stacking them again."""

    names: tuple[str, ...]


@dataclass(frozen=True)
class Limit:
    """A condition that a node reports for each point, as a mask that is true past the limit.

    An unphysical point has zero probability. Past any other limit the node still answers, but its
    accuracy is not known, and a posterior that lies there is not called converged.
    """

    reason: str
    unphysical: bool


UNTRUSTED_SHARE = 0.005
"""The most of a converged posterior that may lie past a limit."""


@dataclass(frozen=True)
class Quantity:
    """How a named value is shown."""

    label: str  # LaTeX, without dollars
    unit: str = ""


DETERRENT = "deterrent of emulators"
"""What is taken from ln L where an emulator has no training, so that a sampler turns back."""

Need: TypeAlias = str | At
Key: TypeAlias = Need | Vector | Limit
Values: TypeAlias = Mapping[Key, Array]
"""Each array's leading axis runs over points, and has length 1 if the value is fixed."""


def rows_of(values: Values, rows: slice | Indices) -> dict[Key, Array]:
    """The values of some of the points."""
    return {key: value[rows] if len(value) > 1 else value for key, value in values.items()}


def width_of(key: Key) -> int:
    """How many numbers a value has at one point."""
    return len(key.points) if isinstance(key, At) else 1


def name_of(need: Need) -> str:
    """The name under which a need is provided; a function's ends in '()'."""
    return need if isinstance(need, str) else f"{need.name}()"
