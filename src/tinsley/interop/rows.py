"""The numbers in a chain's text files."""

import codecs
import gzip
import io
import itertools
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from typing import IO

import numpy as np

from tinsley.arrays import Floats
from tinsley.errors import InputError

MAX_BYTES = 20_000_000_000  # unpacked
MAX_SIDE_BYTES = 5_000_000
_BLOCK = 1 << 19
_LONGEST_LINE = 1 << 24


@contextmanager
def opened(path: Path) -> Iterator[IO[bytes]]:
    """A file, unpacked if its name says that it is gzipped."""
    try:
        with gzip.open(path) if path.suffix == ".gz" else path.open("rb") as stream:
            yield stream  # type: ignore[misc]
    except (OSError, EOFError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}.") from None


def side_text(path: Path) -> str:
    """A small file that describes a chain; empty if there is none."""
    if not path.is_file():
        return ""
    with opened(path) as stream:
        content = stream.read(MAX_SIDE_BYTES + 1)
    if len(content) > MAX_SIDE_BYTES:
        raise InputError(f"{path} is larger than the limit of {MAX_SIDE_BYTES:,} bytes.")
    return content.decode("utf-8-sig", errors="replace")


def first_line(path: Path) -> str:
    """Without a byte-order mark or surrounding space."""
    with opened(path) as stream:
        return stream.readline(_LONGEST_LINE).decode("utf-8-sig", errors="replace").strip()


@dataclass
class Survey:
    """What one pass over a file finds without parsing its numbers."""

    path: Path
    count: int = 0
    first: list[bytes] = field(default_factory=list)
    """Up to a thousand rows."""
    comments: list[tuple[int, str]] = field(default_factory=list)
    """Each with the number of rows before it."""
    torn: bool = False

    @property
    def width(self) -> int:
        return len(self.first[0].split())

    @property
    def whole_weights(self) -> bool:
        """Whether the first column looks like the repeats of a Markov chain."""
        weights = _parse(self.path, self.first[: self.count], 0)[:, 0]
        return bool((weights == np.round(weights)).all())


def _blocks(path: Path) -> Iterator[tuple[list[bytes], list[tuple[int, bytes]]]]:
    """Some rows at a time, and the comments among them, each with the number of rows before it."""
    with opened(path) as stream:
        while block := stream.read(_BLOCK) + stream.readline(_LONGEST_LINE):
            if stream.tell() > MAX_BYTES:
                raise InputError(f"{path} is larger than the limit of {MAX_BYTES:,} bytes.")
            lines = io.BytesIO(block.removeprefix(codecs.BOM_UTF8))
            if b"#" not in block:
                yield list(itertools.filterfalse(bytes.isspace, lines)), []
                continue
            rows: list[bytes] = []
            comments = []
            for line in itertools.filterfalse(bytes.isspace, lines):
                if line.lstrip().startswith(b"#"):
                    comments.append((len(rows), line))
                else:
                    rows.append(line)
            yield rows, comments


def survey(path: Path) -> Survey:
    """A last line that is cut short, as a running or killed job leaves it, is not counted."""
    found, last = Survey(path), b""
    for rows, comments in _blocks(path):
        found.comments += [
            (found.count + k, c.decode(errors="replace").strip()) for k, c in comments
        ]
        found.count += len(rows)
        found.first += rows[: 1000 - len(found.first)]
        last = rows[-1] if rows else last
    if found.count > 1 and (len(last.split()) < found.width or not last.endswith((b"\n", b"\r"))):
        found.count, found.torn = found.count - 1, True
    return found


def _parse(path: Path, lines: Sequence[bytes], before: int) -> Floats:
    try:
        with warnings.catch_warnings(action="ignore"):
            return np.loadtxt(lines, ndmin=2)
    except ValueError as error:
        problem = str(error).partition("; use `usecols`")[0]
        offset = f", counting from row {before + 1}" * bool(before)
        raise InputError(f"{path} is not a table of numbers: {problem}{offset}") from None


def read_rows(
    surveys: Sequence[Survey], skip: Callable[[int], int] = lambda count: 0
) -> tuple[Floats, list[int]]:
    """The files' columns end to end, (columns, rows), and how many rows each gave.

    The first skip(count) rows of each are not even parsed.
    """
    width = surveys[0].width
    counts = [found.count - skip(found.count) for found in surveys]
    table, filled = np.empty((width, sum(counts))), 0
    for found, count in zip(surveys, counts, strict=True):
        passed, start = 0, found.count - count
        for rows, _ in _blocks(found.path):
            wanted = rows[max(start - passed, 0) : max(found.count - passed, 0)]
            if wanted:
                part = _parse(found.path, wanted, max(start, passed))
                if part.shape[1] != width:
                    raise InputError(
                        f"{found.path} has rows of {part.shape[1]} numbers, but "
                        f"{surveys[0].path.name} starts with {width}."
                    )
                table[:, filled : filled + len(part)] = part.T
                filled += len(part)
            passed += len(rows)
        if passed < found.count:
            raise InputError(f"{found.path} changed while it was read.")
    return table, counts


def surveyed(paths: Sequence[Path], notes: list[str]) -> list[Survey]:
    """The files that have rows. What is passed over goes into `notes`."""
    found = [survey(path) for path in paths]
    notes += [
        f"The last line of {s.path.name} is cut short, and was skipped." for s in found if s.torn
    ]
    notes += [f"{s.path.name} has no rows." for s in found if not s.count]
    if not any(s.count for s in found):
        raise InputError(f"{paths[0]} has no rows of numbers.")
    return [s for s in found if s.count]
