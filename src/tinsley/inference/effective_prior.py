"""The prior as cuts and extra factors leave it: its normalisation, and its marginals."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats
from tinsley.errors import InputError
from tinsley.inference.executors import Executor
from tinsley.model.model import Model
from tinsley.model.target import Target
from tinsley.posterior.posterior import Estimate
from tinsley.samplers.auto.sampler import Auto
from tinsley.samplers.driver import drive
from tinsley.stats.weights import log_mean, normalised

# The error of ln (mass) to aim for, and the draws that show what that takes: where cuts are cheap,
# and where they call a function one point at a time.
_BATCHED, _UNBATCHED = (0.0025, 20_000), (0.006, 2000)
_MARGINAL_DRAWS = 10_000
_TRIES = 5


@dataclass(frozen=True, eq=False)
class EffectivePrior:
    """`log_mass` is ln of the integral that the cuts and factors leave of the plain prior."""

    log_mass: Estimate
    marginals: dict[str, tuple[Floats, Floats]]
    """Weighted draws of each free parameter."""
    problems: tuple[str, ...] = ()


def log_factors(target: Target, x: Floats) -> Floats:
    """ln of what a target's cuts and factors multiply the plain prior by."""
    points = target.evaluate(x)
    possible = points.log_posterior > -np.inf
    logs = np.full(len(x), -np.inf)
    logs[possible] = points.log_prior[possible] - target.prior.log_density(x[possible])
    return logs


def effective_prior(
    model: Model, rng: np.random.Generator, on_chunk: Callable[[object], None]
) -> EffectivePrior:
    """By plain Monte Carlo where that is precise enough, and otherwise by sampling the prior."""
    prior = model.target().prior
    plain = prior.sample(rng, _MARGINAL_DRAWS)
    even = np.ones(len(plain))
    marginals = {name: (column, even) for name, column in zip(prior.names, plain.T, strict=True)}
    if not model.factors:
        return EffectivePrior(Estimate(0.0, 0.0), marginals)

    target = Executor(model.prior_target(model.factors), on_chunk)

    def draw(count: int) -> tuple[Floats, Floats]:
        x = target.prior.sample(rng, count)
        return x, log_factors(target, x)

    tolerance, first = _BATCHED if target.traits.batched else _UNBATCHED
    x, logs = draw(first if target.prior.names else 1)
    needed = len(x) * (log_mean(logs)[1] / tolerance) ** 2
    problems: tuple[str, ...] = ()
    if needed <= 15 * first:
        weights = normalised(logs)
        if needed > len(x):
            logs = np.concatenate([logs, draw(math.ceil(needed) - len(x))[1]])
        log_mass = Estimate(*log_mean(logs))
    elif not target.prior.names:
        raise InputError("the fixed values fail a cut, so nothing is allowed.")
    else:
        # The sharp corners of a cut now and then fail a run's tests. A whole fit should not be lost
        # to that, when another try takes a second or two.
        for _ in range(_TRIES):
            if not (draws := drive(Auto(0.25 / tolerance**2), target, rng)).problems:
                break
        assert draws.log_evidence
        x, weights, log_mass = draws.points.x, draws.weights, draws.log_evidence
        problems = tuple(f"In normalising the prior: {problem}" for problem in draws.problems)
    marginals |= {
        name: (column, weights) for name, column in zip(target.prior.names, x.T, strict=True)
    }
    return EffectivePrior(log_mass, marginals, problems)
