"""Whole runs on workers, start-up included: a likelihood that computes, and one that waits."""

import json
import tempfile
from pathlib import Path

from benchmarks.measuring import TINSLEY, report, run

CODE = """\
import time

def shape(a, b, c, d):
    return -0.5 * ((a - 1)**2 + (b - a)**2 / 0.1 + (c + b)**2 / 4 + d**2 / 0.01)

def computing(a, b, c, d):
    end = time.thread_time() + 0.005
    while time.thread_time() < end:
        pass
    return shape(a, b, c, d)

def waiting(a, b, c, d):
    time.sleep(0.05)
    return shape(a, b, c, d)
"""


def fitted(folder, function, ess, *options):
    priors = {name: {"uniform": [-10, 10]} for name in "abcd"}
    job = {
        "data": [{"python": f"code.py:{function}"}],
        "parameters": priors,
        "sampler": {"ess": ess},
    }
    Path(folder, "in.yaml").write_text(json.dumps(job))
    process = run(
        TINSLEY, "run", "in.yaml", "--seed", "1", "--no-plot", "--json", *options, cwd=folder
    )
    calls = json.loads(process.output)["likelihood_calls"]
    print(f"{function} {' '.join(options)}: {calls:,} calls in {process.wall:.1f} s")
    return process.wall, calls


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "code.py").write_text(CODE)
        one, two = (fitted(folder, "computing", 2000, *own)[0] for own in ([], ["--workers", "2"]))
        report("Two workers at 5 ms a call, over one process", one / two, at_least=1.8)
        for ess in (10_000, 40_000):
            wall, calls = fitted(folder, "waiting", ess, "--workers", "32")
            report(
                "The share of that time that they are busy", calls * 0.05 / 32 / wall, at_least=0.85
            )
