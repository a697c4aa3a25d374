"""The examples in the manual run."""

import re
import runpy
import shutil
from pathlib import Path

import pytest

from tinsley.datasets.catalogue import CATALOGUE

ROOT = Path(__file__).parents[1]
PAGES = ["README.md", *(f"docs/{path.name}" for path in sorted(ROOT.glob("docs/*.md")))]


def provide(text, request):
    """The example files; and the data releases, if this text names one."""
    if any(name in text for name, listing in CATALOGUE.items() if listing.files):
        request.getfixturevalue("releases")
    shutil.copytree(ROOT / "examples", ".", dirs_exist_ok=True)


def blocks(page, language):
    text = (ROOT / page).read_text(encoding="utf-8")
    return re.findall(f"```{language}\n(.*?)```", text, re.DOTALL)


@pytest.mark.parametrize("page", [page for page in PAGES if blocks(page, "python")])
def test_python_examples(page, tmp_path, monkeypatch, capsys, request):
    monkeypatch.chdir(tmp_path)
    provide("\n".join(blocks(page, "python")), request)
    Path("example.py").write_text("\n".join(blocks(page, "python")), encoding="utf-8")
    runpy.run_path("example.py")
    printed = capsys.readouterr()
    assert printed.out
    assert "NOT CONVERGED" not in printed.out
    assert "tinsley:" not in printed.err


@pytest.mark.parametrize(
    "text",
    [
        *(text for page in PAGES for text in blocks(page, "yaml")),
        *(path.read_text() for path in sorted(ROOT.glob("examples/*.yaml"))),
    ],
    ids=lambda text: text[:20],
)
def test_input_files(tinsley, text, request):
    provide(text, request)
    command = "sweep in.yaml" if "combinations:" in text else "run in.yaml --no-plot --seed 1"
    if "planck_plik_lite" in text or "boltzmann:" in text:  # minutes of CAMB: `make test-planck`
        command = "check in.yaml"
    result = tinsley(command, in_yaml=text)
    assert result.exit_code == 0, result.stderr
