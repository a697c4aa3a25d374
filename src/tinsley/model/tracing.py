"""A model's graph compiled by JAX. The nodes are the same ones that run under NumPy."""

from typing import Any

import jax
import jax.numpy as jnp
import numpy as np

from tinsley.arrays import Array, Floats
from tinsley.errors import InputError
from tinsley.model.components import Likelihood, Node, Traits
from tinsley.model.evaluation import Evaluation
from tinsley.model.functions import PointError
from tinsley.model.nodes import PriorFactor
from tinsley.model.target import FORBIDDEN, GraphTarget

_BATCH = 256  # every batch is padded to a multiple, so that there is one program to compile


class TracedTarget:
    """Nothing can be dropped from a compiled batch, so forbidden points are masked instead."""

    def __init__(self, target: GraphTarget) -> None:
        # Single precision is coarser than the data: θ* alone is measured to a part in 4,000.
        jax.config.update("jax_enable_x64", True)
        self._target = target
        self.prior, self.limits, self.blocks = target.prior, target.limits, target.blocks[:1]
        self.traits = Traits(True, target.traits.external, width=target.traits.width)
        self._compiled = jax.jit(jax.vmap(self._point))
        self._doing = "a prior"
        try:
            jax.eval_shape(jax.grad(self.log_posterior), jnp.zeros(len(self.prior.names)))
        except (TypeError, PointError) as error:
            cause = error.__cause__ if isinstance(error, PointError) else error
            reason = str(cause).partition("\n")[0]
            raise InputError(
                f"the method nuts needs a model that JAX can differentiate, but {self._doing} "
                f"raised {type(cause).__name__}: {reason} Write functions with "
                "jax.numpy and no 'if' on a parameter, and use the built-in priors.",
                about="method",
            ) from cause

    def _point(self, x: Array) -> tuple[Array, Array, Array, Array]:
        """The fields of an evaluation, for one point."""
        graph, self._doing = self._target.graph, "a prior"
        log_prior = self.prior.log_density(x[None])[0]
        values = self.prior.values(x[None]) | self._target.fixed
        alive, terms, past = log_prior > -jnp.inf, [], dict.fromkeys(self.limits, jnp.array(False))
        for position, step in enumerate(graph.steps):
            self._doing = f"'{step.name}'"
            if isinstance(step, Node):
                outputs: dict[Any, Array] = dict(step(values))
                for limit in step.limits:
                    past[limit] |= alive & outputs.pop(limit)[0]
                    if limit.unphysical and position < graph.essential:
                        alive &= ~past[limit]
                values |= outputs
            elif isinstance(step, PriorFactor):
                log_prior += jnp.where(alive, _log_term(step.log_factor(values)), 0.0)
                alive &= log_prior != -jnp.inf
            elif isinstance(step, Likelihood):
                term, amplitudes = step.solve(values)
                values.update(amplitudes.items())
                terms.append(jnp.where(alive, _log_term(term), -jnp.inf))
                alive &= terms[-1] != -jnp.inf
        derived = jnp.array([values[name][0] for name in self._target.derived])
        return log_prior, jnp.array(terms), derived, jnp.array(list(past.values()), dtype=bool)

    def log_posterior(self, x: Array) -> Array:
        """ln (prior × likelihood) at one point, for JAX to differentiate."""
        log_prior, terms, _, _ = self._point(x)
        return log_prior + terms.sum()

    def evaluate(self, x: Floats, reuse: Evaluation | None = None) -> Evaluation:
        padded = np.resize(x, (max(-(-len(x) // _BATCH), 1), _BATCH, x.shape[1]))
        parts = zip(*(self._compiled(part) for part in padded), strict=True)
        log_prior, terms, derived, limits = (np.concatenate(part)[: len(x)] for part in parts)
        result = Evaluation(x, log_prior, terms, derived, limits, np.empty((len(x), 0)))
        bad = ~(result.log_posterior < np.inf)
        # NumPy's run of the graph finds the component at fault, and raises the usual error.
        return self._target.evaluate(x) if bad.any() else result


def _log_term(term: Array) -> Array:
    return jnp.where(term[0] <= FORBIDDEN, -jnp.inf, term[0])
