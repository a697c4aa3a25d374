"""A cosmological model from names."""

from collections.abc import Mapping, Sequence

from tinsley.cosmology.boltzmann import BoltzmannLike
from tinsley.cosmology.models import Cosmology, build_model, expansion_of
from tinsley.datasets.catalogue import dataset
from tinsley.model.components import Likelihood
from tinsley.model.functions import FormulaLike
from tinsley.model.model import Model, as_tuple
from tinsley.model.nodes import PriorFactor
from tinsley.model.parameters import Parameters


def cosmological_model(
    cosmology: Cosmology,
    data: Sequence[str | Likelihood],
    parameters: Parameters | None = None,
    *,
    require: Sequence[FormulaLike] = (),
    prior_factors: Sequence[PriorFactor] = (),
    derived: Mapping[str, FormulaLike] | None = None,
    labels: Mapping[str, str] | None = None,
    boltzmann: BoltzmannLike | None = None,
) -> Model:
    """A cosmology with built-in data sets, by name, or with your own.

    It is "lcdm", "wcdm", "w0wa", a function w(a, ...), or a dict with one of the keys "w", "H" and
    "E" for a formula, or "w_bins" for redshifts.
    `parameters` adds to or overrides the defaults. `boltzmann` is "camb" or "class", or a dict
    from one of those to its settings; CAMB is used unasked for data that need spectra.
    The other arguments are those of `Model`.
    """
    return build_model(
        expansion_of(cosmology),
        [dataset(entry) if isinstance(entry, str) else entry for entry in as_tuple(data)],
        parameters or {},
        as_tuple(require),
        as_tuple(prior_factors),
        derived or {},
        labels or {},
        boltzmann,
    )
