"""Profile likelihoods: the best fit at each value of one or two parameters."""

import itertools
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.errors import InputError, suggestion
from tinsley.inference.executors import Executor
from tinsley.inference.result import Fit, fit_of
from tinsley.inference.threads import single_threaded
from tinsley.model.stand_ins import UNTESTED
from tinsley.posterior.summary import strict
from tinsley.posterior.text import rounded, table
from tinsley.samplers.climbing import climb, height
from tinsley.samplers.proposals.affine import safe_cholesky
from tinsley.stats.weights import mean_and_std, normalised, resample

_REACH = 9.0  # in χ²: the range grows until the profile has risen this far
_MOST_POINTS = 10_000


@dataclass(frozen=True, eq=False, repr=False)
class Profile:
    """Δχ² from the best fit on a grid with one axis for each name; infinite where none is allowed,
    or where an emulator was not tested.

    As in the best fit, a prior that is not flat counts as a measurement.
    """

    names: tuple[str, ...]
    axes: tuple[Floats, ...]
    delta_chi2: Floats
    best: dict[str, float]

    def interval(self, rise: float = 1.0) -> tuple[float, float]:
        """The outermost values of one parameter with Δχ² = `rise`, or else the grid's ends."""
        if len(self.axes) != 1:
            raise InputError("an interval is of a profile in one parameter.")
        # The root of Δχ² is close to a straight line on each side.
        x, y = self.axes[0], np.sqrt(np.minimum(self.delta_chi2, 1e6))
        inside = np.flatnonzero(y <= rise**0.5).tolist()

        def end(last: int, beyond: int) -> float:
            if not 0 <= beyond < len(x):
                return float(x[last])
            return float(np.interp(rise**0.5, y[[last, beyond]], x[[last, beyond]]))

        return end(inside[0], inside[0] - 1), end(inside[-1], inside[-1] + 1)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that strict JSON can hold."""
        ends = {str(rise): self.interval(rise) for rise in (1, 4)} if len(self.axes) == 1 else {}
        axes = {name: axis.tolist() for name, axis in zip(self.names, self.axes, strict=True)}
        return strict(
            {
                "axes": axes,
                "delta_chi2": self.delta_chi2.tolist(),
                "best": self.best,
                "intervals": ends,
            }
        )

    def __repr__(self) -> str:
        if len(self.axes) > 1:
            return "Profile of " + " and ".join(f"{n} (best {x:.5g})" for n, x in self.best.items())
        error = float(np.ptp(self.interval())) / 2
        ends = ["[{}, {}]".format(*(rounded(x, error) for x in self.interval(r))) for r in (1, 4)]
        [(name, best)] = self.best.items()
        return table([["", "best fit", "Δχ² < 1", "Δχ² < 4"], [name, rounded(best, error), *ends]])


def profile(
    result: Fit,
    *names: str,
    points: int | None = None,
    ranges: Sequence[Sequence[float]] | None = None,
) -> Profile:
    """The profile of one or two sampled parameters.

    Without `ranges`, one (low, high) for each, it covers the posterior and goes on until Δχ² = 9.
    """
    result = fit_of(result, "a profile").emulated
    sampled, posterior = result.model.target().prior.names, result.posterior
    for name in set(names) - set(sampled):
        raise InputError(
            f"'{name}' is not a sampled parameter; to profile it, give it a "
            f"prior.{suggestion(name, sampled)}"
        )
    count = points or (41 if len(names) == 1 else 25)
    if not (
        1 <= len(set(names)) == len(names) <= 2 and 5 <= count <= _MOST_POINTS ** (1 / len(names))
    ):
        raise InputError(
            f"a profile is of one or two parameters, on 5 to {_MOST_POINTS:,} points in all."
        )
    bounds = np.array([posterior.columns[name].bounds for name in names])
    best = np.array([result.best_fit.values[name] for name in names])
    if ranges is None:
        ends = np.array(
            [
                [np.quantile(posterior[n][posterior.weighting.pilot], q) for q in (0.002, 0.998)]
                for n in names
            ]
        )
        ends = np.column_stack([np.minimum(ends[:, 0], best), np.maximum(ends[:, 1], best)])
        ends += 0.1 * np.diff(ends) * [-1, 1]
    else:
        ends = np.array(ranges, dtype=float)
        if (
            ends.shape != bounds.shape
            or not (np.diff(np.clip(ends, bounds[:, :1], bounds[:, 1:])) > 0).all()
        ):
            raise InputError("each range must be (low, high), and reach into the prior.")
    search = _Search(result, [sampled.index(name) for name in names])
    for _ in range(4):
        ends = np.clip(ends, bounds[:, :1], bounds[:, 1:])
        axes = [np.linspace(low, high, count) for low, high in ends]
        for axis, value in zip(axes, best, strict=True):  # so that Δχ² reaches zero
            if axis[0] < value < axis[-1]:
                axis[1 + np.abs(axis[1:-1] - value).argmin()] = value
        chi2 = search.on(axes)
        lows = [
            [chi2.take(side, axis).min() - chi2.min() for side in (0, -1)]
            for axis in range(len(names))
        ]
        short = (np.array(lows) < _REACH) & (ends != bounds)
        if ranges is not None or not short.any():
            break
        ends = ends + 0.4 * np.diff(ends) * [-1, 1] * short
    if not np.isfinite(chi2).any():
        raise InputError("no point of that range is allowed.")
    place = np.unravel_index(chi2.argmin(), chi2.shape)
    better = chi2.min() < search.least - 1e-3
    peak = (
        [float(axis[k]) for axis, k in zip(axes, place, strict=True)] if better else best.tolist()
    )
    delta = np.maximum(chi2 - min(search.least, chi2.min()), 0)
    return Profile(names, tuple(axes), delta, dict(zip(names, peak, strict=True)))


class _Search:
    """Climbs in all the other parameters, from every point of a grid at once."""

    def __init__(self, result: Fit, held: list[int]) -> None:
        graph, posterior = result.model.target(), result.posterior
        self._target, self._held, names = Executor(graph), held, graph.prior.names
        self._best = np.array([result.best_fit.values[name] for name in names])
        rows = resample(posterior.weights, 3000, np.random.default_rng(0))
        self._samples = np.column_stack([posterior[name][rows] for name in names])
        self._heights = posterior.log_posterior[rows]
        covariance = np.atleast_2d(np.cov(self._samples.T))
        self._factor, self._widths = safe_cholesky(covariance), np.sqrt(np.diag(covariance))[held]
        self._slopes = np.linalg.lstsq(covariance[np.ix_(held, held)], covariance[held])[0]
        self.least = -2 * float(height(self._target, self._best[None])[0])

    def _moved(self, x: Floats, grid: Floats, along: bool) -> Floats:
        """Starts on the grid; with `along`, the others follow the posterior's correlations."""
        moved = x + along * (grid - x[:, self._held]) @ self._slopes
        moved[:, self._held] = grid
        return np.clip(moved, *self._target.prior.bounds.T)

    def on(self, axes: Sequence[Floats]) -> Floats:
        shape = tuple(map(len, axes))
        grid = np.array(list(itertools.product(*axes)))
        places = {tuple(point): index for index, point in enumerate(grid.tolist())}
        x, heights = np.tile(self._best, (len(grid), 1)), np.full(len(grid), -np.inf)

        def improve(starts: Floats) -> Indices:
            held = np.isin(np.arange(starts.shape[1]), self._held)
            factors = np.tile(self._factor, (len(starts), 1, 1))
            peaks = climb(self._target, starts, factors, 1e-4, 60 + 3 * len(held), held=held)
            before = heights.copy()
            for point, top in zip(peaks.x, peaks.heights, strict=True):
                if top > heights[index := places[tuple(point[self._held].tolist())]]:
                    x[index], heights[index] = point, top
            return np.flatnonzero(heights > before + 1e-3)

        # The highest of the samples near each point may lie in another valley than the best fit's.
        gaps = (((self._samples[:, self._held] - grid[:, None]) / self._widths) ** 2).sum(axis=2)
        near = self._samples[np.argmax(self._heights - 20 * gaps, axis=1)]
        with single_threaded(), np.errstate(all="ignore"):
            fresh = improve(np.vstack([self._moved(x, grid, True), self._moved(near, grid, False)]))
            # A better point is tried from its neighbours too, until none gains.
            for _ in range(2 * max(shape)):
                sources, targets = _neighbours(fresh, shape)
                if not len(sources):
                    break
                starts = [self._moved(x[sources], grid[targets], along) for along in (True, False)]
                allowed = height(self._target, starts[0]) >= height(self._target, starts[1])
                fresh = improve(np.where(allowed[:, None], *starts))
        if UNTESTED in self._target.limits:
            heights[
                self._target.evaluate(x).limits[:, self._target.limits.index(UNTESTED)]
            ] = -np.inf
        return -2 * heights.reshape(shape)


def _neighbours(cells: Indices, shape: tuple[int, ...]) -> tuple[Indices, Indices]:
    """Each of these flat indices, beside each cell next to it."""
    places = np.transpose(np.unravel_index(cells, shape))
    steps = np.vstack([np.eye(len(shape), dtype=int), -np.eye(len(shape), dtype=int)])
    beside = (places[:, None] + steps).reshape(-1, len(shape))
    inside = ((beside >= 0) & (beside < shape)).all(axis=1)
    return np.repeat(cells, len(steps))[inside], np.ravel_multi_index(
        tuple(beside[inside].T), shape
    )


@dataclass(frozen=True)
class VolumeEffect:
    """The profile, read as a density under the parameter's own prior, against the marginal."""

    profile: Profile
    shift: float
    """Of the marginal's mean from the profile's, in the smaller of their σ."""
    width_ratio: float
    """The marginal's over the profile's."""

    @property
    def large(self) -> bool:
        return abs(self.shift) > 0.5 or abs(math.log(self.width_ratio)) > math.log(1.5)


def volume_effect(result: Fit, name: str) -> VolumeEffect:
    """What the volume of the other parameters does to this one."""
    found = profile(result, name)
    [coarse] = found.axes
    x = np.linspace(coarse[0], coarse[-1], 2000)
    logs = -0.5 * np.interp(x, coarse, np.sqrt(np.minimum(found.delta_chi2, 1e4))) ** 2
    prior = next(block.prior for block in result.model.graph.free if name in block.provides)
    mean, std = mean_and_std(x, normalised(logs + (prior.log_density(x) if prior.flat else 0)))
    # Over the same range, and with no shift of an angle's period.
    values = result.posterior[name]
    ours, width = mean_and_std(
        values, result.posterior.weights * ((values >= x[0]) & (values <= x[-1]))
    )
    return VolumeEffect(found, (ours - mean) / min(std, width), width / std)
