import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import tinsley as ti
from tinsley.stats.priors import as_prior

TWINS = [
    (ti.Uniform(-2, 5), stats.uniform(-2, 7)),
    (ti.LogUniform(1e-9, 1e3), stats.loguniform(1e-9, 1e3)),
    (ti.Normal(3, 0.2), stats.norm(3, 0.2)),
    (ti.TruncatedNormal(1, 2, 0, 2.5), stats.truncnorm(-0.5, 0.75, 1, 2)),
    (ti.TruncatedNormal(0, 1, low=40), stats.truncnorm(40, np.inf)),
    (ti.TruncatedNormal(0, 1, high=-9), stats.truncnorm(-np.inf, -9)),
    (as_prior(stats.gamma(2.5, scale=3)), stats.gamma(2.5, scale=3)),
    (as_prior(stats.Normal(mu=1, sigma=2)), stats.norm(1, 2)),
]


@pytest.mark.parametrize(("prior", "twin"), TWINS, ids=lambda item: type(item).__name__)
def test_density_draws_and_bounds_match_scipy(prior, twin):
    x = np.append(twin.ppf(np.linspace(0.001, 0.999, 30)), [-100.0, 2000.0])
    np.testing.assert_allclose(prior.log_density(x), twin.logpdf(x), rtol=1e-9)
    assert prior.bounds == pytest.approx(twin.support())
    assert stats.kstest(prior.sample(np.random.default_rng(1), 5000), twin.cdf).pvalue > 1e-3


@given(st.floats(-30, 30), st.floats(1e-3, 10))
def test_a_truncated_normal_is_normalised_anywhere(low, width):
    prior = ti.TruncatedNormal(0, 1, low, low + width)
    t, w = np.polynomial.legendre.leggauss(200)
    assert w @ np.exp(prior.log_density(low + width * (t + 1) / 2)) * width / 2 == pytest.approx(1)


def test_multivariate_normal_matches_scipy():
    mean, covariance = [1, -2, 0], [[2, 0.9, 0], [0.9, 1, -0.2], [0, -0.2, 0.5]]
    prior = ti.MultivariateNormal(mean, covariance)
    x = prior.sample(np.random.default_rng(1), 50_000)
    np.testing.assert_allclose(np.cov(x.T), covariance, atol=0.04)
    np.testing.assert_allclose(
        prior.log_density(x), stats.multivariate_normal(mean, covariance).logpdf(x)
    )


@pytest.mark.parametrize(
    ("build", "message"),
    [
        (lambda: ti.Uniform(0, np.inf), "improper.*finite limits"),
        (lambda: ti.LogUniform(0, 1), "improper.*above zero"),
        (lambda: ti.LogUniform(-3, 1), "not of its logarithm"),
        (lambda: ti.Normal(0, np.inf), "improper"),
        (lambda: ti.Normal(0, 0), "positive"),
        (lambda: ti.Uniform(2, 1), "lower limit must be less"),
        (lambda: ti.Uniform(1, 1), "To fix a parameter"),
        (lambda: ti.Uniform(np.nan, 1), "must be a number"),
        (lambda: ti.TruncatedNormal(0, -1, 0, 1), "positive"),
        (lambda: ti.MultivariateNormal([0, 0, 0], np.eye(2)), "3 entries"),
        (lambda: as_prior(stats.norm), "frozen"),
        (lambda: as_prior(stats.gamma(-1)), "valid"),
        (lambda: as_prior(stats.norm([0, 1])), "single"),
        (lambda: as_prior(stats.uniform(0, np.inf)), "improper"),
        (lambda: as_prior(stats.dirichlet([1, 2])), "ordinary real"),
        (lambda: as_prior(stats.wishart(3, np.eye(2))), "ordinary real"),
    ],
)
def test_bad_priors_are_refused_with_advice(build, message):
    with pytest.raises(ti.InputError, match=message):
        build()
