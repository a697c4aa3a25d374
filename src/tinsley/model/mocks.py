"""Mock data: a model's own data sets, observed again in a universe that is known."""

from collections.abc import Mapping
from dataclasses import replace

import numpy as np

from tinsley.errors import InputError
from tinsley.model.dataset import Dataset
from tinsley.model.model import Model


def mock(
    model: Model, truth: Mapping[str, float], *, seed: int | None = None, noise: bool = True
) -> Model:
    """The model with every data set's observations drawn anew at the point `truth`.

    An amplitude that is integrated out takes its value in `truth`, or else the centre of its prior.
    Without `noise` the observations are the prediction itself. To fit another model to the mock,
    give it the result's `likelihoods`.
    """
    for part in model.prepared:
        if not isinstance(part, Dataset):
            raise InputError(f"'{part.name}' has no prediction, so it cannot be mocked.", part.name)
    target = model.target()
    values = target.values(target.point(truth, "the truth")[None])
    rng = np.random.default_rng(seed)
    mocks = []
    for given, part in zip(model.likelihoods, model.prepared, strict=True):
        assert isinstance(given, Dataset) and isinstance(part, Dataset)
        terms = zip(part.amplitudes, part.linear.values(), strict=True)
        amplitudes = np.array([[truth.get(name, t.centre_and_width[0]) for name, t in terms]])
        observed = part.observe(values, amplitudes, rng if noise else None)
        # A data set may take another form in a model, as bbn does with a free Neff.
        source = given if given.size == part.size else part
        mocks.append(source.with_observed(observed[0]).remarked("MOCK observations"))
    return replace(model, likelihoods=mocks)
