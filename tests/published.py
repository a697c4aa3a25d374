"""Published constraints beside ours. `make published` writes docs/published.md from this."""

from pathlib import Path
from typing import NamedTuple

import tinsley as ti
from tinsley.datasets.catalogue import CATALOGUE
from tinsley.posterior.text import rounded

DR2, CMB = "desi_dr2_bao", "cmb_compressed"


class Row(NamedTuple):
    source: str
    cosmology: str
    data: list[str]
    values: dict[str, tuple[float, ...]]
    """The mean and its error; or the mean, and the errors above and below."""
    delta_chi2: float | None = None

    def __str__(self):
        return f"{self.cosmology}: {' + '.join(self.data)}"

    @property
    def needs_files(self):
        return any(CATALOGUE[name].files for name in self.data)


ROWS = [
    Row("2503.14738", "lcdm", [DR2], {"Omega_m": (0.2975, 0.0086), "h_r_drag": (101.54, 0.73)}),
    Row("2503.14738", "lcdm", [DR2, "bbn"], {"H0": (68.51, 0.58)}),
    Row("2503.14738", "wcdm", [DR2], {"w0": (-0.916, 0.078)}),
    Row(
        "2503.14738",
        "w0wa",
        [DR2, CMB],
        {"Omega_m": (0.353, 0.022), "w0": (-0.43, 0.22), "wa": (-1.72, 0.64)},
        -8.0,
    ),
    Row(
        "2503.14738",
        "w0wa",
        [DR2, "pantheon_plus"],
        {"w0": (-0.888, 0.055, 0.064), "wa": (-0.17, 0.46)},
        -4.9,
    ),
    Row("2503.14738", "w0wa", [DR2, "union3"], {"w0": (-0.70, 0.11), "wa": (-0.99, 0.57)}, -10.1),
    Row(
        "2404.03002",
        "lcdm",
        ["desi_dr1_bao"],
        {"Omega_m": (0.295, 0.015), "h_r_drag": (101.8, 1.3)},
    ),
    Row("2404.03002", "lcdm", ["desi_dr1_bao", "bbn"], {"H0": (68.53, 0.80)}),
    Row(
        "2007.08991",
        "lcdm",
        ["sdss_dr16_bao"],
        {"Omega_m": (0.299, 0.016), "h_r_drag": (100.4, 1.3)},
    ),
    Row("2511.07517", "lcdm", ["des_dovekie"], {"Omega_m": (0.330, 0.015)}),
    Row("2511.07517", "lcdm", ["des_dovekie", DR2], {"Omega_m": (0.306, 0.008)}),
    Row(
        "1807.06209",
        "lcdm",
        ["planck_distance_priors"],
        {"H0": (67.27, 0.60), "ombh2": (0.02236, 0.00015), "omch2": (0.1202, 0.0014)},
    ),
]


def refit(row):
    """For each parameter: ours, the shift in published σ, and the ratio of widths. And Δχ²."""
    result = ti.fit(ti.cosmological_model(row.cosmology, row.data), seed=1, ess=50_000)
    assert result.converged
    found = {}
    for name, (mean, *errors) in row.values.items():
        ours, sigma = result.summary().parameters[name], sum(errors) / len(errors)
        found[name] = ours, (ours.mean - mean) / sigma, ours.std / sigma
    if row.delta_chi2 is None:
        return found, None
    base = ti.fit(ti.cosmological_model("lcdm", row.data), seed=1)
    return found, ti.compare(base, result).delta_chi2


def page():
    lines = [
        "| arXiv | Model and data | Parameter | Published | Ours | Shift in σ | Ratio of widths |",
        "|---|---|---|---|---|---|---|",
    ]
    for row in ROWS:
        found, delta = refit(row)
        cells = []
        for name, (ours, shift, ratio) in found.items():
            mean, *errors = (rounded(x, row.values[name][1]) for x in row.values[name])
            theirs = f"± {errors[0]}" if len(errors) == 1 else f"+{errors[0]} −{errors[1]}"
            mine = f"{rounded(ours.mean, ours.std / 10)} ± {rounded(ours.std, ours.std / 10)}"
            cells.append(f"`{name}` | {mean} {theirs} | {mine} | {shift:+z.2f} | {ratio:.2f}")
        if delta is not None:
            cells.append(f"Δχ² against ΛCDM | {row.delta_chi2} | {delta:.2f} | |")
        starts = [f"{row.source} | {row}"] + [" | "] * len(cells)
        lines += [f"| {start} | {cell} |" for start, cell in zip(starts, cells, strict=False)]
    return "\n".join(lines)


if __name__ == "__main__":
    path = Path(__file__).parents[1] / "docs/published.md"
    before, _, rest = path.read_text(encoding="utf-8").partition("| arXiv |")
    after = rest.partition("\n\n")[2]
    path.write_text(f"{before}{page()}\n\n{after}", encoding="utf-8")
