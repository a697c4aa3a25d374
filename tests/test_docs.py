"""The examples in the manual run."""

import os
import re
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import tinsley as ti
from tinsley.cli.main import main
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


def shell(script):
    path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    subprocess.run(["bash", "-ec", script], check=True, env=os.environ | {"PATH": path})


@pytest.mark.long
def test_commands(tmp_path, monkeypatch, releases):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    shell("\n".join(text for page in PAGES for text in blocks(page, "sh")))
    assert Path("runs/w0wa/report.html").exists()
    assert Path("plane.pdf").exists()


def test_the_slurm_script(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copy(ROOT / "examples/desi_dr2_lcdm.yaml", "input.yaml")
    [script] = blocks("docs/clusters.md", "bash")
    shell(f'SLURM_CPUS_PER_TASK=1\nsrun() {{ "$@" --no-plot; }}\n{script}')
    assert ti.load("runs/mine").converged


def test_every_option_and_name_is_in_the_manual():
    commands = [main.get_command(None, name) for name in main.list_commands(None)]
    commands += main.get_command(None, "data").commands.values()
    options = {flag for command in commands for option in command.params for flag in option.opts}
    listed = re.findall(r"`(-[-\w]+)", (ROOT / "docs/commands.md").read_text(encoding="utf-8"))
    assert {flag for flag in options if flag.startswith("-")} == set(listed)
    manual = "".join((ROOT / page).read_text(encoding="utf-8") for page in PAGES)
    assert [name for name in ti.__all__ if not re.search(rf"(ti\.|`){name}\b", manual)] == []


@pytest.mark.parametrize("page", [*PAGES, "CONTRIBUTING.md", "CHANGELOG.md"])
def test_links_lead_somewhere(page):
    text = (ROOT / page).read_text(encoding="utf-8")
    for file, anchor in re.findall(r"\]\(([\w./-]*)#?([\w-]*)\)", text):
        target = (ROOT / page).parent / file if file else ROOT / page
        assert target.exists(), file
        if anchor:
            titles = re.findall("^#+ (.*)", target.read_text(encoding="utf-8"), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", t).lower().replace(" ", "-") for t in titles]
