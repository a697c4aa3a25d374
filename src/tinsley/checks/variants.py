"""A fit under other data or priors: reweighted where the weights allow it, or else run again."""

from collections.abc import Callable, Collection, Mapping, Sequence
from typing import Any

from tinsley.checks.reweighting import TooFar, changed_model, reweight, reweighted_fit
from tinsley.errors import EvaluationError, InputError
from tinsley.inference.fit import refit
from tinsley.inference.result import Fit, posterior_of
from tinsley.model.components import Likelihood
from tinsley.posterior.posterior import Posterior
from tinsley.stats.priors import LogUniform, Normal, Prior, Uniform


class Variants:
    """Each is made once. One that cannot be made is None, and `left_out` says why."""

    def __init__(
        self, result: Fit | Posterior, announce: Callable[[str], None] = lambda what: None
    ) -> None:
        self.result, self.posterior = result, posterior_of(result)
        self.names = list(self.posterior.data)
        self.left_out: list[str] = []
        self._announce = announce
        self._made: dict[str, Posterior | None] = {}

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
        if title not in self._made:
            self._announce(title)
            try:
                self._made[title] = self._make(add=add(), without=without, priors=priors or {})
            except (TooFar, InputError, EvaluationError) as error:
                self.left_out.append(f"{title}: {' '.join(str(error).split())}")
                self._made[title] = None
        return self._made[title]

    def _make(self, **changes: Any) -> Posterior:
        if isinstance(self.result, Posterior):
            return reweight(self.result, **changes)
        model = changed_model(self.result.model, **changes)
        try:
            return reweighted_fit(self.result, model).posterior
        except TooFar:
            return refit(self.result, model, hurried=True).posterior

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
