"""Fitting a shape to importance-weighted points."""

from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.samplers.proposals import clustering
from tinsley.samplers.proposals.affine import fit_whitening
from tinsley.samplers.proposals.bend import Bend, fit_bend
from tinsley.samplers.proposals.proposal import Map, Shape
from tinsley.samplers.proposals.warp import Warp, fit_warp
from tinsley.stats.weights import effective_size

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
        rank = min(max(fewest, int(0.3 * len(rows) ** 0.5)), len(rows))
        local = np.exp(np.minimum(logs - np.partition(logs, -rank)[-rank], 0))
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
    like: Shape | None,
) -> Shape:
    """The coordinates that suit the groups best, and a mixture in them.

    `even` is the part of the draws that is spread as in the training set, where small modes are
    lifted; the rest follows the true masses. With `like`, only its kinds of map are tried.
    """
    x, weights = points.x, points.weights
    loads = clustering.viable(clustering.loads_of(points.groups, weights), len(x))
    _, maps, y, loads = _coordinates(x, weights, loads, bounds, like)
    mixture, loads = clustering.fit_mixture(y, weights, loads, rng, rounds)
    true = loads @ points.restore
    shares = (1 - even) * true / true.sum() + even * mixture.shares / mixture.shares.sum()
    # A covariance from few points is too small in some directions.
    margins = np.sqrt(1 + (len(x) + 3) / np.maximum(clustering.group_sizes(loads) - len(x) - 2, 3))
    factors = mixture.factors * margins[:, None, None]
    return Shape(maps, replace(mixture, shares=shares, factors=factors))


def fit_to_draws(x: Floats, bounds: Floats, rng: np.random.Generator) -> Shape:
    """A shape for equally weighted, nearly independent points."""
    ones = np.ones(x.shape[1])
    points = TrainingSet(x, ones / len(ones), np.zeros(len(ones), dtype=np.intp), ones)
    return fit_shape(points, bounds, rng, rounds=1, even=0.0, like=None)


class _Frame(NamedTuple):
    score: float
    maps: tuple[Map, ...]
    white: Floats
    loads: Floats


def _coordinates(
    x: Floats, weights: Floats, loads: Floats, bounds: Floats, like: Shape | None
) -> _Frame:
    """The maps under which the groups are most Gaussian, for what each map costs."""
    kinds = [type(step) for step in like.maps] if like else None
    offers: list[tuple[tuple[Map, ...], Floats, float]] = []

    def extend(step: Map | None, cost: float) -> bool:
        """Offer the last coordinates with one more map."""
        if step:
            maps, y, score = offers[-1]
            y, log_slope = step.forward(y)
            offers.append(((*maps, step), y, score + float(weights @ log_slope) - cost))
        return bool(step)

    frames: list[_Frame] = []
    for warped in (False, True) if kinds is None else (kinds[0] is Warp,):
        offers = [((), x, 0.0)]
        if warped and not extend(fit_warp(x, weights, bounds), _WARP_COST) and frames:
            continue
        if (kinds is None or Bend in kinds) and (bend := fit_bend(offers[-1][1], weights)):
            terms = sum(layer.size for layer in bend.layers)
            extend(bend, 2 * terms / effective_size(weights) + 2 * _WARP_COST * warped)
            if kinds is None or kinds[-2] is Warp:
                unbounded = np.tile([-np.inf, np.inf], (len(x), 1))
                extend(fit_warp(offers[-1][1], weights, unbounded), _WARP_COST)
        chosen = offers[-1:] if kinds else offers[len(offers) > 1 and warped :]
        frames += [_frame(*offer, weights, loads) for offer in chosen]
    return max(frames, key=lambda frame: frame.score)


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
