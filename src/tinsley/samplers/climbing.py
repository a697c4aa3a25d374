"""Many local optimisations in lock-step, so that each step is two batches of the model."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats, Indices, Mask
from tinsley.model.evaluation import Evaluation
from tinsley.model.parameters import JointPrior
from tinsley.model.target import Target
from tinsley.samplers.proposals.affine import safe_cholesky
from tinsley.stats.covariance import triangular_inverse
from tinsley.stats.special import LOG_2PI

_PROBE = 0.01  # of a parameter's width, for finite differences
_STRIDES = np.array([20.0, 3.0, 1.0, 0.3, 0.03])


def heights_of(points: Evaluation, prior: JointPrior) -> Floats:
    """What the best fit maximises: ln (likelihood × prior), with flat priors as constants."""
    log_posterior = points.log_posterior
    return log_posterior - np.where(
        log_posterior > -np.inf, prior.log_density(points.x, only_flat=True), 0.0
    )


def height(target: Target, x: Floats) -> Floats:
    """The height at each row of x."""
    return heights_of(target.evaluate(x), target.prior)


@dataclass(frozen=True, eq=False)
class Peaks:
    """Points (k, d), their heights, and Cholesky factors of the covariance around each."""

    x: Floats
    heights: Floats
    factors: Floats

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Indices | Mask | slice) -> "Peaks":
        return Peaks(self.x[rows], self.heights[rows], self.factors[rows])

    def __add__(self, other: "Peaks") -> "Peaks":
        pairs = (self.x, other.x), (self.heights, other.heights), (self.factors, other.factors)
        return Peaks(*map(np.concatenate, pairs))

    @property
    def log_volumes(self) -> Floats:
        """ln of the integral of each peak's Gaussian, if its top is 1."""
        return (
            np.log(np.einsum("kii->ki", self.factors)).sum(axis=1) + self.x.shape[1] * LOG_2PI / 2
        )

    def beside(self, prior: JointPrior) -> Floats:
        """Their places, moved a little off any edge."""
        low, high = prior.bounds.T
        margin = 0.1 * np.minimum(np.linalg.norm(self.factors, axis=2), high - low)
        inside = np.clip(self.x, low + margin, high - margin) - self.x
        # The other parameters follow, so that the move stays on a thin ridge.
        covariances = self.factors @ self.factors.transpose(0, 2, 1)
        follow = covariances @ (inside / np.einsum("kii->ki", covariances))[:, :, None]
        return np.clip(self.x + follow[:, :, 0], low + margin / 2, high - margin / 2)

    def holds(self, x: Floats, heights: Floats) -> Mask:
        """Which points lie on the upper slopes of one of these peaks, at the height expected."""
        white = (x - self.x[:, None]) @ triangular_inverse(self.factors).transpose(0, 2, 1)
        expected = 0.5 * np.einsum("knd,knd->kn", white, white)
        drop = self.heights[:, None] - heights
        near = (expected < 2 * x.shape[1] + 4) & (np.abs(drop - expected) < 0.5 * expected + 0.05)
        return np.logical_or.reduce(near, axis=0)

    def highest_first(self) -> "Peaks":
        return self[np.argsort(-self.heights)]

    def distinct(self) -> "Peaks":
        """Highest first, and without those that lie within a width or so of a higher one."""
        peaks = self.highest_first()
        whitening = triangular_inverse(peaks.factors)
        keep = np.ones(len(peaks), dtype=bool)
        for index in range(len(peaks)):
            if keep[index]:
                offsets = (peaks.x[index + 1 :] - peaks.x[index]) @ whitening[index].T
                keep[index + 1 :] &= (offsets**2).sum(axis=1) > 4
        return peaks[keep]


def climb(
    target: Target,
    x: Floats,
    factors: Floats,
    tolerance: float,
    steps: int,
    known: Peaks | None = None,
    familiar: Callable[[Floats, Floats], Mask] | None = None,
    held: Mask | None = None,
) -> Peaks:
    """BFGS within the prior's box from each row of x, given a guess at the covariance there.

    A climber stops when it gains less than `tolerance`, or when it is about to reach a known peak.
    After `steps` only the highest go on, unless `familiar(x, heights)` says that there is no need.
    With `held`, those parameters stay where each climber starts, and all climbers go on.
    """
    x = x.copy()
    size = x.shape[1]
    low, high = target.prior.bounds.T
    # Each climber measures the parameters in its own starting widths.
    units = np.linalg.norm(factors, axis=2)
    whitening = triangular_inverse(factors / units[:, :, None])
    hessians = whitening.transpose(0, 2, 1) @ whitening
    widths = 1 / np.sqrt(np.einsum("kii->ki", hessians))
    heights = height(target, x)
    slopes, moves = np.zeros_like(x), np.zeros_like(x)
    stalls = np.zeros(len(x), dtype=int)
    active = np.flatnonzero(heights > -np.inf)
    for step in range(4 * steps):
        if (
            step == steps and held is None
        ):  # the few that may end near the top go on; the rest have found nothing
            top = max(heights.max(), known.heights.max() if known else -np.inf)
            ranked = active[np.argsort(-heights[active])]
            active = ranked[heights[ranked] > top - 10 - size]
            if familiar and len(active):
                active = active[~familiar(x[active], heights[active])]
            active = active[: max(len(x) // 4, 2)]
            heights[np.setdiff1d(ranked, active)] = -np.inf
        if not len(active):
            break
        here, unit = x[active], units[active]
        slope, curvature = _derivatives(target, here, heights[active], widths[active] * unit, unit)
        slope, curvature = slope * unit, curvature * unit**2
        slope = slope if held is None else np.where(held, 0.0, slope)
        measured = 1 / np.sqrt(np.where(curvature > 0, curvature, 1 / widths[active] ** 2))
        narrowing = (measured < widths[active] / 1000).any(axis=1)  # no step can succeed yet
        widths[active] = np.clip(measured, widths[active] / 1000, np.minimum(widths[active] * 5, 5))
        hessian = _updated(hessians[active], moves[active], slopes[active] - slope)
        # Start afresh along the axes after a stall, when the Hessian has shown itself wrong.
        lost = (stalls[active] > 0) | ~np.isfinite(hessian).all(axis=(1, 2))
        hessian[lost] = np.eye(size) / widths[active][lost, None] ** 2
        if step == 0:  # the guess gives the correlations, and the measured widths the scales
            ratios = 1 / widths[active] / np.sqrt(np.einsum("kii->ki", hessian))
            hessian *= ratios[:, None] * ratios[:, :, None]
        direction = _direction(hessian, slope, here, unit, target.prior.bounds, held)

        trials = np.clip(here[:, None] + _STRIDES[:, None] * (direction * unit)[:, None], low, high)
        tried = height(target, trials.reshape(-1, size)).reshape(len(active), -1)
        gains = np.maximum(tried.max(axis=1) - heights[active], 0)
        best = np.where(gains[:, None] > 0, trials[np.arange(len(active)), tried.argmax(1)], here)
        hessians[active] = np.where(
            lost[:, None, None] & (gains < tolerance)[:, None, None], hessians[active], hessian
        )
        x[active], slopes[active], moves[active] = best, slope, (best - here) / unit
        heights[active] += gains
        stalls[active] = np.where(narrowing, 1, np.where(gains < tolerance, stalls[active] + 1, 0))
        settled = (gains < tolerance) & ((direction * slope).sum(axis=1) < 2 * tolerance)
        active = active[~settled & (stalls[active] < 2)]
        if known:
            arrived = known.holds(x[active], heights[active])
            heights[active[arrived]] = -np.inf
            active = active[~arrived]
    found = np.flatnonzero(heights > -np.inf)
    return Peaks(x[found], heights[found], _factors(hessians[found], (widths * units)[found]))


def _factors(hessians: Floats, widths: Floats) -> Floats:
    """Covariances with the correlations that BFGS learnt and the widths that were measured."""
    scales = np.sqrt(np.einsum("kii->ki", hessians))
    scaled = hessians / scales[:, None] / scales[:, :, None]
    scaled[~np.isfinite(scaled).all(axis=(1, 2))] = np.eye(widths.shape[1])
    values, vectors = np.linalg.eigh(scaled)
    covariances = vectors / np.maximum(values, 1e-11)[:, None] @ vectors.transpose(0, 2, 1)
    return safe_cholesky(covariances) * widths[:, :, None]


def _direction(
    hessians: Floats, slopes: Floats, x: Floats, units: Floats, bounds: Floats, fixed: Mask | None
) -> Floats:
    """The step to the top of each quadratic, holding at an edge what would leave the box."""
    low, high, identity = *bounds.T, np.eye(x.shape[1])

    def newton(held: Mask) -> Floats:
        system = np.where(held[:, None] | held[:, :, None], identity, hessians)
        push = np.where(held, 0.0, slopes)[:, :, None]
        return np.linalg.solve(system * (1 + 1e-12 * identity), push)[:, :, 0].astype(float)

    pinned = ((x <= low) & (slopes < 0)) | ((x >= high) & (slopes > 0))
    pinned = pinned if fixed is None else pinned | fixed
    direction = newton(pinned)
    shortest = x + _STRIDES[-1] * direction * units
    blocked = (shortest < low) | (shortest > high)
    return np.where(blocked, direction, newton(pinned | blocked)) if blocked.any() else direction


def _derivatives(
    target: Target, x: Floats, centre: Floats, widths: Floats, units: Floats
) -> tuple[Floats, Floats]:
    """The slope and minus the curvature along each axis; one-sided beside a forbidden point."""
    count, size = x.shape
    # Far below the top, a small step would change the height by less than its rounding.
    felt = np.minimum(1e-6 * np.sqrt(np.abs(centre))[:, None] * widths, _PROBE * units)
    steps = np.maximum(np.maximum(_PROBE * widths, felt), 16 * np.spacing(np.abs(x)))
    offsets = steps[:, :, None] * np.eye(size)
    points = np.stack([x[:, None] + offsets, x[:, None] - offsets])
    up, down = height(target, points.reshape(-1, size)).reshape(2, count, size) - centre[:, None]
    has_up, has_down = np.isfinite(up), np.isfinite(down)
    up, down = np.where(has_up, up, 0.0), np.where(has_down, down, 0.0)
    both = has_up & has_down
    slope = (up - down) / np.where(both, 2 * steps, steps)
    # Against a wall there is no curvature to measure, and the slope sets the width.
    return slope, np.where(both, -(up + down) / steps**2, slope**2)


def _updated(hessians: Floats, moves: Floats, changes: Floats) -> Floats:
    """The BFGS update, with Powell's damping to keep it positive definite."""
    pushed = (hessians @ moves[:, :, None])[:, :, 0]
    expected = (moves * pushed).sum(axis=1, keepdims=True)
    found = (moves * changes).sum(axis=1, keepdims=True)
    moved = expected > 1e-200
    expected = np.where(moved, expected, 1.0)
    trust = 0.8 * expected / np.maximum(expected - found, 0.8 * expected)
    changes = moved * (trust * changes + (1 - trust) * pushed)
    found = np.where(moved, (moves * changes).sum(axis=1, keepdims=True), 1.0)
    added, removed = changes / np.sqrt(found), pushed / np.sqrt(expected)
    return hessians + added[:, None] * added[:, :, None] - removed[:, None] * removed[:, :, None]
