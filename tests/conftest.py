import os
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

import tinsley as ti
from tinsley.cli.main import main

os.environ["MPLBACKEND"] = "agg"
os.environ["JAX_ENABLE_X64"] = "1"
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=60, database=None)
settings.load_profile("seeded")


@pytest.fixture(scope="session", autouse=True)
def own_cache(tmp_path_factory):
    """No test touches the user's cache."""
    os.environ["TINSLEY_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="session")
def main_fits():
    data = ["desi_dr2_bao", "cmb_compressed"]
    return {name: ti.fit(ti.cosmological_model(name, data), seed=1) for name in ("lcdm", "w0wa")}


@pytest.fixture(scope="session")
def releases():
    if not os.environ.get("TINSLEY_DATA"):
        pytest.skip("TINSLEY_DATA does not name a folder of data releases")
    return Path(os.environ["TINSLEY_DATA"])


@pytest.fixture
def tinsley(tmp_path, monkeypatch):
    """Runs the command in an empty folder, after writing any files given by keyword."""
    monkeypatch.chdir(tmp_path)

    def invoke(command, **files):
        for name, content in files.items():
            data = content if isinstance(content, bytes) else content.encode()
            Path(".".join(name.rsplit("_", 1))).write_bytes(data)
        return CliRunner().invoke(main, command, catch_exceptions=False)

    return invoke
