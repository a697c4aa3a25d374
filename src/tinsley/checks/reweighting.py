"""A posterior under more data or another prior, from the samples that it has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.checks.derived import Result
from tinsley.checks.revisiting import revisit
from tinsley.errors import InputError, TinsleyError
from tinsley.inference.effective_prior import effective_prior
from tinsley.inference.fit import refit
from tinsley.inference.optimum import maximise
from tinsley.inference.result import Fit, posterior_of
from tinsley.model.components import Likelihood
from tinsley.model.functions import FormulaLike
from tinsley.model.keys import Values
from tinsley.model.model import Model, as_tuple
from tinsley.model.nodes import Cut, PriorFactor
from tinsley.posterior.posterior import BestFit, Column, DataInfo, Estimate, Posterior
from tinsley.stats.priors import Prior, as_prior
from tinsley.stats.weights import effective_size, normalised, pareto_k

# Widths, unlike means, need weights of finite variance (Vehtari et al. 2024).
_HEAVIEST_TAIL = 0.5
_FEWEST_SAMPLES = 500
_EMPTY_EDGE = 0.01  # of the peak


class TooFar(TinsleyError, ValueError):
    """The samples do not cover the posterior that was asked for."""


def reweight(
    result: Result,
    add: Sequence[Likelihood] = (),
    *,
    priors: Mapping[str, object] | None = None,
    require: Sequence[FormulaLike] = (),
    old_priors: Mapping[str, object] | None = None,
) -> Result:
    """The posterior with more likelihoods, new priors on sampled parameters, or more cuts.

    If the samples do not cover it, a fit of built-in parts is run again; anything else raises
    TooFar. Samples with no model need the `old_priors` that the new ones replace.
    """
    add, require, priors = as_tuple(add), as_tuple(require), dict(priors or {})
    if not all(isinstance(part, Likelihood) for part in add):
        raise InputError("add takes data sets, such as dataset('shoes_h0'), or likelihoods.")
    if isinstance(result, Fit):
        return cast(Result, _from_fit(result, add, priors, require))
    changed = _from_samples(posterior_of(result), add, priors, require, old_priors or {})
    return cast(Result, changed)


def _from_fit(
    result: Fit,
    add: Sequence[Likelihood],
    priors: Mapping[str, object],
    require: Sequence[FormulaLike],
) -> Fit:
    old = result.model
    if any(as_prior(prior) is None for prior in priors.values()):
        raise InputError("priors takes priors; to fix or define a parameter, fit that model.")
    model = replace(
        old.with_priors(priors),
        likelihoods=(*old.likelihoods, *add),
        require=(*old.require, *require),
    )
    if set(model.target().prior.names) != set(old.target().prior.names):
        raise InputError("this changes which parameters are free, so build that model and fit it.")
    cheap = not model.target().traits.external
    try:
        return _from_model(result, model, cheap)
    except TooFar as reason:
        if not cheap:
            raise
        return refit(result, model, f"Fitted anew, not reweighted: {reason}")


def _from_model(result: Fit, model: Model, cheap: bool) -> Fit:
    posterior, prior = result.posterior, model.target().prior
    new = Fit(model, posterior)
    bounds = dict(zip(prior.names, map(tuple, prior.bounds.tolist()), strict=True))
    before = result.model.target().prior
    log_prior = prior.log_density(np.column_stack([posterior[name] for name in prior.names]))
    inside = np.flatnonzero(log_prior > -np.inf)
    same = (model.graph.free, model.require) == (result.model.graph.free, result.model.require)
    mass = Estimate(0.0, 0.0)
    if same:
        log_prior = posterior.log_prior
    elif len(inside):
        mass = effective_prior(model, np.random.default_rng(0), lambda _: None).log_mass
        log_prior[inside] += sum(_factor(new, f, inside) for f in model.factors) - mass.value
    ends = prior.bounds[[prior.names.index(name) for name in before.names]]
    if cheap and (np.clip(ends, *before.bounds.T[..., None]) != ends).any():
        raise TooFar("the new prior reaches where there are no samples.")
    added = model.prepared[len(result.model.prepared) :]
    changed = _reweighted(new, added, log_prior, bounds, mass.error)
    best = maximise(model).best_fit if cheap else changed.best_fit
    values = {name: best.values.get(name, math.nan) for name in changed.columns}
    provenance = {**posterior.provenance, "model": model.describe(), "input": {}}
    return Fit(
        model, replace(changed, best_fit=replace(best, values=values), provenance=provenance)
    )


def _from_samples(
    posterior: Posterior,
    add: Sequence[Likelihood],
    priors: Mapping[str, object],
    require: Sequence[FormulaLike],
    old_priors: Mapping[str, object],
) -> Posterior:
    for part in add:
        if part.name in posterior.data:
            raise InputError(f"the posterior already holds '{part.name}'.")
    log_prior, bounds = posterior.log_prior, {}
    for name, given in priors.items():
        new, old = as_prior(given), as_prior(old_priors.get(name))
        if not (isinstance(new, Prior) and isinstance(old, Prior)):
            raise InputError(f"'{name}' needs a prior in priors, and the one it had in old_priors.")
        if not np.isfinite(before := old.log_density(posterior[name])).all():
            raise InputError(f"some samples of '{name}' lie outside its old prior, {old}.")
        log_prior = log_prior + new.log_density(posterior[name]) - before
        bounds[posterior.own_name(name)] = new.bounds
    for condition in require:
        log_prior = log_prior + _factor(posterior, Cut(condition), None)
    changed = _reweighted(posterior, add, log_prior, bounds, 0.0)
    # Without the model, the normalisation of a changed prior is not known.
    return replace(changed, log_evidence=None) if priors or require else changed


def _factor(result: Fit | Posterior, factor: PriorFactor, rows: Indices | None) -> Floats:
    def compute(values: Values, count: int) -> Floats:
        return np.broadcast_to(factor.log_factor(values), count)

    return revisit(result, factor, compute, rows, unphysical=-np.inf)


def _reweighted(
    result: Fit | Posterior,
    add: Sequence[Likelihood],
    log_prior: Floats,
    bounds: Mapping[str, tuple[float, ...]],
    prior_error: float,
) -> Posterior:
    old, rng = posterior_of(result), np.random.default_rng(0)
    _check_edges(old, bounds)
    kept = np.flatnonzero((log_prior > -np.inf) & (old.weights > 0))
    if not len(kept):
        raise TooFar("the new prior allows none of the samples.")
    ratio, added = log_prior[kept] - old.log_prior[kept], {}
    amplitudes: dict[str, Floats] = {}
    for part in add:

        def compute(values: Values, count: int, part: Likelihood = part) -> Floats:
            term, solved = part.solve(values)
            return np.column_stack([np.broadcast_to(c, count) for c in (term, *solved.values())])

        added[part.name], *solved = revisit(result, part, compute, kept, unphysical=-np.inf).T
        amplitudes |= part.recover(dict(zip(part.amplitudes, solved, strict=True)), rng)
        ratio = ratio + added[part.name]
    if np.isnan(ratio).any():
        raise InputError("an added likelihood or cut is NaN at some samples.")
    if ratio.max() == -np.inf:
        raise TooFar("the new likelihood is zero at every sample.")
    weights = normalised(np.log(old.weights[kept]) + ratio)
    size = old.record.effective_samples * effective_size(weights) / effective_size(old.weights)
    tail = _checked_tail(weights, size)

    factors = np.zeros(len(old))
    factors[kept] = np.exp(ratio - ratio.max())
    mean, error = old.weighting.mean(factors)
    evidence = old.log_evidence and Estimate(
        old.log_evidence.value + float(ratio.max()) + math.log(mean),
        math.hypot(old.log_evidence.error, error / mean, prior_error),
    )
    live = weights > 0
    rows = kept[live]
    samples = {n: c[rows] for n, c in old.samples.items()} | {
        n: c[live] for n, c in amplitudes.items()
    }
    columns = {name: replace(column, equals_prior=False) for name, column in old.columns.items()}
    columns |= dict.fromkeys(amplitudes, Column(False))
    columns |= {name: columns[name].within(*ends) for name, ends in bounds.items()}
    top = int(np.argmax(old.log_posterior[rows] + ratio[live]))
    data = {**old.data, **{part.name: DataInfo.of(part) for part in add}}
    changes = [f"with {name}" for name in added] + ["to another prior"] * (
        log_prior is not old.log_prior
    )
    return replace(
        old,
        samples=samples,
        weights=weights[live],
        weight_kind="importance",
        blocks=None if old.blocks is None else old.blocks[rows],
        chains=None,
        log_likelihoods={n: c[rows] for n, c in old.log_likelihoods.items()}
        | {n: c[live] for n, c in added.items()},
        log_prior=log_prior[rows],
        columns=columns,
        data=data,
        log_evidence=evidence,
        best_fit=BestFit(
            {name: float(column[top]) for name, column in samples.items()},
            dict.fromkeys(data, math.nan),
            math.inf,
        ),
        record=replace(
            old.record,
            effective_samples=size,
            notes=[
                f"Reweighted {', '.join(changes)}; the weights' tail has Pareto k = {tail:.2f}."
            ],
            diagnostics={**old.record.diagnostics, "pareto_k": tail},
        ),
    )


def _check_edges(old: Posterior, bounds: Mapping[str, tuple[float, ...]]) -> None:
    """The weights cannot show what lies beyond the old prior."""
    for name, (low, high) in bounds.items():
        edges = old.columns[name].bounds
        wider = (low < edges[0], high > edges[1])
        if any(wider) and max(np.multiply(wider, old.marginal(name).edge_density)) > _EMPTY_EDGE:
            raise TooFar(f"{name} presses on an edge that the new prior moves outwards.")


def _checked_tail(weights: Floats, size: float) -> float:
    tail = pareto_k(weights)
    even = effective_size(weights) > 0.9 * len(weights)
    if (tail > _HEAVIEST_TAIL and not even) or size < _FEWEST_SAMPLES:
        raise TooFar(
            f"the new posterior is too far from the samples: {size:,.0f} effective ones remain, "
            f"and the weights' tail has Pareto k = {tail:.2f} (the limits are {_FEWEST_SAMPLES} "
            f"and {_HEAVIEST_TAIL})."
        )
    return tail
