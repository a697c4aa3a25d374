"""The evidence from Markov chains, by bridge sampling (Meng & Wong 1996)."""

import math

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.target import Target
from tinsley.posterior.posterior import Estimate
from tinsley.samplers.proposals.fitting import fit_to_draws
from tinsley.samplers.proposals.proposal import Proposal
from tinsley.stats.special import log_sum_exp
from tinsley.stats.weights import block_error


def bridge_evidence(
    target: Target, x: Floats, log_posterior: Floats, effective: float, rng: np.random.Generator
) -> Estimate:
    """From chains of shape (chains, steps, d) with this ESS.

    A density is fitted to their first halves, and bridged to their second halves.
    """
    size, half = x.shape[2], x.shape[1] // 2
    stride = int(np.clip(len(x) * x.shape[1] / max(effective, 1) / 2, 1, max(half // 8, 1)))
    early = x[:, : half : 2 * stride].reshape(-1, size)
    wanted = max(3000, 50 * size)
    shape = fit_to_draws(early[rng.permutation(len(early))[:wanted]].T, target.prior.bounds, rng)
    proposal = Proposal((shape,), (0.99,))

    def log_ratios(points: Floats, log_density: Floats) -> Floats:
        ratios = log_density - proposal.locate(points.T, target.prior.log_density(points))[0]
        return np.where(log_density > -np.inf, ratios, -np.inf)

    theirs = log_ratios(
        x[:, half::stride].reshape(-1, size), log_posterior[:, half::stride].ravel()
    )
    fresh = target.evaluate(
        proposal.draw(target.prior, rng, int(np.clip(effective, 2000, 50_000))).T
    )
    ours = log_ratios(fresh.x, fresh.log_posterior)
    log_odds = math.log(len(ours) / max(effective / 2, 1))
    log_z = float(np.median(theirs))
    for _ in range(200):
        top = ours - np.logaddexp(ours, log_z + log_odds)
        bottom = -np.logaddexp(theirs, log_z + log_odds)
        means = [float(log_sum_exp(terms)) - math.log(len(terms)) for terms in (top, bottom)]
        log_z, before = means[0] - means[1], log_z
        if not abs(log_z - before) > 1e-6:
            break
    # Frühwirth-Schnatter (2004); blocks of the chains carry their autocorrelation.
    blocks = np.arange(len(bottom)) * max(len(x), 32) // len(bottom)
    errors = [
        block_error((np.exp(terms - mean) - 1) / len(terms), rows)
        for terms, mean, rows in ((top, means[0], None), (bottom, means[1], blocks))
    ]
    return Estimate(log_z, math.hypot(*errors))
