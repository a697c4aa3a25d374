"""What every reader of another code's files hands over, and the posterior that it makes."""

import math
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace

import numpy as np

from tinsley.arrays import Floats, Indices
from tinsley.errors import InputError
from tinsley.interop.rows import Survey, read_rows
from tinsley.posterior.posterior import BestFit, Column, DataInfo, Estimate, Posterior, Record
from tinsley.stats.chains import weighted_gelman_rubin
from tinsley.stats.histograms import Weighting

BURN_IN = 0.3
_BLOCKS = 24
_APART, _FEWEST_SAMPLES = 0.2, 50

# Our names for what CosmoMC, CAMB and Cobaya call these. Readers of other codes add their own.
ALIASES = {
    **{"omegam": "Omega_m", "omm": "Omega_m", "omegak": "Omega_k", "omk": "Omega_k"},
    **{"omegabh2": "ombh2", "omegach2": "omch2", "nnu": "Neff", "yhe": "YHe", "w": "w0"},
    **{"rdrag": "r_drag", "hrdrag": "h_r_drag", "rdragh": "h_r_drag", "zstar": "z_star"},
}


@dataclass
class Chain:
    """A reader fills this in."""

    code: str
    burn_in: float | None
    """The share that the user asked to remove, if any."""
    names: list[str] = field(default_factory=list)
    table: Sequence[Floats] = ()
    columns: dict[str, Column] = field(default_factory=dict)
    aliases: Mapping[str, str] = field(default_factory=lambda: ALIASES)
    weights: Floats = field(default_factory=lambda: np.empty(0))
    lengths: list[int] | None = None
    """Of each Markov chain; None for samples that are not correlated by their order."""
    log_likelihoods: dict[str, Floats] = field(default_factory=dict)
    log_rest: Floats | None = None
    """The part of ln posterior that is in none of those."""
    fixed: dict[str, float] = field(default_factory=dict)
    log_evidence: Estimate | None = None
    problems: list[str] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)

    def read(
        self, surveys: Sequence[Survey], markov: bool, own: float = BURN_IN, walkers: int = 1
    ) -> Floats:
        """The files' columns, less the burn-in if they are Markov chains.

        It is a share of each file's rows, or from 1 up a number of them; `own` is the default.
        """
        share = own if self.burn_in is None else self.burn_in
        if not markov:
            if self.burn_in:
                raise InputError(f"{surveys[0].path} is no Markov chain, so it has no burn-in.")
            self.notes.append("No burn-in was removed: these samples are not a Markov chain.")
            return read_rows(surveys)[0]

        def skip(count: int) -> int:
            return min(round((share if share >= 1 else share * count) / walkers) * walkers, count)

        table, lengths = read_rows(surveys, skip)
        self.lengths = [length for length in lengths if length]
        if not self.lengths:
            raise InputError(f"a burn-in of {share:g} leaves no rows of {surveys[0].path}.")
        amount = f"{share:g}" if share >= 1 else f"{100 * share:g}% of the"
        self.notes.append(
            f"Burn-in: the first {amount} rows of each of {len(surveys)} file(s) were removed."
            if share
            else "No burn-in was removed."
        )
        return table

    def cool(self, temperature: float, log_heated: Floats) -> None:
        """Reweight samples of posterior^(1 / temperature)."""
        if temperature != 1:
            self.weights = self.weights * np.exp(
                (temperature - 1) * (log_heated - log_heated.max())
            )
            self.notes.append(
                f"The chain was run at temperature {temperature:g}, and is cooled to 1."
            )

    def posterior(self, source: str) -> Posterior:
        """With what is unusable left out, and said."""
        if len(self.names) != len(self.table):
            raise InputError(
                f"{source} has {len(self.table)} columns of parameters, "
                f"but {len(self.names)} names."
            )
        for name, count in Counter(self.names).most_common(1):
            if count > 1:
                raise InputError(f"{source} has more than one column '{name}'.")
        if (self.weights < 0).any():
            raise InputError(f"{source} has negative weights; is its first column really weights?")
        samples = dict(zip(self.names, self.table, strict=True))
        columns = {name: self.columns.get(name, Column(True)) for name in samples}
        usable = np.isfinite(self.weights) & (self.weights > 0)
        for name, values in samples.items():
            # A few bad rows are a sampler's failures; many are a column that was never filled in.
            if columns[name].sampled and not (finite := np.isfinite(values)).all():
                usable &= finite | (self.weights[~finite].sum() > 0.01 * np.nansum(self.weights))
        if usable.sum() < 2:
            raise InputError(f"{source} has fewer than two rows with a positive, finite weight.")
        if skipped := np.count_nonzero(~usable & (self.weights != 0)):
            self.notes.append(
                f"{skipped} row(s) with a weight or a parameter that is not finite were skipped."
            )
        rows = slice(None) if usable.all() else usable
        samples = self._varying({name: values[rows] for name, values in samples.items()})
        taken = set(samples)
        for name in samples:
            alias = self.aliases.get(name)
            columns[name] = replace(columns[name], alias=None if alias in taken else alias)
            taken.add(alias or name)
        self.fixed |= {
            self.aliases[n]: x
            for n, x in self.fixed.items()
            if self.aliases.get(n, "") not in {"", *taken}
        }
        return self._assembled(source, samples, {name: columns[name] for name in samples}, rows)

    def _varying(self, samples: dict[str, Floats]) -> dict[str, Floats]:
        constant = {
            n: float(v[0]) for n, v in samples.items() if v[0] == v[-1] and (v == v[0]).all()
        }
        empty = [n for n, v in samples.items() if np.isnan(v[0]) and np.isnan(v).all()]
        self.fixed |= constant
        for names, what in (
            (constant, "Constant, and so listed as fixed"),
            (empty, "All NaN, and so left out"),
        ):
            self.notes += [f"{what}: {', '.join(names)}."] * bool(names)
        kept = {
            name: v for name, v in samples.items() if name not in constant and name not in empty
        }
        if not kept:
            raise InputError("no column of the chain varies.")
        return kept

    def _assembled(
        self,
        source: str,
        samples: dict[str, Floats],
        columns: dict[str, Column],
        rows: slice | np.ndarray,
    ) -> Posterior:
        weights = self.weights[rows] / self.weights[rows].sum()
        chains = blocks = None
        if self.lengths:
            chains = np.repeat(np.arange(len(self.lengths)), self.lengths)[rows]
            blocks = _stretches(self.lengths, math.ceil(_BLOCKS / len(self.lengths)))[rows]
        parts = {name: values[rows] for name, values in self.log_likelihoods.items()}
        rest = np.zeros(len(weights)) if self.log_rest is None else self.log_rest[rows]
        heights = np.nan_to_num(sum(parts.values(), rest), nan=-np.inf)
        known = self.log_rest is not None or bool(parts)
        best = {n: float(v[heights.argmax()]) if known else math.nan for n, v in samples.items()}
        record = Record(self.code, None, 0.0, None, self.problems, [], self.notes, {})
        posterior = Posterior(
            samples=samples,
            weights=weights,
            weight_kind="repeats" if self.lengths else "importance",
            blocks=blocks,
            chains=chains,
            log_likelihoods=parts,
            log_prior=rest,
            columns=columns,
            fixed=self.fixed,
            data=dict.fromkeys(parts, DataInfo(None, "", "")),
            log_evidence=self.log_evidence,
            best_fit=BestFit(best, dict.fromkeys(parts, math.nan), math.inf),
            record=record,
            provenance={"source": source},
        )
        return replace(posterior, record=_judged(posterior))


def _stretches(lengths: Sequence[int], pieces: int) -> Indices:
    return np.concatenate([k * pieces + np.arange(n) * pieces // n for k, n in enumerate(lengths)])


def _judged(posterior: Posterior) -> Record:
    """With the effective samples, R − 1, and what those say."""
    record, weighting = posterior.record, Weighting(posterior.weights, posterior.blocks)
    size, diagnostics, problems = weighting.size, {}, list(record.problems)
    free = [posterior[n] for n in posterior.sampled if np.isfinite(posterior[n].sum())]
    if posterior.chains is not None and posterior.blocks is not None and free:
        several = posterior.chains[-1] > posterior.chains[0]
        groups = posterior.chains if several else 4 * posterior.blocks // _BLOCKS
        spread, between = weighted_gelman_rubin(free, posterior.weights, groups, posterior.blocks)
        size, diagnostics = min(size, between), {"r_minus_1": spread}
        if spread > _APART:
            what = "chains" if several else "quarters of the chain"
            problems.append(
                f"The {what} disagree: R − 1 is {spread:.2g}. Run longer, or remove more burn-in."
            )
    if size < _FEWEST_SAMPLES:
        problems.append(f"There are only {size:.0f} effective samples.")
    return replace(record, effective_samples=size, diagnostics=diagnostics, problems=problems)


def number(text: object) -> float | None:
    """A finite number in a describing file; None for anything else."""
    try:
        value = float(text)  # type: ignore[arg-type]
    except (TypeError, ValueError, OverflowError):
        return None
    return value if math.isfinite(value) else None
