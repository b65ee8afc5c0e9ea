import json
import pickle
from fractions import Fraction

from derive.model.text import text


def unmatched(result):
    return {(v.stage, v.name): v for v in result.values if v.verdict != "match"}


def test_han_and_kamber_truncate_one_delta(known):
    result = known("examples/han-kamber")
    assert result.status == "ok" and len(result.values) == 20
    assert {key: v.verdict for key, v in unmatched(result).items()} == {(1, "delta_out[1]"): "rounding"}


def test_mazurs_errata_are_traced_to_the_updated_weights(known):
    result = known("examples/mazur")
    wrong = [v for v in result.values if v.verdict == "mismatch"]
    assert result.status == "ok" and not result.differences
    assert [(v.stage, v.name, v.is_first_wrong) for v in wrong] == [(2, "e", True), (3, "e", False)]
    assert {v.slip for v in wrong} == {"`W` was already updated when `delta_hidden` was taken"}
    assert result.solution[2].rows[-1].number == 9999


def test_adalines_bias_only_follows_from_the_wrong_error(known):
    result = known("examples/adaline")
    error, bias = unmatched(result).values()
    assert result.status == "ok"
    assert error.is_first_wrong and "opposite sign" in error.slip
    assert bias.follows_from == "t - y in stage 2" and not bias.is_first_wrong


def test_the_floating_point_tie_is_located(known):
    inputs = [[0, 0, 0], [1, 0, 0], [0, 1, 0], [0, 0, 1], [1, 1, 0], [1, 0, 1], [0, 1, 1], [1, 1, 1]]

    def outputs(eta):
        w, theta = [0 * eta] * 3, 0 * eta
        for x, t in list(zip(inputs, [1] * 5 + [-1] * 3, strict=True)) * 20:
            y = 1 if w[0] * x[0] + w[1] * x[1] + w[2] * x[2] - theta >= 0 else -1
            w, theta = [a + eta * (t - y) * b for a, b in zip(w, x, strict=True)], theta - eta * (t - y)
            yield y

    pairs = zip(outputs(0.1), outputs(Fraction(1, 10)), strict=True)
    first = next(step for step, (a, b) in enumerate(pairs, 1) if a != b)
    result = known("examples/ties")
    assert result.status == "ok" and not unmatched(result)
    assert [(each.kind, each.step) for each in result.differences] == [("tie", first)]
    assert "- theta >= 0" in result.differences[0].message


def test_a_misprint_gets_no_invented_slip(known):
    (wrong,) = unmatched(known("sized/perceptron")).values()
    assert (wrong.name, wrong.verdict, wrong.slip) == ("y", "mismatch", "")


def test_results_travel_between_processes_and_as_json(known):
    result = known("sized/hopfield")
    assert pickle.loads(pickle.dumps(result)) == result
    first = json.loads(json.dumps(result.as_json(), allow_nan=False))["values"][0]
    assert (
        first.items() >= {"stage": 1, "name": "E", "printed": "2", "computed": 2, "verdict": "match"}.items()
    )


def test_homework_without_answers_gets_its_answer_sheet(replay):
    result = replay(
        """set = { w = [0.2, 0.4], theta = 0.3, eta = 0.4 }
        apply = "learn"
        epochs = 50
        data = { x = [[0, 0], [0, 1], [1, 0], [1, 1]], d = [0, 1, 1, 1] }""",
        extends="sized/perceptron",
    )
    (stage,) = result.solution
    net, _, weight, *_ = stage.steps[2].lines
    assert (text(net.formula), text(net.substituted)) == (
        "w[1]*x[1] + w[2]*x[2] - theta",
        "0.2*1 + 0.4*0 - 0.3",
    )
    assert (text(weight.quantity), weight.is_update, str(weight.value)) == ("w[1]", True, "0.6")
    assert [column.name for column in stage.columns] == ["x", "d", "net", "y", "w", "theta"]
    assert [str(row.cells[-1]) for row in stage.rows[2:5]] == ["-0.1", "-0.1", "0.3"]
    assert stage.note == "From step 6 on, no step changes anything."


def test_every_substitution_comes_to_its_value(known):
    from derive.examples.printed import as_float, constant

    results = [known(name) for name in ("examples/han-kamber", "examples/adaline", "sized/hopfield")]
    stages = [stage for result in results for stage in result.solution]
    lines = [line for stage in stages for part in (stage, *stage.steps) for line in part.lines]
    assert len(lines) == 49
    for line in lines:
        assert abs(as_float(constant(line.substituted)) - float(line.value)) < 1e-5
