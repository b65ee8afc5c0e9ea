"""The theorems that the kernel takes on trust, written in the model language.

In a row, a, b, c and u are numbers; x, y, z and p are vectors, and A is a matrix, on one axis of size n.
Each must hold for every value, with 1/0, log(0) and sqrt(-1) read as 0. Tests try every row numerically.
"""

from collections.abc import Callable, Mapping
from functools import cache
from typing import NamedTuple

from derive.kernel.context import require
from derive.kernel.elementary import ELEMENTARY
from derive.model.binding import at, names_in, readable, rewrite
from derive.model.claims import read_relation
from derive.model.domain import Domain
from derive.model.elaborate import Scope
from derive.model.expr import Array, Axis, Expr, Ref, size_of
from derive.model.model import Symbol


class Row(NamedTuple):
    reason: str  # as a printed proof gives it
    premise: str
    conclusion: str


RANKS = {"a": 0, "b": 0, "c": 0, "u": 0, "x": 1, "y": 1, "z": 1, "p": 1, "A": 2}


def _form(left: str, right: str) -> str:
    return f"sum({left}[i]*A[i,j]*{right}[j], i, j)"


def _weighted(left: str, right: str) -> str:
    return f"sum(p[i]*{left}[i]*{right}[i], i)"


def _gram(inner: Callable[[str, str], str]) -> str:
    xx, yy, zz, xy, xz, yz = (inner(*pair) for pair in ("xx", "yy", "zz", "xy", "xz", "yz"))
    return f"{xx}*{yy}*{zz} + 2*{xy}*{xz}*{yz} >= {xx}*{yz}^2 + {yy}*{xz}^2 + {zz}*{xy}^2"


_XX, _YY, _XY = _form("x", "x"), _form("y", "y"), _form("x", "y")
_SEMIDEFINITE, _DEFINITE = "positive_semidefinite(A)", "positive_definite(A)"

LEMMAS = {
    "sum-nonnegative": Row("no term is negative", "x[i] >= 0", "sum(x[i], i) >= 0"),
    "sum-positive": Row("every term is positive", "x[i] > 0", "sum(x[i], i) > 0"),
    "sum-zero": Row("every term is 0", "x[i] == 0", "sum(x[i], i) == 0"),
    "term-within-sum": Row("the other terms are not negative", "x[i] >= 0", "x[k] <= sum(x[i], i)"),
    "triangle": Row("the triangle inequality", "true", "abs(sum(x[i], i)) <= sum(abs(x[i]), i)"),
    "triangle-with-offset": Row(
        "the triangle inequality", "true", "abs(c + sum(x[i], i)) <= abs(c) + sum(abs(x[i]), i)"
    ),
    "log-sum": Row(
        "the log-sum inequality (Jensen's, for the logarithm)",
        "p[i] >= 0 and x[i] > 0",
        "sum(p[i]*(log(x[i]) - log(p[i])), i) <= sum(p[i], i)*(log(sum(x[i], i)) - log(sum(p[i], i)))",
    ),
    "log-of-a-term": Row("the other terms are positive", "x[i] > 0", "log(x[k]) <= log(sum(x[i], i))"),
    "cauchy-schwarz": Row("Cauchy–Schwarz", "true", "sum(x[i]*y[i], i)^2 <= sum(x[i]^2, i)*sum(y[i]^2, i)"),
    "weighted-cauchy-schwarz": Row(
        "Cauchy–Schwarz with weights",
        "p[i] >= 0",
        "sum(p[i]*x[i]*y[i], i)^2 <= sum(p[i]*x[i]^2, i)*sum(p[i]*y[i]^2, i)",
    ),
    "semidefinite-form": Row("the matrix is positive semidefinite", _SEMIDEFINITE, f"{_XX} >= 0"),
    "definite-form": Row("the matrix is positive definite", _DEFINITE, f"sum(x[i]^2, i) == 0 or {_XX} > 0"),
    "semidefinite-cauchy-schwarz": Row(
        "Cauchy–Schwarz for a semidefinite form", _SEMIDEFINITE, f"{_XY}^2 <= {_XX}*{_YY}"
    ),
    "gram-determinant": Row("a Gram determinant is not negative", _SEMIDEFINITE, _gram(_form)),
    "weighted-gram-determinant": Row("a Gram determinant is not negative", "p[i] >= 0", _gram(_weighted)),
    "trace-bound": Row(
        "the trace bounds every eigenvalue", _SEMIDEFINITE, f"{_XX} <= sum(A[i,i], i)*sum(x[i]^2, i)"
    ),
    "semidefinite-symmetric": Row("a semidefinite matrix is symmetric", _SEMIDEFINITE, "A[i,j] == A[j,i]"),
    "definite-semidefinite": Row("a definite matrix is semidefinite", _DEFINITE, _SEMIDEFINITE),
    "definite-invertible": Row("a definite matrix is invertible", _DEFINITE, "invertible(A)"),
    "solution": Row(
        "the solution solves its system", "invertible(A)", "sum(A[i,j]*solve(A, x)[j], j) == x[i]"
    ),
    "only-solution": Row(
        "an invertible system has one solution",
        "invertible(A) and sum(A[i,j]*y[j], j) == x[i]",
        "solve(A, x)[i] == y[i]",
    ),
    "symmetric-inverse": Row(
        "the inverse of a symmetric matrix is symmetric",
        "invertible(A) and A[i,j] == A[j,i]",
        "sum(y[i]*solve(A, x)[i], i) == sum(x[i]*solve(A, y)[i], i)",
    ),
    "integer-gap": Row("no integer lies between 0 and 1", "integer(u)", "u <= 0 or u >= 1"),
    **{name: Row(*row) for name, row in ELEMENTARY.items()},
}


@cache
def _parsed(name: str, axis: Axis) -> tuple[Expr, Expr]:
    symbols = {name: Symbol(name, (axis,) * rank) for name, rank in RANKS.items()}
    scope = Scope({**symbols, "n": Symbol("n", (), Domain(integer=True), True)}, {})
    return read_relation(LEMMAS[name].premise, scope), read_relation(LEMMAS[name].conclusion, scope)


def instantiate(name: str, arguments: Mapping[str, Expr]) -> tuple[Expr, Expr]:
    """The premise and the conclusion of a row. A vector or a matrix is given as an Array."""
    axes = {v.axis for argument in arguments.values() if isinstance(argument, Array) for v in argument.vars}
    ranks = {
        key: len(argument.vars) if isinstance(argument, Array) else 0 for key, argument in arguments.items()
    }
    require(
        len(axes) <= 1 and all(axes) and ranks.items() <= RANKS.items(),
        "a lemma has arguments of the wrong shape",
    )
    axis = next(iter(axes), 1)

    def put_in(node: Expr) -> Expr:
        if not isinstance(node, Ref):
            return node
        argument = size_of(axis) if node.name == "n" else arguments[node.name]
        return at(argument, node.subs) if isinstance(argument, Array) else argument

    taken = names_in(*arguments.values())
    premise, conclusion = (rewrite(readable(formula, taken), put_in) for formula in _parsed(name, axis))
    return premise, conclusion
