"""Convergence diagnostics of Markov chains, after Vehtari et al. (2021).

Draws of one quantity have shape (chains, steps).
"""

import math
from collections.abc import Sequence

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.stats.weights import TAIL_LEVELS, mean_and_covariance


def _split(draws: Floats) -> Floats:
    half = draws.shape[1] // 2
    return np.vstack([draws[:, :half], draws[:, -half:]])


def _normal_scores(draws: Floats) -> Floats:
    from scipy.special import ndtri

    _, which, counts = np.unique(draws, return_inverse=True, return_counts=True)
    ranks = np.cumsum(counts) - (counts - 1) / 2
    return ndtri((ranks - 3 / 8) / (draws.size + 1 / 4))[which].reshape(draws.shape)


def _variances(draws: Floats) -> tuple[float, float]:
    """The variance within chains, and the estimate of the whole that allows for their means."""
    steps = draws.shape[1]
    within = float(draws.var(axis=1, ddof=1).mean())
    return within, within * (steps - 1) / steps + float(draws.mean(axis=1).var(ddof=1))


def split_r_hat(draws: Floats) -> float:
    """Rank-normalised split R-hat, the worse of the bulk's and the folded draws'."""
    halves = _split(draws)
    pairs = [_variances(_normal_scores(x)) for x in (halves, np.abs(halves - np.median(halves)))]
    return max(math.sqrt(whole / within) if within else math.inf for within, whole in pairs)


def _effective(draws: Floats) -> float:
    """From the autocorrelation, summed by Geyer's initial monotone sequence."""
    steps = draws.shape[1]
    within, whole = _variances(draws)
    if not whole:
        return float(draws.size)
    spectrum = np.fft.rfft(draws - draws.mean(axis=1, keepdims=True), 1 << (2 * steps).bit_length())
    covariance = np.fft.irfft((np.abs(spectrum) ** 2).mean(axis=0))[:steps] / steps
    correlation = 1 - (within - covariance) / whole
    correlation[0] = 1.0
    pairs = correlation[: (steps - 1) // 2 * 2].reshape(-1, 2).sum(axis=1)
    end = int(np.argmax(pairs <= 0)) if (pairs <= 0).any() else len(pairs) - 1
    time = 2 * np.minimum.accumulate(pairs[:end]).sum() - 1 + max(correlation[2 * end], 0)
    return draws.size / max(float(time), 1 / math.log10(draws.size))


def bulk_ess(draws: Floats) -> float:
    """The effective sample size for the centre of the distribution."""
    return _effective(_normal_scores(_split(draws)))


def tail_ess(draws: Floats) -> float:
    """The smaller of those for the 2.5% and the 97.5% quantile."""
    return min(
        _effective(_split(1.0 * (draws <= mark))) for mark in np.quantile(draws, TAIL_LEVELS)
    )


def gelman_rubin(draws: Floats) -> float:
    """R − 1 of Brooks & Gelman (1998), as cosmologists quote it, for shape (chains, steps, d).

    It is the variance of the chains' means in the worst direction, in units of their own variance.
    """
    means = draws.mean(axis=1)
    centred = (draws - means[:, None]).reshape(-1, draws.shape[2])
    scales = centred.std(axis=0)
    if not scales.all():
        return math.inf
    within = np.linalg.qr(centred / scales).R / math.sqrt(len(centred) - len(draws))
    between = np.linalg.lstsq(np.transpose(within), ((means - means.mean(axis=0)) / scales).T)[0]
    return float(np.linalg.norm(between, 2) ** 2 / (len(draws) - 1))


def weighted_gelman_rubin(
    columns: Sequence[Floats], weights: Floats, chains: Indices, blocks: Indices
) -> tuple[float, float]:
    """R − 1 of weighted chains; and the smallest ESS, from the scatter of the blocks' means.

    Chains and blocks are runs of rows, and each block lies within one chain.
    """
    starts = np.flatnonzero(np.diff(blocks, prepend=-1))
    masses, means, scatter = np.add.reduceat(weights, starts), [], []
    for rows in map(slice, starts, [*starts[1:], None]):
        mean, covariance = mean_and_covariance(
            np.transpose([c[rows] for c in columns]), weights[rows]
        )
        means.append(mean)
        scatter.append(covariance)
    centred = np.array(means) - masses @ means
    whole = np.tensordot(masses, scatter, 1) + (centred.T * masses) @ centred
    errors = masses**2 @ centred**2 * len(masses) / max(len(masses) - 1, 1)
    size = float((np.diag(whole) / np.maximum(errors, 1e-300)).min())

    members = (chains[starts] == np.unique(chains[starts])[:, None]) * masses
    shares = members.sum(axis=1)
    if len(shares) < 2:
        return math.inf, size
    offsets = members @ centred / shares[:, None]
    scales = np.sqrt(np.diag(whole))
    within = (whole - (offsets.T * shares) @ offsets) / scales / scales[:, None]
    # A direction in which nothing varies, as with two copies of a column, is left out.
    variances, directions = np.linalg.eigh(whole / scales / scales[:, None])
    basis = directions[:, variances > 1e-9]
    between = (offsets - offsets.mean(axis=0)) / scales @ basis
    ratio = between @ np.linalg.solve(
        basis.T @ within @ basis + 1e-14 * np.eye(basis.shape[1]), between.T
    )
    return float(np.linalg.eigvalsh(ratio)[-1] / (len(shares) - 1)), size
