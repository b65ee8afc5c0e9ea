"""Where a run starts: its rule, its data, and a value for every symbol that it reads."""

import re
import tomllib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from math import prod
from pathlib import Path
from typing import Any

import numpy as np

from derive.examples.columns import match_columns
from derive.examples.printed import as_float, constant
from derive.examples.script import (
    Scene,
    evaluated,
    inputs_of,
    read_by,
    refuse_absent_entries,
    scenes_of,
    specialised,
)
from derive.examples.stepping import floats_of
from derive.examples.tables import finite_array, read_arrays, read_table
from derive.model.errors import InputError, Place, located, suggestion
from derive.model.expr import ONE, Expr
from derive.model.grammar import plain
from derive.model.load import scope_of
from derive.model.model import Assignment, Model, Symbol
from derive.model.values import fit_shape, map_entries, read_array, read_number, read_values
from derive.run.domains import drawn, rows_outside
from derive.run.settings import Settings, option

MAX_ENTRIES = 200_000_000
DATA_FORMATS = (".csv", ".tsv", ".txt", ".npy", ".npz")

_LAW = re.compile(r"(uniform|normal)\s*\(([^,]+),([^,]+)\)")
Law = tuple[str, float, float]


@dataclass
class Start:
    """Index symbols count from 0 here, as in the generated code."""

    model: Model
    rule: str
    sizes: dict[str, int] = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    rows: dict[str, Any] = field(default_factory=dict)  # the samples, with a leading axis
    functions: dict[str, Expr] = field(default_factory=dict)
    epochs: int | None = None  # those of the example that it starts from
    drawn: list[str] = field(default_factory=list)
    inputs: list[Path] = field(default_factory=list)

    @property
    def is_flow(self) -> bool:
        return self.rule in self.model.flows

    @property
    def assignments(self) -> tuple[Assignment, ...]:
        return {**self.model.steps, **self.model.flows}[self.rule]

    @property
    def targets(self) -> list[str]:
        return list(dict.fromkeys(each.target.name for each in self.assignments))

    @property
    def clocks(self) -> list[str]:
        return [each.target.name for each in self.assignments if self.is_flow and each.value is ONE]

    @property
    def length(self) -> int:
        return len(next(iter(self.rows.values()))) if self.rows else 1

    def missing(self, *exprs: Expr) -> list[str]:
        known = {*self.sizes, *self.values, *self.rows}
        return [name for name in inputs_of(self.model, *exprs) if name not in known]

    def require(self, *exprs: Expr) -> None:
        if missing := self.missing(*exprs):
            raise InputError(_needs([self.model.symbols[name] for name in missing]))
        refuse_absent_entries(self.model, self.sizes, *exprs)

    def shape(self, name: str) -> tuple[int, ...]:
        axes = self.model.shape_of(name)
        if unknown := [axis for axis in axes if isinstance(axis, str) and axis not in self.sizes]:
            raise InputError(
                f"the size `{unknown[0]}` of `{name}` is not known; add --set {unknown[0]}=4, say"
            )
        shape = tuple(self.sizes[axis] if isinstance(axis, str) else axis for axis in axes)
        if prod(shape) > MAX_ENTRIES:
            raise InputError(f"`{name}` would have more than {MAX_ENTRIES:,} entries")
        return shape


def _needs(symbols: list[Symbol]) -> str:
    carried = {axis for symbol in symbols for axis in symbol.shape}
    symbols = [symbol for symbol in symbols if symbol.name not in carried]
    ways = ["--data FILE"] * any(symbol.domain.sample for symbol in symbols)
    for symbol in (each for each in symbols if not each.domain.sample):
        value = '"tanh(z)"' if symbol.domain.function else '"[...]"' if symbol.shape else "..."
        ways.append(f"--set {symbol.name}={value}")
    return f"no value for {', '.join(f'`{each.name}`' for each in symbols)}; add {' '.join(ways)}"


def offset(model: Model, name: str) -> int:
    """Files and the command line count positions from 1."""
    return int(model.symbols[name].domain.index is not None)


def as_floats(value: Any) -> Any:
    """An Expr without names, or nested tuples of them."""
    try:
        return np.array(map_entries(value, lambda entry: as_float(constant(entry))))
    except ArithmeticError as error:
        raise InputError(f"the value is undefined: {error}") from None


def _rule(model: Model, wanted: str | None) -> str:
    rules = [*model.steps, *model.flows]
    if wanted is not None and wanted not in rules:
        raise InputError(f"`{wanted}` is not a step or flow of {model.name}{suggestion(wanted, rules)}")
    if not rules:
        raise InputError(f"{model.name} has no step or flow to run")
    if wanted is None and rules[1:]:
        raise InputError(f"name what to run, after the model: one of {', '.join(rules)}")
    return wanted or rules[0]


def _example_scenes(model: Model, name: str) -> list[Scene]:
    """Up to its first step, and on for as long as it only repeats that step."""
    examples = {example.id: example for example in model.examples}
    if name not in examples:
        others = suggestion(name, examples) or f"; there are: {', '.join(examples) or 'none'}"
        raise InputError(f"no example `{name}`{others}", option("example"))
    scenes: list[Scene] = []
    for scene in scenes_of(model, examples[name]):
        step = next((each.step for each in scenes if each.count), None)
        if step and (scene.stage.set or scene.step not in ("", step)):
            break
        scenes.append(scene)
    return scenes if any(scene.count for scene in scenes) else scenes[:1]


class _Gatherer:
    """Later sources replace earlier ones: the example, a saved result, then what is set."""

    def __init__(self, model: Model, settings: Settings) -> None:
        self.model, self.settings = model, settings
        self.scenes = [] if settings.example is None else _example_scenes(model, settings.example)
        self.stepping = [scene for scene in self.scenes if scene.count]
        rule = settings.rule or (self.stepping[0].step if self.stepping else None)
        self.start = Start(model, _rule(model, rule))
        self.laws: dict[str, Law | None] = {}
        self.places: dict[str, Place] = {}

    def gather(self) -> Start:
        start, settings = self.start, self.settings
        for scene in self.scenes:
            for name, value in scene.stage.set.items():
                self._take(name, value, option("example"))
        if settings.resume is not None:
            for name, array in read_arrays(Path(settings.resume)).items():
                with located(place := Place(str(settings.resume))):
                    self._put(self._symbol(name).name, array - float(offset(self.model, name)), place)
        for key, raw in settings.values.items():
            with located(place := Place(key=f"--set {key}")):
                self._set(self._symbol(key), raw, place)
        start.model = specialised(self.model, start.functions)
        for name, array in start.values.items():
            if array.ndim:
                with located(self.places[name]):
                    fit_shape(name, array.shape, self.model.symbols[name].shape, start.sizes)
        self._read_rows()
        self._fill_in()
        return start

    def _symbol(self, key: str) -> Symbol:
        if (name := plain(key).strip()) not in self.model.symbols:
            raise InputError(f"`{name}` is not a symbol of the model{suggestion(name, self.model.symbols)}")
        return self.model.symbols[name]

    def _put(self, name: str, array: Any, place: Place) -> None:
        if not self.model.symbols[name].is_size:
            self.start.values[name], self.places[name] = finite_array(array, name).astype(float), place
        elif np.ndim(array) or not 1 <= array <= MAX_ENTRIES or array % 1:
            raise InputError(f"the size `{name}` is a whole number from 1 to {MAX_ENTRIES:,}")
        else:
            self.start.sizes[name] = int(array)

    def _take(self, name: str, value: Any, place: Place) -> None:
        if self.model.symbols[name].is_unspecified:
            self.start.functions[name] = value
        else:
            self._put(name, as_floats(value) - offset(self.model, name), place)

    def _set(self, symbol: Symbol, raw: Any, place: Place) -> None:
        name = symbol.name
        if symbol.is_unspecified:
            return self._take(name, read_values({name: raw}, scope_of(self.model))[name], place)
        if not isinstance(raw, str | Path):
            return self._put(name, finite_array(raw, name), place)
        if Path(raw).suffix.lower() in DATA_FORMATS:
            return self._put(name, self._from_file(symbol, Path(raw)) - offset(self.model, name), place)
        written = plain(str(raw)).strip()
        if (law := _LAW.fullmatch(written)) and not symbol.is_size:
            first, second = (float(as_floats(read_number(each))) for each in law.groups()[1:])
            if not (first if law[1] == "uniform" else 0) <= second < np.inf or not np.isfinite(
                second - first
            ):
                raise InputError("write uniform(low, high), or normal(mean, deviation)")
            self.laws[name], self.places[name] = (law[1], first, second), place
            self.start.values.pop(name, None)
            return None
        return self._take(name, read_array(_nested(written), name), place)

    def _from_file(self, symbol: Symbol, path: Path) -> Any:
        self.start.inputs.append(path)
        if path.suffix.lower() not in (".npy", ".npz"):
            table = read_table(path).floats()
            return (
                table if symbol.shape[1:] or 1 not in table.shape else table.reshape([-1] * len(symbol.shape))
            )
        arrays = read_arrays(path)
        if symbol.name not in arrays and len(arrays) != 1:
            raise InputError(f"`{path}` has no array `{symbol.name}`")
        return arrays.get(symbol.name, next(iter(arrays.values()))).astype(float)

    def _read_rows(self) -> None:
        start, data = self.start, self.settings.data
        if data is not None and start.is_flow:
            raise InputError(f"`{start.rule}` is a flow, and takes no rows; use --set", option("data"))
        if isinstance(data, Mapping):
            self._put_rows({self._symbol(k).name: finite_array(rows, k) for k, rows in data.items()})
        elif data is not None:
            self._read_table(Path(data))
        elif self.stepping and not start.is_flow:
            first, rows = self.stepping[0], list(self.stepping[0].rows)
            start.epochs = first.epochs
            if all(scene.rows == first.rows for scene in self.stepping):
                start.epochs = sum(scene.epochs for scene in self.stepping)
            elif all(each.epochs == 1 and each.rows[0].keys() == rows[0].keys() for each in self.stepping):
                rows = [row for scene in self.stepping for row in scene.rows]
            floats = [floats_of(evaluated(row)) for row in rows]
            self._put_rows({n: np.array([row[n] for row in floats]) - offset(self.model, n) for n in rows[0]})

    def _read_table(self, path: Path) -> None:
        start, table = self.start, read_table(path)
        start.inputs.append(path)
        if self.settings.columns is not None:
            table = replace(
                table, header=tuple(map(str.strip, re.split(r",(?![^\[]*\])", self.settings.columns)))
            )
            if len(table.header) != table.width:
                cause = f"`{path}` has {table.width} columns, but {len(table.header)} names are given"
                raise InputError(cause, option("columns"))
        given = [name for name, place in self.places.items() if place.key.startswith("--set")]
        needed = inputs_of(start.model, *read_by(start.assignments))
        needed = [name for name in needed if name not in given and start.model.symbols[name].domain.sample]
        try:
            found = match_columns(start.model, table, needed, (), start.sizes)
        except InputError as error:
            raise InputError(f"{error.cause}; or name every column with --columns", error.place) from None
        numbers = table.floats([column for each in found.values() for column in each.positions])
        blocks = np.split(numbers, np.cumsum([len(each.positions) for each in found.values()])[:-1], axis=1)
        for (name, columns), block in zip(found.items(), blocks, strict=True):
            start.rows[name] = np.ascontiguousarray(block.reshape(-1, *columns.shape))
            start.rows[name] -= offset(self.model, name)
            for row in self._outside(name, start.rows[name])[:1]:
                raise InputError(self._breaks(name), table.place(row, columns.positions[0]))

    def _put_rows(self, arrays: Mapping[str, Any]) -> None:
        start = self.start
        for name, rows in arrays.items():
            if not self.model.symbols[name].domain.sample:
                raise InputError(f"`{name}` has rows, but is not declared `sample`")
            if not rows.ndim or (start.rows and len(rows) != start.length):
                raise InputError(f"`{name}` needs one row for each step, as many as the other samples have")
            fit_shape(name, rows.shape[1:], self.model.symbols[name].shape, start.sizes)
            start.rows[name] = rows.astype(float)
        for name in arrays:
            for row in self._outside(name, start.rows[name])[:1]:
                raise InputError(f"in row {row + 1}, {self._breaks(name)}")

    def _outside(self, name: str, rows: Any) -> Any:
        axis = self.model.symbols[name].domain.index
        return rows_outside(
            self.model.symbols[name], rows, self.start.sizes.get(axis) if isinstance(axis, str) else axis
        )

    def _breaks(self, name: str) -> str:
        return f"`{name}` is outside its domain, `{self.model.symbols[name].words}`"

    def _fill_in(self) -> None:
        start, symbols = self.start, self.model.symbols
        for name in start.targets:
            if name not in {*start.values, *start.rows, *self.laws}:
                if name in start.clocks or symbols[name].domain.index is not None:
                    start.values[name] = np.array(0.0)
                else:
                    self.laws[name] = None
        for name in self.laws:
            start.values[name] = np.array(0.0)
        reads = read_by(start.assignments)
        # With no data, one index that is a sample sweeps its axis.
        sweeps = [n for n in start.missing(*reads) if symbols[n].domain.sample and offset(self.model, n)]
        sweeps = [] if start.rows or start.is_flow else sweeps[:1]
        _refuse_missing(
            (n for n in start.missing(*reads) if n not in sweeps and not symbols[n].is_size), symbols
        )
        for name, array in start.values.items():
            with located(self.places.get(name, Place())):
                if name in self.laws:
                    array = drawn(symbols[name], start.shape(name), self.settings.seed, self.laws[name])
                start.values[name] = array if array.ndim else np.full(start.shape(name), array)
                if len(self._outside(name, start.values[name][None])):
                    raise InputError(
                        self._breaks(name) + "; give it a value with --set" * (name in self.laws)
                    )
        for name in sweeps:
            axis = symbols[name].domain.index
            start.rows[name] = np.arange(
                float(start.sizes.get(axis, 1) if isinstance(axis, str) else axis or 1)
            )
        start.require(*reads)
        start.drawn = list(self.laws)


def _refuse_missing(names: Iterable[str], symbols: Mapping[str, Symbol]) -> None:
    if missing := [symbols[name] for name in names]:
        raise InputError(_needs(missing))


def _nested(written: str) -> Any:
    """Brackets as in a model file, around entries that need no quotes."""
    if not written.startswith("["):
        return written
    quoted = re.sub(r"""[^\[\],\s"'][^\[\],"']*""", r"'\g<0>'", re.sub("[\"']", "", written))
    with suppress(tomllib.TOMLDecodeError, RecursionError):
        return tomllib.loads(f"value = {quoted}")["value"]
    raise InputError("write an array with brackets and commas, as in [[1, 2], [3, 4]]")


def start_of(model: Model, settings: Settings) -> Start:
    """Raises InputError."""
    return _Gatherer(model, settings).gather()
