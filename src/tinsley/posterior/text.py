"""Numbers and tables as plain text."""

import html
import math
import textwrap
from collections.abc import Sequence

WIDTH = 100


def rounded(value: float, error: float) -> str:
    """`value` to the second significant digit of `error`."""
    if not (0 < error < math.inf and math.isfinite(value)):
        return f"{value:.6g}"
    last = math.floor(math.log10(float(f"{error:.1e}"))) - 1
    size = max(abs(value), error)
    if 1e-6 <= size < 1e7:
        return f"{round(value, -last) + 0.0:.{max(-last, 0)}f}"
    return f"{value:.{min(math.floor(math.log10(size)) - last, 16)}e}"


def table(rows: Sequence[Sequence[str]]) -> str:
    """Columns set apart by spaces: the first flush left, the others flush right."""
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join(
        "  ".join([row[0].ljust(widths[0]), *map(str.rjust, row[1:], widths[1:])]).rstrip()
        for row in rows
    )


def html_table(rows: Sequence[Sequence[str]]) -> str:
    """The first row is the heading."""
    lines = [
        "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in row)
        for tag, row in zip(["th", *["td"] * len(rows)], rows, strict=False)
    ]
    head, *body = (f"<tr>{line}</tr>" for line in lines)
    return "\n".join([f"<table><thead>{head}</thead><tbody>", *body, "</tbody></table>"])


def paragraph(label: str, text: str) -> str:
    """A labelled message, wrapped."""
    return textwrap.fill(f"{label}: {text}", WIDTH, subsequent_indent="  ", break_on_hyphens=False)
