"""Workers of every kind give the result of one process, and their faults end as documented."""

import json
import os
import shutil
import subprocess
import sys
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import distributed
import numpy as np
import pytest

import tinsley as ti
from tinsley.inference.parallel import dispatch

BIN = Path(sys.executable).parent
INPUT = "data: [{python: 'like.py:like'}]\nparameters: {a: {uniform: [-5, 5]}}\nseed: 1\n"
INPUT += "sampler: {ess: 300}\n"
LIKE = "import os, signal, time\ndef like(a):\n    %s\n    return -0.5 * (a - 1)**2\n"


def model():
    centre = np.array([1.0, -1.0])  # a closure, as in a notebook
    priors = dict.fromkeys("ab", ti.Uniform(-5, 5))
    return ti.Model.from_function(lambda x: -0.5 * ((x - centre) ** 2).sum(), priors)


def numbers(result):
    return result.posterior.weights.tolist(), result.summary().to_dict()


@pytest.fixture(scope="module")
def serial():
    return numbers(ti.fit(model(), seed=1, ess=1000))


@pytest.mark.parametrize(
    "make",
    [
        lambda: 2,
        lambda: ThreadPoolExecutor(3),
        lambda: ProcessPoolExecutor(2, get_context("spawn")),
    ],
    ids=["number", "threads", "processes"],
)
def test_any_executor_gives_the_serial_result(serial, make):
    workers = make()
    assert numbers(ti.fit(model(), seed=1, ess=1000, workers=workers)) == serial
    getattr(workers, "shutdown", int)()


def test_a_dask_cluster_gives_the_serial_result(serial):
    options = {
        "host": "127.0.0.1",
        "dashboard_address": None,
        "worker_dashboard_address": "127.0.0.1:0",
    }
    with distributed.LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:
        assert (
            numbers(ti.fit(model(), seed=1, ess=1000, workers=cluster.scheduler_address)) == serial
        )


OPEN_MPI = {
    **dict.fromkeys(
        ["ALLOW_RUN_AS_ROOT", "ALLOW_RUN_AS_ROOT_CONFIRM", "MCA_rmaps_base_oversubscribe"], "1"
    ),
    **{"MCA_btl": "self,tcp", "MCA_btl_tcp_if_include": "lo", "MCA_oob_tcp_if_include": "lo"},
}


@pytest.mark.skipif(not shutil.which("mpirun"), reason="no MPI is installed")
def test_mpi_gives_the_serial_result_once(tinsley, monkeypatch):
    for name, value in OPEN_MPI.items():
        monkeypatch.setenv(f"OMPI_{name}", value)
    like = LIKE % "open(f'pid{os.getpid()}', 'w').close()"
    alone = tinsley("run in.yaml --json --no-plot -o one", in_yaml=INPUT, like_py=like)
    command = [
        "mpirun",
        "-n",
        "3",
        BIN / "tinsley",
        "run",
        "in.yaml",
        "--json",
        "--no-plot",
        "-o",
        "three",
    ]
    printed = subprocess.run(
        command, capture_output=True, text=True, timeout=120, check=True, env=os.environ
    ).stdout
    assert json.loads(printed) == json.loads(alone.stdout) | {"folder": "three"}
    assert len(list(Path().glob("pid*"))) == 3  # ours, and the two that served


def test_a_launcher_without_mpi_is_an_error(tinsley, monkeypatch):
    monkeypatch.setenv("OMPI_COMM_WORLD_SIZE", "4")
    monkeypatch.setitem(sys.modules, "mpi4py", None)
    result = tinsley("run --cosmology lcdm --data desi_dr2_bao")
    assert (result.exit_code, "extra 'mpi'" in result.stderr) == (2, True)
    assert not Path("runs").exists()


def test_a_cheap_batched_model_starts_no_worker(main_fits, monkeypatch):
    monkeypatch.setitem(sys.modules, "loky", None)
    assert numbers(ti.fit(main_fits["w0wa"].model, seed=1, workers=2)) == numbers(main_fits["w0wa"])


@pytest.fixture
def eager(monkeypatch):
    monkeypatch.setattr(dispatch, "_SLOW_CHUNK", 0)
    monkeypatch.setattr(dispatch, "_WORTH_STARTING", 0)


def test_chunks_of_a_batched_model_and_whole_fits_go_to_workers(eager, main_fits):
    result = main_fits["lcdm"]
    with ti.working(2):
        assert numbers(ti.fit(result.model, seed=1)) == numbers(result)
        spread = ti.audit(result).to_dict()
    assert spread == ti.audit(result).to_dict()


def test_a_sweep_on_workers(eager, tinsley):
    text = "models: [lcdm, wcdm]\ncombinations: [[desi_dr2_bao], [desi_dr2_bao, bbn]]\nseed: 1\n"
    assert (
        tinsley("sweep in.yaml -o a --workers 2", in_yaml=text).stdout
        == tinsley("sweep in.yaml -o b").stdout
    )


def test_a_model_is_loaded_once_by_each_worker(tinsley):
    like = LIKE % "pass" + "open('loads', 'a').write('x')\n"
    assert tinsley("run in.yaml --no-plot --workers 2", in_yaml=INPUT, like_py=like).exit_code == 0
    assert Path("loads").read_text() == "xxx"


@pytest.mark.parametrize("fault", ["os.kill(os.getpid(), signal.SIGKILL)", "time.sleep(1000)"])
def test_a_worker_that_dies_or_hangs_once_changes_nothing(tinsley, fault):
    text = INPUT.replace("300", "300, timeout: 0.5")
    like = (
        LIKE % f"if 1 < a < 1.01 and not os.path.exists('done'): open('done', 'w').close(); {fault}"
    )
    hurt = tinsley("run in.yaml --json --no-plot --workers 2 -o run", in_yaml=text, like_py=like)
    assert Path("done").exists()
    assert hurt.stdout == tinsley("run in.yaml --json --no-plot --force -o run").stdout


SEGFAULT = LIKE % "if 4.99 < a: import ctypes; ctypes.string_at(0)"


def test_a_point_that_always_crashes_stops_the_run_with_a_checkpoint(tinsley):
    result = tinsley("run in.yaml --workers 2 -o run", in_yaml=INPUT, like_py=SEGFAULT)
    assert result.exit_code == 1
    assert "its worker died" in result.stderr
    assert "at a = 4.99" in result.stderr
    assert Path("run/checkpoint/job.json").exists()


def test_such_points_can_be_rejected_and_counted(tinsley):
    text = INPUT.replace("300", "300, on_crash: reject")
    content = json.loads(
        tinsley("run in.yaml --json --no-plot", in_yaml=text, like_py=SEGFAULT).stdout
    )
    assert content["converged"]
    assert content["diagnostics"]["rejected_crashes"] >= 1


def test_an_exception_in_a_worker_names_its_point_and_line(tinsley):
    result = tinsley("run in.yaml --workers 2", in_yaml=INPUT, like_py=LIKE % "assert a < 4")
    assert result.exit_code == 1
    assert "at a = 4." in result.stderr
    assert "like.py, line 3" in result.stderr


GROWING = """\
import os, time
def like(a, held=[]):
    if not held:
        open(f"worker-{os.getpid()}", "w").close()
        held.append(b"x" * 400_000_000)
        time.sleep(1.1)  # loky looks at a worker's memory once a second
    return -0.5 * (a - 1)**2
"""


@pytest.mark.filterwarnings("ignore:A worker was restarted")
def test_a_worker_is_replaced_for_a_leak_but_not_for_a_large_theory(tinsley, monkeypatch):
    command = "run in.yaml --json --no-plot --workers 1 --force -o run"
    text = INPUT.replace("300", "300, emulate: off")
    kept = tinsley(command, in_yaml=text, like_py=GROWING)
    assert len(list(Path().glob("worker-*"))) == 1
    monkeypatch.setenv("LOKY_MAX_MEMORY_LEAK_SIZE", "1e8")
    leaking = GROWING.replace("if not held", "if len(os.listdir()) < %d and not held")
    replaced = tinsley(command, like_py=leaking % (len(list(Path().iterdir())) + 2))
    assert len(list(Path().glob("worker-*"))) == 3
    assert replaced.stdout == kept.stdout
