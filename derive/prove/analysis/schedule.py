"""The order in which the tactics are tried on an inequality."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from math import isinf

from derive.kernel import steps as s
from derive.model import expr as e
from derive.prove.analysis import changes, regions, relaxation, rescaling
from derive.prove.analysis.derivatives import Plan, plans
from derive.prove.analysis.inequality import Inequality
from derive.prove.analysis.subdivision import Stuck, subdivide
from derive.prove.analysis.taylor import carry_out
from derive.prove.analysis.terms import is_rational, leaves
from derive.prove.polynomial import combine
from derive.prove.roots import by_squaring

Attempt = tuple[float, Callable[[Inequality], s.Step | None]]  # a share of the time left, and a tactic

_MAX_SIDES = 6
_ANGLES = ("sin", "cos")
_FEW_BOXES, _MANY_BOXES = 150, 40_000
_EASY = 3.9  # the cost of a plan that leaves no function mixed with its argument


def by_any_tactic(problem: Inequality) -> s.Step | None:
    return _first(problem, _attempts(problem))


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


def _by_algebra_in_exponentials(problem: Inequality) -> s.Step | None:
    if (other := changes.written_out(problem, changes.EXPONENTIAL)) is None:
        return None
    proof = combine(other.context, other.goal, other.search.at_effort(0).budget)
    return changes.after_writing_out(
        other, proof or (_by_lemmas(other, 0) if len(other.variables) == 1 else None)
    )


def _by_squaring(problem: Inequality) -> s.Step | None:
    return by_squaring(problem.search, problem.context, problem.goal)


@dataclass
class _Survey:
    """What a short run of boxes tells: a proof, or where the difficulty lies."""

    proof: s.Step | None = None
    centre: list[e.Expr] = field(default_factory=list)  # a point at which the gap is 0
    hints: list[e.Expr] = field(default_factory=list)  # for one variable, where the boxes got stuck
    stuck: Stuck = field(default_factory=lambda: Stuck({}, True))

    def resume(self, problem: Inequality) -> s.Step | None:
        if isinstance(found := subdivide(problem, _MANY_BOXES), Stuck):
            self.stuck = found
            return None
        return found

    @staticmethod
    def of(problem: Inequality) -> _Survey:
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
        yield from _for_rational(problem)
        return
    if alone := problem.alone:
        yield 0.7, lambda part: by_any_tactic(replace(alone, search=part.search))
    yield 0.2, _by_algebra_in_exponentials
    survey = _Survey.of(problem)
    if survey.proof:
        yield 1, lambda _: survey.proof
    is_met = problem.is_strict and survey.centre and problem.is_met_at(problem.placed(survey.centre))
    if is_met or survey.stuck.is_false:
        return
    if split := changes.written_out(problem, ["log"]):
        yield 1, lambda _: changes.after_writing_out(split, by_any_tactic(split))
        return
    if count > 1:
        yield 0.6, changes.by_naming
        yield 0.2, partial(relaxation.by_strict_lemmas, effort=0)
        if survey.centre and problem.is_bounded:
            yield 0.2, partial(_boxes, most=_FEW_BOXES * (count - 1) ** 2, centre=survey.centre)
        if not survey.stuck.is_hopeless and problem.is_bounded:
            yield 0.6, survey.resume
            if survey.stuck.is_false:
                return
    if count > 2:
        yield 0.4, _by_lemmas
    yield 0.7, changes.by_logarithms
    yield 0.7, rescaling.by_denominators
    yield 0.6, partial(rescaling.by_factors, in_cases=False)
    if not any(leaves(atom) and is_rational(atom) for atom in problem.gap.atoms):
        yield 0.6, relaxation.by_arguments
        if count == 1:
            yield 0.4, partial(rescaling.by_factors, even_alone=True)
            yield 0.3, relaxation.by_finer_lemmas
    if any(map(isinf, survey.stuck.point.values())):
        yield 0.4, relaxation.by_worst_value
    found = plans(problem, survey.hints)[: tries + 1]
    yield from _carried_out(found, 0.5, is_easy=True)
    yield 0.6, rescaling.by_factors
    yield 0.6, changes.by_new_variable
    if count <= 2:
        yield 0.3, _by_lemmas
    hard = _carried_out(found[:tries], 0.4, is_easy=False)
    yield from _for_one(problem, survey, hard) if count == 1 else _for_several(problem, survey, hard)


def _for_rational(problem: Inequality) -> Iterator[Attempt]:
    """Only a subgoal is new to the polynomial engine."""
    if problem.search.depth > 1:
        yield 0.5, lambda part: combine(part.context, part.goal, part.search.budget)
    if len(problem.variables) <= _MAX_SIDES:
        yield 0.4, partial(_boxes, most=_FEW_BOXES if all(map(is_rational, problem.facts)) else _MANY_BOXES)


def _carried_out(found: Sequence[Plan], share: float, is_easy: bool) -> Iterator[Attempt]:
    return ((share, partial(carry_out, plan=plan)) for plan in found if (plan.cost <= _EASY) == is_easy)


def _for_one(problem: Inequality, survey: _Survey, hard: Iterator[Attempt]) -> Iterator[Attempt]:
    centre, stuck = survey.centre, survey.stuck
    near = [(0.6, partial(regions.by_neighbourhood, a=a)) for a in [*centre, *survey.hints][:1]]
    if other := changes.written_out(problem, changes.EXPONENTIAL):
        easy = _carried_out(plans(other, survey.hints)[:2], 0.3, is_easy=True)
        yield 1, lambda _: changes.after_writing_out(other, _first(other, easy))
    yield 0.5, changes.by_exponentials
    if centre:
        yield 0.5, _by_squaring
        yield 0.3, partial(_boxes, most=_FEW_BOXES, centre=centre)
    if far := next(filter(isinf, stuck.point.values()), 0):
        yield 0.6, partial(regions.by_tail, sign=far)
        yield 0.3, relaxation.by_finer_lemmas
    yield 0.5, partial(rescaling.by_factors, even_alone=True)
    yield from near if problem.is_bounded else ()
    if not stuck.is_hopeless:
        yield 0.7, partial(_boxes, most=_MANY_BOXES, centre=centre)
    yield from hard
    yield from () if problem.is_bounded else near
    yield 0.5, partial(changes.by_writing_out, names=changes.EXPONENTIAL)
    if not far:
        yield 0.4, relaxation.by_finer_lemmas
    if not centre:
        yield 0.5, _by_squaring
    yield 0.6, partial(changes.by_writing_out, names=_ANGLES)


def _for_several(problem: Inequality, survey: _Survey, hard: Iterator[Attempt]) -> Iterator[Attempt]:
    centre, is_small = survey.centre, len(problem.variables) <= _MAX_SIDES
    yield 0.5, relaxation.by_strict_lemmas
    yield 0.5, changes.by_exponentials
    if centre:
        yield 0.3, partial(_boxes, most=8 * _FEW_BOXES, centre=centre)
    if problem.search.budget.effort > 1:
        yield 0.3, partial(_by_lemmas, effort=2)
    yield 0.4, relaxation.by_finer_lemmas
    if not problem.is_bounded:
        yield 0.3, partial(changes.by_writing_out, names=_ANGLES)
    yield from hard
    if centre or not (survey.stuck.is_hopeless or problem.is_bounded):
        yield 0.7, partial(_boxes, most=_MANY_BOXES, centre=centre)
    if problem.search.budget.effort < 2:
        return
    yield 0.6, regions.by_midpoint
    yield 0.5, _by_squaring
    yield 0.5, partial(changes.by_writing_out, names=changes.EXPONENTIAL)
    if is_small and not problem.is_bounded:
        yield 0.7, partial(regions.by_tail, sign=1)
    if centre:
        yield 0.7, partial(regions.by_ball, centre=centre)
    if problem.is_bounded:
        yield 0.6, partial(changes.by_writing_out, names=_ANGLES)
