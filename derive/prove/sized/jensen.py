"""Inequalities of Jensen's and Gibbs' kind: put a tangent line under each term, and add up."""

from collections.abc import Callable, Iterator
from itertools import product

from derive.calculus.partial import partial
from derive.calculus.poly import in_order, monomial_expr
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.lemmas import instantiate
from derive.model import expr as e
from derive.model.binding import at, substitute
from derive.model.functions import FUNCTIONS
from derive.prove.doubt import seems_false
from derive.prove.lemmas import lemma_facts
from derive.prove.reading import explicit, inner_nodes, positions, problem_atoms, written_nodes
from derive.prove.search import Search
from derive.prove.sized.views import by_terms, new_indices, summands


def _curve(atom: e.Expr, exponent: int) -> tuple[Callable[[e.Expr], e.Expr], e.Expr] | None:
    """A factor of a summand as a function of one argument, and that argument."""
    match atom:
        case _ if exponent > 2:
            return lambda u: u**exponent, atom
        case e.Call(name, (u,)) if exponent == 1 and not FUNCTIONS[name].pieces:
            return lambda u: e.call(name, u), u
        case e.Pow(e.Call("exp", (u,)), e.Num(-1)) if exponent == 1:
            return lambda u: e.call("exp", -u), u
        case e.Pow(u, e.Num() as power) if exponent == 1:
            return lambda u: u**power, u
    return None


def _gaps(context: Context, goal: e.Expr, index: e.Var) -> Iterator[tuple[e.Expr, e.Expr]]:
    """A weight, and a function minus its tangent at a mean, wherever the function of that mean occurs."""
    atoms, t = problem_atoms(context, goal), e.Var("#t", e.REAL)
    for monomial in summands(context, atoms, [index]):
        for atom, exponent in in_order(monomial):
            if index not in atom.free or not (curve := _curve(atom, exponent)):
                continue
            (function, u), weight = curve, monomial_expr(monomial - {(atom, exponent)})
            weighted = e.Sum((index,), weight * u)
            alike = (other[1] for a in atoms if (other := _curve(a, 1)) and other[0](t) is function(t))
            means = (weighted, weighted / e.Sum((index,), weight))
            for mean in (
                *alike,
                *(m for m in means if set(context.algebra.normal(function(m)).atoms) <= set(atoms)),
            ):
                slope = substitute(partial(context.model, function(t), t), {t: mean})
                yield weight, function(u) - function(mean) - slope * (u - mean)


def tangent_facts(search: Search, context: Context, goal: e.Expr) -> Iterator[s.Fact]:
    """Each is the sum, with weights that are not negative, of a proved bound on one term."""
    atoms = [atom for atom in problem_atoms(context, goal) if isinstance(atom, e.Sum)]
    seen = set()
    for axis in dict.fromkeys(v.axis for atom in atoms for v in atom.vars):
        indices = new_indices(context, [axis], goal)
        for weight, gap in _gaps(context, goal, indices[0]):
            if -1 in context.algebra.signs(weight) or (key := context.algebra.normal(weight * gap)) in seen:
                continue
            seen.add(key)
            for side in (gap, -gap):
                bound = e.compare(side, ">=")
                if seems_false(context, bound, search.budget):
                    continue
                if proof := search.deeper().shallow().prove_within(0.2, context, bound):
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
                assert isinstance(general, e.Forall)
                special = at(general, [sub])
                assert isinstance(special, e.Cmp)
                yield s.Fact(
                    special, s.Instance(general, (sub,), s.Lemma("log-of-a-term", arguments, s.EVIDENT))
                )
        for x, p in product(positive, (v for v in candidates if -1 not in algebra.signs(v))):
            gap = algebra.normal(e.Sum((i,), p * (e.call("log", x) - e.call("log", p))))
            shared = [atom in atoms for atom in gap.atoms if isinstance(atom, e.Sum)]
            is_logged = algebra.normal(e.Sum(indices, x)).expr in logged
            if shared and (all(shared) or (is_logged and algebra.normal(e.Sum(indices, p)).expr in logged)):
                yield from lemma_facts("log-sum", x=e.Array(indices, x), p=e.Array(indices, p))
