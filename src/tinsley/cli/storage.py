"""Where `tinsley run` puts its result, and when a stored one already answers."""

import itertools
import os
from dataclasses import asdict, replace
from pathlib import Path

from tinsley.config.input_file import Job
from tinsley.config.rebuilding import difference
from tinsley.errors import InputError
from tinsley.inference.fit import fit
from tinsley.output.run_folder import check_writable, holds_run, load_run, save
from tinsley.posterior.posterior import Posterior
from tinsley.version import __version__


def free_path(wanted: Path) -> Path:
    """`wanted`, or if that is taken the first of wanted-2, wanted-3, ... that is not."""
    wanted = wanted if wanted.name else wanted.absolute()
    ending = wanted.suffix * (wanted.suffix in (".pdf", ".html"))
    stem = wanted.name.removesuffix(ending)
    others = (wanted.with_name(f"{stem}-{n}{ending}") for n in itertools.count(2))
    return next(path for path in itertools.chain([wanted], others) if not path.exists())


def finished_run(job: Job, folder: Path) -> Posterior | None:
    """The run in `folder` if it is this very job; None if the folder is free for it."""
    if not holds_run(folder):
        check_writable(folder, overwrite=False)
        return None
    stored = load_run(folder)
    if change := _difference(job, stored):
        raise InputError(
            f"{folder} holds a run with {change}. Choose another folder, or replace that run "
            "with --force."
        )
    return stored


def _difference(job: Job, stored: Posterior) -> str | None:
    for name, value in asdict(job.settings).items():
        any_seed = name == "seed" and value is None
        if not any_seed and stored.provenance.get("settings", {}).get(name) != value:
            return f"another {name}"
    if stored.provenance["versions"]["tinsley"] != __version__:
        return "another version of Tinsley"
    return difference(job.model, stored)


def fitted(job: Job, folder: Path) -> Posterior:
    """The job's result, with its input, as it will be stored in `folder`."""
    posterior, source = fit(job.model, **asdict(job.settings)).posterior, dict(job.source)
    if "folder" in source:
        source["relative_folder"] = os.path.relpath(source["folder"], folder)
    return replace(posterior, provenance={**posterior.provenance, "input": source})


def save_somewhere(posterior: Posterior, folder: Path, overwrite: bool) -> Path:
    """Save in `folder`; or beside it, if it was taken while this run was being made."""
    try:
        return save(posterior, folder, overwrite=overwrite)
    except InputError:
        return save(posterior, free_path(folder))
