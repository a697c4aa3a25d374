"""Fits of problems with closed forms."""

import math

import numpy as np
import pytest
from scipy import integrate, stats

import tinsley as ti
from tinsley.inference import progress
from tinsley.inference.effective_prior import effective_prior

UNIT = ti.Uniform(0, 1)


def measured(formula, value, sigma, name="data"):
    return ti.Dataset(name, value, formula, ti.Gaussian(sigma=sigma))


def assert_evidence(result, expected):
    assert result.converged
    assert result.log_evidence.error < 0.012
    assert result.log_evidence.value == pytest.approx(
        expected, abs=4 * result.log_evidence.error + 1e-9
    )


@pytest.mark.parametrize(
    ("prior", "twin"),
    [
        (ti.Uniform(0, 3), stats.uniform(0, 3)),
        (ti.LogUniform(1e-8, 1e4), stats.loguniform(1e-8, 1e4)),
        (ti.Normal(-1, 0.5), stats.norm(-1, 0.5)),
        (ti.TruncatedNormal(0, 1, low=1), stats.truncnorm(1, np.inf)),
        (stats.cauchy(0, 2), stats.cauchy(0, 2)),
        (stats.gamma(0.5), stats.gamma(0.5)),
        (stats.beta(2, 3), stats.beta(2, 3)),
    ],
)
def test_each_prior_counts_once(prior, twin):
    result = ti.fit(ti.Model({"a": prior}, [measured("a", 0.8, 0.3)]), seed=1)
    a = twin.ppf((np.arange(400_000) + 0.5) / 400_000)
    likelihood = stats.norm(0.8, 0.3).pdf(a)
    mean = np.average(a, weights=likelihood)
    std = np.sqrt(np.average((a - mean) ** 2, weights=likelihood))
    assert_evidence(result, np.log(likelihood.mean()))
    assert result.summary().parameters["a"].mean == pytest.approx(mean, abs=0.04 * std)
    assert result.summary().parameters["a"].std == pytest.approx(std, rel=0.04)


def test_a_discrete_prior():
    result = ti.fit(ti.Model({"n": stats.poisson(4)}, [measured("n", 6.3, 1)]), seed=1)
    n = np.arange(40)
    joint = stats.poisson(4).pmf(n) * stats.norm(6.3, 1).pdf(n)
    assert_evidence(result, np.log(joint.sum()))
    shares = np.bincount(result.posterior["n"].astype(int), result.posterior.weights, 40)
    np.testing.assert_allclose(shares, joint / joint.sum(), atol=0.02)
    assert result.best_fit.values["n"] == 6


@pytest.mark.parametrize("family", [ti.MultivariateNormal, stats.multivariate_normal])
def test_the_linear_gaussian_model(family):
    rng = np.random.default_rng(1)
    x, mean, covariance = np.linspace(0, 5, 20), np.array([1.0, 0]), np.array([[1, 0.5], [0.5, 2]])
    y, design = 0.5 + 2 * x + rng.normal(0, 0.3, 20), np.column_stack([x**0, x])
    data = ti.Dataset("line", y, "a + b*x", ti.Gaussian(sigma=0.3), columns={"x": x})
    result = ti.fit(ti.Model({("a", "b"): family(mean, covariance)}, [data]), seed=1)
    marginal = stats.multivariate_normal(
        design @ mean, design @ covariance @ design.T + 0.09 * np.eye(20)
    )
    assert_evidence(result, marginal.logpdf(y))
    exact = np.linalg.inv(np.linalg.inv(covariance) + design.T @ design / 0.09)
    peak = exact @ (np.linalg.solve(covariance, mean) + design.T @ y / 0.09)
    np.testing.assert_allclose([result.best_fit.values[name] for name in "ab"], peak, atol=1e-3)
    assert result.best_fit.chi2 == pytest.approx(((y - design @ peak) ** 2).sum() / 0.09, abs=0.01)
    interval = result.summary().parameters["b"].intervals[95]
    expected = stats.norm(peak[1], exact[1, 1] ** 0.5).interval(0.95)
    np.testing.assert_allclose(interval, expected, atol=0.1 * exact[1, 1] ** 0.5)


def test_integrating_an_offset_out_equals_sampling_it():
    x = np.linspace(0, 1, 8)
    y, noise = 2 * x + 0.1 + 0.1 * np.sin(9 * x), ti.Gaussian(sigma=0.1)
    sampled = ti.Dataset("d", y, lambda a, c: a * x + c, noise)
    exact = ti.Dataset("d", y, "a*x", noise, columns={"x": x}, linear={"c": ti.Linear(1, UNIT)})
    slope = {"a": ti.Uniform(0, 5)}
    first = ti.fit(ti.Model(slope | {"c": UNIT}, [sampled]), seed=1)
    second = ti.fit(ti.Model(slope, [exact]), seed=1)
    assert second.log_evidence.value == pytest.approx(first.log_evidence.value, abs=0.025)
    assert second.summary().parameters["a"].std == pytest.approx(
        first.summary().parameters["a"].std, rel=0.03
    )


@pytest.mark.parametrize(
    "options",
    [
        {"require": ["a + b < 1"]},
        {"require": ["total < 1", "a + b < 1"], "derived": {"total": "a + b"}},
        {"require": [lambda a, b: a + b < 1]},
    ],
)
def test_a_cut_is_renormalised(options):
    data = [measured("a", 0.3, 0.02, "first"), measured("b", 0.2, 0.02, "second")]
    assert_evidence(ti.fit(ti.Model({"a": UNIT, "b": UNIT}, data, **options), seed=1), math.log(2))


def test_a_cut_that_leaves_a_sliver_is_renormalised_too():
    model = ti.Model(
        {"a": UNIT, "b": UNIT}, [ti.LogLikelihood("flat", "0*a*b")], require=["a + b < 0.02"]
    )
    result = ti.fit(model, seed=1)
    assert_evidence(result, 0.0)
    assert result.summary().parameters["a"].mean == pytest.approx(0.02 / 3, rel=0.03)


@pytest.mark.parametrize(
    "factor",
    [
        ti.PriorFactor("a**2", ti.Normal(0.5, 0.01)),
        ti.PriorFactor("7 - 0.5*((a**2 - 0.5)/0.01)**2"),
    ],
)
def test_a_factor_on_a_derived_value_is_renormalised(factor):
    result = ti.fit(
        ti.Model({"a": UNIT}, [measured("a", 0.7, 0.01)], prior_factors=[factor]), seed=1
    )
    a = np.linspace(0, 1, 20_001)
    prior = stats.norm(0.5, 0.01).pdf(a**2)
    joint = integrate.simpson(prior * stats.norm(0.7, 0.01).pdf(a), x=a)
    assert_evidence(result, np.log(joint / integrate.simpson(prior, x=a)))


def test_a_cut_on_fixed_values_alone():
    model = ti.cosmological_model("w0wa", ["desi_dr2_bao"], {"w0": -1, "wa": 0})
    assert_evidence(
        ti.fit(model, seed=1),
        ti.fit(ti.cosmological_model("lcdm", ["desi_dr2_bao"]), seed=1).log_evidence.value,
    )


def test_a_cut_on_a_theorys_value_cuts():
    model = ti.cosmological_model("lcdm", ["desi_dr2_bao", "bbn"], require=["age > 13.8"])
    result = ti.fit(model, seed=1, ess=2000)
    assert result.posterior["age"].min() > 13.8
    assert result.best_fit.values["age"] == pytest.approx(13.8, abs=0.005)
    assert "presses on the cut age > 13.8" in " ".join(result.summary().notes)


def test_every_way_of_writing_forbidden_gives_one_answer():
    def run(forbidden, offset=0.0):
        def like(x):
            return np.where(x[:, 0] > 0.5, forbidden, offset - 50 * (x[:, 0] - 0.4) ** 2)

        return ti.fit(ti.Model.from_function(like, {"a": UNIT}, batched=True), seed=1)

    first = run(-np.inf)
    exact = math.log(0.1 * math.sqrt(2 * math.pi) * (stats.norm.cdf(1) - stats.norm.cdf(-4)))
    assert_evidence(first, exact)
    assert first.posterior.record.diagnostics["forbidden_share"] == pytest.approx(0.5, abs=0.03)
    for forbidden in (-1e30, -1e300):
        assert run(forbidden).summary().to_dict() == first.summary().to_dict()
    assert_evidence(run(-1e10), exact)
    assert_evidence(run(-1e30, offset=-1e5), exact - 1e5)


def test_the_same_seed_gives_the_same_result(main_fits):
    first = main_fits["w0wa"]
    again, other = (ti.fit(first.model, seed=seed) for seed in (1, 2))
    assert again.summary().to_dict() == first.summary().to_dict()
    np.testing.assert_array_equal(again.posterior["w0"], first.posterior["w0"])
    assert other.log_evidence != first.log_evidence


def test_a_drawn_seed_is_recorded():
    model = ti.Model({"a": UNIT}, [measured("a", 0.5, 0.1)])
    first = ti.fit(model, ess=500)
    assert (
        ti.fit(model, ess=500, seed=first.posterior.record.seed).log_evidence == first.log_evidence
    )


def test_the_calls_are_counted():
    calls = []
    model = ti.Model.from_function(
        lambda x: calls.append(1) or -50 * (x[0] - 0.5) ** 2, {"a": UNIT}
    )
    assert ti.fit(model, seed=1, ess=500).posterior.record.likelihood_calls == pytest.approx(
        len(calls), abs=2
    )


@pytest.mark.parametrize("max_calls", [100, 5000, 32_000])
def test_a_run_cut_short_says_so(main_fits, capsys, max_calls):
    result = ti.fit(main_fits["w0wa"].model, seed=1, max_calls=max_calls)
    assert not result.converged
    assert "NOT CONVERGED" in str(result)
    assert "Raise max_calls" in capsys.readouterr().err


def test_a_long_run_reports_progress(monkeypatch, capsys):
    model = ti.Model({"a": UNIT}, [measured("a", 0.5, 0.1)])
    monkeypatch.setattr(progress, "QUIET_SECONDS", 0)
    ti.fit(model, seed=1, progress=False)
    assert capsys.readouterr() == ("", "")
    ti.fit(model, seed=1)
    assert "likelihood calls]" in capsys.readouterr().err


@pytest.mark.parametrize(
    ("model", "options", "message"),
    [
        (ti.Model({"a": 1}, [measured("a", 0, 1)]), {}, "no free parameter"),
        (
            ti.Model({"a": UNIT}, [measured("a", 0, 1)], require=["a > 2"]),
            {},
            "cuts.*exclude them all",
        ),
        (ti.Model({"a": UNIT}, [ti.LogLikelihood("l", "a - inf")]), {}, "likelihood is zero"),
        (ti.cosmological_model("lcdm", "desi_dr2_bao", {"mnu": -1}), {}, "mnu is negative"),
        (ti.Model({"a": UNIT}, [measured("a", 0, 1)]), {"method": "auot"}, "Did you mean 'auto'"),
        (ti.Model({"a": UNIT}, [measured("a", 0, 1)]), {"seed": -1}, "seed must be"),
        (ti.Model({"a": UNIT}, [measured("a", 0, 1)]), {"ess": 1e12}, "ess must be"),
        (np.sin, {}, "from_function"),
    ],
)
def test_what_cannot_be_fitted_is_refused(model, options, message):
    with pytest.raises(ti.InputError, match=message):
        ti.fit(model, max_calls=20_000, **options)


class TestWhatTheSummarySays:
    def text(self, parameters, *data, **options):
        summary = ti.fit(ti.Model(parameters, data, **options), seed=1).summary().to_dict()
        return " ".join(summary["notes"] + summary["warnings"])

    def test_nothing_for_a_clean_fit(self):
        assert self.text({"a": UNIT}, measured("a", 0.5, 0.05), require=["a < 0.9"]) == ""

    @pytest.mark.parametrize(("value", "side"), [(0.02, "lower"), (1.1, "upper")])
    def test_an_edge(self, value, side):
        assert f"a presses on the {side} edge" in self.text({"a": UNIT}, measured("a", value, 0.05))

    @pytest.mark.parametrize("prior", [UNIT, ti.LogUniform(1e-6, 1), ti.Normal(0, 1)], ids=str)
    def test_a_posterior_that_equals_its_prior(self, prior):
        text = self.text({"a": UNIT, "b": prior}, measured("a + b/1000", 0.5, 0.05))
        assert text == "The posterior of b equals its prior: the data do not measure it."

    def test_a_unit_slip(self, capsys):
        assert "absurdly high" in self.text({"a": UNIT}, measured("a", [0.5, 500], 0.1))
        assert "warning: The best χ² of data" in capsys.readouterr().err

    def test_errors_that_are_far_too_large(self):
        values = np.random.default_rng(0).normal(0.5, 0.001, 50)
        assert "absurdly low" in self.text({"a": UNIT}, measured("a", values, 0.1))

    def test_a_derived_value_that_is_nan(self):
        assert "b is not a finite" in self.text(
            {"a": UNIT}, measured("a", 0.5, 0.1), derived={"b": "log(a - 0.5)"}
        )


@pytest.mark.parametrize("seed", range(3))
def test_the_prior_on_the_acoustic_angle_is_normalised(seed):
    priors = {"theta_star": ti.Uniform(0.005, 0.1)}
    model = ti.cosmological_model("lcdm", ["cmb_compressed"], priors)
    found = effective_prior(model, np.random.default_rng(seed), lambda _: None)
    # The share of angles that some H0 from 20 to 100 gives, with no solving for H0.
    ends = ti.cosmological_model("lcdm", ["cmb_compressed"], {"omch2": ti.Uniform(0.001, 0.99)})
    target = ends.theory_target(["theta_star"], "the test")
    draws = dict(
        zip(
            target.prior.names, target.prior.sample(np.random.default_rng(1), 20_000).T, strict=True
        )
    )
    low, high = (
        target.values(np.column_stack([*(draws | {"H0": np.full(20_000, h)}).values()]))
        for h in (20.0, 100.0)
    )
    share = np.mean(high["theta_star"] - np.maximum(low["theta_star"], 0.005)) / 0.095
    assert not found.problems
    assert found.log_mass.value == pytest.approx(np.log(share), abs=0.015)
