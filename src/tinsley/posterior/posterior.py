"""The result of a fit, as plain data that needs no model to be read."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from tinsley.arrays import Floats, Indices
from tinsley.errors import suggestion
from tinsley.posterior.summary import Summary


@dataclass(frozen=True)
class Estimate:
    """A number and its Monte Carlo standard error."""

    value: float
    error: float

    def __str__(self) -> str:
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


@dataclass(frozen=True)
class DataInfo:
    """What is known of one likelihood."""

    size: int | None
    fingerprint: str
    """A hash of its numbers and formula, or of its code."""
    observations: str
    """A hash of the observed values alone; empty for a bare function."""


@dataclass(frozen=True)
class BestFit:
    """The highest point, and each data set's χ² there."""

    values: dict[str, float]
    chi2_by_data: dict[str, float]
    spread: float
    """In χ², between the best two searches: the error of `chi2`."""

    @property
    def chi2(self) -> float:
        """The data term alone: no prior, and no normalising constant."""
        return sum(self.chi2_by_data.values())


@dataclass(frozen=True)
class Record:
    """How the run went."""

    method: str
    seed: int
    effective_samples: float
    likelihood_calls: int
    problems: list[str]
    """Why the run is not converged; empty if it is."""
    warnings: list[str]
    notes: list[str]
    diagnostics: dict[str, float]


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
    """Normalised, with its cuts and factors."""
    columns: Mapping[str, Column]
    fixed: Mapping[str, float]
    data: Mapping[str, DataInfo]
    log_evidence: Estimate | None
    best_fit: BestFit
    record: Record
    provenance: Mapping[str, Any] = field(default_factory=dict)

    def __getitem__(self, name: str) -> Floats:
        if name not in self.samples:
            raise KeyError(f"the posterior has no '{name}'.{suggestion(str(name), self.samples)}")
        return self.samples[name]

    def __contains__(self, name: object) -> bool:
        return name in self.samples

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
    def converged(self) -> bool:
        """Whether the run passed every one of its checks."""
        return not self.record.problems
