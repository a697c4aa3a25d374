"""Downloads, from a server on this machine."""

import hashlib
import os
import socket
import subprocess
import sys
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import unquote

import pytest

import tinsley as ti
from tinsley.datasets import releases as module
from tinsley.datasets.catalogue import CATALOGUE

CONTENT = bytes(range(256)) * 400
NAME = "survey/a+b.dat"
ENTRY = module.Pinned("owner/repo/abc/a+b.dat", hashlib.sha256(CONTENT).hexdigest(), len(CONTENT))


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.asked.append(self.path)
        body = self.server.body(unquote(self.path))
        self.send_response(200)
        self.send_header("Content-Length", str(len(body)))
        self.end_headers()
        self.wfile.write(body[: len(body) // 2])
        time.sleep(self.server.pause)
        if not self.server.cut:
            self.wfile.write(body[len(body) // 2 :])

    def log_message(self, *arguments):
        pass


@pytest.fixture
def server(tmp_path, monkeypatch):
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as running:
        running.asked, running.body, running.cut, running.pause = [], lambda _: CONTENT, False, 0
        threading.Thread(target=running.serve_forever, args=(0.01,), daemon=True).start()
        monkeypatch.setenv("TINSLEY_MIRROR", f"http://127.0.0.1:{running.server_port}")
        monkeypatch.setenv("TINSLEY_CACHE", str(tmp_path / "cache"))
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        monkeypatch.delenv("TINSLEY_DATA", raising=False)
        monkeypatch.setitem(module.pinned(), NAME, ENTRY)
        yield running
        running.shutdown()


def files_in(folder):
    return [path.name for path in folder.rglob("*") if path.is_file()]


def test_a_file_is_downloaded_once_and_again_if_it_is_damaged(server):
    for _ in range(2):
        [path] = module.locate([NAME])
    assert path.read_bytes() == CONTENT
    assert server.asked == ["/owner/repo/abc/a%2Bb.dat"]
    path.write_bytes(b"damaged")
    assert module.locate([NAME])[0].read_bytes() == CONTENT


@pytest.mark.parametrize(
    ("fault", "words"),
    [({"cut": True}, "could not download"), ({"body": lambda _: b"x"}, "not the released file")],
    ids=["cut transfer", "wrong hash"],
)
def test_a_bad_transfer_leaves_nothing(server, tmp_path, fault, words):
    vars(server).update(fault)
    with pytest.raises(ti.DownloadError, match=words):
        module.locate([NAME])
    assert files_in(tmp_path) == []


def test_two_processes_at_once(server, tmp_path):
    server.pause = 0.7
    code = (
        f"from tinsley.datasets.releases import *; pinned()[{NAME!r}] = {ENTRY!r}; "
        f"print(len(locate([{NAME!r}])[0].read_bytes()))"
    )
    both = [subprocess.Popen([sys.executable, "-c", code], stdout=subprocess.PIPE) for _ in "ab"]
    assert [int(process.communicate()[0]) for process in both] == [len(CONTENT)] * 2
    assert files_in(tmp_path) == ["a+b.dat"]


def test_tinsley_data_is_read_first_checked_and_never_written(server, tmp_path, monkeypatch):
    monkeypatch.setenv("TINSLEY_DATA", str(tmp_path / "given"))
    path = tmp_path / "given" / NAME
    path.parent.mkdir(parents=True)
    assert module.locate([NAME]) != [path]
    assert files_in(tmp_path / "given") == []
    path.write_bytes(CONTENT)
    assert module.locate([NAME]) == [path]
    path.write_bytes(b"edited")
    with pytest.raises(ti.InputError, match="not the released file"):
        module.locate([NAME])


def test_no_network_gives_one_message_with_every_file(server, tinsley, tmp_path, monkeypatch):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TINSLEY_MIRROR", f"http://127.0.0.1:{closed.getsockname()[1]}")
        result = tinsley("run --cosmology lcdm --data union3")
    assert (result.exit_code, result.stderr.count("error:")) == (1, 1)
    for name in CATALOGUE["union3"].files:
        assert (
            f"{module.pinned()[name].source}\n    as {tmp_path}/cache/data/{name}" in result.stderr
        )


def test_fetch_makes_a_folder_for_a_cluster(releases, server, tinsley, monkeypatch):
    by_source = {f"/{entry.source}": releases / name for name, entry in module.pinned().items()}
    server.body = lambda path: by_source[path].read_bytes()
    assert "to download  Union3" in tinsley("data list").stdout
    assert tinsley("data fetch UNION3 bbn --to cluster").exit_code == 0
    assert os.stat("cluster/union3/mag_covmat.txt").st_mode & 0o044  # noqa: PTH116
    monkeypatch.setenv("TINSLEY_DATA", "cluster")
    assert "here  Union3" in tinsley("data list").stdout
    assert tinsley("run --cosmology lcdm --data union3 -o out --no-plot").exit_code == 0
    assert len(server.asked) == 2


def test_the_pins_are_those_of_the_releases(releases):
    listed = {name for listing in CATALOGUE.values() for name in listing.files}
    assert listed == module.pinned().keys()
    assert all(module.find(name) == releases / name for name in listed)
