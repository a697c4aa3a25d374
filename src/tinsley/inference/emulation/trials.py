"""The test of frozen emulators: fresh true calls from the posterior that they gave, tails too."""

import math
from dataclasses import dataclass, replace

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.inference.emulation.bench import Bench, Notebook
from tinsley.inference.emulation.emulator import Emulator
from tinsley.model.evaluation import Evaluation
from tinsley.model.functions import as_table
from tinsley.model.target import Target
from tinsley.samplers.base import Draws
from tinsley.samplers.proposals.affine import fit_whitening
from tinsley.stats.weights import mean_and_covariance, resample

_BULK, _MORE, _FAR = 14, 14, 3
_POOL = 4000
# For draws from the bulk, from each parameter's 1% ends, and from the very edge: their share in the
# rms, and the largest error of any, in tolerances.
_SHARES, _LIMITS = np.array([0.89, 0.1, 0.01]), np.array([4.0, 4.0, 10.0])
_END = _POOL // 100
# Of the tolerance. So few calls measure an rms only roughly, so it must lie well below.
_CLEAR, _ENOUGH = 0.3, 0.6
_WITNESS_ERROR = 10.0


@dataclass(frozen=True)
class Verdict:
    """Errors are of ln L. `mean_shift` is the largest that they imply, in σ."""

    test_calls: int
    rms_error: float
    largest_error: float
    mean_shift: float
    log_evidence_shift: float
    faults: tuple[str, ...]


def spread_out(u: Floats, taken: Floats, count: int) -> Indices:
    """Rows of u, each as far as can be from those taken before it."""
    gaps, rows = np.full(len(u), np.inf), []
    for point in taken:
        gaps = np.minimum(gaps, ((u - point) ** 2).sum(axis=1))
    for _ in range(min(count, len(u))):
        rows.append(int(gaps.argmax()))
        gaps = np.minimum(gaps, ((u - u[rows[-1]]) ** 2).sum(axis=1))
    return np.array(rows, dtype=np.intp)


def trial(
    bench: Bench,
    notebook: Notebook,
    emulators: list[Emulator],
    draws: Draws,
    tolerance: float,
    rng: np.random.Generator,
) -> tuple[Verdict, list[Emulator], Floats]:
    """The verdict, the emulators with their tested regions, and any points that they overlook."""
    fast, earlier = bench.fast(emulators), Evaluation.join(notebook.known)
    pool = draws.points[rng.permutation(resample(draws.weights, _POOL, rng))]
    tables = [as_table(arrays) for arrays in bench.arguments(fast, pool.x)[1]]
    frames = [emulator.frame(table) for emulator, table in zip(emulators, tables, strict=True)]
    radii = np.array([np.linalg.norm(u, axis=1) for u in frames])
    outer = np.argsort(-radii.max(axis=0))[: 2 * _END]
    u, furthest = np.hstack(frames), radii.argmax(axis=1)
    far = outer[spread_out(u[outer], u[furthest], _FAR - 1)]
    # An emulator most often fails at one end of a parameter, where it may have cut a tail short.
    ends = np.argsort(pool.x[:, bench.slow], axis=0)[[_END, -1 - _END]]
    extremes = np.unique([*furthest, *far, np.argsort(pool.log_posterior)[4]])

    for bulk in (_BULK, _BULK + _MORE):
        groups = np.arange(bulk), np.unique(ends), extremes
        rows, sizes = np.concatenate(groups), [len(group) for group in groups]
        true, guess = bench.truth(notebook, pool.x[rows]), pool[rows]
        shares, limits = np.repeat([_SHARES / sizes, tolerance * _LIMITS], sizes, axis=1)
        errors = np.clip(true.log_posterior - guess.log_posterior, -1e3, 1e3)
        rms = math.sqrt(shares @ errors**2)
        if not _CLEAR < rms / tolerance <= _ENOUGH * 1.5:
            break
    faults = []
    if rms > _ENOUGH * tolerance or (np.abs(errors) > limits).any():
        faults.append(f"its error in ln L is {rms:.2g} rms, and {np.abs(errors).max():.2g} at most")
    spreads = np.nan_to_num(pool.derived.std(axis=0))
    misses = np.sqrt(shares @ np.nan_to_num(true.derived - guess.derived) ** 2)
    amplitudes = {name for part in fast.likelihoods for name in part.amplitudes}
    for name, miss, spread in zip(fast.derived, misses, spreads, strict=True):
        if name not in amplitudes and miss > _ENOUGH * tolerance * spread > 0:
            faults.append(f"its error in {name} is {miss / spread:.2g}σ")
    for limit, past in zip(bench.exact(notebook).limits, true.limits.T, strict=True):
        if limit.unphysical and past.any():
            faults.append(f"it cannot follow the edge past which {limit.reason}")
    tested = [replace(e, tested=float(own.max())) for e, own in zip(emulators, radii, strict=True)]
    overlooked = _overlooked(fast, earlier, pool, draws.points.x, tolerance)
    faults += [
        "the samples miss true calls that belong in the posterior, as of another mode"
    ] * bool(len(overlooked))

    weights = shares * np.exp(errors - errors.max())
    x, widths = pool.x[rows], np.sqrt(np.diag(mean_and_covariance(pool.x, np.ones(_POOL))[1]))
    shift = np.abs((weights / weights.sum() - shares) @ x / widths).max()
    gain = math.log(weights.sum()) + float(errors.max())
    verdict = Verdict(
        len(np.unique(rows)), rms, float(np.abs(errors).max()), float(shift), gain, tuple(faults)
    )
    return verdict, tested, overlooked


def _overlooked(
    target: Target, known: Evaluation, pool: Evaluation, samples: Floats, tolerance: float
) -> Floats:
    """Earlier calls as high as the posterior's bulk, which the emulators or the samples miss."""
    high = known[known.log_posterior > np.quantile(pool.log_posterior, 0.02)]
    errors = np.abs(target.evaluate(high.x).log_posterior - high.log_posterior)
    whitening = fit_whitening(pool.x.T, np.ones(len(pool)))
    ours, theirs = (whitening.forward(x.T)[0].T for x in (samples, high.x))
    gaps = np.array([np.linalg.norm(ours - point, axis=1).min() for point in theirs])
    return high.x[~(errors < _WITNESS_ERROR * tolerance) | (gaps > 2 * ours.shape[1] ** 0.5 + 1)]
