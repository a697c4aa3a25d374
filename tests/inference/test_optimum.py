import numpy as np
import pytest

import tinsley as ti
from tests.test_reference import DATA, WITH_CAMB


@pytest.mark.parametrize(
    ("of", "place", "variance"), [("posterior", 1.6, 0.8), ("likelihood", 2, 1)]
)
def test_map_and_maximum_likelihood(of, place, variance):
    model = ti.Model({"a": ti.Normal(0, 2)}, [ti.Dataset("d", 2, "a", ti.Gaussian(sigma=1))])
    optimum = ti.maximise(model, of)
    assert optimum.best_fit.values["a"] == pytest.approx(place, abs=1e-4)
    assert (optimum.covariance.item(), optimum.hessian.item()) == pytest.approx(
        (variance, 1 / variance)
    )


@pytest.mark.parametrize("seed", range(3))
def test_restarts_agree_in_a_curved_valley(seed):
    def rosenbrock(x):
        return -(1000 * (x[:, 1:] - x[:, :-1] ** 2) ** 2 + (1 - x[:, :-1]) ** 2).sum(axis=1)

    model = ti.Model.from_function(
        rosenbrock, dict.fromkeys("abcde", ti.Uniform(-5, 5)), batched=True
    )
    best = ti.maximise(model, seed=seed).best_fit
    assert best.chi2 < 0.01
    assert best.spread < 0.01
    best = ti.maximise(ti.cosmological_model("w0wa", DATA), seed=seed).best_fit
    assert best.chi2 == pytest.approx(WITH_CAMB["w0wa"][1], abs=0.01)


def test_a_peak_on_a_slanted_cut():
    data = [ti.Dataset(name, 1, name, ti.Gaussian(sigma=0.2)) for name in "ab"]
    optimum = ti.maximise(
        ti.Model(dict.fromkeys("ab", ti.Uniform(0, 2)), data, require=["a + b < 1.6"])
    )
    assert optimum.best_fit.chi2 == pytest.approx(2, abs=0.01)
    assert optimum.hessian is None


def test_searches_that_disagree_are_reported():
    def rough(x):
        return -50 * ((x - 0.5) ** 2).sum(axis=1) + 0.5 * np.sin(1e7 * x).sum(axis=1)

    model = ti.Model.from_function(rough, dict.fromkeys("abcd", ti.Uniform(0, 1)), batched=True)
    result = ti.fit(model, seed=1, ess=500)
    assert result.best_fit.spread > 0.01
    assert "best fit disagree" in result.posterior.record.warnings[0]
