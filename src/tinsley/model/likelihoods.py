"""Likelihoods: a bare function, or a data set made of observations, a prediction and noise."""

import hashlib
import math
from collections.abc import Iterable, Mapping

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Array, Floats, finite_floats, namespace
from tinsley.errors import InputError
from tinsley.model.components import Likelihood
from tinsley.model.functions import FormulaLike, Function, as_formula
from tinsley.model.keys import Values
from tinsley.model.nodes import FromFormula
from tinsley.stats.marginalisation import Linear, Marginalised
from tinsley.stats.noise import Gaussian, Noise, sum_of_squares


class LogLikelihood(FromFormula, Likelihood):
    """A formula that gives ln L. It has no residuals, and its χ² is taken to be −2 ln L."""

    def __init__(self, name: str, formula: FormulaLike) -> None:
        super().__init__(name, as_formula(formula))
        if isinstance(self.formula, Function):
            self.fingerprint = self.formula.fingerprint

    def log_likelihood(self, values: Values) -> Array:
        result, unphysical = self.compute(values)
        return namespace(result).where(unphysical, -math.inf, result)

    def describe(self) -> str:
        return f"ln L = {self.formula}"


class Dataset(FromFormula, Likelihood):
    """Observations, a prediction of them, and the noise that parts the two.

    `predict` is an expression over parameters and `columns`, or a function that returns one value
    an observation. The amplitudes in `linear` add to it and are integrated out exactly.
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
        sources: Iterable[str] = (),
        citation: str = "",
    ) -> None:
        try:
            self.observed = np.atleast_1d(finite_floats(observed, "observed"))
            self.size = count = len(self.observed)
            if self.observed.ndim != 1 or not count:
                raise InputError("observed must be a list of one or more numbers.")
            table = {key: _column(key, column, count) for key, column in (columns or {}).items()}
            super().__init__(name, as_formula(predict, table))
            self.linear = dict(linear or {})
            self.noise = self._sized(noise, count)
        except InputError as error:
            raise InputError(f"data set '{name}': {error}", about=name) from None
        self.local_names = frozenset(table) | frozenset(self.linear)
        self.sources = frozenset(sources)
        self.citation = citation
        digest = hashlib.sha256(str(self.formula).encode())
        for array in (self.observed, *table.values(), *self.noise.describe()):
            digest.update(array.tobytes())
        self.fingerprint = digest.hexdigest()
        self.observations = hashlib.sha256(self.observed.tobytes()).hexdigest()

    def _sized(self, noise: Noise, count: int) -> Noise:
        if not hasattr(noise, "sized"):
            raise InputError("noise must be a noise model, such as Gaussian(sigma=errors).")
        if not self.linear:
            return noise.sized(count)
        if not isinstance(noise, Gaussian):
            raise InputError("linear parameters can be integrated out of Gaussian noise only.")
        return Marginalised(noise, self.linear, count)

    def _predict(self, values: Values) -> tuple[Array, Array]:
        predicted, unphysical = self.compute(values, self.observed.shape)
        if predicted.shape[1] != self.size:
            predicted = namespace(predicted).repeat(predicted, self.size, axis=1)
        return predicted, unphysical

    def predict(self, values: Values) -> Array:
        """The prediction at each point, of shape (n, size), without the linear amplitudes."""
        return self._predict(values)[0]

    def log_likelihood(self, values: Values) -> Array:
        predicted, unphysical = self._predict(values)
        result = self.noise.log_likelihood(self.observed, predicted)
        return namespace(result).where(unphysical, -math.inf, result)

    def residuals(self, values: Values) -> Array:
        """Residuals in independent units of σ, of shape (n, size)."""
        return self.noise.residuals(self.observed, self.predict(values))

    def chi2(self, values: Values) -> Array:
        return sum_of_squares(self.residuals(values))

    def simulate(self, values: Values, rng: np.random.Generator) -> Floats:
        """Mock observations, one row for each point."""
        return self.noise.simulate(self.predict(values), rng)

    def describe(self) -> str:
        parts = [f"{self.size} point{'s' * (self.size != 1)}", self.citation or str(self.formula)]
        parts += [f"{name} integrated out, {term.prior}" for name, term in self.linear.items()]
        return "; ".join(parts)


def _column(name: str, values: ArrayLike, count: int) -> Floats:
    column = finite_floats(values, f"column '{name}'")
    if column.shape != (count,):
        raise InputError(f"column '{name}' has shape {column.shape}, for {count} observations.")
    return column
