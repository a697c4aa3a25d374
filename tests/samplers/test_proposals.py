import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from tinsley.samplers.auto.seeds import spokes
from tinsley.samplers.proposals.affine import fit_unmixing
from tinsley.samplers.proposals.bend import fit_bend
from tinsley.samplers.proposals.fitting import fit_to_draws
from tinsley.samplers.proposals.warp import fit_warp

BOUNDS = np.array([[0, 1], [0, np.inf], [-np.inf, np.inf], [-np.inf, 3], [0, 2 * np.pi]])


def awkward(rng, count=3000):
    a, b = rng.beta(1, 2, count), rng.lognormal(0, 1, count)
    curved = rng.normal(9 * a**2, 0.1 * np.exp(a))
    return np.array(
        [a, b, curved, 3 - rng.exponential(1, count), rng.vonmises(0, 8, count) % (2 * np.pi)]
    )


@given(st.integers(0, 1000), st.sampled_from(["warp", "bend", "unmixing"]))
def test_a_map_inverts_and_knows_its_jacobian(seed, kind):
    rng = np.random.default_rng(seed)
    x, weights = awkward(rng), np.full(3000, 1 / 3000)
    fitters = {
        "warp": (fit_warp, BOUNDS),
        "bend": (fit_bend, None),
        "unmixing": (fit_unmixing, rng),
    }
    fitter, argument = fitters[kind]
    step, point = fitter(x, weights, argument), awkward(rng, 1)
    np.testing.assert_allclose(step.inverse(step.forward(x)[0]), x, atol=1e-9)
    nudges = 1e-9 * np.eye(len(x))
    jacobian = (step.forward(point + nudges)[0] - step.forward(point - nudges)[0]) / 2e-9
    assert step.forward(point)[1] == pytest.approx(np.linalg.slogdet(jacobian)[1], abs=1e-3)


@pytest.mark.parametrize("stretched", [False, True])
def test_a_shape_draws_from_the_density_that_it_reports(stretched):
    """Then the mean of 1 / density over the draws in a box is the box's volume."""
    rng = np.random.default_rng(0)
    shape = fit_to_draws(awkward(rng), BOUNDS, rng)
    shape = spokes(shape) if stretched else shape
    low, high = np.array([[0.1, 0.3, 0.1, 1.5, 0.0], [0.2, 2, 0.3, 2.9, 0.5]])[:, :, None]
    with np.errstate(all="ignore"):
        x = shape.draw(rng, 400_000)
    inside = ((x > low) & (x < high)).all(axis=0)
    volume = np.exp(-shape.locate(x[:, inside])[0]).sum() / x.shape[1]
    assert volume == pytest.approx(np.prod(high - low), rel=0.05)
