import json
import subprocess
import sys
from pathlib import Path

import pytest

import tinsley as ti

EXAMPLES = Path(__file__).parents[2] / "examples"
BAO = "cosmology: lcdm\ndata: [desi_dr2_bao]\nsampler: {ess: 500}\nseed: 1\n"
MINE = "data: [{python: 'like.py:like'}]\nparameters: {a: {uniform: [-5, 5]}}\n"
MINE += "sampler: {ess: 300}\nseed: 1\n"


def parse(text):
    return json.loads(text, parse_constant=pytest.fail)


def test_run_summary_and_python_agree(tinsley, main_fits):
    run = tinsley(["run", str(EXAMPLES / "desi_dr2.yaml"), "--json"])
    assert run.exit_code == 0
    content = parse(run.stdout)
    assert content == parse(tinsley("summary runs/desi_dr2 --json").stdout)
    assert content == main_fits["w0wa"].summary().to_dict() | {"folder": "runs/desi_dr2"}
    assert content["parameters"]["w0"].keys() >= {"mean", "std", "median", "mode", "intervals"}
    assert content["parameters"]["w0"]["intervals"].keys() == {"68", "95"}
    assert Path("runs/desi_dr2/triangle.png").read_bytes().startswith(b"\x89PNG")
    provenance = ti.load("runs/desi_dr2").provenance
    assert provenance["input"]["text"] == (EXAMPLES / "desi_dr2.yaml").read_text()
    assert provenance["settings"]["seed"] == 1
    assert provenance["versions"]["tinsley"] == ti.__version__


def test_options_stand_in_for_a_file_and_runs_compare(tinsley):
    for name in ("lcdm", "wcdm"):
        run = tinsley(
            f"run --cosmology {name} --data desi_dr2_bao,bbn --seed 3 --no-plot -o {name}"
        )
        for words in ("mnu", "0.06  (default)", "best χ²", "ln Z =", "seed 3"):
            assert words in run.stdout
    content = parse(tinsley("compare lcdm wcdm --json").stdout)
    assert content.keys() >= {"log_bayes_factor", "delta_chi2", "sigma", "verdict"}
    assert content["sigma"] == pytest.approx((-content["delta_chi2"]) ** 0.5)


@pytest.mark.parametrize(
    "command",
    [
        "run",
        "run --cosmology lcdm",
        "run in.yaml --data bbn",
        "run gone.yaml",
        "run .",
        "summary gone",
        "summary .",
        "run in.yaml -o in.yaml",
        "run in.yaml -o .",
        "run in.yaml -o in.yaml/x",
        "run in.yaml --seed -1",
    ],
)
def test_bad_arguments_exit_2_and_leave_nothing(tinsley, command):
    result = tinsley(command, in_yaml=BAO)
    assert (result.exit_code, result.stdout) == (2, "")
    assert [path.name for path in Path().iterdir()] == ["in.yaml"]


def test_an_unconverged_run_exits_3_and_is_kept(tinsley):
    run = tinsley(
        "run in.yaml --no-plot --json -o out", in_yaml=BAO.replace("ess: 500", "max_calls: 500")
    )
    assert run.exit_code == 3
    assert parse(run.stdout)["converged"] is False
    assert tinsley("summary out").exit_code == 3


def test_a_second_run_never_destroys_the_first(tinsley):
    first = tinsley("run in.yaml --no-plot -o out", in_yaml=BAO)
    stored = Path("out/run.json").read_bytes()
    again = tinsley("run in.yaml --no-plot -o out")
    assert (again.exit_code, again.stdout) == (0, first.stdout)
    for text, words in [
        (BAO.replace("1\n", "2\n"), "another seed"),
        (BAO + "parameters: {mnu: 0}", "mnu"),
    ]:
        other = tinsley("run in.yaml --no-plot -o out", in_yaml=text)
        assert other.exit_code == 2
        assert words in other.stderr
    assert Path("out/run.json").read_bytes() == stored
    assert tinsley("run in.yaml --no-plot -o out --force").exit_code == 0
    assert ti.load("out").fixed["mnu"] == 0
    folders = [parse(tinsley("run in.yaml --no-plot --json").stdout)["folder"] for _ in range(2)]
    assert folders == ["runs/in", "runs/in-2"]


def test_a_stored_run_is_not_shown_once_the_users_data_have_changed(tinsley):
    code = "centre = float(open('centre.txt').read())\ndef like(a): return -(a - centre) ** 2"
    assert (
        tinsley(
            "run in.yaml --no-plot -o out", in_yaml=MINE, like_py=code, centre_txt="1"
        ).exit_code
        == 0
    )
    assert tinsley("run in.yaml --no-plot -o out").exit_code == 0
    changed = tinsley("run in.yaml --no-plot -o out", centre_txt="2")
    assert changed.exit_code == 2
    assert "other values of the likelihood" in changed.stderr


def test_users_code_is_found_beside_the_input_and_may_print(tinsley):
    Path("job").mkdir()
    Path("job/in.yaml").write_text(MINE)
    Path("job/beside_the_input.py").write_text("CENTRE = 2")
    Path("job/like.py").write_text(
        "from beside_the_input import CENTRE\nprint('loading')\n"
        "def like(a):\n    print('.')\n    return -50 * (a - CENTRE) ** 2\n"
    )
    content = parse(tinsley("run job/in.yaml --no-plot --json").stdout)
    assert content["parameters"]["a"]["mean"] == pytest.approx(2, abs=0.02)


@pytest.mark.parametrize("command", ["run", "check"])
def test_a_failing_likelihood_is_named_with_the_point_and_its_line(tinsley, command):
    code = "import math\ndef like(a):\n    return math.log(a)\n"
    result = tinsley(f"{command} in.yaml", in_yaml=MINE, like_py=code)
    assert result.exit_code == 1
    for words in ("likelihood 'like' raised ValueError", "at a = -", "like.py, line 3"):
        assert words in result.stderr
    assert "Traceback" not in result.stderr


def test_the_main_job_imports_no_heavy_library(tmp_path):
    command = [
        sys.executable,
        "-X",
        "importtime",
        "-m",
        "tinsley",
        "run",
        EXAMPLES / "desi_dr2.yaml",
        "--no-plot",
    ]
    log = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=True).stderr
    imported = {line.split("|")[-1].strip().split(".")[0] for line in log.splitlines()}
    assert "numpy" in imported
    assert imported.isdisjoint({"matplotlib", "pandas", "scipy", "jax", "camb", "getdist"})
