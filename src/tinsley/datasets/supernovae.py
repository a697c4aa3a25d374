"""Type Ia supernovae. The samples share objects, so a model takes one of them."""

from pathlib import Path

import numpy as np

from tinsley.arrays import Floats
from tinsley.datasets.cache import worked_out
from tinsley.datasets.matrices import read_matrix
from tinsley.datasets.releases import locate
from tinsley.datasets.sheets import read_sheet
from tinsley.datasets.single import CALIBRATORS
from tinsley.model.dataset import Dataset
from tinsley.model.expressions import names_in_text
from tinsley.stats.marginalisation import Linear
from tinsley.stats.noise import Gaussian
from tinsley.stats.priors import Uniform

PANTHEON_FILES = ("pantheon_plus/Pantheon+SH0ES.dat", "pantheon_plus/Pantheon+SH0ES_STAT+SYS.cov")
UNION3_FILES = ("union3/lcparam_full.txt", "union3/mag_covmat.txt")
DOVEKIE_FILES = ("des_dovekie/DES-Dovekie_HD.csv", "des_dovekie/covtot_inv_000.npz")

_NEARBY = "the nearby supernovae"
_PANTHEON = "Pantheon+, arXiv:2202.04077 and 2112.03863"
# The distance is that of the Hubble-diagram redshift z, but light is dimmed by the observed one.
_DIMMING = "5 * log10((1 + z_hel) / (1 + z))"


def _uncalibrated(name: str, arrays: dict[str, Floats], centre: float, citation: str) -> Dataset:
    """mu_h is free of H0, so the offset's wide prior says nothing about it."""
    return Dataset(
        name,
        arrays["magnitude"],
        f"mu_h(z) + {_DIMMING}",
        Gaussian.from_whitening(arrays["whitening"]),
        columns={key: arrays[key] for key in ("z", "z_hel", "survey") if key in arrays},
        linear={"sn_offset": Linear(1, Uniform(centre - 5, centre + 5))},
        sources=[_NEARBY],
        citation=citation,
        labels="mu",
    )


def _columns(path: Path, **names: str) -> dict[str, Floats]:
    found = read_sheet(path, {names["magnitude"]}, names.values()).numbers(names.values())
    return {ours: found[theirs] for ours, theirs in names.items()}


def _pantheon(calibrated: bool) -> dict[str, Floats]:
    def work(table: Path, matrix: Path) -> dict[str, Floats]:
        columns = _columns(
            table,
            **{"z": "zHD", "z_hel": "zHEL", "magnitude": "m_b_corr", "survey": "IDSURVEY"},
            **{"calibrator": "IS_CALIBRATOR", "cepheid_mu": "CEPH_DIST"},
        )
        # Below z = 0.01 peculiar velocities swamp the redshift. The covariance is complete.
        kept = (columns["z"] > 0.01) | (calibrated & (columns["calibrator"] == 1))
        noise = Gaussian(covariance=read_matrix(matrix, len(kept))[np.ix_(kept, kept)])
        return {key: c[kept] for key, c in columns.items()} | {"whitening": noise.whitening}

    return worked_out("pantheon_plus" + "_shoes" * calibrated, PANTHEON_FILES, work)


def pantheon_plus(name: str) -> Dataset:
    """Pantheon+ without calibrators: 1590 light curves at z > 0.01."""
    return _uncalibrated(name, _pantheon(calibrated=False), -20, _PANTHEON)


def pantheon_plus_shoes(name: str, where: str | None = None) -> Dataset:
    """Pantheon+ with the 77 light curves in SH0ES's Cepheid hosts, which measure H0."""
    arrays = _pantheon(calibrated=True)
    whole = Dataset(
        name,
        arrays["magnitude"],
        f"cepheid_mu if calibrator == 1 else mu(z) + {_DIMMING}",
        Gaussian.from_whitening(arrays["whitening"]),
        columns={k: arrays[k] for k in ("z", "z_hel", "survey", "calibrator", "cepheid_mu")},
        linear={"M_B": Linear(1, Uniform(-20, -18))},
        sources={_NEARBY: True, CALIBRATORS: arrays["calibrator"] == 1},
        citation=f"{_PANTHEON}; SH0ES, arXiv:2112.04510",
        labels=np.where(arrays["calibrator"] == 1, "calibrator", "mu").tolist(),
    )
    # A calibrator's redshift is not used, so a cut on the Hubble flow is not meant for it.
    if where and "calibrator" not in names_in_text(where.lower()):
        where = f"({where}) or calibrator == 1"
    return whole.select(where) if where else whole


def union3(name: str) -> Dataset:
    """Union3, as distance moduli at the 22 nodes of a spline."""
    table, matrix = locate(UNION3_FILES)
    z, z_hel, magnitude = np.loadtxt(table, usecols=(1, 2, 4)).T
    whitening = Gaussian(covariance=read_matrix(matrix, len(z))).whitening
    arrays = {"z": z, "z_hel": z_hel, "magnitude": magnitude, "whitening": whitening}
    return _uncalibrated(name, arrays, 0, "Union3, arXiv:2311.12098")


def des_dovekie(name: str) -> Dataset:
    """The Dark Energy Survey's five-year sample, recalibrated: 1820 supernovae."""

    def work(table: Path, matrix: Path) -> dict[str, Floats]:
        columns = _columns(table, z="zHD", z_hel="zHEL", magnitude="MU", survey="IDSURVEY")
        # Despite its name, "cov" is the upper triangle of the inverse of the whole covariance.
        inverse = np.zeros((len(columns["z"]),) * 2)
        inverse[np.triu_indices(len(inverse))] = np.load(matrix)["cov"]
        inverse += np.triu(inverse, 1).T
        return columns | {"whitening": Gaussian(inverse_covariance=inverse).whitening}

    arrays = worked_out("des_dovekie", DOVEKIE_FILES, work)
    return _uncalibrated(name, arrays, 0, "DES-Dovekie, arXiv:2511.07517")
