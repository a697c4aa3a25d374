"""Each closed form against two samplers, which tests both."""

import numpy as np
import pytest
from scipy import stats

import tinsley as ti
from tinsley import exact

DATA = [6.07335, 11.213, 7.86354, 11.2595, 10.5425, 6.5558, 9.20705, 8.04459, 10.2605, 10.9534]
X = np.linspace(-1, 2, 10)
COVARIANCE = 3 * 0.5 ** np.abs(X - X[:, None])
BELIEF = ti.MultivariateNormal([8, 0], [[4, 1], [1, 2]])
U, LOG = ti.Uniform, ti.LogUniform


def signal(prior):
    data = ti.Dataset("d", DATA, "s", ti.Gaussian(sigma=2))
    return exact.gaussian_signal(DATA, 2, prior), ti.Model({"s": prior}, [data])


def rate(counts, prior):
    data = ti.Dataset("d", counts, "r * t", ti.Poisson(), columns={"t": [2, 0.5]})
    return exact.poisson_rate(counts, [2, 0.5], prior), ti.Model({"r": prior}, [data])


CASES = {
    "wide uniform": lambda: signal(U(0, 20)),
    "uniform that cuts": lambda: signal(U(9.5, 11)),
    "normal": lambda: signal(ti.Normal(7, 0.8)),
    "unknown sigma": lambda: (
        exact.unknown_sigma(DATA, U(-10, 30), LOG(0.1, 50)),
        ti.Model(
            {"s": U(-10, 30), "noise": LOG(0.1, 50)},
            [ti.Dataset("d", DATA, "s", ti.Gaussian(sigma="noise"))],
        ),
    ),
    "rate, uniform": lambda: rate([7, 1], U(0, 5)),
    "rate, 1/r": lambda: rate([7, 1], LOG(0.01, 100)),
    "rate, 1/r, no events": lambda: rate([0, 0], LOG(0.05, 10)),
    "rate, gamma": lambda: rate([7, 0], stats.gamma(3, scale=0.7)),
    "beta-binomial": lambda: (
        exact.beta_binomial([3, 9], [10, 12], 2, 3),
        ti.Model({"p": stats.beta(2, 3)}, [ti.Dataset("d", [3, 9], "p", ti.Binomial([10, 12]))]),
    ),
    "linear": lambda: (
        exact.linear_gaussian(
            np.vander(X, 2, True), DATA, ti.Gaussian(covariance=COVARIANCE), BELIEF
        ),
        ti.Model(
            {("a", "b"): BELIEF},
            [
                ti.Dataset(
                    "d", DATA, "a + b * x", ti.Gaussian(covariance=COVARIANCE), columns={"x": X}
                )
            ],
        ),
    ),
}


@pytest.mark.parametrize("method", ["auto", "grid"])
@pytest.mark.parametrize("name", CASES)
def test_the_samplers_agree(name, method):
    (truth, log_evidence), model = CASES[name]()
    result = ti.fit(model, method, seed=1)
    assert result.converged
    assert result.log_evidence.value == pytest.approx(log_evidence, abs=0.02)
    if name == "linear":
        np.testing.assert_allclose(
            result.posterior.covariance(), truth.cov, atol=0.03 * truth.cov.max()
        )
        truth = stats.norm(truth.mean[0], truth.cov[0, 0] ** 0.5)
    found = result.posterior.marginal(result.posterior.sampled[0])
    assert found.mean == pytest.approx(truth.mean(), abs=0.04 * truth.std())
    assert found.std == pytest.approx(truth.std(), rel=0.04)
    assert truth.cdf(found.quantile(0.9)) == pytest.approx(0.9, abs=0.01)


def test_improper_priors_have_the_textbook_posteriors_and_no_evidence():
    posterior, evidence = exact.poisson_rate(9, 2, "1/r")
    assert (posterior.mean(), posterior.std(), evidence) == (4.5, 1.5, None)
    assert exact.poisson_rate(9, 2).posterior.mean() == 5
    s = np.array([7.0, 9, 12])
    density = ((s - np.mean(DATA)) ** 2 + np.var(DATA)) ** -5
    ours = exact.unknown_sigma(DATA).posterior.pdf(s)
    np.testing.assert_allclose(ours / ours[0], density / density[0])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: exact.poisson_rate(0, 1, "1/r"), "lower limit"),
        (lambda: exact.poisson_rate(2.5), "whole numbers"),
        (lambda: exact.poisson_rate(2, 1, ti.Normal(0, 1)), "prior of a rate"),
        (lambda: exact.beta_binomial(5, 4), "more successes than trials"),
        (lambda: exact.unknown_sigma(DATA, U(9, 10), LOG(0.1, 50)), "cuts off"),
        (lambda: exact.unknown_sigma([1, 1]), "all equal"),
    ],
)
def test_what_has_no_closed_form_is_refused(call, message):
    with pytest.raises(ti.InputError, match=message):
        call()
