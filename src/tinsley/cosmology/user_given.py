"""Expansion histories from a user's formula: w(a), or H(z) as a whole."""

from collections.abc import Callable
from functools import partial

import numpy as np

from tinsley.arrays import Array, Floats, Indices
from tinsley.cosmology.curves import Batch, Curve
from tinsley.cosmology.expansion import (
    BOUNCE,
    CONTENTS,
    NEGATIVE_MATTER,
    UNRESOLVED,
    DarkEnergy,
    Expansion,
    History,
    Request,
    density,
)
from tinsley.model.functions import FormulaLike, Native
from tinsley.model.keys import Limit, Values
from tinsley.stats.mesh import Mesh, refined

REFUSED = Limit("the formula of the expansion called the point unphysical", unphysical=True)
UNNORMALISED = Limit(
    "the formula's H(0) differs from H0 by more than 0.1%, so the two mean different things; "
    "normalise the formula, or give its constant another name",
    unphysical=False,
)
# For the estimate of the error of a distance, which overstates it.
_TOLERANCE = 1e-4
# Back to a = 1e-8, before which no time to speak of has passed.
_EDGES = np.array([
    0, 0.02, 0.06, 0.15, 0.3, 0.5, 0.7, 0.95, 1.25, 1.6, 2, 2.5, 3.2, 4, 5, 6, 7, 8.5, 10,
    12, 15, 18.5
])  # fmt: skip


def _edges(earliest: float) -> Floats:
    """The first mesh, in x = ln (1 + z), back to this scale factor."""
    end = -np.log(earliest) if earliest else _EDGES[-1]
    return np.append(_EDGES[end - 1e-3 > _EDGES], end)


class _FromCurve(Expansion):
    breaks = None

    def __init__(self, what: str, formula: FormulaLike) -> None:
        self.curve = Curve(what, formula)
        self.name, self.own = self.curve.text, self.curve.needs
        self.optional, self.traits = self.curve.optional, self.curve.traits

    def solver(self, request: Request) -> Callable[[Values], History]:
        return partial(self._solve, request)

    def _solve(self, request: Request, values: Values) -> History:
        raise NotImplementedError


def _history(
    request: Request, mesh: Mesh, slowness: Floats, rates: Floats, limits: dict[Limit, Array]
) -> History:
    """`slowness` is (1 + z) / H at the nodes."""
    age = mesh.totals(slowness * np.exp(-mesh.nodes))[-1] if request.age else None
    return History(rates, mesh.to(-np.log(request.distances), slowness), age, limits)


class EquationOfState(_FromCurve, DarkEnergy):
    """Dark energy with any w(a)."""

    limits = (*Expansion.limits, REFUSED)

    def __init__(self, formula: FormulaLike) -> None:
        super().__init__("w", formula)
        self.needs = tuple(dict.fromkeys([*CONTENTS, *self.own]))

    def _slope(self, w: Batch, earliest: float) -> tuple[Mesh, Floats, Array]:
        """d ln ρ / dx, on a mesh that resolves it."""
        return refined(
            lambda x, points: 3 * (1 + w(x, points)), w.count, _edges(earliest), floor=1.0
        )

    def state(self, a: Floats, values: Values) -> tuple[Array, Array]:
        w, x = self.curve.on(values), -np.log(a)
        mesh, slope, _ = self._slope(w, min(a.min(), 0.99))
        return w(x[:, None], np.arange(w.count)), mesh.to(x, slope)

    def _solve(self, request: Request, values: Values) -> History:
        w = self.curve.on(values)
        mesh, slope, exhausted = self._slope(w, request.earliest)
        asked, count = np.append(-np.log(request.rates), 0.0), len(mesh.nodes)
        x = np.vstack([mesh.nodes, np.repeat(asked[:, None], mesh.nodes.shape[1], axis=1)])
        log_dark = np.vstack([mesh.to_nodes(slope), mesh.to(asked, slope)]) - 4 * x
        a = np.exp(-x)
        total, negative = density(a[:, 0] if a.shape[1] == 1 else a, log_dark, values)
        rates = 100 * np.sqrt(total) / a**2
        slowness = 1 / (a[:count] * rates[:count])
        rough = mesh.errors(slowness) > _TOLERANCE * mesh.totals(slowness)[1:]
        limits = {
            NEGATIVE_MATTER: negative,
            BOUNCE: (total <= 0).any(axis=0),
            UNRESOLVED: exhausted | rough.any(axis=0),
            REFUSED: w.unphysical,
        }
        return _history(request, mesh, slowness, rates[count:-1], limits)


class ExpansionRate(_FromCurve):
    """Any H(z), in km/s/Mpc; or with `relative`, E(z) = H(z) / H0."""

    limits = (BOUNCE, UNRESOLVED, REFUSED, UNNORMALISED)

    def __init__(self, formula: FormulaLike, relative: bool) -> None:
        super().__init__("E" if relative else "H", formula)
        self.relative = relative
        self.needs = tuple(dict.fromkeys(["H0", *self.own]))

    @property
    def today(self) -> Native:
        """H(0), for a formula that has no H0 of its own."""

        def rate(values: Values) -> Floats:
            curve = self.curve.on(values)
            # A point that the formula refuses must live until the background can say so.
            found = curve(np.zeros((1, 1)), np.arange(curve.count))[0]
            return np.where(curve.unphysical, 1.0, found)

        return Native("H(0)", self.own, rate)

    def _solve(self, request: Request, values: Values) -> History:
        curve = self.curve.on(values)
        stalled = np.zeros(curve.count, dtype=bool)

        def slowness(x: Floats, points: Indices) -> Floats:
            rate = curve(x, points)
            stalled[points[(rate <= 0).any(axis=0)]] = True
            return np.where(stalled[points], np.nan, np.exp(x) / rate)

        mesh, samples, exhausted = refined(
            slowness, curve.count, _edges(request.earliest), floor=0.0
        )
        unit = values["H0"] if self.relative else 1.0
        x = np.append(-np.log(request.rates), 0.0)[:, None]
        rates = np.exp(x) / slowness(x, np.arange(curve.count)) * unit
        limits = {
            BOUNCE: stalled | (values["H0"] <= 0),
            UNRESOLVED: exhausted,
            REFUSED: curve.unphysical,
            UNNORMALISED: np.abs(rates[-1] / values["H0"] - 1) > 1e-3,
        }
        return _history(request, mesh, samples / unit, rates[:-1], limits)
