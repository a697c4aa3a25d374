"""Whether data sets agree, under the prior of the model that they are combined in."""

import itertools
import math
from collections.abc import Collection
from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats
from tinsley.checks.variants import Variants
from tinsley.inference.effective_prior import log_factors
from tinsley.inference.executors import Executor
from tinsley.inference.result import Fit
from tinsley.model.model import Model
from tinsley.posterior.posterior import Posterior
from tinsley.stats.significance import as_sigma, log_chi2_tail
from tinsley.stats.weights import mean_and_covariance, normalised

_MOST_PAIRED = 5
_NARROWED = 1.2  # how much a direction's variance must shrink to count in the parameter shift
_PRIOR_DRAWS = 20_000


@dataclass(frozen=True)
class Tension:
    """`sigma` is from the suspiciousness (Handley & Lemos 2019), which a wide prior does not move.

    `shared` is how many directions both constrain. For Gaussians the three σ are the same.
    """

    a: str
    b: str
    sigma: float
    p_value: float
    shared: float
    log_suspiciousness: float
    log_evidence_ratio: float
    """ln Z(both) − ln Z(a) − ln Z(b). It grows with the prior's volume."""
    delta_chi2: float
    """The best χ² of both, less that of each."""
    sigma_best_fit: float
    sigma_shift: float
    """From the move of the means when the weaker set is added (Raveri & Hu 2019)."""
    converged: bool


class _CommonPrior:
    """A data set alone may need less of the theory, and so allow points that the whole forbids.

    Here each posterior gets all the parameters, and loses those points.
    """

    def __init__(self, model: Model | None) -> None:
        self._rng, self.log_share = np.random.default_rng(0), 0.0
        self._prior = self._theory = None
        if model:
            theory = model.predicting_target()
            self._prior = model.target().prior
            self._theory = theory if theory.limits and theory.traits.fast else None
        if model and self._prior and self._theory:
            x = self._prior.sample(self._rng, _PRIOR_DRAWS)
            columns = dict(zip(self._prior.names, x.T, strict=True))
            factors = model.prior_target(model.factors)
            own = np.reshape([columns[name] for name in factors.prior.names], (-1, len(x))).T
            logs = log_factors(Executor(factors), own)
            self.log_share = math.log(normalised(logs) @ self._physical(columns))

    def _physical(self, columns: dict[str, Floats]) -> Floats:
        if self._theory is None:
            return np.ones(1)
        x = np.column_stack([columns[name] for name in self._theory.prior.names])
        return np.where(
            Executor(self._theory).evaluate(x).unphysical(self._theory.limits), 0.0, 1.0
        )

    def restrict(self, posterior: Posterior, names: Collection[str]) -> "_Restricted":
        columns = {name: posterior.unwrapped(name) for name in names if name in posterior}
        if self._prior:
            draws = self._prior.sample(self._rng, len(posterior)).T
            columns = dict(zip(self._prior.names, draws, strict=True)) | columns
        given = columns | {name: posterior[name] for name in names if name in posterior}
        weights = posterior.weights * self._physical(given)
        logs = sum(posterior.log_likelihoods.values(), np.zeros(1))
        mean, [[variance]] = mean_and_covariance(logs[:, None], weights)
        evidence = posterior.log_evidence.value if posterior.log_evidence else math.nan
        return _Restricted(
            posterior,
            float(mean[0]),
            2 * float(variance),
            evidence + math.log(weights.sum()) - self.log_share,
            *mean_and_covariance(np.transpose([columns[name] for name in names]), weights),
        )


@dataclass(frozen=True, eq=False)
class _Restricted:
    posterior: Posterior
    mean_log_likelihood: float
    dimensions: float
    log_evidence: float
    mean: Floats
    covariance: Floats


def tensions(variants: Variants) -> list[Tension]:
    """Between each two data sets; or if there are many, between each and all the others."""
    names = variants.names
    pairs = [([a], [b]) for a, b in itertools.combinations(names, 2)]
    if len(names) > _MOST_PAIRED:
        pairs = [([name], [other for other in names if other != name]) for name in names]
    common = _CommonPrior(
        variants.result.model if isinstance(variants.result, Fit) and pairs else None
    )
    restricted: dict[int, _Restricted] = {}
    found = []
    for a, b in pairs:
        three = [p for p in (variants.of(a), variants.of(b), variants.of(a + b)) if p]
        if len(three) == 3:
            for p in three:
                restricted[id(p)] = restricted.get(id(p)) or common.restrict(
                    p, variants.posterior.sampled
                )
            found.append(
                _tension(variants.title(a), variants.title(b), *(restricted[id(p)] for p in three))
            )
    return found


def _tension(a: str, b: str, one: _Restricted, two: _Restricted, both: _Restricted) -> Tension:
    shared = max(one.dimensions + two.dimensions - both.dimensions, 0.0)
    suspiciousness = both.mean_log_likelihood - one.mean_log_likelihood - two.mean_log_likelihood
    # Below one direction the χ² law would make much of a small number.
    dof = max(shared, 1.0)
    log_p = log_chi2_tail(shared - 2 * suspiciousness, dof)
    peaks = [side.posterior.best_fit.log_likelihood for side in (one, two, both)]
    delta = 2 * (peaks[0] + peaks[1] - peaks[2])
    return Tension(
        a=a,
        b=b,
        sigma=as_sigma(log_p),
        p_value=math.exp(log_p),
        shared=shared,
        log_suspiciousness=suspiciousness,
        log_evidence_ratio=both.log_evidence - one.log_evidence - two.log_evidence,
        delta_chi2=delta,
        sigma_best_fit=as_sigma(log_chi2_tail(delta, dof)) if math.isfinite(delta) else math.nan,
        sigma_shift=_shift(max(one, two, key=lambda side: side.dimensions), both),
        converged=all(side.posterior.converged is not False for side in (one, two, both)),
    )


def _shift(before: _Restricted, after: _Restricted) -> float:
    """Over the directions that the second set narrows by more than the samples' noise could."""
    whitening = np.linalg.inv(np.linalg.cholesky(after.covariance))
    ratios, directions = np.linalg.eigh(whitening @ before.covariance @ whitening.T)
    moves = directions.T @ whitening @ (after.mean - before.mean)
    counted = ratios > min(_NARROWED, max(ratios[-1] - 1e-9, 1.05))
    if not counted.any():
        return math.nan
    return as_sigma(
        log_chi2_tail(float((moves**2 / (ratios - 1))[counted].sum()), int(counted.sum()))
    )
