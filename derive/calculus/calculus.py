"""Derived formulas in the author's names: y(1 - y) for a sigmoid's slope, and the author's own deltas."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import cache
from itertools import product

from derive.calculus.graph import Graph
from derive.model.binding import at, rewrite, same_up_to_renaming
from derive.model.expr import (
    MINUS_ONE,
    ONE,
    Add,
    Array,
    Call,
    Expr,
    Mul,
    Num,
    Pow,
    Ref,
    Sum,
    Where,
    add,
    factors_of,
    mul,
    total,
)
from derive.model.model import Definition, Model


class Calculus:
    """Lowered expressions have no grad, next, rate or defined function; they may use derived definitions."""

    def __init__(self, model: Model) -> None:
        self.model = model
        self.graph = Graph(model)
        self.lower = cache(self._lower)
        self.definition = cache(self._definition)
        self._fold = cache(self._folded)
        self._aliases = {
            f"∂{self.graph.label(root)}/∂{name}": alias for (root, name), alias in self.graph.aliases.items()
        }
        self._activations: dict[tuple[str, frozenset[str]], list[Definition]] = defaultdict(list)
        for name, written in model.definitions.items():
            if not written.is_function and self.graph.is_primal(written.body):
                definition = self.graph.definition(name)
                first = factors_of(definition.body)[0]
                if isinstance(first, Call) and first.args and _is_activation(definition.body):
                    self._activations[first.function, first.names].append(definition)

    def is_defined(self, name: str) -> bool:
        return self.graph.is_defined(name)

    def _lower(self, expr: Expr) -> Expr:
        plain = self.graph.plain(expr)
        return plain if self.graph.is_primal(expr) else self._fold(plain)

    def written_out(self, expr: Expr) -> Expr:
        """The same value in the author's names alone, in which a real variable can safely be given a value."""
        return self.graph.explicit(self.graph.plain(expr))

    def _definition(self, name: str) -> Definition:
        """A definition of the author's, or a derived one, with its body lowered."""
        plain = self.graph.definition(name)
        if name in self.model.definitions and self.graph.is_primal(self.model.definitions[name].body):
            return plain
        *scale, last = factors_of(plain.body)
        if isinstance(last, Ref) and last.name in self._aliases and self._aliases[last.name][1].name == name:
            return replace(
                plain, body=_scaled(mul(*scale), self._fold(self.graph.definition(last.name).at(last.subs)))
            )
        return replace(plain, body=self._fold(plain.body))

    def definitions_for(self, *lowered: Expr) -> list[Definition]:
        """The definitions that lowered expressions need, each after those that it uses."""
        found: dict[str, Definition] = {}

        def visit(expr: Expr) -> None:
            for node in expr.walk():
                if isinstance(node, Ref) and node.name not in found and self.is_defined(node.name):
                    visit(self.definition(node.name).body)
                    found[node.name] = self.definition(node.name)

        for expr in lowered:
            visit(expr)
        return list(found.values())

    def unfolded(self, expr: Expr, keep: frozenset[str] = frozenset()) -> Expr:
        """Lowered, with every definition put in except those in `keep`."""

        @cache
        def body(name: str) -> Array:
            return Array(self.definition(name).indices, rewrite(self.definition(name).body, rule))

        def rule(node: Expr) -> Expr:
            is_open = isinstance(node, Ref) and self.is_defined(node.name) and node.name not in keep
            return at(body(node.name), node.subs) if isinstance(node, Ref) and is_open else node

        return rewrite(self.lower(expr), rule)

    def _folded(self, expr: Expr) -> Expr:
        if isinstance(expr, Ref) and expr.name in self._aliases:
            scale, alias = self._aliases[expr.name]
            return Ref(alias.name, expr.subs) / scale
        node = self._with_activations(expr).map(self._fold)
        match node:
            case Mul(factors) if any(isinstance(factor, Mul) for factor in factors):
                return mul(*factors)
            case Add(terms) if node is not expr:
                return add(*terms)
            case Sum(indices, Mul((Num() as scale, *rest))):
                return scale * total(indices, mul(*rest))
            case Where(condition, Mul((Num() as scale, *rest)), Num(0) as zero):
                return scale * Where(condition, mul(*rest), zero)
        return node

    def _with_activations(self, expr: Expr) -> Expr:
        """Where a product repeats the body of `y = sigmoid(I)`, or of a softmax, write `y`."""
        if not isinstance(expr, Mul | Call):
            return expr
        factors, changed = [piece for factor in factors_of(expr) for piece in _split(factor)], False
        for factor in list(factors):
            for entry, wanted in self._candidates(factor):
                rest = list(factors)
                for part in wanted:
                    if (match := next((f for f in rest if same_up_to_renaming(f, part)), None)) is None:
                        break
                    rest[rest.index(match)] = entry if part is wanted[0] else ONE
                else:
                    factors, changed = rest, True
                    break
        return mul(*factors) if changed else expr

    def _candidates(self, factor: Expr) -> Iterator[tuple[Ref, tuple[Expr, ...]]]:
        if isinstance(factor, Call):
            subs = dict.fromkeys(
                s for n in factor.walk() if isinstance(n, Ref) for s in n.subs if s.free <= factor.free
            )
            for definition in self._activations.get((factor.function, factor.names), ()):
                for chosen in product(
                    *([s for s in subs if self.model.fits(s, axis)] for axis in definition.shape)
                ):
                    yield Ref(definition.name, chosen), factors_of(definition.at(chosen))


def _is_activation(body: Expr) -> bool:
    first, *rest = factors_of(body)
    is_softmax = len(rest) == 1 and isinstance(rest[0], Pow) and rest[0].exponent is MINUS_ONE
    return not rest or (is_softmax and isinstance(first, Call) and first.function == "exp")


def _split(factor: Expr) -> list[Expr]:
    match factor:
        case Pow(base, Num(-2)):
            return [Pow(base, MINUS_ONE)] * 2
    return [factor]


def _scaled(scale: Expr, expr: Expr) -> Expr:
    return add(*(scale * term for term in expr.terms)) if isinstance(expr, Add) else scale * expr


def calculus_of(model: Model) -> Calculus:
    """One for each model, so that derived definitions are shared."""
    return model.companion(Calculus)
