"""The linear growth of structure in general relativity, on the scale of 8 Mpc/h."""

from collections.abc import Mapping, Sequence

import numpy as np

from tinsley.arrays import Array
from tinsley.cosmology import quadrature
from tinsley.cosmology.background import redshifts_of
from tinsley.errors import InputError
from tinsley.model.components import Node, Traits
from tinsley.model.keys import At, Key, Limit, Need, Values

_START = 1 / 40
_ITERATIONS = 12
_FREE_STREAMING = 0.8  # k_fs today, in h/Mpc for each eV
_SCALE = 0.15  # the k, in h/Mpc, that dominates σ8
_HEAVY_NEUTRINOS = 0.04  # of the matter
HEAVY = Limit(
    f"the neutrino is over {_HEAVY_NEUTRINOS:.0%} of the matter, where growth is not tested",
    unphysical=False,
)


class Growth(Node):
    """σ8(z) / σ8; and of baryons and dark matter, as in CAMB, f = d ln D / d ln a and f σ8(z).

    With p = a³ E dD/da, the equation is dp/da = 3 Ω_m D / (2 a² E). Both integrals are matrix
    products on the background's nodes, and repeating them converges like a power series.
    """

    name = "growth of structure"
    provides = ("growth()", "growth_rate()", "f_sigma8()")
    limits = (HEAVY,)

    def __init__(self, breaks: Sequence[float], asked: Sequence[Need] = ()) -> None:
        self._breaks = breaks
        self._tables = [need for need in asked if isinstance(need, At)]
        z, self._rows = redshifts_of(self._tables)
        if z.max(initial=0) > 10:
            raise InputError("growth is computed up to z = 10.")
        panels = quadrature.panels_from(_START, breaks)
        nodes = quadrature.nodes_of(panels)
        self._count = len(nodes)
        self._a = a = np.concatenate([nodes, 1 / (1 + z), [1.0]])
        weights = quadrature.weights_from(panels, np.append(a, _START))
        self._from_start = weights[-1] - weights[:-1]
        self._rates = At("E", 1 / np.append(a, _START) - 1)
        self.needs = (self._rates, "Omega_m", "omnuh2", "mnu", "H0")
        self.needs += ("sigma8",) * any(table.name == "f_sigma8" for table in self._tables)
        self.traits = Traits(cost=1e-6, width=len(a))

    def prepare(self, asked: Sequence[Need]) -> "Growth":
        return Growth(self._breaks, asked)

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        rates, a, count = values[self._rates].T, self._a[:, None], self._count
        neutrinos = values["omnuh2"] / (values["H0"] / 100) ** 2
        # The neutrino's contrast is (1 + k / k_fs)^−2 of the rest's (Ringwald & Wong 2004).
        streaming = _FREE_STREAMING * values["mnu"] * rates[:-1] * a**2
        matter = values["Omega_m"] - neutrinos * (1 - (streaming / (streaming + _SCALE)) ** 2)
        inertia = 1 / (a**3 * rates[:-1])
        pull = 1.5 * (matter * a * inertia)[:count]
        # The growing mode, to first order in whatever is not matter; an error here dies as a^−2.5.
        share = (values["Omega_m"] - neutrinos) / (_START**3 * rates[-1] ** 2)
        first = _START**3 * rates[-1] * abs(share) ** 0.6
        within, factor = self._from_start[:count], a[:count]
        for _ in range(_ITERATIONS):
            momentum = first + within @ (pull * factor)
            factor = _START + within @ (momentum * inertia[:count])
        beyond = self._from_start[count:]
        slope = (first + beyond @ (pull * factor)) * (a * inertia)[count:]
        factor = _START + beyond @ (momentum * inertia[:count])
        whole = factor * matter[count:] / values["Omega_m"]
        found = {"growth": whole / whole[-1], "growth_rate": slope / factor}
        if "sigma8" in self.needs:
            found["f_sigma8"] = slope / whole[-1] * values["sigma8"]
        out: dict[Key, Array] = {t: found[t.name][self._rows[t]].T for t in self._tables}
        return out | {HEAVY: neutrinos > _HEAVY_NEUTRINOS * values["Omega_m"]}
