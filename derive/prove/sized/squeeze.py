"""Cauchy–Schwarz between given bounds: m <= <x, y>, |x|^2 <= a and |y|^2 <= b give m^2 <= a*b."""

from collections.abc import Iterator, Sequence

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.polynomial import combine
from derive.prove.reading import comparisons
from derive.prove.search import Search


def _bound(context: Context, total: e.Expr, side: str) -> e.Expr | None:
    """What a fact gives as `total < bound` or `total > bound`, or with equality."""
    algebra = context.algebra
    for fact in comparisons(context):
        for left, op, right in (
            (fact.left, fact.op, fact.right),
            (fact.right, e.MIRRORED[fact.op], fact.left),
        ):
            if op[0] in (side, "=") and algebra.normal(left) == algebra.normal(total):
                return right
    return None


def squeezed(search: Search, context: Context, facts: Sequence[s.Fact]) -> Iterator[s.Fact]:
    budget = search.at_effort(0).budget
    for fact in facts:
        match fact.formula:
            case e.Cmp("<=", e.Pow(inner, e.Num(2)), e.Mul((first, second))):
                floor = _bound(context, inner, ">")
            case _:
                continue
        if floor is None or context.algebra.signs(floor) not in ({1}, {0, 1}):
            continue
        ceiling = e.mul(*(_bound(context, norm, "<") or norm for norm in (first, second)))
        links = [e.Cmp("<=", floor**2, inner**2), e.Cmp("<=", first * second, ceiling)]
        proved = [s.Fact(link, proof) for link in links if (proof := combine(context, link, budget))]
        ends = e.Cmp("<=", floor**2, ceiling)
        if len(proved) == 2 and (proof := combine(context, ends, budget, [fact, *proved])):
            yield s.Fact(ends, proof)
