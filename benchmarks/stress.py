"""The default method against other samplers, on the stress targets. It takes about half an hour."""

import signal
import sys
import warnings

import numpy as np

import tinsley as ti
from benchmarks import stress_peers
from benchmarks.measuring import report, timed
from tests.stress.judging import LIMITS, Misses, as_model, misses, misses_of
from tests.stress.targets import TARGETS

SEEDS = range(1, 6)
PEER_SECONDS, NAUTILUS_SECONDS = 100, 300


class OutOfTime(BaseException):
    """Not an Exception, which a peer might swallow."""


def interrupt(*_):
    raise OutOfTime


def ours(target):
    """Medians over seeds: ESS a CPU second when batched, and calls for 10,000 ESS when not."""
    rates, calls = [], []
    for seed in SEEDS:
        batched, seconds = timed(ti.fit, as_model(target), seed=seed, progress=False)
        single = ti.fit(as_model(target, batched=False), seed=seed, progress=False)
        assert all(r.converged and misses_of(target, r).within(LIMITS) for r in (batched, single))
        rates.append(batched.posterior.record.effective_samples / seconds)
        record = single.posterior.record
        calls.append(record.likelihood_calls)
    return np.median(rates), np.median(calls)


def run_peer(peer, target, limit):
    """Its ESS a CPU second, or 0 if it is wrong or out of time; and the calls that it made."""
    calls = 0

    def loglike(x):
        nonlocal calls
        calls += len(x)
        return target.loglike(x)

    signal.signal(signal.SIGPROF, interrupt)
    signal.setitimer(signal.ITIMER_PROF, limit)
    try:
        (x, weights, ess, log_z, error), seconds = timed(peer, target, loglike)
    except OutOfTime:
        print(f"  {peer.__name__}: no result in {limit:.0f} s, after {calls:,} calls", flush=True)
        return 0.0, calls
    finally:
        signal.setitimer(signal.ITIMER_PROF, 0)
    # A peer is held to our limits, widened for a smaller ESS and for the error that it admits to.
    slack = 1.25 * max(stress_peers.ESS / ess, 1) ** 0.5
    limits = Misses(max(LIMITS[0], 3 * error), *(slack * limit for limit in LIMITS[1:]))
    found = misses(target, x, weights, log_z)
    verdict = "right" if found.within(limits) else f"WRONG {np.round(found, 2)}"
    print(
        f"  {peer.__name__}: {seconds:.1f} s, {calls:,} calls, ESS {ess:,.0f}, {verdict}",
        flush=True,
    )
    return ess / seconds * found.within(limits), calls


def main(names):
    speeds, thrifts = [], []
    for name in names or TARGETS:
        target = TARGETS[name]
        rate, calls = ours(target)
        print(f"{name}: {rate:,.0f} ESS a CPU second; {calls:,.0f} calls if unbatched", flush=True)
        with warnings.catch_warnings(action="ignore"):
            # If nautilus runs out of time, its calls so far are a lower limit.
            best, their_calls = run_peer(stress_peers.nautilus, target, NAUTILUS_SECONDS)
            for peer in (stress_peers.ultranest, stress_peers.dynesty, stress_peers.emcee):
                # With twice the time of the best so far, a peer can no longer beat it.
                limit = min(PEER_SECONDS, 2 * stress_peers.ESS / best) if best else PEER_SECONDS
                best = max(best, run_peer(peer, target, limit)[0])
        # If no peer is right in time, one is taken to have finished just as the time ran out.
        speeds.append(rate / (best or stress_peers.ESS / PEER_SECONDS))
        thrifts.append(calls / their_calls)
        print(f"  speed ratio {speeds[-1]:.1f}; call ratio {thrifts[-1]:.2f}")
    report("Speed, geometric mean", np.exp(np.mean(np.log(speeds))), at_least=10)
    report("Speed, worst target", min(speeds), at_least=2)
    report("Calls, geometric mean", np.exp(np.mean(np.log(thrifts))), at_most=0.5)


if __name__ == "__main__":
    main(sys.argv[1:])
