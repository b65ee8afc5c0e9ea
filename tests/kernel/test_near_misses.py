"""Claims that come as close as they can to a wrong verdict, and the verdict that each must never get."""

import pytest

import derive
from derive.kernel.certificate import verify
from derive.kernel.claims import Contradiction
from derive.kernel.context import Context, Invalid
from derive.kernel.points import Counterexample, packed
from derive.kernel.steps import EVIDENT
from derive.model.errors import InputError
from derive.model.expr import lift
from derive.model.load import model_from_text, parse_relation
from derive.model.model import Claim, Source
from derive.model.values import read_number
from derive.prove.driver import decide
from tests.models import claim_of, model_with, verdict_of

MODEL = model_with(
    {"x": "real", "y": "real", "p": ">= 0", "n": "integer"},
    flow_decay={"x": "-x"},
    step_halve={"p": "p/2", "y": "sqrt(p)"},
)


def refuted_at_zero(show, *given):
    origin = packed({name: lift(0) for name in ("x", "y", "p")})
    try:
        return (
            verify(MODEL, claim_of(MODEL, show, *given), Counterexample(origin, 0, ())).verdict == "refuted"
        )
    except Invalid:
        return False


@pytest.mark.parametrize(
    "show",
    [
        "rate(x*sqrt(abs(x)), decay) == 0",
        "rate(abs(x)*sqrt(abs(x)), decay) == 0",
        "rate(where(x == 0, 1, sin(x)/x), decay) == 0",
        "rate(where(x > 0, exp(-1/x), 0), decay) == 0",
        "rate(where(x > 0, x^2*log(x), 0), decay) == 0",
        "grad(next(p, halve), p) == 1/2",
        "grad(max(sqrt(p), 1), p) == 0",
        "grad(where(sqrt(p) > 1, 0, p), p) == 1",
        "grad(p*sqrt(p), p) == 0",
        "grad(sqrt(p) - sqrt(p), p) == 0",
    ],
)
def test_a_derivative_that_exists_is_not_called_undefined(show):
    assert not refuted_at_zero(show)


@pytest.mark.parametrize(
    "derivative",
    [
        "rate(abs(x), decay)",
        "rate(sign(x), decay)",
        "rate(sqrt(abs(x)), decay)",
        "rate(relu(x), decay)",
        "grad(sqrt(p), p)",
        "grad(exp(2*sqrt(p)) + p, p)",
        "grad(next(y, halve), p)",
        "grad(grad(p^(3/2), p), p)",
    ],
)
def test_a_derivative_that_does_not_exist_refutes(derivative):
    assert refuted_at_zero(f"0*({derivative}) == 0")


def test_a_rate_across_a_whole_number_meets_no_given():
    assert not refuted_at_zero("false", "rate(where(integer(x), 1, 0), decay) == 0")


def test_a_claim_of_false_is_never_vacuous():
    with pytest.raises(Invalid):
        verify(MODEL, claim_of(MODEL, "false", "x > 0", "x < 0"), Contradiction(EVIDENT))


@pytest.mark.parametrize("pasted", ["x⁻ⁿ == x - n", "2³⁻¹ == 4", "x²⁺ⁿ == x^2 + n", "x₊₁ == x + 1"])
def test_a_raised_or_lowered_sum_is_not_read_on_the_line(pasted):
    with pytest.raises(InputError, match="raised or lowered"):
        parse_relation(MODEL, pasted)


def test_a_function_at_another_name_is_shown_with_it():
    model = derive.Model(
        symbols={"w[n]": "real", "v[n]": "real", "J": "function of w"}, step={"copy": {"w[i]": "v[i]"}}
    )
    assert model.show("change(J, copy)") == "J(v) - J"


def test_a_function_lists_an_argument_once():
    with pytest.raises(InputError, match="repeats"):
        model_with({"w": "real", "J": "function of w w"})


@pytest.mark.parametrize("key", ["set", "at"])
def test_a_value_that_is_undefined_is_not_read_as_zero(key):
    with pytest.raises(InputError, match="undefined"):
        Context.of(MODEL, Claim("c", **{"fixed" if key == "set" else key: {"x": read_number("1/0")}}))


def test_a_named_condition_after_a_step_can_be_differentiated():
    model = model_with({"a": "real", "b": "real"}, {"ahead": "a > b"}, step_go={"a": "b + 1"})
    assert verdict_of(model, "grad(next(where(ahead, a*b, b), go), b) == 2*b + 1").verdict == "proved"
    assert verdict_of(model, "grad(next(where(ahead, a*b, b), go), b) == 1").verdict == "refuted"


NEAR_MISSES = {
    "a step that leaves its domain": (
        "proved",
        'x = "> 0"\n[step.go]\nx = "x - 1"',
        'under = "go"\ninitially = ["x == 5"]\nshow = "x > -1"',
    ),
    "a value set only at the start": (
        "proved",
        'x = "real"\n[step.go]\nx = "x^2"',
        'under = "go"\nset = { x = 2 }\nshow = "x <= 4"',
    ),
    "a sample that is new at each step": (
        "proved",
        'x = "real"\nu = "{-1, 1}, sample"\n[step.go]\nx = "x + u"',
        'under = "go"\ninitially = ["x == 0", "u == 1"]\nshow = "x >= 0"',
    ),
    "a given that held before the last step": (
        "proved",
        'x = "real"\n[step.go]\nx = "x + 1"',
        'under = "go"\ngiven = ["x <= 3"]\ninitially = ["x == 0"]\nshow = "x <= 3"',
    ),
    "a declared index beside a bound one": (
        "proved",
        '"x[n]" = "real"\nk = "index n"\n[step.go]\n"x[k]" = "0"',
        'show = "sum(next(x[k], go), k) == 0"',
    ),
    "two indices that meet at size 1": (
        "proved",
        '"x[n]" = "> 0"\nk = "index n"',
        'show = "x[k] < sum(x[i], i)"',
    ),
    "samples that fade away": (
        "proved",
        'x = "real"\nu = "(0, 1], sample"\n[step.go]\nx = "(1 - u)*x"',
        'stable = "go"',
    ),
    "a map that jumps": (
        "proved",
        'x = "real"\n[step.go]\nx = "where(x > 1, (x + 1)/2, x/2)"',
        'stable = "go"\nlyapunov = "x^2"',
    ),
    "a V that is not radially unbounded": (
        "proved",
        'x = "real"\ny = "real"\n[define]\nu = "(1 + x^2)^2"\n[flow.go]\nx = "2*y - 6*x/u"\ny = "-2*(x + y)/u"',
        'stable = "go"\nlyapunov = "x^2/(1 + x^2) + y^2"',
    ),
    "an eigenvalue on the axis": ("refuted", 'x = "real"\n[flow.go]\nx = "-x^3"', 'stable = "go"'),
    "a slope at a kink": ("refuted", 'x = "real"\n[step.go]\nx = "-max(2*x, 0)"', 'stable = "go"'),
}


@pytest.mark.parametrize("name", NEAR_MISSES)
def test_a_near_miss_does_not_get_the_wrong_verdict(name):
    wrong, declarations, claim = NEAR_MISSES[name]
    model = model_from_text(
        Source("test.toml", f'[symbols]\n{declarations}\n[[claim]]\nid = "c"\n{claim}'), "test"
    )
    assert decide(model, model.claims[0], 1).verdict not in (wrong, "vacuous")
