"""A run's folder of saved state: written between steps, with a journal for the calls within one."""

import json
import time
import zipfile
from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

import numpy as np

from tinsley.errors import InputError
from tinsley.files import write_whole
from tinsley.inference.resuming import identity
from tinsley.inference.resuming.codec import decode, encode
from tinsley.inference.resuming.journal import Journal
from tinsley.inference.settings import Settings
from tinsley.model.model import Model
from tinsley.posterior.posterior import Posterior
from tinsley.version import __version__

JOB, STATE, JOURNAL, LOCK = "job.json", "state.npz", "journal", "lock"
FLUSH_SECONDS, SAVE_SECONDS = 1.0, 4.0
_SAVING_SHARE = 0.15  # of the run's time, at most
_DAMAGE = (
    OSError,
    ValueError,
    KeyError,
    TypeError,
    AttributeError,
    ImportError,
    RecursionError,
    EOFError,
    zipfile.BadZipFile,
)


@dataclass(eq=False)
class Saved:
    """A run between two steps. `done` holds only under the same stopping rule."""

    state: Any
    generator: dict[str, Any]
    calls: int
    rejected: int
    done: bool
    rule: list[Any]


class Checkpoint:
    """A run that ends within a second writes nothing. `show` is given each provisional result."""

    def __init__(
        self, folder: Path, show: Callable[[Posterior], object] = lambda posterior: None
    ) -> None:
        self.folder, self.show, self.journal = folder, show, Journal(folder / JOURNAL)
        self.job: dict[str, Any] = {}
        self._lock: Any = None
        self._written = ""
        self._probed: Model | None = None
        now = time.monotonic()
        self._next_flush, self._next_save = now + FLUSH_SECONDS, now + SAVE_SECONDS

    @property
    def exists(self) -> bool:
        return (self.folder / JOB).is_file()

    @property
    def claimed(self) -> bool:
        return self._lock is not None

    def _read(self, name: str, parse: Callable[[bytes], Any]) -> Any:
        try:
            return parse((self.folder / name).read_bytes())
        except _DAMAGE as error:
            raise InputError(
                f"{self.folder / name} is damaged ({error}). Remove {self.folder} to start again."
            ) from None

    def change(self, model: Model, settings: Settings, probe: bool = True) -> str | None:
        """How the run that it holds differs from this one. The `probe` takes a call."""

        def compare(content: bytes) -> str | None:
            job = json.loads(content)
            if job["version"] != __version__:
                return "another version of Tinsley"
            return identity.settings_change(settings, job["settings"]) or identity.model_change(
                model, job
            )

        if not self.exists:
            return None
        found, point = self._read(JOB, compare), self._read(JOB, json.loads).get("probe")
        if point and probe and not found and self._probed is not model:
            found = identity.value_change(model.target(), np.array([point["x"]]), point["values"])
            self._probed = None if found else model
        return found

    def begin(self, model: Model, settings: Settings) -> tuple[Settings, Saved | None]:
        """Take up the run that is there, with its seed; or refuse it, and touch nothing."""
        saved = None
        if change := self.change(model, settings):
            raise InputError(
                f"{self.folder} holds an unfinished run with {change}. Choose another folder, or "
                "replace that run with --force."
            )
        if self.exists:
            self.claim()
            self.job = self._read(JOB, json.loads)
            settings = replace(settings, seed=self.job["settings"]["seed"])
            saved = self._read(STATE, decode) if (self.folder / STATE).exists() else None
            self.journal.load()
        return settings, saved

    def describe(self, model: Model, settings: Settings, **more: Any) -> None:
        """Note what the run is, for the next one to compare."""
        self.job |= {"version": __version__, "settings": asdict(settings), **more}
        self.job |= {"model": model.describe(), "hashes": identity.hashes(model)}

    def claim(self) -> None:
        """The system frees the lock when its process ends, so none is ever stale."""
        if self._lock is None:
            import filelock

            self.folder.mkdir(parents=True, exist_ok=True)
            lock = filelock.FileLock(self.folder / LOCK)
            try:
                lock.acquire(blocking=False)
            except filelock.Timeout:
                raise InputError(f"another run is writing to {self.folder.parent}.") from None
            self._lock = lock
            for draft in self.folder.glob(".*"):
                draft.unlink()

    def flush(self, now: bool = False) -> None:
        """Put the calls so far on disk, if it is time to."""
        if not (now or time.monotonic() > self._next_flush):
            return
        if self._lock is None and self.exists:
            raise InputError(f"another run is writing to {self.folder.parent}.")
        self.claim()
        if (text := json.dumps(self.job)) != self._written:
            write_whole(self.folder / JOB, text.encode())
            self._written = text
        self.journal.flush()
        self._next_flush = time.monotonic() + FLUSH_SECONDS

    def save(self, saved: Saved, provisional: Callable[[], Posterior | None], now: bool) -> None:
        """Put the state on disk, if it is time to."""
        start = time.monotonic()
        if not (now or start > self._next_save or (saved.done and self._lock)):
            return
        self.flush(now=True)
        write_whole(self.folder / STATE, encode(saved))
        self.journal.restart()
        if (now or not saved.done) and (posterior := provisional()):
            self.show(posterior)
        end = time.monotonic()
        self._next_save = end + max(SAVE_SECONDS, (end - start) / _SAVING_SHARE)

    def leave(self) -> None:
        """After a stop or a fault: keep the calls made, if the run has lasted long enough."""
        if self._lock:
            self.flush(now=True)

    def clear(self, state: bool = True) -> None:
        """Remove the journal and, unless told not to, the rest."""
        if self._lock or self.exists:
            self.claim()
            for name in (JOURNAL, STATE, JOB)[: 3 if state else 1]:
                (self.folder / name).unlink(missing_ok=True)

    def close(self) -> None:
        if self._lock:
            self._lock.release()
            self._lock = None
