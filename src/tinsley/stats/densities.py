"""The smooth density of one quantity, its highest-density regions and its separate peaks."""

import math
from dataclasses import dataclass
from itertools import pairwise

import numpy as np

from tinsley.arrays import Floats
from tinsley.stats.histograms import BINS, Histogram

# A valley parts two modes if it falls to this share of the lower peak, by this many standard
# errors, and each side holds this mass.
_VALLEY_DEPTH, _VALLEY_SIGMA, SMALLEST_MODE = 0.6, 5.0, 0.01
_KERNEL_NOISE = 0.48  # ∫ K² of the kernel, with its correction of the bias


@dataclass(frozen=True, eq=False)
class Density:
    """A kernel estimate at the centres of bins, with the mass of the samples in each."""

    x: Floats
    values: Floats
    masses: Floats
    width: float
    """Of the kernel."""
    size: float
    """The effective number of samples."""

    def __call__(self, x: Floats | float) -> Floats:
        return np.asarray(np.interp(x, self.x, self.values))

    def pieces(self, level: float) -> list[tuple[float, float]]:
        """The stretches of highest density that together hold this mass."""
        order = np.argsort(-self.values, kind="stable")
        ranked = self.values[order]
        smooth = np.cumsum((self.values * np.gradient(self.x))[order])
        # The smooth mass is the less noisy, but the samples' own has no bias. Trust the first as
        # far as the second allows.
        slack = math.sqrt(level * (1 - level) / self.size)
        counted = np.cumsum(self.masses[order])
        lowest, highest = np.interp([level + slack, level - slack], counted, ranked)
        height = min(max(np.interp(level, smooth, ranked), lowest), highest)
        above = np.concatenate([[False], self.values >= height, [False]])
        starts, stops = np.flatnonzero(np.diff(above)).reshape(-1, 2).T.tolist()

        def crossing(inside: int, outside: int) -> float:
            if not 0 <= outside < len(self.x):
                return math.copysign(math.inf, outside - inside)
            rows = [outside, inside]
            return float(np.interp(height, self.values[rows], self.x[rows]))

        return [
            (crossing(a, a - 1), crossing(b - 1, b)) for a, b in zip(starts, stops, strict=True)
        ]

    def valleys(self) -> list[float]:
        """Where modes part that noise could not have made."""
        values = np.concatenate(
            [[0.0], np.where(self.values > 1e-6 * self.values.max(), self.values, 0), [0.0]]
        )
        peaks = np.flatnonzero((values[1:-1] > values[:-2]) & (values[1:-1] >= values[2:])).tolist()
        cumulative = np.concatenate([[0.0], np.cumsum(self.masses)])
        while len(peaks) > 1:
            floors = [self._floor(a, b) for a, b in pairwise(peaks)]
            masses = np.diff(cumulative[[0, *floors, -1]])
            heights = self.values[peaks]
            lower, floor = np.minimum(heights[:-1], heights[1:]), self.values[floors]
            noise = np.sqrt((lower + floor) * _KERNEL_NOISE / (self.width * self.size))
            doubt = np.maximum(
                floor / lower / _VALLEY_DEPTH, _VALLEY_SIGMA * noise / (lower - floor + 1e-300)
            )
            if doubt.max() > 1:
                worst = int(np.argmax(np.where(doubt > 1, floor / lower, -1)))
                del peaks[worst + int(heights[worst + 1] < heights[worst])]
            elif masses.min() < SMALLEST_MODE:
                del peaks[int(masses.argmin())]
            else:
                return self.x[floors].tolist()
        return []

    def _floor(self, start: int, stop: int) -> int:
        """The lowest bin between two peaks; the middle one, if the valley is empty."""
        between = self.values[start:stop]
        lowest = np.flatnonzero(between <= between.min() + 1e-9 * self.values.max())
        return start + int(lowest[len(lowest) // 2])


def _bandwidth(histogram: Histogram) -> float:
    """The improved Sheather-Jones width (Botev, Grotowski & Kroese 2010), in bins."""
    masses, size = histogram.masses, histogram.size
    power = np.abs(np.fft.rfft(np.concatenate([masses, masses[::-1]]))[1:BINS]) ** 2 / 2
    waves = (np.pi * np.arange(1.0, BINS)) ** 2
    terms = {order: power * waves**order for order in range(2, 8)}
    guess = width = 1.06 * histogram.scale / (histogram.step * BINS) * size**-0.2
    for _ in range(20):
        time = width**2
        for order in range(7, 1, -1):
            roughness = max(terms[order] @ np.exp(-np.minimum(waves * time, 700)), 1e-100)
            kernel = math.prod(range(1, 2 * order - 2, 2)) / math.sqrt(2 * math.pi)
            constant = 2 * kernel * (1 + 0.5 ** (order - 0.5)) / 3
            time = (constant / size / roughness) ** (2 / (1 + 2 * order))
        last, width = (
            width,
            min(max((2 * size * math.pi**0.5 * roughness) ** -0.2, guess / 8), 0.25),
        )
        if abs(width / last - 1) < 0.01:
            break
    # The correction of the bias allows a wider kernel.
    return float(np.clip(width * size ** (1 / 5 - 1 / 9) * BINS, 1.0, BINS / 4))


def smoothed(histogram: Histogram) -> Density:
    """A local linear fit, which holds up to an edge (Jones 1993), with one multiplicative
    correction of its bias (Jones, Linton & Nielsen 1995)."""
    width, masses = _bandwidth(histogram), histogram.masses
    u = np.fft.fftfreq(2 * BINS, width / (2 * BINS))
    kernels = np.fft.rfft(np.exp(-0.5 * u**2) * u ** np.arange(3)[:, None])

    def smooth(signal: Floats, count: int) -> Floats:
        return np.fft.irfft(np.fft.rfft(signal, 2 * BINS) * kernels[:count])[:, :BINS]

    # Beyond an end that is not a bound, there is room and no mass.
    room = np.ones(2 * BINS)
    room[BINS : 3 * BINS // 2], room[3 * BINS // 2 :] = np.logical_not(histogram.bounded[::-1])
    (m0, m1, m2), (s0, s1) = smooth(room, 3), smooth(masses, 2)
    plain = np.maximum(s0 / m0, 1e-14 * masses.max())
    linear = (m2 * s0 - m1 * s1) / (m0 * m2 - m1**2)
    pilot = plain * np.exp(np.clip(linear / plain, -4, 4) - 1)  # positive (Jones & Foster 1996)
    values = np.maximum(pilot * smooth(masses / pilot, 1)[0] / m0, 0)
    values *= masses.sum() / (values.sum() * histogram.step)
    return Density(histogram.centres[1:-1], values, masses, width * histogram.step, histogram.size)
