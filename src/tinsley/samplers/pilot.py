"""A short run of the default method, which tells other methods where the posterior is."""

import math
from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.target import Target
from tinsley.posterior.posterior import Estimate
from tinsley.samplers.auto.sampler import Auto
from tinsley.samplers.base import Draws
from tinsley.samplers.driver import steps
from tinsley.samplers.proposals.affine import fit_whitening
from tinsley.samplers.proposals.proposal import Map
from tinsley.stats.weights import resample

_ESS = 1000


@dataclass(frozen=True, eq=False)
class Pilot:
    """Its draws, and the maps under which they have zero mean and unit covariance."""

    draws: Draws
    maps: tuple[Map, ...]

    def dispersed(self, count: int, rng: np.random.Generator) -> Floats:
        """Starting points spread wider than the posterior, and over all its modes."""
        heights, weights = self.draws.points.log_posterior, self.draws.weights
        # Twice the usual distance below the top, less where that leaves too few distinct points.
        lift = np.minimum(0.5 * (weights @ heights - heights), 3.0)
        return self.draws.points.x[rng.permutation(resample(weights * np.exp(lift), count, rng))]

    def objections(self, log_evidence: Estimate) -> list[str]:
        """Reasons to doubt a later result that claims this evidence."""
        if self.draws.problems:
            return [f"In locating the posterior: {problem}" for problem in self.draws.problems]
        own = self.draws.log_evidence
        assert own
        gap = log_evidence.value - own.value
        if abs(gap) < 5 * math.hypot(own.error, log_evidence.error) + 0.03:
            return []
        return [
            f"ln Z differs by {gap:+.2f} from that of the first survey of the posterior, so one of "
            "the two misses part of it. Use the method auto."
        ]


def run_pilot(target: Target, rng: np.random.Generator, max_calls: int | None) -> Pilot:
    """Anneal from the prior to a small sample of the posterior."""
    sampler = Auto(_ESS, max_calls)
    *_, (state, _) = steps(sampler, target, rng)
    draws = sampler.finish(state)
    if state.proposal.shapes:
        return Pilot(draws, state.proposal.shapes[0].maps)
    x = state.prior_draws.x
    return Pilot(draws, (fit_whitening(x.T, np.ones(len(x))),))
