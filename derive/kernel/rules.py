"""What each step must show. `subgoals` is the whole logic; `replay` walks a proof with it."""

from dataclasses import replace
from functools import singledispatch
from math import factorial
from typing import NamedTuple

from flint import fmpq, fmpq_mat

from derive.calculus.algebra import Algebra
from derive.calculus.conditions import conditions_of
from derive.calculus.partial import partial
from derive.calculus.poly import Poly, monomial_product
from derive.kernel import steps as s
from derive.kernel.context import Context, Invalid, require
from derive.kernel.lemmas import instantiate
from derive.model import expr as e
from derive.model.binding import at, fresh


class Subgoal(NamedTuple):
    context: Context
    goal: e.Expr
    proof: s.Step


def replay(context: Context, goal: e.Expr, proof: s.Step) -> bool:
    """Raises Invalid unless the proof holds. Returns whether it does so without a solver's word."""
    stack, certified = [Subgoal(context, goal, proof)], True
    while stack:
        context, goal, proof = stack.pop()
        certified &= not isinstance(proof, s.Oracle)
        for expr in _expressions(proof):
            context.well_formed(expr)
        stack += subgoals(proof, context, context.exposed(goal))
    return certified


def _expressions(node: s.Node) -> list[e.Expr]:
    inner = (child for child in node.children if not isinstance(child, s.Step))
    return [
        expr for child in inner for expr in ([child] if isinstance(child, e.Expr) else _expressions(child))
    ]


@singledispatch
def subgoals(step: s.Step, context: Context, goal: e.Expr) -> list[Subgoal]:
    """What is left to prove after a step. `goal` is exposed."""
    raise Invalid(f"no such step as {type(step).__name__}")


def _fresh(context: Context, variables: tuple[e.Var, ...], axes: list[e.Axis], *beside: e.Expr) -> None:
    require([v.axis for v in variables] == axes, "a variable is on the wrong axis")
    names = {v.name for v in variables}
    require(
        len(names) == len(variables) and names.isdisjoint(context.taken(*beside)), "a variable is not fresh"
    )


@subgoals.register
def _evident(step: s.Evident, context: Context, goal: e.Expr) -> list[Subgoal]:
    require(context.holds(goal) or context.is_absurd(), "a step is not evident")
    return []


@subgoals.register
def _oracle(step: s.Oracle, context: Context, goal: e.Expr) -> list[Subgoal]:
    return []


@subgoals.register
def _each(step: s.Each, context: Context, goal: e.Expr) -> list[Subgoal]:
    found: list[Subgoal] = []
    for part, proof in zip(e.conjuncts(goal), step.proofs, strict=True):
        context = context.assume(found[-1].goal) if found else context
        found.append(Subgoal(context, part, proof))
    return found


@subgoals.register
def _fix(step: s.Fix, context: Context, goal: e.Expr) -> list[Subgoal]:
    if not isinstance(goal, e.Forall):
        raise Invalid("the goal has no index to fix")
    _fresh(context, step.vars, [v.axis for v in goal.vars], goal)
    return [Subgoal(context, at(goal, step.vars), step.proof)]


@subgoals.register
def _suppose(step: s.Suppose, context: Context, goal: e.Expr) -> list[Subgoal]:
    if not isinstance(goal, e.Or) or not 0 <= step.part < len(goal.parts):
        raise Invalid("the goal has no such alternative")
    others = (e.negate(part) for n, part in enumerate(goal.parts) if n != step.part)
    return [Subgoal(context.assume(*others), goal.parts[step.part], step.proof)]


@subgoals.register
def _absurd(step: s.Absurd, context: Context, goal: e.Expr) -> list[Subgoal]:
    return [Subgoal(context.assume(e.negate(goal)), e.FALSE, step.proof)]


@subgoals.register
def _have(step: s.Have, context: Context, goal: e.Expr) -> list[Subgoal]:
    return [
        Subgoal(context, step.formula, step.proof),
        Subgoal(context.assume(step.formula), goal, step.then),
    ]


@subgoals.register
def _cases(step: s.Cases, context: Context, goal: e.Expr) -> list[Subgoal]:
    branches = zip(step.cases.parts, step.branches, strict=True)
    return [
        Subgoal(context, step.cases, step.proof),
        *(Subgoal(context.assume(c), goal, p) for c, p in branches),
    ]


@subgoals.register
def _positions(step: s.Positions, context: Context, goal: e.Expr) -> list[Subgoal]:
    axis = context.model.axis_of(step.index)
    require(
        axis and context.algebra.length(axis) == len(step.branches), "the positions do not cover the axis"
    )
    cases = (e.compare(step.index, "==", n + 1) for n in range(len(step.branches)))
    return [
        Subgoal(context.substituting(case), goal, proof)
        for case, proof in zip(cases, step.branches, strict=True)
    ]


@subgoals.register
def _instance(step: s.Instance, context: Context, goal: e.Expr) -> list[Subgoal]:
    special = context.assume(context.instance(step.general, step.subs))
    return [Subgoal(context, step.general, step.proof), Subgoal(special, goal, s.EVIDENT)]


@subgoals.register
def _obtain(step: s.Obtain, context: Context, goal: e.Expr) -> list[Subgoal]:
    _fresh(context, step.vars, [v.axis for v in step.general.vars], goal, step.general)
    failing = context.assume(e.Not(at(step.general, step.vars)))
    return [Subgoal(context, e.Not(step.general), step.proof), Subgoal(failing, goal, step.then)]


@subgoals.register
def _lemma(step: s.Lemma, context: Context, goal: e.Expr) -> list[Subgoal]:
    premise, conclusion = instantiate(step.name, dict(step.arguments))
    return [Subgoal(context, premise, step.proof), Subgoal(context.assume(conclusion), goal, s.EVIDENT)]


@subgoals.register
def _substitute(step: s.Substitute, context: Context, goal: e.Expr) -> list[Subgoal]:
    return [
        Subgoal(context, step.equation, step.proof),
        Subgoal(context.substituting(step.equation), goal, step.then),
    ]


@subgoals.register
def _unfold(step: s.Unfold, context: Context, goal: e.Expr) -> list[Subgoal]:
    require(context.model.definitions.keys() >= set(step.keep), "only a definition can be kept")
    return [
        Subgoal(context.reading(keep=frozenset(step.keep), expand=frozenset(step.expand)), goal, step.then)
    ]


def taylor(
    context: Context, function: e.Array, a: e.Expr, b: e.Expr, order: int, point: e.Var
) -> tuple[e.Expr, e.Expr]:
    """The premise and the conclusion of Taylor's theorem with Lagrange's remainder."""
    require(
        1 <= order <= 20 and [v.axis for v in function.vars] == [e.REAL], "Taylor's theorem does not apply"
    )
    conditions, graph = conditions_of(context.model), context.algebra.calculus.graph
    slopes = [graph.plain(at(function, [point]))]
    for _ in range(order):
        slopes.append(partial(context.model, slopes[-1], point))
    derivatives = [e.Array((point,), graph.explicit(slope)) for slope in slopes]
    smooth = e.all_of(
        *(e.all_of(conditions.defined(d.body), conditions.smooth(d.body, point)) for d in derivatives[:-1])
    )
    terms = [
        at(d, [a if n < order else point]) * (b - a) ** n / factorial(n) for n, d in enumerate(derivatives)
    ]
    placed = e.any_of(e.between(point, a, b, "<"), e.all_of(e.compare(point, "==", a), e.compare(a, "==", b)))
    premise = e.for_all([point], e.implies(e.between(point, a, b), smooth))
    return premise, e.all_of(e.compare(at(derivatives[0], [b]), "==", e.add(*terms)), placed)


@subgoals.register
def _taylor(step: s.Taylor, context: Context, goal: e.Expr) -> list[Subgoal]:
    _fresh(context, (step.point,), [e.REAL], goal, step.function, step.a, step.b)
    premise, conclusion = taylor(context, step.function, step.a, step.b, step.order, step.point)
    return [Subgoal(context, premise, step.smooth), Subgoal(context.assume(conclusion), goal, step.then)]


@subgoals.register
def _probe(step: s.Probe, context: Context, goal: e.Expr) -> list[Subgoal]:
    if not isinstance(goal, e.Holds) or not isinstance(matrix := goal.subject, e.Array):
        raise Invalid("the goal is not about a matrix")
    taken, axis = (
        {*context.taken(goal), *context.model.symbols, *context.model.definitions},
        matrix.vars[0].axis,
    )
    require(step.vector.isidentifier() and step.vector not in taken, "a vector is not fresh")
    i, j = fresh([axis, axis], {*taken, step.vector})
    z_i, z_j = e.Ref(step.vector, (i,)), e.Ref(step.vector, (j,))
    inner = replace(context, vectors={**context.vectors, step.vector: axis}).assume(
        e.compare(e.Sum((i,), z_i**2), ">")
    )
    if goal.quality == "invertible":
        null = e.Forall((i,), e.compare(e.Sum((j,), at(matrix, (i, j)) * z_j), "=="))
        return [Subgoal(inner.assume(null), e.FALSE, step.proof)]
    symmetric = e.for_all((i, j), e.compare(at(matrix, (i, j)), "==", at(matrix, (j, i))))
    form = e.compare(
        e.Sum((i, j), z_i * at(matrix, (i, j)) * z_j), ">" if goal.quality == "positive_definite" else ">="
    )
    return [Subgoal(inner, e.all_of(symmetric, form), step.proof)]


def oriented(algebra: Algebra, formula: e.Cmp) -> Poly:
    """The larger side minus the smaller one."""
    return -algebra.difference(formula) if formula.op in ("<", "<=") else algebra.difference(formula)


def _multiples(algebra: Algebra, multiples: tuple[s.Multiple, ...]) -> Poly:
    require(
        all(m.fact.formula.op == "==" for m in multiples), "only an equation can be multiplied by anything"
    )
    return Poly.sum(algebra.normal(m.factor) * algebra.difference(m.fact.formula) for m in multiples)


def _sum_of_squares(algebra: Algebra, product: s.Product) -> Poly:
    """Through the Gram matrix, which is far quicker than squaring each polynomial."""
    require(all(weight > 0 for weight, _ in product.squares), "a square has a weight that is not positive")
    bases = [algebra.normal(base).terms for _, base in product.squares]
    monomials = list(dict.fromkeys(monomial for base in bases for monomial in base))
    if not monomials:
        return Poly({})
    rows = [[base.get(monomial, fmpq(0)) for monomial in monomials] for base in bases]
    weighted = [
        [c * fmpq(w.numerator, w.denominator) for c in row]
        for (w, _), row in zip(product.squares, rows, strict=True)
    ]
    gram = (fmpq_mat(rows).transpose() * fmpq_mat(weighted)).tolist()
    pairs = (
        (a, b, c)
        for a, row in zip(monomials, gram, strict=True)
        for b, c in zip(monomials, row, strict=True)
        if c
    )
    return Poly.collect((monomial_product(a, b), c) for a, b, c in pairs)


@subgoals.register
def _combine(step: s.Combine, context: Context, goal: e.Expr) -> list[Subgoal]:
    algebra, terms, is_positive = context.algebra, [_multiples(context.algebra, step.multiples)], False
    for product in step.products:
        term, formulas = _sum_of_squares(algebra, product), [fact.formula for fact in product.facts]
        for formula in formulas:
            side = oriented(algebra, formula)
            term *= side * side if formula.op == "!=" else side
        terms.append(term)
        if all(0 not in e.SIGNS[formula.op] for formula in formulas):
            is_positive |= any(algebra.normal(base).constant for _, base in product.squares)
    require(is_positive, "no term of a combination is positive")
    require(algebra.vanishes(algebra.reduce(Poly.sum(terms))), "a combination does not add up to 0")
    facts = dict.fromkeys([*(f for p in step.products for f in p.facts), *(m.fact for m in step.multiples)])
    return [
        Subgoal(context, fact.formula, fact.proof) for fact in facts if fact.formula is not e.negate(goal)
    ]


@subgoals.register
def _equate(step: s.Equate, context: Context, goal: e.Expr) -> list[Subgoal]:
    if not isinstance(goal, e.Cmp) or 0 not in e.SIGNS[goal.op]:
        raise Invalid("the goal does not follow from an equation")
    require(
        all(0 not in e.SIGNS[fact.formula.op] for fact in step.scale),
        "an equation is scaled by what may be 0",
    )
    algebra = context.algebra
    scaled = algebra.product(
        algebra.difference(goal), *(algebra.difference(fact.formula) for fact in step.scale)
    )
    require(
        algebra.vanishes(algebra.reduce(scaled - _multiples(algebra, step.multiples))), "the two sides differ"
    )
    return [
        Subgoal(context, f.formula, f.proof)
        for f in dict.fromkeys([*step.scale, *(m.fact for m in step.multiples)])
    ]
