"""The inequalities behind bounds by the row sums of a matrix. Each holds term by term, to be added up."""

from collections.abc import Iterator, Sequence

from derive.calculus.poly import Monomial, in_order, monomial_expr
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.magnitudes import linear_bounds, magnitude_bound, within_magnitude
from derive.prove.polynomial import combine
from derive.prove.search import Search
from derive.prove.sized.gram import Pairing
from derive.prove.sized.termwise import arrangements
from derive.prove.sized.views import by_terms, new_indices, quotient, summands, varying_part


def triangle_inequality(search: Search, context: Context, goal: e.Expr, u: e.Expr) -> Iterator[s.Fact]:
    """abs(b + sum(f)) <= abs(b) + sum(abs(f))"""
    if not (arrangement := next(arrangements(context, goal, u), None)):
        return
    indices, summand = arrangement
    rest = context.algebra.normal(u - e.Sum(indices, summand)).expr
    facts = within_magnitude(rest)
    for each in within_magnitude(summand):
        gap = each.formula.left - each.formula.right
        facts.append(s.Fact(e.compare(e.Sum(indices, gap), ">="), by_terms(indices, gap, ">=", each.proof)))
    bound = e.Cmp("<=", e.call("abs", u), e.call("abs", rest) + e.Sum(indices, e.call("abs", summand)))
    cases, budget = e.Or((e.compare(u, ">="), e.compare(u, "<"))), search.at_effort(0).budget
    above, below = (combine(context.assume(case), bound, budget, facts) for case in cases.parts)
    if above and below:
        yield s.Fact(bound, s.Cases(cases, s.EVIDENT, (above, below)))


def squares_of_means(
    search: Search, context: Context, goal: e.Expr, total: s.Fact, monomials: Sequence[Monomial]
) -> Iterator[s.Fact]:
    """Where `total` says that weights p add up to at most c: sum(p*v)^2 <= c*sum(p*v^2)."""
    match total.formula:
        case e.Cmp("==" | "<=" | "<", e.Sum((index,)) as weights, limit):
            both = new_indices(context, [index.axis] * 2, goal, total.formula)
        case _:
            return
    own = summands(context, context.algebra.normal(weights).atoms, both[:1])
    if len(own) != 1 or -1 in context.algebra.signs(monomial_expr(own[0])):
        return
    pairing = Pairing(both[:1], both[1:], monomial_expr(own[0]))
    squared = [atom for m in monomials for atom, power in in_order(m) if power == 2]
    rests = (quotient(m, own[0]) for m in summands(context, squared, pairing.indices))
    for vector in map(monomial_expr, filter(None, rests)):
        bound = e.Cmp("<=", pairing.of(e.ONE, vector) ** 2, limit * pairing.of(vector, vector))
        facts = [total, pairing.cauchy_schwarz(e.ONE, vector), pairing.square(vector)]
        if proof := combine(context, bound, search.at_effort(0).budget, facts):
            yield s.Fact(bound, proof)


def _is_measured(context: Context, factor: e.Expr, monomials: Sequence[Monomial]) -> bool:
    """Whether a factor may have either sign, and its absolute value is among the summands."""
    present = {atom for monomial in monomials for atom, _ in monomial}
    size = context.algebra.normal(e.call("abs", factor))
    return context.algebra.signs(factor) >= {-1, 1} and present.issuperset(size.atoms)


def products_with_bounded(
    search: Search, context: Context, fact: s.Fact, indices: Sequence[e.Var], monomials: Sequence[Monomial]
) -> Iterator[s.Fact]:
    """Where the fact is abs(u) <= c: m*u and -m*u are at most abs(m)*c."""
    if not (parts := magnitude_bound(fact.formula)):
        return
    u, _, limit = parts
    leads = filter(None, (varying_part(m, indices) for m, _ in context.algebra.normal(u).ordered))
    rests = (quotient(m, lead) for lead in leads for m in monomials)
    for factor in map(monomial_expr, dict.fromkeys(filter(None, rests))):
        for side in (factor * u, -factor * u) if _is_measured(context, factor, monomials) else ():
            bound = e.Cmp("<=", side, e.call("abs", factor) * limit)
            facts = [*linear_bounds(fact), *within_magnitude(factor)]
            if proof := combine(context, bound, search.at_effort(0).budget, facts):
                yield s.Fact(bound, proof)


def cross_terms(
    search: Search, context: Context, indices: Sequence[e.Var], monomials: Sequence[Monomial]
) -> Iterator[s.Fact]:
    """2*w[i,j]*a[i]*b[j] and its negative are at most abs(w[i,j])*(a[i]^2 + b[j]^2)."""
    for monomial in monomials if len(indices) == 2 else ():
        first, second = (varying_part(monomial, [index]) for index in indices)
        weight, a, b = map(monomial_expr, (first & second, first - second, second - first))
        if e.ONE in (a, b) or not _is_measured(context, weight, monomials):
            continue
        for side in (2 * weight * a * b, -2 * weight * a * b):
            bound = e.Cmp("<=", side, e.call("abs", weight) * (a**2 + b**2))
            if proof := search.deeper(0).shallow().prove(context, bound):
                yield s.Fact(bound, proof)
