"""The way in: check a model's examples as input, and replay one."""

import time
from dataclasses import replace

from flint import ctx

from derive.examples.judge import Judge
from derive.examples.results import ExampleResult
from derive.examples.script import Scene, scenes_of
from derive.examples.solution import worked_solution
from derive.examples.truth import Truth, find_truth
from derive.examples.working import Working, working_of
from derive.model.model import Example, Model
lazy from derive.examples.floating import compare_code

LEAST_DIGITS, MOST_DIGITS = 6, 30
DIAGNOSIS_BITS = 192


def validate(model: Model) -> None:
    """Raises InputError for values that are missing, or that break a domain or shape."""
    for example in model.examples:
        scenes_of(model, example)


def _exact_replay(scenes: tuple[Scene, ...]) -> tuple[Truth, list[Working]]:
    """The true course, and each stage's formulas."""
    made = {model: working_of(model, scenes) for model in dict.fromkeys(scene.model for scene in scenes)}
    workings = [made[scene.model] for scene in scenes]
    return find_truth(scenes, workings), workings


def replay_example(model: Model, example: Example, backend: str = "numpy") -> ExampleResult:
    """Raises InputError as `validate` does."""
    started = time.perf_counter()
    truth, workings = _exact_replay(scenes_of(model, example))
    longest = max((each.significant_digits for each in truth.findings), default=0)
    digits = min(max(longest + 1, LEAST_DIGITS), MOST_DIGITS)
    with ctx.workprec(DIAGNOSIS_BITS):
        checked = Judge(truth, workings, digits).checked()
    with ctx.workprec(truth.precision):
        generated, differences = compare_code(truth, workings, backend)
        solution = worked_solution(truth.courses, workings, digits)
    return ExampleResult(
        example.id,
        tuple(replace(value, generated=generated.get(printed)) for printed, value in checked.items()),
        tuple(differences),
        solution,
        truth.failure,
        truth.doubt,
        example.title,
        example.source,
        example.note,
        time.perf_counter() - started,
    )
