"""The way to the peak in few true calls.

Each step makes the slow outputs linear, and maximises the whole posterior that follows within a
box of trust. For Gaussian data that is Gauss-Newton, but it needs no residuals.
"""

import copy
import math
from contextlib import suppress
from dataclasses import dataclass

import numpy as np

from tinsley.arrays import Floats, Indices, Mask
from tinsley.errors import EvaluationError, InputError
from tinsley.inference.emulation.bench import Bench, Notebook
from tinsley.inference.emulation.emulator import Emulator, Frame
from tinsley.inference.emulation.slow import Calls
from tinsley.model.functions import as_table
from tinsley.model.target import Target
from tinsley.samplers.climbing import climb, heights_of
from tinsley.samplers.curvature import gaussian_at
from tinsley.stats.covariance import triangular_inverse

_STARTS, _MOST_STEPS = 6, 25
_WALKERS = 250
_ARRIVED = 1.0  # in ln L, the gain that is not worth a step


@dataclass(eq=False)
class Search:
    """`widths` are the prior's, `trust` is a share of them, and `probes` are the differences."""

    x: Floats
    height: float
    widths: Floats
    probes: Floats
    trust: float = 0.3
    steps: int = 0
    planes: list[Emulator] | None = None
    factor: Floats | None = None
    """Of the covariance, roughly."""
    done: bool = False


def starts(bench: Bench, notebook: Notebook, rng: np.random.Generator) -> list[Search]:
    """From the theory's typical values; or if it has none, from the best of some prior draws."""
    prior, typical = bench.prior, bench.model.theory.typical
    draws = prior.sample(rng, 4000)
    low, middle, high = np.quantile(draws, [0.001, 0.5, 0.999], axis=0)
    given = np.array([typical.get(name, np.nan) for name in prior.names])
    known = (given > low) & (given < high)
    guided = np.where(known, given, np.vstack([middle, draws]))
    known |= _match_definitions(bench, guided[0], low, high)
    guided = guided[bench.allows(guided)] if known.any() else guided[:0]
    draws = draws[bench.allows(draws)]
    count = 10 + 6 * int(bench.slow.sum())
    for x, most in (
        (guided[:1], 1),
        (guided[1:count], 1),
        (draws[:count], _STARTS),
        (draws[count : 5 * count], 1),
    ):
        heights = heights_of(bench.truth(notebook, x), prior) if len(x) else x[:, 0]
        if len(rows := _apart(((x - low) / (high - low))[:, bench.slow], heights)[:most]):
            break
    else:
        raise InputError(
            f"none of {notebook.count} calls from the prior is allowed. Narrow the priors."
        )
    widths = high - low

    def first_probes(x: Floats) -> Floats:
        small = 0.005 * np.abs(x)
        return np.where(small > 1e-4 * widths, np.minimum(small, 0.01 * widths), 0.01 * widths)

    return [Search(x[row], float(heights[row]), widths, first_probes(x[row])) for row in rows]


def _match_definitions(bench: Bench, x: Floats, low: Floats, high: Floats) -> Mask:
    """Move x so that what the user defined from it is typical too. Gives the entries moved."""
    model, names = bench.model, bench.prior.names
    wanted = {
        n: v
        for n, v in model.theory.typical.items()
        if isinstance(model.parameters.get(n), str) and n not in model.target().fixed
    }
    target = model.theory_target(list(wanted), "the start")
    moved = np.array([n in target.prior.names and n not in model.theory.typical for n in names])
    if not moved.any() or not target.traits.fast:
        return np.zeros_like(moved)
    from scipy.optimize import least_squares

    def misfits(own: Floats) -> list[float]:
        x[moved] = own
        values = target.values(x[None, [names.index(name) for name in target.prior.names]])
        return [
            np.nan_to_num(np.sum(values.get(n, 0)) - v) / (abs(v) or 1) for n, v in wanted.items()
        ]

    ends = low[moved], high[moved]
    x[moved] = least_squares(misfits, x[moved], bounds=ends, x_scale=(high - low)[moved]).x
    return moved


def _apart(u: Floats, heights: Floats) -> Indices:
    """The higher rows, by their distance from any higher one: each may be in a basin of its own."""
    rows = np.argsort(-heights)[: math.ceil(0.6 * np.isfinite(heights).sum())]
    gaps = [
        np.linalg.norm(u[rows[:k]] - u[row], axis=1).min(initial=np.inf)
        for k, row in enumerate(rows)
    ]
    return rows[np.argsort(np.negative(gaps), kind="stable")]


def advance(search: Search, bench: Bench, notebook: Notebook) -> None:
    """One step, which takes a call for each slow parameter and one more."""
    search.planes = planes = _linearised(search, bench, notebook)
    search.steps += 1
    if any(part.bare for part in bench.parts):
        _climb_truly(search, bench, notebook)
        return
    for _ in range(8):
        target = copy.copy(bench.fast(planes))
        target.prior = copy.copy(target.prior)
        reach = np.where(bench.slow, search.trust * search.widths, np.inf)[:, None] * [-1, 1]
        target.prior.bounds = np.clip(search.x[:, None] + reach, *bench.prior.bounds.T[..., None])
        factor = np.diag(search.probes) if search.factor is None else search.factor
        try:
            found = climb(bench.running(target), search.x[None], factor[None], 1e-3, 100)
        except EvaluationError:  # the straight line has left what a likelihood can take
            search.trust /= 4
            continue
        if not len(found):
            break
        x, gain, search.factor = found.x[0], found.heights[0] - search.height, found.factors[0]
        stride = (np.abs(x - search.x) / search.widths)[bench.slow].max()
        if gain < _ARRIVED and stride < 0.99 * search.trust:
            break
        height = heights_of(bench.truth(notebook, x[None]), bench.prior)[0]
        if height > search.height:
            ratio = (height - search.height) / gain
            search.trust = (
                min(search.trust * 2, 1.0) if ratio > 0.6 else stride * (0.5 if ratio < 0.2 else 1)
            )
            # Twice the width that each parameter has with the others held.
            widths = 2 / np.linalg.norm(triangular_inverse(search.factor), axis=0)
            search.probes = np.minimum(widths, 0.02 * search.widths)
            search.done = search.steps >= _MOST_STEPS or height - search.height < _ARRIVED / 5
            search.x, search.height = x, float(height)
            return
        search.trust = stride / 3
    search.done = True


def _linearised(search: Search, bench: Bench, notebook: Notebook) -> list[Emulator]:
    # Backwards, since a code may reuse its last call's work for the parameters that come last.
    offsets = np.diag(search.probes)[bench.slow][::-1]
    x = search.x + np.where(bench.allows(search.x + offsets)[:, None], offsets, -offsets)
    lost = bench.truth(notebook, x).log_posterior == -np.inf
    x = np.vstack([search.x, x, 2 * search.x - x[lost]])
    _, arguments = bench.arguments(bench.exact(notebook), x)
    planes = []
    for part, arrays, calls in zip(bench.parts, arguments, notebook.calls, strict=True):
        wanted = {row.tobytes() for row in as_table(arrays)}
        own: Calls = calls[np.array([row.tobytes() in wanted for row in calls.inputs])]
        planes.append(Emulator.plane(part, Frame.of(part, arrays), own))
    return planes


def _climb_truly(search: Search, bench: Bench, notebook: Notebook) -> None:
    """A likelihood with nothing behind it is not near linear, so it takes BFGS on true calls."""
    target = bench.running(bench.exact(notebook))
    found = climb(target, search.x[None], np.diag(0.1 * search.widths)[None], 0.05, 15)
    if len(found):
        search.x, search.height = found.x[0], float(found.heights[0])
        exact = gaussian_at(target, found.beside(bench.prior)[0], found.factors[0], 0.5)
        search.factor = found.factors[0] if exact is None else exact
        bench.truth(notebook, found.x)
    search.done = True


def polish(bench: Bench, notebook: Notebook, x: Floats, factor: Floats, calls: int) -> Floats:
    """A higher point near x, by the simplex method on at most so many true calls."""
    from scipy.optimize import minimize

    def depth(u: Floats) -> float:
        return -float(heights_of(bench.truth(notebook, (x + factor @ u)[None]), bench.prior)[0])

    simplex = 0.5 * np.eye(len(x) + 1, len(x), -1)
    options = {"initial_simplex": simplex, "maxfev": calls, "xatol": np.inf, "fatol": 0.002}
    with np.errstate(invalid="ignore"):
        return x + factor @ minimize(depth, simplex[0], method="Nelder-Mead", options=options).x


def surroundings(
    target: Target, near: Floats, count: int, rng: np.random.Generator, steps: int = 120
) -> Floats:
    """Rough draws of the posterior around these points, by stretch moves (Goodman & Weare 2010).

    They stay near the peak, as a search from the prior would not, and a plane holds only there.
    """
    start = target.evaluate(near[: 4 * _WALKERS])
    allowed = np.flatnonzero(start.log_posterior > -np.inf)
    if not len(allowed):
        return near[:count]
    walkers, visited = start[np.resize(allowed, _WALKERS)], []
    for _ in range(steps):
        others, stretch = rng.permutation(walkers.x), (1 + rng.random(_WALKERS)) ** 2 / 2
        with suppress(EvaluationError):
            tried = target.evaluate(others + stretch[:, None] * (walkers.x - others))
            gain = (
                tried.log_posterior - walkers.log_posterior + (near.shape[1] - 1) * np.log(stretch)
            )
            walkers = tried.where(gain > -rng.exponential(size=_WALKERS), walkers)
        visited.append(walkers.x)
    return np.concatenate(visited[::-5])[:count]
