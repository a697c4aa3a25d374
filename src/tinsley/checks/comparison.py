"""One model against another, on the same data."""

import math
from dataclasses import asdict, dataclass
from typing import Any

from tinsley.errors import InputError
from tinsley.inference.result import Fit, posterior_of
from tinsley.posterior.posterior import Estimate, Posterior
from tinsley.posterior.summary import strict

# Upper ends of |ln B| on the Jeffreys scale, as revised by Trotta (2008).
JEFFREYS_SCALE = ((1.0, "inconclusive"), (2.5, "weak"), (5.0, "moderate"), (math.inf, "strong"))


@dataclass(frozen=True, repr=False)
class Comparison:
    """B against A: ln Z_B − ln Z_A, and χ²_B − χ²_A at the best fits."""

    log_bayes_factor: Estimate
    delta_chi2: float
    sigma: float | None
    """The significance of Δχ² by Wilks' theorem; None unless one model lies inside the other."""
    converged: bool

    @property
    def verdict(self) -> str:
        """What the Bayes factor says."""
        if not self.converged:
            return "unreliable: a fit has not converged"
        value = self.log_bayes_factor.value
        strength = next(word for end, word in JEFFREYS_SCALE if abs(value) < end)
        if strength == "inconclusive":
            return strength
        return f"{strength} evidence for {'B' if value > 0 else 'A'}"

    def to_dict(self) -> dict[str, Any]:
        """Plain values that strict JSON can hold."""
        return strict(asdict(self) | {"verdict": self.verdict})

    def __repr__(self) -> str:
        significance = "" if self.sigma is None else f" ({self.sigma:.1f}σ)"
        return (
            "B against A\n"
            f"  ln B = {self.log_bayes_factor}: {self.verdict}\n"
            f"  Δχ²  = {self.delta_chi2:.2f}{significance}"
        )


def compare(a: Fit | Posterior, b: Fit | Posterior) -> Comparison:
    """The second model against the first."""
    a, b = posterior_of(a), posterior_of(b)
    if a.foreign or b.foreign:
        raise InputError(
            "another code's chains do not say which data they fitted, so they cannot be compared."
        )
    if _observations(a) != _observations(b):
        raise InputError(
            f"the fits are of different data ({', '.join(a.data)} against {', '.join(b.data)}), "
            "so their evidences cannot be compared."
        )
    if not (a.log_evidence and b.log_evidence):
        raise InputError("a comparison needs the evidence of both fits.")
    delta = b.best_fit.chi2 - a.best_fit.chi2
    extra, gain = (_extra_parameters(a, b), -delta)
    if not extra:
        extra, gain = _extra_parameters(b, a), delta
    return Comparison(
        Estimate(
            b.log_evidence.value - a.log_evidence.value,
            math.hypot(a.log_evidence.error, b.log_evidence.error),
        ),
        delta,
        _significance(gain, extra) if extra else None,
        False not in (a.converged, b.converged),
    )


def _observations(posterior: Posterior) -> list[str]:
    return sorted(info.observations for info in posterior.data.values())


def _extra_parameters(simple: Posterior, full: Posterior) -> int:
    """How many parameters `full` frees that `simple` fixes inside their range; 0 if not nested."""
    extra = set(full.sampled) - set(simple.sampled)
    rest = {name: value for name, value in simple.fixed.items() if name not in extra}
    same_otherwise = (
        set(simple.sampled) <= set(full.sampled)
        and extra <= simple.fixed.keys()
        and rest == full.fixed
        and {i.fingerprint for i in simple.data.values()}
        == {i.fingerprint for i in full.data.values()}
    )
    if not same_otherwise:
        return 0
    for name in extra:
        low, high, value = full.columns[name].low, full.columns[name].high, simple.fixed[name]
        if (low is not None and value <= low) or (high is not None and value >= high):
            return 0
    return len(extra)


def _significance(gain: float, dof: int) -> float:
    """The two-sided normal deviate with the same tail probability as this drop in χ²."""
    from scipy.special import chdtrc, ndtri_exp

    half = max(gain, 0.0) / 2
    tail = chdtrc(dof, 2 * half)
    # Where the probability underflows, the first term of its asymptotic series is ample.
    log_tail = (
        math.log(tail) if tail else (dof / 2 - 1) * math.log(half) - half - math.lgamma(dof / 2)
    )
    return abs(float(ndtri_exp(log_tail - math.log(2))))
