"""The cosmic microwave background, compressed to what is independent of late-time physics."""

from tinsley.arrays import Array, stack_rows
from tinsley.model.functions import Native
from tinsley.model.keys import Values
from tinsley.model.likelihoods import Dataset
from tinsley.stats.noise import Gaussian

_NEEDS = ("theta_star", "ombh2", "omch2")


def cmb_compressed(name: str) -> Dataset:
    """A Gaussian in θ*, ω_b and ω_b + ω_c, at the precision of DESI's released configuration."""
    return Dataset(
        name,
        [0.01041027, 0.02223208, 0.14207901],
        Native("theta_star, ombh2, ombh2 + omch2", _NEEDS, _early_universe),
        Gaussian(
            covariance=[
                [6.62099420e-12, 1.24442058e-10, -1.19287532e-09],
                [1.24442058e-10, 2.13441666e-08, -9.40008323e-08],
                [-1.19287532e-09, -9.40008323e-08, 1.48841714e-06],
            ]
        ),
        sources=["Planck's CMB spectra"],
        citation="Planck PR4 as compressed in DESI DR2, arXiv:2503.14738, appendix A",
    )


def _early_universe(values: Values) -> Array:
    theta, baryons, cold = (values[name] for name in _NEEDS)
    # The massive neutrino is still relativistic at recombination, so it is not counted.
    return stack_rows([theta, baryons, baryons + cold]).T
