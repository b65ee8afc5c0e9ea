"""Shortened expressions: the forms that books print, and the same values as the evaluator's own calculus."""

import os
from contextlib import suppress

import pytest
from flint import ctx

from derive.calculus.conditions import conditions_of
from derive.calculus.simplify import simplified
from derive.evaluate.numbers import Undecided, Undefined
from derive.kernel.context import Context
from derive.model.errors import InputError
from derive.model.load import load_model, parse_expression
from derive.model.model import Claim
from derive.model.text import text
from derive.report.proofs.desk import Desk, Ledger
from derive.report.proofs.direct import worked_out
from derive.report.voice import Voice
from tests.calculus.random_expressions import Writer, agree
from tests.models import CASES, model_with

SEEDS = range(int(os.environ.get("FIRST_SEED", 0)), int(os.environ.get("SEEDS", 6)))


@pytest.mark.parametrize(
    ("name", "asked", "expected"),
    [
        ("hopfield", "change(E, update)", "-change(v[k], update)*h[k]"),
        ("hopfield", "grad(E, v[k])", "-h[k]"),
        ("hopfield", "h[i]", "sum(w[i,j]*v[j], j) - theta[i]"),
        ("hopfield", "change(E, update) <= 0", "-change(v[k], update)*h[k] <= 0"),
        ("nlms", "change(V, learn)", "-mu*(2 - mu)*e^2/power"),
        ("backprop", "delta_hidden[j]", "f'(H[j])*sum(delta_out[k]*W[j,k], k)"),
        ("backprop", "grad(e, I[k])", "-(d[k] - y[k])*f'(I[k])"),
        ("backprop", "grad(e, b[k])", "-delta_out[k]"),
        ("backprop-sigmoid", "delta_out[k]", "(d[k] - y[k])*y[k]*(1 - y[k])"),
        ("backprop-sigmoid", "delta_hidden[j]", "O[j]*(1 - O[j])*sum(delta_out[k]*W[j,k], k)"),
        ("perceptron", "change(net, learn)", "eta*(d - y)*(sum(x[i]^2, i) + 1)"),
        ("oja", "rate(length2, learn)", "2*q*(1 - length2)"),
        ("backstepping", "rate(V, loop)", "-c1*x1^2 - c2*z^2"),
        ("lyapunov-rule", "rate(V, learn)", "-zeta*g2 - eta*J^2"),
    ],
)
def test_prints_as_a_book_does(name, asked, expected):
    model = load_model(CASES / "sized" / f"{name}.toml")
    assert text(simplified(model, parse_expression(model, asked))) == expected


def test_a_matrix_cancels_only_against_its_own_inverse():
    model = model_with({"A[n,n]": "real", "b[n]": "real"})
    own, transposed = (parse_expression(model, f"sum(A[{ij}]*solve(A, b)[j], j)") for ij in ("i,j", "j,i"))
    assert text(simplified(model, own)) == "b[i]"
    assert "solve" in text(simplified(model, transposed))


def test_a_deep_network_keeps_its_recursion():
    depth = 30
    symbols = {"y0[n]": "real"} | {f"W{k}[n,n]": "real" for k in range(1, depth + 1)}
    define = {"e": f"sum(y{depth}[i]^2, i)/2"}
    for k in range(1, depth + 1):
        define[f"z{k}[i]"], define[f"y{k}[i]"] = f"sum(W{k}[i,j]*y{k - 1}[j], j)", f"sigmoid(z{k}[i])"
        define[f"d{k}[i]"] = f"grad(e, z{k}[i])"
    model = model_with(symbols, define)
    assert simplified(model, parse_expression(model, "d1[i]")).names == {"y1", "d2", "W2"}


def test_a_large_power_is_left_alone():
    model = model_with(dict.fromkeys("abcdef", "real"))
    power = parse_expression(model, "(a + b + c + d + e + f)^150")
    assert simplified(model, power) is power


@pytest.mark.parametrize("seed", SEEDS)
def test_short_forms_and_printed_lines_keep_their_value(seed):
    writer, compared = Writer(seed), 0
    model = writer.model()
    writer.operators = True
    for _ in range(12):
        point, written = writer.point(model), writer.value({}, writer.random.randint(1, 3))
        expr = parse_expression(model, written)
        with suppress(Undecided, Undefined, InputError), ctx.workprec(200):
            defined, claim = conditions_of(model).defined(expr), Claim("c", expr)
            if not point.value(defined):
                continue
            value, context = point.value(expr), Context.of(model, claim).assume(defined)
            voice, short = Voice(model), simplified(model, expr)
            lines = worked_out(Desk(voice, Ledger(), claim), context, expr)
            try:
                assert agree(value, point.value(short)), (written, text(short))
            except Undefined:
                pytest.fail(f"{text(short)} is undefined where {written} is not")
            for line in lines:
                assert voice(line.expr)
                assert agree(value, point.value(line.expr)), (written, text(line.expr))
            compared += 1
    assert compared
