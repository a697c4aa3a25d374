"""H(z), distances and the age, for a batch of cosmologies of any kind of expansion."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np

from tinsley.arrays import Array, Floats, namespace
from tinsley.cosmology.constants import GIGAYEAR, MEGAPARSEC, SPEED_OF_LIGHT
from tinsley.cosmology.expansion import Expansion, Request
from tinsley.errors import InputError
from tinsley.model.components import Node
from tinsley.model.keys import At, Key, Limit, Need, Values

MODULI = ("mu", "mu_h")
_RATES = ("E", "H", "D_H", "D_V")
_DISTANCES = ("D_C", "D_M", "D_A", "D_L", "D_V", *MODULI)
FUNCTIONS = tuple(dict.fromkeys(_RATES + _DISTANCES))

ANTIPODE = Limit("a distance reaches past the antipode of a closed universe", unphysical=True)


class Background(Node):
    """All that follows from the expansion rate and the curvature."""

    name = "background"
    provides = ("age", *(f"{name}()" for name in FUNCTIONS))

    def __init__(self, expansion: Expansion, asked: Sequence[Need] = ()) -> None:
        self._expansion, self._age = expansion, "age" in asked
        self._tables = [need for need in asked if isinstance(need, At)]
        rate_z, self._rate_rows = redshifts_of([t for t in self._tables if t.name in _RATES])
        far_z, self._distance_rows = redshifts_of([t for t in self._tables if t.name in _DISTANCES])
        self._z = {table: np.array(table.points)[:, None] for table in self._tables}
        self._solve = expansion.solver(Request(1 / (1 + rate_z), 1 / (1 + far_z), self._age))
        self.needs = tuple(dict.fromkeys([*expansion.needs, "Omega_k"]))
        self.optional, self.limits = expansion.optional, (*expansion.limits, ANTIPODE)
        width = max(expansion.traits.width, len(rate_z) + len(far_z))
        self.traits = replace(expansion.traits, width=width)

    def prepare(self, asked: Sequence[Need]) -> "Background":
        return Background(self._expansion, asked)

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        history, h0 = self._solve(values), values["H0"]
        radial = SPEED_OF_LIGHT * history.times
        transverse, beyond = transverse_distance(radial, values["Omega_k"], h0)
        out: dict[Key, Array] = dict(history.limits.items())
        out[ANTIPODE] = namespace(beyond).any(beyond, axis=0)
        if self._age:
            out["age"] = MEGAPARSEC / GIGAYEAR * history.age
        for table, z in self._z.items():
            rate = history.rates[self._rate_rows.get(table, slice(0))]
            rows = self._distance_rows.get(table, slice(0))
            out[table] = _table(table.name, z, rate, radial[rows], transverse[rows], h0).T
        return out


def redshifts_of(tables: Sequence[At]) -> tuple[Floats, dict[At, slice]]:
    """The redshifts of these tables, end to end, and the rows of each."""
    redshifts: list[float] = []
    rows: dict[tuple[float, ...], slice] = {}
    for table in tables:
        if min(table.points, default=-1) < 0:
            raise InputError(f"{table.name} needs one or more redshifts, none negative.")
        if table.points not in rows:
            rows[table.points] = slice(len(redshifts), len(redshifts) + len(table.points))
            redshifts += table.points
    return np.array(redshifts), {table: rows[table.points] for table in tables}


def _table(name: str, z: Floats, rate: Array, radial: Array, transverse: Array, h0: Array) -> Array:
    match name:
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
        case "mu_h":
            transverse = transverse * (h0 / 100)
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
