"""A posterior under more data or another prior, from the samples that it has."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import cast

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.checks.derived import Result
from tinsley.checks.revisiting import revisit
from tinsley.errors import InputError, TinsleyError, suggestion
from tinsley.inference.assembly import described
from tinsley.inference.effective_prior import effective_prior
from tinsley.inference.fit import refit, tell_faults
from tinsley.inference.optimum import best_fit_near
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
    without: Sequence[str] = (),
    priors: Mapping[str, object] | None = None,
    require: Sequence[FormulaLike] = (),
    old_priors: Mapping[str, object] | None = None,
) -> Result:
    """The posterior with more or fewer likelihoods, new priors on sampled parameters, or more cuts.

    If the samples do not cover it, a fit of built-in parts is run again; anything else raises
    TooFar. Samples with no model need the `old_priors` that the new ones replace.
    """
    add, without, require = as_tuple(add), as_tuple(without), as_tuple(require)
    if not all(isinstance(part, Likelihood) for part in add):
        raise InputError("add takes data sets, such as dataset('shoes_h0'), or likelihoods.")
    if not isinstance(result, Fit):
        changed = _from_samples(
            posterior_of(result), add, without, priors or {}, require, old_priors or {}
        )
        return cast(Result, changed)
    fast = result.emulated
    model = changed_model(fast.model, add, without, priors or {}, require)
    if not set(model.target().prior.names) <= set(result.model.target().prior.names):
        raise InputError("this needs more free parameters, so build that model and fit it.")
    try:
        return cast(
            Result, Fit(replace(model, stand_ins=()), reweighted_fit(fast, model).posterior)
        )
    except TooFar as reason:
        if model.target().traits.external or model.stand_ins:
            raise
        new = refit(result, model)
        new.posterior.record.notes.append(f"Fitted anew, not reweighted: {reason}")
        tell_faults(new.posterior.record)
        return cast(Result, new)


def changed_model(
    model: Model,
    add: Sequence[Likelihood],
    without: Sequence[str],
    priors: Mapping[str, object],
    require: Sequence[FormulaLike] = (),
) -> Model:
    """A likelihood that is added under the name of one that is left out takes its place."""
    if any(as_prior(prior) is None for prior in priors.values()):
        raise InputError("priors takes priors; to fix or define a parameter, fit that model.")
    swapped = {part.name: part for part in add if part.name in without}
    parts = [swapped.get(part.name, part) for part in model.likelihoods]
    parts += [part for part in add if part.name not in swapped]
    changed = replace(
        model.with_priors(priors), likelihoods=parts, require=(*model.require, *require)
    )
    dropped = [name for name in without if name not in swapped]
    return changed.without(*dropped) if dropped else changed


def reweighted_fit(result: Fit, model: Model) -> Fit:
    """The fit of a changed model from the samples of the old one, or TooFar."""
    old, posterior, prior = result.model, result.posterior, model.target().prior
    before, cheap = old.target().prior, not model.target().traits.external
    if set(prior.names) != set(before.names):
        raise TooFar("other parameters are free.")
    ends = prior.bounds[[prior.names.index(name) for name in before.names]]
    if cheap and not model.stand_ins and (np.clip(ends, *before.bounds.T[..., None]) != ends).any():
        raise TooFar("the new prior reaches where there are no samples.")
    new, log_prior, mass = Fit(model, posterior), posterior.log_prior, Estimate(0.0, 0.0)
    if (set(model.graph.free), model.require) != (set(old.graph.free), old.require):
        log_prior = prior.log_density(np.column_stack([posterior[name] for name in prior.names]))
        if len(inside := np.flatnonzero(log_prior > -np.inf)):
            mass = effective_prior(model, np.random.default_rng(0), lambda _: None).log_mass
            log_prior[inside] += sum(_factor(new, f, inside) for f in model.factors) - mass.value
    pairs = zip(model.likelihoods, model.prepared, strict=True)
    added = [ready for given, ready in pairs if given not in old.likelihoods]
    dropped = [part.name for part in old.likelihoods if part not in model.likelihoods]
    bounds = dict(zip(prior.names, map(tuple, prior.bounds.tolist()), strict=True))
    changed = _reweighted(new, added, dropped, log_prior, bounds, mass.error)
    gone = {n for part in old.prepared if part.name in dropped for n in part.amplitudes}
    gone -= {name for part in added for name in part.amplitudes}
    best = best_fit_near(model, changed) if cheap else changed.best_fit
    kept = [name for name in changed.columns if name not in gone]
    changed = replace(
        changed,
        samples={name: changed.samples[name] for name in kept},
        columns={name: changed.columns[name] for name in kept},
        best_fit=replace(best, values={name: best.values.get(name, math.nan) for name in kept}),
        provenance={**posterior.provenance, **described(model), "input": {}},
    )
    return Fit(model, changed)


def _from_samples(
    posterior: Posterior,
    add: Sequence[Likelihood],
    without: Sequence[str],
    priors: Mapping[str, object],
    require: Sequence[FormulaLike],
    old_priors: Mapping[str, object],
) -> Posterior:
    for name in set(without) - posterior.data.keys():
        raise InputError(
            f"the posterior has no data set '{name}'.{suggestion(name, posterior.data)}"
        )
    for name in {part.name for part in add} & (posterior.data.keys() - set(without)):
        raise InputError(f"the posterior already holds '{name}'.")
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
    changed = _reweighted(posterior, add, without, log_prior, bounds, 0.0)
    # Without the model, the normalisation of a changed prior is not known.
    return replace(changed, log_evidence=None) if priors or require else changed


def _factor(result: Fit | Posterior, factor: PriorFactor, rows: Indices | None) -> Floats:
    def compute(values: Values, count: int) -> Floats:
        return np.broadcast_to(factor.log_factor(values), count)

    return revisit(result, factor, compute, rows, unphysical=-np.inf, drawn=False)


def _reweighted(
    result: Fit | Posterior,
    add: Sequence[Likelihood],
    dropped: Sequence[str],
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
    ratio = ratio - sum(old.log_likelihoods[name][kept] for name in dropped)
    amplitudes: dict[str, Floats] = {}
    for part in add:

        def compute(values: Values, count: int, part: Likelihood = part) -> Floats:
            term, solved = part.solve(values)
            return np.column_stack([np.broadcast_to(c, count) for c in (term, *solved.values())])

        added[part.name], *solved = revisit(
            result, part, compute, kept, unphysical=-np.inf, drawn=False
        ).T
        amplitudes |= part.recover(dict(zip(part.amplitudes, solved, strict=True)), rng)
        ratio = ratio + added[part.name]
    if np.isnan(ratio).any():
        raise InputError("an added likelihood or cut is NaN at some samples.")
    if ratio.max() == -np.inf:
        raise TooFar("the new likelihood is zero at every sample.")
    weights = normalised(np.log(old.weights[kept]) + ratio)
    size = old.record.effective_samples * effective_size(weights) / effective_size(old.weights)
    # Leaving data out widens the posterior into tails that few samples reach.
    tail = _checked_tail(weights, size, old.record.effective_samples / 3 * bool(dropped))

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
    data = {name: info for name, info in old.data.items() if name not in dropped or name in added}
    data |= {part.name: DataInfo.of(part) for part in add}
    logs = {n: c[rows] for n, c in old.log_likelihoods.items()} | {
        n: c[live] for n, c in added.items()
    }
    changes = [f"without {name}" for name in dropped if name not in added]
    changes += [f"with {name}" for name in added] + ["to another prior"] * (
        log_prior is not old.log_prior
    )
    return replace(
        old,
        samples=samples,
        weights=weights[live],
        weight_kind="importance",
        blocks=None if old.blocks is None else old.blocks[rows],
        chains=None,
        log_likelihoods={name: logs[name] for name in data},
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


def _checked_tail(weights: Floats, size: float, needed: float) -> float:
    tail = pareto_k(weights)
    needed = max(needed, _FEWEST_SAMPLES)
    even = effective_size(weights) > 0.9 * len(weights)
    if (tail > _HEAVIEST_TAIL and not even) or size < needed:
        raise TooFar(
            f"the new posterior is too far from the samples: {size:,.0f} effective ones remain, "
            f"and the weights' tail has Pareto k = {tail:.2f} (the limits are {needed:,.0f} "
            f"and {_HEAVIEST_TAIL})."
        )
    return tail
