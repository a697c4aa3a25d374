"""Samples as a plain array, a mapping of columns, or a table with a header."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tinsley.errors import InputError
from tinsley.interop.chain import Chain
from tinsley.interop.rows import read_rows, surveyed

_WEIGHTS = {
    "weight": False,
    "weights": False,
    "log_weight": True,
    "log_weights": True,
    "logw": True,
}


def from_file(path: Path, names: Sequence[str] | None, burn_in: float | None) -> Chain:
    """The readers of users' tables are loaded only here."""
    from tinsley.datasets.binary import is_binary, read_arrays, read_columns
    from tinsley.datasets.sheets import read_whole

    content: Any
    if path.suffix.lower() == ".npy" and not (content := read_arrays(path)[""]).dtype.names:
        return from_arrays(content, names, None, burn_in)
    if is_binary(path):
        content = {
            n: np.ma.filled(c.astype(float), np.nan)
            for n, c in read_columns(path, names).items()
            if c.dtype.kind in "fiub"
        }
    elif names is None:
        content = read_whole(path)
    else:
        notes: list[str] = []
        chain = from_arrays(read_rows(surveyed([path], notes))[0].T, names, None, burn_in)
        chain.notes += notes
        return chain
    return from_arrays(content, None, None, burn_in)


def from_arrays(
    given: Any, names: Sequence[str] | None, weights: ArrayLike | None, burn_in: float | None
) -> Chain:
    """Shape (samples, parameters), or (steps, walkers, parameters) as emcee gives it.

    Nothing says whether they have a burn-in, so one is removed only if it is asked for.
    """
    chain = Chain("plain samples", burn_in)
    try:
        if isinstance(given, Mapping) or hasattr(given, "columns"):
            names = names or [str(name) for name in getattr(given, "columns", given)]
            table = np.array(
                [given[name] for name in getattr(given, "columns", given)], dtype=float
            )
        else:
            table = np.moveaxis(
                np.array(given, dtype=float).reshape(len(given), -1)
                if np.ndim(given) == 1
                else np.array(given, dtype=float),
                -1,
                0,
            )
        if table.ndim not in (2, 3) or not table.size:
            raise ValueError(f"their shape is {np.shape(given)}")
        if weights is not None:
            weights = np.array(weights, dtype=float).reshape(table.shape[1:])
    except (TypeError, ValueError) as error:
        raise InputError(
            f"samples must be rows of numbers, with one weight each: {error}"
        ) from None
    columns = list(names or (f"p{k + 1}" for k in range(len(table))))
    if len(columns) != len(table):
        raise InputError(f"there are {len(table)} columns of samples, but {len(columns)} names.")
    steps = table.shape[1]
    start = round(burn_in if burn_in and burn_in >= 1 else (burn_in or 0) * steps)
    chain.notes.append(
        f"Burn-in: the first {start} of {steps} steps were removed."
        if start
        else "No burn-in was removed."
    )
    chain.names, chain.table = columns, list(table[:, start:].reshape(len(table), -1))
    chain.weights = (
        np.ones(len(chain.table[0])) if weights is None else np.ravel(np.asarray(weights)[start:])
    )
    for name in [name for name in columns if name.lower() in _WEIGHTS][: weights is None]:
        chain.weights = chain.table.pop(chain.names.index(name))
        chain.names.remove(name)
        if _WEIGHTS[name.lower()]:
            chain.weights = np.exp(chain.weights - np.nanmax(chain.weights, initial=-np.inf))
        chain.notes.append(f"The column '{name}' gives the weights.")
    # With whole weights they may be a Markov chain, and taking them for one is never wrong.
    if len(chain.weights) and (chain.weights == np.round(chain.weights)).all():
        chain.lengths = [len(chain.weights)]
    return chain
