"""The order in which the tactics are tried."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from math import isinf

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.binding import substitute
from derive.prove.analysis import derivatives, regions, relaxation, rescaling, unspecified
from derive.prove.analysis.constants import at_once
from derive.prove.analysis.inequality import Inequality
from derive.prove.analysis.subdivision import Stuck, subdivide
from derive.prove.analysis.terms import is_rational, leaves, opened_comparison, values
from derive.prove.polynomial import combine
from derive.prove.search import Search

Attempt = tuple[float, Callable[[Inequality], s.Step | None]]  # a share of the time left, and a tactic

_MAX_DEPTH = 7
_MAX_SIDES = 6
_FEW_BOXES, _MANY_BOXES = 150, 40_000
_EASY = 3.5  # the cost of a plan that leaves no function mixed with its argument
_EXPANDED = ("tanh", "sigmoid", "softplus", "sinh", "cosh", "tan")


def prove_analytic(
    search: Search, context: Context, goal: e.Expr, extra: Sequence[s.Fact] = ()
) -> s.Step | None:
    """Prove a comparison, or `false`, that `combine` alone did not."""
    if not isinstance(goal, e.Cmp) and goal is not e.FALSE:
        return None
    return _analyse(Search(search.budget, _subgoal), context, goal, extra)


def _subgoal(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    if context.is_absurd():
        return s.EVIDENT
    if not isinstance(goal, e.Cmp) and goal is not e.FALSE:
        return None
    if proof := combine(context, goal, search.deeper(0).budget) or _analyse(search, context, goal, ()):
        return proof
    is_algebraic = isinstance(goal, e.Cmp) and not any(
        isinstance(value, e.Call) and leaves(value) for value in values(context.algebra.difference(goal).expr)
    )
    return combine(context, goal, search.budget) if is_algebraic and search.budget.effort else None


def _analyse(search: Search, context: Context, goal: e.Expr, extra: Sequence[s.Fact]) -> s.Step | None:
    if search.depth > _MAX_DEPTH:
        return None
    inner, quick = search.deeper(), search.deeper(0)
    if isinstance(goal, e.Cmp):
        written = opened_comparison(context, goal)
        if not leaves(written) and (proof := at_once(context, written)):
            return proof
    if monotone := unspecified.monotone_facts(search, context, goal):
        extra = [*extra, *monotone]
        if proof := combine(context, goal, search.budget, extra):
            return proof
    if proof := relaxation.by_lemmas(quick, context, goal, extra):
        return proof
    if not search.budget.effort:
        return None
    if proof := inner.within(0.4, lambda part: unspecified.by_mean_value(part, context, goal)):
        return proof
    if isinstance(goal, e.Cmp) and goal.op not in ("==", "!="):
        problem = Inequality(inner, context, goal)
        if is_rational(problem.gap.expr) and all(map(is_rational, problem.facts)):
            return _first(problem, _for_rational(problem)) if search.depth else None
        if (
            len(problem.samples)
            and not problem.looks_false
            and (proof := _first(problem, _attempts(problem)))
        ):
            return proof
        if len(problem.samples) and not extra and all(fact.op != "==" for fact in problem.facts):
            return None
    elif proof := _by_inequalities(inner, context, goal):
        return proof
    return relaxation.by_lemmas(inner, context, goal, extra)


def _by_inequalities(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    """For `false`, `==` and `!=`."""
    if not isinstance(goal, e.Cmp):
        for fact in reversed(context.facts):
            if (
                isinstance(fact, e.Cmp)
                and fact.op not in ("==", "!=")
                and not is_rational(opened_comparison(context, fact))
            ):
                others, opposite = (
                    replace(context, facts=tuple(f for f in context.facts if f is not fact)),
                    e.negate(fact),
                )
                if proof := search.within(0.5, partial(Search.prove, context=others, goal=opposite)):
                    return s.Have(opposite, proof, s.EVIDENT)
        return None
    if is_rational(context.algebra.difference(goal).expr):
        return None
    if goal.op == "!=":
        for side in (e.Cmp(op, goal.left, goal.right) for op in "><"):
            if proof := search.prove(context, side):
                return s.Have(side, proof, s.EVIDENT)
        return None
    if proof := _expanded(search.deeper(0), context, goal, (*_EXPANDED, "sin", "cos", "log")):
        return proof
    above, below = (e.Cmp(op, goal.left, goal.right) for op in (">=", "<="))
    first = search.prove(context, above)
    second = first and search.prove(context, below)
    return second and first and s.Have(e.And((above, below)), s.Each((first, second)), s.EVIDENT)


def _expanded(search: Search, context: Context, goal: e.Cmp, names: Sequence[str]) -> s.Step | None:
    """With some functions written in terms of more basic ones."""
    algebra = context.algebra
    present = {value.function for value in values(algebra.difference(goal).expr) if isinstance(value, e.Call)}
    present |= {"sin", "cos"} if present & {"sin", "cos", "tan"} else set()
    if not (new := present.intersection(names) - algebra.expand):
        return None
    expand = tuple(sorted(algebra.expand | new))
    inner = context.reading(expand=frozenset(expand))
    if inner.algebra.difference(goal) == algebra.difference(goal):
        return None
    proof = search.prove(inner, goal)
    return proof and s.Unfold(tuple(sorted(algebra.keep)), expand, proof)


def _first(problem: Inequality, attempts: Iterator[Attempt]) -> s.Step | None:
    whole = problem.search
    for share, tactic in attempts:
        if proof := whole.within(share, lambda part: tactic(problem.under(part))):  # noqa: B023
            return proof
    return None


def _boxes(problem: Inequality, most: int, centre: Sequence[e.Expr] = ()) -> s.Step | None:
    found = subdivide(problem, most, centre)
    return None if isinstance(found, Stuck) else found


def _for_rational(problem: Inequality) -> Iterator[Attempt]:
    if not problem.looks_false:
        yield 0.4, lambda p: combine(p.context, p.goal, p.search.deeper(1).budget)
        if len(problem.variables) <= 2:
            yield 0.4, lambda p: _boxes(p, _FEW_BOXES)


def _by_lemmas(problem: Inequality) -> s.Step | None:
    return relaxation.by_lemmas(problem.search.deeper(1), problem.context, problem.goal)


def _centre(problem: Inequality, guesses: Sequence[e.Expr | None]) -> list[e.Expr]:
    """The point, if it is one at which the gap is 0."""
    point = {span.variable: guess for span, guess in zip(problem.spans, guesses, strict=False) if guess}
    is_defined = len(point) == len(problem.spans) and problem.samples.is_defined(
        substitute(problem.gap.expr, point)
    )
    return list(point.values()) if is_defined and not problem.value_at(point) else []


def _is_allowed(problem: Inequality, centre: Sequence[e.Expr]) -> bool:
    point = {span.variable: value for span, value in zip(problem.spans, centre, strict=True)}
    there = [substitute(fact, point) for fact in problem.facts]
    return all(
        isinstance(f, e.Cmp) and (problem.context.holds(f) or at_once(problem.context, f)) for f in there
    )


def _attempts(problem: Inequality) -> Iterator[Attempt]:
    count = len(problem.variables)
    stuck, centre, hints = Stuck({}, True), [], list[e.Expr]()
    if count > 1 and regions.switch_of(problem) is None:
        yield 0.25, _by_lemmas
    if count <= _MAX_SIDES:
        centre = _centre(problem, [e.ZERO] * len(problem.spans))
        if not centre or not problem.reaches(centre):
            if not isinstance(found := subdivide(problem, _FEW_BOXES), Stuck):
                yield 1, lambda _: found
                return
            stuck = found
            centre = _centre(problem, [next(regions.recognised(v), None) for v in stuck.point.values()])
            hints = (
                [a for value in stuck.point.values() for a in regions.recognised(value)] if count == 1 else []
            )
        if centre and problem.is_strict and _is_allowed(problem, centre):
            return
    if regions.switch_of(problem) is not None:
        yield 0.25, _by_lemmas
        yield 0.9, regions.by_kinks
        return
    yield 0.6, rescaling.by_factors
    plans = derivatives.plans(problem, hints)[: 2 + problem.search.budget.effort]
    yield from ((0.5, partial(derivatives.carry_out, plan=plan)) for plan in plans if plan.cost <= _EASY)
    yield 0.3, relaxation.by_strict_lemmas if count > 1 else _by_lemmas
    if centre:
        yield 0.3, partial(_boxes, most=_FEW_BOXES * count, centre=centre)
    yield from ((0.4, partial(derivatives.carry_out, plan=plan)) for plan in plans if plan.cost > _EASY)
    if count == 1:
        for a in [*centre, *hints][:1]:
            yield 0.6, partial(regions.by_neighbourhood, a=a)
    else:
        yield 0.3, relaxation.by_finer_lemmas
    if not stuck.is_hopeless or centre:
        yield 0.8, partial(_boxes, most=_MANY_BOXES, centre=centre)
    yield 0.5, lambda p: _expanded(p.search, p.context, p.goal, _EXPANDED)
    is_bounded = count > _MAX_SIDES or all(span.low and span.high for span in problem.spans)
    if any(map(isinf, stuck.point.values())):
        yield 0.7, partial(regions.by_tail, point=stuck.point)
    elif count > 1 and not is_bounded:
        yield 0.7, partial(regions.by_tail, point=dict.fromkeys(problem.variables, float("inf")))
    if count == 1:
        yield 0.4, relaxation.by_finer_lemmas
    elif centre:
        yield 0.7, partial(regions.by_ball, centre=centre)
    yield 0.6, lambda p: _expanded(p.search, p.context, p.goal, ("sin", "cos"))
