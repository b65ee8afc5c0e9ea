import math
from decimal import Decimal, localcontext
from fractions import Fraction

import pytest

SCALAR = '[symbols]\nx = "real"\n'


@pytest.mark.parametrize(
    ("key", "printed", "verdict"),
    [
        ("0.1 + 0.2 - 0.3", "0", "match"),
        ("2/3", "0.67", "match"),
        ("2/3", "0.670", "mismatch"),
        ("2/3", '"0.670"', "mismatch"),
        ("2/3", '"0.667"', "match"),
        ("2/3", "0.66", "rounding"),
        ("2/3", "0.65", "mismatch"),
        ("2/3", "0.68", "mismatch"),
        ("-2/3", "-0.66", "rounding"),
        ("-2/3", '"−0.67"', "match"),
        ("-2/3", "0.67", "mismatch"),
        ("2/3", '"2/3"', "match"),
        ("2/3", '"667/1000"', "mismatch"),
        ("0.999", "1", "mismatch"),
        ("1.001", '"1"', "mismatch"),
        ("0.999", "1.00", "match"),
        ("0.125", "0.12", "match"),
        ("0.125", "0.13", "match"),
        ("0.13", "0.12", "mismatch"),
        ("-0.008", "0.00", "rounding"),
        ("exp(-20)", "2.06e-9", "match"),
        ("exp(-20)", "2.07e-9", "mismatch"),
        ("pi", "3.1415926535897932384626433832795028841971693993751", "match"),
        ("pi", "3.1415926535897932384626433832795028841971693993753", "mismatch"),
        ("sqrt(x + 3)", "2", "match"),
        ("sin(pi)", "0.000", "match"),
        ("sin(pi)", "0", "unknown"),
        ("where(sin(pi) > 0, 1, 0)", "0", "unknown"),
        ("1/(x - 1)", "0", "mismatch"),
        ("where(x == 1, 0, 1/(x - 1))", "0", "match"),
        ("x > 0", "true", "match"),
        ("x > 1", "true", "mismatch"),
        ("exp(1000*x)", "1.97e434", "match"),
        ("(x + 10^17) - 10^17", "1", "match"),
        ("integral(exp(-s^2), s, 0, x)", "0.7468", "match"),
    ],
)
def test_verdict_at_the_precision_printed(replay, key, printed, verdict):
    result = replay(f'set = {{ x = 1 }}\nexpect = {{ "{key}" = {printed} }}', SCALAR)
    assert result.values[0].verdict == verdict
    assert result.status == {"mismatch": "failed", "unknown": "unknown"}.get(verdict, "ok")


CHAIN = SCALAR + '[define]\na = "x/3"\nb = "100*a"\nc = "b + 1"\n[step.grow]\nx = "10*x/3"\n'


@pytest.mark.parametrize(
    ("expect", "verdicts"),
    [
        ("a = 0.33, b = 33.00", ["match", "rounding"]),
        ("b = 33.00, a = 0.33", ["rounding", "match"]),
        ("b = 33.00", ["rounding"]),
        ("b = 33.000", ["mismatch"]),
        ("a = 0.33, b = 33.10", ["match", "mismatch"]),
        ("a = 0.43, b = 43.00", ["mismatch", "mismatch"]),
    ],
)
def test_rounding_is_what_earlier_values_give(replay, expect, verdicts):
    result = replay(f"set = {{ x = 1 }}\nexpect = {{ {expect} }}", CHAIN)
    assert [value.verdict for value in result.values] == verdicts


def test_a_state_rounded_at_each_step(replay):
    x = 1
    for _ in range(6):
        x = round(10 * x / 3, 2)
    stage = 'set = {{ x = 1 }}\napply = "grow"\ntimes = 6\nexpect = {{ x = {:.2f} }}'
    assert replay(stage.format(x), CHAIN).values[0].verdict == "rounding"
    assert replay(stage.format(x + 0.02), CHAIN).values[0].verdict == "mismatch"


def test_the_first_wrong_value_and_its_followers(replay):
    result = replay("set = { x = 1 }\nexpect = { c = 44.00, b = 43.00, a = 0.43, x = 7 }", CHAIN)
    assert [(v.name, v.is_first_wrong, v.follows_from) for v in result.values] == [
        ("c", False, "a in stage 1"),
        ("b", False, "a in stage 1"),
        ("a", True, ""),
        ("x", False, ""),
    ]


def test_a_wrong_state_is_carried_through_later_stages(replay):
    stages = [f'apply = "grow"\nexpect = {{ x = {x} }}' for x in (33, 110, 5)]
    result = replay("set = { x = 9 }\n" + "\n[[example.then]]\n".join(stages), CHAIN)
    assert [value.follows_from for value in result.values] == ["", "x in stage 1", ""]


@pytest.mark.parametrize(
    ("key", "wrong", "after"),
    [
        ("grad(e, w[1])", 7, -0.6),
        ("change(w[1], learn)", 7, 7.1),
        ("next(w[1], learn)", 7, 7),
        ("y - t", 7, -0.6),
    ],
)
def test_a_printed_expression_is_put_into_the_step(replay, key, wrong, after):
    result = replay(
        f"""set = {{ w = [0.1, 0.1], b = 0.1, alpha = 0.1, x = [1, 2], t = 1 }}
        expect = {{ "{key}" = {wrong} }}
        [[example.then]]
        apply = "learn"
        expect = {{ "w[1]" = {after} }}""",
        extends="examples/adaline",
    )
    assert result.values[1].follows_from == f"{key} in stage 1"


@pytest.mark.parametrize(("printed", "status"), [("[1, 3]", "ok"), ("[1, 2]", "failed")])
def test_an_erratum_must_be_wrong_somewhere(replay, printed, status):
    stage = f'set = {{ w = [1, 2] }}\nexpect = {{ w = {printed} }}\nerrata = ["w"]'
    assert replay(stage, extends="sized/perceptron").status == status


def test_chaos_is_followed_at_rising_precision(replay):
    with localcontext(prec=1000):
        x = Decimal("0.2")
        for _ in range(1500):
            x = Decimal("3.9") * x * (1 - x)
    stage = f'set = {{ x = 0.2 }}\napply = "map"\ntimes = 1500\nexpect = {{ x = {x:.12f} }}'
    result = replay(stage, SCALAR + '[step.map]\nx = "3.9*x*(1 - x)"')
    assert result.status == "ok" and result.values[0].verdict == "match"
    assert [each.kind for each in result.differences] == ["rounding"]


def test_long_fractions_settle_a_late_tie(replay):
    model = SCALAR + 'y = "real"\n[step.both]\nx = "0.7*x + 0.1"\ny = "0.1 + y*0.7"'
    stage = 'set = { x = 1, y = 1 }\napply = "both"\ntimes = 900\nexpect = { "x - y" = 0 }'
    assert replay(stage, model).values[0].verdict == "match"


def test_values_beyond_any_float_do_no_harm(replay):
    stage = 'set = { x = 3 }\napply = "square"\ntimes = 200\nexpect = { x = 1.5 }'
    result = replay(stage, SCALAR + '[step.square]\nx = "x^2"')
    assert result.values[0].verdict == "mismatch" and result.as_json()["values"][0]["computed"] is None
    assert result.values[0].generated == math.inf


def test_an_undefined_step_fails_with_its_place(replay):
    stage = 'set = { x = 20 }\napply = "down"\ntimes = 30\nexpect = { x = -10 }'
    result = replay(stage, SCALAR + '[step.down]\nx = "x - x/x"')
    assert result.status == "failed" and "step 21" in result.failure


def test_long_runs_agree_with_a_naive_loop(replay):
    model = """[symbols]
    "v[n]" = "real"
    k = "index n, sample"
    [define]
    "h[i]" = "sum(where(j != i and not v[j] > 2, tanh(v[j])*j, 0), j) + max(v[i], 0)/n"
    [step.one]
    "v[k]" = "where(v[k] == 0, 1, cos(h[k])/2 + v[k]/abs(v[k])/4 + 2^v[1]/10)"
    """
    v = [0.0, 0.5, -0.3]
    for k in [2, 0, 1] * 20:
        h = sum(math.tanh(v[j]) * (j + 1) for j in range(3) if j != k and v[j] <= 2) + max(v[k], 0) / 3
        v[k] = math.cos(h) / 2 + math.copysign(0.25, v[k]) + 2 ** v[0] / 10 if v[k] else 1
    stage = 'set = { v = [0, 0.5, -0.3] }\napply = "one"\nepochs = 20\ndata = { k = [3, 1, 2] }\n'
    result = replay(stage + f"expect = {{ v = {[round(x, 7) for x in v]} }}", model)
    assert [value.verdict for value in result.values] == ["match"] * 3 and not result.differences


def test_unspecified_functions_are_set_and_changed(replay):
    result = replay(
        f"""set = {{ f = "tanh(z)", x = [1], U = [[0.5]], a = [0] }}
        expect = {{ O = [{math.tanh(0.5):.6f}], "f'(H[1])" = {1 / math.cosh(0.5) ** 2:.6f} }}
        [[example.then]]
        set = {{ f = "z^2" }}
        expect = {{ O = [0.25] }}""",
        extends="sized/backprop",
    )
    assert result.status == "ok"


def test_a_function_of_several_symbols_and_a_rate(replay):
    stage = """set = { J = "sum((w[i] - t)^2, i)/2", w = [1, 2], t = 0, u = 1, v = 1, zeta = 1, eta = 2 }
    expect = { J = 2.5, g = [1, 2], "rate(V, learn)" = -17.5, "solve(A, g)[2]" = 1 }"""
    result = replay(stage, extends="sized/lyapunov-rule")
    assert result.status == "ok" and result.values[3].computed.fraction == Fraction(-35, 2)


def test_data_from_a_file_is_exact_and_samples_keep_the_last_row(replay):
    stage = """set = { w = [0, 0], b = 0, alpha = 0.1 }
    apply = "learn"
    data = "rows.csv"
    expect = { b = "1897/10000", x = ["3/10", 0] }"""
    result = replay(stage, extends="examples/adaline", rows="t;x 1;x 2\n1;0,1;2\n1;0,3;0\n")
    assert result.status == "ok"


def test_a_constant_may_change_by_row_and_a_sample_may_be_assigned(replay):
    model = '[symbols]\nx = "real, sample"\nr = "real"\nold = "real"\n[step.go]\nx = "r*x"\nold = "x"'
    stage = 'set = { x = 1 }\napply = "go"\nepochs = 3\ndata = { r = [2, 3] }\nexpect = { x = 216, old = 72 }'
    result = replay(stage, model)
    assert result.status == "ok" and [value.generated for value in result.values] == [216, 72]
