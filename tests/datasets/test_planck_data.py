"""Planck's likelihoods on given spectra, against their releases' own values."""

import io
import zipfile

import numpy as np
import pytest

import tinsley as ti
from tests.datasets.test_releases import server  # noqa: F401
from tinsley.datasets import releases as module
from tinsley.datasets.planck import LOW_ELL_FILES


def values_for(part, table, kinds, calibration=1.0):
    spectra = {
        kind: np.append([0, 0], column) for kind, column in zip(kinds, table.T[1:], strict=False)
    }
    values = {"A_planck": np.array([calibration])}
    for need in set(part.needs) - set(values):
        if isinstance(need, ti.Bandpowers):
            values[need] = sum(w @ spectra[k][: w.shape[1]] for k, w in need.windows.items())[None]
        else:
            values[need] = spectra[need.name[3:]][np.array(need.points, dtype=int)][None]
    return values


@pytest.fixture
def best(releases):
    table = np.loadtxt(
        releases / "planck2018_bestfit/base_plikHM_TTTEEE_lowl_lowE.minimum.theory_cl"
    )
    return table, ["TT", "TE", "EE", "BB", "PP"]


def test_plik_lite(releases):
    part, table = (
        ti.dataset("planck_plik_lite"),
        np.loadtxt(releases / "planck2018_plik_lite/Dl_planck2015fit.dat"),
    )
    assert -part.chi2(values_for(part, table, ["TT", "TE", "EE"]))[0] / 2 == pytest.approx(
        -291.334812354, abs=1e-6
    )
    scaled = values_for(part, table * 1.01**2, ["TT", "TE", "EE"], 1.01)
    assert -part.chi2(scaled)[0] / 2 == pytest.approx(-291.334812354, abs=1e-6)
    assert ti.dataset("planck_plik_lite", where="TT == 1").size == 215


def test_low_multipoles(releases, best):
    from scipy import stats

    part = ti.dataset("planck_low_ell")
    bins = np.loadtxt(releases / "planck2018_low_ell/lognormal/lognormal_fit_2bins_TT.txt")
    temperature = sum(
        stats.lognorm.logpdf(
            best[0][int(low) - 2 : int(high) - 1, 1].mean(), width, scale=np.exp(mean)
        )
        for low, high, mean, width in bins
    )
    polarisation = part.log_likelihood(values_for(part, *best))[0] - temperature
    assert -2 * polarisation == pytest.approx(396.10, abs=0.05)  # that is without interpolation
    table = best[0].copy()
    table[:, 3] = (np.floor(table[:, 3] / 1e-4) + 0.5) * 1e-4
    centred = part.log_likelihood(values_for(part, table, best[1]))[0] - temperature
    assert -2 * centred == pytest.approx(396.10, abs=0.005)


def test_lensing_against_cobaya(releases, best):
    from cobaya.likelihoods.base_classes import CMBlikes

    file = releases / "planck2018_lensing/smicadx12_Dec5_ftl_mv2_ndclpp_p_teb_consext8.dataset"
    theirs, part = CMBlikes({"dataset_file": str(file)}), ti.dataset("planck_lensing")
    spectra = {k.lower(): np.append([0, 0], c) for k, c in zip(best[1], best[0].T[1:], strict=True)}
    expected = -2 * theirs.log_likelihood(spectra, A_planck=1.002)
    assert part.chi2(values_for(part, *best, 1.002))[0] == pytest.approx(expected, rel=1e-8)


def test_the_full_and_compressed_forms_overlap(releases):
    for name in ("planck_plik_lite", "planck_low_ell"):
        with pytest.raises(ti.InputError, match="overlap"):
            ti.cosmological_model("lcdm", [name, "cmb_compressed"])


@pytest.mark.parametrize("shift", [0, 0.01])
def test_the_table_is_checked_by_its_numbers(releases, server, shift):  # noqa: F811
    [name], archive, text = LOW_ELL_FILES, io.BytesIO(), io.StringIO()
    np.savetxt(text, np.loadtxt(releases / name) + shift, fmt="%.17g", newline="\r\n")
    with zipfile.ZipFile(archive, "w") as content:
        content.writestr("planck_2018_lowE/prob_table.txt", text.getvalue())
    server.body = lambda path: archive.getvalue()
    if shift:
        with pytest.raises(ti.DownloadError, match="not the released file"):
            module.locate([name])
    else:
        assert module.locate([name])[0].read_bytes() == text.getvalue().encode()
