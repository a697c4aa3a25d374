"""The sound horizon, integrated over the true expansion history, and distances in its units."""

from collections.abc import Collection, Mapping, Sequence

import numpy as np

from tinsley.arrays import Array, namespace
from tinsley.cosmology import quadrature, recombination
from tinsley.cosmology.background import transverse_distance
from tinsley.cosmology.constants import (
    MASSLESS_NEUTRINO_DENSITY,
    PHOTON_DENSITY,
    SPEED_OF_LIGHT,
    STANDARD_NEFF,
)
from tinsley.model.components import Node
from tinsley.model.keys import At, Key, Limit, Need, Values

# Both epochs lie in the last panel wherever the fit holds. A polynomial through its nodes carries
# the integrals to each point's own epochs, so that no node depends on the point.
_EARLY = quadrature.Panel(0.0, 1 / 1400, 7)
_LAST = quadrature.Panel(1 / 1400, 1 / 900, 4)
_A = quadrature.nodes_of([_EARLY, _LAST])
_RATES = At("H", 1 / _A - 1)
_DISTANCE = At("D_C", 1 / _LAST.stop - 1)

NEGATIVE_DENSITY = Limit("ombh2 is not positive, or omch2 is negative", unphysical=True)
ANTIPODE = Limit("last scattering lies past the antipode of a closed universe", unphysical=True)
OUTSIDE_FIT = Limit(
    "recombination is outside the range of its fit (ombh2 0.005 to 0.1, matter up to 1.1 in Ω h², "
    "Neff up to 8, YHe 0.17 to 0.33, and early dark energy no more than mimics those)",
    unphysical=False,
)

_OF_HU_SUGIYAMA = ("R_shift", "l_A", "theta_MC")
_WHOLE = quadrature.weights_from([_EARLY, _LAST], np.zeros(1))[0]
_SERIES = _LAST.power_series()
# Near recombination a⁴h² is all but a straight line: radiation + matter × a.
_LINE = np.linalg.pinv(np.vander(_LAST.nodes, 2, increasing=True))


def _remainder(integrand: Array, a: Array) -> Array:
    """The integral from each point's own a to the end of the last panel."""
    t = namespace(a).clip(_LAST.position(a), -1.0, 1.0)
    coefficients = _SERIES @ integrand[_EARLY.order :]
    total = coefficients[-1]
    for power in reversed(range(_LAST.order)):
        total = total * t + coefficients[power]
    return total


class SoundHorizon(Node):
    """r_drag and the acoustic angles, but for those `given`, which others define."""

    name = "sound horizon"
    limits = (NEGATIVE_DENSITY, ANTIPODE, OUTSIDE_FIT)

    def __init__(self, given: Collection[str] = (), asked: Sequence[Need] = ()) -> None:
        self._given, self._angle = given, "theta_star" in asked
        self._shift = any(name in asked for name in _OF_HU_SUGIYAMA)
        names = ("z_drag", "r_drag", "z_star", "r_star", "theta_star", *_OF_HU_SUGIYAMA)
        self.provides = tuple(name for name in names if name not in given)
        self.needs = ("ombh2", "omch2", "YHe", _RATES)
        self.needs += (_DISTANCE, "H0", "Omega_k") * (self._angle or self._shift)
        self.needs += ("Omega_m",) * self._shift

    def prepare(self, asked: Sequence[Need]) -> "SoundHorizon":
        return SoundHorizon(self._given, asked)

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        ombh2 = values["ombh2"]
        root = values[_RATES].T * (_A[:, None] ** 2 / 100)
        line = _LINE @ root[_EARLY.order :] ** 2
        neff = (line[0] - PHOTON_DENSITY) / MASSLESS_NEUTRINO_DENSITY
        a, outside = recombination.epochs(ombh2, values["YHe"], line[1], neff)
        # r_s = ∫ c_s da / (a² H), with c_s = c / √(3 (1 + 3ρ_b / 4ρ_γ)).
        loading = _A[:, None] * (0.75 / PHOTON_DENSITY * ombh2)
        integrand = SPEED_OF_LIGHT / 100 / 3**0.5 / (root * (1 + loading) ** 0.5)
        horizons = _WHOLE @ integrand - _remainder(integrand, a)
        out: dict[Key, Array] = {
            "z_drag": 1 / a[0] - 1,
            "z_star": 1 / a[1] - 1,
            "r_drag": horizons[0],
            "r_star": horizons[1],
            NEGATIVE_DENSITY: (ombh2 <= 0) | (values["omch2"] < 0),
            ANTIPODE: np.zeros(1, dtype=bool),
            OUTSIDE_FIT: outside,
        }

        def distance_to(a: Array) -> Array:
            radial = values[_DISTANCE][:, 0] + _remainder(SPEED_OF_LIGHT / 100 / root, a)
            distance, out[ANTIPODE] = transverse_distance(radial, values["Omega_k"], values["H0"])
            return distance

        if self._shift:
            matter = values["Omega_m"] * (values["H0"] / 100) ** 2
            epoch = 1 / (1 + _hu_sugiyama(ombh2, matter))
            distance = distance_to(epoch)
            out["R_shift"] = matter**0.5 * 100 / SPEED_OF_LIGHT * distance
            out["l_A"] = np.pi * distance / (_WHOLE @ integrand - _remainder(integrand, epoch))
            # CosmoMC's angle rounds 3ρ_b / 4ρ_γ to 30,000 a ω_b.
            rounded = integrand * ((1 + loading) / (1 + 3e4 * _A[:, None] * ombh2)) ** 0.5
            out["theta_MC"] = (_WHOLE @ rounded - _remainder(rounded, epoch)) / distance
        if self._angle:
            out["theta_star"] = horizons[1] / distance_to(a[1])
        return {key: value for key, value in out.items() if key not in self._given}


def _hu_sugiyama(baryons: Array, matter: Array) -> Array:
    """The redshift of last scattering as distance priors define it: Hu & Sugiyama (1996), E-1."""
    g1 = 0.0783 * baryons**-0.238 / (1 + 39.5 * baryons**0.763)
    g2 = 0.560 / (1 + 21.1 * baryons**1.81)
    return 1048 * (1 + 0.00124 * baryons**-0.738) * (1 + g1 * matter**g2)


class EarlyExcess(Node):
    """How far H² at last scattering is above that of the standard model with the same matter."""

    name = "check of the early universe"
    provides = ("early_excess",)
    _A = np.array([1 / 1090])
    _RATE = At("H", 1 / _A - 1)
    needs = (_RATE, "ombh2", "omch2")
    limits = (
        Limit(
            "the expansion at last scattering departs from the standard one by over 1% in H² "
            "(early dark energy, or a heavy neutrino), and a compressed CMB does not hold there",
            unphysical=False,
        ),
    )

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        radiation = PHOTON_DENSITY + STANDARD_NEFF * MASSLESS_NEUTRINO_DENSITY
        standard = radiation + (values["ombh2"] + values["omch2"]) * self._A
        excess = (values[self._RATE][:, 0] * self._A**2 / 100) ** 2 / standard - 1
        return {"early_excess": excess, self.limits[0]: abs(excess) > 0.01}


class RulerDistances(Node):
    """What BAO measure: D_M, D_H and D_V over r_drag."""

    name = "BAO distances"
    DISTANCES = {"DM_over_rd": "D_M", "DH_over_rd": "D_H", "DV_over_rd": "D_V"}  # noqa: RUF012
    provides = tuple(f"{name}()" for name in DISTANCES)

    def __init__(self, asked: Sequence[Need] = ()) -> None:
        tables = [need for need in asked if isinstance(need, At)]
        self._sources = {table: At(self.DISTANCES[table.name], table.points) for table in tables}
        self.needs = ("r_drag", *self._sources.values())

    def prepare(self, asked: Sequence[Need]) -> "RulerDistances":
        return RulerDistances(asked)

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        ruler = values["r_drag"][:, None]
        return {table: values[source] / ruler for table, source in self._sources.items()}
