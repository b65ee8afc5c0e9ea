"""Case splits: on conditions, kinks, finite sets, positions, and facts with an `or`."""

from collections.abc import Iterable, Iterator

from derive.calculus.poly import Poly
from derive.calculus.relations import finite_values, indicator
from derive.calculus.sums import is_written_out
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.functions import FUNCTIONS
from derive.prove.magnitudes import magnitude_bound
from derive.prove.reading import (
    atoms_of,
    comparisons,
    explicit,
    inner_nodes,
    positions,
    written_nodes,
)
from derive.prove.search import Search


def _switch(node: e.Expr) -> e.Cmp | None:
    """The two sides on which a `where` or a kink depends."""
    if isinstance(node, e.Call) and FUNCTIONS[node.function].pieces:
        return e.Cmp(">", node.args[0], node.args[1] if node.args[1:] else e.ZERO)
    return node if isinstance(node, e.Cmp) else None


def _as_written(context: Context, goal: e.Expr, switch: e.Cmp) -> e.Cmp:
    """The same threshold in the author's words, where those can be found."""
    wanted = context.algebra.difference(switch).primitive()[1]
    for node in written_nodes(context, goal, *context.facts):
        if isinstance(node, e.Where | e.Call):
            parts = node.condition.walk() if isinstance(node, e.Where) else [node]
            for candidate in (c for c in map(_switch, parts) if c and c.free <= switch.free):
                if context.algebra.difference(candidate).primitive()[1] == wanted:
                    return candidate.map(lambda side: explicit(context, side))
    return switch


def _threshold_cases(context: Context, goal: e.Expr, node: e.Expr, others: set[e.Expr]) -> e.Or | None:
    condition = node.condition if isinstance(node, e.Where) else node
    if isinstance(condition, e.Forall | e.Holds):
        return e.Or((condition, e.Not(condition)))
    if (switch := _switch(condition)) is None:
        return None
    written = _as_written(context, goal, switch)
    if isinstance(node, e.Call) and FUNCTIONS[node.function].continuous:
        ops = [">=", "<"]
    elif switch.op == "==" and indicator(e.Cmp(">", switch.left, switch.right)) not in others:
        ops = ["==", "!="]
    elif isinstance(node, e.Where) and indicator(e.Cmp("==", switch.left, switch.right)) not in others:
        is_flipped = context.algebra.difference(written).primitive()[0] < 0
        ops = [">=", "<"] if is_flipped else [">", "<="]
    else:
        ops = [">", "<", "=="]
    parts = [e.Cmp(op, written.left, written.right) for op in ops]
    return e.Or(tuple(part for part in parts if context.algebra.truth(part)))


def _splits(
    context: Context, goal: e.Expr, atoms: list[e.Expr], kinds: type | tuple[type, ...]
) -> Iterator[e.Or]:
    nodes = list(inner_nodes(atoms))
    for node in nodes:
        if isinstance(node, kinds):
            if values := finite_values(context.algebra, node):
                cases = (e.Cmp("==", node, Poly.number(value).expr) for value in values)
                yield e.Or(tuple(case for case in cases if context.algebra.truth(case)))
            elif found := _threshold_cases(context, goal, node, set(nodes)):
                yield found


def split(
    search: Search, context: Context, goal: e.Expr, cases: e.Or, proof: s.Step = s.EVIDENT
) -> s.Step | None:
    branches = []
    for case in cases.parts:
        if (branch := search.using(cases).prove(context.assume(case), goal)) is None:
            return None
        if len(cases.parts) > 1 and search.replays(context, goal, branch):
            return branch
        branches.append(branch)
    return s.Cases(cases, proof, tuple(branches))


def _first(search: Search, candidates: Iterable[e.Or]) -> e.Or | None:
    return next((cases for cases in candidates if cases not in search.used), None)


def forced_split(search: Search, context: Context, goal: e.Expr) -> e.Or | None:
    """A split that is always worth making: a `where` in the goal, or an `or` with one live alternative."""
    alternatives = (f for f in context.facts if isinstance(f, e.Or))
    single = (
        f
        for f in alternatives
        if sum(bool(context.algebra.truth(part)) for part in f.parts) == 1
        and not any(p in context.facts for p in f.parts)
    )
    if found := _first(search, single):
        return found
    atoms = atoms_of(context, [goal])
    for condition in (node for node in inner_nodes(atoms) if isinstance(node, e.Where)):
        tested = atoms_of(context, [condition.condition])
        is_finite = all(finite_values(context.algebra, atom) for atom in tested)
        if is_finite and (found := _first(search, _splits(context, goal, tested, e.Ref))):
            return found
    is_conditional = any(isinstance(node, e.Where) for node in inner_nodes(atoms))
    return _first(search, _splits(context, goal, atoms, (e.Where, e.Call))) if is_conditional else None


def optional_split(search: Search, context: Context, goal: e.Expr) -> e.Or | None:
    """The next split to try once nothing else has worked."""
    kinked = (fact for fact in context.facts if not magnitude_bound(fact))
    own, every = atoms_of(context, [goal]), atoms_of(context, [goal, *kinked])
    alternatives = (f for f in context.facts if isinstance(f, e.Or) and not any(map(context.holds, f.parts)))
    return (
        _first(search, _splits(context, goal, own, (e.Where, e.Call, e.Ref)))
        or _first(search, _splits(context, goal, every, (e.Where, e.Call, e.Ref)))
        or _first(search, alternatives)
    )


def by_position(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    """One case for each position of an index on a short axis."""
    for axis, subs in positions(context, goal).items():
        for index in subs:
            if is_written_out(context.algebra, axis) and not isinstance(index, e.Num):
                count = context.algebra.length(axis) or 0
                return search.complete(context, goal, lambda *proofs, i=index: s.Positions(i, proofs), count)
    return None


def by_sign(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    """Last of all: the two sides of a `!=`, or a whole number below and above a gap."""
    algebra = context.algebra
    unequal = (f for f in comparisons(context) if f.op == "!=" and len(algebra.signs(f.left - f.right)) > 1)
    if cases := _first(
        search, (e.Or((e.Cmp(">", f.left, f.right), e.Cmp("<", f.left, f.right))) for f in unequal)
    ):
        return split(search.deeper(), context, goal, cases)
    for atom in atoms_of(context, [goal]):
        if (
            isinstance(atom, e.Ref)
            and not (search.depth and atom.name in algebra.least)
            and algebra.truth(e.Holds("integer", atom)).constant == 1
        ):
            for gap in (atom, atom - 1, atom + 1):
                cases = e.Or((e.compare(gap, "<="), e.compare(gap, ">=", 1)))
                if cases not in search.used and all(map(algebra.truth, cases.parts)):
                    return split(
                        search.deeper(),
                        context,
                        goal,
                        cases,
                        s.Lemma("integer-gap", (("u", gap),), s.EVIDENT),
                    )
    return None
