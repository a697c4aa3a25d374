"""A component's inputs at the samples of a finished run: from its columns, or else its model."""

from collections.abc import Callable

import numpy as np

from tinsley.arrays import Array, Floats, Indices
from tinsley.errors import InputError
from tinsley.inference.executors import CHUNK
from tinsley.inference.result import Fit, posterior_of, with_emulators
from tinsley.model.components import Component, batch_size
from tinsley.model.keys import UNTRUSTED_SHARE, Values
from tinsley.posterior.formulas import lacking, stored_values
from tinsley.posterior.posterior import Posterior


def revisit(
    result: Fit | Posterior,
    component: Component,
    compute: Callable[[Values, int], Array],
    rows: Indices | None = None,
    unphysical: float = np.nan,
    width: int = 1,
    drawn: bool = True,
) -> Floats:
    """compute(values, count) at these samples, or at all, in batches. No likelihood is run.

    Rows that are `drawn` by their weights count equally.
    """
    posterior, result = posterior_of(result), with_emulators(result)
    chosen = np.arange(len(posterior)) if rows is None else rows
    missing = stored_values(posterior, component, slice(1))[1]
    if missing and not isinstance(result, Fit):
        raise lacking(posterior, component, missing[0])
    target = (
        result.model.theory_target(missing, component.name) if isinstance(result, Fit) else None
    )
    for name in target.prior.names if target else ():
        if name not in posterior:
            raise InputError(f"'{component.name}' depends on {name}, which the run did not sample.")
    step = min(
        CHUNK, batch_size(max(width, component.traits.width, target.traits.width if target else 1))
    )
    parts, past = [], []
    for start in range(0, len(chosen), step):
        batch = chosen[start : start + step]
        values = stored_values(posterior, component, batch)[0]
        lost: Array = np.zeros(len(batch), dtype=bool)
        if target and missing:
            x = np.array([posterior[name][batch] for name in target.prior.names])
            evaluation, found = target.run(x.reshape(-1, len(batch)).T)
            if (evaluation.log_prior == -np.inf).any():
                raise InputError("some samples lie outside this model's prior; is it their model?")
            values |= {need: found[need] for need in missing}
            past.append(evaluation.limits)
            lost = evaluation.unphysical(target.limits)
        with np.errstate(all="ignore"):
            parts.append(np.where(lost, unphysical, compute(values, len(batch)).T).T)
    if target and past:
        weights = np.ones(len(chosen)) if drawn and rows is not None else posterior.weights[chosen]
        for limit, share in zip(
            target.limits, np.average(np.vstack(past), 0, weights), strict=True
        ):
            if share > UNTRUSTED_SHARE and not limit.unphysical:
                raise InputError(
                    f"'{component.name}' cannot be computed: for {100 * share:.3g}% of the "
                    f"posterior, {limit.reason}."
                )
    return np.concatenate(parts)
