"""Linear changes of variable."""

from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats
from tinsley.stats.covariance import triangular_inverse
from tinsley.stats.weights import mean_and_covariance


def safe_cholesky(covariances: Floats) -> Floats:
    """Cholesky factors of sample covariances, which rounding may have left singular."""
    variances = np.einsum("...ii->...i", covariances)
    floor = (1e-12 * variances + 1e-290)[..., None] * np.eye(covariances.shape[-1])
    return np.linalg.cholesky(covariances + floor)


@dataclass(frozen=True, eq=False)
class Affine:
    """y = whitening (x − mean), and x = mean + factor y."""

    mean: Floats
    factor: Floats
    whitening: Floats
    log_slope: float

    @staticmethod
    def of(mean: Floats, factor: Floats) -> "Affine":
        """The map that whitens a Gaussian of this mean and Cholesky factor."""
        return Affine(mean, factor, triangular_inverse(factor), -np.log(np.diag(factor)).sum())

    def forward(self, x: Floats) -> tuple[Floats, float]:
        return self.whitening @ (x - self.mean[:, None]), self.log_slope

    def inverse(self, y: Floats) -> Floats:
        return self.mean[:, None] + self.factor @ y


def fit_whitening(x: Floats, weights: Floats) -> Affine:
    """The map to zero mean and unit covariance."""
    mean, covariance = mean_and_covariance(x.T, weights)
    return Affine.of(mean, safe_cholesky(covariance))


def fit_unmixing(x: Floats, weights: Floats, rng: np.random.Generator) -> Affine:
    """A whitening, turned to the least Gaussian directions by FastICA (Hyvärinen 1999)."""
    plain = fit_whitening(x, weights)
    white = plain.forward(x)[0]
    weighted = white * weights
    turn = rng.standard_normal((len(x), len(x)))
    for _ in range(40):
        left, _, right = np.linalg.svd(turn)
        turn = left @ right
        squashed = np.tanh(turn @ white)
        step = squashed @ weighted.T - ((1 - squashed**2) @ weights)[:, None] * turn
        lengths = np.linalg.norm(step, axis=1) + 1e-300
        if (np.abs((step * turn).sum(axis=1)) / lengths).min() > 0.999:
            break
        turn = step
    turn = left @ right
    return Affine(plain.mean, plain.factor @ turn.T, turn @ plain.whitening, plain.log_slope)
