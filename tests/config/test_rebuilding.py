import shutil
from pathlib import Path

TABLE = "x y\n0 1.1\n1 2.9\n2 5.2\n"
INPUT = """data: [{file: t.csv, observed: y, predict: PREDICT, noise: {gaussian: {sigma: 0.5}}}]
parameters: {a: {uniform: [0, 9]}}
"""
PLOT = "plot {} --kind data -o d.png"


def test_a_run_finds_its_table_after_a_move_and_notices_a_change(tinsley):
    tinsley(
        "run in.yaml -o out --no-plot", in_yaml=INPUT.replace("PREDICT", "1 + a * x"), t_csv=TABLE
    )
    Path("moved").mkdir()
    for name in ("in.yaml", "t.csv", "out"):
        shutil.move(name, "moved")
    assert tinsley(PLOT.format("moved/out")).exit_code == 0
    Path("moved/t.csv").write_text(TABLE.replace("5.2", "5.3"))
    assert "other data" in tinsley(PLOT.format("moved/out")).stderr


def test_a_stored_run_never_runs_code_unasked(tinsley):
    code = "from pathlib import Path\nPath('ran').touch()\ndef f(x, a):\n    return 1 + a * x"
    text = INPUT.replace("PREDICT", "{python: 'm.py:f'}")
    tinsley("run in.yaml -o out --no-plot", in_yaml=text, t_csv=TABLE, m_py=code)
    Path("ran").unlink()
    manifest = Path("out/run.json")
    manifest.write_text(manifest.read_text().replace('"code":', '"hidden":'))
    refused = tinsley(PLOT.format("out"))
    assert (refused.exit_code, "--input" in refused.stderr, Path("ran").exists()) == (
        2,
        True,
        False,
    )
    assert tinsley(PLOT.format("out --input in.yaml")).exit_code == 0
