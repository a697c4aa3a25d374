"""Bands on functions, and data beside the model with their residuals."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from numpy.typing import ArrayLike

from tinsley.arrays import Array, Floats
from tinsley.checks import derived
from tinsley.checks.predictions import Predictions, predictions
from tinsley.errors import InputError, choose
from tinsley.inference.result import Fit, fit_of, posterior_of
from tinsley.model.dataset import Dataset
from tinsley.model.functions import FormulaLike
from tinsley.output.labels import Results, titled
from tinsley.output.plots.canvas import Destination, Figure, as_text, colour, drawing, legend
from tinsley.posterior.marginals import LEVELS

_FUNCTIONS = {
    "H": "$H(z)$ [km/s/Mpc]",
    **{name: f"${name}(z)$" for name in "Ewq"},
    **{f"D_{kind}": rf"$D_\mathrm{{{kind}}}(z)$ [Mpc]" for kind in "HCMALV"},
    **{f"D{kind}_over_rd": rf"$D_\mathrm{{{kind}}}/r_\mathrm{{d}}$" for kind in "HMVA"},
    "rho_DE": r"$\rho_\mathrm{DE}(z)/\rho_\mathrm{DE}(0)$",
    "f_sigma8": r"$f\sigma_8(z)$",
    "mu": "magnitude",
    "calibrator": "Cepheid hosts",
}
_MOST_BARS, _BINS = 200, 20


def band(
    results: Results,
    formula: FormulaLike,
    path: Destination = None,
    levels: Sequence[float] = LEVELS,
    **variable: ArrayLike,
) -> Figure:
    """The median and credible bands of a formula; by default for z from 0 to 2.5."""
    runs, variable = titled(results), variable or {"z": np.linspace(0, 2.5, 101)}
    with drawing(path, 5.2, 3.8, layout="constrained") as figure:
        axes = figure.subplots()
        for index, result in enumerate(runs.values()):
            found = derived.band(result, formula, levels, **variable)
            order = np.argsort(found.points)
            for low, high in found.intervals.values():
                axes.fill_between(
                    found.points[order],
                    low[order],
                    high[order],
                    color=colour(index),
                    alpha=0.25,
                    lw=0,
                )
            axes.plot(found.points[order], found.median[order], color=colour(index), lw=1.3)
        known = re.fullmatch(r"(\w+)\(z\)", found.formula)
        axes.set_ylabel(_FUNCTIONS.get(known[1] if known else "", as_text(found.formula)))
        axes.set_xlabel(_variable(found.variable))
        axes.margins(x=0)
        legend(figure, {t: posterior_of(r) for t, r in runs.items()}, loc="outside upper center")
    return figure


def _variable(name: str) -> str:
    return f"${name}$" if re.fullmatch("[A-Za-z]", name) else as_text(name)


def data(
    result: Fit, path: Destination = None, names: Sequence[str] | None = None, x: str | None = None
) -> Figure:
    """Data sets beside the model's median and 68% range, with residuals from that median.

    Without `names` it shows all that have a column to plot against: `x`, or else z, or their first.
    """
    result = fit_of(result, "a plot of data")
    parts = {part.name: part for part in result.model.prepared if isinstance(part, Dataset)}
    if names is None:
        names = [name for name, part in parts.items() if part.columns] or list(parts)
    chosen = [
        parts[choose(name, parts, "data set")]
        for name in ([names] if isinstance(names, str) else names)
    ]
    if not chosen:
        raise InputError("the model has no data set with observations.")
    for part in chosen:
        if x is not None and x not in part.columns:
            raise InputError(
                f"'{part.name}' has no column '{x}'; it has: {', '.join(part.columns)}."
            )
    views = [
        (part, model, labels)
        for part in chosen
        for model in [predictions(result, part)]
        for labels in _sharing_a_panel(part)
    ]
    with drawing(path, 5.2 * len(views), 4.8, layout="constrained") as figure:
        panels = figure.subplots(2, len(views), sharex="col", squeeze=False, height_ratios=[2.4, 1])
        for view, (top, bottom) in zip(views, panels.T, strict=True):
            _draw(top, bottom, *view, x)
        figure.align_labels()
        legend(figure, {"the fit": result.posterior}, loc="outside upper center")
    return figure


def _sharing_a_panel(part: Dataset) -> list[list[str]]:
    """Kinds of observation that each have many points would hide one another."""
    counts = Counter(part.labels.tolist())
    return (
        [[label] for label in counts] if min(counts.values()) > _MOST_BARS / 2 else [list(counts)]
    )


def _draw(
    top: Axes, bottom: Axes, part: Dataset, model: Predictions, labels: list[str], name: str | None
) -> None:
    name = name or part.abscissa
    x = part.columns[name] if name else np.arange(1.0, len(part.observed) + 1)
    mixed = len(labels) > 1 and len(x) <= _MOST_BARS
    # Quantities of different kinds share the lower panel in units of their errors.
    unit = model.errors if mixed else np.ones(len(x))
    for index, label in enumerate(labels):
        rows = np.flatnonzero(part.labels == label)
        rows = rows[np.argsort(x[rows])]
        style: dict[str, Any] = {
            "color": colour(index),
            "ms": 3.5,
            "lw": 0.9,
            "fmt": "osD^v"[index % 5],
        }
        gaps, errors = (
            (part.observed - model.median)[rows] / unit[rows],
            model.errors[rows] / unit[rows],
        )
        legend_label = _FUNCTIONS.get(label, as_text(label))
        if len(rows) <= _MOST_BARS:
            top.errorbar(
                x[rows], part.observed[rows], model.errors[rows], label=legend_label, **style
            )
            bottom.errorbar(x[rows], gaps, errors, **style)
        else:
            few = slice(None, None, len(rows) // 5000 + 1)
            dots: dict[str, Any] = {
                "color": colour(index),
                "ms": 2,
                "alpha": 0.35,
                "mew": 0,
                "rasterized": True,
            }
            top.plot(x[rows][few], part.observed[rows][few], "o", label=legend_label, **dots)
            bottom.plot(x[rows][few], gaps[few], "o", **dots)
            style |= {"color": "k", "zorder": 4}
            bottom.errorbar(*_binned(x[rows], gaps, errors), **style)
        if label != "calibrator":
            rows = rows[:: len(rows) // 2000 + 1]
            shade: dict[str, Any] = {
                "color": colour(index) if mixed else "k",
                "lw": 0,
                "alpha": 0.25,
                "zorder": 3,
            }
            top.plot(
                x[rows],
                model.median[rows],
                "-" if len(rows) > 1 else "_",
                color=shade["color"],
                lw=0.9,
                zorder=3,
            )
            top.fill_between(x[rows], model.low[rows], model.high[rows], **shade)
            if not mixed:
                low, high = (np.array([model.low, model.high]) - model.median)[:, rows]
                bottom.fill_between(x[rows], low, high, **shade)
    bottom.axhline(0, color="k", lw=0.6)
    bottom.set(xlabel=_variable(name or "row"), ylabel="residual / σ" if mixed else "residual")
    top.set_title(as_text(part.name), fontsize=11)
    if len(labels) > 1:
        top.legend(frameon=False)
    else:
        top.set_ylabel(_FUNCTIONS.get(labels[0], as_text(labels[0] or "observed")))
    if x.min() > 0 and x.max() > 30 * x.min() and np.median(x) < x.max() / 4:
        top.set_xscale("log")


def _binned(x: Floats, values: Floats, errors: Floats) -> tuple[Array, Array, Array]:
    """Weighted means of equal numbers of sorted points, as if they were independent."""
    bins, weights = np.arange(len(x)) * _BINS // len(x), errors**-2
    total = np.bincount(bins, weights)
    return (
        np.bincount(bins, weights * x) / total,
        np.bincount(bins, weights * values) / total,
        total**-0.5,
    )
