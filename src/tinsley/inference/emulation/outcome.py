"""An emulated run's two ends: the loop for some settings, and what its posterior keeps of it."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from typing import Any

from tinsley.inference.emulation import stored
from tinsley.inference.emulation.bench import Bench
from tinsley.inference.emulation.loop import Emulation, State
from tinsley.inference.emulation.slow import SlowPart
from tinsley.inference.findings import absurd_chi2
from tinsley.inference.resuming.identity import stopping_rule
from tinsley.inference.settings import Settings
from tinsley.model.model import Model
from tinsley.model.target import Target
from tinsley.posterior.posterior import Posterior
from tinsley.samplers.base import Sampler


def emulation_of(
    model: Model,
    parts: Sequence[SlowPart],
    sampler: Sampler[Any],
    settings: Settings,
    reuse: Sequence[Posterior],
    running: Callable[[Target], Target],
) -> Emulation:
    """The loop around this sampler."""
    return Emulation(
        Bench(model, parts, running),
        sampler,
        [stored.reusable(part, reuse) for part in parts],
        settings.tolerance,
        settings.max_slow_calls,
        settings.ess * (settings.emulate == "corrected"),
        stopping_rule(asdict(settings)),
    )


def with_outcome(posterior: Posterior, loop: Emulation, state: State, model: Model) -> Posterior:
    """With the true calls, the emulators and the result of their test."""
    assert state.verdict
    test = {name: value for name, value in asdict(state.verdict).items() if name != "faults"}
    parts = {part.component.name: part.identity for part in loop.bench.parts}
    problems = list(posterior.record.problems)
    if any("absurdly high" in text for text in absurd_chi2(model, posterior.best_fit, 0)):
        problems.append(
            "The fit is so poor that the search may have ended on a lesser peak. Narrow the priors "
            "to where you expect the posterior, or set emulate to off."
        )
    record = replace(
        posterior.record,
        problems=problems,
        slow_theory_calls=state.true_calls,
        emulation={"parts": parts, "tolerance": loop.tolerance, "rounds": state.rounds, **test},
    )
    return replace(
        posterior,
        record=record,
        slow=stored.as_arrays(loop.bench.parts, state.notebook.calls, state.emulators),
    )
