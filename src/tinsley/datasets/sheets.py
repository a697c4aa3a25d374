"""Users' tables as they save them: where the header is, what parts the cells, what is a number."""

import csv
import json
import re
from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

import numpy as np

from tinsley.arrays import Floats, Mask
from tinsley.datasets.binary import is_binary, read_columns
from tinsley.errors import InputError, suggestion

MAX_BYTES = 200_000_000
_HEADER_LINES = 5000  # how far down a header is looked for
_SEPARATORS = (";", "\t", ",", "|", " ")
_NUMBER = re.compile(r"[-+−]?(\d+[.,]?\d*|[.,]\d+)([eEdD][-+−]?\d+)?")
_THOUSANDS = re.compile(r"[-+−]?[1-9]\d{0,2}[.,]\d{3}")
# Blank or ruled, or a comment. A spreadsheet's #N/A is a missing value, not a comment.
_NO_DATA = re.compile(r"""[\s,;|"]*$|[\s,;|:+]*[-=]{3}[-=\s,;|:+]*$""")
_COMMENT = re.compile(r"""\s*"?[#%](?!N/A|DIV/0|VALUE!|REF!|NAME\?|NUM!|NULL!|#+[,;\t])[#%]*""")
_SUMMARIES = {"total", "totals", "grand total", "sum", "mean", "average"}
_PLAIN = str.maketrans({"−": "-", "d": "e", "D": "e", ",": "."})


@dataclass(frozen=True)
class Sheet:
    """The text of the columns that were wanted, and the line, or else the row, of each entry."""

    path: Path
    header: list[str]
    cells: dict[str, list[str]]
    lines: Sequence[int]
    separator: str = ""
    decimal: str | None = None

    def find(self, name: str, exact: bool = False) -> str | None:
        """The header's spelling of a name."""
        matches = [own for own in self.header if own == name]
        matches = matches or [own for own in self.header if _folded(own) == _folded(name)]
        if exact and name not in matches:
            return None
        if len(matches) > 1:
            raise InputError(f"{self.path} has more than one column '{name}'.")
        return matches[0] if matches else None

    def numbers(self, names: Iterable[str], rows: Mask | None = None) -> dict[str, Floats]:
        """These columns, in these rows. Each of those cells must hold a finite number."""
        kept = np.arange(len(self.lines)) if rows is None else np.flatnonzero(rows)
        texts = {}
        for name in names:
            if (own := self.find(name)) is None:
                hint = suggestion(name, self.header)
                raise InputError(f"{self.path} has no column '{name}'.{hint}")
            cells = self.cells[own]
            texts[name] = cells if rows is None else [cells[row] for row in kept]
        self._check_marks()
        return {name: self._parse(name, cells, kept) for name, cells in texts.items()}

    def _check_marks(self) -> None:
        """Refuse a table in which a comma or a point might group thousands."""
        joined = "".join("".join(cells) for cells in self.cells.values())
        if "," not in joined and self.decimal != ",":
            return
        numbers = [c for cells in self.cells.values() for c in cells if _NUMBER.fullmatch(c)]
        commas, points = ([cell for cell in numbers if mark in cell] for mark in ",.")
        wrong = {".": commas, ",": points}.get(self.decimal or "", points if commas else [])
        if wrong:
            problem = f"is not written with a decimal '{self.decimal or ','}', as the rest is"
        elif commas and not self.decimal and all(map(_THOUSANDS.fullmatch, commas)):
            if self.separator == ";":
                return
            wrong, problem = commas, "may have a decimal comma (if so, set decimal to ',') or not"
        else:
            return
        row = next(cells.index(wrong[0]) for cells in self.cells.values() if wrong[0] in cells)
        raise InputError(
            f"{self._place(row)}: '{wrong[0]}' {problem}. Use one decimal mark, and do not group "
            "thousands."
        )

    def _parse(self, name: str, cells: list[str], rows: Iterable[int]) -> Floats:
        plain = "\0".join(cells).translate(_PLAIN).split("\0")
        try:
            column = np.array(plain, dtype=float)
            if np.isfinite(column).all():
                return column
        except ValueError:
            pass
        row, cell = next(
            (row, cell)
            for row, cell in zip(rows, cells, strict=True)
            if not (_NUMBER.fullmatch(cell) and np.isfinite(float(cell.translate(_PLAIN))))
        )
        found = f"holds '{cell:.40}', which is not a finite number" if cell else "is empty"
        raise InputError(
            f"{self._place(row)}: column '{name}' {found}. Fill it in, or remove the row, or "
            "leave it out with where."
        )

    def _place(self, row: int) -> str:
        return f"{self.path}, {'line' if self.separator else 'row'} {self.lines[row]}"


def _folded(name: str) -> str:
    return " ".join(name.casefold().replace("_", " ").split())


def read_lines(path: Path) -> list[str]:
    """The lines of a text file."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes for a table.")
        content = path.read_bytes()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}.") from None
    text = content.decode(json.detect_encoding(content), errors="replace")
    if "\0" in text:
        raise InputError(f"{path} is not text. Save a spreadsheet as CSV.")
    return (
        text.replace("\xa0", " ")
        .rstrip("\x1a")
        .replace("\r\n", "\n")
        .replace("\r", "\n")
        .split("\n")
    )


def is_data(line: str) -> bool:
    """Whether a line is neither blank, nor a rule, nor a comment."""
    return not (_NO_DATA.match(line) or _COMMENT.match(line))


def _split(lines: Iterable[str], separator: str) -> Iterator[list[str]]:
    if separator == " ":
        lines = (re.split(r"\s#(?![A-Z#])", line)[0].replace("\t", " ").strip() for line in lines)
    for row in csv.reader(lines, delimiter=separator, skipinitialspace=True):
        yield [cell.strip() for cell in row]


def _cells(line: str, separator: str) -> list[str]:
    return next(_split([line[:100_000]], separator), [])


def _filled(cells: Sequence[str]) -> int:
    """The length of a row without the empty cells that end it."""
    return next((index + 1 for index in reversed(range(len(cells))) if cells[index]), 0)


def _fits(row: Sequence[str], header: Sequence[str]) -> bool:
    return len(row) == len(header) or (_filled(header) <= len(row) and _filled(row) <= len(header))


def count_numbers(cells: Iterable[str]) -> int:
    return sum(bool(_NUMBER.fullmatch(cell)) for cell in cells)


def read_sheet(
    path: Path,
    anchors: Collection[str],
    wanted: Iterable[str],
    header: Sequence[str] | None = None,
    decimal: str | None = None,
) -> Sheet:
    """A table whose header has one of `anchors`; or whose columns `header` names, in order.

    Only those of its columns that are `wanted`, in any letter case, are kept.
    """
    keep = {_folded(name) for name in (*anchors, *wanted)}
    if is_binary(path):
        columns = read_columns(path, header)
        cells = {n: _texts(path, n, c) for n, c in columns.items() if _folded(n) in keep}
        count = len(next(iter(columns.values()), ()))
        return Sheet(path, list(columns), cells, range(1, count + 1))
    lines = read_lines(path)
    if header is None:
        start, separator, header = _find_header(path, lines, set(map(_folded, anchors)), keep)
    else:
        start, separator = _first_row(path, lines)
    return _body(path, lines, start, separator, list(header), keep, decimal)


def read_unnamed(path: Path) -> Sheet:
    """A table whose columns go by their places, "1", "2", ...; a header is passed over."""
    lines = read_lines(path)
    start, separator = _first_row(path, lines)
    header = [str(k + 1) for k in range(_filled(_cells(lines[start], separator)))]
    return _body(path, lines, start, separator, header, set(header), None)


def read_whole(path: Path) -> dict[str, Floats]:
    """Every column with a number in it, under the names in the line above the first row."""
    lines = read_lines(path)
    start, separator = _first_row(path, lines)
    above = next((line for line in reversed(lines[:start]) if not _NO_DATA.match(line)), "")
    header = _cells(_COMMENT.sub("", above, 1) if _COMMENT.match(above) else above, separator)
    if not header or not _fits(_cells(lines[start], separator), header):
        raise InputError(
            f"{path} has no header that names its columns. Name them with --columns (in Python, "
            "names=), or say whose chain it is with --code."
        )
    # Samples are many, and nearly always plain numbers, which NumPy reads far faster.
    delimiter = None if separator == " " else separator
    with suppress(ValueError):
        table = np.loadtxt(lines[start:], comments=None, delimiter=delimiter, ndmin=2).T
        if len(table) == len(header) == len(set(header) - {""}) and np.isfinite(table).all():
            return dict(zip(header, table, strict=True))
    sheet = _body(path, lines, start, separator, header, set(map(_folded, header)), None)
    return sheet.numbers(
        n
        for n, cells in sheet.cells.items()
        if n and (count_numbers(cells) or "weight" in n.lower())
    )


def _texts(path: Path, name: str, column: np.ma.MaskedArray) -> list[str]:
    if column.ndim != 1:
        raise InputError(f"{path}: column '{name}' holds more than one number a row.")
    plain = column.astype(float) if column.dtype.kind in "fb" else column
    return [
        cell.strip()
        for cell in np.where(np.ma.getmask(column), "", np.ma.getdata(plain).astype(str))
    ]


def _first_row(path: Path, lines: Sequence[str]) -> tuple[int, str]:
    """The first line with a number in it, at least every other cell, and what parts those."""
    for index, line in enumerate(lines[:_HEADER_LINES]):
        splits = {s: cells[: _filled(cells)] for s in _SEPARATORS if (cells := _cells(line, s))}
        scores = {s: count_numbers(cells) / max(len(cells), 1) for s, cells in splits.items()}
        separator = max(scores, key=scores.__getitem__, default="")
        if is_data(line) and scores[separator] >= 0.5:
            # A row above that has as many cells and any number is data too, not a title.
            while index and is_data(above := lines[index - 1]):
                cells = _cells(above, separator)
                if len(cells) != len(_cells(line, separator)) or not count_numbers(cells):
                    break
                index -= 1
            return index, separator
    raise InputError(f"{path} has no rows of numbers.")


def _find_header(
    path: Path, lines: Sequence[str], anchors: set[str], wanted: set[str]
) -> tuple[int, str, list[str]]:
    """The first line after the header, the separator, and the names.

    Of the lines that hold an anchor, the header is the one that the next row of data fits.
    """
    head = lines[:_HEADER_LINES]
    rows = [index for index, line in enumerate(head) if is_data(line)]
    best: tuple[tuple[bool, bool, int], int, str, list[str]] | None = None
    for index, line in enumerate(head):
        if best and best[0][0] and is_data(line):
            break
        following = next((head[row] for row in rows if row > index), "")
        text = _COMMENT.sub(lambda mark: '"' * ('"' in mark[0]), line, 1) * (not is_data(line))
        for separator in _SEPARATORS if any(a in _folded(line) for a in anchors) else ():
            names, row = _cells(text or line, separator), _cells(following, separator)
            folded = [_folded(name) for name in names]
            if not anchors.isdisjoint(folded):
                fits = _fits(row, names) and count_numbers(row) > count_numbers(names)
                score = (fits, is_data(line), len(wanted.intersection(folded)))
                if not best or score > best[0] or (score == best[0] and index > best[1] and fits):
                    best = score, index, separator, names
    if best is None:
        first = next((line.strip() for line in head if line.strip()), None)
        known = set(re.findall(r"[^\W\d]\w*", "\n".join(head[: (rows or [0])[0] + 3])))
        hint = suggestion(min(anchors), known) if len(known) > 40 else ""
        raise InputError(
            f"{path} is empty."
            if first is None
            else f"{path} has no header with the column '{min(anchors, key=len)}'; it starts "
            f"'{first:.70}'.{hint} If it has no header, list the names under columns."
        )
    _, index, separator, names = best
    for above in (row for row in rows if row < index):
        cells = _cells(head[above], separator)
        if len(cells) == len(names) > 1 and 2 * count_numbers(cells) > len(cells):
            raise InputError(f"{path}, line {above + 1}: there are data above the header.")
    return index + 1, separator, names


def _body(
    path: Path,
    lines: Sequence[str],
    start: int,
    separator: str,
    header: list[str],
    keep: set[str],
    decimal: str | None,
) -> Sheet:
    numbers: list[int] = []
    current = start

    def data() -> Iterator[str]:
        nonlocal current
        for current in range(start, len(lines)):
            if is_data(lines[current]):
                yield lines[current]

    cells: dict[int, list[str]] = {k: [] for k, name in enumerate(header) if _folded(name) in keep}
    try:
        for row in _split(data(), separator):
            if not _fits(row, header):
                raise csv.Error(
                    f"it has {len(row)} cell(s), but there are {len(header)} columns "
                    f"({', '.join(header):.100}). Look for a missing cell, or a stray separator"
                )
            numbers.append(current + 1)
            for place, column in cells.items():
                column.append(row[place])
    except csv.Error as error:
        raise InputError(f"{path}, line {current + 1}: {error}.") from None
    if not numbers:
        raise InputError(f"{path} has no rows below its header.")
    summary = _SUMMARIES.intersection(_folded(cell).rstrip(":") for cell in row)
    above = lines[numbers[-2] - 1].lower() if len(numbers) > 1 else ""
    # A word that the row above has too is a label like any other.
    if summary and not any(word in above for word in summary):
        raise InputError(
            f"{path}, line {numbers[-1]}: '{summary.pop()}' marks a summary, not an observation. "
            "Remove that row."
        )
    named = {header[place]: column for place, column in cells.items()}
    return Sheet(path, header, named, numbers, separator, decimal)
