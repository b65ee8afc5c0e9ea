"""A function value becomes a variable with lemmas, and the goal a polynomial one."""

from collections.abc import Iterator, Sequence

from derive.calculus.poly import NOTHING
from derive.calculus.signs import facts_about
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.analysis.constants import bounds_on, rounded
from derive.prove.analysis.inequality import Inequality, is_accepted, product_of
from derive.prove.analysis.instances import FINER, Instances
from derive.prove.analysis.terms import (
    function_of,
    gap_of,
    has_kink,
    leaves,
    only,
    opened_comparison,
    related,
    values,
)
from derive.prove.analysis.unspecified import increasing_facts
from derive.prove.atoms import built_in_equations, evident_bounds
from derive.prove.polynomial import combine
from derive.prove.search import Search

_MAX_VALUES = 40
_MAX_CASES = 8
_MONOTONE = ("tanh", "sigmoid", "atan", "softplus", "sinh", "exp", "log")
_CHORDS = {"tanh": 20, "sigmoid": 20, "atan": 20, "sin": 3.9}  # the longest that are of use
_SECTORS = ("tanh", "sigmoid", "atan", "sin", "sinh", "cos", "cosh", "exp", "log")


def function_facts(search: Search, context: Context, atoms: Sequence[e.Expr]) -> list[s.Fact]:
    """The few most useful facts about the function values and roots among `atoms`."""
    instances = Instances(search, context, values(*atoms))
    pairs = (*instances.tangents(), *instances.slopes()) if instances.are_few else ()
    return [*instances.basic(), *pairs, *increasing_facts(search, context, atoms)]


def instances_for(search: Search, context: Context, goal: e.Expr, extra: Sequence[s.Fact] = ()) -> Instances:
    """On the values in the goal and in the facts linked to it, with exponentials also as they are written."""
    algebra = context.algebra
    own = [goal] if isinstance(goal, e.Cmp) else [f for f in context.facts if isinstance(f, e.Cmp)]
    written = [opened_comparison(context, formula) for formula in own]
    formulas = [*written, *related(context, written), *(fact.formula for fact in extra)]
    canonical = values(*(algebra.difference(formula).expr for formula in formulas))
    whole = [
        value
        for value in values(*formulas)
        if isinstance(value, e.Call) and value.function in ("exp", "log") and leaves(value)
    ]
    # exp(a + b) is a product in canonical form, and lemmas on its factors seldom help.
    is_written = any(value.function == "exp" for value in whole)
    kept = [v for v in canonical if not (is_written and leaves(v) and function_of(v) == "exp")]
    return Instances(search, context, list(dict.fromkeys([*kept, *whole]))[:_MAX_VALUES])


def _first(
    search: Search, context: Context, goal: e.Expr, choices: Iterator[list[s.Fact]], effort: int = 2
) -> s.Step | None:
    """`effort` limits the polynomial engine alone."""
    tried: list[list[s.Fact]] = []
    problem = Inequality(search, context, goal) if search.budget.effort and isinstance(goal, e.Cmp) else None
    for facts in choices:
        if facts in tried:
            continue
        tried.append(facts)
        if problem and _is_too_weak(problem, facts):
            continue
        if proof := search.at_effort(effort).within(
            0.6, lambda part: combine(context, goal, part.budget, tried[-1])
        ):
            return proof
    return None


def _is_too_weak(problem: Inequality, lemmas: Sequence[s.Fact]) -> bool:
    """Whether wrong values of the functions meet every fact and break the goal. It spares a solver's run."""
    algebra = problem.context.algebra
    if problem.goal.op in ("==", "!="):
        return False
    formulas = [*problem.facts, *(lemma.formula for lemma in lemmas)]
    atoms = values(problem.gap.expr, *(algebra.difference(formula).expr for formula in formulas))
    formulas += [bound for atom in atoms for bound in evident_bounds(algebra, atom)]
    free = [a for a in atoms if isinstance(a, e.Call) and leaves(a) and not has_kink(a)]
    if any(next(built_in_equations(algebra, atom), None) for atom in free):
        return False
    samples = problem.samples.disturbed(free)
    is_model = samples.signs(problem.gap.expr) < 0
    for formula in formulas:
        is_model &= samples.has_sign(algebra.difference(formula).expr, e.SIGNS[formula.op])
    return bool(is_model.any())


def by_lemmas(
    search: Search, context: Context, goal: e.Expr, extra: Sequence[s.Fact] = (), effort: int = 2
) -> s.Step | None:
    instances = instances_for(search, context, goal, extra)

    def choices() -> Iterator[list[s.Fact]]:
        if not instances.values:
            return
        search.budget.note("lemmas on functions")
        if (identities := list(instances.identities())) or min(effort, search.budget.effort) == 1:
            yield [*extra, *identities]
        yield (basic := [*extra, *instances.basic()])
        yield [*basic, *instances.tangents()]
        if min(effort, search.budget.effort) or instances.are_few:
            yield [*basic, *instances.slopes()]

    return _first(search, context, goal, choices(), effort)


def by_finer_lemmas(problem: Inequality) -> s.Step | None:
    """With the chords and the ranges that the region allows, and with Taylor's bounds."""
    search, context = problem.search, problem.context
    instances = instances_for(search, context, problem.goal)

    def choices() -> Iterator[list[s.Fact]]:
        basic, chords = instances.basic(), list(_chords(problem, instances))
        ranges = [f for v in instances.values if leaves(v) for f in bounds_on(context, v, 3, problem.spans)]
        if chords or ranges:
            yield [*instances.identities(), *chords, *ranges]
            yield [*basic, *chords, *ranges]
        if finer := list(instances.singles(FINER)):
            yield [*basic, *finer]

    return _first(search, context, problem.goal, choices())


def _chords(problem: Inequality, instances: Instances) -> Iterator[s.Fact]:
    """Out to the furthest argument that is seen, or a little beyond."""
    for function, limit in _CHORDS.items():
        for u in instances.arguments().get(function, ()):
            furthest = float(abs(problem.samples(u)).max())
            for slack in (1, 1.05, 1.3) if 0 < furthest < limit else ():
                a = e.lift(rounded(furthest * slack, 2, True))
                height = e.call(function, a) - (e.HALF if function == "sigmoid" else 0)
                c = e.lift(rounded(float(problem.samples(height / a)), 3, False))
                if facts := instances.row(f"{function}-chord", 1, a=a, c=c, u=u):
                    yield from facts
                    break


def by_strict_lemmas(problem: Inequality, effort: int = 2) -> s.Step | None:
    """Where the lemmas give the weak inequality: one of them is strict, or each argument is at its centre."""
    search, context, goal = problem.search, problem.context, problem.goal
    arguments = instances_for(search, context, goal).arguments()
    offsets = [u - 1 if f == "log" else u for f in _SECTORS for u in arguments.get(f, ())]
    offsets = [u for u in dict.fromkeys(offsets) if 0 in context.algebra.signs(u)]
    if not problem.is_strict or not 0 < len(offsets) <= _MAX_CASES:
        return None
    if not by_lemmas(search, context, e.Cmp(goal.op + "=", goal.left, goal.right), effort=effort):
        return None

    def chain(context: Context, rest: list[e.Expr]) -> s.Step | None:
        if context.holds(goal) or context.is_absurd():
            return s.EVIDENT
        if proof := combine(context, goal, search.deeper(0).budget):
            return proof
        if not rest:
            return by_lemmas(search, context, goal, effort=effort)
        cases = e.compare(rest[0], "!="), e.compare(rest[0], "==")
        apart = by_lemmas(search, context.assume(cases[0]), goal, effort=effort)
        if apart is None:
            return chain(context, rest[1:])
        centred = chain(context.assume(cases[1]), rest[1:])
        return centred and s.Cases(e.Or(cases), s.EVIDENT, (apart, centred))

    return chain(context, sorted(offsets, key=lambda u: len(values(u))))


def by_arguments(problem: Inequality) -> s.Step | None:
    """One value of a function against another, or against its value at 0: compare the arguments first."""
    calls = [atom for atom in problem.gap.atoms if leaves(atom)]
    if problem.gap.degree > 1 or len(calls) > 2 or len(names := set(map(function_of, calls))) > 1:
        return None
    if names.isdisjoint(_MONOTONE):
        return None
    a, b, *_ = *(call.children[0] for call in calls), e.ONE if "log" in names else e.ZERO
    if len(seen := problem.samples.seen(a - b)) != 1:
        return None
    order = e.compare(a, problem.op if 1 in seen else e.MIRRORED[problem.op], b)
    inner = problem.context.assume(order)
    rest = not problem.context.holds(order) and by_lemmas(
        problem.search, only(inner, [order]), problem.goal, effort=1
    )
    proof = problem.prove(order) if rest else None
    return s.Have(order, proof, rest) if proof and rest else None


def by_worst_value(problem: Inequality) -> s.Step | None:
    """Put a bound in place of a value that the gap is linear in, as in a tail where a function levels off."""
    context, samples = problem.context, problem.samples
    for value in problem.gap.atoms:
        parts = problem.gap.by_power(value)
        if not isinstance(value, e.Call) or not leaves(value) or max(parts) > 1:
            continue
        innate = [s.Fact(bound, s.EVIDENT) for bound in facts_about(context.algebra, value)]
        for bound in (*innate, *bounds_on(context, value, 4, problem.spans)):
            side = bound.formula.op[0] + "="
            rest = parts.get(0, NOTHING) + parts[1] * context.algebra.normal(bound.formula.right)
            weight, worst = e.compare(parts[1].expr, side), e.compare(rest.expr, problem.op)
            if -1 in samples.seen(gap_of(weight)) | samples.seen(rest.expr):
                continue
            if (signed := problem.prove(weight)) and (proof := problem.prove(worst)):
                terms = [e.negate(problem.goal)], [s.Fact(worst, proof)], [s.Fact(weight, signed), bound]
                step = s.Combine(tuple(product_of(*facts) for facts in terms), ())
                return step if is_accepted(context, problem.goal, step) else None
    return None
