"""The final BAO and growth measurements of the Sloan Digital Sky Survey."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from tinsley.arrays import Floats
from tinsley.datasets.bao import Row, from_rows, read_rows, sources_of, with_tracers
from tinsley.datasets.cache import worked_out
from tinsley.datasets.desi import volume
from tinsley.datasets.matrices import read_matrix
from tinsley.datasets.releases import locate
from tinsley.model.dataset import Dataset
from tinsley.stats.noise import Gaussian, Noise
from tinsley.stats.tabulated import Blocks, Tabulated

_MGS = "sdss_dr7_mgs/sdss_MGS_prob.txt"
_LYA = tuple(f"sdss_dr16/sdss_DR16_{kind}_BAO_DMDHgrid.txt" for kind in ("LYAUTO", "LYxQSO"))
_ELG = "sdss_dr16/sdss_DR16_ELG_BAO_DVtable.txt"
_ELG_PLUS = "sdss_dr16/sdss_DR16_ELG_FSBAO_DMDHfs8grid.npz"


def _pair(name: str) -> tuple[str, str]:
    return f"sdss_dr16/sdss_{name}", f"sdss_dr16/sdss_{Path(name).stem}_covtot.txt"


_GAUSSIAN = (
    *_pair("DR12_LRG_BAO_DMDH.dat"),
    *_pair("DR16_LRG_BAO_DMDH.dat"),
    *_pair("DR16_QSO_BAO_DMDH.txt"),
)
_GAUSSIAN_PLUS = (
    *_pair("DR16_BAOplus_LRG_FSBAO_DMDHfs8.dat"),
    *_pair("DR16_BAOplus_QSO_FSBAO_DMDHfs8.dat"),
)
FILES = (_MGS, *_GAUSSIAN, _ELG, *_LYA)
PLUS_FILES = (_MGS, *_GAUSSIAN_PLUS, _ELG_PLUS, *_LYA)

# Each tracer's redshift lies below the first number. DESI sees the same sky in these of its bins.
_TRACERS = {
    "MGS": (0.2, ["BGS"]),
    "DR12": (0.6, ["BGS", "LRG1"]),
    "LRG": (0.8, ["LRG2", "LRG3+ELG1"]),
    "ELG": (1.0, ["LRG2", "LRG3+ELG1"]),
    "QSO": (2.0, ["ELG2", "QSO"]),
    "Lya": (3.0, ["Lya"]),
}
_CITATION = (
    "SDSS DR16, arXiv:2007.08991, with MGS, arXiv:1409.3242, and BOSS DR12, arXiv:1607.03155"
)


class _Part(NamedTuple):
    rows: list[Row]
    observed: Floats
    noise: Noise


def _gaussian(files: Sequence[str]) -> list[_Part]:
    paths, parts = locate(files), []
    for mean, matrix in zip(paths[::2], paths[1::2], strict=True):
        rows, observed, _ = read_rows(mean)
        parts.append(_Part(rows, observed, Gaussian(covariance=read_matrix(matrix, len(rows)))))
    return parts


def _tabulated(kinds: Sequence[str], z: float, limits: Sequence[Floats], table: Floats) -> _Part:
    noise = Tabulated(np.array([(axis[0], axis[-1]) for axis in limits]), table)
    return _Part([(kind, z) for kind in kinds], noise.centre, noise)


def _main_galaxies() -> _Part:
    """Despite its name the file holds χ², for D_V/r_d from 0.8005 to 1.1985 of the fiducial."""
    limits = 4.29720761315 * np.array([0.8005, 1.1985])
    return _tabulated(["DV_over_rd"], 0.15, [limits], -np.loadtxt(locate([_MGS])[0]) / 2)


def _forest(name: str) -> _Part:
    def work(path: Path) -> dict[str, Floats]:
        from scipy.interpolate import RectBivariateSpline

        # On a grid six times finer, straight lines follow the spline to 0.001 in χ².
        across, along, ratio = np.loadtxt(path).T
        axes = np.unique(across), np.unique(along)
        spline = RectBivariateSpline(*axes, np.log(ratio).reshape(len(axes[0]), -1))
        fine = np.array([np.linspace(axis[0], axis[-1], 300) for axis in axes])
        return {"axes": fine, "table": spline(*fine)}

    arrays = worked_out("sdss_forest", [name], work)
    return _tabulated(["DM_over_rd", "DH_over_rd"], 2.334, [*arrays["axes"]], arrays["table"])


def sdss_dr16_bao(name: str, tracers: Sequence[str] | None = None) -> Dataset:
    """Distances alone, from z = 0.15 to 2.33."""
    locate(FILES)
    distance, ratio = np.loadtxt(locate([_ELG])[0]).T
    galaxies = _tabulated(["DV_over_rd"], 0.845, [distance], np.log(ratio))
    return _joined(name, [*_gaussian(_GAUSSIAN), galaxies], tracers)


def sdss_dr16_bao_plus(name: str, tracers: Sequence[str] | None = None) -> Dataset:
    """Distances together with f σ8 from redshift-space distortions."""
    locate(PLUS_FILES)
    with np.load(locate([_ELG_PLUS])[0]) as grid:
        axes = [grid[key] for key in ("dm_over_rs", "dh_over_rs", "fsigma8")]
        kinds = ["DM_over_rd", "DH_over_rd", "f_sigma8"]
        galaxies = _tabulated(kinds, 0.85, axes, grid["log_prob"].astype(float))
    return _joined(name, [*_gaussian(_GAUSSIAN_PLUS), galaxies], tracers)


def _joined(name: str, parts: list[_Part], tracers: Sequence[str] | None) -> Dataset:
    parts = sorted([_main_galaxies(), *parts, *map(_forest, _LYA)], key=lambda p: p.rows[0][1])
    rows = [row for part in parts for row in part.rows]
    owners = [next(key for key, (end, _) in _TRACERS.items() if z < end) for _, z in rows]
    held = {key: [volume(tracer) for tracer in desi] for key, (_, desi) in _TRACERS.items()}
    whole = from_rows(
        name,
        rows,
        np.concatenate([part.observed for part in parts]),
        Blocks([(part.noise, len(part.rows)) for part in parts]),
        sources=sources_of(owners, held),
        citation=_CITATION,
    )
    return with_tracers(whole, owners, tracers)
