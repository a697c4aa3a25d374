"""An input file as a model and settings. docs/input-file.md describes the keys."""

import os
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from tinsley.config.document import Entry, claim, read_document
from tinsley.config.priors import FORMS, KINDS, read_prior
from tinsley.config.standard import cosmological_model
from tinsley.config.user_code import UserCode
from tinsley.cosmology.models import DARK_ENERGY
from tinsley.cosmology.quantities import QUANTITIES
from tinsley.datasets.catalogue import dataset
from tinsley.errors import InputError, choose
from tinsley.inference.methods import prepare
from tinsley.inference.settings import Settings
from tinsley.model.components import Likelihood
from tinsley.model.expressions import Expression
from tinsley.model.functions import Function
from tinsley.model.likelihoods import LogLikelihood
from tinsley.model.model import Model
from tinsley.model.nodes import Cut, PriorFactor

_TOP = ("cosmology", "data", "parameters", "require", "prior_factors", "derived", "sampler", "seed")
_SAMPLER = ("method", "ess", "max_calls", "covariance")
_DATA = ("name", "tracers", "python", "batched", "cost")
_HOMES = (
    dict.fromkeys(_TOP, "at the top level, not indented")
    | dict.fromkeys(_SAMPLER, "under sampler")
    | dict.fromkeys(_DATA, "in an entry of data")
    | dict.fromkeys(KINDS, "under a parameter's name, in parameters")
    | dict.fromkeys((name.lower() for name in QUANTITIES), "under parameters")
)


@dataclass(frozen=True)
class Job:
    """A model, how to fit it, and where both came from."""

    model: Model
    settings: Settings
    source: dict[str, Any] = field(default_factory=dict)


def read_input(path: str | os.PathLike[str]) -> Job:
    """Read and check an input file. Only its `python:` entries run code."""
    root, text = read_document(Path(path))
    reader = _Reader(root)
    try:
        model, settings = reader.model(), reader.settings()
        prepare(settings, model.target())
    except InputError as error:
        with reader.places.get(error.about or "", root).blamed():
            raise
    return Job(model, settings, {"file": Path(path).name, "text": text, "code": reader.code.hashes})


class _Reader:
    """Reads the sections, and remembers the line of each name for errors that come later."""

    def __init__(self, root: Entry) -> None:
        self.root = root
        self.sections = root.fields("the input file", _TOP, _HOMES)
        self.places: dict[str, Entry] = {}
        self.code = UserCode(root.path.parent)

    def _items(self, section: str) -> list[Entry]:
        return self.sections[section].items() if section in self.sections else []

    def _pairs(self, section: str) -> list[tuple[Entry, Entry]]:
        return self.sections[section].pairs(section) if section in self.sections else []

    def model(self) -> Model:
        cosmology = self.sections.get("cosmology")
        if cosmology and not cosmology.is_empty:
            with cosmology.blamed():
                name = choose(cosmology.text("cosmology"), DARK_ENERGY, "cosmology")
        else:
            name = None
        parameters = self._parameters()
        extras: dict[str, Any] = {
            "require": [self._cut(entry) for entry in self._items("require")],
            "prior_factors": [self._factor(entry) for entry in self._items("prior_factors")],
            "derived": self._derived(),
        }
        data = [
            likelihood for entry in self._items("data") for likelihood in self._data(entry, name)
        ]
        if not data:
            where = self.sections.get("data", self.root)
            raise where.error("there are no data. List some, as in data: [desi_dr2_bao].")
        if name is None:
            return Model(parameters, data, **extras)
        return cosmological_model(name, data, parameters, **extras)

    def _parameters(self) -> dict[Any, Any]:
        parameters: dict[Any, Any] = {}
        for key, entry in self._pairs("parameters"):
            parts = [part for item in key.items() for part in item.text("a name").split(",")]
            names = tuple(self._name(part.strip(), key) for part in parts or [""])
            what = f"parameter '{', '.join(names)}'"
            if entry.is_empty or entry.is_list:
                raise key.error(f"{what} has no prior. Write {FORMS}, or a number to fix it.")
            given: object
            if entry.is_mapping:
                given = read_prior(entry.fields(what, KINDS, _HOMES), entry, what)
            else:
                given = entry.formula(what)
            parameters[names if len(names) > 1 else names[0]] = given
        return parameters

    def _name(self, name: str, key: Entry) -> str:
        if name in _TOP:
            raise key.error(f"'{name}' is misplaced: it belongs {_HOMES[name]}.")
        with key.blamed():
            readable = name.isidentifier() and Expression(name).text == name
        if not readable:
            raise key.error(f"'{name}' cannot be a name: use letters, digits and underscores.")
        claim(self.places, name, key)
        return name

    def _derived(self) -> dict[str, Any]:
        return {
            self._name(key.text("a name"), key): entry.formula("a derived value")
            for key, entry in self._pairs("derived")
        }

    def _cut(self, entry: Entry) -> str:
        with entry.blamed():
            name = Cut(entry.text("a cut")).name
        self.places.setdefault(name, entry)
        return name

    def _factor(self, entry: Entry) -> PriorFactor:
        what = "a prior factor"
        given = entry.fields(what, ("quantity", "log_density", *KINDS))
        with entry.blamed():
            if given.keys() == {"log_density"}:
                factor = PriorFactor(given["log_density"].text("log_density"))
            elif "quantity" in given and "log_density" not in given:
                quantity = given.pop("quantity").text("quantity")
                factor = PriorFactor(quantity, read_prior(given, entry, what))
            else:
                raise InputError(f"{what} has a quantity and a prior, or a log_density alone.")
        self.places.setdefault(factor.name, entry)
        return factor

    def _data(self, entry: Entry, cosmology: str | None) -> list[Likelihood]:
        given = entry.fields("a data entry", _DATA, _HOMES) if entry.is_mapping else {"name": entry}
        found: list[Likelihood]
        with entry.blamed():
            if "python" in given:
                found = [self._python(given)]
            elif "name" in given and given.keys() <= {"name", "tracers"}:
                found = _built_in(given)
                if cosmology is None:
                    raise InputError(
                        f"{found[0].name} needs a cosmology. Add a line such as 'cosmology: lcdm'."
                    )
            else:
                raise InputError("a data entry needs the name of a built-in set, or python.")
        self.places |= {likelihood.name: entry for likelihood in found}
        return found

    def _python(self, given: dict[str, Entry]) -> Likelihood:
        if "tracers" in given:
            raise given["tracers"].error("tracers belongs to the built-in BAO data, not to python.")
        with given["python"].blamed():
            function, fingerprint = self.code.function(given["python"].text("python"))
        batched = "batched" in given and given["batched"].boolean("batched")
        formula = Function(
            function,
            batched=batched,
            cost=given["cost"].number("cost") if "cost" in given else None,
        )
        name = given["name"].text("name") if "name" in given else formula.name
        likelihood = LogLikelihood(name, formula)
        likelihood.fingerprint = fingerprint
        likelihood.sources = frozenset([f"the function {formula.name} ({fingerprint[:8]})"])
        return likelihood

    def settings(self) -> Settings:
        given: dict[str, Entry] = {}
        if sampler := self.sections.get("sampler"):
            named = not (sampler.is_mapping or sampler.is_empty)
            given = {"method": sampler} if named else sampler.fields("sampler", _SAMPLER, _HOMES)
        if "seed" in self.sections:
            given["seed"] = self.sections["seed"]
        values: dict[str, Any] = {}
        for name in (*_SAMPLER, "seed"):
            if name in given and not given[name].is_empty:
                values[name] = _setting(name, given[name])
                self.places.setdefault(name, given[name])
                with given[name].blamed():
                    Settings(**values)
        return Settings(**values)


def _setting(name: str, entry: Entry) -> object:
    if name == "covariance":
        rows: dict[str, Entry] = {}
        for key, row in entry.pairs(name):
            claim(rows, key.text("a name"), row)
        return {key: [item.number(name) for item in row.items()] for key, row in rows.items()}
    text = entry.text(name)
    if name == "method":
        return text
    # As an integer, a large seed keeps all its digits.
    return int(text) if text.isascii() and text.isdigit() and len(text) < 30 else entry.number(name)


def _built_in(given: dict[str, Entry]) -> list[Likelihood]:
    options = {}
    if "tracers" in given:
        options["tracers"] = [
            part.strip()
            for item in given["tracers"].items()
            for part in item.text("a tracer").split(",")
        ]
    return [dataset(name, **options) for name in given["name"].text("a data set").split(",")]
