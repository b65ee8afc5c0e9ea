"""The same tasks on a Dask cluster. Each Dask worker keeps processes of its own, so time limits hold."""

import os
from concurrent.futures import Future
from typing import Any

from distributed import Client
from distributed.comm import get_address_host_port

from derive.model.errors import InputError
from derive.work.pool import Settings
from derive.work.process import Task, borrowed_worker

CONNECT_SECONDS = 10


def _run(model: bytes, task: Task, folder: str) -> Any:
    with borrowed_worker() as worker:
        return worker.run(model, task, folder)


class ClusterPool:
    def __init__(self, settings: Settings) -> None:
        try:
            get_address_host_port(settings.scheduler or "")  # a Client is slow and noisy on a malformed one
            self._client = Client(settings.scheduler, timeout=CONNECT_SECONDS, set_as_default=False)
        except (OSError, ValueError) as error:
            raise InputError(f"cannot reach a Dask scheduler at `{settings.scheduler}`: {error}") from None
        self._executor, self._watch = self._client.get_executor(pure=False), settings.watch
        self._models: dict[bytes, Any] = {}

    def submit(self, model: bytes, task: Task) -> Future[Any]:
        if model not in self._models:
            # It travels once. As a task's result, unlike scattered data, it survives the loss of a worker.
            self._models[model] = self._client.submit(bytes, model)
        future = self._executor.submit(_run, self._models[model], task, os.getcwd())
        self._watch(future)
        return future

    def close(self) -> None:
        self._client.close()
