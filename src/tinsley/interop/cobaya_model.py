"""A whole Cobaya model under our samplers. Cobaya itself reads the input, and so runs its code."""

import hashlib
import logging
import math
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import contextmanager
from functools import cached_property
from typing import Any

import numpy as np

from tinsley.arrays import Array, Floats
from tinsley.errors import InputError, Unphysical, extra
from tinsley.model.calculations import Calculation
from tinsley.model.components import Likelihood
from tinsley.model.functions import Function, source_hash
from tinsley.model.keys import Values
from tinsley.model.model import Model, Theory
from tinsley.model.nodes import PriorFactor
from tinsley.stats.priors import Normal, Periodic, Prior, ScipyPrior, Uniform

_BLOCKS = (
    "params",
    "likelihood",
    "prior",
    "theory",
    "packages_path",
    "stop_at_error",
    "auto_params",
)
_CACHED_STATES = 130  # two for each of Metropolis's usual chains, and some to spare


def alone() -> None:
    """Under an MPI launcher, Cobaya must not wait for the other ranks."""
    extra("cobaya.mpi", "cobaya").set_mpi_disabled()


@contextmanager
def blaming_cobaya() -> Iterator[None]:
    """Whatever it raises while it sets up is a fault of its input."""
    alone()
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"Cobaya says: {type(error).__name__}: {error}") from error


def prior_from(distribution: Any, periodic: bool = False) -> Prior:
    """Our form of a frozen scipy.stats distribution."""
    if distribution.dist.name == "uniform":
        return (Periodic if periodic else Uniform)(*map(float, distribution.support()))
    if distribution.dist.name == "norm":
        return Normal(float(distribution.mean()), float(distribution.std()))
    return ScipyPrior(distribution)


class _Live:
    """Cobaya's model. It is not sent to a worker, which builds its own."""

    def __init__(self, info: Mapping[str, Any]) -> None:
        self._info = info

    def __reduce__(self) -> tuple[Any, ...]:
        return _Live, (self._info,)

    @cached_property
    def model(self) -> Any:
        alone()
        from cobaya.model import get_model

        model = get_model({**self._info, "debug": logging.WARNING})
        for part in model.likelihood.values():
            part.stop_at_error = True  # or a bug in it would pass for zero probability
        if len(set(map(tuple, model.sampled_dependence.values()))) > 1:
            model.set_cache_size(_CACHED_STATES)
        return model

    @cached_property
    def derived(self) -> list[str]:
        return [
            n for n in self.model.parameterization.derived_params() if not n.startswith("chi2__")
        ]

    def _inputs(self, point: dict[str, float]) -> dict[str, float]:
        for name, value in self.model.parameterization.constant_params().items():
            if point.pop(name, value) != value:
                raise ValueError(f"{name} is fixed in Cobaya's input; change it there")
        return point

    def results(self, **point: float) -> Floats:
        logs, derived = self.model.loglikes(self._inputs(point), as_dict=True)
        if all(value == -math.inf for value in logs.values()):
            raise Unphysical
        shown = np.array([derived[name] for name in self.derived], dtype=float)
        return np.concatenate([list(logs.values()), np.where(np.isnan(shown), np.inf, shown)])

    def log_prior(self, **point: float) -> float:
        inputs = self.model.parameterization.to_input(point)
        return float(sum(self.model.prior.logps_external(inputs)))


class _Components(Calculation):
    """Cobaya keeps each component's last results, so a change costs only those that it reaches."""

    gives_likelihoods = True
    costs: list[tuple[frozenset[str], float]]

    def cost_of(self, changed: Collection[str]) -> float:
        return sum(cost for names, cost in self.costs if not names.isdisjoint(changed))


class _Term(Likelihood):
    def __init__(self, name: str) -> None:
        self.name, self.needs = name, (f"ln L of {name}",)

    def log_likelihood(self, values: Values) -> Array:
        return values[self.needs[0]]

    def describe(self) -> str:
        return "computed by Cobaya"


def cobaya_model(source: str | os.PathLike[str] | Mapping[str, Any]) -> Model:
    """From Cobaya's input file or dict, with its own names. Its sampler and output are not used."""
    with blaming_cobaya():
        from cobaya.input import load_info_overrides

        whole = load_info_overrides(source if isinstance(source, Mapping) else os.fspath(source))
        if whole.get("post"):
            raise InputError("Cobaya's post block changes the model; put its terms in the others.")
        info = {block: whole[block] for block in _BLOCKS if block in whole}
        live = _Live(info)
        theirs = live.model
        costs = _costs(theirs)
    named = theirs.parameterization
    described = named.sampled_params_info()
    priors: dict[str, Any] = {
        name: prior_from(pdf, described[name].get("periodic", False))
        for name, pdf in zip(theirs.prior.params, theirs.prior.pdf, strict=True)
    }
    fixed = {n: v for n, v in named.constant_params().items() if isinstance(v, int | float)}
    terms = [_Term(name) for name in theirs.likelihood]
    outputs = [*(str(term.needs[0]) for term in terms), *live.derived]
    function = Function(
        live.results, inputs={n: n for n in (*priors, *fixed)}, cost=sum(c for _, c in costs)
    )
    function.fingerprint = fingerprint(info, theirs.components)
    node = _Components("Cobaya model", function, outputs, len(outputs))
    node.provides, node.costs = tuple(outputs), costs
    external = Function(live.log_prior, inputs={name: name for name in priors})
    factor = PriorFactor(external)
    factor.name = f"Cobaya's prior {', '.join(theirs.prior.external)}"
    starts: dict[str, Any] = {
        n: r if np.isscalar(r) else r.median()
        for n, r in zip(priors, theirs.prior.ref_pdf, strict=True)
    }
    return Model(
        priors | fixed,
        terms,
        prior_factors=[factor] * bool(theirs.prior.external),
        labels={n: label for n, label in named.labels().items() if n in (*priors, *live.derived)},
        theory=Theory(
            f"Cobaya ({', '.join(theirs.theory)})".removesuffix(" ()"),
            [node],
            reported=live.derived,
            family="cobaya",
            typical=starts,
        ),
    )


def fingerprint(info: Any, components: Collection[Any]) -> str:
    """Of an input, and of the code of its classes and functions."""

    def text(item: Any) -> str:
        if isinstance(item, Mapping):
            return str({key: text(value) for key, value in item.items() if key != "packages_path"})
        return source_hash(item) if callable(item) else repr(item)

    content = text(info) + "".join(source_hash(type(part)) for part in components)
    return hashlib.sha256(content.encode()).hexdigest()


def _costs(model: Any) -> list[tuple[frozenset[str], float]]:
    """Each component's parameters and seconds; to a power of ten, so that a seed fixes the run."""
    model.measure_and_set_speeds(random_state=np.random.default_rng(0), max_tries=10_000)
    reached = model.sampled_dependence
    return [
        (
            frozenset(name for name in reached if part in reached[name]),
            10.0 ** round(math.log10(1e-4 + 1 / part.get_speed())),
        )
        for part in model.components
    ]
