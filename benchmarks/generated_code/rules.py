"""The rules with their derivatives written out, once for numpy, PyTorch, JAX and SymPy.

A rule takes the state and one sample, and returns the new state.
"""

from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

from benchmarks.generated_code.workloads import Workload

Rule = Callable[..., tuple[Any, ...]]


def network(xp: SimpleNamespace, eta: float, activation: str, inputs_first: bool) -> Rule:
    function = getattr(xp, activation)
    slope = {"sigmoid": lambda y: y * (1 - y), "tanh": lambda y: 1 - y * y, "relu": lambda y: y > 0}[
        activation
    ]

    def step(state: Any, x: Any, d: Any) -> tuple[Any, ...]:
        weights, biases, outputs = state[::2], state[1::2], [x]
        for W, b in zip(weights, biases, strict=True):
            outputs.append(function(outputs[-1] @ (W if inputs_first else W.T) + b))
        delta, new = eta * (d - outputs[-1]) * slope(outputs[-1]), ()
        for W, b, below in zip(weights[::-1], biases[::-1], outputs[-2::-1], strict=True):
            left, right = (below, delta) if inputs_first else (delta, below)
            change, shift = (xp.outer(left, right), delta) if x.ndim == 1 else (left.T @ right, delta.sum(0))
            if below is not x:
                delta = (
                    W @ delta if inputs_first and x.ndim == 1 else delta @ (W.T if inputs_first else W)
                ) * slope(below)
            new = (xp.add(W, change), b + shift, *new)
        return new

    return step


def perceptron(xp: SimpleNamespace, eta: float) -> Rule:
    def step(state: Any, x: Any, d: Any) -> tuple[Any, ...]:
        w, theta = state
        change = eta * (d - xp.choose(w @ x - theta >= 0, 1.0, 0.0))
        return state if xp.eager and change == 0 else (w + change * x, theta - change)

    return step


def lms(xp: SimpleNamespace, eta: float) -> Rule:
    return lambda state, x, d: (state[0] + eta * (d - state[0] @ x) * x,)


def decide(xp: SimpleNamespace, h: Any, old: Any) -> Any:
    return xp.choose(h > 0, 1.0, xp.choose(h < 0, -1.0, old))


def hopfield(xp: SimpleNamespace, w: Any, theta: Any) -> Rule:
    return lambda state, k: (xp.put(state[0], k, decide(xp, w[k] @ state[0] - theta[k], state[0][k])),)


def runge_kutta(rates: Rule, dt: float) -> Rule:
    def step(state: Any) -> tuple[Any, ...]:
        a = rates(*state)
        b = rates(*[y + dt / 2 * k for y, k in zip(state, a, strict=True)])
        c = rates(*[y + dt / 2 * k for y, k in zip(state, b, strict=True)])
        d = rates(*[y + dt * k for y, k in zip(state, c, strict=True)])
        return tuple(
            y + dt / 6 * (p + 2 * (q + r) + s) for y, p, q, r, s in zip(state, a, b, c, d, strict=True)
        )

    return step


def lorenz(xp: SimpleNamespace, dt: float) -> Rule:
    return runge_kutta(lambda x, y, z: (10 * (y - x), x * (28 - z) - y, x * y - 8 * z / 3), dt)


def relaxation(xp: SimpleNamespace, w: Any, bias: Any, dt: float) -> Rule:
    return runge_kutta(lambda u: (w @ xp.tanh(u) - u + bias,), dt)


RULES = {rule.__name__: rule for rule in (network, perceptron, lms, hopfield, lorenz, relaxation)}


def rule_of(work: Workload, xp: SimpleNamespace, constants: dict[str, Any]) -> Rule:
    return RULES[work.rule](xp, **constants, **work.options)  # type: ignore[operator]
