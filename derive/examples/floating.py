"""The generated code, run on an example; and where it parts from exact arithmetic, the reason.

The step at which the two part is worked again in intervals a little wider than floating point. If a
comparison cannot be decided there, it is a tie. If the intervals hold the code's result, it is rounding.
Otherwise the code is wrong.
"""

from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from typing import Any

import numpy as np
from flint import arb, ctx, fmpq

from derive.evaluate.numbers import Value
from derive.evaluate.point import Entries, Point
from derive.examples.printed import Printed, as_float
from derive.examples.results import Difference
from derive.examples.script import Scene, Values, evaluated
from derive.examples.stepping import Floats, array_of, exact_steps, floats_of, is_small
from derive.examples.truth import Course, Truth, value_of
from derive.examples.working import Working
from derive.generate import Generated
from derive.model.binding import free_in_order, substitute
from derive.model.expr import REAL, Call, Cmp, Expr, Pow, Ref, compare, lift
from derive.model.model import Model
from derive.model.text import text

RELATIVE = 1e-9  # of an array's largest entry
FLOOR = 1e-13  # of the largest input
INTERVAL_BITS = 44
LARGEST = 1e150  # a product of two such numbers overflows


def _is_close(found: Any, true: Any, inputs: Floats) -> bool:
    scale = max((np.abs(array).max() for array in inputs.values()), default=0)
    slack = RELATIVE * np.abs(true).max() + FLOOR * min(scale, 1)
    return np.shape(found) == np.shape(true) and bool(
        np.all((np.abs(found - true) <= slack) | (found == true))
    )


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
        symbols, bodies = working.model.symbols, [d.body for d in working.model.definitions.values()]
        nodes = working.model.nodes_below(
            *bodies, *(a.value for r in working.model.steps.values() for a in r)
        )
        self._whole = {name for name, symbol in symbols.items() if symbol.domain.index is not None}
        self._whole |= {name for node in nodes if isinstance(node, Pow) for name in node.exponent.names}

    def after_steps(self, floats: Floats) -> tuple[Floats, bool]:
        """What the code gives, and whether that is right."""
        scene = self._scene
        rows = [floats_of(evaluated(row)) for row in scene.rows]
        true = floats_of(self._course.end)
        try:
            found = self._code.steps(scene, floats, rows, scene.epochs)
        except (ArithmeticError, np.linalg.LinAlgError):
            found = {name: array * np.nan for name, array in true.items()}
        if all(_is_close(found[name], true[name], floats) for name in true):
            return found, True
        if not self._trace(floats, rows):
            self._note("wrong", None, f"The generated loop ends stage {scene.number} with other values.")
        return found, False

    def _trace(self, floats: Floats, rows: list[Floats]) -> bool:
        """Both side by side. After each difference the code is put right, so that a tie hides no later fault."""
        scene, first_inputs, has_parted = self._scene, floats, False
        rule = scene.model.steps[scene.step]
        lowered = self._working.model.steps[scene.step]

        def step(values: Values) -> Mapping[str, Entries]:
            model = scene.model if is_small(values) else self._working.model
            return (
                Point(model, scene.sizes, values)
                .updated(Point(model, scene.sizes, values).assigned(model.steps[scene.step]))
                .values
            )

        for number, (before, after) in enumerate(
            exact_steps(scene, self._working.model, self._course.start), 1
        ):
            inputs = floats | rows[(number - 1) % len(rows)]
            true = floats_of({each.target.name: after[each.target.name] for each in rule})
            try:
                floats = self._code.steps(scene, inputs, [rows[(number - 1) % len(rows)]], 1)
            except (ArithmeticError, np.linalg.LinAlgError):
                floats = inputs | {name: array * np.nan for name, array in true.items()}
            if parted := {n: floats[n] for n in true if not _is_close(floats[n], true[n], first_inputs)}:
                self._explain(number, step, [each.value for each in lowered], before, inputs, parted, true)
                floats, has_parted = floats | true, True
            if "wrong" in self.differences:
                break
        return has_parted

    def of_key(self, entries: list[Printed], truth: Truth, floats: Floats, is_faithful: bool) -> Any:
        """What the code gives for a key. It is checked from the true state if the code's own has strayed."""
        scene, key, end = self._scene, entries[0].expr, self._course.end
        name = entries[0].expectation.key

        def computed(inputs: Floats) -> Any:
            with suppress(ArithmeticError, np.linalg.LinAlgError):
                return self._code.value(key, inputs, scene)
            return np.full(entries[-1].position, np.nan)

        def exact(values: Values) -> Mapping[str, Entries]:
            return {name: {each.position: value_of(each, scene, self._working, values) for each in entries}}

        found = computed(floats)
        true = array_of({each.position: truth.findings[each].value for each in entries})
        inputs = floats if is_faithful else floats_of(end)
        checked = found if is_faithful else computed(inputs)
        if not _is_close(checked, true, inputs):
            self._explain(None, exact, [self._working.keys[key]], end, inputs, {name: checked}, {name: true})
        return found

    def _intervals(self, floats: Floats, true: Values, widened: bool) -> Values:
        """Around each float, taking in the true value too if `widened`."""

        def interval(name: str, value: Value, near: float) -> Value:
            if name in self._whole and isinstance(value, fmpq) and value.q == 1:
                return value
            return arb(near).union(arb(value)) if widened else arb(near)

        return {
            name: {
                p: interval(name, x, float(floats[name][tuple(n - 1 for n in p)])) for p, x in entries.items()
            }
            for name, entries in true.items()
        }

    def _explain(
        self,
        number: int | None,
        compute: Callable[[Values], Mapping[str, Entries]],
        formulas: list[Expr],
        before: Values,
        inputs: Floats,
        found: Floats,
        true: Floats,
    ) -> None:
        where = self._scene.describe(number) if number else f"stage {self._scene.number}"
        name = next(iter(found))
        outcome = _contrast(name, found[name], true[name])
        widened, narrow = self._intervals(inputs, before, True), self._intervals(inputs, before, False)
        with ctx.workprec(INTERVAL_BITS):
            try:
                compute(widened)
            except ArithmeticError:
                if tie := self._tie(formulas, widened):
                    cause = f"{tie} is decided by less than the rounding error, and the code takes the other branch"
                    return self._note("tie", number, f"Floating-point tie in {where}: {cause}; {outcome}.")
            try:
                enclosed = compute(narrow)
                is_rounding = all(_encloses(enclosed[each], found[each]) for each in found)
            except ArithmeticError:
                is_rounding = True  # rounding alone has left a domain, as in a division by what cancels
        if max(np.abs(array).max() for array in (*true.values(), *inputs.values())) > LARGEST:
            return self._note("rounding", number, f"Floating point overflows in {where}: {outcome}.")
        if is_rounding:
            return self._note("rounding", number, f"Rounding error has grown in {where}: {outcome}.")
        return self._note("wrong", number, f"The generated code is wrong in {where}: {outcome}.")

    def _tie(self, formulas: list[Expr], values: Values) -> str | None:
        """The innermost comparison that the intervals leave open."""
        point = Point(self._working.model, self._scene.sizes, values)
        found = None
        for node in self._working.model.nodes_below(*formulas):
            test = compare(node.args[0], ">") if isinstance(node, Call) and node.function == "sign" else node
            indices = free_in_order(test)
            if isinstance(test, Cmp) and all(index.axis != REAL for index in indices):
                for position in point.positions(tuple(index.axis for index in indices)):
                    bound = dict(zip(indices, position, strict=True))
                    with suppress(ArithmeticError):
                        gap = point.value(test.left, bound) - point.value(test.right, bound)
                        if isinstance(gap, arb) and gap.contains(0) and not gap.is_zero():
                            instance = substitute(node, {index: lift(p) for index, p in bound.items()})
                            found = found or f"`{text(self._working.written(instance))}`"
        return found

    def _note(self, kind: str, number: int | None, message: str) -> None:
        self.differences.setdefault(kind, Difference(kind, self._scene.number, number, message))


def _encloses(entries: Entries, found: Any) -> bool:
    if np.shape(found) != max(entries):
        return False
    for position, value in entries.items():
        ball, near = arb(value), float(found[tuple(p - 1 for p in position)])
        if ball.is_finite() and not abs(near - as_float(ball)) <= 4 * float(ball.rad()) + 1e-12 * abs(
            as_float(ball)
        ):
            return False
    return True


def _contrast(name: str, found: Any, true: Any) -> str:
    if np.shape(found) != np.shape(true):
        return f"`{name}` has shape {np.shape(found)}, not {np.shape(true)}"
    worst = np.unravel_index(np.argmax(np.nan_to_num(np.abs(found - true), nan=np.inf)), np.shape(true))
    entry = f"[{','.join(str(p + 1) for p in worst)}]" * bool(worst)
    return f"`{name}{entry}` comes out as {found[worst]:.12g}, not {true[worst]:.12g}"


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
                    if np.shape(found) == entries[-1].position:
                        generated |= {e: float(found[tuple(p - 1 for p in e.position)]) for e in entries}
            differences += comparison.differences.values()
            floats = floats if is_faithful else floats_of(course.end)
    return generated, differences
