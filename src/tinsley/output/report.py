"""An audit as one page of HTML that needs no other file and no network."""

import base64
import os
from collections.abc import Callable, Iterator
from functools import partial
from html import escape
from pathlib import Path

from tinsley.checks.auditing import Audit
from tinsley.checks.sections import sections
from tinsley.checks.sentences import ALARM
from tinsley.files import write_whole
from tinsley.inference.result import Fit
from tinsley.model.dataset import Dataset
from tinsley.model.description import format_description
from tinsley.output import plots
from tinsley.output.plots import checks
from tinsley.output.plots.canvas import Figure
from tinsley.output.references import bibtex
from tinsley.posterior.text import html_table
from tinsley.version import __version__

_MOST_PLOTTED = 6
# Even if something slipped past the escaping, the page could load and run nothing.
_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'"


def report(audit: Audit, path: str | os.PathLike[str], title: str | None = None) -> Path:
    """Write the findings, then the figures and tables, the model, citations and provenance."""
    posterior, path = audit.posterior, Path(path)
    subject = ": ".join(filter(None, [posterior.theory_name, " + ".join(posterior.data)]))
    heading = escape(f"Audit of {title or subject or 'a chain'}")
    style = Path(__file__).with_suffix(".css").read_text(encoding="utf-8")
    page = [
        '<!DOCTYPE html>\n<html lang="en"><head><meta charset="utf-8">',
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">',
        '<meta name="viewport" content="width=device-width, initial-scale=1">',
        f"<title>{heading}</title><style>\n{style}</style></head><body>",
        f"<h1>{heading}</h1>",
        _aside(subject) * bool(title),
        *_body(audit),
        "</body></html>\n",
    ]
    path.parent.mkdir(parents=True, exist_ok=True)
    return write_whole(path, "\n".join(page).encode())


def _aside(text: str) -> str:
    return f'<p class="aside">{escape(text)}</p>'


def _list(items: list[tuple[str, bool]]) -> str:
    lines = [f"<li{' class=alarm' * alarm}>{escape(text)}</li>" for text, alarm in items]
    return "\n".join(["<ul>", *lines, "</ul>"])


def _picture(draw: Callable[[], Figure], description: str) -> str:
    figure = draw()
    content = base64.b64encode(figure.png(dpi=140)).decode()
    width = round(figure.get_figwidth() * 88)
    return (
        f'<img alt="{escape(description)}" width="{width}" src="data:image/png;base64,{content}">'
    )


def _figures(audit: Audit) -> dict[str, list[str]]:
    """By the key of the section that they follow."""
    result, found = audit.result, {}
    names = [n for n in audit.posterior.sampled if audit.posterior.marginals[n]][:_MOST_PLOTTED]
    found["constraints"] = [
        _picture(lambda: plots.triangle(audit.posterior, names=names), "The posterior")
    ]
    if any(variant.kind.startswith("without") for variant in audit.variants):
        found["sources" if any(v.kind == "without" for v in audit.variants) else "blocks"] = [
            _picture(lambda: checks.sources(audit), "The means with some data left out")
        ]
    if isinstance(result, Fit):
        parts = [p.name for p in result.model.prepared if isinstance(p, Dataset) and p.columns][
            :_MOST_PLOTTED
        ]
        found["fit"] = [
            _picture(partial(plots.data, result, names=parts[k : k + 2]), "Data and residuals")
            for k in range(0, len(parts), 2)
        ]
    if audit.volumes:
        found["profiles"] = [
            _picture(lambda: checks.priors_and_profiles(audit), "Marginals, profiles and priors")
        ]
    if audit.contest and (widths := audit.contest.widths):
        found["widths"] = [
            _picture(lambda: checks.prior_widths(widths), "ln B against the priors' widths")
        ]
    return found


def _body(audit: Audit) -> Iterator[str]:
    posterior, figures = audit.posterior, _figures(audit)
    yield "<h2>Findings</h2>"
    yield _list([(finding.text, finding.alarm) for finding in audit.findings])
    yield _aside(
        f"Each test of the data raises an alarm at p < {ALARM:g}, and so does that often on sound "
        "data."
    )
    yield f'<h2>Constraints</h2><div class="wide">{posterior.summary()._repr_html_()}</div>'
    yield from figures["constraints"]
    for section in sections(audit):
        yield f"<h2>{escape(section.title)}</h2>{_aside(section.explanation)}"
        yield f'<div class="wide">{html_table(section.rows)}</div>'
        yield from figures.get(section.key, [])
    if audit.left_out:
        yield f"<h2>Left out</h2>{_list([(text, False) for text in audit.left_out])}"
    source = posterior.provenance.get("input") or {}
    facts = {
        key: posterior.provenance[key]
        for key in ("source", "finished", "platform")
        if key in posterior.provenance
    }
    facts |= {
        **posterior.provenance.get("settings", {}),
        **posterior.provenance.get("versions", {}),
    }
    lines = {key: str(value) for key, value in facts.items() if value is not None}
    texts = {
        "The model": format_description(posterior.provenance.get("model", {})),
        "The input": source.get("text", ""),
        "Citations": bibtex(posterior),
        "Provenance": format_description(
            {"The run": lines, "This audit": {"tinsley": __version__}}
        ),
    }
    yield from (
        f"<h2>{title}</h2><pre>{escape(text.strip())}</pre>"
        for title, text in texts.items()
        if text
    )
