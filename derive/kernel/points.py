"""Counterexamples: exact points, checked by the evaluator on the claim as written."""

from collections.abc import Mapping
from itertools import product
from typing import Any

from derive.calculus.conditions import conditions_of
from derive.calculus.partial import partial
from derive.calculus.poly import UNITY
from derive.evaluate.build import broken_domain, flattened, point_of, with_rising_precision
from derive.evaluate.numbers import Undecided, Undefined
from derive.evaluate.point import Point
from derive.kernel.claims import Established, Evidence, established
from derive.kernel.context import Context, require
from derive.model import expr as e
from derive.model.binding import at
from derive.model.functions import FUNCTIONS
from derive.model.load import scope_of
from derive.model.model import Claim, Model
from derive.model.node import Node
from derive.model.values import ARGUMENT, sizes_of


class Entry(Node):
    """An array as nested rows, or one number; for an unspecified function, its body."""

    rows: tuple[Entry, ...]
    value: e.Expr | None


class Values(Node):
    entries: tuple[tuple[str, Entry], ...]


class Counterexample(Evidence):
    """A point where `show` fails. For a claim `under` a step: a start, and the samples of each step after the first."""

    point: Values
    steps: int
    samples: tuple[Values, ...]


def packed(values: Mapping[str, Any]) -> Values:
    """From Exprs and nested tuples of them."""

    def entry(value: Any) -> Entry:
        return Entry((), value) if isinstance(value, e.Expr) else Entry(tuple(map(entry, value)), None)

    return Values(tuple((name, entry(value)) for name, value in values.items()))


def unpacked(values: Values) -> dict[str, Any]:
    def value(entry: Entry) -> Any:
        return entry.value or tuple(map(value, entry.rows))

    return {name: value(entry) for name, entry in values.entries}


def admitted(model: Model, claim: Claim, values: Mapping[str, Any]) -> Point:
    """A point in the symbols' domains that agrees with what the claim sets."""
    for name, value in values.items():
        symbol = model.symbols[name]
        allowed = {*symbol.domain.arguments, *model.least_sizes()} if symbol.domain.arguments else set()
        for entry in flattened(value).values():
            require(
                entry.names <= allowed and entry.free <= {ARGUMENT},
                f"the value of `{name}` is not a constant",
            )
        if symbol.is_unspecified:
            require(
                _is_smooth(model, sizes_of(values, scope_of(model)), value, symbol.domain.increasing),
                f"`{name}` is not smooth, or not increasing",
            )
    require(
        all(values.get(name) == value for name, value in claim.fixed.items()),
        "a value differs from the one set",
    )
    point, least = point_of(model, values), Context.of(model, claim).algebra.least
    require(all(length >= least[name] for name, length in point.sizes.items()), "a size is too small")
    indexed = (model.symbols[name].domain.index for name in values)
    require(all(axis in point.sizes for axis in indexed if isinstance(axis, str)), "an index has no size")
    require(broken_domain(point) is None, "a value is outside its domain")
    return point


def _is_smooth(model: Model, sizes: Mapping[str, int], body: e.Expr, increasing: bool) -> bool:
    context, calculus = Context.of(model, Claim("", sizes=sizes)), conditions_of(model).calculus
    context.well_formed(body)
    kinds = (e.Num, e.Var, e.Ref, e.Add, e.Mul, e.Pow, e.Sum, e.Call)
    for node in body.walk():
        is_whole_power = not isinstance(node, e.Pow) or (
            isinstance(k := node.exponent, e.Num) and k.value.denominator == 1
        )
        if (
            not isinstance(node, kinds)
            or not is_whole_power
            or (isinstance(node, e.Call) and FUNCTIONS[node.function].pieces)
        ):
            return False
    slope = e.compare(partial(model, calculus.lower(body), ARGUMENT), ">") if increasing else e.TRUE
    return context.holds(e.all_of(conditions_of(model).defined(body), slope))


def is_true(model: Model, claim: Claim, values: Mapping[str, Any], formula: e.Expr) -> bool:
    """Whether a formula is defined and true at a point. Raises Undecided if that cannot be settled."""
    try:
        return bool(with_rising_precision(lambda: point_of(model, values).value(formula)))
    except Undefined:
        return False
    except Undecided:
        # Balls never show that two irrational numbers are equal, but canonical forms can.
        if any(model.symbols[name].is_unspecified for name in values):
            raise
        context = Context.of(model, Claim(claim.id, formula, (), values, sizes_of(values, scope_of(model))))
        conditions = conditions_of(model)
        if context.algebra.truth(_spelled_out(context, conditions.demanded(formula))) == UNITY:
            return True
        if not context.algebra.truth(_spelled_out(context, conditions.assumed(formula))):
            return False
        raise


def _spelled_out(context: Context, formula: e.Expr) -> e.Expr:
    """At fixed sizes: each Forall as a conjunction, and `invertible` as a determinant."""
    if isinstance(formula, e.And | e.Or | e.Not):
        return formula.map(lambda part: _spelled_out(context, part))
    binder = formula.subject if isinstance(formula, e.Holds) else formula
    if not isinstance(binder, e.Binder) or not all(
        lengths := [context.algebra.length(v.axis) for v in binder.vars]
    ):
        return formula
    places = [[e.lift(n + 1) for n in range(length or 0)] for length in lengths]
    if isinstance(formula, e.Forall):
        return e.all_of(*(_spelled_out(context, at(formula, subs)) for subs in product(*places)))
    if not isinstance(formula, e.Holds) or formula.quality != "invertible" or len(places[0]) > 5:
        return formula

    def determinant(rows: list[e.Expr], columns: list[e.Expr]) -> e.Expr:
        minors = (determinant(rows[1:], columns[:n] + columns[n + 1 :]) for n in range(len(columns)))
        return (
            e.add(*((-1) ** n * at(binder, (rows[0], columns[n])) * m for n, m in enumerate(minors)))
            if rows
            else e.ONE
        )

    return e.compare(determinant(*places), "!=")


def meets_givens(model: Model, claim: Claim, values: Mapping[str, Any]) -> bool:
    with_rising_precision(lambda: admitted(model, claim, values))
    return all(is_true(model, claim, values, given) for given in (*claim.given, *claim.initially))


@established.register
def _counterexample(evidence: Counterexample, model: Model, claim: Claim) -> Established:
    require(claim.find is None and claim.stable is None, "this kind of claim needs other evidence")
    values = unpacked(evidence.point)
    require(meets_givens(model, claim, values), "the point does not meet the givens")
    if claim.under is None or not evidence.steps:
        require(not is_true(model, claim, values, claim.show), "the claim holds at the point")
    else:
        require(
            with_rising_precision(lambda: _ends_false(model, claim, evidence)), "the claim holds at the end"
        )
    return Established("refuted")


def _ends_false(model: Model, claim: Claim, evidence: Counterexample) -> bool:
    require(0 < evidence.steps <= 100_000 and len(evidence.samples) < evidence.steps, "a bad number of steps")
    point = point_of(model, unpacked(evidence.point))
    for taken in range(evidence.steps):
        if 0 < taken <= len(evidence.samples):
            samples = point_of(model, unpacked(evidence.samples[taken - 1]))
            require(
                all(model.symbols[name].domain.sample for name in samples.values),
                "only a sample is new at a step",
            )
            require(samples.sizes.items() <= point.sizes.items(), "a sample has another size")
            point = point.updated(samples.values)
        require(
            broken_domain(point) is None and all(point.value(g) for g in claim.given), "a step breaks a given"
        )
        point = point.after(claim.under or "")
    try:
        return not point.value(claim.show)
    except Undefined:
        return True
