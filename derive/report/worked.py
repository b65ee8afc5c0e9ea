"""A worked example as an answer sheet: each substitution, a table of steps, and the verdicts."""

from collections.abc import Iterable, Iterator
from typing import Any

from derive.calculus.simplify.trees import size
from derive.examples.results import Checked, ExampleResult, Line, Number, WorkedStage
from derive.model import expr as e
from derive.model.model import Model
from derive.model.values import map_entries
from derive.report.blocks import Block, Chain, Inline, Maths, Statement, Styled, Table, counted
from derive.report.preliminaries import remarks
from derive.report.proofs.counterexample import settings
from derive.report.results import value_status
from derive.report.voice import Voice, code

_REPEATED_UP_TO = 40


def _as_exprs(value: Any) -> Any:
    return map_entries(
        value, lambda number: number.expr if isinstance(number, Number) else e.Ref("undefined", ())
    )


def _line(voice: Voice, line: Line, seen: set[e.Expr | None]) -> Chain:
    """A long formula is written out only the first time."""
    is_repeat = line.formula in seen and size(line.formula or e.ZERO) > _REPEATED_UP_TO
    seen.add(line.formula)
    forms = [("==", None if is_repeat else line.formula), ("==" if line.is_exact else "≈", line.substituted)]
    forms.append(("==" if line.value.is_exact and line.is_exact else "≈", line.value.expr))
    first = e.Next(line.quantity, "") if line.is_update else line.quantity
    return voice.compact(first, ((op, expr) for op, expr in forms if expr is not None))


def _steps_table(voice: Voice, stage: WorkedStage) -> Table:
    labels = ((e.Next(e.Ref(c.name, ()), "") if c.is_update else e.Ref(c.name, ())) for c in stage.columns)
    rows: list[list[Inline]] = []
    for before, row in zip((None, *stage.rows), stage.rows, strict=False):
        if before and row.number > before.number + 1:
            rows.append([("…",)] * (len(stage.columns) + 1))
        rows.append([(f"{row.number:,}",), *((Maths(voice.value(_as_exprs(cell))),) for cell in row.cells)])
    return Table([("step",), *(voice.say("{}", label) for label in labels)], rows)


def _stage(voice: Voice, stage: WorkedStage, is_alone: bool, seen: set[e.Expr | None]) -> Iterator[Block]:
    text = () if is_alone else voice.say("{} ", Styled(f"Stage {stage.number}.", "emphasis"))
    text += voice.say("Set {}. ", settings(voice, stage.given)) if stage.given else ()
    if stage.step:
        text += voice.say(
            "Apply {} {}.",
            code(stage.step),
            {1: "once", 2: "twice"}.get(stage.count) or counted(stage.count, "time"),
        )
    yield from [voice.paragraph("{}", text)] * bool(text)
    for step in stage.steps:
        sample = settings(voice, {name: _as_exprs(value) for name, value in step.sample.items()})
        if sample or stage.count > 1:
            yield voice.paragraph(
                "Step {}{}:", str(step.number), voice.say(", with {}", sample) if sample else ""
            )
        yield from (_line(voice, line, seen) for line in step.lines)
    if stage.rows:
        yield _steps_table(voice, stage)
    yield from [voice.paragraph("{}", stage.note)] * bool(stage.note)
    yield from [voice.paragraph("At the end:")] * bool(stage.step and stage.lines)
    yield from (_line(voice, line, seen) for line in stage.lines)


def _judged(voice: Voice, values: Iterable[Checked]) -> Iterator[Block]:
    rows: list[list[Inline]] = []
    notes = []
    for value in values:
        computed = voice.say("{}", value.computed.expr if value.computed else "none")
        verdict = Styled(
            value.verdict + " (erratum)" * (value.is_erratum and value.verdict == "mismatch"),
            value_status(value),
        )
        rows.append(
            [
                (str(value.stage),),
                voice.say("{}", value.quantity),
                (value.printed.replace("-", "−"),),
                computed,
                (verdict,),
            ]
        )
        if value.remark:
            notes.append(
                voice.paragraph(
                    "Stage {}, {}: {}.", str(value.stage), value.quantity, value.remark.replace("`", "")
                )
            )
    if rows:
        yield Table([(title,) for title in ("stage", "quantity", "printed", "computed", "verdict")], rows)
    yield from notes


def worked_example(model: Model, result: ExampleResult) -> Iterator[Block]:
    """What floating point did is left out, since that can differ from one machine to the next."""
    voice = Voice(model)
    title = [voice.paragraph("{}", Styled(result.title.rstrip(".") + ".", "emphasis"))] * bool(result.title)
    yield Statement("example", result.id, [*title, *remarks(voice, result)])
    seen: set[e.Expr | None] = set()
    for stage in result.solution:
        yield from _stage(voice, stage, len(result.solution) == 1, seen)
    yield from _judged(voice, result.values)
    yield from (
        voice.paragraph("{}", text.replace("`", "")) for text in (result.failure, result.doubt) if text
    )
