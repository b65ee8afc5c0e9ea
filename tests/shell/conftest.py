import gc
import signal
import sys
from dataclasses import dataclass
from pathlib import Path

import pytest

from derive import cli

SQUARE = """
title = "A square"

[symbols]
x = "real"
eta = "(0, 1)"

[define]
E = "x^2"

[step.shrink]
x = "x - eta*grad(E, x)"

[[claim]]
id = "falls"
show = "change(E, shrink) <= 0"

[[claim]]
id = "not-strictly"
show = "change(E, shrink) < 0"
expect = "refuted"
"""


@dataclass
class Ran:
    status: int
    out: str
    err: str


@pytest.fixture
def folder(tmp_path, monkeypatch):
    """The current folder, which holds `square.toml` and nothing else."""
    monkeypatch.chdir(tmp_path)
    Path("square.toml").write_text(SQUARE)
    return tmp_path


@pytest.fixture
def command(folder, monkeypatch, capsys):
    """Runs `derive` in this process, where workers are already warm."""
    monkeypatch.setattr(gc, "set_threshold", lambda *args: None)
    monkeypatch.setattr(signal, "signal", lambda *args: None)

    def run(*args):
        monkeypatch.setattr(sys, "argv", ["derive", *map(str, args)])
        with pytest.raises(SystemExit) as stopped:
            cli.main()
        return Ran(stopped.value.code, *capsys.readouterr())

    return run
