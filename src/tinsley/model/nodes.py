"""The nodes that formulas make: definitions, hard cuts and extra prior factors."""

import math
from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tinsley.arrays import Array, namespace
from tinsley.errors import InputError
from tinsley.model.components import Component, Node
from tinsley.model.expressions import Expression
from tinsley.model.functions import Formula, FormulaLike, Function, as_formula
from tinsley.model.keys import Key, Limit, Values
from tinsley.stats.priors import as_prior


class FromFormula(Component):
    """A component that takes its needs and traits from one formula."""

    def __init__(self, name: str | None, formula: Formula) -> None:
        self.name = str(formula) if name is None else name
        self.formula = formula
        self.needs = formula.needs
        if isinstance(formula, Function):
            self.optional, self.traits = formula.optional, formula.traits

    def compute(self, values: Values, shape: tuple[int, ...] = ()) -> tuple[Array, Array]:
        """The formula's results, and the points that it called unphysical."""
        if isinstance(self.formula, Function):
            return self.formula.evaluate(values, shape)
        return self.formula(values), np.zeros(1, dtype=bool)


class Definition(FromFormula, Node):
    """One quantity as a formula of others."""

    def __init__(self, name: str, formula: FormulaLike) -> None:
        super().__init__(name, as_formula(formula))
        self.provides = (name,)
        if isinstance(self.formula, Function) and self.formula.cost is None:
            # A function that feeds others is a theory, and a theory is usually the slow part.
            self.traits = replace(self.traits, cost=100 * self.traits.cost)
        self.limits = (Limit(f"'{name}' called the point unphysical", unphysical=True),)

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        result, unphysical = self.compute(values)
        return {self.name: result, self.limits[0]: unphysical}


class PriorFactor(FromFormula):
    """A factor that multiplies the prior, which is then renormalised.

    With `prior` it is that density at the formula's value; without, the formula gives its log.
    """

    def __init__(self, formula: FormulaLike, prior: object = None) -> None:
        parsed = as_formula(formula)
        self.prior = as_prior(prior)
        if prior is not None and (self.prior is None or self.prior.size != 1):
            raise InputError(f"the prior factor on '{parsed}' needs a prior of one parameter.")
        if isinstance(parsed, Expression) and parsed.is_condition:
            raise InputError(f"'{parsed}' is a condition: list it under require.")
        super().__init__(f"{parsed} ~ {self.prior}" if self.prior else f"exp({parsed})", parsed)

    def log_factor(self, values: Values) -> Array:
        """ln of the factor at each point."""
        result, unphysical = self.compute(values)
        xp = namespace(result)
        if self.prior:
            result = xp.where(xp.isnan(result), math.nan, self.prior.log_density(result))
        return xp.where(unphysical, -math.inf, result)


class Cut(PriorFactor):
    """A condition outside which the prior is zero."""

    def __init__(self, condition: FormulaLike) -> None:
        parsed = as_formula(condition)
        if isinstance(parsed, Expression) and not parsed.is_condition:
            raise InputError(f"the cut '{parsed}' must be a condition, such as '{parsed} > 0'.")
        FromFormula.__init__(self, None, parsed)

    def log_factor(self, values: Values) -> Array:
        truth, _ = self.compute(values)
        xp = namespace(truth)
        if xp is np and ((truth != 0) & (truth != 1) & ~np.isnan(truth)).any():
            raise TypeError("a cut must return True or False")
        return xp.where(truth == 0, -math.inf, truth - 1)
