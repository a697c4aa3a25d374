"""The entries of an input file's `data`: built-in sets, tables, BAO files and functions."""

from collections.abc import Collection
from pathlib import Path
from typing import Any

from tinsley.config.document import Entry
from tinsley.config.priors import KINDS, read_prior
from tinsley.config.user_code import UserCode
from tinsley.datasets.bao import bao_dataset
from tinsley.datasets.catalogue import dataset
from tinsley.datasets.tables import MATRICES, NOISES, table_dataset, table_events
from tinsley.errors import InputError, choose
from tinsley.model.components import Likelihood
from tinsley.model.functions import FormulaLike, Function
from tinsley.model.likelihoods import LogLikelihood
from tinsley.stats.marginalisation import Linear

# The key that marks each form of entry, and the others that it may have.
_FORMS = {
    "python": ("name", "batched", "cost"),
    "log_likelihood": ("name",),
    "cobaya": ("name", "options"),
    "file": (
        *("name", "observed", "predict", "noise", "where"),
        *("columns", "linear", "decimal", "citation"),
    ),
    "bao": ("name", "noise", "r_fid", "where", "citation"),
    "events": ("name", "rate", "over", "expected", "where", "citation"),
    "name": ("tracers", "where"),
}
KEYS = tuple(dict.fromkeys(key for form, keys in _FORMS.items() for key in (form, *keys)))


class DataReader:
    """`parameters` are the names that a table's columns must not be mistaken for."""

    def __init__(self, code: UserCode, folder: Path, parameters: Collection[str]) -> None:
        self._code, self._folder, self._parameters = code, folder, parameters

    def read(self, given: dict[str, Entry]) -> list[Likelihood]:
        """The likelihoods of one entry."""
        form = next((form for form in _FORMS if form in given), None)
        if form is None:
            raise InputError(
                "a data entry needs the name of a built-in set, file, bao, events, "
                "log_likelihood, python or cobaya."
            )
        for key in given.keys() - {form, *_FORMS[form]}:
            homes = " or ".join(_named(other) for other, keys in _FORMS.items() if key in keys)
            belongs = f"belongs with {homes}, not" if homes else "cannot go"
            raise given[key].error(f"{key} {belongs} with {_named(form)}.")
        texts: dict[str, Any] = {
            key: given[key].text(key)
            for key in ("name", "where", "citation", "observed", "decimal")
            if key in given
        }
        if form == "name":
            return _built_in(given, texts)
        if form == "python":
            return [self._python(given)]
        if form == "log_likelihood":
            return [LogLikelihood(texts.get("name", "likelihood"), given[form].text(form))]
        if form == "cobaya":
            from tinsley.interop.cobaya_likelihood import cobaya_likelihood

            self._code.check_trusted()
            options = (
                {k.text("a key"): v.plain() for k, v in given["options"].pairs("options")}
                if "options" in given
                else {}
            )
            return [cobaya_likelihood(given[form].text(form), **texts | options)]
        path = self._path(given[form], form)
        texts.setdefault("name", path.stem)
        return [
            {"file": self._table, "bao": self._bao, "events": self._events}[form](
                path, given, texts
            )
        ]

    def _path(self, entry: Entry, what: str) -> Path:
        return self._folder / Path(entry.text(what).replace("\\", "/")).expanduser()

    def _function(self, given: dict[str, Entry]) -> Function:
        with given["python"].blamed():
            function, fingerprint = self._code.function(given["python"].text("python"))
        formula = Function(
            function,
            batched="batched" in given and given["batched"].boolean("batched"),
            cost=given["cost"].number("cost") if "cost" in given else None,
        )
        formula.fingerprint = fingerprint
        return formula

    def formula(self, entry: Entry, what: str) -> FormulaLike:
        """An expression, or {python: file.py:function}."""
        if not entry.is_mapping:
            return entry.text(what)
        given = entry.fields(what, ("python", "batched", "cost"))
        if "python" not in given:
            raise entry.error(f"{what} is an expression, or {{python: file.py:function}}.")
        return self._function(given)

    def _python(self, given: dict[str, Entry]) -> Likelihood:
        formula = self._function(given)
        name = given["name"].text("name") if "name" in given else formula.name
        likelihood = LogLikelihood(name, formula)
        likelihood.sources = frozenset([f"the function {formula.name} ({formula.fingerprint[:8]})"])
        return likelihood

    def _noise(self, entry: Entry) -> dict[str, dict[str, Any]]:
        if not entry.is_mapping:
            with entry.blamed():
                return {choose(entry.text("noise"), NOISES, "noise"): {}}
        kinds = entry.fields("noise", NOISES)
        if len(kinds) != 1:
            raise entry.error("noise names one model, as in {gaussian: {sigma: y_err}}.")
        [(kind, arguments)] = kinds.items()
        return {
            kind: {
                key: self._path(value, key) if key in MATRICES else value.formula(key)
                for key, value in arguments.fields(f"{kind} noise", NOISES[kind][1]).items()
            }
        }

    def _table(self, path: Path, given: dict[str, Entry], texts: dict[str, Any]) -> Likelihood:
        if missing := [key for key in ("observed", "predict", "noise") if key not in given]:
            raise InputError(f"a table needs {' and '.join(missing)} too.")
        if entry := given.get("columns"):
            texts["columns"] = (
                {new.text("a name"): old.text("a column") for new, old in entry.pairs("columns")}
                if entry.is_mapping
                else _listed(entry, "a column")
            )
        pairs = given["linear"].pairs("linear") if "linear" in given else []
        linear = {key.text("a name"): _linear(entry) for key, entry in pairs}
        if len(linear) < len(pairs):
            raise given["linear"].error("a name is given twice under linear.")
        return table_dataset(
            file=path,
            predict=self.formula(given["predict"], "predict"),
            noise=self._noise(given["noise"]),
            linear=linear,
            parameters=self._parameters,
            **texts,
        )

    def _events(self, path: Path, given: dict[str, Entry], texts: dict[str, Any]) -> Likelihood:
        if "rate" not in given:
            raise InputError("events need a rate too.")
        texts |= {
            key: self.formula(given[key], key) for key in ("rate", "expected") if key in given
        }
        if "over" in given:
            texts["over"] = [item.number("over") for item in given["over"].items()]
        return table_events(file=path, parameters=self._parameters, **texts)

    def _bao(self, path: Path, given: dict[str, Entry], texts: dict[str, Any]) -> Likelihood:
        if "noise" in given:
            matrices = self._noise(given["noise"]).get("gaussian", {})
            if not matrices or matrices.keys() - MATRICES:
                raise given["noise"].error("BAO take {gaussian: {covariance: FILE}}.")
            texts |= matrices
        if "r_fid" in given:
            texts["r_fid"] = given["r_fid"].number("r_fid")
        return bao_dataset(file=path, **texts)


def _named(form: str) -> str:
    return "a built-in data set" if form == "name" else form


def _listed(entry: Entry, what: str) -> list[str]:
    return [part.strip() for item in entry.items() for part in item.text(what).split(",")]


def _linear(entry: Entry) -> Linear:
    what = "a linear parameter"
    given = entry.fields(what, ("template", *KINDS))
    template: Any = given.pop("template").formula("template") if "template" in given else 1.0
    prior: Any = read_prior(given, entry, what)
    with entry.blamed():
        return Linear(template, prior)


def _built_in(given: dict[str, Entry], texts: dict[str, Any]) -> list[Likelihood]:
    if "tracers" in given:
        texts["tracers"] = _listed(given["tracers"], "a tracer")
    return [dataset(name, **texts) for name in texts.pop("name").split(",")]
