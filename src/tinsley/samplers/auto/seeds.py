"""Small additions to a proposal, where there is a sign of mass that it misses."""

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.parameters import JointPrior
from tinsley.samplers.auto.pool import Pool
from tinsley.samplers.climbing import Peaks
from tinsley.samplers.proposals.bend import Bend
from tinsley.samplers.proposals.mixture import Mixture, Spokes
from tinsley.samplers.proposals.proposal import Proposal, Shape, forward
from tinsley.stats.weights import normalised

_OUTLIER = 10.0  # times a typical weight
_MOST_SEEDS = 256
# The Gaussian estimate of a peak's mass is rough, so far lighter peaks than could matter are kept.
_LIGHTEST_PEAK = 1e-6


def outliers(pool: Pool, beta: float, most: int) -> Floats:
    """The points with weights far above the rest, of shape (k, d)."""
    weights = normalised(pool.log_weights(beta))
    rows = np.flatnonzero(weights * pool.support(beta) > _OUTLIER)
    return pool.x.T[rows[np.argsort(-weights[rows])[:most]]]


def around_points(shape: Shape, x: Floats) -> Shape:
    """A narrower copy, at each point, of the component that is nearest to it."""
    factors = 0.7 * shape.mixture.factors[shape.locate(x.T)[1]]
    shares = np.full(len(factors), 1 / len(factors))
    return Shape(shape.maps, Mixture(shares, forward(shape.maps, x.T)[0].T, factors))


def spokes(shape: Shape) -> Shape:
    """Long single tails on the shape as a whole, whose maps end by whitening it."""
    size = shape.mixture.means.shape[1]
    odds = np.ones(size)
    for step in shape.maps:
        if isinstance(step, Bend):  # the ends of a ridge or a funnel lie along these axes
            odds += 2 * size * step.parents / max(step.parents.sum(), 1)
    centred = np.ones(1), np.zeros((1, size)), np.eye(size)[None]
    return Shape(shape.maps, Spokes(*centred, odds / odds.sum()))


def _log_density(x: Floats, heights: Floats, log_evidence: float, prior: JointPrior) -> Floats:
    return heights + prior.log_density(x, only_flat=True) - log_evidence


def log_weights(
    x: Floats, heights: Floats, proposal: Proposal, log_evidence: float, prior: JointPrior
) -> Floats:
    """ln of the posterior's density over the proposal's, at points of these heights."""
    return (
        _log_density(x, heights, log_evidence, prior)
        - proposal.locate(x.T, prior.log_density(x))[0]
    )


def masses(peaks: Peaks, log_evidence: float, prior: JointPrior) -> Floats:
    """Each peak's mass if it were Gaussian, in units of the evidence."""
    log_tops = _log_density(peaks.x, peaks.heights, log_evidence, prior)
    return np.exp(np.minimum(log_tops + peaks.log_volumes, 50))


def uncovered(
    peaks: Peaks, proposal: Proposal, log_evidence: float, prior: JointPrior
) -> tuple[Peaks, Floats]:
    """The peaks that stand far above a proposal, heaviest first, and their masses."""
    mass = masses(peaks, log_evidence, prior)
    # A peak may be on an edge, which a warp sends to infinity; so look beside it.
    logs = log_weights(peaks.beside(prior), peaks.heights, proposal, log_evidence, prior)
    rows = np.flatnonzero((logs > np.log(_OUTLIER)) & (mass > _LIGHTEST_PEAK))
    rows = rows[np.argsort(-mass[rows])[:_MOST_SEEDS]]
    return peaks[rows], mass[rows]


def around_peaks(peaks: Peaks, mass: Floats) -> Shape:
    """A Gaussian at each peak."""
    shares = (mass / mass.sum() + 1 / len(mass)) / 2
    return Shape((), Mixture(shares, peaks.x, 1.2 * peaks.factors))
