"""What is timed: a model, its arguments, and which rule the peers must carry out."""

from dataclasses import dataclass, field, replace
from itertools import pairwise
from typing import Any

import numpy as np

from benchmarks.generated_code import models

MAIN, OTHER, BOUND = (
    "The nine sequential rules",
    "Other sizes, activations and layouts",
    "Mini-batches and RK4",
)


@dataclass(frozen=True)
class Workload:
    name: str
    group: str
    rule: str  # network, perceptron, lms, hopfield, lorenz or relaxation
    model: str
    constants: dict[str, Any]
    state: dict[str, Any]
    samples: dict[str, Any]
    steps: int
    options: dict[str, Any] = field(default_factory=dict)

    def first(self, steps: int) -> Workload:
        """A shorter run, for the slow peers."""
        samples = {name: rows[:steps] for name, rows in self.samples.items()}
        return replace(self, samples=samples, steps=min(steps, self.steps))


def network(
    group: str,
    sizes: tuple[int, ...],
    steps: int,
    activation: str = "sigmoid",
    inputs_first: bool = True,
    batch: int = 0,
) -> Workload:
    rng, state, rows = np.random.default_rng(0), {}, (steps, batch) if batch else (steps,)
    for layer, shape in enumerate(pairwise(sizes), 1):
        weights = rng.normal(size=shape) / np.sqrt(shape[0])
        state |= {
            f"W{layer}": weights if inputs_first else weights.T.copy(),
            f"b{layer}": rng.random(shape[1]),
        }
    name = f"back-propagation {'-'.join(map(str, sizes))}" + f", {activation}" * (activation != "sigmoid")
    name += ", W[out,in]" * (not inputs_first) + f", batch {batch}" * bool(batch)
    model = models.network(len(sizes) - 1, activation, inputs_first, bool(batch))
    samples = {"x": rng.random((*rows, sizes[0])), "d": rng.random((*rows, sizes[-1]))}
    options = {"activation": activation, "inputs_first": inputs_first}
    return Workload(
        name, group, "network", model, {"eta": 0.005 / (batch or 1)}, state, samples, steps, options
    )


def linear(group: str, rule: str, features: int, steps: int = 20_000) -> Workload:
    """One label in twenty is wrong, so that the perceptron never stops learning."""
    rng = np.random.default_rng(0)
    x = rng.normal(size=(steps, features))
    d = ((x @ rng.normal(size=features) > 0) ^ (rng.random(steps) < 0.05)).astype(float)
    state = {"w": rng.normal(size=features) / 10} | ({"theta": 0.0} if rule == "perceptron" else {})
    name, model = ("perceptron", models.PERCEPTRON) if rule == "perceptron" else ("LMS", models.LMS)
    return Workload(
        f"{name}, {features} features",
        group,
        rule,
        model,
        {"eta": 0.1 / features},
        state,
        {"x": x, "d": d},
        steps,
    )


def hopfield(group: str, size: int, sweeps: int = 5) -> Workload:
    """Recall of one of size / 20 stored patterns, a fifth of it flipped, in random sweeps."""
    rng = np.random.default_rng(0)
    patterns = rng.choice([-1.0, 1.0], (size // 20, size))
    constants = {"w": patterns.T @ patterns - len(patterns) * np.eye(size), "theta": np.zeros(size)}
    state = {"v": patterns[0] * rng.choice([1, -1], size, p=[0.8, 0.2])}
    order = np.concatenate([rng.permutation(size) for _ in range(sweeps)])
    name = f"Hopfield recall, n = {size}"
    return Workload(name, group, "hopfield", models.HOPFIELD, constants, state, {"k": order}, len(order))


def lorenz() -> Workload:
    state = {"x": 1.0, "y": 1.0, "z": 1.0}
    return Workload("RK4, Lorenz", BOUND, "lorenz", models.LORENZ, {"dt": 1e-4}, state, {}, 50_000)


def relaxation(size: int, steps: int) -> Workload:
    rng = np.random.default_rng(0)
    constants = {"w": rng.normal(size=(size, size)) / size, "bias": rng.normal(size=size), "dt": 1e-3}
    name = f"RK4, recurrent network, n = {size}"
    return Workload(
        name, BOUND, "relaxation", models.RELAXATION, constants, {"u": rng.normal(size=size)}, {}, steps
    )


WORKLOADS = [
    lambda: network(MAIN, (2, 4, 1), 20_000),
    lambda: network(MAIN, (64, 32, 10), 5000),
    lambda: network(MAIN, (784, 128, 10), 1000),
    lambda: linear(MAIN, "perceptron", 20),
    lambda: linear(MAIN, "perceptron", 200),
    lambda: linear(MAIN, "lms", 20),
    lambda: linear(MAIN, "lms", 200),
    lambda: hopfield(MAIN, 100),
    lambda: hopfield(MAIN, 2000),
    lambda: network(OTHER, (2, 4, 1), 20_000, "tanh"),
    lambda: network(OTHER, (10, 20, 3), 10_000, "tanh"),
    lambda: network(OTHER, (30, 50, 1), 5000, "relu"),
    lambda: network(OTHER, (2, 4, 1), 20_000, inputs_first=False),
    lambda: network(OTHER, (64, 32, 10), 5000, inputs_first=False),
    lambda: network(OTHER, (500, 100, 10), 1000, inputs_first=False),
    lambda: network(OTHER, (100, 200, 200, 10), 500),
    lambda: linear(OTHER, "perceptron", 5),
    lambda: linear(OTHER, "lms", 1000, 2000),
    lambda: hopfield(OTHER, 500),
    lambda: network(BOUND, (64, 32, 10), 200, batch=32),
    lambda: network(BOUND, (784, 128, 10), 20, batch=64),
    lorenz,
    lambda: relaxation(20, 5000),
    lambda: relaxation(200, 500),
]
