"""The draws from one frozen proposal, and the tests of their weights."""

import math
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.model.evaluation import Evaluation
from tinsley.model.target import Target
from tinsley.samplers.proposals.proposal import Proposal
from tinsley.stats.weights import (
    TAIL_LEVELS,
    effective_size,
    log_mean,
    normalised,
    pareto_k,
    quantiles,
    tamed_size,
)

PARETO_LIMIT = 0.7
HEAVY_TAILED = 9.0
"""A kurtosis from which a parameter's width rests on rare, far points."""
# A tail whose largest weight is within this factor of a typical one is too slight to matter.
_HARMLESS_WEIGHT = 8.0


@dataclass(frozen=True, eq=False)
class Tally:
    """The allowed points among `draws` independent draws."""

    points: Evaluation
    log_proposal: Floats
    groups: Indices
    draws: int

    @staticmethod
    def of(points: Evaluation, target: Target, proposal: Proposal) -> "Tally":
        allowed = points[np.flatnonzero(points.log_posterior > -np.inf)]
        located = proposal.locate(allowed.x.T, target.prior.log_density(allowed.x))
        return Tally(allowed, *located, len(points))

    def __add__(self, other: "Tally") -> "Tally":
        return Tally(
            Evaluation.join([self.points, other.points]),
            np.concatenate([self.log_proposal, other.log_proposal]),
            np.concatenate([self.groups, other.groups]),
            self.draws + other.draws,
        )

    def efficiency(self, beta: float) -> float:
        """Effective samples of prior × likelihood^β for each draw, outliers aside."""
        if not len(self.points):
            return 0.0
        logs = self.points.log_prior + beta * self.points.log_likelihood - self.log_proposal
        return tamed_size(logs) / self.draws

    @cached_property
    def log_weights(self) -> Floats:
        return self.points.log_posterior - self.log_proposal

    @cached_property
    def weights(self) -> Floats:
        return normalised(self.log_weights)

    @cached_property
    def effective(self) -> float:
        return effective_size(self.weights) if len(self.points) else 0.0

    @property
    def log_evidence(self) -> tuple[float, float]:
        forbidden = np.full(self.draws - len(self.points), -np.inf)
        return log_mean(np.concatenate([self.log_weights, forbidden]))

    @cached_property
    def pareto_k(self) -> float:
        return pareto_k(self.weights)

    @property
    def heavy_tailed(self) -> bool:
        """Whether the largest weights point to mass that the proposal rarely reaches."""
        outlier = self.weights.max() * self.effective > _HARMLESS_WEIGHT
        return bool(outlier and self.pareto_k > PARETO_LIMIT)

    @cached_property
    def tail_effective(self) -> Floats:
        """For each parameter, the effective samples behind the worse of its two outer quantiles."""
        squares, sizes = self.weights**2, []
        for column in self.points.x.T:
            marks = quantiles(column, self.weights, TAIL_LEVELS)
            variance = max(
                squares @ ((column <= mark) - level) ** 2
                for mark, level in zip(marks, TAIL_LEVELS, strict=True)
            )
            sizes.append(math.prod(TAIL_LEVELS) / variance)
        return np.array(sizes)

    @cached_property
    def squared_scores(self) -> Floats:
        """((x − mean) / σ)² of each point and parameter."""
        squares = (self.points.x - self.weights @ self.points.x) ** 2
        return squares / (self.weights @ squares + 1e-300)

    @property
    def width_effective(self) -> float:
        """How many draws of a Gaussian would give its width as well as the worst known is here."""
        return float(2 / (self.weights**2 @ (self.squared_scores - 1) ** 2).max())
