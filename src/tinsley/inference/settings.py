"""What a user may ask of a run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from tinsley.arrays import finite_floats
from tinsley.errors import InputError, choose
from tinsley.stats.covariance import cholesky_factor

METHODS = ("auto", "metropolis", "grid", "laplace", "nuts")
ESS_RANGE = (100, 1_000_000)


@dataclass(frozen=True)
class Settings:
    """The method, when it should stop, and the seed; with no seed, one is drawn and recorded."""

    method: str = "auto"
    ess: int = 10_000
    max_calls: int | None = None
    seed: int | None = None
    covariance: Mapping[str, Sequence[float]] | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", choose(self.method, METHODS, "method"))
        self._whole("ess", *ESS_RANGE)
        if self.max_calls is not None:
            self._whole("max_calls", 100, 10**12)
        if self.seed is not None:
            self._whole("seed", 0, 2**64 - 1)
        if self.covariance is not None:
            self._check_covariance()

    def _whole(self, name: str, low: int, high: int) -> None:
        given: Any = getattr(self, name)
        whole = isinstance(given, Integral) or (
            isinstance(given, Real) and math.isfinite(given) and given == math.floor(given)
        )
        if isinstance(given, bool) or not whole or not low <= given <= high:
            message = f"{name} must be a whole number from {low:,} to {high:,}, not {given!r}."
            raise InputError(message, name)
        object.__setattr__(self, name, int(given))

    def _check_covariance(self) -> None:
        if self.method != "metropolis":
            raise InputError("only the method metropolis takes a covariance.", "covariance")
        if not isinstance(self.covariance, Mapping):
            raise InputError("covariance must be a dict from each name to its row.", "covariance")
        rows = finite_floats(list(self.covariance.values()), "the covariance")
        cholesky_factor(rows)
        table = dict(zip(self.covariance, rows.reshape(len(rows), -1).tolist(), strict=True))
        object.__setattr__(self, "covariance", table)
