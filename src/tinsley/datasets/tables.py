"""A data set from a user's table."""

import os
from collections.abc import Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from tinsley.arrays import Floats, Mask
from tinsley.datasets.matrices import read_matrix
from tinsley.datasets.sheets import Sheet, read_sheet
from tinsley.errors import InputError, choose, nearest
from tinsley.model.dataset import Dataset
from tinsley.model.expressions import column_formula, names_in_text, rows_where
from tinsley.model.functions import FormulaLike, Function, as_formula
from tinsley.model.keys import name_of
from tinsley.model.point_process import PointProcess
from tinsley.stats.counts import Binomial, Exponential, Poisson
from tinsley.stats.marginalisation import Linear
from tinsley.stats.noise import Gaussian, Noise
from tinsley.stats.robust import Hartlap, SellentinHeavens, StudentT

NOISES: dict[str, tuple[Any, tuple[str, ...]]] = {
    "gaussian": (Gaussian, ("sigma", "covariance", "inverse_covariance")),
    "student_t": (StudentT, ("sigma", "dof")),
    "poisson": (Poisson, ()),
    "binomial": (Binomial, ("trials",)),
    "exponential": (Exponential, ()),
    "hartlap": (Hartlap, ("covariance", "simulations")),
    "sellentin_heavens": (SellentinHeavens, ("covariance", "simulations")),
}
MATRICES = ("covariance", "inverse_covariance")


def table_dataset(
    name: str,
    file: str | os.PathLike[str],
    *,
    observed: str,
    predict: FormulaLike,
    noise: str | Mapping[str, Mapping[str, Any]],
    where: str | None = None,
    columns: Sequence[str] | Mapping[str, str] | None = None,
    linear: Mapping[str, Linear] | None = None,
    decimal: str | None = None,
    citation: str = "",
    parameters: Collection[str] = (),
) -> Dataset:
    """Observations from a text, FITS or NumPy table, as an input file's `file:` entry gives them.

    `columns` lists the names of a table with no header, or maps new names to the header's.
    A name in `parameters` is never taken for a column that differs from it in letter case.
    """
    noise = {noise: {}} if isinstance(noise, str) else noise
    if not (isinstance(noise, Mapping) and len(noise) == 1):
        raise InputError("noise names one model, as in {'gaussian': {'sigma': 'y_err'}}.")
    if decimal not in (None, ".", ","):
        raise InputError(f"decimal is '.' or ',', not '{decimal}'.")
    [(kind, given)] = noise.items()
    family, keys = NOISES[choose(kind, NOISES, "noise")]
    arguments = {choose(key, keys, f"key of {kind} noise"): value for key, value in given.items()}
    if family is not Gaussian and (missing := [key for key in keys if key not in arguments]):
        raise InputError(f"{kind} noise needs {' and '.join(missing)}.")
    linear = dict(linear or {})
    formulas = [observed, where, *(v for k, v in arguments.items() if k not in MATRICES)]
    texts = [t for t in (*formulas, *(t.template for t in linear.values())) if isinstance(t, str)]
    reads = _names_read(predict) - {observed}
    renamed = dict(columns) if isinstance(columns, Mapping) else {}
    wanted = {*texts, *reads, *(name for text in texts for name in names_in_text(text))}
    anchors = {renamed.get(n, n) for n in (observed, *names_in_text(observed))}
    header = None if columns is None or renamed else list(columns)
    sheet = read_sheet(Path(file), anchors, {renamed.get(n, n) for n in wanted}, header, decimal)

    table = _Table(sheet, renamed, parameters)
    if where:
        table.rows = rows_where(where, table.read(names_in_text(where)), len(sheet.lines))
    made = table.noise(family, arguments)
    return Dataset(
        name,
        table.column(observed),
        predict,
        made,
        columns=table.read([*sorted(reads), *sorted(names_in_text(made.scale or ""))]),
        labels=observed,
        linear={key: Linear(table.column(t.template), t.prior) for key, t in linear.items()},
        citation=citation,
    ).remarked(sheet.path.name + (f" where {where}" if where else ""))


def table_events(
    name: str,
    file: str | os.PathLike[str],
    *,
    rate: FormulaLike,
    where: str | None = None,
    parameters: Collection[str] = (),
    **details: Any,
) -> PointProcess:
    """A point process whose events are the rows of a table. The rate's columns are their places."""
    reads, tested = _names_read(rate) - set(parameters), names_in_text(where or "")
    if not reads:
        raise InputError(
            "the rate reads no column. For a constant rate, give the count poisson noise."
        )
    sheet = read_sheet(Path(file), reads, tested)
    table = _Table(sheet, {}, parameters)
    if where:
        table.rows = rows_where(where, table.read(tested), len(sheet.lines))
    return PointProcess(name, table.read(sorted(reads)), rate, **details)


def _names_read(predict: FormulaLike) -> set[str]:
    if isinstance(predict, str):
        return names_in_text(predict)
    formula = as_formula(predict)
    return {*map(name_of, formula.needs), *(formula.optional if type(formula) is Function else ())}


class _Table:
    """The numbers of a sheet, under the names that formulas use, in the rows that are kept."""

    def __init__(self, sheet: Sheet, renamed: Mapping[str, str], taken: Collection[str]) -> None:
        self._sheet, self._renamed, self._taken = sheet, renamed, taken
        self.rows: Mask = np.ones(len(sheet.lines), dtype=bool)

    def _own(self, name: str) -> str | None:
        return self._renamed.get(name) or self._sheet.find(name, exact=name in self._taken)

    def read(self, names: Collection[str]) -> dict[str, Floats]:
        """Those of these names that are columns."""
        spellings = {name: own for name in names if (own := self._own(name))}
        found = self._sheet.numbers(spellings.values(), self.rows)
        return {name: found[own] for name, own in spellings.items()}

    def column(self, given: Any) -> Any:
        """Text is a column's name, or else an expression of columns."""
        if not isinstance(given, str):
            return given
        if own := self._renamed.get(given) or self._sheet.find(given):
            return self._sheet.numbers([own], self.rows)[own]
        names = names_in_text(given)
        found = self.read(names)
        # The sheet's own error lists its columns.
        self._sheet.numbers(sorted(names - found.keys()) if found else [given][: len(names)])
        return column_formula(given, found, int(self.rows.sum()))

    def _argument(self, key: str, given: Any) -> Any:
        """A sigma that reads parameters stays an expression."""
        if key == "sigma" and isinstance(given, str) and not self._own(given):
            others = {name for name in names_in_text(given) if not self._own(name)}
            # A lone name that is no known parameter is more likely a misspelt column.
            if others and (
                others <= set(self._taken)
                or (not self._taken and not nearest(given, self._sheet.header))
            ):
                return given
        return self.column(given)

    def noise(self, family: Any, arguments: Mapping[str, Any]) -> Noise:
        """A matrix is of all the rows, and the selection then applies to it."""
        if not arguments.keys() & MATRICES:
            return family(**{key: self._argument(key, value) for key, value in arguments.items()})
        count = len(self.rows)
        whole = family(
            **{
                key: read_matrix(Path(value), count) if isinstance(value, str | Path) else value
                for key, value in arguments.items()
            }
        ).sized(count)
        return whole if self.rows.all() else whole.select(self.rows)
