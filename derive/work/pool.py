"""Tasks side by side: on this machine's cores, or on a Dask cluster."""

import os
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import count
from queue import PriorityQueue
from threading import Event, Thread
from typing import Any, Protocol

from derive.model.errors import InputError
from derive.work.process import Task, Worker, borrowed_worker
lazy from derive.work.cluster import ClusterPool

DEFAULT_SECONDS = 10.0
PATIENCE_SECONDS = 60.0
MAX_SECONDS = 100_000
DOUBLING_SECONDS = 0.5  # the number of workers doubles this often, so short jobs start few of them


@dataclass(frozen=True)
class Settings:
    timeout: float | None = None  # for each claim
    jobs: int | None = None
    scheduler: str | None = None
    watch: Callable[[Future[Any]], None] = lambda future: None  # is told of each task, for a progress bar

    def __post_init__(self) -> None:
        if not 0 < self.seconds <= MAX_SECONDS:
            raise InputError(f"the timeout is a number of seconds, above 0 and at most {MAX_SECONDS}")
        if self.jobs is not None and self.jobs < 1:
            raise InputError("the number of jobs is 1 or more")

    @property
    def seconds(self) -> float:
        return DEFAULT_SECONDS if self.timeout is None else self.timeout

    @property
    def limit(self) -> float:
        """When a search that has not stopped by itself is killed."""
        return self.seconds + min(1.0, 0.25 + self.seconds / 10)

    @property
    def patience(self) -> float:
        """When other work is killed. A short timeout must not throw stored proofs or code away."""
        return max(PATIENCE_SECONDS, self.seconds)


class Pool(Protocol):
    def submit(self, model: bytes, task: Task) -> Future[Any]: ...

    def close(self) -> None:
        """Work that is still running, as after Ctrl-C, is stopped."""


@contextmanager
def open_pool(settings: Settings) -> Iterator[Pool]:
    if settings.scheduler is None:
        pool: Pool = LocalPool(settings)
    else:
        pool = ClusterPool(settings)
    try:
        yield pool
    finally:
        pool.close()


class LocalPool:
    """Earlier models go first, so each is finished and written while later ones wait."""

    def __init__(self, settings: Settings) -> None:
        self._jobs, self._watch = settings.jobs or os.process_cpu_count() or 1, settings.watch
        self._folder, self._closed, self._tickets = os.getcwd(), Event(), count()
        self._ranks: dict[bytes, int] = {}
        self._queue: PriorityQueue[tuple[int, int, Any]] = PriorityQueue()
        self._threads: list[Thread] = []
        self._busy: set[Worker] = set()

    def submit(self, model: bytes, task: Task) -> Future[Any]:
        future: Future[Any] = Future()
        self._watch(future)
        ticket = next(self._tickets)
        self._queue.put((self._ranks.setdefault(model, ticket), ticket, (future, model, task)))
        if (running := len(self._threads)) < self._jobs:
            thread = Thread(
                target=self._feed, args=[DOUBLING_SECONDS * (running.bit_length() - 1)], daemon=True
            )
            thread.start()
            self._threads.append(thread)
        return future

    def _feed(self, delay: float) -> None:
        self._closed.wait(delay)
        while not self._closed.is_set() and (item := self._queue.get()[2]):
            future, model, task = item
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
        self._closed.set()
        for worker in list(self._busy):
            worker.kill()
        for _ in self._threads:
            self._queue.put((-1, next(self._tickets), None))
        for thread in self._threads:
            thread.join()
