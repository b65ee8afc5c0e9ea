"""Inequalities of Jensen's and Gibbs' kind: put a tangent line under each term, and add up."""

from collections.abc import Iterator
from itertools import product

from derive.calculus.poly import in_order, monomial_expr
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.lemmas import instantiate
from derive.model import expr as e
from derive.model.binding import at
from derive.model.functions import FUNCTIONS
from derive.prove.doubt import seems_false
from derive.prove.reading import explicit, inner_nodes, positions, problem_atoms, written_nodes
from derive.prove.search import Search
from derive.prove.sized.views import by_terms, new_indices, summands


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


def _gaps(context: Context, goal: e.Expr, index: e.Var) -> Iterator[tuple[e.Expr, e.Expr]]:
    """Candidates: a weight, and something that may have one sign for every index."""
    atoms = problem_atoms(context, goal)
    monomials = summands(context, atoms, [index])
    outside = [a for a in atoms if isinstance(a, e.Call | e.Pow)]
    for monomial in monomials:
        for atom, exponent in sorted(monomial, key=lambda factor: factor[0].key):
            weight = monomial_expr(monomial - {(atom, exponent)})
            for point in _points(atom, outside, weight, index) if exponent == 1 else ():
                if line := _tangent(atom, point):
                    yield weight, atom - line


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


def _is_log(node: e.Expr) -> bool:
    return isinstance(node, e.Call) and node.function == "log"


def log_sum_facts(context: Context, goal: e.Expr) -> Iterator[s.Fact]:
    """Instances of the log-sum inequality, of which Gibbs' and the convexity of log-sum-exp are cases."""
    algebra, atoms = context.algebra, problem_atoms(context, goal)
    logs = [node for atom in atoms for node in atom.walk() if _is_log(node)]
    sums = list(dict.fromkeys(n for n in inner_nodes(atoms) if isinstance(n, e.Sum))) if logs else []
    for axis in dict.fromkeys(v.axis for node in sums for v in node.vars):
        (i,) = indices = new_indices(context, [axis], goal)
        monomials = summands(context, sums, indices)
        inside = [atom.children[0] for m in monomials for atom, _ in in_order(m) if _is_log(atom)]
        plain = [monomial_expr(m) for m in monomials if not any(_is_log(atom) for atom, _ in m)]
        logged = [log.children[0] for log in logs if log in atoms]
        whole = [
            explicit(context, at(n, indices))
            for n in written_nodes(context, goal)
            if isinstance(n, e.Sum)
            and [v.axis for v in n.vars] == [axis]
            and algebra.normal(n).expr in logged
        ]
        candidates = {algebra.normal(v): v for v in (*plain, *inside, *whole, e.ONE)}.values()
        positive = [v for v in candidates if algebra.signs(v) == {1}]
        for x in (x for x in positive if algebra.normal(e.Sum(indices, x)).expr in logged):
            for sub in positions(context, goal).get(axis, ()):
                arguments = (("x", e.Array(indices, x)),)
                general = instantiate("log-of-a-term", dict(arguments))[1]
                assert isinstance(general, e.Forall) and isinstance(special := at(general, [sub]), e.Cmp)
                yield s.Fact(
                    special, s.Instance(general, (sub,), s.Lemma("log-of-a-term", arguments, s.EVIDENT))
                )
        for x, p in product(positive, (v for v in candidates if -1 not in algebra.signs(v))):
            gap = algebra.normal(e.Sum((i,), p * (e.call("log", x) - e.call("log", p))))
            shared = [atom in atoms for atom in gap.atoms if isinstance(atom, e.Sum)]
            is_logged = algebra.normal(e.Sum(indices, x)).expr in logged
            if shared and (all(shared) or (is_logged and algebra.normal(e.Sum(indices, p)).expr in logged)):
                both = (("x", e.Array(indices, x)), ("p", e.Array(indices, p)))
                conclusion = instantiate("log-sum", dict(both))[1]
                assert isinstance(conclusion, e.Cmp)
                yield s.Fact(conclusion, s.Lemma("log-sum", both, s.EVIDENT))
