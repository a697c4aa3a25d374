"""The triangle plot, drawn by GetDist. Nothing here is imported until a plot is asked for."""

import contextlib
import io
import os
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from tinsley.errors import InputError, suggestion
from tinsley.inference.fit import Fit, posterior_of
from tinsley.posterior.posterior import Posterior
from tinsley.stats.weights import mean_and_std

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_PARAMETERS = 10


def triangle(
    result: Fit | Posterior,
    path: str | os.PathLike[str] | None = None,
    names: Sequence[str] | None = None,
) -> "Figure":
    """Marginals and 68% and 95% contours, saved to `path` if one is given.

    Without `names` it shows the free parameters, or the first ten of them.
    """
    from getdist import plots

    posterior = posterior_of(result)
    names = posterior.sampled[:MOST_PARAMETERS] if names is None else list(names)
    for name in names:
        if name not in posterior:
            raise InputError(f"there is no '{name}' to plot.{suggestion(name, posterior.names)}")
        if not 0 < np.ptp(posterior[name]) < np.inf:
            raise InputError(f"'{name}' cannot be plotted: it is constant, or not finite.")

    # GetDist reports its progress on standard output, which is for results.
    with contextlib.redirect_stdout(io.StringIO()):
        samples, labels = _for_getdist(posterior, names)
        plotter = plots.get_subplot_plotter(width_inch=min(2 + 1.4 * len(names), 14))
        plotter.settings.axes_labelsize = 13
        plotter.settings.axes_fontsize = 10
        plotter.settings.axis_tick_x_rotation = 45
        plotter.triangle_plot(samples, filled=True)
    figure: Figure = plotter.fig
    # Labels are set here, not through GetDist, so that a user's name is never read as TeX.
    for index, (label, is_tex) in enumerate(labels):
        plotter.subplots[-1, index].set_xlabel(label, parse_math=is_tex, usetex=False)
        if index:
            plotter.subplots[index, 0].set_ylabel(label, parse_math=is_tex, usetex=False)
    figure.align_labels()
    if not posterior.converged:
        figure.text(0.98, 0.98, "NOT CONVERGED", color="red", ha="right", va="top", size=14)
    if path is not None:
        figure.savefig(path, dpi=150, bbox_inches="tight")
    return figure


def _for_getdist(posterior: Posterior, names: Sequence[str]) -> tuple[Any, list[tuple[str, bool]]]:
    """The samples under plain names, and each one's axis label with whether that is TeX."""
    from getdist import MCSamples

    columns, ranges, labels = [], {}, []
    for index, name in enumerate(names):
        column, values = posterior.columns[name], posterior[name]
        mean, std = mean_and_std(values, posterior.weights)
        # GetDist drops a column that varies too little, so extreme ones are shifted and scaled.
        offset = float(f"{mean:.12g}") if std < 1e-6 * abs(mean) else 0.0
        power = int(np.floor(np.log10(max(abs(mean - offset), std))))
        scale = 10.0**power if abs(power) > 4 else 1.0
        columns.append((values - offset) / scale)
        edges = (column.low, column.high)
        limits = [None if edge is None else (edge - offset) / scale for edge in edges]
        ranges[f"p{index}"] = [*limits, column.periodic]
        label = f"${column.label}$" if column.label else name
        label = f"({label} − {offset:.12g})" if offset else label
        label += f" / {scale:g}" * (scale != 1) + f" [{column.unit}]" * bool(column.unit)
        labels.append((label, bool(column.label)))
    samples = MCSamples(
        samples=np.column_stack(columns),
        weights=posterior.weights / posterior.weights.mean(),
        names=list(ranges),
        ranges=ranges,
        sampler="uncorrelated",
    )
    return samples, labels
