"""The derivative of one formula by one name, with every other name held fixed.

A derivative is a sum of guarded terms, `where(guard, term, 0)`. Guards stay outermost, so that a slope which
does not exist is never computed on a branch that is not taken, and so that Kronecker deltas can be contracted.
"""

from collections.abc import Iterable
from functools import lru_cache

from derive.model.binding import at, names_in, rebound, substitute
from derive.model.expr import (
    ONE,
    ZERO,
    Add,
    Apply,
    Array,
    Call,
    Cmp,
    Expr,
    Field,
    Integral,
    Mul,
    Num,
    Pow,
    Ref,
    Slot,
    Solve,
    Sum,
    Var,
    Where,
    add,
    call,
    factors_of,
    mul,
    negate,
    terms_of,
    total,
    where,
)
from derive.model.functions import FUNCTIONS
from derive.model.model import Model


def is_guarded(expr: Expr) -> bool:
    return any(isinstance(term, Where) and term.otherwise is ZERO for term in terms_of(expr))


def _peel(term: Expr) -> tuple[list[Expr], Expr]:
    guards = []
    while isinstance(term, Where) and term.otherwise is ZERO:
        guards.append(term.condition)
        term = term.then
    return guards, term


def _guard(guards: Iterable[Expr], body: Expr) -> Expr:
    for guard in reversed(list(guards)):
        match guard:
            case Cmp("==", a, b) if a is b:
                pass
            case Cmp("==", Num(a_value), Num(b_value)) if a_value != b_value:
                return ZERO
            case _:
                body = (
                    add(*(where(guard, t, 0) for t in terms_of(body)))
                    if is_guarded(body)
                    else where(guard, body, 0)
                )
    return body


def times(outer: Expr, inner: Expr) -> Expr:
    """A product by the chain rule: the outer guards, then the inner ones, then the factors."""
    if is_guarded(outer):
        return add(*(_guard(guards, times(term, inner)) for guards, term in map(_peel, terms_of(outer))))
    if is_guarded(inner):
        return add(*(_guard(guards, times(outer, term)) for guards, term in map(_peel, terms_of(inner))))
    return mul(outer, inner)


def has_delta(model: Model, expr: Expr) -> bool:
    guards = (guard for term in terms_of(expr) for guard in _peel(term)[0])
    return any(isinstance(g, Cmp) and (model.axis_of(g.left) or model.axis_of(g.right)) for g in guards)


def contract(model: Model, indices: tuple[Var, ...], body: Expr) -> Expr:
    """Sum over `indices`, using up Kronecker deltas, with constant factors taken outside."""
    if is_guarded(body) and isinstance(body, Add):
        return add(*(contract(model, indices, term) for term in body.terms))
    guards, term = _peel(body)
    for guard in guards:
        if isinstance(guard, Cmp) and guard.op == "==":
            for index, other in ((guard.left, guard.right), (guard.right, guard.left)):
                if (
                    isinstance(index, Var)
                    and index in indices
                    and index is not other
                    and model.fits(other, index.axis)
                ):
                    rest = _guard(
                        (substitute(g, {index: other}) for g in guards), substitute(term, {index: other})
                    )
                    return contract(model, tuple(i for i in indices if i is not index), rest)
    if guards and guards[0].free.isdisjoint(indices):
        return _guard(guards[:1], contract(model, indices, _guard(guards[1:], term)))
    if guards:
        return total(indices, body)
    inside = [factor for factor in factors_of(term) if not factor.free.isdisjoint(indices)]
    outside = [factor for factor in factors_of(term) if factor.free.isdisjoint(indices)]
    return mul(*outside, total(indices, mul(*inside)))


@lru_cache(maxsize=1 << 16)
def partial(model: Model, expr: Expr, by: Ref | Var) -> Expr:
    """`expr` has no grad, next, rate or defined function left in it."""
    if by not in expr.free if isinstance(by, Var) else by.name not in expr.names:
        return ZERO

    def d(part: Expr) -> Expr:
        return partial(model, part, by)

    match expr:
        case Var():
            return ONE
        case Ref(_, subs) if isinstance(by, Ref):
            return _guard((Cmp("==", a, b) for a, b in zip(subs, by.subs, strict=True)), ONE)
        case Add(terms):
            return add(*map(d, terms))
        case Mul(factors):
            return add(*(times(mul(*factors[:n], *factors[n + 1 :]), d(f)) for n, f in enumerate(factors)))
        case Pow(base, exponent):
            by_base = times(exponent * base ** (exponent - 1), d(base))
            return by_base + times(expr * call("log", base), d(exponent))
        case Call("log", (Call("cosh", (u,)),)):
            return times(call("tanh", u), d(u))
        case Call(name, args):
            row = FUNCTIONS[name]
            if row.derivative:
                return times(row.derivative(*args), d(args[0]))
            assert row.pieces
            return d(row.pieces(*args))
        case Apply(name, order, (argument,)):
            return times(Apply(name, order + 1, (argument,)), d(argument))
        case Where(condition, then, otherwise):
            a, b = d(then), d(otherwise)
            if a is ZERO or b is ZERO or is_guarded(a) or is_guarded(b):
                return _guard([condition], a) + _guard([negate(condition)], b)
            return where(condition, a, b)
        case Sum():
            inner = rebound(expr, names_in(by))
            return contract(model, inner.vars, d(inner.body))
        case Integral(integrand, lower, upper):
            inside = rebound(integrand, names_in(by))
            slope = d(inside.body)
            moving = ZERO if slope is ZERO else Integral(Array(inside.vars, slope), lower, upper)
            return times(at(integrand, [upper]), d(upper)) + times(-at(integrand, [lower]), d(lower)) + moving
        case Solve(matrix, vector, index):
            # A x = b gives A dx = db - dA x.
            i, j = rebound(matrix, names_in(by, vector, matrix)).vars
            moved = contract(model, (j,), times(-Solve(matrix, vector, j), d(at(matrix, (i, j)))))
            return Solve(matrix, Array((i,), d(at(vector, (i,))) + moved), index)
        case Field(name, args, slots):
            terms_by_slot = []
            for slot, argument in zip(model.symbols[name].domain.arguments, args, strict=True):
                entry = (
                    rebound(argument, names_in(by, expr))
                    if isinstance(argument, Array)
                    else Array((), argument)
                )
                deeper = Field(name, args, (*slots, Slot(slot, entry.vars)))
                terms_by_slot.append(contract(model, entry.vars, times(deeper, d(entry.body))))
            return add(*terms_by_slot)
    return ZERO
