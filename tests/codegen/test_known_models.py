"""Every function of every known-answer model, at random sizes, against independent values."""

import numpy as np
import pytest

from derive.evaluate.numbers import Undefined
from derive.generate import Generated
from derive.model.load import load_model
from tests.codegen.oracle import SIZED, Trial, assert_close

FILES = sorted(SIZED.glob("*.toml"))


def trials(path, backend, largest):
    model = load_model(path)
    code, rng = Generated(model, backend), np.random.default_rng(0)
    for most in largest:
        least = model.least_sizes()
        yield Trial(
            code,
            model,
            {size: max(low, int(rng.integers(most // 2, most) + 1)) for size, low in least.items()},
            rng,
        )


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_single_calls_agree_with_exact_evaluation(path):
    for trial in trials(path, "numpy", (1, 2, 4, 4)):
        model = trial.model
        for name in (name for name, each in model.definitions.items() if not each.is_function):
            expected = trial.exact_definition(name)
            assert_close(trial.call("definition", name), expected)
            assert_close(trial.call("definition", name, trial.single()), expected, 1e-4, np.float32)
        for kind, name in [("step", name) for name in model.steps] + [("flow", name) for name in model.flows]:
            try:
                expected = trial.exact_rule(kind, name)
            except Undefined:
                continue
            assert_close(trial.call(kind, name), expected)
            assert_close(trial.call(kind, name, trial.single()), expected, 1e-4, np.float32)


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_repetition_agrees_with_single_calls(path, backend):
    for trial in trials(path, backend, (1, 4, 9, 21)):
        for step in trial.model.steps:
            samples = {name: rows + 1 / 32 * (rows.ndim > 1) for name, rows in trial.samples(step, 7).items()}
            assert_close(trial.call("loop", step, samples, epochs=3), trial.repeated(step, samples, 3), 1e-7)
        for flow in trial.model.flows:
            assert_close(trial.call("rk4", flow, dt=0.001, steps=3), trial.integrated(flow, 0.001, 3))


@pytest.mark.parametrize("sizes", [(1, 1, 1), (3, 1, 2), (2, 5, 3)])
def test_back_propagation_is_the_slope_of_naive_loops(sizes):
    model = load_model(SIZED / "backprop-sigmoid.toml")
    trial = Trial(Generated(model), model, dict(zip("nmp", sizes, strict=True)), np.random.default_rng(1))

    def error(x, d, U, a, W, b, eta):
        hidden = [1 / (1 + np.exp(-a[j] - sum(U[i, j] * x[i] for i in range(len(x))))) for j in range(len(a))]
        output = [
            1 / (1 + np.exp(-b[k] - sum(W[j, k] * hidden[j] for j in range(len(a))))) for k in range(len(b))
        ]
        return sum((d[k] - output[k]) ** 2 for k in range(len(b))) / 2

    arrays, new = trial.arrays, trial.call("step", "train")
    assert_close(trial.call("definition", "e"), error(**arrays))
    for name in "UaWb":
        for place in np.ndindex(arrays[name].shape):
            nudge = np.zeros(arrays[name].shape)
            nudge[place] = 1e-6
            up, down = (error(**arrays | {name: arrays[name] + sign * nudge}) for sign in (1, -1))
            assert new[name][place] == pytest.approx(
                arrays[name][place] - arrays["eta"] * (up - down) / 2e-6, abs=1e-8
            )
