"""The Laplace approximation: the Gaussian that matches the posterior's highest peak.

Draws from that Gaussian give the derived values, and their importance weights test it.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from tinsley.arrays import Floats
from tinsley.model.evaluation import Evaluation
from tinsley.model.target import Target
from tinsley.posterior.posterior import Estimate
from tinsley.samplers.base import Draws, Progress, TooEarly
from tinsley.samplers.climbing import Peaks, climb
from tinsley.samplers.curvature import HESSIAN_STEP, gaussian_at
from tinsley.samplers.maximising import restarts
from tinsley.samplers.proposals.affine import fit_whitening
from tinsley.stats.weights import effective_size, log_mean, normalised

# How far the true posterior may be from the Gaussian: in ln Z, and in a mean or a width.
_EVIDENCE_GAP, _MOMENT_GAP = 0.1, 0.1
_RIVAL_MASS = 0.01
_INSTEAD = "Use the method auto."
LABEL = (
    "These are Laplace approximations: the intervals and ln Z are those of the Gaussian that "
    "matches the posterior at its peak."
)


@dataclass(eq=False)
class State:
    """The peaks, and in the end the result."""

    peaks: Peaks
    prior_draws: Evaluation
    draws: Draws | None = None


@dataclass(frozen=True)
class Laplace:
    """Gives `ess` draws, each of which is a call."""

    ess: float

    def start(self, target: Target, rng: np.random.Generator) -> State:
        peaks, prior_draws = restarts(target, rng)
        peaks = peaks.distinct()
        # A climber can stall against an edge. Only a true peak draws it back from further off.
        rivals = peaks[1:][peaks.heights[1:] > peaks.heights[0] - 20 - peaks.x.shape[1]]
        with np.errstate(all="ignore"):
            nudged = rivals.x + 0.03 * (peaks.x[0] - rivals.x)
            again = climb(target, nudged, rivals.factors, 1e-5, 100)
            peaks = (peaks[:1] + again).distinct()
            for index in range(1, len(peaks)):
                factor = gaussian_at(target, peaks.x[index], peaks.factors[index], HESSIAN_STEP)
                peaks.factors[index] = peaks.factors[index] if factor is None else factor
        return State(peaks, prior_draws)

    def step(
        self, state: State, target: Target, rng: np.random.Generator
    ) -> tuple[State, Progress]:
        peak, size = state.peaks.x[0], len(target.prior.names)
        with np.errstate(all="ignore"):
            exact = gaussian_at(target, peak, state.peaks.factors[0], HESSIAN_STEP)
        factor = state.peaks.factors[0] if exact is None else exact
        # Mirrored and whitened, the draws have the Gaussian's mean and covariance exactly.
        z = rng.standard_normal((size, max(math.ceil(self.ess / 2), 2 * size)))
        z = np.hstack([z, -z])
        z = fit_whitening(z, np.ones(z.shape[1])).forward(z)[0]
        top, points = target.evaluate(peak[None]), target.evaluate(peak + (factor @ z).T)
        best = replace(state.peaks[:1], factors=factor[None])
        log_z = float(top.log_posterior[0] + best.log_volumes[0])
        log_weights = points.log_posterior - top.log_posterior + 0.5 * (z * z).sum(axis=0)
        gap, noise = log_mean(log_weights)
        allowed = np.flatnonzero(log_weights > -np.inf)

        if exact is None or not len(allowed):
            problems = [
                f"No Gaussian fits the peak: it is flat, or on an edge or a cut. {_INSTEAD}"
            ]
        else:
            problems = _misfits(points.x[allowed], log_weights[allowed], peak, factor, gap)
            problems += _rivals(state.peaks)
        points = points[allowed] if len(allowed) else top
        state.draws = Draws(
            points=points,
            weights=np.full(len(points), 1 / len(points)),
            weight_kind="equal",
            effective_samples=len(points),
            log_evidence=Estimate(log_z, math.hypot(gap, noise)),
            problems=tuple(problems),
            prior_draws=state.prior_draws,
            peaks=best,
            notes=(LABEL,),
        )
        return state, Progress("finished", done=True)

    def finish(self, state: State) -> Draws:
        if state.draws is None:
            raise TooEarly
        return state.draws


def _misfits(x: Floats, log_weights: Floats, peak: Floats, factor: Floats, gap: float) -> list[str]:
    """Whether weighting the draws by the true posterior changes what they say."""
    weights = normalised(log_weights)
    white = (x - peak) / np.linalg.norm(factor, axis=1)
    means = weights @ white
    change = max(np.abs(means).max(), np.abs(np.sqrt(weights @ (white - means) ** 2) - 1).max())
    noise = 3 / math.sqrt(len(x))
    if (
        abs(gap) < _EVIDENCE_GAP
        and change < _MOMENT_GAP + noise
        and effective_size(weights) > len(x) / 2
    ):
        return []
    return [
        f"The posterior is not near that Gaussian: a test by importance weights moves ln Z by "
        f"{gap:+.2f}, and a mean or a width by {change:.2f}σ. {_INSTEAD}"
    ]


def _rivals(peaks: Peaks) -> list[str]:
    share = normalised(peaks.heights + peaks.log_volumes)[1:].sum()
    if share < _RIVAL_MASS:
        return []
    return [f"Other peaks hold about {share:.0%} of the posterior, and are left out. {_INSTEAD}"]
