"""Cosmological models and their default priors, which are DESI's (arXiv:2503.14738)."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import partial
from typing import Any, TypeAlias

from tinsley.cosmology.acoustic import ANGLES, HubbleFromAngle
from tinsley.cosmology.background import Background
from tinsley.cosmology.boltzmann import SPECTRA, Boltzmann, BoltzmannLike, code_of
from tinsley.cosmology.closed_form import W_PRIOR, BinnedW, W0Wa
from tinsley.cosmology.constants import STANDARD_NEFF, T_CMB
from tinsley.cosmology.curves import VARIABLES
from tinsley.cosmology.expansion import DarkEnergy, Expansion
from tinsley.cosmology.growth import Growth
from tinsley.cosmology.kinematics import DarkEnergyState, Deceleration
from tinsley.cosmology.neutrinos import Neutrinos
from tinsley.cosmology.quantities import QUANTITIES
from tinsley.cosmology.recombination import Helium
from tinsley.cosmology.series import series_of
from tinsley.cosmology.sound_horizon import EarlyExcess, RulerDistances, SoundHorizon
from tinsley.cosmology.user_given import EquationOfState, ExpansionRate
from tinsley.errors import InputError, choose
from tinsley.model.components import Component, Likelihood, Node
from tinsley.model.functions import FormulaLike, Function
from tinsley.model.keys import Quantity, name_of
from tinsley.model.model import Model, Theory, parse_derived
from tinsley.model.nodes import Cut, Definition, PriorFactor
from tinsley.model.parameters import Parameters, names_in, parse_parameter
from tinsley.stats.priors import Uniform

Cosmology: TypeAlias = str | Callable[..., Any] | Mapping[str, Any]
"""A standard model's name, a function w(a, ...), or one of KINDS mapped to its formula or bins."""

STANDARD = {
    "lcdm": W0Wa("lcdm", {"w0": -1.0, "wa": 0.0}),
    "wcdm": W0Wa("wcdm", {"w0": W_PRIOR, "wa": 0.0}),
    "w0wa": W0Wa("w0wa", {"w0": W_PRIOR, "wa": Uniform(-3, 2)}, cuts=["w0 + wa < 0"]),
}
KINDS: dict[str, Callable[[Any], Expansion]] = {
    "w": EquationOfState,
    "w_bins": BinnedW,
    "H": partial(ExpansionRate, relative=False),
    "E": partial(ExpansionRate, relative=True),
}

_REPORTED = ("Omega_m", "omch2", "r_drag", "h_r_drag", "theta_star")
# Whatever touches one of these ties the sound horizon to the physics of the early universe.
_EARLY_UNIVERSE = {
    "ombh2",
    "omch2",
    "YHe",
    *SoundHorizon(["r_drag"]).provides,
    *EarlyExcess.provides,
}
# These depend on H0 only through the small share of radiation and neutrinos.
_SCALE_FREE = {"E()", "mu_h()", "q()", "h_r_drag", *RulerDistances.provides, *Growth.provides}
_DIMENSIONFUL = {"H0", "r_drag", *Background.provides, *_EARLY_UNIVERSE} - _SCALE_FREE
_FEELS_DARK_ENERGY = {
    *("w0", "wa", *DarkEnergyState.provides, *Background.provides, *_SCALE_FREE),
    *(*SoundHorizon().provides, *EarlyExcess.provides),
}
_OF_STRUCTURE = {"sigma8", "S8", "f_sigma8()"}
# Planck's (arXiv:1303.5076, table 1), with the range of logA that is usual since 2018.
_PRIMORDIAL = {"tau": Uniform(0.01, 0.8), "logA": Uniform(1.61, 3.91), "ns": Uniform(0.8, 1.2)}
_TYPICAL = {
    **{"ombh2": 0.022, "omch2": 0.12, "Omega_m": 0.3, "H0": 68.0, "Omega_k": 0.0},
    **{"tau": 0.06, "logA": 3.0, "ns": 0.96, "mnu": 0.06, "Neff": 3.0, "YHe": 0.25},
    **{"w0": -1.0, "wa": 0.0, **dict.fromkeys(ANGLES, 0.0104)},
}
_FIDUCIAL_H0 = 67.36  # Planck 2018, as in DESI's fits to BAO alone


def expansion_of(cosmology: Cosmology) -> Expansion:
    """The kind of expansion that a user's words or function stand for."""
    if isinstance(cosmology, Mapping) and len(cosmology) == 1:
        [(kind, given)] = cosmology.items()
        return KINDS[choose(kind, KINDS, "kind of cosmology")](given)
    if callable(cosmology):
        function = Function(cosmology)
        if "a" in function.needs and function.name not in ("H", "E"):
            return EquationOfState(function)
    if not isinstance(cosmology, str):
        raise InputError(
            "a cosmology is a name, a function w(a, ...), or a dict with one key that says what "
            f"it gives: {', '.join(KINDS)}."
        )
    return STANDARD[choose(cosmology, STANDARD, "cosmology")]


def build_model(
    expansion: Expansion,
    likelihoods: Sequence[Likelihood],
    parameters: Parameters,
    require: Sequence[FormulaLike],
    prior_factors: Sequence[PriorFactor],
    derived: Mapping[str, FormulaLike],
    labels: Mapping[str, str],
    boltzmann: BoltzmannLike | None = None,
) -> Model:
    """A model in which only what these likelihoods and formulas need is free."""
    given = {parameter for key in parameters for parameter in names_in(key)}
    for name in given.intersection(VARIABLES if expansion.breaks is None else ()):
        raise InputError(f"'{name}' is the variable of {expansion.name}; rename it.", name)
    parsed = [parse_parameter(*entry) for entry in parameters.items()]
    defining = _needs(entry for entry in parsed if isinstance(entry, Definition))
    fitted = given | defining | _needs([*likelihoods, *map(Cut, require), *prior_factors])
    shown = _needs(parse_derived(*entry) for entry in derived.items())
    own = {name_of(need) for need in expansion.own}
    defaults: dict[str, Any] = dict(expansion.defaults)
    code, solver = code_of(boltzmann or "camb"), None
    if (fitted | shown) & (set(Boltzmann.provides) - (set() if boltzmann else {"sigma8"})) or (
        boltzmann and (fitted | shown) & _OF_STRUCTURE
    ):
        solver = Boltzmann(code, expansion, frozenset(given))
        fitted |= {"theta_star", "H0"}
    angle = next((name for name in ANGLES if name in given), None)
    if solver and (fitted | shown) & set(SPECTRA) and given.isdisjoint({"H0", "Omega_m"}):
        angle = angle or ANGLES[0]
    require = [*["20 < H0 < 100"] * bool(angle), *require]
    if not _FEELS_DARK_ENERGY.isdisjoint(fitted | shown):
        require = [*expansion.cuts, *require]
        fitted |= own
    if isinstance(expansion, ExpansionRate) and not expansion.relative:
        fitted.add("H0")
        if {"H0", "omch2"}.isdisjoint(given | defining | own):
            defaults["H0"] = expansion.today
    return Model(
        parameters,
        likelihoods,
        require=require,
        prior_factors=prior_factors,
        derived=derived,
        labels=labels,
        theory=_theory(expansion, defaults, given, fitted, shown, angle, solver),
    )


def _needs(components: Iterable[Component]) -> set[str]:
    parts = [part for part in components if isinstance(part, Component)]
    return {name_of(need) for part in parts for need in (*part.needs, *part.optional)}


def _theory(
    expansion: Expansion,
    own_defaults: Parameters,
    given: set[str],
    fitted: set[str],
    shown: set[str],
    angle: str | None,
    solver: Boltzmann | None,
) -> Theory:
    """The defaults, given the names that the user set, that the fit reads and that are shown."""
    pairs = [("Omega_m", "omch2"), ("r_drag", "h_r_drag"), ("sigma8", "S8"), ANGLES]
    for one, other in (*pairs, *((n, a) for n in ("H0", "Omega_m") for a in ANGLES)):
        if {one, other} <= given:
            raise InputError(f"'{one}' and '{other}' follow from each other; set only one.", other)
    defaults: dict[str, Any] = {
        "Omega_m": Uniform(0.01, 0.99),
        "H0": Uniform(20, 100),
        "ombh2": Uniform(0.005, 0.1),
        "omch2": "Omega_m * (H0 / 100)**2 - ombh2 - omnuh2",
        "h_r_drag": "r_drag * H0 / 100",
        **own_defaults,
        "Omega_k": 0.0,
        "mnu": 0.06,
        "Neff": STANDARD_NEFF,
        "sigma8": "S8 / sqrt(Omega_m / 0.3)" if "S8" in given else Uniform(0.1, 2),
        "S8": "sigma8 * sqrt(Omega_m / 0.3)",
    }
    remarks = {}
    if angle or (solver and "Omega_m" not in given):
        defaults["omch2"] = Uniform(0.001, 0.99)
    if angle:
        first = {name: defaults[name] for name in ("ombh2", "omch2")}
        defaults = first | {angle: Uniform(0.005, 0.1)} | defaults
    if solver:
        defaults |= _PRIMORDIAL
    if "omch2" in given or isinstance(defaults["omch2"], Uniform):
        defaults["Omega_m"] = "(omch2 + ombh2 + omnuh2) / (H0 / 100)**2"
    computed_ruler = bool(fitted & _EARLY_UNIVERSE) and given.isdisjoint({"r_drag", "h_r_drag"})
    if not computed_ruler and "r_drag" not in given:
        defaults |= {"h_r_drag": Uniform(10, 1000), "r_drag": "h_r_drag * 100 / H0"}
    scale_free = _DIMENSIONFUL.isdisjoint(fitted | shown)
    if scale_free:
        defaults["H0"] = _FIDUCIAL_H0
        remarks["H0"] = "not measured by these data; it sets only the share of radiation"
    nodes: list[Node] = [
        *(Neutrinos(), Background(expansion), Growth(expansion.breaks or ()), Deceleration()),
        SoundHorizon([*["r_drag"] * (not computed_ruler), *filter(None, [angle])]),
        *(EarlyExcess(), RulerDistances()),
        *filter(None, [HubbleFromAngle(angle, expansion) if angle else None, solver]),
        *[Helium()] * ("YHe" not in given),
    ]
    name, labels = expansion.name, {}
    if isinstance(expansion, DarkEnergy):
        nodes.append(DarkEnergyState(expansion))
        name += f", with one massive neutrino and T_CMB = {T_CMB} K"
    if solver:
        name += f"; perturbations from {solver.code}"
    if isinstance(expansion, BinnedW):
        labels = {w: Quantity(f"w_{{{w[2:]}}}") for w in expansion.defaults}
    # The age would take a user's formula back to the big bang, where it need not hold.
    reported = [*_REPORTED, *["age"] * (expansion.breaks is not None)] * (not scale_free)
    return Theory(
        name=name,
        nodes=nodes,
        defaults=defaults,
        reported=(
            *["H0"] * bool(angle or "H0" in own_defaults),
            *reported,
            *["theta_MC", "z_reio"] * bool(solver),
            *("sigma8", "S8"),
        ),
        typical=(_TYPICAL | dict.fromkeys(labels, -1.0)) if solver else {},
        quantities=QUANTITIES | labels,
        remarks=remarks,
        family="w0wa" if isinstance(expansion, W0Wa) else expansion.name,
        unmeasured=frozenset(_DIMENSIONFUL if scale_free else ()),
        series=partial(series_of, expansion),
    )
