"""One run from start to end: its random numbers, its counts, and when it saves or stops."""

import copy
import math
import threading
import time
from collections.abc import Sequence
from contextlib import ExitStack, closing, nullcontext, suppress
from dataclasses import asdict, dataclass, field, replace
from typing import Any

import numpy as np

from tinsley.errors import Stopped
from tinsley.inference import assembly
from tinsley.inference.best_fit import AGREEMENT, best_fit_at, find_best_fit
from tinsley.inference.effective_prior import EffectivePrior, effective_prior
from tinsley.inference.emulation.slow import slow_parts
from tinsley.inference.executors import Executor
from tinsley.inference.methods import prepare
from tinsley.inference.parallel.dispatch import POOL, Dispatcher, working
from tinsley.inference.progress import Reporter
from tinsley.inference.resuming.checkpoint import Checkpoint, Saved
from tinsley.inference.resuming.identity import stopping_rule
from tinsley.inference.settings import Settings
from tinsley.inference.threads import single_threaded
from tinsley.model.components import SLOW
from tinsley.model.evaluation import Evaluation
from tinsley.model.model import Model
from tinsley.model.target import Target
from tinsley.posterior.posterior import BestFit, Estimate, Posterior, Record
from tinsley.samplers.base import Draws, Sampler, TooEarly
from tinsley.samplers.driver import steps

GRACE = 3.0
"""Seconds that a step gets to end, once the run is to stop."""

UNFINISHED = "The run has not finished. If it has stopped, the same command resumes it."


@dataclass(frozen=True)
class Circumstances:
    """How a run is made. Only `hurried` and `reuse` bear on its result."""

    progress: bool = True
    hurried: bool = False
    reuse: Sequence[Posterior] = ()
    checkpoint: Checkpoint | None = None
    deadline: float = math.inf
    """By time.monotonic."""
    stop: threading.Event = field(default_factory=threading.Event)


class Run:
    def __init__(self, model: Model, settings: Settings, circumstances: Circumstances) -> None:
        self._model, self._target, self._how = model, model.free_target(), circumstances
        self._checkpoint, self._saved = circumstances.checkpoint, None
        self._started = time.monotonic()
        self._deadline = circumstances.deadline
        if self._checkpoint:
            settings, self._saved = self._checkpoint.begin(model, settings)
        if settings.seed is None:
            settings = replace(settings, seed=int(np.random.default_rng().integers(2**31)))
        self._settings, self._rule = settings, stopping_rule(asdict(settings))
        # Separate streams, so that a change to one stage leaves the others' numbers as they were.
        self._streams = np.random.default_rng(settings.seed).spawn(5)
        self._reporter = Reporter(circumstances.progress)
        self._calls = self._in_chunk = 0
        self._emulation: Any = None

    def posterior(self) -> Posterior:
        settings, checkpoint = self._settings, self._checkpoint
        guarded = settings.timeout or settings.on_crash == "reject"
        with ExitStack() as stack:
            stack.enter_context(closing(self._reporter))
            stack.enter_context(working(1 if guarded and not POOL.get() else None))
            self._own_threads = stack.enter_context(single_threaded())
            self._dispatcher = Dispatcher(
                checkpoint.journal if checkpoint else None,
                self._tick,
                settings.timeout,
                settings.on_crash == "reject",
            )
            stack.enter_context(self._dispatcher.in_charge())
            try:
                return self._finished(*self._sampled())
            except BaseException:
                if checkpoint:
                    with suppress(OSError):  # the first fault is the one to tell
                        checkpoint.leave()
                raise

    def _running(self, target: Target) -> Executor:
        threads = self._own_threads if target.traits.external else nullcontext

        def count(chunk: Evaluation) -> None:
            self._calls += int(np.count_nonzero(chunk.log_prior > -np.inf))
            self._in_chunk = 0
            self._keep_probe(chunk)  # the first calls are true ones, even in an emulated run
            self._tick(0)

        return Executor(target, count, threads)

    def _keep_probe(self, chunk: Evaluation) -> None:
        if (
            self._checkpoint
            and "probe" not in self._checkpoint.job
            and (chunk.log_posterior > -np.inf).any()
        ):
            row, names = (
                chunk.log_posterior.argmax(),
                [part.name for part in self._target.likelihoods],
            )
            values = dict(zip(names, chunk.log_likelihoods[row].tolist(), strict=True))
            self._checkpoint.job["probe"] = {"x": chunk.x[row].tolist(), "values": values}

    def _overdue(self) -> float:
        if self._how.stop.is_set():
            self._deadline = min(self._deadline, time.monotonic())
        return time.monotonic() - self._deadline

    def _tick(self, calls: int) -> None:
        """`calls` is how far some function has got through the chunk at hand."""
        self._in_chunk = max(self._in_chunk, calls)
        self._reporter(self._calls + self._in_chunk)
        late = self._overdue() > GRACE
        if self._checkpoint and self._checkpoint.job:
            self._checkpoint.flush(now=late)
        if late:
            raise Stopped

    def _sampler(self) -> tuple[Sampler[Any], Target]:
        settings, checkpoint = self._settings, self._checkpoint
        sampler, runnable = prepare(settings, self._target, self._how.hurried)
        wanted = settings.emulate != "off" and settings.method != "nuts"
        earlier = checkpoint.job.get("slow") if checkpoint else None
        parts = slow_parts(self._model, settings.emulate != "auto", earlier) if wanted else []
        self._dispatcher.rejected = 0
        if checkpoint:
            checkpoint.describe(self._model, settings, slow=[part.component.name for part in parts])
        if parts:
            from tinsley.inference.emulation.outcome import emulation_of

            sampler = self._emulation = emulation_of(
                self._model, parts, sampler, settings, self._how.reuse, self._running
            )
        return sampler, self._running(runnable)

    def _sampled(self) -> tuple[Sampler[Any], Any, Target]:
        (sampler, target), rng, saved = self._sampler(), self._streams[0], self._saved
        if saved:
            rng.bit_generator.state, self._calls = saved.generator, saved.calls
            self._dispatcher.rejected = saved.rejected
            if saved.done and saved.rule == self._rule:
                return sampler, saved.state, target
        for state, progress in steps(sampler, target, rng, saved and saved.state):
            self._reporter.announce(progress.activity, progress.calls_left, self._calls)
            stopping = self._overdue() >= 0 and not progress.done
            if self._checkpoint:
                now = Saved(
                    state,
                    dict(rng.bit_generator.state),
                    self._calls,
                    self._dispatcher.rejected,
                    progress.done,
                    self._rule,
                )
                self._checkpoint.save(now, lambda: self._provisional(sampler, state), stopping)  # noqa: B023
            if stopping:
                raise Stopped
        return sampler, state, target

    def _finished(self, sampler: Sampler[Any], state: Any, executor: Target) -> Posterior:
        model, target, streams = self._model, self._target, self._streams
        draws, fast = sampler.finish(state), model
        if self._emulation:
            fast = self._emulation.model(state)
            executor = self._running(fast.target())
        self._reporter.announce("finding the best fit")
        (peak, spread), true = find_best_fit(executor, draws, streams[1]), target
        if self._emulation:
            true = self._emulation.bench.exact(state.notebook)
            peak = self._emulation.best(state, peak)
        best_fit = best_fit_at(true, peak, spread)
        self._reporter.announce("normalising the prior")
        prior = effective_prior(fast, streams[2], lambda _: self._tick(0))
        record = assembly.record_of(fast, draws, best_fit, self._settings, self._calls, streams[3])
        record.problems.extend(prior.problems)
        if best_fit.spread > AGREEMENT:
            record.warnings.append(
                f"Searches for the best fit disagree by {best_fit.spread:.2g} in χ²."
            )
        if rejected := self._dispatcher.rejected:
            record.diagnostics["rejected_crashes"] = rejected
            record.warnings.append(
                f"{rejected:,} points crashed or hung, and were given zero probability."
            )
        if target.traits.cost >= SLOW:
            record = replace(record, slow_theory_calls=self._calls)
        posterior = self._assembled(draws, prior, best_fit, record, streams[4])
        if self._emulation:
            from tinsley.inference.emulation.outcome import with_outcome

            return with_outcome(posterior, self._emulation, state, fast)
        return posterior

    def _assembled(
        self,
        draws: Draws,
        prior: EffectivePrior,
        best: BestFit,
        record: Record,
        rng: np.random.Generator,
    ) -> Posterior:
        provenance = assembly.provenance_of(
            self._model, self._settings, time.monotonic() - self._started
        )
        posterior = assembly.posterior_from(
            self._model, self._target, draws, prior, best, record, provenance
        )
        return replace(posterior, samples=self._target.recovered(posterior.samples, rng))

    def _provisional(self, sampler: Sampler[Any], state: Any) -> Posterior | None:
        """What the run has so far. It makes no call, and changes nothing."""
        try:
            with np.errstate(all="ignore"):
                draws = replace(sampler.finish(copy.copy(state)), log_evidence=None)
        except TooEarly:
            return None
        top, target = draws.points[np.argsort(-draws.points.log_posterior)[:1]], self._target
        named = dict(
            zip(
                (*target.prior.names, *target.derived),
                np.hstack([top.x, top.derived]).T,
                strict=True,
            )
        )
        best = BestFit(
            {name: float(value[0]) for name, value in target.recovered(named).items()},
            {part.name: math.nan for part in target.likelihoods},
            math.inf,
        )
        record = Record(
            self._settings.method,
            self._settings.seed,
            draws.effective_samples,
            self._calls,
            [UNFINISHED],
            [],
            [],
            {},
        )
        prior = EffectivePrior(Estimate(0.0, 0.0), {})
        posterior = self._assembled(draws, prior, best, record, np.random.default_rng(0))
        return replace(posterior, provenance={**posterior.provenance, "finished": None})
