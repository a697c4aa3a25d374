"""The No-U-Turn sampler of BlackJAX, for models that JAX can differentiate."""

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import blackjax
import jax
import numpy as np

from tinsley.arrays import Array, Floats
from tinsley.model.evaluation import Evaluation
from tinsley.model.target import Target
from tinsley.model.tracing import TracedTarget
from tinsley.posterior.posterior import Estimate
from tinsley.samplers import unbounded
from tinsley.samplers.base import Draws, Progress, TooEarly
from tinsley.samplers.bridge import bridge_evidence
from tinsley.samplers.climbing import Peaks
from tinsley.samplers.mixing import Mixing, blocks_of
from tinsley.samplers.pilot import Pilot, run_pilot
from tinsley.samplers.proposals.proposal import Map, forward
from tinsley.samplers.search import search_prior

CHAINS = 8
_PILOT_UP_TO = 20  # parameters
_WARM_UP, _CHUNK = 600, 100
_ACCEPTANCE = 0.9
_PATIENCE = 10  # draws for each effective sample asked for
_LARGEST_TRACE = 25_000_000  # numbers
_DIVERGENT_SHARE = 0.001


@dataclass(eq=False)
class State:
    """The chains as BlackJAX holds them, their tuning and their record."""

    names: tuple[str, ...]
    pilot: Pilot | None
    prior_draws: Evaluation
    maps: tuple[Map, ...]
    positions: Floats
    goal: int
    tuning: dict[str, Floats] | None = None
    visited: list[Evaluation] = field(default_factory=list)
    gradients: int = 0
    divergences: int = 0
    mixing: Mixing | None = None
    log_evidence: Estimate | None = None


@dataclass(eq=False)
class Nuts:
    """The target that it is given must wrap `traced`. `max_calls` counts gradients."""

    traced: TracedTarget
    ess: float
    max_calls: int | None = None
    _advance: Callable[..., Any] | None = None

    def start(self, target: Target, rng: np.random.Generator) -> State:
        size, pilot = len(target.prior.names), None
        if size <= _PILOT_UP_TO:
            pilot = run_pilot(target, rng, self.max_calls)
            prior_draws, starts = pilot.draws.prior_draws, pilot.dispersed(CHAINS, rng)
            maps = unbounded.from_posterior(
                pilot.draws.points.x.T, pilot.draws.weights, target.prior.bounds
            )
        else:
            prior_draws, allowed, _ = search_prior(target, rng, 1000, CHAINS, 100_000)
            starts = allowed.x[np.resize(np.argsort(-allowed.log_posterior), CHAINS)]
            maps = unbounded.from_prior(prior_draws.x.T, target.prior.bounds)
        goal = _CHUNK * math.ceil(0.7 * self.ess / CHAINS / _CHUNK)
        return State(
            target.prior.names, pilot, prior_draws, maps, forward(maps, starts.T)[0].T, goal
        )

    def step(
        self, state: State, target: Target, rng: np.random.Generator
    ) -> tuple[State, Progress]:
        keys = jax.random.split(jax.random.key(int(rng.integers(2**32))), CHAINS)
        if state.tuning is None:
            positions, tuning, gradients = self._warm_up(state.maps)(keys, state.positions)
            state.positions, state.tuning = np.array(positions), jax.tree.map(np.array, tuning)
            state.gradients += int(gradients.sum())
            return state, Progress("sampling")
        self._advance = self._advance or self._sampling(state.maps)
        positions, x, gradients, divergent = self._advance(keys, state.positions, state.tuning)
        state.positions = np.array(positions)
        state.visited.append(
            target.evaluate(np.array(x).swapaxes(0, 1).reshape(-1, len(state.names)))
        )
        state.gradients += int(gradients.sum())
        state.divergences += int(divergent.sum())

        steps = _CHUNK * len(state.visited)
        most = min(_PATIENCE * max(self.ess, 1000), _LARGEST_TRACE / len(state.names)) / CHAINS
        spent = steps >= most or state.gradients >= (self.max_calls or math.inf)
        if steps < state.goal and not spent:
            activity = f"sampling, step {steps:,} of about {state.goal:,}"
            return state, Progress(activity, calls_left=(state.goal - steps) * CHAINS)
        points = Evaluation.join(state.visited)
        rows = np.arange(len(points)).reshape(steps, CHAINS).T
        mixing = state.mixing = Mixing.of(state.names, points.x[rows], multivariate=False)
        shortfall = mixing.shortfall(self.ess)
        if shortfall > 1 and not spent and not (mixing.apart and steps >= 1000):
            state.goal = math.ceil(steps * min(1.05 * shortfall, 3))
            return state, Progress(f"sampling, ESS {mixing.bulk.min():.0f} of {self.ess:.0f}")
        if not mixing.frozen:
            chains = points.x[rows], points.log_posterior[rows]
            with np.errstate(all="ignore"):
                state.log_evidence = bridge_evidence(target, *chains, mixing.bulk.min(), rng)
        return state, Progress("finished", done=True)

    def _log_density(self, maps: tuple[Map, ...]) -> Callable[[Array], Array]:
        def log_density(u: Array) -> Array:
            x, log_slope = unbounded.place(maps, u)
            return self.traced.log_posterior(x) + log_slope

        return log_density

    def _warm_up(self, maps: tuple[Map, ...]) -> Callable[..., Any]:
        adaptation = blackjax.window_adaptation(
            blackjax.nuts,
            self._log_density(maps),
            target_acceptance_rate=_ACCEPTANCE,
            adaptation_info_fn=lambda _, info, __: info.num_integration_steps,
        )

        def warm_up(key: Array, position: Array) -> tuple[Array, dict[str, Array], Array]:
            (last, tuning), gradients = adaptation.run(key, position, _WARM_UP)
            return last.position, tuning, gradients

        return jax.jit(jax.vmap(warm_up))

    def _sampling(self, maps: tuple[Map, ...]) -> Callable[..., Any]:
        def advance(key: Array, position: Array, tuning: dict[str, Array]) -> tuple[Array, ...]:
            kernel = blackjax.nuts(self._log_density(maps), **tuning)

            def step(chain: Any, key: Array) -> tuple[Any, tuple[Array, ...]]:
                chain, info = kernel.step(key, chain)
                return chain, (
                    unbounded.place(maps, chain.position)[0],
                    info.num_integration_steps,
                    info.is_divergent,
                )

            last, record = jax.lax.scan(step, kernel.init(position), jax.random.split(key, _CHUNK))
            return last.position, *record

        return jax.jit(jax.vmap(advance))

    def finish(self, state: State) -> Draws:
        if not state.visited:
            raise TooEarly
        points = Evaluation.join(state.visited)
        steps = len(points) // CHAINS
        order = np.arange(len(points)).reshape(steps, CHAINS).T.ravel()
        chains = points.x[order].reshape(CHAINS, steps, -1)
        state.mixing = state.mixing or Mixing.of(state.names, chains, multivariate=False)
        problems = state.mixing.problems(self.ess)
        if state.divergences > _DIVERGENT_SHARE * len(points):
            problems.append(
                f"{state.divergences} of {len(points)} trajectories diverged: the posterior has a "
                "funnel, a cut or a NaN that they cannot follow. Write a hierarchical model in "
                "non-centred form, or use the method auto."
            )
        if state.pilot and state.log_evidence and not problems:
            problems = state.pilot.objections(state.log_evidence)
        peaks: Peaks | None = state.pilot.draws.peaks if state.pilot else None
        return Draws(
            points=points[order],
            weights=np.full(len(points), 1 / len(points)),
            weight_kind="equal",
            effective_samples=float(state.mixing.bulk.min()),
            log_evidence=state.log_evidence,
            problems=tuple(problems),
            prior_draws=state.prior_draws,
            peaks=peaks,
            chains=order % CHAINS,
            blocks=blocks_of(order % CHAINS, order // CHAINS, CHAINS, steps),
            unseen_calls=state.gradients,
            diagnostics=state.mixing.diagnostics()
            | {"chains": CHAINS, "steps": steps, "divergences": state.divergences},
        )
