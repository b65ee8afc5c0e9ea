"""The tactics for elementary functions work best at the origin, so a goal is moved there."""

from derive.kernel import steps as s
from derive.kernel.claims import Obligation
from derive.kernel.context import Invalid
from derive.kernel.dynamics import Dynamics
from derive.kernel.rules import replay
from derive.model import expr as e
from derive.model.binding import at, fresh, substitute
from derive.prove.search import Search


def centred(system: Dynamics, search: Search, task: Obligation) -> s.Step | None:
    """Prove the task for all offsets from the point, and put the state's own offsets in."""
    context, base = task.context, system.context
    goals = e.conjuncts(context.exposed(task.goal))
    facts = [f for f in context.facts if isinstance(f, e.Cmp) and f not in base.facts]
    facts += [bound for x in system.point for bound in system.bounds(x)]
    if context.algebra.values != base.algebra.values or not all(
        isinstance(g, e.Cmp) or g is e.FALSE for g in goals
    ):
        return None
    offsets = fresh([e.REAL] * len(system.point), {*system.model.symbols, *system.model.definitions})
    shift: dict[e.Expr, e.Expr] = {x: u + a for (x, a), u in zip(system.point.items(), offsets, strict=True)}

    def moved(formula: e.Expr) -> e.Expr:
        return formula.map(
            lambda side: base.algebra.normal(substitute(base.algebra.normal(side).expr, shift)).expr
        )

    def one(goal: e.Expr) -> s.Step | None:
        cases = e.Or(
            (*(e.negate(moved(fact)) for fact in facts), *([] if goal is e.FALSE else [moved(goal)]))
        )
        if not cases.parts or (proof := search.prove(base.assume(*map(moved, facts)), moved(goal))) is None:
            return None
        general, back = e.Forall(offsets, cases), tuple(x - a for x, a in system.point.items())
        inner = s.Absurd(proof) if goal is e.FALSE else s.Suppose(len(facts), proof)
        special = at(general, back)
        assert isinstance(special, e.Or)
        return s.Cases(
            special, s.Instance(general, back, s.Fix(offsets, inner)), (s.EVIDENT,) * len(cases.parts)
        )

    proofs = [s.EVIDENT if context.holds(goal) else one(goal) for goal in goals]
    found = tuple(proof for proof in proofs if proof)
    if len(found) < len(goals):
        return None
    whole = found[0] if len(found) == 1 else s.Each(found)
    try:
        replay(context, task.goal, whole)
    except Invalid:
        return None
    return whole
