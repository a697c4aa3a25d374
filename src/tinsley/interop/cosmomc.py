"""GetDist's and CosmoMC's files: root_N.txt, .paramnames, .ranges and .properties.ini."""

import math
import os
import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np

from tinsley.errors import InputError
from tinsley.interop.chain import BURN_IN, Chain, number
from tinsley.interop.rows import side_text, surveyed
from tinsley.posterior.posterior import Column, Estimate, Posterior


def beside(root: Path, ending: str) -> Path:
    """The file whose name is the root's with this added."""
    return root.with_name(root.name + ending)


def parameter_names(path: Path) -> list[tuple[str, Column]]:
    """The entries of a .paramnames file; none if there is no such file."""
    found = []
    for line in filter(str.strip, side_text(path).splitlines()):
        name, *rest = line.split(maxsplit=1)
        label = "".join(rest).partition("#")[0].strip().replace("!", "\\")
        found.append((name.removesuffix("*"), Column(not name.endswith("*"), label or None)))
    return found


def name_columns(chain: Chain, root: Path, count: int) -> None:
    """Names, labels and bounds from the files beside the chain, for `count` parameters."""
    entries = parameter_names(beside(root, ".paramnames"))
    entries = entries or [(f"param{k + 1}", Column(True)) for k in range(count)]
    chain.names, chain.columns = [name for name, _ in entries], dict(entries)
    for line in side_text(beside(root, ".ranges")).splitlines():
        name, *fields = line.split() or [""]
        if len(fields) < 2:
            continue
        low, high = map(number, fields[:2])
        periodic = "".join(fields[2:]).lower() in ("periodic", "t", "true") and None not in (
            low,
            high,
        )
        if low is not None and low == high:
            chain.fixed |= {} if name in chain.columns else {name: low}
        elif name in chain.columns:
            chain.columns[name] = replace(
                chain.columns[name], low=low, high=high, periodic=periodic
            )


def read(root: Path, files: Sequence[Path], burn_in: float | None) -> Chain:
    """The second column is −ln posterior."""
    chain = Chain("GetDist", burn_in)
    text = side_text(beside(root, ".properties.ini"))
    settings = dict(re.findall(r"^\s*(\w+)\s*=\s*(\S+)", text, re.MULTILINE))
    surveys = surveyed(files, chain.notes)
    if surveys[0].width < 3:
        raise InputError(f"{files[0]} needs a weight, −ln posterior and a parameter in each row.")
    ordered = settings.get("sampler", "mcmc") == "mcmc"
    removed = settings.get("burn_removed", "F")[0] in "Tt"
    own = number(settings.get("ignore_rows"))
    # Weights that are not whole numbers mark a chain that was reweighted, after its burn-in.
    own = 0 if removed else own if own is not None else BURN_IN * surveys[0].whole_weights
    if removed and burn_in:
        raise InputError(f"the burn-in of {root} has been removed already.")
    # Nested samples come in order of likelihood, which no Markov chain does.
    table = chain.read(surveys, ordered and not _sorted(surveys[0].first), own)
    chain.weights, heated, chain.table = table[0], -table[1], list(table[2:])
    temperature = number(settings.get("temperature")) or 1.0
    chain.log_rest = heated * temperature
    chain.cool(temperature, heated)
    name_columns(chain, root, len(chain.table))
    if (evidence := number(settings.get("log_evidence"))) is not None:
        error = number(settings.get("log_evidence_error"))
        chain.log_evidence = Estimate(evidence, math.nan if error is None else error)
    if settings.get("converged") == "F":
        chain.problems.append("The run that wrote these files had not converged.")
    return chain


def _sorted(rows: Sequence[bytes]) -> bool:
    weights, heights = np.array(
        [[number(x) or 0 for x in [*r.split(), b"", b""][:2]] for r in rows[:-1] or rows]
    ).T
    return bool((weights != np.round(weights)).any() and (np.diff(heights) <= 0).mean() > 0.8)


def plain_names(posterior: Posterior) -> dict[str, str]:
    """For each finite column, sampled ones first, a name that GetDist accepts."""
    names: dict[str, str] = {}
    for name in sorted(posterior.columns, key=lambda name: not posterior.columns[name].sampled):
        if np.isfinite(posterior[name]).all():
            plain = re.sub(r"[^A-Za-z0-9_.]", "_", name)
            while plain in names.values() or (plain != name and plain in posterior.columns):
                plain += "_"
            names[name] = plain
    return names


def write(
    posterior: Posterior, root: str | os.PathLike[str], overwrite: bool = False
) -> list[Path]:
    """root.txt and the files that describe it. Only `overwrite` replaces earlier ones."""
    root = Path(root)
    root = root.with_name(root.name.removesuffix(".txt"))
    names, lines, ranges = plain_names(posterior), [], []
    for name, plain in names.items():
        column = posterior.columns[name]
        label = " ".join((column.label or plain.replace("_", r"\_")).split())
        lines.append(f"{plain}{'*' * (not column.sampled)}\t{label}")
        low, high = ("N" if edge is None else repr(edge) for edge in (column.low, column.high))
        ranges.append(f"{plain} {low} {high}{' periodic' * column.periodic}")
    ranges += [f"{n} {x!r} {x!r}" for n, x in posterior.fixed.items() if n.isidentifier()]
    settings = [
        "burn_removed = T",
        f"sampler = {'uncorrelated' if posterior.chains is None else 'mcmc'}",
    ]
    if evidence := posterior.log_evidence:
        settings += [
            f"log_evidence = {evidence.value!r}",
            f"log_evidence_error = {evidence.error!r}",
        ]
    settings += ["converged = F"] * (posterior.converged is False)
    texts = {".paramnames": lines, ".ranges": ranges, ".properties.ini": settings}
    paths = [beside(root, ending) for ending in (".txt", *texts)]
    for path in paths:
        if path.exists() and not overwrite:
            raise InputError(
                f"{path} exists. Choose another name, or replace it with --force "
                "(in Python, overwrite=True)."
            )
    root.parent.mkdir(parents=True, exist_ok=True)
    table = [
        posterior.weights * len(posterior),
        -posterior.log_posterior,
        *(posterior[n] for n in names),
    ]
    np.savetxt(paths[0], np.column_stack(table), fmt="%.17g")
    for path, content in zip(paths[1:], texts.values(), strict=True):
        path.write_text("".join(f"{line}\n" for line in content), encoding="utf-8")
    return paths
