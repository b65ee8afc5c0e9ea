"""Worker processes, which can be stopped whatever they are doing and are kept for the next task.

`multiprocessing` would run the caller's main script again, or fork a notebook's threads, and cannot start
a child from a Dask worker. A fresh interpreter on a pair of pipes has none of these faults.
"""

import atexit
import os
import pickle
import subprocess
import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from threading import Timer
from time import monotonic
from typing import IO, Any, NamedTuple, cast

# Tasks run side by side, so each keeps to one thread; the fixed seed makes every search repeatable.
_ENVIRONMENT = {"PYTHONHASHSEED": "0", "OPENBLAS_NUM_THREADS": "1", "OMP_NUM_THREADS": "1"}
LATE = "ran out of time"


class Stopped(Exception):
    """A task ran out of time or crashed."""

    def __init__(self, reason: str, seconds: float = 0.0) -> None:
        super().__init__(reason, seconds)
        self.reason, self.seconds = reason, seconds


class Task(NamedTuple):
    """`function(model, *args)`, stopped after `limit` seconds."""

    function: Callable[..., Any]
    args: tuple[Any, ...] = ()
    limit: float | None = None


class Worker:
    def __init__(self) -> None:
        self._process = subprocess.Popen(
            [sys.executable, "-P", "-m", "derive.work.serve"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=None if os.environ.get("DERIVE_TRACEBACK") else subprocess.DEVNULL,
            env=os.environ | _ENVIRONMENT | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))},
        )
        self._requests = cast(IO[bytes], self._process.stdin)
        self._answers = cast(IO[bytes], self._process.stdout)
        self._model = b""
        _started.add(self)

    @property
    def is_alive(self) -> bool:
        return self._process.poll() is None

    def run(self, model: bytes, task: Task, folder: str) -> Any:
        """`model` is pickled. Raises Stopped, or the InputError that the task raised."""
        request = pickle.dumps((folder, b"" if model == self._model else model, *task))
        alarm, started = Timer(task.limit or 0, self.kill), monotonic()
        alarm.daemon, self._model = True, model
        try:
            self._requests.write(request)
            self._requests.flush()
            self._answers.read(1)  # the clock starts once the worker is ready
            started = monotonic()
            if task.limit:
                alarm.start()
            answer = pickle.load(self._answers)
        except EOFError, OSError, pickle.UnpicklingError:
            seconds = monotonic() - started
            self.kill()
            is_late = task.limit and seconds >= task.limit
            reason = LATE if is_late else f"crashed (exit status {self._process.returncode})"
            raise Stopped(reason, seconds) from None
        except BaseException:
            self.kill()  # its answer would be taken for that of the next task
            raise
        finally:
            alarm.cancel()
            if alarm.ident:
                alarm.join()
        if isinstance(answer, Exception):
            raise answer
        return answer

    def kill(self) -> None:
        self._process.kill()
        self._process.wait()

    def close(self) -> None:
        self.kill()
        with suppress(OSError):
            self._requests.close()
        self._answers.close()
        _started.discard(self)


_started: set[Worker] = set()
_idle: list[Worker] = []


@contextmanager
def borrowed_worker() -> Iterator[Worker]:
    worker = _idle_worker() or Worker()
    try:
        yield worker
    finally:
        _idle.append(worker) if worker.is_alive else worker.close()


def _idle_worker() -> Worker | None:
    with suppress(IndexError):
        while not (worker := _idle.pop()).is_alive:
            worker.close()
        return worker
    return None


def warm_up() -> None:
    """Let a worker import the engine while the caller is still reading its input."""
    with borrowed_worker():
        pass


@atexit.register
def _kill_workers() -> None:
    for worker in list(_started):
        worker.kill()


def _disown_workers() -> None:
    _started.clear()
    _idle.clear()


if sys.platform != "win32":
    os.register_at_fork(after_in_child=_disown_workers)
