import math

import numpy as np
import pytest
from scipy import stats

import tinsley as ti


def fits(value, prior, fixed=0.0):
    data = [
        ti.Dataset("first", value, "b", ti.Gaussian(sigma=1)),
        ti.Dataset("second", 0.1, "a", ti.Gaussian(sigma=1)),
    ]
    model = ti.Model({"a": ti.Normal(0, 1), "b": prior}, data)
    return ti.fit(model.with_priors({"b": fixed}), seed=1), ti.fit(model, seed=2)


@pytest.mark.parametrize(
    ("value", "verdict"),
    [
        (0, "weak evidence for A"),
        (2, "inconclusive"),
        (3.5, "moderate evidence for B"),
        (45, "strong evidence for B"),
    ],
)
def test_a_nested_gaussian_model(value, verdict):
    simple, full = fits(
        value, ti.Uniform(value - 10, value + 10) if value < 10 else ti.Uniform(-1, 60)
    )
    comparison = ti.compare(simple, full)
    width = 20 if value < 10 else 61
    exact = value**2 / 2 + math.log(math.sqrt(2 * math.pi) / width)
    assert comparison.log_bayes_factor.value == pytest.approx(exact, abs=0.02)
    assert comparison.delta_chi2 == pytest.approx(-(value**2), abs=0.005)
    assert comparison.sigma == pytest.approx(value, abs=0.05)
    assert comparison.verdict == verdict
    assert ti.compare(full, simple).sigma == comparison.sigma


def test_at_an_edge_half_of_the_null_has_no_gain():
    comparison = ti.compare(*fits(2, ti.Uniform(0, 10)))
    assert comparison.p_value == pytest.approx(stats.norm.sf(2), rel=0.01)
    assert comparison.savage_dickey is None


def test_models_that_are_not_nested_get_no_significance():
    assert ti.compare(*fits(2, ti.Uniform(1, 10))).sigma is None


def test_information_criteria_and_savage_dickey():
    comparison = ti.compare(*fits(1.2, ti.Uniform(-9, 11)))
    assert comparison.delta_aic == pytest.approx(-1.44 + 2, abs=0.01)
    assert comparison.delta_bic == pytest.approx(-1.44 + math.log(2), abs=0.01)
    assert comparison.delta_dic == pytest.approx(-1.44 + 2, abs=0.1)
    dickey = comparison.savage_dickey
    assert dickey.value == pytest.approx(comparison.log_bayes_factor.value, abs=4 * dickey.error)
    assert ti.compare(*fits(4.5, ti.Uniform(-9, 11))).savage_dickey is None


def test_probabilities_of_three_models():
    simple, wide = fits(1, ti.Normal(0, 3))
    narrow = fits(1, ti.Normal(0, 1))[1]
    exact = stats.norm.pdf(1, 0, np.sqrt([1, 10, 2]))
    found = ti.compare(simple, wide, narrow).probabilities
    assert list(found.values()) == pytest.approx(exact / exact.sum(), abs=0.01)


def test_the_bayes_factor_against_the_width_of_the_prior():
    widths = ti.prior_widths(*fits(3, ti.Normal(0, 4)))
    [curve] = widths.curves
    spread = np.hypot(1, 4 * np.array(curve.factors))
    exact = stats.norm.logpdf(3, 0, spread) - stats.norm.logpdf(3)
    assert curve.log_bayes_factors == pytest.approx(exact, abs=0.05)
    # Berger & Sellke (1987): the best Gaussian about the null has a variance of z² − 1.
    assert curve.best[1] == pytest.approx(4.5 - 0.5 - math.log(3), abs=0.05)


def test_mocks_follow_wilks_where_it_holds():
    found = ti.calibrate(*fits(1.5, ti.Uniform(-9, 11)), mocks=120)
    assert stats.kstest(-np.array(found.mocks), stats.chi2(1).cdf).pvalue > 0.01
    assert found.p_value == pytest.approx(2 * stats.norm.sf(1.5), abs=0.08)


def test_fits_of_different_data_are_refused():
    with pytest.raises(ti.InputError, match="different data"):
        ti.compare(fits(1, ti.Normal(0, 1))[0], fits(2, ti.Normal(0, 1))[1])


def test_an_unconverged_fit_gives_no_verdict(main_fits):
    short = ti.fit(main_fits["w0wa"].model, seed=1, max_calls=5000)
    assert ti.compare(main_fits["lcdm"], short).verdict.startswith("unreliable")


def test_null_values_are_checked():
    def fitted(predict, priors):
        data = ti.Dataset(
            "d", [0.3, 1.2, 0.1], predict, ti.Gaussian(sigma=0.5), columns={"x": [0, 1, 2]}
        )
        return ti.fit(ti.Model({"c": ti.Uniform(-5, 5)} | priors, [data]), seed=1, ess=1000)

    flat, slope = fitted("c + 0 * x", {}), fitted("c + a * x", {"a": ti.Uniform(-3, 3)})
    assert ti.compare(flat, slope, null={"a": 0}).sigma == pytest.approx(
        0.1 * 2**0.5 / 0.5, abs=0.01
    )
    with pytest.raises(ti.InputError, match="is not the first"):
        ti.compare(flat, slope, null={"a": 1})
    bump = fitted("c + a * exp(-(x - at)**2)", {"a": ti.Uniform(-3, 3), "at": ti.Uniform(0, 2)})
    with pytest.raises(ti.InputError, match="at has no effect"):
        ti.compare(flat, bump, null={"a": 0, "at": 1})
