"""Term by term: write the goal as one sum over chosen axes, and prove the sign of the summand."""

from collections.abc import Iterator, Sequence
from functools import partial
from itertools import chain, combinations_with_replacement

from flint import fmpq

from derive.calculus.poly import NOTHING, Monomial, Poly, in_order
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.binding import at, fresh, names_in, substitute
from derive.prove.doubt import seems_false
from derive.prove.polynomial import combine
from derive.prove.reading import comparisons, explicit, goal_poly, inner_nodes, opened_once
from derive.prove.search import Search
from derive.prove.sized.views import by_terms, new_indices, placements, summands, term_within, view

_MAX_INDICES = 7  # in one term, beyond which there are too many placements to average
_MAX_ARRANGEMENTS = 14

Arrangement = tuple[tuple[e.Var, ...], e.Expr]  # outer indices, and a summand


def _peeled(context: Context, expr: e.Expr, index: e.Var, last: bool) -> e.Expr:
    """The summand over `index` of the sums in `expr` as it was written, with all else left out."""
    if inside := opened_once(context, expr):
        return _peeled(context, inside, index, last)
    match expr:
        case e.Add(terms):
            return e.add(*(_peeled(context, term, index, last) for term in terms))
        case e.Mul(factors):
            for n in sorted(range(len(factors)), reverse=last):
                if (summand := _peeled(context, factors[n], index, last)) is not e.ZERO:
                    return e.mul(*factors[:n], summand, *factors[n + 1 :])
        case e.Sum(bound, body):
            for chosen in (v for v in bound if v.axis == index.axis):
                return substitute(e.total((v for v in bound if v is not chosen), body), {chosen: index})
            return e.total(bound, _peeled(context, body, index, last)) if index not in bound else e.ZERO
    return e.ZERO


def _as_one_sum(monomial: Monomial, taken: set[str]) -> e.Binder:
    """A product of sums, as one sum over all their indices."""
    bound: list[e.Var] = []
    factors = []
    for atom, exponent in in_order(monomial):
        for _ in range(exponent if isinstance(atom, e.Sum) else 0):
            assert isinstance(atom, e.Sum)
            bound += (new := fresh((v.axis for v in atom.vars), taken | names_in(*bound)))
            factors.append(at(atom, new))
        factors += [] if isinstance(atom, e.Sum) else [atom**exponent]
    return e.Sum(tuple(bound), e.mul(*factors))


def _kind(factor: e.Expr) -> tuple[str, frozenset[str]]:
    base = factor.base if isinstance(factor, e.Pow) else factor
    return type(base).__name__, base.names


def _is_anchored(
    context: Context, term: e.Binder, chosen: tuple[e.Var, ...], outer: tuple[e.Var, ...], anchor: object
) -> bool:
    """The anchor is a kind of factor, or the set of inner sums that the summand may have."""
    if isinstance(anchor, frozenset):
        return anchor.issuperset(a for a in view(context, term, chosen, outer).atoms if isinstance(a, e.Sum))
    return any(_kind(f) == anchor and f.free & set(term.vars) == set(chosen) for f in e.factors_of(term.body))


def _net_inputs(context: Context, poly: Poly, outer: tuple[e.Var, ...]) -> frozenset[e.Expr]:
    """The sums that a summand's conditions and functions are taken of, such as a neuron's field."""
    factors = (a for m in summands(context, poly.atoms, outer) for a, _ in m if not isinstance(a, e.Sum))
    return frozenset(node for node in inner_nodes(factors) if isinstance(node, e.Sum))


def _term_summand(
    context: Context, term: e.Binder, outer: tuple[e.Var, ...], anchor: object, missing: str
) -> Poly:
    """The mean over placements of the outer indices, preferring those on a factor of the anchor's kind."""
    algebra = context.algebra
    if options := list(placements(term, outer)):
        anchored = [c for c in options if _is_anchored(context, term, c, outer, anchor)]
        views = [view(context, term, chosen, outer) for chosen in anchored or options]
        return Poly.sum(views).scaled(fmpq(1, len(views)))
    if missing == "left out":
        return NOTHING
    parts = []
    for index in outer:
        rest = tuple(v for v in outer if v is not index)
        is_diagonal = missing == "diagonal" and rest and rest[0].axis == index.axis
        share = e.where(e.Cmp("==", index, rest[0]), 1, 0) if is_diagonal else 1 / e.size_of(index.axis)
        if not rest or list(placements(term, rest)) or not any(list(placements(term, (v,))) for v in outer):
            inner = (
                _term_summand(context, term, rest, anchor, "spread")
                if rest
                else algebra.normal(e.total(term.vars, term.body))
            )
            parts.append(algebra.product(inner, algebra.normal(share)))
    return Poly.sum(parts).scaled(fmpq(1, len(parts)))


def _flattened(context: Context, goal: e.Expr, poly: Poly) -> Iterator[Arrangement]:
    taken = {*context.taken(goal), *context.model.symbols, *context.model.definitions}
    axes = list(dict.fromkeys(v.axis for atom in poly.atoms if isinstance(atom, e.Sum) for v in atom.vars))
    for shape in (*((axis,) for axis in axes), *combinations_with_replacement(axes, 2)):
        outer = new_indices(context, shape, goal)
        terms = [(_as_one_sum(monomial, taken | names_in(*outer)), c) for monomial, c in poly.ordered]
        if any(len(term.vars) > _MAX_INDICES for term, _ in terms) or not any(
            list(placements(t, outer)) for t, _ in terms
        ):
            continue
        factors = ((f, term) for term, _ in terms for f in e.factors_of(term.body))
        signed = (f for f, t in factors if len(f.free & set(t.vars)) == len(outer) and _is_anchor(context, f))
        inputs = _net_inputs(context, poly, outer)
        for anchor in (*([inputs] if inputs else []), *dict.fromkeys(map(_kind, signed)), None):
            for missing in ("left out", "spread", "diagonal")[: 2 + (len(outer) > 1)]:
                parts = (_term_summand(context, term, outer, anchor, missing).scaled(c) for term, c in terms)
                yield outer, Poly.sum(parts).expr


def _is_anchor(context: Context, factor: e.Expr) -> bool:
    """A factor that can only give its sign if its indices are the outer ones."""
    base = factor.base if isinstance(factor, e.Pow) else factor
    return not isinstance(base, e.Ref) or not context.algebra.signs(base) >= {-1, 1} or len(base.subs) > 1


def arrangements(context: Context, goal: e.Expr, written: e.Expr) -> Iterator[Arrangement]:
    """Ways to write all or a part of an expression as one sum."""
    poly, seen = context.algebra.normal(written), set()
    axes = dict.fromkeys(v.axis for atom in poly.atoms if isinstance(atom, e.Sum) for v in atom.vars)
    singles = [new_indices(context, [axis], goal, written) for axis in axes]
    as_written = (
        (o, explicit(context, _peeled(context, written, o[0], last)))
        for o in singles
        for last in (False, True)
    )
    for outer, summand in chain(as_written, _flattened(context, goal, poly)):
        if (key := (outer, normal := context.algebra.normal(summand))) not in seen and normal:
            seen.add(key)
            yield outer, summand
            if len(seen) >= _MAX_ARRANGEMENTS:
                return


def _witnesses(context: Context, goal: e.Expr, index: e.Var) -> Iterator[tuple[e.Forall, s.Step]]:
    """From a fact that a sum is not 0: a Forall that fails, and the proof that it does."""
    for fact in comparisons(context):
        if fact.op != "==":
            side = fact.right - fact.left if fact.op in ("<", "<=") else fact.left - fact.right
            summand = explicit(context, _peeled(context, side, index, False))
            op, body = ("==", summand) if fact.op == "!=" else (">=", -summand)
            general = e.Forall((index,), e.compare(body, op))
            claim = e.compare(e.Sum((index,), body), op)
            if index in summand.free and context.assume(claim).is_absurd():
                lemma = s.Lemma(
                    "sum-zero" if op == "==" else "sum-nonnegative",
                    (("x", e.Array((index,), body)),),
                    s.EVIDENT,
                )
                yield general, s.Absurd(s.Have(claim, lemma, s.EVIDENT))


def _positive_sum(
    search: Search, context: Context, goal: e.Expr, outer: tuple[e.Var, ...], summand: e.Expr, weak: s.Step
) -> s.Step | None:
    """Given that no term is negative: every term is positive, or one is."""
    every = e.compare(summand, ">")
    if not seems_false(context, every, search.budget) and (strict := search.prove(context, every)):
        return by_terms(outer, summand, ">", strict)
    if len(outer) > 1 or outer[0] not in summand.free:
        return None
    (k,) = fresh(
        [outer[0].axis], {*context.taken(goal, summand, *outer), *_names_used(weak), *context.model.symbols}
    )
    wanted, term = e.compare(e.Sum(outer, summand), ">"), e.compare(substitute(summand, {outer[0]: k}), ">")
    for general, proof in _witnesses(context, goal, outer[0]):
        there = context.assume(e.Not(at(general, [k])))
        if positive := search.prove(there, term):
            facts = [s.Fact(term, positive), term_within(outer, summand, [k], weak)]
            if then := combine(there, wanted, search.budget, facts):
                return s.Obtain(general, (k,), proof, then)
    return None


def _names_used(proof: s.Step) -> set[str]:
    return {node.name for node in proof.walk() if isinstance(node, e.Var)}


def _signed_sum(
    search: Search, context: Context, goal: e.Expr, arrangement: Arrangement, op: str
) -> s.Fact | None:
    outer, summand = arrangement
    each = e.compare(summand, "==" if op == "==" else ">=")
    if context.holds(each):
        weak: s.Step | None = s.EVIDENT
    else:
        weak = None if seems_false(context, each, search.budget) else search.prove(context, each)
    if weak is None:
        return None
    proof = (
        _positive_sum(search, context, goal, outer, summand, weak)
        if op == ">"
        else by_terms(outer, summand, op, weak)
    )
    return s.Fact(e.compare(e.Sum(outer, summand), op), proof) if proof else None


def _by_arrangement(
    search: Search, context: Context, goal: e.Cmp, arrangement: Arrangement, extra: Sequence[s.Fact]
) -> s.Step | None:
    whole, quick = e.Sum(*arrangement), search.deeper(0).budget
    rest = goal_poly(context, goal) - context.algebra.normal(whole)
    ops = ["=="] if goal.op == "==" else [">=", ">"] if 0 not in e.SIGNS[goal.op] else [">="]
    # The cheap test first: would the sign of this sum be enough?
    for op in ops:
        if combine(context, goal, quick, [*extra, s.Fact(e.compare(whole, op), s.EVIDENT)]):
            fact = _signed_sum(search.deeper(), context, goal, arrangement, op)
            if fact and context.assume(fact.formula).holds(goal):
                return (
                    fact.proof
                    if isinstance(fact.proof, s.Lemma)
                    else s.Have(fact.formula, fact.proof, s.EVIDENT)
                )
            return combine(context, goal, quick, [*extra, fact]) if fact else None
    if not any(isinstance(atom, e.Sum) for atom in rest.atoms) or len(rest.terms) >= len(
        goal_poly(context, goal).terms
    ):
        return None
    remainder = e.compare(rest.expr, ops[-1])
    if seems_false(context, remainder, search.budget):
        return None
    if fact := _signed_sum(search.deeper(), context, goal, arrangement, ops[0]):
        proof = search.deeper().prove(context, remainder)
        return proof and combine(context, goal, quick, [fact, s.Fact(remainder, proof)])
    return None


def termwise(search: Search, context: Context, goal: e.Expr, extra: Sequence[s.Fact]) -> s.Step | None:
    if not isinstance(goal, e.Cmp):
        return None
    written = goal.right - goal.left if goal.op in ("<", "<=") else goal.left - goal.right
    candidates = [written, -written] if goal.op == "!=" else [written]
    factors = [
        f
        for f, k in context.algebra.cleared(goal_poly(context, goal))[0].factors[1]
        if k % 2 and len(f.terms) > 1
    ]
    if len(factors) > 1 or context.algebra.cleared(goal_poly(context, goal))[1].constant is None:
        candidates += [
            side.expr for f in factors if any(isinstance(a, e.Sum) for a in f.atoms) for side in (f, -f)
        ]
    for candidate in candidates:
        for arrangement in arrangements(context, goal, candidate):
            search.budget.note("signs term by term")
            attempt = partial(
                _by_arrangement, context=context, goal=goal, arrangement=arrangement, extra=extra
            )
            if proof := search.within(0.7, attempt):
                return proof
    return None
