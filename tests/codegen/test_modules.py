"""The text of whole modules: names, lint, independence and caching."""

import ast
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import sympy as sp

from codegen.module import Generator
from codegen.spec import Definition, Spec, Variable
from derive.generate import Generated, source
from derive.model.errors import InputError
from derive.model.load import load_model
from tests.codegen.oracle import SIZED, assert_close, model_of

ROOT = Path(__file__).parents[2]

AWKWARD = [
    *["e", "np", "sum", "lambda", "lambda_", "η", "λ", "None", "__debug__", "_", "_inputs", "expit"],
    *["range", "len", "zip", "float", "int", "bool", "max", "real", "epochs", "dt", "steps", "until_fixed"],
    *[
        "converged",
        "result",
        "fixed",
        "row",
        "Go",
        "go_loop",
        "f_prime",
        "ValueError",
        "namedtuple",
        "_LANES",
    ],
    *["types", "ir", "isinstance", "x_rows", "moved", "Any", "_kernel", "_go_loop_kernel"],
]


def executed(text, path):
    path.write_text(text, "utf-8")
    namespace = {"__name__": path.stem}
    exec(compile(text, str(path), "exec"), namespace)
    return namespace


@pytest.mark.parametrize("backend", ["numpy", "numba"])
@pytest.mark.parametrize("role", ["symbols", "define"])
def test_any_name_works(role, backend, tmp_path):
    is_state = role == "symbols"
    named = [f'"{name}" = "{"real" if is_state else f"{place}*x[1]"}"' for place, name in enumerate(AWKWARD)]
    changes = [f'"{name}" = "{name} + {place}*x[1]"' for place, name in enumerate(AWKWARD)] * is_state
    total = " + ".join(AWKWARD)
    lines = ['[symbols]\n"x[n]" = "sample"\n"w[n]" = "real"\nf = "function"', *named * is_state, "[define]"]
    lines += [*named * (not is_state), 'slope = "f\'(x[1])"', "[step.go]", *changes]
    lines += [f'"w[i]" = "w[i] + sigmoid(0*w[i])*({total})*x[i]"', "[flow.run]", f'"w[i]" = "{total}"']
    model = model_of("\n".join(lines))
    code = Generated(model, backend)
    module = executed(source(model, backend), tmp_path / "awkward.py")
    values = {"w": [0, 0], "x": [1, 2], ("f", "prime"): np.cos} | {name: n for n, name in enumerate(AWKWARD)}

    def call(kind, name, changes, **options):
        arguments = {python: (values | changes)[key] for python, key in code.parameters(kind, name).items()}
        return module[code.function_name(kind, name)](**arguments, **options)

    count = sum(range(len(AWKWARD)))
    assert_close(call("definition", "slope", {}), np.cos(1))
    assert_close(call("rk4", "run", {}, dt=0.5, steps=2).w, [count, count])
    for result in (call("step", "go", {}), call("loop", "go", {"x": [[1, 2]]})):
        doubled = {name: 2 * place for place, name in enumerate(AWKWARD) if is_state}
        assert_close(code.state("go", result), {"w": [count / 2, count], **doubled})
    if is_state:
        assert {"e", "np", "sum", "η", "epochs", "dt", "range"} <= code.parameters("step", "go").keys()
    else:
        assert module["sum"]([3]) == 6 and module["np"]([3]) == 3


def test_names_that_python_reads_as_one_stay_apart():
    names = ["\u00b5", "\u03bc", "\u017f", "s", "x\u00b2", "x2"]
    value = sp.Add(*(10**place * sp.Symbol(name) for place, name in enumerate(names)))
    spec = Spec(variables=tuple(map(Variable, names)), definitions=(Definition("digits", value),))
    assert Generator(spec).module("test", None).digits(1, 2, 3, 4, 5, 6) == 654321


def test_keywords_get_an_underscore():
    assert "lambda_" in Generated(load_model(SIZED / "rls.toml")).parameters("step", "learn")


@pytest.mark.parametrize(
    "title", ['"""; raise SystemExit; """', 'ends in "', "back\\slash \\N{", "two\nlines\r\0"]
)
def test_a_title_stays_text(title):
    escaped = "".join(f"\\u{ord(c):04x}" for c in title)
    tree = ast.parse(source(model_of(f'title = "{escaped}"')))
    assert len(tree.body) == 1 and ast.get_docstring(tree).splitlines()[0] == " ".join(title.split())


def test_an_unknown_back_end_is_bad_input():
    with pytest.raises(InputError, match="choose numpy or numba"):
        source(model_of(""), "fortran")


def test_a_step_reads_like_its_model():
    text = source(load_model(SIZED / "backprop-sigmoid.toml"), only=["train"])
    for line in ("H = x @ U + a", "O = expit(H)", "delta_out = (d - y) * y * (1 - y)", "U + np.outer("):
        assert line in text


def test_modules_are_clean_and_stand_alone(tmp_path):
    (tmp_path / "generated").mkdir()
    (tmp_path / "pyproject.toml").write_text((ROOT / "pyproject.toml").read_text("utf-8"), "utf-8")
    for path in [*SIZED.glob("*.toml"), *(SIZED.parent / "stable").glob("d*.toml")]:
        for backend in ("numpy", "numba"):
            text = source(load_model(path), backend)
            assert "codegen" not in text and "import derive" not in text
            assert backend == "numba" or "numba" not in text
            (tmp_path / "generated" / f"{path.stem.replace('-', '_')}_{backend}.py").write_text(text, "utf-8")
    pytest.importorskip("ruff")
    command = [sys.executable, "-m", "ruff", "check", "--output-format=concise", "generated"]
    linted = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert linted.returncode == 0, linted.stdout


LOAD_BY_PATH = """
import importlib.util, sys
spec = importlib.util.spec_from_file_location(sys.argv[1], sys.argv[2])
module = importlib.util.module_from_spec(spec)
spec.loader.exec_module(module)
new = module.update_loop([[0, 1], [1, 0]], [0.5, 0.5], [0, 1], [0, 1])
print(new.v, len(module._update_loop_kernel.stats.cache_hits))
"""


def test_a_written_module_caches_its_kernels(tmp_path):
    path = tmp_path / "hopfield_numba.py"
    path.write_text(source(load_model(SIZED / "hopfield.toml"), "numba"), "utf-8")
    for name, hits in (("first", 0), ("second", 1)):
        done = subprocess.run(
            [sys.executable, "-c", LOAD_BY_PATH, name, path], capture_output=True, text=True
        )
        assert done.stdout.strip() == f"[1. 1.] {hits}", done.stderr


def test_text_does_not_depend_on_the_hash_seed():
    script = f"""
from derive.generate import source
from derive.model.load import load_model
for name in ("backprop-sigmoid", "softmax", "td0", "hopfield", "rls"):
    print(ascii(source(load_model({str(SIZED)!r} + f"/{{name}}.toml"), "numba")))
"""
    environment = os.environ | {"PYTHONHASHSEED": "7"}
    printed = subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=ROOT, capture_output=True, text=True
    )
    names = ("backprop-sigmoid", "softmax", "td0", "hopfield", "rls")
    assert printed.stdout.splitlines() == [
        ascii(source(load_model(SIZED / f"{n}.toml"), "numba")) for n in names
    ]
