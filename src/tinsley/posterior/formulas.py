"""A user's formula at each sample of a posterior."""

from collections.abc import Mapping
from typing import TYPE_CHECKING

import numpy as np

from tinsley.arrays import Array, Floats, Indices
from tinsley.errors import EvaluationError, InputError, suggestion
from tinsley.model.components import Component
from tinsley.model.functions import FormulaLike, PointError, as_formula
from tinsley.model.keys import Key, Need, Values, name_of
from tinsley.model.nodes import FromFormula

if TYPE_CHECKING:
    from tinsley.posterior.posterior import Posterior


def stored_values(
    posterior: "Posterior", component: Component, rows: Indices | slice = slice(None)
) -> tuple[dict[Key, Array], list[Need]]:
    """What the posterior holds of all that a component reads, and the needs that it lacks."""
    values: dict[Key, Array] = {}
    for need in (*component.needs, *component.optional):
        if isinstance(need, str) and need in posterior:
            values[need] = posterior[need][rows]
        elif isinstance(need, str) and need in posterior.fixed:
            values[need] = np.array([posterior.fixed[need]])
    return values, [need for need in component.needs if need not in values]


def lacking(posterior: "Posterior", component: Component, need: Need) -> InputError:
    """The error for a need that the samples alone cannot meet."""
    name = name_of(need)
    hint = suggestion(name, posterior.names) if isinstance(need, str) else ""
    return InputError(
        f"'{component.name}' needs {name}, which the samples do not hold.{hint} What a theory "
        "computes needs the model too: use the result of fit(), or Fit(model, posterior)."
    )


def reader(formula: FormulaLike, columns: Mapping[str, Floats] | None = None) -> FromFormula:
    """The formula as a component."""
    return FromFormula(None, as_formula(formula, columns))


def computed(part: FromFormula, values: Values, shape: tuple[int, ...]) -> Floats:
    """Its results, of shape (points, *shape); NaN where it called a point unphysical."""
    try:
        with np.errstate(all="ignore"):
            result, unphysical = part.compute(values, shape[1:])
    except PointError as failure:
        error = failure.__cause__
        raise EvaluationError(f"'{part.name}' raised {type(error).__name__}: {error}") from error
    return np.where(unphysical, np.nan, np.broadcast_to(result, shape).T).T


def probability(posterior: "Posterior", condition: FormulaLike) -> tuple[float, float]:
    """The share of the posterior in which a condition holds, and its error."""
    part = reader(condition)
    values, missing = stored_values(posterior, part)
    if missing:
        raise lacking(posterior, part, missing[0])
    truth = computed(part, values, (len(posterior),))
    if not np.isin(truth, (0, 1)).all():
        raise InputError(f"'{part.name}' must be true or false at every sample, as 'w0 > -1' is.")
    share, error = posterior.weighting.mean(truth)
    # Where no sample falls, the share is known only to about one sample.
    return min(share, 1.0), max(error, 1 / max(posterior.record.effective_samples, 1.0))
