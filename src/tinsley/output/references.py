"""BibTeX for the data that a run used."""

import re
from pathlib import Path

from tinsley.inference.result import Fit, posterior_of
from tinsley.posterior.posterior import Posterior

_ARXIV = re.compile(r"\b\d{4}\.\d{4,5}\b")


def bibtex(result: Fit | Posterior) -> str:
    """An entry for each arXiv number in the citations of its data sets."""
    text = Path(__file__).with_suffix(".bib").read_text(encoding="utf-8")
    known = {_ARXIV.findall(entry)[0]: entry for entry in text.strip().split("\n\n")}
    citations = posterior_of(result).provenance.get("citations", {}).values()
    numbers = [n for line in citations if "arxiv" in line.lower() for n in _ARXIV.findall(line)]
    entries = [
        known.get(n) or f"@misc{{arXiv:{n},\n  eprint = {{{n}}},\n  archivePrefix = {{arXiv}}\n}}"
        for n in dict.fromkeys(numbers)
    ]
    return "".join(f"{entry}\n\n" for entry in entries)
