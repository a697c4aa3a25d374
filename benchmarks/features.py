"""Every feature by the command line and from Python, at a usual size and at ten times it.

Each figure is a whole process. Name some cases to run only those.
"""

import contextlib
import json
import shlex
import shutil
import sys
import tempfile
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measuring import TINSLEY, run
from tinsley.datasets.catalogue import CATALOGUE

RNG = np.random.default_rng(2027)
RUN = "run in.yaml -o out --force --no-plot"
FIT = "job = ti.read_input('in.yaml'); print(ti.fit(job.model, **vars(job.settings)))"
WITH_MODEL = "run = ti.Fit(ti.read_input('in.yaml').model, ti.load('out')); "
GETDIST = (
    "import getdist; s = getdist.loadMCSamples('./c', no_cache=True, "
    "settings={'ignore_rows': 0.3}); "
)


class Case(NamedTuple):
    """`prepare(scale)` writes the files into the working folder."""

    prepare: object
    command: str = RUN
    python: str = FIT
    peer: tuple = ()
    scales: tuple = (1, 10)


def write_input(**content):
    Path("in.yaml").write_text(json.dumps(content | {"seed": 1}))


def write_table(name, **columns):
    np.savetxt(
        name,
        np.column_stack([*columns.values()]),
        delimiter=",",
        header=",".join(columns),
        comments="",
    )


def curves(sets=1, rows=200, noise="gaussian", **sampler):
    """A rise that levels off, which no reduction applies to."""
    data, rise = [], "a * (1 - exp(-x / b))"
    for k in range(sets):
        x = RNG.uniform(0.1, 8, rows)
        mean = 20 * (1 - np.exp(-x / 2))
        y, predict, form = {
            "gaussian": (RNG.normal(mean), rise, {"gaussian": {"sigma": 1}}),
            "unknown sigma": (RNG.normal(mean), rise, {"gaussian": {"sigma": "b / 2"}}),
            "student_t": (
                mean + RNG.standard_t(4, rows),
                rise,
                {"student_t": {"sigma": 1, "dof": 4}},
            ),
            "poisson": (RNG.poisson(mean), rise, "poisson"),
            "exponential": (RNG.exponential(mean), rise, "exponential"),
            "binomial": (RNG.binomial(9, mean / 50), f"{rise} / 50", {"binomial": {"trials": 9}}),
        }.get(
            noise, (RNG.normal(mean), rise, {noise: {"covariance": "c.npy", "simulations": 10**5}})
        )
        if noise in ("hartlap", "sellentin_heavens"):
            np.save("c.npy", 0.9 * np.eye(rows) + 0.1 * np.exp(-abs(x - x[:, None])))
        write_table(f"d{k}.csv", x=x, y=y)
        data.append({"file": f"d{k}.csv", "observed": "y", "predict": predict, "noise": form})
    write_input(
        data=data,
        parameters={"a": {"uniform": [0, 50]}, "b": {"log_uniform": [0.1, 20]}},
        sampler=sampler,
    )


def events(scale):
    write_table("d.csv", x=RNG.exponential(1.5, 200 * scale).clip(0, 19))
    priors = {"n": {"log_uniform": [1, 1e5]}, "b": {"uniform": [0.1, 9]}}
    write_input(
        data=[{"events": "d.csv", "rate": "n * exp(-x / b)", "over": [0, 20]}], parameters=priors
    )


def many_parameters(scale):
    size = 4 * scale
    terms = " + ".join(f"(p{k} - 0.7 * p{(k + 1) % size})**2" for k in range(size))
    write_input(
        data=[{"log_likelihood": f"-2 * ({terms})"}],
        parameters={f"p{k}": {"uniform": [-9, 9]} for k in range(size)},
    )


def chain(scale):
    Path("c.paramnames").write_text("".join(f"p{k}\n" for k in range(6)))
    x = RNG.normal(size=(20_000 * scale, 6)) @ RNG.normal(size=(6, 6))
    np.savetxt("c_1.txt", np.column_stack([RNG.geometric(0.3, len(x)), (x**2).sum(1), x]), "%.7e")


def then(prepare, *commands):
    def both(scale):
        prepare(scale)
        for command in commands:
            run(TINSLEY, *command.split(), statuses=(0, 3))

    return both


def sweep(scale):
    combinations = {
        f"z{k}": [{"name": "desi_dr1_bao", "where": f"z > {0.05 * k}"}, "bbn"] for k in range(scale)
    }
    write_input(models=["lcdm", "wcdm"], combinations=combinations)


def cosmology(model, *data, **more):
    return lambda scale: write_input(cosmology=model, data=data, **more)


def python(code):
    return (sys.executable, "-c", code)


def sampled(scale):
    curves(ess=10_000 * scale)


COSMOLOGIX = (
    str(TINSLEY.with_name("cosmologix")),
    "fit",
    "-A",
    "-c",
    "FwwaCDM",
    "-p",
    "DESIDR2",
    "-p",
    "PR4",
)
STEP = {"w": "w0 if z < 0.6 else -1"}
CASES = {
    "help": Case(lambda scale: None, "--help", "pass", python("import cobaya"), (1,)),
    "check": Case(
        lambda s: curves(sets=2 * s), "check in.yaml", "print(ti.read_input('in.yaml').model)"
    ),
    **{
        f"{method}, samples": Case(
            lambda s, method=method: curves(rows=30, method=method, ess=10_000 * s)
        )
        for method in ("auto", "metropolis", "grid", "laplace", "nuts")
    },
    "auto, parameters": Case(many_parameters),
    "auto, data sets": Case(lambda s: curves(sets=2 * s, rows=30)),
    **{
        f"{noise}, rows": Case(lambda s, noise=noise: curves(rows=100 * s, noise=noise))
        for noise in (
            "gaussian",
            "unknown sigma",
            "student_t",
            "poisson",
            "binomial",
            "exponential",
            "hartlap",
            "sellentin_heavens",
        )
    },
    "events, rows": Case(events),
    **{
        name: Case(
            cosmology("wcdm", name, *["shoes_h0"] * ("bao" in name or name == "bbn")), scales=(1,)
        )
        for name in CATALOGUE
        if name not in ("planck_plik_lite", "planck_low_ell", "planck_lensing", "shoes_h0")
    },
    "w0wa": Case(cosmology("w0wa", "desi_dr2_bao", "cmb_compressed"), peer=COSMOLOGIX, scales=(1,)),
    "own w(a)": Case(
        cosmology(
            {"w": "-1 + s * a**2"},
            "desi_dr2_bao",
            "cmb_compressed",
            "des_dovekie",
            parameters={"s": {"uniform": [-1, 1]}},
        ),
        scales=(1,),
    ),
    "own w with a step": Case(
        cosmology(STEP, "desi_dr2_bao", "des_dovekie", parameters={"w0": {"uniform": [-2, 0]}}),
        scales=(1,),
    ),
    "binned w, bins": Case(
        lambda s: cosmology(
            {"w_bins": np.linspace(0, 1.5, s + 2).tolist()},
            "desi_dr2_bao",
            "cmb_compressed",
            "union3",
        )(s)
    ),
    "summary of a run": Case(then(sampled, RUN), "summary out", "print(ti.load('out'))"),
    "summary of a chain": Case(
        chain, "summary c", "print(ti.load('c'))", python(f"{GETDIST}print(s.getMargeStats())")
    ),
    "export": Case(
        chain,
        "export c -o e --force",
        "ti.export(ti.load('c'), 'e', overwrite=True)",
        python(f"{GETDIST}s.saveAsText('./g')"),
    ),
    "triangle": Case(
        chain,
        "plot c -o t.pdf",
        "ti.triangle(ti.load('c'), 't.pdf')",
        python(
            f"{GETDIST}from getdist import plots; g = plots.get_subplot_plotter(); "
            "g.triangle_plot(s, filled=True); g.export('g.pdf')"
        ),
    ),
    "data plot": Case(
        then(lambda s: curves(rows=100 * s), RUN),
        "plot out --kind data -o d.pdf",
        f"{WITH_MODEL}ti.plots.data(run, 'd.pdf')",
    ),
    "band": Case(
        then(
            lambda s: cosmology(
                "w0wa", "desi_dr1_bao", "cmb_compressed", sampler={"ess": 10_000 * s}
            )(s),
            RUN,
        ),
        "plot out --band H(z) -o b.pdf",
        f"{WITH_MODEL}ti.plots.band(run, 'H(z)', 'b.pdf', z=[k / 40 for k in range(101)])",
    ),
    "compare": Case(
        then(sampled, RUN), "compare out out", "print(ti.compare(ti.load('out'), ti.load('out')))"
    ),
    "profile": Case(
        then(lambda s: curves(rows=100 * s), RUN),
        "profile out a,b --json",
        f"{WITH_MODEL}ti.profile(run, 'a', 'b')",
    ),
    "audit, data sets": Case(
        then(lambda s: curves(sets=2 * s, rows=30), RUN),
        "audit out",
        f"{WITH_MODEL}ti.report(ti.audit(run), 'r.html')",
    ),
    "sweep, runs": Case(sweep, "sweep in.yaml", ""),
    "resume": Case(
        then(sampled, f"{RUN} --max-time 0"),
        RUN.replace("--force", ""),
        FIT.replace("**vars", "checkpoint='kept', **vars"),
    ),
}


def measured(name, case, scale):
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        case.prepare(scale)
        if name == "resume":
            shutil.copytree("out/checkpoint", "kept")
        commands = (
            (TINSLEY, *shlex.split(case.command)),
            case.python and python(f"import tinsley as ti; {case.python}"),
            case.peer,
        )
        return [run(*command, statuses=(0, 3)) if command else None for command in commands]


def main():
    print(
        "| Feature | Size | Command line | Python | Peer | Its time over ours "
        "|\n|---|---|---|---|---|---|"
    )
    for name in sys.argv[1:] or CASES:
        for scale in CASES[name].scales:
            ours, _, peer = found = measured(name, CASES[name], scale)
            cells = [
                f"{p.wall:.2f} s, {p.megabytes:.0f} MB{' (not converged)' * bool(p.status)}"
                if p
                else ""
                for p in found
            ]
            ratio = f"{peer.wall / ours.wall:.1f}" if peer else ""
            print("|", " | ".join([name, f"×{scale}", *cells, ratio]), "|", flush=True)


if __name__ == "__main__":
    main()
