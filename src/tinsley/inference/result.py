"""A model together with its posterior."""

import html
from dataclasses import dataclass
from functools import cached_property
from typing import TYPE_CHECKING

from tinsley.errors import InputError
from tinsley.posterior.posterior import BestFit, Estimate, Posterior
from tinsley.posterior.summary import Summary

if TYPE_CHECKING:
    from tinsley.model.model import Model


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """A model and its posterior."""

    model: "Model"
    posterior: Posterior

    @property
    def converged(self) -> bool | None:
        """Whether the run passed every one of its checks."""
        return self.posterior.converged

    @property
    def log_evidence(self) -> Estimate | None:
        """ln Z, under the normalised prior."""
        return self.posterior.log_evidence

    @property
    def best_fit(self) -> BestFit:
        """The highest point, and the χ² there."""
        return self.posterior.best_fit

    @cached_property
    def emulated(self) -> "Fit":
        """With the run's tested emulators in place of any slow theory, as the checks use it."""
        if not self.posterior.slow or self.model.stand_ins:
            return self
        from tinsley.inference.emulation.stored import as_sampled

        return Fit(as_sampled(self.model, self.posterior), self.posterior)

    def summary(self) -> Summary:
        """Constraints, the best fit and the evidence; print it, or take `to_dict()`."""
        return self.posterior.summary()

    def __repr__(self) -> str:
        return f"{self.model}\n\n{self.summary()}\n"

    def _repr_html_(self) -> str:
        model = (
            f"<details><summary>Model</summary><pre>{html.escape(str(self.model))}</pre></details>"
        )
        return f"{model}\n{self.posterior._repr_html_()}"


def posterior_of(result: Fit | Posterior) -> Posterior:
    """The posterior of a fit, or a stored one as it is."""
    if not isinstance(result, Fit | Posterior):
        raise InputError(f"expected the result of fit() or load(), not {result!r:.60}.")
    return result.posterior if isinstance(result, Fit) else result


def fit_of(result: Fit | Posterior, job: str) -> Fit:
    """The same result, for a job that samples alone do not allow."""
    if not isinstance(result, Fit):
        raise InputError(
            f"{job} needs the model too: use the result of fit(), or Fit(model, posterior)."
        )
    return result


def with_emulators(result: Fit | Posterior) -> Fit | Posterior:
    """A fit in the form that checks use, or a posterior as it is."""
    return result.emulated if isinstance(result, Fit) else result
