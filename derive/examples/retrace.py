"""An example worked again as its author may have: from printed numbers, rounding, or with a slip."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial

from flint import arb

from derive.evaluate.numbers import Value
from derive.evaluate.point import Point
from derive.examples.printed import Printed, rounded
from derive.examples.script import Values, evaluated
from derive.examples.stepping import Changes, Copied, Stepper, merged
from derive.examples.truth import Course
from derive.examples.working import Working
from derive.model.expr import Change, Next, Ref
from derive.model.model import Model

# Which values are rounded before they are used again.
ROUNDED = ("named", "named and state", "state", "all")
FIRST_STEP_WORK = 20  # the first step, and recording a tape, cost as much as so many later ones


@dataclass(frozen=True)
class Reading:
    origin: int = 1  # up to this stage's `set`, the true values are used
    copied: frozenset[str] = frozenset()  # printed values with these verdicts are used as printed
    omitted: frozenset[Printed] = frozenset()  # except these
    places: int | None = None
    rounds: str = ""
    slip: str = ""


class Retracer:
    """`verdicts` grows as values are judged, and holds those that count as earlier."""

    def __init__(
        self,
        courses: Sequence[Course],
        workings: Sequence[Working],
        verdicts: Mapping[Printed, str],
        varied: Callable[[int, str], Model],
    ) -> None:
        self._courses, self._workings, self._verdicts, self._varied = courses, workings, verdicts, varied
        self._ends: dict[tuple[Reading, int], Copied | None] = {}
        self.work = 0  # entries computed so far, as a measure of time

    def value(self, printed: Printed, reading: Reading) -> Value | None:
        """None if there is none on this reading."""
        if (point := self._end(reading, printed.stage)) is None:
            return None
        working = self._workings[printed.stage - 1]
        try:
            point = self._with_printed(point, reading, printed.stage, printed)
            return Point.entry(point, *working.entry(printed, point))
        except ArithmeticError, LookupError:
            return None

    def _copied(self, reading: Reading, stage: int, below: Printed | None = None) -> list[Printed]:
        working = self._workings[stage - 1]
        return [
            each
            for each in (self._courses[stage - 1].scene.printed if reading.copied else ())
            if self._verdicts.get(each) in reading.copied
            and each not in reading.omitted
            and (below is None or working.depth(each) < working.depth(below))
        ]

    def _with_printed(
        self, point: Copied, reading: Reading, stage: int, below: Printed | None = None
    ) -> Copied:
        if not (copied := self._copied(reading, stage, below)):
            return point
        state: dict[str, dict[tuple[int, ...], Value]] = {}
        printed = dict(point.printed)
        for each in copied:
            for (name, position), value in self._workings[stage - 1].stand_ins(each, point):
                printed[name, position] = value
                if name in point.values:
                    state.setdefault(name, {})[position] = value
        if below is not None:
            printed.pop(self._workings[stage - 1].entry(below, point), None)
        return replace(point, values=merged(point.values, state), printed=printed)

    def _end(self, reading: Reading, stage: int) -> Copied | None:
        """After the stage's steps, before its own printed values are read."""
        if (reading, stage) not in self._ends:
            try:
                start = self._start(reading, stage)
                self._ends[reading, stage] = start and self._stepped(start, reading, stage)
            except ArithmeticError, LookupError:
                self._ends[reading, stage] = None
        return self._ends[reading, stage]

    def _start(self, reading: Reading, stage: int) -> Copied | None:
        course, model = self._courses[stage - 1], self._varied(stage, reading.slip)
        filters: dict[str, Callable[[Value], Value]] = {}
        if reading.places is not None:
            filters = dict.fromkeys(self._rounded(reading, stage), partial(rounded, places=reading.places))
        if stage == reading.origin:
            return Copied(model, course.scene.sizes, course.start, filters=filters)
        if (point := self._end(reading, stage - 1)) is None:
            return None
        point = self._with_printed(point, reading, stage - 1)
        if course.scene.model is not self._courses[stage - 2].scene.model:
            point = replace(point, printed={})
        point = replace(point, model=model, sizes=course.scene.sizes, filters=filters)
        return _moved(point, evaluated(course.scene.given))

    def _rounded(self, reading: Reading, stage: int) -> list[str]:
        working, scenes = self._workings[stage - 1], [course.scene for course in self._courses[:stage]]
        state: set[str] = set()
        for scene in scenes:
            state -= scene.given.keys()
            state |= {each.target.name for each in scene.model.steps.get(scene.step, ())}
        named = [name for name in working.model.definitions if name in working.original.definitions]
        everything = [*working.model.definitions, *state]
        return dict(zip(ROUNDED, (named, [*named, *state], [*state], everything), strict=True))[
            reading.rounds
        ]

    def _stepped(self, point: Copied, reading: Reading, stage: int) -> Copied:
        scene = self._courses[stage - 1].scene
        if not scene.count:
            return point
        rows = [evaluated(row) for row in scene.rows]
        point, stepper = _moved(point, rows[0]), Stepper(point, scene)
        changes = point.assigned(point.model.steps[scene.step])
        self.work += FIRST_STEP_WORK * sum(map(len, changes.values()))
        if stage > reading.origin and point.printed:
            for each in self._copied(reading, stage - 1):
                match each.quantity:
                    case Change(Ref(name) as ref, scene.step) | Next(Ref(name) as ref, scene.step) if (
                        name in changes and self._workings[stage - 2].entry(each, point) in point.printed
                    ):
                        old = point.value(ref) if isinstance(each.expr, Change) else 0
                        changes[name][tuple(int(point.value(sub)) for sub in ref.subs)] = old + each.value
        values = merged(point.values, _centred(changes))
        epoch_start: Values = {}
        for number in range(1, scene.count):
            if number % len(rows) == 0:
                if values == epoch_start:
                    break
                epoch_start = values
            values = {**values, **rows[number % len(rows)]}
            values = merged(values, _centred(new := stepper(values)))
            self.work += sum(map(len, new.values()))
        return replace(point, values=values, printed={})


def _centred(changes: Changes) -> Changes:
    """What an author did is not a matter for enclosures, whose width would only grow."""
    return {n: {p: x.mid() if type(x) is arb else x for p, x in new.items()} for n, new in changes.items()}


def _moved(point: Copied, given: Values) -> Copied:
    """A printed number stands for as long as what it was worked out from does."""
    changed = {name for name, entries in given.items() if point.values.get(name) != entries}
    stale = {name for name, _ in point.printed if not point.model.reach(Ref(name, ())).isdisjoint(changed)}
    printed = {entry: value for entry, value in point.printed.items() if entry[0] not in stale}
    return replace(point, values={**point.values, **given}, printed=printed)
