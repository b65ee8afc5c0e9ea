"""An example's stages, checked as input and made ready to run."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from itertools import product
from typing import Any

from derive.evaluate.build import broken_domain, flattened, with_rising_precision
from derive.evaluate.numbers import Undecided, Undefined
from derive.evaluate.point import Entries, Point, Position
from derive.examples.printed import Printed, constant, read_printed
from derive.model.binding import free_in_order, rewrite
from derive.model.errors import InputError, Place, located
from derive.model.expr import Binder, Expr, Field, Num
from derive.model.model import Assignment, Definition, Example, Model, Stage
from derive.model.text import text
from derive.model.values import ARGUMENT, dimensions, fit_shape
lazy from derive.examples.columns import match_columns
lazy from derive.examples.tables import read_table

MAX_STEPS = 1_000_000

Values = Mapping[str, Entries]
Written = Mapping[str, Mapping[Position, Expr]]


@dataclass(frozen=True, eq=False)
class Scene:
    """One stage."""

    number: int
    stage: Stage
    model: Model  # with the functions that have been set so far as definitions
    sizes: Mapping[str, int]
    given: Written
    rows: tuple[Written, ...]  # one empty row if there is no data
    epochs: int
    printed: tuple[Printed, ...]

    @property
    def step(self) -> str:
        return self.stage.apply or ""

    @property
    def count(self) -> int:
        return self.epochs * len(self.rows)

    def describe(self, step: int) -> str:
        """Where a step, counted from 1, stands."""
        epoch, row = divmod(step - 1, len(self.rows))
        detail = f" (epoch {epoch + 1}, row {row + 1})" * (self.epochs > 1 and len(self.rows) > 1)
        return f"stage {self.number}, step {step}{detail}"


def evaluated(written: Written) -> dict[str, Entries]:
    return {name: {p: constant(entry) for p, entry in entries.items()} for name, entries in written.items()}


def with_bodies(expr: Expr, functions: Mapping[str, Expr]) -> Expr:
    """Each `function of ...` that has a body gives way to it."""
    if expr.names.isdisjoint(functions):
        return expr
    return rewrite(expr, lambda node: functions.get(node.name, node) if isinstance(node, Field) else node)


def specialised(model: Model, functions: Mapping[str, Expr]) -> Model:
    """The model in which these unspecified functions have these bodies."""
    if not functions:
        return model

    def filled(rules: Mapping[str, tuple[Assignment, ...]]) -> dict[str, tuple[Assignment, ...]]:
        return {
            name: tuple(replace(each, value=with_bodies(each.value, functions)) for each in rule)
            for name, rule in rules.items()
        }

    definitions = {
        name: Definition(name, (ARGUMENT,), body, is_function=True)
        for name, body in functions.items()
        if model.symbols[name].domain.function
    }
    definitions |= {n: replace(d, body=with_bodies(d.body, functions)) for n, d in model.definitions.items()}
    symbols = {name: symbol for name, symbol in model.symbols.items() if name not in functions}
    return replace(
        model, symbols=symbols, definitions=definitions, steps=filled(model.steps), flows=filled(model.flows)
    )


def inputs_of(model: Model, *exprs: Expr) -> list[str]:
    """The symbols and sizes without which these have no value, as they are declared."""
    nodes = model.nodes_below(*exprs)
    axes = {axis for node in nodes for axis, _ in model.subscripts(node)}
    axes |= {v.axis for node in nodes for v in (node.vars if isinstance(node, Binder) else node.free)}
    names = model.reach(*exprs) | axes
    return sorted((name for name in model.symbols if name in names), key=lambda n: model.symbols[n].is_size)


def read_by(rule: Iterable[Assignment]) -> list[Expr]:
    """A target that is set in full need not have had a value."""
    return [
        expr
        for each in rule
        for expr in (each.value, *(each.indices if each.target.subs == each.indices else (each.target,)))
    ]


def refuse_absent_entries(model: Model, sizes: Mapping[str, int], *exprs: Expr) -> None:
    for node in model.nodes_below(*exprs):
        for axis, sub in model.subscripts(node):
            if isinstance(sub, Num) and not model.fits(sub, axis, sizes):
                raise InputError(f"there is no entry `{text(node)}`, since {axis} = {sizes[str(axis)]}")


def refuse_outside(model: Model, sizes: Mapping[str, int], written: Written) -> None:
    """Raises InputError for a value that is undefined, or outside its symbol's domain."""
    names = ", ".join(f"`{name}`" for name in written)
    try:
        broken = with_rising_precision(lambda: broken_domain(Point(model, sizes, evaluated(written))))
    except Undefined as error:
        raise InputError(f"a value of {names} is undefined: {error}") from None
    except Undecided:
        raise InputError(
            f"cannot tell whether {names} is in its domain; write its value more simply"
        ) from None
    if broken:
        name, condition = broken
        symbol, entries = model.symbols[name], written[name]
        found = f"is {text(entries[()])}" if () in entries else f"breaks `{text(condition)}`"
        axis = symbol.domain.index
        limit = f", from 1 to {sizes.get(axis, axis) if isinstance(axis, str) else axis}" * (axis is not None)
        raise InputError(f"`{name}` {found}, but it is declared `{symbol.words}`{limit}")


class _Reader:
    """Follows an example from stage to stage, knowing which symbols have values, and of what shape."""

    def __init__(self, model: Model) -> None:
        self.original = self.model = model
        self.functions: dict[str, Expr] = {}
        self.shapes: dict[str, tuple[int, ...]] = {}
        self.stated: dict[str, int] = {}
        self.sizes: dict[str, int] = {}
        self.indices: dict[str, Mapping[Position, Expr]] = {}

    def scene(self, number: int, stage: Stage) -> Scene:
        with located(stage.places["set"]):
            given = self._set(stage)
        rows: list[Written] = [{}]
        epochs = 0
        if stage.apply is not None:
            rule, before = self.model.steps[stage.apply], dict(self.shapes)
            with located(stage.places["data"]):
                rows = rows if stage.data is None else self._rows(stage.data, read_by(rule))
            with located(stage.places["apply"]):
                self._require(f"the step `{stage.apply}`", *read_by(rule))
            epochs = next(count for count in (stage.times, stage.epochs, 1) if count is not None)
            if epochs * len(rows) > MAX_STEPS:
                cause = f"an example takes at most {MAX_STEPS:,} steps; use `derive run` for longer ones"
                raise InputError(cause, stage.places["times" if stage.times else "epochs"])
            assigned = {each.target.name: self._lengths(each.target.name) for each in rule}
            self.shapes = self.shapes | assigned if epochs else before
        with located(stage.places["set"]):
            for name, entries in (self.indices | given).items():
                refuse_outside(self.model, self.sizes, {name: entries})
        self.indices = {name: entries for name, entries in self.indices.items() if name not in rows[0]}
        printed = []
        for expectation in stage.expect:
            with located(expectation.place):
                expr = with_bodies(expectation.expr, self.functions)
                self._require(f"`{expectation.key}`", expr)
                axes = tuple(index.axis for index in free_in_order(expr))
                fit_shape(expectation.key, dimensions(expectation.printed, expectation.key), axes, self.sizes)
                printed += read_printed(number, expectation, expr)
        return Scene(number, stage, self.model, dict(self.sizes), given, tuple(rows), epochs, tuple(printed))

    def _lengths(self, name: str) -> tuple[int, ...]:
        return tuple(self.sizes[a] if isinstance(a, str) else a for a in self.original.symbols[name].shape)

    def _set(self, stage: Stage) -> dict[str, Mapping[Position, Expr]]:
        given: dict[str, Mapping[Position, Expr]] = {}
        for name, value in stage.set.items():
            symbol = self.original.symbols[name]
            if symbol.is_unspecified:
                self.functions[name] = value
                self.model = specialised(self.original, self.functions)
            elif symbol.is_size:
                self.stated[name] = int(value.value)
            else:
                given[name] = flattened(value)
                self.shapes.pop(name, None)
                if symbol.domain.index is not None:
                    self.indices[name] = given[name]
        self.shapes |= {name: dimensions(stage.set[name], name) for name in given}
        # Samples from earlier data are about to be replaced, perhaps by ones of another size.
        stale = [
            n for n in self.shapes if stage.data and self.model.symbols[n].domain.sample and n not in given
        ]
        self.sizes = dict(self.stated)
        for name, shape in self.shapes.items():
            if name not in stale:
                fit_shape(name, shape, self.model.symbols[name].shape, self.sizes)
        return given

    def _rows(self, data: Mapping[str, Any] | str, reads: list[Expr]) -> list[Written]:
        if isinstance(data, str):
            rows, places = self._file_rows(data, inputs_of(self.model, *reads))
        else:
            rows, places = self._listed_rows(data), None
        self.shapes |= {name: self._lengths(name) for name in rows[0]}
        for name, shape in self.shapes.items():
            fit_shape(name, shape, self.model.symbols[name].shape, self.sizes)
        for name in rows[0]:
            symbol, seen = self.model.symbols[name], set()
            is_free = not symbol.conditions() and symbol.domain.index is None
            for position, row in enumerate(rows):
                entries = tuple(row[name].values())
                if entries not in seen and not (is_free and all(isinstance(e, Num) for e in entries)):
                    seen.add(entries)
                    try:
                        refuse_outside(self.model, self.sizes, {name: row[name]})
                    except InputError as error:
                        cause = error.cause if places else f"in row {position + 1}, {error.cause}"
                        raise InputError(cause, places[position] if places else None) from None
        return rows

    def _listed_rows(self, data: Mapping[str, Any]) -> list[Written]:
        if not data:
            raise InputError("`data` is empty; give rows, or use `times`")
        first = next(iter(data))
        for name, rows in data.items():
            symbol = self.original.symbols[name]
            if symbol.is_size or symbol.is_unspecified:
                raise InputError(f"`{name}` cannot change from row to row; put it in `set`")
            found = dimensions(rows, name)
            if len(found) != len(symbol.shape) + 1:
                example = "[" * len(symbol.shape) + "1, 0" + "]" * len(symbol.shape) if symbol.shape else "1"
                raise InputError(
                    f"`{name}` needs a list with one value for each step, such as [{example}, ...]"
                )
            fit_shape(name, found[1:], symbol.shape, self.sizes)
            if len(rows) != len(data[first]):
                raise InputError(f"`{name}` has {len(rows)} rows, but `{first}` has {len(data[first])}")
        return [dict(zip(data, map(flattened, row), strict=True)) for row in zip(*data.values(), strict=True)]

    def _file_rows(self, path: str, needed: list[str]) -> tuple[list[Written], list[Place]]:
        table = read_table(path)
        found = match_columns(self.model, table, needed, self.shapes, self.sizes)
        rows: list[Written] = []
        for cells in table.exact([column for each in found.values() for column in each.positions]):
            numbers = map(Num, cells)
            rows.append(
                {
                    name: {p: next(numbers) for p in product(*(range(1, n + 1) for n in each.shape))}
                    for name, each in found.items()
                }
            )
        return rows, [table.place(row) for row in range(len(rows))]

    def _require(self, user: str, *exprs: Expr) -> None:
        missing = [name for name in inputs_of(self.model, *exprs) if name not in {*self.shapes, *self.sizes}]
        carried = {axis for name in missing for axis in self.model.symbols[name].shape}
        if missing := [name for name in missing if name not in carried]:
            names = ", ".join(f"`{name}`" for name in missing)
            functions = [name for name in missing if self.model.symbols[name].domain.function]
            hint = f', a function as in {functions[0]} = "tanh(z)"' if functions else ""
            raise InputError(f"{user} needs a value for {names}; add it to `set`{hint}")
        refuse_absent_entries(self.model, self.sizes, *exprs)


def scenes_of(model: Model, example: Example) -> tuple[Scene, ...]:
    """Raises InputError for values that are missing, or that break a domain or shape."""
    reader = _Reader(model)
    return tuple(reader.scene(number, stage) for number, stage in enumerate(example.stages, 1))
