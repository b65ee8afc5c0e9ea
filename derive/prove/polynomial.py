"""Goals as polynomials in their atoms: combinations of the facts, and sums of squares."""

from collections.abc import Sequence

from derive.calculus.relations import is_inverse
from derive.kernel import steps as s
from derive.kernel.context import Context, Invalid
from derive.kernel.rules import Subgoal, subgoals
from derive.model import expr as e
from derive.prove.budget import Budget
from derive.prove.sos.ideal import as_multiples
from derive.prove.sos.search import prove
from derive.prove.translation import Translation

_EQUATION_PRODUCTS = (300, 1000, 4000)


def combine(context: Context, goal: e.Expr, budget: Budget, extra: Sequence[s.Fact] = ()) -> s.Step | None:
    """Prove a comparison, or `false`, from the context's comparisons, its atoms' bounds, and `extra`."""
    if not isinstance(goal, e.Cmp) and goal is not e.FALSE:
        return None
    budget.note("sums of squares" if budget.effort else "combinations of the facts")
    inner, signs = context, []
    for base in _unsigned_denominators(context, goal):
        if found := _sign_of(inner, base, budget, extra):
            signs.append(found)
            inner = inner.assume(found.formula)
    step = _search(inner, goal, budget, extra)
    if step is None:
        budget.check()
        return None
    if not _is_accepted(Subgoal(inner, goal, step), extra):
        budget.note("a combination that the kernel refused")
        return None
    for fact in reversed(signs):
        step = s.Have(fact.formula, fact.proof, step)
    return step


def _search(context: Context, goal: e.Expr, budget: Budget, extra: Sequence[s.Fact]) -> s.Step | None:
    problem = Translation(context, goal, extra)
    wanted = problem.target.negated() if problem.target else None
    if wanted and wanted.relation == "==":
        equations = [fact for fact in problem.facts if fact.relation == "=="]
        multiples = as_multiples(wanted.polynomial, equations, _EQUATION_PRODUCTS[budget.effort])
        if multiples is not None:
            return problem.equate(multiples)
    proof = prove([*problem.facts, *problem.hints], wanted, budget.deadline, 0) if problem.hints else None
    proof = proof or prove(problem.facts, wanted, budget.deadline, budget.effort)
    return problem.step(proof) if proof else None


def _unsigned_denominators(context: Context, goal: e.Expr) -> list[e.Expr]:
    """Those of the goal, and of the facts about its atoms, whose sign the sign rules do not give."""
    algebra = context.algebra
    own = algebra.difference(goal).atoms if isinstance(goal, e.Cmp) else ()
    bases = [atom.children[0] for atom in own if is_inverse(atom)]
    near = {*own, *(atom for base in bases for atom in algebra.normal(base).atoms)}
    for fact in context.facts:
        if isinstance(fact, e.Cmp) and (not own or not near.isdisjoint(algebra.difference(fact).atoms)):
            bases += [atom.children[0] for atom in algebra.difference(fact).atoms if is_inverse(atom)]
    return [base for base in dict.fromkeys(bases) if algebra.signs(base) not in ({1}, {-1})]


def _sign_of(context: Context, base: e.Expr, budget: Budget, extra: Sequence[s.Fact]) -> s.Fact | None:
    share = budget.share(0.2, min(budget.effort, 1))
    for op in (">", "<", "!=")[: 2 + (0 in context.algebra.signs(base))]:
        formula = e.compare(base, op)
        if (step := _search(context, formula, share, extra)) and _is_accepted(
            Subgoal(context, formula, step), extra
        ):
            return s.Fact(formula, step)
    return None


def _is_accepted(task: Subgoal, extra: Sequence[s.Fact]) -> bool:
    """Replay all but the proofs that came with the extra facts.

    The canonical form changes as lemmas are assumed, so a correct identity can fail to be recognised.
    """
    if isinstance(task.proof, s.Combine) and not any(map(_depends_on_signs, task.proof.walk())):
        return True
    supplied, stack = {(fact.formula, fact.proof) for fact in extra}, [task]
    try:
        while stack:
            context, goal, proof = stack.pop()
            if (goal, proof) not in supplied:
                stack += subgoals(proof, context, goal)
    except Invalid:
        return False
    return True


def _depends_on_signs(node: object) -> bool:
    match node:
        case e.Pow(_, e.Num(power)):
            return power < 0 or power.denominator > 1
    return isinstance(node, e.Pow | e.Call | e.Where | e.Sum)
