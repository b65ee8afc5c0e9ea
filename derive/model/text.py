"""Expressions back into the model language."""

from decimal import Context, Decimal
from fractions import Fraction
from itertools import pairwise

from derive.model.binding import readable, rewrite
from derive.model.expr import (
    FALSE,
    HALF,
    MINUS_ONE,
    TRUE,
    Add,
    And,
    Apply,
    Array,
    Binder,
    Call,
    Change,
    Cmp,
    DecimalNum,
    Expr,
    Field,
    Forall,
    Grad,
    Holds,
    Integral,
    Mul,
    Next,
    Not,
    Num,
    Or,
    Pow,
    Rate,
    Ref,
    Slot,
    Solve,
    Sum,
    Var,
    Where,
    power,
)
from derive.model.model import Model

OR, AND, NOT, COMPARISON, SUM, PRODUCT, POWER, ATOM = range(8)


class _Elsewhere(Field):
    """At other arguments than its own, so that its bare name would mean something else."""


def text(expr: Expr, model: Model | None = None) -> str:
    """A derived expression needs its model: there `J`, a function of w, may be taken at another name."""

    def marked(node: Expr) -> Expr:
        if model and isinstance(node, Field):
            own = [{name} for name in model.symbols[node.name].domain.arguments]
            return node if [argument.names for argument in node.args] == own else _Elsewhere(*node.fields)
        return node

    return _at(readable(rewrite(expr, marked) if model else expr), OR)


def decimal_text(value: Fraction) -> str:
    digits = value.numerator.bit_length() + value.denominator.bit_length() + 2
    return format(Context(prec=digits).divide(Decimal(value.numerator), Decimal(value.denominator)), "f")


def as_fraction(expr: Expr) -> tuple[bool, list[Expr], list[Expr]]:
    """A term as printers need it: whether it is negative, the factors above the bar, and those below."""
    negative, above, below = False, list[Expr](), list[Expr]()
    for factor in expr.factors if isinstance(expr, Mul) else (expr,):
        match factor:
            case DecimalNum(value):
                negative ^= value < 0
                above.append(DecimalNum(abs(value)))
            case Num(value):
                negative ^= value < 0
                above += [Num(Fraction(abs(value.numerator)))] if abs(value.numerator) != 1 else []
                below += [Num(Fraction(value.denominator))] if value.denominator != 1 else []
            case Pow(base, Num(value) as exponent) if value < 0:
                below.append(base if exponent is MINUS_ONE else power(base, type(exponent)(-value)))
            case _:
                above.append(factor)
    return negative, above, below


def is_chain(parts: tuple[Expr, ...]) -> bool:
    """Whether the conjuncts read as `a == b <= c`."""
    links = [part for part in parts if isinstance(part, Cmp)]
    return len(links) == len(parts) > 1 and all(a.right is b.left for a, b in pairwise(links))


def is_whole(array: Expr) -> bool:
    """Whether an argument is a named array as it stands, or a named scalar."""
    if isinstance(array, Array):
        return isinstance(array.body, Ref) and array.body.subs == array.vars
    return isinstance(array, Ref) and not array.subs


def _at(expr: Expr, least: int) -> str:
    written, level = _write(expr)
    return written if level >= least else f"({written})"


def _list(exprs: tuple[Expr, ...], separator: str = ", ") -> str:
    return separator.join(_at(expr, OR) for expr in exprs)


def _term(expr: Expr) -> tuple[bool, str, int]:
    negative, above, below = as_fraction(expr)
    if len(above) == 1 and not below and above[0] is expr:
        return False, *_write_plain(expr)
    written = "*".join(
        _at(factor, POWER if isinstance(factor, Add) or n else PRODUCT) for n, factor in enumerate(above)
    )
    under = "*".join(_at(factor, POWER) for factor in below)
    written = (written or "1") + (f"/({under})" if len(below) > 1 else f"/{under}" if below else "")
    return negative, written, PRODUCT


def _write(expr: Expr) -> tuple[str, int]:
    negative, written, level = _term(expr)
    return (f"-{written}", SUM) if negative else (written, level)


def _indices(binder: Binder) -> str:
    placed = {sub for node in binder.body.walk() if isinstance(node, Ref) for sub in node.subs}
    return ", ".join(v.name if v in placed or not v.axis else f"{v.name} in {v.axis}" for v in binder.vars)


def _write_plain(expr: Expr) -> tuple[str, int]:
    match expr:
        case Num(value):
            return decimal_text(value), ATOM
        case Add(terms):
            parts = [_term(term) for term in terms]
            signed = "".join(
                f" {'-' if minus else '+'} {written if level > SUM else f'({written})'}"
                for minus, written, level in parts
            )
            return ("-" if parts[0][0] else "") + signed[3:], SUM
        case Pow(base, exponent) if exponent is not HALF:
            return f"{_at(base, ATOM)}^{_at(exponent, ATOM)}", POWER
        case Cmp(op, left, right):
            return f"{_at(left, SUM)} {op} {_at(right, SUM)}", COMPARISON
        case And(parts) if is_chain(parts):
            links = [part for part in parts if isinstance(part, Cmp)]
            return _at(links[0].left, SUM) + "".join(
                f" {c.op} {_at(c.right, SUM)}" for c in links
            ), COMPARISON
        case And(parts) if parts:
            return " and ".join(_at(part, NOT) for part in parts), AND
        case Or(parts) if parts:
            return " or ".join(_at(part, AND) for part in parts), OR
        case Not(body):
            return f"not {_at(body, NOT)}", NOT
    return _write_atom(expr), ATOM


def _write_atom(expr: Expr) -> str:
    match expr:
        case Var(name):
            return name
        case Ref(name, subs) | Slot(name, subs):
            return f"{name}[{_list(subs, ',')}]" if subs else name
        case Pow(base):
            return f"sqrt({_at(base, OR)})"
        case Call(name, args):
            return f"{name}({_list(args)})" if args else name
        case Apply(name, order, args):
            return name + "'" * order + f"({_list(args)})"
        case Field(name, args, by):
            is_bare = all(map(is_whole, args)) and not isinstance(expr, _Elsewhere)
            written = name if is_bare else f"{name}({_list(args)})"
            for slot in by:
                written = f"grad({written}, {_at(slot, OR)})"
            return written
        case Where():
            return f"where({_list(expr.children)})"
        case Array(_, Ref(name)) if is_whole(expr):
            return name
        case Sum(_, body) | Array(_, body) | Forall(_, body):
            return f"{type(expr).__name__.lower()}({_at(body, OR)}, {_indices(expr)})"
        case Integral(Array((s,), body), lower, upper):
            return f"integral({_list((body, s, lower, upper))})"
        case Solve(matrix, vector, index):
            return f"solve({_list((matrix, vector))})[{_at(index, OR)}]"
        case Grad():
            return f"grad({_list(expr.children)})"
        case Next(body, rule) | Change(body, rule) | Rate(body, rule):
            return f"{type(expr).__name__.lower()}({_at(body, OR)}, {rule})"
        case Holds(quality, subject):
            return f"{quality}({_at(subject, OR)})"
    return {TRUE: "true", FALSE: "false"}[expr]
