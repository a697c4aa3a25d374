"""The cosmic microwave background, compressed to what is independent of late-time physics."""

from collections.abc import Sequence

from numpy.typing import ArrayLike

from tinsley.arrays import Array, stack_rows
from tinsley.cosmology.constants import STANDARD_NEFF
from tinsley.datasets.planck import HIGH_MULTIPOLES, LOW_MULTIPOLES
from tinsley.errors import InputError
from tinsley.model.components import Setting
from tinsley.model.dataset import Dataset
from tinsley.model.expressions import Expression
from tinsley.model.functions import Native
from tinsley.model.keys import Values
from tinsley.stats.noise import Gaussian

# The values that count as standard: what the compressions assumed, within the conventions in use.
_ASSUMED = {"Neff": (STANDARD_NEFF, 0.01), "YHe": (0.2454, 0.002)}


def departs(setting: Setting, name: str) -> bool:
    """Whether the model frees Neff or YHe, or fixes it away from its standard value."""
    standard, slack = _ASSUMED[name]
    value = setting.given.get(name, standard)
    return value is None or abs(value - standard) > slack


class _Compressed(Dataset):
    """A Gaussian in three quantities, which holds only if the early universe is standard."""

    def __init__(
        self, name: str, formulas: Sequence[str], mean: ArrayLike, noise: Gaussian, citation: str
    ) -> None:
        parts = [Expression(formula) for formula in formulas]

        def predict(values: Values) -> Array:
            return stack_rows([part(values) for part in parts]).T

        # Asking for early_excess brings in the node that watches the expansion at last scattering.
        needs = (*dict.fromkeys(need for part in parts for need in part.needs), "early_excess")
        super().__init__(
            name,
            mean,
            Native(", ".join(formulas), needs, predict),
            noise,
            sources=[HIGH_MULTIPOLES, LOW_MULTIPOLES],
            citation=citation,
            labels=formulas,
        )

    def prepare(self, setting: Setting) -> Dataset:
        for name, (standard, _) in _ASSUMED.items():
            if departs(setting, name):
                raise InputError(
                    f"{self.name} holds only for {name} = {standard}: another value changes the "
                    "spectra in ways that its three numbers do not describe. Use "
                    "planck_plik_lite and planck_low_ell, or for the baryons alone bbn.",
                    name,
                )
        return super().prepare(setting)


def cmb_compressed(name: str) -> Dataset:
    """A Gaussian in θ*, ω_b and ω_b + ω_c, as in DESI's released configuration."""
    # The massive neutrino is still relativistic at recombination, so it is not counted.
    return _Compressed(
        name,
        ["theta_star", "ombh2", "ombh2 + omch2"],
        [0.01041027, 0.02223208, 0.14207901],
        Gaussian(
            covariance=[
                [6.62099420e-12, 1.24442058e-10, -1.19287532e-09],
                [1.24442058e-10, 2.13441666e-08, -9.40008323e-08],
                [-1.19287532e-09, -9.40008323e-08, 1.48841714e-06],
            ]
        ),
        "Planck PR4 as compressed in DESI DR2, arXiv:2503.14738, appendix A",
    )


def planck_distance_priors(name: str) -> Dataset:
    """A Gaussian in the shift parameter, the acoustic scale and ω_b, from Planck 2018.

    It restates the TT,TE,EE + lowE chain with a simplified background. With the true one, that
    chain's mean has R = 1.75067 and l_A = 302.124, which is 7σ from the published l_A. The two
    factors take those to the published means, so that these data alone give Planck's parameters.
    """
    return _Compressed(
        name,
        ["R_shift * 0.99975", "l_A * 0.997838", "ombh2"],
        [1.750235, 301.4707, 0.02235976],
        Gaussian(
            inverse_covariance=[
                [94392.3971, -1360.4913, 1664517.2916],
                [-1360.4913, 161.4349, 3671.6180],
                [1664517.2916, 3671.6180, 79719182.5162],
            ]
        ),
        "Chen, Huang & Wang, arXiv:1808.05724, from Planck 2018, arXiv:1807.06209",
    )
