"""What tactics look for in a goal and its facts: atoms, written subexpressions, and positions."""

from collections.abc import Iterable, Iterator

from derive.calculus.graph import OPERATORS
from derive.calculus.poly import NOTHING, Poly
from derive.calculus.relations import is_inverse
from derive.calculus.sums import is_written_out
from derive.kernel.context import Context
from derive.kernel.rules import oriented
from derive.model import expr as e

_MAX_WRITTEN = 4_000


def goal_poly(context: Context, goal: e.Expr) -> Poly:
    return oriented(context.algebra, goal) if isinstance(goal, e.Cmp) else NOTHING


def is_function(atom: e.Expr) -> bool:
    return isinstance(atom, e.Call | e.Apply | e.Integral | e.Pow) and not is_inverse(atom)


def comparisons(context: Context) -> list[e.Cmp]:
    return [fact for fact in context.facts if isinstance(fact, e.Cmp)]


def atoms_of(context: Context, formulas: Iterable[e.Expr]) -> list[e.Expr]:
    """With the atoms of denominators, since those get multiplied out."""
    found: dict[e.Expr, None] = {}
    stack = [atom for formula in formulas for atom in goal_poly(context, formula).atoms][::-1]
    while stack:
        if (atom := stack.pop()) not in found:
            found[atom] = None
            if isinstance(atom, e.Pow):
                stack += context.algebra.normal(atom.base).atoms
    return list(found)


def problem_atoms(context: Context, goal: e.Expr) -> list[e.Expr]:
    return atoms_of(context, (goal, *context.facts))


def inner_nodes(atoms: Iterable[e.Expr]) -> Iterator[e.Expr]:
    """The nodes of atoms that no binder reaches, innermost first."""
    for atom in atoms:
        yield from (node for node in reversed(list(atom.walk())) if node.free <= atom.free)


def opened_once(context: Context, expr: e.Expr) -> e.Expr | None:
    """What a name or an operator stands for. The result may use derived names."""
    calculus = context.algebra.calculus
    if isinstance(expr, e.Ref) and calculus.is_defined(expr.name) and expr.name not in context.algebra.keep:
        return calculus.definition(expr.name).at(expr.subs)
    if isinstance(expr, OPERATORS) or (isinstance(expr, e.Apply) and expr.name in context.model.definitions):
        return calculus.lower(expr)
    return None


def written_nodes(context: Context, *formulas: e.Expr) -> list[e.Expr]:
    """Subexpressions as the author wrote them, through definitions, outside any binder."""
    seen: dict[e.Expr, None] = {}
    stack = list(reversed(formulas))
    while stack and len(seen) < _MAX_WRITTEN:
        if (node := stack.pop()) not in seen:
            seen[node] = None
            inside = opened_once(context, node)
            stack += [inside] if inside else [] if isinstance(node, e.Binder) else reversed(node.children)
    return list(seen)


def explicit(context: Context, expr: e.Expr) -> e.Expr:
    """Fit for a certificate, which holds no derived name."""
    return context.algebra.calculus.graph.explicit(expr)


def positions(context: Context, goal: e.Expr) -> dict[e.Axis, list[e.Expr]]:
    """By axis, the positions that the goal and the facts speak of."""
    algebra, found = context.algebra, dict[e.Axis, dict[e.Expr, None]]()
    for formula in (goal, *comparisons(context)):
        for index in sorted(formula.free, key=lambda v: v.key):
            if index.axis and algebra.subscript(index) is index:
                found.setdefault(index.axis, {})[index] = None
    for atom in problem_atoms(context, goal):
        for node in atom.walk():
            is_known = not isinstance(node, e.Ref) or node.name not in context.vectors
            for axis, sub in context.model.subscripts(node) if is_known else ():
                if sub.free <= atom.free:
                    found.setdefault(axis, {})[sub] = None
    return {axis: list(subs) for axis, subs in found.items()}


def positions_on(context: Context, axis: e.Axis, spoken: dict[e.Axis, list[e.Expr]]) -> list[e.Expr]:
    """Those spoken of, and on a short axis all of them."""
    length = context.algebra.length(axis) if is_written_out(context.algebra, axis) else 0
    return list(dict.fromkeys([*spoken.get(axis, ()), *(e.lift(n + 1) for n in range(length or 0))]))
