"""Verdicts on printed numbers; and for a wrong one, what it follows from or which slip gives it."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache

from flint import fmpq

from derive.evaluate.numbers import Undecided, Value
from derive.examples.printed import Printed, as_number
from derive.examples.results import Checked
from derive.examples.retrace import ROUNDED, Reading, Retracer
from derive.examples.slips import Slips
from derive.examples.truth import Truth
from derive.examples.working import Working
from derive.model.model import Model

PASSING = frozenset({"match", "rounding"})
ANY = PASSING | {"mismatch"}
HAND_STEPS = 1000  # nobody rounds by hand, step after step, for longer
SEARCH_WORK = 400_000
SEARCHED_VALUES, SEARCHED_KEYS = 40, 8
TELLING_DIGITS = 3  # a number this long is not reproduced by chance


class Judge:
    def __init__(self, truth: Truth, workings: Sequence[Working], digits: int) -> None:
        self._truth, self._workings, self._digits = truth, workings, digits
        self._verdicts: dict[Printed, str] = {}
        self._slips = cache(self._slips_at)
        self._retracer = Retracer(truth.courses, workings, self._verdicts, self._varied)
        self._found: dict[str, None] = {}  # the slips that have explained a value
        self._searches = 0
        # A number that is short because it is exact says nothing about how the author rounds.
        inexact = [
            each.places
            for each, finding in truth.findings.items()
            if each.places is not None
            and not (isinstance(finding.value, fmpq) and finding.value == each.value)
        ]
        self._places = sorted(set(inexact), reverse=True)

    def _slips_at(self, stage: int) -> dict[str, Model]:
        return Slips(self._workings[stage - 1], self._truth.courses[stage - 1].scene.sizes).all()

    def _varied(self, stage: int, slip: str) -> Model:
        model = self._workings[stage - 1].model
        return self._slips(stage).get(slip, model) if slip else model

    def checked(self) -> dict[Printed, Checked]:
        """In the order of the file."""
        findings = self._truth.findings
        order = sorted(findings, key=lambda each: (each.stage, self._workings[each.stage - 1].depth(each)))
        found = {each: self._check(each) for each in order}
        wrong = [each for each in order if found[each].verdict == "mismatch"]
        for each in wrong:
            if findings[each].outcome == "differs":
                found[each] = self._diagnosed(each, found[each], wrong[: wrong.index(each)], found)
        if roots := [each for each in findings if each in wrong and not found[each].follows_from]:
            found[roots[0]] = replace(found[roots[0]], is_first_wrong=True)
        misprinted = {id(each.expectation) for each in wrong}
        for each in order:
            if each.expectation.is_erratum:
                is_expected = id(each.expectation) in misprinted and found[each].verdict != "unknown"
                found[each] = replace(found[each], is_erratum=True, is_expected=is_expected)
        return {each: found[each] for each in findings}

    def _check(self, printed: Printed) -> Checked:
        finding = self._truth.findings[printed]
        verdict, reason = finding.outcome, finding.reason
        if verdict == "truncated":
            verdict, reason = "rounding", "the true value, truncated"
        elif verdict == "undefined":
            verdict = "mismatch"
        elif verdict == "differs":
            reading = self._reproducing(printed, self._roundings(printed, PASSING), truncated=False)
            verdict, reason = ("rounding", _described(reading)) if reading else ("mismatch", "")
        self._verdicts[printed] = verdict
        return Checked(
            printed.stage,
            printed.name,
            printed.quantity,
            printed.text,
            None if finding.value is None else as_number(finding.value, self._digits),
            verdict,
            printed.expectation.place,
            is_expected=verdict in PASSING,
            reason=reason,
        )

    def _steps(self, origin: int, stage: int) -> int:
        courses = self._truth.courses[origin - 1 : stage]
        return sum(course.steps[-1].number for course in courses if course.steps)

    def _origins(self, printed: Printed) -> list[int]:
        """The start; and the stages just before this value, up to which all may have been exact."""
        return list(dict.fromkeys((1, printed.stage, max(printed.stage - 1, 1))))

    def _roundings(self, printed: Printed, copied: frozenset[str]) -> Iterator[Reading]:
        for origin in self._origins(printed):
            if origin == 1 or self._steps(origin, printed.stage) <= HAND_STEPS:
                yield Reading(origin, copied)
        for origin in self._origins(printed)[:2]:
            for places in self._places if self._steps(origin, printed.stage) <= HAND_STEPS else ():
                for rounds in ROUNDED:
                    yield Reading(origin, copied, places=places, rounds=rounds)
                    if copied == PASSING:
                        yield Reading(origin, places=places, rounds=rounds)

    def _gives(self, printed: Printed, reading: Reading, truncated: bool = True) -> bool:
        return _is_printed_as(printed, self._retracer.value(printed, reading), truncated)

    def _reproducing(
        self, printed: Printed, readings: Iterable[Reading], truncated: bool = True
    ) -> Reading | None:
        return next((reading for reading in readings if self._gives(printed, reading, truncated)), None)

    def _diagnosed(
        self, printed: Printed, checked: Checked, earlier: list[Printed], found: dict[Printed, Checked]
    ) -> Checked:
        if cause := self._cause(printed, earlier):
            return replace(
                checked, follows_from=found[cause].follows_from or f"{cause.name} in stage {cause.stage}"
            )
        return replace(checked, slip=self._slip(printed))

    def _cause(self, printed: Printed, earlier: list[Printed]) -> Printed | None:
        """The first earlier wrong value without which this one does not come out."""
        readings = list(self._roundings(printed, ANY)) if earlier else []
        is_short = self._steps(1, printed.stage) <= HAND_STEPS
        # A mere misprint is not carried on, while another wrong value may be.
        keys = list({id(each.expectation): each.expectation for each in earlier}.values())
        for key in keys[-SEARCHED_KEYS:] if is_short and keys[1:] else ():
            readings.append(Reading(1, ANY, frozenset(e for e in earlier if e.expectation is not key)))
        reading = self._reproducing(printed, readings)
        if reading is None or self._gives(printed, replace(reading, copied=PASSING)):
            return None
        for each in reversed(earlier) if is_short and len(earlier) <= SEARCHED_VALUES else ():
            if self._gives(printed, fewer := replace(reading, omitted=reading.omitted | {each})):
                reading = fewer
        return next((each for each in earlier if each not in reading.omitted), None)

    def _slip(self, printed: Printed) -> str:
        if self._is_transposed(printed):
            return f"`{printed.expectation.key}` is printed transposed"
        self._searches += 1
        slips = {**self._found, **(self._slips(printed.stage) if self._searches <= SEARCHED_VALUES else {})}
        best, best_score = "", (False, 0)
        for slip in slips:
            if self._retracer.work > SEARCH_WORK and slip not in self._found:
                break
            readings = (
                Reading(origin, copied, slip=slip)
                for copied in (frozenset[str](), PASSING)
                for origin in self._origins(printed)
                if (origin == 1 and not copied) or self._steps(origin, printed.stage) <= HAND_STEPS
            )
            if reading := self._reproducing(printed, readings):
                explained, broken = self._record(reading, printed.stage)
                is_credible = (
                    not broken or printed.significant_digits >= TELLING_DIGITS or explained > broken + 1
                )
                if is_credible and (score := (True, explained - broken)) > best_score:
                    best, best_score = slip, score
                if (
                    is_credible
                    and printed.significant_digits > TELLING_DIGITS
                    and (slip in self._found or not broken)
                ):
                    break
        if best:
            self._found[best] = None
        return best

    def _record(self, reading: Reading, stage: int) -> tuple[int, int]:
        """How many wrong values a slip explains, and how many right ones it would have spoilt."""
        explained = broken = 0
        for each, verdict in self._verdicts.items():
            if reading.origin <= each.stage <= stage:
                gives = self._gives(each, reading)
                explained += gives and verdict == "mismatch"
                broken += not gives and verdict == "match"
        return explained, broken

    def _is_transposed(self, printed: Printed) -> bool:
        findings = self._truth.findings
        entries = {each.position: each for each in findings if each.expectation is printed.expectation}
        return len(printed.position) == 2 and all(
            position[::-1] in entries and _is_printed_as(each, findings[entries[position[::-1]]].value, True)
            for position, each in entries.items()
        )


def _is_printed_as(printed: Printed, value: Value | None, truncated: bool) -> bool:
    with suppress(Undecided):
        return value is not None and (printed.matches(value) or (truncated and printed.truncates(value)))
    return False


def _described(reading: Reading) -> str:
    ways = ["as printed"] * bool(reading.copied) + [f"rounded to {reading.places} places"] * bool(
        reading.rounds
    )
    return f"comes from earlier values {' or '.join(ways)}"
