import jax
import jax.numpy as jnp
import numpy as np
import pytest
from astropy.cosmology import w0waCDM
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate

import tinsley as ti
from tests.camb_oracle import DEFAULT_PRIOR, NEAR_DATA, WHOLE_PRIOR, probe, relative_errors
from tinsley.cosmology import constants
from tinsley.cosmology.neutrinos import neutrino_density

FIDUCIAL = {"Omega_m": 0.31, "H0": 68, "ombh2": 0.0223, "w0": -0.9, "wa": -0.3}
FIDUCIAL |= {"Omega_k": 0.0, "mnu": 0.06, "Neff": 3.044}


def at(point, needs):
    """The target, and a row, for quantities at one point. Every parameter is left free."""
    target = probe(
        {name: (value - 1, value + 1) for name, value in point.items()}, (*needs, *point)
    )
    return target, np.array([list(point.values())])


def test_near_the_data_it_matches_camb():
    errors = relative_errors(NEAR_DATA, 200, seed=1)
    trusted = ~errors["flagged"]
    assert trusted.mean() > 0.98
    limits = {
        "Omega_m": 1e-8,
        "H": 1e-5,
        "D_M": 1e-5,
        "theta_star": 2e-5,
        "r_drag": 5e-5,
        "age": 1e-4,
    }
    for name, limit in limits.items():
        assert errors[name][trusted].max() < limit, name


@pytest.mark.parametrize("box", [DEFAULT_PRIOR, WHOLE_PRIOR], ids=["default", "extended"])
def test_over_the_priors_it_matches_camb_or_says_that_it_may_not(box):
    errors = relative_errors(box, 500, seed=2)
    trusted = ~errors["flagged"]
    assert trusted[errors["early_dark_energy"] < 1e-3].mean() > 0.99
    for name in ("H", "D_M", "theta_star", "r_drag", "age"):
        assert errors[name][trusted].max() < 3e-4, name


@given(st.floats(0.15, 0.6), st.floats(-0.15, 0.15), st.floats(-1.5, -0.5), st.floats(-1, 0.4))
def test_every_function_matches_astropy(omega_m, omega_k, w0, wa):
    z = np.array([0.01, 0.4, 1.7, 5.0])
    point = FIDUCIAL | {"Omega_m": omega_m, "Omega_k": omega_k, "w0": w0, "wa": wa, "mnu": 0.0}
    shared = {"Tcmb0": 2.7255, "Neff": 3.044, "w0": w0, "wa": wa}
    radiation = (first := w0waCDM(68, omega_m, 0.7, **shared)).Ogamma0 + first.Onu0
    other = w0waCDM(68, omega_m, 1 - omega_m - omega_k - radiation, **shared)
    hubble, transverse = 299_792.458 / other.H(z).value, other.comoving_transverse_distance(z).value
    expected = {
        "E": other.efunc(z),
        "H": other.H(z).value,
        "D_H": hubble,
        "D_C": other.comoving_distance(z).value,
        "D_M": transverse,
        "D_A": other.angular_diameter_distance(z).value,
        "D_L": other.luminosity_distance(z).value,
        "D_V": np.cbrt(z * hubble * transverse**2),
        "mu": other.distmod(z).value,
    }
    target, x = at(point, ["age", *(ti.At(name, z) for name in expected)])
    values = target.values(x)
    for name, truth in expected.items():
        np.testing.assert_allclose(values[ti.At(name, z)][0], truth, rtol=2e-6, err_msg=name)
    assert values["age"][0] == pytest.approx(other.age(0).value, rel=5e-6)


@pytest.mark.parametrize("mass", [0, 1e-4, 1e-3, 1e-2, 1])
def test_the_neutrino_density_matches_the_fermi_dirac_integral(mass):
    share = 3.044 / 3
    y = mass / (constants.NEUTRINO_TEMPERATURE * share**0.25)
    exact = integrate.quad(lambda q: q * q * np.hypot(q, y) / (np.exp(q) + 1), 0, 80)[0]
    ours = neutrino_density(np.ones(1), np.array([mass]), np.array([3.044]))[0][0, 0]
    unit = share * constants.MASSLESS_NEUTRINO_DENSITY / (7 * np.pi**4 / 120)
    assert ours == pytest.approx(exact * unit, rel=2e-5)


def test_a_distance_does_not_depend_on_what_else_was_asked():
    alone = ti.At("D_M", [0.7])
    results = [
        at(FIDUCIAL, needs) for needs in ([alone], [alone, "theta_star", ti.At("D_M", [3, 0.1])])
    ]
    first, second = (target.values(x)[alone] for target, x in results)
    np.testing.assert_allclose(first, second, rtol=1e-14)


@pytest.mark.parametrize(
    ("change", "words", "unphysical"),
    [
        ({"Omega_m": 0.03}, "omch2 is negative", True),
        ({"mnu": -0.1}, "mnu is negative", True),
        ({"Omega_m": 0.1, "Omega_k": -0.9, "w0": -1, "wa": 0}, "no big bang", True),
        ({"Omega_m": 0.3, "Omega_k": -0.97, "w0": -1, "wa": 0}, "antipode", True),
        ({"ombh2": 0.12}, "range of its fit", False),
        ({"Neff": 9}, "helium fit", False),
        (
            {"w0": -0.5, "wa": 0.45, "Omega_m": 0.9, "Omega_k": -0.6, "H0": 160},
            "range of its fit",
            False,
        ),
    ],
)
def test_leaving_the_range_is_flagged(change, words, unphysical):
    target, x = at(FIDUCIAL | change, ["theta_star"])
    result = target.evaluate(x)
    assert any(words in limit.reason for limit in np.array(target.limits)[result.limits[0]])
    assert (result.log_posterior[0] == -np.inf) == unphysical


def test_the_same_source_runs_under_jit_and_grad():
    free = {"Omega_k": ti.Uniform(-1, 1), "mnu": ti.Uniform(0, 1)}
    target = ti.cosmological_model("w0wa", ["desi_dr2_bao", "cmb_compressed"], free).target()
    x = np.array([FIDUCIAL[name] for name in target.prior.names])

    def log_likelihood(point):
        values = target.prior.values(point[None]) | {
            f.name: np.array([f.value]) for f in target.graph.fixed
        }
        for step in target.graph.steps:
            values |= step(values) if isinstance(step, ti.Node) else {}
        return sum(part.log_likelihood(values)[0] for part in target.likelihoods)

    value, gradient = jax.jit(jax.value_and_grad(log_likelihood))(jnp.asarray(x))
    steps = 1e-6 * np.eye(len(x))
    up, down = (target.evaluate(x + sign * steps).log_likelihood for sign in (1, -1))
    assert value == pytest.approx(target.evaluate(x[None]).log_likelihood[0], rel=1e-10)
    np.testing.assert_allclose(gradient, (up - down) / 2e-6, rtol=1e-5)
