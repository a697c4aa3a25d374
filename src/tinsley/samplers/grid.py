"""Quadrature on a lattice, for a few parameters.

The lattice lies in the coordinates that a pilot run found, so it follows a narrow or curved
posterior. It is turned, so that no two nodes share a value of any parameter and quantiles are
smooth. Several shifted copies give the error, and it is refined until that is small.
"""

import math
from collections.abc import Iterator
from dataclasses import dataclass, field

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.errors import InputError
from tinsley.model.evaluation import Evaluation
from tinsley.model.target import Target
from tinsley.posterior.posterior import Estimate
from tinsley.samplers.base import Draws, Progress, TooEarly
from tinsley.samplers.pilot import Pilot, run_pilot
from tinsley.samplers.proposals.proposal import forward, inverse
from tinsley.stats.special import log_sum_exp
from tinsley.stats.weights import block_error, effective_size, normalised

MOST_PARAMETERS = 4
MOST_NODES = 30_000_000
_COPIES = 8
_TOLERANCE = 0.003  # in ln Z, and for each mean in units of its width
_RIM, _RIM_MASS = 0.9, 2e-5
_NEGLIGIBLE = 14.0  # in ln weight, below a typical node's: such a node is dropped
_SLAB = 200_000


def check_size(target: Target) -> None:
    """Refuse a model with too many parameters for a grid."""
    if (size := len(target.prior.names)) > MOST_PARAMETERS:
        raise InputError(
            f"a grid takes at most {MOST_PARAMETERS} free parameters, and this model has {size}. "
            "Use the method auto.",
            about="method",
        )


@dataclass(eq=False)
class State:
    """The finest lattice so far, and the plan for the next."""

    pilot: Pilot
    radius: float
    nodes: float
    spent: int = 0
    points: Evaluation | None = None
    log_weights: Floats = field(default_factory=lambda: np.empty(0))
    copies: Indices = field(default_factory=lambda: np.empty(0, dtype=np.intp))
    evidence_error: float = math.inf
    error: float = math.inf
    rim_mass: float = 1.0


@dataclass(frozen=True)
class Grid:
    """Refines until the nodes are worth `ess` samples, or `max_calls` of them are spent."""

    ess: float
    max_calls: int | None = None

    def start(self, target: Target, rng: np.random.Generator) -> State:
        size = len(target.prior.names)
        pilot = run_pilot(target, rng, self.max_calls)
        weights = pilot.draws.weights
        y = forward(pilot.maps, pilot.draws.points.x[weights > 0.01 / len(weights)].T)[0]
        radius = max(1.15 * float(np.linalg.norm(y, axis=0).max()), 6.0)
        return State(pilot, radius, min(2000.0 * 2**size, self.max_calls or math.inf))

    def step(
        self, state: State, target: Target, rng: np.random.Generator
    ) -> tuple[State, Progress]:
        with np.errstate(all="ignore"):
            _integrate(state, target, rng)
        size = len(target.prior.names)
        effective = effective_size(normalised(state.log_weights))
        growth = max(1.1 * self.ess / effective, 3.0 if state.error > _TOLERANCE else 1.0)
        if state.rim_mass > _RIM_MASS:
            state.radius *= 1.4
            growth = 1.4**size
        elif state.error <= _TOLERANCE and effective >= self.ess:
            return state, Progress("finished", done=True)
        left = min(self.max_calls or MOST_NODES, MOST_NODES) - state.spent
        if left < 1.2 * state.nodes:
            return state, Progress("out of budget", done=True)
        state.nodes = min(state.nodes * min(growth, 30), left)
        return state, Progress(f"refining to {state.nodes:,.0f} nodes", calls_left=state.nodes)

    def finish(self, state: State) -> Draws:
        if state.points is None:
            raise TooEarly
        weights, blocks = normalised(state.log_weights), state.copies
        log_evidence = Estimate(float(log_sum_exp(state.log_weights)), state.evidence_error)
        problems = []
        if (
            state.error > _TOLERANCE
            or state.rim_mass > _RIM_MASS
            or effective_size(weights) < self.ess
        ):
            problems.append(
                f"The grid does not resolve the posterior, or all its tails, with {state.spent:,} "
                f"nodes (the limit is max_calls, and at most {MOST_NODES:,}). Use the method auto."
            )
        return Draws(
            points=state.points,
            weights=weights,
            weight_kind="quadrature",
            effective_samples=effective_size(weights),
            log_evidence=log_evidence,
            problems=(*state.pilot.objections(log_evidence), *problems),
            prior_draws=state.pilot.draws.prior_draws,
            peaks=state.pilot.draws.peaks,
            blocks=blocks,
            diagnostics={"nodes": state.nodes, "rim_mass": state.rim_mass},
        )


def _integrate(state: State, target: Target, rng: np.random.Generator) -> None:
    """Evaluate the copies of one lattice, and measure how far they differ."""
    size, maps = len(target.prior.names), state.pilot.maps
    volume = math.pi ** (size / 2) / math.gamma(size / 2 + 1) * state.radius**size
    cell = volume * _COPIES / state.nodes
    assert state.pilot.draws.log_evidence
    floor = state.pilot.draws.log_evidence.value - math.log(state.nodes) - _NEGLIGIBLE
    parts, log_weights, copies, rims = [], [], [], []
    for copy in range(_COPIES):
        for y in _lattice(size, cell ** (1 / size), state.radius, rng):
            points = target.evaluate(inverse(maps, y).T)
            logs = points.log_posterior - forward(maps, points.x.T)[1] + math.log(cell / _COPIES)
            kept = np.flatnonzero(logs > min(floor, np.nanmax(logs, initial=-np.inf) - 1))
            parts.append(points[kept])
            log_weights.append(logs[kept])
            copies.append(np.full(len(kept), copy))
            rims.append(np.linalg.norm(y[:, kept], axis=0) > _RIM * state.radius)
            state.spent += len(points)
    state.points, state.copies = Evaluation.join(parts), np.concatenate(copies)
    state.log_weights = np.concatenate(log_weights)
    if not len(state.points):
        raise InputError("no node of the grid is allowed. Use the method auto.", about="method")
    weights, blocks = normalised(state.log_weights), state.copies
    state.rim_mass = float(weights[np.concatenate(rims)].sum())
    centred = state.points.x - weights @ state.points.x
    white = centred / np.sqrt(weights @ centred**2 + 1e-300)
    errors = [block_error(weights * column, blocks) for column in (*white.T, *(white.T**2 - 1) / 2)]
    shares = np.bincount(blocks, weights, _COPIES).astype(float)
    state.evidence_error = block_error(shares - 1 / _COPIES, np.arange(_COPIES))
    state.error = max(*errors, state.evidence_error)


def _lattice(
    size: int, spacing: float, radius: float, rng: np.random.Generator
) -> Iterator[Floats]:
    """The nodes of a turned and shifted cubic lattice that lie in a ball, a slab at a time."""
    side = 2 * math.ceil(radius / spacing) + 1
    turn = np.linalg.qr(rng.standard_normal((size, size)))[0]
    corner = rng.random((size, 1)) - side / 2
    for start in range(0, side**size, _SLAB):
        indices = np.unravel_index(np.arange(start, min(start + _SLAB, side**size)), (side,) * size)
        y = spacing * (np.array(indices) + corner)
        inside = np.einsum("dn,dn->n", y, y) < radius**2
        if inside.any():
            yield turn @ y[:, inside]
