import json
import re
from pathlib import Path

import numpy as np
import pytest

TABLE = "x;y;err\n0;1,1;0,5\n1;2,9;0,5\n2;5,2;0,5\n3;6,8;0,5\n"
LINE = "parameters: {a: {uniform: [-20, 20]}, b: {uniform: [-20, 20]}}\n"
ENTRY = "file: t.csv, observed: y, predict: a + b * x, noise: {gaussian: {sigma: err}}"


@pytest.mark.parametrize(
    "entry",
    [
        ENTRY,
        ENTRY.replace("a + b * x", "{python: 'm.py:line'}"),
        ENTRY.replace("sigma: err", "Covariance: c.txt"),
        ENTRY.replace("sigma: err", "sigma: 0.5"),
    ],
)
def test_a_table_gives_least_squares(tinsley, entry):
    result = tinsley(
        "run in.yaml --json --no-plot --seed 1",
        in_yaml=f"data: [{{{entry}}}]\n{LINE}",
        t_csv=TABLE,
        m_py="def line(x, a, b):\n    return a + b * x",
        c_txt="0.25 0 0 0\n0 0.25 0 0\n0 0 0.25 0\n0 0 0 0.25",
    )
    best, covariance = np.polyfit(range(4), [1.1, 2.9, 5.2, 6.8], 1, w=[2] * 4, cov="unscaled")
    found = json.loads(result.stdout)
    assert found["best_fit"]["values"] == pytest.approx({"b": best[0], "a": best[1]}, abs=1e-3)
    assert found["parameters"]["b"]["std"] == pytest.approx(covariance[0, 0] ** 0.5, rel=0.03)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (
            f"data:\n- {{{ENTRY}, tracers: [Lya]}}\n{LINE}",
            "line 2: tracers belongs with a built-in",
        ),
        (
            f"data:\n- {{file: t.csv, observed: y}}\n{LINE}",
            "line 2: a table needs predict and noise",
        ),
        (f"data:\n- {{{ENTRY.replace('t.csv', 'u.csv')}}}\n{LINE}", "line 2: cannot read u.csv"),
        (f"data:\n- {{{ENTRY.replace('gaussian', 'gausian')}}}", "Did you mean 'gaussian'"),
        (f"data:\n- {{{ENTRY.replace('* x', '* xx')}}}\n{LINE}", "line 2: 't' needs 'xx'"),
        ("cosmology: lcdm\ndata:\n- {name: bbn, where: z > 1}", "line 3: .*'z' is not a column"),
        ("data: [bbn]\ncosmology:\n  w_bins: [1, 0]", "line 3: w_bins takes"),
        ("data: [desi_dr2_bao]\ncosmology: {w: w0 + k * z}", "line 2: .* needs 'w0'"),
        (
            "cosmology: lcdm\ndata: [cmb_compressed]\nparameters:\n  Neff: 4",
            "line 4: cmb_compressed",
        ),
        ("cosmology: lcdm\ndata: [bbn]\nmock: {truth: {ombh2: 0.02}}", "line 3: a mock needs its"),
    ],
)
def test_a_bad_entry_is_placed(tinsley, text, message):
    result = tinsley("check in.yaml", in_yaml=text, t_csv=TABLE)
    assert result.exit_code == 2
    assert re.search(message, result.stderr), result.stderr


def test_a_changed_table_is_not_the_stored_run(tinsley):
    command = "run in.yaml -o out --no-plot --seed 1"
    assert tinsley(command, in_yaml=f"data: [{{{ENTRY}}}]\n{LINE}", t_csv=TABLE).exit_code == 0
    assert "other data" in tinsley(command, t_csv=TABLE.replace("6,8", "6,9")).stderr


def test_a_run_cites_what_it_used(tinsley):
    tinsley("run --cosmology lcdm --data desi_dr2_bao,bbn -o out --no-plot")
    text = Path("out/references.bib").read_text()
    assert [text.count(n) for n in ("2503.14738", "2401.15054", "2112.04510")] == [1, 1, 0]
    assert text.count("{") == text.count("}")
    assert text.count("title =") == text.count("@") == 3
