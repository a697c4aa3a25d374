import camb
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import special

import tinsley as ti
from tests.cosmology.evaluating import evaluate

Z = np.array([0, 0.15, 0.5, 1, 1.5, 2, 2.5])
BASE = {"H0": 67.5, "omch2": 0.12, "ombh2": 0.0224, "w0": -1, "wa": 0, "Omega_k": 0, "mnu": 0.06}


@pytest.mark.parametrize(
    "change",
    [
        {},
        {"omch2": 0.2, "H0": 60},
        {"omch2": 0.08, "H0": 75, "mnu": 0},
        {"w0": -0.43, "wa": -1.7, "H0": 63.7},
        {"w0": -1.4, "wa": 0.8},
        {"w0": -0.7, "wa": 0.2},
        {"Omega_k": 0.1},
        {"mnu": 0.2},
        {"mnu": 0.5},
    ],
    ids=str,
)
def test_f_sigma8_matches_camb_at_the_same_sigma8(change):
    point = BASE | change
    renamed = {{"w0": "w", "Omega_k": "omk"}.get(name, name): x for name, x in point.items()}
    parameters = camb.set_params(**renamed, dark_energy_model="ppf", WantCls=False)
    parameters.set_matter_power(redshifts=Z[::-1], kmax=2, silent=True)
    result = camb.get_results(parameters)
    point["sigma8"] = result.get_sigma8_0()
    values, limits = evaluate("w0wa", point, [ti.At("f_sigma8", Z), ti.At("growth", Z), "S8"])
    assert not limits
    np.testing.assert_allclose(values[0], result.get_fsigma8()[::-1], rtol=0.005)
    np.testing.assert_allclose(values[1], result.get_sigma8()[::-1] / point["sigma8"], rtol=0.005)
    assert values[2] == pytest.approx(point["sigma8"] * (parameters.omegam / 0.3) ** 0.5)


@given(st.floats(0.1, 1))
def test_matter_and_a_constant_follow_the_closed_form(matter):
    flat = {"E": "sqrt(Omega_m * (1 + z)**3 + 1 - Omega_m)"}
    point = {"Omega_m": matter, "mnu": 0, "H0": 70}
    [ours], _ = evaluate(flat, point, [ti.At("growth", Z)])
    a = 1 / (1 + Z)
    exact = a * special.hyp2f1(1 / 3, 1, 11 / 6, a**3 * (1 - 1 / matter))
    np.testing.assert_allclose(ours, exact / exact[0], rtol=2e-5)


def test_a_heavy_neutrino_is_flagged():
    _, limits = evaluate("lcdm", BASE | {"mnu": 1}, [ti.At("growth_rate", Z)])
    assert "growth is not tested" in limits[0].reason


def test_either_amplitude_may_have_the_prior():
    data = ti.Dataset("rsd", 0.45, "f_sigma8(0.5)", ti.Gaussian(sigma=0.02))
    model = ti.cosmological_model("lcdm", [data], {"S8": ti.Uniform(0.5, 1)})
    assert (model.target().prior.names, model.reported) == (("Omega_m", "S8"), ("sigma8",))
