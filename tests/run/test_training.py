import json
from pathlib import Path

import numpy as np
import pytest

from derive.model.errors import InputError
from derive.model.load import model_from_text
from derive.model.model import Source
from derive.run import Settings, advance, run

INPUTS = np.array([[0, 0], [0, 1], [1, 0], [1, 1]])
NETWORK = {"m": "3", "eta": "2", "f": "sigmoid(z)"}


def model_of(text):
    return model_from_text(Source("model.toml", text), "model")


def test_a_perceptron_learns_and_but_never_xor(case):
    model, options = case("sized/perceptron"), {"values": {"eta": "0.4"}, "until_fixed": True, "epochs": 60}
    result = run(model, Settings(data="and.csv", **options))
    assert (result.ending, result.exit_status) == ("fixed", 0)
    assert (INPUTS @ result.state["w"] >= result.state["theta"]).tolist() == [False, False, False, True]
    result = run(model, Settings(data="xor.csv", watch=["y != d"], **options))
    assert (result.ending, result.exit_status, result.steps) == ("cap", 1, 240)
    assert result.history.series["y != d"].min() >= 0.25


def test_training_and_its_history_agree_with_a_naive_loop(case):
    w, b, errors, targets = np.array([0.5, -1.0]), 0.25, [], np.array([1, -1, 0.5, 2])
    for _ in range(3):
        for x, t in zip(INPUTS, targets, strict=True):
            errors.append(np.mean((targets - b - INPUTS @ w) ** 2) / 2)
            w, b = w + 0.1 * (t - b - w @ x) * x, b + 0.1 * (t - b - w @ x)
    values = {"w": "[1/2, −1]", "b": 0.25, "alpha": "0.1"}
    settings = Settings(data={"x": INPUTS, "t": targets}, values=values, epochs=3, out="history.csv")
    result = run(case("examples/adaline"), settings)
    assert result.state["w"] == pytest.approx(w) and result.state["b"] == pytest.approx(b)
    history = np.loadtxt("history.csv", delimiter=",", skiprows=1)
    assert history[:, 0] == pytest.approx(np.arange(13) / 4) and history[:-1, 1] == pytest.approx(errors)


def test_until_holds_on_every_row(case):
    result = run(case("sized/backprop"), Settings("train", "xor.csv", values=NETWORK, until="e < 0.01"))
    U, a, W, b = result.state.values()
    y = 1 / (1 + np.exp(-(1 / (1 + np.exp(-(INPUTS @ U + a))) @ W + b)))
    assert result.ending == "condition" and 0.009 < ((y[:, 0] - [0, 1, 1, 0]) ** 2 / 2).max() < 0.01


def test_a_resumed_run_continues_and_the_seed_decides_the_start(case):
    def trained(epochs, values=NETWORK, **options):
        return run(
            case("sized/backprop"), Settings("train", "xor.csv", None, values, epochs=epochs, **options)
        )

    trained(3, out="half.npz")
    resumed = trained(4, {"f": "sigmoid(z)"}, resume="half.npz", out="half.npz")
    assert np.array_equal(resumed.state["U"], trained(7).state["U"])
    assert np.array_equal(np.load("half.npz")["U"], resumed.state["U"])
    assert not np.allclose(resumed.state["U"], trained(7, seed=1).state["U"])


def test_an_index_sweeps_its_axis_and_the_energy_falls(case):
    values = {"n": "9", "w": "normal(0, 1)", "theta": "0"}
    settings = Settings("update", values=values, until_fixed=True, watch=["E", "h[k]"])
    result = run(case("sized/hopfield"), settings)
    w, v, energy = result.constants["w"], result.state["v"], result.history.series["E"]
    assert (w == w.T).all() and not w.diagonal().any() and (v == (w @ v > 0)).all()
    assert np.diff(energy).max() <= 1e-12 and energy[-1] == pytest.approx(-v @ w @ v / 2)
    assert result.history.series["h[k]"][-1] == pytest.approx((w @ v).mean())


def test_files_count_positions_from_one(case):
    Path("order.csv").write_text("k\n1\n")
    Path("w.csv").write_text("0;1;-2\n1;0;3\n-2;3;0\n")
    values = {"w": "w.csv", "theta": "[-1, 2, 1]", "v": "[1, 0, 1]"}
    result = run(case("sized/hopfield"), Settings("update", "order.csv", values=values, out="end.json"))
    assert result.state["v"].tolist() == json.loads(Path("end.json").read_text())["state"]["v"] == [0, 0, 1]


def test_an_example_supplies_values_data_and_epochs(case):
    assert run(case("sized/perceptron"), Settings(example="and")).state["w"] == pytest.approx([0.9, 0.3])


def test_columns_can_be_named(case):
    Path("other.csv").write_text("label,a,b\n1,2,3\n")
    values = {"w": 0, "theta": 1, "eta": 1}
    result = run(case("sized/perceptron"), Settings(data="other.csv", columns="d, x[1], x[2]", values=values))
    assert result.state["w"].tolist() == [2, 3]


DECAY = '[symbols]\nx = "real"\nt = "real"\n[flow.f]\nx = "-x"\nt = "1"'


def test_a_flow_ends_at_its_time_or_at_rest():
    result = run(model_of(DECAY), Settings(values={"x": 1}, time=1, dt=0.03))
    assert result.state == pytest.approx({"x": np.exp(-1), "t": 1})
    result = run(model_of(DECAY), Settings(values={"x": 1}, tolerance=0.01))
    assert result.ending == "tolerance" and result.state["t"] == pytest.approx(np.log(100), abs=0.02)


def test_divergence_is_located_and_overwrites_nothing(case):
    Path("kept.npz").write_text("an earlier result")
    model = model_of('[symbols]\nx = "real"\n[step.double]\nx = "2*x"')
    result = run(model, Settings(values={"x": 1}, epochs=100_000, out="kept.npz"))
    assert (result.ending, result.exit_status, result.steps) == ("diverged", 1, 1023)
    assert Path("kept.npz").read_text() == "an earlier result"


@pytest.mark.parametrize(
    "words", ["> 3", "< -5", "(0, 0.001)", "integer, [4, 9]", "{2, 7}", "positive definite", "symmetric, > 0"]
)
def test_drawn_values_lie_in_their_domain(words):
    from derive.examples.script import refuse_outside
    from derive.model.expr import lift

    model = model_of(f'[symbols]\n"A[3,3]" = "{words}"\n[step.stay]\n"A[i,j]" = "A[i,j]"')
    drawn = run(model, Settings(epochs=1)).state["A"]
    entries = {(i + 1, j + 1): lift(drawn[i, j].item()) for i, j in np.ndindex(3, 3)}
    refuse_outside(model, {}, {"A": entries})
    assert len(set(entries.values())) > 1


def test_numba_takes_over_when_the_work_repays_it(monkeypatch):
    pytest.importorskip("numba")
    monkeypatch.setattr(advance, "COMPILED_STEPS", 1000)
    short, long = (run(model_of(DECAY), Settings(values={"x": 1}, time=time)) for time in (1, 5))
    assert (short.backend, long.backend) == ("numpy", "numba")
    assert long.state["x"] == pytest.approx(np.exp(-5))


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"values": {}}, "--set eta="),
        ({"data": None, "values": {"eta": 1, "n": 2}}, "--data FILE"),
        ({"data": "absent.csv"}, "absent.csv: cannot read"),
        ({"data": {"x": [[1, 2]], "d": [3]}}, "row 1, `d` is outside its domain"),
        ({"values": {"eta": "-1"}}, "--set eta: .*`> 0`"),
        ({"values": {"eta": "1e400"}}, "inf"),
        ({"values": {"eta": "0,5"}}, "--set eta"),
        ({"values": {"etta": "1"}}, "did you mean `eta`"),
        ({"values": {"eta": 1, "w": "[1, 2, 3]"}}, "n = 3"),
        ({"values": {"eta": 1, "w": "[1, 2"}}, "brackets"),
        ({"values": {"eta": 1, "w": "uniform(1, 0)"}}, "low, high"),
        ({"rule": "lern"}, "did you mean `learn`"),
        ({"until": "net"}, "a condition"),
        ({"watch": ["nett"]}, "--watch: .*`net`"),
        ({"watch": ["w[3]"]}, "n = 2"),
        ({"time": 3}, "use --epochs"),
        ({"epochs": -1}, "0 or more"),
        ({"out": "and.csv"}, "holds data"),
        ({"out": "model.toml"}, "must end in"),
        ({"example": "or"}, "no example"),
    ],
)
def test_bad_input_is_refused_and_nothing_is_written(case, options, message):
    model = case("sized/perceptron")
    with pytest.raises(InputError, match=message):
        run(model, Settings(**{"data": "and.csv", "values": {"eta": 1}, "out": "w.npz", **options}))
    assert sorted(path.name for path in Path().iterdir()) == ["and.csv", "xor.csv"]


def test_a_singular_matrix_costs_only_its_own_row():
    from derive.model.load import parse_expression
    from derive.run.measure import Measure

    model = model_of('[symbols]\n"A[1,1]" = "sample"\n"b[1]" = "real"')
    measure = Measure(model, [parse_expression(model, "solve(A, b)[1]")], ["A"])
    (found,) = measure({"b": np.ones(1)}, {"A": np.array([2.0, 0, 4]).reshape(3, 1, 1)})
    assert np.array_equal(found, [0.5, np.nan, 0.25], equal_nan=True)
