"""What a likelihood may ask of a Boltzmann code, beside the plain functions such as Dl_TT(ell)."""

import hashlib
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Floats, finite_floats
from tinsley.errors import InputError, choose
from tinsley.model.keys import At

KINDS = ("TT", "EE", "BB", "TE", "PP")
"""Lensed ℓ(ℓ+1)C/2π in μK²; and for the lensing potential, [L(L+1)]²C/2π."""


@dataclass(frozen=True, init=False, repr=False)
class Bandpowers(At):
    """Σ windows @ spectrum, over the kinds named. A window's columns count ℓ from 0.

    Only these sums are emulated, which is far quicker than every multipole.
    """

    digest: str
    windows: Mapping[str, Floats] = field(compare=False)

    def __init__(self, **windows: ArrayLike) -> None:
        matrices = {
            choose(kind, KINDS, "spectrum"): np.atleast_2d(finite_floats(matrix, "a window"))
            for kind, matrix in windows.items()
        }
        if len(counts := {len(matrix) for matrix in matrices.values()}) != 1:
            raise InputError("give one or more windows, each with a row for every band.")
        super().__init__("bandpowers", np.arange(counts.pop()))
        content = b"".join(kind.encode() + matrix.tobytes() for kind, matrix in matrices.items())
        object.__setattr__(self, "digest", hashlib.sha256(content).hexdigest())
        object.__setattr__(self, "windows", matrices)

    def __hash__(self) -> int:
        return hash(self.digest)


@dataclass(frozen=True, init=False)
class MatterPower(At):
    """P(k) of all matter at one redshift, in Mpc³ for k in 1/Mpc."""

    z: float
    nonlinear: bool

    def __init__(self, k: ArrayLike, z: float = 0.0, nonlinear: bool = False) -> None:
        super().__init__("P_linear", k)
        if not (0 <= z <= 100 and 1e-4 <= min(self.points, default=0) <= max(self.points) <= 100):
            raise InputError("the matter's power is for 0 ≤ z ≤ 100, and k from 1e-4 to 100/Mpc.")
        object.__setattr__(self, "z", float(z))
        object.__setattr__(self, "nonlinear", bool(nonlinear))
