"""The time limit, crashes, interrupts, and work on a cluster."""

import json
import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import psutil
import pytest

import derive
from derive.work import tasks
from derive.work.pool import Settings
from tests.shell import faults

ROOT = Path(__file__).parents[2]


def wait_until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_a_solver_that_never_returns_is_stopped(folder, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "decide", faults.hang)
        result = derive.prove("x^2 >= 0", timeout=0.3)
    assert (result.verdict, result.reason) == ("unknown", "the search ran out of time")
    assert all(is_gone(int(file.stem)) for file in folder.glob("*.pid"))
    assert derive.prove("x^2 >= 0")


def test_a_crash_costs_one_verdict(command, monkeypatch):
    monkeypatch.setattr(tasks, "decide", faults.crash_on_the_first)
    ran = command("check", "square.toml", "--json", "--jobs", 1)
    first, second = json.loads(ran.out)["models"][0]["claims"]
    assert (ran.status, ran.err, first["verdict"], second["verdict"]) == (3, "", "unknown", "refuted")
    assert "crashed" in first["reason"]


def test_a_panic_is_unknown(monkeypatch):
    monkeypatch.setattr(tasks, "decide", faults.panic)
    result = derive.prove("x^2 >= 0")
    assert result.verdict == "unknown"
    assert "index out of bounds" in result.reason


def test_a_script_needs_no_main_guard(folder):
    Path("script.py").write_text("import derive\nprint('start', derive.check('square.toml', jobs=2).ok)")
    ran = subprocess.run([sys.executable, "-W", "error", "script.py"], capture_output=True, text=True)
    assert (ran.stdout, ran.stderr) == ("start True\n", "")


@pytest.mark.parametrize(
    ("sent", "timeout"), [(signal.SIGINT, 50), (signal.SIGTERM, 50), (signal.SIGKILL, 1)]
)
def test_an_interrupt_leaves_no_worker_and_no_file(folder, sent, timeout):
    script = (
        "import signal; from derive import cli; from derive.work import tasks;"
        "from tests.shell import faults;"
        "signal.signal(signal.SIGINT, signal.default_int_handler); tasks.decide = faults.hang; cli.main()"
    )
    arguments = ["build", "square.toml", "--out", "out", "--jobs", "1", "--timeout", str(timeout)]
    environment = os.environ | {"PYTHONPATH": str(ROOT)}
    with subprocess.Popen(
        [sys.executable, "-c", script, *arguments], env=environment, stderr=subprocess.PIPE
    ) as ran:
        wait_until(lambda: any(folder.glob("*.pid")))
        ran.send_signal(sent)
        assert b"Traceback" not in ran.stderr.read()
    assert ran.returncode == (-sent if sent == signal.SIGKILL else 130)
    workers = [int(file.stem) for file in folder.glob("*.pid")]
    if sent == signal.SIGKILL:  # nobody is left to stop them, so they stop themselves
        wait_until(lambda: all(map(is_gone, workers)), seconds=30)
    assert all(map(is_gone, workers))
    assert not Path("out").exists()


def test_a_cluster_finishes_after_losing_a_worker(folder, monkeypatch):
    from distributed import LocalCluster

    monkeypatch.setattr(tasks, "decide", faults.slow)
    claims = [{"id": str(n), "show": f"x^2 + {n - 10} >= 0"} for n in range(20)]
    model, watched = derive.Model(symbols={"x": "real"}, claim=claims), []
    options = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": 50}
    with LocalCluster(n_workers=2, threads_per_worker=1, **options) as cluster:

        def watch(future):
            watched.append(future)
            if len(watched) == 5:
                future.add_done_callback(lambda _: os.kill(cluster.workers[0].pid, signal.SIGKILL))

        lost = cluster.workers[0].pid
        report = model.check(scheduler=cluster.scheduler_address, watch=watch)
        assert is_gone(lost)
    assert [claim.verdict for claim in report.claims.values()] == ["refuted"] * 10 + ["proved"] * 10


@pytest.mark.parametrize("options", [{"timeout": 0}, {"timeout": float("nan")}, {"jobs": 0}])
def test_senseless_settings_are_refused(options):
    with pytest.raises(derive.InputError):
        Settings(**options)
