"""A tape in floating point, and quasi-Newton descent on it from many starts at once."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from derive.prove.budget import Budget
from derive.prove.refute.tape import Program
from derive.prove.refute.unknowns import Unknown

Floats = NDArray[np.float64]  # points have a row for each unknown and a column for each start


def _sigmoid(x: Floats) -> Floats:
    return 1 / (1 + np.exp(-x))


# Each function, and its slope given the argument x and the value y.
_CALLS: dict[str, tuple[Callable[..., Any], Callable[[Any, Any], Any]]] = {
    "pi": (lambda: np.pi, lambda x, y: 0.0),
    "exp": (np.exp, lambda x, y: y),
    "log": (lambda x: np.log(np.where(x > 0, x, 1.0)), lambda x, y: np.where(x > 0, 1 / x, 0.0)),
    "sin": (np.sin, lambda x, y: np.cos(x)),
    "cos": (np.cos, lambda x, y: -np.sin(x)),
    "tan": (np.tan, lambda x, y: 1 + y * y),
    "atan": (np.arctan, lambda x, y: 1 / (1 + x * x)),
    "sinh": (np.sinh, lambda x, y: np.cosh(x)),
    "cosh": (np.cosh, lambda x, y: np.sinh(x)),
    "tanh": (np.tanh, lambda x, y: 1 - y * y),
    "sigmoid": (_sigmoid, lambda x, y: y * (1 - y)),
    "softplus": (lambda x: np.logaddexp(0, x), lambda x, y: _sigmoid(x)),
    "fraction": (lambda x: x - np.round(x), lambda x, y: 1.0),
}
_REDUCTIONS: dict[str, Callable[..., Any]] = {"all": np.all, "any": np.any, "max": np.max}
_TESTS = {
    "<": np.less,
    "<=": np.less_equal,
    ">": np.greater,
    ">=": np.greater_equal,
    "==": np.equal,
    "!=": np.not_equal,
}


def real(value: Any) -> float:
    """A fraction as a float, held within the range of floats."""
    return float(max(-(10**300), min(10**300, value)))


def _power(base: Floats, exponent: float) -> Floats:
    if exponent == 1 or exponent == 2:
        return base if exponent == 1 else base * base
    if exponent.is_integer():
        if exponent > 0:
            return base * _power(base, exponent - 1) if exponent < 9 else base**exponent
        return np.where(base != 0, base**exponent, 0.0)
    return np.where(base > 0, np.abs(base) ** exponent, 0.0)


class Function:
    """The last node of a program."""

    def __init__(self, program: Program) -> None:
        self.program = [(node, kind, args, _in_floats(kind, data)) for node, kind, args, data in program]
        self.root = program[-1][0]

    def forward(self, points: Floats) -> dict[int, Any]:
        at: dict[int, Any] = {}
        for node, kind, args, data in self.program:
            if kind == "product":
                at[node] = at[args[0]] * at[args[1]]
            elif kind == "sum":
                total = np.full(points.shape[1], data[1])
                for weight, arg in zip(data[0], args, strict=True):
                    total += at[arg] if weight == 1 else weight * at[arg]
                at[node] = total
            elif kind == "unknown":
                at[node] = points[data]
            elif kind == "power":
                at[node] = _power(at[args[0]], data)
            elif kind == "call":
                at[node] = _CALLS[data][0](*(at[arg] for arg in args)) + np.zeros(points.shape[1])
            elif kind == "test":
                at[node] = _TESTS[data](at[args[0]], 0)
            elif kind == "where":
                at[node] = np.where(*(at[arg] for arg in args))
            else:
                at[node] = _REDUCTIONS[kind]([at[arg] for arg in args], axis=0)
        return at

    def with_gradient(self, points: Floats) -> tuple[Floats, Floats]:
        at, gradient = self.forward(points), np.zeros_like(points)
        pulls: dict[int, Any] = defaultdict(float, {self.root: 1.0})
        for node, kind, args, data in reversed(self.program):
            if (pull := pulls.pop(node, None)) is None:
                continue
            if kind == "unknown":
                gradient[data] = pull
                continue
            for arg, slope in _slopes(kind, args, data, at, at[node]):
                pulls[arg] = pulls[arg] + pull * slope if arg in pulls else pull * slope
        return at[self.root], gradient


def _in_floats(kind: str, data: Any) -> Any:
    if kind == "sum":
        return [real(weight) for weight in data[0]], real(data[1])
    return real(data) if kind == "power" else data


def _slopes(kind: str, args: tuple[int, ...], data: Any, at: dict[int, Any], value: Any) -> Any:
    if kind == "product":
        return (args[0], at[args[1]]), (args[1], at[args[0]])
    if kind == "sum":
        return zip(args, data[0], strict=True)
    if kind == "power":
        return [(args[0], data * _power(at[args[0]], data - 1))]
    if kind == "call":
        return [(arg, _CALLS[data][1](at[arg], value)) for arg in args]
    if kind == "where":
        return (args[1], 1.0 * at[args[0]]), (args[2], 1.0 - at[args[0]])
    chosen = np.argmax([at[arg] for arg in args], axis=0)
    return [(arg, 1.0 * (chosen == n)) for n, arg in enumerate(args)]


class Chart:
    """Free coordinates for bounded unknowns: a sine between two bounds, and a square beyond one."""

    def __init__(self, unknowns: Sequence[Unknown]) -> None:
        def column(values: list[Any]) -> Any:
            return np.array(values).reshape(-1, 1)

        self.moves = column([u.is_continuous for u in unknowns])
        self.boxed = self.moves & column([u.low is not None and u.high is not None for u in unknowns])
        self.sided = self.moves & column([(u.low is None) != (u.high is None) for u in unknowns])
        self.end = column([real(next((b for b in (u.low, u.high) if b is not None), 0)) for u in unknowns])
        reach = [-1 if u.low is None else 1 if u.high is None else u.high - u.low for u in unknowns]
        self.reach = column([real(length) for length in reach])

    def points(self, free: Floats) -> tuple[Floats, Floats]:
        """The points, and their slopes by the coordinates."""
        inner = np.where(self.boxed, np.sin(free), free)
        slope = 2 * self.reach * inner * np.where(self.boxed, np.cos(free), 1.0)
        bounded = self.boxed | self.sided
        return np.where(bounded, self.end + self.reach * inner * inner, free), np.where(
            bounded, slope, self.moves
        )

    def coordinates(self, points: Floats) -> Floats:
        root = np.sqrt(np.abs((points - self.end) / self.reach))
        return np.where(self.boxed, np.arcsin(np.minimum(root, 1)), np.where(self.sided, root, points))


def descend(
    function: Function,
    chart: Chart,
    starts: Floats,
    rounds: int,
    budget: Budget,
    enough: float,
    held: Any = False,
) -> tuple[Floats, Floats]:
    """BFGS with a weak Wolfe search, which also copes with kinks. Returns the points and the values there.

    Each start is at its own place in its line search, so that a round is one evaluation. It stops early soon
    after a value falls below `enough`. Entries marked in `held` do not move.
    """

    def evaluate(free: Floats) -> tuple[Floats, Floats]:
        points, slopes = chart.points(free.T)
        value, gradient = function.with_gradient(points)
        gradient = np.where(held, 0.0, gradient * slopes).T
        is_finite = np.isfinite(value) & np.isfinite(gradient).all(axis=1)
        return np.where(is_finite, value, np.inf), np.where(is_finite[:, None], gradient, 0.0)

    def dot(a: Floats, b: Floats) -> Floats:
        return np.einsum("ij,ij->i", a, b)

    here = chart.coordinates(starts).T.copy()
    value, gradient = evaluate(here)
    count, size = here.shape
    first_step = (
        0.3
        * np.sqrt(dot(here * chart.moves.T, here) / size + 1e-12)
        / np.sqrt(dot(gradient, gradient) + 1e-300)
    )
    inverse = first_step[:, None, None] * np.eye(size)
    step, short, long = np.ones(count), np.zeros(count), np.full(count, np.inf)
    failures = np.zeros(count)
    while (rounds := rounds - 1) >= 0 and budget.left > 0 and (failures < 25).any():
        direction = -np.einsum("ijk,ik->ij", inverse, gradient)
        move = step[:, None] * direction
        new_value, new_gradient = evaluate(here + move)
        expected = dot(gradient, move)
        falls = new_value < value + 1e-4 * np.minimum(expected, 0)
        flattens = dot(new_gradient, move) >= 0.9 * expected
        accepted = falls & (flattens | (failures > 12))
        change = new_gradient - gradient
        curvature = dot(move, change)
        if (lanes := np.flatnonzero(accepted & (curvature > 1e-300))).size:
            s, y = move[lanes], change[lanes] / curvature[lanes, None]
            image = np.einsum("ijk,ik->ij", inverse[lanes], y)
            half = (0.5 * (dot(image, y) + 1 / curvature[lanes]))[:, None] * s - image
            outer = s[:, :, None] * half[:, None, :]
            inverse[lanes] += outer + outer.transpose(0, 2, 1)
        here[accepted] += move[accepted]
        value[accepted], gradient[accepted] = new_value[accepted], new_gradient[accepted]
        short = np.where(accepted, 0, np.where(falls, step, short))
        long = np.where(accepted, np.inf, np.where(falls, long, step))
        step = np.where(
            accepted, 1, np.where(np.isinf(long), 4 * step, np.where(short > 0, (short + long) / 2, long / 4))
        )
        failures = np.where(accepted, 0, failures + 1)
        if value.min() < enough:
            rounds = min(rounds, 8)
    return chart.points(here.T)[0], value
