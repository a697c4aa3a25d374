"""The sampler for some settings, and the form of the target that it runs on."""

from typing import Any

import numpy as np

from tinsley.arrays import Floats
from tinsley.errors import InputError, require_extra, suggestion
from tinsley.inference.settings import Settings
from tinsley.model.target import GraphTarget, Target
from tinsley.samplers.auto.sampler import Auto
from tinsley.samplers.base import Sampler
from tinsley.stats.covariance import cholesky_factor


def prepare(
    settings: Settings, target: GraphTarget, hurried: bool = False
) -> tuple[Sampler[Any], Target]:
    """Each method is imported when it is chosen, so that the default one starts sooner."""
    ess, max_calls = settings.ess, settings.max_calls
    match settings.method:
        case "metropolis":
            from tinsley.samplers.metropolis import Metropolis

            return Metropolis(ess, max_calls, _starting_factor(settings, target)), target
        case "grid":
            from tinsley.samplers.grid import Grid, check_size

            check_size(target)
            return Grid(ess, max_calls), target
        case "laplace":
            from tinsley.samplers.laplace import Laplace

            return Laplace(ess), target
        case "nuts":
            require_extra("blackjax", "jax", about="method")
            from tinsley.model.tracing import TracedTarget
            from tinsley.samplers.nuts import Nuts

            traced = TracedTarget(target)
            return Nuts(traced, ess, max_calls), traced
    return Auto(ess, max_calls, hurried), target


def _starting_factor(settings: Settings, target: GraphTarget) -> Floats | None:
    """The rows of the user's covariance, put in the target's order."""
    if settings.covariance is None:
        return None
    given, names = list(settings.covariance), target.prior.names
    for name in set(given) - set(names):
        raise InputError(
            f"covariance: '{name}' is not free.{suggestion(name, names)}", "covariance"
        )
    if missing := [name for name in names if name not in given]:
        raise InputError(f"covariance: there is no row for {', '.join(missing)}.", "covariance")
    order = [given.index(name) for name in names]
    return cholesky_factor(np.array(list(settings.covariance.values()))[order][:, order])
