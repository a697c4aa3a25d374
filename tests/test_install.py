"""The built package, away from the checkout. These tests install from the package index."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


@pytest.mark.long
@pytest.mark.parametrize("source", ["wheel", "git"])
def test_a_clean_install_runs_the_main_job(tmp_path, source):
    def run(*command):
        return subprocess.run(command, cwd=tmp_path, check=True, stdout=subprocess.PIPE).stdout

    requirement = f"git+{ROOT.as_uri()}"
    if source == "wheel":
        run(sys.executable, "-m", "build", "--outdir", "dist", ROOT)
        [requirement] = (tmp_path / "dist").glob("*.whl")
    run(sys.executable, "-m", "venv", "env")
    run("env/bin/pip", "install", requirement)
    result = json.loads(run("env/bin/tinsley", "run", ROOT / "examples/desi_dr2.yaml", "--json"))
    assert result["converged"]
    assert result["parameters"]["w0"]["mean"] == pytest.approx(-0.432, abs=0.011)
    assert (tmp_path / "runs/desi_dr2/triangle.png").exists()
