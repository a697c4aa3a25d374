"""Several runs under their titles, and the labels of their quantities. Users' text stays text."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import TypeAlias

from tinsley.errors import InputError, suggestion
from tinsley.inference.result import Fit, posterior_of
from tinsley.posterior.posterior import Column, Posterior

Result: TypeAlias = Fit | Posterior
Results: TypeAlias = Result | Sequence[Result] | Mapping[str, Result]

_GREEK = (
    "alpha beta gamma delta epsilon varepsilon zeta eta theta vartheta iota kappa lambda mu nu xi "
    "pi rho sigma tau upsilon phi varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma "
    "Upsilon Phi Psi Omega"
)
_MARKS = (
    "rm it bf cal mathrm mathit mathbf mathcal mathsf ln log exp sin cos tan sum sqrt frac ell "
    "times cdot pm ast star odot infty prime langle rangle left right bar hat tilde dot vec "
    "perp parallel partial circ"
)
_COMMANDS = frozenset(f"{_GREEK} {_MARKS}".split())
_TEX_TEXT = {"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"}
_TEX_TEXT |= {
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "[": "{[}",
    "]": "{]}",
    "*": "{*}",
}


def titled(results: Results) -> dict[str, Result]:
    """A list gets its titles from what tells its runs apart."""
    if isinstance(results, Mapping):
        found = {str(title): result for title, result in results.items()}
    else:
        listed = list(results) if isinstance(results, Sequence) else [results]
        parts = [_origin(posterior_of(result)) for result in listed]
        differing = [k for k in range(2) if len({part[k] for part in parts}) > 1] or [1]
        titles = [": ".join(filter(None, (part[k] for k in differing))) for part in parts]
        if len(set(titles)) < len(titles) or not all(titles):
            titles = [f"{k + 1}. {title}".strip() for k, title in enumerate(titles)]
        found = dict(zip(titles, listed, strict=True))
    if not found:
        raise InputError("there are no runs to show.")
    return found


def _origin(posterior: Posterior) -> tuple[str, str]:
    if "source" in posterior.provenance:
        return "", Path(posterior.provenance["source"]).name
    return posterior.theory_name, " + ".join(posterior.data)


def spelling(posterior: Posterior, name: str, others: Sequence[Posterior]) -> str | None:
    """This posterior's column for what any of the others calls `name`."""
    aliases = [other.columns[name].alias for other in others if name in other.columns]
    return next((posterior.own_name(n) for n in (name, *aliases) if n and n in posterior), None)


def chosen_names(posteriors: Sequence[Posterior], names: Sequence[str] | None) -> list[str]:
    """These names, checked; or else what the runs sampled, each quantity once."""
    if names is not None:
        listed = [names] if isinstance(names, str) else list(names)
        for name in listed:
            if not any(name in posterior for posterior in posteriors):
                known = [own for posterior in posteriors for own in posterior.columns]
                raise InputError(f"there is no '{name}' to show.{suggestion(name, known)}")
        return list(dict.fromkeys(listed))
    found: dict[str, str] = {}
    for posterior in posteriors:
        for name in posterior.sampled:
            found.setdefault(posterior.columns[name].alias or name, name)
    return list(found.values())


def column_of(posteriors: Sequence[Posterior], name: str) -> Column:
    """The best description that any of them has."""
    columns = [p.columns[own] for p in posteriors if (own := spelling(p, name, posteriors))]
    return max(columns, key=lambda column: (bool(column.unit), bool(column.label)))


def safe_label(column: Column) -> str | None:
    """Its LaTeX label, if that is plain mathematics and so can do nothing else."""
    label = column.label or ""
    plain = re.sub(r"\\[,;! _]", "", label)
    depths = [
        plain[:end].count("{") - plain[:end].count("}") for end in range(len(plain[:300]) + 1)
    ]
    harmless = re.fullmatch(r"(?:[A-Za-z0-9 ^_{}()\[\]+\-*/=.,'|<>~]|\\[A-Za-z])+", plain)
    known = _COMMANDS.issuperset(re.findall(r"\\([A-Za-z]+)", plain))
    balanced = min(depths) == 0 == depths[-1] and len(plain) <= 300
    return label if harmless and known and balanced and "^^" not in plain else None


def tex_text(text: str) -> str:
    """Text that LaTeX prints as it is."""
    return "".join(
        _TEX_TEXT.get(c, f"\\{c}" if c in "&%$#_{}" else c) for c in " ".join(text.split())
    )
