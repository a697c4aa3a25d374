"""Tables and matrices in NumPy's and in FITS files. Reading one runs no code."""

import zipfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np

from tinsley.errors import InputError

MAX_BYTES = 4_000_000_000  # unpacked
_FITS = (".fits", ".fit", ".fts", ".fits.gz")


def is_binary(path: Path) -> bool:
    """By the file's name."""
    return path.name.lower().endswith((".npy", ".npz", *_FITS))


@contextmanager
def _blamed(path: Path) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (OSError, ValueError, TypeError, EOFError, MemoryError, zipfile.BadZipFile) as error:
        raise InputError(f"cannot read {path}: {getattr(error, 'strerror', 0) or error}") from None


def read_arrays(path: Path) -> dict[str, Any]:
    """Every array of a file, by its key or the name of its extension."""
    with _blamed(path):
        if path.name.lower().endswith(_FITS):
            from astropy.io import fits

            with fits.open(path, memmap=False) as units:
                return {u.name or str(k): u.data for k, u in enumerate(units) if u.is_image}
        content = np.load(path, allow_pickle=False, mmap_mode="r")
        if isinstance(content, np.ndarray):
            return {"": content}
        with content:
            if sum(entry.file_size for entry in content.zip.infolist()) > MAX_BYTES:
                raise InputError(f"{path} unpacks to more than the limit of {MAX_BYTES:,} bytes.")
            return dict(content)


def read_columns(path: Path, names: Sequence[str] | None) -> dict[str, np.ma.MaskedArray]:
    """A FITS table, an archive of columns, a record array, or a plain array with `names`."""
    if path.name.lower().endswith(_FITS):
        from astropy.table import Table

        with _blamed(path):
            columns = dict(Table.read(path, format="fits").columns)
    else:
        columns = read_arrays(path)
        if len(columns) == 1:
            [array] = columns.values()
            if array.dtype.names:
                columns = {name: array[name] for name in array.dtype.names}
            elif array.ndim == 2:
                columns = {str(k + 1): column for k, column in enumerate(array.T)}
    if names is not None:
        if len(names) != len(columns):
            raise InputError(f"{path} has {len(columns)} columns, but {len(names)} are named.")
        columns = dict(zip(names, columns.values(), strict=True))
    # An archive may hold a covariance or a scalar beside its columns.
    found = {name: np.ma.array(c) for name, c in columns.items() if np.ndim(c) >= 1}
    if len({len(column) for column in found.values() if column.ndim == 1}) != 1:
        raise InputError(f"{path} does not hold columns of one length.")
    return dict(sorted(found.items(), key=lambda entry: entry[1].ndim))
