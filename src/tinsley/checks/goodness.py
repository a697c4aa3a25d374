"""Goodness of fit, of each data set and of all, and the observations that fit worst."""

import math
from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats
from tinsley.checks.forecast import slopes_at
from tinsley.checks.revisiting import revisit
from tinsley.inference.result import Fit
from tinsley.model.dataset import Dataset
from tinsley.model.keys import Values
from tinsley.stats.noise import Gaussian, sum_of_squares
from tinsley.stats.priors import Normal, Uniform
from tinsley.stats.significance import log_chi2_tail
from tinsley.stats.weights import resample

_REPLICAS = 1000


@dataclass(frozen=True)
class Outlier:
    """The observation furthest from what the others predict. `p_value` allows for the search."""

    label: str
    sigma: float
    p_value: float


@dataclass(frozen=True)
class Goodness:
    """NaN for what does not apply. `dof` is the points less the parameters that they measure."""

    chi2: float
    points: int | None
    dof: float
    p_value: float
    predictive_p_value: float
    """The chance that data drawn from the posterior fit worse than these; it leans towards ½."""
    outlier: Outlier | None = None
    pulls: list[float] | None = None
    """Each observation less what all the others predict, in σ."""


def goodness_of_fit(result: Fit) -> tuple[Goodness, dict[str, Goodness]]:
    """Of all the data, and of each set. A bare likelihood has only its χ²."""
    posterior, best = result.posterior, result.best_fit
    standard = [p for p in result.model.prepared if isinstance(p, Dataset) and p.standard]
    leverages, pulls = _linearised(result, standard) if standard else ({}, {})
    found, excesses = {}, {}
    for part in result.model.prepared:
        chi2, name = best.chi2_by_data[part.name], part.name
        if not isinstance(part, Dataset):
            found[name] = Goodness(chi2, part.size, math.nan, math.nan, math.nan)
        elif not part.standard:
            found[name] = Goodness(chi2, part.size, math.nan, math.nan, _simulated(result, part))
        else:
            excesses[name] = 2 * (best.log_likelihoods[name] - posterior.log_likelihoods[name])
            dof, size = len(part.observed) - leverages[name], _free_size(part)
            predictive = _predictive(posterior.weights, chi2 + excesses[name], size)
            outlier = _outlier(part, pulls[name])
            found[name] = Goodness(
                chi2, part.size, dof, _p_value(chi2, dof), predictive, outlier, pulls[name].tolist()
            )
    if len(standard) < len(found):
        sizes = [part.size or 0 for part in result.model.prepared]
        return Goodness(
            best.chi2, sum(sizes) if all(sizes) else None, math.nan, math.nan, math.nan
        ), found
    dof = round(sum(each.dof for each in found.values()))
    chi2s = best.chi2 + sum(excesses.values(), np.zeros(1))
    predictive = _predictive(posterior.weights, chi2s, sum(map(_free_size, standard)))
    points = sum(len(part.observed) for part in standard)
    return Goodness(best.chi2, points, dof, _p_value(best.chi2, dof), predictive), found


def _p_value(chi2: float, dof: float) -> float:
    """Under one degree of freedom a set's χ² is that of its one loose direction, scaled down."""
    if dof < 0.02:
        return math.nan
    return math.exp(log_chi2_tail(chi2 / min(dof, 1), max(dof, 1)))


def _free_size(part: Dataset) -> int:
    return len(part.observed) - sum(isinstance(t.prior, Uniform) for t in part.linear.values())


def _predictive(weights: Floats, chi2: Floats, size: int) -> float:
    from scipy.special import chdtrc

    return float(weights @ chdtrc(size, np.maximum(chi2, 0))) if size else math.nan


def _simulated(result: Fit, part: Dataset) -> float:
    rng = np.random.default_rng(0)

    def worse(values: Values, count: int) -> Floats:
        values = {key: np.broadcast_to(v, (count, *v.shape[1:])) for key, v in values.items()}
        real, mock = (
            sum_of_squares(part.residuals(values, o)) for o in (None, part.simulate(values, rng))
        )
        return np.broadcast_to((mock > real) + 0.5 * (mock == real), count)

    return float(
        revisit(result, part, worse, resample(result.posterior.weights, _REPLICAS, rng)).mean()
    )


def _linearised(result: Fit, parts: list[Dataset]) -> tuple[dict[str, float], dict[str, Floats]]:
    """How many parameters each set measures, and its deleted residuals, near the best fit.

    The amplitudes count as parameters here, and each prior as one more measurement.
    """
    target, best = result.model.target(), result.best_fit.values
    x = np.array([best[name] for name in target.prior.names])
    values = target.values(x[None])

    def white(values: Values) -> Floats:
        return np.concatenate([part.scatter.project(part.predict(values))[0] for part in parts])

    draws = target.prior.sample(np.random.default_rng(0), 2000)
    spans = np.ptp(np.quantile(draws, [0.16, 0.84], axis=0), axis=0) / 2
    # A flat prior pulls on nothing that the data measure, however loosely.
    flat = np.concatenate(
        [[block.prior.flat] * len(block.provides) for block in target.prior.blocks]
    )
    columns = list(slopes_at(target, x, white) * (spans * np.where(flat, 3, 1))[:, None])
    ends = np.cumsum([0, *(len(part.observed) for part in parts)])
    residuals = []
    for part, start in zip(parts, ends, strict=False):
        amplitudes = np.array([[best[name] for name in part.amplitudes]])
        residuals.append(
            part.scatter.residuals(part.observed, part.observe(values, amplitudes, None))[0]
        )
        for term in part.linear.values():
            width = term.centre_and_width[1] * (1 if isinstance(term.prior, Normal) else 3)
            columns.append(np.zeros(ends[-1]))
            columns[-1][start : start + len(part.observed)] = (
                width * part.scatter.project(np.asarray(term.template)[None])[0]
            )
    # The hat matrix is basis @ basis.T.
    basis = np.linalg.qr(np.vstack([np.transpose(columns), np.eye(len(columns))]))[0]
    leverages, pulls = {}, {}
    for part, start, residual in zip(parts, ends, residuals, strict=False):
        own, noise = basis[start : start + len(residual)], part.scatter
        rows = (
            noise.whitening if isinstance(noise, Gaussian) else noise.project(np.eye(len(residual)))
        )
        if rows.ndim == 2:
            push, whole, taken = rows @ residual, sum_of_squares(rows), sum_of_squares(rows @ own)
        else:
            push, whole, taken = residual, np.ones(len(rows)), sum_of_squares(own)
        leverages[part.name] = float((own**2).sum())
        # An observation that nothing else predicts has no deleted residual.
        pulls[part.name] = np.where(
            taken < 0.99 * whole, push / np.sqrt(np.abs(whole - taken) + 1e-300), np.nan
        )
    return leverages, pulls


def _outlier(part: Dataset, pulls: Floats) -> Outlier | None:
    if not (count := np.count_nonzero(np.isfinite(pulls))):
        return None
    row = int(np.nanargmax(np.abs(pulls)))
    single = math.erfc(abs(pulls[row]) / 2**0.5)
    key = part.abscissa
    place = f"at {key} = {part.columns[key][row]:g}" if key else f"in row {row + 1}"
    chance = -math.expm1(count * math.log1p(-single)) if single < 1 else 1.0
    return Outlier(f"{part.labels[row] or 'the point'} {place}", float(pulls[row]), chance)
