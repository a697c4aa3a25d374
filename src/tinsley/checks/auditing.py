"""The audit: every check that a referee would ask of one fit."""

import math
from collections.abc import Mapping
from contextlib import closing
from dataclasses import asdict, dataclass
from functools import cached_property
from typing import Any

from tinsley.arrays import Floats
from tinsley.checks.attribution import Variant, attribution
from tinsley.checks.comparison import Comparison, compare
from tinsley.checks.goodness import Goodness, goodness_of_fit
from tinsley.checks.prior_effects import PriorEffect, prior_draws, prior_effects
from tinsley.checks.profiles import VolumeEffect, volume_effect
from tinsley.checks.robustness import (
    Calibration,
    Driver,
    PriorWidths,
    calibrate,
    drivers,
    widths_of,
)
from tinsley.checks.sections import sections
from tinsley.checks.sentences import Finding, findings
from tinsley.checks.tension import Tension, tensions
from tinsley.checks.variants import Variants
from tinsley.errors import InputError
from tinsley.inference.parallel.dispatch import working
from tinsley.inference.parallel.pool import Workers
from tinsley.inference.progress import Reporter
from tinsley.inference.result import Fit, posterior_of, with_emulators
from tinsley.posterior.posterior import Posterior
from tinsley.posterior.summary import strict
from tinsley.posterior.text import paragraph, table
from tinsley.stats.priors import Normal

_MOST_PROFILED = 12


@dataclass(frozen=True, eq=False)
class Contest:
    """The audited model against another."""

    comparison: Comparison
    drivers: list[Driver]
    widths: PriorWidths | None
    calibration: Calibration | None


@dataclass(frozen=True, eq=False, repr=False)
class Audit:
    """Print it, take `to_dict()`, or write it out with `report`."""

    result: Fit | Posterior
    overall: Goodness
    goodness: dict[str, Goodness]
    variants: list[Variant]
    tensions: list[Tension]
    priors: dict[str, PriorEffect]
    prior_draws: dict[str, Floats]
    volumes: dict[str, VolumeEffect]
    contest: Contest | None
    left_out: list[str]
    """The checks that could not be made, and why."""

    @property
    def posterior(self) -> Posterior:
        return posterior_of(self.result)

    @property
    def nuisance(self) -> set[str]:
        """The parameters whose priors came with a data set, and are measurements themselves."""
        model = self.result.model if isinstance(self.result, Fit) else None
        return {
            name
            for part in (model.likelihoods if model else ())
            for name, prior in part.parameters.items()
            if isinstance(prior, Normal) and model and name not in model.parameters
        }

    @cached_property
    def findings(self) -> list[Finding]:
        """Plain sentences, the alarms first."""
        return findings(self)

    def to_dict(self) -> dict[str, Any]:
        """Plain values that strict JSON can hold."""
        contest = self.contest
        return strict(
            {
                "converged": self.posterior.converged,
                "findings": [asdict(finding) for finding in self.findings],
                "goodness_of_fit": asdict(self.overall)
                | {"by_data": {n: asdict(g) for n, g in self.goodness.items()}},
                "tensions": [asdict(tension) for tension in self.tensions],
                "prior_dominated": [
                    name for name, effect in self.priors.items() if effect.dominated
                ],
                "prior_cut": [name for name, effect in self.priors.items() if effect.cut],
                "priors": {name: asdict(effect) for name, effect in self.priors.items()},
                "volume_effects": [name for name, effect in self.volumes.items() if effect.large],
                "profiles": {
                    name: effect.profile.to_dict()
                    | {"shift": effect.shift, "width_ratio": effect.width_ratio}
                    for name, effect in self.volumes.items()
                },
                "variants": [asdict(variant) for variant in self.variants],
                "comparison": contest
                and contest.comparison.to_dict()
                | {
                    "without": [asdict(driver) for driver in contest.drivers],
                    "prior_widths": contest.widths and asdict(contest.widths),
                    "calibration": contest.calibration and contest.calibration.to_dict(),
                },
                "left_out": self.left_out,
            }
        )

    def __repr__(self) -> str:
        sentences = [
            paragraph("ALARM" if f.alarm else "-", f.text).replace("-: ", "- ", 1)
            for f in self.findings
        ]
        tables = [f"{section.title}\n{table(section.rows)}" for section in sections(self)]
        missing = [paragraph("Left out", text) for text in self.left_out]
        return "\n\n".join(filter(None, ["\n".join(sentences), *tables, "\n".join(missing)]))


def audit(
    result: Fit | Posterior,
    against: Fit | Posterior | None = None,
    *,
    null: Mapping[str, float] | None = None,
    mocks: int = 0,
    titles: tuple[str, str] | None = None,
    workers: Workers | None = None,
    progress: bool = True,
) -> Audit:
    """Goodness of fit, who constrains what, tensions, the prior's part, and profiles.

    With `against` it also weighs this model against that one, and with `mocks` calibrates the
    significance on so many mocks of it. Samples with no model get what samples alone allow.
    """
    if mocks and against is None:
        raise InputError("mocks are drawn from the model that this one is set against; give that.")
    result = with_emulators(result)
    with closing(Reporter(progress)) as reporter, working(workers):
        variants = Variants(result, reporter.announce_now)
        contest = (
            None
            if against is None
            else _contest(
                Variants(against, reporter.announce_now), variants, null, mocks, titles, reporter
            )
        )
        overall = Goodness(variants.posterior.best_fit.chi2, None, math.nan, math.nan, math.nan)
        goodness: dict[str, Goodness] = {}
        draws: dict[str, Floats] = {}
        volumes = {}
        if isinstance(result, Fit):
            (overall, goodness), draws = goodness_of_fit(result), prior_draws(result)
            continuous = [
                name for name in result.posterior.sampled if result.posterior.marginal(name).density
            ]
            for name in continuous[:_MOST_PROFILED]:
                reporter.announce_now(f"the profile of {name}")
                volumes[name] = volume_effect(result, name)
        variants.prepare(lambda v: (attribution(v), tensions(v), prior_effects(v, draws)))
        checked = attribution(variants), tensions(variants), prior_effects(variants, draws)
        left_out = [
            *_not_applicable(result, len(volumes)),
            *(f"{'; '.join(names)}: {reason}" for reason, names in variants.left_out.items()),
        ]
        return Audit(result, overall, goodness, *checked, draws, volumes, contest, left_out)


def _contest(
    base: Variants,
    new: Variants,
    null: Mapping[str, float] | None,
    mocks: int,
    titles: tuple[str, str] | None,
    reporter: Reporter,
) -> Contest:
    titles = titles or _titles(base.posterior, new.posterior)
    comparison = compare(base.result, new.result, titles=titles, null=null)
    larger = comparison.nesting and (base if comparison.nesting.reverse else new)
    for own in (base, new):
        own.prepare(lambda v: drivers(v, v, comparison))
    if larger and isinstance(larger.result, Fit):
        larger.prepare(lambda v: widths_of(v, comparison))
    widths = widths_of(larger, comparison) if larger and isinstance(larger.result, Fit) else None
    calibration = None
    if mocks:
        calibration = calibrate(base.result, new.result, mocks, announce=reporter.announce_now)
    found = drivers(base, new, comparison)
    for reason, names in base.left_out.items():
        new.left_out.setdefault(reason, []).extend(f"{name} ({titles[0]})" for name in names)
    return Contest(comparison, found, widths, calibration)


def _titles(base: Posterior, new: Posterior) -> tuple[str, str]:
    first, second = base.theory_name, new.theory_name
    short = (
        first != second and 0 < min(len(first), len(second)) <= max(len(first), len(second)) < 20
    )
    return (first, second) if short else ("the other model", "this model")


def _not_applicable(result: Fit | Posterior, profiled: int) -> list[str]:
    if not isinstance(result, Fit):
        return [
            "goodness of fit, profiles, other priors and any new fit: samples alone do not allow "
            "them. Priors are taken to be flat between their bounds."
        ]
    bare = [part.name for part in result.model.prepared if not hasattr(part, "residuals")]
    texts = [
        f"the goodness of fit of {name}: it is a bare likelihood, with no residuals."
        for name in bare
    ]
    return texts + [f"profiles beyond the first {profiled} continuous parameters."] * (
        profiled < len(result.posterior.sampled)
    )
