"""The schedule of the default method.

1. Anneal: raise the power β of the likelihood as fast as the points allow, refitting the proposal.
2. Scout: climb from points of every temperature, and cover any peak that annealing lost.
3. Sample: freeze the proposal and draw until there are enough effective samples. Only these draws
   make the result, so it is plain importance sampling, with plain errors. If their weights are
   poor, they are spent on a better proposal and the drawing starts again.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.keys import UNTRUSTED_SHARE
from tinsley.model.target import Target
from tinsley.posterior.posterior import Estimate
from tinsley.samplers.auto import scouting, seeds, walk
from tinsley.samplers.auto.adaptation import LARGEST_BATCH, adapt, as_pool
from tinsley.samplers.auto.modes import NEW_MASS
from tinsley.samplers.auto.state import BATCHED, UNBATCHED, State
from tinsley.samplers.auto.tally import PARETO_LIMIT, Tally
from tinsley.samplers.base import Draws, Progress
from tinsley.samplers.climbing import Peaks, heights_of
from tinsley.samplers.proposals.clustering import smallest_group
from tinsley.samplers.proposals.proposal import Proposal
from tinsley.samplers.search import search_prior

_LARGEST_TALLY = 20_000_000  # numbers, not points
_MOST_FITS = 400
_MOST_REPAIRS = 8
_MOST_STRUGGLES = 6
_HURRIED_COMPONENTS, _HURRIED_DRAWS = 30, 800_000


@dataclass(frozen=True)
class Auto:
    """Stops at `ess` effective samples, or after about `max_calls` draws.

    If `hurried`, it gives up on a posterior that only a slow tiling with many Gaussians could fit.
    """

    ess: float
    max_calls: int | None = None
    hurried: bool = False

    def start(self, target: Target, rng: np.random.Generator) -> State:
        thrift = BATCHED if target.traits.batched else UNBATCHED
        size = len(target.prior.names)
        first, allowed, draws = search_prior(
            target,
            rng,
            count=max(int(2 * thrift.surplus * thrift.needed(size, 1)), thrift.fewest_draws, 2000),
            wanted=3 * smallest_group(size),
            budget=self.max_calls or thrift.budget // 4,
        )
        tally = replace(Tally.of(allowed, target, Proposal()), draws=draws)
        pool = as_pool(tally, target)[np.empty(0, dtype=np.intp)]
        none = Peaks(np.empty((0, size)), np.empty(0), np.empty((0, size, size)))
        return State(target.prior.names, thrift, first, tally, pool, none, none.x, draws)

    def step(
        self, state: State, target: Target, rng: np.random.Generator
    ) -> tuple[State, Progress]:
        budget = self.max_calls or (_HURRIED_DRAWS if self.hurried else state.thrift.budget)
        left = budget - state.drawn
        stuck = len(state.pool) + len(state.tally.points) < smallest_group(len(state.names))
        with np.errstate(all="ignore"):
            adapting = self._worth_adapting(state)
            count = 0 if adapting else self._shortfall(state.tally)
            full = left <= 0 or state.tally.points.x.size > _LARGEST_TALLY
            if not adapting and (full or not count):
                state.passed = self._passes(state, target, rng)
                adapting = not (state.passed or count or self._tiled(state))
                adapting &= state.repairs < _MOST_REPAIRS and not _untrusted(state.tally, target)
                state.repairs += 1
                if not adapting:
                    return state, Progress("finished", done=True)
            spent = state.fits >= _MOST_FITS or state.struggles >= _MOST_STRUGGLES
            if left <= 0 or stuck or (adapting and spent):
                return state, Progress("out of budget", done=True)
            if adapting:
                try:
                    count = int(adapt(state, target, rng))
                except np.linalg.LinAlgError:  # the points have collapsed, as `_problems` will say
                    return state, Progress("collapsed", done=True)
                count = count if state.beta < 1 else min(count, max(int(1.2 * self.ess), 2000))
            count = min(count, left, LARGEST_BATCH // len(state.names))
            x = state.proposal.draw(target.prior, rng, count)
            tally = Tally.of(target.evaluate(x.T), target, state.proposal)
        if adapting and not len(tally.points):
            return state, Progress("lost", done=True)
        state.tally = tally if adapting else state.tally + tally
        state.drawn += count
        if state.beta < 1:
            return state, Progress(f"annealing, β = {state.beta:.2g}")
        state.drawn_at_one += count
        effective = max(state.tally.effective, 1)
        ahead = (
            len(state.tally.points) * max(self.ess / effective - 1, 0) + 4 * state.thrift.walkers
        )
        return state, Progress(f"sampling, ESS {effective:.0f} of {self.ess:.0f}", calls_left=ahead)

    def _tiled(self, state: State) -> bool:
        shapes = state.proposal.shapes
        return self.hurried and bool(shapes) and len(shapes[0].mixture) > _HURRIED_COMPONENTS

    def _worth_adapting(self, state: State) -> bool:
        """Whether the draws so far are better spent on a new proposal than kept."""
        tally = state.tally
        if state.beta < 1 or state.new_mode:
            return True
        # Adapt until that has cost about as much as finishing with this proposal would.
        remaining = tally.draws * (self.ess / tally.effective - 1)
        poor = tally.effective < state.thrift.good * len(tally.points) and not self._tiled(state)
        return (
            poor and remaining > 1.5 * state.drawn_at_one and state.struggles < _MOST_STRUGGLES - 1
        )

    def _shortfall(self, tally: Tally) -> int:
        """How many more draws the goals call for; none if the tails need a repair instead."""
        if tally.effective < self.ess:
            ratio = self.ess / tally.effective
        else:
            ratio = self.ess / 4 / tally.tail_effective.min()
            if ratio > 2:
                return 0
            if tally.effective < 4 * self.ess:  # a heavy-tailed parameter may have no width at all
                ratio = max(ratio, min(self.ess / 4 / tally.width_effective, 2))
        return 0 if ratio <= 1 else math.ceil(tally.draws * min(1.02 * ratio - 1, 7))

    def _passes(self, state: State, target: Target, rng: np.random.Generator) -> bool:
        """The tests that a large ESS does not answer."""
        tally = state.tally
        if tally.heavy_tailed or tally.tail_effective.min() < self.ess / 4:
            return False
        # A point above every known peak belongs to another, which may be too narrow to show yet.
        heights = heights_of(tally.points, target.prior)
        if heights.max() > state.peaks.heights.max(initial=-np.inf) + 0.5:
            start = replace(state.peaks[:1], x=tally.points.x[[heights.argmax()]])
            state.peaks = scouting.climbed(target, state.peaks, start)[0]
            log_evidence = tally.log_evidence[0]
            _, masses = seeds.uncovered(state.peaks, state.proposal, log_evidence, target.prior)
            if masses.sum() > NEW_MASS:
                return False
        # A ridge that no bend has straightened is tiled, and the tiles may end before it does.
        shape = state.proposal.shapes[0]
        doubt = state.repairs + 2 * (len(shape.mixture) > 2 and shape.bent) + 3 * shape.fine
        state.escaped = walk.escapes(
            target, state.proposal, tally, state.thrift.walkers, doubt, rng
        )
        return not len(state.escaped)

    def finish(self, state: State) -> Draws:
        tally = state.tally
        kept = np.flatnonzero(tally.weights > 1e-12)
        return Draws(
            points=tally.points[kept],
            weights=tally.weights[kept] / tally.weights[kept].sum(),
            weight_kind="importance",
            effective_samples=tally.effective,
            log_evidence=Estimate(*tally.log_evidence),
            problems=tuple(self._problems(state)),
            prior_draws=state.prior_draws,
            peaks=state.peaks,
            diagnostics={
                "pareto_k": tally.pareto_k,
                "tail_effective_samples": float(tally.tail_effective.min()),
                "largest_weight": float(tally.weights.max()),
            },
        )

    def _problems(self, state: State) -> list[str]:
        tally = state.tally
        more = "Raise max_calls, narrow the priors, or sample what the data measure directly."
        columns = zip(state.names, tally.points.x.T, strict=True)
        if still := [name for name, x in columns if _unmoved(x, tally.weights)]:
            return [
                f"{', '.join(still)} never moved by more than rounding. Fix it if it is known, "
                "or sample its offset from a reference value."
            ]
        if state.beta < 1:
            return [
                f"The run ended before it had found the posterior (β = {state.beta:.2g}). {more}"
            ]
        problems = []
        if tally.effective < self.ess:
            problems.append(
                f"Only {tally.effective:.0f} of {self.ess:.0f} effective samples were reached "
                f"within the budget. {more}"
            )
        elif tally.tail_effective.min() < self.ess / 4:
            problems.append(
                f"The tails of {state.names[tally.tail_effective.argmin()]} rest on only "
                f"{tally.tail_effective.min():.0f} effective samples. {more}"
            )
        if tally.heavy_tailed:
            problems.append(
                f"A few weights dominate (Pareto k = {tally.pareto_k:.2f}, above {PARETO_LIMIT}), "
                "so part of the posterior is rarely reached. Raise ess, or choose parameters in "
                "which the posterior is nearer to a Gaussian."
            )
        if len(state.escaped):
            problems.append(
                "Random walks from the samples reach mass that the samples miss. Choose "
                "parameters in which the posterior is nearer to a Gaussian."
            )
        if state.searching or state.new_mode:
            problems.append(
                "New modes were still being found when the search ended. Narrow the priors, or "
                "remove a symmetry with a cut."
            )
        if not (problems or state.passed):
            problems.append(f"The run ended before the samples had passed their checks. {more}")
        return problems


def _untrusted(tally: Tally, target: Target) -> bool:
    """Whether so much lies where the theory does not hold that no repair could save the run."""
    shares = tally.weights @ tally.points.limits
    return any(
        share > UNTRUSTED_SHARE and not limit.unphysical
        for limit, share in zip(target.limits, shares, strict=True)
    )


def _unmoved(x: Floats, weights: Floats) -> bool:
    """Whether the heaviest samples all have almost the same value."""
    leading = x[np.argsort(-weights)[: max(len(x) // 4, 2)]]
    return len(x) > 1 and bool(np.ptp(leading) < 20 * np.spacing(np.abs(leading).max()))
