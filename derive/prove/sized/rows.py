"""The inequalities behind bounds by the row sums of a matrix. Each holds term by term, to be added up."""

from collections.abc import Iterator, Sequence

from derive.calculus.poly import Monomial, in_order, monomial_expr
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.lemmas import lemma_facts
from derive.prove.magnitudes import magnitude_bound
from derive.prove.polynomial import combine
from derive.prove.search import Search
from derive.prove.sized.gram import Pairing
from derive.prove.sized.termwise import arrangements
from derive.prove.sized.views import new_indices, quotient, summands, varying_part


def triangle_inequality(context: Context, goal: e.Expr, u: e.Expr) -> list[s.Fact]:
    """abs(u), where u holds a sum, is at most the sum of the absolute values."""
    for indices, summand in arrangements(context, goal, u):
        if len(indices) == 1:
            x = e.Array(indices, summand)
            if offset := context.algebra.normal(u - e.Sum(indices, summand)):
                return lemma_facts("triangle-with-offset", x=x, c=offset.expr)
            return lemma_facts("triangle", x=x)
    return []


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
    context: Context, fact: s.Fact, indices: Sequence[e.Var], monomials: Sequence[Monomial]
) -> Iterator[s.Fact]:
    """Where the fact is abs(u) <= c: m*u and -m*u are at most abs(m)*c."""
    if not (parts := magnitude_bound(fact.formula)):
        return
    u, _, limit = parts
    leads = filter(None, (varying_part(m, indices) for m, _ in context.algebra.normal(u).ordered))
    rests = (quotient(m, lead) for lead in leads for m in monomials)
    for factor in map(monomial_expr, dict.fromkeys(filter(None, rests))):
        if _is_measured(context, factor, monomials):
            premise = s.Have(fact.formula, fact.proof, s.EVIDENT)
            yield from lemma_facts("abs-product", premise, a=factor, u=u, c=limit)


def cross_terms(
    context: Context, indices: Sequence[e.Var], monomials: Sequence[Monomial]
) -> Iterator[s.Fact]:
    """2*w[i,j]*a[i]*b[j] and its negative are at most abs(w[i,j])*(a[i]^2 + b[j]^2)."""
    for monomial in monomials if len(indices) == 2 else ():
        first, second = (varying_part(monomial, [index]) for index in indices)
        weight, a, b = map(monomial_expr, (first & second, first - second, second - first))
        if e.ONE not in (a, b) and _is_measured(context, weight, monomials):
            yield from lemma_facts("abs-cross-term", a=a, b=b, c=weight)
