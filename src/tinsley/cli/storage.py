"""Where `tinsley run` puts its result, and when a stored one already answers."""

import itertools
from dataclasses import asdict
from pathlib import Path

import numpy as np

from tinsley.config.input_file import Job
from tinsley.errors import InputError
from tinsley.output.run_folder import check_writable, holds_run, load, save
from tinsley.posterior.posterior import Posterior
from tinsley.version import __version__

_CHECKED_POINTS = 8


def free_folder(wanted: Path) -> Path:
    """`wanted`, or if that is taken the first of wanted-2, wanted-3, ... that is not."""
    wanted = wanted if wanted.name else wanted.absolute()
    others = (wanted.with_name(f"{wanted.name}-{n}") for n in itertools.count(2))
    return next(path for path in itertools.chain([wanted], others) if not path.exists())


def finished_run(job: Job, folder: Path) -> Posterior | None:
    """The run in `folder` if it is this very job; None if the folder is free for it."""
    if not holds_run(folder):
        check_writable(folder, overwrite=False)
        return None
    stored = load(folder)
    if change := _difference(job, stored):
        raise InputError(
            f"{folder} holds a run with {change}. Choose another folder, or replace that run "
            "with --force."
        )
    return stored


def _difference(job: Job, stored: Posterior) -> str | None:
    before, now = stored.provenance.get("model", {}), job.model.describe()
    for section in now | before:
        old, new = before.get(section, {}), now.get(section, {})
        for name in new | old:
            if old.get(name) != new.get(name):
                return f"another model (under {section}: {name})"
    for name, value in asdict(job.settings).items():
        any_seed = name == "seed" and value is None
        if not any_seed and stored.provenance["settings"].get(name) != value:
            return f"another {name}"
    if stored.provenance["versions"]["tinsley"] != __version__:
        return "another version of Tinsley"
    target = job.model.target()
    for likelihood in target.likelihoods:
        if stored.data[likelihood.name].fingerprint != likelihood.fingerprint:
            return f"other data or code for {likelihood.name}"
    # A user's function may read files that no hash covers, so ask it for some stored points again.
    rows = np.linspace(0, len(stored) - 1, _CHECKED_POINTS, dtype=int)
    again = target.evaluate(np.column_stack([stored[name][rows] for name in target.prior.names]))
    for likelihood, values in zip(target.likelihoods, again.log_likelihoods.T, strict=True):
        if not np.allclose(values, stored.log_likelihoods[likelihood.name][rows], 1e-12, 1e-8):
            return f"other values of the likelihood {likelihood.name}"
    return None


def save_somewhere(posterior: Posterior, folder: Path, overwrite: bool) -> Path:
    """Save in `folder`; or beside it, if it was taken while this run was being made."""
    try:
        return save(posterior, folder, overwrite=overwrite)
    except InputError:
        return save(posterior, free_folder(folder))
