"""Functions of redshift for a reader rather than for data: w, the dark energy's density, and q."""

from collections.abc import Mapping, Sequence

import numpy as np

from tinsley.arrays import Array, namespace
from tinsley.cosmology.background import redshifts_of
from tinsley.cosmology.expansion import DarkEnergy
from tinsley.model.components import Node
from tinsley.model.keys import At, Key, Need, Values

_STEP = 1e-4  # in ln (1 + z)


class DarkEnergyState(Node):
    """w(z), and the density over today's."""

    name = "dark energy"
    provides = ("w()", "rho_DE()")

    def __init__(self, dark: DarkEnergy, asked: Sequence[Need] = ()) -> None:
        self._dark = dark
        self.needs, self.optional, self.traits = dark.own, dark.optional, dark.traits
        z, self._rows = redshifts_of([need for need in asked if isinstance(need, At)])
        self._a = 1 / (1 + z)

    def prepare(self, asked: Sequence[Need]) -> "DarkEnergyState":
        return DarkEnergyState(self._dark, asked)

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        w, log_density = self._dark.state(self._a, values)
        found = {"w": w, "rho_DE": namespace(w).exp(log_density)}
        return {table: found[table.name][rows].T for table, rows in self._rows.items()}


class Deceleration(Node):
    """q = d ln H / d ln (1 + z) − 1, by a difference towards the past, so for any history."""

    name = "deceleration"
    provides = ("q()",)

    def __init__(self, asked: Sequence[Need] = ()) -> None:
        z, self._rows = redshifts_of([need for need in asked if isinstance(need, At)])
        self.needs = tuple(At("E", np.expm1(np.log1p(z) + k * _STEP)) for k in range(3))

    def prepare(self, asked: Sequence[Need]) -> "Deceleration":
        return Deceleration(asked)

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        here, near, far = (namespace(values[n]).log(values[n]) for n in self.needs)
        q = (4 * near - 3 * here - far) / (2 * _STEP) - 1
        return {table: q[:, rows] for table, rows in self._rows.items()}
