"""What a user may ask of a run."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from numbers import Integral, Real
from typing import Any

from tinsley.arrays import finite_floats
from tinsley.errors import InputError, choose
from tinsley.stats.covariance import cholesky_factor

METHODS = ("auto", "metropolis", "grid", "laplace", "nuts")
EMULATIONS = ("auto", "on", "off", "corrected")
ESS_RANGE = (100, 1_000_000)


@dataclass(frozen=True)
class Settings:
    """The method, when it should stop, and the seed; with no seed, one is drawn and recorded."""

    method: str = "auto"
    ess: int = 10_000
    max_calls: int | None = None
    seed: int | None = None
    covariance: Mapping[str, Sequence[float]] | None = None
    emulate: str | bool = "auto"
    tolerance: float = 0.1
    max_slow_calls: int | None = None
    timeout: float | None = None
    on_crash: str = "stop"

    @classmethod
    def of(cls, **given: Any) -> "Settings":
        """From a user's keywords."""
        names = [field.name for field in fields(cls)]
        return cls(**{choose(name, names, "setting"): value for name, value in given.items()})

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", choose(self.method, METHODS, "method"))
        self._whole("ess", *ESS_RANGE)
        for name in ("max_calls", "max_slow_calls"):
            if getattr(self, name) is not None:
                self._whole(name, 100 if name == "max_calls" else 1, 10**12)
        word = str(self.emulate).lower()
        word = {"true": "on", "yes": "on", "false": "off", "no": "off"}.get(word, word)
        object.__setattr__(self, "emulate", choose(word, EMULATIONS, "value of emulate"))
        if not (isinstance(self.tolerance, Real) and 0 < float(self.tolerance) <= 1):
            raise InputError("tolerance is the emulator's error in ln L, up to 1.", "tolerance")
        object.__setattr__(self, "on_crash", choose(self.on_crash, ("stop", "reject"), "on_crash"))
        if self.timeout is not None and not (
            isinstance(self.timeout, Real) and 0 < float(self.timeout) < math.inf
        ):
            raise InputError("timeout is a positive number of seconds.", "timeout")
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
