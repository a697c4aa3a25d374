import json

import numpy as np
import pytest
from scipy import stats

import tinsley as ti

C = np.array([[2, 0.5, 0], [0.5, 1, -0.3], [0, -0.3, 1.5]])
TRIALS = np.array([5, 9, 2])
# The noise, and SciPy's distribution for a prediction.
NOISES = {
    "student": (ti.StudentT(sigma=[1, 2, 3], dof=3), lambda p: stats.t(3, p, [1, 2, 3])),
    "poisson": (ti.Poisson(), stats.poisson),
    "binomial": (ti.Binomial(TRIALS), lambda p: stats.binom(TRIALS, p)),
    "exponential": (ti.Exponential(), lambda p: stats.expon(scale=p)),
    "hartlap": (
        ti.Hartlap(covariance=C, simulations=12),
        lambda p: stats.multivariate_normal(p, C * 11 / 7),
    ),
    "sellentin": (
        ti.SellentinHeavens(covariance=C, simulations=12),
        lambda p: stats.multivariate_t(p, C * 11 / 9, df=9),
    ),
}
OBSERVED, PREDICTED = np.array([3.0, 1, 2]), np.array([[0.6, 0.2, 0.9], [0.3, 0.5, 0.4]])


@pytest.mark.parametrize("name", NOISES)
def test_likelihood_chi2_mocks_and_information(name):
    noise, family = NOISES[name]
    noise = noise.sized(3)
    density = "logpmf" if name in ("poisson", "binomial") else "logpdf"
    expected = [np.sum(getattr(family(p), density)(OBSERVED)) for p in PREDICTED]
    np.testing.assert_allclose(noise.log_likelihood(OBSERVED, PREDICTED), expected)
    chi2 = (noise.residuals(OBSERVED, PREDICTED) ** 2).sum(axis=1)
    np.testing.assert_allclose(np.diff(chi2), -2 * np.diff(expected))

    # On mocks the score has zero mean, and its variance is the Fisher information.
    here, step = PREDICTED[:1], np.array([[1e-5, 0, 0]])
    mocks = noise.simulate(np.repeat(here, 6000, 0), np.random.default_rng(0))
    scores = [
        np.diff(noise.log_likelihood(m, np.vstack([here, here + step]))) / 1e-5 for m in mocks
    ]
    information = (((noise.project(here + step) - noise.project(here)) / 1e-5) ** 2).sum()
    assert abs(np.mean(scores)) < 4 * (information / 6000) ** 0.5
    assert np.var(scores) == pytest.approx(information, rel=0.12)


@pytest.mark.parametrize("family", [ti.Hartlap, ti.SellentinHeavens])
def test_a_selection_counts_the_observations_that_remain(family):
    chosen = family(covariance=C, simulations=12).select(np.array([True, True, False]))
    fresh = family(covariance=C[:2, :2], simulations=12)
    first, second = (n.log_likelihood(OBSERVED[:2], PREDICTED[:, :2]) for n in (chosen, fresh))
    np.testing.assert_allclose(first, second)


def test_an_impossible_prediction_has_zero_probability():
    logs = ti.Poisson().log_likelihood(np.array([0.0]), np.array([[-1], [0], [np.inf], [np.nan]]))
    np.testing.assert_array_equal(logs, [-np.inf, 0, -np.inf, np.nan])


@pytest.mark.parametrize(
    ("observed", "make", "message"),
    [
        ([1.5], ti.Poisson, "whole numbers"),
        ([0.0], ti.Exponential, "positive"),
        ([3], lambda: ti.Binomial(2), "more successes"),
        (OBSERVED, lambda: ti.Hartlap(covariance=C, simulations=5), "above 5"),
        (OBSERVED, lambda: ti.SellentinHeavens(covariance=C, simulations=3), "above 3"),
        ([1], lambda: ti.StudentT(sigma=1, dof=0), "dof"),
    ],
)
def test_bad_noise_is_refused(observed, make, message):
    with pytest.raises(ti.InputError, match=message):
        ti.Dataset("d", observed, "a", make())


def test_a_free_scatter_pays_for_itself_in_chi2():
    data = ti.Dataset(
        "d", OBSERVED, "a", ti.Gaussian(sigma="hypot(e, s)"), columns={"e": [1, 2, 3]}
    )
    values = {"a": np.array([1.0, 2]), "s": np.array([0.5, 4])}
    expected = (
        stats.norm(values["a"][:, None], np.hypot([1, 2, 3], values["s"][:, None]))
        .logpdf(OBSERVED)
        .sum(1)
    )
    np.testing.assert_allclose(data.log_likelihood(values), expected)
    np.testing.assert_allclose(np.diff(data.chi2(values)), -2 * np.diff(expected))
    assert data.select("e > 1").log_likelihood(values).shape == (2,)


@pytest.mark.parametrize("width", [1.0, 1e-2, 1e-5])
def test_a_point_process_integrates_even_a_narrow_line(width):
    rate = "b + n * exp(-0.5 * ((t - 3.3) / width)**2) / width / sqrt(2 * pi)"
    t = np.array([0.5, 3.3 + width, 8])
    values = {"b": np.array([0.2, 1]), "n": np.array([2.0]), "width": np.array([width])}
    total = 10 * values["b"] + 2 * np.ptp(stats.norm(3.3, width).cdf([0, 10]))
    expected = np.log(values["b"][:, None] + 2 * stats.norm(3.3, width).pdf(t)).sum(1) - total
    np.testing.assert_allclose(
        ti.PointProcess("e", {"t": t}, rate, over=[0, 10]).log_likelihood(values),
        expected,
        rtol=1e-5,
    )


TABLE = "t,n,e\n0.5,3,1\n1.5,0,2\n2.5,4,1\n3.5,2,1\n"


@pytest.mark.parametrize(
    ("entry", "truth"),
    [
        ("file: t.csv, observed: n, predict: r, noise: poisson", stats.gamma(10, scale=1 / 4)),
        (
            "file: t.csv, observed: n, predict: r / 9, noise: {binomial: {trials: 4 * e}}",
            stats.beta(10, 12, scale=9),
        ),
        (
            "file: t.csv, observed: t, predict: 1 / r, noise: Exponential",
            stats.gamma(5, scale=1 / 8),
        ),
        (
            "file: t.csv, observed: n, predict: 0, noise: {gaussian: {sigma: e / sqrt(r)}}",
            stats.gamma(3, scale=2 / 29),
        ),
        (
            "file: t.csv, observed: n, predict: r - 2, noise: {student_t: {sigma: 1, dof: 1e6}}",
            stats.norm(4.25, 0.5),
        ),
        (
            "file: t.csv, observed: n, predict: r - 2, "
            "noise: {hartlap: {covariance: c.txt, simulations: 11}}",
            stats.norm(4.25, 0.5**0.5),
        ),
        ("events: t.csv, rate: r * t, over: [0, 4]", stats.gamma(5, scale=1 / 8)),
        ("events: t.csv, rate: r * t, expected: 6 * r, where: t > 2", stats.gamma(3, scale=1 / 6)),
    ],
)
def test_in_an_input_file(tinsley, entry, truth):
    result = tinsley(
        "run in.yaml --json --no-plot --seed 1",
        in_yaml=f"data: [{{{entry}}}]\nparameters: {{r: {{uniform: [0, 9]}}}}",
        t_csv=TABLE,
        c_txt="1 0 0 0\n0 1 0 0\n0 0 1 0\n0 0 0 1",
    )
    found = json.loads(result.stdout)["parameters"]["r"]
    assert (found["mean"], found["std"]) == pytest.approx(
        (truth.mean(), truth.std()), abs=0.04 * truth.std()
    )
