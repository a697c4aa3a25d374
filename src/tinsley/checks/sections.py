"""An audit's numbers as tables."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TYPE_CHECKING

from tinsley.checks.attribution import Change
from tinsley.checks.sentences import DOUBT, chance_text
from tinsley.posterior.text import rounded

if TYPE_CHECKING:
    from tinsley.checks.auditing import Audit, Contest


@dataclass(frozen=True)
class Section:
    key: str
    title: str
    explanation: str
    rows: list[list[str]]


def _figure(value: float | None, form: str) -> str:
    return "-" if value is None or math.isnan(value) else format(value, form)


def _estimate(change: Change | None) -> str:
    return (
        f"{rounded(change.mean, change.std)} ± {rounded(change.std, change.std)}" if change else "-"
    )


def sections(audit: "Audit") -> list[Section]:
    """Those that have any rows."""
    found = [
        *(_contest_sections(audit.contest) if audit.contest else ()),
        *_data_sections(audit),
        *_prior_sections(audit),
    ]
    return [section for section in found if len(section.rows) > 1]


def _contest_sections(contest: "Contest") -> Iterator[Section]:
    explanation = "A positive ln B and a negative Δχ² favour the model that heads the column."
    yield Section("comparison", "Model comparison", explanation, contest.comparison.rows())
    rows = [["without", "Δχ²", "σ", "ln B"]]
    rows += [
        [
            d.without + DOUBT * (not d.converged),
            _figure(d.delta_chi2, "+z.1f"),
            _figure(d.sigma, ".2f"),
            _figure(d.log_bayes_factor, "+z.2f"),
        ]
        for d in contest.drivers
    ]
    yield Section("drivers", "Which data drive it", "Both models, with some data left out.", rows)
    if contest.widths:
        explanation = (
            "Each extra parameter's prior is stretched about its value in the smaller model."
        )
        yield Section(
            "widths", "The Bayes factor and the priors", explanation, contest.widths.rows()
        )


def _data_sections(audit: "Audit") -> Iterator[Section]:
    rows = [["", "χ²", "points", "dof", "p", "predictive p", "largest deleted residual"]]
    for name, g in [*audit.goodness.items(), *[("all", audit.overall)] * (len(audit.goodness) > 1)]:
        worst = f"{g.outlier.sigma:+.1f}σ, {g.outlier.label}" if g.outlier else "-"
        rows.append(
            [
                name,
                f"{g.chi2:z.2f}",
                str(g.points or "-"),
                _figure(g.dof, ".1f"),
                chance_text(g.p_value),
                chance_text(g.predictive_p_value),
                worst,
            ]
        )
    explanation = (
        "At the best fit. A deleted residual is an observation less what all the others predict."
    )
    yield Section("fit", "Goodness of fit", explanation, rows)

    names = audit.posterior.sampled[:8]
    whole = [
        Change(m.mean, m.std, 0, 1) if (m := audit.posterior.marginals[n]) else None for n in names
    ]
    rows, blocks = (
        [["", *names, "nats"], ["all the data", *map(_estimate, whole), ""]],
        [["without", *names]],
    )
    for v in audit.variants:
        doubt = DOUBT * (not v.converged)
        if v.kind == "without block":
            blocks.append(
                [
                    v.data + doubt,
                    *(f"{c.shift:+z.2f}" if (c := v.parameters.get(n)) else "-" for n in names),
                ]
            )
        else:
            rows.append(
                [
                    v.title + doubt,
                    *(_estimate(v.parameters.get(n)) for n in names),
                    _figure(v.information, ".1f"),
                ]
            )
    explanation = (
        "The last column is the information that the named data set adds: to the prior, to all "
        "the others, or to those before it."
    )
    yield Section("sources", "Who constrains what", explanation, rows * (len(rows) > 2))
    yield Section(
        "blocks",
        "The influence of each block",
        "The shift of each mean when a block is left out, in σ of the full fit.",
        blocks,
    )

    rows = [["", "σ", "best-fit σ", "shift σ", "shared", "ln S", "ln R", "Δχ²"]]
    for t in audit.tensions:
        sigmas = [_figure(x, ".1f") for x in (t.sigma, t.sigma_best_fit, t.sigma_shift, t.shared)]
        logs = [
            _figure(x, "+z.2f") for x in (t.log_suspiciousness, t.log_evidence_ratio, t.delta_chi2)
        ]
        rows.append([f"{t.a} and {t.b}{DOUBT * (not t.converged)}", *sigmas, *logs])
    explanation = (
        "Under one prior. The first σ is from the suspiciousness S, the second from the rise in "
        "the best χ², and the third from the shift in the means. “Shared” counts the directions "
        "that both constrain, and R is the ratio of evidences."
    )
    yield Section("tension", "Tension between data sets", explanation, rows)


def _prior_sections(audit: "Audit") -> Iterator[Section]:
    def response(change: Change | None) -> str:
        return f"{change.shift:+z.2f}σ, width × {change.width_ratio:.2f}" if change else "-"

    rows = [["", "width over the prior's", "density at its edges", "prior × 2", "prior × ½"]]
    rows += [
        [
            name,
            _figure(e.width_ratio, ".2g"),
            "{:.0%}, {:.0%}".format(*e.edge_density),
            response(e.wider),
            response(e.narrower),
        ]
        for name, e in audit.priors.items()
    ]
    explanation = (
        "A range is narrowed towards the posterior's median, and widened on both sides but never "
        "across zero."
    )
    yield Section("priors", "The prior's part", explanation, rows)
    rows = [["", "marginal", "profile", "shift in σ", "ratio of widths"]]
    for name, volume in audit.volumes.items():
        marginal, best, (low, high) = (
            audit.posterior.marginal(name),
            volume.profile.best[name],
            volume.profile.interval(),
        )
        profiled = "{} +{} −{}".format(
            *(rounded(x, marginal.std) for x in (best, high - best, best - low))
        )
        rows.append(
            [
                name,
                _estimate(Change(marginal.mean, marginal.std, 0, 1)),
                profiled,
                f"{volume.shift:+z.2f}",
                f"{volume.width_ratio:.2f}",
            ]
        )
    explanation = (
        "The profile is the best fit at each value, and its errors are where χ² has risen by 1."
    )
    yield Section("profiles", "Profile against marginal", explanation, rows)
