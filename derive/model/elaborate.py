"""Syntax trees to expressions: names are resolved, index ranges inferred, shapes and kinds checked."""

from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import reduce

from derive.model.binding import fresh, whole
from derive.model.errors import MAX_AXIS, MAX_EXPONENT, MAX_NUMBER_BITS, InputError, suggestion
from derive.model.expr import (
    FALSE,
    FORMULAS,
    HALF,
    MATRIX_QUALITIES,
    MINUS_ONE,
    PI,
    REAL,
    TRUE,
    Add,
    And,
    Apply,
    Array,
    Axis,
    Call,
    Change,
    Cmp,
    DecimalNum,
    Expr,
    Field,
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
    Solve,
    Sum,
    Var,
    Where,
)
from derive.model.functions import FUNCTIONS
from derive.model.grammar import Syntax, number, parse, plain
from derive.model.greek import respelled, spelling
from derive.model.model import Definition, Symbol

Bound = Mapping[str, Var]

USAGE = {
    "sqrt": "sqrt(x)",
    "where": "where(condition, a, b)",
    "integral": "integral(expr, s, a, b)",
    "grad": "grad(expr, x)",
    "next": "next(expr, STEP)",
    "change": "change(expr, STEP)",
    "rate": "rate(expr, FLOW)",
    "solve": "solve(A, b)[i]",
    "integer": "integer(x)",
    **{quality: f"{quality}(A)" for quality in MATRIX_QUALITIES},
    **{name: f"{name}(x)" for name, row in FUNCTIONS.items() if row.arity == 1},
}
BUILT_IN = frozenset({*USAGE, "sum", "min", "max"})
_OTHER_SPELLINGS = {"ln": "log", "Σ": "sum", "arctan": "atan", "sgn": "sign", "diff": "grad", "if": "where"}
_MENDS = {"e": "declare it, or write `exp(x)` for e^x", "True": "write `true`", "False": "write `false`"}


def bound_names(syntax: Syntax) -> list[str]:
    """The names that a `sum` or an `integral` binds."""
    if syntax.kind != "call" or syntax.text not in ("sum", "integral"):
        return []
    return [part.text for part in syntax.parts[1 : 2 if syntax.text == "integral" else None]]


def unbound(syntax: Syntax, hidden: Collection[str] = ()) -> Iterator[Syntax]:
    """Every part of the syntax, leaving out names, and subscripts by names, that are bound inside it."""
    if syntax.kind == "name" and syntax.text in hidden:
        return
    if syntax.subs and hidden:
        blank = Syntax("number")
        subs = tuple(blank if sub.kind == "name" and sub.text in hidden else sub for sub in syntax.subs)
        syntax = Syntax(syntax.kind, syntax.text, syntax.parts, syntax.marks, subs)
    yield syntax
    binds = bound_names(syntax)
    for position, part in enumerate(syntax.parts):
        if not 0 < position <= len(binds):
            yield from unbound(part, {*hidden, *binds} if binds and not position else hidden)


def constant(expr: Expr) -> Fraction | None:
    """The value of plain arithmetic on numbers. Refuses a number that is too large to hold."""
    if isinstance(expr, Num):
        return expr.value
    if not isinstance(expr, Add | Mul | Pow) or expr.names or expr.free:
        return None
    values = [value for child in expr.children if (value := constant(child)) is not None]
    if len(values) < len(expr.children):
        return None
    bits = [(abs(value.numerator) + value.denominator - 1).bit_length() for value in values]
    if isinstance(expr, Pow) and (values[1].denominator != 1 or (values[0] == 0 and values[1] < 0)):
        return None
    if ((bits[0] - 1) * abs(values[1]) if isinstance(expr, Pow) else sum(bits)) > MAX_NUMBER_BITS:
        raise InputError(f"a constant has more than {MAX_NUMBER_BITS} bits")
    if isinstance(expr, Add):
        return sum(values, Fraction(0))
    return reduce(Fraction.__mul__, values) if isinstance(expr, Mul) else values[0] ** int(values[1])


@dataclass
class Scope:
    """The names of a model, as far as they have been read."""

    symbols: Mapping[str, Symbol]
    definitions: Mapping[str, Definition]
    steps: Collection[str] = ()
    flows: Collection[str] = ()
    implicit: dict[tuple[Axis, int], Var] | None = None  # if given, a bare array name stands for every entry

    def knows(self, name: str) -> bool:
        return name in self.symbols or name in self.definitions

    def parse(self, text: str) -> Syntax:
        syntax = parse(text)
        return syntax if text.isascii() else respelled(syntax, self.knows)

    def name_of(self, key: str) -> str:
        """The name that a key of a table stands for."""
        return spelling(plain(key).strip(), self.knows)

    def is_index(self, name: str) -> bool:
        return name in self.symbols and self.symbols[name].domain.index is not None

    def arity(self, name: str) -> int:
        """How many arguments a function of the model takes; 0 for anything else."""
        if name in self.definitions and self.definitions[name].is_function:
            return len(self.definitions[name].indices)
        return int(name in self.symbols and self.symbols[name].domain.function)

    def shape(self, name: str) -> tuple[Axis, ...]:
        if not self.knows(name):
            raise InputError(self._unknown(name))
        if self.arity(name):
            raise InputError(f"`{name}` is a function; write `{name}(...)`")
        return self.symbols[name].shape if name in self.symbols else self.definitions[name].shape

    def _unknown(self, name: str) -> str:
        known = [*self.symbols, *self.definitions]
        if mend := _MENDS.get(name):
            return f"unknown name `{name}`; {mend}"
        for cut in range(1, min(len(name), 40)):
            if name[:cut] in known and name[cut:] in known:
                return f"unknown name `{name}`; for a product write `{name[:cut]}*{name[cut:]}`"
        return f"unknown name `{name}`" + (
            suggestion(name, known) or "; declare it under [symbols] or [define]"
        )

    def bind(self, declared: Syntax, body: Syntax) -> Var:
        """The variable for `i` or `i in n`: without an axis, it runs over the one that it subscripts."""
        name = declared.text
        if declared.kind == "over":
            return Var(name, self.axis(declared.parts[0]))
        if declared.kind != "name":
            raise InputError("an index is a name, as in `i`, or a name with its axis, as in `i in n`")
        for part in unbound(body):
            for position, sub in enumerate(part.subs):
                if sub.kind == "name" and sub.text == name:
                    return Var(name, self._subscripted(part)[position])
        raise InputError(f"the index `{name}` subscripts nothing; name its axis, as in `{name} in n`")

    def axis(self, syntax: Syntax) -> Axis:
        if syntax.kind == "number" and syntax.text.isdecimal() and 0 < number(syntax.text) <= MAX_AXIS:
            return int(syntax.text)
        if syntax.kind == "name" and syntax.text in self.symbols and self.symbols[syntax.text].is_size:
            return syntax.text
        raise InputError(f"an axis is a size of the model or a whole number from 1 to {MAX_AXIS}")

    def _subscripted(self, syntax: Syntax) -> tuple[Axis, ...]:
        if syntax.kind == "call" and syntax.text != "solve":
            raise InputError(
                f"`{syntax.text}(...)` takes no subscript; put the subscripts inside the brackets"
            )
        shape = self.shape(syntax.parts[0].text)[:1] if syntax.kind == "call" else self.shape(syntax.text)
        if len(shape) != len(syntax.subs):
            raise InputError(f"`{syntax.text}` takes {len(shape)} subscript(s), not {len(syntax.subs)}")
        return shape

    def free_indices(self, syntax: Syntax) -> dict[str, Var]:
        parts = list(unbound(syntax))
        names = dict.fromkeys(
            s.text for p in parts for s in p.subs if s.kind == "name" and not self.is_index(s.text)
        )
        for name in filter(self.knows, names):
            symbol = self.symbols.get(name)
            if (symbol and symbol.domain.integer) or any(p.kind == "name" and p.text == name for p in parts):
                raise InputError(
                    f"`{name}` is used as a subscript; rename the index, or declare it as `index n`"
                )
        return {name: self.bind(Syntax("name", name), syntax) for name in names}

    def subscripts(self, syntax: Syntax, bound: Bound) -> tuple[Expr, ...]:
        subs: list[Expr] = []
        for sub, axis in zip(syntax.subs, self._subscripted(syntax), strict=True):
            if sub.kind == "number" and sub.text.isdecimal():
                if not 1 <= number(sub.text) <= (axis if isinstance(axis, int) else MAX_AXIS):
                    raise InputError(
                        f"`{syntax.text}` has no position {sub.text}; files count from 1 to {axis}"
                    )
                subs.append(Num(number(sub.text)))
                continue
            if sub.kind != "name":
                raise InputError(f"a subscript of `{syntax.text}` must be an index or a whole number")
            if sub.text not in bound and not self.is_index(sub.text):
                raise InputError(
                    f"the index `{sub.text}` is not bound; sum over it, or put it on the left side"
                )
            runs_over = bound[sub.text].axis if sub.text in bound else self.symbols[sub.text].domain.index
            if runs_over != axis:
                raise InputError(
                    f"`{sub.text}` runs over {runs_over or 'the reals'}, "
                    f"but stands on an axis of `{syntax.text}` of size {axis}"
                )
            subs.append(bound.get(sub.text) or Ref(sub.text, ()))
        return tuple(subs)

    def is_formula(self, expr: Expr) -> bool:
        if isinstance(expr, Ref | Apply) and expr.name in self.definitions:
            return self.is_formula(self.definitions[expr.name].body)
        return self.is_formula(expr.body) if isinstance(expr, Next) else isinstance(expr, FORMULAS)

    def value(self, syntax: Syntax, bound: Bound) -> Expr:
        expr = self.read(syntax, bound)
        if self.is_formula(expr):
            raise InputError("a condition stands where a number is needed; write `where(condition, 1, 0)`")
        return expr

    def formula(self, syntax: Syntax, bound: Bound) -> Expr:
        expr = self.read(syntax, bound)
        if not self.is_formula(expr):
            raise InputError("a number stands where a condition is needed; compare it, as in `... >= 0`")
        return expr

    def read(self, syntax: Syntax, bound: Bound) -> Expr:
        match syntax.kind:
            case "number":
                value = number(syntax.text)
                return Num(value) if value.denominator == 1 else DecimalNum(value)
            case "name":
                return self._name(syntax.text, bound)
            case "entry":
                if syntax.text in bound and not self.knows(syntax.text):
                    raise InputError(f"`{syntax.text}` is an index and takes no subscript")
                return Ref(syntax.text, self.subscripts(syntax, bound))
            case "call":
                return self._call(syntax, bound)
            case "either" | "both":
                return (Or if syntax.kind == "either" else And)(
                    tuple(self.formula(p, bound) for p in syntax.parts)
                )
            case "deny":
                return Not(self.formula(syntax.parts[0], bound))
            case "over":
                raise InputError("`i in n` belongs in a `sum`, or on the left side of a definition")
        return _arithmetic(syntax, [self.value(part, bound) for part in syntax.parts])

    def _name(self, name: str, bound: Bound) -> Expr:
        if name in bound:
            return bound[name]
        if not self.knows(name) and name in ("pi", "π", "true", "false"):
            return {"true": TRUE, "false": FALSE}.get(name, PI)
        shape = self.shape(name)
        if name in self.symbols and (arguments := self.symbols[name].domain.arguments):
            return Field(
                name, tuple(self._whole(a) if self.shape(a) else self._name(a, {}) for a in arguments), ()
            )
        if shape and self.implicit is None:
            raise InputError(
                f"`{name}` is an array; write an entry, such as `{name}[{','.join('ijklpq'[: len(shape)])}]`"
            )
        return Ref(
            name, tuple(self._implicit(axis, shape[:n].count(axis), bound) for n, axis in enumerate(shape))
        )

    def _implicit(self, axis: Axis, repeat: int, bound: Bound) -> Var:
        assert self.implicit is not None
        taken = {*bound, *self.symbols, *self.definitions, *(v.name for v in self.implicit.values())}
        return self.implicit.setdefault((axis, repeat), fresh([axis], taken)[0])

    def _whole(self, name: str) -> Array:
        return whole(name, self.shape(name))

    def _square(self, syntax: Syntax) -> Array:
        shape = self.shape(syntax.text) if syntax.kind == "name" else ()
        if len(shape) != 2 or shape[0] != shape[1]:
            raise InputError("the name of a square matrix is needed here, without subscripts")
        return self._whole(syntax.text)

    def _call(self, syntax: Syntax, bound: Bound) -> Expr:
        name, parts = syntax.text, syntax.parts
        if syntax.subs:
            self._subscripted(syntax)
        if arity := self.arity(name):
            if len(parts) != arity or (syntax.marks and arity > 1):
                raise InputError(f"`{name}` takes {arity} argument(s); only a function of one has a `'`")
            return Apply(name, len(syntax.marks), tuple(self.value(part, bound) for part in parts))
        if name not in BUILT_IN:
            if self.knows(name) or name in bound or name == "pi":
                raise InputError(
                    f"`{name}` is not a function; write `{name}*(...)` for a product, or `{name}[i]`"
                )
            known = [*BUILT_IN, *filter(self.arity, [*self.symbols, *self.definitions])]
            raise InputError(
                f"unknown function `{name}`{suggestion(_OTHER_SPELLINGS.get(name, name), known)}"
            )
        if syntax.marks:
            raise InputError(
                f"only a function of the model has a `'`; define `f(z)` as `{name}(z)`, or use `grad`"
            )
        usage = USAGE.get(name, "sum(expr, i)" if name == "sum" else f"{name}(a, b)")
        wanted = usage.count(",") + 1
        if (
            len(parts) < wanted
            or (len(parts) > wanted and name in USAGE)
            or (name == "solve" and not syntax.subs)
        ):
            raise InputError(f"write `{usage}`")
        return self._built_in(syntax, bound)

    def _built_in(self, syntax: Syntax, bound: Bound) -> Expr:
        name, parts = syntax.text, syntax.parts
        match name:
            case "sum":
                indices = {part.text: self.bind(part, parts[0]) for part in parts[1:]}
                if len(indices) < len(parts) - 1:
                    raise InputError("`sum` lists an index twice")
                return Sum(tuple(indices.values()), self.value(parts[0], {**bound, **indices}))
            case "integral":
                if parts[1].kind != "name":
                    raise InputError("write `integral(expr, s, a, b)`, with a name for s")
                s = Var(parts[1].text, REAL)
                body = self.value(parts[0], {**bound, s.name: s})
                self._refuse_hidden(s.name, body)
                return Integral(Array((s,), body), self.value(parts[2], bound), self.value(parts[3], bound))
            case "where":
                return Where(
                    self.formula(parts[0], bound), self.value(parts[1], bound), self.value(parts[2], bound)
                )
            case "grad":
                by = self.value(parts[1], bound)
                symbol = self.symbols.get(by.name) if isinstance(by, Ref) else None
                if not isinstance(by, Ref) or (symbol and (symbol.is_size or self.is_index(by.name))):
                    raise InputError("`grad` is taken by a symbol, an entry or a defined quantity")
                return Grad(self.value(parts[0], bound), by)
            case "next":
                return Next(self.read(parts[0], bound), _rule_name(parts[1], self.steps, "step"))
            case "change":
                return Change(self.value(parts[0], bound), _rule_name(parts[1], self.steps, "step"))
            case "rate":
                return Rate(self.value(parts[0], bound), _rule_name(parts[1], self.flows, "flow"))
            case "solve":
                matrix = self._square(parts[0])
                if parts[1].kind != "name" or self.shape(parts[1].text) != (matrix.vars[0].axis,):
                    raise InputError("`solve` needs the name of a vector as long as the matrix is wide")
                return Solve(matrix, self._whole(parts[1].text), self.subscripts(syntax, bound)[0])
            case _ if name in MATRIX_QUALITIES:
                return Holds(name, self._square(parts[0]))
        args = [self.value(part, bound) for part in parts]
        if name in ("min", "max"):
            return _paired(name, args)
        if name == "integer":
            return Holds(name, args[0])
        return Pow(args[0], HALF) if name == "sqrt" else Call(name, tuple(args))

    def _refuse_hidden(self, name: str, integrand: Expr) -> None:
        """`integral(e, t, 0, 1)` with e defined through the symbol t would integrate a constant, unasked."""
        seen, stack = set(), [*integrand.names] if name in self.symbols else []
        while stack:
            if (used := stack.pop()) == name:
                raise InputError(
                    f"the integrand depends on the symbol `{name}` through a definition, which the "
                    "integration variable does not move; define a function such as `e(s)`, "
                    "or name the variable differently"
                )
            if used not in seen and used in self.definitions:
                seen.add(used)
                stack += self.definitions[used].body.names


def _paired(name: str, args: list[Expr]) -> Expr:
    """`min` or `max` of several; a long list is halved, so that it does not nest deeply."""
    if len(args) > 8:
        args = [_paired(name, args[: len(args) // 2]), _paired(name, args[len(args) // 2 :])]
    return reduce(lambda a, b: Call(name, (a, b)), args)


def _rule_name(syntax: Syntax, known: Collection[str], kind: str) -> str:
    if syntax.kind != "name" or syntax.text not in known:
        hint = suggestion(syntax.text, known) or "; `next` and `change` take a step, `rate` a flow"
        raise InputError(f"`{syntax.text or '...'}` is not a {kind} of this model{hint}")
    return syntax.text


def _negated(expr: Expr) -> Expr:
    if isinstance(expr, Num):
        return type(expr)(-expr.value)
    return Mul((MINUS_ONE, *expr.factors) if isinstance(expr, Mul) else (MINUS_ONE, expr))


def _arithmetic(syntax: Syntax, parts: list[Expr]) -> Expr:
    marked = list(zip(syntax.marks, parts[1:], strict=False))
    match syntax.kind:
        case "minus":
            return _negated(parts[0])
        case "terms":
            return Add((parts[0], *(_negated(part) if mark == "-" else part for mark, part in marked)))
        case "factors":
            first = (
                parts[0].factors
                if syntax.parts[0].kind == "minus" and isinstance(parts[0], Mul)
                else parts[:1]
            )
            return Mul((*first, *(Pow(part, MINUS_ONE) if mark == "/" else part for mark, part in marked)))
        case "chain":
            links = tuple(Cmp(mark, left, right) for left, (mark, right) in zip(parts, marked, strict=False))
            return And(links) if len(links) > 1 else links[0]
    exponent = constant(parts[1])
    if exponent is None:
        return Pow(parts[0], parts[1])
    if max(abs(exponent.numerator), exponent.denominator) > MAX_EXPONENT:
        raise InputError(f"an exponent is past the limit of {MAX_EXPONENT}, in its numerator or denominator")
    raised = Pow(parts[0], parts[1] if isinstance(parts[1], Num) else Num(exponent))
    constant(raised)
    return raised
