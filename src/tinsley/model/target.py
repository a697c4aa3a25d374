"""A model as a function of an array of points: all that a sampler sees of it."""

from collections.abc import Callable
from typing import Any, Protocol

import numpy as np

from tinsley.arrays import Array, Floats, Indices, Mask
from tinsley.errors import EvaluationError
from tinsley.model.components import Component, Likelihood, Node, Traits, combined
from tinsley.model.evaluation import Evaluation
from tinsley.model.functions import PointError
from tinsley.model.graph import Graph
from tinsley.model.keys import Key, Limit, Values
from tinsley.model.nodes import PriorFactor
from tinsley.model.parameters import JointPrior

# Codes that cannot return −inf write −1e30 or less for a forbidden point.
FORBIDDEN = -1e30


class Target(Protocol):
    """Points are rows of an array with one column for each of `prior.names`."""

    prior: JointPrior
    traits: Traits
    limits: tuple[Limit, ...]

    def evaluate(self, x: Floats) -> Evaluation:
        """The prior, the likelihoods and the derived values at each row."""


class GraphTarget:
    """Runs a graph's steps on a batch, dropping each point as soon as it has zero probability."""

    def __init__(self, graph: Graph, derived: tuple[str, ...]) -> None:
        self.graph = graph
        self.derived = derived
        self.prior = JointPrior(graph.free)
        self.traits = combined(step.traits for step in graph.steps)
        self.likelihoods = tuple(step for step in graph.steps if isinstance(step, Likelihood))
        nodes = [step for step in graph.steps if isinstance(step, Node)]
        self.limits = tuple(dict.fromkeys(limit for node in nodes for limit in node.limits))
        self._fixed: dict[Key, Array] = {f.name: np.array([f.value]) for f in graph.fixed}

    def evaluate(self, x: Floats) -> Evaluation:
        return self._run(x)[0]

    def values(self, x: Floats) -> Values:
        """Everything that the graph computes, for those rows of x that are allowed."""
        return self._run(x)[1]

    def _run(self, x: Floats) -> tuple[Evaluation, Values]:
        count = len(x)
        with np.errstate(all="ignore"):
            result = Evaluation(
                x=x,
                log_prior=self.prior.log_density(x),
                log_likelihoods=np.full((len(self.likelihoods), count), -np.inf).T,
                derived=np.full((len(self.derived), count), np.nan).T,
                limits=np.zeros((len(self.limits), count), dtype=bool).T,
            )
            batch = _Batch(self.prior, x, self.prior.values(x) | self._fixed)
            batch.drop(~(result.log_prior > -np.inf))
            for position, step in enumerate(self.graph.steps):
                if not len(batch.rows):
                    return result, batch.values
                if isinstance(step, Node):
                    self._run_node(step, batch, result, position < self.graph.essential)
                elif isinstance(step, PriorFactor):
                    term = batch.log_term(step, step.log_factor)
                    result.log_prior[batch.rows] += term
                    batch.drop(term == -np.inf)
                elif isinstance(step, Likelihood):
                    column = result.log_likelihoods[:, self.likelihoods.index(step)]
                    term = column[batch.rows] = batch.log_term(step, step.log_likelihood)
                    batch.drop(term == -np.inf)
        if len(batch.rows):
            for column, name in zip(result.derived.T, self.derived, strict=True):
                column[batch.rows] = batch.values[name]
        return result, batch.values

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
                if not isinstance(key, Limit)
            }
            self.rows = self.rows[keep]

    def call(self, component: Component, method: Callable[[Values], Any]) -> Any:
        try:
            return method(self.values)
        except PointError as failure:
            row, error = failure.row, failure.__cause__
        except Exception as raised:
            row, error = self._first_failure(method), raised
        raise self._error(component, f"raised {type(error).__name__}: {error}", row) from error

    def _first_failure(self, method: Callable[[Values], Any]) -> int | None:
        for row in range(len(self.rows)):
            try:
                method({k: v[row : row + 1] if len(v) > 1 else v for k, v in self.values.items()})
            except Exception:
                return row
        return None

    def log_term(self, component: Component, method: Callable[[Values], Array]) -> Floats:
        term = self.call(component, method)
        if not (term < np.inf).all():
            self.refuse(component, np.isnan(term))
            self.refuse(component, term == np.inf, "+inf")
        return np.where(term <= FORBIDDEN, -np.inf, term)

    def refuse(self, component: Component, bad: Mask, what: str = "NaN") -> None:
        if bad.any():
            raise self._error(component, f"gave {what}", int(bad.argmax()))

    def _error(self, component: Component, event: str, row: int | None) -> EvaluationError:
        kind = "likelihood " if isinstance(component, Likelihood) else ""
        if row is None:
            return EvaluationError(f"{kind}'{component.name}' {event}.")
        point = self._prior.values(self._x[self.rows[row]][None])
        where = ", ".join(f"{name} = {float(value[0])!r}" for name, value in point.items())
        return EvaluationError(
            f"{kind}'{component.name}' {event}\n  at {where}\n"
            "If such points are impossible, exclude them with a prior or a cut, "
            "or return -inf or raise tinsley.Unphysical there."
        )
