"""Whether one model is another with some parameters fixed, and what follows from that."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from tinsley.errors import InputError
from tinsley.inference.result import Fit, posterior_of
from tinsley.posterior.posterior import Estimate, Posterior
from tinsley.stats.significance import log_nested_tail
from tinsley.stats.weights import effective_size

_BALL = 0.3  # in σ: within this the posterior's density is all but linear
_FEWEST_NEAR = 100
_NO_LAW = (
    "If one of them means nothing in the first model, Δχ² follows no χ² law: calibrate it on mocks "
    "instead, with --mocks N."
)


@dataclass(frozen=True)
class Nesting:
    """`null` has the values at which the larger model is the smaller."""

    null: dict[str, float]
    on_edge: bool
    reverse: bool
    """Whether the first model is the larger."""

    def log_p(self, delta_chi2: float) -> float:
        """For χ² of the second model less that of the first."""
        gain = delta_chi2 if self.reverse else -delta_chi2
        return log_nested_tail(gain, len(self.null), self.on_edge)


def nesting(
    a: Fit | Posterior, b: Fit | Posterior, null: Mapping[str, float] | None
) -> Nesting | None:
    """From the parameters that one fixes and the other frees; or from a `null` of the second."""
    first, second = posterior_of(a), posterior_of(b)
    if null:
        _check_null(a, b, null)
        return _within(second, dict(null), reverse=False)
    if found := _fixed_in(first, second):
        return _within(second, found, reverse=False)
    return _within(first, found, reverse=True) if (found := _fixed_in(second, first)) else None


def _within(full: Posterior, null: dict[str, float], reverse: bool) -> Nesting | None:
    ranges = [(value, *full.columns[name].bounds) for name, value in null.items()]
    if not all(low <= value <= high for value, low, high in ranges):
        return None
    return Nesting(null, any(value in ends for value, *ends in ranges), reverse)


def _fixed_in(simple: Posterior, full: Posterior) -> dict[str, float]:
    extra = [name for name in full.sampled if name not in simple.sampled]
    formulas = [p.provenance.get("model", {}).get("Derived", {}) for p in (simple, full)]
    same_otherwise = (
        set(simple.sampled) <= set(full.sampled)
        and set(extra) <= simple.fixed.keys()
        and {n: x for n, x in simple.fixed.items() if n not in extra} == full.fixed
        and simple.provenance.get("family") == full.provenance.get("family")
        and all(formulas[1].get(name, text) == text for name, text in formulas[0].items())
        and {i.fingerprint for i in simple.data.values()}
        == {i.fingerprint for i in full.data.values()}
    )
    return {name: simple.fixed[name] for name in extra} if same_otherwise else {}


def _check_null(a: Fit | Posterior, b: Fit | Posterior, null: Mapping[str, float]) -> None:
    simple, full = posterior_of(a), posterior_of(b)
    if set(null) != set(full.sampled) - set(simple.sampled):
        extra = ", ".join(name for name in full.sampled if name not in simple.sampled)
        raise InputError(
            f"the null values must be those of the second model's extra parameters: {extra}. "
            f"{_NO_LAW}"
        )
    if isinstance(b, Fit):
        target = b.model.target()
        point = {name: {**simple.best_fit.values, **null}[name] for name in target.prior.names}
        there = target.evaluate(target.point(point, "the null point")[None]).log_likelihood[0]
        if abs(there - simple.best_fit.log_likelihood) > 0.01:
            raise InputError(
                "at those null values the second model is not the first: ln L differs."
            )
        for name in null:
            others = (
                point | {name: x} for x in full.marginal(name).interval(95, "equal_tail").pieces[0]
            )
            x = np.array([list(other.values()) for other in others])
            if np.allclose(target.evaluate(x).log_likelihood, there, 0, 1e-7):
                raise InputError(f"at those null values {name} has no effect. {_NO_LAW}")


def savage_dickey(simple: Posterior, full: Posterior, found: Nesting) -> Estimate | None:
    """ln B of the larger model from its prior and posterior densities at the null point.

    None unless enough samples lie close to it: a smoothed tail can be wrong by a factor of several.
    """
    names, size = list(found.null), len(found.null)
    if found.on_edge or size > 3 or not full.converged:
        return None
    factor = np.linalg.cholesky(full.covariance(names))
    offsets = np.linalg.solve(factor, [full[name] - found.null[name] for name in names])
    near = (offsets**2).sum(axis=0) < _BALL**2
    room = [min(abs(edge - found.null[n]) for edge in full.columns[n].bounds) for n in names]
    if (room < _BALL * np.linalg.norm(factor, axis=1)).any() or not near.any():
        return None
    share, error = full.weighting.mean(near.astype(float))
    if min(effective_size(full.weights[near]), (share / error) ** 2) < _FEWEST_NEAR:
        return None
    ball = (math.pi**0.5 * _BALL) ** size / math.gamma(size / 2 + 1) * np.prod(np.diag(factor))
    # Near the null the other parameters follow the smaller model, so its prior divides out.
    prior = (
        np.average(full.log_prior[near], weights=full.weights[near])
        - simple.weights @ simple.log_prior
    )
    return Estimate(float(prior - math.log(share / ball)), error / share)
