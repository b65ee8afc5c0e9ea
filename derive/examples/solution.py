"""The answer sheet: each formula with its numbers put in, and a table of the steps."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from math import prod
from typing import Any

from derive.evaluate.point import Point
from derive.examples.printed import as_number
from derive.examples.results import Column, Line, Number, Row, WorkedStage, WorkedStep
from derive.examples.script import Values
from derive.examples.truth import Course, Taken
from derive.examples.working import UNNAMED, Working
from derive.model.binding import at, substitute, whole
from derive.model.expr import Add, Array, DecimalNum, Expr, Integral, Mul, Num, Ref, Solve, Sum, lift
from derive.model.model import Model

WORKED_STEPS = 4
MAX_LINES = 60  # for the steps of a stage, and again for its values
MAX_TERMS = 8  # a longer sum is not written out
MAX_NODES = 120
MAX_CELL = 6
MAX_COLUMNS = 10


class Sheet:
    """The lines at one point, each after those that it uses."""

    def __init__(self, working: Working, sizes: Mapping[str, int], values: Values, digits: int) -> None:
        self._working, self._digits = working, digits
        self.point = Point(working.model, sizes, values)
        self._ranked: list[tuple[tuple[int, ...], Line]] = []
        self._done: set[Expr] = set()
        self._order = {name: position for position, name in enumerate(working.model.definitions)}

    @property
    def lines(self) -> tuple[Line, ...]:
        """Layer by layer, as a book has them."""
        return tuple(line for _, line in sorted(self._ranked, key=lambda pair: pair[0]))

    @property
    def is_full(self) -> bool:
        return len(self._ranked) >= MAX_LINES

    def number(self, expr: Expr) -> Number | None:
        with suppress(ArithmeticError, LookupError):
            return as_number(self.point.value(expr), self._digits)
        return None

    def nested(self, array: Array, subs: tuple[Expr, ...] = ()) -> Any:
        if len(subs) == len(array.vars):
            return self.number(at(array, subs))
        positions = range(1, self.point.length(array.vars[len(subs)].axis) + 1)
        return tuple(self.nested(array, (*subs, lift(p))) for p in positions)

    def concrete(self, expr: Expr) -> Expr:
        """Short sums are written out, and subscripts become numbers."""
        match expr:
            case Ref(name, subs) if name.startswith(UNNAMED):
                return self.concrete(self._working.model.definitions[name].at(subs))
            case Ref(name, subs):
                return Ref(name, tuple(s if s.free else lift(int(self.point.value(s))) for s in subs))
            case Sum(indices) if (
                prod(self.point.length(index.axis) for index in indices) <= MAX_TERMS + len(indices) - 1
            ):
                positions = self.point.positions(tuple(index.axis for index in indices))
                terms = tuple(self.concrete(at(expr, tuple(map(lift, p)))) for p in positions)
                return _flat(Add(terms)) if terms[1:] else terms[0]
        return _flat(expr.map(self.concrete))

    def _used(self, expr: Expr) -> Iterable[Expr]:
        """The largest parts that stand for one number each."""
        if isinstance(expr, Ref | Sum | Solve | Integral) and not expr.free:
            yield expr
        else:
            for child in expr.children:
                yield from self._used(child)

    def define(self, ref: Ref) -> None:
        if ref not in self._done and (definition := self._working.model.definitions.get(ref.name)):
            self._done.add(ref)
            self.add(ref, definition.at(ref.subs))

    def add(self, quantity: Expr, formula: Expr, is_update: bool = False) -> None:
        if self.is_full or (value := self.number(formula)) is None:
            return
        formula = self.concrete(formula)
        for node in formula.walk():
            if isinstance(node, Ref) and not node.free:
                self.define(node)
        numbers = {part: number for part in self._used(formula) if (number := self.number(part))}
        substituted: Expr | None = _with_numbers(formula, numbers)
        if not numbers or formula in numbers or sum(1 for _ in formula.walk()) > MAX_NODES:
            substituted = None
        rank: tuple[int, ...] = (len(self._order),)
        if isinstance(quantity, Ref) and not is_update:
            rank = (self._order[quantity.name], *(int(self.point.value(sub)) for sub in quantity.subs))
        quantity, formula = self._working.written(quantity), self._working.written(formula)
        says_nothing = formula is value.expr or (formula is quantity and not is_update)
        is_exact = all(number.is_exact for number in numbers.values())
        line = Line(quantity, None if says_nothing else formula, substituted, value, is_update, is_exact)
        self._ranked.append((rank, line))


def _with_numbers(expr: Expr, numbers: Mapping[Expr, Number], is_factor: bool = False) -> Expr:
    """Printers drop a factor 1 and gather signs, but keep a decimal, and bracket a sum of one term."""
    if expr not in numbers:
        return expr.map(lambda child: _with_numbers(child, numbers, isinstance(expr, Mul)))
    number = numbers[expr].expr
    if isinstance(number, Num) and number.value.denominator == 1:
        number = DecimalNum(number.value)
    return (
        Add((number,)) if is_factor and (not isinstance(number, DecimalNum) or number.value < 0) else number
    )


def _flat(expr: Expr) -> Expr:
    """Without brackets around a sum within a sum, or a product within a product."""
    if isinstance(expr, Add | Mul):
        parts = [
            p for child in expr.children for p in (child.children if type(child) is type(expr) else (child,))
        ]
        return type(expr)(tuple(parts))
    return expr


def _worked_step(course: Course, working: Working, taken: Taken, digits: int) -> WorkedStep:
    scene = course.scene
    sheet = Sheet(working, scene.sizes, taken.before, digits)
    for assignment in working.model.steps[scene.step]:
        indices = assignment.indices
        for position in sheet.point.positions(tuple(index.axis for index in indices)):
            if not sheet.is_full:
                subs = dict(zip(indices, map(lift, position), strict=True))
                target = sheet.concrete(substitute(assignment.target, subs))
                sheet.add(target, substitute(assignment.value, subs), is_update=True)
    sample = {name: sheet.nested(whole(name, scene.model.shape_of(name))) for name in scene.rows[0]}
    return WorkedStep(taken.number, sample, sheet.lines)


def _columns(course: Course, model: Model) -> list[Column]:
    """The data, then what the step works out on the way, then the new state."""
    scene = course.scene
    rule = scene.model.steps[scene.step]
    point, read = Point(model, scene.sizes, {}), scene.model.reach(*(each.value for each in rule))

    def columns(names: Iterable[str], is_update: bool = False) -> list[Column]:
        shapes = {name: scene.model.shape_of(name) for name in names}
        short = [name for name, shape in shapes.items() if prod(map(point.length, shape)) <= MAX_CELL]
        return [Column(whole(name, shapes[name]).body, name, is_update) for name in short]

    data, state = columns(scene.rows[0]), columns((each.target.name for each in rule), is_update=True)
    printed = {each.expr.name for each in scene.printed if isinstance(each.expr, Ref)}
    named = [n for n, d in scene.model.definitions.items() if not d.is_function]
    room = max(MAX_COLUMNS - len(data) - len(state), 1)
    after = columns((n for n in named if n in printed - read and not scene.model.shape_of(n)), is_update=True)
    return [*data, *columns(n for n in named if n in read)[-room:], *state, *after]


def worked_solution(
    courses: Sequence[Course], workings: Sequence[Working], digits: int
) -> tuple[WorkedStage, ...]:
    stages: list[WorkedStage] = []
    for course, working in zip(courses, workings, strict=False):
        stage = _worked_stage(course, working, digits)
        if stages and stage.steps:
            # What the stage before has just worked out is not worked out again.
            first, *later = stage.steps
            lines = tuple(line for line in first.lines if line not in stages[-1].lines)
            stage = replace(stage, steps=(replace(first, lines=lines), *later))
        stages.append(stage)
    return tuple(stages)


def _worked_stage(course: Course, working: Working, digits: int) -> WorkedStage:
    scene = course.scene
    sheet = Sheet(working, scene.sizes, course.end, digits)
    for each in sorted(scene.printed, key=working.depth):
        name, position = working.entry(each, sheet.point)
        if name.startswith(UNNAMED):
            sheet.add(each.quantity, Ref(name, tuple(map(lift, position))))
        else:
            sheet.define(Ref(name, tuple(map(lift, position))))
    steps: list[WorkedStep] = []
    for taken in course.steps[:WORKED_STEPS]:
        if not steps or (len(steps) + 1) * len(steps[0].lines) <= MAX_LINES:
            steps.append(_worked_step(course, working, taken, digits))
    columns = _columns(course, working.model) if scene.count > 1 else []
    rows = [_row(course, working, taken, columns, digits) for taken in course.steps if columns]
    note = f"From step {course.settled_at} on, no step changes anything." if course.settled_at else ""
    return WorkedStage(
        scene.number,
        scene.stage.set,
        scene.stage.apply,
        scene.count,
        tuple(steps),
        tuple(columns),
        tuple(rows),
        note,
        sheet.lines,
    )


def _row(course: Course, working: Working, taken: Taken, columns: list[Column], digits: int) -> Row:
    before, after = (
        Sheet(working, course.scene.sizes, values, digits) for values in (taken.before, taken.after)
    )
    cells = [
        (after if column.is_update else before).nested(
            whole(column.name, course.scene.model.shape_of(column.name))
        )
        for column in columns
    ]
    return Row(taken.number, tuple(cells))
