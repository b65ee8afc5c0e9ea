"""The generated code, run on an example; and where it parts from exact arithmetic, the reason."""

from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
from flint import ctx

from derive.evaluate.point import Point, Position
from derive.examples.printed import Printed
from derive.examples.results import Difference
from derive.examples.script import Scene, Values, evaluated
from derive.examples.stepping import Floats, array_of, exact_steps, floats_of, is_small
from derive.examples.tracing import INTERVAL_BITS, Ties, encloses, intervals, leaves_range
from derive.examples.truth import KEPT_STEPS, Course, Truth
from derive.examples.working import Working
from derive.generate import Generated
from derive.model.binding import free_in_order, substitute
from derive.model.expr import Expr, Ref, Var, lift
from derive.model.model import Model
from derive.model.text import text

RELATIVE = 1e-9  # of an array's largest entry
FLOOR = 1e-13  # of the largest input
LARGE = 1e6
MAX_STRAYS = 8  # entries of one array that are explained
MAX_PARTINGS = 200


@dataclass(frozen=True)
class _Stray:
    """One entry that the code gets otherwise."""

    name: str
    written: Expr
    worked: Expr  # the same, with the calculus carried out
    found: float
    true: float


def _strays(found: Any, true: Any, inputs: Floats) -> list[Position]:
    scale = max((np.abs(array).max() for array in inputs.values()), default=0)
    slack = RELATIVE * np.abs(true[np.isfinite(true)]).max(initial=0) + FLOOR * min(scale, 1)
    positions = np.argwhere(~((np.abs(found - true) <= slack) | (found == true))) + 1
    return [tuple(position) for position in positions[:MAX_STRAYS].tolist()]


def _at(array: Any, position: Position) -> float:
    return float(array[tuple(p - 1 for p in position)])


class Code:
    """A model's generated functions, on values whose index symbols count from 1."""

    def __init__(self, model: Model, keys: Sequence[Expr], backend: str) -> None:
        self._model = model
        plain = {key for key in keys if isinstance(key, Ref) and key.subs == free_in_order(key)}
        self._extra = {key: f"expected {n}" for n, key in enumerate(k for k in keys if k not in plain)}
        self._generated = Generated(model, backend, {name: key for key, name in self._extra.items()})

    def _call(self, kind: str, name: str, floats: Floats, scene: Scene, **options: Any) -> Any:
        values: Floats = {**scene.sizes, **floats}
        for key in self._generated.parameters(kind, name).values():
            symbol = self._model.symbols[str(key)]
            if symbol.name not in values:  # it only carries a size, or is about to be overwritten
                rows = [len(scene.rows)] * (kind == "loop" and symbol.domain.sample)
                values[symbol.name] = np.ones(rows + [scene.sizes.get(str(a), a) for a in symbol.shape])
            if symbol.domain.index is not None:
                values[symbol.name] = values[symbol.name] - 1
        return self._generated.call(kind, name, values, **options)

    def value(self, key: Expr, floats: Floats, scene: Scene) -> Any:
        if isinstance(key, Ref) and key not in self._extra:
            if key.name in self._model.symbols:
                return np.asarray({**scene.sizes, **floats}[key.name], float)
            return np.asarray(self._call("definition", key.name, floats, scene))
        return np.asarray(self._call("definition", self._extra[key], floats, scene))

    def steps(self, scene: Scene, floats: Floats, rows: list[Floats], epochs: int) -> Floats:
        """The loop function serves wherever it means the same as repeating the step."""
        samples = {name for name, symbol in self._model.symbols.items() if symbol.domain.sample}
        targets = {each.target.name for each in self._model.steps[scene.step]}
        if scene.count > 1 and samples >= rows[0].keys() and samples.isdisjoint(targets):
            floats = {**floats, **rows[-1]}
            stacked = {n: np.array([row.get(n, floats[n]) for row in rows]) for n in samples & floats.keys()}
            if not samples.isdisjoint(self._generated.parameters("loop", scene.step).values()):
                return floats | self._state(scene, "loop", floats | stacked, epochs=epochs)
            return floats | self._state(scene, "loop", floats, epochs=epochs * len(rows))
        for row in rows * epochs:
            floats = floats | row
            floats |= self._state(scene, "step", floats)
        return floats

    def _state(self, scene: Scene, kind: str, floats: Floats, **options: Any) -> Floats:
        state = self._generated.state(scene.step, self._call(kind, scene.step, floats, scene, **options))
        shift = {name: self._model.symbols[name].domain.index is not None for name in state}
        return {name: np.asarray(value, float) + shift[name] for name, value in state.items()}


class Comparison:
    """One stage on the generated code."""

    def __init__(self, code: Code, course: Course, working: Working) -> None:
        self._code, self._course, self._scene, self._working = code, course, course.scene, working
        self.differences: dict[str, Difference] = {}  # the first of each kind

    def _stepped(self, floats: Floats, rows: list[Floats], epochs: int) -> Floats:
        with suppress(ArithmeticError, np.linalg.LinAlgError):
            return self._code.steps(self._scene, floats, rows, epochs)
        end = floats_of(self._course.end)
        targets = [each.target.name for each in self._scene.model.steps[self._scene.step]]
        return floats | rows[-1] | {name: end[name] * np.nan for name in targets}

    def after_steps(self, floats: Floats) -> tuple[Floats, bool]:
        """What the code gives, and whether that is right."""
        rows = [floats_of(evaluated(row)) for row in self._scene.rows]
        found = self._stepped(floats, rows, self._scene.epochs)
        if not any(_strays(found[name], true, floats) for name, true in floats_of(self._course.end).items()):
            # A wrong rule can settle where the right one does, so the first steps are compared as well.
            if self._scene.count > 1:
                first = [(each.before, each.after) for each in self._course.steps[:KEPT_STEPS]]
                self._trace(floats, rows, first)
                self.differences = {kind: each for kind, each in self.differences.items() if kind == "wrong"}
            return found, True
        if not self._trace(floats, rows, exact_steps(self._scene, self._working.model, self._course.start)):
            self._note(
                "wrong", None, f"The generated loop ends stage {self._scene.number} with other values."
            )
        return found, False

    def _trace(self, start: Floats, rows: list[Floats], steps: Iterable[tuple[Values, Values]]) -> bool:
        """Step by step. After each difference the code is put right, so that a tie hides no later fault."""
        scene, lowered, floats, partings = self._scene, self._working.model, start, 0
        for number, (before, after) in enumerate(steps, 1):
            row = rows[(number - 1) % len(rows)]
            inputs, floats = floats | row, self._stepped(floats, [row], 1)
            true = floats_of(
                {each.target.name: after[each.target.name] for each in lowered.steps[scene.step]}
            )
            strays = [(name, p) for name in true for p in _strays(floats[name], true[name], start)]
            for name, position in strays:
                point = Point(lowered, scene.sizes, before)
                written, worked = (
                    _new_value(m, scene.step, name, position, point) for m in (scene.model, lowered)
                )
                label = text(Ref(name, tuple(map(lift, position))))
                values = _at(floats[name], position), _at(true[name], position)
                self._explain(number, _Stray(label, written, worked, *values), before, inputs)
            if strays:
                floats, partings = floats | true, partings + 1
            if "wrong" in self.differences or partings == MAX_PARTINGS:
                break
        return partings > 0

    def of_key(self, entries: list[Printed], truth: Truth, floats: Floats, is_faithful: bool) -> Any:
        """What the code gives for a key. It is checked from the true state if the code's own has strayed."""
        scene, end, by_position = self._scene, self._course.end, {each.position: each for each in entries}

        def computed(inputs: Floats) -> Any:
            with suppress(ArithmeticError, np.linalg.LinAlgError):
                if (
                    np.shape(found := self._code.value(entries[0].expr, inputs, scene))
                    == entries[-1].position
                ):
                    return found
            return np.full(entries[-1].position, np.nan)

        found = computed(floats)
        true = array_of({each.position: truth.findings[each].value for each in entries})
        inputs = floats if is_faithful else floats_of(end)
        checked = found if is_faithful else computed(inputs)
        for position in _strays(checked, true, inputs):
            printed = by_position[position]
            name, subs = self._working.entry(printed, Point(self._working.model, scene.sizes, end))
            worked, values = Ref(name, tuple(map(lift, subs))), (_at(checked, position), _at(true, position))
            self._explain(None, _Stray(printed.name, printed.quantity, worked, *values), end, inputs)
        return found

    def _explain(self, number: int | None, stray: _Stray, before: Values, inputs: Floats) -> None:
        scene, working = self._scene, self._working
        where = scene.describe(number) if number else f"stage {scene.number}"
        outcome = f"`{stray.name}` comes out as {stray.found:.12g}, not {stray.true:.12g}."
        widened, narrow = (intervals(working, inputs, before, is_wide) for is_wide in (True, False))
        # The formula as written is the better witness, since the code comes from the calculus.
        model, formula = (scene.model, stray.written) if is_small(before) else (working.model, stray.worked)
        with ctx.workprec(INTERVAL_BITS):
            if tie := Ties(working).deciding(stray.worked, scene.sizes, widened, stray.found, stray.true):
                cause = (
                    f"`{text(tie)}` is closer than the rounding error, and the code takes the other branch"
                )
                return self._note("tie", number, f"Floating-point tie in {where}: {cause}; {outcome}")
            try:
                is_rounding = encloses(Point(model, scene.sizes, narrow).value(formula), stray.found)
            except ArithmeticError:
                # Rounding alone may have left a domain, as in a division by what cancels.
                is_rounding = not np.isfinite(stray.found) or abs(stray.found) > LARGE * abs(stray.true)
        if is_rounding:
            return self._note("rounding", number, f"Rounding error has grown in {where}: {outcome}")
        is_lost = not np.isfinite(stray.found) or not stray.found
        if is_lost and leaves_range(stray.worked, Point(working.model, scene.sizes, before)):
            return self._note("rounding", number, f"A value leaves the range of floats in {where}: {outcome}")
        return self._note("wrong", number, f"The generated code is wrong in {where}: {outcome}")

    def _note(self, kind: str, number: int | None, message: str) -> None:
        self.differences.setdefault(kind, Difference(kind, self._scene.number, number, message))


def _new_value(model: Model, step: str, name: str, position: Position, point: Point) -> Expr:
    """The formula for one entry after a step."""
    subs = tuple(map(lift, position))
    for assignment in reversed(model.steps[step]):
        if assignment.target.name == name:
            pairs = list(zip(assignment.target.subs, subs, strict=True))
            bound = {index: sub for index, sub in pairs if isinstance(index, Var)}
            if tuple(int(point.value(substitute(index, bound))) for index, _ in pairs) == position:
                return substitute(assignment.value, bound)
    return Ref(name, subs)


def compare_code(
    truth: Truth, workings: Sequence[Working], backend: str
) -> tuple[dict[Printed, float], list[Difference]]:
    """What the code gives for each printed number, and its differences from exact arithmetic."""
    codes: dict[Working, Code] = {}
    generated: dict[Printed, float] = {}
    differences: list[Difference] = []
    floats: Floats = {}
    with np.errstate(all="ignore"):
        for course, working in zip(truth.courses, workings, strict=False):
            scene = course.scene
            if working not in codes:
                codes[working] = Code(scene.model, list(working.keys), backend)
            comparison, is_faithful = Comparison(codes[working], course, working), True
            floats = floats | floats_of({name: course.start[name] for name in scene.given})
            if scene.count:
                floats, is_faithful = comparison.after_steps(floats)
            for expectation in scene.stage.expect:
                entries = [each for each in scene.printed if each.expectation is expectation]
                if all(truth.findings[each].value is not None for each in entries):
                    found = comparison.of_key(entries, truth, floats, is_faithful)
                    generated |= {each: _at(found, each.position) for each in entries}
            differences += comparison.differences.values()
            floats = floats if is_faithful else floats_of(course.end)
    return generated, differences
