import numpy as np
import pytest

import tinsley as ti

X = np.linspace(0, 4, 9)
WIDE = ti.Uniform(-100, 100)


def curve(formula="a * exp(-b * x)", **options):
    return ti.Dataset("curve", 0 * X, formula, ti.Gaussian(sigma=0.1), columns={"x": X}, **options)


def test_a_nonlinear_model_matches_its_derivatives():
    forecast = ti.fisher(
        ti.Model({"a": WIDE, "b": ti.Normal(0, 0.05)}, [curve()]), {"b": 0.5, "a": 2}
    )
    slopes = np.array([np.exp(-0.5 * X), -2 * X * np.exp(-0.5 * X)]) / 0.1
    expected = slopes @ slopes.T + np.diag([0, 400])
    np.testing.assert_allclose(forecast.matrix, expected, rtol=1e-6)
    assert forecast.sigma["a"] == pytest.approx(np.linalg.inv(expected)[0, 0] ** 0.5)


def test_a_marginalised_offset_and_a_fiducial_on_an_edge():
    data = curve("a * x", linear={"offset": ti.Linear(1, WIDE)})
    forecast = ti.fisher(ti.Model({"a": ti.Uniform(0, 1)}, [data]), {"a": 0})
    assert forecast.sigma["a"] == pytest.approx(0.1 / (X.std() * 3))


def test_a_forecast_of_the_cosmology_matches_its_posterior(main_fits):
    result = main_fits["lcdm"]
    for name, sigma in ti.fisher(result.model, result.best_fit.values).sigma.items():
        assert sigma == pytest.approx(result.summary().parameters[name].std, rel=0.03)


@pytest.mark.parametrize(
    ("likelihood", "fiducial", "message"),
    [
        (curve("(a + b) * x"), {"a": 1, "b": 1}, "a with b unconstrained"),
        (curve(), {"a": 1}, "needs a value of b"),
        (curve(), {"a": 1, "b": 1, "B": 1}, "Did you mean 'b'"),
        (curve(), {"a": 1000, "b": 1}, "outside the prior"),
        (ti.LogLikelihood("bare", "a + b"), {"a": 1, "b": 1}, "does not apply"),
    ],
)
def test_refusals(likelihood, fiducial, message):
    with pytest.raises(ti.InputError, match=message):
        ti.fisher(ti.Model({"a": WIDE, "b": WIDE}, [likelihood]), fiducial)


@pytest.mark.parametrize(
    ("level", "row"),
    [
        # The textbook table, for one, two and three parameters.
        ({"sigma": 1}, [1.00, 2.30, 3.53]),
        ({"probability": 0.95}, [3.84, 5.99, 7.81]),
        ({"sigma": 3}, [9.00, 11.83, 14.16]),
    ],
)
def test_delta_chi2(level, row):
    assert [ti.delta_chi2(n, **level) for n in (1, 2, 3)] == pytest.approx(row, abs=0.006)
