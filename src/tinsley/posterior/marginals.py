"""One quantity's posterior: its figures, intervals and modes, with their Monte Carlo errors."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from statistics import NormalDist
from typing import Any

import numpy as np

from tinsley.arrays import Floats
from tinsley.errors import InputError, choose
from tinsley.stats.densities import Density, smoothed
from tinsley.stats.histograms import Histogram, Weighting
from tinsley.stats.weights import mean_turn

LEVELS = (68, 95)
KINDS = ("auto", "equal_tail", "highest_density", "upper_limit", "lower_limit")
# Of the peak: where the densities at two equal tails differ by more, the posterior is skewed.
_SKEWED = 0.05


@dataclass(frozen=True)
class Interval:
    """A credible region. `kind` is one of KINDS but "auto", or "unconstrained" for the prior's
    whole range. A region of highest density may have several `pieces`."""

    kind: str
    pieces: tuple[tuple[float, float], ...]

    @property
    def low(self) -> float:
        return self.pieces[0][0]

    @property
    def high(self) -> float:
        return self.pieces[-1][1]


@dataclass(frozen=True)
class Figures:
    """The Monte Carlo standard errors of a marginal's figures."""

    mean: float
    std: float
    median: float
    mode: float
    intervals: dict[int, tuple[float, float]]


def figures_as_dict(figures: "Figures | Marginal | None") -> dict[str, Any]:
    """NaN for each, if there are none."""
    ends = figures.intervals if figures else dict.fromkeys(LEVELS, (math.nan, math.nan))
    numbers = {n: getattr(figures, n, math.nan) for n in ("mean", "std", "median", "mode")}
    return numbers | {"intervals": {str(level): list(pair) for level, pair in ends.items()}}


def as_share(level: float) -> float:
    """A credible level, given as 0.68 or as 68."""
    if not (0 < level < 100 and level != 1):
        raise InputError(f"a level is a share such as 0.68, or a percentage, not {level}.")
    return level / 100 if level > 1 else level


def unwrapped(values: Floats, weights: Floats, low: float, high: float) -> Floats:
    """Angles shifted by whole periods to lie about their circular mean, itself within the range."""
    period = high - low
    start = low + period * (mean_turn(values, weights, low, high) % 1 - 0.5)
    return start + (values - start) % period


class Marginal:
    """The posterior of one quantity, whose values are all finite.

    Each figure is, to first order, a weighted sum over the samples, and its error is that sum's.
    """

    def __init__(
        self,
        values: Floats,
        weighting: Weighting,
        bounds: tuple[float, float] = (-math.inf, math.inf),
        mass: float = 1.0,
    ) -> None:
        self._values, self._weighting, self._bounds = values, weighting, bounds
        self.mass = mass
        """For one of several `modes`, its share of the posterior."""
        # Measuring from a sample makes a constant column come out exact.
        origin = values[weighting.pilot[0]]
        offsets = values - origin
        shift, self._mean_error = weighting.mean(offsets)
        offsets -= shift
        variance, spread = weighting.mean(np.square(offsets, out=offsets))
        self.mean, self.std = float(origin + shift), math.sqrt(variance)
        self._std_error = spread / (2 * self.std) if self.std else 0.0
        self._histogram = Histogram(values, weighting, bounds)
        tails = [(1 - level / 100) / sides for level in LEVELS for sides in (1, 2)]
        usual = [0.5, *tails, *(1 - tail for tail in tails)]
        self._known = dict(zip(usual, self._histogram.quantiles(usual).tolist(), strict=True))
        self.median = self._known[0.5]
        self._histogram.release()

    def quantile(self, level: float) -> float:
        """The first sorted sample whose cumulative weight reaches this share."""
        if level not in self._known:
            self._known[level] = float(self._histogram.quantiles([level])[0])
            self._histogram.release()
        return self._known[level]

    @cached_property
    def density(self) -> Density | None:
        """Its `x` and `values`; None if the quantity takes only a few values."""
        return smoothed(self._histogram) if self._histogram.scale else None

    @cached_property
    def mode(self) -> float:
        """The peak of the marginal density, which need not lie at the joint best fit."""
        if self.density is None:
            atoms, counts = np.unique(self._values[self._weighting.pilot], return_counts=True)
            return float(atoms[counts.argmax()])
        peak, histogram = int(self.density.values.argmax()), self._histogram
        ends = {0: histogram.low, len(self.density.x) - 1: histogram.high}
        return ends.get(peak, float(self.density.x[peak]))

    @cached_property
    def edge_density(self) -> tuple[float, float]:
        """At the prior's lower and upper edge, relative to the peak."""
        if self.density is None:
            return 0.0, 0.0
        low, high = (
            self.density.values[[0, -1]] / self.density.values.max() * self._histogram.bounded
        )
        return float(low), float(high)

    @cached_property
    def valleys(self) -> list[float]:
        """The values that part its modes."""
        return self.density.valleys() if self.density else []

    @cached_property
    def modes(self) -> list["Marginal"]:
        """The posterior within each separate peak, from left to right; none if there is one."""
        found = []
        for low, high in pairwise([-math.inf, *self.valleys, math.inf] if self.valleys else []):
            rows = (self._values >= low) & (self._values < high)
            mass = float(self._weighting.weights @ rows)
            found.append(
                Marginal(self._values[rows], self._weighting.where(rows), self._bounds, mass)
            )
        return found

    def interval(self, level: float = 0.68, kind: str = "auto") -> Interval:
        """A region that holds this share of the posterior.

        "auto" is one stretch, chosen as GetDist does: a one-sided limit at a prior's edge, the
        highest density if the posterior is skewed, and otherwise equal tails.
        """
        level, kind = as_share(level), choose(kind, KINDS, "kind of interval")
        tail = 1 - level
        match kind:
            case "auto":
                return self._chosen(level)
            case "upper_limit":
                return Interval(kind, ((self._bounds[0], self.quantile(1 - tail)),))
            case "lower_limit":
                return Interval(kind, ((self.quantile(tail), self._bounds[1]),))
            case "highest_density" if self.density:
                return Interval(kind, self._pieces(level))
        return Interval("equal_tail", ((self.quantile(tail / 2), self.quantile(1 - tail / 2)),))

    def _pieces(self, level: float) -> tuple[tuple[float, float], ...]:
        density, histogram = self.density, self._histogram
        assert density
        parts = [(mode.mass, mode.density) for mode in self.modes if mode.density]
        if parts and len(parts) == len(self.modes) and density.width < 4 * histogram.step:
            # Modes far narrower than their distance are resolved only by their own bins.
            x, values, masses = np.hstack([(d.x, m * d.values, m * d.masses) for m, d in parts])
            order = np.argsort(x)
            density = Density(x[order], values[order], masses[order], density.width, density.size)
        ends = np.where(histogram.bounded, (histogram.low, histogram.high), histogram.extremes)
        return tuple((low, high) for low, high in np.clip(density.pieces(level), *ends).tolist())

    def _chosen(self, level: float) -> Interval:
        even, density = self.interval(level, "equal_tail"), self.density
        if density is None or self.valleys:
            return even
        pieces, histogram = self._pieces(level), self._histogram
        low, high = pieces[0][0], pieces[-1][1]
        touches = (low == self._bounds[0], high == self._bounds[1])
        flat = math.exp(-0.5 * NormalDist().inv_cdf((1 - level) / 2) ** 2)
        if all(touches) or min(self.edge_density) > flat:
            return Interval("unconstrained", (self._bounds,))
        if any(touches):
            return self.interval(level, "upper_limit" if touches[0] else "lower_limit")
        skew = abs(density(even.low) - density(even.high)) / density.values.max()
        excess = np.ptp(histogram.below([low, high])) - level
        if skew < _SKEWED or excess > 0.005 + 3 * math.sqrt(level * (1 - level) / density.size):
            return even
        return Interval("highest_density", ((low, high),))

    @cached_property
    def usual(self) -> dict[int, Interval]:
        """The 68% and the 95% interval."""
        return {level: self.interval(level) for level in LEVELS}

    @property
    def intervals(self) -> dict[int, tuple[float, float]]:
        """Their ends."""
        return {level: (found.low, found.high) for level, found in self.usual.items()}

    @cached_property
    def errors(self) -> Figures:
        """The mode's is its scatter alone, without the bias of the smoothing."""
        ends = {level: self._interval_errors(found) for level, found in self.usual.items()}
        median = self._quantile_error(self.median)
        return Figures(self._mean_error, self._std_error, median, self._mode_error(), ends)

    def _quantile_error(self, x: float) -> float:
        if self.density is None or x in self._bounds:
            return 0.0
        slack = self._histogram.error((self._histogram.centres <= x).astype(float))
        return min(slack / max(float(self.density(x)), 1e-300), np.ptp(self._histogram.extremes))

    def _kernel(self, x: float) -> tuple[Floats, Floats, Floats]:
        """How a sample in each bin adds to the density at x, and to its first two derivatives."""
        assert self.density
        parts = []
        for share, width in ((2, self.density.width), (-1, self.density.width * 2**0.5)):
            u = (self._histogram.centres - x) / width
            bell = share * np.exp(-0.5 * np.minimum(u * u, 1000)) / (width * (2 * math.pi) ** 0.5)
            parts.append(np.array([bell, bell * u / width, bell * (u * u - 1) / width / width]))
        value, slope, bend = parts[0] + parts[1]
        return value, slope, bend

    def _mode_error(self) -> float:
        if self.density is None or self.mode in self._bounds:
            return 0.0
        _, slope, bend = self._kernel(self.mode)
        curvature = max(-float(self.density.masses @ bend[1:-1]), 1e-300)
        return min(self._histogram.error(slope) / curvature, self.std)

    def _interval_errors(self, found: Interval) -> tuple[float, float]:
        if found.kind != "highest_density" or self.density is None:
            return self._quantile_error(found.low), self._quantile_error(found.high)
        # The ends keep equal densities, and a fixed mass between them.
        (low, rise, _), (high, fall, _) = self._kernel(found.low), self._kernel(found.high)
        rise, fall = (self.density.masses @ slope[1:-1] for slope in (rise, fall))
        centres = self._histogram.centres
        gain = ((centres > found.low) & (centres < found.high)) / max(
            float(self.density(found.low)), 1e-300
        )
        move = (high - low - fall * gain) / max(float(rise - fall), 1e-300)
        first, second = (min(self._histogram.error(m), self.std) for m in (move, move - gain))
        return first, second
