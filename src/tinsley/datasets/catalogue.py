"""The built-in data sets, by name."""

import inspect
from collections.abc import Callable
from typing import Any, NamedTuple

from tinsley.datasets import chronometers, cmb, desi, planck, sdss, single, supernovae
from tinsley.errors import InputError, choose
from tinsley.model.components import Likelihood
from tinsley.model.dataset import Dataset


class Listing(NamedTuple):
    """How a data set is made, and the released files that it reads."""

    build: Callable[..., Likelihood]
    files: tuple[str, ...] = ()


CATALOGUE = {
    "desi_dr2_bao": Listing(desi.desi_dr2_bao),
    "desi_dr1_bao": Listing(desi.desi_dr1_bao),
    "sdss_dr16_bao": Listing(sdss.sdss_dr16_bao, sdss.FILES),
    "sdss_dr16_bao_plus": Listing(sdss.sdss_dr16_bao_plus, sdss.PLUS_FILES),
    "pantheon_plus": Listing(supernovae.pantheon_plus, supernovae.PANTHEON_FILES),
    "pantheon_plus_shoes": Listing(supernovae.pantheon_plus_shoes, supernovae.PANTHEON_FILES),
    "union3": Listing(supernovae.union3, supernovae.UNION3_FILES),
    "des_dovekie": Listing(supernovae.des_dovekie, supernovae.DOVEKIE_FILES),
    "cosmic_chronometers": Listing(chronometers.cosmic_chronometers),
    "cmb_compressed": Listing(cmb.cmb_compressed),
    "planck_distance_priors": Listing(cmb.planck_distance_priors),
    "planck_plik_lite": Listing(planck.planck_plik_lite, planck.PLIK_FILES),
    "planck_low_ell": Listing(planck.planck_low_ell, planck.LOW_ELL_FILES),
    "planck_lensing": Listing(planck.planck_lensing, planck.LENSING_FILES),
    "bbn": Listing(single.bbn),
    "shoes_h0": Listing(single.shoes_h0),
}


def dataset(name: str, **options: Any) -> Any:
    """A built-in data set. `where` is a condition on its rows, and BAO take a list of `tracers`."""
    name = choose(name, CATALOGUE, "data set")
    build = CATALOGUE[name].build
    own = inspect.signature(build).parameters.keys()
    where = None if "where" in own else options.pop("where", None)
    for option in options.keys() - own:
        raise InputError(f"the data set '{name}' has no option '{option}'.")
    whole = build(name, **options)
    if where is None:
        return whole
    if not isinstance(whole, Dataset):
        raise InputError(f"the data set '{name}' has no rows to select.")
    return whole.select(where)
