"""The true course of an example, at a precision that rises until every printed number is settled."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from flint import arb, ctx

from derive.evaluate.numbers import Undecided, Undefined, Value
from derive.evaluate.point import Point
from derive.examples.printed import Printed
from derive.examples.script import Scene, Values, evaluated
from derive.examples.stepping import exact_steps, is_small
from derive.examples.working import Working

PRECISIONS = (128, 512, 2048, 8192, 32768, 131072)
TIE_PRECISION = 2048  # only a long run that amplifies errors is worth more bits than this
MAX_BIT_STEPS = 2_000_000_000
KEPT_STEPS = 48
DOUBLE_BITS = 56


class Blurred(Undecided):
    """The enclosures have grown too wide."""


@dataclass(frozen=True)
class Taken:
    number: int
    before: Values
    after: Values


@dataclass
class Course:
    """One stage, as far as it got."""

    scene: Scene
    start: Values  # after `set`
    end: Values
    steps: list[Taken] = field(default_factory=list)  # the first ones, and the last
    settled_at: int | None = None  # from this step on, no step changes anything


@dataclass(frozen=True)
class Finding:
    outcome: str  # match, truncated, differs, undefined or unknown
    value: Value = None
    reason: str = ""


@dataclass
class Truth:
    precision: int
    courses: list[Course] = field(default_factory=list)  # of the stages that were finished
    findings: dict[Printed, Finding] = field(default_factory=dict)
    failure: str = ""
    doubt: str = ""
    is_blurred: bool = False

    @property
    def is_settled(self) -> bool:
        found = self.findings.values()
        return not self.doubt and not any(
            each.outcome == "unknown" or _is_vague(each.value) for each in found
        )


def _is_vague(value: Value) -> bool:
    return isinstance(value, arb) and value.rel_accuracy_bits() < DOUBLE_BITS and not value.rad() < 1e-100


def _is_blurred(values: Values) -> bool:
    balls = (x for entries in values.values() for x in entries.values() if type(x) is arb)
    return any(not ball.rad() < 2**-DOUBLE_BITS and ball.rel_accuracy_bits() < DOUBLE_BITS for ball in balls)


def _follow(course: Course, working: Working, gives_up: bool) -> None:
    scene, period = course.scene, len(course.scene.rows)
    targets = {each.target.name for each in scene.model.steps[scene.step]}
    last_change = 0
    for number, (before, after) in enumerate(exact_steps(scene, working.model, course.start), 1):
        course.steps[KEPT_STEPS:] = [Taken(number, before, after)]
        course.end = after
        # Enclosures never compare equal, unless they are single points.
        if any(name not in before or before[name] != after[name] for name in targets):
            last_change = number
        elif number % period == 0 and period <= number - max(last_change, 1) and number < scene.count:
            course.settled_at = last_change + 1
            return
        if gives_up and (number % 32 == 0 or number == scene.count) and _is_blurred(after):
            raise Blurred("rounding errors grow faster than the precision can be raised")


def value_of(printed: Printed, scene: Scene, working: Working, values: Values) -> Value:
    if is_small(values):
        return Point(scene.model, scene.sizes, values).value(printed.quantity)
    point = Point(working.model, scene.sizes, values)
    return point.entry(*working.entry(printed, point))


def _finding(printed: Printed, course: Course, working: Working) -> Finding:
    value = None
    try:
        value = value_of(printed, course.scene, working, course.end)
        if printed.matches(value):
            return Finding("match", value)
        return Finding("truncated" if printed.truncates(value) else "differs", value)
    except Undefined as error:
        return Finding("undefined", None, f"it is undefined here: {error}")
    except Undecided as error:
        return Finding("unknown", value, f"{error}, even at {ctx.prec} bits")


def _attempt(scenes: Sequence[Scene], workings: Sequence[Working], is_last: bool) -> Truth:
    truth = Truth(ctx.prec)
    values: Values = {}
    for scene, working in zip(scenes, workings, strict=True):
        values = {**values, **evaluated(scene.given)}
        course = Course(scene, values, values)
        try:
            if scene.count:
                _follow(course, working, gives_up=not is_last)
        except ArithmeticError as error:
            where = scene.describe(course.steps[-1].number + 1 if course.steps else 1)
            if isinstance(error, Undefined):
                truth.failure = f"`{scene.step}` is undefined in {where}: {error}."
                lost = Finding("undefined", None, "an earlier step is undefined")
            else:
                truth.doubt = f"The replay stops in {where}: {error}, even at {ctx.prec} bits."
                lost = Finding("unknown", None, "an earlier step could not be settled")
                truth.is_blurred = _is_blurred(course.end)
            truth.findings |= {each: lost for later in scenes[scene.number - 1 :] for each in later.printed}
            break
        values = course.end
        truth.courses.append(course)
        truth.findings |= {each: _finding(each, course, working) for each in scene.printed}
    return truth


def find_truth(scenes: Sequence[Scene], workings: Sequence[Working]) -> Truth:
    steps = sum(scene.count for scene in scenes)
    precisions = [bits for bits in PRECISIONS if bits * steps <= MAX_BIT_STEPS]
    for bits in precisions:
        with ctx.workprec(bits):
            truth = _attempt(scenes, workings, is_last=bits == precisions[-1])
        if truth.is_settled or (bits >= TIE_PRECISION and not truth.is_blurred):
            break
    return truth
