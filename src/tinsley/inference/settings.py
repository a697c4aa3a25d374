"""What a user may ask of a run, and the sampler that answers."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from tinsley.errors import InputError, choose
from tinsley.samplers.auto.sampler import Auto
from tinsley.samplers.base import Sampler

METHODS: dict[str, Callable[["Settings"], Sampler[Any]]] = {
    "auto": lambda settings: Auto(settings.ess, settings.max_calls),
}
ESS_RANGE = (100, 1_000_000)


@dataclass(frozen=True)
class Settings:
    """The method, when it should stop, and the seed; with no seed, one is drawn and recorded."""

    method: str = "auto"
    ess: int = 10_000
    max_calls: int | None = None
    seed: int | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "method", choose(self.method, METHODS, "method"))
        self._whole("ess", *ESS_RANGE)
        if self.max_calls is not None:
            self._whole("max_calls", 100, 10**12)
        if self.seed is not None:
            self._whole("seed", 0, 2**64 - 1)

    def _whole(self, name: str, low: int, high: int) -> None:
        given: Any = getattr(self, name)
        whole = isinstance(given, Integral) or (
            isinstance(given, Real) and math.isfinite(given) and given == math.floor(given)
        )
        if isinstance(given, bool) or not whole or not low <= given <= high:
            message = f"{name} must be a whole number from {low:,} to {high:,}, not {given!r}."
            raise InputError(message, name)
        object.__setattr__(self, name, int(given))

    def sampler(self) -> Sampler[Any]:
        """The method, set to stop as asked."""
        return METHODS[self.method](self)
