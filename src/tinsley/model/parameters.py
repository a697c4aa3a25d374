"""A model's parameters, sorted into free, fixed and defined, and the prior over the free ones."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Real
from typing import Any, TypeAlias

import numpy as np

from tinsley.arrays import Array, Floats, namespace
from tinsley.errors import InputError
from tinsley.model.expressions import CONSTANTS
from tinsley.model.functions import Function
from tinsley.model.keys import Key, Vector
from tinsley.model.nodes import Definition
from tinsley.stats.priors import Prior, as_prior

Names: TypeAlias = str | tuple[str, ...]
Parameters: TypeAlias = Mapping[Any, Any]
"""A name, or a tuple of names, to a prior, a number, an expression or a function."""


@dataclass(frozen=True)
class Free:
    """Sampled parameters under one prior."""

    provides: tuple[str, ...]
    prior: Prior


@dataclass(frozen=True)
class Fixed:
    """A parameter held at one value."""

    name: str
    value: float

    @property
    def provides(self) -> tuple[str, ...]:
        return (self.name,)


def names_in(key: Names) -> tuple[str, ...]:
    """The names in a key of a mapping of parameters."""
    return key if isinstance(key, tuple) else (key,)


def parse_parameter(key: Names, given: Any) -> Free | Fixed | Definition:
    """What one entry of a mapping of parameters means."""
    names = names_in(key)
    if not names or not all(isinstance(name, str) and name.strip() for name in names):
        raise InputError(f"a parameter's name must be text, not {key!r}.")
    try:
        return _parse(names, given)
    except InputError as error:
        raise InputError(f"parameter '{', '.join(names)}': {error}", about=names[0]) from None


def _parse(names: tuple[str, ...], given: Any) -> Free | Fixed | Definition:
    if reserved := CONSTANTS.keys() & names:
        raise InputError(f"'{reserved.pop()}' is a constant in expressions; choose another name.")
    if prior := as_prior(given):
        if prior.size != len(names):
            raise InputError(f"its prior covers {prior.size} parameter(s), not {len(names)}.")
        return Free(names, prior)
    if len(names) > 1:
        raise InputError("several names together take one multivariate prior.")
    if isinstance(given, str | Function) or callable(given):
        definition = Definition(names[0], given)
        if definition.needs or definition.optional:
            return definition
        given = float(definition({})[names[0]][0])
    if isinstance(given, Real) and not isinstance(given, bool):
        if not math.isfinite(given):
            raise InputError(f"a fixed value must be finite, not {given}.")
        return Fixed(names[0], float(given))
    raise InputError(
        f"it has no prior: {given!r:.60} is not a prior, a number or an expression. "
        "Write, for example, Uniform(low, high) or Normal(mean, sigma)."
    )


class JointPrior:
    """The product of the free parameters' priors, before any cut or extra factor."""

    def __init__(self, blocks: tuple[Free, ...]) -> None:
        self.blocks = blocks
        self.names = tuple(name for block in blocks for name in block.provides)
        limits = [block.prior.bounds for block in blocks for _ in block.provides]
        self.bounds: Floats = np.reshape(np.array(limits, dtype=float), (-1, 2))
        # Parameters with equal priors are scored together: a hierarchical model has hundreds.
        shared: dict[Prior, list[list[int]]] = {}
        columns = iter(range(len(self.names)))
        for block in blocks:
            shared.setdefault(block.prior, []).append([next(columns) for _ in block.provides])
        self._columns = {prior: np.array(groups) for prior, groups in shared.items()}
        self._rounded = [prior for prior in shared if prior.discrete]

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """Independent draws, of shape (count, d)."""
        draws = [block.prior.sample(rng, count).reshape(count, -1).T for block in self.blocks]
        return np.concatenate(draws).T if draws else np.empty((count, 0))

    def log_density(self, x: Array, *, only_flat: bool = False) -> Array:
        """ln p at each row; or the part of it that comes from priors with no pull."""
        xp = namespace(x)
        total = xp.zeros(len(x))
        for prior, groups in self._columns.items():
            if prior.flat or not only_flat:
                parts = x.T[groups[:, 0]] if prior.size == 1 else x[:, groups].swapaxes(0, 1)
                total = total + xp.sum(prior.log_density(parts), axis=0)
        return total

    def values(self, x: Array) -> dict[Key, Array]:
        """The rows of x as named values."""
        named: dict[Key, Array] = dict(zip(self.names, x.T, strict=True))
        for prior in self._rounded:
            named |= {self.names[i]: np.round(x[:, i]) for i in self._columns[prior][:, 0]}
        return named if self._rounded else named | {Vector(self.names): x}
