import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import optimize, stats

import tinsley as ti
from tinsley.posterior.marginals import Marginal
from tinsley.stats.contours import joint_density
from tinsley.stats.histograms import Histogram, Weighting
from tinsley.stats.weights import quantiles

N, INF = 40_000, np.inf


def two_peaks(rng, n, gap=6.0):
    return np.where(rng.random(n) < 0.3, rng.normal(gap, 0.5, n), rng.normal(0, 1, n))


DENSITIES = {
    "skewed": (lambda rng, n: rng.lognormal(0, 0.8, n), (0, INF)),
    "half-Gaussian": (lambda rng, n: np.abs(rng.normal(size=n)), (0, INF)),
    "edge not declared": (lambda rng, n: rng.exponential(size=n), (-INF, INF)),
    "ramp": (lambda rng, n: rng.random(n) ** 0.5, (0, 1)),
    "two peaks": (two_peaks, (-INF, INF)),
    "two needles": (lambda rng, n: two_peaks(rng, n, 1e4), (-INF, INF)),
    "Cauchy": (lambda rng, n: rng.standard_cauchy(n), (-INF, INF)),
    "U": (lambda rng, n: rng.beta(0.7, 0.7, n), (0, 1)),
}


def marginal(name, seed=0, n=N):
    draw, bounds = DENSITIES[name]
    return Marginal(draw(np.random.default_rng(seed), n), Weighting(np.ones(n)), bounds)


@pytest.mark.parametrize("name", DENSITIES)
def test_every_interval_holds_its_mass_on_fresh_samples(name):
    found, fresh = marginal(name), DENSITIES[name][0](np.random.default_rng(1), 400_000)
    for kind in ("auto", "equal_tail", "highest_density", "upper_limit", "lower_limit"):
        for level in (0.5, 0.68, 0.95, 0.997):
            pieces = found.interval(level, kind).pieces
            held = sum(np.mean((fresh >= low) & (fresh <= high)) for low, high in pieces)
            assert held == pytest.approx(level, abs=0.01), (kind, level)


def cut(rng, n):
    x, y = rng.normal(size=(2, 3 * n))
    return np.array([x, y])[:, x + 0.6 * y < 0.2][:, :n]


PAIRS = {
    "slanted cut": cut,
    "corner": lambda rng, n: np.abs(rng.normal(size=(2, n))),
    "skewed": lambda rng, n: np.array([rng.normal(size=n) ** 2, rng.lognormal(0, 0.7, n)]),
    "two peaks": lambda rng, n: np.array([x := two_peaks(rng, n), rng.normal(x / 2, 0.5)]),
    "banana": lambda rng, n: np.array([x := rng.normal(size=n), rng.normal(x**2, 0.1)]),
    "thin": lambda rng, n: np.array([x := rng.normal(size=n), rng.normal(1e6 * x, 10)]),
}


@pytest.mark.parametrize("name", PAIRS)
def test_contours_hold_their_mass_on_fresh_samples(name):
    rng = np.random.default_rng(0)
    joint = joint_density(*PAIRS[name](rng, N), Weighting(np.ones(N)))
    fresh = PAIRS[name](rng, 200_000)
    for level in (0.68, 0.95):
        assert joint.contains(level, *fresh).mean() == pytest.approx(level, abs=0.01)


def test_no_density_leaks_past_a_slanted_cut():
    joint = joint_density(*cut(np.random.default_rng(0), N), Weighting(np.ones(N)))
    x, y = joint.mesh
    assert not joint.values[x + 0.6 * y > 0.3].any()
    assert joint(0.1, 0) == pytest.approx(0.158 / stats.norm.cdf(0.2 / 1.36**0.5), rel=0.1)


def test_a_half_gaussian_gets_a_one_sided_limit_and_keeps_its_edge():
    found = marginal("half-Gaussian")
    assert (found.usual[95].kind, found.intervals[95]) == (
        "upper_limit",
        (0, pytest.approx(1.96, abs=0.03)),
    )
    assert found.density.x[0] > 0
    np.testing.assert_allclose(found.density([0, 1]), 2 * stats.norm.pdf([0, 1]), rtol=0.04)


def test_the_highest_density_interval_is_the_shortest():
    truth = stats.lognorm(0.8)
    start = optimize.minimize_scalar(
        lambda p: truth.ppf(p + 0.68) - truth.ppf(p), bounds=(0, 0.32)
    ).x
    found = marginal("skewed").interval(68)
    assert found.kind == "highest_density"
    assert (found.low, found.high) == pytest.approx(truth.ppf([start, start + 0.68]), abs=0.03)


@pytest.mark.parametrize(("name", "place"), [("two peaks", 6), ("two needles", 1e4)])
def test_modes_have_their_place_and_mass(name, place):
    found = marginal(name)
    figures = [(mode.mass, mode.mean, mode.std) for mode in found.modes]
    np.testing.assert_allclose(figures, [(0.7, 0, 1), (0.3, place, 0.5)], atol=0.02)
    assert len(found.interval(0.95, "highest_density").pieces) == 2


@pytest.mark.parametrize("n", [200, 2000, 20_000])
@pytest.mark.parametrize("name", ["skewed", "Cauchy", "ramp", "edge not declared"])
def test_noise_makes_no_modes(name, n):
    assert not any(marginal(name, seed, n).modes for seed in range(15))


def test_a_summary_gives_the_modes_instead_of_a_mean_in_the_valley():
    x = two_peaks(np.random.default_rng(0), N)
    summary = ti.load(
        {"x": x, "y": 2.0 * (x > 3) + np.random.default_rng(1).normal(size=N)}
    ).summary()
    assert str(summary).splitlines()[1].split() == ["x", "-"]
    assert "30% in a mode" in str(summary)
    first, second = summary.to_dict()["modes"]
    assert (first["mass"], second["mean"]["y"]) == pytest.approx((0.7, 2), abs=0.03)


@given(st.integers(0, 1000), st.integers(2, 300), st.sampled_from([0, 1, 3]))
def test_quantiles_from_bins_are_those_of_sorting(seed, count, power):
    rng = np.random.default_rng(seed)
    values, weights = np.round(rng.standard_cauchy(count) ** 3, power), rng.random(count) ** 4
    levels = rng.random(6)
    histogram = Histogram(values, Weighting(weights), (-INF, INF))
    np.testing.assert_array_equal(histogram.quantiles(levels), quantiles(values, weights, levels))


def test_the_errors_of_a_skewed_interval_match_its_scatter():
    runs = [marginal("skewed", seed, 4000) for seed in range(60)]
    scatter = np.std([run.intervals[68] for run in runs], axis=0)
    np.testing.assert_allclose(
        np.mean([run.errors.intervals[68] for run in runs], 0), scatter, rtol=0.35
    )


def test_probability_covariance_and_correlation():
    draws = np.random.default_rng(0).multivariate_normal([0, 1], [[1, -1.2], [-1.2, 4]], N)
    posterior = ti.load(draws, names=["a", "b"])
    found = posterior.probability("a + b > 0")
    assert found.value == pytest.approx(stats.norm.cdf(1 / 2.6**0.5), abs=4 * found.error)
    assert found.error == pytest.approx(0.0022, rel=0.5)
    assert posterior.probability(lambda a: a > 9).error > 0
    np.testing.assert_allclose(posterior.covariance(), np.cov(draws.T, bias=True))
    assert posterior.correlation(["b", "a"])[0, 1] == pytest.approx(-0.6, abs=0.01)
    for condition, message in [("a + b", "true or false"), ("c > 0", "needs c")]:
        with pytest.raises(ti.InputError, match=message):
            posterior.probability(condition)
