"""Tasks side by side: on this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import AbstractContextManager, contextmanager
from queue import SimpleQueue
from threading import Event, Thread
from typing import Any, Protocol

from derive.work.process import Task, Worker, borrowed_worker

DOUBLING_SECONDS = 0.5  # the number of workers doubles this often, so short jobs start few of them


class Pool(Protocol):
    def submit(self, model: bytes, task: Task) -> Future[Any]: ...


def open_pool(jobs: int | None, scheduler: str | None) -> AbstractContextManager[Pool]:
    if scheduler is None:
        return _local_pool(jobs or _cores())
    from derive.work.cluster import cluster_pool

    return cluster_pool(scheduler)


def _cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


@contextmanager
def _local_pool(jobs: int) -> Iterator[Pool]:
    pool = _LocalPool(jobs)
    try:
        yield pool
    finally:
        pool.close()


class _LocalPool:
    def __init__(self, jobs: int) -> None:
        self._jobs, self._folder, self._closed = jobs, os.getcwd(), Event()
        self._queue: SimpleQueue[tuple[Future[Any], bytes, Task] | None] = SimpleQueue()
        self._threads: list[Thread] = []
        self._busy: set[Worker] = set()

    def submit(self, model: bytes, task: Task) -> Future[Any]:
        future: Future[Any] = Future()
        self._queue.put((future, model, task))
        if (count := len(self._threads)) < self._jobs:
            thread = Thread(target=self._feed, args=[DOUBLING_SECONDS * (count.bit_length() - 1)], daemon=True)
            thread.start()
            self._threads.append(thread)
        return future

    def _feed(self, delay: float) -> None:
        self._closed.wait(delay)
        while not self._closed.is_set() and (item := self._queue.get()):
            future, model, task = item
            if future.set_running_or_notify_cancel():
                try:
                    future.set_result(self._run(model, task))
                except Exception as error:
                    future.set_exception(error)

    def _run(self, model: bytes, task: Task) -> Any:
        with borrowed_worker() as worker:
            self._busy.add(worker)
            try:
                return None if self._closed.is_set() else worker.run(model, task, self._folder)
            finally:
                self._busy.discard(worker)

    def close(self) -> None:
        """Work that is still running, as after Ctrl-C, is stopped."""
        self._closed.set()
        for worker in list(self._busy):
            worker.kill()
        for _ in self._threads:
            self._queue.put(None)
        for thread in self._threads:
            thread.join()
