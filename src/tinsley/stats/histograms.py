"""Weighted samples of one quantity in fine bins, so that a summary needs no sorting."""

import math
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Floats, Indices, Mask
from tinsley.stats.weights import block_error, resample

BINS = 2048
_PILOT = 4000
_MOST_BLOCKS = 128


class Weighting:
    """Weights that add up to one, and which samples are independent: what all columns share."""

    def __init__(self, weights: Floats, blocks: Indices | None = None) -> None:
        self.weights = weights / weights.sum()
        if blocks is not None:
            # Unions of independent blocks are independent too.
            numbers = np.cumsum(np.bincount(blocks) > 0) - 1
            count = int(numbers[-1]) + 1
            blocks = (numbers * min(_MOST_BLOCKS, count) // count)[blocks]
        self.blocks = blocks

    def where(self, rows: Mask) -> "Weighting":
        return Weighting(self.weights[rows], None if self.blocks is None else self.blocks[rows])

    @cached_property
    def pilot(self) -> Indices:
        """A few samples of equal weight."""
        return resample(self.weights, _PILOT, np.random.default_rng(0))

    @cached_property
    def squares(self) -> Floats:
        return self.weights**2

    @cached_property
    def size(self) -> float:
        """The effective number of samples, were they independent."""
        return float(1 / self.squares.sum())

    @cached_property
    def _runs(self) -> Indices:
        """Where the block changes. Summing a run at once is far quicker than a row at a time."""
        assert self.blocks is not None
        return np.flatnonzero(np.diff(self.blocks, prepend=-1))

    def mean(self, terms: Floats) -> tuple[float, float]:
        """The weighted mean and its standard error."""
        mean = float(self.weights @ terms)
        centred = terms - mean
        centred *= self.weights
        if self.blocks is None:
            return mean, block_error(centred, None)
        return mean, block_error(np.add.reduceat(centred, self._runs), self.blocks[self._runs])


def peak_scale(pilot: Floats) -> float:
    """σ, were the narrowest span that holds 16% of these sorted draws a Gaussian's."""
    marks = pilot[(np.linspace(0.02, 0.98, 25) * len(pilot)).astype(int)]
    return float((marks[4:] - marks[:-4]).min()) / 0.38


def span_of(pilot: Floats, scale: float, tail: float = 0.005) -> tuple[float, float]:
    """The range that holds all but far tails."""
    inner = int(tail * len(pilot))
    low = max(pilot[0], pilot[inner] - 50 * scale) - 2.5 * scale
    return float(low), float(min(pilot[-1], pilot[-1 - inner] + 50 * scale) + 2.5 * scale)


class Histogram:
    """`BINS` bins, which end on a bound that samples come near, and one beyond each end."""

    def __init__(self, values: Floats, weighting: Weighting, bounds: tuple[float, float]) -> None:
        self._values, self.weighting = values, weighting
        pilot = np.sort(values[weighting.pilot])
        self.scale = peak_scale(pilot)
        """Zero if much of the mass lies on one value."""
        low, high = span_of(pilot, self.scale or float(np.ptp(pilot)) / 10 or abs(pilot[0]) or 1.0)
        # A bound that samples break is not one.
        least, most = float(values.min()), float(values.max())
        slack = 1e-4 * (high - low)
        self.bounded = (low < bounds[0] <= least + slack, most - slack <= bounds[1] < high)
        self.low, self.high = np.where(self.bounded, bounds, (low, high)).tolist()
        self.step = (self.high - self.low) / BINS
        self.extremes = least, most
        weights, blocks = weighting.weights, weighting.blocks
        self._table: Floats
        if blocks is None:
            self._masses = np.bincount(self._bins, weights, BINS + 2).astype(float)
            self._table = np.bincount(self._bins, weighting.squares, BINS + 2).astype(float)
        else:
            cells = blocks * (BINS + 2)
            cells += self._bins
            count = (int(blocks.max()) + 1) * (BINS + 2)
            self._table = np.bincount(cells, weights, count).astype(float).reshape(-1, BINS + 2)
            self._masses = self._table.sum(axis=0)

    @cached_property
    def _bins(self) -> Indices:
        position = self._values - (self.low - self.step)
        position *= 1 / self.step
        first, last = int(self.bounded[0]), BINS + 1 - self.bounded[1]
        return np.clip(position, first, last, out=position).astype(np.intp)

    def release(self) -> None:
        """Forget each sample's bin, which takes as much memory as the samples do."""
        vars(self).pop("_bins", None)

    @property
    def masses(self) -> Floats:
        return self._masses[1:-1]

    @cached_property
    def centres(self) -> Floats:
        """Of all the bins, the two outer ones included."""
        return self.low + self.step * (np.arange(BINS + 2.0) - 0.5)

    def below(self, x: ArrayLike) -> Floats:
        """The mass below x, to the resolution of the bins."""
        edges = self.centres[:-1] + self.step / 2
        return np.asarray(np.interp(np.asarray(x, float), edges, np.cumsum(self._masses)[:-1]))

    def quantiles(self, levels: ArrayLike) -> Floats:
        """The first sorted sample whose cumulative weight reaches each level."""
        levels = np.minimum(np.asarray(levels, dtype=float), self._masses.sum() * (1 - 1e-14))
        cumulative = np.cumsum(self._masses)
        bins = np.searchsorted(cumulative, np.maximum(levels, 1e-300))
        wanted = np.zeros(BINS + 2, dtype=bool)
        wanted[bins] = True
        rows = np.flatnonzero(wanted[self._bins])
        rows = rows[np.argsort(self._values[rows])]
        skipped = np.cumsum(self._masses * ~wanted)[self._bins[rows]]
        reached = np.cumsum(self.weighting.weights[rows]) + skipped
        last = np.searchsorted(self._bins[rows], bins, side="right") - 1
        return self._values[rows[np.minimum(np.searchsorted(reached, levels), last)]]

    def error(self, influence: Floats) -> float:
        """The standard error of the mean of a function, given at `centres`."""
        centred = influence - self._masses @ influence
        if self._table.ndim == 1:
            return math.sqrt(self._table @ centred**2)
        return block_error(self._table @ centred, np.arange(len(self._table)))

    @cached_property
    def size(self) -> float:
        """The number of independent samples that would give the shape as precisely."""
        if self._table.ndim == 1 or len(self._table) < 2:
            return self.weighting.size
        starts = np.arange(0, BINS + 2, max(round(0.7 * self.scale / self.step), 1))
        coarse = np.add.reduceat(self._table, starts, axis=1)
        shares = coarse.sum(axis=0)
        scatter = ((coarse - np.outer(coarse.sum(axis=1), shares)) ** 2).sum()
        scatter *= len(coarse) / (len(coarse) - 1)
        return min(float((1 - shares @ shares) / max(scatter, 1e-300)), self.weighting.size)
