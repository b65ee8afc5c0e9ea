"""Exit statuses, standard output and standard error."""

import json
import os
import pty
import subprocess
import sys
from pathlib import Path
from xml.etree import ElementTree

import pytest

import derive


@pytest.mark.parametrize(
    ("arguments", "status", "verdict"),
    [
        (["-x^2 <= 0"], 0, "proved"),
        (["--given", "-x < 0", "-x^3 < 0"], 0, "proved"),
        (["--x >= x"], 0, "proved"),
        (["-E*I - e <= pi"], 1, "refuted"),
        (["x > 5", "--given", "x > 1", "--given=x < 0"], 1, "vacuous"),
        (["sum(x[i], i) > 0", "--declare", "x[n] = > 0"], 0, "proved"),
    ],
)
def test_prove(command, arguments, status, verdict):
    ran = command("prove", *arguments, "--json")
    assert (ran.status, json.loads(ran.out)["models"][0]["claims"][0]["verdict"], ran.err) == (
        status,
        verdict,
        "",
    )
    assert verdict in command("prove", *arguments).out


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["prove", "x = 1", "--json"], "=="),
        (["prove", "x[1] > 0"], "declare"),
        (["prove", "__import__('os').getcwd() > 0"], "error"),
        (["prove", "x > 0", "--jsno"], "--jsno"),
        (["prove", "x > 0", "--timeout", "-1"], "timeout"),
        (["check", "sqare.toml", "--json"], "did you mean `square.toml`"),
        (["check", "square.toml", "--junit", "square.toml"], ".xml"),
        (["show", "square.toml", "grad(E, y)"], "unknown name `y`"),
        (["recheck", "square.toml"], "not a certificate"),
        (["recheck", "."], "cannot read"),
        (["build", "square.toml", "--backend", "c"], "numpy or numba"),
        (["build", "square.toml", "--out", "square.toml"], "cannot write"),
        (["check", "square.toml", "--scheduler", "nonsense://"], "scheduler"),
        (["new", "square"], "exists"),
        (["new", "--loss", "squared"], "--mlp"),
        (["run", "square.toml", "--set", "x"], "NAME=VALUE"),
    ],
    ids=lambda value: " ".join(value) if isinstance(value, list) else "",
)
def test_bad_input_exits_2_with_a_message_and_writes_nothing(command, arguments, message):
    ran = command(*arguments)
    assert (ran.status, ran.out, os.listdir()) == (2, "", ["square.toml"])
    assert message in ran.err
    assert "internal error" not in ran.err


def test_json_is_what_the_api_returns(command):
    def timeless(report):
        return [{**claim, "seconds": 0} for claim in report["models"][0]["claims"]]

    assert timeless(json.loads(command("check", "square", "--json").out)) == timeless(
        derive.load("square").check()
    )


def test_junit_lists_failures_and_bad_models(command):
    Path("false.toml").write_text('[[claim]]\nid = "<no>"\nshow = "1 > 2"')
    Path("broken.toml").write_text("[symbols")
    for _ in range(2):
        assert command("check", ".", "--junit", "results.xml").status == 2
    cases = list(ElementTree.parse("results.xml").iter("testcase"))
    assert len(cases) == 4
    assert [case.get("name") for case in cases if case.find("failure") is not None] == ["<no>"]
    with pytest.raises(AssertionError, match=r"(?s)broken\.toml:1.*<no>: refuted"):
        derive.check(".").assert_ok()


def test_show(command):
    assert command("show", "square.toml", "-grad(E, x)").out == "-2*x\n"
    assert r"\eta" in command("show", "square.toml", "next(x, shrink)", "--latex").out


def test_a_starter_file_passes(command):
    assert command("new").out == "wrote model.toml\n"
    assert command("check", "model.toml").status == 0


def test_the_report_is_replaced_only_if_it_was_generated(command):
    assert [command("report", "square.toml").status for _ in range(2)] == [0, 0]
    assert "not-strictly" in Path("report.html").read_text()
    Path("report.html").write_text("<p>mine</p>")
    assert command("report", "square.toml").status == 2


def test_list(command):
    assert "hopfield" in [line.split()[0] for line in command("list").out.splitlines()]


def imported_by(*arguments):
    ran = subprocess.run(
        [sys.executable, "-X", "importtime", "-m", "derive", *arguments], capture_output=True, text=True
    )
    assert ran.returncode == 0
    return {line.split("|")[-1].strip() for line in ran.stderr.splitlines()}


def test_help_imports_none_of_the_engine():
    assert not imported_by("--help") & {"derive.model", "sympy", "numpy", "rich", "lark", "flint"}


def test_recheck_imports_no_search_and_no_solver(command):
    command("build", "square.toml")
    imported = imported_by("recheck", "proofs/square.cert.json")
    assert "derive.kernel.rules" in imported
    assert not imported & {"derive.prove", "z3", "clarabel", "scipy", "numpy", "sympy"}


def test_a_bar_is_drawn_on_a_terminal():
    script = (
        "from derive import console; console.QUIET_SECONDS = 0\n"
        "with console.progress_bar('checking') as bar:\n bar.update(3, 7); input()"
    )
    terminal, child = pty.openpty()
    with subprocess.Popen(
        [sys.executable, "-c", script],
        stdin=subprocess.PIPE,
        stderr=child,
        env=os.environ | {"TERM": "xterm"},
    ) as ran:
        os.close(child)
        shown = b""
        while b"3/7" not in shown:
            shown += os.read(terminal, 1000)
        ran.communicate(b"\n")
    os.close(terminal)
    assert b"checking" in shown


def test_an_expression_that_blows_up_is_refused(command):
    doubling = "".join(f'q{n + 1} = "sin(q{n})*q{n}"\n' for n in range(40))
    Path("deep.toml").write_text(f'[symbols]\nx = "real"\n[define]\nq0 = "x"\n{doubling}')
    assert command("show", "deep.toml", "q40").status == 0
    ran = command("show", "deep.toml", "q40", "--unfold", "--timeout", 2)
    assert (ran.status, ran.out) == (2, "")
    assert "terms and factors" in ran.err or "out of time" in ran.err


def test_check_refuses_what_build_would_not_typeset(command):
    Path("named.toml").write_text("[symbols]\nx = 'real'\n[latex]\ny = 'Y'\n")
    ran = command("check", "named.toml")
    assert (ran.status, "named.toml:4: latex.y" in ran.err) == (2, True)
