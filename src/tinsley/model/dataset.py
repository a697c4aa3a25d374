"""A data set: observations, a prediction of them, and the noise that parts the two."""

import copy
import hashlib
import math
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Array, Floats, Indices, Mask, finite_floats, namespace
from tinsley.errors import InputError
from tinsley.model.components import Likelihood, Series, Setting, batch_size
from tinsley.model.expressions import Expression, rows_where
from tinsley.model.functions import FormulaLike, Native, as_formula
from tinsley.model.keys import At, Values, rows_of
from tinsley.model.nodes import FromFormula
from tinsley.model.reduction import Reduction
from tinsley.model.separation import Term, separate
from tinsley.stats.marginalisation import Linear, Marginalised, solve, template_of
from tinsley.stats.noise import Gaussian, Noise, sum_of_squares

_WORTH_REDUCING = 50  # observations


class Dataset(FromFormula, Likelihood):
    """Observations, a prediction of them, and their noise.

    `predict` is an expression over parameters and `columns`, or a function that returns one value
    an observation. The amplitudes in `linear` add to it and are integrated out exactly. `sources`
    may map each source to the rows that hold it, and `labels` says what each row measures.
    """

    def __init__(
        self,
        name: str,
        observed: ArrayLike,
        predict: FormulaLike,
        noise: Noise,
        *,
        columns: Mapping[str, ArrayLike] | None = None,
        linear: Mapping[str, Linear] | None = None,
        sources: Iterable[str] | Mapping[str, ArrayLike] = (),
        citation: str = "",
        labels: str | Sequence[str] = "",
    ) -> None:
        try:
            self.observed = np.atleast_1d(finite_floats(observed, "observed"))
            count = len(self.observed)
            if self.observed.ndim != 1 or not count:
                raise InputError("observed must be a list of one or more numbers.")
            if not isinstance(noise, Noise):
                raise InputError("noise must be a noise model, such as Gaussian(sigma=errors).")
            self.columns = {k: _column(k, column, count) for k, column in (columns or {}).items()}
            super().__init__(name, as_formula(predict, self.columns))
            self._scale = Expression(noise.scale, self.columns) if noise.scale else None
            if self._scale and not self._scale.needs:
                noise, self._scale = noise.scaled(np.broadcast_to(self._scale({})[0], count)), None
            self.scatter = noise.sized(count)
            """The noise without the linear amplitudes."""
            self.linear = {
                key: Linear(template_of(key, term, count), term.prior)
                for key, term in (linear or {}).items()
            }
            self.labels = np.broadcast_to(np.array(labels, dtype=str), count)
            held = sources if isinstance(sources, Mapping) else dict.fromkeys(sources, True)
            self._holders = {key: np.broadcast_to(rows, count) for key, rows in held.items()}
            self.citation = citation
            self.remarks: tuple[str, ...] = ()
            self._predicted: tuple[int, Indices | slice] = count, slice(None)
            self._sampled: dict[str, Floats] = {}
            self._series: dict[At, Series] = {}
            self._reduction: Reduction | None = None
            self._settle()
        except InputError as error:
            raise InputError(f"data set '{name}': {error}", about=name) from None

    def _settle(self) -> None:
        """Derive all that follows from the observations, the noise and the amplitudes."""
        self.size = count = len(self.observed)
        self.scatter.check(self.observed)
        self.noise = self.scatter
        self.standard = self.scatter.standard and self._scale is None
        self.needs = (
            *self.formula.needs,
            *self._sampled,
            *(self._scale.needs if self._scale else ()),
        )
        if self.linear:
            if self._scale or not isinstance(self.scatter, Gaussian):
                raise InputError(
                    "linear parameters can be integrated out only of Gaussian noise of known "
                    "size. Sample them instead."
                )
            self.noise = Marginalised(self.scatter, self.linear, count)
        used = [] if isinstance(self.formula, Native) else sorted(self.formula.used_columns)
        used += sorted(self._scale.used_columns) if self._scale else []
        self.amplitudes = tuple(self.linear)
        self.local_names = frozenset([*used, *self.linear])
        self.sources = frozenset(key for key, rows in self._holders.items() if rows.any())
        self.traits = replace(self.traits, width=self._predicted[0])
        digest = hashlib.sha256(
            f"{self.formula} {type(self.scatter).__name__} {self._scale}".encode()
        )
        digest.update(getattr(self.formula, "fingerprint", "").encode())
        for array in (self.observed, *self.columns.values(), *self.noise.describe()):
            digest.update(array.ravel("K").data)
        self.fingerprint = digest.hexdigest()
        self.observations = hashlib.sha256(self.observed.tobytes()).hexdigest()

    @property
    def abscissa(self) -> str | None:
        """The column that says where an observation is: z, or else the first."""
        return "z" if "z" in self.columns else next(iter(self.columns), None)

    def select(self, where: str | ArrayLike) -> Self:
        """A copy with the rows that meet a condition on the columns, or that a mask marks."""
        count = len(self.observed)
        try:
            rows = rows_where(where, self.columns, count) if isinstance(where, str) else where
            rows = np.asarray(rows)
            if rows.dtype != bool or rows.shape != (count,) or not rows.any():
                raise InputError(f"a selection is a condition, or {count} truths, not all false.")
            chosen = self if rows.all() else self._with_rows(rows)
        except InputError as error:
            raise InputError(f"data set '{self.name}': {error}", about=self.name) from None
        condition = f" by {where}" if isinstance(where, str) else ""
        return chosen.remarked(f"selected from {count}{condition}")

    def _with_rows(self, rows: Mask) -> Self:
        new = copy.copy(self)
        new.observed, new.labels = self.observed[rows], self.labels[rows]
        new.columns = {name: column[rows] for name, column in self.columns.items()}
        new._holders = {name: held[rows] for name, held in self._holders.items()}
        new.scatter = self.scatter.select(rows)
        new._scale = self._scale and Expression(self._scale.text, new.columns)
        templates = {name: np.asarray(term.template)[rows] for name, term in self.linear.items()}
        new.linear = {n: Linear(t, self.linear[n].prior) for n, t in templates.items() if t.any()}
        if isinstance(self.formula, Expression):
            FromFormula.__init__(new, self.name, Expression(self.formula.text, new.columns))
            new._predicted = len(new.observed), slice(None)
        else:
            length, kept = self._predicted
            new._predicted = length, np.arange(length)[kept][rows]
        new._settle()
        return new

    def with_observed(self, observed: ArrayLike) -> Self:
        """A copy with other observations."""
        new = copy.copy(self)
        new.observed = _column("observed", observed, len(self.observed))
        new._settle()
        return new

    def remarked(self, remark: str) -> Self:
        """A copy whose description says this too."""
        new = copy.copy(self)
        new.remarks += (remark,)
        return new

    def prepare(self, setting: Setting) -> "Dataset":
        """An amplitude that the user set is an ordinary parameter, and many rows are reduced."""
        new = copy.copy(self)
        if sampled := [name for name in self.linear if name in setting.given]:
            new._sampled = {name: np.asarray(self.linear[name].template) for name in sampled}
            new.linear = {n: term for n, term in self.linear.items() if n not in sampled}
            new._settle()
            new.fingerprint = self.fingerprint
        new.amplitudes = tuple(f"{self.name}.{n}" if n in setting.shared else n for n in new.linear)
        new._reduce(setting)
        return new

    def _reduce(self, setting: Setting) -> None:
        count, formula = len(self.observed), self.formula
        gaussian = self.scatter if isinstance(self.scatter, Gaussian) and self.standard else None
        if count < _WORTH_REDUCING or not (gaussian and isinstance(formula, Expression)):
            return
        tables = [need for need in self.needs if isinstance(need, At) and len(need.points) > 1]
        series = {table: found for table in tables if (found := setting.series(table))}
        terms = separate(formula, series, count)
        if terms is None:
            return
        terms += [Term(t[None], partial(_as_column, name)) for name, t in self._sampled.items()]
        if 2 * (sum(len(term.vectors) for term in terms) + len(self.linear)) > count:
            return
        self._series = series
        self._reduction = Reduction(self.observed, terms, gaussian, self.linear, [*series.values()])
        needs = [need for need in self.needs if need not in series]
        for part in series.values():
            needs += [part.nodes, *part.exact.needs]
            self.optional = {**self.optional, **part.exact.optional}
        self.needs = tuple(dict.fromkeys(needs))
        self.traits = replace(self.traits, width=self._reduction.size)

    def _predict(self, values: Values) -> tuple[Array, Array]:
        if self._series:
            values = {**values, **{at: s.exact(values)[at] for at, s in self._series.items()}}
        length, kept = self._predicted
        predicted, unphysical = self.compute(values, (length,))
        if predicted.shape[1] != length:
            predicted = namespace(predicted).repeat(predicted, length, axis=1)
        predicted = predicted[:, kept]
        for name, template in self._sampled.items():
            predicted = predicted + _as_column(name, values) * template
        return predicted, unphysical

    def predict(self, values: Values) -> Array:
        """The prediction at each point, (n, size), without the amplitudes that are integrated."""
        return self._predict(values)[0]

    def _solve_whole(self, values: Values) -> tuple[Array, Array]:
        predicted, unphysical = self._predict(values)
        if self._scale is None:
            result, amplitudes = solve(self.noise, self.observed, predicted)
            return namespace(result).where(unphysical, -math.inf, result), amplitudes
        scale, xp = self._size(values), namespace(predicted, *values.values())
        result = self.noise.log_likelihood(0 * self.observed, (predicted - self.observed) / scale)
        result = result - xp.mean(xp.log(scale), axis=1) * len(self.observed)
        impossible = unphysical | xp.any(scale <= 0, axis=1)
        return xp.where(impossible, -math.inf, result), predicted[:, :0]

    def _size(self, values: Values) -> Array:
        """What the noise is multiplied by at each point."""
        return np.ones((1, 1)) if self._scale is None else self._scale(values)

    def solve(self, values: Values) -> tuple[Array, Mapping[str, Array]]:
        if self._reduction is None:
            result, amplitudes = self._solve_whole(values)
        else:
            result, amplitudes, doubtful = self._reduction.solve(values)
            again, step = np.flatnonzero(doubtful), batch_size(4 * len(self.observed))
            for start in range(0, len(again), step):
                rows = again[start : start + step]
                result[rows], amplitudes[rows] = self._solve_whole(rows_of(values, rows))
        return result, {name: amplitudes[:, k] for k, name in enumerate(self.amplitudes)}

    def log_likelihood(self, values: Values) -> Array:
        return self.solve(values)[0]

    def recover(
        self, solved: Mapping[str, Floats], rng: np.random.Generator | None
    ) -> dict[str, Floats]:
        if not isinstance(self.noise, Marginalised):
            return {}
        found = self.noise.recover(np.column_stack([solved[n] for n in self.amplitudes]), rng)
        return dict(zip(self.amplitudes, np.ascontiguousarray(found.T), strict=True))

    def residuals(self, values: Values, observed: Floats | None = None) -> Array:
        """In independent units of σ, of shape (n, size). `observed` may have a row a point."""
        observed, scale = self.observed if observed is None else observed, self._size(values)
        return self.noise.residuals(observed / scale, self.predict(values) / scale)

    def chi2(self, values: Values) -> Array:
        """If the noise's size is a parameter, this includes the price of making it larger."""
        price = 2 * np.log(self._size(values)).mean(axis=1) * len(self.observed)
        return sum_of_squares(self.residuals(values)) + price

    def moments(self, values: Values) -> tuple[Floats, Floats]:
        """Each observation's mean, without the amplitudes that are integrated, and its error."""
        mean, error = self.noise.moments(self.predict(values))
        return mean, error * self._size(values)

    def project(self, values: Values) -> Array:
        """The prediction in units in which a change is as informative as its length."""
        if self._scale:
            raise InputError(
                f"a forecast does not apply to '{self.name}', whose noise is not known."
            )
        return self.noise.project(self.predict(values))

    def simulate(self, values: Values, rng: np.random.Generator) -> Floats:
        """Mock observations, one row for each point, with amplitudes drawn from their priors."""
        scale = self._size(values)
        return self.noise.simulate(self.predict(values) / scale, rng) * scale

    def observe(
        self, values: Values, amplitudes: Floats, rng: np.random.Generator | None
    ) -> Floats:
        """The same at these amplitudes, (n, amplitudes); with no `rng`, the mean."""
        templates = np.reshape(
            [term.template for term in self.linear.values()], (-1, len(self.observed))
        )
        scale = self._size(values)
        predicted = (self.predict(values) + amplitudes @ templates) / scale
        return scale * (
            self.scatter.simulate(predicted, rng) if rng else self.scatter.moments(predicted)[0]
        )

    def describe(self) -> str:
        parts = [f"{self.size} point{'s' * (self.size != 1)}", *self.remarks]
        parts.append(self.citation or str(self.formula))
        parts += [f"{type(self.scatter).__name__} noise"] * (
            type(self.scatter) is not Gaussian and not self.citation
        )
        parts += [f"sigma = {self._scale}"] * bool(self._scale)
        parts += [f"{name} integrated out, {term.prior}" for name, term in self.linear.items()]
        return "; ".join(parts)


def _as_column(name: str, values: Values) -> Array:
    return values[name][:, None]


def _column(name: str, values: ArrayLike, count: int) -> Floats:
    column = finite_floats(values, f"column '{name}'")
    if column.shape != (count,):
        raise InputError(f"column '{name}' has shape {column.shape}, for {count} observations.")
    return column
