"""The search, on systems whose behaviour is known, with each region checked by simulation."""

import numpy as np
import pytest
import sympy as sp
from scipy import ndimage
from scipy.integrate import solve_ivp

from derive.kernel.certificate import dumps, loads, verify
from derive.model.load import load_model
from derive.model.symbolic import to_sympy
from derive.prove.driver import decide
from tests.models import CASES

SYSTEMS = sorted([*CASES.glob("stable/*.toml"), *CASES.glob("stable-further/*.toml")])
AUTO = {"within": "auto"}


def numerical(model, expr):
    symbols = [sp.Symbol(name, real=True) for name in model.symbols]
    return sp.lambdify(symbols, to_sympy(expr, model, evaluate=True))


def region(model, verdict, centre, width):
    """The points of a grid that lie in the part of V < level around the centre, and the area of a cell."""
    axis, spacing = np.linspace(-width, width, 401, retstep=True)
    grid = np.meshgrid(*(axis + c for c in centre))
    parts, _ = ndimage.label(
        numerical(model, verdict.found["V"])(*grid) < float(verdict.found["level"].value)
    )
    inside = parts == parts[(200,) * len(centre)]
    return np.array([column[inside] for column in grid]), spacing ** len(centre)


@pytest.mark.parametrize("path", SYSTEMS, ids=lambda path: path.stem)
def test_a_known_system_gets_its_verdict_and_the_certificate_replays(path):
    model = load_model(path)
    (claim,) = model.claims
    verdict = decide(model, claim, 120)
    assert (verdict.verdict, verdict.certified) == (claim.expect, True)
    stored = loads(dumps(model, [(claim.id, verdict.verdict, verdict.evidence)]))
    assert verify(stored.model, stored.model.claims[0], stored.stated[claim.id][1]).verdict == claim.expect
    if path.stem == "reversed-van-der-pol":
        points, cell = region(model, verdict, (0, 0), 4)
        assert 12 < points.shape[1] * cell < 13.8

        def flow(_, state):
            x, y = state.reshape(2, -1)
            return np.concatenate([-y, x + (x**2 - 1) * y])

        assert abs(solve_ivp(flow, (0, 40), points[:, ::20].ravel(), rtol=1e-8).y[:, -1]).max() < 1e-3
    if path.stem == "logistic-step":
        (x,), _ = region(model, verdict, (0.6,), 1)
        assert 0 < x.min() < 0.3 and 0.85 < x.max() < 1


OSCILLATOR = {"x": "y", "y": "-k*x - b*y"}
VECTOR = {"x[n]": "real"}
PAIRS = {
    "constants": (
        {"flow": OSCILLATOR, "symbols": {"k": "> 0", "b": "> 0"}},
        {"flow": OSCILLATOR, "symbols": {"k": "> 0", "b": ">= 0"}},
    ),
    "givens": (
        {"flow": {"x": "y - k*x", "y": "x - y"}, "symbols": {"k": "real"}, "given": ["k > 1"]},
        {"flow": {"x": "y - k*x", "y": "x - y"}, "symbols": {"k": "real"}, "given": ["k >= 1"]},
    ),
    "another point": (
        {"flow": {"x": "x*(1 - x)"}, "symbols": {"x": "> 0"}, "at": {"x": 1}},
        {"flow": {"x": "x*(1 - x)"}, "symbols": {"x": ">= 0"}, "at": {"x": 1}},
    ),
    "an equilibrium": ({"flow": {"x": "1 - x"}, "at": {"x": 1}}, {"flow": {"x": "1 - x"}}),
    "a region": (
        {"flow": {"x": "y", "y": "-sin(x) - y"}, "within": ["abs(x) <= 2"]},
        {"flow": {"x": "y", "y": "-sin(x) - y"}, "within": ["abs(x) <= 4"]},
    ),
    "a restoring force": (
        {"flow": {"x": "y", "y": "-tanh(x) - y"}},
        {"flow": {"x": "y", "y": "-tanh(x)"}},
    ),
    "a flat point": ({"flow": {"x": "-x^3"}, **AUTO}, {"flow": {"x": "-x^2"}, **AUTO}),
    "a kink": (
        {"flow": {"x": "-sign(x)*sqrt(abs(x))"}},
        {"flow": {"x": "abs(x)"}},
    ),
    "a vector": (
        {"flow": {"x[1]": "x[2]", "x[2]": "-x[1] - x[2]^3"}, "symbols": {"x[2]": "real"}},
        {"flow": {"x[1]": "x[2]", "x[2]": "-x[1] + x[2]^3"}, "symbols": {"x[2]": "real"}},
    ),
    "every size": (
        {"flow": {"x[i]": "-x[i] - sum(x[j], j)/3"}, "symbols": VECTOR},
        {"flow": {"x[i]": "-x[i] + sum(x[j], j)/3"}, "symbols": VECTOR},
    ),
    "a sum over units": (
        {"flow": {"x[i]": "5*y[i] - x[i]", "y[i]": "-y[i]"}, "symbols": VECTOR | {"y[n]": "real"}},
        {"flow": {"x[i]": "5*y[i] - x[i]", "y[i]": "x[i] - y[i]"}, "symbols": VECTOR | {"y[n]": "real"}},
    ),
    "samples": (
        {"step": {"x": "a*x"}, "symbols": {"a": "[-0.5, 0.9], sample"}},
        {"step": {"x": "a*x"}, "symbols": {"a": "[-1, 0.9], sample"}},
    ),
    "an escape": (
        {"flow": {"x": "-x + 2*x^2*y", "y": "-y"}, "within": ["x^2 + y^2 <= 1"]},
        {"flow": {"x": "-x + 2*x^2*y", "y": "-y"}},
    ),
}


@pytest.mark.parametrize("name", PAIRS)
def test_a_stable_system_is_proved_and_its_neighbour_refuted(posed, name):
    assert [decide(*posed(**system), 60).verdict for system in PAIRS[name]] == ["proved", "refuted"]


def test_the_level_of_a_supplied_function_is_the_highest(posed):
    flow = {"x": "-y", "y": "x + (x^2 - 1)*y"}
    verdict = decide(*posed(flow, lyapunov="1.5*x^2 - x*y + y^2", **AUTO), 60)
    assert verdict.as_json()["found"]["level"] == "2.3"


def test_a_definite_matrix_makes_a_radially_unbounded_form(posed):
    symbols, form = VECTOR | {"P[n,n]": "positive definite"}, "sum(x[i]*P[i,j]*x[j], i, j)"
    assert decide(*posed({"x[i]": "-x[i]"}, symbols=symbols, lyapunov=form), 60).verdict == "proved"


@pytest.mark.parametrize(
    ("system", "reason"),
    [
        ({"flow": {"x": "5*y - x", "y": "-y"}, "lyapunov": "x^2 + y^2"}, "fails at x = "),
        ({"flow": {"x": "-x*(2 + sin(t))", "t": "1"}}, "depend on the time `t`"),
        ({"flow": {"x": "-x"}, "symbols": {"x": "{0, 1}"}}, "not an interval"),
        ({"flow": {"x": "-sign(x)"}}, "the dynamics are continuous"),
        ({"step": {"x": "a*x"}, "symbols": {"a": "(0, 1), sample"}}, "closed, bounded domain"),
        ({"flow": {"x[1]": "-x[1]"}, "symbols": {"x[2]": "real"}}, "only some entries"),
    ],
)
def test_unknown_says_why(posed, system, reason):
    verdict = decide(*posed(**system), 30)
    assert verdict.verdict == "unknown" and reason in verdict.reason


def test_givens_that_contradict_each_other_prove_nothing(posed):
    assert decide(*posed({"x": "a*x"}, symbols={"a": "real"}, given=["a > 1", "a < 0"])).verdict == "vacuous"
