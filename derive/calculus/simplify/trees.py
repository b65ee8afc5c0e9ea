"""Measures of an expression, and rewrites that keep its order."""

from collections import Counter
from collections.abc import Callable, Collection
from functools import cache, lru_cache
from math import comb, prod

from derive.calculus.algebra import Algebra
from derive.calculus.calculus import Calculus
from derive.calculus.sums import is_written_out
from derive.model import expr as e
from derive.model.errors import TooLarge

# Limits count terms, not seconds, so that every machine prints the same text.
MAX_TERMS = 3_000
MAX_SIZE = 20_000


@lru_cache(maxsize=1 << 16)
def size(expr: e.Expr) -> int:
    """Roughly the number of symbols that a reader meets."""
    match expr:
        case e.Num(value):
            return int(value != -1)
        case e.Ref() | e.Var() | e.Change(e.Ref()) | e.Next(e.Ref()):
            return 2
        case e.Pow(base, e.Num(value)):
            return size(base) + (value != -1)
        case e.Mul(factors):
            is_negated_bracket = (
                len(factors) == 2 and factors[0] is e.MINUS_ONE and isinstance(factors[1], e.Add)
            )
            return sum(map(size, factors)) + is_negated_bracket
        case e.Add(terms):
            return sum(map(size, terms)) + len(terms) - 1
        case e.Binder(_, body):
            return size(body) + 2 * isinstance(expr, e.Sum)
    return 2 + sum(map(size, expr.children))


def terms_when_expanded(expr: e.Expr, algebra: Algebra, unfold: bool = False) -> int:
    """An upper bound, found without expanding. With `unfold`, as the algebra itself would read each name."""
    calculus = algebra.calculus

    @cache
    def count(node: e.Expr) -> int:
        match node:
            case e.Num() | e.Var() | e.Ref() if not unfold:
                return 1
            case e.Add(terms):
                found = sum(map(count, terms))
            case e.Mul(factors):
                found = prod(map(count, factors))
            case e.Pow(base, e.Num(k)) if k.denominator == 1 and k > 0:
                found = comb(count(base) + min(int(k), 50) - 1, min(int(k), 50))
            case e.Sum(indices, body):
                lengths = (algebra.length(v.axis) or 1 for v in indices if is_written_out(algebra, v.axis))
                found = count(body) * prod(lengths)
            case e.Ref(name) if unfold and calculus.is_defined(name) and name not in algebra.keep:
                found = count(calculus.definition(name).body)
            case e.Where() | e.Cmp() if unfold:
                found = sum(map(count, node.children))
            case _:
                found = 1 if all(count(child) <= MAX_TERMS for child in node.children) else MAX_TERMS + 1
        return min(found, MAX_TERMS + 1)

    return count(calculus.lower(expr) if unfold else expr)


def are_equal(algebra: Algebra, a: e.Expr, b: e.Expr) -> bool:
    """Whether the algebra confirms that two numbers are equal."""
    if a is b:
        return True
    try:
        return algebra.vanishes(algebra.normal(a) - algebra.normal(b))
    except TooLarge:
        return False


@lru_cache(maxsize=1 << 16)
def tidy(expr: e.Expr) -> e.Expr:
    """Fold numbers and signs, flatten, write a repeated factor as a power, and put sums last."""
    return _tidied(expr.map(tidy))


def _tidied(node: e.Expr) -> e.Expr:
    match node:
        case e.Add(terms):
            return e.add(*terms)
        case e.Mul(factors):
            counts = Counter(sorted(e.factors_of(e.mul(*factors)), key=lambda f: isinstance(f, e.Sum)))
            product = e.mul(*(e.power(factor, count) for factor, count in counts.items()))
            # The author's decimals stay, unless there are numbers to fold.
            numbers = [factor for factor in factors if isinstance(factor, e.Num)]
            is_plain = len(e.factors_of(product)) == len(factors) and len(numbers) == 1
            return node if is_plain and isinstance(numbers[0], e.DecimalNum) else product
        case e.Pow(e.Num(value), e.Num(k)) if value and k.denominator == 1 and abs(k) < 9:
            return e.lift(value ** int(k))
        case e.Pow(e.Num(0), e.Num(k)) if k > 0:
            return e.ZERO
        case e.Pow(e.Pow(base, e.Num(j)), e.Num(k)) if j.denominator == k.denominator == 1 and k > 0:
            return e.power(base, j * k)
        case e.Pow(base, exponent):
            return e.power(base, exponent)
        case e.Sum(indices, body):
            return summed(indices, body)
        case e.Where(e.Cmp("==", a, b), then) if a is b:
            return then
        case e.Where(e.Cmp("==", e.Num(a), e.Num(b)), _, otherwise) if a != b:
            return otherwise
        case e.Where(condition, then, otherwise):
            return e.where(condition, then, otherwise)
    return node


def summed(indices: tuple[e.Var, ...], body: e.Expr) -> e.Expr:
    """With the factors that do not depend on the indices outside."""
    outside = [factor for factor in e.factors_of(body) if factor.free.isdisjoint(indices)]
    inside = [factor for factor in e.factors_of(body) if factor not in outside]
    return e.mul(
        *outside, *([e.Sum(indices, e.mul(*inside))] if inside else (e.size_of(v.axis) for v in indices))
    )


def body_of(calculus: Calculus, entry: e.Ref) -> e.Expr:
    """What an entry of a definition stands for, with its derivatives taken."""
    return calculus.definition(entry.name).at(entry.subs)


def worked_body(calculus: Calculus, entry: e.Ref) -> e.Expr:
    """The same in the author's names alone."""
    return tidy(calculus.graph.explicit(body_of(calculus, entry)))


def unfolding(expr: e.Expr, names: Collection[str], body: Callable[[e.Ref], e.Expr]) -> e.Expr:
    """With these definitions put in, wherever they come up."""

    @cache
    def visit(node: e.Expr) -> e.Expr:
        if isinstance(node, e.Grad | e.Next | e.Change | e.Rate):
            return node
        return visit(body(node)) if isinstance(node, e.Ref) and node.name in names else node.map(visit)

    return visit(expr)
