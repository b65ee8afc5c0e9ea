"""What workers do to a model. Each task imports its own part of the engine, so the caller need not."""

from __future__ import annotations

from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from derive.examples.results import ExampleResult
    from derive.model.model import Claim, Model
    from derive.prove.verdict import Verdict


def decide(model: Model, claim: Claim, timeout: float) -> Verdict:
    from derive.prove import driver

    return driver.decide(model, claim, timeout)


def replay(model: Model, position: int, backend: str) -> ExampleResult:
    from derive.examples.replay import replay_example

    return replay_example(model, model.examples[position], backend)
