"""Constraints of one or more runs as a table for a paper."""

import csv
import io
import re
from collections.abc import Callable, Sequence

from tinsley.errors import choose
from tinsley.inference.result import posterior_of
from tinsley.output.labels import (
    Results,
    chosen_names,
    column_of,
    safe_label,
    spelling,
    tex_text,
    titled,
)
from tinsley.posterior import text
from tinsley.posterior.marginals import Marginal, as_share
from tinsley.posterior.posterior import Posterior
from tinsley.posterior.summary import bulk_width, interval_text
from tinsley.posterior.text import rounded

FORMATS = ("text", "markdown", "csv", "latex")
_SYMMETRIC = 0.15  # how far the two errors may differ, as a share of their mean


def constraint(found: Marginal, level: float, latex: bool = False) -> str:
    """The mean with the distances to the interval's ends, a one-sided limit, or each mode."""
    if found.modes:
        parts = [f"{constraint(mode, level, latex)} ({mode.mass:.0%})" for mode in found.modes]
        return " or ".join(parts).replace("%", r"\%" if latex else "%")
    interval, error = found.interval(level), bulk_width(found)
    above, below = interval.high - found.mean, found.mean - interval.low
    if interval.kind == "unconstrained":
        return interval.kind
    if interval.kind.endswith("limit") or min(above, below) < 0:
        words = interval_text(interval, error)
    else:
        half = (above + below) / 2
        if abs(above - below) <= _SYMMETRIC * half:
            # Papers quote the standard deviation for 68% limits that are all but Gaussian.
            half = found.std if level == 0.68 and abs(half - found.std) < 0.1 * half else half
            words = rounded(found.mean, half) + f" ± {rounded(half, half)}" * bool(half)
        else:
            error = max(min(above, below), 0.1 * error)
            mean, up, down = (rounded(x, error) for x in (found.mean, above, below))
            words = f"{{{mean}}}^{{+{up}}}_{{-{down}}}" if latex else f"{mean} +{up} -{down}"
    return as_math(words) if latex else words


def as_math(numbers: str) -> str:
    """Numbers, signs and ± as LaTeX."""
    powers = re.sub(r"e([-+]\d+)", lambda match: rf"\times 10^{{{int(match[1])}}}", numbers)
    return "$" + powers.replace("±", r"\pm") + "$"


def render(rows: Sequence[Sequence[str]], form: str) -> str:
    """The first row is the heading. For LaTeX the cells must be LaTeX already."""
    match form:
        case "markdown":
            cells = [
                [re.sub(r"([\\`*_|<>\[\]&$~])", r"\\\1", " ".join(c.split())) for c in row]
                for row in rows
            ]
            lines = [f"| {' | '.join(row)} |" for row in cells]
            return "\n".join([lines[0], "|---" * len(rows[0]) + "|", *lines[1:]])
        case "csv":
            stream = io.StringIO()
            csv.writer(stream, lineterminator="\n").writerows(map(_inert, row) for row in rows)
            return stream.getvalue().rstrip("\n")
        case "latex":
            head, *body = (" & ".join(row) + r" \\" for row in rows)
            start = rf"\begin{{tabular}}{{l{'c' * (len(rows[0]) - 1)}}}"
            return "\n".join(
                [start, r"\hline", head, r"\hline", *body, r"\hline", r"\end{tabular}"]
            )
    return text.table(rows)


def _inert(cell: str) -> str:
    """A spreadsheet takes text that starts with one of these marks for a formula."""
    number = re.fullmatch(r"[-+]?(\d+\.?\d*(e[-+]?\d+)?|inf)", cell)
    return f"'{cell}" if cell.lstrip()[:1] in tuple("=+-@") and not number else cell


def flagged(title: str, posterior: Posterior) -> str:
    """A table or a legend may be shown alone, so it must carry this itself."""
    return title + " (NOT CONVERGED)" * (posterior.converged is False)


def text_for(form: str) -> Callable[[str], str]:
    """What makes a cell of plain text for `render`."""
    return tex_text if form == "latex" else str


def heading(posteriors: Sequence[Posterior], name: str, latex: bool) -> str:
    """A quantity's name or label, with its unit."""
    column, plain = column_of(posteriors, name), text_for("latex" * latex)
    label = safe_label(column) if latex else None
    return (f"${label}$" if label else plain(name)) + f" {plain(f'[{column.unit}]')}" * bool(
        column.unit
    )


def table(
    results: Results, names: Sequence[str] | None = None, *, format: str = "text", level: float = 68
) -> str:
    """A row for each quantity and a column for each run, as "text", "markdown", "csv" or "latex".

    Without `names` it shows the sampled parameters. CSV has a row of plain numbers for each pair.
    """
    form, share = choose(format, FORMATS, "format"), as_share(level)
    runs = {title: posterior_of(result) for title, result in titled(results).items()}
    posteriors, latex = list(runs.values()), form == "latex"
    plain = text_for(form)
    rows = [[plain(f"{100 * share:g}% limits"), *(plain(flagged(*run)) for run in runs.items())]]
    numbers = [
        [
            "run",
            "converged",
            "parameter",
            "mean",
            "std",
            "median",
            "level",
            "kind",
            "low",
            "high",
            "modes",
        ]
    ]
    for name in chosen_names(posteriors, names):
        rows.append([heading(posteriors, name, latex)])
        for title, posterior in runs.items():
            own = spelling(posterior, name, posteriors)
            found = posterior.marginals[own] if own else None
            rows[-1].append(constraint(found, share, latex) if found else "")
            if found:
                ends = found.interval(share)
                figures = (
                    found.mean,
                    found.std,
                    found.median,
                    share,
                    ends.kind,
                    ends.low,
                    ends.high,
                )
                state = {True: "yes", False: "no", None: ""}[posterior.converged]
                numbers.append([title, state, name, *map(str, figures), str(len(found.modes) or 1)])
    return render(numbers if form == "csv" else rows, form)
