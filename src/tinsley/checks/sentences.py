"""An audit's numbers as sentences."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tinsley.checks.auditing import Audit, Contest

ALARM = 0.01
"""The p-value below which a check raises an alarm: how often each does so on sound data."""
DOUBT = " (not converged)"


@dataclass(frozen=True)
class Finding:
    """`about` names the data sets or parameters that it concerns."""

    kind: str
    about: list[str]
    alarm: bool
    text: str


def findings(audit: "Audit") -> list[Finding]:
    """The alarms first."""
    problems = audit.posterior.record.problems
    found = [Finding("convergence", [], True, f"The run has not converged. {p}") for p in problems]
    found += _on_contest(audit.contest) if audit.contest else []
    for check in (_on_fit, _on_tension, _on_sources, _on_priors, _on_variants):
        found += check(audit)
    return sorted(found, key=lambda finding: not finding.alarm)


def _listed(names: list[str]) -> str:
    return " and ".join(filter(None, [", ".join(names[:-1]), names[-1]]))


def _on_contest(contest: "Contest") -> Iterator[Finding]:
    c = contest.comparison
    base, new = c.titles
    significance = "" if c.sigma is None else f" ({c.sigma:.1f}σ)"
    text = f"Against {base}, {new} has Δχ² = {c.delta_chi2:+z.1f}{significance} and "
    text += f"ln B = {c.log_bayes_factor.value:+z.2f}: {c.verdict}."
    if contest.calibration:
        text += f" {contest.calibration}".replace("the first model", base)
    yield Finding("comparison", [], False, text)
    if contest.widths and contest.widths.curves:
        most = max(curve.best[1] for curve in contest.widths.curves)
        least = min(min(curve.log_bayes_factors) for curve in contest.widths.curves)
        larger = base if c.nesting and c.nesting.reverse else new
        text = (
            f"With its extra parameters' priors from 1/32 to 4 times as wide, ln B for {larger} "
            f"lies between {least:+z.1f} and {most:+z.1f}; no prior could give much more than "
            f"{contest.widths.ceiling:+z.1f}."
        )
        yield Finding("comparison", [], False, text)
    sound = [d for d in contest.drivers if d.sigma is not None]
    if c.sigma and c.sigma > 1 and sound:
        whole = [d for d in sound if d.without in c.delta_chi2_by_data]
        weakest = [
            min(group, key=lambda d: d.sigma or 0)
            for group in (whole, [d for d in sound if d not in whole])
            if group
        ]
        parts = [f"{d.sigma:.1f}σ without {d.without}{DOUBT * (not d.converged)}" for d in weakest]
        yield Finding(
            "comparison",
            [d.without for d in weakest],
            False,
            f"The significance falls furthest to {', and to '.join(parts)}.",
        )


def _on_fit(audit: "Audit") -> Iterator[Finding]:
    whole = audit.overall
    if math.isfinite(whole.p_value):
        poor = whole.p_value < ALARM
        verdict = "does not fit the data" if poor else "fits the data"
        text = (
            f"The model {verdict}: χ² = {whole.chi2:.1f} for {whole.dof:g} degrees of freedom (p "
            f"= {chance_text(whole.p_value)})."
        )
        yield Finding("fit", [], poor, text)
    for name, own in audit.goodness.items():
        chance = own.p_value if math.isfinite(own.dof) else own.predictive_p_value
        if chance < ALARM and (len(audit.goodness) > 1 or not math.isfinite(whole.p_value)):
            yield Finding(
                "fit", [name], True, f"{name} is fitted poorly (p = {chance_text(chance)})."
            )
        elif chance > 1 - ALARM / 2 and own.dof > 3:
            text = (
                f"{name} fits better than its errors allow (χ² = {own.chi2:.1f} for {own.dof:.0f} "
                "degrees of freedom), so they may be too large."
            )
            yield Finding("fit", [name], False, text)
        if own.outlier and own.outlier.p_value < ALARM and (own.points or 0) > 1:
            text = (
                f"In {name}, {own.outlier.label} lies {abs(own.outlier.sigma):.1f}σ "
                f"{'above' if own.outlier.sigma > 0 else 'below'} what the other data predict "
                f"(p = {chance_text(own.outlier.p_value)} among its {own.points} points)."
            )
            yield Finding("outlier", [name, own.outlier.label], True, text)


def _on_tension(audit: "Audit") -> Iterator[Finding]:
    for t in audit.tensions:
        if t.p_value < ALARM:
            text = (
                f"{t.a} and {t.b} are in tension at {t.sigma:.1f}σ{DOUBT * (not t.converged)}, "
                "so their combination may mislead."
            )
            yield Finding("tension", [t.a, t.b], True, text)
    worst = max(audit.tensions, key=lambda t: t.sigma, default=None)
    if worst and worst.p_value >= ALARM:
        text = (
            f"No tension is significant; the largest is {worst.sigma:.1f}σ, between {worst.a} and "
            f"{worst.b}{DOUBT * (not worst.converged)}."
        )
        yield Finding("tension", [worst.a, worst.b], False, text)


def _on_sources(audit: "Audit") -> Iterator[Finding]:
    left = [variant for variant in audit.variants if variant.kind == "without"]
    owed: dict[str, list[str]] = {}
    for name in audit.posterior.sampled[:8]:
        ratios = {
            v.data: v.parameters[name].width_ratio if name in v.parameters else math.inf
            for v in left
        }
        if ratios and (most := max(ratios.values())) > 1.3:
            source = max(ratios, key=ratios.__getitem__)
            owed.setdefault(source, []).append(
                f"{name} {most:.1f} times wider" if most < math.inf else f"{name} unconstrained"
            )
    for source, parts in owed.items():
        yield Finding(
            "attribution", [source], False, f"Leaving out {source} leaves {_listed(parts)}."
        )
    moves = [
        (abs(c.shift), v.data, n)
        for v in audit.variants
        if v.kind == "without block" and v.converged
        for n, c in v.parameters.items()
    ]
    if moves:
        shift, block, name = max(moves)
        yield Finding(
            "attribution",
            [block],
            False,
            f"Of the blocks of data, {block} matters most: without it {name} moves by "
            f"{shift:.1f}σ.",
        )


def _on_priors(audit: "Audit") -> Iterator[Finding]:
    for name, effect in audit.priors.items():
        if effect.cut and not effect.width_ratio > 0.9:
            side = "lower" if effect.edge_density[0] > effect.edge_density[1] else "upper"
            text = f"The {side} edge of its prior cuts the posterior of {name}"
            if effect.wider:
                text += (
                    f": with a wider prior its mean moves by {effect.wider.shift:+.1f}σ, and its "
                    f"width by {effect.wider.width_ratio - 1:+.0%}"
                )
            yield Finding("prior cut", [name], True, f"{text}.")
    if names := [name for name, effect in audit.priors.items() if effect.dominated]:
        yield Finding(
            "prior dominated",
            names,
            not audit.nuisance.issuperset(names),
            f"The prior says more than the data do about {_listed(names)}.",
        )
    elif audit.priors:
        yield Finding("prior dominated", [], False, "No parameter is dominated by its prior.")
    for name, volume in audit.volumes.items():
        if volume.large:
            text = (
                f"The marginal of {name} is shaped by the volume of the other parameters: it lies "
                f"{abs(volume.shift):.1f}σ from the profile, and is {volume.width_ratio:.2g} "
                "times as wide."
            )
            yield Finding("volume", [name], True, text)
    if audit.volumes and not any(volume.large for volume in audit.volumes.values()):
        yield Finding(
            "volume", [], False, "Profiles and marginals agree, so there is no volume effect."
        )


def _on_variants(audit: "Audit") -> Iterator[Finding]:
    """Why some rows are marked. A fit may be in several rows, and is told of once."""
    told = [audit.posterior.record.problems]
    for variant in audit.variants:
        if variant.problems and variant.problems not in told:
            told.append(variant.problems)
            # The last is the theory's, if it has one, and the sampler's trouble follows from that.
            text = f"The fit “{variant.title}” has not converged. {variant.problems[-1]}"
            yield Finding("convergence", [variant.data], False, text)


def chance_text(p: float) -> str:
    return "-" if math.isnan(p) else f"{p:.4f}" if 0.99 < p < 1 else f"{p:.2g}"
