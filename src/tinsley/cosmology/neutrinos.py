"""One massive neutrino with a Fermi-Dirac spectrum; the rest of N_eff is massless."""

from collections.abc import Mapping

import numpy as np

from tinsley.arrays import Array, Floats, namespace
from tinsley.cosmology.constants import (
    MASSLESS_NEUTRINO_DENSITY,
    NEUTRINO_TEMPERATURE,
    STANDARD_NEFF,
)
from tinsley.model.components import Node
from tinsley.model.keys import Key, Limit, Values


def _momentum_rule(order: int) -> tuple[Floats, Floats]:
    """A Gauss rule in √q for the weight q²/(e^q + 1), by the Lanczos method.

    In √q the nodes crowd towards zero, where √(q² + m²) bends for a small mass.
    """
    root = np.linspace(0, 7.5, 151)[1:]
    start = np.sqrt(root**5 / (np.exp(root**2) + 1))
    basis = np.linalg.qr(start[:, None] * np.vander(root - 1.7, order, increasing=True))[0]
    nodes, vectors = np.linalg.eigh(basis.T @ (root[:, None] * basis))
    weights = vectors[0] ** 2
    return nodes**2, weights / (weights @ nodes**2)


_MOMENTA, _WEIGHTS = _momentum_rule(8)


def neutrino_density(a: Floats, mnu: Array, neff: Array) -> tuple[Array, Array]:
    """Ω h² a⁴ of the massive species, of shape (len(a), n), and of the massless ones, (n,).

    As in CAMB, the massive one is heated to a third of the standard N_eff, and any departure from
    that N_eff is in the massless ones.
    """
    xp = namespace(mnu, neff)
    share = xp.minimum(neff, STANDARD_NEFF / 3)
    mass = a.reshape(len(a), -1) * (mnu / (NEUTRINO_TEMPERATURE * share**0.25))
    energies = xp.sqrt(xp.reshape(mass**2, (-1,)) + _MOMENTA[:, None] ** 2)
    massive = xp.reshape(_WEIGHTS @ energies, mass.shape) * share
    return MASSLESS_NEUTRINO_DENSITY * massive, MASSLESS_NEUTRINO_DENSITY * (neff - share)


class Neutrinos(Node):
    """The part of today's matter that is the massive neutrino."""

    name = "neutrino density"
    needs = ("mnu", "Neff")
    provides = ("omnuh2",)
    limits = (Limit("mnu is negative, or Neff is not positive", unphysical=True),)

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        mnu, neff = values["mnu"], values["Neff"]
        density = neutrino_density(np.ones(1), mnu, neff)[0][0]
        return {
            "omnuh2": namespace(mnu, neff).where(mnu > 0, density, 0.0),
            self.limits[0]: (mnu < 0) | (neff <= 0),
        }
