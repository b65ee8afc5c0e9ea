"""Each optimisation of compiled loops, at sizes where it applies and where it must not, against numpy."""

import re
import runpy

import numpy as np
import pytest

from benchmarks.generated_code.models import HOPFIELD, network
from codegen.runtime.lanes import _WIDE
from codegen.runtime.products import _looks_symmetric
from derive.generate import Generated, source
from tests.codegen.oracle import Trial, assert_close, model_of

RULES = """
[symbols]
"W[m,n]" = "real"
"M[m,n]" = "real"
"S[m,n]" = "> 0"
"P[n,n]" = "positive definite"
"w[n]" = "real"
"x[n]" = "sample"
"d[m]" = "sample"
t = "{-1, 1}, sample"
[define]
"z[k]" = "sum(W[k,i]*x[i], i)"
"y[k]" = "exp(z[k])/sum(exp(z[j]), j)"
"g[k,i]" = "grad(-sum(d[j]*log(y[j]), j), W[k,i])"
"Px[i]" = "sum(P[i,j]*x[j], j)"
"pull[i]" = "grad(max(0, 1 - t*sum(w[j]*x[j], j)), w[i])"
"wrong[k]" = "(z[k] > 0 and d[k] < 0) or not z[k] > -1"
[step.adaptive]
"M[k,i]" = "0.9*M[k,i] + g[k,i]"
"S[k,i]" = "S[k,i] + g[k,i]^2"
"W[k,i]" = "W[k,i] - 0.01*M[k,i]/sqrt(S[k,i])"
[step.taught]
"W[k,i]" = "W[k,i] + where(wrong[k], d[k], sign(z[k]))*x[i]/n"
[step.others]
"w[i]" = "w[i] - pull[i]/8"
"P[i,j]" = "P[i,j] - Px[i]*Px[j]/(1 + sum(x[l]*Px[l], l))"
"""


def compare(text, step, all_sizes, rows, single=False, **options):
    model, rng = model_of(text), np.random.default_rng(0)
    plain, fast = Generated(model), Generated(model, "numba")
    for sizes in all_sizes:
        trial = Trial(fast, model, sizes, rng)
        given = trial.samples(step, rows) | ({"eta": 0.01} if "eta" in model.symbols else {})
        expected = trial.call("loop", step, given, plain, **options)
        if single:
            assert_close(trial.call("loop", step, trial.single(given), **options), expected, 1e-4, np.float32)
        else:
            found = trial.call("loop", step, given, **options)
            assert_close(found, expected)
    return expected if single else found


def layers(*all_sizes, **more):
    return [{f"n{layer}": size for layer, size in enumerate(sizes)} | more for sizes in all_sizes]


@pytest.mark.parametrize("inputs_first", [True, False])
def test_carried_and_delayed_updates(inputs_first):
    text = network(2, "tanh" if inputs_first else "sigmoid", inputs_first)
    assert "_look_ahead(panel" in source(model_of(text), "numba", ["train_loop"])
    sizes = layers((1, 1, 1), (2, 4, 1), (8, 16, 8), (13, 7, 2), (5, 33, 1), (261, 33, 3), (96, 104, 1))
    compare(text, "train", sizes, 70, epochs=2)


def test_float32_stays_float32():
    compare(network(2), "train", layers((2, 4, 1), (13, 7, 2), (261, 33, 3)), 40, single=True)


def test_mini_batches():
    sizes = [
        *layers((1, 1, 1), (3, 9, 2), B=1),
        *layers((17, 5, 24), (131, 18, 3), B=7),
        *layers((4, 8, 9), B=130),
    ]
    compare(network(2, "relu", batch=True), "train", sizes, 3)


@pytest.mark.parametrize("step", ["adaptive", "taught", "others"])
def test_other_rules(step):
    found = compare(RULES, step, [{"n": 1, "m": 1}, {"n": 8, "m": 3}, {"n": 19, "m": 10}], 20)
    if step == "others":
        assert np.array_equal(found["P"], found["P"].T)


def test_constants_may_need_what_a_kernel_cannot_do():
    text = """
        [symbols]
        "A[n,n]" = "positive definite"
        "b[n]" = "real"
        "w[n]" = "real"
        f = "function"
        [step.go]
        "w[i]" = "w[i]/2 + solve(A, b)[i] + integral(f(sum(A[i,j]*sin(s*b[j]), j)), s, 0, 1)*w[1]"
    """
    assert "def _go_loop_kernel" in source(model_of(text), "numba")
    compare(text, "go", [{"n": 1}, {"n": 3}], 0, epochs=3)


def test_a_carried_update_is_seen_by_until_fixed():
    rule = '"W[k,i]" = "W[k,i] + (d[k] - where(z[k] > 0, 1, 0))*x[i]"'
    model = model_of(f"{RULES}[step.units]\n{rule}")
    x = np.array([[1, 0, 0], [1, 0, 1], [1, 1, 0], [1, 1, 1]])
    given = {"W": np.zeros((2, 3)), "x": x, "d": [[0, 0], [0, 1], [0, 1], [1, 1]]}
    codes = [Generated(model, backend) for backend in ("numpy", "numba")]
    outcomes = set()
    for epochs in range(1, 12):
        plain, fast = (code.call("loop", "units", given, epochs=epochs, until_fixed=True) for code in codes)
        assert np.array_equal(plain.W, fast.W) and plain.converged == fast.converged
        outcomes.add(fast.converged)
    assert outcomes == {False, True}


FIELDS = {
    "symmetric": HOPFIELD,
    "any matrix, by columns": HOPFIELD.replace("symmetric, ", "").replace("w[i,j]*", "w[j,i]*"),
    "noisy": HOPFIELD.replace("symmetric, ", "")
    .replace("[define]", 'u = "(0, 1), sample"\n[define]')
    .replace("where(h[k] > 0, 1, where(h[k] < 0, -1, v[k]))", "where(u < sigmoid(2*h[k]), 1, 0)"),
}


@pytest.mark.parametrize("form", FIELDS)
def test_kept_fields_decide_as_the_plain_loop_does(form):
    assert "_start_field(field" in source(model_of(FIELDS[form]), "numba", ["train_loop"])
    for rows in (5, 800):
        compare(FIELDS[form], "train", [{"n": n} for n in (1, 2, 7, 12, 16, 43)], rows)


def test_a_field_is_not_kept_when_its_value_is_used():
    text = HOPFIELD.replace("where(h[k] > 0, 1,", "where(h[k] > 0, h[k],")
    assert "_start_field" not in source(model_of(text), "numba")


def test_a_kept_field_does_not_drift_across_its_threshold():
    # Unit 0 feels 1e17 v[1] + v[2]. Switching unit 1 on and off again would erase v[2] from a running sum.
    text = HOPFIELD.replace("{-1, 1}", "{0, 1}").replace("< 0, -1", "< 0, 0").replace("symmetric, ", "")
    w = np.zeros((4, 4))
    w[0, 1:3], w[1, 3] = (1e17, 1), 1
    given = {"w": w, "theta": [0.5, 0.5, -1, 1], "v": [0, 0, 1, 1], "k": [1, 3, 1, 0] + [2] * 100}
    assert Generated(model_of(text), "numba").call("loop", "train", given).v.tolist() == [1, 0, 1, 0]


def test_a_matrix_that_breaks_its_declared_symmetry_is_used_as_given():
    rng = np.random.default_rng(0)
    given = {
        "w": rng.normal(size=(30, 30)),
        "theta": np.zeros(30),
        "v": np.ones(30),
        "k": rng.integers(30, size=900),
    }
    plain, fast = (
        Generated(model_of(HOPFIELD), each).call("loop", "train", given) for each in ("numpy", "numba")
    )
    assert np.array_equal(plain.v, fast.v)


def test_the_tiles_of_the_other_kind_of_processor_give_the_same_result(tmp_path):
    model, rng = model_of(network(2)), np.random.default_rng(0)
    text, count = re.subn(r"(?s)\n_WIDE = .*?\n\n", f"\n_WIDE = {not _WIDE}\n\n", source(model, "numba"))
    (tmp_path / "other.py").write_text(text, "utf-8")
    other = runpy.run_path(str(tmp_path / "other.py"))["train_loop"]
    assert count == 1
    for inputs, hidden in ((5, 11), (203, 43)):
        shapes = {
            "W1": (inputs, hidden),
            "b1": hidden,
            "W2": (hidden, 3),
            "b2": 3,
            "x": (37, inputs),
            "d": (37, 3),
        }
        given = {name: rng.normal(size=shape) / 4 for name, shape in shapes.items()} | {"eta": 0.1}
        for found, expected in zip(other(**given), Generated(model).module.train_loop(**given), strict=True):
            np.testing.assert_allclose(found, expected, atol=1e-10)


@pytest.mark.parametrize("size", [1, 2, 8, 9, 23])
def test_any_one_entry_out_of_symmetry_is_seen(size):
    half = np.random.default_rng(size).normal(size=(size, size))
    assert _looks_symmetric(half + half.T)
    for i, j in np.ndindex(size, size):
        matrix = half + half.T
        matrix[i, j] += 1
        assert _looks_symmetric(matrix) == (i == j)


def test_a_constant_matrix_is_used_either_way_round_and_entry_by_entry():
    text = """
    [symbols]
    "A[m,n]" = "real"
    "u[m]" = "real"
    "v[n]" = "real"
    "x[n]" = "sample"
    [step.go]
    "u[i]" = "tanh(sum(A[i,j]*v[j], j)) + sum(tanh(A[i,j]*x[j]), j)/n"
    "v[j]" = "tanh(sum(A[i,j]*u[i], i)) + x[j]"
    """
    sizes = [{"m": m, "n": n} for m, n in ((1, 1), (3, 17), (16, 8), (21, 5))]
    compare(text, "go", sizes, 5)
    compare(text, "go", sizes[1:2], 2, single=True)
