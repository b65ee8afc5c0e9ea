"""The same tasks on a Dask cluster. Each Dask worker keeps processes of its own, so time limits still hold."""

import os
from collections.abc import Iterator
from concurrent.futures import Future
from contextlib import contextmanager
from functools import lru_cache
from typing import Any

from distributed import Client

from derive.model.errors import InputError
from derive.work.pool import Pool
from derive.work.process import Task, borrowed_worker

PATIENCE_SECONDS = 15


def _run(model: bytes, task: Task, folder: str) -> Any:
    with borrowed_worker() as worker:
        return worker.run(model, task, folder)


class _ClusterPool:
    def __init__(self, client: Client) -> None:
        self._executor = client.get_executor(pure=False)
        # A model travels once. As a task's result, unlike scattered data, it outlives the worker that holds it.
        self._shared = lru_cache(maxsize=64)(lambda model: client.submit(bytes, model))

    def submit(self, model: bytes, task: Task) -> Future[Any]:
        return self._executor.submit(_run, self._shared(model), task, os.getcwd())


@contextmanager
def cluster_pool(address: str) -> Iterator[Pool]:
    try:
        client = Client(address, timeout=PATIENCE_SECONDS, set_as_default=False)
    except (OSError, ValueError) as error:
        raise InputError(f"cannot reach a Dask scheduler at `{address}`: {error}") from None
    with client:
        yield _ClusterPool(client)
