import json
import os
from pathlib import Path

import numpy as np
import pytest

import tinsley as ti


@pytest.fixture
def folder(main_fits, tmp_path):
    return ti.save(main_fits["w0wa"], tmp_path / "run")


def test_a_run_comes_back_whole(main_fits, folder):
    before, after = main_fits["w0wa"].posterior, ti.load(folder)
    assert after.summary().to_dict() == before.summary().to_dict()
    assert (after.columns, after.data, after.provenance) == (
        before.columns,
        before.data,
        before.provenance,
    )
    for field in ("samples", "log_likelihoods", "weights", "log_prior"):
        np.testing.assert_equal(getattr(after, field), getattr(before, field))


def test_any_name_and_a_nan_column_survive(tmp_path):
    priors = {"../θ $x": ti.Normal(0, 1), "file": ti.Normal(0, 1)}
    result = ti.fit(
        ti.Model.from_function(lambda x: 0.0, priors, derived={"n": "log(file)"}), ess=200, seed=1
    )
    assert ti.load(ti.save(result, tmp_path)).summary().to_dict() == result.summary().to_dict()


def test_nothing_is_overwritten_unasked(main_fits, folder, tmp_path):
    with pytest.raises(ti.InputError, match="holds another run"):
        ti.save(main_fits["lcdm"], folder)
    assert "w0" in ti.load(folder)
    (folder / "notes.txt").write_text("mine")
    assert "w0" not in ti.load(ti.save(main_fits["lcdm"], folder, overwrite=True))
    assert (folder / "notes.txt").read_text() == "mine"
    (tmp_path / "run.json").write_text("{}")
    with pytest.raises(ti.InputError, match="not a Tinsley run"):
        ti.save(main_fits["lcdm"], tmp_path, overwrite=True)


def test_a_full_disk_leaves_the_earlier_run(main_fits, folder, monkeypatch):
    def failing(descriptor):
        if os.fstat(descriptor).st_size > 100_000:
            raise OSError(28, "No space left on device")

    monkeypatch.setattr(os, "fsync", failing)
    with pytest.raises(OSError, match="No space"):
        ti.save(main_fits["lcdm"], folder, overwrite=True)
    assert "w0" in ti.load(folder)
    assert sorted(path.name for path in folder.iterdir()) == [
        "references.bib",
        "run.json",
        "samples.npz",
    ]


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("samples.npz", lambda content: content[:-100], "damaged"),
        ("run.json", lambda content: content[:-100], "damaged"),
        ("run.json", lambda content: b"[]", "damaged"),
        (
            "run.json",
            lambda content: json.dumps(json.loads(content) | {"columns": []}).encode(),
            "damaged",
        ),
        ("run.json", lambda content: content.replace(b'_version": 1', b'_version": 99'), "Upgrade"),
    ],
)
def test_a_damaged_or_later_run_is_refused(folder, file, change, message):
    (folder / file).write_bytes(change((folder / file).read_bytes()))
    with pytest.raises(ti.InputError, match=message):
        ti.load(folder)


def test_a_run_of_format_1_opens_whole():
    run = ti.load(Path(__file__).parent / "stored/1")
    assert (len(run), run.names, run.converged) == (1976, ["Omega_m", "h_r_drag", "t"], True)
    assert run.marginal("Omega_m").mean == pytest.approx(0.2981181518746106, rel=1e-12)
    assert (run.log_evidence.value, run.best_fit.chi2) == pytest.approx(
        (-9.7369425366, 10.3333266388)
    )
    assert run.columns["Omega_m"].bounds == (0.01, 0.99)
    assert list(run.log_likelihoods) == ["desi_dr2_bao", "root"]
    assert run.record.slow_theory_calls == len(run.slow["0.inputs"]) == 79
    assert run.slow["0.results"] == pytest.approx(run.slow["0.inputs"] ** 0.5)
    assert "curve.py:curve" in run.provenance["input"]["text"]
    assert "2503.14738" in ti.bibtex(run)
