"""Measurements of one number."""

from tinsley.datasets.cmb import departs
from tinsley.errors import InputError
from tinsley.model.components import Setting
from tinsley.model.dataset import Dataset
from tinsley.stats.noise import Gaussian

CALIBRATORS = "the SH0ES calibrators"
_ABUNDANCES = "the primordial abundances"
_BBN = "Schöneberg 2024, arXiv:2401.15054, as used in DESI DR2, arXiv:2503.14738"
_BARYONS = 0.02218


class _Nucleosynthesis(Dataset):
    def prepare(self, setting: Setting) -> Dataset:
        """The abundances depend on Neff too, so a model that changes it gets the joint form."""
        if not departs(setting, "Neff"):
            return super().prepare(setting)
        if self.observed[0] != _BARYONS:
            raise InputError(f"this mock of {self.name} is for the standard Neff.", "Neff")
        return Dataset(
            self.name,
            [0.02196, 2.944],
            "ombh2 if row == 1 else Neff",
            Gaussian(covariance=[[4.0311226e-7, 7.30390042e-5], [7.30390042e-5, 4.52831584e-2]]),
            columns={"row": [1, 2]},
            sources=[_ABUNDANCES],
            citation=_BBN,
            labels=["ombh2", "Neff"],
        ).remarked("ombh2 jointly with Neff")


def bbn(name: str) -> Dataset:
    """The baryon density from primordial deuterium and helium."""
    noise = Gaussian(sigma=0.00055)
    return _Nucleosynthesis(
        name, _BARYONS, "ombh2", noise, sources=[_ABUNDANCES], citation=_BBN, labels="ombh2"
    )


def shoes_h0(name: str) -> Dataset:
    """The Hubble constant from the Cepheid distance ladder."""
    return Dataset(
        name,
        73.04,
        "H0",
        Gaussian(sigma=1.04),
        sources=[CALIBRATORS],
        citation="SH0ES, Riess et al. 2022, arXiv:2112.04510",
        labels="H0",
    )
