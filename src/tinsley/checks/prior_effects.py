"""The prior's part: how much of a constraint is the prior's, and what other priors would give."""

import math
from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats
from tinsley.checks.attribution import Change, changes
from tinsley.checks.variants import Variants, stretched
from tinsley.inference.effective_prior import effective_prior
from tinsley.inference.result import Fit
from tinsley.posterior.summary import PRESSING_DENSITY
from tinsley.stats.priors import LogUniform, Normal, Prior, Uniform
from tinsley.stats.weights import mean_and_std, resample

_DOMINATED = 0.5**0.5  # of the prior's width: the data then weigh less than the prior does
_FELT = 0.1  # in σ, or as a share of the width
_MOST_VARIED = 12


@dataclass(frozen=True)
class PriorEffect:
    """`wider` and `narrower` are the posterior under a prior of twice and half the width."""

    width_ratio: float
    """The posterior's over the prior's, in the variable in which the prior is flat."""
    edge_density: tuple[float, float]
    wider: Change | None
    narrower: Change | None

    @property
    def dominated(self) -> bool:
        """Whether the prior says more than the data do."""
        return self.width_ratio > _DOMINATED or bool(self.wider and abs(self.wider.shift) > 1)

    @property
    def cut(self) -> bool:
        """Whether an edge cuts off posterior that a wider prior would have."""
        felt = not self.wider or max(abs(self.wider.shift), self.wider.width_ratio - 1) > _FELT
        return max(self.edge_density) > PRESSING_DENSITY and felt


def prior_draws(result: Fit) -> dict[str, Floats]:
    """Sorted draws of each sampled parameter from the prior, with its cuts and factors."""
    rng = np.random.default_rng(0)
    marginals = effective_prior(result.model, rng, lambda calls: None).marginals
    return {
        name: np.sort(x[resample(weights, 10_000, rng)]) for name, (x, weights) in marginals.items()
    }


def prior_effects(variants: Variants, draws: dict[str, Floats]) -> dict[str, PriorEffect]:
    """Without `draws` of a parameter, its prior is taken to be flat between its bounds."""
    posterior, ratios = variants.posterior, {}
    names = [name for name in posterior.sampled if posterior.marginals[name]]
    for name in names:
        if name in draws:
            ranks = np.searchsorted(draws[name], posterior[name]) / len(draws[name])
            if posterior.columns[name].periodic:
                ranks = posterior.unwrapped(name) / np.ptp(posterior.columns[name].bounds)
            ratios[name] = mean_and_std(ranks, posterior.weights)[1] * 12**0.5
        else:
            span = float(np.ptp(posterior.columns[name].bounds))
            ratios[name] = (
                posterior.marginal(name).std * 12**0.5 / span if span < math.inf else math.nan
            )
    varied = sorted(names, key=lambda n: -max(ratios[n], *posterior.marginal(n).edge_density))[
        :_MOST_VARIED
    ]

    def response(name: str, factor: float) -> Change | None:
        prior = _resized(variants.prior_of(name), factor, posterior.marginal(name).median)
        title = f"the prior of {name} {'widened' if factor > 1 else 'narrowed'}"
        other = variants.changed(title, priors={name: prior}) if prior and name in varied else None
        return changes(posterior, other).get(name) if other and other.converged else None

    return {
        name: PriorEffect(
            ratios[name],
            posterior.marginal(name).edge_density,
            response(name, 2),
            response(name, 0.5),
        )
        for name in names
    }


def _resized(prior: Prior | None, factor: float, median: float) -> Prior | None:
    """A range narrows about the posterior. It widens on both sides, but never across zero."""
    if isinstance(prior, Normal):
        return stretched(prior, factor, prior.mean)
    if type(prior) not in (Uniform, LogUniform) or prior is None:
        return None
    low, high = prior.bounds
    if factor < 1:
        return stretched(prior, factor, median)
    if isinstance(prior, LogUniform):
        return stretched(prior, factor, math.sqrt(low * high))
    half = (factor - 1) * (high - low) / 2
    return Uniform(
        max(low - half, low / 2) if low >= 0 else low - half,
        min(high + half, high / 2) if high <= 0 else high + half,
    )
