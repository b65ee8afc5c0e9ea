"""A model as immutable data."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

from derive.model.binding import at, whole
from derive.model.domain import Domain
from derive.model.errors import Place
from derive.model.expr import (
    FALSE,
    Apply,
    Array,
    Axis,
    Change,
    Expr,
    Field,
    Next,
    Num,
    Rate,
    Ref,
    Slot,
    Solve,
    Var,
)


@dataclass(frozen=True)
class Source:
    """The text of one model file."""

    file: str
    text: str


@dataclass(frozen=True)
class Symbol:
    name: str
    shape: tuple[Axis, ...] = ()
    domain: Domain = field(default_factory=Domain)
    is_size: bool = False
    words: str = "real"  # the domain as written
    place: Place = field(default_factory=Place)

    @property
    def is_unspecified(self) -> bool:
        return self.domain.function or bool(self.domain.arguments)

    def conditions(self) -> list[Expr]:
        return self.domain.conditions(whole(self.name, self.shape))


@dataclass(frozen=True)
class Definition:
    """`name[indices] = body`; or, with indices on the axis REAL, the function `name(z) = body`."""

    name: str
    indices: tuple[Var, ...]
    body: Expr
    is_function: bool = False
    meaning: Expr | None = None  # of a derived definition: what it stands for, such as `grad(e, I[k])`
    place: Place = field(default_factory=Place)

    @property
    def shape(self) -> tuple[Axis, ...]:
        return tuple(index.axis for index in self.indices)

    def at(self, subs: Iterable[Expr]) -> Expr:
        return at(Array(self.indices, self.body), tuple(subs))


@dataclass(frozen=True)
class Assignment:
    """A Var among the target's subscripts means every position; a Num or an index symbol, that one alone."""

    target: Ref
    value: Expr
    place: Place = field(default_factory=Place)

    @property
    def indices(self) -> tuple[Var, ...]:
        return tuple(dict.fromkeys(sub for sub in self.target.subs if isinstance(sub, Var)))


@dataclass(frozen=True)
class Claim:
    """Formulas are closed: a free index of the file is bound by a Forall."""

    id: str
    show: Expr = FALSE
    given: tuple[Expr, ...] = ()
    fixed: Mapping[str, Any] = field(default_factory=dict)  # `set`: an Expr, or nested tuples of them
    sizes: Mapping[str, int] = field(default_factory=dict)  # the sizes that follow from `fixed`
    expect: str = "proved"
    under: str | None = None
    invariant: tuple[Expr, ...] = ()
    initially: tuple[Expr, ...] = ()
    find: str | None = None
    in_terms_of: tuple[str, ...] = ()
    stable: str | None = None
    at: Mapping[str, Any] = field(default_factory=dict)
    within: tuple[Expr, ...] | str = ()  # relations, or "auto"
    lyapunov: Expr | None = None
    title: str = ""
    source: str = ""
    note: str = ""
    place: Place = field(default_factory=Place)

    @property
    def formulas(self) -> tuple[Expr, ...]:
        region = () if isinstance(self.within, str) else self.within
        candidate = (self.lyapunov,) if self.lyapunov else ()
        return (self.show, *self.given, *self.invariant, *self.initially, *region, *candidate)


@dataclass(frozen=True)
class Expectation:
    key: str
    expr: Expr  # its free indices, in order of appearance, are the axes of `printed`
    printed: Any  # as in the file: an int, a Decimal with its digits, a string, or nested lists of them
    is_erratum: bool
    place: Place


@dataclass(frozen=True)
class Stage:
    set: Mapping[str, Any]  # as in `Claim.fixed`; an unspecified function is an Expr in `z`
    apply: str | None
    times: int | None
    epochs: int | None
    data: Mapping[str, Any] | str | None  # rows by symbol, or a file's path
    expect: tuple[Expectation, ...]
    place: Place
    places: Mapping[str, Place]  # of the stage's own keys


@dataclass(frozen=True)
class Example:
    id: str
    stages: tuple[Stage, ...]
    title: str = ""
    source: str = ""
    note: str = ""


@dataclass(frozen=True, eq=False)
class Model:
    name: str
    symbols: Mapping[str, Symbol]  # sizes too
    definitions: Mapping[str, Definition]  # each after those that it uses
    steps: Mapping[str, tuple[Assignment, ...]] = field(default_factory=dict)
    flows: Mapping[str, tuple[Assignment, ...]] = field(default_factory=dict)
    claims: tuple[Claim, ...] = ()
    examples: tuple[Example, ...] = ()
    title: str = ""
    source: str = ""
    note: str = ""
    latex: Mapping[str, str] = field(default_factory=dict)
    sources: tuple[Source, ...] = ()  # this file, then the files that it extends

    def companion[T](self, build: Callable[[Model], T]) -> T:
        """`build(self)`, made once and kept for as long as the model lives."""
        made = self.__dict__.setdefault("_companions", {})
        if build not in made:
            made[build] = build(self)
        return made[build]

    def __getstate__(self) -> dict[str, Any]:
        return {name: value for name, value in self.__dict__.items() if not name.startswith("_")}

    def shape_of(self, name: str) -> tuple[Axis, ...]:
        return self.symbols[name].shape if name in self.symbols else self.definitions[name].shape

    def axis_of(self, sub: Expr) -> Axis | None:
        """The axis over which an index, bound or declared, runs."""
        if isinstance(sub, Var):
            return sub.axis or None
        symbol = self.symbols.get(sub.name) if isinstance(sub, Ref) else None
        return symbol.domain.index if symbol else None

    def fits(self, sub: Expr, axis: Axis, least: Mapping[str, int] | None = None) -> bool:
        """Whether `sub` is a position on `axis`, at every size from `least` (by default, the model's own)."""
        if not isinstance(sub, Num):
            return self.axis_of(sub) == axis
        length = axis if isinstance(axis, int) else (least or self._least).get(axis, 0)
        return sub.value.denominator == 1 and 1 <= sub.value <= length

    @cached_property
    def _least(self) -> dict[str, int]:
        return self.least_sizes()

    @cached_property
    def _formulas(self) -> tuple[Expr, ...]:
        assignments = (a for rule in (*self.steps.values(), *self.flows.values()) for a in rule)
        return (
            *(d.body for d in self.definitions.values()),
            *(e for a in assignments for e in (a.target, a.value)),
        )

    def least_sizes(self, formulas: Iterable[Expr] = ()) -> dict[str, int]:
        """Each size starts at 1, or at the largest number that the model or `formulas` use as a subscript."""
        least = {name: 1 for name, symbol in self.symbols.items() if symbol.is_size}
        for formula in (*self._formulas, *formulas) if least else ():
            for node in formula.walk():
                for axis, sub in self.subscripts(node):
                    if isinstance(axis, str) and isinstance(sub, Num):
                        least[axis] = max(least[axis], int(sub.value))
        return least

    def subscripts(self, node: Expr) -> Iterable[tuple[Axis, Expr]]:
        """Each subscript of a node, with the axis that it stands on."""
        if isinstance(node, Ref | Slot):
            return zip(self.shape_of(node.name), node.subs, strict=True)
        return [(node.vector.vars[0].axis, node.index)] if isinstance(node, Solve) else []

    def nodes_below(self, *exprs: Expr) -> list[Expr]:
        """Every node that these depend on, through definitions, steps and flows."""
        seen: dict[Expr, None] = {}
        stack = list(reversed(exprs))
        while stack:
            if (node := stack.pop()) not in seen:
                seen[node] = None
                stack += [e for a in self.rule_of(node) for e in (a.value, a.target)]
                if isinstance(node, Ref | Apply) and node.name in self.definitions:
                    stack.append(self.definitions[node.name].body)
                stack += reversed(node.children)
        return list(seen)

    def reach(self, *exprs: Expr) -> set[str]:
        """Every name that these depend on."""
        return {node.name for node in self.nodes_below(*exprs) if isinstance(node, Ref | Apply | Field)}

    def rule_of(self, node: Expr) -> tuple[Assignment, ...]:
        """The step or flow that a node follows."""
        if isinstance(node, Next | Change):
            return self.steps[node.step]
        return self.flows[node.flow] if isinstance(node, Rate) else ()
