"""Inequalities of Jensen's and Gibbs' kind: put a tangent line under each term, and add up."""

from collections.abc import Iterator

from flint import fmpq

from derive.calculus.poly import UNIT, Monomial, Poly, monomial_expr
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.functions import FUNCTIONS
from derive.prove.doubt import seems_false
from derive.prove.reading import goal_poly, problem_atoms
from derive.prove.search import Search
from derive.prove.sized.termwise import arrangements
from derive.prove.sized.views import by_terms, new_indices, summands, varying_part


def _tangent(function: e.Expr, point: e.Expr) -> e.Expr | None:
    """The tangent to the function of `function`, at the argument of `point`, read at its own."""
    match function, point:
        case e.Call(name, (u,)), e.Call(other, (m,)) if name == other and (
            slope := FUNCTIONS[name].derivative
        ):
            return point + slope(m) * (u - m)
        case e.Pow(u, exponent), e.Pow(m, other_exponent) if exponent is other_exponent:
            return point + exponent * point * (u - m) / m
    return None


def _logs(poly: Poly) -> dict[Monomial, dict[e.Expr, fmpq]]:
    """By weight, the logarithms that it multiplies and their coefficients."""
    found: dict[Monomial, dict[e.Expr, fmpq]] = {}
    for monomial, coefficient in poly.ordered:
        logs = [(atom, k) for atom, k in monomial if isinstance(atom, e.Call) and atom.function == "log"]
        if len(logs) == 1 and logs[0][1] == 1:
            found.setdefault(monomial - set(logs), {})[logs[0][0].children[0]] = coefficient
    return found


def _gaps(context: Context, goal: e.Expr, index: e.Var) -> Iterator[tuple[e.Expr, e.Expr]]:
    """Candidates: a weight, and something that may have one sign for every index."""
    algebra, atoms = context.algebra, problem_atoms(context, goal)
    monomials, poly = summands(context, atoms, [index]), goal_poly(context, goal)
    outside = [a for a in atoms if isinstance(a, e.Call | e.Pow)]
    for monomial in monomials:
        for atom, exponent in sorted(monomial, key=lambda factor: factor[0].key):
            weight = monomial_expr(monomial - {(atom, exponent)})
            for point in _points(atom, outside, weight, index) if exponent == 1 else ():
                if line := _tangent(atom, point):
                    yield weight, atom - line
    for outer, summand in arrangements(context, goal, poly.expr):
        for weight, logs in _logs(algebra.normal(summand)).items() if outer == (index,) else ():
            share = varying_part(weight, outer)
            rest = _logs(poly - algebra.normal(e.Sum(outer, summand)))
            # Logarithms outside the sum go inside with the same weights, which add up to 1 or are a factor already.
            mass = next(iter(algebra.normal(e.Sum(outer, monomial_expr(share))).terms), UNIT)
            for joined in (
                {},
                *(rest[k] for k in dict.fromkeys([weight - share, (weight - share) | mass]) if k in rest),
            ):
                powers = {u: logs.get(u, 0) + joined.get(u, 0) for u in (*logs, *joined)}
                scale = min(abs(c) for c in logs.values())
                if all((c / scale).q == 1 for c in map(fmpq, powers.values())):
                    ratio = e.mul(*(u ** -int((fmpq(c) / scale).p) for u, c in powers.items()))
                    yield monomial_expr(share), ratio - 1 - e.call("log", ratio)


def _points(atom: e.Expr, outside: list[e.Expr], weight: e.Expr, index: e.Var) -> list[e.Expr]:
    """Values of the same function at a mean: those that occur, and the weighted mean of its own argument."""
    if not isinstance(atom, e.Call | e.Pow) or len(atom.children) != 1 + isinstance(atom, e.Pow):
        return []
    mean = e.Sum((index,), weight * atom.children[0]) / e.Sum((index,), weight)
    means = [e.Sum((index,), weight * atom.children[0]), mean]
    own = [atom.map(lambda child, m=m: m if child is atom.children[0] else child) for m in means]  # type: ignore[misc]
    return [*outside, *own] if any(type(a) is type(atom) and a.names & atom.names for a in outside) else []


def tangent_facts(search: Search, context: Context, goal: e.Expr) -> Iterator[s.Fact]:
    """Each is the sum, with weights that are not negative, of a proved bound on one term."""
    atoms = [atom for atom in problem_atoms(context, goal) if isinstance(atom, e.Sum)]
    curved = (
        a
        for a in atoms
        if any(isinstance(n, e.Call | e.Pow) and n.free & set(a.vars) for n in e.factors_of(a.body))
    )
    seen = set()
    for axis in dict.fromkeys(v.axis for atom in curved for v in atom.vars):
        indices = new_indices(context, [axis], goal)
        for weight, gap in _gaps(context, goal, indices[0]):
            if -1 in context.algebra.signs(weight) or (key := context.algebra.normal(weight * gap)) in seen:
                continue
            seen.add(key)
            for side in (gap, -gap):
                bound = e.compare(side, ">=")
                if seems_false(context, bound, search.budget):
                    continue
                if (
                    proof := search.deeper()
                    .shallow()
                    .within(0.2, lambda part, b=bound: part.prove(context, b))
                ):  # type: ignore[misc]
                    each = s.Have(bound, proof, s.EVIDENT)
                    yield s.Fact(
                        e.compare(e.Sum(indices, weight * side), ">="),
                        by_terms(indices, weight * side, ">=", each),
                    )
                    break
