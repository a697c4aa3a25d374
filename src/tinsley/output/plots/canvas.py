"""What all figures share: the look, labels that stay text, legends, and saving."""

import io
import math
import os
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import matplotlib
import numpy as np
from matplotlib import figure
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.colors import to_rgb
from matplotlib.mathtext import MathTextParser
from matplotlib.patches import Patch
from matplotlib.ticker import MaxNLocator

from tinsley.errors import InputError
from tinsley.output.labels import safe_label
from tinsley.output.tables import flagged
from tinsley.posterior.posterior import Column, Posterior

Destination: TypeAlias = str | os.PathLike[str] | None

# Okabe & Ito's colours, which readers with any colour vision can tell apart.
COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_STYLE: Any = {
    **{"font.family": "serif", "mathtext.fontset": "dejavuserif", "text.usetex": False},
    **{"font.size": 10, "axes.labelsize": 12, "xtick.direction": "in", "ytick.direction": "in"},
    **{"axes.formatter.useoffset": False, "axes.formatter.limits": (-7, 8), "pdf.fonttype": 42},
}


class Figure(figure.Figure):
    """It shows in a notebook without pyplot, and so belongs to no window."""

    def _repr_png_(self) -> bytes:
        return self.png(110)

    def png(self, dpi: int) -> bytes:
        stream = io.BytesIO()
        with matplotlib.rc_context(_STYLE):
            self.savefig(stream, format="png", dpi=dpi, bbox_inches="tight")
        return stream.getvalue()


@contextmanager
def drawing(path: Destination, width: float, height: float, **options: Any) -> Iterator[Figure]:
    """A figure in our style, saved at the end in the format that the path's ending names."""
    with matplotlib.rc_context(_STYLE):
        made = Figure((width, height), **options)
        kind = Path(path or "").suffix[1:].lower()
        if path is not None and kind not in ("pdf", "png", "svg", "jpg", "jpeg", "eps"):
            raise InputError(f"{path} should end in .pdf, .png or .svg.")
        yield made
        if path is not None:
            Path(path).parent.mkdir(parents=True, exist_ok=True)
            made.savefig(path, dpi=150, bbox_inches="tight")


def panels(figure: Figure, count: int, across: int, **options: Any) -> list[Axes]:
    """So many axes, in rows of `across`."""
    made = list(figure.subplots(math.ceil(count / across), across, squeeze=False, **options).flat)
    for spare in made[count:]:
        spare.remove()
    return made[:count]


def colour(index: int, paleness: float = 0.0) -> tuple[float, float, float]:
    red, green, blue = (1 - (1 - paleness) * (1 - c) for c in to_rgb(COLOURS[index % len(COLOURS)]))
    return red, green, blue


def as_text(text: str) -> str:
    """Text that matplotlib does not take for mathematics."""
    return text.replace("$", r"\$")


def axis_label(name: str, column: Column) -> str:
    """The column's label if it can be drawn, or else the name."""
    if label := safe_label(column):
        try:
            MathTextParser("path").parse(f"${label}$")
            return f"${label}$"
        except ValueError:
            pass
    return as_text(name)


@dataclass(frozen=True)
class Scale:
    """An axis for one quantity, shifted and scaled so that its ticks are short."""

    low: float
    high: float
    label: str
    unit: str = ""

    @property
    def _offset(self) -> float:
        span, middle = self.high - self.low, (self.high + self.low) / 2
        return (
            round(middle, -math.floor(math.log10(span)) - 1) if span < 1e-4 * abs(middle) else 0.0
        )

    @property
    def _factor(self) -> float:
        power = math.floor(
            math.log10(max(abs(self.low - self._offset), abs(self.high - self._offset)))
        )
        return 10.0**power if not -3 <= power <= 4 else 1.0

    def __call__(self, values: Any) -> Any:
        return (np.asarray(values) - self._offset) / self._factor

    def apply(self, axis: Axis, labelled: bool = True, ticks: int = 5) -> None:
        getattr(axis.axes, f"set_{axis.axis_name}lim")(self([self.low, self.high]))  # type: ignore[attr-defined]
        axis.set_major_locator(MaxNLocator(ticks, steps=[1, 2, 4, 5, 10]))
        # A label at the very end of an axis would run into its neighbour's.
        low, high = self([self.low, self.high])
        margin = 0.06 * (high - low)
        axis.set_ticks([t for t in axis.get_ticklocs() if low + margin <= t <= high - margin])
        if not labelled:
            axis.set_ticklabels([])
            return
        label = f"({self.label} − {self._offset:.15g})" if self._offset else self.label
        label += f" / $10^{{{round(math.log10(self._factor))}}}$" * (self._factor != 1)
        axis.set_label_text(label + f" [{as_text(self.unit)}]" * bool(self.unit))


def legend(place: Any, runs: Mapping[str, Posterior], **options: Any) -> None:
    """For several runs, or for one that has not converged."""
    if len(runs) > 1 or any(run.converged is False for run in runs.values()):
        handles: Sequence[Patch] = [Patch(color=colour(k)) for k in range(len(runs))]
        labels = [as_text(flagged(*run)) for run in runs.items()]
        place.legend(handles, labels, frameon=False, **options)
