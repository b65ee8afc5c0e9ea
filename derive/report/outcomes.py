"""Each claim and example in plain text: for the terminal, JUnit and summaries."""

from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from derive.kernel.points import Counterexample
from derive.model.expr import Expr
from derive.model.model import Claim, Model
from derive.model.text import text
from derive.prove.verdict import Verdict
from derive.report.results import FAILED, OK, UNKNOWN, ModelReport, status_of, step_status
lazy from derive.examples.results import Checked, ExampleResult

Printer = Callable[[Model, Expr], str]

_LONGEST_VALUE = 400  # characters
_MAX_VALUES = 12  # of one example


@dataclass(frozen=True)
class Outcome:
    kind: str  # "claim", "step" or "example"
    name: str
    status: str
    verdict: str
    method: str = ""
    statement: str = ""
    details: tuple[str, ...] = ()
    answers: tuple[str, ...] = ()  # the details that matter even when all is as expected
    seconds: float = 0.0


def as_typed(model: Model, expr: Expr) -> str:
    return text(expr)


def _shortened(written: str) -> str:
    return (
        written if len(written) <= _LONGEST_VALUE else f"{written[:_LONGEST_VALUE]} ... (in full with --json)"
    )


def _point(model: Model, values: Mapping[str, Any], printer: Printer) -> str:
    def written(value: Any) -> str:
        return printer(model, value) if isinstance(value, Expr) else f"[{', '.join(map(written, value))}]"

    def named(name: str) -> str:
        return f"{name}(z)" if name in model.symbols and model.symbols[name].domain.function else name

    return ", ".join(f"{named(name)} = {_shortened(written(value))}" for name, value in values.items())


def _answers(model: Model, verdict: Verdict, printer: Printer) -> tuple[str, ...]:
    found = {name: _shortened(printer(model, v)) for name, v in verdict.found.items() if isinstance(v, Expr)}
    if "exact" in verdict.found:
        kind = "exactly when" if verdict.found["exact"] else "at least when"
        lines = [f"holds {kind} {condition}" for condition in found.values()]
    else:
        lines = [f"{name} = {value}" for name, value in found.items() if value != name]
    if verdict.verdict != UNKNOWN and not verdict.certified:
        lines.append("not certified: it rests on a solver's word")
    return (*lines, *(verdict.notes if verdict.verdict == "proved" else ()))


def details(model: Model, verdict: Verdict, printer: Printer) -> tuple[str, ...]:
    lead = "fails at" if verdict.verdict == UNKNOWN else "counterexample:"
    if isinstance(verdict.evidence, Counterexample) and (steps := verdict.evidence.steps):
        lead = f"counterexample: after step {steps}, starting from"
    point = [f"{lead} {_point(model, verdict.counterexample, printer)}"] if verdict.counterexample else []
    reason = verdict.reason or "the givens contradict each other" * (verdict.verdict == "vacuous")
    lines = (reason, *point, *_answers(model, verdict, printer), *verdict.notes)
    return tuple(dict.fromkeys(filter(None, lines)))


def _claim(model: Model, claim: Claim | None, verdict: Verdict, printer: Printer) -> Outcome:
    """A verdict with no claim of the author's is about a step's domain."""
    status = status_of(verdict) if claim else step_status(verdict)
    is_surprise = status == FAILED and verdict.expect != "proved"
    remark = (
        ", as expected"
        if status == OK and verdict.expect != "proved"
        else f", expected {verdict.expect}" * is_surprise
    )
    statement = ""
    if claim and not claim.stable:
        givens = ", ".join(printer(model, given) for given in claim.given)
        statement = _shortened(printer(model, claim.show) + (f", given {givens}" if givens else ""))
    return Outcome(
        "claim" if claim else "step",
        verdict.id,
        status,
        verdict.verdict + remark,
        verdict.method,
        statement,
        details(model, verdict, printer),
        _answers(model, verdict, printer),
        verdict.seconds,
    )


def _value(value: Checked) -> str:
    computed = "nothing" if value.computed is None else value.computed
    remark = f" ({value.remark})" if value.remark else ""
    place = f"{value.name} in stage {value.stage}"
    return f"{value.verdict}: {place}, printed {value.printed}, computed {computed}{remark}"


def _values(values: Sequence[Checked]) -> list[str]:
    more = [f"and {len(values) - _MAX_VALUES} more values (all with --json)"] * (len(values) > _MAX_VALUES)
    return [*map(_value, values[:_MAX_VALUES]), *more]


def _example(result: ExampleResult) -> Outcome:
    counts = Counter(
        "errata" if v.verdict == "mismatch" and v.is_expected else v.verdict for v in result.values
    )
    verdict = ", ".join(
        f"{n} {'erratum' if (n, word) == (1, 'errata') else word}" for word, n in counts.items()
    )
    odd = [value for value in result.values if value.verdict != "match" or not value.is_expected]
    wrong = [value for value in odd if not value.is_expected]
    return Outcome(
        "example",
        f"example {result.id}",
        result.status,
        verdict or ("worked" if result.status == OK else result.status),
        details=(*_values(wrong or odd), *result.remarks),
        answers=(*_values([value for value in odd if value.verdict == "mismatch"]), *result.remarks),
        seconds=result.seconds,
    )


def outcomes(report: ModelReport, printer: Printer = as_typed) -> list[Outcome]:
    claims = {claim.id: claim for claim in report.model.claims}
    found = [_claim(report.model, claims.get(verdict.id), verdict, printer) for verdict in report.claims]
    return [*found, *map(_example, report.examples)]


def tally(found: Sequence[Outcome]) -> str:
    counts = Counter(outcome.status for outcome in found)
    if counts.keys() <= {OK}:
        return f"{len(found)} checked, all as expected" if found else "nothing to check"
    words = {OK: "as expected", FAILED: "failed", UNKNOWN: "unknown"}
    return f"{len(found)} checked: " + ", ".join(
        f"{counts[status]} {word}" for status, word in words.items() if counts[status]
    )
