"""The maximum of the posterior or of the likelihood, with no sampling."""

from dataclasses import dataclass, replace

import numpy as np

from tinsley.arrays import Floats
from tinsley.errors import InputError, choose
from tinsley.inference.best_fit import best_fit_at, peak_among, polished
from tinsley.inference.executors import Executor
from tinsley.inference.threads import single_threaded
from tinsley.model.components import SLOW
from tinsley.model.evaluation import Evaluation
from tinsley.model.model import Model
from tinsley.model.target import Target
from tinsley.posterior.posterior import BestFit, Posterior
from tinsley.samplers.curvature import HESSIAN_STEP, gaussian_at
from tinsley.samplers.maximising import restarts
from tinsley.stats.covariance import triangular_inverse


@dataclass(frozen=True, eq=False)
class Optimum:
    """A peak. The matrices follow `names`, and are None if it lies on an edge or is flat."""

    best_fit: BestFit
    names: tuple[str, ...]
    covariance: Floats | None
    hessian: Floats | None
    """Of −ln (what was maximised): the inverse of the covariance."""


class WithoutPull(Executor):
    """A target whose priors only say which points are allowed."""

    def evaluate(self, x: Floats, reuse: Evaluation | None = None) -> Evaluation:
        points = super().evaluate(x, reuse)
        flat = self.prior.log_density(x, only_flat=True)
        return replace(points, log_prior=np.where(points.log_prior > -np.inf, flat, -np.inf))


def best_fit_near(model: Model, posterior: Posterior) -> BestFit:
    """The best fit, by climbs from samples that cover the model's posterior."""
    graph = model.free_target()
    x = np.column_stack([posterior[name] for name in graph.prior.names])
    with single_threaded():
        found = peak_among(
            Executor(graph),
            x,
            posterior.log_posterior - graph.prior.log_density(x, only_flat=True),
            posterior.weights,
            None,
            np.random.default_rng(0),
        )
    return best_fit_at(graph, *found)


def maximise(model: Model, of: str = "posterior", *, seed: int = 0) -> Optimum:
    """The MAP point or, with of="likelihood", the maximum likelihood within the prior's range."""
    graph = model.free_target()
    if graph.traits.cost >= SLOW:
        raise InputError(
            "this search takes thousands of calls; for a slow model, use fit().best_fit."
        )
    pulled = choose(of, ("posterior", "likelihood"), "thing to maximise") == "posterior"
    target: Target = Executor(graph) if pulled else WithoutPull(graph)
    rng = np.random.default_rng(seed)
    with single_threaded(), np.errstate(all="ignore"):
        peaks, _ = restarts(target, rng)
        x, spread = polished(target, peaks, peaks.x, rng)
        factor = gaussian_at(target, x, peaks.factors[0], HESSIAN_STEP)
    best = best_fit_at(graph, x, spread)
    if factor is None:
        return Optimum(best, graph.prior.names, None, None)
    whitening = triangular_inverse(factor)
    return Optimum(best, graph.prior.names, factor @ factor.T, whitening.T @ whitening)
