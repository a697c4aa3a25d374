"""CAMB or CLASS as a node. It is given our own background, and each call checks that they agree."""

import hashlib
import importlib
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from tinsley.arrays import Array, Floats
from tinsley.cosmology.closed_form import W0Wa
from tinsley.cosmology.expansion import DarkEnergy, Expansion
from tinsley.cosmology.spectra import KINDS, Bandpowers, MatterPower
from tinsley.errors import InputError, choose, require_extra
from tinsley.model.calculations import Calculation
from tinsley.model.components import Node
from tinsley.model.functions import Function
from tinsley.model.keys import At, Key, Limit, Need, Values

BoltzmannLike: TypeAlias = str | Mapping[str, Mapping[str, Any] | None]
"""A code's name, or its name mapped to its settings."""

CODES = {"camb": "camb", "class": "classy"}
SPECTRA = ("bandpowers()", *(f"Dl_{kind}()" for kind in KINDS))
FAR_Z = 1000.0
W_GRID = np.concatenate([np.geomspace(1e-7, 0.1, 60, endpoint=False), np.linspace(0.1, 1, 900)])
"""The scale factors at which a w(a) with no closed form is handed over."""

_SCALARS = ("sigma8", "z_reio")
_CONTENTS = ("ombh2", "omch2", "Omega_k", "mnu", "Neff")
# One length for all of Planck's likelihoods, so that their runs can share calls.
_SHORTEST, _LONGEST = 2508, 15_000
_OTHER_BACKGROUND = Limit(
    "the Boltzmann code's background is not the model's (by over 0.02% in the distance to z = "
    "1000, or 0.2% in theta_star): one of its settings changes the cosmology, or it cannot follow "
    "w(a)",
    unphysical=False,
)


class Code(NamedTuple):
    name: str
    settings: dict[str, Any]

    def __str__(self) -> str:
        settings = ", ".join(f"{key} = {value}" for key, value in self.settings.items())
        return self.name.upper() + f" ({settings})" * bool(settings)


def code_of(given: BoltzmannLike) -> Code:
    """What a user's words stand for."""
    entries = list(given.items()) if isinstance(given, Mapping) else [(given, None)]
    if len(entries) != 1 or not isinstance(entries[0][1] or {}, Mapping):
        raise InputError("boltzmann is camb or class, or one of them with a dict of its settings.")
    [(name, settings)] = entries
    return Code(choose(name, CODES, "Boltzmann code"), dict(settings or {}))


class Order(NamedTuple):
    """What a code is to compute; no spectra if `lmax` is 0."""

    lmax: int
    powers: tuple[MatterPower, ...]


class Solution(NamedTuple):
    spectra: Floats  # (len(KINDS), lmax + 1)
    powers: list[Floats]
    sigma8: float
    z_reio: float
    theta_star: float
    distance: float  # comoving, to FAR_Z


@dataclass(frozen=True)
class _Solver:
    """One point to one vector: the scalars, the check, the matter's power, and the spectra."""

    code: Code
    order: Order
    varied: frozenset[str]
    """The settings whose values are the names of parameters."""

    def __call__(self, **point: Any) -> Floats:
        settings = {k: point[v] if k in self.varied else v for k, v in self.code.settings.items()}
        backend = importlib.import_module(f"tinsley.cosmology.{self.code.name}_code")
        found: Solution = backend.solve(point, settings, self.order)
        apart = (
            abs(found.distance / point["distance"][0] - 1) > 2e-4
            or abs(found.theta_star / point["theta_star"] - 1) > 2e-3
        )
        scalars = [found.sigma8, found.z_reio, apart]
        return np.concatenate([scalars, *found.powers, found.spectra.ravel()])


class Boltzmann(Node):
    """`given` are the names that the user set."""

    name = "Boltzmann code"
    provides = (*_SCALARS, "P_linear()", *SPECTRA)

    def __init__(self, code: Code, expansion: Expansion, given: frozenset[str]) -> None:
        closed = isinstance(expansion, W0Wa)
        if not isinstance(expansion, DarkEnergy) or not (closed or code.name == "camb"):
            raise InputError(
                "perturbations need to know what the universe holds: CAMB takes any w(a) and CLASS "
                "takes w0 and wa, but an H(z) alone does not say.",
                Boltzmann.name,
            )
        require_extra(CODES[code.name], code.name)
        self.code, self._family = code, "w0wa" if closed else expansion.name
        self._varied = {k: v for k, v in code.settings.items() if isinstance(v, str) and v in given}
        own = [*expansion.own, *(name for name in expansion.optional if name in given)]
        # At a fixed angle, the spectra depend on these gently.
        self._coordinates = [*_CONTENTS, "theta_star", "logA", "ns", *self._varied.values()]
        self._coordinates += [*(n for n in own if isinstance(n, str)), *{"YHe"} & given]
        self._tables = {"distance": At("D_C", FAR_Z)}
        self._tables |= {} if closed else {"w_table": At("w", 1 / W_GRID - 1)}

    def prepare(self, asked: Sequence[Need]) -> Node:
        tables = [need for need in asked if isinstance(need, At)]
        powers = {
            table: table if isinstance(table, MatterPower) else MatterPower(table.points)
            for table in tables
            if table.name == "P_linear"
        }
        ends = [_last_multipole(table) for table in tables if table not in powers]
        order = Order(max(_SHORTEST, *ends) if ends else 0, tuple(powers.values()))
        names = [*self._coordinates, *["tau"] * bool(ends or "z_reio" in asked)]
        inputs: dict[str, Need] = {name: name for name in (*names, "H0", "YHe")}
        solver = _Solver(self.code, order, frozenset(self._varied))
        function = Function(solver, inputs=inputs | self._tables, cost=1.0)
        function.name, function.coordinates = self.code.name, names
        identity = f"{self.code} {self._family} {order}"
        function.fingerprint = hashlib.sha256(identity.encode()).hexdigest()
        spectra = [table for table in tables if table not in powers]
        function.condense = partial(_condensed, spectra, order.lmax)
        size = 3 + sum(len(table.points) for table in powers) + len(KINDS) * (order.lmax + 1)
        node = Calculation(
            self.name, function, [*_SCALARS, _OTHER_BACKGROUND, *powers, *spectra], size
        )
        node.provides = self.provides
        return node

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        raise NotImplementedError  # `prepare` gives the node that runs


def _last_multipole(table: At) -> int:
    if isinstance(table, Bandpowers):
        last = max(window.shape[1] for window in table.windows.values()) - 1
    elif table.name.startswith("Dl_") and all(x >= 2 and x == int(x) for x in table.points):
        last = int(max(table.points))
    else:
        raise InputError(f"{table.name} takes whole multipoles from 2; for bands, use Bandpowers.")
    if last > _LONGEST:
        raise InputError(f"spectra are computed up to ℓ = {_LONGEST:,}.")
    return last


def _condensed(tables: Sequence[At], lmax: int, results: Floats) -> Floats:
    start = results.shape[1] - len(KINDS) * (lmax + 1)
    spectra = dict(zip(KINDS, np.hsplit(results[:, start:], len(KINDS)), strict=True))

    def taken(table: At) -> Floats:
        if not isinstance(table, Bandpowers):
            return spectra[table.name[3:]][:, np.array(table.points, dtype=int)]
        parts = [spectra[kind][:, : w.shape[1]] @ w.T for kind, w in table.windows.items()]
        return np.sum(parts, axis=0)

    return np.hstack([results[:, :start], *map(taken, tables)])
