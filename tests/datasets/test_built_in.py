import numpy as np
import pytest

import tinsley as ti
from tinsley.datasets.desi import DESI_DR2


def chi2(data, **point):
    target = ti.cosmological_model("lcdm", data).target()
    values = target.values(np.array([[point[name] for name in target.prior.names]]))
    return sum(likelihood.chi2(values)[0] for likelihood in target.likelihoods)


def test_chi2_at_desis_own_best_fit():
    ours = chi2(["desi_dr2_bao"], Omega_m=0.29717936, h_r_drag=101.5478578)
    assert ours == pytest.approx(10.28229877, abs=1e-4)


def test_tracers_add_up_to_the_whole():
    point = {"Omega_m": 0.31, "h_r_drag": 100.0}
    parts = [
        chi2([ti.dataset("desi_dr2_bao", tracers=[name.lower()])], **point) for name in DESI_DR2
    ]
    assert sum(parts) == pytest.approx(chi2(["desi_dr2_bao"], **point))


@pytest.mark.parametrize(
    ("name", "stem"), [("desi_dr2_bao", "desi"), ("desi_dr1_bao", "desi_2024")]
)
def test_typed_figures_are_those_of_the_release(releases, name, stem):
    root = releases / name / f"{stem}_gaussian_bao_ALL_GCcomb"
    rows = np.genfromtxt(f"{root}_mean.txt", dtype=str)
    needs = [ti.At(quantity.replace("rs", "rd"), float(z)) for z, _, quantity in rows]
    covariance = np.loadtxt(f"{root}_cov.txt")
    probe = ti.LogLikelihood("probe", " + ".join(f"0*{n.name}({n.points[0]})" for n in needs))
    target = ti.cosmological_model("lcdm", [name, probe]).target()
    for point in [[0.3, 101.0], [0.2, 90.0], [0.5, 120.0]]:
        values = target.values(np.array([point]))
        residual = [values[need][0, 0] for need in needs] - rows[:, 1].astype(float)
        expected = residual @ np.linalg.solve(covariance, residual)
        assert target.likelihoods[0].chi2(values)[0] == pytest.approx(expected, rel=1e-7)


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (["shoes_h0", "SHOES_H0"], "listed twice"),
        (["desi_dr1_bao", "desi_dr2_bao"], "overlap: both hold the volume of DESI's BGS"),
        (["desi_dr2_bao", ti.dataset("desi_dr2_bao", tracers="Lya")], "listed twice"),
        (["desi_dr2"], "Did you mean 'desi_dr2_bao'"),
        ([], "at least one"),
    ],
)
def test_bad_combinations_are_refused(data, message):
    with pytest.raises(ti.InputError, match=message):
        ti.cosmological_model("lcdm", data)


def test_different_tracers_of_two_releases_combine():
    data = [
        ti.dataset("desi_dr1_bao", tracers=["BGS"]),
        ti.dataset("desi_dr2_bao", tracers=["Lya"]),
    ]
    assert [part.size for part in ti.cosmological_model("lcdm", data).likelihoods] == [1, 2]
