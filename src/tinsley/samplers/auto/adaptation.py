"""One round of learning: pool the draws, raise β, and make the next proposal."""

import math
from dataclasses import replace

import numpy as np

from tinsley.model.target import Target
from tinsley.samplers.auto import modes, seeds, shortcut
from tinsley.samplers.auto.pool import Pool
from tinsley.samplers.auto.scouting import Survey
from tinsley.samplers.auto.state import State
from tinsley.samplers.auto.tally import HEAVY_TAILED, Tally
from tinsley.samplers.climbing import heights_of
from tinsley.samplers.proposals.bend import FINE_UP_TO, Bend
from tinsley.samplers.proposals.fitting import (
    FINE,
    TURNED,
    USUAL,
    fit_shape,
    recipe_of,
    training_set,
)
from tinsley.samplers.proposals.proposal import Proposal, Shape
from tinsley.stats.special import log_sum_exp
from tinsley.stats.weights import normalised, nth_largest

LARGEST_BATCH = 4_000_000  # numbers, not points
_WINDOW = 2  # earlier proposals that still count towards a new point's coverage
_POOR = 0.2  # effective samples a call
_MOST_EFFORT = 16.0
_MOST_STRAYS = 8
_SURVEY_SIZE = 8000
_PRIOR_SHARE = 0.01
_RIVAL_SHARE = 0.2
_INSURANCE = 0.05  # the share of the final draws for each kind; twice that while annealing


def adapt(state: State, target: Target, rng: np.random.Generator) -> float:
    """Replace the proposal, and say how many draws would let the next round advance."""
    size, tally = len(state.names), state.tally
    per_draw = tally.efficiency(state.beta)
    per_call = per_draw * tally.draws / len(tally.points)
    if state.beta == 1 and not state.new_mode:
        state.effort *= 1.5
    elif state.fits:
        state.effort *= 1.25 if per_call < _POOR / 2 else 0.85
    state.effort = min(max(state.effort, 1.0), _MOST_EFFORT)
    components = len(state.proposal.shapes[0].mixture) if state.fits else 1
    needed = min(state.effort * state.thrift.needed(size, components), LARGEST_BATCH / size / 8)

    survey = _survey(tally, state.beta, target, rng)
    if state.beta < 1:
        state.surveys.append(survey)
    if state.fits and state.beta < 0.7:
        state.broader = state.proposal.shapes[0]
    _absorb(state, target)
    rival = None
    if shortcut.is_due(state, target) and (found := shortcut.attempt(state, target, rng)):
        state.proposal, state.tally = found
        _absorb(state, target)
        state.beta, shape = 1.0, state.proposal.shapes[0]
        state.broader = shortcut.gaussian_shape(state.peaks, 1 + 1.5 / size**0.5)
        per_call = per_draw = state.tally.efficiency(1.0)
    else:
        before, state.beta = state.beta, state.pool.next_beta(state.beta, needed)
        state.struggles += state.effort == _MOST_EFFORT and state.beta < 1.02 * before
        state.pool = state.pool.pruned(state.beta)
        shape, rival = _fitted(state, needed, per_call, target, rng)
    state.proposal = _insured(state, shape, rival, survey, per_call, target, rng)
    state.fits += 1
    return max(
        state.thrift.surplus * needed / min(max(per_draw, 0.15) / 0.6, 1.0),
        state.thrift.fewest_draws,
    )


def _fitted(
    state: State, needed: float, efficiency: float, target: Target, rng: np.random.Generator
) -> tuple[Shape, Shape | None]:
    """A shape for the pool, with more effort if the last was inefficient; and any rival to it."""
    pool, last, bounds = state.pool, state.beta == 1, target.prior.bounds
    points = training_set(pool.x, pool.log_weights(state.beta), pool.groups, int(3 * needed), rng)
    poor = efficiency < _POOR
    rounds = 2 if poor else 1 if efficiency < (0.7 if last else 0.5) else 0
    # Trying every kind of map is the dearest part of a fit, so one that works is kept a while.
    works = efficiency > 0.7 or (efficiency > 0.3 and not last and state.fits % 3 != 1)
    recipes = [recipe_of(state.proposal.shapes[0])] if state.fits else []
    if not (recipes and works):
        turned = len(bounds) > 1 and (poor or any(r[:1] == TURNED[:1] for r in recipes))
        fine = FINE if state.fits and _is_thin(state.proposal.shapes[0], efficiency) else ()
        recipes = [*USUAL, *[TURNED] * turned, *fine]
    shape = fit_shape(points, bounds, rng, rounds, 0.3 if last else 1.0, recipes)
    if not poor or shape.bent or len(shape.mixture) == 1:
        return shape, None
    # Many components can fit the points as well as a bend does, but cannot see past them.
    rival = fit_shape(replace(points, groups=0 * points.groups), bounds, rng, 0, 0.0, [(Bend,)])
    return shape, rival if rival.bent else None


def _is_thin(shape: Shape, efficiency: float) -> bool:
    """Whether this bent shape shows a sheet too thin for a plain bend to flatten."""
    tiled = shape.bent and len(shape.mixture) > 1 and efficiency < 0.35
    return shape.fine or (tiled and shape.mixture.means.shape[1] <= FINE_UP_TO)


def _insured(
    state: State,
    shape: Shape,
    rival: Shape | None,
    survey: Survey,
    efficiency: float,
    target: Target,
    rng: np.random.Generator,
) -> Proposal:
    """The fitted shape, with small shares for whatever it may miss."""
    last = state.beta == 1
    share = _INSURANCE if last else 2 * _INSURANCE
    strays = np.vstack(
        [seeds.outliers(state.pool, state.beta, _MOST_STRAYS), state.escaped[:_MOST_STRAYS]]
    )
    state.escaped = strays[:0]
    parts = [(seeds.around_points(shape, strays), share)] if len(strays) else []
    if rival:
        parts.append((rival, _RIVAL_SHARE))
    if last:
        parts += modes.scout(state, shape, survey, strays, target, rng)
    spare = [(state.broader, share)] if last and state.broader else []
    if last and state.pool.kurtosis() > HEAVY_TAILED:
        spare.append((seeds.spokes(rival or shape), 3 * share))
    elif len(strays) or efficiency < 0.5 or (last and shape.bent):
        spare.append((seeds.spokes(rival or shape), share))
    rest = 1 - _PRIOR_SHARE - sum(part for _, part in parts + spare)
    shapes, shares = zip((shape, rest), *parts, *spare, strict=True)
    return Proposal(shapes, shares, len(spare))


def as_pool(tally: Tally, target: Target) -> Pool:
    """The draws of one proposal as a pool."""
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
    old, new, draws = state.pool, as_pool(state.tally, target), state.tally.draws
    log_density, groups = state.proposal.locate(old.x, old.log_base)
    coverage = np.logaddexp(old.log_coverage, log_density + math.log(draws))
    old = replace(old, log_coverage=coverage, groups=groups)
    terms = [proposal.locate(new.x, new.log_base)[0] + math.log(n) for proposal, n in state.history]
    state.pool = old + replace(new, log_coverage=log_sum_exp(np.array([new.log_coverage, *terms])))
    state.history.append((state.proposal, draws))
    del state.history[1:-_WINDOW]


def _survey(tally: Tally, beta: float, target: Target, rng: np.random.Generator) -> Survey:
    rows = rng.permutation(len(tally.points))[:_SURVEY_SIZE]
    points = tally.points[rows]
    heights = heights_of(points, target.prior)
    weights = normalised(points.log_prior + beta * points.log_likelihood - tally.log_proposal[rows])
    tamed = np.minimum(weights, nth_largest(weights, len(weights) // 10 + 1)) + 1e-300
    return Survey.of(points.x, heights, tally.groups[rows], tamed / tamed.max())
