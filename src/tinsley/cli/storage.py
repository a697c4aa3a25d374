"""Where `tinsley run` puts its result, and when a stored one already answers."""

import itertools
import os
from collections.abc import Iterator
from contextlib import closing, suppress
from dataclasses import asdict, replace
from pathlib import Path

from tinsley.config.input_file import Job
from tinsley.config.rebuilding import difference
from tinsley.errors import InputError
from tinsley.inference.fit import fit_with, tell_faults
from tinsley.inference.resuming.checkpoint import Checkpoint
from tinsley.inference.resuming.identity import settings_change, stopping_rule
from tinsley.inference.run import Circumstances
from tinsley.output.run_folder import CHECKPOINT, check_writable, holds_run, load_run, save
from tinsley.posterior.posterior import Posterior
from tinsley.version import __version__


def _numbered(wanted: Path) -> Iterator[Path]:
    wanted = wanted if wanted.name else wanted.absolute()
    ending = wanted.suffix * (wanted.suffix in (".pdf", ".html", ".yaml"))
    stem = wanted.name.removesuffix(ending)
    yield wanted
    yield from (wanted.with_name(f"{stem}-{n}{ending}") for n in itertools.count(2))


def free_path(wanted: Path) -> Path:
    """`wanted`, or if that is taken the first of wanted-2, wanted-3, ... that is not."""
    return next(path for path in _numbered(wanted) if not path.exists())


def default_folder(job: Job, wanted: Path) -> Path:
    """The first of those that is free, or that holds this job unfinished."""
    for folder in itertools.takewhile(Path.exists, _numbered(wanted)):
        checkpoint = Checkpoint(folder / CHECKPOINT)
        with suppress(InputError):
            if (
                checkpoint.exists
                and not _finished(folder)
                and not checkpoint.change(job.model, job.settings, probe=False)
            ):
                return folder
    return free_path(wanted)


def _finished(folder: Path) -> Posterior | None:
    stored = load_run(folder) if holds_run(folder) else None
    return stored if stored and stored.finished else None


class Place:
    """A job and its folder. Making one refuses a folder that holds anything else."""

    def __init__(self, job: Job, folder: Path, force: bool = False) -> None:
        self.job, self.folder, self._force = job, folder, force
        self._checkpoint = Checkpoint(folder / CHECKPOINT, self._show)
        self._earlier = None if force else _finished(folder)
        self.resuming = self._checkpoint.exists and not force
        self.answer: Posterior | None = None
        """The stored run, if it is this very job."""
        check_writable(folder, overwrite=force or self.resuming or bool(self._earlier))
        if self._earlier:
            self._take_up(self._earlier)
        elif self.resuming and (change := self._checkpoint.change(job.model, job.settings)):
            raise self._refusal(f"an unfinished run with {change}")

    def _refusal(self, what: str) -> InputError:
        return InputError(
            f"{self.folder} holds {what}. Choose another folder, or replace that run with --force."
        )

    def _take_up(self, stored: Posterior) -> None:
        settings, wanted = stored.provenance.get("settings", {}), self.job.settings
        change = settings_change(wanted, settings)
        if stored.provenance.get("versions", {}).get("tinsley") != __version__:
            change = "another version of Tinsley"
        if change := change or difference(self.job.model, stored):
            raise self._refusal(f"a run with {change}")
        self.job = replace(self.job, settings=replace(wanted, seed=stored.record.seed))
        if stopping_rule(settings) == stopping_rule(asdict(wanted)):
            self.answer = stored

    def _with_input(self, posterior: Posterior) -> Posterior:
        source = dict(self.job.source)
        if "folder" in source:
            source["relative_folder"] = os.path.relpath(source["folder"], self.folder)
        return replace(posterior, provenance={**posterior.provenance, "input": source})

    def _show(self, provisional: Posterior) -> None:
        if not self._earlier:  # a finished result stands until a better one replaces it
            save(self._with_input(provisional), self.folder, overwrite=True)

    def fit(self, circumstances: Circumstances) -> Posterior:
        """Run the job, or go on with it. Follow this by `keep`."""
        if self._force:
            self._checkpoint.clear()
        try:
            how = replace(circumstances, checkpoint=self._checkpoint)
            return fit_with(self.job.model, self.job.settings, how).posterior
        except BaseException:
            self._checkpoint.close()
            raise

    def keep(self, posterior: Posterior) -> None:
        """Save the result; beside the folder, if that was taken while the run was being made."""
        tell_faults(posterior.record)
        with closing(self._checkpoint) as checkpoint:
            try:
                ours = self._force or checkpoint.claimed or bool(self._earlier) or self.resuming
                save(self._with_input(posterior), self.folder, overwrite=ours)
            except InputError:
                self.folder = free_path(self.folder)
                save(self._with_input(posterior), self.folder)
            if checkpoint.claimed:
                checkpoint.clear(state=False)
