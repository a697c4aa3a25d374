"""Real chains, against what GetDist and anesthetic make of them."""

import gzip

import anesthetic
import getdist
import numpy as np
import pytest

import tinsley as ti
from tinsley.stats.weights import mean_and_std

ROOTS = [
    "cosmomc/Planck18TTTEEE",
    "cosmomc/DES",
    "cosmomc/Planck18TTTEEE_DES",
    "cosmomc/prior",
    "cobaya/DES_shear",
]


@pytest.mark.parametrize("root", ROOTS)
def test_means_widths_and_limits_are_getdists(releases, root):
    path = releases / "chains" / root
    ours = ti.load(path)
    samples = getdist.loadMCSamples(str(path), no_cache=True, settings={"ignore_rows": 0.3})
    theirs = samples.getMargeStats()
    assert ours.sampled == samples.getParamNames().getRunningNames()
    for name, found in ours.marginals.items():
        other = theirs.parWithName(name)
        assert (found.mean, found.std) == pytest.approx((other.mean, other.err), rel=1e-9)
        assert (ours.columns[name].low, ours.columns[name].high) == (
            samples.ranges.getLower(name),
            samples.ranges.getUpper(name),
        )
        for (level, ends), limit in zip(found.intervals.items(), other.limits, strict=False):
            if name != "YHe":
                assert ends == pytest.approx((limit.lower, limit.upper), abs=0.05 * other.err)
                continue
            # Many samples share its top value. GetDist's bandwidth fails there, and it says so.
            tails = [0.5 - level / 200, 0.5 + level / 200]
            exact = np.quantile(ours[name], tails, weights=ours.weights, method="inverted_cdf")
            assert ends == pytest.approx(exact, abs=0.01 * other.err)


def test_cobayas_likelihoods_labels_and_verdict(releases):
    chain = ti.load(releases / "chains/cobaya")
    assert list(chain.log_likelihoods) == ["des_y1.shear"]
    assert chain.columns["omegam"].label == r"\Omega_\mathrm{m}"
    assert chain["Omega_m"] is chain["omegam"]
    assert (chain.fixed["mnu"], chain.fixed["Omega_k"], chain.converged) == (0.06, 0, False)


@pytest.mark.parametrize("root", ["polychord/pc", "multinest/mn"])
def test_nested_runs_are_anesthetics(releases, root):
    path = releases / "chains" / root
    ours, theirs = ti.load(path), anesthetic.read_chains(str(path))
    for name in ours.names:
        found = ours.marginal(name)
        expected = mean_and_std(theirs[name].to_numpy(), theirs.get_weights())
        assert (found.mean, found.std) == pytest.approx(expected, abs=1e-9)
    np.random.seed(0)  # noqa: NPY002
    assert ours.log_evidence.value == pytest.approx(theirs.logZ(), abs=1e-9)
    assert ours.log_evidence.error == pytest.approx(theirs.logZ(2000).std(), rel=0.07)


def test_multinests_older_files_give_the_same(releases, tmp_path):
    for name in ("mnev.dat", "mnphys_live.points"):
        (tmp_path / name).symlink_to(releases / "chains/multinest" / name)
    old, new = ti.load(tmp_path), ti.load(releases / "chains/multinest")
    assert old.log_evidence.value == pytest.approx(new.log_evidence.value, abs=0.02)


def test_montepython_is_scaled_and_bounded(releases):
    folder = releases / "chains/montepython"
    ours = ti.load(folder)
    theirs = getdist.loadMCSamples(
        str(folder / "2019-01-24_200000_"), no_cache=True, settings={"ignore_rows": 0.3}
    )
    for name, scale in {"x0": 0.01, "tau_reio": 1, "calib_100T": 1e-3, "A_s": 1e-9}.items():
        found = ours.marginal(name)
        assert (found.mean, found.std) == pytest.approx(
            (scale * theirs.mean(name), scale * theirs.std(name)), rel=1e-9, abs=0
        )
    assert ours.columns["calib_100T"].bounds == (0, 3)
    assert (ours.columns["x0"].label, ours.fixed["cib_index"]) == (r"\omega_{b }", -1.3)
    assert "H0" not in ours.sampled


@pytest.mark.parametrize(
    ("name", "column", "evidence"),
    [
        ("bao_lcdm_nautilus.txt", 3, -11.119),
        ("dovekie_lcdm_nautilus.txt", 3, -822.495),
        ("dovekie_bao_lcdm_nautilus.txt", 3, -833.229),
        ("flcdm_SN.txt", -1, -827.682),
        ("Pantheon+only_FlatLambdaCDM.txt.gz", None, None),
    ],
)
def test_cosmosis(releases, name, column, evidence):
    path = releases / "chains/cosmosis" / name
    ours, table = ti.load(path), np.loadtxt(gzip.open(path) if column is None else path)  # noqa: SIM115
    if column is None:
        table = table[int(0.3 * len(table) / 16) * 16 :]
    weights = {
        3: np.exp(table[:, 3] - table[:, 3].max()),
        -1: table[:, -1],
        None: np.ones(len(table)),
    }[column]
    theirs = getdist.MCSamples(samples=table[:, :1], weights=weights, names=["m"])
    found = ours.marginal("Omega_m")
    assert (found.mean, found.std) == pytest.approx((theirs.mean("m"), theirs.std("m")), rel=1e-9)
    assert ours.columns["omega_m"].low == 0.1
    assert (ours.log_evidence and round(ours.log_evidence.value, 3)) == evidence
