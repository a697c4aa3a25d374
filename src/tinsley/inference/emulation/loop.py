"""Find the peak, train, freeze, sample and test; and again with more calls, until it passes."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tinsley.arrays import Floats
from tinsley.inference.emulation import peak
from tinsley.inference.emulation.bench import Bench, Notebook, emulated
from tinsley.inference.emulation.emulator import Emulator, Frame
from tinsley.inference.emulation.slow import Calls
from tinsley.inference.emulation.trials import Verdict, spread_out, trial
from tinsley.model.evaluation import Evaluation
from tinsley.model.functions import as_table
from tinsley.model.model import Model
from tinsley.model.target import Target
from tinsley.posterior.posterior import Estimate
from tinsley.samplers.base import Draws, Progress, Sampler, TooEarly
from tinsley.samplers.proposals.affine import fit_whitening
from tinsley.stats.regression import quadratic_terms
from tinsley.stats.weights import effective_size, normalised, resample

_CLOUD, _WIDER = 2000, 1.4
_KEPT_WITHIN = 1.8  # times the cloud's radius
_SMOOTH_ROUNDS, _MOST_ROUNDS = 2, 12
_FIRST_SHARE, _SECOND_SHARE = 1.2, 0.6  # new calls, for each term of a quadratic
_CORRECTED_AT_ONCE = 500


@dataclass(eq=False)
class State:
    notebook: Notebook
    searches: list[peak.Search]
    rule: list[Any]
    emulators: list[Emulator] = field(default_factory=list)
    cloud: Floats | None = None
    """Even draws of the posterior as last known, if the emulators are to be trained on it."""
    inner: Any = None
    draws: Draws | None = None
    verdict: Verdict | None = None
    rounds: int = 0
    to_correct: Draws | None = None
    corrected: list[Evaluation] = field(default_factory=list)

    @property
    def true_calls(self) -> int:
        return self.notebook.count + sum(map(len, self.corrected))


@dataclass(frozen=True, eq=False)
class Emulation:
    """Runs `sampler` on the emulated model. `reused` are other runs' calls of each part.

    With `correct`, so many of the samples are in the end weighted by true calls.
    """

    bench: Bench
    sampler: Sampler[Any]
    reused: Sequence[Calls]
    tolerance: float
    max_calls: int | None
    correct: int
    rule: list[Any]

    def model(self, state: State) -> Model:
        """With the emulators as they stand."""
        return emulated(self.bench.model, self.bench.parts, state.emulators)

    def start(self, target: Target, rng: np.random.Generator) -> State:
        notebook = Notebook([Calls.none() for _ in self.bench.parts], [])
        return State(notebook, peak.starts(self.bench, notebook, rng), self.rule)

    def step(
        self, state: State, target: Target, rng: np.random.Generator
    ) -> tuple[State, Progress]:
        if state.rule != self.rule:  # more is asked, so the samples are not final after all
            state.rule, state.draws, state.verdict = self.rule, None, None
            state.to_correct, state.corrected = None, []
            state.emulators = [replace(each, tested=math.inf) for each in state.emulators]
        with np.errstate(all="ignore"):
            activity = self._advance(state, rng)
        calls = f"{state.true_calls:,} slow calls"
        return state, Progress(f"{activity}, {calls}" if activity else "finished", not activity)

    def _spent(self, state: State) -> bool:
        usual = max(1000, 15 * quadratic_terms(int(self.bench.slow.sum())))
        return state.notebook.count >= (self.max_calls or usual)

    def _advance(self, state: State, rng: np.random.Generator) -> str:
        bench = self.bench
        if search := next((search for search in state.searches if not search.done), None):
            if search.planes is None or not self._spent(state):
                peak.advance(search, bench, state.notebook)
            search.done |= self._spent(state)
            return "finding the peak"
        if not state.emulators:
            self._survey(state, rng)
            return "training the emulator"
        if state.cloud is not None:
            self._train(state, state.cloud, rng, _FIRST_SHARE)
            if not state.rounds:  # a plane misplaces the tails, and the first quadratic shows where
                target = bench.running(bench.fast(state.emulators))
                cloud = peak.surroundings(target, rng.permutation(state.cloud), _CLOUD, rng)
                self._train(state, cloud, rng, _SECOND_SHARE)
            state.inner = self.sampler.start(bench.running(bench.fast(state.emulators)), rng)
            state.cloud, state.draws, state.verdict, state.rounds = (
                None,
                None,
                None,
                state.rounds + 1,
            )
            return "sampling"
        if state.draws is None:
            target = bench.running(bench.fast(state.emulators))
            state.inner, progress = self.sampler.step(state.inner, target, rng)
            state.draws = self.sampler.finish(state.inner) if progress.done else None
            return "testing the emulator" if progress.done else progress.activity
        if state.verdict is None:
            state.verdict, state.emulators, overlooked = trial(
                bench, state.notebook, state.emulators, state.draws, self.tolerance, rng
            )
            if state.verdict.faults and state.rounds < _MOST_ROUNDS and not self._spent(state):
                witnesses = np.resize(
                    overlooked, (_CLOUD // 10 * bool(len(overlooked)), len(bench.slow))
                )
                state.cloud = np.vstack([_cloud(state.draws, rng), witnesses])
                return f"training again, as the error in ln L is {state.verdict.rms_error:.2g}"
        return self._correct(state, state.draws, rng) if self.correct else ""

    def _survey(self, state: State, rng: np.random.Generator) -> None:
        """A first idea of the posterior, around the highest peak."""
        bench, best = self.bench, max(state.searches, key=lambda search: search.height)
        assert best.planes
        state.emulators = best.planes
        factor = np.diag(best.probes) if best.factor is None else best.factor
        x = best.x + rng.standard_normal((5 * _CLOUD, len(best.x))) @ factor.T
        if any(part.bare for part in bench.parts):
            state.cloud = np.vstack([best.x, x[bench.allows(x)][:_CLOUD]])
        else:
            target = bench.running(bench.fast(best.planes))
            state.cloud = peak.surroundings(target, best.x + 0.1 * (x - best.x), _CLOUD, rng)

    def _train(self, state: State, cloud: Floats, rng: np.random.Generator, share: float) -> None:
        bench, notebook = self.bench, state.notebook
        fast, cloud = bench.fast(state.emulators), rng.permutation(cloud)
        cloud, arguments = bench.arguments(fast, cloud)
        frames = [Frame.of(p, arrays) for p, arrays in zip(bench.parts, arguments, strict=True)]
        pairs = zip(frames, arguments, strict=True)
        radii = [
            _KEPT_WITHIN * np.quantile(frame.radii(as_table(arrays)), 0.995)
            for frame, arrays in pairs
        ]

        def usable(k: int) -> Calls:
            calls = frames[k].usable(notebook.calls[k], radii[k], foreign=False)
            calls.extend(frames[k].usable(self.reused[k], radii[k], foreign=True))
            return calls

        k = int(np.argmax([frame.whitening.shape[1] for frame in frames]))
        terms, taken = quadratic_terms(frames[k].whitening.shape[1]), usable(k)
        if state.rounds:
            count = max(terms // 2, len(taken) // 4, 15)
        else:
            others = frames[k].usable(self.reused[k], radii[k] / _KEPT_WITHIN, foreign=True)
            count = math.ceil(share * max(terms - len(others) / 3, 0 if len(others) else 10))
        if count > 0:
            # Half as drawn, and half wider, as far as the prior lets them.
            wider = cloud.mean(axis=0) + _WIDER * (cloud - cloud.mean(axis=0))
            x = np.vstack([wider[bench.allows(wider)][: 4 * count], cloud[-2 * count :]])
            x, offered = bench.arguments(fast, x)
            before = frames[k](taken.inputs) if len(taken) else x[:0]
            bench.truth(notebook, x[spread_out(frames[k](as_table(offered[k])), before, count)])
        state.emulators = [
            Emulator.trained(part, frames[k], calls)
            if len(calls := usable(k))
            else state.emulators[k]
            for k, part in enumerate(bench.parts)
        ]

    def _correct(self, state: State, draws: Draws, rng: np.random.Generator) -> str:
        if state.to_correct is None:
            rows, counts = np.unique(resample(draws.weights, self.correct, rng), return_counts=True)
            blocks, chains = (
                None if own is None else own[rows] for own in (draws.blocks, draws.chains)
            )
            state.to_correct = replace(
                draws,
                points=draws.points[rows],
                weights=counts / self.correct,
                blocks=blocks,
                chains=chains,
            )
        done = sum(map(len, state.corrected))
        if not len(x := state.to_correct.points.x[done : done + _CORRECTED_AT_ONCE]):
            return ""
        target = self.bench.running(
            self.bench.exact(Notebook([Calls.none() for _ in self.bench.parts], []))
        )
        state.corrected.append(target.evaluate(x))
        return f"correcting, {done + len(x):,} of {len(state.to_correct.points):,}"

    def best(self, state: State, x: Floats) -> Floats:
        """The best fit, given the emulators' peak. They round off a kink, which may be the top."""
        assert state.draws and state.verdict
        if state.rounds <= _SMOOTH_ROUNDS or state.verdict.faults:
            return x
        factor = fit_whitening(state.draws.points.x.T, state.draws.weights).factor
        return peak.polish(self.bench, state.notebook, x, factor, state.notebook.count // 6)

    def finish(self, state: State) -> Draws:
        if state.draws is None:
            raise TooEarly
        draws, verdict = state.draws, state.verdict
        faults = verdict.faults if verdict else ("it has not been tested yet",)
        if state.to_correct and sum(map(len, state.corrected)) == len(state.to_correct.points):
            draws = _corrected(state.to_correct, Evaluation.join(state.corrected))
        elif verdict and draws.log_evidence:
            error = math.hypot(draws.log_evidence.error, verdict.log_evidence_shift)
            draws = replace(draws, log_evidence=replace(draws.log_evidence, error=error))
        problems = [
            f"After {state.notebook.count} true calls the emulator fails its test: "
            f"{'; '.join(faults)}. Raise max_slow_calls, or set emulate to off."
        ]
        return replace(draws, problems=(*problems * bool(faults), *draws.problems))


def _cloud(draws: Draws, rng: np.random.Generator) -> Floats:
    return draws.points.x[resample(draws.weights, _CLOUD, rng)]


def _corrected(draws: Draws, true: Evaluation) -> Draws:
    errors = true.log_posterior - draws.points.log_posterior
    weights = normalised(np.log(draws.weights) + errors)
    ratios = np.exp(errors - errors.max())
    mean, size = draws.weights @ ratios, effective_size(weights)
    evidence = draws.log_evidence and Estimate(
        draws.log_evidence.value + math.log(mean) + float(errors.max()),
        math.hypot(draws.log_evidence.error, ratios.std() / mean / size**0.5),
    )
    kept = weights > 0
    return replace(
        draws,
        points=replace(true, limits=draws.points.limits)[kept],
        weights=weights[kept],
        weight_kind="importance",
        effective_samples=1 / (1 / size + 1 / draws.effective_samples),
        log_evidence=evidence,
        blocks=None if draws.blocks is None else draws.blocks[kept],
        chains=None,
        notes=(*draws.notes, "Every sample is weighted by a true call of the slow theory."),
    )
