"""Values that plain floating point gets wrong, with warnings as errors."""

import numpy as np
import pytest

from tests.codegen.oracle import assert_close, compiled

pytestmark = pytest.mark.filterwarnings("error")

SCALAR = [
    ("grad(1/(1 + exp(-a)), a)", -800, 0),
    ("grad(1/(1 + exp(-a)), a)", 800, 0),
    ("grad(grad(1/(1 + exp(-a)), a), a)", -800, 0),
    ("grad(exp(a)/(1 + exp(a)), a)", 800, 0),
    ("exp(a)/(exp(a) + 1)", 800, 1),
    ("2/(1 + exp(-2*a)) - 1", -800, -1),
    ("3/(2 + 5*exp(-a))", -800, 0),
    ("grad(3/(2 + 5*exp(-a)), a)", -800, 0),
    ("(1 - exp(-a))/(1 + exp(-a))", -800, -1),
    ("log(1 + exp(a))", 800, 800),
    ("log(1 + exp(a))", -50, np.exp(-50)),
    ("grad(log(1 + exp(a)), a)", 800, 1),
    ("softplus(a)", 800, 800),
    ("log(sigmoid(a))", -800, -800),
    ("log(1 - sigmoid(a))", 800, -800),
    ("log(1 - 1/(1 + exp(-a)))", 800, -800),
    ("grad(log(1/(1 + exp(-a))), a)", -800, 1),
    ("log(exp(a) + exp(2*a))", 800, 1600),
    ("exp(a)/(exp(a) + exp(a - 1) + 1)", 800, 1 / (1 + np.exp(-1))),
    ("(exp(a) - exp(-a))/(exp(a) + exp(-a))", 800, 1),
    ("log(cosh(a))", -800, 800 - np.log(2)),
    ("grad(log(cosh(a)), a)", -800, -1),
    ("1/cosh(a)^2", 800, 0),
    ("exp(a)*exp(-a)", 800, 1),
    ("log(1 + a)", 1e-20, 1e-20),
    ("exp(a) - 1", 1e-20, 1e-20),
    ("grad(sqrt(max(0, a)), a)", -1, 0),
    ("grad(sqrt(relu(a)), a)", -1, 0),
    ("where(a == 0, 0, 1/a)", 0, 0),
    ("where(a > 0, a*log(a), 0)", 0, 0),
    ("where(a > 0, a, exp(a) - 1)", 800, 800),
    ("where(a > 0 and log(a) > 1, 1, 2)", -1, 2),
]


@pytest.mark.parametrize(("formula", "a", "expected"), SCALAR)
def test_extreme_arguments(formula, a, expected):
    entry = formula.replace("(a)", "(x[i])").replace(" a", " x[i]").replace("-a", "-x[i]")
    entry = (
        entry.replace("(a ", "(x[i] ").replace("*a", "*x[i]").replace("/a", "/x[i]").replace("x[i]nd", "and")
    )
    module = compiled(
        f'[symbols]\na = "real"\n"x[n]" = "real"\n[define]\ns = "{formula}"\n"v[i]" = "{entry}"'
    )
    assert module.s(a) == pytest.approx(expected, rel=1e-12, abs=1e-300)
    assert module.v([a, a]) == pytest.approx([expected] * 2, rel=1e-12, abs=1e-300)


SOFTMAX = {
    "direct": '"y[k]" = "exp(z[k])/sum(exp(z[j]), j)"',
    "named sum": 'S = "sum(exp(z[j]), j)"\n"y[k]" = "exp(z[k])/S"',
    "named exponentials": '"u[k]" = "exp(z[k])"\nS = "sum(u[j], j)"\n"y[k]" = "u[k]/S"',
    "inverse": 'r = "1/sum(exp(z[j]), j)"\n"y[k]" = "r*exp(z[k])"',
    "temperature": '"y[k]" = "exp(2*z[k]/2)/sum(exp(2*z[j]/2), j)"',
}


@pytest.mark.parametrize("form", SOFTMAX)
@pytest.mark.parametrize("z", [[1000, 1001, 999], [1000, 0, -1000], [-1000, -1001, -999]])
def test_softmax_and_its_losses(form, z):
    module = compiled(f"""
        [symbols]
        "z[p]" = "real"
        "d[p]" = "real"
        [define]
        {SOFTMAX[form]}
        L = "-sum(d[k]*log(y[k]), k)"
        "g[k]" = "grad(L, z[k])"
        "q[k]" = "grad(sum((y[j] - d[j])^2, j)/2, z[k])"
        "J[j,k]" = "grad(y[j], z[k])"
        total = "log(sum(exp(z[j]), j))"
    """)
    z, d = np.array(z, float), np.array([0.25, 0.25, 0.5])
    total = z.max() + np.log(np.exp(z - z.max()).sum())
    y = np.exp(z - total)
    jacobian = np.diag(y) - np.outer(y, y)
    assert_close(module.y(z), y)
    assert_close(module.total(z), total)
    assert_close(module.L(z, d), -d @ (z - total))
    assert_close(module.g(z, d), y - d)
    assert_close(module.J(z), jacobian)
    assert_close(module.q(z, d), jacobian @ (y - d))


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("logistic", ["sigmoid(net)", "1/(1 + exp(-net))"])
def test_saturated_cross_entropy_still_learns(backend, logistic):
    module = compiled(
        f"""
        [symbols]
        "w[n]" = "real"
        "x[n]" = "sample"
        d = "sample"
        [define]
        net = "sum(w[i]*x[i], i)"
        y = "{logistic}"
        L = "-d*log(y) - (1 - d)*log(1 - y)"
        [step.learn]
        "w[i]" = "w[i] - grad(L, w[i])"
        """,
        backend,
    )
    assert module.L([900], [1], 0) == 900
    assert module.learn_loop([900], [[1], [-1], [1]], [0, 1, 1]).w == [898]


def test_entries_with_no_weight_do_not_set_the_scale():
    module = compiled("""
        [symbols]
        "k[n]" = "real"
        "x[n]" = "real"
        [define]
        total = "log(sum(k[i]*exp(x[i]), i))"
        "y[i]" = "k[i]*exp(x[i])/sum(k[j]*exp(x[j]), j)"
    """)
    for level in (-100, -1000, 1000):
        assert_close(module.total([0, 1, 1], [level + 800, level, level]), level + np.log(2))
        assert_close(module.y([0, 1, 1], [level + 800, level, level]), [0, 0.5, 0.5])


def test_wide_integrals_and_badly_scaled_matrices():
    module = compiled("""
        [symbols]
        a = "real"
        "A[n,n]" = "real"
        [define]
        bump = "integral(exp(-s^2), s, -a, 2*a)"
        tail = "integral(exp(-s), s, 0, a)"
        regular = "invertible(A)"
    """)
    assert_close(module.bump(1000), np.sqrt(np.pi))
    assert_close(module.tail(1e6), 1)
    assert module.regular(np.diag([1e9, 1e-9])) and not module.regular([[1e9, 1], [1, 1e-9]])


def test_a_definition_is_only_needed_in_the_branch_taken():
    module = compiled("""
        [symbols]
        "x[n]" = "real"
        "A[n,n]" = "real"
        [define]
        "r[i]" = "1/x[i]"
        s = "sum(where(x[i] == 0, 0, r[i]), i)"
        "y[i]" = "solve(A, x)[i]"
        "safe[i]" = "where(invertible(A), y[i], 0)"
        spread = "where(n > 1, sum(x[i], i)/(n - 1) + 1/(n - 1), 0)"
    """)
    assert module.s([0, 2]) == 0.5
    assert list(module.safe([1, 2], np.ones((2, 2)))) == [0, 0]
    assert list(module.safe([1, 2], 2 * np.eye(2))) == [0.5, 1]
    assert module.spread([3]) == 0


def test_compiled_activations_are_accurate_over_the_whole_range():
    from scipy.special import expit

    functions = {"exp": np.exp, "sigmoid": expit, "tanh": np.tanh, "softplus": lambda z: np.logaddexp(0, z)}
    lines = ['[symbols]\n"x[n]" = "sample"', *(f'"{name}_x[n]" = "real"' for name in functions), "[step.go]"]
    module = compiled("\n".join(lines + [f'"{name}_x[i]" = "{name}(x[i])"' for name in functions]), "numba")
    sizes = np.concatenate(
        [np.geomspace(1e-300, 1, 500), np.linspace(0, 40, 2001), np.linspace(40, 800, 2001)]
    )
    x = np.concatenate([sizes, -sizes, [1e308, -1e308, np.inf, -np.inf, np.nan]])
    for found, function in zip(module.go_loop(x[None], x, x, x, x), functions.values(), strict=True):
        with np.errstate(all="ignore"):
            expected = function(x)
            # The error allowed is that of a few roundings, one of them in the argument.
            close = np.abs(found - expected) <= (6e-16 + 4e-17 * np.abs(x)) * np.abs(expected) + 1e-307
        assert np.all(close | (found == expected) | (np.isnan(found) & np.isnan(expected))), function
