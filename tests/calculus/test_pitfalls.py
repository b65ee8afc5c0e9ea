"""Places where computer algebra goes silently wrong. Each true statement stands beside the tempting false one."""

import pytest

from derive.calculus.calculus import calculus_of
from derive.evaluate.build import point_of
from derive.model.load import load_model, parse_expression
from derive.model.text import text
from derive.model.values import read_array
from tests.models import CASES, model_with, verdict_of

MODEL = model_with(
    {
        **dict.fromkeys(
            ["w[n]", "x[n]", "W[n,n]", "X[n,n]", "a", "b", "eta", "E", "I", "lambda", "gamma"], "real"
        ),
        **dict.fromkeys(["P[n,n]", "Q[n,n]"], "positive definite"),
        "k": "index n",
        "J": "function of X",
    },
    {
        "row[j]": "sum(W[j,i]*x[i], i)",
        "outer[i,j]": "x[i]*x[j]",
        "PQ[i,j]": "sum(P[i,l]*Q[l,j], l)",
        "y": "sigmoid(a*b)",
        "loss": "y^2*b - log(y)",
        "by_y": "grad(loss, y)",
        "huber": "where(abs(a) <= 1, a^2/2, abs(a) - 1/2)",
    },
    step_bump={"w[k]": "w[k] + 1"},
    flow_decay={"a": "-a"},
)

PAIRS = [
    ("grad(sum(w[i]^2, i)/2, w[i]) == w[i]", "grad(sum(w[i]^2, i)/2, w[i]) == sum(w[i], i)"),
    ("change(sum(w[i]^2, i), bump) == 2*w[k] + 1", "change(sum(w[i]^2, i), bump) <= 0"),
    ("row[i] == sum(W[i,j]*x[j], j)", "row[i] == sum(W[i,i]*x[i], i)"),
    (
        "x[i]*sum(w[i], i) + sum(x[i], i) == sum(x[i]*w[j] + x[j], j)",
        "x[i]*sum(w[i], i) + sum(x[i], i) == sum(x[i]*w[i] + x[i], i)",
    ),
    (
        "sum(where(x[i] > 0, x[i], 0), i)/2 >= 0",
        "sum(where(x[i] > 0, x[i], 0), i) == where(x[k] > 0, sum(x[i], i), 0)",
    ),
    (
        "grad(sum(W[i,j]^2, i, j) + eta*sum(W[i,i], i), W[i,j]) == 2*W[i,j] + where(i == j, eta, 0)",
        "grad(sum(W[i,j]^2, i, j) + eta*sum(W[i,i], i), W[i,j]) == 0",
    ),
    ("grad(J^2, X[i,j]) == 2*J*grad(J, X[i,j])", "grad(J, X[i,j]) == 0"),
    (
        "sum(where(j == k, W[i,j], 0), i, j) == sum(W[i,k], i)",
        "sum(where(j == k, W[i,j], 0), i, j) == sum(W[k,i], i)",
    ),
    ("positive_semidefinite(outer)", "positive_definite(outer)"),
    ("sum(x[i]*P[i,j]*x[j], i, j) >= 0", "positive_definite(PQ)"),
    ("a < -3 or a > -1 or sin(a) < 0", "a < -3.2 or a > -1 or sin(a) < 0"),
    ("a == 0 or a/a == 1", "a/a == 1"),
    ("a < 0 or sqrt(a)^2 == a", "sqrt(a)^2 == a"),
    ("not invertible(W) or sum(W[i,j]*solve(W, x)[j], j) == x[i]", "sum(W[i,j]*solve(W, x)[j], j) == x[i]"),
    ("a <= 0 or 0*log(a) == 0", "0*log(a) == 0"),
    ("grad(E*I*lambda*gamma, I) == E*lambda*gamma", "I^2 < 0 or E > 2"),
    ("2^3 == 8 and -2^2 == -4 and 2^3^2 == 512 and 0.1 + 0.2 == 0.3", "2^3^2 == 64"),
    ("a >= 0 or grad(sqrt(max(0, a)), a) == 0", "grad(sqrt(a^2 + b), b) > 0"),
    ("where(a == 0, 0, 1/a)*a <= 1", "where(a == 0, 0, 1/a)*a == 1"),
    ("a != 0 or grad(abs(a) + relu(a), a) == 0 and grad(max(a, 0), a) == 1", "grad(relu(a), a) > 0 or a < 0"),
    ("a == 0 or rate(abs(a), decay) < 0", "rate(abs(a), decay) <= 0"),
    ("rate(relu(a)^2 + a*abs(a)*a^2*0 + huber, decay) <= 0", "rate(where(a > 1, a^2, 0), decay) <= 0"),
    # The logarithm is taken through y, which must not change the derivative by y itself.
    ("by_y == 2*y*b - 1/y and grad(loss, a) == by_y*y*(1 - y)*b", "by_y == 2*y*b"),
]


@pytest.mark.parametrize(("true", "false"), PAIRS)
def test_true_statement_and_false_neighbour(true, false):
    assert verdict_of(MODEL, true).verdict == "proved"
    assert verdict_of(MODEL, false).verdict == "refuted"


def test_a_derived_rate_in_a_given_is_not_trusted_at_a_kink():
    model = model_with({"a": "real"}, flow_up={"a": "1"})
    # The function is a itself, so its rate is 1 at 0 too, where the branches' slopes add up to 0.
    assert verdict_of(model, "a != 0", "rate(relu(a) - relu(-a), up) > 0", seconds=1).verdict != "proved"


def test_where_inside_a_sum_has_its_value():
    expr = parse_expression(MODEL, "sum(where(x[i] > 0, x[i], 0), i)/2")
    assert point_of(MODEL, {"x": read_array([1, -5], "x")}).value(expr) * 2 == 1


def test_deltas_are_the_recursion_in_the_authors_names():
    calculus = calculus_of(load_model(CASES / "sized" / "backprop-sigmoid.toml"))
    assert text(calculus.definition("delta_out").body) == "(d[k] - y[k])*y[k]*(1 - y[k])"
    assert text(calculus.definition("delta_hidden").body) == "sum(delta_out[k]*W[j,k], k)*O[j]*(1 - O[j])"


def test_derived_definitions_grow_linearly_with_depth():
    def size(depth):
        symbols = {"h0[n]": "real"} | {f"W{d}[n,n]": "real" for d in range(depth)}
        define = {f"h{d + 1}[i]": f"tanh(sum(W{d}[i,j]*h{d}[j], j))" for d in range(depth)}
        model = model_with(symbols, define | {"e": f"sum(h{depth}[i]^2, i)"})
        calculus = calculus_of(model)
        lowered = [calculus.lower(parse_expression(model, f"grad(e, W{d}[i,j])")) for d in range(depth)]
        return sum(len(list(d.body.walk())) for d in calculus.definitions_for(*lowered))

    assert size(40) <= 2.2 * size(20)
