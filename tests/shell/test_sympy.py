"""SymPy objects in and out of the Python API."""

import random
from fractions import Fraction

import numpy as np
import pytest
import sympy as sp

import derive

a, b, x, y = sp.symbols("a b x y", real=True)
i, j, k = sp.symbols("i j k", integer=True)
n = sp.Symbol("n", integer=True, positive=True)
u, v, w = (sp.IndexedBase(name) for name in "uvw")
p, m = sp.Symbol("p", positive=True), sp.Symbol("m", integer=True)
f = sp.Function("f")


def over(body, *indices):
    return sp.Sum(body, *((index, 0, n - 1) for index in indices or [i]))


@pytest.mark.parametrize(
    ("relation", "given", "verdict"),
    [
        (x**2 + y**2 >= 2 * x * y, [], "proved"),
        (x**2 + y**2 >= 3 * x * y, [], "refuted"),
        (x**2 >= 0, [], "proved"),
        (x**2 < 0, [], "refuted"),
        (x**2 < 0, [x > 1, x < 0], "vacuous"),
        (x * y > 0, [x > 0, "y > 0"], "proved"),
        (x > 0, x > 1, "proved"),
        (p + 1 / p >= 2, [], "proved"),
        (x + 1 / x >= 2, [], "refuted"),
        (m >= 1, [m > 0], "proved"),
        (x >= 1, [x > 0], "refuted"),
        (sp.Eq(0.1 * x, x / 10, evaluate=False), [], "proved"),
        (sp.Eq((0.1 + 0.2) * x, 3 * x / 10, evaluate=False), [], "refuted"),
        (sp.Implies(x > 1, x**2 > 1), [], "proved"),
        (sp.Equivalent(x > 1, x**2 > 1), [], "refuted"),
        (sp.Ge(sp.Piecewise((x, x > 0), (-x, True)), 0, evaluate=False), [], "proved"),
        (sp.Ge(sp.Piecewise((x, x > 0)), 0, evaluate=False), [], "refuted"),
        (sp.Eq(sp.Derivative(f(x) ** 2, x), 2 * f(x) * f(x).diff(x)), [], "proved"),
        (sp.Eq(sp.Derivative(f(x**2), x), f(x**2).diff(x)), [], "proved"),
        (sp.Ge(over(u[i] ** 2), 0, evaluate=False), [], "proved"),
        (sp.Ge(over(u[i] ** 2), u[0] ** 2, evaluate=False), [], "proved"),
        (over(u[i] * v[i]) >= 0, [], "refuted"),
        (over(u[i] * v[i]) >= 0, [u[j] >= 0, v[j] >= 0], "proved"),
        (sp.Sum(u[i] ** 2, (i, 1, n)) >= u[1] ** 2, [], "proved"),
        (sp.Eq(sp.Sum(i * u[i], (i, 0, 1)), u[1]), [], "proved"),
        (sp.Eq(sp.Sum(i * u[i - 1], (i, 1, 2)), u[0] + 2 * u[1]), [], "proved"),
        (sp.Eq(sp.Sum(i * u[i], (i, 0, 1)), u[0] + 2 * u[1]), [], "refuted"),
        (sp.Eq(over(x), n * x), [], "proved"),
        (sp.Eq(sp.Symbol("a") - a, 0), [], "proved"),
        (sp.Eq(sp.Dummy("a") - a, 0), [], "refuted"),
        (sp.Symbol("pi") > 3, [], "refuted"),
        (sp.Eq(sp.Symbol("x_{1}"), sp.Symbol("x_1")), [], "refuted"),
        (sp.Function("exp")(x) > 0, [], "refuted"),
    ],
)
def test_a_claim_in_sympy_means_what_it_means_there(relation, given, verdict):
    assert derive.prove(relation, given).verdict == verdict


@pytest.mark.parametrize(
    ("relation", "message"),
    [
        (x != y, "Ne"),
        (sp.Symbol("p") > p - 1 + x, "two different symbols"),
        (sp.Symbol("e", even=True) > x, "even"),
        (sp.I * x**2 + y, "nothing for"),
        (sp.gamma(x) > 0, "nothing for"),
        (x < sp.Sum(u[i], (i, 0, sp.oo)), "positions"),
        (over(u[i]) >= sp.Sum(u[i], (i, 1, n)), "two ranges"),
        (over(u[i] * u[i + 1]) >= 0, "two ranges"),
        (over(sp.Sum(u[j], (j, 0, i - 1))) >= 0, "whole axis"),
        (over(u[i]) >= u[-1], "before the first"),
        (x + 1, "condition is needed"),
        (object(), "neither"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_what_cannot_be_translated_faithfully_is_refused(relation, message):
    with pytest.raises(derive.InputError, match=message):
        derive.prove(relation)


def test_a_counterexample_goes_back_into_the_relation():
    theta = sp.Symbol(r"\theta")
    relation = theta**2 + x >= theta
    result = derive.prove(relation, [x > 0])
    assert not result
    point = {theta: result.counterexample[r"\theta"], x: result.counterexample["x"]}
    assert point[x] > 0
    assert relation.subs(point) is sp.false


def random_expression(rng, depth):
    if not depth:
        return rng.choice([x, y, -x, sp.Rational(-2, 3), sp.Integer(2), sp.pi, sp.Float(-1.5e-3)])
    left, right = (random_expression(rng, rng.randrange(depth)) for _ in range(2))
    return rng.choice(
        [
            lambda: left + right,
            lambda: left - right,
            lambda: -left * right,
            lambda: left / (1 + right**2),
            lambda: (1 + left**2) ** sp.tanh(y * right + x**5),
            lambda: -(left**3),
            lambda: sp.Max(left, right) * sp.sech(left),
            lambda: 2 * sp.Piecewise((left, sp.Not((x > y) & (y > 0))), (right, True)),
            lambda: sp.Heaviside(x - y) * left,
        ]
    )()


def test_random_expressions_keep_their_value_there_and_back():
    rng, model = random.Random(1), derive.Model(symbols=[x, y])
    for _ in range(40):
        expr, point = random_expression(rng, 4), {x: Fraction(rng.randint(-9, 9), 7), y: Fraction(2, 5)}
        assert float(model.expr(expr).subs(point)) == pytest.approx(float(expr.subs(point))), expr


@pytest.fixture(scope="module")
def lms():
    eta, d, e, loss = sp.Symbol("eta", positive=True), *sp.symbols("d e L")
    return derive.Model(
        name="lms",
        define={e: d - over(w[i] * u[i]), loss: e**2 / 2, v[i]: i * w[i]},
        step={"learn": {w[i]: w[i] - eta * sp.Derivative(loss, w[i])}},
        claim=[{"id": "shrinks", "show": "next(e, learn) == (1 - eta*sum(u[i]^2, i))*e"}],
        example=[
            {
                "id": "one",
                "set": {w: np.array([0.1, 0.2]), u: (1, 2), d: Fraction(1, 3)},
                "expect": {e: "-1/6"},
            }
        ],
    )


def test_a_model_built_in_python_checks_and_compiles(lms):
    assert lms.check().ok
    weights, inputs = np.array([0.5, -1.0, 2.0]), np.array([1.0, 2.0, 3.0])
    new = lms.compile().learn(w=weights, u=inputs, d=1.0, eta=0.1).w
    assert new == pytest.approx(weights + 0.1 * (1 - weights @ inputs) * inputs)
    assert lms.compile().v(w=weights) == pytest.approx(np.arange(3) * weights)
    assert lms.evaluate("grad(L, w[i])", w=weights, u=inputs, d=1.0) == pytest.approx(3.5 * inputs)


def test_its_certificate_carries_its_text(lms, tmp_path):
    lms.build(tmp_path)
    assert [claim.verdict for claim in derive.recheck(tmp_path / "proofs/lms.cert.json")] == ["proved"]
    (tmp_path / "again.toml").write_text(lms.toml)
    assert derive.load(tmp_path / "again.toml").source() == lms.source()


def test_numbers_go_into_an_unfolded_expression(lms):
    names = lms.symbols
    gradient = lms.expr("grad(L, w[1])", unfold=True).subs(names["n"], 2).doit()
    values = {names["d"]: 1, names["w"][0]: 2, names["w"][1]: 3, names["u"][0]: 5, names["u"][1]: 7}
    assert gradient.subs(values) == 150
    assert lms.expr("grad(L, w[1])").has(names["e"])


def test_a_step_of_one_entry_comes_out_as_plain_sympy():
    model = derive.load("tests/cases/sized/hopfield.toml")
    names = model.symbols
    h, k, v = names["h"], names["k"], names["v"]
    assert model.expr("change(E, update)").subs({h[k]: 2, v[k]: 0}) == -2
    change = model.expr("change(E, update)", unfold=True).subs({names["n"]: 2, names["k"]: 0}).doit()
    weights = {names["w"][r, c]: 3 * (r != c) for r in range(2) for c in range(2)}
    assert change.subs({**weights, names["theta"][0]: 1, names["v"][0]: 0, names["v"][1]: 1}) == -2


def test_a_further_claim_about_a_model(lms):
    assert lms.prove("L >= 0")
    assert lms.prove(lms.symbols["L"] > 0).verdict == "refuted"


@pytest.mark.parametrize("container", [tuple, set, frozenset, dict.fromkeys], ids=lambda kind: kind.__name__)
def test_a_string_inside_a_container_is_never_run(container, tmp_path):
    held = container([f"open({str(tmp_path / 'ran')!r}, 'w')"])
    for use in (derive.prove, lambda value: derive.Model(define={"E": value})):
        with pytest.raises(derive.InputError, match="neither"):
            use(held)
    assert not (tmp_path / "ran").exists()
