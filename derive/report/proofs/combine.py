"""A combination of facts, as an identity whose terms visibly have a sign."""

from contextlib import suppress
from dataclasses import replace
from fractions import Fraction

from derive.calculus.simplify.trees import size
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.errors import TooLarge
from derive.report.blocks import Block, Inline, Link, counted
from derive.report.proofs.desk import CERTIFICATE, MAX_SHOWN, Desk
from derive.report.proofs.direct import chain, equal, larger_less_smaller
from derive.report.proofs.signs import SQUARES
from derive.report.proofs.working import Line
from derive.report.voice import code

_MAX_DIGITS = 7  # of a coefficient that is printed


def _side(desk: Desk, formula: e.Cmp) -> e.Expr:
    """What a fact says is not negative."""
    pretty = desk.pretty(formula)
    assert isinstance(pretty, e.Cmp)
    side = larger_less_smaller(pretty)
    return side**2 if formula.op == "!=" else side


def _terms(desk: Desk, product: s.Product, scale: Fraction, without: s.Fact | None = None) -> list[e.Expr]:
    sides = [_side(desk, fact.formula) for fact in product.facts if fact is not without]
    sides = [side if sides.count(side) == 1 else side ** sides.count(side) for side in dict.fromkeys(sides)]
    squares = [
        e.lift(weight * scale * base.value**2)
        if isinstance(base, e.Num)
        else weight * scale * _squared(desk.pretty(base))
        for weight, base in product.squares
    ]
    return [e.mul(e.add(*squares), *sides)] if sides else squares


def _squared(base: e.Expr) -> e.Expr:
    first, *rest = e.factors_of(base)
    return first.value**2 * e.mul(*rest) ** 2 if isinstance(first, e.Num) else base**2


def _multiples(desk: Desk, multiples: tuple[s.Multiple, ...], scale: Fraction) -> list[e.Expr]:
    return [
        e.mul(
            scale, desk.pretty(m.factor), desk.pretty(m.fact.formula.left) - desk.pretty(m.fact.formula.right)
        )
        for m in multiples
    ]


def _listed(terms: list[e.Expr]) -> e.Expr:
    """Each term keeps its brackets."""
    return e.Add(tuple(terms)) if terms[1:] else e.add(*terms)


def _is_printable(expr: e.Expr) -> bool:
    numbers = (node.value for node in expr.walk() if isinstance(node, e.Num))
    return size(expr) <= MAX_SHOWN and all(
        max(abs(n.numerator), n.denominator) < 10**_MAX_DIGITS for n in numbers
    )


def _is_positive(product: s.Product, without: s.Fact) -> bool:
    is_strict = all(0 not in e.SIGNS[fact.formula.op] for fact in product.facts if fact is not without)
    return is_strict and any(isinstance(base, e.Num) and base.value for _, base in product.squares)


def _identity(desk: Desk, context: Context, left: e.Expr, right: e.Expr, *ending: Link) -> list[Block]:
    """The kernel has checked it, so it stands even where no working is found."""
    # The equations among the facts are what the identity is about, so they must not be put into it.
    context = replace(
        context, facts=tuple(f for f in context.facts if not isinstance(f, e.Cmp) or f.op != "==")
    )
    with suppress(TooLarge):
        if (blocks := equal(desk, context, left, right, *ending)) is not None:
            return blocks
    return [chain(desk, [Line(left), Line(right, desk.by_expansion(left, right))], *ending)]


def _reasons(desk: Desk, step: s.Combine, without: e.Expr | None) -> Inline:
    facts = [*(f for p in step.products for f in p.facts), *(m.fact for m in step.multiples)]
    has_square = any(not isinstance(base, e.Num) for p in step.products for _, base in p.squares)
    return desk.because([*(f.formula for f in facts if f.formula is not without), *[SQUARES] * has_square])


def _summary(desk: Desk, step: s.Combine, goal: e.Expr) -> Block:
    bases = [base for product in step.products for _, base in product.squares]
    facts = dict.fromkeys(
        f.formula for p in step.products for f in p.facts if f.formula is not e.negate(goal)
    )
    facts |= dict.fromkeys(m.fact.formula for m in step.multiples)
    voice = desk.voice
    return voice.paragraph(
        "{} an identity with exact rational coefficients: a weighted sum of {} of polynomials with "
        "up to {}{}. It is too long to print; {} holds it in full, and {} expands it again.",
        voice.say("A contradiction follows from")
        if goal is e.FALSE
        else voice.say("That {} follows from", desk.pretty(goal)),
        counted(len(bases), "square"),
        counted(max(len(e.terms_of(base)) for base in bases), "term"),
        voice.say(", which uses that {}", desk.because(facts)) if facts else "",
        CERTIFICATE,
        code("derive recheck"),
    )


def combination(desk: Desk, context: Context, goal: e.Expr, step: s.Combine) -> list[Block]:
    voice, denial = desk.voice, e.negate(goal)
    bases = e.Add(tuple(weight * base for product in step.products for weight, base in product.squares))
    if not _is_printable(bases) or not _is_printable(e.add(*(m.factor for m in step.multiples))):
        return [_summary(desk, step, goal)]
    uses = [(product, fact) for product in step.products for fact in product.facts if fact.formula is denial]
    if len(uses) == 1 and isinstance(goal, e.Cmp) and goal.op != "!=" and _is_positive(*uses[0]):
        return _direct(desk, context, goal, step, *uses[0])
    terms = [term for product in step.products for term in _terms(desk, product, Fraction(1))]
    total = _listed([*terms, *_multiples(desk, step.multiples, Fraction(1))])
    opening = voice.say("Suppose instead that {}. ", desk.pretty(denial)) if uses else ()
    return [
        voice.paragraph(
            "{}In this sum no term is negative and one is positive, as {}:",
            opening,
            _reasons(desk, step, None),
        ),
        *_identity(desk, context, total, e.ZERO),
        voice.paragraph(
            "That is a contradiction{}.", voice.say(", so {}", desk.pretty(goal)) if uses else ""
        ),
    ]


def _direct(
    desk: Desk, context: Context, goal: e.Cmp, step: s.Combine, own: s.Product, denial: s.Fact
) -> list[Block]:
    """The goal's negation occurs once, times something positive: move that term to the other side."""
    multiplier = e.add(*_terms(desk, own, Fraction(1), denial))
    first = e.factors_of(multiplier)[0]
    scale = 1 / first.value if isinstance(first, e.Num) else Fraction(1)
    terms = [term for product in step.products if product is not own for term in _terms(desk, product, scale)]
    right = _listed([*terms, *_multiples(desk, step.multiples, scale)])
    rest = s.Combine(tuple(product for product in step.products if product is not own), step.multiples)
    if goal.op == "==":
        op, side, right = "<=" if rest.products else "==", _side(desk, denial.formula), -right
    else:
        op, side = ">=" if "=" in goal.op else ">", _side(desk, goal)
    blocks = _identity(
        desk,
        context,
        e.mul(scale, multiplier, side),
        right,
        desk.voice.link(op, e.ZERO, _reasons(desk, rest, None)),
    )
    if not isinstance(multiplier, e.Num):
        blocks.append(
            desk.voice.paragraph(
                "As {}, it follows that {}.", e.compare(scale * multiplier, ">"), desk.pretty(goal)
            )
        )
    elif goal.op == "==":
        blocks.append(desk.voice.paragraph("So {}.", desk.pretty(goal)))
    return blocks


def equation(desk: Desk, context: Context, goal: e.Cmp, step: s.Equate) -> list[Block]:
    voice = desk.voice
    scale = e.mul(*(desk.pretty(f.formula.left) - desk.pretty(f.formula.right) for f in step.scale))
    left = scale * (desk.pretty(goal.left) - desk.pretty(goal.right))
    right, facts = (
        e.add(*_multiples(desk, step.multiples, Fraction(1))),
        desk.because(m.fact.formula for m in step.multiples),
    )
    if not _is_printable(right):
        template = "The two sides of {} differ by terms that vanish, as {}; {} holds them."
        return [voice.paragraph(template, desk.pretty(goal), facts, CERTIFICATE)]
    blocks = _identity(desk, context, left, right, *[voice.link("==", e.ZERO, facts)] * bool(step.multiples))
    if step.scale:
        blocks.append(
            voice.paragraph("As {}, it follows that {}.", e.compare(scale, "!="), desk.pretty(goal))
        )
    return blocks
