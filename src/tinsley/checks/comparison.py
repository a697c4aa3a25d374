"""Models against each other, on the same data."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from tinsley.checks.nesting import Nesting, nesting, savage_dickey
from tinsley.errors import InputError
from tinsley.inference.result import Fit, posterior_of
from tinsley.posterior.posterior import Estimate, Posterior
from tinsley.posterior.summary import strict
from tinsley.posterior.text import html_table, table
from tinsley.stats.significance import as_sigma
from tinsley.stats.weights import normalised

# Upper ends of |ln B| on the Jeffreys scale, as revised by Trotta (2008).
JEFFREYS_SCALE = ((1.0, "inconclusive"), (2.5, "weak"), (5.0, "moderate"), (math.inf, "strong"))


@dataclass(frozen=True, repr=False)
class Comparison:
    """Every difference is B's less A's, so a negative Δχ² and a positive ln B favour B."""

    log_bayes_factor: Estimate
    delta_chi2: float
    delta_chi2_by_data: dict[str, float]
    delta_aic: float
    delta_bic: float
    delta_dic: float
    nesting: Nesting | None
    savage_dickey: Estimate | None
    """ln B by another route, if samples lie where the larger model is the smaller."""
    converged: bool
    titles: tuple[str, str] = ("A", "B")
    others: tuple["Comparison", ...] = ()
    """Any further models, each against A."""

    @property
    def p_value(self) -> float | None:
        """Of Δχ², by Wilks' theorem; None unless one model lies inside the other."""
        return math.exp(self.nesting.log_p(self.delta_chi2)) if self.nesting else None

    @property
    def sigma(self) -> float | None:
        """The same, as a two-sided normal deviate."""
        return as_sigma(self.nesting.log_p(self.delta_chi2)) if self.nesting else None

    @property
    def probabilities(self) -> dict[str, float]:
        """Of each model, were they equally likely beforehand and one of them true."""
        logs = {self.titles[0]: 0.0}
        logs |= {each.titles[1]: each.log_bayes_factor.value for each in (self, *self.others)}
        return dict(zip(logs, normalised(np.array([*logs.values()])).tolist(), strict=True))

    @property
    def verdict(self) -> str:
        """What the Bayes factor says."""
        if not self.converged:
            return "unreliable: a fit has not converged"
        value = self.log_bayes_factor.value
        strength = next(word for end, word in JEFFREYS_SCALE if abs(value) < end)
        return strength if abs(value) < 1 else f"{strength} evidence for {self.titles[value > 0]}"

    def to_dict(self) -> dict[str, Any]:
        """Plain values that strict JSON can hold."""
        derived = {
            name: getattr(self, name) for name in ("sigma", "p_value", "verdict", "probabilities")
        }
        return strict(asdict(self) | derived | {"others": [each.to_dict() for each in self.others]})

    def rows(self) -> list[list[str]]:
        """A column for each model but the first."""
        chances, columns = self.probabilities, [each._cells() for each in (self, *self.others)]
        for each, column in zip((self, *self.others), columns, strict=True):
            column[f"probability ({self.titles[0]}: {chances[self.titles[0]]:.2g})"] = (
                f"{chances[each.titles[1]]:.2g}"
            )
        names = [name for name in columns[0] if any(column[name] for column in columns)]
        return [[name, *(column[name] or "-" for column in columns)] for name in names]

    def _cells(self) -> dict[str, str]:
        def signed(value: float) -> str:
            return "" if math.isnan(value) else f"{value:+z.2f}"

        edge = ", from an edge" * bool(self.nesting and self.nesting.on_edge)
        parts = self.delta_chi2_by_data if len(self.delta_chi2_by_data) > 1 else {}
        return {
            f"against {self.titles[0]}": self.titles[1],
            "ln B": str(self.log_bayes_factor),
            "  reads as": self.verdict,
            "  by Savage-Dickey": f"{s.value:.2f} ± {s.error:.2f}"
            if (s := self.savage_dickey)
            else "",
            "Δχ²": signed(self.delta_chi2),
            **{f"  of {name}": signed(value) for name, value in parts.items()},
            "  significance": ""
            if self.sigma is None
            else f"{self.sigma:.1f}σ (p = {self.p_value:.2g}{edge})",
            "ΔAIC": signed(self.delta_aic),
            "ΔBIC": signed(self.delta_bic),
            "ΔDIC": signed(self.delta_dic),
        }

    def __repr__(self) -> str:
        unknown = any(
            each.sigma is None and math.isfinite(each.delta_chi2) for each in (self, *self.others)
        )
        advice = (
            "\nΔχ² has a significance only if one model lies inside the other (--null), or by "
            "--mocks."
        )
        return table(self.rows()) + advice * unknown

    def _repr_html_(self) -> str:
        return html_table(self.rows())


def compare(
    a: Fit | Posterior,
    b: Fit | Posterior,
    *more: Fit | Posterior,
    titles: Sequence[str] | None = None,
    null: Mapping[str, float] | None = None,
    same_data: bool = False,
) -> Comparison:
    """The second model, and any more, against the first.

    `null` has the values of the second's extra parameters at which it is the first, where the
    first does not fix them by name. For other codes' chains, vouch for the `same_data`.
    """
    titles = list(
        titles or (chr(ord("A") + k) if k < 26 else str(k + 1) for k in range(2 + len(more)))
    )
    if len(set(titles)) != 2 + len(more) or len(titles) != 2 + len(more):
        raise InputError("give each fit a title of its own.")
    first, *rest = (
        replace(_pair(a, other, null if other is b else None, same_data), titles=(titles[0], title))
        for other, title in zip((b, *more), titles[1:], strict=True)
    )
    return replace(first, others=tuple(rest))


def _pair(
    a: Fit | Posterior, b: Fit | Posterior, null: Mapping[str, float] | None, same_data: bool
) -> Comparison:
    one, two = posterior_of(a), posterior_of(b)
    foreign = one.foreign or two.foreign
    if foreign and not same_data:
        raise InputError(
            "another code's chains do not say which data they fitted, or with which constants. If "
            "both used the same likelihood, say so with --same-data (in Python, same_data=True)."
        )
    names = matching_data(one, two) if not foreign else {}
    if not (one.log_evidence and two.log_evidence):
        raise InputError("a comparison needs the evidence of both fits.")
    found = None if foreign else nesting(a, b, null)
    simple, full = (two, one) if found and found.reverse else (one, two)
    dickey = savage_dickey(simple, full, found) if found else None
    # With their constants, so that models of the noise compare too.
    best = -2 * (two.best_fit.log_likelihood - one.best_fit.log_likelihood)
    mean = -2 * (mean_log_likelihood(two) - mean_log_likelihood(one))
    extra = len(two.sampled) - len(one.sampled)
    sizes = [info.size or math.nan for info in one.data.values()] or [math.nan]
    return Comparison(
        log_bayes_factor=Estimate(
            two.log_evidence.value - one.log_evidence.value,
            math.hypot(one.log_evidence.error, two.log_evidence.error),
        ),
        delta_chi2=best,
        delta_chi2_by_data={
            name: -2 * (two.best_fit.log_likelihoods[other] - one.best_fit.log_likelihoods[name])
            for name, other in names.items()
            if math.isfinite(best)
        },
        delta_aic=best + 2 * extra,
        delta_bic=best + extra * math.log(sum(sizes)),
        delta_dic=2 * mean - best,
        nesting=found if math.isfinite(best) else None,
        savage_dickey=replace(dickey, value=-dickey.value)
        if dickey and found and found.reverse
        else dickey,
        converged=False not in (one.converged, two.converged),
    )


def mean_log_likelihood(posterior: Posterior) -> float:
    """Over the posterior."""
    return float(sum(posterior.weights @ logs for logs in posterior.log_likelihoods.values()))


def matching_data(a: Posterior, b: Posterior) -> dict[str, str]:
    """The second fit's name for each of the first's data sets, or an error if their data differ.

    A bare likelihood hides its data, so such ones are paired by name, or else in order.
    """
    unused, names = dict(b.data), {}
    for name, info in a.data.items():
        same = [
            other for other, theirs in unused.items() if theirs.observations == info.observations
        ]
        if same:
            names[name] = name if name in same else same[0]
            del unused[names[name]]
    if unused or len(names) < len(a.data):
        changed = " (the same names, but other observations)" * (a.data.keys() == b.data.keys())
        raise InputError(
            f"the fits are of different data, {', '.join(a.data)} against {', '.join(b.data)}"
            f"{changed}, so their evidences cannot be compared."
        )
    return names
