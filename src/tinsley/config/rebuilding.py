"""Whether a stored run is that of a given model, and that model again from what the run holds."""

import os
from pathlib import Path
from typing import Any

import numpy as np

from tinsley.config.input_file import read_cobaya, read_input, read_stored
from tinsley.config.standard import cosmological_model
from tinsley.errors import InputError
from tinsley.inference.result import Fit
from tinsley.inference.resuming.identity import model_change, value_change
from tinsley.model.model import Model
from tinsley.posterior.posterior import Posterior

_CHECKED_POINTS = 8


class NoModel(InputError):
    """These samples do not come with their model."""


def difference(model: Model, stored: Posterior) -> str | None:
    """How the stored run's model differs from this one; None if it does not."""
    if change := model_change(model, stored.provenance):
        return change
    target = Fit(model, stored).emulated.model.target()
    if stored.provenance.get("settings", {}).get("emulate") == "corrected":
        target = model.target()
    count = _CHECKED_POINTS if target.traits.fast else 1
    rows = np.linspace(0, len(stored) - 1, count, dtype=int)
    x = np.column_stack([stored[name][rows] for name in target.prior.names])
    return value_change(
        target, x, {name: logs[rows] for name, logs in stored.log_likelihoods.items()}
    )


def rebuilt(posterior: Posterior, folder: Path, input_file: Path | None = None) -> Fit:
    """The run with its model, from `input_file` or else from its stored input, which runs no code.

    Another code's chain takes any model, whose parameters it must have.
    """
    read = read_cobaya if (posterior.provenance.get("input") or {}).get("cobaya") else read_input
    model = read(input_file).model if input_file else _stored_model(posterior, folder)
    if not posterior.foreign and (change := difference(model, posterior)):
        source = input_file or "its stored input, with the files as they are now"
        raise InputError(f"{folder} holds a run with {change} than that of {source}.")
    return Fit(model, posterior)


def _stored_model(posterior: Posterior, folder: Path) -> Model:
    source: dict[str, Any] = posterior.provenance.get("input") or {}
    advice = "Name its input file with --input."
    if "text" in source:
        # The run's folder may have moved together with the input, or without it.
        places = [folder / source.get("relative_folder", "."), Path(source.get("folder", "."))]
        home = next((place for place in places if (place / source["file"]).exists()), places[-1])
        return read_stored(source["text"], Path(os.path.normpath(home / source["file"]))).model
    try:
        model = cosmological_model(posterior.theory_name, list(posterior.data))
        if model.describe() == posterior.provenance["model"]:
            return model
    except InputError:
        pass
    raise NoModel(f"{folder} does not hold all of its model. {advice}")
