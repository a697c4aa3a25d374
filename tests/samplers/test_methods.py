"""What every method owes its user, and what each adds."""

import math
import sys

import jax.numpy as jnp
import numpy as np
import pytest
from scipy import stats

import tinsley as ti
from tests.stress.judging import as_model, misses_of
from tests.stress.targets import TARGETS
from tests.test_reference import DATA, WITH_CAMB
from tinsley.samplers.auto import walk
from tinsley.samplers.auto.tally import Tally
from tinsley.samplers.mixing import Mixing
from tinsley.samplers.proposals.mixture import Mixture
from tinsley.samplers.proposals.proposal import Proposal, Shape

UNIT = ti.Uniform(0, 1)
EXACT = ["auto", "metropolis", "grid"]
TWO_PEAKS = ti.Model.from_function(
    lambda x: (
        np.logaddexp(-0.5 * ((x[:, 0] - 0.1) / 0.002) ** 2, -0.5 * ((x[:, 0] - 0.55) / 0.001) ** 2)
        - 50 * x[:, 1] ** 2
    ),
    {"a": UNIT, "b": ti.Uniform(-1, 1)},
    batched=True,
)


def measured(formula, value, sigma, name="data"):
    return ti.Dataset(name, value, formula, ti.Gaussian(sigma=sigma))


def fit(model, method, **options):
    return ti.fit(model, method, **{"seed": 1, "ess": 3000, "progress": False} | options)


def assert_matches(result, log_evidence, **moments):
    assert result.converged, result.posterior.record.problems
    assert result.log_evidence.error < 0.025
    assert result.log_evidence.value == pytest.approx(
        log_evidence, abs=4 * result.log_evidence.error + 1e-4
    )
    for name, (mean, std) in moments.items():
        found = result.summary().parameters[name]
        assert (found.mean, found.std) == pytest.approx((mean, std), abs=0.07 * std)


@pytest.mark.parametrize("method", [*EXACT, "laplace", "nuts"])
def test_a_gaussian_prior_counts_once_at_scales_1e15_apart(method):
    data = [measured("a", 2e-9, 1e-9, "first"), measured("b", 3.3e6, 100, "second")]
    model = ti.Model({"a": ti.Normal(0, 2e-9), "b": ti.Uniform(0, 1e7)}, data)
    log_evidence = stats.norm(0, 5**0.5 * 1e-9).logpdf(2e-9) - math.log(1e7)
    assert_matches(fit(model, method), log_evidence, a=(1.6e-9, 0.8**0.5 * 1e-9), b=(3.3e6, 100))


@pytest.mark.parametrize("method", EXACT)
@pytest.mark.parametrize("step", [0, 3, np.inf])
def test_a_flat_or_stepped_likelihood(method, step):
    model = ti.Model.from_function(
        lambda x: np.where(x[:, 0] < 0.2, 0, -step), {"a": UNIT, "b": UNIT}, batched=True
    )
    assert_matches(fit(model, method), math.log(0.2 + 0.8 * math.exp(-step)), b=(0.5, 12**-0.5))


@pytest.mark.parametrize("method", [*EXACT, "nuts"])
def test_an_edge_and_a_log_uniform_prior(method):
    data = [measured("a", 0, 0.1, "first"), measured("log(s)", 1, 0.3, "second")]
    model = ti.Model({"a": UNIT, "s": ti.LogUniform(1e-6, 1e6)}, data)
    half, scale = stats.halfnorm(0, 0.1), stats.lognorm(0.3, scale=math.e)
    assert_matches(
        fit(model, method),
        -math.log(2 * math.log(1e12)),
        a=(half.mean(), half.std()),
        s=(scale.mean(), scale.std()),
    )


@pytest.mark.parametrize("method", EXACT)
def test_an_angle_across_the_ends_of_its_range(method):
    model = ti.Model(
        {"phase": ti.Periodic(0, 2 * math.pi)}, [ti.LogLikelihood("l", "25 * cos(phase - 0.1)")]
    )
    result = fit(model, method)
    assert_matches(
        result, 25 - math.log(2 * math.pi * stats.vonmises.pdf(0, 25)), phase=(0.1, 0.202)
    )
    assert result.summary().notes == []
    assert result.posterior["phase"].max() > 6


@pytest.mark.parametrize("method", ["metropolis", "laplace"])
def test_separate_modes_are_not_called_converged(method):
    result = fit(TWO_PEAKS, method)
    assert not result.converged
    assert any(
        words in result.posterior.record.problems[-1]
        for words in ("different modes", "Other peaks")
    )


@pytest.mark.parametrize("method", ["auto", "grid"])
def test_separate_modes_are_weighed(method):
    result = fit(TWO_PEAKS, method)
    assert_matches(result, math.log(0.003 * 0.1 * math.pi))
    assert result.posterior.weights @ (result.posterior["a"] < 0.3) == pytest.approx(
        2 / 3, abs=0.03
    )


@pytest.mark.parametrize("method", [*EXACT, "laplace"])
def test_a_parameter_that_cannot_move_is_not_converged(method):
    model = ti.Model(
        {"t": ti.Uniform(1e9, 1e9 + 1), "b": UNIT},
        [measured("t", 1e9 + 0.5, 1e-10), measured("b", 0.5, 0.1, "other")],
    )
    result = fit(model, method, max_calls=300_000)
    assert not result.converged
    assert method == "laplace" or "t never moved" in " ".join(result.posterior.record.problems)


@pytest.mark.parametrize("method", ["auto", "laplace"])
def test_a_peak_a_million_million_times_narrower_than_its_prior(method):
    model = ti.Model({"a": UNIT, "b": UNIT}, [measured(name, 0.3, 1e-12, name) for name in "ab"])
    assert_matches(fit(model, method), 0.0, a=(0.3, 1e-12))


def test_a_thin_power_law_across_sixty_decades():
    priors = dict.fromkeys("ab", ti.LogUniform(1e-30, 1e30))
    assert_matches(
        fit(ti.Model(priors, [measured("log(a * b)", 0, 0.01)]), "auto"), -math.log(math.log(1e60))
    )


def test_chains_that_agree_in_the_bulk_but_not_in_a_tail_have_not_converged():
    x = np.random.default_rng(0).standard_normal((8, 5000, 1))
    assert Mixing.of(("a",), x, True).problems(10_000) == []
    x[np.arange(8)[:, None], 500 * np.arange(8)[:, None] + np.arange(130)] = 3 + x[:, :130] / 10
    mixing = Mixing.of(("a",), x, True)
    assert mixing.r_hat.max() < 1.01
    assert mixing.tail.min() < mixing.bulk.min() / 4
    assert "in the tails" in mixing.problems(0.9 * mixing.bulk.min())[0]


@pytest.mark.parametrize(("width", "caught"), [(1.1, False), (0.25, True)])
def test_a_proposal_that_misses_mass_is_caught(width, caught):
    target = ti.Model.from_function(
        lambda x: -0.5 * (x**2).sum(axis=1), dict.fromkeys("abc", ti.Uniform(-99, 99)), batched=True
    ).target()
    mixture = Mixture(np.ones(1), np.zeros((1, 3)), np.diag([1, 1, width])[None])
    proposal, rng = Proposal((Shape((), mixture),), (0.99,)), np.random.default_rng(0)
    tally = Tally.of(target.evaluate(proposal.draw(target.prior, rng, 1000).T), target, proposal)
    assert (
        tally.heavy_tailed or len(walk.escapes(target, proposal, tally, 1000, 0, rng)) > 0
    ) == caught


@pytest.mark.parametrize("method", ["auto", "metropolis"])
def test_monte_carlo_errors_match_the_scatter_between_seeds(method):
    model = ti.Model({"a": ti.Uniform(0, 30)}, [ti.LogLikelihood("gamma", "4 * log(a) - a")])

    def flat(figures):
        return [
            figures.mean,
            figures.std,
            figures.median,
            figures.mode,
            *np.ravel([*figures.intervals.values()]),
        ]

    values, errors = [], []
    for seed in range(30):
        result = fit(model, method, seed=seed, ess=1000)
        found = result.summary().parameters["a"]
        values.append([*flat(found), result.log_evidence.value])
        errors.append([*flat(found.errors), result.log_evidence.error])
    ratios = np.std(values, axis=0, ddof=1) / np.sqrt(np.mean(np.square(errors), axis=0))
    assert (np.abs(np.log(ratios)) < np.log(1.6)).all(), ratios


class TestMetropolis:
    @pytest.mark.parametrize("name", WITH_CAMB)
    def test_the_reference_rows(self, name, main_fits):
        result = fit(ti.cosmological_model(name, DATA), "metropolis", ess=10_000)
        expected, chi2 = WITH_CAMB[name]
        assert result.converged
        assert result.best_fit.chi2 == pytest.approx(chi2, abs=0.03)
        assert result.log_evidence.value == pytest.approx(
            main_fits[name].log_evidence.value, abs=0.025
        )
        for parameter, (mean, std) in expected.items():
            assert result.summary().parameters[parameter].mean == pytest.approx(
                mean, abs=0.05 * std
            )
            assert result.summary().parameters[parameter].std == pytest.approx(std, rel=0.04)

    def test_rejections_are_weights_and_the_run_is_stored_whole(self, tmp_path):
        result = fit(ti.Model({"a": UNIT}, [measured("a", 0.5, 0.1)]), "metropolis")
        found = result.posterior.record.diagnostics
        repeats = result.posterior.weights * found["chains"] * found["steps"]
        np.testing.assert_allclose(repeats, repeats.round())
        assert 1 / repeats.mean() == pytest.approx(0.44, abs=0.06)
        assert found["r_minus_1"] < 0.01
        assert found["r_hat"] < 1.01
        assert ti.load(ti.save(result, tmp_path)).summary().to_dict() == result.summary().to_dict()

    def test_a_starting_covariance_may_be_rough_and_in_any_order(self):
        model = ti.Model(
            {"a": UNIT, "b": UNIT},
            [measured("a + b", 0.8, 0.001), measured("a", 0.3, 0.03, "other")],
        )
        result = fit(model, "metropolis", covariance={"b": [1e-6, 0], "a": [0, 1e-5]})
        assert_matches(result, 0.0, a=(0.3, 0.03), b=(0.5, 0.03))
        with pytest.raises(ti.InputError, match="no row for b"):
            fit(model, "metropolis", covariance={"a": [1]})

    def test_fast_parameters_do_not_rerun_a_slow_theory(self):
        calls = []

        def theory(a):
            calls.append(a)
            return 2 * a

        fast = ["n1", "n2", "n3"]
        data = [measured("slow", 1, 0.1), *(measured(f"{n} - slow", 0, 0.1, n) for n in fast)]
        model = ti.Model(
            {"a": UNIT, "slow": theory, **dict.fromkeys(fast, ti.Uniform(-2, 4))}, data
        )
        assert [block.columns for block in model.target().blocks] == [(0, 1, 2, 3), (1, 2, 3)]
        result = fit(model, "metropolis", ess=1500)
        assert_matches(result, -math.log(2 * 6**3), slow=(1, 0.1), n2=(1, 0.02**0.5))
        np.testing.assert_array_equal(result.posterior["slow"], 2 * result.posterior["a"])
        assert len(calls) < result.posterior.record.likelihood_calls / 3


class TestGrid:
    def test_it_is_far_more_precise_than_samples(self, main_fits):
        model = ti.Model({"a": ti.Uniform(0, 60)}, [ti.LogLikelihood("gamma", "4 * log(a) - a")])
        result = fit(model, "grid", ess=10_000)
        found, truth = result.summary().parameters["a"], stats.gamma(5)
        assert result.log_evidence.value == pytest.approx(math.log(24 / 60), abs=1e-4)
        assert (found.mean, found.std) == pytest.approx((5, 5**0.5), abs=1e-4)
        assert found.interval(95, "equal_tail").pieces[0] == pytest.approx(
            truth.interval(0.95), abs=0.005
        )

    def test_cosmology(self, main_fits):
        result = fit(main_fits["lcdm"].model, "grid")
        assert result.log_evidence.value == pytest.approx(
            main_fits["lcdm"].log_evidence.value, abs=0.01
        )
        assert_matches(result, result.log_evidence.value, **WITH_CAMB["lcdm"][0])

    def test_too_many_parameters_are_refused(self, tinsley):
        text = "cosmology: w0wa\ndata: [desi_dr2_bao, bbn]\nsampler: {method: grid}"
        result = tinsley("check in.yaml", in_yaml=text)
        assert result.exit_code == 2
        assert (
            "line 3: a grid takes at most 4 free parameters, and this model has 5" in result.stderr
        )


class TestLaplace:
    def test_it_is_exact_for_a_gaussian_and_says_what_it_is(self):
        result = fit(as_model(TARGETS["illcond6"]), "laplace")
        assert result.converged
        assert misses_of(TARGETS["illcond6"], result).within([1e-3] * 4)
        assert "Laplace approximations" in str(result)

    def test_a_curved_posterior_is_not_called_converged(self, main_fits):
        result = fit(main_fits["w0wa"].model, "laplace")
        assert result.best_fit.chi2 == pytest.approx(WITH_CAMB["w0wa"][1], abs=0.01)
        [problem] = result.posterior.record.problems
        assert "not near that Gaussian" in problem

    def test_nor_is_a_peak_on_an_edge(self):
        result = fit(ti.Model({"a": UNIT}, [measured("a", -0.1, 0.1)]), "laplace")
        assert "on an edge" in result.posterior.record.problems[0]


class TestNuts:
    @pytest.mark.parametrize("size", [30, pytest.param(200, marks=pytest.mark.long)])
    def test_a_hierarchical_model(self, size):
        rng = np.random.default_rng(0)
        sigma = rng.uniform(0.5, 1.5, size - 2)
        y = rng.normal(1 + 2 * rng.standard_normal(size - 2), sigma)

        def log_likelihood(x):
            return jnp.sum(
                -0.5 * ((y - x[0] - x[1] * x[2:]) / sigma) ** 2 - np.log(sigma * math.tau**0.5)
            )

        effects = {f"effect{j}": ti.Normal(0, 1) for j in range(size - 2)}
        model = ti.Model.from_function(
            log_likelihood, {"mu": ti.Normal(0, 5), "tau": ti.Uniform(0, 10)} | effects
        )
        result = fit(model, "nuts", ess=2000)

        # With the effects integrated out, two dimensions are left for quadrature.
        mu, tau = np.meshgrid(np.arange(-2, 4, 0.02), np.arange(0.01, 6, 0.02))
        joint = stats.norm.logpdf(y, mu[..., None], np.hypot(sigma, tau[..., None])).sum(axis=2)
        weights = np.exp(joint) * stats.norm.pdf(mu, 0, 5) / 10 * 0.02**2
        pull = tau / (tau**2 + sigma[0] ** 2)
        exact = {"mu": (mu, 0), "tau": (tau, 0), "effect0": (pull * (y[0] - mu), 1 - pull * tau)}
        assert result.converged
        assert result.log_evidence.value == pytest.approx(
            np.log(weights.sum()), abs=4 * result.log_evidence.error
        )
        for name, (means, variances) in exact.items():
            mean = np.average(means, weights=weights)
            std = np.average((means - mean) ** 2 + variances, weights=weights) ** 0.5
            found = result.summary().parameters[name]
            assert (found.mean, found.std) == pytest.approx((mean, std), abs=0.08 * std)

    def test_the_built_in_cosmology(self, main_fits):
        result = fit(main_fits["w0wa"].model, "nuts")
        assert_matches(result, main_fits["w0wa"].log_evidence.value, **WITH_CAMB["w0wa"][0])

    @pytest.mark.parametrize(
        ("function", "prior", "culprit"),
        [
            (lambda x: -math.exp(x[0]), UNIT, "'likelihood'"),
            (lambda x: -x[0], stats.gamma(2), "a prior"),
        ],
    )
    def test_what_jax_cannot_trace_is_named(self, function, prior, culprit):
        with pytest.raises(ti.InputError, match=f"but {culprit} raised"):
            fit(ti.Model.from_function(function, {"a": prior}), "nuts")

    def test_nan_stops_the_run(self):
        with pytest.raises(ti.EvaluationError, match="gave NaN"):
            fit(ti.Model({"a": UNIT}, [ti.LogLikelihood("l", "log(a - 0.5)")]), "nuts")

    def test_a_missing_extra_says_what_to_install(self, monkeypatch):
        monkeypatch.setitem(sys.modules, "blackjax", None)
        monkeypatch.delitem(sys.modules, "tinsley.samplers.nuts", raising=False)
        with pytest.raises(ti.InputError, match="extra 'jax'"):
            fit(TWO_PEAKS, "nuts")
