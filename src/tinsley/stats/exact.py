"""The textbook problems that have closed forms. Each posterior is a frozen `scipy.stats` object."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import special, stats

from tinsley.arrays import Floats, finite_floats
from tinsley.errors import InputError
from tinsley.stats.counts import Binomial, Poisson
from tinsley.stats.noise import Gaussian
from tinsley.stats.priors import LogUniform, MultivariateNormal, Normal, Uniform
from tinsley.stats.special import LOG_2PI, log_normal_mass

__all__ = [
    "Solution",
    "beta_binomial",
    "gaussian_signal",
    "linear_gaussian",
    "poisson_rate",
    "unknown_sigma",
]

_NEGLIGIBLE = 1e-4


class Solution(NamedTuple):
    """`log_evidence` is None under an improper prior."""

    posterior: Any
    log_evidence: float | None


def _measurements(data: ArrayLike, fewest: int = 1) -> Floats:
    values = np.atleast_1d(finite_floats(data, "the data"))
    if values.ndim != 1 or len(values) < fewest:
        raise InputError(f"the data must be a list of at least {fewest} number(s).")
    return values


def gaussian_signal(data: ArrayLike, sigma: ArrayLike, prior: Uniform | Normal) -> Solution:
    """A constant signal, measured with Gaussian errors of known `sigma`."""
    values = _measurements(data)
    noise = Gaussian(sigma=sigma).sized(len(values))
    precision = float(noise.whitening @ noise.whitening)
    best, width = float(noise.whitening**2 @ values / precision), precision**-0.5
    # The likelihood is this number times a normal density in the signal.
    area = (
        float(noise.log_likelihood(values, np.array([[best]]))[0]) + LOG_2PI / 2 + math.log(width)
    )
    if isinstance(prior, Uniform):
        low, high = (prior.low - best) / width, (prior.high - best) / width
        mass = float(log_normal_mass(low, high)) - math.log(prior.high - prior.low)
        return Solution(stats.truncnorm(low, high, best, width), area + mass)
    if not isinstance(prior, Normal):
        raise InputError(f"the signal's prior must be Uniform or Normal, not {prior}.")
    total = precision + prior.sigma**-2
    mean = (precision * best + prior.mean / prior.sigma**2) / total
    overlap = stats.norm(prior.mean, math.hypot(width, prior.sigma)).logpdf(best)
    return Solution(stats.norm(mean, total**-0.5), area + float(overlap))


def unknown_sigma(
    data: ArrayLike, signal: Uniform | None = None, sigma: LogUniform | None = None
) -> Solution:
    """A constant signal under a flat prior, with the noise's σ unknown under a 1/σ prior.

    The signal's posterior is Student's t. For the evidence give both priors' ranges, which must be
    wide enough to cut off nothing.
    """
    values = _measurements(data, 2)
    count, scatter = len(values), float(((values - values.mean()) ** 2).sum())
    if not scatter:
        raise InputError("the data are all equal, so σ cannot be estimated.")
    posterior = stats.t(count - 1, values.mean(), math.sqrt(scatter / count / (count - 1)))
    if signal is None and sigma is None:
        return Solution(posterior, None)
    if not (isinstance(signal, Uniform) and isinstance(sigma, LogUniform)):
        raise InputError(
            "the evidence needs a Uniform prior as signal and a LogUniform one as sigma."
        )
    inside = np.ptp(stats.chi2(count - 1).cdf(scatter / np.square(sigma.bounds)))
    if min(inside, np.ptp(posterior.cdf(signal.bounds))) < 1 - _NEGLIGIBLE:
        raise InputError(
            "a prior cuts off part of the posterior, so the closed form does not hold."
        )
    half = (count - 1) / 2
    integral = math.lgamma(half) - half * math.log(math.pi * scatter) - math.log(2 * count**0.5)
    volume = (signal.high - signal.low) * math.log(sigma.high / sigma.low)
    return Solution(posterior, integral - math.log(volume))


def _gamma_integral(shape: float, low: Any, high: Any) -> Any:
    """∫ x^(shape − 1) e^(−x) dx, over Γ(shape) unless the shape is zero."""
    if not shape:
        return special.exp1(low) - special.exp1(high)
    upper = special.gammaincc(shape, low) - special.gammaincc(shape, high)
    return np.where(
        low > shape, upper, special.gammainc(shape, high) - special.gammainc(shape, low)
    )


def _cut_gamma(shape: float, rate: float, low: float, high: float) -> tuple[Any, float]:
    """The density ∝ r^(shape − 1) e^(−rate r) between two limits, and ln of that integral."""
    mass = float(_gamma_integral(shape, rate * low, rate * high))
    if not mass > 0:
        raise InputError("the counts lie too far outside the prior for double precision.")
    log_total = math.log(mass) + (math.lgamma(shape) if shape else 0) - shape * math.log(rate)

    class CutGamma(stats.rv_continuous):  # type: ignore[misc]
        def _pdf(self, r: Any) -> Any:
            return np.exp(special.xlogy(shape - 1, r) - rate * r - log_total)

        def _cdf(self, r: Any) -> Any:
            return _gamma_integral(shape, rate * low, rate * r) / mass

        def _munp(self, n: int) -> float:
            return math.exp(_cut_gamma(shape + n, rate, low, high)[1] - log_total)

    return CutGamma(a=low, b=high, name="cut_gamma")(), log_total


def poisson_rate(counts: ArrayLike, exposure: ArrayLike = 1.0, prior: Any = "uniform") -> Solution:
    """The rate of events, from the counts in one or more exposures.

    The prior is Uniform, LogUniform, a frozen scipy.stats.gamma, or improper: "uniform" or "1/r".
    """
    numbers = _measurements(counts)
    Poisson().check(numbers)
    times = _exposures(exposure, len(numbers), "exposure")
    total, time = float(numbers.sum()), float(times.sum())
    constant = float((numbers * np.log(times) - special.gammaln(numbers + 1)).sum())
    if isinstance(prior, str) and prior in ("uniform", "1/r"):
        if not (shape := total + (prior == "uniform")):
            raise InputError("with no events, a 1/r prior needs a lower limit: use LogUniform.")
        return Solution(stats.gamma(shape, scale=1 / time), None)
    if isinstance(prior, Uniform | LogUniform) and prior.low >= 0:
        flat = isinstance(prior, Uniform)
        posterior, integral = _cut_gamma(total + flat, time, prior.low, prior.high)
        volume = prior.high - prior.low if flat else math.log(prior.high / prior.low)
        return Solution(posterior, constant + integral - math.log(volume))
    if getattr(getattr(prior, "dist", None), "name", "") != "gamma" or prior.support()[0]:
        raise InputError(
            'the prior of a rate is Uniform or LogUniform from 0 up, a gamma, "uniform" or "1/r".'
        )
    rate = prior.mean() / prior.var()
    shape = prior.mean() * rate
    gain = math.lgamma(shape + total) - math.lgamma(shape) + shape * math.log(rate)
    gain -= (shape + total) * math.log(rate + time)
    return Solution(stats.gamma(shape + total, scale=1 / (rate + time)), constant + gain)


def _exposures(given: ArrayLike, count: int, what: str) -> Floats:
    values = finite_floats(given, what)
    if values.shape not in ((), (count,)) or (values <= 0).any():
        raise InputError(f"{what} must be one positive number, or {count} of them.")
    return np.broadcast_to(values, count)


def beta_binomial(successes: ArrayLike, trials: ArrayLike, a: float = 1, b: float = 1) -> Solution:
    """The probability of a success under a Beta(a, b) prior, which is uniform by default."""
    hits = _measurements(successes)
    noise = Binomial(trials).sized(len(hits))
    noise.check(hits)
    a, b = _exposures([a, b], 2, "each of a and b")
    misses = _exposures(trials, len(hits), "trials") - hits
    ways = noise.log_likelihood(hits, np.array([[0.5]]))[0] + (hits + misses).sum() * math.log(2)
    gain = special.betaln(a + hits.sum(), b + misses.sum()) - special.betaln(a, b)
    return Solution(stats.beta(a + hits.sum(), b + misses.sum()), float(ways + gain))


def linear_gaussian(
    design: ArrayLike, data: ArrayLike, noise: Gaussian, prior: MultivariateNormal
) -> Solution:
    """data = design @ parameters + noise, under a Gaussian prior."""
    values, matrix = _measurements(data), finite_floats(design, "the design matrix")
    if matrix.shape != (len(values), prior.size):
        raise InputError(
            f"the design matrix must have {len(values)} rows and {prior.size} columns, "
            f"but its shape is {matrix.shape}."
        )
    noise, belief = noise.sized(len(values)), Gaussian(covariance=prior.covariance)
    # The prior is so many more measurements, one of each parameter.
    rows = np.hstack([noise.whiten(matrix.T), belief.whitening]).T
    targets = np.concatenate([noise.whiten(values), belief.whiten(prior.mean)])
    basis, root = np.linalg.qr(rows)
    spread = np.linalg.inv(root)
    mean = spread @ (basis.T @ targets)
    peak = (
        noise.log_normalisation
        + belief.log_normalisation
        - ((targets - rows @ mean) ** 2).sum() / 2
    )
    volume = prior.size * LOG_2PI / 2 - np.log(np.abs(np.diag(root))).sum()
    covariance = stats.Covariance.from_cholesky(np.linalg.cholesky(spread @ spread.T))
    return Solution(stats.multivariate_normal(mean, covariance), float(peak + volume))
