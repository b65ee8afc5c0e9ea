"""The order in which the tactics are tried."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import isinf

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.functions import FUNCTIONS
from derive.prove.analysis import changes, regions, relaxation, rescaling, unspecified
from derive.prove.analysis.constants import at_once
from derive.prove.analysis.derivatives import Plan, plans
from derive.prove.analysis.inequality import Inequality, having
from derive.prove.analysis.subdivision import Stuck, subdivide
from derive.prove.analysis.taylor import carry_out
from derive.prove.analysis.terms import has_kink, is_rational, leaves, nodes, only, opened_comparison, pruned
from derive.prove.polynomial import combine
from derive.prove.roots import by_squaring
from derive.prove.search import Search

Attempt = tuple[float, Callable[[Inequality], s.Step | None]]  # a share of the time left, and a tactic

_MAX_DEPTH = 8
_MAX_SIDES = 6
_ANGLES = ("sin", "cos")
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
    inner, context = search.deeper(), pruned(context)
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
    if signs := _argument_signs(context):
        proof = search.prove(context.assume(*(fact.formula for fact in signs)), goal)
        return proof and having(signs, proof)
    if isinstance(goal, e.Cmp) and _has_settled_kink(context, goal):
        # Under another unfolding the sign rules might not settle it again.
        proof = _analyse(search, context, written, extra)
        return proof and s.Have(written, proof, s.EVIDENT)
    is_screened = False
    if isinstance(goal, e.Cmp) and goal.op not in ("==", "!="):
        problem = Inequality(inner, context, goal)
        if len(problem.samples) and not problem.looks_false:
            if proof := _first(problem, _attempts(problem)):
                return proof
            is_screened = not extra and not is_rational(problem.gap.expr)
    return (
        inner.within(0.5, lambda part: unspecified.by_mean_value(part, context, goal))
        or (
            None if search.depth else inner.within(0.6, lambda part: _by_refuting_a_fact(part, context, goal))
        )
        or (
            None
            if is_screened
            else relaxation.by_lemmas(inner, context, goal, extra, effort=1 + (not search.depth))
        )
    )


def _argument_signs(context: Context) -> list[s.Fact]:
    """From facts such as tanh(u) > 0."""
    found = []
    for fact in context.facts:
        match fact:
            case e.Cmp(op, e.Call(name, (u,)), e.ZERO) if FUNCTIONS[name].keeps_sign:
                if not context.holds(sign := e.compare(u, op)) and context.assume(e.negate(sign)).is_absurd():
                    found.append(s.Fact(sign, s.Absurd(s.EVIDENT)))
    return found


def _has_settled_kink(context: Context, goal: e.Cmp) -> bool:
    return any(map(has_kink, nodes(goal))) and not any(map(has_kink, nodes(opened_comparison(context, goal))))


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


def _by_lemmas(problem: Inequality, effort: int = 1) -> s.Step | None:
    return relaxation.by_lemmas(problem.search, problem.context, problem.goal, effort=effort)


def _by_squaring(problem: Inequality) -> s.Step | None:
    return by_squaring(problem.search, problem.context, problem.goal)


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
    if problem.is_strict and any(problem.is_met_at({x: e.ZERO}) for x in problem.variables):
        return
    if is_rational(problem.gap.expr):
        if problem.search.depth > 1:
            yield 0.5, lambda part: combine(part.context, part.goal, part.search.budget)
        if len(problem.variables) <= _MAX_SIDES:
            yield (
                0.4,
                partial(_boxes, most=_FEW_BOXES if all(map(is_rational, problem.facts)) else _MANY_BOXES),
            )
        return
    if alone := problem.alone:
        yield 0.7, lambda part: _first(other := replace(alone, search=part.search), _attempts(other))
    if plain := changes.written_out(problem, changes.EXPONENTIAL):
        yield (
            0.2,
            lambda _: changes.after_writing_out(
                plain, combine(plain.context, plain.goal, plain.search.at_effort(0).budget)
            ),
        )
    survey = _Survey.of(problem)
    if survey.proof:
        yield 1, lambda _: survey.proof
    if problem.is_strict and survey.centre and problem.is_met_at(problem.placed(survey.centre)):
        return
    if split := changes.written_out(problem, ["log"]):
        yield 1, lambda _: changes.after_writing_out(split, _first(split, _attempts(split)))
        return
    if count > 1:
        yield 0.2, partial(relaxation.by_strict_lemmas, effort=0)
        if survey.centre and problem.is_bounded:
            yield 0.2, partial(_boxes, most=_FEW_BOXES, centre=survey.centre)
        if not survey.stuck.is_hopeless and problem.is_bounded:
            yield 0.6, partial(_boxes, most=_MANY_BOXES)
    if count > 2:
        yield 0.4, _by_lemmas
    yield 0.7, changes.by_logarithms
    yield 0.7, rescaling.by_denominators
    yield 0.6, partial(rescaling.by_factors, in_cases=False)
    if count == 1 and problem.variables[0] not in problem.gap.atoms:
        yield 0.3, relaxation.by_finer_lemmas
    found = plans(problem, survey.hints)[: tries + 1]
    yield from _carried_out(found, 0.5, is_easy=True)
    yield 0.6, rescaling.by_factors
    yield 0.6, changes.by_new_variable
    if count <= 2:
        yield 0.3, _by_lemmas
    hard = _carried_out(found[:tries], 0.4, is_easy=False)
    yield from _for_one(problem, survey, hard) if count == 1 else _for_several(problem, survey, hard)


def _carried_out(found: Sequence[Plan], share: float, is_easy: bool) -> Iterator[Attempt]:
    return ((share, partial(carry_out, plan=plan)) for plan in found if (plan.cost <= _EASY) == is_easy)


def _for_one(problem: Inequality, survey: _Survey, hard: Iterator[Attempt]) -> Iterator[Attempt]:
    centre, stuck = survey.centre, survey.stuck
    near = [(0.6, partial(regions.by_neighbourhood, a=a)) for a in [*centre, *survey.hints][:1]]
    if other := changes.written_out(problem, changes.EXPONENTIAL):
        easy = _carried_out(plans(other, survey.hints)[:2], 0.3, is_easy=True)
        yield 1, lambda _: changes.after_writing_out(other, _first(other, easy))
    yield 0.5, changes.by_exponentials
    yield 0.5, _by_squaring
    if centre:
        yield 0.3, partial(_boxes, most=_FEW_BOXES, centre=centre)
    if far := next(filter(isinf, stuck.point.values()), 0):
        yield 0.6, partial(regions.by_tail, sign=far)
    yield 0.5, partial(rescaling.by_factors, even_alone=True)
    yield from near if problem.is_bounded else ()
    if not stuck.is_hopeless:
        yield 0.7, partial(_boxes, most=_MANY_BOXES, centre=centre)
    yield from hard
    yield from () if problem.is_bounded else near
    yield 0.5, partial(changes.by_writing_out, names=changes.EXPONENTIAL)
    yield 0.4, relaxation.by_finer_lemmas
    yield 0.6, partial(changes.by_writing_out, names=_ANGLES)


def _for_several(problem: Inequality, survey: _Survey, hard: Iterator[Attempt]) -> Iterator[Attempt]:
    centre, is_small = survey.centre, len(problem.variables) <= _MAX_SIDES
    yield 0.5, relaxation.by_strict_lemmas
    yield 0.4, changes.by_naming
    yield 0.5, changes.by_exponentials
    if centre:
        yield 0.3, partial(_boxes, most=5 * _FEW_BOXES, centre=centre)
    if problem.search.budget.effort > 1:
        yield 0.3, partial(_by_lemmas, effort=2)
    yield 0.4, relaxation.by_finer_lemmas
    if not problem.is_bounded:
        yield 0.3, partial(changes.by_writing_out, names=_ANGLES)
    yield from hard
    if centre or not (survey.stuck.is_hopeless or problem.is_bounded):
        yield 0.7, partial(_boxes, most=_MANY_BOXES, centre=centre)
    yield 0.6, regions.by_midpoint
    yield 0.5, _by_squaring
    yield 0.5, partial(changes.by_writing_out, names=changes.EXPONENTIAL)
    if is_small and not problem.is_bounded:
        yield 0.7, partial(regions.by_tail, sign=1)
    if centre:
        yield 0.7, partial(regions.by_ball, centre=centre)
    if problem.is_bounded:
        yield 0.6, partial(changes.by_writing_out, names=_ANGLES)
