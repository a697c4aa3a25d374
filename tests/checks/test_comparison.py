import math

import pytest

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


def test_no_significance_is_claimed_where_wilks_does_not_hold():
    assert ti.compare(*fits(2, ti.Uniform(0, 10))).sigma is None


def test_fits_of_different_data_are_refused():
    with pytest.raises(ti.InputError, match="different data"):
        ti.compare(fits(1, ti.Normal(0, 1))[0], fits(2, ti.Normal(0, 1))[1])


def test_an_unconverged_fit_gives_no_verdict(main_fits):
    short = ti.fit(main_fits["w0wa"].model, seed=1, max_calls=5000)
    assert ti.compare(main_fits["lcdm"], short).verdict.startswith("unreliable")
