"""Dark energy whose density has a closed form: w0 and wa, or w in bins. The grid is fixed."""

import math
from collections.abc import Callable, Sequence
from itertools import pairwise

import numpy as np

from tinsley.arrays import Array, Floats, finite_floats, namespace, stack_rows
from tinsley.cosmology import quadrature
from tinsley.cosmology.expansion import (
    BOUNCE,
    CONTENTS,
    NEGATIVE_MATTER,
    UNRESOLVED,
    DarkEnergy,
    History,
    Request,
    density,
)
from tinsley.errors import InputError
from tinsley.model.keys import Values
from tinsley.model.parameters import Parameters
from tinsley.stats.priors import Uniform

# For the estimate of the quadrature's error, which overstates it ten times or more.
TOLERANCE = 1e-3
MAX_BINS = 200
W_PRIOR = Uniform(-3, 1)


class ClosedForm(DarkEnergy):
    """1 + w(a) is a sum of known shapes, each times a coefficient."""

    breaks: tuple[float, ...]

    def shapes(self, a: Floats) -> tuple[Floats, Floats]:
        """The shapes, (len(a), k), and their integrals over ln a from a to 1."""
        raise NotImplementedError

    def coefficients(self, values: Values) -> list[Array]:
        raise NotImplementedError

    def state(self, a: Floats, values: Values) -> tuple[Array, Array]:
        shapes, integrals = self.shapes(a)
        coefficients = stack_rows(self.coefficients(values))
        return shapes @ coefficients - 1, 3 * integrals @ coefficients

    def solver(self, request: Request) -> Callable[[Values], History]:
        return _Grid(self, request).solve


class W0Wa(ClosedForm):
    """w(a) = w0 + wa (1 − a)."""

    own = ("w0", "wa")
    needs = (*CONTENTS, *own)

    def __init__(self, name: str, defaults: Parameters, cuts: Sequence[str] = ()) -> None:
        self.name, self.defaults, self.cuts = name, defaults, tuple(cuts)

    def shapes(self, a: Floats) -> tuple[Floats, Floats]:
        return np.column_stack([a**0, 1 - a]), np.column_stack([-np.log(a), a - 1 - np.log(a)])

    def coefficients(self, values: Values) -> list[Array]:
        return [1 + values["w0"], values["wa"]]


class BinnedW(ClosedForm):
    """w is w_1, w_2, ... between these redshifts, and −1 outside them."""

    def __init__(self, edges: Sequence[float]) -> None:
        finite = finite_floats(edges[:-1] if np.ndim(edges) == 1 else [], "the edges of w_bins")
        z = np.append(finite, edges[-1] if len(finite) else [])
        if not (2 <= len(z) <= MAX_BINS + 1 and z[0] >= 0 and (np.diff(z) > 0).all()):
            raise InputError(
                f"w_bins takes the rising redshifts that bound 1 to {MAX_BINS} bins, "
                "such as [0, 0.5, 1, 2.5]."
            )
        self._edges = np.log1p(z)
        self.own = tuple(f"w_{k}" for k in range(1, len(z)))
        self.needs = (*CONTENTS, *self.own)
        self.defaults = dict.fromkeys(self.own, W_PRIOR)
        self.breaks = tuple(1 / (1 + edge) for edge in z.tolist() if 0 < edge < math.inf)
        bins = zip(self.own, pairwise(z.tolist()), strict=True)
        spans = (f"{w} from z = {low:g} to {high:g}" for w, (low, high) in bins)
        self.name = f"{', '.join(spans)}, and w = −1 elsewhere"

    def shapes(self, a: Floats) -> tuple[Floats, Floats]:
        x, low, high = -np.log(a)[:, None], self._edges[:-1], self._edges[1:]
        return 1.0 * ((x >= low) & (x < high)), np.clip(x, low, high) - low

    def coefficients(self, values: Values) -> list[Array]:
        return [1 + values[name] for name in self.own]


class _Grid:
    """The nodes of one request, on which each integral is a matrix product."""

    def __init__(self, dark: ClosedForm, request: Request) -> None:
        self._dark = dark
        panels = quadrature.panels_from(request.earliest, dark.breaks)
        nodes = quadrature.nodes_of(panels)
        self._a = a = np.concatenate([nodes, request.rates, [1.0]])
        self._exponents = np.column_stack([3 * dark.shapes(a)[1], 4 * np.log(a)])
        self._rate_scale = 100 / request.rates[:, None] ** 2
        self._distance_weights = quadrature.weights_from(panels, request.distances) / 100
        self._age_weights = quadrature.weights_from(panels, np.zeros(1))[0] * nodes / 100
        late = [panel for panel in panels if panel.start > 0]
        self._late = slice(len(nodes) - len(quadrature.nodes_of(late)), len(nodes))
        self._error_rows = quadrature.error_rows(late)

    def solve(self, values: Values) -> History:
        log_dark = self._exponents @ stack_rows([*self._dark.coefficients(values), np.ones(1)])
        total, negative = density(self._a, log_dark, values)
        xp, count = namespace(total), self._late.stop
        root = xp.sqrt(total)
        integrand = 1 / root[:count]
        error = xp.sum(xp.abs(self._error_rows @ integrand[self._late]), axis=0)
        return History(
            rates=root[count:-1] * self._rate_scale,
            times=self._distance_weights @ integrand,
            age=self._age_weights @ integrand,
            limits={
                NEGATIVE_MATTER: negative,
                BOUNCE: xp.min(total, axis=0) <= 0,
                UNRESOLVED: error * root[-1] > TOLERANCE,
            },
        )
