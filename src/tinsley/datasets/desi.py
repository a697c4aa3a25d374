"""DESI's distances in units of the sound horizon."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from tinsley.datasets.bao import from_rows, sources_of, with_tracers
from tinsley.model.dataset import Dataset
from tinsley.stats.noise import Gaussian


class Tracer(NamedTuple):
    """One redshift bin: D_V/r_d alone, or D_M/r_d and D_H/r_d. Bins are independent."""

    z: float
    values: tuple[float, ...]
    variances: tuple[float, ...]
    covariance: float = 0.0


# The figures are those of DESI's released likelihoods, which the papers' tables round.
DESI_DR2 = {
    "BGS": Tracer(0.295, (7.94167639,), (5.78998687e-3,)),
    "LRG1": Tracer(0.510, (13.58758434, 21.86294686), (2.83473742e-2, 0.18392804), -3.26062007e-2),
    "LRG2": Tracer(0.706, (17.35069094, 19.45534918), (3.23752442e-2, 0.111469198), -2.37445646e-2),
    "LRG3+ELG1": Tracer(
        0.934, (21.57563956, 17.64149464), (2.61732816e-2, 4.04183878e-2), -1.12938006e-2
    ),
    "ELG2": Tracer(1.321, (27.60085612, 14.17602155), (0.105336516, 5.04233092e-2), -2.90308418e-2),
    "QSO": Tracer(1.484, (30.51190063, 12.81699964), (0.583020277, 0.268336193), -0.195215562),
    "Lya": Tracer(2.330, (38.98897396, 8.63154567), (0.282685779, 1.02136194e-2), -2.31395216e-2),
}
DESI_DR1 = {
    "BGS": Tracer(0.295, (7.92512927,), (2.27230845e-2,)),
    "LRG1": Tracer(0.510, (13.62003080, 20.98334647), (6.3466224e-2, 0.372968756), -6.8533725e-2),
    "LRG2": Tracer(0.706, (16.84645313, 20.07872919), (0.101975713, 0.354449156), -7.99403059e-2),
    "LRG3+ELG1": Tracer(
        0.930, (21.70841761, 17.87612922), (7.95675235e-2, 0.119935683), -3.80110101e-2
    ),
    "ELG2": Tracer(1.317, (27.78720817, 13.82372285), (0.476569857, 0.178270498), -0.129405759),
    "QSO": Tracer(1.491, (26.07217182,), (0.447134991,)),
    "Lya": Tracer(2.330, (39.70838281, 8.52256583), (0.889752928, 2.91860447e-2), -7.6947712e-2),
}


def desi_dr2_bao(name: str, tracers: Sequence[str] | None = None) -> Dataset:
    """DESI's second data release."""
    return _desi(name, DESI_DR2, tracers, "DESI DR2, arXiv:2503.14738 and 2503.14739")


def desi_dr1_bao(name: str, tracers: Sequence[str] | None = None) -> Dataset:
    """DESI's first data release, whose objects are all in the second too."""
    return _desi(name, DESI_DR1, tracers, "DESI DR1, arXiv:2404.03000, 2404.03001 and 2404.03002")


def _desi(
    name: str, release: dict[str, Tracer], tracers: Sequence[str] | None, citation: str
) -> Dataset:
    rows: list[tuple[str, float]] = []
    variances = [variance for tracer in release.values() for variance in tracer.variances]
    covariance = np.diag(variances)
    for tracer in release.values():
        if len(tracer.values) == 1:
            rows.append(("DV_over_rd", tracer.z))
        else:
            row = len(rows)
            covariance[row, row + 1] = covariance[row + 1, row] = tracer.covariance
            rows += [("DM_over_rd", tracer.z), ("DH_over_rd", tracer.z)]
    owners = [key for key, tracer in release.items() for _ in tracer.values]
    whole = from_rows(
        name,
        rows,
        [value for tracer in release.values() for value in tracer.values],
        Gaussian(covariance=covariance),
        sources=sources_of(owners, {key: [volume(key)] for key in release}),
        citation=citation,
    )
    return with_tracers(whole, owners, tracers)


def volume(tracer: str) -> str:
    """The source that any survey of this tracer's redshifts on the same sky shares."""
    return f"the volume of DESI's {tracer}"
