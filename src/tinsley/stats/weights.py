"""Statistics of weighted samples, and of the weights themselves."""

import math

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Floats, Indices

TAIL_LEVELS = (0.025, 0.975)
"""The quantiles whose precision every method must test."""


def normalised(log_weights: Floats) -> Floats:
    """Weights that add up to one."""
    weights = np.exp(log_weights - log_weights.max())
    return weights / weights.sum()


def effective_size(weights: Floats) -> float:
    """Kish's effective number of independent weighted samples."""
    return float(weights.sum() ** 2 / (weights @ weights))


def nth_largest(values: Floats, rank: int) -> float:
    """The value of this rank from the top, or the smallest if there are fewer."""
    rank = min(rank, len(values))
    return float(np.partition(values, -rank)[-rank])


def tamed_size(log_weights: Floats) -> float:
    """The effective number of samples, were the five largest weights all equal to the fifth."""
    return effective_size(np.exp(np.clip(log_weights - nth_largest(log_weights, 5), -50, 0)))


def log_mean(log_weights: Floats) -> tuple[float, float]:
    """ln of the mean of independent weights, zeros included, and its standard error."""
    top = log_weights.max()
    if top == -np.inf:
        return -math.inf, math.inf
    weights = np.exp(log_weights - top)
    mean = weights.mean()
    return float(top + np.log(mean)), float(weights.std() / mean / math.sqrt(len(weights)))


def block_error(terms: Floats, blocks: Indices | None) -> float:
    """The standard error of a sum of terms of zero mean, correlated only within blocks."""
    if blocks is None:
        return math.sqrt(terms @ terms)
    sums = np.bincount(blocks, terms)
    return math.sqrt(sums @ sums * len(sums) / max(len(sums) - 1, 1))


def mean_and_std(values: Floats, weights: Floats) -> tuple[float, float]:
    """The weighted mean and standard deviation."""
    # Measuring from a sample makes a constant column come out exact.
    offsets = values - values[0]
    mean = np.average(offsets, weights=weights)
    return float(values[0] + mean), math.sqrt(np.average((offsets - mean) ** 2, weights=weights))


def mean_and_covariance(points: Floats, weights: Floats) -> tuple[Floats, Floats]:
    """The weighted mean and covariance of rows."""
    share = weights / weights.sum()
    mean = share @ points
    centred = points - mean
    return mean, (centred.T * share) @ centred


def mean_turn(values: Floats, weights: Floats, low: float, high: float) -> float:
    """The circular mean of angles of period high − low, in periods from `low`: −0.5 to 0.5."""
    angle = np.angle(weights @ np.exp(2j * np.pi / (high - low) * (values - low)))
    return float(angle / (2 * np.pi))


def quantiles(values: Floats, weights: Floats, levels: ArrayLike) -> Floats:
    """The first sorted sample whose cumulative weight reaches each level."""
    order = np.argsort(values)
    cumulative = np.cumsum(weights[order])
    positions = np.searchsorted(cumulative, np.asarray(levels) * cumulative[-1])
    return values[order[np.minimum(positions, len(order) - 1)]]


def resample(weights: Floats, count: int, rng: np.random.Generator) -> Indices:
    """Indices drawn in proportion to the weights, by systematic resampling."""
    cumulative = np.cumsum(weights)
    marks = (np.arange(count) + rng.random()) / count * cumulative[-1]
    return np.minimum(np.searchsorted(cumulative, marks, side="right"), len(weights) - 1)


def pareto_k(weights: Floats) -> float:
    """Shape of the weights' upper tail; above 0.7, averages cannot be trusted.

    A generalised Pareto fit (Zhang & Stephens 2009) to the largest weights, with the tail length
    and the weak prior of Vehtari et al. (2024). Equal top weights have no tail and give −inf.
    """
    length = math.ceil(min(0.2 * len(weights), 3 * math.sqrt(len(weights))))
    if length < 5:
        return math.inf
    top = np.sort(np.partition(weights, -length - 1)[-length - 1 :])
    excess = top[1:] / top[-1] - top[0] / top[-1]
    excess = excess[excess > 1e-12]
    count = len(excess)
    if count < 5:
        return -math.inf if top[-1] < 2 * top[0] else math.inf
    points = 30 + int(math.sqrt(count))
    quartile = excess[int(count / 4 + 0.5) - 1]
    grid = 1 / excess[-1] + (1 - np.sqrt(points / (np.arange(points) + 0.5))) / (3 * quartile)
    grid = grid[grid != 0]
    shapes = np.log1p(-grid[:, None] * excess).mean(axis=1)
    theta = normalised(count * (np.log(-grid / shapes) - shapes - 1)) @ grid
    shape = np.log1p(-theta * excess).mean()
    return float((count * shape + 5) / (count + 10))
