"""Whether a stored run, finished or not, is of this model and these settings."""

from collections.abc import Mapping
from dataclasses import asdict
from typing import Any

import numpy as np

from tinsley.arrays import Floats
from tinsley.inference.settings import Settings
from tinsley.model.functions import Function
from tinsley.model.model import Model
from tinsley.model.stand_ins import UNTESTED
from tinsley.model.target import GraphTarget

Sections = Mapping[str, Mapping[str, str]]

# A run goes on if one of these changes so as to ask for more.
_STRICTER = {"ess": max, "max_calls": max, "max_slow_calls": max, "tolerance": min}


def hashes(model: Model) -> dict[str, str]:
    """Of what the printed model does not show: the observations, and users' code."""
    found = {f"data of {part.name}": part.observations for part in model.prepared}
    for step in model.graph.steps:
        if isinstance(function := getattr(step, "formula", None), Function):
            found[f"code of {step.name}"] = function.fingerprint
    return {what: digest for what, digest in found.items() if digest}


def model_change(model: Model, stored: Mapping[str, Any]) -> str | None:
    """How the model in this provenance differs; None if it does not."""
    before, now = stored.get("model", {}), model.describe()
    for section in now | before:
        old, new = before.get(section, {}), now.get(section, {})
        for name in new | old:
            if old.get(name) != new.get(name):
                return f"another model (under {section}: {name})"
    old, new = stored.get("hashes", {}), hashes(model)
    return next((f"other {what}" for what in new | old if old.get(what) != new.get(what)), None)


def value_change(target: GraphTarget, x: Floats, stored: Mapping[str, Any]) -> str | None:
    """Errors, and files that a function reads, show only when some points are asked again."""
    again = target.evaluate(x).log_likelihoods.T
    # An emulator sums large terms that cancel, so its rounding varies more with the batch.
    slack = 1e-2 if UNTESTED in target.limits else 1e-7
    for part, values in zip(target.likelihoods, again, strict=True):
        if not np.allclose(values, stored[part.name], 1e-10, slack):
            return f"other values of the likelihood {part.name}"
    return None


def settings_change(settings: Settings, stored: Mapping[str, Any]) -> str | None:
    """The first that differs, other than by asking for more. With no seed, any will do."""
    for name, new in asdict(settings).items():
        old = stored.get(name, getattr(Settings, name))
        if new == old or name == "timeout" or (name == "seed" and new is None):
            continue
        if name not in _STRICTER or (None not in (old, new) and _STRICTER[name](old, new) != new):
            return f"another {name}"
    return None


def stopping_rule(settings: Mapping[str, Any]) -> list[Any]:
    """The settings that say when a run is done."""
    return [settings.get(name, getattr(Settings, name)) for name in _STRICTER]
