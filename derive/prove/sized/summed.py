"""Facts about sums, from facts about every entry: instantiate, multiply, and add up."""

from collections.abc import Iterator, Sequence

from derive.calculus.poly import UNIT, Poly, monomial_expr
from derive.calculus.signs import facts_about
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.rules import oriented
from derive.model import expr as e
from derive.model.binding import at
from derive.prove.analysis import function_facts
from derive.prove.polynomial import combine
from derive.prove.prepare import general_facts
from derive.prove.reading import atoms_of, explicit, positions, written_nodes
from derive.prove.search import Search
from derive.prove.sized.views import by_terms, new_indices, quotient, summands, term_within, varying_part

_MAX_FACTS = 40

Pointwise = tuple[tuple[e.Var, ...], s.Fact]  # a fact at fresh indices


def _given_pointwise(search: Search, context: Context, goal: e.Expr) -> Iterator[Pointwise]:
    for general, proof in general_facts(context, goal):
        if all(v.axis for v in general.vars):
            indices = new_indices(context, [v.axis for v in general.vars], goal)
            for part in e.conjuncts(at(general, indices)):
                if (
                    isinstance(part, e.Cmp)
                    and part.op != "!="
                    and (used := tuple(v for v in indices if v in part.free)) == indices
                ):
                    yield used, s.Fact(part, instance := s.Instance(general, indices, proof))
                    if (
                        part.op in ("<", "<=")
                        and isinstance(part.left, e.Call)
                        and part.left.function == "abs"
                    ):
                        squared = e.Cmp("<=", part.left.args[0] ** 2, part.right**2)
                        if then := combine(context.assume(part), squared, search.at_effort(0).budget):
                            yield used, s.Fact(squared, s.Have(part, instance, then))


def _innate_pointwise(
    search: Search, context: Context, goal: e.Expr, atoms: Sequence[e.Expr]
) -> Iterator[Pointwise]:
    """Bounds that the entries and function values in summands have by their kind."""
    sums = [atom for atom in atoms if isinstance(atom, e.Sum)]
    shapes = [(v.axis,) for atom in sums for v in atom.vars] + [
        tuple(v.axis for v in a.vars) for a in sums if len(a.vars) == 2
    ]
    for axes in dict.fromkeys(shapes):
        indices = new_indices(context, axes, goal)
        factors = (a for m in summands(context, sums, indices) for a, _ in sorted(m, key=lambda f: f[0].key))
        inside = [a for a in dict.fromkeys(factors) if a.free.issuperset(indices)]
        facts = [
            s.Fact(f, s.EVIDENT)
            for a in inside
            for f in facts_about(context.algebra, a)
            if f.right is not e.ZERO
        ]
        for atom in inside:
            ends = {">" in f.op: f.right for f in facts_about(context.algebra, atom)}
            if len(ends) == 2:
                facts.append(s.Fact(e.compare((ends[False] - atom) * (atom - ends[True]), ">="), s.EVIDENT))
            if isinstance(atom, e.Call) and atom.function in ("abs", "relu", "max", "min"):
                sides = (atom.args[0], -atom.args[0]) if atom.function == "abs" else atom.args
                bounds = (e.Cmp("<=" if atom.function == "min" else ">=", atom, side) for side in sides)
                facts += [s.Fact(b, p) for b in bounds if (p := search.deeper(0).prove(context, b))]
        functions = [a for a in (*inside, *atoms) if isinstance(a, e.Call | e.Pow)]
        facts += function_facts(search, context, functions) if set(functions) & set(inside) else []
        yield from ((indices, fact) for fact in facts if fact.formula.free.issuperset(indices))


def _added_up(context: Context, pointwise: Pointwise, atoms: Sequence[e.Expr]) -> Iterator[s.Fact]:
    """With each multiplier that turns one of its terms into the summand of an atom."""
    (indices, fact), algebra = pointwise, context.algebra
    side, is_equation = oriented(algebra, fact.formula), fact.formula.op == "=="
    leads = [lead for monomial, _ in side.ordered if (lead := varying_part(monomial, indices)) != UNIT]
    quotients = (quotient(m, lead) for m in summands(context, atoms, indices) for lead in leads)
    multipliers = [q for q in quotients if q is not None]
    if UNIT in side.terms and any(isinstance(atom, e.Sum) for atom in side.atoms):
        # A bound on a row's sum can stand in for the 1 before any plain summand.
        multipliers += [
            m for m in summands(context, atoms, indices) if not any(isinstance(a, e.Sum) for a, _ in m)
        ]
    for multiplier in map(monomial_expr, dict.fromkeys(multipliers)):
        possible = algebra.signs(multiplier)
        if is_equation or not possible >= {-1, 1}:
            is_strict = 0 not in possible | e.SIGNS[fact.formula.op]
            op = "==" if is_equation else ">" if is_strict else ">="
            larger, smaller = fact.formula.children[:: -1 if fact.formula.op in ("<", "<=") else 1]
            summand = e.mul(-1 if -1 in possible and not is_equation else 1, multiplier, larger - smaller)
            proof = by_terms(indices, summand, op, s.Have(fact.formula, fact.proof, s.EVIDENT))
            yield s.Fact(e.compare(e.Sum(indices, summand), op), proof)


def summed_facts(
    search: Search, context: Context, goal: e.Expr, atoms: list[e.Expr], innate: bool
) -> list[s.Fact]:
    """Equations may bring in new sums, which are added to `atoms`; an inequality may bring in few."""
    given = list(_given_pointwise(search, context, goal))
    pointwise = given + (list(_innate_pointwise(search, context, goal, atoms)) if innate else [])
    found: dict[Poly, s.Fact] = {}
    for is_first in (True, False):
        before = list(atoms)
        for fact in (f for pair in pointwise for f in _added_up(context, pair, before)):
            search.budget.check()
            poly = context.algebra.difference(fact.formula)
            new = [a for a in poly.atoms if isinstance(a, e.Sum) and a not in before]
            is_welcome = not new or (is_first and (fact.formula.op == "==" or len(new) == 1))
            if poly and is_welcome and len(found) < _MAX_FACTS and found.setdefault(poly, fact) is fact:
                atoms += [a for a in atoms_of(context, [fact.formula]) if a not in atoms]
        if atoms == before:
            break
    return list(found.values())


def signed_facts(context: Context, goal: e.Expr, atoms: Sequence[e.Expr]) -> list[s.Fact]:
    """Signs that show in the sums as written but not once they are flattened, and single terms within them."""
    algebra, spoken, found = context.algebra, positions(context, goal), []
    written = [n for n in written_nodes(context, goal, *context.facts) if isinstance(n, e.Sum)]
    for node in dict.fromkeys([*written, *(atom for atom in atoms if isinstance(atom, e.Sum))]):
        if (possible := algebra.signs(node)) >= {-1, 1} or not algebra.normal(node).atoms:
            continue
        indices = new_indices(context, [v.axis for v in node.vars], goal, node)
        summand = explicit(context, at(node, indices)) * (-1 if -1 in possible else 1)
        if len(algebra.normal(node).terms) > 1:
            found.append(
                s.Fact(e.compare(e.Sum(indices, summand), ">=" if 0 in possible else ">"), s.EVIDENT)
            )
        for index in indices:
            inner = e.total((v for v in indices if v is not index), summand)
            if index in inner.free:
                found += [term_within([index], inner, [sub], s.EVIDENT) for sub in spoken.get(index.axis, ())]
    return found
