"""Whole fits with CAMB, against Planck 2018 (arXiv:1807.06209) and DESI DR2 (arXiv:2503.14738)."""

import resource
import time
from pathlib import Path

import numpy as np
import pytest

import tinsley as ti
from tinsley.cosmology import camb_code

pytestmark = pytest.mark.planck

CMB = ["planck_plik_lite", "planck_low_ell", "planck_lensing"]
PLANCK = {
    "ombh2": (0.02236, 0.00015),
    "omch2": (0.1202, 0.0014),
    "theta_MC": (0.0104090, 0.0000031),
    "tau": (0.0544, 0.00755),
    "logA": (3.045, 0.016),
    "ns": (0.9649, 0.0044),
    "H0": (67.27, 0.60),
    "sigma8": (0.8120, 0.0073),
}
WITH_LENSING = {
    "omch2": (0.1200, 0.0012),
    "H0": (67.36, 0.54),
    "sigma8": (0.8111, 0.0060),
    "r_drag": (147.09, 0.26),
    "age": (13.797, 0.023),
}


def fitted(model, most_calls, **options):
    result = ti.fit(model, seed=1, progress=False, **options)
    record = result.posterior.record
    print(
        f"\n{record.slow_theory_calls} calls; its own test: {record.emulation['rms_error']:.3f} rms"
    )
    assert result.converged
    assert record.slow_theory_calls <= most_calls
    return result


def assert_row(result, row, shift=0.3, width=0.1):
    found = {name: result.posterior.marginal(name) for name in row}
    shifts = [(found[name].mean - mean) / std for name, (mean, std) in row.items()]
    widths = [found[name].std / std - 1 for name, (_, std) in row.items()]
    print(f"{[*row]}: shifts {np.round(shifts, 2)}, widths {np.round(widths, 3)}")
    assert np.abs(shifts).max() < shift
    assert np.abs(widths).max() < width


def assert_fresh_calls_agree(result):
    posterior = result.posterior
    rows = np.random.default_rng(5).choice(len(posterior), 100, replace=False, p=posterior.weights)
    true = result.model.target().evaluate(
        np.column_stack([posterior[n][rows] for n in posterior.sampled])
    )
    errors = true.log_likelihood - sum(logs[rows] for logs in posterior.log_likelihoods.values())
    rms = np.sqrt(np.mean(errors**2))
    print(f"On 100 further calls: {rms:.3f} rms, {np.abs(errors).max():.3f} at most")
    assert rms < 0.1


@pytest.fixture(scope="module")
def lcdm(releases):
    inside, solve = [], camb_code.solve

    def timed(*arguments):
        start = time.process_time()
        solution = solve(*arguments)
        inside.append(time.process_time() - start)
        return solution

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(camb_code, "solve", timed)
        start = time.process_time()
        result = fitted(
            ti.read_input(Path(__file__).parents[1] / "examples/planck_lcdm.yaml").model, 120
        )
    total, memory = time.process_time() - start, resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    print(f"{total:.0f} CPU s, {total / sum(inside):.2f} times CAMB's; {memory / 1024:.0f} MB")
    assert len(inside) == result.posterior.record.slow_theory_calls
    return result


def test_lcdm(lcdm):
    assert_row(lcdm, PLANCK)
    assert_fresh_calls_agree(lcdm)


def test_lensing_reuses_those_calls(lcdm):
    result = fitted(ti.cosmological_model("lcdm", CMB), 80, reuse=lcdm)
    assert_row(result, WITH_LENSING)
    assert ti.audit(result, progress=False).goodness["planck_lensing"].p_value > 0.1


def test_dark_energy(releases):
    result = fitted(ti.cosmological_model("w0wa", [*CMB, "desi_dr2_bao", "pantheon_plus"]), 400)
    assert_row(result, {"w0": (-0.838, 0.055), "wa": (-0.62, 0.205)}, shift=0.5)
    assert_fresh_calls_agree(result)


def test_neutrino_mass(releases):
    result = fitted(
        ti.cosmological_model("lcdm", [*CMB, "desi_dr2_bao"], {"mnu": ti.Uniform(0, 5)}), 400
    )
    limit = result.posterior.marginal("mnu").interval(95)
    print(f"mnu < {limit.high:.4f}")
    assert limit.kind == "upper_limit"
    assert limit.high == pytest.approx(0.064, abs=0.01)
    assert_fresh_calls_agree(result)
