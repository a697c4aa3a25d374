"""CosmoSIS's output: one file, with its settings in comments above and its evidence below."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from tinsley.errors import InputError
from tinsley.interop.chain import ALIASES, Chain, number
from tinsley.interop.rows import first_line, read_rows, surveyed
from tinsley.posterior.posterior import Column, Estimate

_MARKOV = ("metropolis", "emcee", "zeus", "kombine", "pymc")
_ALIASES = ALIASES | {
    "omega_m": "Omega_m",
    "omega_k": "Omega_k",
    "sigma_8": "sigma8",
    "n_s": "ns",
    "s_8": "S8",
}


def _section(lines: Sequence[str], title: str) -> dict[str, list[str]]:
    """The words of each section--name in one of the embedded ini files."""
    text = "\n".join(line[2:].strip() for line in lines if line.startswith("##"))
    body = text.partition(f"START_OF_{title}_INI")[2].partition(f"END_OF_{title}_INI")[0]
    found, section = {}, ""
    for line in body.splitlines():
        if line.startswith("["):
            section = line.strip("[]")
        elif "=" in line:
            name, _, value = line.partition("=")
            found[f"{section}--{name.strip()}".lower()] = re.split("[;#]", value)[0].split()
    return found


def read(root: Path, files: Sequence[Path], burn_in: float | None) -> Chain:
    """The sampler's columns come last, and are plain logarithms."""
    chain = Chain("CosmoSIS", burn_in)
    surveys = surveyed(files, chain.notes)
    header = first_line(surveys[0].path).removeprefix("#").split()
    comments = [text for _, text in surveys[0].comments]
    settings = dict(re.findall(r"^#(\w+)=(\S+)", "\n".join(comments), re.MULTILINE))
    sampler = settings.get("sampler", "")
    chain.code += f" {sampler:.20}".rstrip()
    if len(header) != surveys[0].width:
        raise InputError(f"the first line of {surveys[0].path} does not name its columns.")
    if not (sampler in (*_MARKOV, "grid") or {"weight", "log_weight"} & set(header)):
        raise InputError(f"{files[0]} is from the sampler '{sampler}', which gives no posterior.")
    last = int(number(settings.get("nsample")) or 0)
    if sampler in ("multinest", "polychord") and last and not burn_in:
        # These write all their samples again at each update.
        rows = read_rows(surveys[:1], lambda count: max(count - last, 0))[0]
        chain.notes.append(
            f"The last {rows.shape[1]:,} rows are the samples; they have no burn-in."
        )
    elif sampler in ("multinest", "polychord") and not burn_in:
        raise InputError(f"{files[0]} has no nsample line, so the run had not finished.")
    else:
        walkers = max(int(number(settings.get("walkers")) or 1), 1)
        rows = chain.read(surveys, sampler in _MARKOV, walkers=walkers)
    table = dict(zip(header, rows, strict=True))
    own = {name: table.pop(name) for name in header if "--" not in name}

    with np.errstate(all="ignore"):
        logs = sum(
            (np.log(own[n]) if n.endswith("weight") and "log" not in n else own[n])
            for n in (
                "weight",
                "log_weight",
                "old_weight",
                "old_log_weight",
                *["post"] * (sampler == "grid"),
            )
            if n in own
        ) + np.zeros(rows.shape[1])
        chain.weights = np.exp(logs - np.max(logs, where=np.isfinite(logs), initial=-np.inf))
        if "post" in own:
            chain.log_rest = own.get("prior", np.zeros(len(logs)))
            chain.log_likelihoods = {"likelihood": own["post"] - chain.log_rest}
    _name(chain, table, _section(comments, "VALUES"), number(settings.get("n_varied")))
    if (evidence := number(settings.get("log_z"))) is not None:
        chain.log_evidence = Estimate(evidence, number(settings.get("log_z_error")) or math.nan)
    if settings.get("complete") == "0":
        chain.problems.append("CosmoSIS marked the run as not complete.")
    return chain


def _name(
    chain: Chain, table: dict[str, np.ndarray], values: dict[str, list[str]], varied: float | None
) -> None:
    """A name loses its section, unless another then has it too."""
    counts = Counter(name.partition("--")[2] for name in {*table, *values})

    def short(name: str) -> str:
        return name if counts[own := name.partition("--")[2]] > 1 else own

    chain.names, chain.table = list(map(short, table)), list(table.values())
    chain.aliases = {
        own: _ALIASES[own.lower()]
        for own in map(short, {*table, *values})
        if own.lower() in _ALIASES
    }
    for place, name in enumerate(table):
        words = values.get(name, [])
        low, high = (number(words[0]), number(words[2])) if len(words) == 3 else (None, None)
        sampled = place < varied if varied else name.islower()
        chain.columns[short(name)] = Column(sampled, None, "", low, high)
    fixed = {short(n): number(w[0]) for n, w in values.items() if len(w) == 1 and n not in table}
    chain.fixed = {name: value for name, value in fixed.items() if value is not None}
    if "h0" in chain.names and "H0" not in chain.names:
        # CosmoSIS's h0 is H0 / 100.
        chain.table = [*chain.table, 100 * chain.table[chain.names.index("h0")]]
        chain.names.append("H0")
        low, high = chain.columns["h0"].bounds
        chain.columns["H0"] = Column(False, "H_0", "km/s/Mpc").within(100 * low, 100 * high)
