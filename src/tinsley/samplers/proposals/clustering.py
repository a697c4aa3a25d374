"""Fitting a mixture to weighted points: EM, with splits and merges that must pay their way."""

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.samplers.proposals.affine import safe_cholesky
from tinsley.samplers.proposals.mixture import Mixture
from tinsley.stats.weights import effective_size, resample

MOST_COMPONENTS = 128
_FEW_COMPONENTS = 12
# In log-likelihood a point, for each e-fold more components. Less would not repay their time.
_COMPONENT_COST = 0.1


def component_size(dimension: int) -> int:
    """How many numbers define one component."""
    return (dimension + 1) * (dimension + 2) // 2


def smallest_group(dimension: int) -> int:
    """The fewest effective points that give a usable covariance."""
    return 2 * dimension + 6


def loads_of(groups: Indices, weights: Floats) -> Floats:
    """A row of weights for each group."""
    return (groups == np.flatnonzero(np.bincount(groups))[:, None]) * weights


def group_sizes(loads: Floats) -> Floats:
    """The effective number of points in each row of weights."""
    return loads.sum(axis=1) ** 2 / (np.einsum("kn,kn->k", loads, loads) + 1e-300)


def moments(y: Floats, loads: Floats) -> Mixture:
    """The Gaussians with the moments of each row of weights."""
    shares = loads.sum(axis=1) + 1e-300
    means = loads @ y.T / shares[:, None]
    if len(loads) <= _FEW_COMPONENTS:
        centred = y - means[:, :, None]
        covariances = (centred * loads[:, None]) @ centred.transpose(0, 2, 1)
    else:  # each then holds a small share of the points
        covariances = np.empty((len(loads), len(y), len(y)))
        for index, load in enumerate(loads):
            members = np.flatnonzero(load > 1e-12 * shares[index])
            centred = y[:, members] - means[index, :, None]
            covariances[index] = (centred * load[members]) @ centred.T
    return Mixture(shares, means, safe_cholesky(covariances / shares[:, None, None]))


def viable(loads: Floats, dimension: int) -> Floats:
    """The rows with enough points; all in one row if none has."""
    kept = loads[group_sizes(loads) >= smallest_group(dimension)]
    return kept if len(kept) else loads.sum(axis=0, keepdims=True)


def memberships(log_terms: Floats) -> tuple[Floats, Floats]:
    """Each component's share of each point, and ln of the total density."""
    top = log_terms.max(axis=0)
    terms = np.exp(np.maximum(log_terms - top, -60))
    total = terms.sum(axis=0)
    return terms / total, top + np.log(total)


def score(y: Floats, weights: Floats, loads: Floats) -> float:
    """The mean log-likelihood that the mixture of these rows would have on fresh points."""
    mixture = moments(y, loads)
    fitted = weights @ memberships(mixture.log_cores(y))[1]
    overfit = mixture.shares @ _optimism(group_sizes(loads), len(y))
    return float(fitted - overfit - _COMPONENT_COST * np.log(len(loads)))


def _optimism(sizes: Floats, dimension: int) -> Floats:
    """How much better a Gaussian fits its own points than fresh ones (Hurvich & Tsai 1989)."""
    return 1.2 * component_size(dimension) / np.maximum(sizes - dimension - 2, 1)


def fit_mixture(
    y: Floats, weights: Floats, loads: Floats, rng: np.random.Generator, rounds: int
) -> tuple[Mixture, Floats]:
    """A mixture and its memberships, starting from these rows of weights.

    Each round tries to split every component, and is kept if that raises the score.
    """
    price = 1.2 * component_size(len(y)) / effective_size(weights)
    loads = _expectation_maximisation(y, weights, loads, 2)
    loads = _merged(y, weights, loads, price + _COMPONENT_COST / len(loads))
    best = score(y, weights, loads) if rounds else 0.0
    for change in [_split] * rounds + [_scattered] * (rounds > 1):
        other = change(y, weights, loads, price, rng)
        if len(loads) < len(other) <= MOST_COMPONENTS:
            other = _expectation_maximisation(y, weights, other, 2)
            if (value := score(y, weights, other)) > best:
                loads, best = other, value
    return moments(y, loads), loads


def _scattered(
    y: Floats, weights: Floats, loads: Floats, price: float, rng: np.random.Generator
) -> Floats:
    """Many small components in place of these.

    A lattice of peaks or a ring gains nothing from any one split.
    """
    room = int(effective_size(weights) / (3 * smallest_group(len(y))))
    count = min(max(3 * len(loads), 24), room, MOST_COMPONENTS)
    if count < 2 * len(loads):
        return loads
    # Seeds as in k-means++: each is drawn in proportion to its squared distance from the others.
    distances, groups = np.full(len(weights), 1e100), np.zeros(len(weights), dtype=np.intp)
    for index in range(count):
        offsets = y - y[:, resample(weights * distances, 1, rng)]
        here = np.einsum("dn,dn->n", offsets, offsets)
        groups[here < distances] = index
        distances = np.minimum(distances, here)
    other = _expectation_maximisation(y, weights, loads_of(groups, weights), 4)
    return _merged(y, weights, _merged(y, weights, other, price), price)


def _expectation_maximisation(y: Floats, weights: Floats, loads: Floats, steps: int) -> Floats:
    for _ in range(steps):
        loads = viable(loads, len(y))
        if len(loads) == 1:
            return weights[None]
        loads = memberships(moments(y, loads).log_cores(y))[0] * weights
    return viable(loads, len(y))


def _merged(y: Floats, weights: Floats, loads: Floats, price: float) -> Floats:
    """Join the components that overlap most, wherever that loses little."""
    if len(loads) == 1:
        return loads
    shares, log_density = memberships(moments(y, loads).log_cores(y))
    overlap = loads @ shares.T / np.sqrt(np.outer(*[loads.sum(axis=1)] * 2))
    np.fill_diagonal(overlap, 0)
    partner = overlap.argmax(axis=1)
    first = np.flatnonzero(partner[partner] == np.arange(len(loads)))
    first = first[(first < partner[first]) & (overlap[first, partner[first]] > 0.03)]
    if not len(first):
        return loads
    second = partner[first]
    joined = moments(y, loads[first] + loads[second]).log_cores(y) - log_density
    others = np.maximum(1 - shares[first] - shares[second], 0)
    loss = -np.log(others + np.exp(np.clip(joined, -60, 60))) @ weights
    first, second = first[loss < price], second[loss < price]
    loads = loads.copy()
    loads[first] += loads[second]
    return np.delete(loads, second, axis=0)


def _split(
    y: Floats, weights: Floats, loads: Floats, price: float, rng: np.random.Generator
) -> Floats:
    """Replace by two halves each component that is better so."""
    mixture = moments(y, loads)
    shares = memberships(mixture.log_cores(y))[0]
    rows = []
    for index, load in enumerate(loads):
        members = np.flatnonzero(shares[index] > 0.05)
        mass = load[members].sum()
        if len(members) < 3 * smallest_group(len(y)):
            rows.append(load)
            continue
        parent = Mixture(
            *(a[index : index + 1] for a in (mixture.shares, mixture.means, mixture.factors))
        )
        white = parent.whiten(y[:, members])[0]
        gain, side = _bisect(white, load[members] / mass, rng)
        if gain < 0.7 * _COMPONENT_COST:
            rows.append(load)
            continue
        halves = np.zeros((2, len(load)))
        halves[:, members] = side * load[members]
        rows.extend(halves)
    return np.array(rows)


def _bisect(white: Floats, weights: Floats, rng: np.random.Generator) -> tuple[float, Floats]:
    """The best two Gaussians for whitened points: their gain over one, and the memberships."""
    size, count = white.shape
    radii = np.einsum("dn,dn->n", white, white)
    # Separate clumps show as skew or as low kurtosis, a bend as skew, and nested scales as radius.
    skew = white @ (weights * radii)
    kurtosis = np.linalg.eigh((white * (weights * radii)) @ white.T)[1]
    directions = np.array([skew, kurtosis[:, 0], kurtosis[:, -1], rng.standard_normal(size)])
    sides = np.vstack([directions @ white > 0, radii > size])
    shares = np.stack([sides, ~sides]) * 0.98 + 0.01
    baseline = -0.5 * (size * np.log(2 * np.pi) + weights @ radii)
    baseline -= _optimism(group_sizes(weights[None]), size)[0]
    for step in range(6):
        log_terms = moments(white, (shares * weights).reshape(-1, count)).log_cores(white)
        shares, log_density = memberships(log_terms.reshape(2, -1, count))
        sizes = group_sizes((shares * weights).reshape(-1, count)).reshape(2, -1)
        overfit = ((shares @ weights) * _optimism(sizes, size)).sum(axis=0)
        gains = log_density @ weights - overfit - baseline
        gains[sizes.min(axis=0) < smallest_group(size)] = -np.inf
        if step == 1:
            shares = shares[:, [gains.argmax()]]
        if gains.max() == -np.inf:
            break
    return float(gains.max()), shares[:, 0]
