"""Quantities and functions that were not asked for before the run."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import TypeVar, cast

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Floats, finite_floats
from tinsley.checks.revisiting import revisit
from tinsley.errors import InputError
from tinsley.inference.result import Fit, posterior_of
from tinsley.model.functions import FormulaLike
from tinsley.posterior.formulas import computed, reader
from tinsley.posterior.marginals import LEVELS, as_share
from tinsley.posterior.posterior import Column, Posterior
from tinsley.stats.weights import resample

Result = TypeVar("Result", bound=Fit | Posterior)

_BAND_SAMPLES = 20_000
MAX_BAND_POINTS = 2000


def with_posterior(result: Result, posterior: Posterior) -> Result:
    """A result of the same kind."""
    return cast(Result, Fit(result.model, posterior) if isinstance(result, Fit) else posterior)


def derive(result: Result, formulas: Mapping[str, FormulaLike]) -> Result:
    """A copy with more columns. Each formula may use those before it."""
    for name, formula in formulas.items():
        posterior, part = posterior_of(result), reader(formula)
        if name in posterior or name in posterior.fixed:
            raise InputError(f"the posterior already has '{name}'.", name)
        best = {key: np.array([value]) for key, value in posterior.best_fit.values.items()}
        peak = with_posterior(result, replace(posterior, samples=best, weights=np.ones(1)))
        column = revisit(result, part, lambda values, n: computed(part, values, (n,)))  # noqa: B023
        try:
            [value] = revisit(peak, part, lambda values, n: computed(part, values, (n,)))  # noqa: B023
        except InputError:  # the best fit alone is out of a theory's range
            value = np.nan
        known = result.model.quantity(name) if isinstance(result, Fit) else None
        changed = replace(
            posterior,
            samples={**posterior.samples, name: column},
            columns={**posterior.columns, name: Column.described(False, known)},
            best_fit=replace(
                posterior.best_fit, values={**posterior.best_fit.values, name: float(value)}
            ),
        )
        result = with_posterior(result, changed)
    return result


@dataclass(frozen=True, eq=False)
class Band:
    """At each of `points`, the median of a function and its equal-tail `intervals` (low, high)."""

    formula: str
    variable: str
    points: Floats
    median: Floats
    intervals: dict[float, tuple[Floats, Floats]]


def band(
    result: Fit | Posterior,
    formula: FormulaLike,
    levels: Sequence[float] = LEVELS,
    **variable: ArrayLike,
) -> Band:
    """The credible band of a formula in one variable, as in band(fit, "H(z)", z=redshifts)."""
    if len(variable) != 1:
        raise InputError("a band takes one variable with its points, such as z=[0, 0.5, 1].")
    [(name, given)] = variable.items()
    points = np.ravel(finite_floats(given, name))
    if not 0 < len(points) <= MAX_BAND_POINTS:
        raise InputError(f"a band takes from 1 to {MAX_BAND_POINTS} points.")
    posterior, part = posterior_of(result), reader(formula, {name: points})
    if name in posterior:
        raise InputError(f"'{name}' is a parameter; give the band's variable another name.")
    drawn = resample(posterior.weights, _BAND_SAMPLES, np.random.default_rng(0))
    rows, again = np.unique(drawn, return_inverse=True)
    curves = revisit(result, part, lambda values, n: computed(part, values, (n, len(points))), rows)
    if np.isnan(curves).any():
        missing = np.isnan(curves)[again].mean(axis=0)
        raise InputError(
            f"'{part.name}' is not defined at {name} = {points[missing.argmax()]:g} for "
            f"{100 * missing.max():.2g}% of the posterior."
        )
    ordered = np.sort(curves.T[:, again], axis=1)

    def at(share: float) -> Floats:
        return ordered[:, min(int(share * _BAND_SAMPLES), _BAND_SAMPLES - 1)].copy()

    ends = {
        level: (at(0.5 - as_share(level) / 2), at(0.5 + as_share(level) / 2)) for level in levels
    }
    return Band(part.name, name, points, at(0.5), ends)
