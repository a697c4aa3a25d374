import json
import re
import shutil
import subprocess
from pathlib import Path

import pytest

import tinsley as ti

SWEEP = """\
models:
  flat: lcdm
  curved: {cosmology: lcdm, parameters: {Omega_k: {uniform: [-0.3, 0.3]}}}
combinations: {BAO: [desi_dr2_bao], BAO & BBN: [desi_dr2_bao, bbn]}
sampler: {ess: 1000}
seed: 1
"""
HOSTILE = "<script>document.title='ran'</script><img src=x>"


def test_audit_compare_and_profile(tinsley):
    for name in ("lcdm", "wcdm"):
        tinsley(f"run --cosmology {name} --data desi_dr2_bao,bbn --seed 1 --no-plot -o {name}")
    result = tinsley("audit wcdm --against lcdm --mocks 3 --json")
    content = json.loads(result.stdout, parse_constant=pytest.fail)
    assert result.exit_code == 0
    assert content["goodness_of_fit"]["dof"] == 10
    assert content["tensions"][0].keys() >= {"a", "b", "sigma"}
    assert content["prior_dominated"] == []
    assert len(content["comparison"]["calibration"]["mocks"]) == 3
    assert "Which data drive it" in Path("wcdm/report.html").read_text(encoding="utf-8")
    assert "No prior could give" in tinsley("compare lcdm wcdm --widths").stdout
    assert tinsley("profile wcdm w0,Omega_m --points 7 -o plane.png").exit_code == 0
    assert Path("plane.png").exists()
    assert "Did you mean 'w0'" in tinsley("profile wcdm W0").stderr


def test_another_codes_chain_is_audited_as_far_as_it_goes(tinsley, main_fits):
    ti.export(main_fits["lcdm"], "theirs/chain")
    result = tinsley("audit theirs/chain")
    assert result.exit_code == 0
    assert "samples alone" in result.stdout
    assert Path("report.html").exists()


def test_a_sweep_makes_only_what_is_missing(tinsley):
    first = tinsley("sweep in.yaml --json", in_yaml=SWEEP)
    rows = json.loads(first.stdout)["runs"]
    by_hand = json.loads(
        tinsley(["compare", rows[0]["folder"], rows[1]["folder"], "--json"]).stdout
    )
    assert rows[1]["comparison"]["log_bayes_factor"] == by_hand["log_bayes_factor"]
    shutil.rmtree(rows[3]["folder"])
    second = tinsley("sweep in.yaml --json")
    assert second.stderr.count("done before") == 3
    assert second.stdout == first.stdout
    assert r"BAO \& BBN" in tinsley("sweep in.yaml --format latex").stdout
    assert tinsley(["audit", rows[1]["folder"], "--no-report"]).exit_code == 0
    changed = tinsley("sweep in.yaml", in_yaml=SWEEP.replace("-0.3", "-0.4"))
    assert (changed.exit_code, "another model" in changed.stderr) == (2, True)


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    data = ti.Dataset(
        HOSTILE,
        [1.0, 2.2, 2.9],
        "a * x",
        ti.Gaussian(sigma=0.2),
        columns={"x": [1, 2, 3]},
        labels=HOSTILE,
    )
    model = ti.Model({"a": ti.Uniform(0, 5)}, [data], labels={"a": HOSTILE})
    return ti.report(
        ti.audit(ti.fit(model, seed=1)), tmp_path_factory.mktemp("page") / "report.html", HOSTILE
    )


def test_the_report_holds_users_text_as_text_and_needs_no_network(page):
    text = page.read_text(encoding="utf-8")
    assert "<script" not in text
    assert "&lt;script&gt;" in text
    assert {source[:5] for source in re.findall(r'<\w+ [^>]*(?:src|href)="?([^" >]+)', text)} == {
        "data:"
    }


@pytest.mark.skipif(not shutil.which("chromium"), reason="Chromium is not installed")
def test_a_browser_shows_and_prints_the_report(page, tmp_path):
    def chromium(action):
        options = [
            "--headless",
            "--no-sandbox",
            "--disable-background-networking",
            f"--user-data-dir={tmp_path}",
        ]
        command = ["chromium", *options, action, page.as_uri()]
        return subprocess.run(
            command, capture_output=True, text=True, timeout=120, check=True
        ).stdout

    document = chromium("--dump-dom")
    assert "<title>Audit of &lt;script&gt;" in document
    assert "<h2>Findings</h2>" in document
    chromium(f"--print-to-pdf={tmp_path / 'report.pdf'}")
    assert (tmp_path / "report.pdf").read_bytes().count(b"/Subtype /Image") >= 3
