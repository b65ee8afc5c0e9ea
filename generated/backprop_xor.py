"""The full back-propagation algorithm learns XOR

Generated from a model file: change the model, not this code.
"""

from collections import namedtuple
from collections.abc import Callable
from functools import lru_cache
from operator import attrgetter
from typing import Any

import numpy as np
from scipy.special import expit


class _Default(int):
    """A number that the caller did not give."""


_ONCE = _Default(1)


def H(x, U, a):
    """The value of H.

    H[j] = sum(U[i,j]*x[i], i) + a[j]

    Shapes: x (n,), U (n, m), a (m,).
    """
    x, U, a = _inputs("x[n] U[n,m] a[m]", x, U, a)
    return x @ U + a


def f(z):
    """The value of f.

    f(z) = sigmoid(z)
    """
    shape, z = _flattened(z)
    (z,) = _inputs("z[*]", z)
    value = expit(z)
    return value.reshape(shape)[()]


def O(x, U, a):
    """The value of O.

    O[j] = f(H[j])

    Shapes: x (n,), U (n, m), a (m,).
    """
    x, U, a = _inputs("x[n] U[n,m] a[m]", x, U, a)
    H = x @ U + a
    return expit(H)


def I(x, U, a, W, b):
    """The value of I.

    I[k] = sum(W[j,k]*O[j], j) + b[k]

    Shapes: x (n,), U (n, m), a (m,), W (m, p), b (p,).
    """
    x, U, a, W, b = _inputs("x[n] U[n,m] a[m] W[m,p] b[p]", x, U, a, W, b)
    H = x @ U + a
    O = expit(H)
    return O @ W + b


def y(x, U, a, W, b):
    """The value of y.

    y[k] = f(I[k])

    Shapes: x (n,), U (n, m), a (m,), W (m, p), b (p,).
    """
    x, U, a, W, b = _inputs("x[n] U[n,m] a[m] W[m,p] b[p]", x, U, a, W, b)
    H = x @ U + a
    O = expit(H)
    I = O @ W + b
    return expit(I)


def e(x, d, U, a, W, b):
    """The value of e.

    e = sum((d[k] - y[k])^2, k)/2

    Shapes: x (n,), d (p,), U (n, m), a (m,), W (m, p), b (p,).
    """
    x, d, U, a, W, b = _inputs("x[n] d[p] U[n,m] a[m] W[m,p] b[p]", x, d, U, a, W, b)
    H = x @ U + a
    O = expit(H)
    I = O @ W + b
    y = expit(I)
    d_minus_y = d - y
    return (d_minus_y @ d_minus_y) / 2


def delta_out(x, d, U, a, W, b):
    """The value of delta_out.

    delta_out[k] = grad(e, I[k])

    Shapes: x (n,), d (p,), U (n, m), a (m,), W (m, p), b (p,).
    """
    x, d, U, a, W, b = _inputs("x[n] d[p] U[n,m] a[m] W[m,p] b[p]", x, d, U, a, W, b)
    H = x @ U + a
    O = expit(H)
    I = O @ W + b
    y = expit(I)
    return -(d - y) * y * (1 - y)


def delta_hidden(x, d, U, a, W, b):
    """The value of delta_hidden.

    delta_hidden[j] = grad(e, H[j])

    Shapes: x (n,), d (p,), U (n, m), a (m,), W (m, p), b (p,).
    """
    x, d, U, a, W, b = _inputs("x[n] d[p] U[n,m] a[m] W[m,p] b[p]", x, d, U, a, W, b)
    H = x @ U + a
    O = expit(H)
    I = O @ W + b
    y = expit(I)
    delta_out = -(d - y) * y * (1 - y)
    return (W @ delta_out) * O * (1 - O)


Train = namedtuple("Train", "U a W b")


def train(x, d, U, a, W, b, eta):
    """One step of train: the new values. The arguments are not changed.

    U[i,j]: U[i,j] - eta*grad(e, U[i,j])
    a[j]: a[j] - eta*grad(e, a[j])
    W[j,k]: W[j,k] - eta*grad(e, W[j,k])
    b[k]: b[k] - eta*grad(e, b[k])

    Shapes: x (n,), d (p,), U (n, m), a (m,), W (m, p), b (p,).
    """
    x, d, U, a, W, b, eta = _inputs("x[n] d[p] U[n,m] a[m] W[m,p] b[p] eta", x, d, U, a, W, b, eta)
    H = x @ U + a
    O = expit(H)
    I = O @ W + b
    y = expit(I)
    delta_out = -(d - y) * y * (1 - y)
    delta_hidden = (W @ delta_out) * O * (1 - O)
    eta_delta_hidden = eta * delta_hidden
    eta_delta_out = eta * delta_out
    return Train(
        U - np.outer(x, eta_delta_hidden),
        a - eta_delta_hidden,
        W - np.outer(O, eta_delta_out),
        b - eta_delta_out,
    )


class TrainLoop(namedtuple("TrainLoop", "U a W b")):
    converged = False


def train_loop(x, d, U, a, W, b, eta, epochs=_ONCE, until_fixed=False):
    """The state after a step of train for each row of the samples, `epochs` times over.

    Shapes: x (rows, n), d (rows, p), U (n, m), a (m,), W (m, p), b (p,).
    """
    x, d, U, a, W, b, eta = _inputs("x[*,n] d[*,p] U[n,m] a[m] W[m,p] b[p] eta", x, d, U, a, W, b, eta)
    epochs = _epochs(epochs, until_fixed)
    x_rows = x
    d_rows = d
    U = U.copy()
    a = a.copy()
    W = W.copy()
    b = b.copy()
    fixed = False
    for _ in range(epochs):
        fixed = bool(until_fixed)
        start = fixed and _copies(U, a, W, b)
        for x, d in zip(x_rows, d_rows, strict=True):
            H = x @ U + a
            O = expit(H)
            I = O @ W + b
            y = expit(I)
            delta_out = -(d - y) * y * (1 - y)
            delta_hidden = (W @ delta_out) * O * (1 - O)
            eta_delta_hidden = eta * delta_hidden
            eta_delta_out = eta * delta_out
            U -= np.outer(x, eta_delta_hidden)
            a -= eta_delta_hidden
            W -= np.outer(O, eta_delta_out)
            b -= eta_delta_out
            fixed = fixed and _unchanged(start, U, a, W, b)
        if fixed:
            break
    result = TrainLoop(U, a, W, b)
    result.converged = fixed
    return result


Descend = namedtuple("Descend", "U a W b")


def descend(x, d, U, a, W, b):
    """The time derivatives of the flow descend.

    U[i,j]: -grad(e, U[i,j])
    a[j]: -grad(e, a[j])
    W[j,k]: -grad(e, W[j,k])
    b[k]: -grad(e, b[k])

    Shapes: x (n,), d (p,), U (n, m), a (m,), W (m, p), b (p,).
    """
    x, d, U, a, W, b = _inputs("x[n] d[p] U[n,m] a[m] W[m,p] b[p]", x, d, U, a, W, b)
    H = x @ U + a
    O = expit(H)
    I = O @ W + b
    y = expit(I)
    delta_out = -(d - y) * y * (1 - y)
    delta_hidden = (W @ delta_out) * O * (1 - O)
    return Descend(np.outer(-x, delta_hidden), -delta_hidden, np.outer(-O, delta_out), -delta_out)


DescendRk4 = namedtuple("DescendRk4", "U a W b")


def descend_rk4(x, d, U, a, W, b, dt, steps):
    """The state after `steps` classical Runge-Kutta steps of length `dt` along descend.

    Shapes: x (n,), d (p,), U (n, m), a (m,), W (m, p), b (p,).
    """
    x, d, U, a, W, b, dt = _inputs("x[n] d[p] U[n,m] a[m] W[m,p] b[p] dt", x, d, U, a, W, b, dt)
    steps = _count("steps", steps)
    U = U.copy()
    a = a.copy()
    W = W.copy()
    b = b.copy()

    def rates(U, a, W, b):
        H = x @ U + a
        O = expit(H)
        I = O @ W + b
        y = expit(I)
        delta_out = -(d - y) * y * (1 - y)
        delta_hidden = (W @ delta_out) * O * (1 - O)
        return np.outer(-x, delta_hidden), -delta_hidden, np.outer(-O, delta_out), -delta_out

    half, sixth = dt / 2, dt / 6
    for _ in range(steps):
        U_1, a_1, W_1, b_1 = rates(U, a, W, b)
        U_2, a_2, W_2, b_2 = rates(U + half * U_1, a + half * a_1, W + half * W_1, b + half * b_1)
        U_3, a_3, W_3, b_3 = rates(U + half * U_2, a + half * a_2, W + half * W_2, b + half * b_2)
        U_4, a_4, W_4, b_4 = rates(U + dt * U_3, a + dt * a_3, W + dt * W_3, b + dt * b_3)
        U += sixth * (U_1 + 2 * (U_2 + U_3) + U_4)
        a += sixth * (a_1 + 2 * (a_2 + a_3) + a_4)
        W += sixth * (W_1 + 2 * (W_2 + W_3) + W_4)
        b += sixth * (b_1 + 2 * (b_2 + b_3) + b_4)
    return DescendRk4(U, a, W, b)


_FORM = attrgetter("shape", "dtype")


def _inputs(signature: str, *values: Any) -> list[Any]:
    """The values, checked against the signature: float32 if the given arrays are, and float64 otherwise."""
    try:
        arrays = list(map(np.asarray, values))
    except ValueError:
        for entry, value in zip(signature.split(), values, strict=True):
            _as_array(entry.split("[")[0], value)
        raise
    for place, convert in _conversions(signature, *map(_FORM, arrays)):
        arrays[place] = convert(arrays[place])
    return arrays


def _as_array(name: str, value: Any) -> Any:
    try:
        return np.asarray(value)
    except ValueError:
        raise ValueError(f"{name} must be an array whose rows have equal lengths") from None


@lru_cache(maxsize=256)
def _conversions(signature: str, *forms: Any) -> list[Any]:
    """Checks shapes and types once for each combination. An entry is `x[n,m]`, or `k<n` for an index."""
    floats = [(bool(shape), dtype.itemsize) for shape, dtype in forms if dtype.kind == "f"]
    widest = max([size for is_array, size in floats if is_array] or [min(floats, default=(0, 8))[1]])
    real = np.float32 if widest == 4 else np.float64
    sizes: dict[str, tuple[int, str]] = {}
    indices, conversions = [], []
    for place, (entry, (shape, dtype)) in enumerate(zip(signature.split(), forms, strict=True)):
        entry, _, limit = entry.partition("<")
        name, _, inside = entry.rstrip("]").partition("[")
        axes = inside.split(",") if inside else []
        wanted = f"have shape ({', '.join(axes)}{',' * (len(axes) == 1)})" if axes else "be a single number"
        problem = f"{name} must {wanted.replace('*', 'rows')}, but has shape {shape}"
        if len(shape) != len(axes):
            raise ValueError(problem)
        for axis, size in zip(axes, shape, strict=True):
            known, source = sizes.setdefault(axis, (int(axis) if axis.isdecimal() else size, name))
            if size != known:
                reason = "" if axis.isdecimal() else f"; {axis.replace('*', 'rows')} is {known} in {source}"
                raise ValueError(problem + reason)
            if size == 0 and axis != "*":
                raise ValueError(f"{problem}; {axis} must be at least 1")
        if dtype.kind not in "biufO":
            raise TypeError(f"{name} must hold real numbers, not {dtype.name}")
        if limit:
            indices.append((place, name, limit))
        elif dtype != real or not shape:
            conversions.append((place, _to_reals(name, real, dtype, shape)))
    for place, name, limit in indices:
        size = int(limit) if limit.isdecimal() else sizes[limit][0] if limit in sizes else 2**63
        conversions.append((place, _to_index(name, size)))
    return conversions


def _to_reals(name: str, real: Any, dtype: Any, shape: Any) -> Callable[[Any], Any]:
    def from_objects(array: Any) -> Any:
        try:
            return np.array([float(entry) for entry in array.flat], real).reshape(shape)[()]
        except (TypeError, ValueError):
            raise TypeError(f"{name} must hold real numbers") from None

    return from_objects if dtype.kind == "O" else (lambda array: array[()]) if dtype == real else real


def _to_index(name: str, size: int) -> Callable[[Any], Any]:
    def convert(array: Any) -> Any:
        if array.dtype.kind in "iu" or (
            array.dtype.kind == "f" and np.all((array == np.floor(array)) & (abs(array) < size))
        ):
            # Read as unsigned, a negative number is too large.
            positions = array.astype(np.intp, copy=False)
            if positions.view(np.uintp).max(initial=0) < size if array.ndim else 0 <= int(array) < size:
                return positions if array.ndim else int(array)
        raise ValueError(f"{name} is an index: it must be a whole number from 0 to {size - 1}")

    return convert


def _count(name: str, value: Any, least: int = 0) -> int:
    if not isinstance(value, int | np.integer) or value < least:
        raise ValueError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def _epochs(epochs: Any, until_fixed: bool) -> int:
    if until_fixed and epochs is _ONCE:
        raise ValueError("until_fixed needs a cap: give epochs as well")
    return _count("epochs", epochs)


def _copies(*values: Any) -> list[Any]:
    return [np.array(value) for value in values]


def _unchanged(copies: Any, *values: Any) -> bool:
    return all((old == new).all() for old, new in zip(copies, values, strict=True))


def _flattened(*values: Any) -> list[Any]:
    """The common shape of the values, then each as a vector."""
    arrays = np.broadcast_arrays(*values)
    return [arrays[0].shape, *[array.ravel() for array in arrays]]
