"""A property test: whatever the expression, both back ends compute it."""

import numpy as np
import pytest

from derive.evaluate.numbers import Undecided
from derive.generate import Generated
from tests.codegen.oracle import Trial, assert_close, model_of
from tests.codegen.random_models import FORMS, PLAIN_FORMS, RandomModel


def random_model(seed):
    return model_of(RandomModel(seed, FORMS if seed % 2 else PLAIN_FORMS).text())


def check_single_calls(seed):
    model, rng = random_model(seed), np.random.default_rng(seed)
    code, checked = Generated(model), 0
    for sizes in ({"n": 1, "m": 1}, {"n": 2, "m": 2}, {"n": 3, "m": 2}):
        trial = Trial(code, model, sizes, rng)
        for kind, name in [
            *(("definition", name) for name in model.definitions),
            ("step", "go"),
            ("flow", "run"),
        ]:
            try:
                expected = (
                    trial.exact_definition(name) if kind == "definition" else trial.exact_rule(kind, name)
                )
            except Undecided:
                continue
            assert_close(trial.call(kind, name), expected)
            if set(code.parameters(kind, name)) - {"k", "q"}:
                assert_close(trial.call(kind, name, trial.single()), expected, 1e-3, np.float32)
            checked += 1
    assert checked


def check_repetition(seed, backend):
    model, rng = random_model(seed), np.random.default_rng(seed)
    code = Generated(model, backend)
    for sizes in ({"n": 1, "m": 1}, {"n": 3, "m": 3}, {"n": 9, "m": 4}, {"n": 8, "m": 17}):
        trial = Trial(code, model, sizes, rng)
        # Generic values: with ties, a change in the last bit would choose another branch.
        for name in ("b", "x", "z", "A", "B", "T"):
            trial.values[name] = trial.values[name] + rng.random(trial.shape(name)) / 64
        samples = trial.samples("go", 2)
        assert_close(trial.call("loop", "go", samples), trial.repeated("go", samples, 1), 1e-7)
        assert_close(trial.call("rk4", "run", dt=1e-4, steps=2), trial.integrated("run", 1e-4, 2))


@pytest.mark.parametrize("seed", range(30))
def test_single_calls_agree_with_exact_evaluation(seed):
    check_single_calls(seed)


@pytest.mark.parametrize(
    ("backend", "seed"), [*(("numpy", s) for s in range(25)), *(("numba", s) for s in range(1, 4))]
)
def test_repetition_agrees_with_single_calls(backend, seed):
    check_repetition(seed, backend)
