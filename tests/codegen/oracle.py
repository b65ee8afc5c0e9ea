"""Independent values for generated functions: the exact evaluator, and plain repetition of single steps."""

from fractions import Fraction
from pathlib import Path

import numpy as np
from flint import ctx

from derive.evaluate.numbers import exact
from derive.evaluate.point import Point
from derive.generate import Generated, compile_model
from derive.model.load import model_from_text, scope_of
from derive.model.model import Source
from derive.model.values import read_values

SIZED = Path(__file__).parents[1] / "cases" / "sized"

ACTIVATION = "sin(z)/2"
ACTIVATION_DERIVATIVES = [lambda z: np.sin(z) / 2, lambda z: np.cos(z) / 2, lambda z: -np.sin(z) / 2]
ERROR = "(2 + t^2)*sum(cosh(w[i]), i) + sum(w[i], i)^2/2"
ERROR_DERIVATIVES = {
    (): lambda w, t: (2 + t**2) * np.cosh(w).sum() + w.sum() ** 2 / 2,
    ("w",): lambda w, t: (2 + t**2) * np.sinh(w) + w.sum(),
    ("t",): lambda w, t: 2 * t * np.cosh(w).sum(),
    ("w", "w"): lambda w, t: (2 + t**2) * np.diag(np.cosh(w)) + 1,
    ("w", "t"): lambda w, t: 2 * t * np.sinh(w),
}


def model_of(text):
    return model_from_text(Source("test.toml", text), "test")


def compiled(text, backend="numpy"):
    return compile_model(model_of(text), backend)


def draw(symbol, sizes, rng, rows=()):
    """Multiples of 1/16 in the symbol's domain, so that sums and products tie as they do exactly."""
    domain = symbol.domain
    if domain.index is not None:
        return rng.integers(sizes.get(domain.index, domain.index), size=rows)
    shape = (*rows, *(sizes.get(axis, axis) for axis in symbol.shape))
    if domain.values:
        return rng.choice([float(value) for value in domain.values], shape)
    value = rng.integers(1 if domain.bounds else -15, 16, shape) / 16
    if domain.semidefinite:
        value = (value @ value.T + np.eye(len(value))) / 4
    elif domain.symmetric:
        value = (value + value.T) / 2
    return value - np.diag(np.diag(value)) if domain.zero_diagonal else value


class Trial:
    """A model's code, and one random point to try it on."""

    def __init__(self, code: Generated, model, sizes, rng):
        self.code, self.model, self.sizes, self.rng = code, model, sizes, rng
        symbols = [each for each in model.symbols.values() if not each.is_size]
        self.arrays = {each.name: draw(each, sizes, rng) for each in symbols if not each.is_unspecified}
        self.values, bodies = {**sizes, **self.arrays}, {}
        for symbol in symbols:
            if symbol.domain.function:
                bodies[symbol.name] = ACTIVATION
                self.values |= {
                    (symbol.name, *["prime"] * n): f for n, f in enumerate(ACTIVATION_DERIVATIVES)
                }
            elif symbol.domain.arguments:
                bodies[symbol.name] = ERROR
                self.values |= {(symbol.name, *by): f for by, f in ERROR_DERIVATIVES.items()}
        entries = {
            name: {
                tuple(p + 1 for p in place): exact(Fraction(float(entry)) + self.is_index(name))
                for place, entry in np.ndenumerate(array)
            }
            for name, array in self.arrays.items()
        }
        self.point = Point(model, sizes, entries, read_values(bodies, scope_of(model)))

    def is_index(self, name):
        return self.model.symbols[name].domain.index is not None

    def shape(self, name):
        return tuple(self.sizes.get(axis, axis) for axis in self.model.shape_of(name))

    def exact_definition(self, name):
        with ctx.workprec(128):
            places = self.point.positions(self.model.shape_of(name))
            return np.reshape([float(self.point.entry(name, place)) for place in places], self.shape(name))

    def exact_rule(self, kind, name):
        with ctx.workprec(128):
            assigned = self.point.assigned({**self.model.steps, **self.model.flows}[name])
        found = {}
        for target, entries in assigned.items():
            found[target] = np.array(self.arrays[target] * (kind == "step"), float)
            for place, value in entries.items():
                found[target][tuple(p - 1 for p in place)] = float(value)
        return found

    def call(self, kind, name, changes=None, code=None, **options):
        """Calls the function, and checks that it neither changes nor hands back the caller's arrays."""
        values = self.values | (changes or {})
        given = {key: value for key, value in values.items() if isinstance(value, np.ndarray)}
        before = {key: value.copy() for key, value in given.items()}
        result = (code or self.code).call(kind, name, values, **options)
        outputs = [result] if kind == "definition" else list(result)
        for key, value in given.items():
            assert np.array_equal(value, before[key], equal_nan=True), key
        for place, output in enumerate(outputs):
            assert not any(np.shares_memory(output, other) for other in (*given.values(), *outputs[:place]))
        return result if kind == "definition" else self.code.state(name, result)

    def samples(self, step, rows):
        taken = self.code.parameters("loop", step).values()
        symbols = [each for each in self.model.symbols.values() if each.domain.sample and each.name in taken]
        return {each.name: draw(each, self.sizes, self.rng, (rows,)) for each in symbols}

    def repeated(self, step, samples, epochs):
        state = {}
        for _ in range(epochs):
            for row in zip(*samples.values(), strict=True) if samples else [()]:
                state = self.call("step", step, state | dict(zip(samples, row, strict=True)))
        return state

    def integrated(self, flow, dt, steps):
        state = {target: self.values[target] for target in self.call("flow", flow)}

        def slope(direction, span):
            return self.call("flow", flow, {name: state[name] + span * direction[name] for name in state})

        for _ in range(steps):
            a = self.call("flow", flow, state)
            b = slope(a, dt / 2)
            c = slope(b, dt / 2)
            d = slope(c, dt)
            state = {
                name: state[name] + dt * (a[name] + 2 * b[name] + 2 * c[name] + d[name]) / 6 for name in state
            }
        return state

    def single(self, changes=None):
        """The arrays in float32."""
        arrays = self.arrays | (changes or {})
        return {name: value if self.is_index(name) else np.float32(value) for name, value in arrays.items()}


def assert_close(found, expected, tolerance=1e-9, dtype=np.float64):
    if isinstance(expected, dict):
        assert found.keys() == expected.keys()
        for name in expected:
            assert_close(found[name], expected[name], tolerance, dtype)
        return
    assert np.shape(found) == np.shape(expected)
    assert np.asarray(found).dtype in (dtype, bool)
    scale = max(1.0, np.abs(np.asarray(expected, float)).max())
    np.testing.assert_allclose(
        np.asarray(found, float), expected, rtol=0, atol=tolerance * scale, equal_nan=False
    )
