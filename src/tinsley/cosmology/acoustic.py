"""H0 from the acoustic angle, which is what the CMB measures."""

import math
from collections.abc import Mapping
from dataclasses import replace

from tinsley.arrays import Array, namespace
from tinsley.cosmology.background import Background
from tinsley.cosmology.expansion import Expansion
from tinsley.cosmology.sound_horizon import SoundHorizon
from tinsley.model.components import Node
from tinsley.model.keys import At, Key, Limit, Values

ANGLES = ("theta_star", "theta_MC")

_ENDS = (math.log(15), math.log(130))
_STEPS = 9
_LEAST_SLOPE = 0.06  # of ln θ in ln H0; in a flat universe it is about 0.2


class HubbleFromAngle(Node):
    """By the secant method, as ln θ is all but linear in ln H0.

    An angle that no H0 from 15 to 130 gives gets one of those, which the model's cut excludes.
    """

    name = "acoustic angle"
    provides = ("H0",)
    limits = (
        Limit("no H0 was found for the acoustic angle", unphysical=True),
        Limit(
            "the acoustic angle barely fixes H0, as in a very open universe; give H0 a prior "
            "instead",
            unphysical=False,
        ),
    )

    def __init__(self, angle: str, expansion: Expansion) -> None:
        self._angle, self._horizon = angle, SoundHorizon(asked=[angle])
        tables = [need for need in self._horizon.needs if isinstance(need, At)]
        self._background = Background(expansion, tables)
        needs = dict.fromkeys([angle, "omnuh2", *self._horizon.needs, *self._background.needs])
        self.needs = tuple(need for need in needs if need not in ("H0", "Omega_m", *tables))
        self.optional, traits = expansion.optional, self._background.traits
        self.traits = replace(traits, cost=_STEPS * traits.cost)

    def _excess(self, log_h0: Array, values: Values) -> Array:
        xp = namespace(log_h0)
        h0 = xp.exp(log_h0)
        matter = (values["ombh2"] + values["omch2"] + values["omnuh2"]) / (h0 / 100) ** 2
        trial: dict[Key, Array] = {**values, "H0": h0, "Omega_m": matter}
        angle = self._horizon({**trial, **self._background(trial)})[self._angle]
        return xp.log(angle / values[self._angle])

    def __call__(self, values: Values) -> Mapping[Key, Array]:
        xp = namespace(*(values[need] for need in self.needs))
        x, slope = xp.full(1, math.log(68.0)), 0.2
        excess = self._excess(x, values)
        for _ in range(_STEPS - 1):
            new = xp.clip(x - xp.clip(excess / slope, -0.25, 0.7), *_ENDS)
            found = self._excess(new, values)
            # Past a bounce there is no angle; the next step is then half as long.
            lost, moved = xp.isnan(found), abs(new - x) > 1e-7
            slope = xp.where(
                lost,
                2 * slope,
                xp.where(moved, (found - excess) / xp.where(moved, new - x, 1.0), slope),
            )
            x, excess = xp.where(lost, x, new), xp.where(lost, excess, found)
        solved = (abs(excess) < 1e-7) | (x <= _ENDS[0]) | (x >= _ENDS[1])
        return {"H0": xp.exp(x), self.limits[0]: ~solved, self.limits[1]: slope < _LEAST_SLOPE}
