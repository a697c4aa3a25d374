"""Tail probabilities, and their size in σ. Every σ here is two-sided, as cosmologists quote it."""

import math


def log_chi2_tail(chi2: float, dof: float) -> float:
    """ln P(χ² > chi2), also where that underflows."""
    from scipy.special import chdtrc

    if chi2 <= 0:
        return 0.0
    if dof <= 0:
        return -math.inf
    tail, half = chdtrc(dof, chi2), chi2 / 2
    return math.log(tail) if tail else (dof / 2 - 1) * math.log(half) - half - math.lgamma(dof / 2)


def as_sigma(log_p: float) -> float:
    """The normal deviate that is exceeded, either way, with this probability."""
    from scipy.special import ndtri_exp

    return abs(float(ndtri_exp(log_p - math.log(2))))


def log_nested_tail(gain: float, extra: int, on_edge: bool = False) -> float:
    """ln p of a drop in χ² from freeing `extra` parameters (Wilks 1938).

    If one is freed from an edge of its range, half of all data would leave it there (Chernoff
    1954). For several that mixture overstates p (Kodde & Palm 1986), which is the safe side.
    """
    whole = log_chi2_tail(gain, extra)
    if not on_edge or gain < 1e-3:
        return 0.0 if on_edge else whole
    return whole + math.log1p(math.exp(log_chi2_tail(gain, extra - 1) - whole)) - math.log(2)
