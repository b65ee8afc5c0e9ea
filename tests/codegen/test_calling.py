"""What callers meet: types, shapes, errors, and the options of loops."""

import inspect
import tracemalloc

import numpy as np
import pytest

from benchmarks.generated_code.models import network
from derive.generate import Generated, compile_model
from derive.model.load import load_model, parse_expression
from tests.codegen.oracle import SIZED, assert_close, compiled, model_of

BOTH = pytest.mark.parametrize("backend", ["numpy", "numba"])

SMALL = """
[symbols]
"x[n]" = "real"
"W[n,n]" = "real"
a = "real"
k = "index n"
q = "index m"
[define]
"square[i]" = "x[i]^2"
"inverse[i]" = "x[i]^-1"
"hebb[i,j]" = "W[i,j] + x[i]*x[j]"
"slope[i]" = "grad(sum(x[j], j), x[i])"
"nothing[i,j]" = "grad(a, W[i,j])"
"same[i]" = "x[i]"
"positive[i]" = "x[i] > 0"
"mask[i in m, j]" = "where(positive[j], i, 0)"
picked = "mask[q,1]"
second = "x[2] + x[k]"
"ramp(z)" = "where(z > 0, a*z, 0)"
"two(z)" = "2"
"area[i]" = "integral(s*exp(a*s^2), s, 0, x[i])"
[step.twice]
"x[i]" = "W[i,i]"
"W[i,j]" = "W[j,i]"
"""


@pytest.fixture(scope="module")
def small():
    return compiled(SMALL)


def known(name, backend):
    return compile_model(load_model(SIZED / f"{name}.toml"), backend)


def test_integers_are_computed_as_reals(small):
    assert small.square(np.array([200], np.uint8)) == [40000]
    assert small.inverse(np.array([2])) == [0.5]
    assert small.square([10**30]) == pytest.approx([1e60])


def test_constants_have_the_declared_shape(small):
    assert_close(small.slope(x=[5, 6, 7]), np.ones(3))
    assert_close(small.nothing(W=np.eye(2)), np.zeros((2, 2)))
    assert_close(small.two(np.zeros((2, 3))), np.full((2, 3), 2))


def test_a_size_that_no_symbol_has_is_a_parameter(small):
    assert_close(small.mask(x=[1, -1], m=3), [[1, 0], [2, 0], [3, 0]])
    assert small.positive([1, -1]).tolist() == [True, False]


def test_defined_functions_apply_to_any_shape(small):
    assert_close(small.ramp(z=[[1, -1]], a=3), [[3, 0]])
    assert_close(small.ramp(2, 3), 6)


def test_integrals(small):
    x = np.array([0, 0.5, -2])
    assert_close(small.area(x, 0.5), np.expm1(x**2 / 2), 1e-12)
    assert_close(small.area(np.float32(x), 0.5), np.expm1(x**2 / 2), 1e-5, np.float32)


def test_results_share_no_memory(small):
    x, W = np.ones(2), np.arange(4.0).reshape(2, 2)
    new = small.twice(x, W)
    assert not np.shares_memory(small.same(x), x)
    assert not np.shares_memory(new.x, W) and not np.shares_memory(new.W, W)


@pytest.mark.parametrize(
    ("function", "arguments", "message"),
    [
        ("hebb", (np.ones((2, 1)), np.eye(2)), r"x must have shape \(n,\), but has shape \(2, 1\)"),
        ("hebb", (np.ones(1), np.eye(2)), r"W must have shape \(n, n\), but has shape \(2, 2\); n is 1 in x"),
        ("square", ([],), "n must be at least 1"),
        ("square", ([[1], [1, 2]],), "x must be an array whose rows have equal lengths"),
        ("square", (["1"],), "x must hold real numbers"),
        ("square", ([1j],), "x must hold real numbers"),
        ("square", ([None],), "x must hold real numbers"),
        ("area", ([1], [1]), "a must be a single number"),
        ("second", ([1], 0), "n must be a whole number of at least 2"),
        *[("second", ([1, 2], k), "k is an index: .* from 0 to 1") for k in (2, -1, 0.5, np.nan, True)],
        ("picked", ([1], 3, 3), "q is an index: .* from 0 to 2"),
        ("mask", ([1], 0), "m must be a whole number of at least 1"),
    ],
)
def test_errors_name_the_argument(small, function, arguments, message):
    with pytest.raises((ValueError, TypeError), match=message):
        getattr(small, function)(*arguments)


def test_unspecified_functions_may_return_constants():
    module = known("backprop", "numpy")
    arrays = {"x": [1, 2], "d": [0], "U": np.eye(2), "a": [0, 0], "W": [[1], [1]], "b": [0]}
    assert list(inspect.signature(module.delta_hidden).parameters) == [*arrays, "f", "f_prime"]
    assert_close(module.delta_hidden(**arrays, f=lambda z: z, f_prime=lambda z: 1), [-3, -3])
    with pytest.raises(ValueError, match=r"J_w must return shape \(2,\)"):
        known("lyapunov-rule", "numpy").g([1, 2], 0, lambda w, t: w[:, None])


def test_extra_expressions():
    model = model_of(SMALL)
    code = Generated(model, extra={"#1": parse_expression(model, "W[j,i]*x[i]")})
    assert_close(
        code.call("definition", "#1", {"W": [[1, 2], [3, 4]], "x": [1, 10], "a": 0}), [[1, 20], [3, 40]]
    )


@BOTH
def test_until_fixed(backend):
    learn = known("perceptron", backend).learn_loop
    start = {"w": [0.5, 0.75], "theta": 0.625, "x": [[0, 0], [0, 1], [1, 0], [1, 1]], "eta": 0.25}
    done = learn(**start, d=[0, 0, 0, 1], epochs=50, until_fixed=True)
    assert done.converged is True and done._fields == ("w", "theta")
    assert list(start["x"] @ done.w >= done.theta) == [False, False, False, True]
    assert learn(**start, d=[0, 0, 0, 1], epochs=1, until_fixed=True).converged is False
    # On XOR an epoch ends where it began, though its steps move.
    assert learn(**start, d=[0, 1, 1, 0], epochs=50, until_fixed=True).converged is False
    with pytest.raises(ValueError, match="needs a cap"):
        learn(**start, d=[0, 0, 0, 1], until_fixed=True)
    with pytest.raises(ValueError, match="epochs must be a whole number"):
        learn(**start, d=[0, 0, 0, 1], epochs=-1)
    with pytest.raises(ValueError, match="rows is 4 in x"):
        learn(**start, d=[0, 0, 0])
    assert inspect.signature(learn).parameters["epochs"].default == 1


@BOTH
def test_no_rows_and_no_epochs_change_nothing(backend):
    learn = known("nlms", backend).learn_loop
    assert learn([1, 2], [0, 0], np.zeros((0, 2)), 1).w.tolist() == [1, 2]
    assert learn([1, 2], [0, 0], [[1, 1]], 1, epochs=0).w.tolist() == [1, 2]


@BOTH
def test_indices_out_of_range_never_reach_a_loop(backend):
    for k in ([0, 2], [-1, 0]):
        with pytest.raises(ValueError, match="k is an index"):
            known("hopfield", backend).update_loop(np.zeros((2, 2)), [0, 0], [0, 1], k)


@BOTH
def test_new_values_come_from_the_old_ones(backend):
    module = compiled(
        """
        [symbols]
        a = "real"
        b = "real"
        "u[n]" = "real"
        "W[n,n]" = "real"
        "s[n]" = "sample"
        [define]
        "row[i]" = "W[1,i]"
        [step.swap]
        a = "b"
        b = "a + u[1]"
        "W[i,j]" = "W[i,j] + W[j,i] + u[j]"
        "u[i]" = "row[i] + u[1]"
        [step.resample]
        "s[i]" = "s[i] + u[i]"
        """,
        backend,
    )
    state = 1, 2, np.array([3.0, 4]), np.array([[5.0, 6], [7, 8]])
    new = module.swap_loop(*state, epochs=3)
    for _ in range(3):
        a, b, u, W = state
        state = b, a + u[0], W[0] + u[0], W + W.T + u
    assert_close(dict(zip("abuW", state, strict=True)) | {"a": new.a}, new._asdict())
    assert new.a == state[0]
    rows = np.ones((2, 2))
    assert module.resample_loop([1, 2], rows, epochs=2).s.tolist() == [2, 3] and (rows == 1).all()


BATCH_GRADIENTS = {
    "derived": '"G[i,k]" = "grad(sum((sum(x[s,j]*W[j,l], j) - d[s,l])^2, s, l)/2, W[i,k])"',
    "for each sample": '"g[s,i,k]" = "x[s,i]*d[s,k]"\n"G[i,k]" = "sum(g[s,i,k], s)"',
    "with decay": '"G[i,k]" = "sum(x[s,i]*d[s,k] + W[i,k], s)"',
    "masked": '"G[i,k]" = "sum(where(d[s,k] > 0, x[s,i]*d[s,k], x[s,i]), s)"',
    "chain": '"G[i,k]" = "sum(x[s,i]*x[s,j]*W[j,k], s, j)"',
}


@pytest.mark.parametrize("form", BATCH_GRADIENTS)
def test_a_batch_gradient_builds_no_cube(form):
    symbols = '[symbols]\n"x[B,n]" = "real"\n"d[B,p]" = "real"\n"W[n,p]" = "real"\n[define]\n'
    function = compiled(symbols + BATCH_GRADIENTS[form]).G
    square = np.random.default_rng(0).normal(size=(150, 150))
    tracemalloc.start()
    function(**dict.fromkeys(inspect.signature(function).parameters, square))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 8 * square.nbytes


def test_a_step_grows_linearly_with_depth():
    lines = [inspect.getsource(compiled(network(layers)).train).count("\n") for layers in (10, 20, 50)]
    assert (lines[2] - lines[1]) / 30 <= 1.2 * (lines[1] - lines[0]) / 10
