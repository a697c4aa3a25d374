"""A posterior as an object of GetDist, ArviZ or pandas."""

import contextlib
import io
from typing import Any

import numpy as np

from tinsley.errors import extra
from tinsley.inference.result import Fit, posterior_of
from tinsley.interop.cosmomc import plain_names
from tinsley.posterior.posterior import Posterior
from tinsley.stats.weights import resample

_MOST_DRAWS = 200_000


def to_getdist(result: Fit | Posterior) -> Any:
    """`getdist.MCSamples`, with labels and bounds."""
    posterior, getdist = posterior_of(result), extra("getdist")
    names = plain_names(posterior)
    columns = {plain: posterior.columns[name] for name, plain in names.items()}
    # GetDist reports its progress on standard output.
    with contextlib.redirect_stdout(io.StringIO()):
        return getdist.MCSamples(
            samples=np.column_stack([posterior[name] for name in names]),
            weights=posterior.weights * len(posterior),
            loglikes=-posterior.log_posterior,
            names=[name + "*" * (not column.sampled) for name, column in columns.items()],
            labels=[column.label or name.replace("_", r"\_") for name, column in columns.items()],
            ranges={name: [c.low, c.high, c.periodic] for name, c in columns.items()},
            sampler="uncorrelated" if posterior.chains is None else "mcmc",
        )


def to_pandas(result: Fit | Posterior) -> Any:
    """A `pandas.DataFrame` with the columns `weight` and `log_posterior` first."""
    posterior = posterior_of(result)
    own = {"weight": posterior.weights, "log_posterior": posterior.log_posterior}
    own = {name + "_" * (name in posterior): column for name, column in own.items()}
    return extra("pandas").DataFrame(own | dict(posterior.samples))


def to_arviz(result: Fit | Posterior) -> Any:
    """ArviZ takes no weights, so each chain is drawn again, in order, to one length.

    Independent samples give one chain, as long as their effective number.
    """
    posterior, rng = posterior_of(result), np.random.default_rng(0)
    if posterior.chains is None:
        rows = rng.permutation(resample(posterior.weights, round(posterior.weighting.size), rng))[
            None
        ]
    else:
        members = [np.flatnonzero(posterior.chains == k) for k in np.unique(posterior.chains)]
        steps = min(round(1 / posterior.weights.min()), _MOST_DRAWS) // len(members)
        rows = np.array([own[resample(posterior.weights[own], steps, rng)] for own in members])
    return extra("arviz").from_dict(
        posterior={name: column[rows] for name, column in posterior.samples.items()},
        sample_stats={"lp": posterior.log_posterior[rows]},
    )
