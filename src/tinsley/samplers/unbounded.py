"""Coordinates for Hamiltonian trajectories: of unit scale, and with no edge within reach."""

import jax
import jax.numpy as jnp
import numpy as np

from tinsley.arrays import Array, Floats
from tinsley.samplers.proposals.affine import Affine, fit_whitening
from tinsley.samplers.proposals.bend import Bend, fit_bend
from tinsley.samplers.proposals.proposal import Map, forward
from tinsley.samplers.proposals.warp import Odds, Warp
from tinsley.stats.weights import mean_and_covariance, quantiles


def _opening(bounds: Floats, axes: Array) -> Warp:
    return Warp({int(i): (Odds(float(bounds[i, 0]), float(bounds[i, 1]), 1.0),) for i in axes})


def from_prior(x: Floats, bounds: Floats) -> tuple[Map, ...]:
    """Every edge opened, and each axis scaled to these draws of the prior, of shape (d, n)."""
    warp = _opening(bounds, np.flatnonzero(np.isfinite(bounds).any(axis=1)))
    low, middle, high = np.quantile(warp.forward(x)[0], [0.16, 0.5, 0.84], axis=1)
    return warp, Affine.of(middle, np.diag(high - low) / 2)


def from_posterior(x: Floats, weights: Floats, bounds: Floats) -> tuple[Map, ...]:
    """Straightened first, since opening an edge would curve every ridge that runs into it."""
    low, high = np.transpose([quantiles(row, weights, [0.001, 0.999]) for row in x])
    near = np.minimum(low - bounds[:, 0], bounds[:, 1] - high) < 0.5 * (high - low)
    maps: tuple[Map, ...] = ()
    if bend := fit_bend(x, weights, held=near):
        maps, bounds = (bend,), (bounds - bend.mean) / bend.scale
    covariance = mean_and_covariance(forward(maps, x)[0].T, weights)[1]
    slopes = np.zeros_like(covariance)
    regression = np.linalg.lstsq(covariance[near][:, near], covariance[near][:, ~near])[0]
    slopes[np.ix_(~near, near)] = regression.T
    shear = Affine(np.zeros(len(x)), np.eye(len(x)) + slopes, np.eye(len(x)) - slopes, 0.0)
    maps += (shear, _opening(bounds, np.flatnonzero(near)))
    return (*maps, fit_whitening(forward(maps, x)[0], weights))


def place(maps: tuple[Map, ...], u: Array) -> tuple[Array, Array]:
    """The point x, and ln |dx/du| up to a constant, for one u."""
    y, log_slope = u[:, None], jnp.zeros(())
    for step in reversed(maps):
        if not isinstance(step, Warp):
            y = step.inverse(y)
            log_slope -= step.forward(y)[1][0] if isinstance(step, Bend) else 0.0
            continue
        # Axes with the same edges go together, so that the compiled program stays short.
        for steps in dict.fromkeys(step.steps.values()):
            axes = np.array([axis for axis, other in step.steps.items() if other == steps])
            values, slopes = jax.jvp(steps[0].inverse, (y[axes],), (jnp.ones((len(axes), 1)),))
            y, log_slope = y.at[axes].set(values), log_slope + jnp.log(slopes).sum()
    return y[:, 0], log_slope
