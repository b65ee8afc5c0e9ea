"""The sign that an expression shows as it is written, with the reasons that a reader needs."""

from collections.abc import Iterable
from functools import cache, reduce
from typing import NamedTuple

from derive.calculus.poly import UNIT, Monomial, Poly
from derive.calculus.signs import ANY, Signs, facts_about
from derive.calculus.simplify.surface import Surface
from derive.calculus.simplify.trees import size, worked_body
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.binding import readable
from derive.report.proofs.desk import Desk, is_small, operators_in

SQUARES = "squares are not negative"
_AT_A_GLANCE = 7  # the size of a bracket whose sign needs no working
_OPS = {signs: op for op, signs in e.SIGNS.items()}


class Signed(NamedTuple):
    signs: Signs
    reasons: tuple[e.Expr | str, ...] = ()  # facts as the context has them, bounds, and words


def _merged(parts: Iterable[Signed], is_product: bool) -> Signed:
    def both(a: Signed, b: Signed) -> Signed:
        products = frozenset(x * y for x in a.signs for y in b.signs)
        total = ANY if -1 in products else frozenset(x or y for x in a.signs for y in b.signs)
        return Signed(products if is_product else total, a.reasons + b.reasons)

    every = list(parts)
    zero = next((part for part in every if part.signs == {0}), None)
    return zero if zero and is_product else reduce(both, every)


def _varying(poly: Poly) -> set[Monomial]:
    return set(poly.terms) - {UNIT}


class SignReader:
    """With `is_strict` it also says why something is not 0. With `may_leap` a fact counts in any form."""

    def __init__(self, desk: Desk, context: Context, is_strict: bool, may_leap: bool = False) -> None:
        self.looked_up = cache(self._look_up)
        self.may_leap, self._surface = may_leap, Surface(context.algebra)
        self.desk, self.context, self.algebra, self.is_strict = desk, context, context.algebra, is_strict
        self.facts = [
            f for f in context.facts if isinstance(f, e.Cmp) and is_small(context, f.left - f.right)
        ]

    def _looks_like(self, expr: e.Expr, fact: e.Cmp) -> bool:
        left, right = self.desk.pretty(fact).children
        return _varying(self._surface.normal(expr)) == _varying(self._surface.normal(left - right))

    def of_line(self, expr: e.Expr) -> Signed:
        """A whole line counts as a known fact only if it looks like one."""
        found = self._by_form(expr)
        is_alike = any(self._looks_like(expr, fact) for fact in self._about(expr))
        is_plain = size(expr) <= _AT_A_GLANCE and expr.names.isdisjoint(self.desk.model.definitions)
        return self._better(found, expr) if is_alike or (is_plain and not operators_in(expr)) else found

    def of(self, expr: e.Expr) -> Signed:
        return self._better(self._by_form(expr), expr)

    def _better(self, found: Signed, expr: e.Expr) -> Signed:
        is_enough = not found.signs >= {-1, 1} and not (self.is_strict and 0 in found.signs)
        if is_enough or (known := self.looked_up(expr)).signs >= found.signs:
            return found
        return (
            known
            if known.signs <= found.signs
            else Signed(known.signs & found.signs, found.reasons + known.reasons)
        )

    def _by_form(self, expr: e.Expr) -> Signed:
        match expr:
            case e.Num():
                return Signed(self.algebra.signs(expr))
            case e.Add((a, b)) if dominant := self._dominated(a, b) or self._dominated(b, a):
                return dominant
            case e.Add(parts) | e.Mul(parts):
                return _merged(map(self.of, parts), isinstance(expr, e.Mul))
            case e.Pow(base, e.Num(k)) if k.denominator == 1 and k % 2:
                return self.of(base)
            case e.Pow(base, e.Num(k)) if k.denominator == 1:
                if self.is_strict and 0 not in (inner := self.looked_up(base)).signs:
                    return Signed(frozenset({1}), inner.reasons)
                return Signed(e.SIGNS[">="], (SQUARES,))
            case e.Sum():
                # The reasons are printed outside the sum, so its indices need names that can be printed.
                opened = readable(expr, self.algebra.reserved)
                return _merged([self.of(opened.children[-1])] * 2, False)
            case e.Where(_, then, otherwise):
                one, other = self.of(then), self.of(otherwise)
                return Signed(one.signs | other.signs, one.reasons + other.reasons)
        return Signed(ANY)

    def _dominated(self, large: e.Expr, small: e.Expr) -> Signed | None:
        """The sign of ±|u| + u·q, where each factor of q lies between -1 and 1."""
        *scale, last = e.factors_of(large)
        if not isinstance(last, e.Call) or last.function != "abs" or scale not in ([], [e.MINUS_ONE]):
            return None
        rest = list(e.factors_of(small))
        if last.args[0] not in rest:
            return None
        rest.remove(last.args[0])
        if not all(self.context.holds(e.And((e.compare(q, ">=", -1), e.compare(q, "<=", 1)))) for q in rest):
            return None
        bounds = [e.compare(e.call("abs", q), "<=", 1) for q in rest if not isinstance(q, e.Num)]
        return Signed(e.SIGNS["<=" if scale else ">="], (*bounds, "no number exceeds its absolute value"))

    def _about(self, expr: e.Expr) -> list[e.Cmp]:
        """The facts that differ from `expr` by no more than a factor and a constant."""
        if not is_small(self.context, expr) or not (varying := _varying(self.algebra.normal(expr))):
            return []
        return [fact for fact in self.facts if _varying(self.algebra.difference(fact)) == varying]

    def _look_up(self, expr: e.Expr) -> Signed:
        """From a fact, from a domain, or from what kind of function it is."""
        if not is_small(self.context, expr) or (signs := self.algebra.signs(expr)) not in _OPS:
            return Signed(ANY)
        facts, stated = self._about(expr), e.compare(expr, _OPS[signs])
        if needs_working := bool(operators_in(expr)) or any(isinstance(n, e.Where) for n in expr.walk()):
            facts = [fact for fact in facts if self.may_leap or self._looks_like(expr, fact)]
        for fact in facts:
            if self.algebra.changed().assuming(fact).signs(expr) == signs and not self._is_innate(
                expr, signs
            ):
                return Signed(signs, (fact, *self._bounds(expr, fact)))
        if needs_working:
            return Signed(signs, tuple(facts)) if facts else Signed(ANY)
        if isinstance(expr, e.Ref) and expr.name in self.desk.model.definitions and not facts:
            is_clear = self.of(worked_body(self.algebra.calculus, expr)).signs <= signs
            return Signed(signs, (stated,)) if is_clear else Signed(ANY)
        if facts or size(expr) <= _AT_A_GLANCE or not isinstance(expr, e.Add | e.Mul | e.Sum):
            return Signed(signs, (*facts, *self._bounds(expr)) or (stated,))
        return Signed(ANY)

    def _is_innate(self, expr: e.Expr, signs: Signs) -> bool:
        return not operators_in(expr) and size(expr) < 4 and self.algebra.changed().signs(expr) == signs

    def _bounds(self, expr: e.Expr, beside: e.Cmp | None = None) -> list[e.Expr]:
        """The bounds of its one atom that bear on the sign of `expr`."""
        poly = self.algebra.normal(expr)
        if len(poly.atoms) != 1 or (beside and beside.op != "!=") or poly.atoms[0] not in expr.walk():
            return []
        bounds = facts_about(self.algebra, poly.atoms[0])
        tight = [b for b in bounds if self.algebra.difference(b).primitive()[1] == poly.primitive()[1]]
        return [*(tight or bounds)]
