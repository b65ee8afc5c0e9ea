import subprocess
import sys

import pytest

from derive.model.errors import InputError

START = "set = { w = [1, 2], theta = 0, eta = 1 }\n"
LEARN = START + 'apply = "learn"\n'
NET = "set = { w = [[0, 1], [1, 0]], theta = [0, 0], v = [0, 1] }\n"


@pytest.mark.parametrize(
    ("model", "stage", "line", "words"),
    [
        ("perceptron", "set = { eta = 0 }", 1, "`eta` is 0, but it is declared `> 0`"),
        ("perceptron", 'set = { eta = "1/0" }', 1, "undefined"),
        ("perceptron", START + "expect = { y = 1 }", 2, "needs a value for `x`"),
        ("perceptron", START + "expect = { w = [1, 2, 3] }", 2, "3 entries"),
        ("perceptron", START + "expect = { w = 1 }", 2, "array"),
        ("perceptron", START + 'expect = { "w[3]" = 1 }', 2, "n = 2"),
        ("perceptron", START + "expect = { theta = nan }", 2, "not a number"),
        ("perceptron", START + "expect = { theta = true }", 2, "not a number"),
        ("perceptron", START + "[[example.then]]\nset = { x = [1, 2, 3] }", 3, "3 entries"),
        ("perceptron", LEARN, 2, "needs a value for `x`, `d`"),
        ("perceptron", LEARN + "data = {}", 3, "empty"),
        ("perceptron", LEARN + "data = { x = [[1, 2]], d = [2] }", 3, "in row 1, `d` is 2"),
        ("perceptron", LEARN + "data = { x = [[1, 2]], d = [1, 1] }", 3, "`d` has 2 rows"),
        ("perceptron", LEARN + "data = { x = [1, 2], d = [1, 1] }", 3, "one value for each step"),
        ("perceptron", LEARN + "data = { x = [[1]], d = [1] }", 3, "n = 2"),
        ("perceptron", LEARN + "epochs = 9999999999\ndata = { x = [[1, 2]], d = [1] }", 3, "at most"),
        ("hopfield", "set = { w = [[0, 1], [2, 0]] }", 1, "symmetric"),
        ("hopfield", "set = { w = [[1, 1], [1, 0]] }", 1, "zero diagonal"),
        ("hopfield", NET + 'apply = "update"\ndata = { k = [1, 0] }', 3, "from 1 to 2"),
        ("hopfield", "set = { k = 3 }\n[[example.then]]\n" + NET, 3, "from 1 to 2"),
        ("backprop", "set = { x = [1], U = [[1]], a = [1] }\nexpect = { O = [1] }", 2, "tanh(z)"),
    ],
)
def test_bad_values_are_refused_with_their_line(replay, model, stage, line, words):
    with pytest.raises(InputError) as caught:
        replay(stage, extends=f"sized/{model}")
    assert words in caught.value.cause
    assert caught.value.place.file.endswith("model.toml") and caught.value.place.line == line + 4


def test_a_bad_row_of_a_file_is_named_there(replay):
    with pytest.raises(InputError, match=r"rows\.csv:4: `d` is 2"):
        replay(LEARN + 'data = "rows.csv"', extends="sized/perceptron", rows="x1,x2,d\n0,0,1\n\n0,1,2\n")


def test_sizes_may_change_when_every_array_does(replay):
    stage = START + "[[example.then]]\nset = { w = [1, 2, 3], x = [1, 1, 1] }\nexpect = { net = 6 }"
    assert replay(stage, extends="sized/perceptron").status == "ok"


def test_validating_imports_no_heavy_library():
    script = (
        "import sys; from derive.examples.replay import validate; from derive.model.load import load_model;"
        "validate(load_model('hopfield')); print(sorted({'numpy', 'sympy', 'codegen'} & set(sys.modules)))"
    )
    assert subprocess.run([sys.executable, "-c", script], capture_output=True, text=True).stdout == "[]\n"
