"""Substitution that never captures an index, and the choice of fresh names."""

from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from functools import cache, lru_cache
from itertools import chain, count

from derive.model.expr import REAL, ZERO, Array, Axis, Binder, Expr, Ref, Var, for_all


def _candidates(axis: Axis) -> Iterator[str]:
    letters = "str" if axis == REAL else "ijklpqrs"
    return chain(letters, (f"{letter}{n}" for n in count(1) for letter in letters))


def fresh(axes: Iterable[Axis], taken: Collection[str]) -> tuple[Var, ...]:
    """One variable for each axis, with distinct names that are not taken."""
    used, made = set(taken), []
    for axis in axes:
        name = next(n for n in _candidates(axis) if n not in used)
        used.add(name)
        made.append(Var(name, axis))
    return tuple(made)


def names_in(*exprs: Expr) -> set[str]:
    """The names that a new variable must avoid in order to stand beside these expressions."""
    return {name for e in exprs for name in chain(e.names, (v.name for v in e.free))}


def rebound[B: Binder](binder: B, taken: Collection[str]) -> B:
    """The same binder, with any variable whose name is taken renamed."""
    clashing = [v for v in binder.vars if v.name in taken]
    if not clashing:
        return binder
    avoid = {*taken, *names_in(binder.body, *binder.vars)}
    renaming: dict[Expr, Var] = dict(zip(clashing, fresh((v.axis for v in clashing), avoid), strict=True))
    return type(binder)(tuple(renaming.get(v, v) for v in binder.vars), substitute(binder.body, renaming))


def substitute(expr: Expr, values: Mapping[Expr, Expr] | Mapping[Var, Expr]) -> Expr:
    """Replace variables, or any whole subexpressions, all at once."""
    pairs = tuple((old, new) for old, new in values.items() if old is not new)
    return _substitute(expr, pairs) if pairs else expr


@lru_cache(maxsize=1 << 17)
def _substitute(expr: Expr, pairs: tuple[tuple[Expr, Expr], ...]) -> Expr:
    live = tuple(pair for pair in pairs if pair[0].free <= expr.free and pair[0].names <= expr.names)
    if not live:
        return expr
    for old, new in live:
        if old is expr:
            return new
    if isinstance(expr, Binder):
        binder = rebound(expr, {v.name for pair in live for side in pair for v in side.free})
        return type(binder)(binder.vars, _substitute(binder.body, live))
    return expr.map(lambda child: _substitute(child, live))


def at(binder: Binder, subs: Sequence[Expr]) -> Expr:
    """The body with the bound variables set to `subs`."""
    return substitute(binder.body, dict(zip(binder.vars, subs, strict=True)))


def rewrite(expr: Expr, rule: Callable[[Expr], Expr]) -> Expr:
    """Apply `rule` to every node, children first. It must bring in no free variable."""

    done: dict[Expr, Expr] = {}

    def visit(node: Expr) -> Expr:
        if node not in done:
            done[node] = rule(node.map(visit))
        return done[node]

    return visit(expr)


def whole(name: str, shape: Sequence[Axis]) -> Array:
    indices = fresh(shape, {name})
    return Array(indices, Ref(name, indices))


def free_in_order(expr: Expr) -> tuple[Var, ...]:
    """The free variables, by first appearance."""
    if isinstance(expr, Var):
        return (expr,)
    found = (v for child in expr.children if child.free & expr.free for v in free_in_order(child))
    return tuple(v for v in dict.fromkeys(found) if v in expr.free)


def closed(formula: Expr) -> Expr:
    """A free index means "for every index"."""
    return for_all(free_in_order(formula), formula)


def readable(expr: Expr, taken: Collection[str] = ()) -> Expr:
    """Rename bound variables so that each is an identifier that hides nothing, as printers need."""

    @cache
    def visit(node: Expr, outer: frozenset[str]) -> Expr:
        if not isinstance(node, Binder):
            return node.map(lambda child: visit(child, outer))
        names = [v.name for v in node.vars]
        unfit = {name for name in names if not name.isidentifier() or names.count(name) > 1}
        binder = rebound(node, {*outer, *unfit, *node.names})
        return type(binder)(binder.vars, visit(binder.body, outer.union(v.name for v in binder.vars)))

    return visit(expr, frozenset({*taken, *(v.name for v in expr.free)}))


def same_up_to_renaming(a: Expr, b: Expr) -> bool:
    """Whether two expressions differ at most in the names of bound variables."""
    if a is b:
        return True
    if type(a) is not type(b) or a.free != b.free or a.names != b.names:
        return False
    if isinstance(a, Binder) and isinstance(b, Binder):
        same_axes = [v.axis for v in a.vars] == [v.axis for v in b.vars]
        return same_axes and same_up_to_renaming(a.body, at(b, a.vars))
    same_shell = a.map(lambda _: ZERO) is b.map(lambda _: ZERO)
    return same_shell and all(map(same_up_to_renaming, a.children, b.children, strict=True))
