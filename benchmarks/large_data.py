"""What supernovae add to a fit, their likelihood beside Cobaya's, and users' large tables."""

import json
import sys
import tempfile
import timeit
from pathlib import Path

import numpy as np

import tinsley as ti
from benchmarks.measuring import TINSLEY, report, run
from tinsley.datasets.releases import locate
from tinsley.datasets.supernovae import PANTHEON_FILES

BASE = "desi_dr2_bao,cmb_compressed"


def with_and_without(folder):
    def seconds(data, seed):
        options = ["--cosmology", "w0wa", "--data", data, "--seed", str(seed), "--no-plot"]
        return run(TINSLEY, "run", *options, cwd=folder).wall

    seconds(f"{BASE},pantheon_plus", 0)  # warms the cache
    pairs = [[seconds(BASE + extra, s) for extra in ("", ",pantheon_plus")] for s in range(1, 11)]
    without, with_them = np.median(pairs, axis=0)
    print(f"tinsley run: {without:.2f} s, and {with_them:.2f} s with Pantheon+")
    report("Time with Pantheon+, over that without", with_them / without, at_most=1.5)


def against_cobaya(folder):
    """Each likelihood alone, given the distances that it asked for."""
    from cobaya.model import get_model

    table, matrix = locate(PANTHEON_FILES)
    place = folder / "data/sn_data"
    place.mkdir(parents=True)
    (place / "sn.dataset").write_text(f"name=sn\ndata_file={table}\nmag_covmat_file={matrix}\n")
    (place / "version.dat").write_text("v1.8")
    theirs = get_model(
        {
            "likelihood": {"sn.pantheonplus": {"dataset_file": "sn.dataset"}},
            "packages_path": str(folder),
            "theory": {"camb": None},
            "params": {"H0": 70, "ombh2": 0.022, "omch2": {"prior": [0.05, 0.3]}},
            "debug": 40,
        }
    )
    model = ti.cosmological_model("lcdm", ["pantheon_plus"], {"H0": 70})
    target, [ours] = model.target(), model.prepared
    matter = (np.array([0.1, 0.15]) + 0.022 + 0.000645) / 0.49
    gap = np.diff([theirs.loglike([x])[0] for x in (0.1, 0.15)])
    assert abs(np.diff(target.evaluate(matter[:, None]).log_likelihood) - gap) < 0.01

    values = target.values(np.linspace(0.2, 0.4, 1500)[:, None])
    mine = min(timeit.repeat(lambda: ours.log_likelihood(values), number=20)) / 20 / 1500
    peer = min(timeit.repeat(theirs.likelihood["sn.pantheonplus"].logp, number=200)) / 200
    print(f"One Pantheon+ likelihood: {1e6 * mine:.2f} µs in a batch; Cobaya {1e6 * peer:.0f} µs")
    report("Cobaya's time for it, over ours", peer / mine, at_least=200)


MAKE_TABLE = """
import sys, numpy as np
rows, rng = int(sys.argv[1]), np.random.default_rng(1)
x = rng.uniform(0.02, 1.5, rows)
noise = 0.1 * rng.standard_normal(rows)
m = 5 * np.log10(4300 * (1 + x) * np.log1p(x)) + 25 + noise
table = np.column_stack([x, 1 + 2 * x + noise, 2 * np.exp(-x) + noise, m])
np.savetxt("t.csv", table, "%.6f", ",", header="x,line,decay,m", comments="")
if rows < 10_000:
    np.save("c.npy", 0.01 * np.eye(rows) + 1e-4 * np.exp(-np.abs(x - x[:, None])))
"""
WIDE = {"uniform": [0.1, 5]}
PREDICTIONS = {
    "line": {"predict": "a + b * x", "parameters": {"a": WIDE, "b": WIDE}},
    "m": {"predict": "mu(x)", "cosmology": "wcdm"},
    "decay": {"predict": "a * exp(-b * x)", "parameters": {"a": WIDE, "b": WIDE}},
}


def large_tables(folder):
    peaks = []
    for rows, noise in ((100_000, {"sigma": 0.1}), (5000, {"covariance": "c.npy"})):
        run(sys.executable, "-c", MAKE_TABLE, str(rows), cwd=folder)
        for column, job in PREDICTIONS.items():
            job = dict(job)
            entry = {"file": "t.csv", "observed": column, "predict": job.pop("predict")}
            job["data"] = [entry | {"noise": {"gaussian": noise}}]
            (folder / "in.yaml").write_text(json.dumps(job))
            ours = run(TINSLEY, "run", "in.yaml", "--no-plot", "--seed", "1", cwd=folder)
            print(f"{rows:,} rows, {entry['predict']}: {ours.wall:.1f} s, {ours.megabytes:.0f} MB")
            peaks.append(ours.megabytes)
    report("Peak memory of a large table in MB", max(peaks), at_most=2000)


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as name:
        # In this order, since a child's peak memory starts from its parent's.
        for part in (with_and_without, large_tables, against_cobaya):
            part(Path(name))
