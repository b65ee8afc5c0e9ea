"""Derived expressions, shortened for people to read."""

from collections.abc import Iterator
from contextlib import suppress
from functools import partial, reduce

from derive.calculus.algebra import Algebra, algebra_of
from derive.calculus.conditions import conditions_of
from derive.calculus.simplify.fold import Folder, is_condition
from derive.calculus.simplify.surface import Surface
from derive.calculus.simplify.systems import solved
from derive.calculus.simplify.trees import (
    MAX_SIZE,
    MAX_TERMS,
    are_equal,
    body_of,
    size,
    terms_when_expanded,
    tidy,
    unfolding,
    worked_body,
)
from derive.model import expr as e
from derive.model.binding import readable, rewrite
from derive.model.errors import TooLarge
from derive.model.model import Model

_MAX_UNFOLDINGS = 8
_EFFORT = 600  # the total size of the forms that are tried
_GROWTH = 5  # a form so much longer than the best so far seldom collapses


def simplified(model: Model, expr: e.Expr) -> e.Expr:
    """Equal to `expr` wherever that is defined, in the author's names. A defined name gives its body."""
    if is_condition(model, expr):
        return _sides_simplified(model, conditions_of(model).exposed(expr))
    algebra = algebra_of(model, expr)
    calculus = algebra.calculus
    lowered, barred = calculus.lower(expr), set[str]()
    # A gradient that the author has named would otherwise only give that name back.
    *scale, last = e.factors_of(lowered)
    if isinstance(last, e.Ref) and last.name in model.definitions:
        if calculus.graph.is_primal(last) and last is expr:
            return readable(body_of(calculus, last))
        asked = {(node.body, node.by.name) for node in expr.walk() if isinstance(node, e.Grad)}
        if (last is expr or not asked.isdisjoint(calculus.graph.aliases)) and all(
            isinstance(f, e.Num) for f in scale
        ):
            lowered = e.mul(*scale, body_of(calculus, last))
            barred = {name for name in model.definitions if last.name in calculus.graph.below(name)}
    return readable(_shortest(algebra, expr, lowered, barred), model.symbols)


def _sides_simplified(model: Model, formula: e.Expr) -> e.Expr:
    if isinstance(formula, e.Cmp):
        return formula.map(lambda side: side if isinstance(side, e.Ref) else simplified(model, side))
    is_compound = isinstance(formula, e.And | e.Or | e.Not | e.Forall)
    return formula.map(partial(_sides_simplified, model)) if is_compound else formula


def _shortest(algebra: Algebra, asked: e.Expr, lowered: e.Expr, barred: set[str]) -> e.Expr:
    calculus, graph = algebra.calculus, algebra.calculus.graph
    needed = calculus.definitions_for(lowered)
    # The change of one entry is worth a name of its own, as in -Δv·h.
    derived = {d.name for d in needed if d.meaning}
    entries = {d.name for d in needed if isinstance(d.meaning, e.Change) and d.meaning not in asked.walk()}
    if isinstance(asked, e.Next | e.Change) and isinstance(asked.body, e.Ref):
        entries = entries if asked.body.name in algebra.model.definitions else set()
    opened = unfolding(lowered, derived - entries, partial(body_of, calculus))
    if size(opened) > MAX_SIZE:
        return graph.explicit(lowered)
    plain = tidy(graph.explicit(opened))
    moved = {name for d in needed if isinstance(d.meaning, e.Next) for name in d.meaning.body.names}
    best = plain
    with suppress(TooLarge):
        conditions = e.conjuncts(conditions_of(algebra.model).defined(asked, False))
        algebra = reduce(Algebra.assuming, filter(partial(_is_small, algebra), conditions), algebra)
        folder = Folder(Surface(algebra), barred)
        options, effort = [plain], _EFFORT
        for start in _unfoldings(algebra, plain, moved.intersection(algebra.model.definitions)):
            if effort < 0 or size(start) > _GROWTH * max(min(map(size, options)), 15):
                break
            effort -= size(start)
            with suppress(TooLarge):
                options.append(inside := tidy(rewrite(start, partial(_shortened_inside, folder))))
                options += map(folder.shortened, dict.fromkeys([start, inside]))
        best = next(o for o in sorted(options, key=size) if _confirmed(algebra, o, plain))
        if solution := solved(folder, best):
            best = min(best, _confirmed_or(algebra, folder.shortened(solution[1]), solution[1]), key=size)
    return best


def _confirmed_or(algebra: Algebra, shorter: e.Expr, plain: e.Expr) -> e.Expr:
    return shorter if _confirmed(algebra, shorter, plain) else plain


def _is_small(algebra: Algebra, expr: e.Expr) -> bool:
    return terms_when_expanded(expr, algebra, unfold=True) <= MAX_TERMS


def _confirmed(algebra: Algebra, shorter: e.Expr, plain: e.Expr) -> bool:
    """A deep network cannot be unfolded, so the names that both forms use are first kept."""
    named = algebra.changed(keep=frozenset(shorter.names & plain.names & algebra.model.definitions.keys()))
    return shorter is plain or any(
        _is_small(reading, shorter - plain) and are_equal(reading, shorter, plain)
        for reading in (named, algebra)
    )


def _shortened_inside(folder: Folder, node: e.Expr) -> e.Expr:
    """Each bracket and argument by itself, so that the shape around it survives."""

    def shortened(part: e.Expr) -> e.Expr:
        is_bracket = isinstance(part, e.Add) or (isinstance(node, e.Sum) and isinstance(part, e.Mul))
        return min(part, folder.shortened(part), key=size) if is_bracket and size(part) < 80 else part

    return node.map(shortened) if isinstance(node, e.Call | e.Apply | e.Mul | e.Pow | e.Sum) else node


def _unfoldings(algebra: Algebra, expr: e.Expr, moved: set[str]) -> Iterator[e.Expr]:
    """With more and more names put in: first one that a step moves, whose old value cancels."""
    body = partial(worked_body, algebra.calculus)
    yield expr
    if isinstance(expr, e.Add):
        last = e.factors_of(expr.terms[-1])[-1]
        if isinstance(last, e.Ref) and last.name in moved:
            yield (expr := unfolding(expr, {last.name}, body))
    for _ in range(_MAX_UNFOLDINGS):
        names = [
            n
            for n in algebra.model.definitions
            if n in expr.names and not is_condition(algebra.model, e.Ref(n, ()))
        ]
        if not names or size(expr := unfolding(expr, {names[-1]}, body)) > MAX_SIZE // 20:
            return
        yield expr
