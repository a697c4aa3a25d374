"""A few calls of each Boltzmann code, against that code run by hand."""

import camb
import numpy as np
import pytest

import tinsley as ti
from tinsley.cosmology import camb_code
from tinsley.model.functions import Native

ELL, K = np.array([2, 10, 220, 1000, 2000]), np.array([0.01, 0.1, 1.0])
SPECTRA = {kind: ti.At(f"Dl_{kind}", ELL) for kind in ("TT", "EE", "PP")}
POWERS = (ti.At("P_linear", K), ti.MatterPower(K, z=0.5, nonlinear=True))
POINT = {
    "ombh2": 0.0224,
    "omch2": 0.12,
    "theta_star": 0.01041,
    "tau": 0.055,
    "logA": 3.04,
    "ns": 0.96,
}
POINT |= {"w0": -0.8, "wa": -0.7}  # it crosses −1


def at(needs, cosmology="w0wa", parameters=None, changes=None, **options):
    probe = ti.LogLikelihood("probe", Native("0", tuple(needs), lambda values: np.zeros(1)))
    target = ti.cosmological_model(cosmology, [probe], parameters, **options).target()
    point = POINT | {"H0": 67.0} | (changes or {})
    evaluation, values = target.run(np.array([[point[name] for name in target.prior.names]]))
    past = [
        limit.reason
        for limit, flag in zip(target.limits, evaluation.limits[0], strict=True)
        if flag
    ]
    return {key: value[0] for key, value in values.items()}, past


@pytest.fixture(scope="module")
def ours():
    values, past = at([*SPECTRA.values(), *POWERS])
    assert not past
    return values


def test_camb_by_hand(ours):
    given = {"ombh2": 0.0224, "omch2": 0.12, "tau": 0.055, "As": 1e-10 * np.exp(3.04), "ns": 0.96}
    given |= {"w": -0.8, "wa": -0.7, "dark_energy_model": "ppf", "thetastar": 0.01041}
    parameters = camb.set_params(
        **given, lmax=2508, lens_potential_accuracy=1, redshifts=[0.5, 0], kmax=5
    )
    parameters.NonLinear = camb.model.NonLinear_both
    results = camb.get_results(parameters)
    assert ours["H0"] == pytest.approx(parameters.H0, abs=0.01)
    assert ours["theta_MC"] == pytest.approx(results.cosmomc_theta(), rel=3e-5)
    assert ours["sigma8"] == pytest.approx(results.get_sigma8_0(), rel=2e-4)
    spectra = results.get_lensed_scalar_cls(CMB_unit="muK")[ELL].T
    assert ours[SPECTRA["TT"]] == pytest.approx(spectra[0], rel=5e-4)
    assert ours[SPECTRA["EE"]] == pytest.approx(spectra[1], rel=5e-4)
    assert ours[SPECTRA["PP"]] == pytest.approx(results.get_lens_potential_cls()[ELL, 0], rel=1e-3)
    for need, nonlinear, z in zip(POWERS, (False, True), (0, 0.5), strict=True):
        power = results.get_matter_power_interpolator(nonlinear, hubble_units=False, k_hunit=False)
        assert ours[need] == pytest.approx(power.P(z, K), rel=1e-3)


def test_transfer_functions_are_reused_without_a_trace(monkeypatch):
    needs = [*SPECTRA.values(), *POWERS]
    at(needs, changes={"omch2": 0.13})
    ours = at(needs)[0]
    at(needs, changes={"ns": 1.0})
    monkeypatch.delattr(camb_code.camb, "get_transfer_functions")
    again = at(needs)[0]
    assert all(np.array_equal(again[need], ours[need]) for need in needs)


def test_another_call_of_camb_does_not_spoil_them():
    first = at([SPECTRA["TT"]])[0]
    camb.get_results(camb.set_params(H0=60, lmax=300))
    assert at([SPECTRA["TT"]])[0][SPECTRA["TT"]] == pytest.approx(first[SPECTRA["TT"]], rel=1e-6)


def test_a_users_w_is_handed_over(ours):
    priors = {"w0": ti.Uniform(-2, 0), "wa": ti.Uniform(-2, 0), "H0": ours["H0"]}
    values, past = at(["sigma8"], {"w": "w0 + wa * (1 - a)"}, priors, boltzmann="camb")
    assert not past
    assert values["sigma8"] == pytest.approx(ours["sigma8"], rel=1e-3)


def test_a_setting_that_changes_the_background_is_caught():
    assert (
        "background is not the model's" in at(["sigma8"], boltzmann={"camb": {"TCMB": 3.0}})[1][0]
    )


def test_a_setting_may_be_a_parameter():
    options = {
        "boltzmann": {"camb": {"nrun": "running"}},
        "parameters": {"running": ti.Normal(0, 1)},
    }
    plain, tilted = (
        at(POWERS[:1], changes={"running": x}, **options)[0][POWERS[0]] for x in (0, 0.02)
    )
    assert tilted / plain == pytest.approx(np.exp(0.01 * np.log(K / 0.05) ** 2), rel=1e-4)


def test_class_agrees_with_camb(ours):
    pytest.importorskip("classy", reason="the extra 'class' is not installed")
    values, past = at([*SPECTRA.values(), *POWERS], boltzmann="class")
    assert not past
    for need in (*SPECTRA.values(), *POWERS, "sigma8", "z_reio"):
        # Their nonlinear corrections differ by a few percent.
        nonlinear = need in (SPECTRA["PP"], POWERS[1])
        assert values[need] == pytest.approx(ours[need], rel=0.05 if nonlinear else 0.01)


def test_an_expansion_rate_alone_is_refused():
    with pytest.raises(ti.InputError, match="an H\\(z\\) alone"):
        at(SPECTRA.values(), {"E": "(1 + z)**1.5"})


@pytest.mark.parametrize("angle", ["theta_star", "theta_MC"])
def test_h0_from_the_angle_inverts_the_background(angle):
    probe = ti.LogLikelihood("probe", f"0 * {angle}")
    free = {
        "omch2": ti.Uniform(0.05, 0.3),
        "Omega_k": ti.Uniform(-0.1, 0.01),
        "ombh2": ti.Uniform(0.015, 0.03),
    }
    free |= {"w0": ti.Uniform(-2, -0.6), "wa": ti.Uniform(-2, 0.3)}
    forward = ti.cosmological_model("w0wa", [probe], free | {"H0": ti.Uniform(40, 99)}).target()
    known = forward.values(forward.prior.sample(np.random.default_rng(0), 2000))
    back = ti.cosmological_model("w0wa", [probe], free | {angle: ti.Uniform(0.005, 0.1)}).target()
    found = back.values(np.column_stack([known[name] for name in back.prior.names]))
    assert found["H0"] == pytest.approx(known["H0"], rel=1e-5)
