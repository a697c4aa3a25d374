"""Our input for a Cobaya input, with a line for whatever does not carry over."""

import io
import math
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import numpy as np
from ruamel.yaml import YAML

from tinsley.arrays import finite_floats
from tinsley.config.conversion import vocabulary as words
from tinsley.config.conversion.lambdas import as_cut, as_text, translated
from tinsley.config.conversion.source import Item, read_source
from tinsley.config.input_file import TOP, UNCONVERTED
from tinsley.cosmology.quantities import QUANTITIES
from tinsley.errors import InputError
from tinsley.model.expressions import CONSTANTS, Expression
from tinsley.stats.noise import Gaussian

_OF_THE_RUN = (
    "output",
    "packages_path",
    "resume",
    "force",
    "debug",
    "test",
    "timing",
    "stop_at_error",
    "version",
    "minimize",
)
_PARAMETER_KEYS = {
    "prior",
    "value",
    "derived",
    "latex",
    "periodic",
    "ref",
    "proposal",
    "drop",
    "renames",
    "min",
    "max",
}


class Conversion:
    """`lost` is what would change the model, and `notes` what else differs. Each has its line."""

    def __init__(self, path: Path) -> None:
        self.lost: list[str] = []
        self.notes: list[str] = []
        root = read_source(path)
        blocks = root.parts
        if "likelihood" not in blocks:
            raise InputError(f"{path} has no likelihood block, so it is not an input of Cobaya.")
        self._out: dict[str, Any] = {key: [] for key in ("data", "require", "prior_factors")}
        self._out |= {key: {} for key in ("parameters", "derived", "labels")}
        self._settings: dict[str, Any] = {}
        theories, likelihoods, priors, params = (
            self._block(blocks.pop(name, Item("", None)))
            for name in ("theory", "likelihood", "prior", "params")
        )
        self._camb = theories.pop("camb", None)
        self._params = {name: _expanded(item) for name, item in params.items()}
        self._inputs = {n for n, own in self._params.items() if own.keys() & {"prior", "value"}}
        self._spectra = any(name.startswith("planck_2018") for name in likelihoods)
        for name, item in theories.items():
            self.lost.append(f"{item.place}: the theory {name}: only CAMB's names are read.")
        self._likelihoods(likelihoods)
        for name, item in params.items():
            with self._trying(item, f"the parameter {name}", fatal=name in self._inputs):
                self._parameter(name, self._params[name])
        for name, item in priors.items():
            with self._trying(item, f"the prior {name}"):
                self._prior(item.value)
        if self._camb:
            self._cosmology(self._camb)
        self._rest(blocks)

    @property
    def text(self) -> str:
        """If anything is lost, it says so in a key that stops it from being run."""
        content = {key: self._out[key] for key in TOP if self._out.get(key) not in (None, [], {})}
        yaml, stream = YAML(typ="safe", pure=True), io.StringIO()
        yaml.sort_base_mapping_type_on_output, yaml.width, yaml.allow_unicode = False, 1000, True  # type: ignore[assignment]
        yaml.dump(({UNCONVERTED: self.lost} if self.lost else {}) | content, stream)
        return stream.getvalue()

    def _block(self, item: Item) -> dict[str, Item]:
        if isinstance(item.value, str):
            return {item.value: Item(item.place, None)}
        if item.value and not item.parts:
            self.lost.append(f"{item.place}: this block is not lines of 'name: value'.")
        return item.parts

    @contextmanager
    def _trying(self, item: Item, what: str, fatal: bool = True) -> Iterator[None]:
        try:
            yield
        except InputError as error:
            (self.lost if fatal else self.notes).append(
                f"{item.place}: {what}: {str(error).rstrip('.')}."
            )

    def _name(self, name: str) -> str:
        """What stands for it in our expressions."""
        if name not in self._inputs and "derived" not in self._params.get(name, {}) and self._camb:
            if name not in words.CAMB_OUTPUTS or (
                name in words.OF_PERTURBATIONS and not self._spectra
            ):
                raise InputError(f"we do not compute '{name}'")
            return words.CAMB_OUTPUTS[name]
        if name not in self._params:
            raise InputError(f"'{name}' is not a parameter")
        passed = name in self._inputs and not self._params[name].get("drop")
        if self._camb and passed and name in words.CAMB_INPUTS:
            return words.CAMB_INPUTS[name]
        ours = name == "A_planck" or (name == "logA" and self._usual_amplitude)
        taken = (*TOP, *CONSTANTS, *(QUANTITIES if self._camb and not ours else ()))
        return f"{name}_" if name in taken else name

    @property
    def _usual_amplitude(self) -> bool:
        try:
            formula = Expression(as_text(translated(self._params.get("As", {}).get("value"), str)))
        except InputError:
            return False
        x = np.array([1.0, 2.5, 4.0])
        return formula.needs == ("logA",) and np.allclose(
            formula({"logA": x}), 1e-10 * np.exp(x), 1e-12, 0
        )

    def _formula(self, text: object) -> str:
        return as_text(translated(text, self._name))

    def _parameter(self, name: str, own: dict[str, Any]) -> None:
        for key in own.keys() - _PARAMETER_KEYS:
            raise InputError(f"its key '{key}' is not known")
        ours, section = self._name(name), "parameters"
        given: Any
        if name not in self._inputs:
            if "derived" not in own and (not self._camb or ours == name or name == "A_planck"):
                return  # it is reported anyway
            given, section = self._formula(own["derived"]) if "derived" in own else ours, "derived"
            ours = ours if "derived" in own else name
        elif "prior" in own:
            given = _prior_of(own["prior"], bool(own.get("periodic")))
        else:
            number = isinstance(own["value"], int | float)
            given = own["value"] if number else self._formula(own["value"])
        if self._camb and name in self._inputs and not own.get("drop"):
            if name in words.OTHER_CAMB_INPUTS:
                raise InputError("CAMB takes it as an input, and we do not")
            if name in ("As", "ns", "tau", *words.SPECTRA_SETTINGS) and not self._spectra:
                if "prior" in own:
                    raise InputError("it bears only on spectra, which none of these data need")
                return
            if name == "As" and self._usual_amplitude:
                section = "derived"
            elif name == "As":
                self._out["parameters"]["logA"] = "log(1e10 * As)"
            elif name in words.SPECTRA_SETTINGS:
                self._settings[name] = ours
        self._out[section][ours] = given
        if "latex" in own and ours not in QUANTITIES:
            self._out["labels"][ours] = str(own["latex"])

    def _prior(self, text: object) -> None:
        tree = translated(text, self._name)
        if cut := as_cut(tree):
            self._out["require"].append(cut)
        else:
            self._out["prior_factors"].append({"log_density": as_text(tree)})

    def _likelihoods(self, given: dict[str, Item]) -> None:
        low = {words.LOW_MULTIPOLES.get(name) for name in given} >= {"TT", "EE"}
        for name, item in given.items():
            options = {k: v.plain for k, v in item.parts.items() if v.value is not None}
            with self._trying(item, f"the likelihood {name}"):
                entry = self._likelihood(name, item, options, low)
                self._out["data"] += [entry] * (entry not in self._out["data"])

    def _likelihood(self, name: str, item: Item, options: dict[str, Any], low: bool) -> Any:
        kind, read = str(options.pop("class", name)), set(words.HARMLESS_OPTIONS)
        entry: Any = words.LIKELIHOODS.get(kind)
        if isinstance(item.value, str) or "external" in options:
            entry = {
                "name": name,
                "log_likelihood": self._formula(options.get("external", item.value)),
            }
            read.add("external")
        elif kind == "gaussian":
            entry = {"name": name, "log_likelihood": self._gaussian(options)}
            read |= {"mean", "cov", "normalized"}
        elif kind in words.LOW_MULTIPOLES:
            if not low:
                raise InputError("planck_low_ell is TT and EE together")
            entry = "planck_low_ell"
            if words.LOW_MULTIPOLES[kind] == "TT":
                self.notes.append(
                    f"{item.place}: {name} becomes two log-normal bins, which is close to it but "
                    "not the same."
                )
        elif entry is None:
            raise InputError("we do not have it; an entry {cobaya: NAME} of data may run it")
        for option in options.keys() - read:
            raise InputError(f"its option '{option}' does not carry over")
        return entry

    def _gaussian(self, options: dict[str, Any]) -> str:
        listed = options.get("input_params")
        names = [
            self._name(str(name)) for name in (listed if isinstance(listed, list) else [listed])
        ]
        mean = np.ravel(finite_floats(options.get("mean", []), "its mean"))
        noise = Gaussian(
            covariance=np.atleast_2d(finite_floats(options.get("cov", []), "its cov"))
        ).sized(len(names))
        if len(mean) != len(names):
            raise InputError("its mean and its input_params differ in length")
        rows = [
            " + ".join(
                f"{w!r} * ({n} - {m!r})"
                for w, n, m in zip(row, names, mean.tolist(), strict=True)
                if w
            )
            for row in noise.whitening.T.tolist()
        ]
        constant = f" + {noise.log_normalisation!r}" * bool(options.get("normalized", True))
        return Expression(f"-0.5 * ({' + '.join(f'({row})**2' for row in rows)}){constant}").text

    def _cosmology(self, camb: Item) -> None:
        parameters, options = self._out["parameters"], camb.parts
        arguments = options.pop("extra_args", Item("", None)).parts
        for name in options.keys() - set(words.HARMLESS_OPTIONS):
            self.lost.append(f"{options[name].place}: CAMB's option {name} does not carry over.")
        model = arguments.pop("dark_energy_model", Item(camb.place, "fluid"))
        for name, item in arguments.items():
            if name in words.CAMB_INPUTS and isinstance(item.value, int | float):
                parameters.setdefault(words.CAMB_INPUTS[name], item.value)
            elif name in words.SPECTRA_SETTINGS:
                self._settings[name] = item.plain
            elif (name, item.value) not in (
                ("num_massive_neutrinos", 1),
                ("theta_H0_range", [20, 100]),
            ):
                self.lost.append(
                    f"{item.place}: CAMB's setting {name} would change our background."
                )
        evolving = parameters.get("wa", 0) != 0
        self._out["cosmology"] = "w0wa" if evolving else "wcdm" if "w0" in parameters else "lcdm"
        if evolving:
            parameters.setdefault("w0", -1)
            self.notes.append(
                f"{camb.place}: CAMB rejects w + wa > 0; here that is a cut, and the prior is "
                "renormalised."
            )
        if model.value != "ppf" and (evolving or model.value != "fluid"):
            self.lost.append(
                f"{model.place}: our dark energy is PPF, which unlike {model.plain} may cross w = "
                "−1."
            )
        for name, value in (
            words.CAMB_DEFAULTS | (words.SPECTRA_DEFAULTS if self._spectra else {})
        ).items():
            parameters.setdefault(name, value)
        needed = [("H0", "theta_MC", "theta_star"), *[("tau",)] * self._spectra]
        self.lost += [
            f"{camb.place}: CAMB is given no {names[0]}."
            for names in needed
            if parameters.keys().isdisjoint(names)
        ]
        if self._spectra:
            self._out["boltzmann"] = {"camb": self._settings}

    def _rest(self, blocks: dict[str, Item]) -> None:
        for name, item in blocks.items():
            if name == "sampler":
                self.notes.append(
                    f"{item.place}: the sampler is not carried over; ours needs no settings."
                )
                seeds = [
                    own.parts["seed"].value for own in item.parts.values() if "seed" in own.parts
                ]
                self._out["seed"] = next((seed for seed in seeds if type(seed) is int), None)
            elif name not in _OF_THE_RUN and item.value is not None:
                self.lost.append(f"{item.place}: the block {name} does not carry over.")


def _expanded(item: Item) -> dict[str, Any]:
    """A parameter's short forms as a mapping, without the keys that say nothing."""
    value = item.plain
    if isinstance(value, list):
        value = {"prior": value[:2]} if len(value) in (2, 4, 5) else {"value": str(value)}
    own = value if isinstance(value, dict) else {"value": value}
    return {
        k: v
        for k, v in own.items()
        if v is not None and not (k == "derived" and isinstance(v, bool))
    }


def _prior_of(given: Any, periodic: bool) -> dict[str, Any]:
    if isinstance(given, list) and len(given) == 2:
        given = {"min": given[0], "max": given[1]}
    own = dict(given) if isinstance(given, dict) else {}
    kind = str(own.pop("dist", "uniform")).lower()
    if not (own and all(isinstance(value, int | float) for value in own.values())):
        raise InputError("its prior is not made of plain numbers")
    loc, scale, ends = own.get("loc", 0), own.get("scale", 1), own.keys() & {"min", "max"}
    if kind == "truncnorm" and ends:
        return {
            "truncated_normal": [loc, scale, own.get("min", -math.inf), own.get("max", math.inf)]
        }
    if ends and (len(ends) < 2 or kind == "norm" or own.keys() & {"loc", "scale"}):
        raise InputError("its prior needs both min and max, or else loc and scale")
    if kind == "uniform":
        return {
            "periodic" if periodic else "uniform": [own["min"], own["max"]]
            if ends
            else [loc, loc + scale]
        }
    if periodic:
        raise InputError("a periodic prior must be uniform")
    if ends:
        own |= {"loc": (low := own.pop("min")), "scale": own.pop("max") - low}
    return {"normal": [loc, scale]} if kind == "norm" else {"scipy": {"name": kind, **own}}
