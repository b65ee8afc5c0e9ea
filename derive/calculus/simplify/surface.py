"""An algebra that sees only what stands on the page: every name, function value and derivative is an atom."""

from dataclasses import replace
from functools import cache

from derive.calculus.algebra import Algebra
from derive.calculus.graph import OPERATORS
from derive.calculus.poly import Poly
from derive.calculus.simplify.trees import MAX_TERMS, terms_when_expanded
from derive.model import expr as e
from derive.model.binding import at, readable, rewrite
from derive.model.errors import TooLarge
from derive.model.model import Model

# What the canonical form uses of a symbol's domain, and the value that says nothing.
QUALITIES = {"zero_diagonal": False, "symmetric": False, "values": ()}


def is_delta(model: Model, condition: e.Expr) -> bool:
    """Whether a condition only compares positions."""
    if isinstance(condition, e.And):
        return all(is_delta(model, part) for part in condition.parts)
    return (
        isinstance(condition, e.Cmp)
        and condition.op in ("==", "!=")
        and all(isinstance(side, e.Num) or model.axis_of(side) for side in condition.children)
    )


def _sorted(node: e.Expr) -> e.Expr:
    if isinstance(node, e.Add | e.Mul):
        return type(node)(tuple(sorted(node.children, key=lambda part: part.key)))
    return node


class Surface:
    """It uses only the `qualities` of the symbols, and asks `deep` which denominators are not 0."""

    def __init__(self, deep: Algebra, qualities: frozenset[str] = frozenset(QUALITIES)) -> None:
        self.deep, self.model, self.qualities = deep, deep.model, qualities
        dropped = {quality: nothing for quality, nothing in QUALITIES.items() if quality not in qualities}
        symbols = {
            name: replace(symbol, domain=replace(symbol.domain, **dropped))  # type: ignore[arg-type]
            for name, symbol in self.model.symbols.items()
        }
        self.algebra = Algebra(Model(self.model.name, symbols, {}), deep.least, deep.sizes)
        self.hidden = cache(self._hidden)
        self.revealed = cache(self._revealed)
        self._patterns: dict[str, e.Array] = {}

    def normal(self, expr: e.Expr) -> Poly:
        """Raises TooLarge."""
        hidden = self.hidden(expr)
        if terms_when_expanded(hidden, self.algebra) > MAX_TERMS:
            raise TooLarge("too many terms to print")
        return self.algebra.normal(hidden)

    def agree(self, a: e.Expr, b: e.Expr) -> bool:
        """Whether school algebra turns one into the other."""
        try:
            difference = self.normal(a - b)
            return self.algebra.vanishes(difference)
        except TooLarge:
            return False

    def _revealed(self, expr: e.Expr) -> e.Expr:
        def rule(node: e.Expr) -> e.Expr:
            is_hidden = isinstance(node, e.Ref) and node.name in self._patterns
            return at(self._patterns[node.name], node.subs) if isinstance(node, e.Ref) and is_hidden else node

        return rewrite(expr, rule)

    def _hidden(self, node: e.Expr) -> e.Expr:
        match node:
            case e.Where(condition, then, otherwise) if is_delta(self.model, condition):
                return e.Where(condition, self.hidden(then), self.hidden(otherwise))
            case e.Pow(base, e.Num(exponent)) if exponent.denominator == 1:
                if exponent < 0 and 0 not in self.deep.signs(base):
                    self.algebra = self.algebra.assuming(e.compare(self.hidden(base), "!="))
            case e.Where() | e.Call() | e.Apply() | e.Pow() | e.Integral():
                return self._atom(node)
        return self._atom(node) if isinstance(node, OPERATORS) else node.map(self.hidden)

    def _atom(self, node: e.Expr) -> e.Ref:
        """A name for the node's pattern, with the node's own subscripts, so that sums can still move them."""
        subs: list[e.Expr] = []
        blanks: list[e.Var] = []

        def blank(sub: e.Expr) -> e.Expr:
            if not sub.free <= node.free:
                return sub
            subs.append(sub)
            blanks.append(e.Var(f"@{len(subs)}", e.REAL))
            return blanks[-1]

        def visit(part: e.Expr) -> e.Expr:
            if isinstance(part, e.Ref | e.Slot) and part.subs:
                return part.map(blank)
            if isinstance(part, e.Var) or self.model.axis_of(part):
                return blank(part)
            return part.map(visit)

        pattern = visit(readable(node))
        name = f"@{rewrite(pattern, _sorted).key}"
        self._patterns.setdefault(name, e.Array(tuple(blanks), pattern))
        return e.Ref(name, tuple(subs))
