"""Loading and summarising chains, whole process, beside GetDist with the same burn-in."""

import os
import sys
import tempfile
from pathlib import Path

import numpy as np

from benchmarks.measuring import TINSLEY, report, run

ROWS, COLUMNS = 1_000_000, 30
GETDIST = """
import sys, getdist
settings = {"ignore_rows": float(sys.argv[2])}
print(getdist.loadMCSamples(sys.argv[1], no_cache=True, settings=settings).getMargeStats())
"""
MAKE_CHAIN = f"""
import numpy as np
from scipy.signal import lfilter
rng = np.random.default_rng(1)
open("big.paramnames", "w").write("".join(f"p{{k}}\\n" for k in range({COLUMNS})))
for chain in range(1, 5):
    x = lfilter([1], [1, -0.9], rng.normal(size=({ROWS // 4}, {COLUMNS})), axis=0)
    x[:, ::3] = np.exp(x[:, ::3] / 5)
    table = np.column_stack([rng.geometric(0.3, len(x)), (x**2).sum(1), x])
    np.savetxt(f"big_{{chain}}.txt", table, "%15.7E")
"""


def beside_getdist(title, root, repeats, burn_in="0.3"):
    pairs = [
        (
            run(TINSLEY, "summary", root, "--burn-in", burn_in),
            run(sys.executable, "-c", GETDIST, root, burn_in),
        )
        for _ in range(repeats)
    ]
    ours, theirs = np.median([[process.wall for process in pair] for pair in pairs], axis=0)
    print(f"{title}: {ours:.2f} s; GetDist {theirs:.2f} s")
    report("GetDist's time, over ours", theirs / ours, at_least=2)
    return pairs[0][0].megabytes


if __name__ == "__main__":
    if data := os.environ.get("TINSLEY_DATA"):
        beside_getdist("Planck chains", Path(data, "chains/cosmomc/Planck18TTTEEE"), 9)
    with tempfile.TemporaryDirectory() as folder:
        run(sys.executable, "-c", MAKE_CHAIN, cwd=folder)
        for burn_in in ("0.3", "0"):
            peak = beside_getdist(
                f"{ROWS:,} rows, burn-in {burn_in}", Path(folder, "big"), 7, burn_in
            )
            report("Peak memory, over the array's", peak * 2**20 / (8 * ROWS * COLUMNS), at_most=3)
