"""The standard models and their default priors, which are DESI's (arXiv:2503.14738)."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from tinsley.cosmology.background import Background
from tinsley.cosmology.constants import STANDARD_NEFF, T_CMB
from tinsley.cosmology.neutrinos import Neutrinos
from tinsley.cosmology.quantities import QUANTITIES
from tinsley.cosmology.recombination import Helium
from tinsley.cosmology.sound_horizon import RulerDistances, SoundHorizon
from tinsley.errors import InputError, choose
from tinsley.model.components import Component, Likelihood, Node
from tinsley.model.functions import FormulaLike
from tinsley.model.keys import name_of
from tinsley.model.model import Model, Theory, parse_derived
from tinsley.model.nodes import Cut, Definition, PriorFactor
from tinsley.model.parameters import Parameters, names_in, parse_parameter
from tinsley.stats.priors import Uniform

DARK_ENERGY: dict[str, Parameters] = {
    "lcdm": {"w0": -1.0, "wa": 0.0},
    "wcdm": {"w0": Uniform(-3, 1), "wa": 0.0},
    "w0wa": {"w0": Uniform(-3, 1), "wa": Uniform(-3, 2)},
}
EARLY_MATTER_DOMINATION = "w0 + wa < 0"

_REPORTED = ("Omega_m", "omch2", "r_drag", "h_r_drag", "theta_star", "age")
# Whatever touches one of these ties the sound horizon to the physics of the early universe.
_EARLY_UNIVERSE = {"ombh2", "omch2", "YHe", "theta_star", "r_star", "z_star", "z_drag"}
# These depend on H0 only through the small share of radiation and neutrinos.
_SCALE_FREE = {"E()", "h_r_drag", *RulerDistances.provides}
_DIMENSIONFUL = {"H0", "r_drag", *Background.provides, *_EARLY_UNIVERSE} - _SCALE_FREE
_FEELS_DARK_ENERGY = {"w0", "wa", *Background.provides, *_SCALE_FREE, *SoundHorizon().provides}
_FIDUCIAL_H0 = 67.36  # Planck 2018, as in DESI's fits to BAO alone


def build_model(
    name: str,
    likelihoods: Sequence[Likelihood],
    parameters: Parameters,
    require: Sequence[FormulaLike],
    prior_factors: Sequence[PriorFactor],
    derived: Mapping[str, FormulaLike],
) -> Model:
    """A standard model in which only what these likelihoods and formulas need is free."""
    name = choose(name, DARK_ENERGY, "cosmology")
    given = {parameter for key in parameters for parameter in names_in(key)}
    parsed = [parse_parameter(*entry) for entry in parameters.items()]
    formulas = [entry for entry in parsed if isinstance(entry, Definition)]
    fitted = given | _needs([*likelihoods, *formulas, *map(Cut, require), *prior_factors])
    shown = _needs(parse_derived(*entry) for entry in derived.items())
    if name == "w0wa" and not _FEELS_DARK_ENERGY.isdisjoint(fitted | shown):
        require = [EARLY_MATTER_DOMINATION, *require]
    return Model(
        parameters,
        likelihoods,
        require=require,
        prior_factors=prior_factors,
        derived=derived,
        theory=_theory(name, given, fitted, shown),
    )


def _needs(components: Iterable[Component]) -> set[str]:
    parts = [part for part in components if isinstance(part, Component)]
    return {name_of(need) for part in parts for need in (*part.needs, *part.optional)}


def _theory(name: str, given: set[str], fitted: set[str], shown: set[str]) -> Theory:
    """The defaults, given the names that the user set, that the fit reads and that are shown."""
    for one, other in (("Omega_m", "omch2"), ("r_drag", "h_r_drag")):
        if {one, other} <= given:
            raise InputError(f"'{one}' and '{other}' follow from each other; set only one.", other)
    defaults: dict[str, Any] = {
        "Omega_m": Uniform(0.01, 0.99),
        "H0": Uniform(20, 100),
        "ombh2": Uniform(0.005, 0.1),
        "omch2": "Omega_m * (H0 / 100)**2 - ombh2 - omnuh2",
        "h_r_drag": "r_drag * H0 / 100",
        **DARK_ENERGY[name],
        "Omega_k": 0.0,
        "mnu": 0.06,
        "Neff": STANDARD_NEFF,
    }
    remarks = {}
    if "omch2" in given:
        defaults["Omega_m"] = "(omch2 + ombh2 + omnuh2) / (H0 / 100)**2"
    computed_ruler = bool(fitted & _EARLY_UNIVERSE) and given.isdisjoint({"r_drag", "h_r_drag"})
    if not computed_ruler and "r_drag" not in given:
        defaults |= {"h_r_drag": Uniform(10, 1000), "r_drag": "h_r_drag * 100 / H0"}
    scale_free = _DIMENSIONFUL.isdisjoint(fitted | shown)
    if scale_free:
        defaults["H0"] = _FIDUCIAL_H0
        remarks["H0"] = "not measured by these data; it sets only the share of radiation"
    nodes: list[Node] = [Neutrinos(), Background(), SoundHorizon(computed_ruler), RulerDistances()]
    return Theory(
        name=f"{name}, with one massive neutrino and T_CMB = {T_CMB} K",
        nodes=nodes if "YHe" in given else [*nodes, Helium()],
        defaults=defaults,
        reported=() if scale_free else _REPORTED,
        quantities=QUANTITIES,
        remarks=remarks,
    )
