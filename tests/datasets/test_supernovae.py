import numpy as np
import pytest
from astropy.io import fits

import tinsley as ti
from tinsley.datasets import supernovae
from tinsley.model.components import Setting

pytestmark = pytest.mark.usefixtures("releases")
MATTER_ALONE = {"E": "sqrt(Omega_m * (1 + z)**3 + 1 - Omega_m)"}


@pytest.mark.parametrize(
    ("name", "size", "chi2", "best", "sigma"),
    [
        ("pantheon_plus", 1590, 1402.92, {"Omega_m": 0.3316}, 0.018),
        (
            "pantheon_plus_shoes",
            1657,
            1452.02,
            {"Omega_m": 0.332, "H0": 73.53, "M_B": -19.244},
            0.018,
        ),
        ("union3", 22, 23.96, {"Omega_m": 0.3559}, 0.027),
        ("des_dovekie", 1820, 1631.42, {"Omega_m": 0.3303}, 0.015),
    ],
)
def test_check_values(name, size, chi2, best, sigma):
    model = ti.cosmological_model(MATTER_ALONE, [name])
    peak = ti.maximise(model)
    assert model.likelihoods[0].size == size
    assert peak.best_fit.chi2 == pytest.approx(chi2, abs=0.006)
    for key, value in best.items():
        last_digit = 10.0 ** -len(str(value).partition(".")[2])
        assert peak.best_fit.values[key] == pytest.approx(value, abs=0.6 * last_digit)
    assert peak.covariance[0, 0] ** 0.5 == pytest.approx(sigma, abs=0.0006)


def test_union3_is_its_authors_matrix(releases):
    theirs = fits.getdata(releases / "union3/mu_mat_union3_cosmo=2_mu.fits")
    ours = ti.dataset("union3")
    np.testing.assert_allclose(ours.observed, theirs[1:, 0], atol=1e-6)
    np.testing.assert_allclose(ours.scatter.covariance @ theirs[1:, 1:], np.eye(22), atol=1e-4)


U = ti.Uniform
MODELS = {
    "w0wa": ("w0wa", {"Omega_k": U(-0.3, 0.3)}),
    "bins": ({"w_bins": [0, 0.03, 0.2, 0.55, 0.6, 1.1, 2]}, {}),
    "smooth": ({"w": "w0 + wa * z / (1 + z)**2"}, {"w0": U(-2, 0), "wa": U(-3, 3)}),
    "step in w": ({"w": "w1 if z < zt else -1"}, {"w1": U(-2, 0), "zt": U(0, 1)}),
    "tanh": (
        {"w": "-1 + dw * tanh((z - zt) / width)"},
        {"dw": U(-0.5, 0.5), "zt": U(0, 1), "width": ti.LogUniform(1e-3, 1)},
    ),
    "step in H": (
        {"E": f"{MATTER_ALONE['E']} * (1 if z < zt else jump)"},
        {"jump": U(0.9, 1.1), "zt": ti.LogUniform(0.003, 2)},
    ),
}


@pytest.mark.parametrize("data", ["pantheon_plus", "des_dovekie"])
@pytest.mark.parametrize("name", MODELS)
def test_the_reduction_errs_by_under_a_hundredth_in_chi2(data, name):
    cosmology, priors = MODELS[name]
    model = ti.cosmological_model(cosmology, [data], priors | {"Omega_m": U(0.1, 0.6)})
    target, [part] = model.target(), model.prepared
    values = target.values(target.prior.sample(np.random.default_rng(1), 150))
    assert max(len(need.points) for need in part.needs if isinstance(need, ti.At)) < 100
    whole = part.noise.log_likelihood(part.observed, part.predict(values))
    error = np.abs(2 * (part.log_likelihood(values) - whole)).max()
    assert error < 0.01


def test_a_step_in_h_has_the_chi2_of_its_closed_form():
    part = ti.dataset("pantheon_plus")
    formula = {"E": "(1 + z) * (1 if z < zt else 1.08)"}
    target = ti.cosmological_model(formula, [part], {"zt": U(0, 2)}).target()
    z, steps = part.columns["z"], np.array([[0.0102], [0.03], [0.25], [0.77]])
    near = np.log1p(np.minimum(z, steps))
    distance = 2997.92458 * (near + (np.log1p(z) - near) / 1.08)
    moduli = 5 * np.log10((1 + part.columns["z_hel"]) * distance) + 25
    exact = part.noise.log_likelihood(part.observed, moduli)
    np.testing.assert_allclose(target.evaluate(steps).log_likelihood, exact, atol=0.005, rtol=0)


def test_the_magnitude_is_the_same_whether_sampled_or_recovered():
    free = [{}, {"M_B": U(-20, -18)}]
    first, second = (
        ti.fit(ti.cosmological_model("lcdm", ["pantheon_plus_shoes"], p), seed=1) for p in free
    )
    assert ("M_B" in first.posterior.sampled, "M_B" in second.posterior.sampled) == (False, True)
    assert first.log_evidence.value == pytest.approx(second.log_evidence.value, abs=0.02)
    recovered, sampled = (result.summary().parameters["M_B"] for result in (first, second))
    assert recovered.mean == pytest.approx(sampled.mean, abs=0.05 * sampled.std)
    assert recovered.std == pytest.approx(sampled.std, rel=0.03)


def test_uncalibrated_supernovae_leave_h0_alone():
    assert ti.cosmological_model("lcdm", ["union3"]).target().prior.names == ("Omega_m",)
    target = ti.cosmological_model("lcdm", ["union3"], {"H0": U(20, 100)}).target()
    low, high = target.evaluate(np.array([[0.3, 50], [0.3, 100]])).log_likelihood
    assert low == pytest.approx(high, abs=0.03)


def test_a_cut_drops_rows_from_the_covariance_not_its_inverse():
    whole, cut = ti.dataset("des_dovekie"), ti.dataset("des_dovekie", where="Z > 0.1")
    rows = whole.columns["z"] > 0.1
    assert cut.size == rows.sum() < 1700
    expected = np.linalg.inv(whole.scatter.whitening @ whole.scatter.whitening.T)[rows][:, rows]
    np.testing.assert_allclose(cut.scatter.covariance, expected, atol=1e-8)


def test_a_redshift_cut_keeps_the_calibrators():
    assert ti.dataset("pantheon_plus_shoes", where="z > 0.5").columns["calibrator"].sum() == 77
    none = ti.dataset("pantheon_plus_shoes", where="calibrator == 0")
    assert len(ti.cosmological_model("lcdm", [none, "shoes_h0"]).likelihoods) == 2


@pytest.mark.parametrize(
    "data",
    [
        ["union3", "pantheon_plus"],
        ["pantheon_plus_shoes", "des_dovekie"],
        ["pantheon_plus_shoes", "shoes_h0"],
        ["cmb_compressed", "planck_distance_priors"],
        ["sdss_dr16_bao", "sdss_dr16_bao_plus"],
        ["sdss_dr16_bao", "desi_dr2_bao"],
    ],
    ids=str,
)
def test_overlaps_are_refused(data):
    with pytest.raises(ti.InputError, match="overlap"):
        ti.cosmological_model("lcdm", data)


def test_the_cache_changes_nothing_and_heals(tmp_path, monkeypatch):
    monkeypatch.setenv("TINSLEY_CACHE", str(tmp_path))
    cold = ti.dataset("des_dovekie").fingerprint
    [entry] = tmp_path.rglob("*.npz")
    with monkeypatch.context() as patch:
        patch.delattr(supernovae, "read_sheet")
        assert ti.dataset("des_dovekie").fingerprint == cold
    content = bytearray(entry.read_bytes())
    content[len(content) // 2] ^= 1
    entry.write_bytes(content)
    assert ti.dataset("des_dovekie").fingerprint == cold
    monkeypatch.setenv("TINSLEY_CACHE", str(entry))  # not a folder, so it cannot be written
    assert ti.dataset("des_dovekie").fingerprint == cold


def test_a_theory_with_no_series_gets_every_row():
    part = ti.dataset("pantheon_plus")
    assert part.prepare(Setting({}, lambda table: None)).needs == part.needs
