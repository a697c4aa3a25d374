"""The default report of a posterior, as text and as JSON."""

import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from tinsley.posterior.marginals import LEVELS, UNKNOWN, Marginal, marginal, unwrapped
from tinsley.posterior.text import paragraph, rounded, table

if TYPE_CHECKING:
    from tinsley.posterior.posterior import Posterior

# Of the peak. A Gaussian falls to this at 2.1σ, so the edge then moves the 95% interval.
PRESSING_DENSITY = 0.1
_LOOSE_WIDTH = 0.04  # the relative error of a standard deviation


class Summary:
    """Constraints, the best fit, the evidence, and whatever a reader should be told."""

    def __init__(self, posterior: "Posterior") -> None:
        self._posterior = posterior
        self.parameters = {name: _marginal(posterior, name) for name in posterior.columns}
        self.notes = [*self._notes_on_columns(), *posterior.record.notes]

    def _notes_on_columns(self) -> list[str]:
        notes = []
        for name, found in self.parameters.items():
            column = self._posterior.columns[name]
            if found is None:
                notes.append(
                    f"{name} is not a finite number at some samples, so it is not summed up."
                )
                continue
            if (
                found.errors.std > _LOOSE_WIDTH * found.std
                and self._posterior.record.effective_samples > 2000
            ):
                notes.append(
                    f"{name} has long tails, so its std is poorly known; quote an interval."
                )
            if column.equals_prior:
                notes.append(
                    f"The posterior of {name} equals its prior: the data do not measure it."
                )
            else:
                edges = zip(
                    ("lower", "upper"), (column.low, column.high), found.edge_density, strict=True
                )
                notes += [
                    f"{name} presses on the {side} edge of its prior, {edge:g} (the density there "
                    f"is {density:.0%} of the peak), so its limits depend on that prior."
                    for side, edge, density in edges
                    if density > PRESSING_DENSITY
                ]
        return notes

    def to_dict(self) -> dict[str, Any]:
        """Plain values that strict JSON can hold; None where one does not exist."""
        posterior, record = self._posterior, self._posterior.record
        evidence, best = posterior.log_evidence, posterior.best_fit
        return strict(
            {
                "converged": posterior.converged,
                "effective_samples": record.effective_samples,
                "likelihood_calls": record.likelihood_calls,
                "slow_theory_calls": 0,
                "log_evidence": asdict(evidence) if evidence else {"value": None, "error": None},
                "best_fit": {"chi2": best.chi2, **asdict(best)},
                "parameters": {name: _as_dict(found) for name, found in self.parameters.items()},
                "sampled": posterior.sampled,
                "fixed": dict(posterior.fixed),
                "method": record.method,
                "seed": record.seed,
                "problems": record.problems,
                "warnings": record.warnings,
                "notes": self.notes,
                "diagnostics": record.diagnostics,
            }
        )

    def __str__(self) -> str:
        posterior, record = self._posterior, self._posterior.record
        status = (
            f"{'Converged' if posterior.converged else 'NOT CONVERGED'}: "
            f"{record.effective_samples:,.0f} effective samples from {record.likelihood_calls:,} "
            f"likelihood calls ({record.method}, seed {record.seed})"
        )
        evidence = [f"ln Z = {posterior.log_evidence}"] if posterior.log_evidence else []
        messages = [
            paragraph(label, text)
            for label, texts in (
                ("PROBLEM", record.problems),
                ("WARNING", record.warnings),
                ("Note", self.notes),
            )
            for text in texts
        ]
        parts = [self._constraints(), self._fit(), "\n".join([*evidence, status, *messages])]
        return "\n\n".join(parts)

    __repr__ = __str__

    def _constraints(self) -> str:
        posterior = self._posterior
        rows = [["", "mean", "std", "median", "mode", *(f"{p}%" for p in LEVELS), "best fit"]]
        for name, found in self.parameters.items():
            column = posterior.columns[name]
            title = (
                name + (f" [{column.unit}]" if column.unit else "") + " *" * (not column.sampled)
            )
            if found is None:
                rows.append([title, *"-" * (len(rows[0]) - 1)])
                continue
            # The spread of the bulk, which a long tail does not inflate.
            error = min(found.std, found.intervals[68][1] - found.intervals[68][0]) or found.std
            rows.append(
                [
                    title,
                    *(rounded(x, error) for x in (found.mean, found.std, found.median, found.mode)),
                    *(
                        f"[{rounded(low, error)}, {rounded(high, error)}]"
                        for low, high in found.intervals.values()
                    ),
                    rounded(posterior.best_fit.values[name], error),
                ]
            )
        derived = len(posterior.sampled) < len(posterior.columns)
        return "\n".join([table(rows), *["* derived"] * derived, *self._precision()])

    def _precision(self) -> list[str]:
        """The largest Monte Carlo error of each kind of figure; the JSON has every one."""
        ratios = [
            np.array([e.mean, e.std, e.median, e.mode, *map(max, e.intervals.values())]) / found.std
            for found in self.parameters.values()
            if found and found.std and (e := found.errors)
        ]
        kinds = ("mean", "std", "median", "mode", *(f"{p}%" for p in LEVELS))
        worst = zip(kinds, np.max(ratios, axis=0), strict=True) if ratios else ()
        parts = ", ".join(f"{kind} {ratio:.3f}" for kind, ratio in worst)
        return [f"Monte Carlo errors in units of std, at most: {parts}"] if parts else []

    def _fit(self) -> str:
        best, data = self._posterior.best_fit, self._posterior.data
        rows = [["", "best χ²", "points"]]
        rows += [
            [name, f"{chi2:z.3f}", str(data[name].size or "-")]
            for name, chi2 in best.chi2_by_data.items()
        ]
        sizes = [info.size or 0 for info in data.values()]
        if len(data) > 1:
            rows.append(["total", f"{best.chi2:z.3f}", str(sum(sizes)) if all(sizes) else "-"])
        return table(rows) + "\nFor a bare likelihood, χ² is −2 ln L." * (not all(sizes))


def _marginal(posterior: "Posterior", name: str) -> Marginal | None:
    column, values, weights = posterior.columns[name], posterior[name], posterior.weights
    if column.periodic and column.low is not None and column.high is not None:
        values = unwrapped(values, weights, column.low, column.high)
        return marginal(values, weights, posterior.blocks, None, None)
    return marginal(values, weights, posterior.blocks, column.low, column.high)


def _as_dict(found: Marginal | None) -> dict[str, Any]:
    return (found or UNKNOWN).to_dict() | {"errors": (found.errors if found else UNKNOWN).to_dict()}


def strict(value: Any) -> Any:
    """A copy of nested plain data in which NaN and infinities are None."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
