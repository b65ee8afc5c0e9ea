"""Sentences and displays with formulas in them."""

from collections.abc import Iterable
from typing import Any

from derive.calculus.simplify.trees import size
from derive.model import expr as e
from derive.model.binding import readable, substitute
from derive.model.model import Model
from derive.model.text import SUM, is_chain
from derive.report.blocks import Chain, Inline, Link, Maths, Paragraph, Styled, listed
from derive.report.maths.boxes import Row, fenced, width
from derive.report.maths.notation import Notation, relation

GAP = "\u00a0" * 4
_LONGEST = 2_000  # the size of a formula that is printed whole
_DOTS = e.Ref("⋯", ())
_NARROW = 10  # ems
_ONE_LINE = 36  # ems


class Voice(Notation):
    def __init__(self, model: Model, about: Iterable[e.Expr] = ()) -> None:
        super().__init__(model, about)
        self.abbreviations: dict[e.Expr, str] = {}  # letters for functions that a search has found

    def say(self, template: str, *parts: Any) -> Inline:
        """Each `{}` takes a formula, text, a sentence, or a list of these."""
        first, *rest = template.split("{}")
        filled = (
            piece for part, after in zip(parts, rest, strict=True) for piece in (*self._inline(part), after)
        )
        return tuple(piece for piece in (first, *filled) if piece != "")

    def shown(self, expr: e.Expr) -> e.Expr:
        return abridged(
            substitute(expr, {long: e.Ref(letter, ()) for long, letter in self.abbreviations.items()})
        )

    def _inline(self, part: Any) -> Inline:
        if isinstance(part, list):
            is_bracketed = len(part) > 1
            between = "; " if any(isinstance(p, e.Forall) for p in part[:-1]) else ", "
            return listed(
                (
                    (Maths(fenced(self(p))),) if is_bracketed and isinstance(p, e.Or) else self._inline(p)
                    for p in part
                ),
                between,
            )
        if isinstance(part, e.Expr):
            return (Maths(self(self.shown(part))),)
        return (part,) if isinstance(part, str | Maths | Styled) else part

    def paragraph(self, template: str, *parts: Any) -> Paragraph:
        return Paragraph(self.say(template, *parts))

    def called(self, names: Iterable[str | e.Expr]) -> list[Maths]:
        return [Maths(self.name(name) if isinstance(name, str) else self(name)) for name in names]

    def definition_of(self, names: Iterable[str | e.Expr]) -> Inline:
        called = self.called(dict.fromkeys(names))
        return self.say("definitions of {}" if called[1:] else "definition of {}", called)

    def side(self, expr: e.Expr) -> Row:
        return self.at(readable(self.shown(expr), expr.names), SUM)

    def link(self, op: str, expr: e.Expr, reason: Inline = ()) -> Link:
        return Link((relation(op), *self.side(expr)), reason)

    def display(self, formula: e.Expr, remark: Inline = ()) -> Chain:
        """A formula on lines of its own."""
        if isinstance(formula, e.Forall) and isinstance(formula.body, e.Cmp):
            every = self.say("for all {}", list(formula.vars))
            return self.display(formula.body, self.say("{}{}{}", every, GAP, remark) if remark else every)
        parts = formula.parts if isinstance(formula, e.And) and is_chain(formula.parts) else (formula,)
        if links := [part for part in parts if isinstance(part, e.Cmp)]:
            if len(links) == 2 and not remark:
                return self.compact(links[0].left, ((link.op, link.right) for link in links))
            if links[1:] or width(self.side(links[0].left)) < _NARROW:
                return Chain(
                    self.side(links[0].left), [self.link(link.op, link.right, remark) for link in links]
                )
        return Chain((), [Link(self(self.shown(formula)), remark)])

    def compact(self, first: e.Expr, forms: Iterable[tuple[str, e.Expr]]) -> Chain:
        """`first = a = b`, on as few lines as hold it."""
        start, rows = self.side(first), list[Row]()
        for row in (self.link(*form).row for form in forms):
            if rows and width((*start, *rows[-1], *row)) <= _ONE_LINE:
                row = rows.pop() + row
            rows.append(row)
        return Chain(start, [Link(row) for row in rows])

    def setting(self, name: str, value: Any) -> Maths:
        """`name = value`, where the value is an Expr or nested tuples of them."""
        symbol = self.model.symbols.get(name)
        left = (
            self(e.Apply(name, 0, (e.Var("z", e.REAL),)))
            if symbol and symbol.domain.function
            else self.name(name)
        )
        return Maths((*left, relation("=="), *self.value(value)))


def abridged(expr: e.Expr, limit: int = _LONGEST) -> e.Expr:
    """A formula that would fill pages, with dots for most of it."""
    if size(expr) <= limit:
        return expr
    if isinstance(expr, e.Add | e.Mul | e.And | e.Or) and len(parts := expr.children) > 8:
        expr = type(expr)((*parts[:6], _DOTS, parts[-1]))
    if isinstance(expr, e.Cmp | e.Binder | e.Holds):
        return expr.map(lambda child: abridged(child, limit))
    return expr.map(lambda child: abridged(child, limit // 2)) if limit > 8 else _DOTS


def code(text: str) -> Styled:
    return Styled(text, "code")
