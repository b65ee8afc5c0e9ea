"""The same sign, asked of a simpler expression: a factor of the gap, or the gap over something positive."""

from collections.abc import Callable, Iterator

from derive.calculus.poly import NOTHING, UNITY, Poly
from derive.calculus.relations import is_inverse
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.analysis.inequality import Inequality, having, is_accepted, product_of
from derive.prove.analysis.places import zeros
from derive.prove.analysis.terms import (
    function_of,
    is_polynomial,
    is_rational,
    leaves,
    unsigned_factors,
    values,
)
from derive.prove.polynomial import combine


def _where_sign_changes(problem: Inequality, factor: e.Expr) -> s.Step | None:
    """In cases on the factor, or on the side of its zero that a leaf is on."""
    sides = ((x, a) for x in leaves(factor) for a in zeros(problem, factor, x))
    for left, right in [(factor, e.ZERO)] if is_rational(factor) else sides:
        if len(problem.samples.seen(left - right)) > 1:
            return problem.by_cases([e.compare(left, op, right) for op in ("==", "<", ">")])
    return None


def by_denominators(problem: Inequality) -> s.Step | None:
    """Find the sign of a denominator that has none by the sign rules."""
    context = problem.context
    for base in (atom.children[0] for atom in problem.gap.atoms if is_inverse(atom)):
        if context.algebra.signs(base) not in ({1}, {-1}):
            if len(seen := problem.samples.seen(base)) > 1:
                return _where_sign_changes(problem, base)
            sign = e.compare(base, "<" if -1 in seen else ">")
            if proof := problem.prove(sign):
                rest = problem.search.prove(context.assume(sign), problem.goal)
                return rest and s.Have(sign, proof, rest)
    return None


def by_factors(problem: Inequality, even_alone: bool = False, in_cases: bool = True) -> s.Step | None:
    """Each factor has a sign, perhaps in cases. One factor alone is worth it if it has fewer leaves."""
    context, facts = problem.context, []
    factors = [(factor.expr, k) for factor, k in unsigned_factors(context, problem.gap)]
    is_alone = sum(k for _, k in factors) == 1 and len(leaves(factors[0][0])) == len(problem.variables)
    if is_alone != even_alone or not factors:
        return None
    if is_alone and not any(is_inverse(atom) and leaves(atom) for atom in problem.gap.atoms):
        return None
    factors = [(factor, k) for factor, k in factors if k % 2 or problem.is_strict]
    if changing := [factor for factor, k in factors if k % 2 and len(problem.samples.seen(factor)) > 1]:
        simplest = min(changing, key=lambda factor: (not is_polynomial(factor), len(list(factor.walk()))))
        return _where_sign_changes(problem, simplest) if in_cases else None
    for factor, _ in factors:
        seen = problem.samples.seen(factor)
        op = "!=" if len(seen) > 1 else ("<" if -1 in seen else ">") + "=" * (not problem.is_strict)
        if (proof := problem.prove(e.compare(factor, op))) is None:
            return None
        facts.append(s.Fact(e.compare(factor, op), proof))
    return combine(context, problem.goal, problem.search.deeper(0).budget, facts)


def quotients(problem: Inequality, x: e.Expr) -> Iterator[tuple[Poly, e.Expr]]:
    """Quotients of the gap that lose a function or a power when differentiated, each with its divisor."""
    algebra = problem.context.algebra
    yield problem.gap, e.ONE
    top, bottom = algebra.cleared(problem.gap)
    content, factors = top.factors
    kept = [(f, k) for f, k in factors if x in leaves(f.expr) and len(algebra.signs(f.expr)) > 1]
    core = algebra.product(*(algebra.power(f, k) for f, k in kept))
    rest = (
        e.mul(Poly.number(content).expr, *(f.expr**k for f, k in factors if (f, k) not in kept)) / bottom.expr
    )
    functions = [atom for atom in core.atoms if x in leaves(atom) and values(atom)]
    growing, found = {atom for atom in functions if function_of(atom) == "exp"}, [UNITY]
    for atom in (*functions, x):
        if (parts := core.by_power(atom)).keys() == {0, 1}:
            found += [parts[1], parts[0]] if atom in growing else [parts[1]]
    found += [Poly.monomial(f for f in monomial if f[0] in growing) for monomial, _ in core.ordered]
    for divisor in dict.fromkeys(d.primitive()[1] for d in found):
        if (divisor == UNITY or x in leaves(divisor.expr)) and len(
            seen := problem.samples.seen(divisor.expr * rest)
        ) == 1:
            sign = seen.pop()
            quotient = _divided(problem.context, core.scaled(sign), divisor)
            if not algebra.vanishes(quotient.primitive()[1] - problem.gap.primitive()[1]):
                yield quotient, sign * divisor.expr * rest


def _divided(context: Context, top: Poly, divisor: Poly) -> Poly:
    """With the divisor cancelled where it is the coefficient of an atom."""
    inverse = context.algebra.inverse(divisor)
    for atom in top.atoms:
        parts = top.by_power(atom)
        if max(parts) == 1 and parts[1].primitive()[1] == divisor:
            alone = Poly.atom(atom).scaled(parts[1].primitive()[0])
            return alone + context.algebra.product(parts.get(0, NOTHING), inverse)
    return context.algebra.product(top, inverse)


def by_quotient(
    problem: Inequality, quotient: e.Cmp, divisor: e.Expr, tactic: Callable[[Inequality], s.Step | None]
) -> s.Step | None:
    """The gap is the quotient's times the divisor, each of whose factors needs a sign."""
    context, signs = problem.context, []
    bases = (f for f in e.factors_of(divisor) if not isinstance(f, e.Num) and not is_inverse(f))
    for base in (factor.expr for b in bases for factor, _ in context.algebra.normal(b).factors[1]):
        if context.algebra.signs(base) not in ({1}, {-1}):
            sign = e.compare(base, "<" if -1 in problem.samples.seen(base) else ">")
            if (proof := problem.within(0.3, lambda part, goal=sign: part.prove(goal))) is None:  # type: ignore[misc]
                return None
            signs.append(s.Fact(sign, proof))
            context = context.assume(sign)
    if (positive := problem.side_condition(e.compare(divisor, ">"), context)) is None:
        return None

    def product(proof: s.Step) -> s.Step:
        facts = s.Fact(quotient, proof), s.Fact(e.compare(divisor, ">"), positive)
        return s.Combine((product_of(e.negate(problem.goal)), product_of(*facts)), ())

    if not is_accepted(context, problem.goal, product(s.EVIDENT)):
        return None
    proof = tactic(Inequality(problem.search, context, quotient))
    return proof and having(signs, product(proof))
