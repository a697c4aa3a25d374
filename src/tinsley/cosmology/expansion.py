"""What every kind of expansion history shares: its interface, its limits and the known matter."""

from collections.abc import Callable, Mapping
from types import MappingProxyType
from typing import NamedTuple

import numpy as np

from tinsley.arrays import Array, Floats, namespace, stack_rows
from tinsley.cosmology.constants import PHOTON_DENSITY
from tinsley.cosmology.neutrinos import neutrino_density
from tinsley.model.components import Traits
from tinsley.model.keys import Limit, Need, Values
from tinsley.model.parameters import Parameters

NEGATIVE_MATTER = Limit("H0 or the density of matter is not positive", unphysical=True)
BOUNCE = Limit("H² is not positive at some redshift (no big bang)", unphysical=True)
UNRESOLVED = Limit("H(z) changes too sharply for the grid of the distances", unphysical=False)

CONTENTS = ("H0", "Omega_m", "Omega_k", "omnuh2", "mnu", "Neff")


class Request(NamedTuple):
    """The scale factors at which H and the distance are wanted, and whether the age is."""

    rates: Floats
    distances: Floats
    age: bool

    @property
    def earliest(self) -> float:
        """A history reaches back this far, so that a bounce on the way is always seen."""
        return 0.0 if self.age else min(np.min([*self.rates, *self.distances, 1.0]), 0.99)


class History(NamedTuple):
    """Tables are held as (redshift, point), so that the long axis is the contiguous one."""

    rates: Array  # H, in km/s/Mpc
    times: Array  # ∫ dz / H, in Mpc s/km
    age: Array  # in Mpc s/km, if it was asked for
    limits: Mapping[Limit, Array]


class Expansion:
    """A kind of expansion history."""

    name: str
    needs: tuple[Need, ...]
    own: tuple[Need, ...]
    """What its own formula needs."""
    optional: Mapping[str, object] = MappingProxyType({})
    traits = Traits()
    limits: tuple[Limit, ...] = (NEGATIVE_MATTER, BOUNCE, UNRESOLVED)
    defaults: Parameters = MappingProxyType({})
    cuts: tuple[str, ...] = ()
    breaks: tuple[float, ...] | None = ()
    """The scale factors between which it is smooth; None if it may break anywhere."""

    def solver(self, request: Request) -> Callable[[Values], History]:
        """The function that answers this request for a batch."""
        raise NotImplementedError


class DarkEnergy(Expansion):
    """Photons, neutrinos, matter and curvature, with dark energy that makes up the rest."""

    def state(self, a: Floats, values: Values) -> tuple[Array, Array]:
        """w, and ln of the density over today's, each of shape (len(a), n)."""
        raise NotImplementedError


def density(a: Floats, log_dark: Array, values: Values) -> tuple[Array, Array]:
    """a⁴h² at each a, and the points whose matter is negative.

    `a` has shape (m,), or (m, n) if each point has its own, and ends in 1. `log_dark` is ln of
    a⁴ times the dark energy's density over today's.
    """
    h2 = (values["H0"] / 100) ** 2
    massive, massless = neutrino_density(a, values["mnu"], values["Neff"])
    radiation = PHOTON_DENSITY + massless
    matter = values["Omega_m"] * h2 - values["omnuh2"]
    curvature = values["Omega_k"] * h2
    dark = h2 - radiation - massive[-1] - matter - curvature
    if a.ndim == 2:
        plain = radiation + a * (matter + a * curvature)
    else:
        plain = np.vander(a, 3, increasing=True) @ stack_rows([radiation, matter, curvature])
    total = namespace(log_dark).exp(log_dark) * dark + (plain + massive)
    return total, (matter <= 0) | (values["H0"] <= 0)
