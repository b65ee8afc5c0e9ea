"""Identities that show once functions are written out, or before all the definitions are."""

from contextlib import suppress

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.errors import TooLarge
from derive.model.functions import FUNCTIONS
from derive.prove.reading import atoms_of
from derive.prove.search import Search

_DEEP = 10  # definitions, from which a model is unfolded a layer at a time


def by_expansion(context: Context, goal: e.Expr) -> s.Step | None:
    if not isinstance(goal, e.Cmp) or 0 not in e.SIGNS[goal.op] or context.algebra.expand:
        return None
    names = {
        node.function
        for atom in atoms_of(context, [goal])
        for node in atom.walk()
        if isinstance(node, e.Call)
    }
    names |= {"sin", "cos"} if names & {"sin", "cos", "tan"} else {"log"} if "softplus" in names else set()
    expand = sorted(
        n for n in names if FUNCTIONS[n].expanded or FUNCTIONS[n].pieces or n in ("sin", "cos", "log")
    )
    with suppress(TooLarge):
        if expand and context.reading(expand=frozenset(expand)).holds(goal):
            return s.Unfold(tuple(sorted(context.algebra.keep)), tuple(expand), s.EVIDENT)
    return None


def by_layers(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    """Unfolding all of a deep network takes time exponential in its depth; a layer's recursion needs little of it."""
    model, calculus = context.model, context.algebra.calculus
    if len(model.definitions) < _DEEP or len(model.reach(goal) & model.definitions.keys()) < _DEEP:
        return None

    def authors(expr: e.Expr) -> set[str]:
        inner = (
            authors(calculus.definition(name).body) for name in expr.names if name in calculus.graph.derived
        )
        return (model.definitions.keys() & expr.names).union(*inner)

    near = authors(calculus.lower(goal))
    # A name that another name of the goal depends on is best left as it is.
    used = {n for name in near for n in authors(calculus.definition(name).body)}
    attempts = [set(), near - used, near]
    for _ in range(3):
        attempts.append(
            attempts[-1].union(*(authors(calculus.definition(name).body) for name in attempts[-1]))
        )
    names = [name for name, definition in model.definitions.items() if not definition.is_function]
    keeps = dict.fromkeys(tuple(name for name in names if name not in opened) for opened in attempts)
    readings = {keep: context.reading(keep=frozenset(keep)) for keep in keeps if keep}
    for keep, reading in readings.items():
        with suppress(TooLarge):
            if reading.holds(goal):
                return s.Unfold(keep, (), s.EVIDENT)
    for keep, reading in readings.items() if search.budget.effort == 0 else ():
        if proof := search.shallow().prove_within(0.25, reading, goal):
            return s.Unfold(keep, (), proof)
    return None
