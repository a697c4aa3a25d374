import json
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
    write = Path.write_bytes

    def failing(path, content):
        if "run.json" in path.name:
            raise OSError(28, "No space left on device")
        return write(path, content)

    monkeypatch.setattr(Path, "write_bytes", failing)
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
