"""Cosmic chronometers: H(z) from the ageing of passive galaxies."""

import numpy as np

from tinsley.model.dataset import Dataset
from tinsley.stats.noise import Gaussian

# z, H and its total error, as compiled by Favale, Gómez-Valent & Migliaccio (2023). Those of
# Moresco and colleagues rest on one stellar-population model, and so share its errors.
_CORRELATED = (
    (0.1791, 78, 6.2), (0.1993, 78, 6.9), (0.3519, 85.5, 15.7), (0.3802, 86.2, 14.6),
    (0.4004, 79.9, 11.4), (0.4247, 90.4, 12.8), (0.4497, 96.3, 14.4), (0.4783, 83.8, 10.2),
    (0.5929, 107, 15.5), (0.6797, 95, 10.5), (0.7812, 96.5, 12.5), (0.8754, 124.5, 17.4),
    (1.037, 133.5, 17.6), (1.363, 160, 33.8), (1.965, 186.5, 50.6),
)  # fmt: skip
_INDEPENDENT = (
    (0.07, 69, 19.6), (0.09, 69, 12), (0.12, 68.6, 26.2), (0.17, 83, 8), (0.2, 72.9, 29.6),
    (0.27, 77, 14), (0.28, 88.8, 36.6), (0.4, 95, 17), (0.47, 89, 49.6), (0.48, 97, 62),
    (0.75, 98.8, 33.6), (0.88, 90, 40), (0.9, 117, 23), (1.3, 168, 17), (1.43, 177, 18),
    (1.53, 140, 14), (1.75, 202, 40),
)  # fmt: skip
# Moresco et al. (2020), in per cent of H from z = 0.075 to 1.475: the errors from the initial mass
# function, and from the choice of population model without the outlying one.
_MASS_FUNCTION = (
    0.47, 0.47, 0.47, 0.47, 0.47, 0.47, 0.47, 0.47, 0.46, 0.23, 0.28, 0.47, 0.47, 0.47, 0.45,
    0.47, 0.47, 0.44, 0.40, 0.27, 0.20, 0.20, 0.19, 0.19, 0.19, 0.20, 0.19, 0.19, 0.20,
)  # fmt: skip
_POPULATION = (
    9.91, 6.98, 5.40, 5.40, 5.40, 5.40, 5.40, 6.20, 5.86, 6.51, 6.12, 6.21, 5.71, 5.16, 5.05,
    5.05, 2.79, 3.70, 3.65, 3.37, 3.49, 2.33, 2.33, 2.33, 2.33, 2.34, 2.34, 2.33, 2.34,
)  # fmt: skip


def cosmic_chronometers(name: str) -> Dataset:
    """32 expansion rates, with the systematic errors that 15 of them share."""
    rows = [(*row, 1) for row in _CORRELATED] + [(*row, 0) for row in _INDEPENDENT]
    z, rate, sigma, correlated = np.array(sorted(rows)).T
    nodes = np.linspace(0.075, 1.475, len(_POPULATION))
    shares = np.array([np.interp(z, nodes, part) for part in (_MASS_FUNCTION, _POPULATION)])
    shifts = shares / 100 * rate * correlated
    covariance = shifts.T @ shifts
    np.fill_diagonal(covariance, sigma**2)  # the quoted errors hold the systematics already
    return Dataset(
        name,
        rate,
        "H(z)",
        Gaussian(covariance=covariance),
        columns={"z": z},
        sources=["the cosmic chronometers"],
        citation="Favale et al. 2023, arXiv:2301.09591; Moresco et al. 2020, arXiv:2003.07362",
        labels="H",
    )
