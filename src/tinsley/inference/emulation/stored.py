"""A run's true calls and emulators as the plain arrays that a posterior keeps."""

from collections.abc import Mapping, Sequence
from dataclasses import fields
from typing import Any

import numpy as np

from tinsley.errors import InputError
from tinsley.inference.emulation.bench import emulated
from tinsley.inference.emulation.emulator import Emulator, Frame
from tinsley.inference.emulation.slow import Calls, SlowPart, candidates
from tinsley.model.model import Model
from tinsley.posterior.posterior import Posterior
from tinsley.stats.regression import Regression


def as_arrays(
    parts: Sequence[SlowPart], calls: Sequence[Calls], emulators: Sequence[Emulator]
) -> dict[str, Any]:
    """Named by the part's number and the field."""
    arrays: dict[str, Any] = {}
    for k, (part, own, emulator) in enumerate(zip(parts, calls, emulators, strict=True)):
        named = vars(own) | vars(emulator.frame) | vars(emulator.regression)
        named |= {"reach": emulator.reach, "tested": emulator.tested, "layout": part.layout}
        arrays |= {f"{k}.{name}": np.asarray(value) for name, value in named.items()}
    return arrays


def _read(kind: Any, arrays: Mapping[str, Any], k: int, *first: object) -> Any:
    return kind(*first, *(arrays[f"{k}.{field.name}"][()] for field in fields(kind)[len(first) :]))


def _parts_of(posterior: Posterior) -> dict[str, str]:
    return (posterior.record.emulation or {}).get("parts", {}) if posterior.slow else {}


def reusable(part: SlowPart, runs: Sequence[Posterior]) -> Calls:
    """All the calls of this part that these runs made."""
    calls = Calls.none()
    for run in runs:
        for k, identity in enumerate(_parts_of(run).values()):
            if identity == part.identity:
                calls.extend(_read(Calls, run.slow, k))
    return calls


def as_sampled(model: Model, posterior: Posterior) -> Model:
    """The model as the run sampled it."""
    stored = _parts_of(posterior)
    parts, arrays = candidates(model, stored), posterior.slow
    places = [list(stored).index(part.component.name) for part in parts]
    for part, k in zip(parts, places, strict=True):
        if (part.identity, part.layout) != (stored[part.component.name], arrays[f"{k}.layout"]):
            raise InputError(
                f"this model's '{part.component.name}' is not the one that was emulated."
            )
    emulators = [
        _read(Emulator, arrays, k, _read(Frame, arrays, k), _read(Regression, arrays, k))
        for k in places
    ]
    return emulated(model, parts, emulators)
