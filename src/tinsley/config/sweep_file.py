"""A sweep's file as one input for each model and each combination of data."""

import io
import re
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from ruamel.yaml import YAML
from ruamel.yaml.nodes import MappingNode, ScalarNode, SequenceNode

from tinsley.config.document import STANDARD_TAG, Entry, claim, read_document
from tinsley.config.input_file import TOP, Job, job_of

_OWN = ("models", "combinations", "show")
_MODEL = ("cosmology", "boltzmann", "parameters", "require", "prior_factors", "derived", "labels")
_JOINED = ("data", "require", "prior_factors")
_MERGED = ("parameters", "derived", "labels")
MAX_RUNS = 1000


@dataclass(frozen=True)
class Cell:
    """One run of a sweep, and its folder within the sweep's."""

    model: str
    combination: str
    folder: Path
    job: Job


def read_sweep(path: Path) -> tuple[list[Cell], list[str] | None]:
    """Every run, checked, a combination at a time; and the names that the table should show."""
    root, _ = read_document(path)
    shared = root.fields("the sweep", (*_OWN, *TOP))
    if "models" not in shared or "combinations" not in shared:
        raise root.error("a sweep needs models and combinations.")
    models, combinations = (
        _models(shared.pop("models")),
        _titled(shared.pop("combinations"), "combinations"),
    )
    show = (
        [item.text("a name") for item in shared.pop("show").items()] if "show" in shared else None
    )
    if not 0 < len(models) * len(combinations) <= MAX_RUNS:
        raise root.error(f"a sweep has from 1 to {MAX_RUNS} runs.")
    cells = []
    for (title, data), place in zip(combinations.items(), _folders(combinations), strict=True):
        for (name, sections), folder in zip(models.items(), _folders(models), strict=True):
            merged = _merged(root, shared, sections | {"data": data})
            stream = io.StringIO()
            YAML(typ="safe", pure=True).serialize(merged.node, stream)
            cells.append(
                Cell(
                    name,
                    title,
                    Path(folder, place),
                    job_of(merged, stream.getvalue(), trusted=True),
                )
            )
    return cells, show


def _titled(entry: Entry, what: str) -> dict[str, Entry]:
    found: dict[str, Entry] = {}
    if entry.is_mapping:
        seen: dict[str, Entry] = {}
        for key, value in entry.pairs(what):
            claim(seen, key.text("a name"), key)
            found[key.text("a name")] = value
        return found
    for item in entry.items():
        parts = item.items()
        if any(part.is_mapping or part.is_list for part in parts):
            raise item.error(f"these {what} need names: write lines of 'name: ...'.")
        claim(found, " + ".join(part.text("a name") for part in parts), item)
    return found


def _models(entry: Entry) -> dict[str, dict[str, Entry]]:
    return {
        name: given.fields(f"the model {name}", _MODEL)
        if given.is_mapping or given.is_empty
        else {"cosmology": given}
        for name, given in _titled(entry, "models").items()
    }


def _folders(titles: dict[str, Any]) -> list[str]:
    """Names that are safe, and that differ even where letter case does not count."""
    found: list[str] = []
    for title in titles:
        name = re.sub(r"[^\w+]+", "-", title.replace(" + ", "+")).strip("-")[:100].lower() or "run"
        while name in found:
            name += "_"
        found.append(name)
    return found


def _merged(root: Entry, shared: dict[str, Entry], own: dict[str, Entry]) -> Entry:
    """Lists are joined, and a model's own names replace the shared ones. Nodes keep their lines."""
    marks = {"start_mark": root.node.start_mark, "end_mark": root.node.end_mark}
    pairs = []
    for key in TOP:
        entries = [sections[key] for sections in (shared, own) if key in sections]
        node: Any = entries[-1].node if entries else None
        if len(entries) == 2 and key in _JOINED:
            node = SequenceNode(
                f"{STANDARD_TAG}seq", [item.node for e in entries for item in e.items()], **marks
            )
        elif len(entries) == 2 and key in _MERGED:
            first, second = ([(k.node, v.node) for k, v in entry.pairs(key)] for entry in entries)
            replaced = [k.value for k, _ in second]
            node = MappingNode(
                f"{STANDARD_TAG}map",
                [p for p in first if p[0].value not in replaced] + second,
                **marks,
            )
        pairs += [(ScalarNode(f"{STANDARD_TAG}str", key, **marks), node)] * bool(entries)
    return Entry(MappingNode(f"{STANDARD_TAG}map", pairs, **marks), root.path)
