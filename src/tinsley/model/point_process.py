"""Events that are not binned: the inhomogeneous Poisson process."""

import hashlib
import math
from collections.abc import Mapping, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Array, Floats, Indices, finite_floats, namespace
from tinsley.errors import InputError
from tinsley.model.components import Likelihood, combined
from tinsley.model.expressions import Expression
from tinsley.model.functions import FormulaLike, Native, as_formula
from tinsley.model.keys import Values
from tinsley.model.nodes import FromFormula
from tinsley.stats.mesh import refined

_CELLS = 32
_MOST_EDGES = 200


class PointProcess(Likelihood):
    """ln L = Σ ln rate(event) − the number of events expected.

    `events` maps each coordinate to its values, and `rate` is a formula of those and of parameters.
    Give that number as `expected`; or for one coordinate and an expression, the range to integrate
    the rate `over`.
    """

    def __init__(
        self,
        name: str,
        events: Mapping[str, ArrayLike],
        rate: FormulaLike,
        *,
        over: Sequence[float] | None = None,
        expected: FormulaLike | None = None,
        citation: str = "",
    ) -> None:
        self.name, self.citation = name, citation
        try:
            self.events = {key: np.ravel(finite_floats(x, key)) for key, x in events.items()}
            if len(lengths := set(map(len, self.events.values()))) != 1:
                raise InputError("events must map one or more coordinates to lists of one length.")
            [self._count] = lengths
            self._rate = FromFormula(name, as_formula(rate, self.events))
            if (over is None) == (expected is None):
                raise InputError("a point process takes either over or expected.")
            total = self._integral(rate, over) if expected is None else as_formula(expected)
        except InputError as error:
            raise InputError(f"data set '{name}': {error}", about=name) from None
        self._total, parts = FromFormula(name, total), (self._rate.formula, total)
        self.needs = tuple(dict.fromkeys(need for part in parts for need in part.needs))
        self.optional = {**self._rate.optional, **self._total.optional}
        traits = combined([self._rate.traits, self._total.traits])
        self.traits = replace(traits, width=max(self._count, 3000))
        self.local_names = frozenset(self.events)
        self.observations = hashlib.sha256(np.array([*self.events.values()]).tobytes()).hexdigest()
        self.fingerprint = hashlib.sha256(
            f"{self.describe()} {self.observations}".encode()
        ).hexdigest()

    def _integral(self, rate: FormulaLike, over: Sequence[float] | None) -> Native:
        ends = finite_floats(over or (), "over")
        if len(self.events) != 1 or not isinstance(rate, str):
            raise InputError("over is for an expression in one coordinate; give expected instead.")
        if ends.shape != (2,) or not ends[0] < ends[1]:
            raise InputError("over takes [low, high].")
        [(variable, x)] = self.events.items()
        if (outside := x[(x < ends[0]) | (x > ends[1])]).size:
            raise InputError(f"an event at {variable} = {outside[0]:g} lies outside over.")
        # With edges on events, no peak that the events could reward is missed by the integral.
        edges = np.union1d(
            np.linspace(ends[0], ends[1], _CELLS + 1), np.sort(x)[:: len(x) // _MOST_EDGES + 1]
        )
        curve = Expression(rate)
        needs = tuple(need for need in curve.needs if need != variable)

        def integrate(values: Values) -> Floats:
            if namespace(*(values[need] for need in needs)) is not np:
                raise TypeError("the rate is integrated adaptively; give expected instead.")
            count = max((len(values[need]) for need in needs), default=1)
            negative = np.zeros(count, dtype=bool)

            def f(x: Floats, points: Indices) -> Floats:
                own = {n: values[n][points % len(values[n])] for n in needs}
                rates = np.broadcast_to(
                    curve({**dict(own.items()), variable: x}), (len(x), len(points))
                )
                negative[points[(rates < 0).any(axis=0)]] = True
                return rates

            mesh, samples, _ = refined(f, count, edges, floor=1.0)
            return np.where(negative, math.inf, mesh.totals(samples)[-1])

        return Native(f"its integral from {ends[0]:g} to {ends[1]:g}", needs, integrate)

    def log_likelihood(self, values: Values) -> Array:
        (rates, refused), (total, also) = (
            self._rate.compute(values, (self._count,)),
            self._total.compute(values),
        )
        xp = namespace(rates, total)
        logs = xp.log(xp.maximum(xp.broadcast_to(rates, (len(rates), self._count)), 0.0))
        return xp.where(refused | also | (total < 0), -math.inf, xp.sum(logs, axis=1) - total)

    def describe(self) -> str:
        return f"{self._count} events; rate {self._rate.formula}; expected {self._total.formula}"
