"""The built-in data sets, by name."""

import inspect
from collections.abc import Callable
from typing import Any

from tinsley.datasets import bao, cmb, single
from tinsley.errors import InputError, choose
from tinsley.model.likelihoods import Dataset

CATALOGUE: dict[str, Callable[..., Dataset]] = {
    "desi_dr2_bao": bao.desi_dr2_bao,
    "desi_dr1_bao": bao.desi_dr1_bao,
    "bbn": single.bbn,
    "cmb_compressed": cmb.cmb_compressed,
    "shoes_h0": single.shoes_h0,
}


def dataset(name: str, **options: Any) -> Dataset:
    """A built-in data set. DESI's take `tracers`, a list of the redshift bins to keep."""
    name = choose(name, CATALOGUE, "data set")
    build = CATALOGUE[name]
    for option in options.keys() - inspect.signature(build).parameters.keys():
        raise InputError(f"the data set '{name}' has no option '{option}'.")
    return build(name, **options)
