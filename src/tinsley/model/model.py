"""The model: parameters, theories and likelihoods, checked and wired when it is built."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import KW_ONLY, dataclass, field, replace
from typing import Any

from tinsley.errors import InputError, nearest, suggestion
from tinsley.model.components import Likelihood, Node, Series, Setting
from tinsley.model.description import format_description
from tinsley.model.functions import FormulaLike, Function
from tinsley.model.graph import Graph, Provider, build_graph, index_providers
from tinsley.model.keys import At, Need, Quantity, name_of
from tinsley.model.likelihoods import LogLikelihood
from tinsley.model.nodes import Cut, Definition, PriorFactor
from tinsley.model.parameters import Fixed, Free, Parameters, names_in, parse_parameter
from tinsley.model.stand_ins import StandIn, swapped
from tinsley.model.target import GraphTarget


@dataclass(frozen=True)
class Theory:
    """What a field brings to a model. Only the parts that something needs are used."""

    name: str = ""
    nodes: Sequence[Node] = ()
    defaults: Parameters = field(default_factory=dict)
    reported: Sequence[str] = ()
    """Values that are shown whenever they need no further parameter."""
    quantities: Mapping[str, Quantity] = field(default_factory=dict)
    remarks: Mapping[str, str] = field(default_factory=dict)
    """What a reader should know of a default."""
    family: str = ""
    """Theories of one family differ only in their defaults."""
    unmeasured: frozenset[str] = frozenset()
    """What may not be asked for, since it would rest on a default that is only a stand-in."""
    series: Callable[[At], Series | None] = lambda table: None
    """A short series for one of its functions at many points, if it has one."""
    typical: Mapping[str, float] = field(default_factory=dict)
    """Round values from which to look for the peak, when calls are too dear to scan the prior."""


@dataclass(frozen=True, eq=False)
class Model:
    """A prior and a likelihood over named parameters.

    In `parameters` a prior frees a name, a number fixes it, and an expression or a function defines
    it from others. `require` lists hard cuts and `prior_factors` soft ones; both renormalise the
    prior. `derived` values are reported beside the parameters. `labels` are LaTeX for plots.
    """

    parameters: Parameters
    likelihoods: Sequence[Likelihood]
    _: KW_ONLY
    require: Sequence[FormulaLike] = ()
    prior_factors: Sequence[PriorFactor] = ()
    derived: Mapping[str, FormulaLike] = field(default_factory=dict)
    labels: Mapping[str, str] = field(default_factory=dict)
    theory: Theory = Theory()
    stand_ins: Sequence[StandIn] = field(default=(), repr=False)

    graph: Graph = field(init=False, repr=False)
    prepared: tuple[Likelihood, ...] = field(init=False, repr=False)
    """The likelihoods as this model computes them."""
    reported: tuple[str, ...] = field(init=False, repr=False)
    _providers: Mapping[str, Provider] = field(init=False, repr=False)

    def __post_init__(self) -> None:
        def freeze(name: str, value: object) -> None:
            object.__setattr__(self, name, value)

        for name in ("likelihoods", "require", "prior_factors"):
            freeze(name, as_tuple(getattr(self, name)))
        for name in ("parameters", "derived", "labels"):
            if not isinstance(getattr(self, name), Mapping):
                raise InputError(f"{name} must be a dict, with names as its keys.")
            freeze(name, dict(getattr(self, name)))
        _check_independent(self.likelihoods)
        if not all(isinstance(factor, PriorFactor) for factor in self.prior_factors):
            raise InputError("each of prior_factors must be a PriorFactor.")

        given = [parse_parameter(*entry) for entry in self.parameters.items()]
        derived = [parse_derived(*entry) for entry in self.derived.items()]
        freeze(
            "_providers", index_providers([*given, *derived, *self.theory.nodes], self._defaults)
        )
        for part in (*self.likelihoods, *self.factors, *derived):
            self._check_measured(part.needs, part.name)
        setting = self._setting(given)
        prepared = [part.prepare(setting) for part in self.likelihoods]
        providers, prepared = swapped(self._providers, prepared, self.stand_ins)
        freeze("_providers", providers)
        freeze("prepared", tuple(prepared))
        graph = build_graph(self._providers, self.factors, self.prepared, list(self.derived))
        self._check_names(given, graph)
        defined = [p.name for p in given if isinstance(p, Definition)]
        extras = [name for name in self.theory.reported if self._comes_free(name, graph)]
        freeze("reported", tuple(dict.fromkeys([*defined, *extras, *self.derived])))
        freeze("graph", build_graph(self._providers, self.factors, self.prepared, self.reported))
        amplitudes = [name for part in self.prepared for name in part.amplitudes]
        for name in self.labels.keys() - {*self._providers, *amplitudes}:
            raise InputError(f"there is no '{name}' to label.{suggestion(name, self.graph.asked)}")

    @classmethod
    def from_function(
        cls,
        log_likelihood: Callable[..., Any],
        priors: Parameters,
        *,
        batched: bool = False,
        require: Sequence[FormulaLike] = (),
        prior_factors: Sequence[PriorFactor] = (),
        derived: Mapping[str, FormulaLike] | None = None,
        labels: Mapping[str, str] | None = None,
    ) -> "Model":
        """A model from ln L as a function of one array, whose entries follow the order of `priors`.

        The function maps shape (d,) to a number or, with `batched`, (n, d) to (n,).
        """
        if not isinstance(priors, Mapping) or not priors:
            raise InputError("priors must be a dict from each parameter's name to its prior.")
        names = [name for key in priors for name in names_in(key)]
        function = Function(log_likelihood, batched=batched, vector=names)
        return cls(
            priors,
            [LogLikelihood(function.name.replace("<lambda>", "likelihood"), function)],
            require=require,
            prior_factors=prior_factors,
            derived=derived or {},
            labels=labels or {},
        )

    @property
    def factors(self) -> tuple[PriorFactor, ...]:
        """The cuts, each once, and the other factors of the prior."""
        return (*map(Cut, dict.fromkeys(self.require)), *self.prior_factors)

    @property
    def _defaults(self) -> list[Provider]:
        defaults = dict(self.theory.defaults)
        for likelihood in self.likelihoods:
            for name, prior in likelihood.parameters.items():
                if defaults.setdefault(name, prior) != prior and name not in self.parameters:
                    raise InputError(f"'{name}' has two different defaults; set it yourself.", name)
        return [parse_parameter(*entry) for entry in defaults.items()]

    def _check_measured(self, needs: Iterable[Need], asker: str) -> None:
        for name in self.theory.unmeasured.intersection(map(name_of, needs)):
            if not self.theory.remarks.keys() <= self.parameters.keys():
                raise InputError(
                    f"'{asker}' needs {name}, but this model was built for data that do not "
                    f"measure {', '.join(self.theory.remarks)}. Ask for what is free of it, such "
                    "as E(z) or DM_over_rd(z), or build a model with data that do.",
                    asker,
                )

    def quantity(self, name: str) -> Quantity | None:
        """How a name is shown."""
        known = self.theory.quantities.get(name)
        if name in self.labels:
            return Quantity(str(self.labels[name]).strip("$"), known.unit if known else "")
        return known

    def _setting(self, given: Iterable[Provider]) -> Setting:
        values = {n: p.value if isinstance(p, Fixed) else None for p in given for n in p.provides}
        counts = Counter(name for part in self.likelihoods for name in part.amplitudes)
        shared = frozenset(name for name, count in counts.items() if count > 1)
        return Setting(values, self.theory.series, shared)

    def _check_names(self, given: Iterable[Provider], graph: Graph) -> None:
        for likelihood in self.prepared:
            for name in sorted(likelihood.local_names):
                if name in graph.asked or name in self.parameters:
                    message = f"'{name}' is both a parameter and a part of '{likelihood.name}'."
                    raise InputError(message, name)
        names = [name for provider in given for name in provider.provides]
        for provider in given:
            if graph.asked.isdisjoint(provider.provides):
                name = provider.provides[0]
                others = [n for n in self._providers if n not in names and not n.endswith("()")]
                hint = f" Did you mean '{match}'?" if (match := nearest(name, others)) else ""
                if isinstance(provider, Definition):
                    hint += " To report it only, list it under derived."
                raise InputError(f"nothing uses the parameter '{name}'.{hint}", name)

    def _comes_free(self, name: str, graph: Graph) -> bool:
        """Whether `name` is computed from free parameters that the model has anyway."""
        if not isinstance(self._providers.get(name), Node):
            return False
        free = build_graph(self._providers, (), (), [name]).free
        return bool(free) and set(free) <= set(graph.free)

    def target(self) -> GraphTarget:
        """The model as a function of an array of points."""
        return GraphTarget(self.graph, self.reported)

    def free_target(self) -> GraphTarget:
        """The same, for a job that needs something to vary."""
        if not self.graph.free:
            raise InputError("the model has no free parameter. Give at least one a prior.")
        return self.target()

    def prior_target(self, factors: Sequence[PriorFactor]) -> GraphTarget:
        """Some of the prior's factors alone, over just the parameters that they depend on."""
        return GraphTarget(build_graph(self._providers, factors, (), ()), ())

    def theory_target(self, needs: Sequence[Need], asker: str) -> GraphTarget:
        """What computes these values alone. They are NaN at a point that is unphysical for them."""
        self._check_measured(needs, asker)
        return GraphTarget(build_graph(self._providers, (), (), needs, asker), ())

    def predicting_target(self) -> GraphTarget:
        """What computes all that the likelihoods read, and no likelihood."""
        needs = [need for part in self.prepared for need in part.needs]
        return GraphTarget(build_graph(self._providers, (), (), needs), ())

    def with_priors(self, changes: Parameters) -> "Model":
        """A copy in which these parameters are set anew."""
        changed = {name for key in changes for name in names_in(key)}
        kept = {
            key: given
            for key, given in self.parameters.items()
            if key in changes or changed.isdisjoint(names_in(key))
        }
        return replace(self, parameters=kept | dict(changes))

    def without(self, *names: str) -> "Model":
        """A copy that leaves out these likelihoods, and any parameter that only they used."""
        present = [likelihood.name for likelihood in self.likelihoods]
        for name in names:
            if name not in present:
                raise InputError(f"the model has no data set '{name}'.{suggestion(name, present)}")
        kept = [likelihood for likelihood in self.likelihoods if likelihood.name not in names]
        ready = [likelihood for likelihood in self.prepared if likelihood.name not in names]
        used = build_graph(self._providers, self.factors, ready, list(self.derived)).asked
        parameters = {k: v for k, v in self.parameters.items() if used & set(names_in(k))}
        known = {*used, *(name for part in ready for name in part.amplitudes), *self.reported}
        labels = {
            name: label
            for name, label in self.labels.items()
            if name in known and (name in used or name not in self.parameters)
        }
        return replace(self, parameters=parameters, likelihoods=kept, labels=labels)

    def describe(self) -> dict[str, dict[str, str]]:
        """The model as understood, in sections of named lines. Every default is marked."""
        given = {name for key in self.parameters for name in names_in(key)}

        def line(provider: Free | Fixed, text: str) -> str:
            name = provider.provides[0]
            remark = f": {self.theory.remarks[name]}" if name in self.theory.remarks else ""
            return text if name in given else f"{text}  (default{remark})"

        steps = self.graph.steps
        sections = {
            "Theory": {self.theory.name: ""} if self.theory.name else {},
            "Data": {likelihood.name: likelihood.describe() for likelihood in self.prepared},
            "Free": {", ".join(p.provides): line(p, str(p.prior)) for p in self.graph.free},
            "Fixed": {p.name: line(p, f"{p.value:.15g}") for p in self.graph.fixed}
            | {
                f"{step.name}.{name}": f"{value!r}  (the function's own default)"
                for step in steps
                for name, value in step.optional.items()
                if name not in self._providers and isinstance(value, int | float)
            },
            "Prior cuts and factors": {factor.name: "" for factor in self.factors},
            "Derived": {name: _origin(self._providers[name]) for name in self.reported},
        }
        return {title: lines for title, lines in sections.items() if lines}

    def __str__(self) -> str:
        return format_description(self.describe())


def as_tuple(given: Any) -> tuple[Any, ...]:
    """A list of items, where one item may stand for a list of one."""
    return tuple(given) if isinstance(given, Iterable) and not isinstance(given, str) else (given,)


def parse_derived(name: str, formula: FormulaLike) -> Definition:
    """The node of one derived value."""
    parsed = parse_parameter(name, formula)
    if not isinstance(parsed, Definition):
        raise InputError(f"the derived value '{name}' must be a formula of other quantities.", name)
    return parsed


def _origin(provider: Provider) -> str:
    assert isinstance(provider, Node)
    return (
        str(provider.formula) if isinstance(provider, Definition) else f"from the {provider.name}"
    )


def _check_independent(likelihoods: Sequence[Likelihood]) -> None:
    if not likelihoods:
        raise InputError("a model needs at least one data set or likelihood.")
    for position, second in enumerate(likelihoods):
        if not isinstance(second, Likelihood):
            raise InputError(f"{second!r:.60} is not a Dataset or a LogLikelihood.")
        for first in likelihoods[:position]:
            shared = ", ".join(sorted(first.sources & second.sources))
            if first.name == second.name and (shared or first.fingerprint == second.fingerprint):
                problem = f"'{first.name}' is listed twice, which would count its data twice."
            elif first.name == second.name:
                problem = f"two data sets are named '{first.name}'; give one another name."
            elif shared:
                problem = (
                    f"'{first.name}' and '{second.name}' overlap: both hold {shared}, "
                    "which would count twice. Keep one of them."
                )
            else:
                continue
            raise InputError(problem, second.name)
