"""The search for modes that annealing lost, by local climbs that owe nothing to the proposal.

Annealing favours wide modes: a narrow one may never hold more than a few of the hot points. A climb
from any of those would find it, but costs hundreds of calls, so the points are screened first.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from tinsley.arrays import Floats, Indices, Mask
from tinsley.model.evaluation import Evaluation
from tinsley.model.target import Target
from tinsley.samplers.climbing import Peaks, climb, height
from tinsley.samplers.curvature import HESSIAN_STEP, gaussian_at
from tinsley.samplers.proposals import clustering
from tinsley.stats.covariance import triangular_inverse

_STEP = 0.3  # of the way to a known peak
_ORDINARY = 0.01  # a point whose drop is within this share of the expected is not suspect
_TOLERANCE = 0.02
MOST_PEAKS = 500
_MEASURED_UP_TO = 12  # dimensions; a Hessian takes d² calls


@dataclass(frozen=True, eq=False)
class Survey:
    """Points of one temperature, each with the covariance of its group."""

    x: Floats  # (n, d)
    heights: Floats
    groups: Indices
    factors: Floats  # one for each group
    ratios: Floats  # of each point's drop below a peak to the expected, once it is tested

    @staticmethod
    def of(x: Floats, heights: Floats, groups: Indices, weights: Floats) -> "Survey":
        loads = clustering.viable(clustering.loads_of(groups, weights), x.shape[1])
        factors = clustering.moments(x.T, loads).factors
        return Survey(x, heights, loads.argmax(axis=0), factors, np.ones(len(x)))

    def __len__(self) -> int:
        return len(self.x)

    def __getitem__(self, rows: Indices | slice) -> "Survey":
        return Survey(
            self.x[rows], self.heights[rows], self.groups[rows], self.factors, self.ratios[rows]
        )

    def starts(self) -> Peaks:
        return Peaks(self.x, self.heights, self.factors[self.groups])

    def tops(self, most: int) -> Peaks:
        """The highest point of each group, highest first."""
        order = np.argsort(-self.heights)
        return self[
            order[np.sort(np.unique(self.groups[order], return_index=True)[1])][:most]
        ].starts()

    def starts_at(self, x: Floats) -> Peaks:
        """Other points, with the covariance of the highest group."""
        factors = np.tile(self.factors[self.groups[self.heights.argmax()]], (len(x), 1, 1))
        return Peaks(x, np.zeros(len(x)), factors)


def fresh(
    target: Target, prior: Survey, count: int, pulled: float, rng: np.random.Generator
) -> Survey:
    """Draws from the prior, of which a share are pulled towards its middle.

    In many dimensions almost all of a prior is far from its middle, where people expect modes.
    """
    x = target.prior.sample(rng, count)
    middle, inner = np.median(x[:1000], axis=0), int(pulled * count)
    x[:inner] = middle + rng.uniform(0.1, 0.9, (inner, 1)) * (x[:inner] - middle)
    return _surveyed(target, x, np.zeros(count, dtype=np.intp), prior.factors)


def around(
    target: Target, peaks: Peaks, count: int, reach: float, rng: np.random.Generator
) -> Survey:
    """Draws about the known peaks, at every scale from their own width to `reach` times that."""
    which = np.sort(rng.integers(len(peaks), size=count))
    z = rng.standard_normal((count, peaks.x.shape[1])) * reach ** rng.random((count, 1))
    parts = np.split(z, np.cumsum(np.bincount(which, minlength=len(peaks)))[:-1])
    offsets = np.vstack(
        [part @ factor.T for part, factor in zip(parts, peaks.factors, strict=True)]
    )
    return _surveyed(target, peaks.x[which] + offsets, which, peaks.factors)


def _surveyed(target: Target, x: Floats, groups: Indices, factors: Floats) -> Survey:
    heights = height(target, x)
    return Survey(x, heights, groups, factors, np.ones(len(x)))[np.flatnonzero(heights > -np.inf)]


class _Counted:
    """A target that counts the batches and the points that it is given."""

    def __init__(self, target: Target) -> None:
        self._target = target
        self.prior, self.traits, self.limits = target.prior, target.traits, target.limits
        self.blocks = target.blocks
        self.batches = self.points = 0

    def evaluate(self, x: Floats, reuse: Evaluation | None = None) -> Evaluation:
        self.batches += 1
        self.points += len(x)
        return self._target.evaluate(x, reuse)


def climbed(
    target: Target,
    peaks: Peaks,
    starts: Peaks,
    familiar: Callable[[Floats, Floats], Mask] | None = None,
) -> tuple[Peaks, int, bool]:
    """The known peaks with those reached from these starts, the calls, and whether all arrived."""
    if not len(starts):
        return peaks, 0, True
    counted, steps = _Counted(target), 12 + starts.x.shape[1]
    found = climb(counted, starts.x, starts.factors, _TOLERANCE, steps, peaks, familiar)
    arrived = counted.batches < 2 * steps
    found = found.highest_first()
    new = found[:0]
    while len(found):
        peak = _measured(counted, found[:1], peaks)
        new += peak
        found = found[1:][~peak.holds(found.x[1:], found.heights[1:])]
    return (peaks + new).distinct()[:MOST_PEAKS], counted.points, arrived


def _measured(target: Target, peak: Peaks, known: Peaks) -> Peaks:
    """With its true covariance. A short climb leaves a guess that may claim other peaks' ground."""
    size = peak.x.shape[1]
    if size > _MEASURED_UP_TO or peak.heights[0] < known.heights.max(initial=-np.inf) - 10 - size:
        return peak
    factor = gaussian_at(target, peak.beside(target.prior)[0], peak.factors[0], HESSIAN_STEP)
    return peak if factor is None else replace(peak, factors=factor[None])


def _ranked(peaks: Peaks, x: Floats) -> tuple[Indices, Floats]:
    """The two peaks whose Gaussians are highest at each point, and the height of the first."""
    ranks, expected = np.zeros((2, len(x)), dtype=np.intp), np.full((2, len(x)), -np.inf)
    for index, whitening in enumerate(triangular_inverse(peaks.factors)):
        white = whitening @ (x - peaks.x[index]).T
        here = peaks.heights[index] - 0.5 * np.einsum("dn,dn->n", white, white)
        rows = np.flatnonzero(here > expected[1])
        ranks[1, rows], expected[1, rows] = index, here[rows]
        rows = rows[here[rows] > expected[0, rows]]
        ranks[:, rows], expected[:, rows] = ranks[::-1, rows], expected[::-1, rows]
    return ranks, expected[0]


def shortlist(peaks: Peaks, surveys: list[Survey], total: int) -> list[Survey]:
    """With no call: the points that stand highest above the known peaks' Gaussians.

    The hottest are the likeliest to lie in the basin of a lost mode, so they get most places.
    """
    odds = 1 / (np.arange(len(surveys)) + 2.0)
    chosen = []
    for index, survey in enumerate(surveys):
        (nearest, _), expected = _ranked(peaks, survey.x)
        tops = peaks.heights[nearest]
        order = np.argsort((tops - survey.heights) / (tops - expected + 1))
        chosen.append(survey[order[: int(total * odds[index] / odds[index:].sum())]])
        total -= len(chosen[-1])
    return chosen


def suspects(target: Target, peaks: Peaks, surveys: list[Survey], old: Peaks) -> list[Survey]:
    """With one call each: the points that are too high to lie on a known peak, worst first.

    Along a line from a peak the drop grows as the square of the distance, unless another mode lifts
    the far end. A point that was tested against its peak, as one of the `old`, keeps its result.
    """
    x, heights, ratios = (
        np.concatenate([getattr(s, name) for s in surveys]) for name in ("x", "heights", "ratios")
    )

    def ratio(rows: Indices, nearest: Indices) -> Floats:
        tops = peaks.heights[nearest]
        inner = tops - height(target, x[rows] + _STEP * (peaks.x[nearest] - x[rows]))
        drops, usual = tops - heights[rows], np.maximum(inner, 0) / (1 - _STEP) ** 2
        return np.where(drops < -0.1, -1.0, (drops + 1) / (usual + 1))

    (first, second), expected = _ranked(peaks, x)
    # A point at just the height of a known peak's Gaussian needs no call.
    explained = np.abs(heights - expected) < _ORDINARY * (peaks.heights[first] - heights + 1)
    ratios[explained] = 1.0
    new = ~old.holds(peaks.x, peaks.heights)
    rivalled = (second != first) & (peaks.heights[second] > peaks.heights[first] - 10 - x.shape[1])
    rows = np.flatnonzero((new[first] | new[second] & rivalled) & ~explained)
    ratios[rows] = ratio(rows, first[rows])
    # Far out, the rough Gaussians may have named the wrong peak. A sample shows if that is so.
    rows = rows[(ratios[rows] < 1 - _ORDINARY) & rivalled[rows]]
    for part in (rows[::10], np.delete(rows, slice(None, None, 10))):
        cleared = np.abs(ratio(part, second[part]) - 1) < _ORDINARY
        ratios[part[cleared]] = 1.0
        if cleared.sum() < 0.2 * len(part):
            break
    parts = np.split(ratios, np.cumsum([len(survey) for survey in surveys])[:-1])
    return [
        replace(survey, ratios=part)[np.argsort(part)[: np.count_nonzero(part < 1 - _ORDINARY)]]
        for survey, part in zip(surveys, parts, strict=True)
    ]


def pick(surveys: list[Survey], count: int) -> tuple[Peaks, list[Survey]]:
    """The first points of each survey in turn, and the points that are left."""
    order = sorted((row, i) for i, s in enumerate(surveys) for row in range(min(len(s), count)))
    taken = np.bincount([index for _, index in order[:count]], minlength=len(surveys))
    starts = [survey[:n].starts() for survey, n in zip(surveys, taken, strict=True)]
    return sum(starts[1:], starts[0]), [s[n:] for s, n in zip(surveys, taken, strict=True)]
