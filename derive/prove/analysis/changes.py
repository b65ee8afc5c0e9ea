"""The same claim in other terms: a new variable, logarithms, and functions named or written out."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from derive.calculus.poly import Poly
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.binding import fresh, rewrite, substitute
from derive.prove.analysis.inequality import Inequality, having, is_accepted, product_of, zero_of
from derive.prove.analysis.terms import function_of, is_polynomial, leaves, only, unsigned_factors, values
from derive.prove.polynomial import combine

EXPONENTIAL = ("tanh", "sigmoid", "softplus", "sinh", "cosh", "tan", "log")


def _unfold(context: Context, names: Sequence[str], then: s.Step) -> s.Unfold:
    algebra = context.algebra
    return s.Unfold(tuple(sorted(algebra.keep)), tuple(sorted(algebra.expand.union(names))), then)


def written_out(problem: Inequality, names: Sequence[str]) -> Inequality | None:
    """With some functions in terms of more basic ones, if that changes anything."""
    context, present = problem.context, set(map(function_of, values(problem.gap.expr)))
    present |= {"sin", "cos"} if present & {"sin", "cos"} else {"log"} if "softplus" in present else set()
    if not (new := present.intersection(names) - context.algebra.expand):
        return None
    other = Inequality(problem.search, context.reading(expand=context.algebra.expand | new), problem.goal)
    return None if other.gap == problem.gap else other


def after_writing_out(other: Inequality, proof: s.Step | None) -> s.Step | None:
    return proof and _unfold(other.context, (), proof)


def by_writing_out(problem: Inequality, names: Sequence[str]) -> s.Step | None:
    other = written_out(problem, names)
    return after_writing_out(other, other.prove(other.goal)) if other else None


def _named(node: e.Expr) -> e.Expr:
    match node:
        case e.Pow(e.Add((e.ONE, e.Call("exp", (u,))) | (e.Call("exp", (u,)), e.ONE)), e.Num(k)) if k in (
            -1,
            -2,
        ):
            return e.call("sigmoid", -u) ** -k
        case e.Call("log", (e.Add((e.ONE, e.Call("exp", (u,))) | (e.Call("exp", (u,)), e.ONE)),)):
            return e.call("softplus", u)
    return node


def by_naming(problem: Inequality) -> s.Step | None:
    """The sigmoid and softplus have lemmas that their formulas lack."""
    named, context = rewrite(problem.written, _named), problem.context
    if named is problem.written or "sigmoid" in context.algebra.expand:
        return None
    if "exp" in map(function_of, values(named)):
        return None
    names, same = (
        ("log", "sigmoid", "softplus"),
        s.Combine((product_of(e.negate(problem.goal)), product_of(named)), ()),
    )
    if not is_accepted(context.reading(expand=context.algebra.expand.union(names)), problem.goal, same):
        return None
    proof = problem.prove(named)
    return proof and s.Have(named, proof, _unfold(context, names, same))


def by_logarithms(problem: Inequality) -> s.Step | None:
    """One product against another, where an exponent is not linear."""
    algebra, terms = problem.context.algebra, problem.gap.ordered
    exponents = [atom.children[0] for atom in problem.gap.atoms if function_of(atom) == "exp"]
    if (
        len(terms) != 2
        or terms[0][1] * terms[1][1] > 0
        or all(_is_linear(algebra.normal(u)) for u in exponents)
    ):
        return None
    larger, smaller = (Poly({m: abs(c)}).expr for m, c in sorted(terms, key=lambda term: -term[1]))
    if algebra.signs(larger) != {1} or algebra.signs(smaller) != {1}:
        return None
    logs = algebra.normal(e.call("log", larger) - e.call("log", smaller))
    return _by_order(problem, "log", e.compare(logs.expr, problem.op), a=larger, b=smaller)


def by_exponentials(problem: Inequality) -> s.Step | None:
    """Multiples of logarithms, beside something linear, where no logarithm is of a leaf itself."""
    logs = [atom for atom in problem.gap.atoms if function_of(atom) == "log"]
    inside = [value for log in logs for value in values(log.children[0])]
    if (
        problem.gap.degree > 1
        or not inside
        or not all(a in logs or leaves(a) == (a,) for a in problem.gap.atoms)
    ):
        return None
    gap = problem.context.algebra.normal(e.call("exp", problem.gap.expr) - 1)
    if "log" in map(function_of, values(gap.expr)):
        return None
    return _by_order(problem, "exp", e.compare(gap.expr, problem.op), u=problem.gap.expr)


def _is_linear(poly: Poly) -> bool:
    return poly.degree <= 1 and is_polynomial(poly.expr)


def _by_order(problem: Inequality, function: str, formula: e.Cmp, **arguments: e.Expr) -> s.Step | None:
    name = f"{function}-order" if problem.is_strict else f"{function}-weak-order"
    proof = problem.prove(formula)
    return proof and s.Have(formula, proof, s.Lemma(name, tuple(arguments.items()), s.EVIDENT))


def _substitutions(problem: Inequality, u: e.Var) -> Iterator[tuple[e.Expr, e.Expr, e.Expr]]:
    """What u stands for, a leaf, and that leaf in terms of u."""
    algebra = problem.context.algebra
    arguments = [algebra.normal(v.children[0]) for v in values(problem.gap.expr) if leaves(v)]
    signed = [x for x in problem.variables if algebra.signs(x) in ({1}, {-1})]

    def is_simpler(x: e.Expr, value: e.Expr) -> bool:
        inner = problem.context.assume(e.compare(u, ">"))
        changed = inner.algebra.normal(substitute(problem.gap.expr, {x: value}))
        left = {leaf for factor, _ in unsigned_factors(inner, changed) for leaf in leaves(factor.expr)}
        return len(left) < len(problem.variables)

    for argument in arguments[:4]:
        for x in argument.atoms if len(leaves(argument.expr)) > 1 else ():
            value = zero_of(argument - Poly.atom(u), x) if x in problem.variables else None
            if value and 0 not in algebra.signs(argument.by_power(x)[1].expr) and is_simpler(x, value):
                yield argument.expr, x, value
    for x, y in permutations(signed[:3], 2):
        if is_simpler(x, u * y):
            yield x / y, x, u * y
    for x in signed:
        written = (node for value in values(problem.written) for node in value.walk())
        if len(problem.variables) == 1 and isinstance(x, e.Ref) and x**-1 in written:
            yield 1 / x, x, 1 / u


def by_new_variable(problem: Inequality) -> s.Step | None:
    """One that leaves fewer variables, or that brings infinity to 0."""
    context, quick = problem.context, problem.search.deeper(0).budget
    u, general = fresh([e.REAL] * 2, context.taken(problem.goal))
    if (found := next(_substitutions(problem, u), None)) is None:
        return None
    meaning, x, value = found
    never, definition = e.Forall((general,), e.compare(general, "!=", meaning)), e.compare(u, "==", meaning)
    context, facts = context.assume(definition), []
    if sign := next(
        (op for op in (">", "<", ">=", "<=", "!=") if context.holds(e.compare(meaning, op))), None
    ):
        if (proof := combine(only(context, [definition]), e.compare(u, sign), quick)) is None:
            return None
        facts.append(s.Fact(e.compare(u, sign), proof))
        context = context.assume(facts[0].formula)
    equation = e.compare(x, "==", value)
    solved = s.EVIDENT if context.holds(equation) else combine(only(context, [definition]), equation, quick)
    proof = solved and problem.search.prove(context.substituting(equation), problem.goal)
    if not solved or not proof:
        return None
    exists = s.Absurd(s.Instance(never, (meaning,), s.EVIDENT))
    return s.Obtain(never, (u,), exists, having(facts, s.Substitute(equation, solved, proof)))
