"""examples/desi_dr2.yaml against Cobaya with CAMB, against emcee, and against importing NumPy."""

import json
import sys
import tempfile
from pathlib import Path

import numpy as np

import tinsley as ti
from benchmarks.cobaya_peer import run_cobaya
from benchmarks.measuring import TINSLEY, report, run, timed

INPUT = Path(__file__).parents[1] / "examples/desi_dr2.yaml"
SEEDS = range(1, 11)


def whole_process(folder):
    """Medians over seeds, each run beside a bare import so that both meet the same machine."""
    command = [TINSLEY, "run", INPUT, "--no-plot", "--json"]
    rates, walls, imports, peaks = [], [], [], []
    for seed in SEEDS:
        imports.append(run(sys.executable, "-c", "import numpy").wall)
        ours = run(*command, "--seed", str(seed), cwd=folder)
        rates.append(json.loads(ours.output)["effective_samples"] / ours.cpu)
        walls.append(ours.wall)
        peaks.append(ours.megabytes)
    print(f"tinsley run: {np.median(walls):.2f} s, {np.median(rates):,.0f} ESS a CPU second")
    print(f"import numpy: {np.median(imports):.3f} s")
    report("Time, over that of importing NumPy", np.median(walls) / np.median(imports), at_most=10)
    report("Peak memory in MB", max(peaks), at_most=300)
    return np.median(rates)


def emcee_rate(model, posterior, walkers, steps=3000):
    """It starts in the posterior and is charged no burn-in."""
    import emcee

    target, rng = model.target(), np.random.default_rng(1)
    rows = rng.choice(len(posterior), walkers, replace=False, p=posterior.weights)
    start = np.column_stack([posterior[name][rows] for name in posterior.sampled])
    sampler = emcee.EnsembleSampler(
        *start.shape, lambda x: target.evaluate(x).log_posterior, vectorize=True
    )
    _, seconds = timed(sampler.run_mcmc, start, steps)
    rate = walkers * steps / sampler.get_autocorr_time(tol=0).max() / seconds
    print(f"emcee, {walkers} walkers: {rate:,.0f} ESS a CPU second")
    return rate


def fit_rate(model, method):
    """ESS a CPU second and calls an effective sample, best fit and evidence included; and a fit."""
    runs = [timed(ti.fit, model, method, seed=seed, progress=False) for seed in SEEDS]
    records = [(result.posterior.record, seconds) for result, seconds in runs]
    rate = np.median([record.effective_samples / seconds for record, seconds in records])
    calls = np.median([record.likelihood_calls / record.effective_samples for record, _ in records])
    print(f"fit, {method}: {rate:,.0f} ESS a CPU second, {calls:.1f} calls an effective sample")
    return rate, calls, runs[0][0]


def main():
    model = ti.read_input(INPUT).model
    with tempfile.TemporaryDirectory() as folder:
        # First, while this process is small: a child's peak memory starts from its parent's.
        process_rate = whole_process(folder)
        rate, _, result = fit_rate(model, "auto")
        best = max(emcee_rate(model, result.posterior, walkers) for walkers in (512, 2048))
        report("ESS a second, over emcee's", rate / best, at_least=10)
        chain_rate, chain_calls, _ = fit_rate(model, "metropolis")
        ess, seconds, calls = run_cobaya(Path(folder))
    report("Metropolis: ESS a second, over Cobaya's", chain_rate * seconds / ess, at_least=200)
    report("Metropolis: calls an ESS, over Cobaya's", chain_calls * ess / calls, at_most=1)
    report(
        "ESS a CPU second of the whole process, over Cobaya's",
        process_rate * seconds / ess,
        at_least=1000,
    )


if __name__ == "__main__":
    main()
