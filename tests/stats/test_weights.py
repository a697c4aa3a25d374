import arviz
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

from tinsley.stats.densities import smoothed
from tinsley.stats.histograms import Histogram, Weighting
from tinsley.stats.weights import log_mean, mean_and_std, pareto_k, quantiles, resample


@given(st.lists(st.tuples(st.floats(-1e3, 1e3), st.integers(1, 5)), min_size=1, max_size=30))
def test_whole_weights_act_as_repeats(rows):
    values, counts = map(np.array, zip(*rows, strict=True))
    repeated, levels = np.repeat(values, counts), [0.0251, 0.4999, 0.8401]
    assert mean_and_std(values, 1.0 * counts) == pytest.approx(
        (repeated.mean(), repeated.std()), abs=1e-9
    )
    expected = np.quantile(repeated, levels, method="inverted_cdf")
    np.testing.assert_array_equal(quantiles(values, 1.0 * counts, levels), expected)


@given(st.integers(0, 1000))
def test_resampling_is_within_one_of_the_expected_count(seed):
    rng = np.random.default_rng(seed)
    weights = rng.exponential(size=20) * (rng.random(20) < 0.8)
    counts = np.bincount(resample(weights, 100, rng), minlength=20)
    assert np.abs(counts - 100 * weights / weights.sum()).max() < 1


@pytest.mark.parametrize("shape", [-0.3, 0.2, 0.6, 1.1])
def test_pareto_k_matches_arviz(shape):
    weights = stats.genpareto(shape).rvs(20_000, random_state=1)
    assert pareto_k(weights) == pytest.approx(float(arviz.psislw(np.log(weights))[1]), abs=1e-6)


def test_the_error_of_a_log_mean_matches_its_scatter():
    rng = np.random.default_rng(0)
    values, errors = np.transpose([log_mean(rng.normal(-1e5, 1, 2000)) for _ in range(400)])
    assert values.mean() == pytest.approx(-1e5 + 0.5, abs=0.005)
    assert values.std() == pytest.approx(errors.mean(), rel=0.12)


@pytest.mark.parametrize(
    ("distribution", "mode"),
    [(stats.norm(3, 1), 3), (stats.gamma(4), 3), (stats.expon(), 0), (stats.cauchy(2), 2)],
)
def test_the_density_peaks_at_the_mode_and_stays_in_bounds(distribution, mode):
    values = distribution.rvs(20_000, random_state=2)
    density = smoothed(Histogram(values, Weighting(np.ones(len(values))), distribution.support()))
    assert density.x[density.values.argmax()] == pytest.approx(mode, abs=0.15)
    assert density.x[0] >= distribution.support()[0]


def test_the_mode_is_the_taller_of_two_peaks():
    rng = np.random.default_rng(0)
    values = np.concatenate([rng.normal(0, 1, 7000), rng.normal(5, 0.05, 3000)])
    density = smoothed(Histogram(values, Weighting(np.ones(10_000)), (-np.inf, np.inf)))
    assert density.x[density.values.argmax()] == pytest.approx(5, abs=0.02)
