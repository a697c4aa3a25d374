"""An interrupted run goes on to the result of an unbroken one, bit for bit."""

import errno
import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra import numpy as arrays

import tinsley as ti
from tinsley.inference.resuming import checkpoint
from tinsley.inference.resuming.codec import decode, encode

TINSLEY = Path(sys.executable).with_name("tinsley")
CODE = """\
import os, time
import numpy as np
PAUSE = float(os.environ.get("PAUSE", 0))
def curve(a, b, x):
    time.sleep(PAUSE)
    with open("calls", "a") as log:
        log.write("x")
    return a * np.exp(-b * x)
"""
POINTS = "x y\n0 2.05\n0.5 1.17\n1 0.76\n2 0.25\n"


def text(sampler, cost=""):
    return (
        f"data: [{{file: points.txt, observed: y, predict: {{python: 'code.py:curve'{cost}}},\n"
        "        noise: {gaussian: {sigma: 0.05}}}]\n"
        f"parameters: {{a: {{uniform: [0, 5]}}, b: {{uniform: [0, 4]}}}}\nsampler: "
        f"{sampler}\nseed: 1\n"
    )


def same(one, other):
    a, b = ti.load(one), ti.load(other)
    assert a.summary().to_dict() == b.summary().to_dict()
    assert np.array_equal(a.weights, b.weights)
    assert all(np.array_equal(a[name], b[name]) for name in a.names)


@pytest.fixture
def often(monkeypatch):
    monkeypatch.setattr(checkpoint, "FLUSH_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "SAVE_SECONDS", 0)
    monkeypatch.setattr(checkpoint, "_SAVING_SHARE", 1e9)


@pytest.mark.parametrize("method", ["auto", "metropolis", "grid", "laplace", "nuts", "emulated"])
def test_stopping_after_every_step(method, tmp_path):
    x = np.array([0, 0.5, 1, 2])
    predict = (
        ti.Function(lambda a, b: a * np.exp(-b * x), cost=1)
        if method == "emulated"
        else "a * exp(-b * x)"
    )
    data = ti.Dataset(
        "decay", [2.05, 1.17, 0.76, 0.25], predict, ti.Gaussian(sigma=0.05), columns={"x": x}
    )
    model = ti.Model({"a": ti.Uniform(0, 5), "b": ti.Uniform(0, 4)}, [data], require=["a > b / 2"])
    options = {
        "method": method.replace("emulated", "auto"),
        "seed": 1,
        "ess": 2000,
        "progress": False,
    }
    whole, stops = ti.fit(model, **options), 0
    while True:
        try:
            limit = None if method == "nuts" and stops == 3 else 0  # each start compiles anew
            pieces = ti.fit(model, checkpoint=tmp_path, max_time=limit, **options)
            break
        except ti.Stopped:
            stops += 1
    assert stops
    assert np.array_equal(pieces.posterior["a"], whole.posterior["a"])
    assert pieces.summary().to_dict() == whole.summary().to_dict()


@pytest.fixture
def stopped(tinsley):
    result = tinsley(
        "run in.yaml --max-time 0", in_yaml=text("{ess: 500}"), code_py=CODE, points_txt=POINTS
    )
    assert (result.exit_code, "resumes it" in result.stderr) == (3, True)
    return Path("runs/in")


def contents(folder):
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns)
        for path in folder.rglob("*")
        if path.is_file()
    }


def test_the_same_command_resumes(tinsley, stopped):
    summary = tinsley(f"summary {stopped}")
    assert (summary.exit_code, "has not finished" in summary.stdout) == (3, True)
    assert "Resuming the run in runs/in" in tinsley("run in.yaml --no-plot").stderr
    tinsley("run in.yaml --no-plot -o whole")
    same(stopped, "whole")


def test_a_moved_folder_resumes_with_other_workers_and_a_stricter_rule(tinsley, stopped):
    stopped.rename("moved")
    for ess in (800, 1500):
        result = tinsley(
            "run in.yaml --no-plot --json -o moved --workers 2", in_yaml=text(f"{{ess: {ess}}}")
        )
        assert "Resuming" in result.stderr
        assert json.loads(result.stdout)["effective_samples"] >= ess
    assert tinsley("run in.yaml -o moved", in_yaml=text("{ess: 500}")).exit_code == 2


@pytest.mark.parametrize(
    ("change", "words"),
    [
        ({"in_yaml": text("{ess: 500}").replace("0, 4", "0, 3")}, "under Free: b"),
        ({"points_txt": POINTS.replace("1.17", "1.18")}, "other data of points"),
        ({"code_py": CODE.replace("-b", "-2 * b")}, "other code of points"),
        ({"in_yaml": text("{ess: 500}").replace("0.05", "0.06")}, "other values of the likelihood"),
        ({"in_yaml": text("{ess: 500, method: grid}")}, "another method"),
    ],
)
def test_a_changed_job_is_refused_and_nothing_is_touched(tinsley, stopped, change, words):
    before = contents(stopped)
    result = tinsley(f"run in.yaml -o {stopped}", **change)
    assert (result.exit_code, words in result.stderr) == (2, True)
    assert contents(stopped) == before


@pytest.mark.parametrize("failing", [1, 2, 3, 4, 5, 9])
def test_a_full_disk_leaves_a_run_that_resumes(tinsley, stopped, often, monkeypatch, failing):
    writes = iter(range(1, 10**6))

    def fsync(descriptor):
        if next(writes) >= failing:
            os.ftruncate(descriptor, 10)
            raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as full:
        full.setattr(os, "fsync", fsync)
        result = tinsley("run in.yaml --no-plot")
    assert (result.exit_code, "No space left" in result.stderr) == (1, True)
    assert not ti.load(stopped).converged
    tinsley("run in.yaml --no-plot")
    tinsley("run in.yaml --no-plot -o whole")
    same(stopped, "whole")


def started(pause, *options):
    command = [TINSLEY, "run", "in.yaml", "--no-plot", "-o", "run", *options]
    env = os.environ | {"PAUSE": str(pause)}
    return subprocess.Popen(
        command, env=env, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, text=True
    )


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGKILL])
def test_a_signal_loses_few_calls_and_a_live_run_is_not_shared(tinsley, number):
    tinsley(
        "run in.yaml --no-plot -o whole",
        in_yaml=text("{ess: 500}"),
        code_py=CODE,
        points_txt=POINTS,
    )
    needed = Path("calls").stat().st_size
    with started(0.005) as process:
        while not (Path("run/checkpoint/journal").exists() or process.poll()):
            time.sleep(0.05)
        assert "another run is writing" in tinsley("run in.yaml -o run").stderr
        process.send_signal(number)
        assert process.wait() == (-9 if number == signal.SIGKILL else 3)
    assert tinsley("run in.yaml --no-plot -o run").exit_code == 0
    same("run", "whole")
    assert Path("calls").stat().st_size - 2 * needed < (400 if number == signal.SIGKILL else 10)


@pytest.mark.long
@pytest.mark.parametrize(
    ("sampler", "cost", "pause"),
    [
        ("{ess: 6000}", "", 0.0015),
        ("{method: metropolis, ess: 3000}", "", 0.0005),
        ("{ess: 200000}", ", cost: 1", 0.25),
    ],
    ids=["auto", "metropolis", "emulated"],
)
def test_many_kills(tinsley, sampler, cost, pause):
    tinsley(
        "run in.yaml --no-plot -o whole",
        in_yaml=text(sampler, cost),
        code_py=CODE,
        points_txt=POINTS,
    )
    rng, kills, runs, losses = np.random.default_rng(0), 0, 0, []
    needed = Path("calls").stat().st_size
    while kills < 17:
        Path("calls").unlink()
        before = kills
        while True:
            with started(pause) as process:
                try:
                    assert process.wait(rng.uniform(0.2, 7)) == 0, process.stderr.read()
                    break
                except subprocess.TimeoutExpired:
                    process.kill()
                    kills += 1
            if Path("run/run.json").exists():
                assert len(ti.load("run"))
        same("run", "whole")
        losses.append((Path("calls").stat().st_size - needed) * pause / max(kills - before, 1))
        Path("run").rename(f"run{(runs := runs + 1)}")
    print(f"\n{kills} kills in {runs} runs; seconds of calls lost a kill: {np.round(losses, 2)}")
    assert max(losses) < 10


@given(
    arrays.arrays(st.sampled_from(["f8", "i8", "?"]), arrays.array_shapes(min_dims=2, min_side=0)),
    st.integers(-2, 2).filter(bool),
)
def test_an_array_keeps_its_values_and_its_layout(array, step):
    view = array.T[::step]
    [again] = decode(encode({"view": (view, 2**100, None)}))["view"][:1]
    np.testing.assert_array_equal(again, view, strict=True)
    assert not view.size or again.strides == view.strides


def test_a_state_names_only_our_own_records():
    with pytest.raises(ValueError, match="not part of a sampler's state"):
        decode(encode(ti.Traits()))
