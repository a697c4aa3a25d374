"""Integrals over the scale factor on fixed nodes, so that each is one matrix product."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property, lru_cache
from itertools import pairwise

import numpy as np
from numpy.polynomial import legendre

from tinsley.arrays import Floats

_EDGES = (0.0, 1 / 900, 1 / 40, 1 / 4, 1 / 2, 1 / 1.25, 1.0)
_ORDERS = (6, 8, 8, 8, 10, 7)


@dataclass(frozen=True)
class Panel:
    """Gauss-Legendre nodes in √a, in which distances are smooth while matter dominates."""

    start: float
    stop: float
    order: int

    @cached_property
    def _rule(self) -> tuple[Floats, Floats]:
        return legendre.leggauss(self.order)

    @property
    def _half_width(self) -> float:
        return float(np.sqrt(self.stop) - np.sqrt(self.start)) / 2

    @cached_property
    def nodes(self) -> Floats:
        """The scale factors at which an integrand is needed."""
        return (np.sqrt(self.start) + self._half_width * (self._rule[0] + 1)) ** 2

    @cached_property
    def series(self) -> Floats:
        """From f at the nodes to the Legendre series of f da/dt, for t in [−1, 1]."""
        t, weights = self._rule
        slope = 2 * self._half_width * np.sqrt(self.nodes)
        norms = np.arange(self.order)[:, None] + 0.5
        return norms * legendre.legvander(t, self.order - 1).T * weights * slope

    @cached_property
    def _antiderivative(self) -> Floats:
        return -legendre.legint(self.series, lbnd=1).astype(float)

    def position(self, a: Floats) -> Floats:
        """t for these scale factors."""
        return (a**0.5 - np.sqrt(self.start)) / self._half_width - 1

    def weights_from(self, a: Floats) -> Floats:
        """A row for each a that integrates f da over the part of the panel above it."""
        t = np.clip(self.position(a), -1, 1)
        rows = legendre.legvander(t, self.order) @ self._antiderivative
        return np.where(t[:, None] < 1, rows, 0.0)

    def power_series(self) -> Floats:
        """From f at the nodes to the coefficients of tⁿ in the integral from t to the end."""
        t = np.linspace(-1, 1, self.order + 1)
        a = (np.sqrt(self.start) + self._half_width * (t + 1)) ** 2
        return np.linalg.inv(np.vander(t, increasing=True)) @ self.weights_from(a)


# A model is wired many times over, and each panel works out its matrices once.
_panel = lru_cache(maxsize=1000)(Panel)


def panels_from(earliest: float, breaks: Sequence[float] = ()) -> list[Panel]:
    """The standard panels that reach back to this scale factor, split at each of the breaks."""
    panels = []
    for (start, stop), order in zip(pairwise(_EDGES), _ORDERS, strict=True):
        inner = sorted(a for a in breaks if start * (1 + 1e-9) < a < stop * (1 - 1e-9))
        for low, high in pairwise([start, *inner, stop]):
            share = (high**0.5 - low**0.5) / (stop**0.5 - start**0.5)
            panels.append(_panel(low, high, min(order, 5 + math.ceil(order * share))))
    return [panel for panel in panels if panel.stop > earliest]


def nodes_of(panels: Sequence[Panel]) -> Floats:
    """The nodes of several panels."""
    return np.concatenate([np.empty(0), *(panel.nodes for panel in panels)])


def weights_from(panels: Sequence[Panel], a: Floats) -> Floats:
    """A row for each a that integrates f da from there to the end of the last panel."""
    return np.hstack([np.empty((len(a), 0)), *(panel.weights_from(a) for panel in panels)])


def error_rows(panels: Sequence[Panel]) -> Floats:
    """Rows whose sizes add up to the relative error of any integral to a = 1, if f(1) is 1.

    They are the two highest Legendre terms of each panel, over the shortest span that it enters.
    """
    rows = np.zeros((2 * len(panels), len(nodes_of(panels))))
    column = 0
    for index, panel in enumerate(panels):
        span = max(panel.order * (1 - panel.stop), panel.stop - panel.start)
        rows[2 * index : 2 * index + 2, column : column + panel.order] = panel.series[-2:] / span
        column += panel.order
    return rows
