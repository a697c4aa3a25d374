"""What every sampler is, and what it hands back."""

from dataclasses import dataclass, field
from typing import Protocol, TypeVar

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.model.evaluation import Evaluation
from tinsley.model.target import Target
from tinsley.posterior.posterior import Estimate
from tinsley.samplers.climbing import Peaks

State = TypeVar("State")


@dataclass(frozen=True)
class Progress:
    """Where a run stands after a step."""

    activity: str
    done: bool = False
    calls_left: float | None = None


class TooEarly(Exception):
    """A state holds no samples yet."""


@dataclass(frozen=True, eq=False)
class Draws:
    """Weighted points from a target. They are converged if there are no `problems`."""

    points: Evaluation
    weights: Floats
    weight_kind: str
    effective_samples: float
    log_evidence: Estimate | None
    """Of the prior as the target gives it, before cuts and factors are renormalised."""
    problems: tuple[str, ...]
    """Each says what is wrong and what to do about it."""
    prior_draws: Evaluation
    """Independent draws from the prior without its cuts and factors."""
    peaks: Peaks | None = None
    """Local maxima, highest first, if the method looked for any."""
    blocks: Indices | None = None
    """For each point, a number shared by all that are correlated with it; None if none are."""
    chains: Indices | None = None
    """For Markov chains, each point's chain. The points are in order, a chain at a time."""
    notes: tuple[str, ...] = ()
    unseen_calls: int = 0
    """Likelihood calls made inside compiled code, which no executor could count."""
    diagnostics: dict[str, float] = field(default_factory=dict)


class Sampler(Protocol[State]):
    """A method. Its state is plain data, and all its randomness comes from `rng`."""

    def start(self, target: Target, rng: np.random.Generator) -> State:
        """The state before any step."""

    def step(
        self, state: State, target: Target, rng: np.random.Generator
    ) -> tuple[State, Progress]:
        """A short piece of work."""

    def finish(self, state: State) -> Draws:
        """The result so far, or TooEarly. It may rebind the state's fields, but not alter them."""
