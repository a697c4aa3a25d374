"""What the default method remembers, and how freely it spends."""

from dataclasses import dataclass, field

from tinsley.arrays import Floats
from tinsley.model.evaluation import Evaluation
from tinsley.samplers.auto.pool import Pool
from tinsley.samplers.auto.scouting import Survey
from tinsley.samplers.auto.tally import Tally
from tinsley.samplers.climbing import Peaks
from tinsley.samplers.proposals.clustering import component_size
from tinsley.samplers.proposals.proposal import Proposal, Shape


@dataclass(frozen=True)
class Thrift:
    """How freely likelihood calls are spent."""

    fewest_points: int  # effective points for a fit, at least ...
    points_a_number: float  # ... and for each number in a mixture
    surplus: float  # effective points drawn at each stage, over those that a fit needs
    fewest_draws: int  # at a stage; below some number, fitting costs more than drawing
    screened: int  # for each of the first few dimensions, and again for each mode
    climbers: int
    walkers: int
    good: float  # effective samples a call, from which a better proposal is not worth a try
    budget: int

    def screening(self, dimension: int) -> int:
        """How many points to test for lying in an unknown mode's basin."""
        return self.screened * min(max(dimension, 3), 8 + dimension // 8)

    def needed(self, dimension: int, components: int) -> float:
        """The effective points that a fit should have."""
        numbers = component_size(dimension) * (0.6 * components + 2.4)
        return max(self.fewest_points, self.points_a_number * numbers)


BATCHED = Thrift(500, 2.5, 2.4, 3500, 1500, 12, 1000, 0.45, 10_000_000)
UNBATCHED = Thrift(300, 1.2, 1.5, 0, 600, 6, 350, 0.62, 2_000_000)


@dataclass(eq=False)
class State:
    """Everything that the method has learnt."""

    names: tuple[str, ...]
    thrift: Thrift
    prior_draws: Evaluation
    tally: Tally
    """The draws from the present proposal."""
    pool: Pool
    """Those from earlier ones."""
    peaks: Peaks
    escaped: Floats
    """Where the last random walk found mass that the proposal misses."""
    drawn: int
    proposal: Proposal = field(default_factory=Proposal)
    history: list[tuple[Proposal, int]] = field(default_factory=list)
    """The prior and the last few proposals, with the draws from each."""
    surveys: list[Survey] = field(default_factory=list)
    broader: Shape | None = None
    """A shape from a higher temperature, which covers the tails along the posterior's own form."""
    beta: float = 0.0
    effort: float = 1.0
    fits: int = 0
    drawn_at_one: int = 0
    repairs: int = 0
    struggles: int = 0
    """How many fits have been made at the greatest effort with no advance in β."""
    searching: bool = True
    """Whether the search for modes is still to come, or its last round found one."""
    new_mode: bool = False
    """Whether the proposal has only a first guess at some mode that matters."""
    passed: bool = False
    """Whether the tally has passed the final tests."""
