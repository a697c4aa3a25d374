"""Damaged inputs of every kind end in a result or a clear error: no traceback, hang or code run."""

import os
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from pathlib import Path

import numpy as np
import pytest

import tinsley as ti
from tests.interop import test_cobaya, test_formats
from tinsley.config.conversion.converter import Conversion
from tinsley.config.sweep_file import read_sweep
from tinsley.inference.rehearsal import rehearse

ROOT = Path(__file__).parents[1]
PIECES = [
    *(
        "",
        " ",
        "\n",
        "\t",
        "\0",
        "#",
        ",",
        ":",
        "-",
        "*",
        "[",
        "]",
        "{",
        "}",
        '"',
        "'",
        "(",
        "\\",
        "é",
    ),
    *(
        "nan",
        "inf",
        "-1",
        "0",
        "1e999",
        "1e-320",
        "9" * 40,
        "null",
        "true",
        "[]",
        "{}",
        '"x"',
        "1.5",
    ),
    *("[[1]]", "{a: 1}", '{"a": 1}', "9**9**9", "&a", "*a", "!x", "<<", "lambda", "a", "H0", "z"),
    "__import__('os').mkdir('ran')",
]
TOKEN = re.compile(r'\[[^\[\]]*\]|\{[^{}]*\}|"[^"\n]*"|[\w.+-]+|\s+|.')
ROUNDS = [150, pytest.param(4000, marks=pytest.mark.long)]


def mangled(text, rng):
    tokens = TOKEN.findall(text)
    for _ in range(rng.integers(1, 3)):
        # Headers and footers hold most of what can go wrong in a long file.
        place = int(rng.choice([1, -1]) * rng.integers(min(len(tokens), rng.choice([40, 10**6]))))
        choices = [PIECES[rng.integers(len(PIECES))]] * 3 + [tokens[rng.integers(len(tokens))]]
        tokens[place] = choices[rng.integers(4)]
    return "".join(tokens[: rng.integers(len(tokens)) if rng.random() < 0.05 else None])


def fuzz(files, read, rounds):
    failures = {}
    for seed in range(rounds):
        rng = np.random.default_rng(seed)
        victim = list(files)[rng.integers(len(files))]
        for name, text in files.items():
            Path(name).parent.mkdir(exist_ok=True)
            Path(name).write_text(mangled(text, rng) if name == victim else text, encoding="utf-8")
        try:
            with suppress(ti.InputError, ti.EvaluationError):
                read()
        except Exception as error:
            failures.setdefault(repr(error)[:70], seed)
    assert not Path("ran").exists()
    assert not failures


pytestmark = pytest.mark.usefixtures("tinsley")  # for its empty folder


TABLE = """\
cosmology: {w: "w0 + 0.1 * (1 - a)"}
data:
  - {name: desi_dr2_bao, tracers: [BGS, Lya], where: z > 0.1}
  - {file: t.csv, observed: y, predict: "mu(z) + b", noise: {gaussian: {sigma: e}},
     linear: {c: {normal: [0, 1], template: z}}}
  - {name: local, log_likelihood: -0.5 * (H0 - 70)**2}
parameters: {w0: {uniform: [-2, 0]}, b: {scipy: {name: gamma, a: 2}}, mnu: 0.1}
boltzmann: {camb: {kmax: 3}}
derived: {far: D_M(2)}
sampler: {ess: 500, emulate: off, tolerance: 0.1, timeout: 5}
"""


def _read_input():
    model = ti.read_input("in.yaml").model
    rehearse(model, model.free_target())


@pytest.mark.parametrize("rounds", ROUNDS)
def test_inputs_and_tables(rounds):
    fuzz(
        {"in.yaml": TABLE, "t.csv": "z,y,e\n0.1,38.3,0.1\n0.5,42.3,0.2\n1,44.1,0.2\n"},
        _read_input,
        rounds,
    )


@pytest.mark.parametrize("rounds", ROUNDS)
def test_sweeps(rounds):
    text = "models: {a: lcdm, b: {cosmology: wcdm, parameters: {mnu: 0}}}\n"
    text += "combinations: [[bbn, desi_dr2_bao], desi_dr1_bao]\nshow: [w0]\nparameters: {mnu: 1}\n"
    fuzz({"in.yaml": text}, lambda: read_sweep(Path("in.yaml")), rounds)


@pytest.mark.parametrize("rounds", ROUNDS)
def test_cobayas_inputs(rounds):
    def convert():
        Path("out.yaml").write_text(Conversion(Path("in.yaml")).text, encoding="utf-8")
        ti.read_input("out.yaml")

    fuzz(
        {"in.yaml": test_cobaya.BAO, "base.yaml": test_cobaya.BASE, "more.yaml": "mnu: 0.1"},
        convert,
        rounds,
    )


@pytest.mark.parametrize("rounds", [25, pytest.param(600, marks=pytest.mark.long)])
@pytest.mark.parametrize(
    "files", [f for f, *_ in test_formats.LAYOUTS if "r.1.txt.gz" not in f], ids=range(9)
)
def test_chains(files, rounds):
    fuzz(files, lambda: (str(chain := ti.load(".")), chain.summary().to_dict()), rounds)


@pytest.mark.parametrize("rounds", ROUNDS)
def test_run_folders(rounds):
    stored = ROOT / "tests/output/stored/1"
    shutil.copytree(stored, "run")

    def read():
        run = ti.load("run")
        return (
            str(run),
            run.summary().to_dict(),
            ti.table(run),
            ti.compare(run, run),
            ti.bibtex(run),
            run.theory_name,
        )

    fuzz({"run/run.json": (stored / "run.json").read_text(encoding="utf-8")}, read, rounds)


LAUGHS = "a: &a [1, 1, 1, 1, 1, 1, 1, 1]\n" + "".join(
    f"{new}: &{new} [{', '.join([f'*{old}'] * 8)}]\n"
    for old, new in zip("abcdefghijkl", "bcdefghijklm", strict=True)
)
ONE = "data: [{log_likelihood: '%s'}]\nparameters: {a: {uniform: [0, 1]}}\n"


@pytest.mark.parametrize(
    ("command", "text", "words"),
    [
        ("check", LAUGHS, "limit of 200,000 entries"),
        ("convert", LAUGHS, "limit of 200,000 entries"),
        ("check", "a: " + "[" * 100_000, "nested deeper"),
        ("check", ONE % ("-" * 9000 + "a"), "deep"),
        ("check", ONE % "a * 9**9**9**9", "+inf"),
        ("check", ONE % "a" + "sampler: {ess: 1e12}", "1,000,000"),
        ("check", "cosmology: lcdm\ndata: [{log_likelihood: 'Dl_TT(1e9)'}]", "15,000"),
        ("check", "cosmology: w0wa\ndata: [desi_dr2_bao, bbn]\nsampler: grid", "at most 4"),
    ],
    ids=lambda value: value[:12],
)
def test_limits_refuse_within_a_gigabyte(command, text, words):
    Path("in.yaml").write_text(text)
    result = subprocess.run(
        ["sh", "-c", f'ulimit -v {2**20}; exec "$0" -m tinsley {command} in.yaml', sys.executable],
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        capture_output=True,
        text=True,
        timeout=60,
    )
    assert result.stderr.startswith("error:")
    assert words in result.stderr
