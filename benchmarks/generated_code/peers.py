"""Each peer turns a workload into named runs, which take no arguments and return the final state."""

import operator
import warnings
from collections.abc import Callable
from functools import partial
from types import SimpleNamespace
from typing import Any

import numpy as np

from benchmarks.generated_code.rules import decide, rule_of
from benchmarks.generated_code.workloads import Workload

Runs = dict[str, Callable[[], Any]]

MOST_SYMBOLS = 60  # scalar SymPy takes minutes on a few hundred weights


def _put(array: Any, place: Any, value: Any) -> Any:
    array[place] = value
    return array


def _eager(library: Any, **functions: Any) -> SimpleNamespace:
    shared = {"outer": library.outer, "tanh": library.tanh, "add": operator.iadd, "put": _put}
    return SimpleNamespace(eager=True, choose=lambda test, a, b: a if test else b, **shared | functions)


def _loop(work: Workload, step: Any, start: Callable[[], Any], samples: list[Any]) -> Callable[[], Any]:
    def run() -> Any:
        state = start()
        for row in zip(*samples, strict=True) if samples else [()] * work.steps:
            state = step(state, *row)
        return state

    return run


def numpy_runs(work: Workload) -> Runs:
    from scipy.special import expit

    xp = _eager(np, sigmoid=expit, relu=lambda z: np.maximum(z, 0))
    samples = [rows.tolist() if rows.dtype.kind == "i" else rows for rows in work.samples.values()]

    def start() -> list[Any]:
        return [np.array(value)[()] for value in work.state.values()]

    return {"direct numpy": _loop(work, rule_of(work, xp, work.constants), start, samples)}


def torch_runs(work: Workload) -> Runs:
    import torch

    torch.set_num_threads(1)
    torch.set_grad_enabled(False)
    constants = {name: torch.from_numpy(v) if np.ndim(v) else v for name, v in work.constants.items()}
    step = rule_of(work, _eager(torch, sigmoid=torch.sigmoid, relu=torch.relu), constants)

    def start() -> list[Any]:
        return [torch.tensor(value, dtype=torch.float64) for value in work.state.values()]

    return {"PyTorch": _loop(work, step, start, list(map(torch.from_numpy, work.samples.values())))}


def lambdify_runs(work: Workload) -> Runs:
    """The rule on arrays of scalar symbols, with common subexpressions shared."""
    import sympy as sp

    shapes = {name: np.shape(value) for name, value in work.state.items()}
    shapes |= {name: rows.shape[1:] for name, rows in work.samples.items()}
    if sum(map(np.prod, shapes.values())) > MOST_SYMBOLS or work.rule == "relaxation":
        return {}
    symbols = [sp.symarray(name, shape)[()] for name, shape in shapes.items()]
    xp = SimpleNamespace(eager=False, outer=np.outer, add=operator.add, tanh=np.vectorize(sp.tanh))
    xp.sigmoid = np.vectorize(lambda z: 1 / (1 + sp.exp(-z)))
    xp.choose = lambda test, a, b: sp.Piecewise((a, test), (b, True))
    count = len(work.state)
    new = rule_of(work, xp, work.constants)(symbols[:count], *symbols[count:])
    flat = [[entry for array in arrays for entry in np.ravel(array)] for arrays in (symbols[:count], new)]
    step = sp.lambdify([flat[0], *(np.array(each).tolist() for each in symbols[count:])], flat[1], cse=True)
    start = np.concatenate(list(map(np.ravel, work.state.values())))
    return {"lambdify": _loop(work, step, start.tolist, [rows.tolist() for rows in work.samples.values()])}


def sklearn_runs(work: Workload) -> Runs:
    from sklearn import config_context
    from sklearn.linear_model import Perceptron, SGDRegressor

    if work.rule not in ("perceptron", "lms"):
        return {}
    options = {"eta0": work.constants["eta"], "max_iter": 1, "tol": None, "shuffle": False, "penalty": None}

    def run() -> Any:
        data, start = work.samples.values(), work.state["w"].copy()
        with (
            config_context(assume_finite=True, skip_parameter_validation=True),
            warnings.catch_warnings(action="ignore"),
        ):
            if work.rule == "lms":
                return [
                    SGDRegressor(learning_rate="constant", fit_intercept=False, **options)
                    .fit(*data, start)
                    .coef_
                ]
            fitted = Perceptron(**options).fit(*data, start)
            return [fitted.coef_, -fitted.intercept_]

    return {"scikit-learn": run}


def jax_runs(work: Workload) -> Runs:
    """`jit` and `scan`, with the arguments already on the device."""
    import jax
    import jax.numpy as jnp

    jax.config.update("jax_enable_x64", True)
    xp = SimpleNamespace(eager=False, outer=jnp.outer, add=operator.add, choose=jnp.where, tanh=jnp.tanh)
    xp.sigmoid, xp.relu, xp.put = jax.nn.sigmoid, jax.nn.relu, lambda array, k, value: array.at[k].set(value)

    def scan(step: Any, state: Any, samples: Any) -> Any:
        return jax.lax.scan(lambda old, row: (step(old, *row), None), state, samples, work.steps)[0]

    def plain(constants: Any, state: Any, samples: Any) -> Any:
        return scan(rule_of(work, xp, constants), state, samples)

    def with_fields(constants: Any, state: Any, samples: Any, skips: bool = False) -> Any:
        def step(old: Any, k: Any) -> Any:
            v, h = old
            new = decide(xp, h[k], v[k])

            def flipped() -> Any:
                return v.at[k].set(new), h + constants["w"][k] * (new - v[k])

            return jax.lax.cond(new != v[k], flipped, lambda: old) if skips else flipped()

        return scan(step, (state[0], constants["w"] @ state[0] - constants["theta"]), samples)[:1]

    variants: dict[str, Any] = {"JAX": plain}
    if work.rule == "hopfield":
        variants |= {
            "JAX, fields": with_fields,
            "JAX, fields and cond": partial(with_fields, skips=True),
        }
    arguments = jax.device_put((work.constants, tuple(work.state.values()), tuple(work.samples.values())))

    def run(compiled: Any) -> Any:
        return jax.block_until_ready(compiled(*arguments))

    return {name: partial(run, jax.jit(each)) for name, each in variants.items()}
