import math

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

import tinsley as ti
from tests.cosmology.evaluating import evaluate
from tinsley.model.tracing import TracedTarget

BAO, CMB = "desi_dr2_bao", "cmb_compressed"
Z = np.array([0.003, 0.05, 0.3, 0.51, 1.0, 2.33, 7.0])
POINT = {"Omega_m": 0.31, "H0": 68, "ombh2": 0.0223, "Omega_k": 0.03, "mnu": 0.1}
NEEDS = [*(ti.At(name, Z) for name in ("H", "D_M", "w", "rho_DE", "q")), "age", "theta_star"]
C = 299_792.458


def cpl(a, w0, wa):
    return w0 + wa * (1 - a)


def scalar_cpl(z, w0, wa):
    return math.fsum([w0, wa * z / (1 + z)])


def pointwise_cpl(a, w0, wa):
    return np.interp(a, [0, 1], [w0 + wa, w0])


def mixing_cpl(a, w0, wa):
    """On arrays of points this gives numbers, but wrong ones."""
    return np.mean(w0) + np.max(wa) * (1 - a)


@pytest.mark.parametrize(
    "cosmology",
    [cpl, {"w": "w0 + wa * z / (1 + z)"}, {"W": scalar_cpl}, pointwise_cpl, mixing_cpl],
    ids=lambda given: getattr(given, "__name__", "dict"),
)
def test_any_way_of_writing_w_gives_the_built_in_model(cosmology):
    priors = {"w0": ti.Uniform(-2, -0.5), "wa": ti.Uniform(-2, 0.2)}
    own, built_in = (ti.cosmological_model(c, [BAO, CMB], priors) for c in (cosmology, "w0wa"))
    x = np.random.default_rng(0).normal(
        [0.31, 68, 0.0223, -0.9, -0.4], [0.01, 1, 1e-4, 0.1, 0.1], (9, 5)
    )
    first, second = (model.target().values(x) for model in (own, built_in))
    for need in (*built_in.likelihoods[0].needs, "theta_star"):
        np.testing.assert_allclose(first[need], second[need], rtol=3e-6)


@given(st.floats(0.002, 3), st.floats(-2, -0.4), st.floats(-2, -0.4))
def test_a_step_in_w_agrees_with_bins(step, w_1, w_2):
    point = POINT | {"w_1": w_1, "w_2": w_2}
    step = round(step, 3) + 4e-4
    binned, _ = evaluate({"w_bins": [0, step, math.inf]}, point, NEEDS)
    own, limits = evaluate({"w": f"w_1 if z < {step} else w_2"}, point, NEEDS)
    assert not limits
    for need, first, second in zip(NEEDS, own, binned, strict=True):
        slack = 1e-4 if getattr(need, "name", "") == "q" else 0
        np.testing.assert_allclose(first, second, rtol=3e-6, atol=slack, err_msg=str(need))


def test_bins_match_quadrature():
    edges, ws = [0.1, 0.4, 0.9, 2.0], [-0.6, -1.7, 0.2]
    point = {"Omega_m": 0.3, "H0": 70, "mnu": 0} | {f"w_{k + 1}": w for k, w in enumerate(ws)}
    [distance, dark, q], _ = evaluate({"w_bins": edges}, point, [NEEDS[1], NEEDS[3], NEEDS[4]])
    radiation = 2.4729753e-5 * (1 + 3.044 * 7 / 8 * (4 / 11) ** (4 / 3)) / 0.49

    def density(z):
        spans = np.log1p(np.clip(z, edges[:-1], edges[1:])) - np.log1p(edges[:-1])
        return np.exp(3 * (1 + np.array(ws)) @ spans)

    def rate(z):
        return np.sqrt(
            radiation * (1 + z) ** 4 + 0.3 * (1 + z) ** 3 + (0.7 - radiation) * density(z)
        )

    exact = [integrate.quad(lambda x: C / 70 / rate(x), 0, z, points=edges)[0] for z in Z]
    np.testing.assert_allclose(distance, exact, rtol=1e-6)
    np.testing.assert_allclose(dark, [density(z) for z in Z])
    slopes = [(1 + z) * np.log(rate(z + 1e-7) / rate(z)) / 1e-7 - 1 for z in Z]
    np.testing.assert_allclose(q, slopes, atol=1e-5)


@given(st.floats(0.001, 6), st.floats(0.7, 1.5))
def test_a_step_in_h_is_integrated_exactly(step, jump):
    formula = {"H": "H0 * (1 + z) * (1 if z < step else jump)"}
    [ours], limits = evaluate(formula, {"H0": 70, "step": step, "jump": jump}, [ti.At("D_C", Z)])
    near = np.log1p(np.minimum(Z, step))
    assert not limits
    np.testing.assert_allclose(ours, C / 70 * (near + (np.log1p(Z) - near) / jump), rtol=3e-6)


def test_a_point_does_not_depend_on_its_batch():
    priors = {"step": ti.Uniform(0, 4), "w1": ti.Uniform(-2, 0)}
    target = ti.cosmological_model({"w": "w1 if z < step else -1"}, [BAO], priors).target()
    x = target.prior.sample(np.random.default_rng(0), 20)
    alone = [target.evaluate(x[[row]]).log_likelihood[0] for row in range(20)]
    np.testing.assert_allclose(target.evaluate(x).log_likelihood, alone, rtol=1e-11)


def test_a_formula_with_no_h0_defines_it():
    model = ti.cosmological_model(
        {"H": "100 * h * (1 + z)**n"},
        ["cosmic_chronometers", "shoes_h0"],
        {"h": ti.Uniform(0.4, 1), "n": ti.Uniform(0, 2)},
    )
    posterior = ti.fit(model, seed=1, ess=1000).posterior
    assert posterior.sampled == ["h", "n"]
    np.testing.assert_allclose(posterior["H0"], 100 * posterior["h"])


@pytest.mark.parametrize(
    ("cosmology", "words", "unphysical"),
    [
        ({"H": "1.1 * H0 * (1 + z)"}, "differs from H0", False),
        ({"E": "1 - z"}, "no big bang", True),
        ({"w": "-1 + sin(1e5 * a)"}, "too sharply", False),
    ],
)
def test_a_formula_past_a_limit_is_flagged(cosmology, words, unphysical):
    _, limits = evaluate(cosmology, POINT, [ti.At("D_M", 2)])
    assert [(words in limit.reason, limit.unphysical) for limit in limits] == [(True, unphysical)]


def test_a_functions_signals_name_the_point():
    def w(a, w0):
        if w0 > 0:
            raise ti.Unphysical
        return w0 if w0 > -2 else 1 / 0

    target = ti.cosmological_model(w, [BAO], {"w0": ti.Uniform(-3, 1)}).target()
    x = np.array([[0.3, 100, -1], [0.3, 100, 0.5], [0.3, 100, -2.5]])
    x = x[:, [["Omega_m", "h_r_drag", "w0"].index(name) for name in target.prior.names]]
    assert np.isfinite(target.evaluate(x[:2]).log_posterior).tolist() == [True, False]
    with pytest.raises(ti.EvaluationError, match=r"(?s)ZeroDivisionError.*w0 = -2\.5"):
        target.evaluate(x)


def H(a, H0):
    return H0 / a


@pytest.mark.parametrize(
    ("cosmology", "parameters", "message"),
    [
        (H, {}, "a dict with one key"),
        (lambda z: -1, {}, "a dict with one key"),
        ({"w": "w0", "H": "70"}, {}, "one key"),
        ({"w": lambda w0: w0}, {"w0": -1}, "scale factor a or the redshift z"),
        ({"w": "w0 + wa * z"}, {"w0": -1}, "needs 'wa', which has no prior"),
        ({"w": "-1 + a"}, {"a": 0.5}, "is the variable"),
        ({"w_bins": [0, 1, 0.5]}, {}, "rising redshifts"),
        ({"w_bins": 3}, {}, "rising redshifts"),
        ({"w_bins": [0, 1]}, {"w_2": -1}, "nothing uses the parameter 'w_2'"),
    ],
)
def test_bad_models_are_explained(cosmology, parameters, message):
    with pytest.raises(ti.InputError, match=message):
        ti.cosmological_model(cosmology, [BAO], parameters)


@pytest.mark.parametrize("data", [CMB, "planck_distance_priors"])
@pytest.mark.parametrize("change", [{"Neff": ti.Uniform(2, 4)}, {"Neff": 4}, {"YHe": 0.3}], ids=str)
def test_a_compressed_cmb_refuses_another_early_universe(data, change):
    model = ti.cosmological_model("lcdm", [BAO, data], {"Neff": 3.046, "YHe": 0.245})
    with pytest.raises(ti.InputError, match=f"{data} holds only for {next(iter(change))}"):
        model.with_priors(change)


@pytest.mark.parametrize(
    ("cosmology", "parameters"),
    [
        ("lcdm", {"mnu": 1.0}),
        ({"w": "0 if z > 2 else -1"}, {}),
        ({"E": "sqrt(Omega_m * (1 + z)**3 + 1 - Omega_m)"}, {}),
    ],
    ids=["neutrino", "early dark energy", "no radiation"],
)
def test_a_posterior_where_the_compression_fails_is_not_converged(cosmology, parameters):
    result = ti.fit(ti.cosmological_model(cosmology, [BAO, CMB], parameters), seed=1, ess=500)
    assert not result.converged
    assert "a compressed CMB does not hold" in " ".join(result.posterior.record.problems)


def test_curvature_and_neutrinos_may_be_freed():
    """arXiv:2503.14738 has Ω_k = 0.025 ± 0.041 from BAO alone."""
    curved = ti.fit(
        ti.cosmological_model("lcdm", [BAO], {"Omega_k": ti.Uniform(-0.3, 0.3)}), seed=1
    )
    found = curved.summary().parameters["Omega_k"]
    assert (found.mean, found.std) == pytest.approx((0.025, 0.041), abs=0.003)
    assert ti.fit(
        ti.cosmological_model("lcdm", [BAO, CMB], {"mnu": ti.Uniform(0, 5)}), seed=1
    ).converged


def test_bbn_measures_a_free_neff():
    result = ti.fit(ti.cosmological_model("lcdm", [BAO, "bbn"], {"Neff": ti.Uniform(1, 6)}), seed=1)
    found = result.summary().parameters
    assert result.posterior.data["bbn"].size == 2
    assert (found["Neff"].mean, found["Neff"].std) == pytest.approx((2.944, 0.213), abs=0.02)
    assert found["ombh2"].std == pytest.approx(0.00063, rel=0.04)


def test_bins_growth_and_released_data_run_under_jax(releases):
    data = ["sdss_dr16_bao_plus", "pantheon_plus_shoes", "planck_distance_priors"]
    target = ti.cosmological_model({"w_bins": [0, 0.5, 2]}, data).target()
    point = {"Omega_m": 0.3, "H0": 69, "ombh2": 0.0223, "sigma8": 0.8, "w_1": -1, "w_2": -0.9}
    x = target.point(point, "the point")[None]
    traced, plain = TracedTarget(target).evaluate(x), target.evaluate(x)
    np.testing.assert_allclose(traced.log_likelihoods, plain.log_likelihoods, rtol=1e-9)
    np.testing.assert_allclose(traced.derived, plain.derived, rtol=1e-9)


def test_nuts_refuses_a_formula():
    with pytest.raises(ti.InputError, match="integrated adaptively"):
        ti.fit(ti.cosmological_model({"w": "w0"}, [BAO], {"w0": ti.Uniform(-2, 0)}), "nuts")
