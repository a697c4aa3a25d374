"""The examples in the manual run."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", ["README.md", "docs/python.md"])
def test_python_examples(page, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    Path("example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    runpy.run_path("example.py")
    printed = capsys.readouterr()
    assert "Converged" in printed.out
    assert "tinsley:" not in printed.err


@pytest.mark.parametrize(
    "text",
    [
        *blocks("README.md", "yaml"),
        *blocks("docs/input-file.md", "yaml"),
        *(path.read_text() for path in sorted(ROOT.glob("examples/*.yaml"))),
    ],
    ids=lambda text: text[:20],
)
def test_input_files(tinsley, text):
    shutil.copy(ROOT / "examples/line.py", ".")
    assert tinsley("run in.yaml --no-plot --seed 1", in_yaml=text).exit_code == 0
