"""How far a preference for one model rests on its priors, on some of the data, or on chance."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from tinsley.checks.attribution import without_each_block
from tinsley.checks.comparison import Comparison, compare, matching_data
from tinsley.checks.variants import Variants, stretched
from tinsley.errors import InputError
from tinsley.inference.optimum import maximise
from tinsley.inference.result import Fit, fit_of
from tinsley.model.dataset import Dataset
from tinsley.model.mocks import mock
from tinsley.posterior.posterior import Posterior
from tinsley.posterior.text import table
from tinsley.stats.significance import as_sigma

_FACTORS = 2.0 ** np.arange(-5, 3)


@dataclass(frozen=True)
class WidthCurve:
    """ln B of the larger model, with these parameters' priors stretched about the null values."""

    names: list[str]
    factors: list[float]
    log_bayes_factors: list[float]

    @property
    def best(self) -> tuple[float, float]:
        """The factor that favours the larger model most, and ln B there."""
        top = int(np.argmax(self.log_bayes_factors))
        return self.factors[top], self.log_bayes_factors[top]


@dataclass(frozen=True, repr=False)
class PriorWidths:
    """`ceiling` is half the gain in χ²: about what a prior wholly at the best fit would give."""

    curves: list[WidthCurve]
    ceiling: float

    def rows(self) -> list[list[str]]:
        shown = _FACTORS[2:].tolist()
        rows = [["ln B, with the prior's width ×", *(f"{factor:g}" for factor in shown), "most"]]
        for curve in self.curves:
            found = dict(zip(curve.factors, curve.log_bayes_factors, strict=True))
            cells = [f"{found[f]:+z.2f}" if f in found else "-" for f in shown]
            rows.append(
                [" and ".join(curve.names), *cells, "{1:+z.2f} at {0:.2g}".format(*curve.best)]
            )
        return rows

    def __repr__(self) -> str:
        return f"{table(self.rows())}\nNo prior could give much more than {self.ceiling:+.2f}."


def prior_widths(
    a: Fit | Posterior, b: Fit | Posterior, *, null: Mapping[str, float] | None = None
) -> PriorWidths:
    """ln B of the larger of two nested models, against each extra parameter's prior width."""
    comparison = compare(a, b, null=null)
    if comparison.nesting is None:
        raise InputError(
            "neither model is the other with some parameters fixed; give their null values."
        )
    return widths_of(Variants(a if comparison.nesting.reverse else b), comparison)


def widths_of(full: Variants, comparison: Comparison) -> PriorWidths:
    """The same, from the larger model's variants."""
    assert comparison.nesting and full.posterior.log_evidence
    fit_of(full.result, "a change of prior")
    null, sign = comparison.nesting.null, -1 if comparison.nesting.reverse else 1
    base = full.posterior.log_evidence.value - sign * comparison.log_bayes_factor.value

    def log_factor(names: list[str], factor: float) -> float | None:
        priors = {n: p for n in names if (p := stretched(full.prior_of(n), factor, null[n]))}
        title = f"the prior of {' and '.join(names)} × {factor:.3g}"
        found = full.posterior if factor == 1 else full.changed(title, priors=priors)
        return (
            found.log_evidence.value - base
            if found and found.converged and found.log_evidence
            else None
        )

    names = [name for name, value in null.items() if stretched(full.prior_of(name), 1, value)]
    groups = [[name] for name in names] * (len(names) <= 4) + [names] * (len(names) > 1)
    curves = []
    for group in groups:
        points = {f: y for f in _FACTORS.tolist() if (y := log_factor(group, f)) is not None}
        for step in (2**0.5, 2**0.25) if points else ():
            top = max(points, key=points.__getitem__)
            nearby = [f for f in (top / step, top * step) if _FACTORS[0] < f < _FACTORS[-1]]
            points |= {f: y for f in nearby if (y := log_factor(group, f)) is not None}
        curves += [WidthCurve(group, sorted(points), [points[f] for f in sorted(points)])] * bool(
            points
        )
    return PriorWidths(curves, -sign * comparison.delta_chi2 / 2)


@dataclass(frozen=True)
class Driver:
    """The comparison with some data left out."""

    without: str
    delta_chi2: float
    sigma: float | None
    log_bayes_factor: float
    converged: bool


def drivers(base: Variants, new: Variants, comparison: Comparison) -> list[Driver]:
    """With each data set left out in turn, and then each block of one."""
    names, pairs = matching_data(base.posterior, new.posterior), {}
    for name, other in names.items() if len(names) > 1 else ():
        pairs[other] = [v.of(set(v.names) - {own}) for v, own in ((base, name), (new, other))]
    for name, other in names.items():
        theirs, ours = without_each_block(base, name), without_each_block(new, other)
        if len(theirs) == len(ours):
            pairs |= {
                title: [first(), second()]
                for first, (title, second) in zip(theirs.values(), ours.items(), strict=True)
            }
    found = []
    for title, (one, two) in pairs.items():
        if one and two and one.log_evidence and two.log_evidence:
            delta = -2 * (two.best_fit.log_likelihood - one.best_fit.log_likelihood)
            nested = comparison.nesting if math.isfinite(delta) else None
            found.append(
                Driver(
                    title,
                    delta,
                    as_sigma(nested.log_p(delta)) if nested else None,
                    two.log_evidence.value - one.log_evidence.value,
                    False not in (one.converged, two.converged),
                )
            )
    return found


@dataclass(frozen=True, repr=False)
class Calibration:
    """Δχ² of the second model against the first, on the data and on mocks of the first."""

    delta_chi2: float
    mocks: list[float]

    @property
    def exceeding(self) -> int:
        """How many mocks favour the second model as much as the data do."""
        return sum(value <= self.delta_chi2 + 1e-3 for value in self.mocks)

    @property
    def p_value(self) -> float:
        """The data count as one more mock, so it is never zero."""
        return (self.exceeding + 1) / (len(self.mocks) + 1)

    @property
    def sigma(self) -> float:
        return as_sigma(math.log(self.p_value))

    def to_dict(self) -> dict[str, object]:
        return {
            name: getattr(self, name)
            for name in ("delta_chi2", "exceeding", "p_value", "sigma", "mocks")
        }

    def __repr__(self) -> str:
        bound = "at least " * (not self.exceeding)
        return (
            f"{self.exceeding} of {len(self.mocks)} mocks of the first model reach Δχ² = "
            f"{self.delta_chi2:.2f}: p = {self.p_value:.2g}, or {bound}{self.sigma:.1f}σ."
        )


def calibrate(
    a: Fit | Posterior,
    b: Fit | Posterior,
    mocks: int = 200,
    *,
    seed: int = 0,
    announce: Callable[[str], None] = lambda what: None,
) -> Calibration:
    """The significance of Δχ², from both models' best fits to mocks drawn at the first's best fit.

    It needs no theorem, so it holds for models that are not nested, and allows for a search over a
    parameter that means nothing in the first model.
    """
    if not 1 <= mocks <= 1_000_000:
        raise InputError(f"the number of mocks must be from 1 to a million, not {mocks}.")
    a, b = (fit_of(result, "a calibration on mocks").emulated for result in (a, b))
    names, deltas = matching_data(b.posterior, a.posterior), []
    truth = {
        name: value
        for name, value in a.best_fit.values.items()
        if name in a.model.target().derived or name in a.posterior.sampled
    }
    for index, own in enumerate(np.random.default_rng(seed).integers(2**63, size=mocks).tolist()):
        announce(f"mock {index + 1} of {mocks}")
        first = mock(a.model, truth, seed=own)
        observed = {p.name: p.observed for p in first.likelihoods if isinstance(p, Dataset)}
        parts = [
            p.with_observed(observed[names[p.name]])
            for p in b.model.likelihoods
            if isinstance(p, Dataset)
        ]
        one, two = (maximise(m).best_fit for m in (first, replace(b.model, likelihoods=parts)))
        deltas.append(-2 * (two.log_likelihood - one.log_likelihood))
    return Calibration(-2 * (b.best_fit.log_likelihood - a.best_fit.log_likelihood), deltas)
