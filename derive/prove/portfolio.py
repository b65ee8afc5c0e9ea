"""The tactics for one comparison, cheapest first."""

from derive.calculus.relations import is_inverse
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove import cases
from derive.prove.analysis import prove_analytic
from derive.prove.budget import Budget
from derive.prove.doubt import seems_false
from derive.prove.identities import by_expansion
from derive.prove.magnitudes import by_both_signs, is_open_magnitude
from derive.prove.polynomial import combine
from derive.prove.prepare import prepared
from derive.prove.reading import is_function, problem_atoms
from derive.prove.roots import by_squaring
from derive.prove.search import MAX_DEPTH, Search
from derive.prove.sized.gram import semidefinite_matrices
from derive.prove.sized.lipschitz import by_lipschitz
from derive.prove.sized.matrices import prove_quality
from derive.prove.sized.strategy import prove_sized


def search_with(budget: Budget) -> Search:
    return Search(budget, _portfolio)


def _portfolio(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    if context.is_absurd():
        return s.EVIDENT
    if isinstance(goal, e.Holds):
        return prove_quality(search, context, goal)
    if proof := by_expansion(context, goal):
        return proof
    was_prepared, proof = prepared(search, context, goal)
    if was_prepared:
        return proof
    if forced := cases.forced_split(search, context, goal):
        return cases.split(search, context, goal, forced)
    atoms = problem_atoms(context, goal)
    is_sized = any(isinstance(atom, e.Sum) for atom in atoms) or semidefinite_matrices(context, atoms)
    if is_sized and (signs := _denominator_signs(search, context, atoms)):
        return search.using(*(formula for formula, _ in signs)).having(context, goal, signs)
    if proof := search.within(0.6, lambda part: by_lipschitz(part, context, goal)) if is_sized else None:
        return proof
    if is_open_magnitude(context, goal):
        quick_proof = combine(context, goal, search.at_effort(0).budget)
        if proof := quick_proof or search.within(0.7, lambda part: by_both_signs(part, context, goal)):
            return proof
    optional = cases.optional_split(search, context, goal)
    if optional:
        # With a split still to come, the solver's time is better spent on the cases.
        quick = search.at_effort(0)
        if proof := prove_sized(quick, context, goal) if is_sized else combine(context, goal, quick.budget):
            return proof
        search.budget.note("case splits")
        return cases.split(search, context, goal, optional)
    if proof := (prove_sized if is_sized else _scalar)(search, context, goal):
        return proof
    if search.depth >= MAX_DEPTH:
        return None
    return (
        cases.by_position(search, context, goal)
        or (None if is_sized else by_squaring(search, context, goal))
        or cases.by_sign(search, context, goal)
        or _both_ways(search, context, goal)
    )


def _denominator_signs(search: Search, context: Context, atoms: list[e.Expr]) -> list[tuple[e.Expr, s.Step]]:
    found = []
    for base in (atom.children[0] for atom in atoms if is_inverse(atom)):
        if context.algebra.signs(base) >= {-1, 1} and base not in search.used:
            for sign in (e.compare(base, ">"), e.compare(base, "<")):
                if proof := search.using(base).deeper(0).shallow().prove(context, sign):
                    found.append((sign, proof))
                    break
    return [pair for pair in found if pair[0] not in search.used]


def _scalar(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    has_functions = any(is_function(atom) for atom in problem_atoms(context, goal))
    if not has_functions:
        return combine(context, goal, search.budget)
    return combine(context, goal, search.at_effort(0).budget) or prove_analytic(search, context, goal)


def _both_ways(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    """An equation from two inequalities, and `!=` from one."""
    if not isinstance(goal, e.Cmp) or goal.op not in ("==", "!="):
        return None
    known = []
    for op in (">=", "<=") if goal.op == "==" else (">", "<"):
        side = e.Cmp(op, goal.left, goal.right)
        proof = None if seems_false(context, side, search.budget) else search.deeper().prove(context, side)
        if proof and goal.op == "!=":
            return s.Have(side, proof, s.EVIDENT)
        if not proof and goal.op == "==":
            return None
        known.append((side, proof))
    (first, above), (second, below) = known
    return s.Have(first, above, s.Have(second, below, s.EVIDENT)) if above and below else None
