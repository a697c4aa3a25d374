"""The redshifts of last scattering and of the drag epoch, and the helium that they depend on.

Recombination feels the rest of the model only through the baryons, the helium and the expansion
rate near z = 1100. So one polynomial in those, fitted to CAMB by scripts/fit_recombination.py,
serves any neutrino mass, curvature or dark energy.
"""

import json
import math
from collections.abc import Mapping, Sequence
from functools import cache
from itertools import accumulate
from pathlib import Path

import numpy as np

from tinsley.arrays import Array, Floats, namespace, stack_rows
from tinsley.cosmology.constants import MASSLESS_NEUTRINO_DENSITY, PHOTON_DENSITY
from tinsley.model.components import Node
from tinsley.model.keys import Key, Limit, Values

FIT_FILE = Path(__file__).with_name("recombination.json")
PIVOT = 1 / 1100

BARYON_RANGE = (0.0049, 0.101)
MATTER_RANGE = (0.0049, 1.1)
NEFF_RANGE = (0.0, 8.0)
HELIUM_RANGE = (0.17, 0.33)
# CAMB's table of nucleosynthesis ends here, and CAMB holds its last value beyond.
BBN_BARYON_RANGE = (0.005, 0.04)

EPOCH_DEGREE = 5
HELIUM_DEGREE = 5


def monomials(variables: Sequence[Array], degree: int) -> Array:
    """Every product of the variables up to this total degree, of shape (terms, n)."""
    xp = namespace(*variables)
    stacked = stack_rows(variables)
    levels = [xp.ones_like(stacked[:1]), stacked]
    starts = list(range(len(variables)))
    for _ in range(degree - 1):
        # A term's factors are kept in rising order, so that each product appears once.
        blocks = [stacked[i] * levels[-1][start:] for i, start in enumerate(starts)]
        starts = list(accumulate(map(len, blocks[:-1]), initial=0))
        levels.append(xp.concat(blocks))
    return xp.concat(levels)


def _unit(value: Array, limits: Sequence[float], log: bool = False) -> Array:
    """A range mapped to [−1, 1]. Values beyond are held at its ends."""
    xp = namespace(value)
    value = xp.minimum(xp.maximum(value, limits[0]), limits[1])
    low, high = map(math.log, limits) if log else limits
    return ((xp.log(value) if log else value) - (low + high) / 2) * (2 / (high - low))


def _outside(value: Array, limits: Sequence[float]) -> Array:
    return ~((value >= limits[0]) & (value <= limits[1]))


def _density_at_pivot(matter: Array, neff: Array) -> Array:
    return PHOTON_DENSITY + MASSLESS_NEUTRINO_DENSITY * neff + PIVOT * matter


def epoch_terms(ombh2: Array, helium: Array, matter: Array, neff: Array) -> tuple[Array, Array]:
    """The polynomial's terms, and the scaled helium, in which its coefficients are quadratic.

    `matter` (Ω h²) and `neff` are the values that would give the true expansion rate.
    """
    limits = [_density_at_pivot(*ends) for ends in zip(MATTER_RANGE, NEFF_RANGE, strict=True)]
    density = _density_at_pivot(matter, neff)
    variables = [
        _unit(ombh2, BARYON_RANGE, log=True),
        _unit(density, limits, log=True),
        _unit(PIVOT * matter / density, (0.0, 1.0)),
    ]
    return monomials(variables, EPOCH_DEGREE), _unit(helium, HELIUM_RANGE)


def helium_terms(ombh2: Array, neff: Array) -> Array:
    """The terms of the fit to nucleosynthesis."""
    variables = [_unit(ombh2, BBN_BARYON_RANGE, log=True), _unit(neff, NEFF_RANGE)]
    return monomials(variables, HELIUM_DEGREE)


@cache
def _coefficients(name: str) -> Floats:
    return np.array(json.loads(FIT_FILE.read_text(encoding="utf-8"))[name])


def epochs(ombh2: Array, helium: Array, matter: Array, neff: Array) -> tuple[Array, Array]:
    """The scale factors of the drag epoch and of last scattering, (2, n), and the points at which
    the fit was not made."""
    terms, y = epoch_terms(ombh2, helium, matter, neff)
    parts = _coefficients("epochs") @ terms
    outside = (
        _outside(ombh2, BARYON_RANGE)
        | _outside(helium, HELIUM_RANGE)
        | _outside(matter, MATTER_RANGE)
        | _outside(neff, NEFF_RANGE)
        | (matter < 0.95 * ombh2)
    )
    return PIVOT * namespace(terms, y).exp(parts[0] + y * (parts[1] + y * parts[2])), outside


class Helium(Node):
    """The helium that standard nucleosynthesis makes."""

    name = "nucleosynthesis fit"
    needs = ("ombh2", "Neff")
    provides = ("YHe",)
    limits = (Limit(f"Neff is above {NEFF_RANGE[1]:g}, past the helium fit", unphysical=False),)

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        neff = values["Neff"]
        return {
            "YHe": _coefficients("helium") @ helium_terms(values["ombh2"], neff),
            self.limits[0]: _outside(neff, NEFF_RANGE),
        }
