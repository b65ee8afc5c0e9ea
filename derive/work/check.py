"""Models to verdicts. A model that is bad input gives its error, and the others go on."""

import pickle
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from derive.kernel.certificate import all_claims
from derive.model.errors import InputError, Place, located
from derive.model.load import built_in_models, find_model, load_model
from derive.model.model import Claim, Model
from derive.prove.verdict import Verdict
from derive.report.results import ModelReport
from derive.work import tasks
from derive.work.pool import Pool, open_pool
from derive.work.process import Stopped, Task


@dataclass(frozen=True)
class Settings:
    timeout: float = 10.0
    jobs: int | None = None
    scheduler: str | None = None
    backend: str = "numpy"
    progress: Callable[[int, int], None] = lambda done, total: None

    def __post_init__(self) -> None:
        if not 0 < self.timeout <= 1_000_000:
            raise InputError("the timeout is a number of seconds, above 0 and at most 1000000")
        if self.jobs is not None and self.jobs < 1:
            raise InputError("the number of jobs is 1 or more")

    @property
    def limit(self) -> float:
        """When a search that has not stopped by itself is killed."""
        return self.timeout + min(1.0, 0.25 + self.timeout / 10)


def load_models(names: Sequence[str | Path], errors: list[InputError]) -> list[Model]:
    """Each name is a file, a folder of files or a built-in model; none means every built-in model."""
    paths: dict[Path, Path] = {}
    for name in names or built_in_models().values():
        try:
            for path in _paths(name):
                paths.setdefault(path.absolute(), path)
        except InputError as error:
            errors.append(error)
    models = []
    for path in paths.values():
        try:
            models.append(load_model(path))
        except InputError as error:
            errors.append(error)
    return models


def _paths(name: str | Path) -> list[Path]:
    try:
        is_folder = Path(name).is_dir()
        inside = sorted(Path(name).iterdir()) if is_folder else []
    except OSError as error:
        raise InputError(f"cannot open `{name}`: {error.strerror}") from None
    found = [p for p in inside if p.suffix.lower() == ".toml" and not _is_clutter(p.name)]
    if is_folder and not found and str(name) not in built_in_models():
        raise InputError("the folder holds no .toml file", Place(str(name)))
    return found or [find_model(name)]


def _is_clutter(file: str) -> bool:
    return file.startswith((".", "~$")) or file == "pyproject.toml"


def place_of(model: Model) -> Place:
    return Place(model.sources[0].file)


class Checking:
    """One model's claims and examples, under way in a pool."""

    def __init__(self, model: Model, pool: Pool, settings: Settings) -> None:
        self.model, self._pickled, self._pool = model, pickle.dumps(model), pool
        if model.examples:
            from derive.examples.replay import validate

            validate(model)
        self._examples = [
            self.submit(Task(tasks.replay, (n, settings.backend))) for n in range(len(model.examples))
        ]
        self._claims = [
            (claim, self.submit(Task(tasks.decide, (claim, settings.timeout), settings.limit)))
            for claim in all_claims(model)
        ]

    def submit(self, task: Task) -> Future[Any]:
        return self._pool.submit(self._pickled, task)

    @property
    def futures(self) -> list[Future[Any]]:
        return [*self._examples, *(future for _, future in self._claims)]

    def result(self, future: Future[Any], doing: str) -> Any:
        try:
            return future.result()
        except Stopped as stopped:
            raise InputError(f"{doing} {stopped.reason}", place_of(self.model)) from None

    def report(self) -> ModelReport:
        examples = tuple(
            self.result(future, f"replaying the example `{example.id}`")
            for example, future in zip(self.model.examples, self._examples, strict=True)
        )
        return ModelReport(self.model, tuple(_verdict(*pair) for pair in self._claims), examples)


def _verdict(claim: Claim, future: Future[Verdict]) -> Verdict:
    try:
        with located(claim.place):
            return future.result()
    except Stopped as stopped:
        reason = f"the search {stopped.reason}"
        return Verdict(claim.id, "unknown", claim.expect, seconds=stopped.seconds, reason=reason)


def check_models(models: Iterable[Model], settings: Settings, errors: list[InputError]) -> Iterator[ModelReport]:
    with open_pool(settings.jobs, settings.scheduler) as pool:
        started = []
        for model in models:
            try:
                started.append(Checking(model, pool, settings))
            except InputError as error:
                errors.append(error)
        for checking in started:
            try:
                yield checking.report()
            except InputError as error:
                errors.append(error)
