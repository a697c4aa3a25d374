"""MontePython's output: a folder of chains, and log.param, which is parsed and never run."""

import re
from collections.abc import Sequence
from pathlib import Path

from tinsley.errors import InputError
from tinsley.interop.chain import Chain, number
from tinsley.interop.cosmomc import parameter_names
from tinsley.interop.rows import side_text, surveyed
from tinsley.posterior.posterior import Column

_PARAMETER = re.compile(
    r"""^data\.parameters\[\s*['"](.+?)['"]\s*\]\s*=\s*\[(.*?)\]""", re.MULTILINE
)
_SCALE_IN_LABEL = re.compile(r"^(10\^\{[-+]?\d+\}|[\d.]+~)")
_ALIASES = {
    **{"omega_b": "ombh2", "omega_cdm": "omch2", "n_s": "ns", "tau_reio": "tau"},
    **{"ln10^{10}A_s": "logA", "w0_fld": "w0", "wa_fld": "wa", "rs_d": "r_drag", "N_eff": "Neff"},
}


def read(root: Path, files: Sequence[Path], burn_in: float | None) -> Chain:
    """The second column is −ln L, and a value is its column times its scale."""
    chain, path = Chain("MontePython", burn_in, aliases=_ALIASES), files[0].with_name("log.param")
    stored: dict[str, tuple[float, Column]] = {}
    for name, text in dict(_PARAMETER.findall(side_text(path))).items():
        fields = [field.strip(" \t'\"") for field in text.split(",")]
        start, low, high, step, scale = map(number, (fields + [""] * 5)[:5])
        if len(fields) < 6 or scale is None or step is None:
            raise InputError(f"{path}: '{name}' is not [start, min, max, sigma, scale, role].")
        derived = fields[5].startswith("derived")
        if step or derived:
            # The integer −1 stands for no bound, and −1.0 for a bound there.
            ends = [
                None if e is None or f == "-1" else e * scale
                for e, f in zip((low, high), fields[1:3], strict=True)
            ]
            stored[name] = scale, Column(not derived, None, "", ends[0], ends[1])
        elif start is not None:
            chain.fixed[name] = start * scale
    chain.names = sorted(stored, key=lambda name: not stored[name][1].sampled)

    surveys = surveyed(files, chain.notes)
    table = chain.read(surveys, markov=True)
    if len(table) != 2 + len(stored):
        raise InputError(
            f"{files[0]} has {len(table) - 2} parameters, but {path} lists {len(stored)}."
        )
    chain.weights, chain.log_likelihoods = table[0], {"likelihood": -table[1]}
    chain.table = [column * stored[n][0] for n, column in zip(chain.names, table[2:], strict=True)]
    labels = parameter_names(next(iter(sorted(path.parent.glob("*.paramnames"))), path.parent))
    chain.columns = {name: column for name, (_, column) in stored.items()}
    for name, (_, named) in zip(chain.names, labels * (len(labels) == len(stored)), strict=False):
        scale, column = stored[name]
        label = named.label and (
            named.label if scale == 1 else _SCALE_IN_LABEL.sub("", named.label)
        )
        chain.columns[name] = Column(column.sampled, label, "", column.low, column.high)
    adapting = [
        survey.path.name
        for survey, length in zip(surveys, chain.lengths or (), strict=False)
        if any(row > survey.count - length and "update" in text for row, text in survey.comments)
    ]
    if adapting:
        chain.notes.append(
            f"The proposal was still being updated after the burn-in in {', '.join(adapting)}."
        )
    return chain
