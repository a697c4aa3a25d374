"""The smooth density of two quantities, and the contours that hold a given mass."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Floats, Indices, Mask
from tinsley.stats.histograms import Weighting, peak_scale, span_of

_CELLS = 192
_WIDTHS = 1.5 ** -np.arange(6.0)  # tried, in units of the best width for a Gaussian
_FEWEST_HELD = 20
_DIRECTIONS = np.exp(2j * np.pi * (np.arange(360) + 1e-6) / 360)


@dataclass(frozen=True, eq=False)
class JointDensity:
    """On a grid in x and y − slope × x, which resolves even a very thin degeneracy."""

    starts: Floats
    steps: Floats
    slope: float
    values: Floats
    masses: Floats

    @property
    def mesh(self) -> tuple[Floats, Floats]:
        """x and y at each of `values`."""
        centres = self.starts[:, None] + self.steps[:, None] * (np.arange(_CELLS) + 0.5)
        x, rest = np.meshgrid(*centres, indexing="ij")
        return x, rest + self.slope * x

    def height(self, level: float) -> float:
        """The density on the contour that holds this share of the samples."""
        order = np.argsort(-self.values, axis=None)
        held = np.cumsum(self.masses.ravel()[order])
        return float(self.values.ravel()[order[np.searchsorted(held, min(level, held[-1]))]])

    def __call__(self, x: ArrayLike, y: ArrayLike) -> Floats:
        """The density in the cells of these points."""
        x, y = np.asarray(x, dtype=float), np.asarray(y, dtype=float)
        cells = _cells(x.ravel(), (y - self.slope * x).ravel(), self.starts, self.steps)
        return np.append(self.values, 0.0)[cells].reshape(x.shape)

    def contains(self, level: float, x: ArrayLike, y: ArrayLike) -> Mask:
        """Whether these points lie inside the contour of that level."""
        return self(x, y) >= self.height(level)


def _cells(x: Floats, y: Floats, starts: Floats, steps: Floats) -> Indices:
    """The flat index of each point's cell; one past the last if it is off the grid."""
    i, j = np.floor((x - starts[0]) / steps[0]), np.floor((y - starts[1]) / steps[1])
    inside = (i >= 0) & (i < _CELLS) & (j >= 0) & (j < _CELLS)
    return np.where(inside, i * _CELLS + j, _CELLS**2).astype(np.intp)


def joint_density(x: Floats, y: Floats, weighting: Weighting) -> JointDensity:
    """Mass is spread only within the samples' convex hull, so none leaks past a bound or a cut."""
    first, second = (v[weighting.pilot] - np.median(v[weighting.pilot]) for v in (x, y))
    bulk = np.abs(first) <= np.quantile(np.abs(first), 0.99)
    correlation = np.corrcoef(first[bulk], second[bulk])[0, 1]
    slope = correlation * second[bulk].std() / first[bulk].std() * (abs(correlation) > 0.5)
    rest = y - slope * x
    pilots = [np.sort(v[weighting.pilot]) for v in (x, rest)]
    scales = np.array([peak_scale(p) or np.ptp(p) / 20 or 1e-9 * y.std() for p in pilots])
    ends = np.array([span_of(p, scale / 2.5) for p, scale in zip(pilots, scales, strict=True)])
    starts, steps = ends[:, 0], (ends[:, 1] - ends[:, 0]) / _CELLS

    # Two independent halves, so that each can judge a smoothing of the other.
    groups = np.arange(len(x)) if weighting.blocks is None else weighting.blocks
    cells = 2 * _cells(x, rest, starts, steps) + groups % 2
    counts = np.bincount(cells, weighting.weights, 2 * _CELLS**2 + 2)[:-2].astype(float)
    halves = counts.reshape(_CELLS, _CELLS, 2).transpose(2, 0, 1).copy()
    masses = halves.sum(axis=0)
    support = _hull(masses > 0)
    widths = scales / steps * min(weighting.size, 1e6) ** (-1 / 9)

    def miss(factor: float) -> float:
        estimates = _smoothed(halves, support, factor * widths)
        return float((estimates * (estimates - 2 * halves[::-1])).sum())

    best, least = _WIDTHS[0], np.inf
    for factor in _WIDTHS:
        if (found := miss(factor)) > least * 1.002:
            break
        best, least = factor, found
    values = _adapted(masses, support, best * widths, weighting.size) / steps.prod()
    return JointDensity(starts, steps, float(slope), values, masses)


def _smoothed(masses: Floats, support: Mask, widths: Floats) -> Floats:
    """With one multiplicative correction of the bias."""
    gaps = np.arange(_CELLS)[:, None] - np.arange(_CELLS)
    across, along = (np.exp(-0.5 * np.minimum((gaps / max(w, 0.6)) ** 2, 100)) for w in widths)
    room = across @ support @ along
    pilot = across @ masses @ along / room + 1e-30
    values = pilot * (across @ (masses / pilot) @ along) / room * support
    sums = masses.sum(axis=(1, 2), keepdims=True)
    return values * sums / np.maximum(values.sum(axis=(1, 2), keepdims=True), 1e-300)


def _adapted(masses: Floats, support: Mask, widths: Floats, size: float) -> Floats:
    """Wherever a kernel holds too few samples to draw a contour, wider ones take over."""
    values = _smoothed(masses[None], support, widths)[0]
    for _ in range(3):
        wider = _smoothed(masses[None], support, 1.8 * widths)[0]
        held = np.maximum(values, wider) * size * 2 * np.pi * widths.prod()
        values += (wider - values) / (1 + (held / _FEWEST_HELD) ** 2)
        widths = 1.8 * widths
    return values * masses.sum() / values.sum()


def _hull(occupied: Mask) -> Mask:
    """The cells inside the convex hull of these."""
    rows = np.flatnonzero(occupied.any(axis=1))
    ends = [occupied[rows].argmax(axis=1), _CELLS - 1 - occupied[rows, ::-1].argmax(axis=1)]
    corners = np.concatenate([rows + 1j * end for end in ends])
    reach = (corners[:, None] * _DIRECTIONS.conj()).real.max(axis=0) + 1e-3
    index = np.arange(_CELLS)
    limits = (reach - index[:, None] * _DIRECTIONS.real) / _DIRECTIONS.imag
    up = _DIRECTIONS.imag > 0
    return (index <= limits[:, up].min(axis=1)[:, None]) & (
        index >= limits[:, ~up].max(axis=1)[:, None]
    )
