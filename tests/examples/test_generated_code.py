"""Faults are planted in the generated code: none may pass as floating point's doing."""

from pathlib import Path

import pytest

from derive.examples import floating
from derive.examples.replay import replay_example
from derive.generate import Generated
from derive.model.load import load_model, model_from_text
from derive.model.model import Source

CASES = Path(__file__).parent.parent / "cases"


@pytest.mark.parametrize(
    ("name", "right", "wrong"),
    [
        ("examples/adaline", "b - alpha*grad", "b - 1.0000001*alpha*grad"),
        ("examples/adaline", "b - alpha*grad", "b + log(-1 - b^2) - alpha*grad"),
        ("examples/adaline", "b + sum(", "-b + sum("),
        ("examples/ties", "theta - eta", "theta + eta"),
        ("examples/ties", "theta >= 0", "theta > 0"),
        ("examples/ties", "theta - eta", "theta + where(w[3] < -0.3, 0.001, 0) - eta"),
        ("sized/hopfield", "i, j)/2 + sum(theta", "i, j) + sum(theta"),
        ("sized/perceptron", "net >= 0", "net >= 0.15"),
    ],
)
def test_wrong_code_fails_the_run(monkeypatch, name, right, wrong):
    model = load_model(CASES / f"{name}.toml")
    assert right in model.sources[0].text
    faulty = model_from_text(Source("faulty", model.sources[0].text.replace(right, wrong)), "faulty")
    monkeypatch.setattr(floating, "Generated", lambda _, *rest: Generated(faulty, *rest))
    result = replay_example(model, model.examples[0])
    assert result.status == "failed" and "wrong" in {each.kind for each in result.differences}


@pytest.mark.parametrize(
    ("key", "printed", "kind"),
    [
        ("where(3*x > y, 1, 0)", 0, "tie"),
        ("sign(x + x + x - y)", 0, "tie"),
        ("10^18*(3*x - y)", 0, "rounding"),
        ("exp(10000*x)/(1 + exp(10000*x - 1))", 2.718, "rounding"),
    ],
)
def test_floating_point_in_a_value_is_reported_and_passes(replay, key, printed, kind):
    stage = f'set = {{ x = 0.1, y = 0.3 }}\nexpect = {{ "{key}" = {printed} }}'
    result = replay(stage, '[symbols]\nx = "real"\ny = "real"')
    assert result.status == "ok" and {each.kind for each in result.differences} == {kind}
