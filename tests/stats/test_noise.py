import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, stats

import tinsley as ti
from tinsley.stats.marginalisation import Marginalised


def problem(seed, size):
    rng = np.random.default_rng(seed)
    root = rng.standard_normal((size, size + 2))
    return rng, root @ root.T, rng.standard_normal(size), rng.standard_normal((3, size))


@given(st.integers(0, 1000), st.integers(1, 8), st.integers(-12, 12))
def test_gaussian_matches_scipy_in_any_units(seed, size, power):
    rng, covariance, observed, predicted = problem(seed, size)
    units = 10.0 ** (power * rng.random(size))
    noise = ti.Gaussian(covariance=covariance * np.outer(units, units))
    expected = (
        stats.multivariate_normal(observed, covariance).logpdf(predicted) - np.log(units).sum()
    )
    np.testing.assert_allclose(noise.log_likelihood(observed * units, predicted * units), expected)


def test_one_sigma_serves_every_point():
    noise = ti.Gaussian(sigma=2).sized(3)
    expected = stats.norm(0, 2).logpdf([1, 2, 3]).sum()
    assert noise.log_likelihood(np.array([1.0, 2, 3]), np.zeros((1, 3))) == pytest.approx(expected)


def test_asymmetry_from_rounding_is_accepted():
    rounded, exact = (ti.Gaussian(covariance=[[2, 0.3 + gap], [0.3, 1]]) for gap in (3e-8, 0))
    assert rounded.log_normalisation == pytest.approx(exact.log_normalisation)


@pytest.mark.parametrize(
    ("noise", "message"),
    [
        ({"covariance": [[2, 0.5], [0.1, 1]]}, r"not symmetric: entry \(0, 1\)"),
        ({"covariance": [[1e-20, 5e-21], [0, 1e-20]]}, "not symmetric"),
        ({"covariance": [[1, 1], [1, 1]]}, "singular"),
        ({"covariance": [[1, 2], [2, 1]]}, "not positive definite"),
        ({"covariance": [[1, 0], [0, 0]]}, "diagonal entry 1"),
        ({"covariance": np.eye(3)}, "'mine'.*wrong size"),
        ({"covariance": [1, 2]}, "square"),
        ({"covariance": [[1, np.nan], [0, 1]]}, "index 0, 1"),
        ({"sigma": [1, 0]}, "positive"),
        ({"sigma": [1, 1, 1]}, "wrong size"),
        ({"sigma": np.ma.array([1, 1], mask=[0, 1])}, "missing"),
        ({}, "either"),
    ],
)
def test_bad_noise_is_refused_by_name(noise, message):
    with pytest.raises(ti.InputError, match=message):
        ti.Dataset("mine", [1, 2], "a", ti.Gaussian(**noise))


@given(st.integers(0, 1000), st.integers(1, 6))
def test_normal_amplitudes_add_to_the_covariance(seed, size):
    rng, covariance, observed, predicted = problem(seed, size)
    t = rng.standard_normal((2, size))
    linear = {"a": ti.Linear(t[0], ti.Normal(1, 2)), "b": ti.Linear(t[1], ti.Normal(-3, 0.5))}
    noise = Marginalised(ti.Gaussian(covariance=covariance), linear, size)
    total = covariance + 4 * np.outer(t[0], t[0]) + 0.25 * np.outer(t[1], t[1])
    expected = stats.multivariate_normal(observed - t[0] + 3 * t[1], total).logpdf(predicted)
    np.testing.assert_allclose(noise.log_likelihood(observed, predicted), expected)


@pytest.mark.parametrize("limits", [(-50, 50), (0, 1), (6, 9), (-9, -6)])
def test_a_uniform_amplitude_matches_quadrature_even_at_an_edge(limits):
    rng, covariance, observed, predicted = problem(1, 5)
    slope = rng.standard_normal(5)
    linear = {"offset": ti.Linear(1, ti.Uniform(*limits)), "b": ti.Linear(slope, ti.Normal(0, 2))}
    noise = Marginalised(ti.Gaussian(covariance=covariance), linear, 5)
    density = stats.multivariate_normal(observed, covariance + 4 * np.outer(slope, slope))
    offsets = np.linspace(*limits, 20_001)
    values = density.pdf(predicted[0] + offsets[:, None])
    expected = np.log(integrate.simpson(values, x=offsets) / np.ptp(limits))
    assert noise.log_likelihood(observed, predicted)[0] == pytest.approx(expected, abs=1e-8)
    chi2 = 2 * (density.logpdf(observed) - np.log(values.max()))
    assert (noise.residuals(observed, predicted)[0] ** 2).sum() == pytest.approx(chi2, abs=1e-4)


def test_mocks_have_the_stated_scatter():
    _, covariance, _, _ = problem(2, 3)
    linear = {"offset": ti.Linear(1, ti.Normal(5, 2))}
    data = ti.Dataset("d", [0, 0, 0], "a", ti.Gaussian(covariance=covariance), linear=linear)
    mocks = data.simulate({"a": np.ones(100_000)}, np.random.default_rng(0))
    np.testing.assert_allclose(mocks.mean(axis=0), 6, atol=0.05)
    np.testing.assert_allclose(np.cov(mocks.T), covariance + 4, atol=0.2)


def test_two_uniform_amplitudes_are_refused():
    linear = {name: ti.Linear([1, k], ti.Uniform(0, 1)) for k, name in enumerate("bc")}
    with pytest.raises(ti.InputError, match="only one"):
        ti.Dataset("d", [0, 0], "a", ti.Gaussian(sigma=1), linear=linear)
