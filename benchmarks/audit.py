"""A whole audit, and a sweep of 18 runs, against one chain of Cobaya with CAMB."""

import tempfile
from pathlib import Path

import numpy as np

from benchmarks.cobaya_peer import run_cobaya
from benchmarks.measuring import TINSLEY, report, run

SWEEP = Path(__file__).parents[1] / "examples/sweep.yaml"
DATA = "desi_dr2_bao,cmb_compressed,pantheon_plus"


def main():
    with tempfile.TemporaryDirectory() as folder:
        audits = []
        for seed in "12345":
            options = ["--cosmology", "w0wa", "--data", DATA, "--seed", seed, "--no-plot"]
            run(TINSLEY, "run", *options, "-o", seed, cwd=folder)
            audits.append(run(TINSLEY, "audit", seed, cwd=folder).cpu)
        sweep = run(TINSLEY, "sweep", SWEEP, cwd=folder).cpu
        print(f"Audits: {np.round(audits, 1)} CPU s. Sweep: {sweep:.1f} CPU s")
        _, seconds, _ = run_cobaya(Path(folder))
    report("The slowest audit, over one chain", max(audits) / seconds, at_most=0.2)
    report("The sweep, over one chain", sweep / seconds, at_most=0.2)


if __name__ == "__main__":
    main()
