"""Derived quantities, bands and reweighting."""

import numpy as np
import pytest
from astropy.cosmology import Flatw0waCDM
from scipy import stats

import tinsley as ti
from tinsley.stats.weights import quantiles


def measured(name, value, sigma):
    return ti.Dataset(name, value, "a", ti.Gaussian(sigma=sigma))


@pytest.fixture(scope="module")
def simple():
    return ti.fit(ti.Model({"a": ti.Uniform(-10, 10)}, [measured("first", 0, 1)]), seed=1)


def test_derived_later_equals_derived_in_the_run(main_fits):
    formulas = {"half": "H(0.5)", "ratio": lambda half, H0: half / H0}
    later = ti.derive(main_fits["lcdm"], formulas)
    data = ["desi_dr2_bao", "cmb_compressed"]
    during = ti.fit(ti.cosmological_model("lcdm", data, derived=formulas), seed=1)
    for name in formulas:
        assert later.best_fit.values[name] == pytest.approx(during.best_fit.values[name], rel=1e-5)
        ours, theirs = (r.posterior.marginal(name) for r in (later, during))
        assert ours.mean == pytest.approx(theirs.mean, abs=0.05 * theirs.std)


def test_bands_match_astropy_and_their_definitions(main_fits):
    fit, z = main_fits["w0wa"], np.array([0.3, 1.5])
    posterior = fit.posterior
    w = posterior["w0"] + posterior["wa"] * z[1] / (1 + z[1])
    for formula, source in [("w(z)", fit), (lambda z, w0, wa: w0 + wa * z / (1 + z), posterior)]:
        low, high = ti.band(source, formula, z=z).intervals[95]
        assert (low[1], high[1]) == pytest.approx(
            quantiles(w, posterior.weights, [0.025, 0.975]), abs=0.01
        )
    rows = np.random.default_rng(0).choice(len(posterior), 500, p=posterior.weights)
    others = [
        Flatw0waCDM(
            Om0=posterior["Omega_m"][row], **{n: posterior[n][row] for n in ("H0", "w0", "wa")}
        )
        for row in rows
    ]
    for formula, truth in [
        ("H(z)", lambda c: c.H(z).value),
        ("rho_DE(z)", lambda c: c.de_density_scale(z)),
    ]:
        found, curves = ti.band(fit, formula, z=z), np.array([truth(c) for c in others])
        assert (np.abs(found.median - np.median(curves, 0)) < 0.2 * curves.std(0)).all()


def test_nothing_rests_on_an_h0_that_was_not_measured():
    fit = ti.fit(ti.cosmological_model("lcdm", ["desi_dr2_bao"]), seed=1, ess=1000)
    assert ti.band(fit, "E(z)", z=[0, 1]).median[0] == pytest.approx(1)
    for attempt in (
        lambda: ti.band(fit, "H(z)", z=[1]),
        lambda: ti.derive(fit, {"x": "H0 + 1"}),
        lambda: ti.reweight(fit, ti.dataset("shoes_h0")),
    ):
        with pytest.raises(ti.InputError, match="do not measure H0"):
            attempt()
    with pytest.raises(ti.InputError, match="needs H0"):
        ti.derive(fit.posterior, {"x": "H0"})


def test_samples_alone_cannot_run_a_theory(main_fits):
    with pytest.raises(ti.InputError, match="needs the model"):
        ti.band(main_fits["lcdm"].posterior, "H(z)", z=[1])


@pytest.mark.parametrize("whole", [True, False], ids=["fit", "samples"])
def test_an_added_likelihood(simple, whole):
    result = ti.reweight(simple if whole else simple.posterior, [measured("second", 1, 1)])
    truth, evidence = ti.exact.gaussian_signal([0, 1], 1, ti.Uniform(-10, 10))
    summary = result.summary().to_dict()
    found = summary["parameters"]["a"]
    assert (found["mean"], found["std"]) == pytest.approx((truth.mean(), truth.std()), abs=0.02)
    assert summary["log_evidence"]["value"] == pytest.approx(evidence, abs=0.03)
    assert summary["best_fit"]["chi2"] == (pytest.approx(0.5, abs=1e-4) if whole else None)
    assert "Reweighted with second" in summary["notes"][0]


def test_a_new_prior_and_a_cut(simple):
    new = ti.reweight(simple, priors={"a": ti.Uniform(-3, 5)}, require=["a > 0"])
    truth, evidence = ti.exact.gaussian_signal([0], 1, ti.Uniform(0, 5))
    assert new.posterior.marginal("a").mean == pytest.approx(truth.mean(), abs=0.02)
    assert new.log_evidence.value == pytest.approx(evidence, abs=0.03)
    bare = ti.reweight(
        simple.posterior, priors={"a": ti.Normal(1, 1)}, old_priors={"a": ti.Uniform(-10, 10)}
    )
    assert (bare.marginal("a").mean, bare.log_evidence) == (pytest.approx(0.5, abs=0.02), None)


def test_a_distant_posterior_is_fitted_anew_or_refused(simple):
    far = measured("far", 7, 0.3)
    anew = ti.reweight(simple, far)
    assert anew.posterior.marginal("a").mean == pytest.approx(7 / 1.09, abs=0.02)
    assert "Fitted anew" in anew.posterior.record.notes[-1]
    for source, added in [
        (simple.posterior, far),
        (simple, ti.LogLikelihood("f", lambda a: -((a - 7) ** 2) * 5)),
    ]:
        with pytest.raises(ti.TooFar, match="too far from the samples"):
            ti.reweight(source, added)


@pytest.mark.parametrize("seed", range(5))
def test_a_wider_posterior_is_caught_by_the_tail(seed):
    narrow = ti.load({"a": np.random.default_rng(seed).normal(size=20_000)})
    with pytest.raises(ti.TooFar):
        ti.reweight(narrow, priors={"a": stats.norm(0, 2.5)}, old_priors={"a": ti.Normal(0, 1)})


def test_a_prior_cannot_be_widened_past_an_edge_that_matters():
    fit = ti.fit(ti.Model({"a": ti.Uniform(0, 9)}, [measured("d", 0, 1)]), seed=1)
    wider = {"a": ti.Uniform(-9, 9)}
    assert ti.reweight(fit, priors=wider).posterior.marginal("a").std == pytest.approx(1, abs=0.03)
    with pytest.raises(ti.TooFar, match="presses on an edge"):
        ti.reweight(fit.posterior, priors=wider, old_priors={"a": ti.Uniform(0, 9)})


def test_added_supernovae_give_the_direct_fit(releases, main_fits):
    data = ["desi_dr2_bao", "cmb_compressed", "union3"]
    direct = ti.fit(ti.cosmological_model("lcdm", data), seed=2)
    result = ti.reweight(main_fits["lcdm"], ti.dataset("union3"))
    assert result.log_evidence.value == pytest.approx(direct.log_evidence.value, abs=0.03)
    for name in ("H0", "sn_offset"):
        ours, theirs = (r.posterior.marginal(name) for r in (result, direct))
        assert (ours.mean, ours.std) == pytest.approx(
            (theirs.mean, theirs.std), abs=0.05 * theirs.std
        )
