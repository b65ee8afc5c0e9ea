"""Repeating a stage's step: fractions while they are short, then enclosures."""

from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from dataclasses import dataclass, field, replace
from typing import Any

from flint import arb, ctx, fmpq
lazy import numpy as np

from derive.evaluate.numbers import Value
from derive.evaluate.point import Entries, Point, Position
from derive.examples.printed import as_float
from derive.examples.script import Scene, Values, evaluated
from derive.examples.tape import Tape, Untaped
from derive.model.model import Model

FRACTION_BITS = 8  # how long a fraction may grow, as a multiple of the working precision
UNTAPED_STEPS = 3  # recording a tape costs about as much as this many steps
WRITTEN_STEPS = 12
WRITTEN_ENTRIES = 150

Changes = Mapping[str, Entries]
Floats = dict[str, Any]


@dataclass(frozen=True, eq=False)
class Copied(Point):
    """A point at which some values are not worked out afresh, but copied from the page or rounded."""

    printed: Mapping[tuple[str, Position], Value] = field(default_factory=dict)
    filters: Mapping[str, Callable[[Value], Value]] = field(default_factory=dict)

    def entry(self, name: str, position: Position) -> Value:
        if (name, position) in self.printed:
            return self.printed[name, position]
        value = super().entry(name, position)
        return self.filters[name](value) if name in self.filters else value


def merged(values: Values, changes: Changes) -> Values:
    def shortened(entries: Entries) -> Entries:
        return {p: arb(x) if type(x) is fmpq and x.height_bits() > limit else x for p, x in entries.items()}

    limit = FRACTION_BITS * ctx.prec
    return {**values, **{name: {**values.get(name, {}), **shortened(new)} for name, new in changes.items()}}


def array_of(entries: Entries) -> Any:
    return np.reshape([as_float(entries[position]) for position in sorted(entries)], max(entries))


def floats_of(values: Values) -> Floats:
    """Index symbols still count from 1."""
    return {name: array_of(entries) for name, entries in values.items()}


class Stepper:
    """One step of a model whose calculus has been carried out."""

    def __init__(self, point: Copied, scene: Scene) -> None:
        self._point, self._step = replace(point, printed={}), scene.step
        self._tapes: dict[tuple[Value, ...], Tape] | None = {} if scene.count > UNTAPED_STEPS else None
        self._indices = [
            name for name, symbol in point.model.symbols.items() if symbol.domain.index is not None
        ]

    def __call__(self, values: Values) -> Changes:
        if self._tapes is not None:
            with suppress(ArithmeticError, LookupError):
                key = tuple(int(values[name][()]) for name in self._indices if name in values)
                try:
                    if key not in self._tapes:
                        self._tapes[key] = Tape(
                            replace(self._point, values=values), self._step, self._point.filters
                        )
                    return self._tapes[key].run(values)
                except Untaped:
                    self._tapes = None
        return replace(self._point, values=values).assigned(self._point.model.steps[self._step])


def is_small(values: Values) -> bool:
    """Whether formulas can be evaluated as written, where each entry of a gradient costs a whole pass."""
    return sum(map(len, values.values())) <= WRITTEN_ENTRIES


def exact_steps(scene: Scene, lowered: Model, values: Values) -> Iterator[tuple[Values, Values]]:
    """The values before and after each step. The first steps of a small example do not use the calculus."""
    rows = [evaluated(row) for row in scene.rows]
    stepper = Stepper(Copied(lowered, scene.sizes, values), scene)
    for number in range(scene.count):
        before = {**values, **rows[number % len(rows)]}
        if number < WRITTEN_STEPS and is_small(before):
            changes: Changes = Point(scene.model, scene.sizes, before).assigned(scene.model.steps[scene.step])
        else:
            changes = stepper(before)
        values = merged(before, changes)
        yield before, values
