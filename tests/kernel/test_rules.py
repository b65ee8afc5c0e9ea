"""For each rule: a use that holds, and the nearest misuse, which would prove something false."""

from fractions import Fraction

import pytest

from derive.kernel import steps as s
from derive.kernel.certificate import verify
from derive.kernel.claims import Contradiction, Proofs
from derive.kernel.context import Invalid
from derive.kernel.points import Counterexample, packed
from derive.kernel.steps import EVIDENT
from derive.model import expr as e
from derive.model.load import model_from_text, parse_expression, parse_relation
from derive.model.model import Source
from derive.model.values import ARGUMENT, read_array
from tests.models import claim_of, model_with

MODEL = model_with(
    {"a": "real", "b": "real", "c": "> 0", "x[n]": "real", "y[m]": "real", "t[2]": "real", "k": "index n"}
    | {"A[n,n]": "real", "S[n,n]": "positive semidefinite", "f": "function, increasing"},
    {"unit[i in n, j in n]": "where(i == j, 1, 0)", "skewed[i,j]": "unit[i,j] + A[i,j] - A[j,i]"},
)
I, J, M, T, XI = e.Var("i", "n"), e.Var("j", "n"), e.Var("i", "m"), e.Var("s", e.REAL), e.Var("xi", e.REAL)  # noqa: E741


def ex(text):
    return parse_expression(MODEL, text)


def rel(text):
    return parse_relation(MODEL, text)


def fact(text):
    return s.Fact(ex(text), EVIDENT)


def product(*facts, squares=((1, "1"),)):
    return s.Product(tuple((Fraction(w), ex(base)) for w, base in squares), tuple(map(fact, facts)))


def accepted(proof, show, *given):
    try:
        return verify(MODEL, claim_of(MODEL, show, *given), Proofs((proof,))).verdict == "proved"
    except Invalid:
        return False


def mean_value(function):
    rise = e.call("exp", XI) * ex("b - a")
    positive = s.Have(e.compare(rise, ">"), EVIDENT, EVIDENT)
    then = s.Substitute(e.compare(ex("exp(b)"), "==", ex("exp(a)") + rise), EVIDENT, positive)
    return s.Taylor(e.Array((T,), function), ex("a"), ex("b"), 1, XI, EVIDENT, then)


def square(denial, weight=1):
    return s.Combine((product(denial), product(squares=[(weight, "a - b")])), ())


SUM = s.Lemma("sum-nonnegative", (("x", e.Array((I,), ex("x[i]"))),), EVIDENT)
FORM = s.Lemma(
    "semidefinite-form", (("A", ex("invertible(S)").subject), ("x", e.Array((I,), ex("x[i]")))), EVIDENT
)
TIMES = s.Equate((), (s.Multiple(ex("b"), fact("a == 1")),))

HOLDS = [
    (EVIDENT, "a^2 + c > 0"),
    (square("a^2 + b^2 < 2*a*b"), "a^2 + b^2 >= 2*a*b"),
    (SUM, "sum(x[i], i) >= 0", "x[i] >= 0"),
    (FORM, "sum(x[i]*S[i,j]*x[j], i, j) >= 0"),
    (TIMES, "a*b == b", "a == 1"),
    (s.Cases(ex("a > 0 or a <= 0"), EVIDENT, (EVIDENT, EVIDENT)), "abs(a) >= a"),
    (s.Instance(rel("x[i] > a"), (ex("k"),), EVIDENT), "x[k] > a", "x[i] > a"),
    (
        s.Fix((e.Var("i", 2),), s.Positions(e.Var("i", 2), (EVIDENT, EVIDENT))),
        "t[i] > 0",
        "t[1] > 0",
        "t[2] > 0",
    ),
    (s.Substitute(ex("a == b"), EVIDENT, EVIDENT), "f(a) == f(b)", "a == b"),
    (mean_value(e.call("exp", T)), "exp(b) > exp(a)", "b > a"),
    (s.Probe("z", EVIDENT), "positive_definite(unit)"),
]

FAILS = {
    "a square can be 0": (EVIDENT, "a^2 > 0"),
    "a sum of squares can be 0": (EVIDENT, "sum(x[i]^2, i) > 0"),
    "no term is positive": (square("a^2 + b^2 <= 2*a*b"), "a^2 + b^2 > 2*a*b"),
    "a negative weight": (square("a^2 + b^2 > 2*a*b", -1), "a^2 + b^2 <= 2*a*b"),
    "a fact that is not one": (s.Combine((product("a < 0"), product("a >= 0")), ()), "a >= 0"),
    "an inequality times anything": (
        s.Equate((), (s.Multiple(ex("b"), fact("a >= 1")),)),
        "a*b == b",
        "a >= 1",
    ),
    "scaling by what may be 0": (
        s.Equate((fact("a >= 0"),), (s.Multiple(e.ONE, fact("a*b == 0")),)),
        "b == 0",
        "a*b == 0",
        "a >= 0",
    ),
    "an equation for a strict goal": (TIMES, "a*b > b", "a == 1"),
    "one entry is not all": (SUM, "sum(x[i], i) >= 0", "x[k] >= 0"),
    "semidefinite is not definite": (FORM, "sum(x[i]*S[i,j]*x[j], i, j) > 0", "sum(x[i]^2, i) > 0"),
    "cases that leave out a tie": (s.Cases(ex("a > 0 or a < 0"), EVIDENT, (EVIDENT, EVIDENT)), "a^2 > 0"),
    "a missing case": (s.Cases(ex("a > 0 or a <= 0"), EVIDENT, (EVIDENT,)), "a > 0"),
    "a missing part": (s.Each((EVIDENT,)), "c > 0 and a > 0"),
    "a missing position": (
        s.Fix((e.Var("i", 2),), s.Positions(e.Var("i", 2), (EVIDENT,))),
        "t[i] > 0",
        "t[1] > 0",
    ),
    "a position past the least size": (
        s.Instance(e.Forall((I,), e.compare(I, "<=", ex("n"))), (e.lift(2),), EVIDENT),
        "n >= 2",
    ),
    "an index from another axis": (
        s.Instance(e.Forall((I,), e.compare(I, "<=", ex("n"))), (M,), EVIDENT),
        "n >= 1",
    ),
    "a witness taken for any index": (
        s.Obtain(e.Forall((J,), ex("x[j] <= 0")), (I,), EVIDENT, s.Fix((I,), EVIDENT)),
        "x[i] > 0",
        "not integer(a)",
    ),
    "a fact about i used under a sum over i": (
        s.Fix((I,), s.Suppose(1, EVIDENT)),
        "x[i] <= 0 or sum(x[i], i) > 0",
    ),
    "a substitution under a sum over i": (
        s.Fix((I,), s.Suppose(1, s.Substitute(ex("x[i] == 0"), EVIDENT, EVIDENT))),
        "x[i] != 0 or sum(x[i], i) == 0",
    ),
    "the mean value theorem across a kink": (
        s.Taylor(e.Array((T,), e.call("sign", T)), ex("a"), ex("b"), 1, XI, EVIDENT, EVIDENT),
        "sign(a) == sign(b)",
    ),
    "the mean value theorem across a pole": (
        s.Taylor(e.Array((T,), 1 / T), ex("a"), ex("b"), 1, XI, EVIDENT, EVIDENT),
        "a^2 >= 0",
    ),
    "definite without symmetric": (s.Probe("z", EVIDENT), "positive_definite(skewed)"),
    "a probe that is a symbol": (s.Probe("x", EVIDENT), "positive_definite(unit)"),
    "cancelling what may be 0": (EVIDENT, "a/a == 1"),
    "a root of what may be negative": (EVIDENT, "sqrt(a)^2 == a"),
    "true for one size only": (EVIDENT, "sum(x[i], i)^2 == sum(x[i]^2, i)"),
    "sums over different axes": (EVIDENT, "sum(1, i in n) == sum(1, i in m)"),
}


@pytest.mark.parametrize("case", HOLDS, ids=lambda case: case[1])
def test_a_right_step_is_accepted(case):
    assert accepted(*case)


@pytest.mark.parametrize("case", FAILS.values(), ids=FAILS)
def test_a_wrong_step_is_refused(case):
    assert not accepted(*case)


def test_a_solvers_word_is_not_certified():
    assert not verify(MODEL, claim_of(MODEL, "a^2 >= 0"), Proofs((s.Oracle("Z3"),))).certified


def test_consistent_givens_are_not_vacuous():
    assert (
        verify(MODEL, claim_of(MODEL, "a > 5", "a > 0", "a < 0"), Contradiction(EVIDENT)).verdict == "vacuous"
    )
    with pytest.raises(Invalid):
        verify(MODEL, claim_of(MODEL, "a > 5", "a >= 0", "a <= 0"), Contradiction(EVIDENT))


@pytest.mark.parametrize(
    ("values", "show", "given"),
    [
        ({"c": 0}, "c > 0", "true"),
        ({"a": 1}, "a < 0", "a < 0"),
        ({"a": 0}, "a < 0", "1/a > 0"),
        ({"x": [1], "k": 2}, "x[k] == x[k]", "true"),
        ({"x": [1]}, "x[2] == x[2]", "true"),
        ({"S": [[1, 2], [2, 1]], "x": [1, -1]}, "sum(x[i]*S[i,j]*x[j], i, j) >= 0", "true"),
        ({"a": "sqrt(2)"}, "a^2 == 2", "true"),
        ({"a": 0, "f": -ARGUMENT}, "f'(a) > 0", "true"),
    ],
)
def test_a_point_that_refutes_nothing_is_refused(values, show, given):
    point = {
        name: value if isinstance(value, e.Expr) else read_array(value, name)
        for name, value in values.items()
    }
    with pytest.raises(Invalid):
        verify(MODEL, claim_of(MODEL, show, given), Counterexample(packed(point), 0, ()))


INDUCTION = """
[symbols]
t = "real"
u = "real, sample"
v = ">= 0"
[step.go]
t = "t + u"
[step.sink]
v = "v - 1"
[[claim]]
id = "c"
"""


@pytest.mark.parametrize(
    "claim",
    [
        'under = "go"\ngiven = ["t < 0"]\ninvariant = ["true"]\nshow = "t < 0"',  # holds before a step, not after
        'under = "go"\nset = { t = 0 }\ninvariant = ["true"]\nshow = "t == 0"',  # set only at the start
        'under = "go"\ninitially = ["u == 0"]\ninvariant = ["u == 0"]\nshow = "u == 0"',  # new at each step
        'under = "sink"\ninvariant = ["true"]\nshow = "v >= 0"',  # the step leaves the domain
    ],
)
def test_induction_assumes_nothing_that_a_step_can_change(claim):
    model = model_from_text(Source("test", INDUCTION + claim), "test")
    with pytest.raises(Invalid):
        verify(model, model.claims[0], Proofs((EVIDENT,) * 3))
