"""A target as a model, and how far some weighted samples are from its truth."""

from typing import NamedTuple

import numpy as np

import tinsley as ti


class Misses(NamedTuple):
    log_evidence: float
    mean: float  # in σ
    width: float  # relative
    mode_weight: float

    def within(self, limits):
        return all(abs(miss) <= limit for miss, limit in zip(self, limits, strict=True))


LIMITS = Misses(0.06, 0.06, 0.08, 0.02)


def as_model(target, batched=True):
    priors = {f"x{i}": ti.Uniform(*edges) for i, edges in enumerate(target.bounds)}
    function = target.loglike if batched else lambda x: target.loglike(x[None])[0]
    return ti.Model.from_function(function, priors, batched=batched)


def misses(target, x, weights, log_evidence):
    mean = np.average(x, axis=0, weights=weights)
    std = np.sqrt(np.average((x - mean) ** 2, axis=0, weights=weights))
    modes = 0.0
    if target.mode_of:
        shares = np.bincount(target.mode_of(x), weights / weights.sum(), len(target.mode_weights))
        modes = np.abs(shares - target.mode_weights).max()
    return Misses(
        log_evidence - target.log_evidence,
        np.abs((mean - target.mean) / target.std).max(),
        np.abs(std / target.std - 1).max(),
        modes,
    )


def misses_of(target, result):
    posterior = result.posterior
    x = np.column_stack([posterior[name] for name in posterior.sampled])
    return misses(target, x, posterior.weights, posterior.log_evidence.value)
