"""One of Cobaya's likelihoods, fed with distances and spectra by our own theory."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from tinsley.arrays import Floats
from tinsley.cosmology.constants import SPEED_OF_LIGHT, T_CMB
from tinsley.cosmology.spectra import KINDS
from tinsley.errors import InputError
from tinsley.interop.chain import ALIASES
from tinsley.interop.cobaya_model import alone, blaming_cobaya, fingerprint, prior_from
from tinsley.model.components import Likelihood
from tinsley.model.functions import Function
from tinsley.model.keys import At, Need
from tinsley.model.likelihoods import LogLikelihood

_OF_REDSHIFT = {
    "Hubble": "H",
    "angular_diameter_distance": "D_A",
    "comoving_radial_distance": "D_C",
    "fsigma8": "f_sigma8",
}
_UNITS = {"FIRASmuK2": 1.0, "muK2": 1.0, "FIRASK2": 1e-12, "K2": 1e-12, "1": (1e6 * T_CMB) ** -2}


class _Provider:
    """The part of Cobaya's provider that such likelihoods call."""

    def __init__(self, inputs: Mapping[str, Need]) -> None:
        self._inputs = inputs
        self.point: Mapping[str, Any] = {}

    def _at(self, name: str, z: ArrayLike) -> Floats:
        table, wanted = self._inputs[name], np.atleast_1d(z)
        assert isinstance(table, At)
        rows = np.searchsorted(table.points, wanted * (1 - 1e-9)).clip(0, len(table.points) - 1)
        if not np.allclose(np.array(table.points)[rows], wanted):
            raise ValueError(f"it asks for {name} at a redshift that it did not require")
        return self.point[name][rows]

    def get_Hubble(self, z: ArrayLike, units: str = "km/s/Mpc") -> Floats:
        return self._at("Hubble", z) / {"km/s/Mpc": 1, "1/Mpc": SPEED_OF_LIGHT}[units]

    def get_angular_diameter_distance(self, z: ArrayLike) -> Floats:
        return self._at("angular_diameter_distance", z)

    def get_comoving_radial_distance(self, z: ArrayLike) -> Floats:
        return self._at("comoving_radial_distance", z)

    def get_fsigma8(self, z: ArrayLike) -> Floats:
        return self._at("fsigma8", z)

    def get_param(self, name: str | list[str]) -> Any:
        if not isinstance(name, str):
            return [self.get_param(each) for each in name]
        return self.point[name] * (100 if name == "thetastar" else 1)

    def get_Cl(self, ell_factor: bool = False, units: str = "FIRASmuK2") -> dict[str, Floats]:
        found = {}
        for kind in (kind.lower() for kind in KINDS if f"Cl {kind.lower()}" in self._inputs):
            spectrum = self.point[f"Cl {kind}"] * (1 if kind == "pp" else _UNITS[str(units)])
            ell = np.arange(2.0, len(spectrum) + 2)
            factor = (ell * (ell + 1)) ** (2 if kind == "pp" else 1) / (2 * np.pi)
            found[kind] = np.append([0, 0], spectrum / (1 if ell_factor else factor))
            found["ell"] = np.append([0, 1], ell).astype(int)
        return found | ({"et": found["te"]} if "te" in found else {})


class _Live:
    """Cobaya's likelihood. It is not sent to a worker, which builds its own."""

    def __init__(self, source: Any, options: dict[str, Any]) -> None:
        self._source, self._options = source, options

    def __reduce__(self) -> tuple[Any, ...]:
        return _Live, (self._source, self._options)

    @cached_property
    def like(self) -> Any:
        alone()
        from cobaya.component import get_component_class

        options, kind = dict(self._options), self._source
        if isinstance(kind, str):
            kind = get_component_class(kind, "likelihood", options.pop("python_path", None))
        like = kind(options, packages_path=options.pop("packages_path", None))
        own = getattr(like, "params", None) or {}
        self.nuisance = dict(own) if isinstance(own, Mapping) else dict.fromkeys(own)
        names = [n for n, info in self.nuisance.items() if not _is_output(info)]
        like.input_params = list(like.input_params or names)
        like.initialize_with_params()
        self.inputs = {name: name for name in like.input_params} | _needs(like.get_requirements())
        like.initialize_with_provider(_Provider(self.inputs))
        return like

    def __call__(self, **point: Any) -> float:
        self.like.provider.point = point
        return float(self.like.logp(_derived={}, **{n: point[n] for n in self.like.input_params}))


def _is_output(info: Any) -> bool:
    return isinstance(info, Mapping) and bool(info.get("derived")) and "value" not in info


def _needs(requirements: Any) -> dict[str, Need]:
    if not isinstance(requirements, Mapping):
        requirements = dict((r, None) if isinstance(r, str) else r for r in requirements or ())
    needs: dict[str, Need] = {}
    for name, options in requirements.items():
        if name in _OF_REDSHIFT:
            needs[name] = At(_OF_REDSHIFT[name], np.unique(options["z"]))
        elif name == "Cl" and {kind.upper() for kind in options} <= set(KINDS):
            ell = np.arange(2, max(options.values()) + 1)
            needs |= {f"Cl {kind.lower()}": At(f"Dl_{kind.upper()}", ell) for kind in options}
        elif not options and name != "CAMBdata":
            needs[name] = "theta_star" if name == "thetastar" else ALIASES.get(name, name)
        else:
            raise InputError(
                f"it requires {name}, and we feed only distances, fσ8, lensed spectra and "
                "parameters. Run the whole Cobaya model instead."
            )
    return needs


def cobaya_likelihood(source: str | type, name: str | None = None, **options: Any) -> Likelihood:
    """By Cobaya's name for it, or its class. Its nuisance parameters keep their default priors."""
    with blaming_cobaya():
        from cobaya.parameterization import expand_info_param
        from cobaya.tools import get_scipy_1d_pdf

        live = _Live(source, options)
        like, defaults = live.like, {}
        if getattr(like, "prior", None):
            raise InputError(
                "it brings priors of its own code. Run the whole Cobaya model instead."
            )
        for key in live.nuisance.keys() & like.input_params:
            info = expand_info_param(live.nuisance[key])
            if info.get("prior"):
                defaults[key] = prior_from(get_scipy_1d_pdf(info["prior"]))
            elif isinstance(info.get("value"), int | float):
                defaults[key] = info["value"]
    function = Function(live, inputs=live.inputs)
    function.name, function.fingerprint = like.get_name(), fingerprint(options, [like])
    likelihood = LogLikelihood(name or function.name, function)
    likelihood.parameters = {key: defaults[key] for key in like.input_params if key in defaults}
    likelihood.sources = frozenset([f"Cobaya's {function.name} ({function.fingerprint[:8]})"])
    return likelihood
