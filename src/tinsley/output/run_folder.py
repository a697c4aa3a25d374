"""A run on disk: a folder with JSON and arrays, and no pickle. docs/run-format.md describes it."""

import hashlib
import io
import json
import math
import os
import zipfile
from contextlib import ExitStack, suppress
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from tinsley.errors import InputError
from tinsley.files import drafted, write_whole
from tinsley.inference.result import Fit, posterior_of
from tinsley.output.references import bibtex
from tinsley.posterior.posterior import BestFit, Column, DataInfo, Estimate, Posterior, Record
from tinsley.posterior.summary import strict

FORMAT = "tinsley-run"
FORMAT_VERSION = 1
MANIFEST = "run.json"
SAMPLES = "samples.npz"
TRIANGLE = "triangle.png"
REPORT = "report.html"
REFERENCES = "references.bib"
CHECKPOINT = "checkpoint"
_SLOW = "slow."

_NUMBER = int | float
_TEXTS = {"*": str}
_KINDS = {
    "columns": [
        {"name": str, "label": str, "unit": str, "low": _NUMBER, "high": _NUMBER, "alias": str}
    ],
    "data": [{"name": str, "size": int}],
    "best_fit": {"spread": _NUMBER},
    "record": {
        **dict.fromkeys(("problems", "warnings", "notes"), [str]),  # noqa: RUF024
        **dict.fromkeys(("effective_samples", "likelihood_calls", "slow_theory_calls"), _NUMBER),
        "emulation": {"parts": _TEXTS, "*": _NUMBER},
    },
    "provenance": {
        **dict.fromkeys(("citations", "hashes", "versions"), _TEXTS),
        **{"model": {"*": _TEXTS}, "settings": dict, "input": {"text": str, "file": str}},
    },
}
_MAY_BE_NULL = ("label", "low", "high", "alias", "size", "spread", "likelihood_calls", "emulation")


def holds_run(folder: Path) -> bool:
    """Whether this folder has the manifest of a run, of any version."""
    try:
        return bool(json.loads((folder / MANIFEST).read_bytes())["format"] == FORMAT)
    except (OSError, ValueError, KeyError, TypeError, RecursionError):
        return False


def _foreign(path: Path) -> bool:
    if path.name == CHECKPOINT and path.is_dir():  # a run was killed as it began to save
        return any(own.name != "lock" and _foreign(own) for own in path.iterdir())
    return not path.name.startswith(".")


def check_writable(folder: Path, overwrite: bool) -> None:
    """Refuse a place where saving would fail, or would destroy something."""
    if folder.exists() and not folder.is_dir():
        raise InputError(f"{folder} is a file; a run needs a folder of its own.")
    if holds_run(folder) or (folder / CHECKPOINT / "job.json").exists():
        if not overwrite:
            raise InputError(
                f"{folder} holds another run. Choose another folder, or replace that run with "
                "--force (in Python, overwrite=True)."
            )
    elif folder.exists() and any(map(_foreign, folder.iterdir())):
        raise InputError(f"{folder} holds files that are not a Tinsley run; choose another folder.")
    existing = next(path for path in (folder, *folder.absolute().parents) if path.exists())
    if not (existing.is_dir() and os.access(existing, os.W_OK | os.X_OK)):
        raise InputError(f"cannot write to {folder}: {existing} is not a writable folder.")


def save(
    result: Fit | Posterior, folder: str | os.PathLike[str], *, overwrite: bool = False
) -> Path:
    """Store a run in a new or empty folder. Only `overwrite` replaces an earlier run."""
    posterior, folder = posterior_of(result), Path(folder)
    check_writable(folder, overwrite)
    buffer = io.BytesIO()
    np.savez(
        buffer,
        samples=np.array(list(posterior.samples.values())),
        weights=posterior.weights,
        log_likelihoods=np.array(list(posterior.log_likelihoods.values())),
        log_prior=posterior.log_prior,
        blocks=np.empty(0, dtype=np.int64) if posterior.blocks is None else posterior.blocks,
        chains=np.empty(0, dtype=np.int64) if posterior.chains is None else posterior.chains,
        **{f"{_SLOW}{name}": array for name, array in posterior.slow.items()},
    )
    digest = hashlib.sha256(buffer.getbuffer()).hexdigest()
    manifest = strict(_manifest(posterior) | {"samples_sha256": digest})
    text = json.dumps(manifest, indent=1, ensure_ascii=False, allow_nan=False)
    contents = {MANIFEST: f"{text}\n", REFERENCES: bibtex(posterior)}

    # All is written in full before the manifest takes its name, which is the moment of the change.
    # So a full disk or a kill leaves either run whole.
    folder.mkdir(parents=True, exist_ok=True)
    with ExitStack() as stack:
        drafts = {
            name: stack.enter_context(drafted(folder / name, content.encode()))
            for name, content in contents.items()
            if content
        }
        incoming = write_whole(_incoming(folder, digest), buffer.getvalue())
        if not overwrite and (folder / MANIFEST).exists():
            incoming.unlink(missing_ok=True)
            raise InputError(f"another run has just been written to {folder}.")
        for name in (TRIANGLE, REFERENCES, REPORT):
            (folder / name).unlink(missing_ok=True)
        for name, draft in drafts.items():
            draft.replace(folder / name)
        incoming.replace(folder / SAMPLES)
    return folder


def _incoming(folder: Path, digest: str) -> Path:
    return folder / f".samples-{int(digest[:16], 16):016x}.npz"


def _matching(folder: Path) -> tuple[dict[str, Any], bytes]:
    """The manifest and its samples, though a live run may be replacing them."""
    for _ in range(3):
        manifest = json.loads((folder / MANIFEST).read_bytes())
        if manifest["format"] != FORMAT:
            raise InputError(f"{folder} is not a Tinsley run.")
        if manifest["format_version"] > FORMAT_VERSION:
            raise InputError(
                f"{folder} is in run format {manifest['format_version']}, from a later Tinsley. "
                "Upgrade to read it."
            )
        digest = manifest["samples_sha256"]
        for path in (_incoming(folder, digest), folder / SAMPLES):
            with suppress(FileNotFoundError):
                if hashlib.sha256(content := path.read_bytes()).hexdigest() == digest:
                    return manifest, content
    raise InputError(f"{folder} is damaged: {SAMPLES} is not the one that was saved.")


def _manifest(posterior: Posterior) -> dict[str, Any]:
    return {
        "format": FORMAT,
        "format_version": FORMAT_VERSION,
        "columns": [{"name": name, **asdict(column)} for name, column in posterior.columns.items()],
        "fixed": dict(posterior.fixed),
        "data": [{"name": name, **asdict(info)} for name, info in posterior.data.items()],
        "weight_kind": posterior.weight_kind,
        "log_evidence": posterior.log_evidence and asdict(posterior.log_evidence),
        "best_fit": asdict(posterior.best_fit),
        "record": asdict(posterior.record),
        "provenance": dict(posterior.provenance),
    }


def load_run(folder: Path) -> Posterior:
    """The posterior in a run's folder."""
    try:
        manifest, content = _matching(folder)
        _check_kinds(manifest, _KINDS)
        return _posterior(manifest, np.load(io.BytesIO(content), allow_pickle=False))
    except InputError:
        raise
    except (
        OSError,
        ValueError,
        KeyError,
        TypeError,
        AttributeError,
        RecursionError,
        zipfile.BadZipFile,
    ) as error:
        raise InputError(f"{folder} is damaged: {type(error).__name__}: {error}") from None


def _check_kinds(value: Any, kind: Any, name: str = MANIFEST) -> None:
    if isinstance(kind, dict | list):
        _check_kinds(value, type(kind), name)
        for key, item in value.items() if isinstance(kind, dict) else enumerate(value):
            own = kind.get(key, kind.get("*", object)) if isinstance(kind, dict) else kind[0]
            if not (item is None and key in _MAY_BE_NULL):
                _check_kinds(item, own, f"{name}: {key}")
    elif not isinstance(value, kind):
        raise TypeError(f"{name} is {value!r:.30}")


def _posterior(manifest: dict[str, Any], arrays: Any) -> Posterior:
    def numbers(stored: dict[str, float | None]) -> dict[str, float]:
        return {name: math.nan if value is None else float(value) for name, value in stored.items()}

    columns = {entry.pop("name"): Column(**entry) for entry in manifest["columns"]}
    data = {entry.pop("name"): DataInfo(**entry) for entry in manifest["data"]}
    best, record = manifest["best_fit"], manifest["record"]
    return Posterior(
        samples=dict(zip(columns, arrays["samples"], strict=True)),
        weights=arrays["weights"],
        weight_kind=manifest["weight_kind"],
        blocks=arrays["blocks"] if len(arrays["blocks"]) else None,
        chains=arrays["chains"] if len(arrays.get("chains", ())) else None,
        log_likelihoods=dict(zip(data, arrays["log_likelihoods"], strict=True)),
        log_prior=arrays["log_prior"],
        columns=columns,
        fixed=numbers(manifest["fixed"]),
        data=data,
        log_evidence=manifest["log_evidence"] and Estimate(**numbers(manifest["log_evidence"])),
        best_fit=BestFit(
            numbers({name: best["values"][name] for name in columns}),
            numbers({name: best["chi2_by_data"][name] for name in data}),
            math.inf if best["spread"] is None else best["spread"],
            numbers(best.get("log_likelihoods", {})),
        ),
        record=Record(**record | {"diagnostics": numbers(record["diagnostics"])}),
        provenance=dict(manifest["provenance"]),
        slow={name.removeprefix(_SLOW): arrays[name] for name in arrays if name.startswith(_SLOW)},
    )
