"""A model as a function of an array of points: all that a sampler sees of it."""

from collections.abc import Callable, Mapping
from typing import Any, Protocol

import numpy as np

from tinsley.arrays import Array, Floats, Indices, Mask, finite_floats
from tinsley.errors import EvaluationError, InputError, TinsleyError, WorkerLost, suggestion
from tinsley.model.components import Component, Likelihood, Node, Traits, combined
from tinsley.model.evaluation import Evaluation
from tinsley.model.functions import Function, PointError
from tinsley.model.graph import Graph
from tinsley.model.keys import DETERRENT, Key, Limit, Values, rows_of
from tinsley.model.nodes import PriorFactor
from tinsley.model.parameters import JointPrior
from tinsley.model.speeds import Block, kept_layout, speed_blocks

# Codes that cannot return −inf write −1e30 or less for a forbidden point.
FORBIDDEN = -1e30
_ADVICE = (
    "If such points are impossible, exclude them with a prior or a cut, "
    "or return -inf or raise tinsley.Unphysical there."
)


class Target(Protocol):
    """Points are rows of an array with one column for each of `prior.names`."""

    prior: JointPrior
    traits: Traits
    limits: tuple[Limit, ...]
    blocks: tuple[Block, ...]

    def evaluate(self, x: Floats, reuse: Evaluation | None = None) -> Evaluation:
        """The prior, the likelihoods and the derived values at each row.

        With `reuse`, an evaluation of as many allowed points, the result keeps the nodes' outputs;
        and if `reuse` has kept them too, a step that no changed column reaches is not run again.
        """


class GraphTarget:
    """Runs a graph's steps on a batch, dropping each point as soon as it has zero probability."""

    def __init__(self, graph: Graph, derived: tuple[str, ...]) -> None:
        self.graph = graph
        self.prior = JointPrior(graph.free)
        self.traits = combined(step.traits for step in graph.steps)
        self.likelihoods = tuple(step for step in graph.steps if isinstance(step, Likelihood))
        self.derived = (*derived, *(name for part in self.likelihoods for name in part.amplitudes))
        nodes = [step for step in graph.steps if isinstance(step, Node)]
        self.limits = tuple(dict.fromkeys(limit for node in nodes for limit in node.limits))
        self.fixed: dict[Key, Array] = {f.name: np.array([f.value]) for f in graph.fixed}
        self.blocks = speed_blocks(graph, self.prior.names)
        factors = [k for k, step in enumerate(graph.steps) if isinstance(step, PriorFactor)]
        self._last_factor = max(factors, default=0)
        self._layout = kept_layout(graph)
        self._width = max(
            (s.stop for part in self._layout.values() for s in part.values()), default=0
        )

    @property
    def has_soft_factors(self) -> bool:
        """Whether a factor other than a cut shapes the prior."""
        return any(type(step) is PriorFactor for step in self.graph.steps)

    def evaluate(self, x: Floats, reuse: Evaluation | None = None) -> Evaluation:
        return self.run(x, reuse)[0]

    def values(self, x: Floats) -> Values:
        """Everything that the graph computes, for those rows of x that are allowed."""
        return self.run(x)[1]

    def point(self, named: Mapping[str, float], what: str) -> Floats:
        """The row for a user's values of the free parameters, which the prior must allow."""
        names = self.prior.names
        for name in named.keys() - {*names, *self.derived}:
            raise InputError(f"'{name}' is not a free parameter.{suggestion(name, names)}")
        if missing := [name for name in names if name not in named]:
            raise InputError(f"{what} needs a value of {', '.join(missing)}.")
        x = finite_floats([named[name] for name in names], what)
        if self.evaluate(x[None]).log_posterior[0] == -np.inf:
            raise InputError(f"{what} is outside the prior, or unphysical.")
        return x

    def recovered(
        self, samples: Mapping[str, Floats], rng: np.random.Generator | None = None
    ) -> dict[str, Floats]:
        """The samples, with draws of the amplitudes that were integrated out; or their peaks."""
        found = [part.recover(samples, rng) for part in self.likelihoods]
        return dict(samples) | {name: column for part in found for name, column in part.items()}

    def run(self, x: Floats, reuse: Evaluation | None = None) -> tuple[Evaluation, Values]:
        """The results of both `evaluate` and `values`."""
        count, unchanged = len(x), self._unchanged(x, reuse)
        with np.errstate(all="ignore"):
            result = Evaluation(
                x=x,
                log_prior=self.prior.log_density(x),
                log_likelihoods=np.full((len(self.likelihoods), count), -np.inf).T,
                derived=np.full((len(self.derived), count), np.nan).T,
                limits=np.zeros((len(self.limits), count), dtype=bool).T,
                kept=np.zeros((count, 0 if reuse is None else self._width)),
            )
            batch = _Batch(self.prior, x, self.prior.values(x) | self.fixed)
            batch.drop(~(result.log_prior > -np.inf))
            for position, step in enumerate(self.graph.steps):
                if not len(batch.rows):
                    return result, batch.values
                if reuse is not None and step in unchanged:
                    self._reuse(step, batch, result, reuse)
                elif isinstance(step, Node):
                    before = batch.rows
                    self._run_node(step, batch, result, position < self.graph.essential)
                    if position < self._last_factor:  # a point that it cannot judge fails it
                        result.log_prior[np.setdiff1d(before, batch.rows, True)] = -np.inf
                elif isinstance(step, PriorFactor):
                    term = batch.log_term(step, batch.call(step, step.log_factor))
                    result.log_prior[batch.rows] += term
                    batch.drop(term == -np.inf)
                elif isinstance(step, Likelihood):
                    column = result.log_likelihoods[:, self.likelihoods.index(step)]
                    term, amplitudes = batch.call(step, step.solve)
                    if DETERRENT in batch.values:
                        term = term - batch.values.pop(DETERRENT)
                    term = column[batch.rows] = batch.log_term(step, term)
                    batch.values |= amplitudes
                    batch.drop(term == -np.inf)
        if len(batch.rows):
            for column, name in zip(result.derived.T, self.derived, strict=True):
                column[batch.rows] = batch.values[name]
            for outputs in self._layout.values() if reuse is not None else ():
                for need, columns in outputs.items():
                    value = batch.values[need]
                    result.kept[batch.rows, columns] = value.reshape(len(value), -1)
        return result, batch.values

    def _unchanged(self, x: Floats, reuse: Evaluation | None) -> set[Component]:
        if reuse is None or reuse.kept.shape[1] != self._width:
            return set()
        changed = {self.prior.names[i] for i in np.flatnonzero((x != reuse.x).any(axis=0))}
        steps = (step for step in self.graph.steps if not isinstance(step, PriorFactor))
        return {step for step in steps if not self.graph.reach[step] & changed}

    def _reuse(self, step: Component, batch: "_Batch", result: Evaluation, old: Evaluation) -> None:
        rows = batch.rows
        if isinstance(step, Likelihood):
            column = self.likelihoods.index(step)
            result.log_likelihoods[rows, column] = old.log_likelihoods[rows, column]
            for name in step.amplitudes:
                batch.values[name] = old.derived[rows, self.derived.index(name)]
        elif isinstance(step, Node):
            for need, columns in self._layout[step].items():
                batch.values[need] = old.kept[
                    rows, columns.start if isinstance(need, str) else columns
                ]
            for column in map(self.limits.index, step.limits):
                result.limits[rows, column] |= old.limits[rows, column]

    def _run_node(self, node: Node, batch: "_Batch", result: Evaluation, essential: bool) -> None:
        outputs = dict(batch.call(node, node))
        unphysical = np.zeros(len(batch.rows), dtype=bool)
        for limit in node.limits:
            past = outputs.pop(limit)
            if past.any():
                past = np.broadcast_to(past, unphysical.shape)
                result.limits[batch.rows[past], self.limits.index(limit)] = True
                unphysical |= past & limit.unphysical
        if not essential:
            # A value that is only reported must not change the posterior: it becomes NaN instead.
            batch.values |= {k: np.where(unphysical, np.nan, v.T).T for k, v in outputs.items()}
            return
        for output in outputs.values():
            missing = np.isnan(output)
            if missing.any():
                batch.refuse(node, missing.reshape(len(output), -1).any(axis=1) & ~unphysical)
        batch.values |= outputs
        batch.drop(unphysical)


class _Batch:
    """The points that are still allowed, with the values computed for them so far."""

    def __init__(self, prior: JointPrior, x: Floats, values: dict[Key, Array]) -> None:
        self._prior, self._x = prior, x
        self.rows: Indices = np.arange(len(x))
        self.values = values

    def drop(self, gone: Mask) -> None:
        if gone.any():
            keep = np.flatnonzero(~np.broadcast_to(gone, self.rows.shape))
            count = len(self.rows)
            self.values = {
                # Through the transpose, a table keeps its points next to each other in memory.
                key: value.T.take(keep, axis=-1).T if len(value) == count else value
                for key, value in self.values.items()
            }
            self.rows = self.rows[keep]

    def call(self, component: Component, method: Callable[[Values], Any]) -> Any:
        try:
            return method(self.values)
        except PointError as failure:
            row, error = failure.row, failure.__cause__
        except Exception as raised:
            # A user's function fails only by a PointError, so these are from what runs its calls.
            ours = isinstance(getattr(component, "formula", None), Function)
            if ours and isinstance(raised, TinsleyError | OSError):
                raise
            row, error = self._first_failure(method), raised
        if isinstance(error, WorkerLost):
            advice = (
                "If it is only slow, set a timeout. To give such points zero probability, set "
                "on_crash to reject."
            )
            raise self._error(component, f"failed: {error}", row, advice) from error
        raise self._error(component, f"raised {type(error).__name__}: {error}", row) from error

    def _first_failure(self, method: Callable[[Values], Any]) -> int | None:
        for row in range(len(self.rows)):
            try:
                method(rows_of(self.values, slice(row, row + 1)))
            except Exception:
                return row
        return None

    def log_term(self, component: Component, term: Floats) -> Floats:
        if not (term < np.inf).all():
            self.refuse(component, np.isnan(term))
            self.refuse(component, term == np.inf, "+inf")
        return np.where(term <= FORBIDDEN, -np.inf, term)

    def refuse(self, component: Component, bad: Mask, what: str = "NaN") -> None:
        if bad.any():
            raise self._error(component, f"gave {what}", int(bad.argmax()))

    def _error(
        self, component: Component, event: str, row: int | None, advice: str = _ADVICE
    ) -> EvaluationError:
        kind = "likelihood " if isinstance(component, Likelihood) else ""
        if row is None:
            return EvaluationError(f"{kind}'{component.name}' {event}.")
        point = self._prior.values(self._x[self.rows[row]][None])
        where = ", ".join(f"{name} = {float(point[name][0])!r}" for name in self._prior.names)
        return EvaluationError(f"{kind}'{component.name}' {event}\n  at {where}\n{advice}")
