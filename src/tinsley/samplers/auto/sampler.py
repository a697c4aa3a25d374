"""The schedule of the default method.

1. Anneal: raise the power β of the likelihood as fast as the points allow, refitting the proposal.
2. Scout: climb from points of every temperature, and cover any peak that annealing lost.
3. Sample: freeze the proposal and draw until there are enough effective samples. Only these draws
   make the result, so it is plain importance sampling, with plain errors. If their weights are
   poor, they are spent on a better proposal and the drawing starts again.
"""

import math
from dataclasses import dataclass, field, replace

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.evaluation import Evaluation
from tinsley.model.target import Target
from tinsley.posterior.posterior import Estimate
from tinsley.samplers.auto import seeds
from tinsley.samplers.auto.pool import Pool
from tinsley.samplers.auto.tally import PARETO_LIMIT, Tally
from tinsley.samplers.base import Draws, Progress
from tinsley.samplers.climbing import Peaks, climb
from tinsley.samplers.proposals import clustering
from tinsley.samplers.proposals.fitting import TrainingSet, fit_shape, training_set
from tinsley.samplers.proposals.proposal import Proposal, Shape
from tinsley.samplers.search import search_prior
from tinsley.stats.weights import resample

_WINDOW = 2  # earlier proposals that still count towards a new point's coverage
_LARGEST_BATCH = 4_000_000  # numbers, not points
_LARGEST_TALLY = 20_000_000
_GOOD_EFFICIENCY = 0.45
_MOST_FITS = 400
_MOST_REPAIRS = 8
_MOST_SCOUTINGS = 5


@dataclass(frozen=True)
class Thrift:
    """How freely likelihood calls are spent."""

    fewest_points: int  # effective points for a fit, at least ...
    points_a_number: float  # ... and for each number in a component
    surplus: float  # effective points drawn at each stage, over those that a fit needs
    scout_calls: int
    budget: int


BATCHED = Thrift(600, 3.0, 2.4, 25_000, 10_000_000)
UNBATCHED = Thrift(300, 1.5, 1.5, 5_000, 2_000_000)


@dataclass(eq=False)
class State:
    """Everything that the method has learnt."""

    thrift: Thrift
    prior_draws: Evaluation
    names: tuple[str, ...]
    tally: Tally
    pool: Pool
    peaks: Peaks
    starts: Peaks
    prior_count: int = 0
    proposal: Proposal = field(default_factory=Proposal)
    history: list[tuple[Proposal, int]] = field(default_factory=list)
    broader: Shape | None = None
    beta: float = 0.0
    effort: float = 1.0
    fits: int = 0
    repairs: int = 0
    scoutings: int = 0
    unexplored: bool = True
    lost: bool = False  # the newest proposal gave no allowed point at all
    drawn: int = 0
    drawn_at_one: int = 0


@dataclass(frozen=True)
class Auto:
    """Stops at `ess` effective samples, or after about `max_calls` draws."""

    ess: float
    max_calls: int | None = None

    def start(self, target: Target, rng: np.random.Generator) -> State:
        thrift = BATCHED if target.traits.batched else UNBATCHED
        size = len(target.prior.names)
        first, allowed, draws = search_prior(
            target,
            rng,
            count=max(int(2 * thrift.surplus * _needed(thrift, size, 1)), 1500),
            wanted=3 * clustering.smallest_group(size),
            budget=min(self.max_calls or thrift.budget, thrift.budget // 4),
        )
        tally = replace(Tally.of(allowed, target, Proposal()), draws=draws)
        none = Peaks(np.empty((0, size)), np.empty(0), np.empty((0, size, size)))
        pool = _as_pool(tally, target)[np.empty(0, dtype=np.intp)]
        return State(thrift, first, target.prior.names, tally, pool, none, none, drawn=draws)

    def step(
        self, state: State, target: Target, rng: np.random.Generator
    ) -> tuple[State, Progress]:
        size = len(state.names)
        left = (self.max_calls or state.thrift.budget) - state.drawn
        stuck = len(state.pool) + len(state.tally.points) < clustering.smallest_group(size)
        if left <= 0 or stuck or state.lost or state.fits >= _MOST_FITS:
            return state, Progress("out of budget", done=True)
        with np.errstate(all="ignore"):
            if state.beta < 1 or state.unexplored or self._needs_refit(state):
                count, fresh = self._adapt(state, target, rng), True
            else:
                count, fresh = self._shortfall(state.tally), False
                if count == 0 or state.tally.points.x.size > _LARGEST_TALLY:
                    return state, Progress("finished", done=True)
            x = state.proposal.draw(target.prior, rng, min(count, left, _LARGEST_BATCH // size))
            tally = Tally.of(target.evaluate(x.T), target, state.proposal)
        state.lost = fresh and not len(tally.points)
        if not state.lost:
            state.tally = tally if fresh else state.tally + tally
        state.drawn += tally.draws
        if state.beta < 1:
            return state, Progress(f"annealing, β = {state.beta:.2g}")
        state.drawn_at_one += tally.draws
        return state, Progress(f"sampling, ESS {state.tally.effective:.0f} of {self.ess:.0f}")

    def _shortfall(self, tally: Tally) -> int:
        """How many more draws the goals call for."""
        if tally.effective < self.ess:
            ratio = self.ess / max(tally.effective, 1)
        else:
            ratio = self.ess / 4 / tally.tail_effective.min()
            if tally.effective < 4 * self.ess:  # a heavy-tailed parameter may have no width
                ratio = max(ratio, min(self.ess / 4 / tally.width_effective, 2))
        return 0 if ratio <= 1 else math.ceil(tally.draws * min(1.02 * ratio - 1, 5))

    def _needs_refit(self, state: State) -> bool:
        """Whether the draws so far are better spent on a new proposal than kept."""
        tally = state.tally
        if tally.effective < 2:
            return True
        enough = tally.effective >= self.ess
        flawed = enough and (tally.heavy_tailed or tally.tail_effective.min() < self.ess / 8)
        if flawed and state.repairs < _MOST_REPAIRS:
            state.repairs += 1
            return True
        # Adapt until that has cost about as much as finishing with this proposal would.
        remaining = tally.draws * (self.ess / tally.effective - 1)
        poor = tally.effective < _GOOD_EFFICIENCY * len(tally.points)
        return poor and remaining > 1.5 * state.drawn_at_one

    def _adapt(self, state: State, target: Target, rng: np.random.Generator) -> int:
        """Move the tally into the pool, raise β and fit a new proposal. Gives the draws to make."""
        size, thrift = len(state.names), state.thrift
        efficiency = state.tally.efficiency(state.beta)
        components = len(state.proposal.shapes[0].mixture) if state.fits else 1
        if state.beta == 1 and not state.unexplored:
            state.effort *= 1.5
        elif state.fits:
            state.effort = max(state.effort * (1.25 if efficiency < 0.3 else 0.9), 1.0)
        state.effort = min(state.effort, 16.0)
        needed = min(state.effort * _needed(thrift, size, components), _LARGEST_BATCH / size / 8)

        _absorb(state, target)
        previous, state.beta = state.beta, state.pool.next_beta(state.beta, needed)
        if state.fits and previous < 0.7:
            state.broader = state.proposal.shapes[0]
        pool = state.pool = state.pool.pruned(state.beta)
        last = state.beta == 1
        points = training_set(
            pool.x, pool.log_weights(state.beta), pool.groups, int(6 * needed), rng
        )
        rounds = 3 if efficiency < 0.3 else 1 if efficiency < 0.6 or last else 0
        shape = fit_shape(points, target.prior.bounds, rng, rounds, even=0.3 if last else 1.0)
        strays = seeds.outliers(pool, state.beta, most=8)
        if previous < 1:
            state.starts += _starts(points, 32, rng)
        parts = [(seeds.around_points(shape, strays), 0.1)] if strays.size else []
        if last:
            parts += _scout(state, shape, strays, points, target, rng)
        spare = [(state.broader, 0.08)] if last and state.broader else []
        parts = [(shape, 0.99 - sum(share for _, share in parts + spare)), *parts, *spare]
        shapes, shares = zip(*parts, strict=True)
        state.proposal = Proposal(shapes, shares, len(spare))
        state.fits += 1
        return int(thrift.surplus * needed / min(max(efficiency, 0.1) / 0.7, 1.0))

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
            peaks=state.peaks.x,
            diagnostics={
                "pareto_k": tally.pareto_k,
                "tail_effective_samples": float(tally.tail_effective.min()),
                "largest_weight": float(tally.weights.max()),
            },
        )

    def _problems(self, state: State) -> list[str]:
        tally = state.tally
        more = "Raise max_calls, narrow the priors, or sample what the data measure directly."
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
        if state.unexplored:
            problems.append(
                "New modes were still being found when the search ended. Narrow the priors, or "
                "remove a symmetry with a cut."
            )
        return problems


def _needed(thrift: Thrift, size: int, components: int) -> float:
    """The effective points that a fit should have."""
    numbers = clustering.component_size(size) * (components + 2)
    return max(thrift.fewest_points, thrift.points_a_number * numbers)


def _as_pool(tally: Tally, target: Target) -> Pool:
    points = tally.points
    return Pool(
        points.x.T,
        target.prior.log_density(points.x),
        points.log_prior,
        points.log_likelihood,
        tally.log_proposal + math.log(tally.draws),
        tally.groups,
    )


def _absorb(state: State, target: Target) -> None:
    """Add the tally to the pool, and each one's proposals to the coverage of the other."""
    old, new, draws = state.pool, _as_pool(state.tally, target), state.tally.draws
    if state.proposal.shapes:
        log_density, groups = state.proposal.locate(old.x, old.log_base)
        coverage = np.logaddexp(old.log_coverage, log_density + math.log(draws))
        old = replace(old, log_coverage=coverage, groups=groups)
        coverage = np.logaddexp(new.log_coverage, new.log_base + math.log(state.prior_count))
        for proposal, count in state.history:
            log_density = proposal.locate(new.x, new.log_base)[0]
            coverage = np.logaddexp(coverage, log_density + math.log(count))
        new = replace(new, log_coverage=coverage)
        state.history = [*state.history, (state.proposal, draws)][-_WINDOW:]
    else:
        state.prior_count = draws
    state.pool = old + new


def _starts(points: TrainingSet, count: int, rng: np.random.Generator) -> Peaks:
    """Points to climb from, each with the covariance of its group."""
    loads = clustering.viable(points.loads, len(points.x))
    rows = resample(points.weights, count, rng)
    factors = clustering.moments(points.x, loads).factors[loads[:, rows].argmax(axis=0)]
    return Peaks(points.x.T[rows], np.zeros(count), factors)


def _scout(
    state: State,
    shape: Shape,
    strays: Floats,
    points: TrainingSet,
    target: Target,
    rng: np.random.Generator,
) -> list[tuple[Shape, float]]:
    """Climb to peaks, and give a shape, with its share, for those that the main one misses."""
    size = len(state.names)
    starts = _starts(points, 4 + strays.shape[1], rng)
    starts.x[4:] = strays.T
    if state.unexplored and state.scoutings < _MOST_SCOUTINGS:
        count = max(state.thrift.scout_calls // (30 * size + 75), 8) * 2**state.scoutings
        # The hottest points are the likeliest to lie in the basin of a mode that was lost.
        odds = 1 / (np.arange(len(state.starts)) + 64)
        starts += state.starts[np.unique(resample(odds, count, rng))]
        state.scoutings += 1
    known = seeds.uncovered(state.peaks, shape, state.pool, target.prior)[1].sum()
    state.peaks = (
        state.peaks + climb(target, starts.x, starts.factors, 0.02, 30 + 2 * size)
    ).distinct()
    missed, masses = seeds.uncovered(state.peaks, shape, state.pool, target.prior)
    state.unexplored = masses.sum() - known > 0.005
    if not len(missed):
        return []
    share = float(np.clip(masses.sum() / (1 + masses.sum()), 0.02, 0.5))
    return [(seeds.around_peaks(missed, masses), share)]
