"""A test of a finished sample that does not rely on the proposal: short random walks from it.

Metropolis steps leave the true posterior as it is. If the sample is of that posterior, the walkers
meet no larger weights than the sample has; if they do, mass lies next to it that it misses.
"""

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.target import Target
from tinsley.samplers.auto.tally import HEAVY_TAILED, Tally
from tinsley.samplers.proposals.proposal import Proposal, forward, inverse
from tinsley.stats.weights import resample

_STEPS = 4
_MOST_DOUBLINGS = 4
_FAR = 4.0  # a squared distance, in σ, along one parameter
_SURPRISE = 30.0  # times a typical weight
TOLERATED_SHARE = 0.0004


def escapes(
    target: Target,
    proposal: Proposal,
    tally: Tally,
    walkers: int,
    doubt: int,
    rng: np.random.Generator,
) -> Floats:
    """Where walkers met a surprising weight, of shape (k, d); no rows if few enough did.

    Each unit of `doubt` doubles the length of the walks.
    """
    # The proposal gives out near heavy points and in the far tails, so more walkers start there,
    # and each counts for less. Mass far out counts for more, since it moves the widths.
    remoteness = np.maximum(tally.squared_scores.max(axis=1) / _FAR, 1)
    tilt = (
        np.minimum(tally.weights * tally.effective, 10) ** 2 + np.minimum(remoteness, 10) ** 2 - 0.7
    )
    if (tally.weights @ tally.squared_scores**2).max() > HEAVY_TAILED:
        walkers = max(walkers, 1500)
    rows = resample(tally.weights * tilt, walkers, rng)
    shares = remoteness[rows] / tilt[rows] / (1 / tilt[rows]).sum()
    x, log_posterior = tally.points.x[rows], tally.points.log_posterior[rows]
    typical = tally.log_weights.max() - np.log(tally.weights.max() * tally.effective)
    surprising = max(typical + np.log(_SURPRISE), tally.log_weights.max() + np.log(2))
    order = np.argsort(tally.groups, kind="stable")
    cumulative = np.cumsum(tally.weights[order])
    masses = np.bincount(tally.groups, tally.weights)
    first, mass = (np.cumsum(masses) - masses)[tally.groups[rows]], masses[tally.groups[rows]]
    visited, heights = [], []
    for step in range(_STEPS << min(doubt, _MOST_DOUBLINGS)):
        # The difference of two samples of a walker's own group follows the local shape.
        picks = np.searchsorted(cumulative[:-1], first + mass * rng.random((2, walkers)))
        # On a sheet that only a fine bend flattens, any straight step falls off.
        maps = proposal.shapes[0].maps if step % 2 and proposal.shapes[0].fine else ()
        one, other = (forward(maps, tally.points.x[rows].T)[0] for rows in order[picks])
        scales = 10 ** rng.uniform(-1, 0.3, (walkers, 1)) / np.sqrt(x.shape[1])
        y, log_slope = forward(maps, x.T)
        trial = inverse(maps, y + scales.T * (one - other)).T
        tried = target.evaluate(trial).log_posterior
        gain = tried - log_posterior + (log_slope - forward(maps, trial.T)[1])
        accepted = gain > -rng.exponential(size=walkers)
        x = np.where(accepted[:, None], trial, x)
        log_posterior = np.where(accepted, tried, log_posterior)
        visited.append(x)
        heights.append(log_posterior)
    path = np.concatenate(visited)
    log_weights = (
        np.concatenate(heights) - proposal.locate(path.T, target.prior.log_density(path))[0]
    )
    log_weights = log_weights.reshape(-1, walkers)
    escaped = np.flatnonzero(log_weights.max(axis=0) > surprising)
    # The time that they spend there, late in the walk, is a lower limit on the missing mass.
    missing = (log_weights[len(visited) // 2 :] > surprising).mean(axis=0) @ shares
    if len(escaped) < 3 or missing < TOLERATED_SHARE:
        return path[:0]
    return np.array(visited)[log_weights.argmax(axis=0)[escaped], escaped]
