"""Facts about sums, from facts about every entry: instantiate, multiply, and add up."""

from collections.abc import Iterator, Sequence
from fractions import Fraction
from itertools import islice, product

from derive.calculus.poly import UNIT, Poly, monomial_expr
from derive.calculus.relations import finite_values
from derive.calculus.signs import facts_about
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.lemmas import instantiate
from derive.kernel.rules import oriented
from derive.model import expr as e
from derive.model.binding import at, substitute
from derive.prove.analysis import function_facts
from derive.prove.lemmas import lemma_facts
from derive.prove.magnitudes import linear_bounds, magnitude_bound
from derive.prove.polynomial import combine
from derive.prove.prepare import general_facts
from derive.prove.reading import atoms_of, explicit, positions, written_nodes
from derive.prove.search import Search
from derive.prove.sized.rows import cross_terms, products_with_bounded, squares_of_means, triangle_inequality
from derive.prove.sized.views import by_terms, new_indices, quotient, summands, term_within, varying_part

_MAX_FACTS, _MAX_INSTANCES = 40, 9

Pointwise = tuple[tuple[e.Var, ...], s.Fact]  # a fact at fresh indices


def _instances(search: Search, context: Context, goal: e.Expr) -> Iterator[Pointwise]:
    """Each general fact at fresh indices, or at some of those and at positions that the goal speaks of."""
    spoken = positions(context, goal)
    for general, proof in general_facts(context, goal):
        if all(v.axis for v in general.vars):
            free = new_indices(context, [v.axis for v in general.vars], goal)
            for subs in islice(product(*([v, *spoken.get(v.axis, ())] for v in free)), _MAX_INSTANCES):
                indices = tuple(v for v in free if v in subs)
                for part in e.conjuncts(at(general, subs)) if indices else ():
                    fact = _as_comparison(search, context, part, s.Instance(general, subs, proof))
                    if fact and fact.formula.op != "!=" and part.free.issuperset(indices):
                        yield indices, fact


def _as_comparison(search: Search, context: Context, formula: e.Expr, proof: s.Step) -> s.Fact | None:
    """`i == j or u <= c` says `where(i == j, 0, 1)*u <= where(i == j, 0, 1)*c`, which can be added up."""
    match formula:
        case e.Cmp():
            return s.Fact(formula, proof)
        case e.Or((*exceptions, e.Cmp("==" | "<=" | ">=") as rule)):
            exception = e.any_of(*exceptions)
            weight = e.where(exception, 0, 1)
            weighted = rule.map(lambda side: weight * side)
            if bound := magnitude_bound(rule):
                weighted = e.Cmp("<=", e.call("abs", weight * bound[0]), weight * bound[2])
            otherwise = s.Cases(formula, proof, (s.EVIDENT,) * len(formula.parts))
            then = s.Cases(e.Or((exception, e.negate(exception))), s.EVIDENT, (s.EVIDENT, otherwise))
            return s.Fact(weighted, then) if search.replays(context, weighted, then) else None
    return None


def _inverse_columns(context: Context, goal: e.Expr, atoms: Sequence[e.Expr]) -> Iterator[Pointwise]:
    """The rate of solve(A, b) brings in the columns of the inverse. If A is symmetric, they are its rows."""
    solves = dict.fromkeys((n.matrix, n.vector) for a in atoms for n in a.walk() if isinstance(n, e.Solve))
    for matrix, vector in solves:
        if not matrix.free | vector.free and any(m is matrix and v.free for m, v in solves):
            k, i = new_indices(context, [vector.vars[0].axis] * 2, goal)
            arguments = {"A": matrix, "x": e.Array((i,), e.where(e.Cmp("==", i, k), 1, 0)), "y": vector}
            if context.holds(context.exposed(instantiate("symmetric-inverse", arguments)[0])):
                yield from (((k,), fact) for fact in lemma_facts("symmetric-inverse", s.EVIDENT, **arguments))


def _given_pointwise(
    search: Search, context: Context, goal: e.Expr, atoms: Sequence[e.Expr]
) -> Iterator[Pointwise]:
    yield from _inverse_columns(context, goal, atoms)
    for indices, fact in _instances(search, context, goal):
        monomials = summands(context, atoms, indices)
        implied = (
            *_squared_bound(search, context, fact),
            *linear_bounds(fact),
            *squares_of_means(search, context, goal, fact, monomials),
            *products_with_bounded(context, fact, indices, monomials),
        )
        yield from ((indices, each) for each in (fact, *implied))


def _squared_bound(search: Search, context: Context, fact: s.Fact) -> Iterator[s.Fact]:
    if parts := magnitude_bound(fact.formula):
        squared = e.Cmp("<=", parts[0] ** 2, parts[2] ** 2)
        if then := combine(context.assume(fact.formula), squared, search.at_effort(0).budget):
            yield s.Fact(squared, s.Have(fact.formula, fact.proof, then))


def _interpolation(
    search: Search, context: Context, atom: e.Expr, indices: Sequence[e.Var]
) -> Iterator[s.Fact]:
    """Any function of an entry with two values is linear in that entry."""
    entries: set[e.Expr] = {n for n in atom.walk() if isinstance(n, e.Ref) and not n.free.isdisjoint(indices)}
    if len(entries) != 1 or (entry := entries.pop()) is atom or not entry.free <= atom.free:
        return
    if len(values := [Poly.number(value).expr for value in finite_values(context.algebra, entry)]) == 2:
        low, high = (substitute(atom, {entry: value}) for value in values)
        line = e.Cmp("==", atom, low + (high - low) * (entry - values[0]) / (values[1] - values[0]))
        cases = e.Or(tuple(e.Cmp("==", entry, value) for value in values))
        proof = s.Cases(cases, s.EVIDENT, tuple(s.Substitute(c, s.EVIDENT, s.EVIDENT) for c in cases.parts))
        if search.replays(context, line, proof):
            yield s.Fact(line, proof)


def _kink_bounds(context: Context, goal: e.Expr, atom: e.Expr) -> list[s.Fact]:
    match atom:
        case e.Call("abs", (u,)):
            return [*lemma_facts("abs-bounds", u=u), *triangle_inequality(context, goal, u)]
        case e.Call("relu", (u,)):
            return lemma_facts("relu-bounds", u=u)[:1]
        case e.Call("min" | "max" as name, (a, b)):
            return lemma_facts(f"{name}-bounds", a=a, b=b)[:2]
    return []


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
        monomials = summands(context, sums, indices)
        factors = (a for m in monomials for a, _ in sorted(m, key=lambda f: f[0].key))
        inside = [a for a in dict.fromkeys(factors) if a.free.issuperset(indices)]
        facts = [
            s.Fact(f, s.EVIDENT)
            for a in inside
            for f in facts_about(context.algebra, a)
            if f.right is not e.ZERO
        ]
        facts += cross_terms(context, indices, monomials)
        for atom in inside:
            facts += _interpolation(search, context, atom, indices)
            ends = {">" in f.op: f.right for f in facts_about(context.algebra, atom)}
            if len(ends) == 2:
                facts.append(s.Fact(e.compare((ends[False] - atom) * (atom - ends[True]), ">="), s.EVIDENT))
            facts += _kink_bounds(context, goal, atom)
        functions = [a for a in (*inside, *atoms) if isinstance(a, e.Call | e.Pow)]
        facts += function_facts(search, context, functions) if set(functions) & set(inside) else []
        yield from ((indices, fact) for fact in facts if fact.formula.free.issuperset(indices))


def _scaled(fact: s.Fact, factor: e.Expr, product: e.Cmp) -> s.Step:
    """The sign rules see the fact in a product, unless it is a product itself or has an indicator."""
    is_product = fact.formula.right is e.ZERO and isinstance(fact.formula.left, e.Mul) and factor is not e.ONE
    if product.op == ">" or not (is_product or any(isinstance(n, e.Where) for n in fact.formula.walk())):
        return s.Have(fact.formula, fact.proof, s.EVIDENT)
    if product.op == "==":
        return s.Equate((), (s.Multiple(factor, fact),))
    once, signed = ((Fraction(1), e.ONE),), s.Fact(e.compare(factor, ">="), s.EVIDENT)
    opposite = s.Fact(e.compare(product.left, "<"), s.EVIDENT)
    return s.Combine((s.Product(once, (fact, signed)), s.Product(once, (opposite,))), ())


def _added_up(context: Context, pointwise: Pointwise, atoms: Sequence[e.Expr]) -> Iterator[s.Fact]:
    """With each multiplier that turns one of its terms into the summand of an atom."""
    (indices, fact), algebra = pointwise, context.algebra
    side, is_equation = oriented(algebra, fact.formula), fact.formula.op == "=="
    leads = [lead for monomial, _ in side.ordered if (lead := varying_part(monomial, indices)) != UNIT]
    quotients = (quotient(m, lead) for m in summands(context, atoms, indices) for lead in leads)
    multipliers = [q for q in quotients if q is not None]
    if any(varying_part(m, indices) == UNIT for m in side.terms) and any(
        isinstance(atom, e.Sum) for atom in side.atoms
    ):
        # A bound on a row's sum can stand in for the constant before any plain summand.
        plain = (m for m in summands(context, atoms, indices) if not any(isinstance(a, e.Sum) for a, _ in m))
        multipliers += [*plain, *([] if is_equation else [UNIT])]
    for multiplier in map(monomial_expr, dict.fromkeys(multipliers)):
        possible = algebra.signs(multiplier)
        if is_equation or not possible >= {-1, 1}:
            is_strict = 0 not in possible | e.SIGNS[fact.formula.op]
            op = "==" if is_equation else ">" if is_strict else ">="
            larger, smaller = fact.formula.children[:: -1 if fact.formula.op in ("<", "<=") else 1]
            factor = -multiplier if -1 in possible and not is_equation else multiplier
            summand = factor * (larger - smaller)
            proof = by_terms(indices, summand, op, _scaled(fact, factor, e.compare(summand, op)))
            yield s.Fact(e.compare(e.Sum(indices, summand), op), proof)


def summed_facts(
    search: Search, context: Context, goal: e.Expr, atoms: list[e.Expr], innate: bool
) -> list[s.Fact]:
    """Equations may bring in new sums, which are added to `atoms`; an inequality may bring in few."""
    given = list(_given_pointwise(search, context, goal, atoms))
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
