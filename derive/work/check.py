"""Models to verdicts, with a task for each claim and one for a model's examples."""

import pickle
from collections.abc import Iterable
from concurrent.futures import Future
from contextlib import suppress
from typing import Any

from derive.kernel.certificate import all_claims
from derive.model.errors import InputError, Place, located
from derive.model.expr import Expr
from derive.model.model import Claim, Model
from derive.prove.verdict import Verdict
from derive.report.results import ModelReport
from derive.work import tasks
from derive.work.gather import Errors
from derive.work.pool import Pool, Settings, open_pool
from derive.work.process import LATE, Stopped, Task
from derive.work.stored import Stored
lazy from derive.examples.replay import validate
lazy from derive.report.maths.names import chosen_names

LEFT_UNKNOWN = "an earlier build left it unknown; give a timeout to search again"


def check_models(models: Iterable[Model], settings: Settings, errors: Errors) -> list[ModelReport]:
    started, reports = [], []
    with open_pool(settings) as pool:
        for model in models:
            with errors.collected(file_of(model)):
                started.append(Checking(model, pool, settings, {}))
        for checking in started:
            with errors.collected(file_of(checking.model)):
                reports.append(checking.report())
    return reports


def decide_alone(model: Model, settings: Settings) -> Verdict:
    """The verdict on a model's first claim."""
    with open_pool(settings) as pool:
        future = pool.submit(pickle.dumps(model), _search(model.claims[0], settings))
        return _searched(model.claims[0], future)


def derive_alone(model: Model, expr: Expr, unfold: bool, is_plain: bool, settings: Settings) -> Expr:
    with open_pool(settings) as pool:
        task = Task(tasks.derive, (expr, unfold, is_plain), settings.seconds)
        return outcome(pool.submit(model.companion(pickle.dumps), task), "deriving it", model)


def outcome(future: Future[Any], doing: str, model: Model) -> Any:
    """The result of work that has no `unknown` to fall back on."""
    try:
        with located(Place(file_of(model))):
            return future.result()
    except Stopped as stopped:
        mend = f" after {stopped.seconds:.0f} s; give a longer timeout" if stopped.reason == LATE else ""
        raise InputError(f"{doing} {stopped.reason}{mend}", Place(file_of(model))) from None


def _search(claim: Claim, settings: Settings) -> Task:
    return Task(tasks.decide, (claim, settings.seconds), settings.limit)


def _searched(claim: Claim, future: Future[Verdict]) -> Verdict:
    try:
        with located(claim.place):
            return future.result()
    except Stopped as stopped:
        reason = f"the search {stopped.reason}"
        return Verdict(claim.id, "unknown", claim.expect, seconds=stopped.seconds, reason=reason)


def file_of(model: Model) -> str:
    return model.sources[0].file or model.name


class Checking:
    """One model's claims and examples, under way in a pool."""

    def __init__(self, model: Model, pool: Pool, settings: Settings, stored: Stored, backend: str = "numpy"):
        self.model, self._pool, self._settings = model, pool, settings
        if model.examples:
            validate(model)
        if model.latex:
            chosen_names(model)
        self._pickled, self._claims = pickle.dumps(model), all_claims(model)
        # Together, because loading the generator and making the code cost more than most examples do.
        task = Task(tasks.replay_examples, (backend,), 10 * settings.patience)
        self._examples = self.submit(task) if model.examples else None
        self._searches = {claim.id: self._search(claim) for claim in self._claims if claim.id not in stored}
        self._replays = [
            (claim, self.submit(Task(tasks.replay_evidence, (claim, evidence), settings.patience)))
            for claim in self._claims
            if (evidence := stored.get(claim.id))
        ]

    def submit(self, task: Task) -> Future[Any]:
        return self._pool.submit(self._pickled, task)

    def report(self) -> ModelReport:
        replayed: dict[str, Verdict] = {}
        for claim, future in self._replays:
            with suppress(Stopped):
                if verdict := future.result():
                    replayed[claim.id] = verdict
            if claim.id not in replayed or not replayed[claim.id].certified:
                self._searches[claim.id] = self._search(claim)
        examples = outcome(self._examples, "replaying the examples", self.model) if self._examples else ()
        verdicts = tuple(self._verdict(claim, replayed.get(claim.id)) for claim in self._claims)
        return ModelReport(self.model, verdicts, examples)

    def _search(self, claim: Claim) -> Future[Verdict]:
        return self.submit(_search(claim, self._settings))

    def _verdict(self, claim: Claim, replayed: Verdict | None) -> Verdict:
        if claim.id not in self._searches:
            return replayed or Verdict(claim.id, "unknown", claim.expect, reason=LEFT_UNKNOWN)
        found = _searched(claim, self._searches[claim.id])
        # A solver's stored word counts only once a new search agrees; keeping it leaves the files unchanged.
        return replayed if replayed and replayed.verdict == found.verdict else found
