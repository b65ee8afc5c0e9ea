"""Time every command and API call, on a small input and on one ten times larger.

    python benchmarks/commands.py [startup] [commands] [api] [class]

Commands are timed as whole processes. CPU time includes the workers. Each figure is the least of its runs.
"""

import resource
import shutil
import subprocess
import sys
import time
from collections.abc import Callable
from compileall import compile_dir
from contextlib import chdir
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import sympy as sp

import codegen
import derive

SIZES = (10, 100)
SUBMISSIONS = 500
SUBMISSION = """
symbols = { "w[n]" = "real", "x[n]" = "sample", d = "sample", eta = "> 0" }
define = { e = "d - sum(w[i]*x[i], i)", L = "e^2/2" }
step.learn = { "w[i]" = "w[i] - eta*grad(L, w[i])" }
claim = [
    { id = "rule", show = "change(w[i], learn) == eta*e*x[i]" },
    { id = "descent", given = ["eta*sum(x[i]^2, i) <= BOUND"], show = "change(L, learn) <= 0" },
]

[[example]]
id = "one"
set = { w = [1, 1], x = [1, 2], d = 1, eta = 0.1 }
apply = "learn"
expect = { e = -1 }
"""
DERIVE = str(Path(sys.executable).with_name("derive"))


def measure(
    command: list[str], runs: int, before: Callable[[], object] = lambda: None
) -> tuple[float, float]:
    """Wall and CPU seconds."""
    samples = []
    for _ in range(runs):
        before()
        used, started = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]), time.perf_counter()
        ran = subprocess.run(command, capture_output=True, text=True)
        wall = time.perf_counter() - started
        samples.append((wall, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used))
        if ran.returncode == 2 or ran.stderr:
            raise SystemExit(f"{command}: {ran.stderr}")
    return min(wall for wall, _ in samples), min(cpu for _, cpu in samples)


def table(*headings: str) -> None:
    print()
    row(*headings)
    row(*["---"] * len(headings))


def row(*cells: object) -> None:
    print(
        "|",
        " | ".join(f"{cell:.3f}" if isinstance(cell, float) else str(cell) for cell in cells),
        "|",
        flush=True,
    )


def startup() -> None:
    table("command", "wall s", "CPU s", "wall, against importing SymPy", "CPU, likewise", "target")
    base = measure([sys.executable, "-c", "import sympy"], 7)
    row('python -c "import sympy"', *base, "", "", "")
    measure([DERIVE, "build", "hopfield"], 1)
    targets = {"--help": 0.5, "prove x^2+y^2>=2*x*y": 2, "check hopfield": 4, "build hopfield": 4}
    for words, target in targets.items():
        wall, cpu = measure([DERIVE, *words.split()], 7)
        row(f"derive {words}", wall, cpu, f"{wall / base[0]:.2f}x", f"{cpu / base[1]:.2f}x", f"{target}x")


def write_inputs(size: int) -> None:
    """`size` definitions, claims and rows of an example; and a table of 100 times as many points."""
    rows = [[n % 7 - 3, n % 5 - 2] for n in range(size)]
    model = derive.Model(
        symbols={"w[n]": "real", "x[n]": "sample", "d": "sample", "eta": "> 0"},
        define={"e": "d - sum(w[i]*x[i], i)", **{f"L{k}": f"e^2/2 + {k}*e^4" for k in range(size)}},
        step={"learn": {"w[i]": "w[i] - eta*grad(L0, w[i])"}},
        claim=[{"id": f"c{k}", "show": f"L{k} >= 0"} for k in range(size)],
        example=[
            {
                "id": "rows",
                "set": {"w": [1, 1], "eta": 0.01},
                "apply": "learn",
                "data": {"x": rows, "d": [sum(pair) for pair in rows]},
                "expect": {"w": [1, 1]},
            }
        ],
    )
    Path("model.toml").write_text(model.toml)
    points = ((n % 101 - 50, n % 103 - 51) for n in range(100 * size))
    Path("points.csv").write_text(
        "x1,x2,d\n" + "".join(f"{a / 50},{b / 50},{int(a > b)}\n" for a, b in points)
    )


def squares(size: int) -> str:
    return "+".join(f"(x{k}-x{k + 1})^2" for k in range(size)) + ">=0"


def commands() -> None:
    def clear() -> None:
        shutil.rmtree("new", ignore_errors=True)

    cases: dict[str, Callable[[int], str]] = {
        "list": lambda size: "list",
        "new --mlp": lambda size: f"new new/model --mlp {','.join(['8'] * (size // 5 + 1))}",
        "prove": lambda size: f"prove {squares(size)}",
        "show": lambda size: f"show model.toml grad({'+'.join(f'L{k}' for k in range(size))},w[i])",
        "check": lambda size: "check model.toml",
        "build": lambda size: "build model.toml --out new",
        "build, again": lambda size: "build model.toml",
        "build --check": lambda size: "build model.toml --check",
        "recheck": lambda size: "recheck proofs/model.cert.json",
        "report": lambda size: "report model.toml",
        "run": lambda size: "run model.toml --data points.csv --set eta=0.01",
        "separate": lambda size: "separate points.csv",
    }
    results: dict[str, list[float]] = {name: [] for name in cases}
    for size in SIZES:
        write_inputs(size)
        measure([DERIVE, "build", "model.toml"], 1)
        for name, words in cases.items():
            results[name] += measure([DERIVE, *words(size).split()], 2, clear)
    table("command", *(f"size {size}, {kind} s" for size in SIZES for kind in ("wall", "CPU")))
    for name, figures in results.items():
        row(name, *figures)


def api_calls(size: int) -> dict[str, Callable[[], object]]:
    model, x = derive.load("model.toml"), sp.symbols(f"x:{size + 1}")
    total = "+".join(f"L{k}" for k in range(size))
    return {
        "prove, a string": partial(derive.prove, squares(size)),
        "prove, SymPy": partial(derive.prove, sum((x[k] - x[k + 1]) ** 2 for k in range(size)) >= 0),
        "load": partial(derive.load, "model.toml"),
        "Model": partial(derive.Model, define={f"y{k}": x[k] * x[k + 1] for k in range(size)}),
        "expr": partial(model.expr, f"grad({total}, w[i])"),
        "evaluate": partial(model.evaluate, total, w=[1.0], x=[2.0], d=3.0),
        "model.prove": partial(model.prove, f"{total} >= 0"),
        "check": model.check,
        "build": partial(model.build, "api", fresh=True),
        "recheck": partial(derive.recheck, "api/proofs/model.cert.json"),
        "source": model.source,
        "compile, and call": lambda: model.compile().learn(w=[1.0], x=[2.0], d=3.0, eta=0.1),
        "run": partial(model.run, data=Path("points.csv"), values={"eta": 0.01}),
    }


def api() -> None:
    """The first call of each at a smaller size pays for imports and workers, and is not counted."""
    results: dict[str, list[float]] = {}
    for size in (2, *SIZES):
        write_inputs(size)
        for name, call in api_calls(size).items():
            started = time.perf_counter()
            call()
            results.setdefault(name, []).append(time.perf_counter() - started)
    table("call", *(f"size {size}, wall s" for size in SIZES))
    for name, figures in results.items():
        row(name, *figures[1:])


def whole_class() -> None:
    """Each submission has two claims and an example, and its own constants; a fifth have a false claim."""
    Path("class").mkdir()
    for n in range(SUBMISSIONS):
        Path(f"class/{n}.toml").write_text(SUBMISSION.replace("BOUND", str((n + 1) / 200)), "utf-8")
    table(f"{SUBMISSIONS} submissions", "wall s", "CPU s")
    for label, word in (("check", "check"), ("build", "build"), ("build, again", "build")):
        row(label, *measure([DERIVE, word, "class"], 1))


if __name__ == "__main__":
    for package in (derive, codegen):  # as pip does when it installs them
        compile_dir(package.__path__[0], quiet=1)
    parts = {"startup": startup, "commands": commands, "api": api, "class": whole_class}
    for part in sys.argv[1:] or parts:
        with TemporaryDirectory() as folder, chdir(folder):
            parts[part]()
