"""Proper prior distributions of one parameter, or of a few together."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, fields
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Array, Floats, finite_floats, namespace
from tinsley.errors import InputError
from tinsley.stats.covariance import cholesky_factor
from tinsley.stats.special import LOG_2PI, log_normal_mass

IMPROPER = (
    "is improper: it cannot be normalised, so the evidence would not exist. "
    "Give finite limits that hold every plausible value, or a wide normal prior."
)


class Prior(ABC):
    """A normalised density. If `size` is above 1, that is the length of its points' last axis."""

    flat: ClassVar[bool] = False
    """Whether it prefers no value in its range, and so has no pull on the best fit."""
    discrete = False
    """Whether the model sees the sampler's coordinate rounded to a whole number."""

    @property
    def size(self) -> int:
        """How many parameters it covers."""
        return 1

    @property
    def bounds(self) -> tuple[float, float]:
        """The range of each parameter."""
        return -math.inf, math.inf

    @abstractmethod
    def log_density(self, x: Array) -> Array:
        """ln p(x); −inf outside the bounds."""

    @abstractmethod
    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        """Independent draws."""

    def _inside(self, x: Array, log_density: Array) -> Array:
        low, high = self.bounds
        return namespace(x).where((x >= low) & (x <= high), log_density, -math.inf)


@dataclass(frozen=True)
class _Parametric(Prior):
    """A prior given by a few numbers."""

    kind: ClassVar[str]

    def __post_init__(self) -> None:
        for field in fields(self):
            given = getattr(self, field.name)
            try:
                number = float(given)
            except (TypeError, ValueError):
                number = math.nan
            if math.isnan(number):
                raise InputError(f"{self.kind}: {field.name} must be a number, not {given!r}.")
            object.__setattr__(self, field.name, number)
        low, high = self.bounds
        if not low < high:
            raise InputError(
                f"{self}: the lower limit must be less than the upper limit."
                + (" To fix a parameter, give a plain number." if low == high else "")
            )

    def __str__(self) -> str:
        numbers = ", ".join(f"{getattr(self, field.name):.15g}" for field in fields(self))
        return f"{self.kind} [{numbers}]"


@dataclass(frozen=True)
class Uniform(_Parametric):
    """Constant density between two limits."""

    low: float
    high: float
    kind = "uniform"
    flat = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if math.isinf(self.high - self.low):
            raise InputError(f"{self} {IMPROPER}")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    def log_density(self, x: Array) -> Array:
        return self._inside(x, -math.log(self.high - self.low))

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.uniform(self.low, self.high, count)


@dataclass(frozen=True)
class Periodic(Uniform):
    """Uniform over one period of an angle or a phase, whose two limits are the same point."""

    kind = "periodic"


@dataclass(frozen=True)
class LogUniform(_Parametric):
    """Density ∝ 1/x between two positive limits: the scale, or Jeffreys, prior."""

    low: float
    high: float
    kind = "log_uniform"
    flat = True

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.low < 0:
            raise InputError(
                f"{self}: the limits must be positive. They are values of the parameter, "
                "not of its logarithm."
            )
        if self.low == 0 or math.isinf(self.high):
            raise InputError(f"{self} {IMPROPER} The lower limit must be above zero.")

    @property
    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    def log_density(self, x: Array) -> Array:
        xp = namespace(x)
        log_width = math.log(math.log(self.high) - math.log(self.low))
        return self._inside(x, -xp.log(xp.maximum(x, self.low)) - log_width)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        draws = np.exp(rng.uniform(math.log(self.low), math.log(self.high), count))
        return np.clip(draws, self.low, self.high)


@dataclass(frozen=True)
class Normal(_Parametric):
    """A Gaussian of the given mean and standard deviation."""

    mean: float
    sigma: float
    kind = "normal"

    def __post_init__(self) -> None:
        super().__post_init__()
        if self.sigma <= 0:
            raise InputError(f"{self}: sigma must be positive.")
        if math.isinf(self.sigma) or math.isinf(self.mean):
            raise InputError(f"{self} {IMPROPER}")

    def log_density(self, x: Array) -> Array:
        return -0.5 * (((x - self.mean) / self.sigma) ** 2 + LOG_2PI) - math.log(self.sigma)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return rng.normal(self.mean, self.sigma, count)


@dataclass(frozen=True)
class TruncatedNormal(_Parametric):
    """A Gaussian kept between two limits, which are values of the parameter and may be infinite."""

    mean: float
    sigma: float
    low: float = -math.inf
    high: float = math.inf
    kind = "truncated_normal"

    def __post_init__(self) -> None:
        super().__post_init__()
        Normal(self.mean, self.sigma)

    @property
    def bounds(self) -> tuple[float, float]:
        return self.low, self.high

    @cached_property
    def _limits(self) -> Floats:
        return (np.array(self.bounds) - self.mean) / self.sigma

    @cached_property
    def _log_mass(self) -> float:
        return float(log_normal_mass(*self._limits))

    def log_density(self, x: Array) -> Array:
        return self._inside(x, Normal(self.mean, self.sigma).log_density(x) - self._log_mass)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        from scipy.special import log_ndtr, ndtri_exp

        # Invert the distribution function on the side of the mean where it keeps its digits.
        sign = -1.0 if self._limits[0] > 0 else 1.0
        start = log_ndtr((sign * self._limits).min())
        z = ndtri_exp(np.logaddexp(start, self._log_mass - rng.exponential(size=count)))
        return np.clip(self.mean + sign * self.sigma * z, self.low, self.high)


class MultivariateNormal(Prior):
    """A correlated Gaussian over several parameters."""

    def __init__(self, mean: ArrayLike, covariance: ArrayLike) -> None:
        self.mean = finite_floats(mean, "the mean")
        self._factor = cholesky_factor(covariance)
        self.covariance = np.array(covariance, dtype=float)
        if self.mean.shape != (len(self._factor),):
            raise InputError(
                f"multivariate_normal: the mean has {self.mean.size} entries, "
                f"but the covariance has {len(self._factor)} rows."
            )
        if self.size < 2:
            raise InputError("multivariate_normal needs two or more parameters; use normal.")
        self._whiten = np.linalg.inv(self._factor).T
        self._constant = -np.log(np.diag(self._factor)).sum() - self.size * LOG_2PI / 2

    @property
    def size(self) -> int:
        return len(self.mean)

    def log_density(self, x: Array) -> Array:
        z = (x - self.mean) @ self._whiten
        return self._constant - 0.5 * namespace(x).sum(z * z, axis=-1)

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        return self.mean + rng.standard_normal((count, self.size)) @ self._factor.T

    def __str__(self) -> str:
        return f"multivariate_normal [{self.mean.tolist()}, {self.covariance.tolist()}]"


class ScipyPrior(Prior):
    """A frozen scipy.stats distribution.

    Each integer of a discrete one becomes a step of unit width, which the model sees rounded.
    """

    def __init__(self, frozen: Any) -> None:
        self._frozen = frozen
        self.discrete = hasattr(getattr(frozen, "dist", None), "pmf")
        self._bounds = super().bounds
        if hasattr(frozen, "support"):
            with np.errstate(invalid="ignore"):
                low, high = frozen.support()
            if np.ndim(low) or not low < high:
                raise InputError(
                    f"{self} is improper, or its arguments are not single, valid numbers."
                )
            margin = 0.5 if self.discrete else 0.0
            self._bounds = float(low) - margin, float(high) + margin
            if not np.isfinite(frozen.median()):
                raise InputError(f"{self} {IMPROPER}")
        elif not hasattr(frozen, "dim") or np.ndim(frozen.rvs(size=2, random_state=0)) > 2:
            raise InputError(
                f"{self} is not a density over ordinary real parameters. "
                "Build it from independent ones with expressions."
            )

    @property
    def size(self) -> int:
        return int(getattr(self._frozen, "dim", 1))

    @property
    def bounds(self) -> tuple[float, float]:
        return self._bounds

    def log_density(self, x: Array) -> Array:
        density = self._frozen.logpmf(np.round(x)) if self.discrete else self._frozen.logpdf(x)
        # A density may diverge at the very edge of its range, which holds no mass.
        density = np.where(np.isposinf(density), -np.inf, density)
        return density.reshape(x.shape if self.size == 1 else x.shape[:-1])

    def sample(self, rng: np.random.Generator, count: int) -> Floats:
        if hasattr(self._frozen, "rvs"):
            draws = self._frozen.rvs(size=count, random_state=rng)
        else:
            draws = self._frozen.sample(count, rng=rng)
        return draws + rng.uniform(-0.5, 0.5, count) if self.discrete else draws

    def __str__(self) -> str:
        frozen = self._frozen
        if not hasattr(frozen, "dist"):
            return f"scipy.stats {type(frozen).__name__ if hasattr(frozen, 'rvs') else frozen}"
        arguments = [*map(str, frozen.args), *(f"{k}={v}" for k, v in frozen.kwds.items())]
        return f"scipy.stats.{frozen.dist.name}({', '.join(arguments)})"


def as_prior(given: object) -> Prior | None:
    """`given` as a prior, or None if it is no kind of distribution."""
    if isinstance(given, Prior):
        return given
    if not (hasattr(given, "logpdf") or hasattr(given, "logpmf")):
        return None
    if callable(given):
        raise InputError("a scipy.stats distribution must be frozen, as in scipy.stats.norm(0, 1).")
    return ScipyPrior(given)
