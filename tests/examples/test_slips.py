"""Each printed number comes from a plain loop with a slip planted in it."""

import numpy as np
import pytest

START = {
    "x": [0.3, -0.8],
    "d": [0.1, 0.9],
    "U": [[0.5, -0.4], [0.9, 0.2]],
    "a": [0.1, -0.2],
    "W": [[0.7, -0.6], [0.3, 0.8]],
    "b": [0.2, 0.4],
    "eta": 0.6,
}


def trained(slip):
    x, d, U, a, W, b, eta = map(np.array, START.values())
    for _ in range(2):
        hidden = 1 / (1 + np.exp(-(x @ (U.T if slip == "transposed" else U) + a)))
        y = 1 / (1 + np.exp(-(hidden @ W + (0 if slip == "bias" else b))))
        out = (d - y) * (1 if slip == "slope" else y * (1 - y))
        rate = {"sign": -eta, "twice": 2 * eta, "half": eta / 2, "rate": 1}.get(slip, eta)
        new = W + rate * np.outer(hidden, out)
        delta = hidden * (1 - hidden) * ({"early": new, "back": W.T}.get(slip, W) @ out)
        U, a, W, b = U + rate * np.outer(x, delta), a + rate * delta, new, b + rate * out
    return U.T if slip == "printed" else U


@pytest.mark.parametrize(
    ("slip", "words"),
    [
        ("sign", "the step's change has the opposite sign"),
        ("twice", "twice too large"),
        ("half", "lost a factor 2"),
        ("rate", "the factor `eta` was left out"),
        ("early", "`W` was already updated when `delta_hidden` was taken"),
        ("back", "`W` was transposed in `delta_hidden[j]`"),
        ("transposed", "`U` was transposed in `H[j]`"),
        ("printed", "`U` is printed transposed"),
        ("bias", "the term `b[k]` was left out in `I[k]`"),
        ("slope", "the slope `y[k]*(1 - y[k])` was left out"),
    ],
)
def test_a_slip_in_back_propagation_is_named(replay, slip, words):
    values = ", ".join(f"{name} = {value}" for name, value in START.items())
    printed = trained(slip).round(7).tolist()
    stage = f'set = {{ {values} }}\napply = "train"\ntimes = 2\nexpect = {{ U = {printed} }}'
    wrong = [v for v in replay(stage, extends="sized/backprop-sigmoid").values if v.verdict == "mismatch"]
    assert wrong and all(words in value.slip for value in wrong)


def test_the_other_tie_rule(replay):
    stage = """set = { w = [0, 0], theta = 0, eta = 0.5 }
    apply = "learn"
    data = { x = [[1, 1]], d = [1] }
    expect = { w = [0.5, 0.5], theta = -0.5 }"""
    slips = {value.slip for value in replay(stage, extends="sized/perceptron").values}
    assert slips == {"the other tie rule, `net > 0` for `net >= 0`"}


def test_one_variable_updated_before_the_other(replay):
    model = '[symbols]\nx = "real"\nv = "real"\n[step.euler]\nx = "x + v/10"\nv = "v - x/10"'
    result = replay('set = { x = 1, v = 2.3 }\napply = "euler"\nexpect = { x = 1.23, v = 2.177 }', model)
    assert "`x` was already updated" in result.values[1].slip


def test_a_random_number_gets_no_slip(replay):
    values = ", ".join(f"{name} = {value}" for name, value in START.items())
    stage = f'set = {{ {values} }}\napply = "train"\nexpect = {{ e = 0.123456 }}'
    (value,) = replay(stage, extends="sized/backprop-sigmoid").values
    assert (value.verdict, value.slip) == ("mismatch", "")
