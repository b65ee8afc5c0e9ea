"""The formulas that a reader works with: a model whose calculus has been carried out.

A quantity that the example prints, such as `t - y`, gets a name wherever the formulas use it, so that the
printed number can be put in its place.
"""

from collections.abc import Hashable, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache, cached_property

from derive.calculus.calculus import calculus_of
from derive.calculus.graph import OPERATORS
from derive.evaluate.numbers import Value, exact
from derive.evaluate.point import Point, Position
from derive.examples.printed import Printed
from derive.examples.script import Scene
from derive.model.binding import free_in_order, substitute
from derive.model.errors import located
from derive.model.expr import REAL, Add, Expr, Mul, Num, Ref, factors_of, lift, mul
from derive.model.model import Definition, Model

Entry = tuple[str, Position]
UNNAMED = "#"  # begins the name of a quantity that its author did not name


@dataclass(frozen=True, eq=False)
class Working:
    original: Model
    model: Model
    keys: dict[Expr, Ref]  # the definition or symbol that holds each key of `expect`
    parts: dict[str, Expr]  # what each name given to a printed part of a formula stands for

    @cached_property
    def _depths(self) -> dict[str, int]:
        depths: dict[str, int] = {}

        def depth(name: str) -> int:
            if name not in depths:
                definition = self.model.definitions.get(name)
                inner = max(map(depth, definition.body.names), default=0) if definition else 0
                depths[name] = inner + bool(definition)
            return depths[name]

        return {name: depth(name) for name in self.model.definitions}

    def depth(self, printed: Printed) -> int:
        """A value is deeper than those that it is worked out from."""
        return self._depths.get(self.keys[printed.expr].name, 0)

    def entry(self, printed: Printed, point: Point) -> Entry:
        return _entry(self.keys[printed.expr], printed, point)

    def stand_ins(self, printed: Printed, point: Point) -> Iterator[tuple[Entry, Value]]:
        """The entries that the printed number gives a value."""
        name, position = self.entry(printed, point)
        yield (name, position), printed.value
        if not name.startswith(UNNAMED):
            return
        match factors_of(self.model.definitions[name].body):
            case (Ref() as ref,) if ref.name in self.model.definitions:
                yield _entry(ref, printed, point), printed.value
            case (Num(scale), Ref() as ref) if scale and ref.name in self.model.definitions:
                yield _entry(ref, printed, point), printed.value / exact(scale)
        quantity = printed.quantity
        signs = {_form(quantity, sign): sign for sign in (-1, 1)}
        for part, expr in self.parts.items():
            indices = self.model.definitions[part].indices
            for position in (
                point.positions(self.model.shape_of(part)) if expr.names == quantity.names else ()
            ):
                instance = substitute(expr, dict(zip(indices, map(lift, position), strict=True)))
                if sign := signs.get(_form(instance, 1)):
                    yield (part, position), sign * printed.value

    def written(self, expr: Expr) -> Expr:
        """In the author's names alone."""
        if isinstance(expr, Ref) and expr.name.startswith(UNNAMED):
            return self.written(self.model.definitions[expr.name].at(expr.subs))
        if isinstance(expr, Ref):
            return calculus_of(self.original).graph.explicit(expr)
        return expr.map(self.written)


def _entry(ref: Ref, printed: Printed, point: Point) -> Entry:
    bound = dict(zip(free_in_order(printed.expr), printed.position, strict=True))
    return ref.name, tuple(int(point.value(sub, bound)) for sub in ref.subs)


def _form(expr: Expr, sign: int) -> Hashable:
    """The same for sums and products that differ only in their order."""
    terms = expr.terms if isinstance(expr, Add) else (expr,)
    return tuple(sorted(tuple(sorted(f.key for f in factors_of(mul(sign, term)))) for term in terms))


def working_of(model: Model, scenes: Iterable[Scene]) -> Working:
    """With the steps and keys of those scenes that use this model."""
    calculus, scenes = calculus_of(model), [scene for scene in scenes if scene.model is model]
    printed = {each.expr: each for scene in scenes for each in scene.printed}
    kinds = {(type(expr), expr.names) for expr in printed if not isinstance(expr, Ref | Num)}
    definitions: dict[str, Definition] = {}
    parts: dict[str, Expr] = {}

    def named(expr: Expr, body: Expr) -> Ref:
        name, indices = f"{UNNAMED}{len(definitions)}", free_in_order(expr)
        definitions[name] = Definition(name, indices, body)
        return Ref(name, indices)

    @cache
    def marked(expr: Expr) -> Expr:
        body = opened(expr)
        if (type(expr), expr.names) not in kinds or any(index.axis == REAL for index in expr.free):
            return body
        parts[(ref := named(expr, body)).name] = expr
        return ref

    def opened(expr: Expr) -> Expr:
        has_part = any(
            isinstance(node, OPERATORS) and (type(node), node.names) in kinds for node in expr.walk()
        )
        if has_part and isinstance(expr, Add | Mul):
            return expr.map(marked)
        return lowered(calculus.lower(expr)) if isinstance(expr, OPERATORS) else inside(calculus.lower(expr))

    @cache
    def lowered(expr: Expr) -> Expr:
        return (
            marked(expr)
            if (type(expr), expr.names) in kinds and not isinstance(expr, OPERATORS)
            else inside(expr)
        )

    def inside(expr: Expr) -> Expr:
        if isinstance(expr, Ref) and expr.name not in definitions and calculus.is_defined(expr.name):
            definition = calculus.definition(expr.name)
            body = lowered(definition.body)
            definitions[expr.name] = replace(definition, body=body)
        return expr.map(lowered)

    steps = {}
    for scene in scenes:
        if scene.step and scene.step not in steps:
            with located(scene.stage.places["apply"]):
                steps[scene.step] = tuple(replace(a, value=marked(a.value)) for a in model.steps[scene.step])
            # The table of steps shows the author's quantities, even those that the calculus has absorbed.
            for name in sorted(model.reach(*(each.value for each in model.steps[scene.step]))):
                if name in model.definitions and not model.definitions[name].is_function:
                    inside(Ref(name, ()))
    keys = {}
    for expr, each in printed.items():
        with located(each.expectation.place):
            body = inside(expr) if isinstance(expr, Ref) else opened(expr)
            keys[expr] = expr if isinstance(expr, Ref) else named(expr, body)
    return Working(model, Model(model.name, model.symbols, definitions, steps), keys, parts)
