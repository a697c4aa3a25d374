"""Linear changes of variable."""

from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats
from tinsley.stats.weights import mean_and_covariance


def safe_cholesky(covariances: Floats) -> Floats:
    """Cholesky factors of sample covariances, which rounding may have left singular."""
    variances = np.einsum("...ii->...i", covariances)
    floor = (1e-12 * variances + 1e-290)[..., None] * np.eye(covariances.shape[-1])
    return np.linalg.cholesky(covariances + floor)


def triangular_inverse(factors: Floats) -> Floats:
    """The inverse of Cholesky factors whose rows may differ in scale without limit."""
    scales = np.abs(factors).max(axis=-1)
    return np.linalg.inv(factors / scales[..., :, None]) / scales[..., None, :]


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
