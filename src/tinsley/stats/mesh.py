"""Integrals over x on a mesh that each point refines for itself.

A user's function may have a step whose place is a parameter, which no fixed grid resolves.
Tables have shape (cell, node, point), and the last axis has length 1 while all points share a mesh.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.polynomial import chebyshev

from tinsley.arrays import Floats, Indices, Mask

Integrand = Callable[[Floats, Indices], Floats]
"""From x, (m, 1) or (m, k), and the k points that its columns belong to, to values (m, k)."""

_TOLERANCE = 3e-7
_PARTS = 4
_MOST_LEVELS, _MOST_CUTS = 16, 300

# The nodes include a cell's ends, so that no step hides between two cells.
_ORDER = 9
_T = chebyshev.chebpts2(_ORDER)
_TO_SERIES = np.linalg.inv(chebyshev.chebvander(_T, _ORDER - 1))
_PRIMITIVE = chebyshev.chebint(_TO_SERIES, lbnd=-1).astype(float) / 2
_TO_NODES = chebyshev.chebvander(_T, _ORDER) @ _PRIMITIVE
_TO_POWERS = (
    np.column_stack(
        [np.pad(chebyshev.cheb2poly(np.eye(k + 1)[k]), (0, _ORDER - k)) for k in range(_ORDER + 1)]
    )
    @ _PRIMITIVE
)


@dataclass(frozen=True, eq=False)
class Mesh:
    """Cells between rising edges, of shape (cells + 1, points or 1)."""

    edges: Floats

    @cached_property
    def widths(self) -> Floats:
        return np.diff(self.edges, axis=0)

    @cached_property
    def nodes(self) -> Floats:
        """x, with the cells end to end: (cells × nodes, points or 1)."""
        x = self.edges[:-1, None] + self.widths[:, None] * (_T[:, None] + 1) / 2
        return x.reshape(-1, self.edges.shape[1])

    def _by_cell(self, samples: Floats) -> Floats:
        return samples.reshape(len(self.widths), _ORDER, -1)

    def totals(self, samples: Floats) -> Floats:
        """The integral from the start to each edge."""
        parts = _TO_NODES[-1] @ self._by_cell(samples) * self.widths
        return np.concatenate([np.zeros_like(parts[:1]), np.cumsum(parts, axis=0)])

    def errors(self, samples: Floats) -> Floats:
        """For each cell, about how wrong an integral through it may be."""
        return np.abs(_TO_SERIES[-2:] @ self._by_cell(samples)).sum(axis=1) * self.widths

    def to_nodes(self, samples: Floats) -> Floats:
        """The integral from the start to each node."""
        within = _TO_NODES @ self._by_cell(samples) * self.widths[:, None]
        return (self.totals(samples)[:-1, None] + within).reshape(len(samples), -1)

    def to(self, x: Floats, samples: Floats) -> Floats:
        """The integral from the start to each x, (len(x), points)."""
        order, count = np.argsort(x), self.edges.shape[1]
        passed = np.searchsorted(x[order], self.edges[1:-1]) * count + np.arange(count)
        steps = np.bincount(passed.ravel(), minlength=(len(x) + 1) * count).reshape(-1, count)
        cells = np.cumsum(steps[:-1], axis=0)[np.argsort(order)]

        flat = cells * count + np.arange(count)

        def at(table: Floats) -> Floats:
            return table[cells[:, 0]] if count == 1 else table.ravel().take(flat)

        widths = at(self.widths)
        t = 2 * (x[:, None] - at(self.edges)) / widths - 1
        powers = _TO_POWERS @ self._by_cell(samples)
        within = at(powers[:, -1])
        for power in reversed(range(_ORDER)):
            within *= t
            within += at(powers[:, power])
        return at(self.totals(samples)) + within * widths


def refined(f: Integrand, count: int, edges: Floats, floor: float) -> tuple[Mesh, Floats, Mask]:
    """A mesh, from these edges, on which f is smooth; f on it; and who ran out of cells.

    A cell may add an error of a fixed share of `floor` plus the integral so far.
    """
    base = Mesh(edges[:, None])
    everyone = np.arange(count)
    samples = f(base.nodes, everyone)
    allowed = _TOLERANCE * (floor + np.abs(base.totals(samples)[1:]))
    cells, points = np.nonzero(base.errors(samples) > allowed)
    if not len(cells):
        return base, samples, np.zeros(1, dtype=bool)

    low, high, allowed = base.edges[cells, 0], base.edges[cells + 1, 0], allowed[cells, points]
    cuts, owners, used = [], [], np.zeros(count, dtype=np.intp)
    exhausted = np.zeros(count, dtype=bool)
    for _ in range(_MOST_LEVELS):
        parts = Mesh(np.linspace(low, high, _PARTS + 1))
        cuts.append(parts.edges[1:-1].ravel())
        owners.append(np.tile(points, _PARTS - 1))
        used += np.bincount(owners[-1], minlength=count)
        part, leaf = np.nonzero(parts.errors(f(parts.nodes, points)) > allowed)
        exhausted[points[leaf]] |= used[points[leaf]] > _MOST_CUTS
        part, leaf = (index[~exhausted[points[leaf]]] for index in (part, leaf))
        low, high = parts.edges[part, leaf], parts.edges[part + 1, leaf]
        points, allowed = points[leaf], allowed[leaf]
        if not len(points):
            break
    exhausted[points] = True

    # Points that need fewer cells than others get empty ones at the start, which change nothing.
    extra = np.full((count, used.max()), edges[0])
    by_owner = np.argsort(np.concatenate(owners), kind="stable")
    extra[np.arange(used.max()) < used[:, None]] = np.concatenate(cuts)[by_owner]
    mesh = Mesh(np.sort(np.vstack([np.repeat(base.edges, count, axis=1), extra.T]), axis=0))
    return mesh, f(mesh.nodes, everyone), exhausted
