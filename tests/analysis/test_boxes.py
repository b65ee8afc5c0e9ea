"""The trusted enclosures against mpmath, and trees of boxes that must be refused."""

import random
from fractions import Fraction

import mpmath
import pytest
from flint import arb, ctx

from derive.kernel.boxes import CONVEX, HOLDS, PRECISION, Boxes, Problem, Span
from derive.kernel.certificate import dumps, loads, verify
from derive.kernel.claims import Proofs
from derive.kernel.context import Invalid
from derive.kernel.intervals import Enclosure
from derive.kernel.steps import EVIDENT, Fact
from derive.model import expr as e
from derive.model.functions import FUNCTIONS
from derive.model.load import parse_relation

X, Y = e.Ref("x", ()), e.Ref("y", ())
ENDS = [-mpmath.inf, -7, -2, -1, -0.25, 0, 0.125, 1, 1.5, 1.625, 3, 8, mpmath.inf]


def formula(source, depth):
    if not depth:
        return source.choice([X, Y, X, Y, e.lift(Fraction(source.randint(-6, 6), 3))])
    a, b = formula(source, depth - 1), formula(source, source.randrange(depth))
    name = source.choice(list(FUNCTIONS))
    return source.choice(
        [
            a + b,
            a - b,
            a * b,
            e.Pow(a, e.lift(Fraction(source.choice(["-2", "-1", "2", "3", "1/2", "-1/2", "2/3"])))),
            e.call(name, *[a, b][: FUNCTIONS[name].arity]),
            e.call(name, *[b, a][: FUNCTIONS[name].arity]),
            e.where(e.compare(a, source.choice(list(e.SIGNS)), 1), a, b),
        ]
    )


def inside(source, side):
    low, high = max(side[0], -9), min(side[1], 9)
    return mpmath.mpf(source.choice([low, high, min(max(0, low), high), source.uniform(low, high)]))


def encloses(interval, number):
    low, high = (mpmath.mpf(float(end)) for end in interval)
    slack = 1e-14 * abs(number) + 1e-60
    return low <= number + slack and number - slack <= high


def test_an_enclosure_holds_every_value(value):
    source = random.Random(1)
    for _ in range(2500):
        expr, sides = formula(source, 2), [sorted(source.sample(ENDS, 2)) for _ in "xy"]
        box = {v: (arb(float(low)), arb(float(high))) for v, (low, high) in zip((X, Y), sides, strict=True)}
        interval = Enclosure(box)(expr)
        for _ in range(4):
            point = {X: inside(source, sides[0]), Y: inside(source, sides[1])}
            assert encloses(interval, value(expr, point)), (expr, sides, point)


def test_no_box_is_settled_that_holds_a_counterexample(value, stated):
    source, context, settled = random.Random(2), stated("x < y")[2].context, 0
    for _ in range(900):
        expr, width = formula(source, 3), source.choice([Fraction(1, 64), Fraction(1, 2), Fraction(2)])
        lows = [Fraction(source.randint(-8, 8), 4) for _ in "xy"]
        sides = [(float(low), float(low + width)) for low in lows]
        least = min(value(expr, {X: inside(source, sides[0]), Y: inside(source, sides[1])}) for _ in range(6))
        if abs(least) > 1e6:
            continue
        spans = tuple(
            Span(v, e.lift(low), e.lift(low + width), EVIDENT) for v, low in zip((X, Y), lows, strict=True)
        )
        for margin in (Fraction(1, 10**8), Fraction(-1, 10)):
            claim = e.compare(expr, ">=", Fraction(float(least)) + margin)
            with ctx.workprec(PRECISION):
                problem = Problem(context, Boxes(claim, spans, (), source.randint(1, 3), (), (), EVIDENT))
                is_shown = problem.holds(0, problem.box)[0]
            assert not (is_shown and margin > 0), (expr, sides)
            settled += is_shown
    assert settled > 300


def replayed(stated, line, tree, sides=((-1, 1),), centre=(), givens=()):
    model, claim, _ = stated(line)
    spans = tuple(
        Span(v, e.lift(low), e.lift(high), EVIDENT) for v, (low, high) in zip((X, Y), sides, strict=False)
    )
    facts = tuple(Fact(parse_relation(model, given), EVIDENT) for given in givens)
    step = Boxes(claim.show, spans, facts, 1, tree, tuple(map(e.lift, centre)), EVIDENT)
    certificate = loads(dumps(model, [("c", "proved", Proofs((step,)))]))
    return verify(certificate.model, certificate.model.claims[0], certificate.stated["c"][1]).verdict


SQUARE = ((-1, 1), (-1, 1))


@pytest.mark.parametrize(
    ("line", "tree", "options"),
    [
        ("-1 <= x <= 1 |- exp(x) > 1/3", (HOLDS,), {}),
        ("-1 <= x <= 1 |- exp(x) - x > 0.9", (0, HOLDS, HOLDS), {}),
        ("-1 <= x <= 1 |- exp(x) >= 1 + x", (CONVEX,), {"centre": [0]}),
        ("-1 <= x <= 1; x^2 > 0 |- exp(x) > 1 + x", (CONVEX,), {"centre": [0]}),
        ("-1 <= x <= 1; exp(x) > 2 |- x > -1/2", (0, HOLDS - 1, HOLDS), {"givens": ["exp(x) > 2"]}),
        (
            "-1 <= x <= 1; -1 <= y <= 1 |- x^2 + y^2 >= 1.9*x*y",
            (CONVEX,),
            {"centre": [0, 0], "sides": SQUARE},
        ),
    ],
)
def test_a_right_tree_is_accepted(stated, line, tree, options):
    assert replayed(stated, line, tree, **options) == "proved"


@pytest.mark.parametrize(
    ("line", "tree", "options"),
    [
        ("-1 <= x <= 1 |- exp(x) > 1/2", (HOLDS,), {}),
        ("-1 <= x <= 1 |- exp(x) > 1/2", (), {}),
        ("-1 <= x <= 1 |- exp(x) < 2", (0, HOLDS), {}),
        ("-1 <= x <= 1 |- exp(x) < 2", (HOLDS,), {"sides": [(-1, 0)]}),
        ("-1 <= x <= 1 |- exp(x) > 1 + x", (CONVEX,), {"centre": [0]}),
        ("-1 <= x <= 1 |- exp(x) >= 1 + 1.01*x", (CONVEX,), {"centre": [0]}),
        ("-1 <= x <= 1 |- exp(x) >= 1.01 + x", (CONVEX,), {"centre": [0]}),
        ("-1 <= x <= 1 |- exp(x) >= 2", (CONVEX,), {}),
        ("-1 <= x <= 1 |- x^2 >= abs(x)", (CONVEX,), {"centre": [0]}),
        ("-1 <= x <= 1 |- x^2 >= 2*x^3", (0, CONVEX, CONVEX), {"centre": [0]}),
        ("-1 <= x <= 1 |- x > -1/2", (0, HOLDS - 1, HOLDS), {"givens": ["exp(x) > 2"]}),
        ("-1 <= x <= 1; x >= 0 |- x > 0", (0, HOLDS - 1, HOLDS), {"givens": ["x >= 0"]}),
        ("-1 <= x <= 1 |- where(x > 0, -1, 1) > 0", (HOLDS,), {}),
        ("-1 <= x <= 1 |- exp(x) == 0", (HOLDS,), {}),
        ("-1 <= x <= 1 |- exp(x) + y > 0", (HOLDS,), {}),
        (
            "-1 <= x <= 1; -1 <= y <= 1 |- x^2 + y^2 >= 2.1*x*y",
            (CONVEX,),
            {"centre": [0, 0], "sides": SQUARE},
        ),
    ],
)
def test_a_tree_for_a_false_claim_is_refused(stated, line, tree, options):
    with pytest.raises(Invalid):
        replayed(stated, line, tree, **options)
