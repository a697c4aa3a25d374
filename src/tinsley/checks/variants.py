"""A fit under other data or priors: reweighted where the weights allow it, or else run again."""

from collections.abc import Callable, Collection, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np

from tinsley.checks.reweighting import TooFar, changed_model, reweight, reweighted_fit
from tinsley.errors import EvaluationError, InputError
from tinsley.inference.emulation.peak import surroundings
from tinsley.inference.fit import refit
from tinsley.inference.parallel.dispatch import POOL, each
from tinsley.inference.result import Fit, posterior_of, with_emulators
from tinsley.model.components import SLOW, Likelihood
from tinsley.model.model import Model
from tinsley.model.stand_ins import UNTESTED
from tinsley.posterior.posterior import Posterior
from tinsley.stats.priors import LogUniform, Normal, Prior, Uniform
from tinsley.stats.weights import resample

_UNTESTED = "past where the emulator was tested, so it takes a run of its own, with --reuse."


class _Change(NamedTuple):
    add: Callable[[], Sequence[Likelihood]]
    without: Sequence[str]
    priors: Mapping[str, Prior]


def _made(result: Fit | Posterior, change: _Change) -> Posterior | str:
    """The variant, or the reason why there is none."""
    try:
        if isinstance(result, Posterior):
            return reweight(result, change.add(), without=change.without, priors=change.priors)
        model = changed_model(result.model, change.add(), change.without, change.priors)
        try:
            return reweighted_fit(result, model).posterior
        except TooFar:
            if model.target().traits.cost >= SLOW:
                raise
            if _leaves_the_emulator(result.posterior, model):
                return _UNTESTED
            found = refit(result, model, hurried=True).posterior
    except (TooFar, InputError, EvaluationError) as error:
        return " ".join(str(error).split())
    if any(UNTESTED.reason in problem for problem in found.record.problems):
        return _UNTESTED
    return found


def _leaves_the_emulator(posterior: Posterior, model: Model) -> bool:
    """Whether short walks from the samples already show that, which saves a whole fit."""
    target, rng = model.target(), np.random.default_rng(0)
    if UNTESTED not in target.limits or not set(target.prior.names) <= set(posterior.sampled):
        return False
    rows = rng.permutation(resample(posterior.weights, 1000, rng))
    near = np.column_stack([posterior[name][rows] for name in target.prior.names])
    with np.errstate(all="ignore"):
        ends = surroundings(target, near, 500, rng, steps=50)
    return bool(target.evaluate(ends).limits[:, target.limits.index(UNTESTED)].mean() > 0.02)


def _made_in_turn(result: Fit, changes: Sequence[_Change], index: int) -> Posterior | str:
    return _made(result, changes[index])


class Variants:
    """Each is made once. One that cannot be made is None, and is in `left_out` by its reason."""

    def __init__(
        self, result: Fit | Posterior, announce: Callable[[str], None] = lambda what: None
    ) -> None:
        self.result, self.posterior = with_emulators(result), posterior_of(result)
        self.names = list(self.posterior.data)
        self.left_out: dict[str, list[str]] = {}
        self._announce = announce
        self._made: dict[str, Posterior | None] = {}
        self._ready: dict[str, Posterior | str] = {}
        self._wanted: dict[str, _Change] | None = None

    def prepare(self, check: Callable[["Variants"], object]) -> None:
        """If there are workers, have them make the variants that a dry run of `check` asks for."""
        if not (
            POOL.get()
            and isinstance(self.result, Fit)
            and self.result.model.target().traits.batched
        ):
            return  # a function of one point is spread over them call by call
        dry = Variants(self.result)
        dry._wanted = {}
        check(dry)
        wanted = [
            entry for entry in dry._wanted.items() if entry[0] not in self._made | self._ready
        ]
        make = partial(_made_in_turn, self.result, [change for _, change in wanted])
        for index, found in each(make, range(len(wanted)), "the model"):
            self._announce(wanted[index][0])
            self._ready[wanted[index][0]] = found

    def title(self, names: Collection[str]) -> str:
        return " + ".join(name for name in self.names if name in names)

    def of(self, names: Collection[str]) -> Posterior | None:
        """The posterior from these data sets alone."""
        others = [name for name in self.names if name not in names]
        return self.changed(self.title(names), without=others) if others else self.posterior

    def changed(
        self,
        title: str,
        *,
        add: Callable[[], Sequence[Likelihood]] = list,
        without: Sequence[str] = (),
        priors: Mapping[str, Prior] | None = None,
    ) -> Posterior | None:
        change = _Change(add, without, priors or {})
        if self._wanted is not None:
            self._wanted[title] = change
        elif title not in self._made:
            self._announce(title)
            found = self._ready.pop(title) if title in self._ready else _made(self.result, change)
            if isinstance(found, str):
                self.left_out.setdefault(found, []).append(title)
            self._made[title] = None if isinstance(found, str) else found
        return self._made.get(title)

    def prior_of(self, name: str) -> Prior | None:
        """The prior of a parameter that has one to itself."""
        blocks = self.result.model.graph.free if isinstance(self.result, Fit) else ()
        return next((block.prior for block in blocks if block.provides == (name,)), None)


def stretched(prior: Prior | None, factor: float, about: float) -> Prior | None:
    """The prior with its distances from a value multiplied; None if it has no such form."""
    if type(prior) is Uniform:
        return Uniform(*(about + factor * (edge - about) for edge in prior.bounds))
    if type(prior) is LogUniform and about > 0:
        return LogUniform(*(about * (edge / about) ** factor for edge in prior.bounds))
    if type(prior) is Normal:
        return Normal(about + factor * (prior.mean - about), factor * prior.sigma)
    return None
