"""A model's description as text. It is here alone so that a stored run prints without a model."""

from collections.abc import Mapping


def format_description(sections: Mapping[str, Mapping[str, str]]) -> str:
    """A model's description as text."""
    width = max((len(k) for lines in sections.values() for k, v in lines.items() if v), default=0)
    rows = []
    for title, lines in sections.items():
        rows.append(title)
        rows += [f"  {name:{width}}  {text}".rstrip() for name, text in lines.items()]
    return "\n".join(rows)
