"""The first look at a target: draws from the prior, until enough of them are allowed."""

import numpy as np

from tinsley.errors import InputError
from tinsley.model.evaluation import Evaluation
from tinsley.model.target import Target

_LARGEST_BATCH = 2_000_000  # numbers, not points


def search_prior(
    target: Target, rng: np.random.Generator, count: int, wanted: int, budget: int
) -> tuple[Evaluation, Evaluation, int]:
    """The first batch whole, the allowed points of every batch, and the number of draws."""
    first = batch = target.evaluate(target.prior.sample(rng, min(count, budget)))
    allowed, draws = [], 0
    while True:
        allowed.append(batch[np.flatnonzero(batch.log_posterior > -np.inf)])
        draws += len(batch)
        found = sum(map(len, allowed))
        if found >= wanted or draws >= budget:
            break
        count = min(draws, budget - draws, _LARGEST_BATCH // len(target.prior.names))
        batch = target.evaluate(target.prior.sample(rng, count))
    if not found:
        raise InputError(
            f"none of {draws:,} draws from the prior is allowed: {_cause(first, target)}. "
            "If the allowed region is just small, narrow the priors around it."
        )
    return first, Evaluation.join(allowed), draws


def _cause(points: Evaluation, target: Target) -> str:
    inside = points[points.log_prior > -np.inf]
    if not len(inside):
        return "the cuts or prior factors exclude them all"
    reasons = [
        limit.reason
        for limit, past in zip(target.limits, inside.limits.T, strict=True)
        if limit.unphysical and past.any()
    ]
    return "; ".join(reasons) or "the likelihood is zero (-inf, or -1e30 and below) at each"
