"""Other samplers on a stress target, each asked for about 10,000 effective samples.

Each takes a target and its batched likelihood, and gives (x, weights, ESS, ln Z, its error).
"""

import contextlib
import io
import logging

import numpy as np

from tinsley.stats.weights import effective_size

ESS = 10_000


def _from_unit_cube(target):
    low, high = target.bounds.T
    return lambda u: low + (high - low) * u


def nautilus(target, loglike):
    """One network and 1,000 live points, which is faster and thriftier than its defaults."""
    from nautilus import Sampler

    sampler = Sampler(
        _from_unit_cube(target),
        loglike,
        n_dim=len(target.bounds),
        n_live=1000,
        n_networks=1,
        vectorized=True,
        seed=1,
    )
    sampler.run(n_eff=ESS, discard_exploration=True)
    x, log_weights, _ = sampler.posterior()
    return x, np.exp(log_weights), sampler.n_eff, sampler.log_z, sampler.n_eff**-0.5


def dynesty(target, loglike):
    from dynesty import DynamicNestedSampler

    sampler = DynamicNestedSampler(
        lambda x: loglike(x[None])[0],
        _from_unit_cube(target),
        len(target.bounds),
        rstate=np.random.default_rng(1),
    )
    sampler.run_nested(n_effective=ESS, print_progress=False)
    result = sampler.results
    weights = result.importance_weights()
    return result.samples, weights, effective_size(weights), result.logz[-1], result.logzerr[-1]


def ultranest(target, loglike):
    """With its default of 400 live points; it is judged on the ESS that those give."""
    from ultranest import ReactiveNestedSampler

    logging.disable(logging.WARNING)
    np.random.seed(1)  # noqa: NPY002
    names = [f"x{i}" for i in range(len(target.bounds))]
    with contextlib.redirect_stdout(io.StringIO()):
        sampler = ReactiveNestedSampler(
            names,
            lambda x: np.maximum(loglike(x), -1e100),
            _from_unit_cube(target),
            vectorized=True,
        )
        result = sampler.run(show_status=False, viz_callback=False)
    samples = result["weighted_samples"]
    return samples["points"], samples["weights"], result["ess"], result["logz"], result["logzerr"]


def emcee(target, loglike, walkers=256, thinning=10):
    """Vectorised, from the prior, with the first third dropped. It has no evidence to get wrong."""
    from emcee import EnsembleSampler

    low, high = target.bounds.T

    def log_posterior(x):
        return np.where(((x >= low) & (x <= high)).all(axis=1), loglike(x), -np.inf)

    np.random.seed(1)  # noqa: NPY002
    draws = np.random.default_rng(1).uniform(low, high, (20 * walkers, len(low)))
    sampler = EnsembleSampler(walkers, len(low), log_posterior, vectorize=True)
    start = draws[np.isfinite(log_posterior(draws))][:walkers]
    while True:
        start = sampler.run_mcmc(start, max(sampler.iteration // 3, 200), thin_by=thinning)
        chain = sampler.get_chain(discard=sampler.iteration // 3)
        time = sampler.get_autocorr_time(discard=sampler.iteration // 3, tol=0).max()
        if (ess := walkers * len(chain) / time) >= ESS and len(chain) > 20 * time:
            x = chain.reshape(-1, len(low))
            return x, np.ones(len(x)), ess, target.log_evidence, 0.0
