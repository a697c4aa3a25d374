"""Who constrains what: the posterior with each data set alone, left out, and added in turn."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import numpy as np

from tinsley.arrays import Mask
from tinsley.checks.comparison import mean_log_likelihood
from tinsley.checks.variants import Variants
from tinsley.inference.result import Fit
from tinsley.model.dataset import Dataset
from tinsley.posterior.posterior import Posterior

_MOST_GROUPS, _FEWEST_ROWS, _QUARTERS = 10, 8, 4


@dataclass(frozen=True)
class Change:
    """One parameter in a variant. `shift` is from the full fit's mean, in the full fit's σ."""

    mean: float
    std: float
    shift: float
    width_ratio: float


@dataclass(frozen=True)
class Variant:
    """`kind` is "alone", "without", "in turn" or "without block".

    `information`, in nats, is what these data add to the prior; or for "without", and for each
    step "in turn", what the named data set adds to the others.
    """

    kind: str
    data: str
    parameters: dict[str, Change]
    information: float
    converged: bool
    problems: list[str]

    @property
    def title(self) -> str:
        forms = {"alone": "{} alone", "in turn": "adding {}"}
        return forms.get(self.kind, "without {}").format(self.data)


def changes(full: Posterior, other: Posterior) -> dict[str, Change]:
    """Of each of the full fit's sampled parameters that the other has."""
    found = {}
    for name in full.sampled:
        ours, theirs = full.marginals[name], other.marginals.get(name)
        if ours and theirs and ours.std:
            shift, column = theirs.mean - ours.mean, full.columns[name]
            shift = math.remainder(shift, np.ptp(column.bounds)) if column.periodic else shift
            found[name] = Change(theirs.mean, theirs.std, shift / ours.std, theirs.std / ours.std)
    return found


def _gain(after: Posterior, before: Posterior | None, added: str | None) -> float:
    """The Kullback-Leibler divergence from the prior, or from the posterior before `added`."""
    if after.log_evidence is None or (added and not (before and before.log_evidence)):
        return math.nan
    if added and before and before.log_evidence:
        mean = float(after.weights @ after.log_likelihoods[added])
        return mean - after.log_evidence.value + before.log_evidence.value
    return mean_log_likelihood(after) - after.log_evidence.value


def attribution(variants: Variants) -> list[Variant]:
    """Every variant that could be made."""
    full, names = variants.posterior, variants.names
    made: list[tuple[str, str, Posterior | None, float]] = []
    for name in names * (len(names) > 1):
        alone = variants.of([name])
        made.append(("alone", name, alone, _gain(alone, None, None) if alone else math.nan))
    for name in names * (len(names) > 1):
        rest = variants.of(set(names) - {name})
        made.append(("without", name, rest, _gain(full, rest, name)))
    for count, name in enumerate(names * (len(names) > 2)):
        now, before = variants.of(names[: count + 1]), variants.of(names[:count]) if count else None
        made.append(
            ("in turn", name, now, _gain(now, before, name if count else None) if now else math.nan)
        )
    for name in names:
        made += [
            ("without block", title, make(), math.nan)
            for title, make in without_each_block(variants, name).items()
        ]
    return [
        Variant(
            kind,
            data,
            changes(full, found),
            gain,
            found.converged is not False,
            found.record.problems,
        )
        for kind, data, found, gain in made
        if found
    ]


def without_each_block(variants: Variants, name: str) -> dict[str, Callable[[], Posterior | None]]:
    """For each block of a data set, what gives the posterior without it.

    A block is one value of its redshift, or first column, if it has few; or else a quarter of it.
    """
    parts = variants.result.model.likelihoods if isinstance(variants.result, Fit) else ()
    part = next((part for part in parts if part.name == name), None)
    if not (isinstance(part, Dataset) and (key := part.abscissa)):
        return {}
    x = part.columns[key]
    masks: dict[str, Mask] = {}
    if 1 < len(values := np.unique(x)) <= _MOST_GROUPS:
        masks = {f"{key} = {value:g}": x == value for value in values}
    elif len(values) >= _FEWEST_ROWS:
        quarters = np.array_split(values, _QUARTERS)
        masks = {f"{key} {q[0]:.4g} to {q[-1]:.4g}": (x >= q[0]) & (x <= q[-1]) for q in quarters}

    def without(title: str, rows: Mask) -> Posterior | None:
        return variants.changed(
            f"without {title}", add=lambda: [part.select(~rows)], without=[name]
        )

    titles = {f"{name}, {label}": rows for label, rows in masks.items()}
    return {title: partial(without, title, rows) for title, rows in titles.items()}
