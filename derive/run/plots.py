"""The figures of a model's report, as SVG text to put inside a page."""

from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from importlib.util import find_spec
from typing import Any

from derive.examples.script import scenes_of
from derive.model.errors import InputError
from derive.model.model import Model
from derive.prove.verdict import Verdict
from derive.run.job import Job
from derive.run.settings import Settings
from derive.run.start import as_floats, offset, start_of
lazy from derive.run.drawing import look, rendered
lazy from derive.run.phase import Portrait, applies, attraction_of, state_entries

LEAST_STEPS, MOST_STEPS = 3, 100_000


def figures(model: Model, verdicts: Iterable[Verdict] = ()) -> list[tuple[str, str]]:
    """Captions and figures: for proved `stable` claims in the plane, and examples of several steps.

    Without matplotlib there are none.
    """
    if find_spec("matplotlib") is None:
        return []
    with look():
        made = [
            (caption, rendered(f, "svg").decode())
            for caption, f in (*_portraits(model, verdicts), *_courses(model))
        ]
    return [(caption, svg[svg.index("<svg") :]) for caption, svg in made]


def _portraits(model: Model, verdicts: Iterable[Verdict]) -> Iterator[tuple[str, Any]]:
    claims = {claim.id: claim for claim in model.claims if claim.stable}
    for verdict in verdicts:
        if claim := claims.get(verdict.id):
            # A claim about every value of a parameter, or about a larger state, has no one picture.
            with suppress(InputError):
                values = {name: as_floats(value) - offset(model, name) for name, value in claim.fixed.items()}
                start = start_of(model, Settings(claim.stable, values={**claim.sizes, **values}))
                attraction = attraction_of(claim, verdict, start) if applies(claim, start) else None
                if attraction and len(state_entries(start)) == 2:
                    caption = f"{claim.id}: the motion under {claim.stable}, and the level sets of V."
                    yield caption, Portrait(start, None, attraction).figure(None, "")


def _courses(model: Model) -> Iterator[tuple[str, Any]]:
    for example in model.examples:
        if not LEAST_STEPS <= sum(scene.count for scene in scenes_of(model, example)) <= MOST_STEPS:
            continue
        settings = Settings(example=example.id, backend="numpy")
        for kind, caption in (("plot", "over time"), ("boundary", "the decision boundary at the end")):
            with suppress(InputError):
                job = Job(model, replace(settings, **{kind: "figure.svg"}), title="")  # type: ignore[arg-type]
                if (result := job.result()).steps >= LEAST_STEPS:
                    subject = f"{', '.join(job.watched)} " * (kind == "plot")
                    yield (
                        f"{example.id}: {subject}{caption}, computed in floating point.",
                        job.figure(kind, result),
                    )
