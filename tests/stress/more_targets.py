"""More kinds of hard posterior. Each is a normalised density with an exact sampler.

The truth is taken from two million exact draws, cut to the box: it is good to a thousandth.
"""

import itertools
from functools import cache

import numpy as np
from scipy import special, stats

from tests.stress.targets import LOG_2PI, Target, box, log_volume

DRAWS = 2_000_000
BUILDERS = {}


def kind(build):
    BUILDERS[build.__name__] = build
    return build


@cache
def load(name):
    bounds, loglike, draw, *mode_of = BUILDERS[name]()
    x = draw(np.random.default_rng(0), DRAWS // max(len(bounds) // 10, 1))
    inside = ((x >= bounds[:, 0]) & (x <= bounds[:, 1])).all(axis=1)
    x, log_z = x[inside], float(np.log(inside.mean()) - log_volume(bounds))
    modes = [mode_of[0], np.bincount(mode_of[0](x)) / len(x)] if mode_of else []
    return Target(name, bounds, loglike, log_z, x.mean(axis=0), x.std(axis=0), *modes)


def normal(x, mean=0.0, sigma=1.0):
    return -0.5 * (((x - mean) / sigma) ** 2 + LOG_2PI) - np.log(sigma)


def rotation(size, seed):
    return stats.ortho_group.rvs(size, random_state=seed)


def rotated(turn, bounds, loglike, draw):
    return bounds, lambda x: loglike(x @ turn.T), lambda rng, n: draw(rng, n) @ turn


def gaussians(bounds, shares, centres, widths):
    shares, centres = np.array(shares), np.array(centres, dtype=float)
    widths = np.broadcast_to(np.reshape(widths, (len(shares), -1)), centres.shape)

    def parts(x):
        return np.log(shares) + normal(x[:, None], centres, widths).sum(axis=2)

    def draw(rng, n):
        which = rng.choice(len(shares), n, p=shares)
        return rng.normal(centres[which], widths[which])

    return bounds, lambda x: special.logsumexp(parts(x), axis=1), draw, lambda x: parts(x).argmax(1)


def ridge(size, curve, width):
    """x0 is a unit normal, x1 follows curve(x0) closely, and the rest are unit normals."""

    def loglike(x):
        return normal(x[:, 0]) + normal(x[:, 1], curve(x[:, 0]), width) + normal(x[:, 2:]).sum(1)

    def draw(rng, n):
        x = rng.standard_normal((n, size))
        x[:, 1] = curve(x[:, 0]) + width * x[:, 1]
        return x

    return loglike, draw


def shells(size, centres, radius, width):
    """Equal hollow spheres, with a Gaussian distribution of the radius."""
    centres = np.array(centres, dtype=float)
    log_area = np.log(2) + size / 2 * np.log(np.pi) - special.gammaln(size / 2)

    def radii(x):
        return np.linalg.norm(x[:, None] - centres, axis=2)

    def loglike(x):
        r = radii(x)
        # Held constant deep inside, where there is no mass, so that the centre is no spike.
        terms = normal(r, radius, width) - (size - 1) * np.log(np.maximum(r, radius / 2))
        return special.logsumexp(terms, axis=1) - log_area - np.log(len(centres))

    def draw(rng, n):
        z = rng.standard_normal((n, size))
        z *= (rng.normal(radius, width, n) / np.linalg.norm(z, axis=1))[:, None]
        return z + centres[rng.integers(len(centres), size=n)]

    return box(np.full(size, -7), 7), loglike, draw, lambda x: radii(x).argmin(axis=1)


def independent(bounds, distributions):
    return (
        bounds,
        lambda x: sum(p.logpdf(column) for p, column in zip(distributions, x.T, strict=True)),
        lambda rng, n: np.column_stack([p.rvs(n, random_state=rng) for p in distributions]),
    )


@kind
def chain5():
    """Rosenbrock's valley: each parameter follows the square of another."""
    parents = [0, 1, 0, 3]

    def loglike(x):
        return normal(x[:, 0], 0.6, 0.3) + normal(x[:, 1:], x[:, parents] ** 2, 0.04).sum(axis=1)

    def draw(rng, n):
        x = np.empty((n, 5))
        x[:, 0] = rng.normal(0.6, 0.3, n)
        for child, parent in enumerate(parents, 1):
            x[:, child] = rng.normal(x[:, parent] ** 2, 0.04)
        return x

    return box(np.full(5, -5), 5), loglike, draw


@kind
def turned_banana6():
    return rotated(rotation(6, 1), box(np.full(6, -20), 20), *ridge(6, np.square, 0.1))


@kind
def snake3():
    return box(np.full(3, -8), 8), *ridge(3, lambda t: np.sin(3 * t), 0.03)


@kind
def ring2():
    return shells(2, [[0, 0]], 3, 0.01)


@kind
def shells5():
    return shells(5, [[-3.5, 0, 0, 0, 0], [3.5, 0, 0, 0, 0]], 2, 0.1)


@kind
def shell12():
    return shells(12, [np.zeros(12)], 2, 0.1)


@kind
def turned_funnel5():
    def loglike(x):
        return normal(x[:, 0], 0, 1.5) + normal(x[:, 1:], 0, np.exp(x[:, :1] / 2)).sum(axis=1)

    def draw(rng, n):
        v = rng.normal(0, 1.5, (n, 1))
        return np.hstack([v, np.exp(v / 2) * rng.standard_normal((n, 4))])

    return rotated(rotation(5, 2), box(np.full(5, -20), 20), loglike, draw)


@kind
def student6():
    t = stats.multivariate_t(np.arange(6.0), 0.3 * np.eye(6) + 0.7, df=3)
    return (
        box(np.full(6, -60), 60),
        lambda x: t.logpdf(x).reshape(-1),
        lambda rng, n: t.rvs(n, random_state=rng),
    )


@kind
def cauchy4():
    return independent(box(np.full(4, -100), 100), [stats.cauchy(k, 0.5) for k in range(4)])


@kind
def skew8():
    shapes = [stats.lognorm(0.7), stats.gamma(1.5), stats.expon(), stats.lognorm(0.4, scale=5)]
    return independent(box(np.zeros(8), 80), shapes * 2)


@kind
def half_normal20():
    return independent(box(np.zeros(20), 30), [stats.halfnorm(0, 0.5 + k / 10) for k in range(20)])


@kind
def idle15():
    """Twelve parameters that the likelihood ignores."""
    shapes = [stats.norm(0.3, 0.01)] * 3 + [stats.uniform()] * 12
    return independent(box(np.zeros(15), 1), shapes)


@kind
def spike6():
    """Half the mass in a peak a hundred times narrower than the one that it sits on."""
    return gaussians(box(np.full(6, -8), 8), [0.5, 0.5], np.zeros((2, 6)), [1, 0.01])


@kind
def side_spike3():
    return gaussians(box(np.full(3, -8), 8), [0.7, 0.3], [[0, 0, 0], [1, -0.5, 0.7]], [1, 0.06])


@kind
def modes16():
    centres = np.random.default_rng(3).uniform(-4, 4, (3, 16))
    return gaussians(box(np.full(16, -10), 10), [0.6, 0.1, 0.3], centres, [0.5, 0.7, 0.55])


@kind
def needle4():
    """A far mode with a fifth of the width of the other, and most of the mass."""
    return gaussians(box(np.full(4, -10), 10), [0.2, 0.8], [[-4] * 4, [5] * 4], [1, 0.2])


@kind
def permutations4():
    """The 24 relabellings of one solution."""
    centres = list(itertools.permutations([-3, -1, 1, 3]))
    return gaussians(box(np.full(4, -6), 6), np.full(24, 1 / 24), centres, np.full(24, 0.15))


@kind
def line1():
    return gaussians(box([0], [1]), [0.3, 0.7], [[0.2], [0.7]], [1e-4, 1e-2])


@kind
def wild_scales4():
    scales = np.array([1e-9, 1e-3, 1.0, 1e6])
    return gaussians(box(0, 2e4 * scales), [1.0], [7e3 * scales], [scales])[:3]


@kind
def degenerate3():
    """Only a + b is measured, to a hundred-thousandth of the prior's width."""

    def draw(rng, n):
        a = rng.uniform(0, 1, n)
        return np.column_stack([a, rng.normal(0.8 - a, 1e-5), rng.normal(0.5, 0.1, n)])

    def loglike(x):
        return normal(x[:, 0] + x[:, 1], 0.8, 1e-5) + normal(x[:, 2], 0.5, 0.1)

    return box(np.zeros(3), 1), loglike, draw


@kind
def terraces3():
    """Flat steps: three nested cubes of equal mass."""
    halves = np.array([0.4, 0.1, 0.03])

    def loglike(x):
        inside = np.abs(x - 0.5).max(axis=1)[:, None] < halves
        with np.errstate(divide="ignore"):
            return np.log(inside @ (1 / 3 / (2 * halves) ** 3))

    def draw(rng, n):
        return 0.5 + rng.choice(halves, (n, 1)) * rng.uniform(-1, 1, (n, 3))

    def mode_of(x):
        return (np.abs(x - 0.5).max(axis=1)[:, None] < halves[1:]).sum(axis=1)

    return box(np.zeros(3), 1), loglike, draw, mode_of


@kind
def wrapped3():
    """Angles whose peak lies across the ends of their range."""
    return (
        box(np.zeros(3), 2 * np.pi),
        lambda x: stats.vonmises.logpdf(x, 20, 0.1).sum(axis=1),
        lambda rng, n: rng.vonmises(0.1, 20, (n, 3)) % (2 * np.pi),
        lambda x: (x > np.pi) @ [1, 2, 4],
    )


@kind
def gauss50():
    widths = np.geomspace(0.05, 1, 50)
    loglike, draw = gaussians(None, [1.0], [np.linspace(-1, 1, 50)], [widths])[1:3]
    return rotated(rotation(50, 4), box(np.full(50, -10), 10), loglike, draw)


def blend(bounds, shares, parts, shifts):
    """Densities with their samplers, each shifted, as the modes of one target."""

    def terms(x):
        return np.log(shares) + np.column_stack(
            [f(x - s) for (f, _), s in zip(parts, shifts, strict=True)]
        )

    def draw(rng, n):
        counts = rng.multinomial(n, shares)
        return np.vstack(
            [d(rng, c) + s for (_, d), s, c in zip(parts, shifts, counts, strict=True)]
        )

    return bounds, lambda x: special.logsumexp(terms(x), axis=1), draw, lambda x: terms(x).argmax(1)


@kind
def two_bananas5():
    parts = [ridge(5, np.square, 0.2), rotated(rotation(5, 5), None, *ridge(5, np.square, 0.1))[1:]]
    return blend(box(np.full(5, -25), 25), [0.7, 0.3], parts, [np.full(5, -5), np.full(5, 5)])


@kind
def bananas12():
    """Six curved pairs."""
    loglike, draw = ridge(2, lambda t: 0.7 * t * t, 0.2)
    return (
        box(np.full(12, -15), 15),
        lambda x: loglike(x.reshape(-1, 2)).reshape(len(x), -1).sum(axis=1),
        lambda rng, n: draw(rng, 6 * n).reshape(n, 12),
    )


@kind
def helix3():
    def centre(t):
        return np.column_stack([np.cos(4 * t), np.sin(4 * t)])

    def draw(rng, n):
        t = rng.standard_normal(n)
        return np.column_stack([t, rng.normal(centre(t), 0.05)])

    return (
        box(np.full(3, -6), 6),
        lambda x: normal(x[:, 0]) + normal(x[:, 1:], centre(x[:, 0]), 0.05).sum(1),
        draw,
    )


@kind
def product3():
    """Only the product of three scales is measured."""

    def loglike(x):
        logs = np.log(x)
        return normal(logs[:, :2], 0, 0.6).sum(1) + normal(logs.sum(1), 0, 0.005) - logs.sum(1)

    def draw(rng, n):
        logs = rng.normal(0, 0.6, (n, 2))
        return np.exp(np.column_stack([logs, rng.normal(-logs.sum(1), 0.005)]))

    return box(np.full(3, 1e-9), 30), loglike, draw


@kind
def cross4():
    """Two thin sheets through each other."""
    widths = [[2, 0.02, 1, 1], [0.02, 2, 1, 1]]
    return gaussians(box(np.full(4, -12), 12), [0.35, 0.65], np.zeros((2, 4)), widths)


@kind
def scatter2():
    """Forty peaks of unequal width and mass."""
    rng = np.random.default_rng(6)
    widths = np.exp(rng.uniform(np.log(0.01), np.log(0.1), 40))
    return gaussians(
        box([-11, -11], 11), rng.dirichlet(np.full(40, 2)), rng.uniform(-10, 10, (40, 2)), widths
    )


@kind
def simplex6():
    """Flat, on the corner of the cube that holds one part in 720 of it."""
    return (
        box(np.zeros(6), 1),
        lambda x: np.where(x.sum(axis=1) < 1, np.log(720), -np.inf),
        lambda rng, n: rng.dirichlet(np.ones(7), n)[:, :6],
    )


@kind
def laplace20():
    """Kinks, and tails that are long along turned axes."""
    parts = independent(None, [stats.laplace(0, 0.1 + k / 20) for k in range(20)])[1:]
    return rotated(rotation(20, 7), box(np.full(20, -20), 20), *parts)


@kind
def funnel20():
    def loglike(x):
        return normal(x[:, -1]) + normal(x[:, :-1], 1, np.exp(x[:, -1:] / 2)).sum(axis=1)

    def draw(rng, n):
        v = rng.standard_normal((n, 1))
        return np.hstack([1 + np.exp(v / 2) * rng.standard_normal((n, 19)), v])

    return box(np.full(20, -25), 25), loglike, draw


@kind
def edges25():
    """A correlated Gaussian that the prior cuts on five sides."""
    turn, widths = rotation(25, 8), np.geomspace(0.1, 1, 25)
    parts = gaussians(None, [1.0], [np.zeros(25)], [widths])[1:3]
    return rotated(turn, box([-0.3] * 5 + [-6] * 20, 6), *parts)


@kind
def twins30():
    centres = [np.full(30, -0.8), np.full(30, 0.8)]
    return gaussians(box(np.full(30, -5), 5), [0.25, 0.75], centres, [0.3, 0.3])


@kind
def angles7():
    return (
        box(np.full(7, -np.pi), np.pi),
        lambda x: stats.vonmises.logpdf(x, 30, 3.1).sum(axis=1),
        lambda rng, n: rng.vonmises(3.1, 30, (n, 7)),
    )


@kind
def sheet4():
    """A surface that no short polynomial follows, a thousandth as thick as it is wide."""

    def height(x):
        return np.log(2.2 + np.sin(x[:, 0] + 0.5 * x[:, 1])) * np.exp(0.3 * x[:, 1])

    def loglike(x):
        flat = np.where((np.abs(x[:, :2]) < 1.5).all(axis=1), -np.log(9), -np.inf)
        return flat + normal(x[:, 2], height(x), 1e-3) + normal(x[:, 3])

    def draw(rng, n):
        x = rng.uniform(-1.5, 1.5, (n, 2))
        return np.column_stack([x, rng.normal(height(x), 1e-3), rng.normal(size=n)])

    return np.array([[-1.5, 1.5], [-1.5, 1.5], [-5, 5], [-6, 6]]), loglike, draw
