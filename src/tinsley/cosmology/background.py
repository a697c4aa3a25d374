"""The expansion history: H(z), distances and the age, for a batch of cosmologies."""

import math
from collections.abc import Mapping, Sequence
from itertools import pairwise

import numpy as np

from tinsley.arrays import Array, Floats, namespace, stack_rows
from tinsley.cosmology import quadrature
from tinsley.cosmology.constants import GIGAYEAR, MEGAPARSEC, PHOTON_DENSITY, SPEED_OF_LIGHT
from tinsley.cosmology.neutrinos import neutrino_density
from tinsley.errors import InputError
from tinsley.model.components import Node
from tinsley.model.keys import At, Key, Limit, Need, Values

_EDGES = (0.0, 1 / 900, 1 / 40, 1 / 4, 1 / 2, 1 / 1.25, 1.0)
_ORDERS = (6, 8, 8, 8, 10, 7)
PANELS = tuple(
    quadrature.Panel(*ends, order) for ends, order in zip(pairwise(_EDGES), _ORDERS, strict=True)
)
# For the estimate of the quadrature's error, which overstates it ten times or more.
TOLERANCE = 1e-3

_RATES = ("E", "H", "D_H", "D_V")
_DISTANCES = ("D_C", "D_M", "D_A", "D_L", "D_V", "mu")

NEGATIVE_MATTER = Limit("H0 or the density of matter is not positive", unphysical=True)
BOUNCE = Limit("H² is negative at some redshift (no big bang)", unphysical=True)
ANTIPODE = Limit("a distance reaches past the antipode of a closed universe", unphysical=True)
UNRESOLVED = Limit("H(z) changes too sharply for the grid of the distances", unphysical=False)


class Background(Node):
    """Photons, neutrinos, matter, curvature, and dark energy with w(a) = w0 + wa (1 − a).

    Tables are held as (redshift, point), so that the long axis is the contiguous one.
    """

    name = "background"
    needs = ("H0", "Omega_m", "Omega_k", "omnuh2", "mnu", "Neff", "w0", "wa")
    provides = ("age", *(f"{name}()" for name in dict.fromkeys(_RATES + _DISTANCES)))
    limits = (NEGATIVE_MATTER, BOUNCE, ANTIPODE, UNRESOLVED)

    def __init__(self, asked: Sequence[Need] = ()) -> None:
        self._age = "age" in asked
        self._tables = [need for need in asked if isinstance(need, At)]
        for table in self._tables:
            if min(table.points, default=-1) < 0:
                raise InputError(f"{table.name} needs one or more redshifts, none negative.")
        rate_a, self._rate_rows = _scale_factors(self._tables, _RATES)
        distance_a, self._distance_rows = _scale_factors(self._tables, _DISTANCES)
        # Panels reach back as far as any request, so that a bounce on the way is always seen.
        earliest = 0.0 if self._age else min([*rate_a, *distance_a, 0.99])
        panels = [panel for panel in PANELS if panel.stop > earliest]
        nodes = quadrature.nodes_of(panels)

        self._a = a = np.concatenate([nodes, rate_a, [1.0]])
        self._powers = np.column_stack([a**0, a, a**2])
        self._exponents = np.column_stack([np.log(a), 1 - a])
        self._rate_scale = 1 / rate_a[:, None] ** 2
        self._distance_weights = quadrature.weights_from(panels, distance_a)
        self._age_weights = quadrature.weights_from(panels, np.zeros(1))[0] * nodes
        late = [panel for panel in panels if panel.start > 0]
        self._late = slice(len(nodes) - len(quadrature.nodes_of(late)), len(nodes))
        self._error_rows = quadrature.error_rows(late)

    def prepare(self, asked: Sequence[Need]) -> "Background":
        return Background(asked)

    def _density(self, values: Values) -> tuple[Array, Array]:
        """a⁴ h²(a) at every node, and Ω h² of baryons and cold dark matter."""
        xp = namespace(*(values[name] for name in self.needs))
        h2 = (values["H0"] / 100) ** 2
        w0, wa = values["w0"], values["wa"]
        massive, massless = neutrino_density(self._a, values["mnu"], values["Neff"])
        radiation = PHOTON_DENSITY + massless
        matter = values["Omega_m"] * h2 - values["omnuh2"]
        curvature = values["Omega_k"] * h2
        dark = h2 - radiation - massive[-1] - matter - curvature
        # ρ ∝ a^(−3(1 + w0 + wa)) exp(−3 wa (1 − a)), here times a⁴.
        slopes = stack_rows([1 - 3 * (w0 + wa), -3 * wa])
        plain = self._powers @ stack_rows([radiation, matter, curvature])
        return xp.exp(self._exponents @ slopes) * dark + (plain + massive), matter

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        density, matter = self._density(values)
        xp = namespace(density)
        h0, count = values["H0"], self._late.stop
        root = xp.sqrt(density)
        integrand = 1 / root[:count]
        error = xp.sum(xp.abs(self._error_rows @ integrand[self._late]), axis=0)
        out: dict[Key, Array] = {
            NEGATIVE_MATTER: (matter <= 0) | (h0 <= 0),
            BOUNCE: xp.min(density, axis=0) <= 0,
            UNRESOLVED: error * root[-1] > TOLERANCE,
        }
        if self._age:
            out["age"] = MEGAPARSEC / GIGAYEAR / 100 * (self._age_weights @ integrand)
        rates = root[count:-1] * (100 * self._rate_scale)
        radial = SPEED_OF_LIGHT / 100 * self._distance_weights @ integrand
        transverse, beyond = transverse_distance(radial, values["Omega_k"], h0)
        out[ANTIPODE] = xp.any(beyond, axis=0)
        for table in self._tables:
            rate = rates[self._rate_rows.get(table, slice(0))]
            rows = self._distance_rows.get(table, slice(0))
            out[table] = _table(table, rate, radial[rows], transverse[rows], h0).T
        return out


def _scale_factors(tables: Sequence[At], names: Sequence[str]) -> tuple[Floats, dict[At, slice]]:
    """The scale factors of the tables with these names, end to end, and the rows of each."""
    redshifts: list[float] = []
    rows: dict[tuple[float, ...], slice] = {}
    chosen = [table for table in tables if table.name in names]
    for points in dict.fromkeys(table.points for table in chosen):
        rows[points] = slice(len(redshifts), len(redshifts) + len(points))
        redshifts += points
    return 1 / (1 + np.array(redshifts)), {table: rows[table.points] for table in chosen}


def _table(table: At, rate: Array, radial: Array, transverse: Array, h0: Array) -> Array:
    z = np.array(table.points)[:, None]
    match table.name:
        case "E":
            return rate / h0
        case "H":
            return rate
        case "D_H":
            return SPEED_OF_LIGHT / rate
        case "D_C":
            return radial
        case "D_M":
            return transverse
        case "D_A":
            return transverse / (1 + z)
        case "D_L":
            return transverse * (1 + z)
        case "D_V":
            return (SPEED_OF_LIGHT * z * transverse**2 / rate) ** (1 / 3)
    return 5 * namespace(transverse).log10(transverse * (1 + z)) + 25


def transverse_distance(radial: Array, omega_k: Array, h0: Array) -> tuple[Array, Array]:
    """D_M from the comoving radial distance, and whether that lies past the antipode."""
    xp = namespace(radial, omega_k)
    if isinstance(omega_k, np.ndarray) and not omega_k.any():
        return radial, np.zeros((1,) * radial.ndim, dtype=bool)
    square = omega_k * (h0 / SPEED_OF_LIGHT) ** 2 * radial**2
    # A series near flatness, where the closed form and its gradient are 0/0.
    small = xp.abs(square) < 1e-6
    angle = xp.sqrt(xp.where(small, 1.0, xp.abs(square)))
    curved = xp.where(square > 0, xp.sinh(angle), xp.sin(angle)) / angle
    return radial * xp.where(small, 1 + square / 6, curved), square <= -(math.pi**2)
