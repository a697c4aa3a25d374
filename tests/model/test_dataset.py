import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import stats

import tinsley as ti
from tinsley.inference.executors import Executor
from tinsley.stats.marginalisation import Marginalised
from tinsley.stats.tabulated import Tabulated

RNG = np.random.default_rng(0)
X, Y = RNG.uniform(1, 3, 80), RNG.normal(size=80)
ROOT = RNG.normal(size=(80, 100))
PRIORS = dict.fromkeys("ab", ti.Uniform(0.5, 2))

formulas = st.recursive(
    st.sampled_from(["a", "b", "x", "2", "sin(x)", "exp(-a)", "x**2"]),
    lambda part: (
        st.builds("({} {} {})".format, part, st.sampled_from("+-*"), part)
        | st.builds("({} / {})".format, part, st.sampled_from(["a", "x", "(a + x)"]))
        | st.builds("-{}".format, part)
        | st.builds("({} if {} else {})".format, part, st.sampled_from(["x > 2", "a > 1"]), part)
    ),
    max_leaves=6,
)


@given(formulas, st.booleans(), st.booleans())
def test_a_reduced_data_set_has_the_likelihood_of_the_whole(formula, correlated, offsets):
    noise = ti.Gaussian(covariance=ROOT @ ROOT.T) if correlated else ti.Gaussian(sigma=X)
    linear = {"c": ti.Linear(1, ti.Uniform(-1, 4)), "d": ti.Linear(X, ti.Normal(1, 2))}
    data = ti.Dataset(
        "d", Y, f"{formula} + a * b", noise, columns={"x": X}, linear=linear if offsets else {}
    )
    values = dict(zip("ab", np.random.default_rng(1).uniform(0.5, 2, (2, 5)), strict=True))
    [prepared] = ti.Model(PRIORS, [data]).prepared
    (ours, amplitudes), (expected, plain) = prepared.solve(values), data.solve(values)
    np.testing.assert_allclose(ours, expected, rtol=1e-10)
    np.testing.assert_allclose([*amplitudes.values()], [*plain.values()], atol=1e-9)


@pytest.mark.parametrize(
    ("formula", "width"), [("a + b * (x - 2)**3 / a", 3), ("a * exp(-b * x)", 200_000)]
)
def test_a_long_table_is_reduced_or_else_taken_in_small_batches(formula, width):
    x = np.linspace(0, 1, 200_000)
    data = ti.Dataset("d", x, formula, ti.Gaussian(sigma=1), columns={"x": x})
    target, batches = ti.Model(PRIORS, [data]).target(), []
    Executor(target, batches.append).evaluate(np.ones((20, 2)))
    assert (target.traits.width, len(batches)) == (width, 1 if width == 3 else 4)


@pytest.mark.parametrize("limits", [(-30, 30), (0.5, 3)])
@pytest.mark.parametrize("order", [1, -1])
def test_amplitudes_are_recovered_with_their_posterior(limits, order):
    terms = [("c", ti.Linear(1, ti.Uniform(*limits))), ("d", ti.Linear(X[:6], ti.Normal(1, 0.7)))]
    noise = Marginalised(ti.Gaussian(sigma=0.8), dict(terms[::order]), 6)
    solved = noise.solve(Y[:6], np.zeros((1, 6)))[1]
    draws = noise.recover(np.repeat(solved, 100_000, 0), np.random.default_rng(1))[:, ::order]
    grid = np.reshape(
        np.meshgrid(np.linspace(max(limits[0], -8), 3, 1000), np.linspace(-3, 4, 500)), (2, -1)
    )
    logs = stats.norm(grid[0] + X[:6, None] * grid[1], 0.8).logpdf(Y[:6, None]).sum(axis=0)
    weights = np.exp(logs) * stats.norm(1, 0.7).pdf(grid[1])
    np.testing.assert_allclose(draws.mean(0), np.average(grid, 1, weights), atol=0.01)
    np.testing.assert_allclose(np.cov(draws.T), np.cov(grid, aweights=weights), atol=0.01)
    peak = noise.recover(solved, None)[0, ::order]
    np.testing.assert_allclose(peak, grid[:, weights.argmax()], atol=0.03)


def test_amplitudes_of_one_name_are_told_apart():
    linear = {"offset": ti.Linear(1, ti.Normal(0, 10))}
    parts = [
        ti.Dataset(
            name, X + shift, "a * x", ti.Gaussian(sigma=0.1), columns={"x": X}, linear=linear
        )
        for name, shift in (("one", 1), ("two", 5))
    ]
    for method in ("auto", "metropolis"):
        result = ti.fit(ti.Model({"a": PRIORS["a"]}, parts), method, seed=1, ess=500)
        means = [result.summary().parameters[f"{name}.offset"].mean for name in ("one", "two")]
        assert means == pytest.approx([1, 5], abs=0.01)


def test_a_tabulated_gaussian_is_that_gaussian():
    covariance = np.array([[1, 0.6], [0.6, 2]])
    grid = np.stack(
        np.meshgrid(np.linspace(-8, 8, 401), np.linspace(-9, 9, 301), indexing="ij"), -1
    )
    table = Tabulated(
        np.array([[-8.0, 8], [-9, 9]]), stats.multivariate_normal(cov=covariance).logpdf(grid)
    )
    exact, rng = ti.Gaussian(covariance=covariance), np.random.default_rng(0)
    observed, predicted = np.array([0.3, -0.5]), rng.normal(size=(20, 2))
    for method in ("log_likelihood", "residuals"):
        ours, expected = (getattr(n, method)(observed, predicted) for n in (table, exact))
        np.testing.assert_allclose(ours, expected, atol=0.01)
    np.testing.assert_allclose(
        np.cov(table.simulate(np.ones((50_000, 2)), rng).T), covariance, atol=0.04
    )
    second = table.select(np.array([False, True])).log_likelihood(observed[1:], predicted[:, 1:])
    np.testing.assert_allclose(second, stats.norm(-0.5, 2**0.5).logpdf(predicted[:, 1]), atol=1e-3)


TRUTH = {"Omega_m": 0.33, "H0": 66, "ombh2": 0.022, "w0": -0.8, "wa": -0.6}


def test_a_mock_without_noise_gives_back_the_truth():
    model = ti.cosmological_model("w0wa", ["desi_dr2_bao", "cmb_compressed", "cosmic_chronometers"])
    mocked = ti.mock(model, TRUTH, noise=False)
    best = ti.maximise(mocked).best_fit
    assert best.chi2 < 1e-3
    assert {name: best.values[name] for name in TRUTH} == pytest.approx(TRUTH, rel=0.01)
    assert "MOCK" in str(ti.cosmological_model("lcdm", mocked.likelihoods))


@pytest.mark.parametrize("name", ["union3", "pantheon_plus_shoes", "sdss_dr16_bao_plus"])
def test_mocks_scatter_as_their_noise_says(releases, name):
    model = ti.cosmological_model("lcdm", [name])
    known = TRUTH | {"h_r_drag": 100, "sigma8": 0.8}
    target = model.target()
    truth = {key: known[key] for key in target.prior.names}
    values = target.values(np.array([[*truth.values()]]))
    size = model.likelihoods[0].size - len(model.prepared[0].amplitudes)
    seeds = range(4 if size > 100 else 40)
    chi2 = [ti.mock(model, truth, seed=seed).prepared[0].chi2(values)[0] for seed in seeds]
    assert np.mean(chi2) == pytest.approx(size, abs=4 * (2 * size / len(seeds)) ** 0.5)


@pytest.mark.parametrize(
    ("truth", "message"),
    [({"a": 1}, "needs a value of b"), ({"a": 1, "b": 9}, "outside the prior")],
)
def test_a_mock_needs_an_allowed_point(truth, message):
    with pytest.raises(ti.InputError, match=message):
        ti.mock(ti.Model(PRIORS, [ti.Dataset("d", 1, "a + b", ti.Gaussian(sigma=1))]), truth)
