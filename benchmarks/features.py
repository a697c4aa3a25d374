"""Every feature by the command line and from Python, at a usual size and at ten times it.

Each figure is a whole process. Name some cases to run only those.
"""

import contextlib
import shlex
import shutil
import sys
import tempfile
from functools import partial
from typing import NamedTuple

import numpy as np

from benchmarks.inputs import (
    chain,
    cobaya_input,
    cosmology,
    curves,
    events,
    many_parameters,
    slow_theory,
    sweep,
    table,
)
from benchmarks.measuring import TINSLEY, run
from tinsley.datasets.catalogue import CATALOGUE

RUN = "run in.yaml -o out --force --no-plot"
FIT = "job = ti.read_input('in.yaml'); print(ti.fit(job.model, **vars(job.settings)))"
WITH_MODEL = "run = ti.Fit(ti.read_input('in.yaml').model, ti.load('out')); "
GETDIST = (
    "import getdist; s = getdist.loadMCSamples('./c', no_cache=True, "
    "settings={'ignore_rows': 0.3}); "
)
PLOTTER = "from getdist import plots; g = plots.get_subplot_plotter(); "
PEERS = {
    **dict.fromkeys(("GetDist", "Cobaya"), f"{GETDIST}print(s.getMargeStats())"),
    **dict.fromkeys(
        ("PolyChord", "MultiNest"),
        "import anesthetic; s = anesthetic.read_chains('c'); print(s.describe(), s.logZ())",
    ),
}


class Case(NamedTuple):
    """`prepare(scale)` writes the files into the working folder."""

    prepare: object
    command: str = RUN
    python: str = FIT
    peer: tuple = ()
    scales: tuple = (1, 10)


def then(prepare, *commands):
    def both(scale):
        prepare(scale)
        for command in commands:
            run(TINSLEY, *command.split(), statuses=(0, 3))

    return both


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
        f"{ending} table, rows": Case(partial(table, ending))
        for ending in ("csv", "tsv", "txt", "ecsv", "fits", "npz")
    },
    "emulation, parameters": Case(slow_theory),
    "convert, parameters": Case(cobaya_input, "convert theirs.yaml", ""),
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
    **{
        f"summary of {code}": Case(
            partial(chain, code=code),
            "summary c",
            "print(ti.load('c'))",
            python(PEERS[code]) if code in PEERS else (),
        )
        for code in (
            "GetDist",
            "Cobaya",
            "MontePython",
            "CosmoSIS",
            "PolyChord",
            "MultiNest",
            "plain",
        )
    },
    "export": Case(
        chain,
        "export c -o e --force",
        "ti.export(ti.load('c'), 'e', overwrite=True)",
        python(f"{GETDIST}s.saveAsText('./g')"),
    ),
    **{
        kind: Case(
            chain,
            f"plot c --kind {kind} -o t.pdf",
            f"ti.plots.{kind}(ti.load('c'), 't.pdf')",
            call and python(f"{GETDIST}{PLOTTER}g.{call}; g.export('g.pdf')"),
        )
        for kind, call in {
            "triangle": "triangle_plot(s, filled=True)",
            "marginals": "plots_1d(s)",
            "contours": "plot_2d(s, 'p0', 'p1', filled=True)",
            "traces": "",
        }.items()
    },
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
