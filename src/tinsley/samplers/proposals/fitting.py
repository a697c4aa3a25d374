"""Fitting a shape to importance-weighted points."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, TypeAlias

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.samplers.proposals import clustering
from tinsley.samplers.proposals.affine import Affine, fit_unmixing, fit_whitening
from tinsley.samplers.proposals.bend import Bend, FineBend, fit_bend
from tinsley.samplers.proposals.proposal import Map, Shape
from tinsley.samplers.proposals.warp import Warp, fit_warp
from tinsley.stats.weights import effective_size, nth_largest

Recipe: TypeAlias = tuple[type[Map], ...]
"""The kinds of map to fit in turn, before the whitening that every shape ends with."""
USUAL: tuple[Recipe, ...] = ((Bend, Warp), (Warp, Bend, Warp))
FINE: tuple[Recipe, ...] = ((FineBend, Warp), (Warp, FineBend, Warp))
TURNED: Recipe = (Affine, Bend, Warp)

# A light group is fitted as if it had this much of an equal share, if that takes no more than ...
_FAIR_SHARE = 0.25
# ... this factor. So a small mode keeps its points, and a dying one fades out.
_LARGEST_BOOST = 300.0
# A warp is a poor guide beyond the points, and worse under a bend, so it must gain this much.
_WARP_COST = 0.05


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """Points in groups, with the weights to fit and the factor back to their true weights."""

    x: Floats
    weights: Floats
    groups: Indices
    restore: Floats


def training_set(
    x: Floats, log_weights: Floats, groups: Indices, most: int, rng: np.random.Generator
) -> TrainingSet:
    """Tame the largest weights in each group, lift light groups, and thin out idle points."""
    order = np.argsort(groups, kind="stable")
    members = np.split(order, np.flatnonzero(np.diff(groups[order])) + 1)
    fewest = clustering.smallest_group(len(x)) + 2
    tamed, masses = [], []
    for rows in members:
        logs = log_weights[rows]
        ceiling = nth_largest(logs, max(fewest, int(0.3 * len(rows) ** 0.5)))
        local = np.exp(np.minimum(logs - ceiling, 0))
        tamed.append(local / local.sum())
        masses.append(np.exp(logs - log_weights.max()).sum())
    true = np.array(masses) / sum(masses)
    shares = np.maximum(true, np.minimum(_FAIR_SHARE / len(members), _LARGEST_BOOST * true))
    weights, restore = np.empty(len(groups)), np.empty(len(groups))
    for rows, local, share, mass in zip(members, tamed, shares, true, strict=True):
        weights[rows], restore[rows] = local * share, mass / (share + 1e-300)

    # Keep a light point with a chance in proportion to its weight (Fearnhead & Clifford 2003).
    threshold = np.empty(len(groups))
    overall = max(0.5 * (weights @ weights) / weights.sum(), weights.sum() / most)
    for rows, share in zip(members, shares, strict=True):
        threshold[rows] = max(min(overall, share / (8 * fewest)), 1e-3 * overall)
    kept = np.flatnonzero(weights > threshold * rng.random(len(weights)))
    weights = np.maximum(weights, threshold)[kept]
    return TrainingSet(x[:, kept], weights / weights.sum(), groups[kept], restore[kept])


def fit_shape(
    points: TrainingSet,
    bounds: Floats,
    rng: np.random.Generator,
    rounds: int,
    even: float,
    recipes: Sequence[Recipe],
) -> Shape:
    """The coordinates that suit the groups best, and a mixture in them.

    `even` is the part of the draws that is spread as in the training set, where small modes are
    lifted; the rest follows the true masses.
    """
    x, weights = points.x, points.weights
    loads = clustering.viable(clustering.loads_of(points.groups, weights), len(x))
    _, maps, y, loads = _coordinates(x, weights, loads, bounds, recipes, rng)
    mixture, loads = clustering.fit_mixture(y, weights, loads, rng, rounds)
    true = loads @ points.restore
    shares = (1 - even) * true / true.sum() + even * mixture.shares / mixture.shares.sum()
    # A covariance from few points is too small in some directions.
    margins = np.sqrt(1 + (len(x) + 3) / np.maximum(clustering.group_sizes(loads) - len(x) - 2, 3))
    factors = mixture.factors * margins[:, None, None]
    return Shape(maps, replace(mixture, shares=shares, factors=factors))


def recipe_of(shape: Shape) -> Recipe:
    """The kinds of map that a shape has."""
    return tuple(type(step) for step in shape.maps[:-1])


def fit_to_draws(x: Floats, bounds: Floats, rng: np.random.Generator) -> Shape:
    """A shape for equally weighted, nearly independent points."""
    ones = np.ones(x.shape[1])
    points = TrainingSet(x, ones / len(ones), np.zeros(len(ones), dtype=np.intp), ones)
    return fit_shape(points, bounds, rng, rounds=1, even=0.0, recipes=USUAL)


class _Frame(NamedTuple):
    score: float
    maps: tuple[Map, ...]
    white: Floats
    loads: Floats


def _coordinates(
    x: Floats,
    weights: Floats,
    loads: Floats,
    bounds: Floats,
    recipes: Sequence[Recipe],
    rng: np.random.Generator,
) -> _Frame:
    """The recipe, or first part of one, that makes the groups most Gaussian."""
    unbounded = np.tile([-np.inf, np.inf], (len(x), 1))
    offers: dict[Recipe, tuple[tuple[Map, ...], Floats, float]] = {(): ((), x, 0.0)}
    for recipe in recipes:
        for length, kind in enumerate(recipe):
            maps, y, score = offers[recipe[: length + 1]] = offers[recipe[:length]]
            step: Map | None
            if issubclass(kind, Bend):
                step = fit_bend(y, weights, kind=kind)
                terms = sum(layer.size for layer in step.layers) if step else 0
                cost = 2 * terms / effective_size(weights) + 2 * _WARP_COST * bool(maps)
            elif kind is Warp:
                step, cost = fit_warp(y, weights, unbounded if maps else bounds), _WARP_COST
            else:
                step, cost = fit_unmixing(y, weights, rng), _WARP_COST
            if step:
                y, log_slope = step.forward(y)
                gain = float((weights * log_slope).sum()) - cost
                offers[recipe[: length + 1]] = (*maps, step), y, score + gain
    wanted = offers.values() if len(recipes) > 1 else [offers[recipes[0]]]
    distinct = {tuple(map(id, offer[0])): offer for offer in wanted}
    return max((_frame(*o, weights, loads) for o in distinct.values()), key=lambda f: f.score)


def _frame(
    maps: tuple[Map, ...], y: Floats, score: float, weights: Floats, loads: Floats
) -> _Frame:
    whitening = fit_whitening(y, weights)
    white, log_volume = whitening.forward(y)
    # In good coordinates one component may do for all the groups.
    choices = [loads, weights[None]][: len(loads)]
    scores = [clustering.score(white, weights, rows) for rows in choices]
    best = int(np.argmax(scores))
    return _Frame(score + log_volume + scores[best], (*maps, whitening), white, choices[best])
