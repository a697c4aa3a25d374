"""Smooth one-dimensional densities of weighted samples."""

import numpy as np

from tinsley.arrays import Floats
from tinsley.stats.weights import effective_size, quantiles

BINS = 2048


def marginal_density(
    values: Floats, weights: Floats, bounds: tuple[float, float]
) -> tuple[Floats, Floats, float]:
    """A grid, the kernel estimate on it scaled to a peak of one, and the kernel's width.

    The grid ends on a bound if samples come near it, and a local linear fit (Jones 1993) then
    keeps the density right up to that edge.
    """
    levels = [1e-4, *np.linspace(0.02, 0.98, 25), 1 - 1e-4]
    marks = quantiles(values, weights, levels)
    # The narrowest span that holds 16% of the mass sets the scale, so that the tallest of several
    # peaks is resolved. For a Gaussian that span is 0.4σ.
    scale = float((marks[5:-1] - marks[1:-5]).min()) / 0.404
    if scale == 0:
        atoms, which = np.unique(values, return_inverse=True)
        totals = np.bincount(which, weights)
        return atoms, totals / totals.max(), 0.0
    # The rate n^(−1/7) is the one that suits a peak's position rather than the whole curve.
    width = 0.9 * scale * effective_size(weights) ** (-1 / 7)
    low = max(marks[0], marks[1] - 100 * scale) - 3 * width
    high = min(marks[-1], marks[-2] + 100 * scale) + 3 * width
    low, high = max(low, bounds[0]), min(high, bounds[1])

    step = (high - low) / BINS
    position = (values - low) / step
    inside = (position >= 0) & (position <= BINS)
    bins = np.minimum(position[inside].astype(int), BINS - 1)
    mass = np.bincount(bins, weights[inside], minlength=BINS).astype(float)
    spread = max(width / step, 1.0)
    reach = min(int(4 * spread), BINS // 2 - 1)
    offsets = np.arange(-reach, reach + 1) / spread
    kernel = np.exp(-0.5 * offsets**2)

    def smooth(signal: Floats, power: int) -> Floats:
        return np.convolve(signal, kernel * offsets**power, mode="same")

    m0, m1, m2 = (smooth(np.ones(BINS), power) for power in range(3))
    density = np.maximum((m2 * smooth(mass, 0) - m1 * smooth(mass, 1)) / (m0 * m2 - m1**2), 0)
    grid = low + step * (np.arange(BINS) + 0.5)
    grid[0], grid[-1] = low, high
    return grid, density / density.max(), spread * step
