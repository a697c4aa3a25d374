"""Whether Markov chains have mixed, and if not, why not and for how long to go on."""

import math
from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.stats.chains import bulk_ess, gelman_rubin, split_r_hat, tail_ess

R_HAT_LIMIT = 1.01
GELMAN_RUBIN_LIMIT = 0.01
_APART = 1.2  # an R-hat that more steps are unlikely to cure
_FEWEST_BLOCKS = 32


@dataclass(frozen=True, eq=False)
class Mixing:
    """Diagnostics for each parameter; and R − 1, if it is to be tested."""

    names: tuple[str, ...]
    r_hat: Floats
    bulk: Floats
    tail: Floats
    frozen: list[str]
    r_minus_1: float | None

    @staticmethod
    def of(names: tuple[str, ...], x: Floats, multivariate: bool) -> "Mixing":
        """From chains of shape (chains, steps, d)."""
        columns = np.ascontiguousarray(x.transpose(2, 0, 1))
        r_hat, bulk, tail = (
            np.array([f(c) for c in columns]) for f in (split_r_hat, bulk_ess, tail_ess)
        )
        frozen = [
            name for name, c in zip(names, columns, strict=True) if not np.ptp(c, axis=1).all()
        ]
        return Mixing(names, r_hat, bulk, tail, frozen, gelman_rubin(x) if multivariate else None)

    @property
    def apart(self) -> bool:
        """Whether the chains are so far from mixing that more steps seem of no use."""
        return bool(self.frozen or self.r_hat.max() > _APART)

    def shortfall(self, ess: float) -> float:
        """By what factor the chains should be longer; at most 1 once they have converged."""
        return max(
            ess / self.bulk.min(),
            ess / 4 / self.tail.min(),
            (self.r_hat.max() - 1) / (R_HAT_LIMIT - 1),
            (self.r_minus_1 or 0.0) / GELMAN_RUBIN_LIMIT,
            math.inf if self.frozen else 0.0,
        )

    def diagnostics(self) -> dict[str, float]:
        found: dict[str, float] = {
            "r_hat": self.r_hat.max(),
            "tail_effective_samples": self.tail.min(),
        }
        found |= {} if self.r_minus_1 is None else {"r_minus_1": self.r_minus_1}
        return {name: float(value) for name, value in found.items()}

    def problems(self, ess: float) -> list[str]:
        if self.frozen:
            return [
                f"{', '.join(self.frozen)} never moved in some chain. Fix it if it is known; "
                "otherwise look for a cut or a likelihood that allows only one value."
            ]
        worst = f"R-hat is {self.r_hat.max():.3f} for {self.names[self.r_hat.argmax()]}"
        if self.apart:
            return [
                f"The chains disagree ({worst}): they are in different modes, or far from mixing. "
                "Use the method auto, which weighs separate modes."
            ]
        if self.shortfall(ess) <= 1:
            return []
        spread = "" if self.r_minus_1 is None else f", R − 1 is {self.r_minus_1:.3f}"
        return [
            f"The chains are too short: {worst}{spread}, and the ESS is {self.bulk.min():.0f} of "
            f"{ess:.0f} in the bulk and {self.tail.min():.0f} of {ess / 4:.0f} in the tails. "
            "Raise max_calls, or use the method auto."
        ]


def blocks_of(chain: Indices, step: Indices, chains: int, steps: int) -> Indices:
    """Stretches of the chains that are long enough to count as independent."""
    pieces = math.ceil(_FEWEST_BLOCKS / chains)
    return chain * pieces + step * pieces // steps
