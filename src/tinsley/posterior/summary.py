"""The default report of a posterior, as text, HTML and JSON."""

import html
import math
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

import numpy as np

from tinsley.posterior.marginals import LEVELS, Interval, Marginal, figures_as_dict
from tinsley.posterior.text import html_table, paragraph, rounded, table
from tinsley.stats.densities import SMALLEST_MODE
from tinsley.stats.weights import mean_and_std

if TYPE_CHECKING:
    from tinsley.posterior.posterior import Posterior

# Of the peak. A Gaussian falls to this at 2.1σ, so the edge then moves the 95% interval.
PRESSING_DENSITY = 0.1
_LOOSE_WIDTH = 0.04  # the relative error of a standard deviation


class Summary:
    """Constraints, the best fit, the evidence, and whatever a reader should be told."""

    def __init__(self, posterior: "Posterior") -> None:
        self._posterior = posterior
        self.parameters = posterior.marginals
        notes = [note for name in self.parameters for note in self._notes_on(name)]
        self.notes = [*notes, *posterior.record.notes]

    def _notes_on(self, name: str) -> list[str]:
        found, column = self.parameters[name], self._posterior.columns[name]
        if found is None:
            return [f"{name} is not a finite number at some samples, so it is not summed up."]
        notes = []
        if found.modes:
            notes.append(f"{name} has {len(found.modes)} separate modes; quote them, not a mean.")
        elif (
            found.errors.std > _LOOSE_WIDTH * found.std
            and self._posterior.record.effective_samples > 2000
        ):
            notes.append(f"{name} has long tails, so its std is poorly known; quote an interval.")
        if column.equals_prior:
            return [
                *notes,
                f"The posterior of {name} equals its prior: the data do not measure it.",
            ]
        edges = zip(("lower", "upper"), (column.low, column.high), found.edge_density, strict=True)
        return notes + [
            f"{name} presses on the {side} edge of its prior, {edge:g} (the density there "
            f"is {density:.0%} of the peak), so its limits depend on that prior."
            for side, edge, density in edges
            if density > PRESSING_DENSITY
        ]

    @property
    def modes(self) -> list[dict[str, Any]]:
        """The joint modes that the marginals show, largest first: `mass`, `mean` and `std`."""
        posterior = self._posterior
        split = {n: m.valleys for n in posterior.sampled if (m := self.parameters[n]) and m.valleys}
        if not split:
            return []
        sides = [np.searchsorted(valleys, posterior.unwrapped(n)) for n, valleys in split.items()]
        which = np.unique(sides, axis=1, return_inverse=True)[1].ravel()
        masses = np.bincount(which, posterior.weights)
        found = []
        for mode in sorted(np.flatnonzero(masses >= SMALLEST_MODE), key=lambda k: -masses[k]):
            rows = which == mode
            figures = {
                name: mean_and_std(posterior.unwrapped(name)[rows], posterior.weights[rows])
                for name in posterior.sampled
            }
            mean, std = ({name: pair[k] for name, pair in figures.items()} for k in range(2))
            found.append({"mass": float(masses[mode]), "mean": mean, "std": std})
        return found

    def to_dict(self) -> dict[str, Any]:
        """Plain values that strict JSON can hold; None where one does not exist."""
        posterior, record = self._posterior, self._posterior.record
        evidence, best = posterior.log_evidence, posterior.best_fit
        return strict(
            {
                "converged": posterior.converged,
                "effective_samples": record.effective_samples,
                "likelihood_calls": record.likelihood_calls,
                "slow_theory_calls": None if posterior.foreign else record.slow_theory_calls,
                "emulation": record.emulation,
                "log_evidence": asdict(evidence) if evidence else {"value": None, "error": None},
                "best_fit": {"chi2": best.chi2, **asdict(best)},
                "parameters": {name: _as_dict(found) for name, found in self.parameters.items()},
                "modes": self.modes,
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

    @property
    def status(self) -> list[str]:
        """The evidence, and how the run went."""
        posterior, record = self._posterior, self._posterior.record
        verdict = {True: "Converged", False: "NOT CONVERGED", None: "No fault found"}
        samples = f"{record.effective_samples:,.0f} effective samples"
        if posterior.foreign:
            spread = record.diagnostics.get("r_minus_1")
            detail = f"in {len(posterior):,} rows ({record.method}"
            detail += ")" if spread is None else f", R − 1 = {spread:.2g})"
        else:
            detail = f"from {record.likelihood_calls:,} likelihood calls "
            detail += f"({record.method}, seed {record.seed})"
        evidence = [f"ln Z = {posterior.log_evidence}"] if posterior.log_evidence else []
        lines = [*evidence, f"{verdict[posterior.converged]}: {samples} {detail}"]
        if (test := record.emulation) and "rms_error" in test:
            lines.append(
                f"Emulated from {record.slow_theory_calls:,} true calls. On {test['test_calls']} "
                f"fresh ones the error in ln L is {test['rms_error']:.2g} rms,\nwhich implies "
                f"shifts of {test['mean_shift']:.1g}σ in a mean and "
                f"{test['log_evidence_shift']:+z.3f} in ln Z"
            )
        return lines

    @property
    def messages(self) -> list[tuple[str, str]]:
        """Problems, warnings and notes, each with its label."""
        record = self._posterior.record
        kinds = (("PROBLEM", record.problems), ("WARNING", record.warnings), ("Note", self.notes))
        return [(label, text) for label, texts in kinds for text in texts]

    def __str__(self) -> str:
        parts = ["\n".join([table(self._constraints()), *self._footnotes()])]
        if rows := self._fit():
            plain = all(info.standard for info in self._posterior.data.values())
            parts.append(
                table(rows)
                + "\nWith no Gaussian noise of known size, χ² is −2 ln L up to a constant."
                * (not plain)
            )
        parts.append("\n".join([*self.status, *(paragraph(*entry) for entry in self.messages)]))
        return "\n\n".join(parts)

    __repr__ = __str__

    def _repr_html_(self) -> str:
        lines = [*self.status, *(f"{label}: {text}" for label, text in self.messages)]
        parts = [html_table(self._constraints()), *map(_small, self._footnotes())]
        parts += [html_table(rows) for rows in [self._fit()] if rows]
        return "\n".join([*parts, *(f"<p>{html.escape(line)}</p>" for line in lines)])

    def _constraints(self) -> list[list[str]]:
        posterior = self._posterior
        best = "best fit" if math.isfinite(posterior.best_fit.spread) else "best sample"
        rows = [["", "mean", "std", "median", "mode", *(f"{p}%" for p in LEVELS), best]]
        for name, found in self.parameters.items():
            column = posterior.columns[name]
            title = name + f" [{column.unit}]" * bool(column.unit) + " *" * (not column.sampled)
            value = posterior.best_fit.values[name]
            if found and column.periodic:
                value = found.mean + math.remainder(value - found.mean, np.ptp(column.bounds))
            if found is None:
                rows.append([title, *"-" * (len(rows[0]) - 1)])
            elif not found.modes:
                rows.append([title, *_cells(found), _number(value, bulk_width(found))])
            else:
                error = min(map(bulk_width, found.modes))
                rows.append([title, *[""] * (len(rows[0]) - 2), _number(value, error)])
                rows += [
                    [f"  {mode.mass:.0%} in a mode", *_cells(mode), ""] for mode in found.modes
                ]
        return rows

    def _footnotes(self) -> list[str]:
        """With the largest Monte Carlo error of each kind of figure; the JSON has every one."""
        posterior = self._posterior
        ratios = [
            np.array([e.mean, e.std, e.median, e.mode, *map(max, e.intervals.values())]) / found.std
            for found in self.parameters.values()
            if found and found.std and (e := found.errors)
        ]
        kinds = ("mean", "std", "median", "mode", *(f"{p}%" for p in LEVELS))
        worst = zip(kinds, np.max(ratios, axis=0), strict=True) if ratios else ()
        parts = ", ".join(f"{kind} {ratio:.3f}" for kind, ratio in worst)
        notes = ["* derived"] * (len(posterior.sampled) < len(posterior.columns))
        return notes + [f"Monte Carlo errors in units of std, at most: {parts}"] * bool(parts)

    def _fit(self) -> list[list[str]]:
        best, data = self._posterior.best_fit, self._posterior.data
        if not math.isfinite(best.chi2):
            return []
        rows = [["", "best χ²", "points"]]
        rows += [
            [name, f"{chi2:z.3f}", str(data[name].size or "-")]
            for name, chi2 in best.chi2_by_data.items()
        ]
        sizes = [info.size or 0 for info in data.values()]
        if len(data) > 1:
            rows.append(["total", f"{best.chi2:z.3f}", str(sum(sizes)) if all(sizes) else "-"])
        return rows


def bulk_width(found: Marginal) -> float:
    """The spread of the bulk, which a long tail does not inflate."""
    bulk = found.interval(68, "equal_tail")
    return min(found.std, bulk.high - bulk.low) or found.std


def interval_text(found: Interval, error: float) -> str:
    """As "[low, high]", or "< high", or "> low"."""
    low, high = rounded(found.low, error), rounded(found.high, error)
    texts = {"upper_limit": f"< {high}", "lower_limit": f"> {low}", "unconstrained": "any"}
    return texts.get(found.kind, f"[{low}, {high}]")


def _number(value: float, error: float) -> str:
    return "-" if math.isnan(value) else rounded(value, error)


def _small(text: str) -> str:
    return f"<small>{html.escape(text)}</small><br>"


def _cells(found: Marginal) -> list[str]:
    error = bulk_width(found)
    figures = [rounded(x, error) for x in (found.mean, found.std, found.median, found.mode)]
    return figures + [interval_text(interval, error) for interval in found.usual.values()]


def _as_dict(found: Marginal | None) -> dict[str, Any]:
    usual, modes = (found.usual, found.modes) if found else ({}, [])
    return figures_as_dict(found) | {
        "interval_kinds": {str(level): interval.kind for level, interval in usual.items()},
        "errors": figures_as_dict(found.errors if found else None),
        "modes": [{"mass": mode.mass} | figures_as_dict(mode) for mode in modes],
    }


def strict(value: Any) -> Any:
    """A copy of nested plain data in which NaN and infinities are None."""
    if isinstance(value, dict):
        return {key: strict(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [strict(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value
