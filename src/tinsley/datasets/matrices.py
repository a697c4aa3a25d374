"""A covariance, or its inverse, from a file."""

import gzip
import itertools
import json
import re
import warnings
from collections.abc import Iterator
from pathlib import Path

import numpy as np

from tinsley.arrays import Floats
from tinsley.datasets.binary import is_binary, read_arrays
from tinsley.datasets.sheets import count_numbers, is_data
from tinsley.errors import InputError, suggestion

MAX_ROWS = 20_000
_MAX_TITLE_LINES = 5000
_PLAIN = {"−": "-", "d": "e", "D": "e", '"': None, "|": " "}


def read_matrix(path: Path, size: int) -> Floats:
    """The size × size matrix in a text, NumPy or FITS file. "file.npz:key" picks one of several."""
    if size > MAX_ROWS:
        raise InputError(f"a full covariance is limited to {MAX_ROWS:,} rows, not {size:,}.")
    file, _, key = path.name.rpartition(":")
    if is_binary(path):
        matrix = _from_arrays(path, None, size)
    elif is_binary(Path(file)):
        matrix = _from_arrays(path.with_name(file), key, size)
    else:
        matrix = _from_text(path, size)
    # Supernova releases put N first, and then the N² numbers.
    if matrix.size == size**2 + 1 and matrix.flat[0] == size:
        matrix = matrix.ravel()[1:]
    if matrix.shape not in ((size, size), (size**2,), (size**2, 1), (1, size**2)):
        raise InputError(
            f"{path} has the wrong size: {' × '.join(map(str, matrix.shape))} numbers, for a table "
            f"of {size} rows. It must hold the whole {size} × {size} matrix, before any selection."
        )
    return matrix.reshape(size, size)


def _from_arrays(path: Path, key: str | None, size: int) -> Floats:
    arrays = {name: array for name, array in read_arrays(path).items() if array is not None}
    if key is not None and key not in arrays:
        raise InputError(f"{path} has no array '{key}'.{suggestion(key, arrays)}")
    fitting = [name for name, array in arrays.items() if array.size == size**2] or list(arrays)
    if key is None and len(fitting) != 1:
        raise InputError(
            f"{path} holds {len(arrays)} arrays ({', '.join(arrays)}); choose one, as in "
            f"{path.name}:{next(iter(fitting), 'key')}."
        )
    return np.atleast_1d(arrays[fitting[0] if key is None else key])


def _from_text(path: Path, size: int) -> Floats:
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rb") as raw:
            encoding = json.detect_encoding(raw.read(4))
        with opener(path, "rt", encoding=encoding, errors="replace") as stream:
            lines = iter(lambda: stream.readline(50 * (size**2 + 100)), "")
            return _parse(path, lines, size)
    except (OSError, EOFError) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}.") from None


def _mostly_numbers(line: str) -> bool:
    cells = re.findall(r'[^\s,;|"]+', line[:1000])
    return is_data(line) and 2 * count_numbers(cells) > len(cells)


def _parse(path: Path, lines: Iterator[str], size: int) -> Floats:
    """Titles and a row of names may come first, and the size may have a line of its own."""
    titles = itertools.islice(lines, _MAX_TITLE_LINES)
    head = [next((line for line in titles if _mostly_numbers(line)), "")]
    head += itertools.islice(filter(is_data, lines), 1)
    if len(head) == 2 and head[0].strip(' \t\n,;"') == str(size):
        del head[0]
    # Commas part the numbers, unless the first row is whole without that.
    first = head[0].strip()
    others = len(re.split(r"[;|\s]+", first.strip(";")))
    decimal = ";" in first or (others in (1, size) and bool(re.search(r"\d,\d", first)))
    decimal &= "." not in first and not (others == 1 and first.count(",") + 1 == size > 1)
    delimiter = ";" if ";" in first else "," if "," in first and not decimal else None
    if '","' in first:
        head, lines = [], (line.replace('","', ";") for line in itertools.chain(head, lines))
        delimiter, decimal = ";", True
    plain = str.maketrans(_PLAIN | {",": "." if delimiter != "," else ","})
    rows = (
        line.translate(plain).strip().rstrip(delimiter)
        for line in itertools.islice(itertools.chain(head, lines), 2 * size**2 + 10_000)
    )
    try:
        with warnings.catch_warnings(action="ignore"):
            return np.loadtxt(filter(None, rows), delimiter=delimiter, ndmin=1)
    except ValueError as error:
        problem = str(error).partition("; use `usecols`")[0]
        raise InputError(f"{path} is not a matrix of numbers: {problem}") from None
