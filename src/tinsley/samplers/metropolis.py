"""Random-walk Metropolis, with many chains in lock-step.

Burn-in learns coordinates in which the posterior is near a unit Gaussian, and a step length. Both
are then frozen, and only the steps after that are kept. Fast parameters get extra steps of their
own, which reuse the slow theories' results.
"""

import math
from dataclasses import dataclass, field

import numpy as np

from tinsley.arrays import Floats, Indices, Mask
from tinsley.model.evaluation import Evaluation
from tinsley.model.target import Target
from tinsley.posterior.posterior import Estimate
from tinsley.samplers.base import Draws, Progress, TooEarly
from tinsley.samplers.bridge import bridge_evidence
from tinsley.samplers.climbing import Peaks
from tinsley.samplers.maximising import restarts
from tinsley.samplers.mixing import Mixing, blocks_of
from tinsley.samplers.pilot import Pilot, run_pilot
from tinsley.samplers.proposals.affine import Affine, safe_cholesky
from tinsley.samplers.proposals.fitting import fit_to_draws
from tinsley.samplers.proposals.proposal import Map, forward, inverse
from tinsley.stats.weights import mean_and_covariance, normalised, resample

_CHUNK = 500  # cycles between reports
_PATIENCE = 40  # times the calls that a Gaussian would need
_LARGEST_TRACE = 25_000_000  # numbers


@dataclass(eq=False)
class Move:
    """A kind of step: of every parameter if `factor` is None, or else x + factor z."""

    size: int
    repeats: int = 1
    columns: Indices | None = None
    factor: Floats | None = None
    scale: float = 1.0

    @property
    def best_acceptance(self) -> float:
        """From 0.44 in one dimension towards 0.234 (Gelman, Roberts & Gilks 1996)."""
        return 0.234 + 0.206 / self.size


@dataclass(eq=False)
class State:
    """The chains, their proposal and their record."""

    names: tuple[str, ...]
    pilot: Pilot | None
    prior_draws: Evaluation
    peaks: Peaks | None
    current: Evaluation
    maps: tuple[Map, ...]
    moves: list[Move]
    windows: list[int]
    """The lengths of the burn-in's windows that are still to come."""
    goal: int
    """The cycles to keep before the next test."""
    visited: list[Evaluation] = field(default_factory=list)
    changes: list[Mask] = field(default_factory=list)
    """For each kept cycle, the chains that moved; `visited` has where to."""
    mixing: Mixing | None = None
    log_evidence: Estimate | None = None


@dataclass(frozen=True, eq=False)
class Metropolis:
    """With `factor`, the Cholesky factor of a starting covariance, no annealing is needed."""

    ess: float
    max_calls: int | None = None
    factor: Floats | None = None

    def start(self, target: Target, rng: np.random.Generator) -> State:
        # R − 1 < 0.01 takes over 100 effective samples in each chain.
        size, chains = len(target.prior.names), int(np.clip(self.ess // 180, 8, 128))
        window = 40 + 12 * size
        peaks: Peaks | None
        if self.factor is None:
            pilot = run_pilot(target, rng, self.max_calls)
            prior_draws, peaks, maps = pilot.draws.prior_draws, pilot.draws.peaks, pilot.maps
            current, windows = target.evaluate(pilot.dispersed(chains, rng)), [window] * 2
            known = pilot.draws.points.x, pilot.draws.weights
            covariance = mean_and_covariance(*known)[1]
        else:
            found, prior_draws = restarts(target, rng, self.factor)
            pilot, peaks, covariance = None, found.distinct(), self.factor @ self.factor.T
            current = _around(peaks, self.factor, chains, target, rng)
            maps = (Affine.of(peaks.x[0], self.factor),)
            longest = max(window, 1500 * size // chains)
            windows = [longest // 4, longest // 2, longest, longest, window]
        moves = [Move(size), *_fast_moves(target, covariance)]
        if len(moves) > 1:
            current = target.evaluate(current.x, reuse=current)
        goal = int(1.5 * size * self.ess / chains) + 50
        return State(
            target.prior.names, pilot, prior_draws, peaks, current, maps, moves, windows, goal
        )

    def step(
        self, state: State, target: Target, rng: np.random.Generator
    ) -> tuple[State, Progress]:
        with np.errstate(all="ignore"):
            if state.windows:
                self._burn_in(state, target, rng)
                return state, Progress("burning in")
            size, chains = len(state.names), len(state.current)
            cost = chains * sum(move.repeats for move in state.moves)
            budget = self.max_calls or _PATIENCE * 3 * size * max(self.ess, 2000) * cost // chains
            most = int(min(budget // cost, _LARGEST_TRACE * _stride(size) // (chains * size)))
            state.goal = max(min(state.goal, most), 16 * _stride(size))
            visited = []
            for _ in range(min(_CHUNK, state.goal - len(state.changes))):
                moved = _cycle(state, target, rng) | (not state.changes)
                state.changes.append(moved)
                visited.append(state.current.without_kept()[moved])
            state.visited += [Evaluation.join(visited)] if visited else []
            cycles = len(state.changes)
            if cycles < state.goal:
                # A random walk in d dimensions forgets in about 3d steps, until more is known.
                gained = (
                    cycles * chains / (3 * size)
                    if state.mixing is None
                    else state.mixing.bulk.min()
                )
                activity = (
                    f"sampling, step {cycles:,} of about {state.goal:,}, ESS about {gained:.0f}"
                )
                return state, Progress(activity, calls_left=(state.goal - cycles) * cost)

            points, rows = _trace(state)
            rows = rows[:, :: _stride(size)]
            mixing = state.mixing = Mixing.of(state.names, points.x[rows], multivariate=True)
            shortfall = mixing.shortfall(self.ess)
            if shortfall > 1 and cycles < most and not (mixing.apart and cycles > 400 * size):
                state.goal = math.ceil(cycles * min(max(1.05 * shortfall, 1.15), 3))
                return state, Progress(f"sampling, ESS {mixing.bulk.min():.0f} of {self.ess:.0f}")
            if not mixing.frozen:
                chain = points.x[rows], points.log_posterior[rows]
                state.log_evidence = bridge_evidence(target, *chain, mixing.bulk.min(), rng)
        return state, Progress("finished", done=True)

    def _burn_in(self, state: State, target: Target, rng: np.random.Generator) -> None:
        length, history = state.windows.pop(0), []
        for cycle in range(length):
            _cycle(state, target, rng, gain=1 / (1 + cycle / 10))
            history.append(state.current.x)
        if state.pilot is None and state.windows:
            x = np.concatenate(history[length // 3 :: 2 * len(state.names)])
            if np.ptp(x, axis=0).all():
                state.maps = fit_to_draws(x.T, target.prior.bounds, rng).maps
                state.moves = [
                    Move(len(state.names)),
                    *_fast_moves(target, np.atleast_2d(np.cov(x.T))),
                ]

    def finish(self, state: State) -> Draws:
        if len(state.changes) < 16 * (stride := _stride(len(state.names))):
            raise TooEarly
        points, rows = _trace(state)
        chains, cycles = rows.shape
        state.mixing = state.mixing or Mixing.of(state.names, points.x[rows[:, ::stride]], True)
        step, chain = np.nonzero(state.changes)
        order = np.argsort(chain, kind="stable")
        problems = state.mixing.problems(self.ess)
        if state.pilot and state.log_evidence and not problems:
            problems = state.pilot.objections(state.log_evidence)
        return Draws(
            points=points[order],
            weights=np.bincount(rows.ravel())[order] / rows.size,
            weight_kind="repeats",
            effective_samples=float(state.mixing.bulk.min()),
            log_evidence=state.log_evidence,
            problems=tuple(problems),
            prior_draws=state.prior_draws,
            peaks=state.peaks,
            chains=chain[order],
            blocks=blocks_of(chain, step, chains, cycles)[order],
            diagnostics=state.mixing.diagnostics()
            | {"chains": chains, "steps": cycles, "acceptance": len(points) / rows.size},
        )


def _stride(size: int) -> int:
    """A random walk forgets in about 3d steps, so diagnostics lose nothing by skipping some."""
    return max(size // 3, 1)


def _trace(state: State) -> tuple[Evaluation, Indices]:
    """Every point visited, and the row of each chain at each cycle: shape (chains, cycles)."""
    state.visited = [Evaluation.join(state.visited)]
    changes = np.array(state.changes)
    rows = np.where(changes, np.cumsum(changes).reshape(changes.shape) - 1, 0)
    return state.visited[0], np.maximum.accumulate(rows, axis=0).T


def _around(
    peaks: Peaks, factor: Floats, chains: int, target: Target, rng: np.random.Generator
) -> Evaluation:
    """Starts at twice the posterior's width from the peaks, with even a light peak taken."""
    centres = peaks.x[resample(normalised(0.3 * peaks.heights), chains, rng)]
    spread = target.evaluate(centres + 2 * rng.standard_normal(centres.shape) @ factor.T)
    return spread.where(spread.log_posterior > -np.inf, target.evaluate(centres))


def _fast_moves(target: Target, covariance: Floats) -> list[Move]:
    """For each fast block, steps with its covariance at fixed values of the slower parameters."""
    moves = []
    for block in target.blocks[1:]:
        fast = np.array(block.columns)
        order = np.concatenate([np.setdiff1d(np.arange(len(covariance)), fast), fast])
        factor = safe_cholesky(covariance[order][:, order])[-len(fast) :, -len(fast) :]
        # The oversampling of Lewis (2013): a power of the gain in speed.
        repeats = min(round((target.blocks[0].cost / block.cost) ** 0.4), 4 * len(fast))
        moves.append(Move(len(fast), repeats, fast, factor))
    return moves


def _cycle(state: State, target: Target, rng: np.random.Generator, gain: float = 0.0) -> Mask:
    """Each move in turn, tuned by `gain` towards its best acceptance. Gives who has moved."""
    chains = len(state.current)
    moved = np.zeros(chains, dtype=bool)
    for move in state.moves:
        for _ in range(move.repeats):
            here = state.current
            jump = rng.standard_normal((move.size, chains)) * move.scale * 2.38 / move.size**0.5
            if move.factor is None:
                y, log_slope = forward(state.maps, here.x.T)
                x = inverse(state.maps, y + jump).T
                log_ratio = log_slope - forward(state.maps, x.T)[1]
            else:
                x, log_ratio = here.x.copy(), np.zeros(chains)
                x[:, move.columns] += (move.factor @ jump).T
            there = target.evaluate(x, reuse=here if len(state.moves) > 1 else None)
            log_ratio += there.log_posterior - here.log_posterior
            accepted = log_ratio > -rng.exponential(size=chains)
            state.current = there.where(accepted, here)
            move.scale *= math.exp(gain * (accepted.mean() - move.best_acceptance))
            moved |= accepted
    return moved
