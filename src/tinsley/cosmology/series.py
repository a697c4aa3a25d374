"""The background at many redshifts from a few: how supernovae come to cost as little as BAO."""

import math
from collections.abc import Mapping
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from tinsley.arrays import Array, Floats
from tinsley.cosmology import quadrature
from tinsley.cosmology.background import FUNCTIONS, MODULI, Background
from tinsley.cosmology.expansion import Expansion
from tinsley.model.components import Node, Series
from tinsley.model.keys import At, Key, Values


def series_of(expansion: Expansion, table: At) -> Series | None:
    """Chebyshev interpolation in ln (1 + z), piece by piece between the expansion's breaks."""
    z = np.array(table.points)
    if table.name not in FUNCTIONS or z.min() <= 0:
        return None
    x, doubtful = np.log1p(z), expansion.breaks is None
    starts = [panel.start for panel in quadrature.panels_from(0.0, expansion.breaks or ())]
    pieces = np.searchsorted(starts, 1 / (1 + z))
    nodes, bases, filters = [], [], []
    for piece in np.unique(pieces):
        rows = pieces == piece
        broken = max(expansion.breaks or [0]) >= 1 / (1 + z[rows].min())
        points, basis, plainer = _interpolation(x[rows], _order(x[rows], broken) + doubtful)
        nodes.append(np.expm1(points))
        bases.append(np.zeros((len(z), len(points))))
        bases[-1][rows] = basis
        filters.append(plainer)
    at, basis = np.concatenate(nodes), np.hstack(bases)
    coarse = np.zeros((len(at), len(at)))
    for start, block in zip(np.cumsum([0, *map(len, filters)]), filters, strict=False):
        coarse[start : start + len(block), start : start + len(block)] = block

    def singular(z: Floats) -> Floats:
        """The part of a modulus that no polynomial follows."""
        return 5 * np.log10(z) * (table.name in MODULI)

    offset = singular(at)
    return Series(
        At(table.name, at),
        basis,
        singular(z) - basis @ offset,
        _Exact(expansion, table),
        (lambda f: (f - offset) @ coarse.T + offset) if doubtful else None,
    )


def _order(x: Floats, after_break: bool) -> int:
    order = 7 + 8 * math.sqrt(np.ptp(x))
    if after_break and np.ptp(x):
        # Continued back from beyond a break, a distance does not vanish at z = 0. So D / z has a
        # pole there, which sets the rate of convergence.
        root = math.sqrt(x.max() / x.min())
        order = max(order, min(14 / math.log((root + 1) / max(root - 1, 1e-9)), 60))
    return math.ceil(order)


def _interpolation(x: Floats, order: int) -> tuple[Floats, Floats, Floats]:
    """The nodes, the matrix from them to x, and the one that drops their two highest terms."""
    low, span = x.min(), np.ptp(x)
    distinct, which = np.unique(x, return_inverse=True)
    if len(distinct) <= order:
        return distinct, np.eye(len(distinct))[which], np.eye(len(distinct))
    t = chebyshev.chebpts2(order)
    terms = chebyshev.chebvander(t, order - 1)
    inverse = np.linalg.inv(terms)
    basis = chebyshev.chebvander(2 * (x - low) / span - 1, order - 1) @ inverse
    return low + span * (t + 1) / 2, basis, terms[:, :-2] @ inverse[:-2]


class _Exact(Node):
    """The background at every redshift of a table, set up when it is first wanted."""

    def __init__(self, expansion: Expansion, table: At) -> None:
        self._expansion, self._table = expansion, table
        self.needs, self.optional = Background(expansion).needs, expansion.optional

    @cached_property
    def _background(self) -> Background:
        return Background(self._expansion, [self._table])

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        return self._background(values)
