"""Keeping the list of peaks: when to look for more, and which of them a proposal misses."""

import numpy as np

from tinsley.arrays import Floats, Mask
from tinsley.model.target import Target
from tinsley.samplers.auto import scouting, seeds
from tinsley.samplers.auto.scouting import Survey
from tinsley.samplers.auto.state import State
from tinsley.samplers.climbing import Peaks, height
from tinsley.samplers.proposals.proposal import Proposal, Shape, forward, inverse
from tinsley.stats.special import log_sum_exp

NEW_MASS = 0.003  # a find of this share of the posterior calls for more searching
_MOST_MODES = 200
_MOST_SWEEPS = 6
_MOST_ROUNDS = 10
_MOST_CLIMBERS = 256
_OVERLAP = 2.0  # peaks that claim this many times the evidence count the same mass over again
_NEIGHBOURHOOD = 20.0  # in widths of a peak
_VALLEY = 3.0  # in ln posterior


def scout(
    state: State,
    shape: Shape,
    here: Survey,
    strays: Floats,
    target: Target,
    rng: np.random.Generator,
) -> list[tuple[Shape, float]]:
    """Climb to peaks, and give a shape, with its share, for those that the main one misses."""
    census = _Census(state, shape, target)
    before = census.missed()[1].sum()
    starts = here.starts_at(strays[: state.thrift.climbers // 2])
    if not len(state.peaks) or (state.surveys and len(shape.mixture) > 1):
        starts += here.tops(state.thrift.climbers)
    state.peaks = scouting.climbed(target, state.peaks, starts)[0]
    if state.surveys:
        _search(state, census, target, rng)
    missed, masses = census.missed()
    state.new_mode = bool(masses.sum() - before > NEW_MASS)
    if not len(missed):
        return []
    share = float(np.clip(masses.sum() / (1 + masses.sum()), 0.02, 0.35))
    return [(seeds.around_peaks(missed, masses), share)]


class _Census:
    """The state's present peaks, measured against one shape and the pool's evidence."""

    def __init__(self, state: State, shape: Shape, target: Target) -> None:
        self._state, self._target, self._prior = state, target, target.prior
        self._maps = shape.maps
        self._proposal = Proposal((shape,), (0.99,))
        self._log_evidence = float(log_sum_exp(state.pool.log_weights(1.0)))

    def missed(self) -> tuple[Peaks, Floats]:
        return seeds.uncovered(self._state.peaks, self._proposal, self._log_evidence, self._prior)

    def covers(self, x: Floats, heights: Floats) -> Mask:
        """Whether the shape has about the right density at these points."""
        logs = seeds.log_weights(x, heights, self._proposal, self._log_evidence, self._prior)
        return (logs > -5) & (logs < 2)

    def modes(self) -> int:
        """How many of the peaks that matter stand apart, and are not points on one ridge."""
        peaks = self._state.peaks
        masses = seeds.masses(peaks, self._log_evidence, self._prior)
        peaks = peaks[masses > NEW_MASS / 10]
        if len(peaks) < 2 or masses.sum() - self.missed()[1].sum() > _OVERLAP:
            return 1
        # Look halfway to the nearest higher peak, in coordinates where ridges are straighter.
        y = forward(self._maps, peaks.beside(self._prior).T)[0].T
        gaps = ((y[:, None] - y) ** 2).sum(axis=2) + np.triu(np.full((len(y), len(y)), np.inf))
        halfway = inverse(self._maps, (y + y[gaps.argmin(axis=1)])[1:].T / 2).T
        return 1 + int(
            np.count_nonzero(height(self._target, halfway) < peaks.heights[1:] - _VALLEY)
        )


def _search(state: State, census: _Census, target: Target, rng: np.random.Generator) -> None:
    """Screen the annealing's points. Where there are several modes there may be more, so go on
    with fresh points, as many as the modes call for, until a whole sweep finds nothing."""
    size, surveys, state.surveys = len(state.names), state.surveys, []
    budget, prior = state.thrift.screening(size), surveys[0]
    surveys = [
        scouting.fresh(target, prior, min(budget // 2, 300 * size, 5000), 1.0, rng),
        *surveys,
    ]
    for sweep in range(_MOST_SWEEPS):
        mass, known = census.missed()[1].sum(), census.modes()
        _sweep(state, census, scouting.shortlist(state.peaks, surveys, budget), budget // 2, target)
        modes = census.modes()
        found = modes > known and bool(census.missed()[1].sum() - mass > NEW_MASS)
        state.searching = found or modes > _MOST_MODES
        if modes > _MOST_MODES or (not found and (sweep or modes < 2)):
            return
        count = state.thrift.screened * min(modes, 100) * (sweep + 1)
        surveys = [
            scouting.fresh(target, prior, count // 2, size / (size + 6), rng),
            scouting.around(target, state.peaks[:modes], count // 2, _NEIGHBOURHOOD, rng),
        ]
        budget = max(count // 5, 100)


def _sweep(
    state: State, census: _Census, surveys: list[Survey], budget: int, target: Target
) -> None:
    """Climb from the suspects among these points, while that finds modes or stays cheap."""
    count, modes, known = state.thrift.climbers, census.modes(), state.peaks[:0]
    for _ in range(_MOST_ROUNDS):
        if len(state.peaks) > len(known):
            surveys = scouting.suspects(target, state.peaks, surveys, known)
        starts, surveys = scouting.pick(surveys, count)
        known, before = state.peaks, modes
        state.peaks, calls, arrived = scouting.climbed(target, state.peaks, starts, census.covers)
        modes = census.modes() if len(state.peaks) > len(known) else modes
        if modes > _MOST_MODES:
            return
        budget -= calls * (modes <= before)
        if not len(starts) or not arrived or (modes <= before and budget < calls):
            return
        count = min(2 * count, _MOST_CLIMBERS)
