"""Small additions to a proposal, where there is a sign of mass that it misses."""

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.parameters import JointPrior
from tinsley.samplers.auto.pool import Pool
from tinsley.samplers.climbing import Peaks
from tinsley.samplers.proposals.mixture import Mixture
from tinsley.samplers.proposals.proposal import Shape, forward
from tinsley.stats.special import LOG_2PI, log_sum_exp
from tinsley.stats.weights import normalised

_OUTLIER = 10.0  # times a typical weight
_MOST_SEEDS = 64
# The Gaussian estimate of a peak's mass is rough, so far lighter peaks than could matter are kept.
_LIGHTEST_PEAK = 1e-6


def outliers(pool: Pool, beta: float, most: int) -> Floats:
    """The points with weights far above the rest, of shape (d, k)."""
    weights = normalised(pool.log_weights(beta))
    rows = np.flatnonzero(weights * pool.support(beta) > _OUTLIER)
    return pool.x[:, rows[np.argsort(-weights[rows])[:most]]]


def around_points(shape: Shape, x: Floats) -> Shape:
    """A narrower copy, at each point, of the component that is nearest to it."""
    factors = 0.7 * shape.mixture.factors[shape.locate(x)[1]]
    shares = np.full(len(factors), 1 / len(factors))
    return Shape(shape.maps, Mixture(shares, forward(shape.maps, x)[0].T, factors))


def uncovered(peaks: Peaks, shape: Shape, pool: Pool, prior: JointPrior) -> tuple[Peaks, Floats]:
    """The peaks that stand far above the shape, and the mass of each relative to the pool's."""
    log_total = log_sum_exp(pool.log_weights(1.0))
    log_density = peaks.heights + prior.log_density(peaks.x, only_flat=True) - log_total
    log_volumes = np.log(np.einsum("kii->ki", peaks.factors)).sum(axis=1)
    log_masses = log_density + log_volumes + peaks.x.shape[1] * LOG_2PI / 2
    # The peak itself may be on an edge, which a warp sends to infinity; so look beside it.
    low, high = prior.bounds.T
    margin = 0.1 * np.minimum(np.linalg.norm(peaks.factors, axis=2), high - low)
    margin = np.minimum(margin, 0.1 * np.abs(np.einsum("kii->ki", peaks.factors)))
    beside = np.clip(peaks.x, low + margin, high - margin)
    missed = log_density - shape.locate(beside.T)[0] > np.log(_OUTLIER)
    rows = np.flatnonzero(missed & (log_masses > np.log(_LIGHTEST_PEAK)))
    rows = rows[np.argsort(-log_masses[rows])[:_MOST_SEEDS]]
    return peaks[rows], np.exp(np.minimum(log_masses[rows], 50))


def around_peaks(peaks: Peaks, masses: Floats) -> Shape:
    """A Gaussian at each peak."""
    shares = (masses / masses.sum() + 1 / len(masses)) / 2
    return Shape((), Mixture(shares, peaks.x, 1.2 * peaks.factors))
