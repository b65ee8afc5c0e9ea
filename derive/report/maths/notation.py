"""Expressions as rows of boxes, in the order that they were written."""

from collections.abc import Iterable
from fractions import Fraction
from typing import Any

from derive.calculus.simplify.surface import is_delta
from derive.model import expr as e
from derive.model.binding import readable
from derive.model.model import Model
from derive.model.text import (
    AND,
    ATOM,
    COMPARISON,
    OR,
    POWER,
    PRODUCT,
    SUM,
    as_fraction,
    decimal_text,
    is_chain,
    is_whole,
)
from derive.report.maths.boxes import (
    BESIDE,
    COMMA,
    DOT,
    EQUALS,
    MINUS,
    NEGATIVE,
    PLUS,
    Accent,
    Glyph,
    Grid,
    Over,
    Root,
    Row,
    Scripts,
    fenced,
    joined,
    scripted,
    width,
    words,
)
from derive.report.maths.names import chosen_names, styled, usual_names

Written = tuple[Row, int]  # with how tightly it binds

WIDEST = 24  # ems; what is wider is set on one level, where a line can break
_DIGITS_TOGETHER = 30
_RELATIONS = {"==": "=", "!=": "≠", "<=": "≤", ">=": "≥"}
_FUNCTIONS = {"atan": "arctan", "sign": "sgn"}
_PARTIAL, _DELTA, _SLASH = Glyph("symbol", "∂"), Glyph("letter", "Δ"), Glyph("symbol", "/")
_D = Glyph("letter", "d", font="mathrm")


def relation(op: str) -> Glyph:
    return Glyph("relation", _RELATIONS.get(op, op))


def rules_in(exprs: Iterable[e.Expr]) -> tuple[list[str], list[str]]:
    """The steps, and the flows, that the expressions name."""
    nodes = [node for expr in exprs for node in expr.walk()]
    steps = (node.step for node in nodes if isinstance(node, e.Next | e.Change))
    return list(dict.fromkeys(steps)), list(dict.fromkeys(n.flow for n in nodes if isinstance(n, e.Rate)))


def digits(text: str) -> Row:
    runs = (text[n : n + _DIGITS_TOGETHER] for n in range(0, len(text), _DIGITS_TOGETHER))
    return joined(((Glyph("number", run),) for run in runs), Glyph("times", "\u200b"))


class Notation:
    """Δ, ⁺ and the dot name their step or flow only if `about` has several. `is_flat` is for plain text."""

    def __init__(self, model: Model, about: Iterable[e.Expr] = (), is_flat: bool = False) -> None:
        self.model, self.is_flat = model, is_flat
        self.names = model.companion(usual_names if is_flat else chosen_names)
        self.steps, self.flows = rules_in(about)

    def __call__(self, expr: e.Expr) -> Row:
        return self.at(readable(expr, expr.names), OR)

    def name(self, name: str) -> Row:
        return self.names.get(name) or styled(name)

    def value(self, value: Any) -> Row:
        """An Expr, or nested tuples of them."""
        if isinstance(value, e.Expr):
            return self(value)
        is_matrix = all(isinstance(row, tuple) and isinstance(row[0], e.Expr) for row in value)
        if is_matrix and not self.is_flat and 1 < len(value) <= 10 and len(value[0]) <= 10:
            grid = (Grid(tuple(tuple(map(self, row)) for row in value)),)
            if width(grid) <= WIDEST:
                return grid
        return fenced(joined(map(self.value, value), COMMA))

    def at(self, expr: e.Expr, least: int) -> Row:
        negative, row, level = self._term(expr)
        row, level = ((NEGATIVE, *row), SUM) if negative else (row, level)
        return row if level >= least else fenced(row)

    def _list(self, exprs: Iterable[e.Expr]) -> Row:
        return joined((self.at(expr, OR) for expr in exprs), COMMA)

    def _subscripts(self, subs: Iterable[e.Expr]) -> Row:
        rows = [self.at(sub, OR) for sub in subs]
        is_short = all(len(r) == 1 and isinstance(r[0], Glyph) and len(r[0].text) == 1 for r in rows)
        return joined(rows) if is_short else joined(rows, COMMA)

    def _fits(self, *rows: Row) -> bool:
        return not self.is_flat and all(width(row) <= WIDEST for row in rows)

    def _product(self, factors: list[e.Expr]) -> Row:
        row: Row = ()
        for n, factor in enumerate(factors):
            # A sum reaches to the end of its product.
            is_open = isinstance(factor, e.Sum | e.Mul | e.Rate) and n == len(factors) - 1
            written = self.at(factor, PRODUCT if is_open else POWER)
            row += (self._between(row[-1], written[0]), *written) if row else written
        return row or digits("1")

    def _between(self, left: Any, right: Any) -> Glyph:
        left, right = (box.base[0] if isinstance(box, Scripts) and box.base else box for box in (left, right))
        is_number = isinstance(right, Over) or (isinstance(right, Glyph) and right.kind == "number")
        is_word = any(isinstance(b, Glyph) and b.kind == "letter" and len(b.text) > 1 for b in (left, right))
        is_after_number = isinstance(left, Over) or (isinstance(left, Glyph) and left.kind == "number")
        if isinstance(right, Over) and not all(
            isinstance(b, Glyph) and b.kind == "number" for b in right.top[:1]
        ):
            is_number = False
        return DOT if self.is_flat or is_number or (is_word and not is_after_number) else BESIDE

    def _term(self, expr: e.Expr) -> tuple[bool, Row, int]:
        negative, above, below = as_fraction(expr)
        if len(above) == 1 and not below and above[0] is expr:
            return False, *self._plain(expr)
        if not below:
            return negative, self._product(above), PRODUCT if above or negative else ATOM
        top, bottom = (self.at(fs[0], SUM) if len(fs) == 1 else self._product(fs) for fs in (above, below))
        tall = [n for n, f in enumerate(above) if any(_is_tall(node) for node in f.walk())]
        is_numeric = all(isinstance(factor, e.Num) for factor in below)
        if (tall or (is_numeric and width(top) > 5)) and self._fits(bottom):
            # Only what is low stands above the bar: ½ Σ x, not (Σ x)/2.
            low = sum(isinstance(f, e.Num) for f in above[:1]) if is_numeric else tall[0]
            if low < len(above) and self._fits(front := self._product(above[:low])):
                rest = self._product(above[low:])
                return negative, (Over(front, bottom), self._between(Over((), ()), rest[0]), *rest), PRODUCT
        if self._fits(top, bottom):
            return negative, (Over(top, bottom),), PRODUCT
        top = (
            self._product(above)
            if not above or not isinstance(above[-1], e.Sum)
            else fenced(self._product(above))
        )
        under = self.at(below[0], POWER) if len(below) == 1 else fenced(bottom)
        return negative, (*top, Glyph("times", "/"), *under), PRODUCT

    def _plain(self, expr: e.Expr) -> Written:
        match expr:
            case e.Num(value):
                return digits(decimal_text(value)), ATOM
            case e.Add(terms):
                row: Row = ()
                for negative, term, level in map(self._term, terms):
                    sign = (MINUS if negative else PLUS,) if row else (NEGATIVE,) * negative
                    row += (*sign, *(term if level > SUM else fenced(term)))
                return row, SUM
            case e.Pow(base, exponent):
                if exponent is e.HALF and self._fits(radicand := self.at(base, OR)):
                    return (Root(radicand),), POWER
                if exponent is e.HALF and self.is_flat:
                    return (Glyph("symbol", "√"), *self.at(base, ATOM)), POWER
                is_ratio = (
                    isinstance(exponent, e.Num) and type(exponent) is e.Num and exponent.value.denominator > 1
                )
                raised = (
                    _ratio(exponent.value)
                    if isinstance(exponent, e.Num) and is_ratio
                    else self.at(exponent, OR)
                )
                if width(raised) > WIDEST:
                    return (*self.at(base, ATOM), *words("^"), *fenced(raised)), POWER
                return scripted(self.at(base, ATOM), above=raised), POWER
            case e.Sum(indices, body):
                return (*self._sigma(expr, indices), *self.at(body, PRODUCT)), PRODUCT
            case e.Integral(e.Array((s,), body), lower, upper):
                integral = Scripts((Glyph("large", "∫"),), self.at(lower, OR), self.at(upper, OR))
                return (integral, *self.at(body, PRODUCT), BESIDE, _D, *self.at(s, ATOM)), PRODUCT
            case e.Where():
                return self._cases(expr)
            case e.Grad() | e.Field():
                return self._derivative(expr)
            case e.Next() | e.Change() | e.Rate():
                return self._motion(expr)
        return self._formula(expr) if isinstance(expr, e.FORMULAS) else (self._atom(expr), ATOM)

    def _sigma(self, total: e.Sum, indices: tuple[e.Var, ...]) -> Row:
        """An index that subscripts something runs over that axis; any other shows its range."""
        sigma = (Glyph("large", "∑"),)
        placed = {sub for node in total.body.walk() if isinstance(node, e.Ref | e.Slot) for sub in node.subs}
        if placed.issuperset(indices):
            return (Scripts(sigma, self._subscripts(indices) if self.is_flat else self._list(indices)),)
        return tuple(
            Scripts(sigma, (*self.at(v, OR), EQUALS, *digits("1")), self.at(e.size_of(v.axis), OR))
            for v in indices
        )

    def _cases(self, expr: e.Where) -> Written:
        if expr.otherwise is e.ZERO and (expr.then is e.ONE or is_delta(self.model, expr.condition)):
            bracket = fenced(self.at(expr.condition, OR), "[", "]")
            if expr.then is e.ONE:
                return bracket, ATOM
            then = self.at(expr.then, PRODUCT)
            return (*bracket, self._between(bracket[-1], then[0]), *then), PRODUCT
        rows, rest = [], e.lift(expr)
        while isinstance(rest, e.Where):
            rows.append((self.at(rest.then, SUM), (*words("if "), *self.at(rest.condition, OR))))
            rest = rest.otherwise
        rows.append((self.at(rest, SUM), words("otherwise")))
        if self._fits(grid := (Grid(tuple(rows), "{", "}"),)) and len(rows) < 9:
            return grid, POWER
        return fenced(
            joined(((*value, *words(" "), *when) for value, when in rows), Glyph("comma", ";")), "{", "}"
        ), ATOM

    def _derivative(self, expr: e.Expr) -> Written:
        by: list[e.Expr] = []
        while isinstance(expr, e.Grad):
            by.append(expr.by)
            expr = expr.body
        if isinstance(expr, e.Field):
            by += reversed(expr.by)
            body = self.name(expr.name)
            is_simple = tuple(name for a in expr.args if is_whole(a) for name in a.names) == self._slots(expr)
            body += () if is_simple else fenced(self._list(expr.args))
        else:
            body, is_simple = self.at(expr, ATOM), isinstance(expr, e.Ref)
        if not by:
            return body, ATOM
        top = scripted((_PARTIAL,), above=digits(str(len(by))) if by[1:] else ())
        bottom = joined(((_PARTIAL, *self.at(entry, ATOM)) for entry in by), *[BESIDE] * (not self.is_flat))
        if self.is_flat:
            return (*top, *body, _SLASH, *bottom), PRODUCT
        return ((Over((*top, *body), bottom),), POWER) if is_simple else ((Over(top, bottom), *body), PRODUCT)

    def _slots(self, field: e.Field) -> tuple[str, ...]:
        return self.model.symbols[field.name].domain.arguments

    def _motion(self, expr: e.Next | e.Change | e.Rate) -> Written:
        rule, among = (expr.flow, self.flows) if isinstance(expr, e.Rate) else (expr.step, self.steps)
        label = (Glyph("letter", rule, font="mathrm"),) if len(among) > 1 else ()
        body = self.at(expr.body, ATOM)
        if isinstance(expr, e.Next):
            return scripted(body, above=(Glyph("symbol", "+"), *label)), ATOM
        if isinstance(expr, e.Change):
            return (*scripted((_DELTA,), label), *body), POWER
        match body:
            case (Glyph("letter", letter),) if len(letter) == 1 and not label and not self.is_flat:
                return (Accent("dot", body),), ATOM
            case (Scripts((Glyph("letter", letter),) as base, below, above),) if (
                len(letter) == 1 and not label and not self.is_flat
            ):
                return (Scripts((Accent("dot", base),), below, above),), ATOM
        time = scripted((_D, Glyph("letter", "t")), label)
        if self.is_flat:
            return (_D, *body, _SLASH, *time), PRODUCT
        return (Over((_D,), time), *body), PRODUCT

    def _formula(self, expr: e.Expr) -> Written:
        match expr:
            case e.Cmp(op, left, right):
                return (*self.at(left, SUM), relation(op), *self.at(right, SUM)), COMPARISON
            case e.And(parts) if is_chain(parts):
                links = [part for part in parts if isinstance(part, e.Cmp)]
                rest = joined((relation(link.op), *self.at(link.right, SUM)) for link in links)
                return (*self.at(links[0].left, SUM), *rest), COMPARISON
            case e.And(parts) | e.Or(parts) if parts:
                between = words(" and " if isinstance(expr, e.And) else " or ")
                return joined((self.at(part, COMPARISON) for part in parts), *between), AND
            case e.Not(body):
                return (*words("not "), *self.at(body, ATOM)), COMPARISON
            case e.Forall(indices, body):
                return (*self.at(body, AND), *words(" for all "), *self._list(indices)), OR
            case e.Holds(quality, subject):
                said = "an integer" if quality == "integer" else quality.replace("_", " ")
                return (*self.at(subject, SUM), *words(f" is {said}")), COMPARISON
        return words("true" if expr is e.TRUE else "false"), ATOM

    def _atom(self, expr: e.Expr) -> Row:
        match expr:
            case e.Var(name):
                return styled(name)
            case e.Ref(name, subs) | e.Slot(name, subs):
                return scripted(self.name(name), self._subscripts(subs))
            case e.Call("pi"):
                return styled("pi")
            case e.Call("abs", args):
                return fenced(self._list(args), "|", "|")
            case e.Call(name, args):
                return (Glyph("word", _FUNCTIONS.get(name, name)), *fenced(self._list(args)))
            case e.Apply(name, order, args):
                primes = (Glyph("symbol", "′"),) * order if order < 4 else fenced(digits(str(order)))
                return (*scripted(self.name(name), above=primes), *fenced(self._list(args)))
            case e.Array(_, e.Ref(name)) if is_whole(expr):
                return self.name(name)
            case e.Array(indices, e.Next(e.Ref(name, subs), step)) if subs == indices:
                return self.at(e.Next(e.Ref(name, ()), step), ATOM)
            case e.Array(indices, body):
                return scripted(fenced(self.at(body, OR)), self._subscripts(indices))
            case e.Solve(matrix, vector, index):
                inverse = scripted(self.at(matrix, ATOM), above=(NEGATIVE, *digits("1")))
                return scripted(fenced((*inverse, *self.at(vector, ATOM))), self.at(index, OR))
        raise TypeError(f"no notation for {type(expr).__name__}")


def _is_tall(node: e.Expr) -> bool:
    return isinstance(node, e.Sum | e.Integral | e.Where | e.Grad | e.Rate) or (
        isinstance(node, e.Field) and bool(node.by)
    )


def _ratio(value: Fraction) -> Row:
    top, bottom = (digits(str(abs(part))) for part in (value.numerator, value.denominator))
    return (*(NEGATIVE,) * (value < 0), *top, _SLASH, *bottom)
