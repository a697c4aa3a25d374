"""The table of a sweep: a row for each run, with its comparison to the first model on its data."""

from collections.abc import Mapping, Sequence

from tinsley.checks.comparison import Comparison, compare
from tinsley.errors import InputError
from tinsley.output.labels import chosen_names
from tinsley.output.tables import as_math, constraint, flagged, heading, render, text_for
from tinsley.posterior.posterior import Posterior

Runs = Mapping[tuple[str, str], Posterior]
"""By combination and model."""


def comparisons(runs: Runs) -> dict[tuple[str, str], Comparison]:
    """None for the first model, or where a data set takes another form in a model."""
    first: dict[str, tuple[str, Posterior]] = {}
    found = {}
    for (data, model), posterior in runs.items():
        title, base = first.setdefault(data, (model, posterior))
        if title != model:
            try:
                found[data, model] = compare(base, posterior, titles=[title, model])
            except InputError:
                continue
    return found


def sweep_table(runs: Runs, names: Sequence[str] | None, form: str) -> str:
    """68% limits, then Δχ², its significance and ln B."""
    posteriors, weighed, latex = list(runs.values()), comparisons(runs), form == "latex"
    names, plain = chosen_names(posteriors, names), text_for(form)
    last = [r"$\Delta\chi^2$", r"$\sigma$", r"$\ln B$"] if latex else ["Δχ²", "σ", "ln B"]
    titles = [heading(posteriors, name, latex) for name in names]
    rows = [
        [
            "data",
            "model",
            *([f"{n}{s}" for n in names for s in ("", " std")] if form == "csv" else titles),
            *last,
        ]
    ]
    previous = None
    for (data, model), posterior in runs.items():
        cells = []
        for found in (posterior.marginals.get(name) for name in names):
            if form == "csv":
                cells += [str(found.mean), str(found.std)] if found else ["", ""]
            else:
                cells.append(constraint(found, 0.68, latex) if found else "")
        figures = ["", "", ""]
        if c := weighed.get((data, model)):
            sigma = "" if c.sigma is None else f"{c.sigma:.1f}"
            figures = [f"{c.delta_chi2:z.1f}", sigma, f"{c.log_bayes_factor.value:+z.2f}"]
        figures = [as_math(text) if latex and text else text for text in figures]
        rows.append(
            [
                plain(data) * (data != previous or form == "csv"),
                plain(flagged(model, posterior)),
                *cells,
                *figures,
            ]
        )
        previous = data
    return render(rows, form)
