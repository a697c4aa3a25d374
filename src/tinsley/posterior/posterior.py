"""The result of a fit, as plain data that needs no model to be read."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.errors import InputError, MissingName, suggestion
from tinsley.posterior.marginals import Marginal, unwrapped
from tinsley.posterior.summary import Summary
from tinsley.stats.contours import JointDensity, joint_density
from tinsley.stats.histograms import Weighting
from tinsley.stats.weights import mean_and_covariance

if TYPE_CHECKING:
    from tinsley.model.components import Likelihood
    from tinsley.model.functions import FormulaLike
    from tinsley.model.keys import Quantity

_NO_BOUNDS = (-math.inf, math.inf)


@dataclass(frozen=True)
class Estimate:
    """A number and its Monte Carlo standard error."""

    value: float
    error: float

    def __str__(self) -> str:
        if math.isnan(self.error):
            return f"{self.value:.3f}"
        digits = 3 if self.error >= 0.00095 else 4 if self.error >= 0.000095 else 5
        return f"{self.value:.{digits}f} ± {self.error:.{digits}f}"


@dataclass(frozen=True)
class Column:
    """What is known of one parameter or derived value, beside its samples."""

    sampled: bool
    label: str | None = None  # LaTeX, without dollars
    unit: str = ""
    low: float | None = None  # the prior's edges
    high: float | None = None
    periodic: bool = False
    equals_prior: bool = False
    alias: str | None = None
    """In another code's chain, our name for the same quantity."""

    @classmethod
    def described(cls, sampled: bool, known: "Quantity | None") -> "Column":
        return cls(sampled, known.label, known.unit) if known else cls(sampled)

    def within(self, low: float, high: float) -> "Column":
        """With these bounds, which may be infinite."""
        ends = [float(edge) if math.isfinite(edge) else None for edge in (low, high)]
        return replace(self, low=ends[0], high=ends[1])

    @property
    def bounds(self) -> tuple[float, float]:
        return (
            -math.inf if self.low is None else self.low,
            math.inf if self.high is None else self.high,
        )


@dataclass(frozen=True)
class DataInfo:
    """What is known of one likelihood."""

    size: int | None
    fingerprint: str
    """A hash of its numbers and formula, or of its code."""
    observations: str
    """A hash of the observed values alone; empty for a bare function."""
    standard: bool = False
    """Whether its χ² is a sum of `size` squared normal deviates."""

    @classmethod
    def of(cls, part: "Likelihood") -> "DataInfo":
        return cls(part.size, part.fingerprint, part.observations, part.standard)


@dataclass(frozen=True)
class BestFit:
    """The highest point, and each data set's χ² there."""

    values: dict[str, float]
    chi2_by_data: dict[str, float]
    spread: float
    """In χ², between the best two searches: the error of `chi2`. Not finite if this is only the
    highest sample."""
    log_likelihoods: dict[str, float] = field(default_factory=dict)
    """With their constants."""

    @property
    def log_likelihood(self) -> float:
        return sum(self.log_likelihoods.values()) if self.log_likelihoods else math.nan

    @property
    def chi2(self) -> float:
        """The data term alone: no prior, and no normalising constant."""
        return sum(self.chi2_by_data.values()) if self.chi2_by_data else math.nan


@dataclass(frozen=True)
class Record:
    """How the run went."""

    method: str
    seed: int | None
    effective_samples: float
    likelihood_calls: int | None
    """None for another code's chain."""
    problems: list[str]
    """Why the run is not converged; empty if it is."""
    warnings: list[str]
    notes: list[str]
    diagnostics: dict[str, float]
    slow_theory_calls: int = 0
    emulation: dict[str, Any] | None = None
    """If slow parts were emulated: their identities by name, and the result of the test."""


@dataclass(frozen=True, eq=False, repr=False)
class Posterior:
    """Weighted samples. `posterior["w0"]` is a column, to be used with `posterior.weights`."""

    samples: Mapping[str, Floats]
    weights: Floats
    """They add up to one."""
    weight_kind: str
    blocks: Indices | None
    """Samples in different blocks are independent; None if all are."""
    log_likelihoods: Mapping[str, Floats]
    log_prior: Floats
    """Normalised, with its cuts and factors. In another code's chain, whatever part of
    ln posterior the file does not assign to a likelihood."""
    columns: Mapping[str, Column]
    fixed: Mapping[str, float]
    data: Mapping[str, DataInfo]
    log_evidence: Estimate | None
    best_fit: BestFit
    record: Record
    provenance: Mapping[str, Any] = field(default_factory=dict)
    chains: Indices | None = None
    """For Markov chains, the one that each sample is from. Each chain's are in order."""
    slow: Mapping[str, Any] = field(default_factory=dict)
    """The arrays of the true calls of any slow theory, and of its emulator."""

    def own_name(self, name: str) -> str:
        """The column that has this name, or else this alias."""
        aliases = {column.alias: own for own, column in self.columns.items()}
        if name not in self.samples and name not in aliases:
            raise MissingName(
                f"the posterior has no '{name}'.{suggestion(str(name), self.samples)}"
            )
        return name if name in self.samples else aliases[name]

    def __getitem__(self, name: str) -> Floats:
        return self.samples[self.own_name(name)]

    def __contains__(self, name: object) -> bool:
        return name in self.samples or any(
            name == c.alias for c in self.columns.values() if c.alias
        )

    def __len__(self) -> int:
        return len(self.weights)

    def __str__(self) -> str:
        return str(self.summary())

    def summary(self) -> Summary:
        """Constraints, the best fit and the evidence; print it, or take `to_dict()`."""
        return Summary(self)

    def __repr__(self) -> str:
        return f"<Posterior: {len(self)} weighted samples of {', '.join(self.samples)}>"

    @property
    def names(self) -> list[str]:
        """The sampled parameters, and then the derived values."""
        return list(self.samples)

    @property
    def sampled(self) -> list[str]:
        """The free parameters."""
        return [name for name, column in self.columns.items() if column.sampled]

    @property
    def theory_name(self) -> str:
        """Such as "w0wa"; empty for a model with no theory."""
        theory = next(iter(self.provenance.get("model", {}).get("Theory", {})), "")
        return str(theory.partition(", with")[0])

    @property
    def foreign(self) -> bool:
        """Whether it was read from another code's files."""
        return self.record.likelihood_calls is None

    @property
    def finished(self) -> bool:
        """False for what a run has saved on its way."""
        return self.provenance.get("finished", True) is not None

    @property
    def converged(self) -> bool | None:
        """Whether the run passed every one of its checks.

        Samples alone can show a fault but cannot rule one out, so a sound foreign chain has None.
        """
        return False if self.record.problems else None if self.foreign else True

    @property
    def log_posterior(self) -> Floats:
        """ln (prior × likelihood) at each sample."""
        return sum(self.log_likelihoods.values(), self.log_prior)

    @cached_property
    def weighting(self) -> Weighting:
        return Weighting(self.weights, self.blocks)

    def unwrapped(self, name: str) -> Floats:
        """A column; if it is an angle, within the period that is centred on its mean."""
        column = self.columns[self.own_name(name)]
        return (
            unwrapped(self[name], self.weights, *column.bounds) if column.periodic else self[name]
        )

    @cached_property
    def marginals(self) -> Mapping[str, Marginal | None]:
        """None for a column that is not finite at some sample."""
        return {
            name: Marginal(
                self.unwrapped(name), self.weighting, _NO_BOUNDS if c.periodic else c.bounds
            )
            if np.isfinite(self[name]).all()
            else None
            for name, c in self.columns.items()
        }

    def marginal(self, name: str) -> Marginal:
        """One quantity's figures, `interval(level, kind)`, `density` and `modes`."""
        if (found := self.marginals[self.own_name(name)]) is None:
            raise InputError(f"'{name}' is not a finite number at some samples.")
        return found

    def joint(self, x: str, y: str) -> JointDensity:
        """The density of two quantities; `contains(level, x, y)` tests its contours."""
        for name in (x, y):
            if not self.marginal(name).std:
                raise InputError(f"'{name}' is constant, so it has no density.")
        return joint_density(self.unwrapped(x), self.unwrapped(y), self.weighting)

    def covariance(self, names: Sequence[str] | None = None) -> Floats:
        """Of these quantities, or of the sampled ones."""
        columns = [self.unwrapped(name) for name in (self.sampled if names is None else names)]
        return mean_and_covariance(np.transpose(columns), self.weights)[1]

    def correlation(self, names: Sequence[str] | None = None) -> Floats:
        """The covariance in units of the standard deviations."""
        matrix = self.covariance(names)
        scales = np.sqrt(np.diag(matrix))
        return matrix / scales / scales[:, None]

    def probability(self, condition: "FormulaLike") -> Estimate:
        """Of a condition such as "w0 > -1"."""
        from tinsley.posterior.formulas import probability

        return Estimate(*probability(self, condition))

    def _repr_html_(self) -> str:
        return self.summary()._repr_html_()
