"""The trusted algebra against the evaluator, which shares no code with it. SEEDS=n runs n seeds of each."""

import os
from contextlib import suppress
from dataclasses import replace

import pytest
from flint import ctx

from derive.calculus.algebra import algebra_of
from derive.calculus.calculus import calculus_of
from derive.calculus.conditions import conditions_of
from derive.evaluate.numbers import Undecided, Undefined, sign
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.errors import InputError, TooLarge
from derive.model.functions import FUNCTIONS
from derive.model.load import parse_expression
from derive.model.text import text
from tests.calculus.random_expressions import Writer, agree, totalised

SEEDS = range(int(os.environ.get("FIRST_SEED", 0)), int(os.environ.get("SEEDS", 30)))


@pytest.fixture(autouse=True)
def precise_and_small(monkeypatch):
    monkeypatch.setattr("derive.calculus.poly.MAX_TERMS", 100)
    with ctx.workprec(200):
        yield


def total_value(point, expr):
    return point.value(totalised(calculus_of(point.model).unfolded(expr)))


def knowing_something(writer, model, point):
    """A context with a few facts that are true at the point."""
    context = Context(algebra_of(model))
    for _ in range(writer.random.randrange(4)):
        fact = parse_expression(model, writer.condition({}, writer.random.randrange(2)))
        context = context.assume(fact if total_value(point, fact) else e.Not(fact))
    for fact in context.facts:
        if (
            isinstance(fact, e.Cmp)
            and fact.op == "=="
            and isinstance(fact.left, e.Ref)
            and isinstance(fact.right, e.Num)
        ):
            with suppress(Exception):
                context = context.substituting(fact)
    return context.reading(expand=frozenset(FUNCTIONS)) if writer.random.random() < 0.3 else context


@pytest.mark.parametrize("seed", SEEDS)
def test_canonical_forms_signs_and_truth_agree_with_values(seed):
    writer, compared = Writer(seed), 0
    model = writer.model()
    for _ in range(25):
        point, written = writer.point(model), writer.value({}, writer.random.randint(1, 3))
        expr, formula = parse_expression(model, written), parse_expression(model, writer.condition({}, 2))
        with suppress(Undecided, TooLarge):
            context = knowing_something(writer, model, point)
            algebra, story = context.algebra, (written, text(formula), [text(fact) for fact in context.facts])
            assert not context.is_absurd(), story
            value = total_value(point, expr)
            assert agree(value, total_value(point, algebra.normal(expr).expr)), story
            cleared, scale = algebra.cleared(algebra.normal(expr))
            assert agree(value * total_value(point, scale.expr), total_value(point, cleared.expr)), story
            compared += 1
            assert sign(value) in algebra.signs(expr), story
            is_true = total_value(point, formula)
            assert total_value(point, algebra.truth(formula).expr) == int(is_true), story
            assert is_true or not context.holds(context.exposed(formula)), story
    assert compared


@pytest.mark.parametrize("seed", SEEDS)
def test_derived_formulas_and_their_conditions_agree_with_dual_numbers(seed):
    writer, compared = Writer(seed), 0
    model = writer.model()
    writer.operators = True
    calculus, conditions = calculus_of(model), conditions_of(model)
    for _ in range(40):
        point, written = writer.point(model), writer.value({}, writer.random.randint(1, 3))
        expr = parse_expression(model, written)
        with suppress(Undecided, InputError):
            is_sufficient = total_value(point, conditions.defined(expr, True))
            try:
                value = point.value(expr)
            except Undefined:
                assert not is_sufficient, written
                continue
            if is_sufficient:
                assert agree(
                    value, replace(point, derived=calculus.definition).value(calculus.lower(expr))
                ), written
                assert agree(value, total_value(point, expr)), written
                compared += 1
            if conditions.defined(expr, True) is conditions.defined(expr, False):
                assert is_sufficient, written
    assert compared


@pytest.mark.parametrize("seed", SEEDS[:10])
def test_printed_text_reads_back_as_the_same_value(seed):
    writer, compared = Writer(seed), 0
    model = writer.model()
    writer.operators = True
    for _ in range(20):
        point, expr = writer.point(model), parse_expression(model, writer.value({}, 3))
        with suppress(Undecided, Undefined):
            assert agree(point.value(expr), point.value(parse_expression(model, text(expr)))), text(expr)
            compared += 1
    assert compared


TURNING = [
    *(
        "where({0} < {1}, 1, 0)",
        "where({0} >= {1}, 2, 0)",
        "where({0} != {1}, 1, 0)",
        "where(x[{0}] > x[{1}], 1, 0)",
    ),
    *("sigmoid(x[{0}] - x[{1}])", "softplus(y[{0}] - y[{1}])", "tanh(x[{0}] - x[{1}])", "(x[{0}] - x[{1}])"),
    *("W[{0},{1}]", "B[{0},{1}]", "s[{0}]*s[{1}]", "y[{0}]", "{0}"),
]


@pytest.mark.parametrize("seed", SEEDS)
def test_sums_keep_their_value_when_renaming_turns_a_factor_round(seed):
    writer = Writer(seed)
    model, rng = writer.model(), writer.random
    for _ in range(8):
        bound = rng.sample("hijz", rng.randint(1, 3))
        factors = [
            rng.choice(TURNING).format(*rng.sample([*bound, "k"] * 2, 2)) for _ in range(rng.randint(1, 3))
        ]
        written = f"sum({'*'.join(factors)}, {', '.join(f'{index} in n' for index in bound)})"
        expr, point = parse_expression(model, written), writer.point(model)
        with suppress(TooLarge):
            canonical = algebra_of(model).normal(expr).expr
            assert agree(total_value(point, expr), total_value(point, canonical)), written
