"""The order in which the tactics are tried."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import partial
from math import inf, isinf

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.analysis import changes, regions, relaxation, rescaling, unspecified
from derive.prove.analysis.constants import at_once
from derive.prove.analysis.derivatives import plans
from derive.prove.analysis.inequality import Inequality
from derive.prove.analysis.subdivision import Stuck, subdivide
from derive.prove.analysis.taylor import carry_out
from derive.prove.analysis.terms import is_rational, leaves, only, opened_comparison
from derive.prove.polynomial import combine
from derive.prove.search import Search

Attempt = tuple[float, Callable[[Inequality], s.Step | None]]  # a share of the time left, and a tactic

_MAX_DEPTH = 8
_MAX_SIDES = 6
_FEW_BOXES, _MANY_BOXES = 150, 40_000
_EASY = 3.9  # the cost of a plan that leaves no function mixed with its argument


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
    return combine(context, goal, search.deeper(0).budget) or _analyse(search, context, goal, ())


def _analyse(search: Search, context: Context, goal: e.Expr, extra: Sequence[s.Fact]) -> s.Step | None:
    if search.depth > _MAX_DEPTH:
        return None
    inner = search.deeper()
    if isinstance(goal, e.Cmp):
        written = opened_comparison(context, goal)
        if not leaves(written) and (proof := at_once(context, written)):
            return proof
    if monotone := unspecified.monotone_facts(search, context, goal):
        extra = [*extra, *monotone]
        if proof := combine(context, goal, search.budget, extra):
            return proof
    if proof := relaxation.by_lemmas(search, context, goal, extra, effort=0):
        return proof
    if not search.budget.effort:
        return None
    if isinstance(goal, e.Cmp) and goal.op not in ("==", "!="):
        problem = Inequality(inner, context, goal)
        if (
            len(problem.samples)
            and not problem.looks_false
            and (proof := _first(problem, _attempts(problem)))
        ):
            return proof
    return (
        inner.within(0.5, lambda part: unspecified.by_mean_value(part, context, goal))
        or relaxation.by_lemmas(inner, context, goal, extra)
        or (None if search.depth else _by_refuting_a_fact(inner, context, goal))
    )


def _by_refuting_a_fact(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    """Where the functions are in a fact, prove that it would fail if the goal did."""
    if isinstance(goal, e.Cmp) and not is_rational(context.algebra.difference(goal).expr):
        return None
    inner = context.assume(e.negate(goal))
    for fact in reversed(context.facts):
        if (
            isinstance(fact, e.Cmp)
            and fact.op not in ("==", "!=")
            and not is_rational(context.algebra.difference(fact).expr)
        ):
            others, opposite = only(inner, [f for f in inner.facts if f is not fact]), e.negate(fact)
            if proof := search.within(0.5, partial(Search.prove, context=others, goal=opposite)):
                step = s.Have(opposite, proof, s.EVIDENT)
                return step if goal is e.FALSE else s.Absurd(step)
    return None


def _first(problem: Inequality, attempts: Iterator[Attempt]) -> s.Step | None:
    for share, tactic in attempts:
        if proof := problem.within(share, tactic):
            return proof
    return None


def _boxes(problem: Inequality, most: int, centre: Sequence[e.Expr] = ()) -> s.Step | None:
    found = subdivide(problem, most, centre)
    return None if isinstance(found, Stuck) else found


def _by_lemmas(problem: Inequality) -> s.Step | None:
    return relaxation.by_lemmas(problem.search, problem.context, problem.goal)


@dataclass
class _Survey:
    """What a short run of boxes tells: a proof, or where the difficulty lies."""

    proof: s.Step | None = None
    centre: list[e.Expr] = field(default_factory=list)  # a point at which the gap is 0
    hints: list[e.Expr] = field(default_factory=list)  # for one variable, where the boxes got stuck
    stuck: Stuck = field(default_factory=lambda: Stuck({}, True))

    @staticmethod
    def of(problem: Inequality) -> "_Survey":
        if len(problem.variables) > _MAX_SIDES:
            return _Survey()
        origin: list[e.Expr] = [e.ZERO] * len(problem.spans)
        if problem.is_tight_at(origin) and problem.reaches(origin):
            return _Survey(centre=origin)
        if not isinstance(stuck := subdivide(problem, _FEW_BOXES), Stuck):
            return _Survey(stuck)
        guesses = [list(regions.recognised(value)) for value in stuck.point.values()]
        point = [guess[0] for guess in guesses if guess]
        centre = point if len(point) == len(guesses) and problem.is_tight_at(point) else []
        return _Survey(None, centre, guesses[0] if len(guesses) == 1 else [], stuck)


def _attempts(problem: Inequality) -> Iterator[Attempt]:
    count, tries = len(problem.variables), 1 + problem.search.budget.effort
    if is_rational(problem.gap.expr):
        if problem.search.depth > 1:
            yield 0.5, lambda p: combine(p.context, p.goal, p.search.budget)
            yield 0.5, partial(_boxes, most=_FEW_BOXES)
        return
    if count > 1:
        yield 0.2, partial(relaxation.by_strict_lemmas, effort=0)
    if count > 2:
        yield 0.4, _by_lemmas
    survey = _Survey.of(problem)
    if survey.proof:
        yield 1, lambda _: survey.proof
        return
    if survey.centre and problem.is_strict and problem.contains(survey.centre):
        return
    if split := changes.written_out(problem, ["log"]):
        yield 1, lambda _: changes.after_writing_out(split, _first(split, _attempts(split)))
        return
    yield 0.7, changes.by_logarithms
    yield 0.7, rescaling.by_denominators
    yield 0.6, rescaling.by_factors
    found = plans(problem, survey.hints)[: tries + 1]
    yield from ((0.5, partial(carry_out, plan=plan)) for plan in found if plan.cost <= _EASY)
    if count <= 2:
        yield 0.3, _by_lemmas
    if count > 1:
        yield 0.5, relaxation.by_strict_lemmas
        yield 0.4, changes.by_naming
    elif other := changes.written_out(problem, changes.EXPONENTIAL):
        easy = [plan for plan in plans(other, survey.hints)[:2] if plan.cost <= _EASY]
        attempts = ((0.3, partial(carry_out, plan=plan)) for plan in easy)
        yield 1, lambda _: changes.after_writing_out(other, _first(other, attempts))
    yield 0.5, changes.by_exponentials
    yield 0.6, changes.by_new_variable
    yield from _harder(
        problem, survey, [(0.4, partial(carry_out, plan=p)) for p in found[:tries] if p.cost > _EASY]
    )


def _harder(problem: Inequality, survey: _Survey, derivatives: list[Attempt]) -> Iterator[Attempt]:
    count, centre, stuck = len(problem.variables), survey.centre, survey.stuck
    if centre:
        yield 0.3, partial(_boxes, most=_FEW_BOXES * count, centre=centre)
    if count == 1:
        yield 0.5, partial(rescaling.by_factors, even_alone=True)
        for a in [*centre, *survey.hints][:1] if problem.is_bounded else ():
            yield 0.6, partial(regions.by_neighbourhood, a=a)
    else:
        yield 0.4, relaxation.by_finer_lemmas
        yield (
            0.3,
            partial(changes.by_writing_out, names=("sin", "cos"))
            if not problem.is_bounded
            else lambda _: None,
        )
    if not stuck.is_hopeless and problem.is_bounded:
        yield 0.8, partial(_boxes, most=_MANY_BOXES, centre=centre)
    yield from derivatives
    if count == 1 and not problem.is_bounded:
        for a in [*centre, *survey.hints][:1]:
            yield 0.6, partial(regions.by_neighbourhood, a=a)
    if count > 1 and (centre or not (stuck.is_hopeless or problem.is_bounded)):
        yield 0.7, partial(_boxes, most=_MANY_BOXES, centre=centre)
    yield 0.5, partial(changes.by_writing_out, names=changes.EXPONENTIAL)
    if any(map(isinf, stuck.point.values())):
        yield 0.7, partial(regions.by_tail, point=stuck.point)
    elif 1 < count <= _MAX_SIDES and not problem.is_bounded:
        yield 0.7, partial(regions.by_tail, point=dict.fromkeys(problem.variables, inf))
    if count == 1:
        yield 0.4, relaxation.by_finer_lemmas
    elif centre:
        yield 0.7, partial(regions.by_ball, centre=centre)
    if count == 1 or problem.is_bounded:
        yield 0.6, partial(changes.by_writing_out, names=("sin", "cos"))
