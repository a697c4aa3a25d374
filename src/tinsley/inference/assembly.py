"""From a sampler's draws to a posterior, with its record and provenance."""

import math
import platform
import sys
from dataclasses import asdict, replace
from datetime import UTC, datetime
from typing import Any

import numpy as np

from tinsley.inference import findings
from tinsley.inference.effective_prior import EffectivePrior
from tinsley.inference.resuming.identity import hashes
from tinsley.inference.settings import Settings
from tinsley.model.model import Model
from tinsley.model.target import GraphTarget
from tinsley.posterior.posterior import BestFit, Column, DataInfo, Estimate, Posterior, Record
from tinsley.samplers.base import Draws
from tinsley.stats.priors import Periodic
from tinsley.version import __version__


def described(model: Model) -> dict[str, Any]:
    """What a run's provenance holds of its model."""
    return {
        "model": model.describe(),
        "hashes": hashes(model),
        "family": model.theory.family,
        "citations": {part.name: part.citation for part in model.prepared if part.citation},
    }


def record_of(
    model: Model,
    draws: Draws,
    best_fit: BestFit,
    settings: Settings,
    calls: int,
    rng: np.random.Generator,
) -> Record:
    """With whatever a reader should be told."""
    assert settings.seed is not None
    target = model.target()
    names = target.prior.names
    problems, warnings = findings.past_limits(target, draws)
    # Over most of the prior an emulator is only a signpost, and cannot say what is forbidden.
    share, notes = (math.nan, []) if model.stand_ins else findings.forbidden_share(target, draws)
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


def posterior_from(
    model: Model,
    target: GraphTarget,
    draws: Draws,
    prior: EffectivePrior,
    best_fit: BestFit,
    record: Record,
    provenance: dict[str, Any],
) -> Posterior:
    """The draws under their names, and the evidence under the normalised prior."""
    points, names = draws.points, target.prior.names
    free = target.prior.values(points.x)
    samples = {name: free[name] for name in names}
    samples |= dict(zip(target.derived, points.derived.T, strict=True))
    periodic = {b.provides[0] for b in target.prior.blocks if isinstance(b.prior, Periodic)}
    columns = {name: Column.described(name in names, model.quantity(name)) for name in samples}
    for name, x, edges in zip(names, points.x.T, target.prior.bounds.tolist(), strict=True):
        same = name in prior.marginals and findings.equals_prior(x, draws.weights, prior, name)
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


def provenance_of(model: Model, settings: Settings, seconds: float) -> dict[str, Any]:
    """What was run, with which libraries, and when."""
    libraries = {
        name: getattr(sys.modules[name], "__version__", "")
        for name in ("numpy", "scipy", "jax", "blackjax", "camb", "classy", "cobaya")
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
