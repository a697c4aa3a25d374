"""What a finished run should tell its reader without being asked."""

import numpy as np

from tinsley.arrays import Floats
from tinsley.inference.effective_prior import EffectivePrior
from tinsley.model.keys import UNTRUSTED_SHARE
from tinsley.model.model import Model
from tinsley.model.nodes import Cut
from tinsley.model.target import GraphTarget
from tinsley.posterior.posterior import BestFit
from tinsley.posterior.summary import PRESSING_DENSITY
from tinsley.samplers.base import Draws
from tinsley.stats.special import chi2_as_sigma
from tinsley.stats.weights import quantiles, resample

_ABSURD_SIGMA = 5.0
_SAME_DISTRIBUTION = 0.04  # the largest gap between two distribution functions
_NUDGE = 0.2  # in posterior widths


def equals_prior(values: Floats, weights: Floats, prior: EffectivePrior, name: str) -> bool:
    """Whether the data leave this parameter's marginal as it was."""
    levels = np.linspace(0.02, 0.98, 25)
    draws, draw_weights = prior.marginals[name]
    marks = quantiles(draws, draw_weights, levels)
    below = np.cumsum(np.bincount(np.searchsorted(marks, values), weights, len(marks) + 1))
    return bool(np.abs(below[:-1] - levels).max() < _SAME_DISTRIBUTION)


def absurd_chi2(model: Model, best: BestFit, free: int) -> list[str]:
    """Warnings for a best χ² that no sound model of these data would give."""
    sizes = {
        likelihood.name: likelihood.size for likelihood in model.prepared if likelihood.standard
    }
    warnings = []
    for name, size in sizes.items():
        chi2 = best.chi2_by_data[name]
        if size and chi2_as_sigma(chi2, size) > _ABSURD_SIGMA:
            verdict = "absurdly high: the model does not describe these data"
        elif size and size > free and chi2_as_sigma(chi2, size - free) < -_ABSURD_SIGMA:
            verdict = "absurdly low: the errors are far too large, or the data have no noise"
        else:
            continue
        warnings.append(
            f"The best χ² of {name}, {chi2:.4g} for {size} point{'s' * (size > 1)}, is {verdict}. "
            "Check units, errors and priors before using any number here."
        )
    return warnings


def past_limits(target: GraphTarget, draws: Draws) -> tuple[list[str], list[str]]:
    """Problems and warnings for posterior mass where a theory's accuracy is not known."""
    problems: list[str] = []
    warnings: list[str] = []
    for limit, past in zip(target.limits, draws.points.limits.T, strict=True):
        share = draws.weights[past].sum()
        if not limit.unphysical and share > 1e-6:
            text = f"For {100 * share:.3g}% of the posterior, {limit.reason}."
            if share > UNTRUSTED_SHARE:
                problems.append(f"{text} Narrow the priors to where the theory holds.")
            else:
                warnings.append(text)
    return problems, warnings


def forbidden_share(target: GraphTarget, draws: Draws) -> tuple[float, list[str]]:
    """The share of the prior at which the likelihood is zero, and a note that says why."""
    points = draws.prior_draws[draws.prior_draws.log_prior > -np.inf]
    zero = points.log_likelihood == -np.inf
    if not zero.any():
        return 0.0, []
    causes = []
    unexplained = zero.copy()
    for limit, past in zip(target.limits, points.limits.T, strict=True):
        if limit.unphysical and (past & unexplained).any():
            causes.append(limit.reason)
            unexplained &= ~past
    first = np.isneginf(points.log_likelihoods[unexplained]).argmax(axis=1)
    causes += [f"{target.likelihoods[index].name} forbids them" for index in np.unique(first)]
    share = float(zero.mean())
    return share, [
        f"{100 * share:.3g}% of draws from the prior have zero probability, which counts in the "
        f"evidence: {'; '.join(causes)}."
    ]


def pressed_cuts(
    model: Model, names: tuple[str, ...], draws: Draws, rng: np.random.Generator
) -> list[str]:
    """Notes for the cuts that the posterior lies against.

    Samples are nudged by a small random step; the share that crosses a cut measures the density
    there. For a Gaussian cut far in its tail, it is nudge × (density / peak) / 2π.
    """
    notes = []
    for cut in model.factors:
        if not isinstance(cut, Cut):
            continue
        target = model.prior_target([cut])
        columns = [names.index(name) for name in target.prior.names]
        here, one, other = (
            draws.points.x[rng.permutation(resample(draws.weights, 3000, rng))][:, columns]
            for _ in range(3)
        )
        nudged = here + _NUDGE * (one - other) / 2**0.5
        inside = nudged[target.prior.log_density(nudged) > -np.inf]
        crossed = np.count_nonzero(target.evaluate(inside).log_prior == -np.inf) / len(here)
        if crossed > PRESSING_DENSITY * _NUDGE / (2 * np.pi):
            notes.append(
                f"The posterior presses on the cut {cut.name}, so its limits depend on it."
            )
    return notes
