"""A likelihood given as a bare formula."""

import math

from tinsley.arrays import Array, namespace
from tinsley.model.components import Likelihood
from tinsley.model.functions import FormulaLike, Function, as_formula
from tinsley.model.keys import Values
from tinsley.model.nodes import FromFormula


class LogLikelihood(FromFormula, Likelihood):
    """A formula that gives ln L. It has no residuals, and its χ² is taken to be −2 ln L."""

    gives_likelihoods = True

    def __init__(self, name: str, formula: FormulaLike) -> None:
        super().__init__(name, as_formula(formula))
        if isinstance(self.formula, Function):
            self.fingerprint = self.formula.fingerprint

    def log_likelihood(self, values: Values) -> Array:
        result, unphysical = self.compute(values)
        return namespace(result).where(unphysical, -math.inf, result)

    def describe(self) -> str:
        return f"ln L = {self.formula}"
