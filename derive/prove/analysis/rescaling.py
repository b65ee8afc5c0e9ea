"""The same sign, asked of a simpler expression: a factor of the gap, or the gap over something positive."""

from collections.abc import Iterator
from fractions import Fraction

from derive.calculus.poly import UNITY, Poly
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.analysis.inequality import Inequality, having, product_of
from derive.prove.analysis.terms import is_polynomial, is_rational, leaves, values
from derive.prove.polynomial import combine


def _fraction(context: Context, poly: Poly) -> tuple[Poly, Poly]:
    return context.algebra.cleared(poly)


def by_factors(problem: Inequality) -> s.Step | None:
    """Each factor that holds a function has a sign, perhaps in cases on a factor that does not."""
    context, facts = problem.context, []
    top, _ = _fraction(context, problem.gap)
    factors = [(factor.expr, exponent) for factor, exponent in top.factors[1]]
    varying = [(f, k) for f, k in factors if leaves(f) and len(context.algebra.signs(f)) > 1]
    if sum(k for _, k in varying) < 2:
        return None
    if not problem.is_strict:
        varying = [(factor, k) for factor, k in varying if k % 2]
    changing = [factor for factor, k in varying if k % 2 and len(problem.samples.seen(factor)) > 1]
    if changing:
        simplest = min(changing, key=lambda factor: (not is_polynomial(factor), len(list(factor.walk()))))
        if not is_rational(simplest):
            return None
        return problem.by_cases([e.compare(simplest, op) for op in ("==", "<", ">")])
    for factor, _ in varying:
        seen = problem.samples.seen(factor)
        op = "!=" if len(seen) > 1 else ("<" if -1 in seen else ">") + "=" * (not problem.is_strict)
        if (proof := problem.prove(e.compare(factor, op))) is None:
            return None
        facts.append(s.Fact(e.compare(factor, op), proof))
    return combine(context, problem.goal, problem.search.deeper(0).budget, facts)


def divisors(problem: Inequality, x: e.Expr) -> Iterator[tuple[Poly, e.Expr]]:
    """Quotients of the gap that lose a function or a power when differentiated, each with its divisor."""
    algebra = problem.context.algebra
    yield problem.gap, e.ONE
    top, bottom = _fraction(problem.context, problem.gap)
    content, factors = top.factors
    kept = [(f, k) for f, k in factors if x in leaves(f.expr) and len(algebra.signs(f.expr)) > 1]
    core = algebra.product(*(algebra.power(f, k) for f, k in kept))
    rest = (
        e.mul(Poly.number(content).expr, *(f.expr**k for f, k in factors if (f, k) not in kept)) / bottom.expr
    )
    functions = [atom for atom in core.atoms if x in leaves(atom) and values(atom)]
    found = [UNITY]
    for atom in (*functions, x):
        parts = core.by_power(atom)
        if max(parts, default=0) == 1 and 0 in parts:
            found.append(parts[1])
            if getattr(atom, "function", "") == "exp":
                found.append(parts[0])
    growing = {atom for atom in functions if getattr(atom, "function", "") == "exp"}
    found += [Poly.monomial(f for f in monomial if f[0] in growing) for monomial, _ in core.ordered]
    for divisor in dict.fromkeys(d.primitive()[1] for d in found):
        if (divisor == UNITY or x in leaves(divisor.expr)) and len(
            seen := problem.samples.seen(divisor.expr * rest)
        ) == 1:
            sign = seen.pop()
            quotient = algebra.product(core, algebra.inverse(divisor)).scaled(sign)
            if quotient.primitive()[1] != problem.gap.primitive()[1]:
                yield _tidied(problem.context, core.scaled(sign), divisor), sign * divisor.expr * rest


def _tidied(context: Context, top: Poly, divisor: Poly) -> Poly:
    """top/divisor, with the coefficient of each function value cancelled as far as it goes."""
    algebra = context.algebra
    for atom in top.atoms:
        parts = top.by_power(atom)
        if 1 in parts and max(parts) == 1 and parts[1].primitive()[1] == divisor.primitive()[1]:
            scale = parts[1].primitive()[0] / divisor.primitive()[0]
            return Poly.atom(atom).scaled(scale) + algebra.product(
                parts.get(0, Poly({})), algebra.inverse(divisor)
            )
    return algebra.product(top, algebra.inverse(divisor))


def scaled_by(problem: Inequality, divisor: e.Expr) -> tuple[Context, list[s.Fact]] | None:
    """A context in which the divisor is positive, and each factor of it can be cancelled."""
    context, facts = problem.context, []
    bases = [f for f in e.factors_of(divisor) if isinstance(f, e.Add)]
    for base in (factor.expr for b in bases for factor, _ in context.algebra.normal(b).factors[1]):
        if context.algebra.signs(base) not in ({1}, {-1}):
            formula = e.compare(base, "<" if -1 in problem.samples.seen(base) else ">")
            if (proof := problem.search.within(0.3, lambda part: part.prove(context, formula))) is None:  # noqa: B023
                return None
            facts.append(s.Fact(formula, proof))
            context = context.assume(formula)
    positive = e.compare(divisor, ">")
    proof = problem.side_condition(positive, context)
    return proof and (context, [*facts, s.Fact(positive, proof)])


def from_quotient(problem: Inequality, signs: list[s.Fact], quotient: s.Fact) -> s.Step:
    """The gap is the quotient times the last of the signs."""
    terms = product_of(e.negate(problem.goal)), s.Product(((Fraction(1), e.ONE),), (quotient, signs[-1]))
    return having(signs[:-1], s.Combine(terms, ()))
