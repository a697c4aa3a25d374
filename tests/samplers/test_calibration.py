"""Simulation-based calibration (Talts et al. 2018): the truth's ranks are uniform."""

import numpy as np
import pytest
from scipy import stats

import tinsley as ti

PRIORS = {"height": ti.LogUniform(0.5, 5), "rate": ti.Uniform(0.2, 3), "floor": ti.Normal(0, 0.5)}
TIMES = np.linspace(0, 3, 8)


def decay(observed):
    formula = "floor + height * exp(-rate * t)"
    return ti.Dataset("decay", observed, formula, ti.Gaussian(sigma=0.25), columns={"t": TIMES})


def mocks(method, count):
    """For each mock: the truth's ranks in the posterior, the truth, the data and the verdict."""
    rng = np.random.default_rng(0)
    for seed in range(count):
        truth = {name: prior.sample(rng, 1) for name, prior in PRIORS.items()}
        data = decay(decay(TIMES).simulate(truth, rng)[0])
        posterior = ti.fit(
            ti.Model(PRIORS, [data]), method, seed=seed, ess=500, progress=False
        ).posterior
        # The likelihood's own rank sees faults in the joint shape that no marginal does.
        below = [posterior[name] < truth[name] for name in PRIORS]
        below.append(posterior.log_likelihoods["decay"] < data.log_likelihood(truth))
        yield below @ posterior.weights, truth, data, posterior.converged


@pytest.mark.parametrize(("method", "count"), [("auto", 20), ("metropolis", 5)])
def test_each_rank_is_that_of_brute_force(method, count):
    rng = np.random.default_rng(1)
    draws = {name: prior.sample(rng, 1_000_000) for name, prior in PRIORS.items()}
    for ranks, truth, data, converged in mocks(method, count):
        weights = np.exp(data.log_likelihood(draws))
        exact = [np.average(draws[name] < truth[name], weights=weights) for name in PRIORS]
        assert converged
        np.testing.assert_allclose(ranks[:3], exact, atol=0.08)


@pytest.mark.long
@pytest.mark.parametrize(("method", "count"), [("auto", 1000), ("metropolis", 400)])
def test_ranks_are_uniform(method, count):
    ranks, _, _, converged = zip(*mocks(method, count), strict=True)
    p_values = [stats.kstest(column, "uniform").pvalue for column in np.transpose(ranks)]
    print(f"\n{method}: {sum(converged)} of {count} converged; p = {np.round(p_values, 3)}")
    assert sum(converged) >= 0.95 * count
    assert min(p_values) > 0.0025
