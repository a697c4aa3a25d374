"""An input file as a model and settings. docs/input-file.md describes the keys."""

import json
import os
from dataclasses import dataclass, field, fields, replace
from pathlib import Path
from typing import Any

from tinsley.config.data_entries import KEYS, DataReader
from tinsley.config.document import Entry, claim, parse_document, read_document
from tinsley.config.priors import FORMS, KINDS, read_prior
from tinsley.config.standard import cosmological_model
from tinsley.config.user_code import UserCode
from tinsley.cosmology.background import Background
from tinsley.cosmology.boltzmann import Boltzmann, code_of
from tinsley.cosmology.kinematics import DarkEnergyState
from tinsley.cosmology.models import KINDS as COSMOLOGIES
from tinsley.cosmology.models import Cosmology, expansion_of
from tinsley.cosmology.quantities import QUANTITIES
from tinsley.datasets.catalogue import CATALOGUE
from tinsley.errors import InputError, choose
from tinsley.inference.methods import prepare
from tinsley.inference.settings import Settings
from tinsley.model.components import Likelihood
from tinsley.model.expressions import Expression
from tinsley.model.mocks import mock
from tinsley.model.model import Model
from tinsley.model.nodes import Cut, PriorFactor

TOP = (
    "cosmology",
    "boltzmann",
    "data",
    "parameters",
    "require",
    "prior_factors",
    "derived",
    "labels",
    "mock",
    "sampler",
    "seed",
)
UNCONVERTED = "unconverted"
_SAMPLER = tuple(setting.name for setting in fields(Settings) if setting.name != "seed")
_HOMES = (
    dict.fromkeys(TOP, "at the top level, not indented")
    | dict.fromkeys(_SAMPLER, "under sampler")
    | dict.fromkeys(KEYS, "in an entry of data")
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
    return job_of(*read_document(Path(path)), trusted=True)


def read_cobaya(path: Path) -> Job:
    """The job of a Cobaya input, whose code this runs."""
    text = f"cobaya: {json.dumps(path.name)}\n"
    job = job_of(*parse_document(text.encode(), path), trusted=True)
    return replace(job, source=job.source | {"cobaya": True})


def read_stored(text: str, path: Path) -> Job:
    """The input that a run holds, as if it were at `path`. Nothing in it may run code."""
    return job_of(*parse_document(text.encode(), path), trusted=False)


def job_of(root: Entry, text: str, trusted: bool) -> Job:
    """The job of a document. Unless it is `trusted`, it may not name Python code."""
    reader = _Reader(root, trusted)
    try:
        model, settings = reader.model(), reader.settings()
        prepare(settings, model.target())
    except InputError as error:
        with reader.places.get(error.about or "", root).blamed():
            raise
    place = {"file": root.path.name, "folder": str(root.path.absolute().parent)}
    return Job(model, settings, {**place, "text": text, "code": reader.code.hashes})


class _Reader:
    """Reads the sections, and remembers the line of each name for errors that come later."""

    def __init__(self, root: Entry, trusted: bool) -> None:
        self.root = root
        keys = {key.text("a key"): key for key, _ in root.pairs("the input file")}
        if "likelihood" in keys and "params" in keys:
            raise keys["likelihood"].error(
                "this is an input of Cobaya. 'tinsley convert' translates it, and "
                "'tinsley run --cobaya' runs its code as it is."
            )
        self.sections = root.fields("the input file", (*TOP, "cobaya", UNCONVERTED), _HOMES)
        self.places: dict[str, Entry] = {}
        self.code = UserCode(root.path.parent, trusted)

    def _items(self, section: str) -> list[Entry]:
        return self.sections[section].items() if section in self.sections else []

    def _pairs(self, section: str) -> list[tuple[Entry, Entry]]:
        return self.sections[section].pairs(section) if section in self.sections else []

    def model(self) -> Model:
        if entry := self.sections.get(UNCONVERTED):
            raise entry.error(
                "the converter left these parts out, so this is another model. Add them or choose "
                f"to do without, and then delete '{UNCONVERTED}'."
            )
        if entry := self.sections.get("cobaya"):
            return self._through_cobaya(entry)
        parameters = self._parameters(DataReader(self.code, self.root.path.parent, ()))
        reader = DataReader(self.code, self.root.path.parent, {*self.places, *QUANTITIES})
        cosmology = self._cosmology(reader)
        extras: dict[str, Any] = {
            "require": [self._cut(entry) for entry in self._items("require")],
            "prior_factors": [self._factor(entry) for entry in self._items("prior_factors")],
            "derived": self._derived(),
            "labels": {key.text("a name"): e.text("a label") for key, e in self._pairs("labels")},
        }
        data = [
            likelihood
            for entry in self._items("data")
            for likelihood in self._data(entry, reader, cosmology is not None)
        ]
        if not data:
            where = self.sections.get("data", self.root)
            raise where.error("there are no data. List some, as in data: [desi_dr2_bao].")
        if entry := self.sections.get("boltzmann"):
            if cosmology is None:
                raise entry.error("boltzmann needs a cosmology.")
            extras["boltzmann"], self.places[Boltzmann.name] = entry.plain(), entry
            with entry.blamed():
                code_of(extras["boltzmann"])
        if cosmology is None:
            return self._mock(Model(parameters, data, **extras))
        return self._mock(cosmological_model(cosmology, data, parameters, **extras))

    def _through_cobaya(self, entry: Entry) -> Model:
        from tinsley.interop.cobaya_model import cobaya_model

        for key in self.sections.keys() - {"cobaya", "sampler", "seed"}:
            raise self.sections[key].error(
                f"with cobaya the model is all in its file, so {key} cannot go here."
            )
        with entry.blamed():
            self.code.check_trusted()
            return cobaya_model(self.root.path.parent / Path(entry.text("cobaya")).expanduser())

    def _parameters(self, reader: DataReader) -> dict[Any, Any]:
        parameters: dict[Any, Any] = {}
        for key, entry in self._pairs("parameters"):
            parts = [part for item in key.items() for part in item.text("a name").split(",")]
            names = tuple(self._name(part.strip(), key) for part in parts or [""])
            what = f"parameter '{', '.join(names)}'"
            if entry.is_empty or entry.is_list:
                raise key.error(f"{what} has no prior. Write {FORMS}, or a number to fix it.")
            given: object
            if entry.is_mapping and "python" in (
                k.text("a key").lower() for k, _ in entry.pairs(what)
            ):
                given = reader.formula(entry, what)
            elif entry.is_mapping:
                given = read_prior(entry.fields(what, KINDS, _HOMES), entry, what)
            else:
                given = entry.formula(what)
            parameters[names if len(names) > 1 else names[0]] = given
        return parameters

    def _name(self, name: str, key: Entry) -> str:
        if name in TOP:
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

    def _data(self, entry: Entry, reader: DataReader, cosmological: bool) -> list[Likelihood]:
        given = entry.fields("a data entry", KEYS, _HOMES) if entry.is_mapping else {"name": entry}
        with entry.blamed():
            if (
                not cosmological
                and given.keys().isdisjoint(
                    {"python", "file", "events", "cobaya", "log_likelihood"}
                )
                and "name" in given
            ):
                name = given["name"].text("a data set").split(",")[0]
                name = name if "bao" in given else choose(name, CATALOGUE, "data set")
                raise InputError(f"{name} needs a cosmology. Add a line such as 'cosmology: lcdm'.")
            found = reader.read(given)
        self.places |= {likelihood.name: entry for likelihood in found}
        return found

    def _cosmology(self, reader: DataReader) -> Cosmology | None:
        entry = self.sections.get("cosmology")
        if entry is None or entry.is_empty:
            return None
        cosmology: Cosmology
        if entry.is_mapping:
            cosmology = {
                kind: [item.number("a redshift") for item in given.items()]
                if kind == "w_bins"
                else reader.formula(given, kind)
                for kind, given in entry.fields("cosmology", COSMOLOGIES, _HOMES).items()
            }
        else:
            cosmology = entry.text("cosmology")
        with entry.blamed():
            expansion_of(cosmology)
        self.places |= dict.fromkeys([Background.name, DarkEnergyState.name], entry)
        return cosmology

    def _mock(self, model: Model) -> Model:
        entry = self.sections.get("mock")
        if entry is None:
            return model
        given = entry.fields("mock", ("truth", "seed", "noise"))
        truth: dict[str, Entry] = {}
        for key, value in given["truth"].pairs("truth") if "truth" in given else ():
            claim(truth, key.text("a name"), value)
        noise = "noise" not in given or given["noise"].boolean("noise")
        if noise and "seed" not in given:
            raise entry.error("a mock needs its own seed, or noise: false.")
        with entry.blamed():
            seed = Settings(seed=_setting("seed", given["seed"])).seed if noise else None
            return mock(model, {n: v.number(n) for n, v in truth.items()}, seed=seed, noise=noise)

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


def _setting(name: str, entry: Entry) -> Any:
    if name == "covariance":
        rows: dict[str, Entry] = {}
        for key, row in entry.pairs(name):
            claim(rows, key.text("a name"), row)
        return {key: [item.number(name) for item in row.items()] for key, row in rows.items()}
    text = entry.text(name)
    if name in ("method", "emulate", "on_crash"):
        return text
    # As an integer, a large seed keeps all its digits.
    return int(text) if text.isascii() and text.isdigit() and len(text) < 30 else entry.number(name)
