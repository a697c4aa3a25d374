"""Measurements of one number."""

from tinsley.model.likelihoods import Dataset
from tinsley.stats.noise import Gaussian


def bbn(name: str) -> Dataset:
    """The baryon density from primordial deuterium and helium, for the standard N_eff."""
    return Dataset(
        name,
        0.02218,
        "ombh2",
        Gaussian(sigma=0.00055),
        sources=["the primordial abundances"],
        citation="BBN as used in DESI DR2, arXiv:2503.14738",
    )


def shoes_h0(name: str) -> Dataset:
    """The Hubble constant from the Cepheid distance ladder."""
    return Dataset(
        name,
        73.04,
        "H0",
        Gaussian(sigma=1.04),
        sources=["the SH0ES calibrators"],
        citation="SH0ES, Riess et al. 2022, arXiv:2112.04510",
    )
