"""Baryon acoustic oscillations: rows of (redshift, quantity), and files in the usual form."""

import os
from collections.abc import Mapping, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np

from tinsley.arrays import Array, Floats, Indices, namespace
from tinsley.cosmology.constants import SPEED_OF_LIGHT
from tinsley.datasets.matrices import read_matrix
from tinsley.datasets.sheets import read_unnamed
from tinsley.errors import InputError, choose
from tinsley.model.dataset import Dataset
from tinsley.model.expressions import Expression
from tinsley.model.functions import Native
from tinsley.model.keys import Values
from tinsley.stats.noise import Gaussian, Noise

# The formula of each quantity, and the power of r_d that it goes as.
QUANTITIES = {
    "DV_over_rd": ("DV_over_rd(z)", -1),
    "DM_over_rd": ("DM_over_rd(z)", -1),
    "DH_over_rd": ("DH_over_rd(z)", -1),
    "DA_over_rd": ("DM_over_rd(z) / (1 + z)", -1),
    "rd_over_DV": ("1 / DV_over_rd(z)", 1),
    "Hz_rd": (f"{SPEED_OF_LIGHT} / DH_over_rd(z)", 1),
    "F_AP": ("DM_over_rd(z) / DH_over_rd(z)", 0),
    "f_sigma8": ("f_sigma8(z)", 0),
}
_LARGEST_RATIO = 200  # D_M / r_d is 94 at last scattering

Row = tuple[str, float]


def from_rows(
    name: str,
    rows: Sequence[Row],
    observed: Sequence[float] | Floats,
    noise: Noise,
    r_fid: float = 1.0,
    **details: Any,
) -> Dataset:
    """The data set of these quantities at these redshifts."""
    labels, z = [kind for kind, _ in rows], np.array([z for _, z in rows])
    parts = []
    for kind in sorted(set(labels)):
        formula, power = QUANTITIES[kind]
        scale = f" * {r_fid**-power!r}" * (r_fid != 1)
        parts.append(Expression(formula + scale, {"z": z[np.array(labels) == kind]}))
    order = np.argsort(np.argsort(labels, kind="stable"))
    needs = tuple(dict.fromkeys(need for part in parts for need in part.needs))
    predict = Native(", ".join(map(str, parts)), needs, partial(_gather, parts, order))
    return Dataset(name, observed, predict, noise, columns={"z": z}, labels=labels, **details)


def _gather(parts: Sequence[Expression], order: Indices, values: Values) -> Array:
    tables = [part(values).T for part in parts]
    xp, count = namespace(*tables), max(table.shape[1] for table in tables)
    tables = [t if t.shape[1] == count else xp.repeat(t, count, axis=1) for t in tables]
    return xp.take(xp.concat(tables), order, axis=0).T


def with_tracers(whole: Dataset, owners: Sequence[str], tracers: Sequence[str] | None) -> Dataset:
    """The rows whose owner is one of these tracers; all of them if there is no list."""
    if tracers is None:
        return whole
    listed = [tracers] if isinstance(tracers, str) else tracers
    chosen = [choose(tracer, owners, "tracer") for tracer in listed]
    if not chosen or len(set(chosen)) < len(chosen):
        raise InputError("tracers must list one or more tracers, each once.")
    return whole.select(np.isin(owners, chosen)).remarked(", ".join(sorted(chosen)))


def sources_of(owners: Sequence[str], held: Mapping[str, Sequence[str]]) -> dict[str, Array]:
    """The rows of each source, from the sources of each row's tracer."""
    every = {source for sources in held.values() for source in sources}
    return {source: np.array([source in held[owner] for owner in owners]) for source in every}


def read_rows(path: Path) -> tuple[list[Row], Floats, Floats | None]:
    """The rows, values and any errors of a file with the columns z, value, [error], quantity."""
    sheet = read_unnamed(path)
    *numeric, last = sheet.header
    if len(numeric) not in (2, 3):
        raise InputError(
            f"{path} has {len(sheet.header)} columns. A BAO file has z, the value, perhaps its "
            "error, and the quantity, such as DM_over_rs."
        )
    z, observed, *errors = sheet.numbers(numeric).values()
    kinds = []
    for line, cell in zip(sheet.lines, sheet.cells[last], strict=True):
        spelt = cell.lower().removeprefix("bao_").replace("rs", "rd")
        try:
            kinds.append(choose(spelt, QUANTITIES, "quantity"))
        except InputError as error:
            raise InputError(f"{path}, line {line}: {error}") from None
    return list(zip(kinds, z.tolist(), strict=True)), observed, errors[0] if errors else None


def bao_dataset(
    name: str,
    file: str | os.PathLike[str],
    *,
    covariance: str | os.PathLike[str] | None = None,
    inverse_covariance: str | os.PathLike[str] | None = None,
    r_fid: float | None = None,
    where: str | None = None,
    citation: str = "",
) -> Dataset:
    """BAO from a file of measurements and one of their covariance, as surveys release them.

    `r_fid` is for files whose distances are multiplied by a fiducial sound horizon, in Mpc.
    """
    rows, observed, errors = read_rows(Path(file))
    matrices = {"covariance": covariance, "inverse_covariance": inverse_covariance}
    given = {key: read_matrix(Path(path), len(rows)) for key, path in matrices.items() if path}
    if not given and errors is None:
        raise InputError(f"{file} has no column of errors, so it needs a covariance.")
    if r_fid is not None and not 0 < r_fid < np.inf:
        raise InputError(f"r_fid must be a positive length in Mpc, not {r_fid}.")
    ratios = observed[[QUANTITIES[kind][1] < 0 for kind, _ in rows]]
    if r_fid is None and ratios.max(initial=0) > _LARGEST_RATIO:
        raise InputError(
            f"{file} has a distance over r_d of {ratios.max():g}, so it seems to be in Mpc. "
            "Give r_fid, the fiducial sound horizon that it was multiplied by."
        )
    noise = Gaussian(**given) if given else Gaussian(sigma=errors)
    whole = from_rows(name, rows, observed, noise, r_fid or 1.0, citation=citation)
    whole = whole.remarked(Path(file).name)
    return whole.select(where) if where else whole
