"""A counterexample, worked through with its numbers."""

from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

from flint import fmpq

from derive.calculus.conditions import conditions_of
from derive.calculus.graph import OPERATORS
from derive.calculus.simplify.fold import is_condition
from derive.calculus.simplify.trees import size
from derive.evaluate.build import flattened, point_of, with_rising_precision
from derive.evaluate.numbers import Undecided, Undefined, to_fraction
from derive.evaluate.point import Point
from derive.examples.printed import as_number
from derive.kernel.points import Counterexample, unpacked
from derive.model import expr as e
from derive.model.binding import at, substitute, whole
from derive.model.model import Claim
from derive.model.text import is_chain
from derive.report.blocks import Block, Chain, Inline, Maths, counted
from derive.report.maths.notation import relation
from derive.report.proofs.desk import operators_in
from derive.report.voice import Voice, abridged

_DIGITS = 6
_MAX_ENTRIES = 40  # of a value that is printed
_MAX_QUANTITIES = 16
_REPEATED_UP_TO = 150  # the size of a formula that is written again with its numbers
_EXACT_BITS = 24


def settings(voice: Voice, values: Mapping[str, Any]) -> list[Any]:
    """`name = value` for each symbol, sizes first. A long array of equal entries is told by one of them."""
    found: list[Any] = []
    for name in sorted(values, key=lambda name: not voice.model.symbols[name].is_size):
        entries = list(flattened(values[name]).values())
        if len(entries) > 6 and len(set(entries)) == 1:
            entry = whole(name, voice.model.shape_of(name))
            found.append(e.Forall(entry.vars, e.compare(entry.body, "==", entries[0])))
        elif len(entries) > 10 * _MAX_ENTRIES:
            found.append(voice.say("{} as in the certificate", voice.called([name])))
        else:
            found.append(voice.setting(name, values[name]))
    return found


class Sheet:
    """Values at one point."""

    def __init__(self, voice: Voice, point: Point) -> None:
        self.voice, self.point, self.model = voice, point, voice.model

    def number(self, expr: e.Expr, digits: int = _DIGITS) -> tuple[e.Expr, bool]:
        """The value, and whether that is exact. Raises what the evaluator does."""
        value = self.point.value(expr)
        if isinstance(value, fmpq) and value.height_bits() <= _EXACT_BITS:
            return e.lift(to_fraction(value)), True
        if (number := as_number(value, digits)) is None:
            raise Undecided("too wide an enclosure")
        return number.expr, number.is_exact

    def stated(self, quantity: e.Array, label: e.Expr) -> Maths | None:
        """`label = value`, unless that is long or has no value here."""
        exact = []

        def nested(subs: tuple[e.Expr, ...]) -> Any:
            if len(subs) < len(quantity.vars):
                length = self.point.length(quantity.vars[len(subs)].axis)
                return tuple(nested((*subs, e.lift(n + 1))) for n in range(length))
            number, is_exact = self.number(at(quantity, subs))
            exact.append(is_exact)
            if len(exact) > _MAX_ENTRIES:
                raise Undecided("too many entries")
            return number

        with suppress(ArithmeticError, LookupError):
            value = self.voice.value(nested(()))
            return Maths((*self.voice(label), relation("==" if all(exact) else "≈"), *value))
        return None

    def quantities(self, names: list[str], step: str | None = None) -> list[Maths]:
        found = []
        for name in names[-_MAX_QUANTITIES:]:
            entry, label = whole(name, self.model.shape_of(name)), e.Ref(name, ())
            after = e.Array(entry.vars, e.Next(entry.body, step or ""))
            found.append(self.stated(after, e.Next(label, step)) if step else self.stated(entry, label))
        return [maths for maths in found if maths]

    def defined_below(self, *exprs: e.Expr) -> list[str]:
        reached = self.model.reach(*exprs)
        return [
            name
            for name, d in self.model.definitions.items()
            if name in reached and not d.is_function and not is_condition(self.model, d.body)
        ]

    def background(self, *formulas: e.Expr) -> Iterator[Block]:
        """The values of the definitions, and of what each step or flow moves."""
        voice = self.voice
        if defined := self.quantities(self.defined_below(*formulas)):
            yield voice.paragraph("Then {}.", defined)
        operators = [node for formula in formulas for node in operators_in(formula)]
        for step in dict.fromkeys(n.step for n in operators if isinstance(n, e.Next | e.Change)):
            moved = list(dict.fromkeys(a.target.name for a in self.model.steps[step]))
            bodies = [n.body for n in operators if isinstance(n, e.Next | e.Change) and n.step == step]
            changed = [
                n for n in self.defined_below(*bodies) if self.model.reach(e.Ref(n, ())).intersection(moved)
            ]
            if after := self.quantities([*moved, *changed], step):
                yield voice.paragraph("After the step, {}.", after)
        for flow in dict.fromkeys(n.flow for n in operators if isinstance(n, e.Rate)):
            entries = {
                a.target.name: whole(a.target.name, self.model.shape_of(a.target.name))
                for a in self.model.flows[flow]
            }
            speeds = (
                self.stated(e.Array(x.vars, e.Rate(x.body, flow)), e.Rate(e.Ref(n, ()), flow))
                for n, x in entries.items()
            )
            if shown := [speed for speed in speeds if speed]:
                yield voice.paragraph("Along the flow, {}.", shown)

    def _holds(self, formula: e.Expr) -> bool | None:
        """None if no precision settles it."""
        try:
            return bool(self.point.value(formula))
        except Undefined:
            return False
        except Undecided, LookupError:
            return None

    def _first_failing(self, formulas: list[e.Expr]) -> int:
        outcomes = [self._holds(formula) for formula in formulas]
        return outcomes.index(False if False in outcomes else None) if set(outcomes) - {True} else 0

    def failure(self, formula: e.Expr, where: Inline = ()) -> Iterator[Block]:
        """Down to the comparison that fails."""
        voice = self.voice
        match formula:
            case e.Forall(indices):
                places = [tuple(map(e.lift, p)) for p in self.point.positions(tuple(v.axis for v in indices))]
                place = places[self._first_failing([at(formula, p) for p in places])]
                chosen = [e.compare(v, "==", p) for v, p in zip(indices, place, strict=True)]
                yield from self.failure(at(formula, place), voice.say("{}For {}: ", where, chosen))
            case e.And(parts) if parts:
                number = self._first_failing(list(parts))
                which = f"Step {number + 1} of the chain fails here. " * is_chain(parts)
                yield from self.failure(parts[number], voice.say("{}{}", which, where))
            case e.Or(parts) if parts:
                for part in parts:
                    yield from self.failure(part, where)
            case e.Or():
                yield voice.paragraph("So the hypotheses can hold together.")
            case e.Cmp():
                yield from self._comparison(formula, where)
            case _ if (exposed := conditions_of(self.model).exposed(formula)) is not formula:
                yield from self.failure(exposed, where)
            case _:
                yield voice.paragraph("{}It is not true that {}.", where, formula)

    def _comparison(self, formula: e.Cmp, where: Inline) -> Iterator[Block]:
        voice = self.voice
        try:
            digits = next(
                (
                    d
                    for d in (_DIGITS, 12, 24)
                    if self.number(formula.left, d) != self.number(formula.right, d)
                ),
                _DIGITS,
            )
            sides = [
                self._evaluated(side, digits)
                for side in formula.children
                if side.names or any(isinstance(n, e.Call) for n in side.walk())
            ]
        except Undefined as error:
            yield voice.paragraph("{}Here {} is undefined: {}.", where, formula, str(error).replace("`", ""))
            return
        except Undecided, LookupError:
            sides = []
        yield from [voice.paragraph("{}", where)] * bool(where)
        yield from sides
        yield voice.paragraph("So {} is false here.", abridged(formula, _REPEATED_UP_TO))

    def _evaluated(self, side: e.Expr, digits: int) -> Chain:
        """The side, then the numbers in it, then its value."""
        value, is_exact = self.number(side, digits)
        spelled = side.map(_as_difference) if not isinstance(side, e.Change) else _as_difference(side)
        parts = {}
        for part in _numbered_parts(spelled):
            with suppress(ArithmeticError, LookupError):
                parts[part] = self.number(part, digits)
        # As a product by itself, a number keeps its sign and its place among the other factors.
        numbers = substitute(spelled, {part: e.Mul((number,)) for part, (number, _) in parts.items()})
        op = "==" if all(exact for _, exact in parts.values()) else "≈"
        forms = [(op, numbers)] * (bool(parts) and spelled not in parts)
        forms = forms if size(side) <= _REPEATED_UP_TO else []
        ending = "==" if is_exact and (op == "==" or not forms) else "≈"
        return self.voice.compact(abridged(side, _REPEATED_UP_TO), [*forms, (ending, value)])


def _as_difference(node: e.Expr) -> e.Expr:
    return e.Next(node.body, node.step) - node.body if isinstance(node, e.Change) else node


def _numbered_parts(expr: e.Expr) -> Iterator[e.Expr]:
    if isinstance(expr, (*OPERATORS, e.Ref, e.Sum, e.Solve, e.Integral, e.Field, e.Apply)):
        yield expr
    else:
        yield from (part for child in expr.children for part in _numbered_parts(child))


def counterexample(voice: Voice, claim: Claim, evidence: Counterexample) -> list[Block]:
    values = unpacked(evidence.point)

    def worked() -> list[Block]:
        sheet = Sheet(voice, point_of(voice.model, values))
        lead = "Start from {}." if claim.under else "Take {}."
        blocks: list[Block] = [voice.paragraph(lead, settings(voice, values))] if values else []
        if claim.under and evidence.steps:
            sheet = Sheet(voice, _end(sheet.point, claim.under, evidence))
            samples = [
                voice.say("at step {}, {}", str(n), settings(voice, unpacked(s)))
                for n, s in enumerate(evidence.samples[:8], 2)
            ]
            blocks += [
                voice.paragraph("Take, {}{}.", samples, ", and so on" * (len(evidence.samples) > 8))
            ] * bool(samples)
            moved = list(dict.fromkeys(a.target.name for a in voice.model.steps[claim.under]))
            blocks.append(
                voice.paragraph(
                    "After {}, {}.",
                    counted(evidence.steps, "step"),
                    sheet.quantities(moved) or "the values are long",
                )
            )
        blocks += sheet.background(claim.show, *claim.given)
        if claim.given and claim.show is not e.FALSE:
            blocks.append(
                voice.paragraph("The hypotheses hold{}.", " at each step taken" * bool(evidence.steps))
            )
        return [*blocks, *sheet.failure(claim.show)]

    return with_rising_precision(worked)


def _end(point: Point, step: str, evidence: Counterexample) -> Point:
    for taken in range(evidence.steps):
        if 0 < taken <= len(evidence.samples):
            point = point.updated(point_of(point.model, unpacked(evidence.samples[taken - 1])).values)
        point = point.after(step)
    return point
