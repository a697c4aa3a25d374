"""From a model to its posterior."""

import math
import platform
import sys
import time
from collections.abc import Mapping, Sequence
from contextlib import closing, nullcontext
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from tinsley.errors import InputError
from tinsley.inference import findings
from tinsley.inference.best_fit import AGREEMENT, best_fit_at, find_best_fit
from tinsley.inference.driver import drive
from tinsley.inference.effective_prior import EffectivePrior, effective_prior
from tinsley.inference.executors import Serial
from tinsley.inference.methods import prepare
from tinsley.inference.progress import Reporter
from tinsley.inference.result import Fit
from tinsley.inference.settings import Settings
from tinsley.inference.threads import single_threaded
from tinsley.model.model import Model
from tinsley.model.target import GraphTarget
from tinsley.posterior.posterior import BestFit, Column, DataInfo, Estimate, Posterior, Record
from tinsley.samplers.base import Draws
from tinsley.stats.priors import Periodic
from tinsley.version import __version__

_MOST_FOR_AUTO = 50


def fit(
    model: Model,
    method: str = Settings.method,
    *,
    seed: int | None = None,
    ess: int = Settings.ess,
    max_calls: int | None = None,
    covariance: Mapping[str, Sequence[float]] | None = None,
    progress: bool = True,
) -> Fit:
    """Sample the posterior to `ess` effective samples, and find the evidence and the best fit.

    `covariance`, for metropolis, maps each free parameter to its row of a starting covariance.
    Problems and warnings go to standard error, as does the progress of a run that lasts.
    """
    result = fit_with(model, Settings(method, ess, max_calls, seed, covariance), progress)
    tell_faults(result.posterior.record)
    return result


def tell_faults(record: Record) -> None:
    """Print the problems and warnings to standard error."""
    for label, texts in (("not converged", record.problems), ("warning", record.warnings)):
        for text in texts:
            print(f"tinsley: {label}: {text}", file=sys.stderr)


def fit_with(model: Model, settings: Settings, progress: bool, hurried: bool = False) -> Fit:
    """The same as `fit`, but it leaves the telling of faults to its caller."""
    if settings.seed is None:
        settings = replace(settings, seed=int(np.random.default_rng().integers(2**31)))
    if not isinstance(model, Model):
        raise InputError("fit takes a Model; for a bare function use Model.from_function.")
    target = model.free_target()
    sampler, runnable = prepare(settings, target, hurried)

    started = time.perf_counter()
    # Separate streams, so that a change to one stage leaves the others' numbers as they were.
    streams = np.random.default_rng(settings.seed).spawn(5)
    with closing(Reporter(progress)) as reporter, single_threaded() as own_threads:
        executor = Serial(
            runnable, reporter, own_threads if target.traits.external else nullcontext
        )
        draws = drive(sampler, executor, streams[0], reporter.announce)
        reporter.announce("finding the best fit")
        best_fit = best_fit_at(target, *find_best_fit(executor, draws, streams[1]))
        reporter.announce("normalising the prior")
        prior = effective_prior(model, streams[2], lambda _: reporter(executor.calls))
        record = _record(model, target, draws, best_fit, settings, executor.calls, streams[3])
    record.problems.extend(prior.problems)
    if best_fit.spread > AGREEMENT:
        record.warnings.append(
            f"Searches for the best fit disagree by {best_fit.spread:.2g} in χ²."
        )
    provenance = _provenance(model, settings, time.perf_counter() - started)
    posterior = _posterior(model, target, draws, prior, best_fit, record, provenance)
    posterior = replace(posterior, samples=target.recovered(posterior.samples, streams[4]))
    return Fit(model, posterior)


def refit(result: Fit, model: Model, hurried: bool = False) -> Fit:
    """A related model, fitted quietly with the seed of an earlier fit.

    It may have a far wider posterior, which only the default method can be trusted to find.
    """
    earlier = result.posterior.provenance.get("settings", {})
    method = (
        earlier.get("method", "auto")
        if len(model.target().prior.names) > _MOST_FOR_AUTO
        else "auto"
    )
    settings = Settings(method, seed=earlier.get("seed", 0))
    return fit_with(model, settings, progress=False, hurried=hurried)


def described(model: Model) -> dict[str, Any]:
    """What a run's provenance holds of its model."""
    return {
        "model": model.describe(),
        "family": model.theory.family,
        "citations": {part.name: part.citation for part in model.prepared if part.citation},
    }


def _record(
    model: Model,
    target: GraphTarget,
    draws: Draws,
    best_fit: BestFit,
    settings: Settings,
    calls: int,
    rng: np.random.Generator,
) -> Record:
    assert settings.seed is not None
    names = target.prior.names
    problems, warnings = findings.past_limits(target, draws)
    share, notes = findings.forbidden_share(target, draws)
    return Record(
        method=settings.method,
        seed=settings.seed,
        effective_samples=draws.effective_samples,
        likelihood_calls=calls + draws.unseen_calls,
        problems=[*draws.problems, *problems],
        warnings=[*findings.absurd_chi2(model, best_fit, len(names)), *warnings],
        notes=[*draws.notes, *findings.pressed_cuts(model, names, draws, rng), *notes],
        diagnostics=draws.diagnostics | {"forbidden_share": share},
    )


def _posterior(
    model: Model,
    target: GraphTarget,
    draws: Draws,
    prior: EffectivePrior,
    best_fit: BestFit,
    record: Record,
    provenance: dict[str, Any],
) -> Posterior:
    points, names = draws.points, target.prior.names
    free = target.prior.values(points.x)
    samples = {name: free[name] for name in names}
    samples |= dict(zip(target.derived, points.derived.T, strict=True))
    periodic = {b.provides[0] for b in target.prior.blocks if isinstance(b.prior, Periodic)}
    columns = {name: Column.described(name in names, model.quantity(name)) for name in samples}
    for name, x, edges in zip(names, points.x.T, target.prior.bounds.tolist(), strict=True):
        same = findings.equals_prior(x, draws.weights, prior, name)
        columns[name] = replace(
            columns[name].within(*edges), periodic=name in periodic, equals_prior=same
        )
    raw, mass = draws.log_evidence, prior.log_mass
    return Posterior(
        samples={name: np.ascontiguousarray(column) for name, column in samples.items()},
        weights=draws.weights,
        weight_kind=draws.weight_kind,
        blocks=draws.blocks,
        chains=draws.chains,
        log_likelihoods={
            part.name: np.ascontiguousarray(column)
            for part, column in zip(target.likelihoods, points.log_likelihoods.T, strict=True)
        },
        log_prior=points.log_prior - mass.value,
        columns=columns,
        fixed={
            parameter.name: parameter.value
            for parameter in model.graph.fixed
            if parameter.name in model.parameters or parameter.name not in model.theory.unmeasured
        },
        data={p.name: DataInfo.of(p) for p in target.likelihoods},
        log_evidence=raw and Estimate(raw.value - mass.value, math.hypot(raw.error, mass.error)),
        best_fit=best_fit,
        record=record,
        provenance=provenance,
    )


def _provenance(model: Model, settings: Settings, seconds: float) -> dict[str, Any]:
    libraries = {
        name: sys.modules[name].__version__
        for name in ("numpy", "scipy", "jax", "blackjax")
        if name in sys.modules
    }
    return {
        **described(model),
        "settings": asdict(settings),
        "versions": {"tinsley": __version__, "python": platform.python_version(), **libraries},
        "platform": f"{platform.system()} {platform.machine()}",
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "seconds": round(seconds, 3),
    }
