"""Marginals, contours, triangles and traces, of one run or of several."""

import math
from collections.abc import Iterator, Sequence

import numpy as np
from matplotlib.axes import Axes

from tinsley.errors import InputError
from tinsley.inference.result import posterior_of
from tinsley.output.labels import Result, Results, chosen_names, column_of, spelling, titled
from tinsley.output.plots.canvas import (
    Destination,
    Figure,
    Scale,
    axis_label,
    colour,
    drawing,
    legend,
    panels,
)
from tinsley.posterior.marginals import LEVELS, as_share
from tinsley.posterior.posterior import Posterior

DEFAULT_PARAMETERS = 10
MOST_PARAMETERS = 40
_TAIL = 5e-4
_MOST_TRACED = 8, 1500  # chains, and points of each


class _Runs:
    """The runs of a figure, and an axis that suits all of them for each quantity."""

    def __init__(self, results: Results, names: Sequence[str] | None, most: int) -> None:
        self.runs = {title: posterior_of(result) for title, result in titled(results).items()}
        self._all = list(self.runs.values())
        self.names = chosen_names(self._all, names)
        if names is None:
            shared = [n for n in self.names if len(list(self.having(n))) > 1]
            # Runs of one kind show what any sampled; a foreign chain has many nuisance parameters.
            mixed = shared and any(run.foreign for run in self._all)
            self.names = [n for n in (shared if mixed else self.names) if any(self.having(n))][
                :most
            ]
        if not 0 < len(self.names) <= MOST_PARAMETERS:
            raise InputError(f"a figure shows from 1 to {MOST_PARAMETERS} quantities.")
        self.scales = {name: self._scale(name) for name in self.names}

    def having(self, *names: str) -> Iterator[tuple[int, Posterior, list[str]]]:
        """The runs in which all of these vary, with their own names for them."""
        for index, run in enumerate(self._all):
            own = [found for name in names if (found := spelling(run, name, self._all))]
            if len(own) == len(names) and all((m := run.marginals[n]) and m.std for n in own):
                yield index, run, own

    def _scale(self, name: str) -> Scale:
        ends = []
        for _, run, [own] in self.having(name):
            found, column = run.marginal(own), run.columns[own]
            low, high = found.quantile(0.01), found.quantile(0.99)
            reach = 0.25 * (high - low) or found.std
            low, high = (
                max(found.quantile(_TAIL), low - reach),
                min(found.quantile(1 - _TAIL), high + reach),
            )
            padded = np.array([low - reach / 5, high + reach / 5])
            ends.append(padded if column.periodic else np.clip(padded, *column.bounds))
        if not ends:
            raise InputError(f"'{name}' cannot be plotted: it is constant, or not finite.")
        column = column_of(self._all, name)
        return Scale(
            float(np.min(ends)), float(np.max(ends)), axis_label(name, column), column.unit
        )

    def draw_marginal(self, axes: Axes, name: str, labelled: bool = True) -> None:
        scale = self.scales[name]
        for index, run, [own] in self.having(name):
            found = run.marginal(own)
            if found.density is None:
                atoms, which = np.unique(run[own], return_inverse=True)
                masses = np.bincount(which, run.weights)
                axes.vlines(scale(atoms), 0, masses / masses.max(), color=colour(index), lw=2)
            else:
                heights = found.density.values / found.density.values.max()
                axes.plot(scale(found.density.x), heights, color=colour(index), lw=1.5)
        axes.set(ylim=(0, 1.08), yticks=[])
        scale.apply(axes.xaxis, labelled)

    def draw_contours(self, axes: Axes, x: str, y: str, levels: Sequence[float]) -> None:
        joints = [(index, run.joint(*own)) for index, run, own in self.having(x, y)]
        shares = sorted(map(as_share, levels), reverse=True)
        # The widest first, so that none is hidden.
        for order, (index, joint) in enumerate(sorted(joints, key=lambda j: j[1].height(0.68))):
            heights = np.array([*map(joint.height, shares), 2 * joint.values.max()])
            heights = np.maximum(heights, 1e-9 * heights[-1]) * (1 + 1e-9 * np.arange(len(heights)))
            across, along = joint.mesh
            grid = self.scales[x](across), self.scales[y](along), joint.values
            fills = [colour(index, pale) for pale in np.linspace(0.15, 0.65, len(shares))[::-1]]
            axes.contourf(*grid, heights, colors=fills, alpha=0.8 if order else 1.0, zorder=1)
            axes.contour(*grid, heights[:-1], colors=[colour(index)], linewidths=0.7, zorder=1.5)


def triangle(
    results: Results,
    path: Destination = None,
    names: Sequence[str] | None = None,
    levels: Sequence[float] = LEVELS,
) -> Figure:
    """Marginals and contours of one run, a list of runs, or a dict from titles to runs.

    Without `names` it shows the free parameters, or the first ten of them.
    """
    shown = _Runs(results, names, DEFAULT_PARAMETERS)
    count = len(shown.names)
    side = max(1.4 + 1.5 * min(count, 5) + 1.1 * max(count - 5, 0), 3.5)
    with drawing(path, side, side) as figure:
        grid = figure.add_gridspec(count, count, wspace=0, hspace=0)
        for row, y in enumerate(shown.names):
            for column, x in enumerate(shown.names[: row + 1]):
                axes = figure.add_subplot(grid[row, column])
                if row == column:
                    shown.draw_marginal(axes, x, row == count - 1)
                else:
                    shown.draw_contours(axes, x, y, levels)
                    shown.scales[x].apply(axes.xaxis, row == count - 1)
                    shown.scales[y].apply(axes.yaxis, column == 0)
                axes.tick_params("x", labelrotation=45 * (count > 1))
        figure.align_labels()
        corner = (0.52 if count == 2 else 0.9, 0.88)
        legend(
            figure,
            shown.runs,
            loc=("lower right", "upper left", "upper right")[min(count, 3) - 1],
            bbox_to_anchor=corner,
            fontsize=11,
        )
    return figure


def marginals(
    results: Results, path: Destination = None, names: Sequence[str] | None = None
) -> Figure:
    """One panel for each quantity."""
    shown = _Runs(results, names, MOST_PARAMETERS)
    count = len(shown.names)
    across = math.ceil(count / math.ceil(count / 4))
    with drawing(
        path, max(2.6 * across, 4), 2.3 * math.ceil(count / across) + 0.4, layout="constrained"
    ) as figure:
        for axes, name in zip(panels(figure, count, across), shown.names, strict=True):
            shown.draw_marginal(axes, name)
        legend(figure, shown.runs, loc="outside upper center", ncols=min(across, 2))
    return figure


def contours(
    results: Results,
    path: Destination = None,
    names: Sequence[str] | None = None,
    levels: Sequence[float] = LEVELS,
) -> Figure:
    """The contours of two quantities; by default of the first two that were sampled."""
    shown = _Runs(results, names, 2)
    if len(shown.names) != 2:
        raise InputError("contours are of two quantities.")
    with drawing(path, 4.6, 4.2, layout="constrained") as figure:
        axes, (x, y) = figure.subplots(), shown.names
        shown.draw_contours(axes, x, y, levels)
        shown.scales[x].apply(axes.xaxis, ticks=8)
        shown.scales[y].apply(axes.yaxis, ticks=8)
        legend(figure, shown.runs, loc="outside upper center")
    return figure


def traces(result: Result, path: Destination = None, names: Sequence[str] | None = None) -> Figure:
    """Each quantity along the first eight Markov chains of a run, after their burn-in."""
    shown = _Runs(result, names, DEFAULT_PARAMETERS)
    posterior = next(iter(shown.runs.values()))
    if posterior.chains is None or len(shown.runs) > 1:
        raise InputError(
            "traces are of one run of Markov chains, such as the method metropolis gives."
        )
    with drawing(path, 7, 0.7 + 1.2 * len(shown.names), layout="constrained") as figure:
        rows_of_axes = panels(figure, len(shown.names), 1, sharex=True)
        for index, chain in enumerate(np.unique(posterior.chains)[: _MOST_TRACED[0]]):
            rows = np.flatnonzero(posterior.chains == chain)
            places = np.arange(0, len(rows), len(rows) // _MOST_TRACED[1] + 1)
            for axes, name in zip(rows_of_axes, shown.names, strict=True):
                values = shown.scales[name](posterior.unwrapped(name)[rows[places]])
                axes.plot(places, values, color=colour(index), lw=0.5, alpha=0.7)
                shown.scales[name].apply(axes.yaxis)
        rows_of_axes[-1].set(xlabel="row of the chain", xlim=(0, None))
        figure.align_labels()
        legend(figure, shown.runs, loc="outside upper center")
    return figure
