"""Planck 2018: the spectra at high and low multipoles, and the lensing potential."""

import math
from pathlib import Path

import numpy as np

from tinsley.arrays import Array, Floats
from tinsley.cosmology.spectra import Bandpowers
from tinsley.datasets.cache import worked_out
from tinsley.model.components import Likelihood, Traits
from tinsley.model.dataset import Dataset
from tinsley.model.functions import Native
from tinsley.model.keys import At, Values
from tinsley.stats.noise import Gaussian
from tinsley.stats.priors import Normal
from tinsley.stats.special import LOG_2PI

HIGH_MULTIPOLES = "Planck's CMB spectra"
LOW_MULTIPOLES = "Planck's low multipoles"

PLIK_FILES = tuple(
    f"planck2018_plik_lite/{name}.dat"
    for name in ("cl_cmb_plik_v22", "c_matrix_plik_v22", "blmin", "blmax", "bweight")
)
LOW_ELL_FILES = ("planck2018_low_ell/simall_ee/prob_table.txt",)
LENSING_FILES = tuple(
    f"planck2018_lensing/smicadx12_Dec5_ftl_mv2_ndclpp_p_teb_consext8_{name}.dat"
    for name in (
        *("bandpowers", "cov", "lensing_fiducial_correction"),
        *(f"{kind}/window{k}" for kind in ("window", "lens_delta_window") for k in range(1, 10)),
    )
)

_CALIBRATION = {"A_planck": Normal(1, 0.0025)}
_PLIK_BINS = {"TT": 215, "TE": 199, "EE": 199}
_PLIK_RANGE = (30, 2508)
_LENSING_END = 2500


def _calibrated(spectrum: Array, values: Values) -> Array:
    return spectrum / values["A_planck"][:, None] ** 2


def _read_plik(data: Path, matrix: Path, *binning: Path) -> dict[str, Floats]:
    ell, observed, _ = np.loadtxt(data).T
    # One Fortran record, of which only a triangle is filled.
    lower = np.tril(np.frombuffer(matrix.read_bytes()[4:-4], "<f8").reshape(len(ell), -1))
    first, last, weights = map(np.loadtxt, binning)
    windows = np.zeros((_PLIK_BINS["TT"], _PLIK_RANGE[1] + 1))
    for window, low, high in zip(windows, first.astype(int), last.astype(int), strict=False):
        inside = _PLIK_RANGE[0] + np.arange(low, high + 1)
        window[inside] = weights[low : high + 1] / (inside * (inside + 1))
    # The release has bins of C. They are kept as ℓ(ℓ+1)C/2π at each bin's centre, as it is drawn.
    scale, centres = ell * (ell + 1) / (2 * np.pi), ell[: len(windows), None]
    noise = Gaussian(covariance=(lower + np.tril(lower, -1).T) * np.outer(scale, scale))
    return {
        "ell": ell,
        "observed": observed * scale,
        "whitening": noise.whitening,
        "windows": windows * centres * (centres + 1),
    }


def planck_plik_lite(name: str) -> Dataset:
    """Planck's TT, TE and EE from ℓ = 30, with the foregrounds marginalised."""
    read = worked_out(name, PLIK_FILES, _read_plik)
    bands = [Bandpowers(**{kind: read["windows"][:count]}) for kind, count in _PLIK_BINS.items()]

    def predict(values: Values) -> Array:
        return _calibrated(np.hstack([values[band] for band in bands]), values)

    labels = np.repeat(list(_PLIK_BINS), list(_PLIK_BINS.values()))
    data = Dataset(
        name,
        read["observed"],
        Native("binned spectra / A_planck**2", (*bands, "A_planck"), predict),
        Gaussian.from_whitening(read["whitening"]),
        columns={"ell": read["ell"], **{kind: 1.0 * (labels == kind) for kind in _PLIK_BINS}},
        sources=[HIGH_MULTIPOLES],
        citation="Planck 2018 plik-lite, arXiv:1907.12875",
        labels=labels.tolist(),
    )
    data.parameters = _CALIBRATION
    return data


class _LowMultipoles(Likelihood):
    """TT in two log-normal bins, and EE from the table of ln p for each multipole and power.

    The table's cells are joined by straight lines, so that the posterior has a slope.
    """

    _STEP = 1e-4  # μK²
    _TT_MEANS = np.array([6.717116274813354, 6.733861137941956])
    _TT_WIDTHS = np.array([0.09246982093348896, 0.06038337798709543])
    _TT = Bandpowers(TT=np.hstack([np.zeros((2, 2)), np.repeat(np.eye(2), 14, axis=1) / 14]))
    _EE = At("Dl_EE", np.arange(2, 30))

    needs = (_TT, _EE, "A_planck")
    parameters = _CALIBRATION
    sources = frozenset([LOW_MULTIPOLES])
    size = 30
    traits = Traits(cost=1e-6, width=30)
    citation = "Planck 2018 SimAll EE, arXiv:1907.12875, and TT as binned in arXiv:2104.05715"
    observations = fingerprint = "planck_low_ell 2018"

    def __init__(self, name: str, table: Floats) -> None:
        self.name, self._table = name, table

    def log_likelihood(self, values: Values) -> Array:
        logs = np.log(_calibrated(values[self._TT], values))
        scores = (logs - self._TT_MEANS) / self._TT_WIDTHS
        temperature = -(0.5 * scores**2 + logs + np.log(self._TT_WIDTHS) + LOG_2PI / 2).sum(axis=1)
        place, count = _calibrated(values[self._EE], values) / self._STEP, len(self._table)
        cell = np.clip(np.nan_to_num(place - 0.5), 0, count - 2).astype(int)
        low, high = (np.take_along_axis(self._table, cell + k, axis=0) for k in range(2))
        polarisation = (low + (place - 0.5 - cell) * (high - low)).sum(axis=1)
        allowed = ((place >= 0) & (place < count)).all(axis=1) & ~np.isnan(temperature)
        return np.where(allowed, temperature + polarisation, -math.inf)

    def chi2(self, values: Values) -> Array:
        """Planck's convention for EE, −2 ln p; for TT, from each bin's own peak."""
        widths = self._TT_WIDTHS
        peak = (widths**2 / 2 - self._TT_MEANS - np.log(widths) - LOG_2PI / 2).sum()
        return 2 * (peak - self.log_likelihood(values))


def planck_low_ell(name: str) -> Likelihood:
    """Planck's TT and EE below ℓ = 30, which measure tau."""
    read = worked_out(name, LOW_ELL_FILES, lambda path: {"table": np.loadtxt(path)})
    return _LowMultipoles(name, read["table"])


def _read_lensing(data: Path, matrix: Path, fiducial: Path, *windows: Path) -> dict[str, Floats]:
    def dense(path: Path) -> Floats:
        rows = np.loadtxt(path)
        whole = np.zeros((_LENSING_END + 1, rows.shape[1] - 1))
        whole[rows[:, 0].astype(int)] = rows[:, 1:]
        return whole

    return {
        "bands": np.loadtxt(data),
        "covariance": np.loadtxt(matrix),
        "fiducial": np.loadtxt(fiducial)[:, 1],
        "windows": np.array([dense(path)[:, 0] for path in windows[:9]]),
        "corrections": np.array([dense(path) for path in windows[9:]]).transpose(2, 0, 1),
    }


def planck_lensing(name: str) -> Dataset:
    """Planck's lensing potential for L = 8 to 400, with its dependence on the other spectra."""
    read = worked_out(name, LENSING_FILES, _read_lensing)
    tt, ee, te, pp = read["corrections"]
    potential, maps = Bandpowers(PP=read["windows"] + pp), Bandpowers(TT=tt, EE=ee, TE=te)

    def predict(values: Values) -> Array:
        return values[potential] + _calibrated(values[maps], values) - read["fiducial"]

    data = Dataset(
        name,
        read["bands"][:, 4],
        Native("binned lensing potential", (potential, maps, "A_planck"), predict),
        Gaussian(covariance=read["covariance"]),
        columns={"ell": read["bands"][:, 3]},
        sources=["Planck's lensing map"],
        citation="Planck 2018 lensing, arXiv:1807.06210",
        labels="PP",
    )
    data.parameters = _CALIBRATION
    return data
