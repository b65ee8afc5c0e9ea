"""Expressions as elementary functions of leaves: entries, sums and whatever else has no formula."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cache, lru_cache

from derive.calculus.poly import Poly
from derive.calculus.relations import is_inverse
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.functions import FUNCTIONS
from derive.prove.atoms import evident_bounds


def is_leaf(expr: e.Expr) -> bool:
    if isinstance(expr, e.Where):
        return not isinstance(expr.condition, e.Cmp)
    if isinstance(expr, e.Integral):
        (s,) = expr.integrand.vars
        return any(s in leaf.free and leaf is not s for leaf in leaves(expr.integrand.body))
    return not isinstance(expr, e.Num | e.Add | e.Mul | e.Pow | e.Call | e.Cmp)


def nodes(*roots: e.Expr) -> Iterator[e.Expr]:
    """Each node once, parents first, without entering a leaf or an integrand."""
    seen, stack = set(), list(reversed(roots))
    while stack:
        if (node := stack.pop()) not in seen:
            seen.add(node)
            yield node
            if not is_leaf(node):
                stack += reversed(node.children[isinstance(node, e.Integral) :])


@lru_cache(maxsize=1 << 14)
def leaves(expr: e.Expr) -> tuple[e.Expr, ...]:
    if is_leaf(expr):
        return (expr,)
    if isinstance(expr, e.Integral):
        inside = [leaf for leaf in leaves(expr.integrand.body) if leaf not in expr.integrand.vars]
        return tuple(dict.fromkeys([*leaves(expr.lower), *leaves(expr.upper), *inside]))
    return tuple(dict.fromkeys(leaf for child in expr.children for leaf in leaves(child)))


def is_value(node: e.Expr) -> bool:
    """Whether a node is the value of a function that is not rational."""
    if isinstance(node, e.Pow):
        return not isinstance(node.exponent, e.Num) or node.exponent.value.denominator > 1
    return isinstance(node, e.Call | e.Integral)


def values(*exprs: e.Expr) -> list[e.Expr]:
    return [node for node in nodes(*exprs) if is_value(node)]


def function_of(node: e.Expr) -> str:
    return node.function if isinstance(node, e.Call) else ""


def unsigned_factors(context: Context, poly: Poly) -> list[tuple[Poly, int]]:
    """Those of the numerator, with their powers, that vary and have no strict sign by the sign rules."""
    algebra = context.algebra
    top = algebra.cleared(poly)[0]
    return (
        [(f, k) for f, k in top.factors[1] if leaves(f.expr) and len(algebra.signs(f.expr)) > 1]
        if top
        else []
    )


def has_kink(node: e.Expr) -> bool:
    return isinstance(node, e.Where) or (isinstance(node, e.Call) and bool(FUNCTIONS[node.function].pieces))


def is_rational(expr: e.Expr) -> bool:
    """In its leaves: constants such as pi are allowed."""
    return not any((is_value(node) or has_kink(node)) and leaves(node) for node in nodes(expr))


def is_polynomial(expr: e.Expr) -> bool:
    return is_rational(expr) and not any(map(is_inverse, nodes(expr)))


def opened(context: Context, expr: e.Expr) -> e.Expr:
    """As it is written, which suits intervals, but with canonical leaves and no kink that is settled."""
    algebra = context.algebra

    @cache
    def visit(node: e.Expr) -> e.Expr:
        is_closed = is_leaf(node) or has_kink(node) or isinstance(node, e.Integral)
        return algebra.normal(node).expr if is_closed else node.map(visit)

    return visit(algebra.calculus.unfolded(expr, algebra.keep))


def gap_of(formula: e.Cmp) -> e.Expr:
    """The larger side minus the smaller one."""
    return formula.right - formula.left if "<" in formula.op else formula.left - formula.right


def opened_comparison(context: Context, formula: e.Cmp) -> e.Cmp:
    return e.Cmp(formula.op, opened(context, formula.left), opened(context, formula.right))


def related(context: Context, start: Sequence[e.Expr]) -> list[e.Cmp]:
    """The facts and bounds, opened, that a chain of shared leaves links to some opened expressions."""
    comparisons = [fact for fact in context.facts if isinstance(fact, e.Cmp)]
    telling = (
        f for f in comparisons if f.op != "==" or not context.algebra.vanishes(context.algebra.difference(f))
    )
    facts = [opened_comparison(context, fact) for fact in telling]
    reached, found = list(dict.fromkeys(leaf for expr in start for leaf in leaves(expr))), []
    for leaf in reached:
        bounds = [opened_comparison(context, bound) for bound in evident_bounds(context.algebra, leaf)]
        for fact in (*(fact for fact in facts if leaf in leaves(fact)), *bounds):
            found.append(fact)
            reached += [other for other in leaves(fact) if other not in reached]
    return list(dict.fromkeys(found))


def only(context: Context, facts: Sequence[e.Expr]) -> Context:
    """For a search among fewer facts. The canonical form stays, so the proof holds in the whole context."""
    return replace(context, facts=tuple(facts))


def pruned(context: Context) -> Context:
    """Without the facts, mostly on where things are defined, that the signs of their factors give."""
    algebra = context.algebra

    def is_implied(fact: e.Expr) -> bool:
        if not isinstance(fact, e.Cmp) or fact.right is not e.ZERO or fact.op == "==":
            return False
        if fact.op == "!=":
            return algebra.signs(fact.left) in ({1}, {-1})
        if isinstance(fact.left, e.Mul):
            factors = [f.children[0] if is_inverse(f) else f for f in fact.left.factors if leaves(f)]
            return len(factors) > 1 and all(len(algebra.signs(factor)) == 1 for factor in factors)
        return isinstance(fact.left, e.Add) and algebra.signs(fact.left, False) <= e.SIGNS[fact.op]

    return only(context, [fact for fact in context.facts if not is_implied(fact)])
