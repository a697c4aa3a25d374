"""Emulated runs of mock theories, against the same models run in full."""

import time

import numpy as np
import pytest

import tinsley as ti
from tinsley.stats.regression import fit_regression

X = np.linspace(0.2, 3, 25)
PRIORS = {"a": ti.Uniform(0.1, 5), "b": ti.Uniform(-2, 4), "c": ti.Normal(0, 3)}


def smooth(a, b, c):
    return a * np.exp(-b * X / 3) + c * X**2 / 9


def nonlinear(a, b, c):
    return np.sin(a * X) * np.exp(b) / 3 + np.tanh(3 * c * b) * X / 3


def kinked(a, b, c):
    return a * X + abs(b - 1.02) * 3 * np.cos(X) + b + c * X**2


def folded(a, b, c):
    return a + (b - 1) ** 2 * X + c * X**2


def model_of(theory, sigma, cost, truth=(2, 1, 0.5), seed=0):
    observed = theory(*truth) + sigma * np.random.default_rng(seed).standard_normal(len(X))
    predict = ti.Function(theory, cost=cost)
    return ti.Model(
        PRIORS, [ti.Dataset("mock", observed, predict, ti.Gaussian(sigma=sigma), columns={"x": X})]
    )


def assert_same(ours, full):
    for name in full.posterior.names:
        found, true = ours.posterior.marginal(name), full.posterior.marginal(name)
        assert found.mean == pytest.approx(true.mean, abs=0.08 * true.std)
        assert found.std == pytest.approx(true.std, rel=0.07)
    assert ours.log_evidence.value == pytest.approx(full.log_evidence.value, abs=0.08)
    assert ours.best_fit.chi2 == pytest.approx(full.best_fit.chi2, abs=0.2)  # 0.1 in ln L


@pytest.fixture(scope="module")
def emulated():
    return ti.fit(model_of(smooth, 0.03, 1.0), seed=1)


def test_a_smooth_theory_takes_few_calls(emulated):
    summary = emulated.summary().to_dict()
    assert summary["converged"]
    assert 0 < summary["slow_theory_calls"] < 250
    assert summary["emulation"]["rms_error"] < 0.1
    full = ti.fit(emulated.model, seed=2, emulate=False)
    assert full.posterior.record.slow_theory_calls > 10_000
    assert_same(emulated, full)


HARD = [(nonlinear, 0.3, (2, 1, 0.5)), (kinked, 0.1, (2, 1, 0.5)), (folded, 0.03, (2, 2, 0.5))]


def right_or_flagged(theory, sigma, truth, seed):
    ours = ti.fit(model_of(theory, sigma, 1.0, truth, seed), seed=seed, ess=4000)
    if ours.converged:
        assert_same(ours, ti.fit(ours.model, seed=1, emulate=False))
    return ours.converged, ours.posterior.record.slow_theory_calls


@pytest.mark.parametrize(("theory", "sigma", "truth"), HARD, ids=["nonlinear", "kink", "two modes"])
def test_a_hard_theory_is_right_or_not_converged(theory, sigma, truth):
    right_or_flagged(theory, sigma, truth, seed=1)


@pytest.mark.long
@pytest.mark.parametrize(("theory", "sigma", "truth"), HARD, ids=["nonlinear", "kink", "two modes"])
def test_the_same_on_many_seeds(theory, sigma, truth):
    print(
        f"\n{theory.__name__}:", [right_or_flagged(theory, sigma, truth, s) for s in range(2, 14)]
    )


def test_a_tolerance_out_of_reach_is_not_converged():
    rng = np.random.default_rng(0)
    model = model_of(
        lambda a, b, c: smooth(a, b, c) + 0.01 * rng.standard_normal(len(X)), 0.03, 1.0
    )
    result = ti.fit(model, seed=1, ess=1000, max_slow_calls=300)
    assert "the emulator fails its test" in result.posterior.record.problems[0]


def test_a_slow_function_is_noticed_and_feeds_a_bare_likelihood():
    def theory(a):
        time.sleep(0.021)
        return np.exp(a)

    model = ti.Model(
        {"a": ti.Uniform(-2, 3), "t": theory}, [ti.LogLikelihood("bare", "-50 * (t - 3)**2")]
    )
    result = ti.fit(model, seed=1)
    assert result.converged
    assert result.posterior.record.slow_theory_calls < 150
    assert result.posterior.marginal("t").std == pytest.approx(0.1, rel=0.03)


def test_a_slow_node_of_several_outputs():
    class Theory(ti.Node):
        name, needs, provides = "theory", ("a", "b"), ("sum", "curve()")
        traits = ti.Traits(cost=5.0)

        def __call__(self, values):
            a, b = values["a"], values["b"]
            return {"sum": a + b, ti.At("curve", [1, 2]): np.column_stack([a * b, a * b**2])}

    data = ti.Dataset("curve", [2, 2], "curve(x)", ti.Gaussian(sigma=0.1), columns={"x": [1, 2]})
    priors = {"a": ti.Uniform(0.5, 5), "b": ti.Uniform(0, 3)}
    model = ti.Model(
        priors, [data], theory=ti.Theory(nodes=[Theory()]), derived={"twice": "2 * sum"}
    )
    assert_same(ti.fit(model, seed=1), ti.fit(model, seed=1, emulate=False))


def test_a_bare_likelihood_is_emulated_only_when_asked():
    def log_likelihood(a, b):
        return -0.5 * ((a - 1) / 0.1) ** 2 - 0.5 * ((b - a - 0.3 * a**2) / 0.2) ** 2

    part = ti.LogLikelihood("slow", ti.Function(log_likelihood, cost=1.0))
    model = ti.Model({"a": ti.Uniform(-3, 3), "b": ti.Uniform(-5, 5)}, [part])
    full, ours = ti.fit(model, seed=1), ti.fit(model, seed=1, emulate=True)
    assert full.posterior.record.emulation is None
    assert ours.converged
    assert ours.posterior.record.slow_theory_calls < 600
    assert_same(ours, full)


def test_a_correction_gives_every_sample_its_true_likelihood(emulated):
    result = ti.fit(emulated.model, seed=1, ess=2000, emulate="corrected")
    x = np.column_stack([result.posterior[name] for name in "abc"])
    true = emulated.model.target().evaluate(x).log_likelihood
    assert result.posterior.log_likelihoods["mock"] == pytest.approx(true, abs=1e-9)
    assert result.log_evidence.value == pytest.approx(emulated.log_evidence.value, abs=0.05)


def test_stored_calls_serve_checks_and_other_runs(tmp_path):
    made = []

    def counted(a, b, c):
        made.append(a)
        return smooth(a, b, c)

    first = ti.fit(model_of(counted, 0.03, 1.0), seed=1, ess=3000)
    assert len(made) - 1 == first.posterior.record.slow_theory_calls
    stored, before = ti.Fit(first.model, ti.load(ti.save(first, tmp_path / "run"))), len(made)
    found = ti.audit(stored)
    assert found.overall.dof == 22
    assert found.volumes["a"].width_ratio == pytest.approx(1, abs=0.1)
    assert len(made) == before
    second = ti.fit(first.model, seed=2, ess=3000, reuse=stored)
    assert second.converged
    assert second.posterior.record.slow_theory_calls < before - 10


def test_the_emulator_is_not_trusted_past_its_tests(emulated):
    far = ti.Dataset(
        "far", emulated.posterior.marginal("a").mean + 0.5, "a", ti.Gaussian(sigma=0.01)
    )
    with pytest.raises(ti.TooFar):
        ti.reweight(emulated, [far])
    found = ti.profile(emulated, "a", ranges=[(1, 3)])
    assert np.isinf(found.delta_chi2[[0, -1]]).all()


@pytest.mark.parametrize("seed", range(4))
def test_regression_is_exact_for_quadratics_and_their_exponentials(seed):
    rng = np.random.default_rng(seed)
    size = rng.integers(1, 6)
    form, u, fresh = (
        rng.normal(size=(size, size)),
        rng.normal(size=(60, size)),
        rng.normal(size=(20, size)),
    )

    def outputs(u):
        y = ((u @ form) * u).sum(axis=1) + u[:, 0]
        return np.column_stack([y, np.exp(y / 5), 0 * y + 7])

    assert fit_regression(u, outputs(u), np.ones(60), np.eye(size))(fresh) == pytest.approx(
        outputs(fresh), rel=1e-5, abs=1e-5
    )
