"""Fisher forecasts, and the Δχ² that bounds a joint region."""

import math
from collections.abc import Callable, Mapping
from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats
from tinsley.errors import InputError
from tinsley.model.dataset import Dataset
from tinsley.model.keys import Values
from tinsley.model.model import Model
from tinsley.model.target import GraphTarget
from tinsley.posterior.text import rounded, table
from tinsley.samplers.curvature import precision_of
from tinsley.stats.noise import sum_of_squares

_STEP = 1e-3  # in residual units of σ
_SINGULAR = 1e-14  # of the largest eigenvalue, once the diagonal is one


@dataclass(frozen=True, eq=False, repr=False)
class Forecast:
    """The matrices follow the order of `fiducial`."""

    fiducial: dict[str, float]
    matrix: Floats
    covariance: Floats

    @property
    def sigma(self) -> dict[str, float]:
        """Each parameter's error, marginalised over the others."""
        return dict(zip(self.fiducial, np.sqrt(np.diag(self.covariance)).tolist(), strict=True))

    def __repr__(self) -> str:
        rows = [[n, rounded(self.fiducial[n], s), rounded(s, s)] for n, s in self.sigma.items()]
        return table([["", "fiducial", "Fisher σ"], *rows])


def fisher(model: Model, fiducial: Mapping[str, float]) -> Forecast:
    """The errors that these data would give if the truth were `fiducial`.

    The observed values play no part. The curvature of priors that are not flat is added.
    """
    target = model.free_target()
    names = target.prior.names
    for likelihood in target.likelihoods:
        if not isinstance(likelihood, Dataset):
            raise InputError(
                f"a forecast does not apply to '{likelihood.name}', which has no prediction. "
                "For the curvature at its peak, use maximise."
            )
    x = target.point(fiducial, "the fiducial point")

    parts = [part for part in target.likelihoods if isinstance(part, Dataset)]
    slopes = slopes_at(target, x, lambda v: np.concatenate([p.project(v)[0] for p in parts]))
    matrix = slopes @ slopes.T + _prior_curvature(target, x, 1e-3 * _spans(target))
    scales = np.sqrt(np.maximum(np.diag(matrix), 1e-300))
    values, vectors = np.linalg.eigh(matrix / scales / scales[:, None])
    if values[0] <= _SINGULAR * values[-1]:
        culprits = [
            name for name, part in zip(names, vectors[:, 0], strict=True) if abs(part) > 0.1
        ]
        raise InputError(
            f"the data leave {' with '.join(culprits)} unconstrained, so there is no forecast. "
            "Fix a parameter, or give it a normal prior."
        )
    covariance = (vectors / values) @ vectors.T / scales / scales[:, None]
    return Forecast(dict(zip(names, x.tolist(), strict=True)), matrix, covariance)


def _spans(target: GraphTarget) -> Floats:
    draws = target.prior.sample(np.random.default_rng(0), 200)
    return np.ptp(np.quantile(draws, [0.25, 0.75], 0), 0)


def slopes_at(target: GraphTarget, x: Floats, white: Callable[[Values], Floats]) -> Floats:
    """The derivatives of a prediction in units of the noise, a row for each parameter."""

    def at(point: Floats) -> Floats | None:
        evaluation, values = target.run(point[None])
        return white(values) if evaluation.log_posterior[0] > -np.inf else None

    pairs = zip(target.prior.names, _spans(target), strict=True)
    return np.array([_slope(at, x, axis, *pair) for axis, pair in enumerate(pairs)])


def _slope(
    at: Callable[[Floats], Floats | None], x: Floats, axis: int, name: str, span: float
) -> Floats:
    """By a difference that moves the prediction a small part of its error; one-sided at an edge."""
    step = 1e-4 * span
    for _ in range(8):
        offset = step * np.eye(len(x))[axis]
        ends = [(sign, r) for sign in (-1, 0, 1) if (r := at(x + sign * offset)) is not None]
        if len(ends) == 1:
            step /= 100
            continue
        change = (ends[-1][1] - ends[0][1]) / (ends[-1][0] - ends[0][0])
        size = math.sqrt(sum_of_squares(change[None])[0])
        smaller = max(step * _STEP / max(size, 1e-300), 1e-9 * abs(x[axis]))
        if smaller > step / 10:
            return change / step
        step = smaller
    raise InputError(f"no step in {name} from that point is allowed.")


def _prior_curvature(target: GraphTarget, x: Floats, steps: Floats) -> Floats:
    if all(block.prior.flat for block in target.prior.blocks) and not target.has_soft_factors:
        return np.zeros((len(x), len(x)))

    def pull(points: Floats) -> Floats:
        return target.evaluate(points).log_prior - target.prior.log_density(points, only_flat=True)

    # Beside an edge the stencil moves inside, since the prior's curvature is all that is wanted.
    low, high = target.prior.bounds.T
    with np.errstate(invalid="ignore"):
        precision = precision_of(
            pull, np.clip(x, low + 3 * steps, high - 3 * steps), np.diag(steps), 1
        )
    if precision is None:
        raise InputError("the fiducial point lies on a cut, where the prior has no curvature.")
    return precision / steps / steps[:, None]


def delta_chi2(
    parameters: int, *, sigma: float | None = None, probability: float | None = None
) -> float:
    """The rise in χ² that bounds a joint region of this many parameters of a Gaussian.

    Give the region's `probability`, or the `sigma` of a one-parameter interval that holds as much.
    """
    from scipy.special import chdtri

    if sigma is not None and probability is None and 0 < sigma < 37:
        tail = math.erfc(sigma / math.sqrt(2))
    elif probability is not None and sigma is None and 0 < probability < 1:
        tail = 1 - probability
    else:
        raise InputError("give either sigma, from 0 to 37, or a probability between 0 and 1.")
    if parameters < 1 or parameters != int(parameters):
        raise InputError(f"the number of parameters must be a whole number, not {parameters}.")
    return float(chdtri(parameters, tail))
