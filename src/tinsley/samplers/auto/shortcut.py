"""Skipping the rest of the annealing, when the posterior turns out to be one near-Gaussian peak."""

import numpy as np

from tinsley.model.target import Target
from tinsley.samplers.auto import scouting
from tinsley.samplers.auto.state import State
from tinsley.samplers.auto.tally import Tally
from tinsley.samplers.climbing import Peaks, climb
from tinsley.samplers.curvature import sharpened
from tinsley.samplers.proposals.affine import Affine
from tinsley.samplers.proposals.mixture import Mixture
from tinsley.samplers.proposals.proposal import Proposal, Shape

_HOT_STAGES = 3  # these are always run, for what they show of other modes
_MANY_DIMENSIONS = 10
_WITNESSES = 5
_TEST_DRAWS = 400
_SMALLEST_EFFICIENCY = 0.3


def is_due(state: State, target: Target) -> bool:
    """Whether to try now. With few parameters and cheap calls, there is too little to save."""
    costly = len(state.names) > _MANY_DIMENSIONS or not target.traits.batched
    return costly and state.fits == _HOT_STAGES and state.beta < 0.2


def gaussian_shape(peak: Peaks, inflation: float) -> Shape:
    """The Gaussian of one peak, widened."""
    size = peak.x.shape[1]
    mixture = Mixture(np.ones(1), np.zeros((1, size)), inflation * np.eye(size)[None])
    return Shape((Affine.of(peak.x[0], peak.factors[0]),), mixture)


def attempt(
    state: State, target: Target, rng: np.random.Generator
) -> tuple[Proposal, Tally] | None:
    """The peak's Gaussian and some draws from it, if it serves as a proposal. Notes the peaks."""
    size, survey = len(state.names), state.surveys[-1]
    start = survey.tops(1)
    peak = climb(target, start.x, start.factors, 0.01, 10 + size)
    peak, smooth = sharpened(target, peak, 0.3) if len(peak) else (peak, False)
    if not smooth:
        return None
    state.peaks = scouting.climbed(target, peak, survey[:_WITNESSES].starts())[0]
    if np.count_nonzero(state.peaks.heights > peak.heights[0] - 10 - size) > 1:
        return None
    proposal = Proposal((gaussian_shape(peak, 1 + 0.3 / size),), (0.99,))
    tally = Tally.of(
        target.evaluate(proposal.draw(target.prior, rng, _TEST_DRAWS).T), target, proposal
    )
    if tally.efficiency(1.0) < _SMALLEST_EFFICIENCY:
        return None

    # The temperatures that are skipped still get surveyed, with the Gaussian standing in for them.
    count = state.thrift.screening(size) // 2
    state.surveys.append(scouting.around(target, peak, count, state.beta**-0.5, rng))
    return proposal, tally
