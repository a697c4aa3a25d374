import numpy as np
import pytest
from scipy import interpolate

import tinsley as ti

MATTER_ALONE = {"E": "sqrt(Omega_m * (1 + z)**3 + 1 - Omega_m)"}


def best(data):
    return ti.maximise(ti.cosmological_model(MATTER_ALONE, [data])).best_fit


@pytest.mark.parametrize(
    ("name", "matter", "ruler", "chi2"),
    [
        ("desi_dr2_bao", 0.2975, 101.54, 10.271),
        ("desi_dr1_bao", 0.2939, 101.94, 12.741),
        ("sdss_dr16_bao", 0.2974, 100.58, None),
    ],
)
def test_check_values(name, matter, ruler, chi2, request):
    if chi2 is None:
        request.getfixturevalue("releases")
    found = best(name)
    assert found.values["Omega_m"] == pytest.approx(matter, abs=1e-4)
    assert found.values["h_r_drag"] == pytest.approx(ruler, abs=0.011)
    assert chi2 is None or found.chi2 == pytest.approx(chi2, abs=0.001)


def test_the_sdss_tables_follow_splines_and_end_at_their_edges(releases):
    noise, centre = (part := ti.dataset("sdss_dr16_bao", tracers="Lya")).noise, part.observed
    points = np.random.default_rng(0).uniform([34, 8], [41, 9.7], (50, 2))
    expected = 0
    for kind in ("LYAUTO", "LYxQSO"):
        x, y, ratio = np.loadtxt(releases / f"sdss_dr16/sdss_DR16_{kind}_BAO_DMDHgrid.txt").T
        spline = interpolate.RectBivariateSpline(x[::50], y[:50], np.log(ratio).reshape(50, 50))
        expected = expected + spline.ev(*points.T)
    gaps = noise.log_likelihood(centre, np.tile(points, 2)) - expected
    assert np.ptp(gaps) < 0.005
    assert noise.log_likelihood(centre, np.array([[50.0, 9, 50, 9]])) == -np.inf


def test_bao_plus_measures_sigma8(releases):
    """arXiv:2007.08991 has σ8 = 0.85 ± 0.03 from SDSS."""
    result = ti.fit(ti.cosmological_model("lcdm", ["sdss_dr16_bao_plus"]), seed=1)
    found = result.summary().parameters["sigma8"]
    assert (found.mean, found.std) == pytest.approx((0.85, 0.03), abs=0.006)
    assert result.posterior.data["sdss_dr16_bao_plus"].size == 20


def test_sdss_and_desi_combine_at_different_redshifts(releases):
    data = [
        ti.dataset("sdss_dr16_bao", where="z < 0.6"),
        ti.dataset("desi_dr2_bao", where="z > 0.6"),
    ]
    assert [part.size for part in ti.cosmological_model("lcdm", data).likelihoods] == [5, 10]


def test_a_released_file_reads_as_the_built_in_set(releases):
    root = releases / "desi_dr2_bao/desi_gaussian_bao_ALL_GCcomb"
    own = ti.bao_dataset("own", f"{root}_mean.txt", covariance=f"{root}_cov.txt")
    assert best(own).chi2 == pytest.approx(best("desi_dr2_bao").chi2, abs=1e-5)
    root = releases / "desi_dr2_bao/desi_gaussian_bao_BGS_BRIGHT-21.35_GCcomb"
    assert ti.bao_dataset("one", f"{root}_mean.txt", covariance=f"{root}_cov.txt").size == 1


def test_distances_in_mpc_need_their_fiducial_ruler(releases):
    folder = releases / "sdss_dr12_consensus"
    files = {
        "file": folder / "sdss_DR12Consensus_bao.dat",
        "covariance": folder / "BAO_consensus_covtot_dM_Hz.txt",
    }
    with pytest.raises(ti.InputError, match="Give r_fid"):
        ti.bao_dataset("dr12", **files)
    found = best(ti.bao_dataset("dr12", **files, r_fid=147.78))
    assert found.chi2 < 6
    assert found.values["h_r_drag"] == pytest.approx(99, abs=3)


def test_every_quantity_and_a_column_of_errors(tmp_path):
    z, c = 0.8, 299_792.458
    across, along = c / 1e4 * np.log1p(z), c / 1e4 / (1 + z)
    volume = np.cbrt(z * across**2 * along)
    rows = {"DV_over_rs": volume, "dm_over_RD": across, "DA_over_rs": across / (1 + z)}
    rows |= {"rs_over_DV": 1 / volume, "bao_Hz_rs": c / along, "F_AP": across / along}
    text = "".join(f"{z} {value} {value / 100} {name}\n" for name, value in rows.items())
    (tmp_path / "bao.txt").write_text(f"My BAO\nz value error quantity\n{text}")
    model = ti.cosmological_model({"E": "1 + z"}, [ti.bao_dataset("mine", tmp_path / "bao.txt")])
    assert model.prepared[0].chi2(model.target().values(np.array([[100.0]]))) < 1e-8


def test_the_typed_chronometers_are_the_published_ones(releases):
    folder = releases / "cosmic_chronometers"
    z, rate, sigma, flag = np.loadtxt(folder / "CC_32_Favale2023_data.txt").T
    systematics = np.loadtxt(folder / "data_MM20.dat").T
    expected = np.zeros((32, 32))
    for percent in systematics[[1, 4]]:
        shift = rate * np.interp(z, systematics[0], percent) / 100
        expected += np.outer(shift * flag, shift * flag)
    expected[np.diag_indices(32)] = sigma**2
    ours = ti.dataset("cosmic_chronometers")
    np.testing.assert_array_equal([ours.columns["z"], ours.observed], [z, rate])
    np.testing.assert_allclose(ours.noise.covariance, expected, atol=1e-9)
