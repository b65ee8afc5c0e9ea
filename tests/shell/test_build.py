"""`derive build`: what it writes, what it reuses, and what it leaves alone."""

import json
import os
import runpy
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

import derive
from derive.work import tasks
from derive.work.build import stem
from derive.work.files import write_files
from tests.shell import faults

CODE, TEX, CERTIFICATE = map(Path, ("generated/square.py", "proofs/square.tex", "proofs/square.cert.json"))


def snapshot():
    return {
        path: (path.read_bytes(), path.stat().st_mtime_ns) for path in Path().rglob("*") if path.is_file()
    }


def edit(path, old, new):
    text = Path(path).read_text()
    assert old in text
    Path(path).write_text(text.replace(old, new))


@pytest.fixture
def built(command):
    assert command("build", "square.toml").status == 0
    return snapshot()


def test_the_files_work(command, built):
    assert built.keys() == {Path("square.toml"), CODE, TEX, CERTIFICATE}
    assert runpy.run_path(CODE)["shrink"](x=2.0, eta=0.25).x == 1.0
    assert command("recheck", CERTIFICATE).status == 0


def test_a_rebuild_searches_for_nothing_and_touches_nothing(command, built, monkeypatch):
    monkeypatch.setattr(tasks, "decide", faults.panic)
    assert command("build", "square.toml").status == command("build", ".", "--check").status == 0
    assert snapshot() == built


def test_a_rebuild_makes_again_only_the_files_that_could_differ(command, built, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "write_code", faults.refuse)
        patch.setattr(tasks, "write_proofs", faults.refuse)
        assert command("build", "square.toml").status == 0
        assert command("build", "square.toml", "--check").status == 2
        assert command("build", "square.toml", "--fragment").status == 2
        patch.setattr("derive.work.receipts._program", lambda: "another release")
        assert command("build", "square.toml").status == 2
    edit(CODE, "import numpy", "import  numpy")
    edit(TEX, "A square", "A circle")
    assert command("build", "square.toml").status == 0
    assert (CODE.read_bytes(), TEX.read_bytes()) == (built[CODE][0], built[TEX][0])


def test_a_rebuild_follows_a_data_file(command):
    example = "[[example]]\nid = 'e'\nset = { w = 0 }\napply = 'add'\ndata = 'rows.csv'\nexpect = { w = 3 }"
    Path("total.toml").write_text(f"[symbols]\nw = 'real'\nx = 'sample'\n[step.add]\nw = 'w + x'\n{example}")
    for rows, status in (("1\n2", 0), ("1\n4321", 1)):
        Path("rows.csv").write_text(f"x\n{rows}\n")
        assert command("build", "total.toml").status == status
    assert "4322" in Path("proofs/total.tex").read_text()


def test_only_a_changed_claim_is_searched_again(command, built, monkeypatch):
    monkeypatch.setattr(tasks, "decide", faults.panic)
    edit("square.toml", "< 0", "< -1")
    claims = json.loads(command("build", "square.toml", "--json").out)["models"][0]["claims"]
    assert [claim["verdict"] for claim in claims] == ["proved", "unknown"]


def test_an_unknown_claim_is_searched_again_on_request(command, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(tasks, "decide", faults.panic)
        assert command("build", "square.toml").status == 3
    assert command("build", "square.toml").status == 3
    assert command("recheck", CERTIFICATE).status == 3
    assert command("build", "square.toml", "--timeout", 10).status == 0


def test_a_stored_proof_does_not_outlive_its_hypotheses(command, built):
    edit("square.toml", "(0, 1)", "(0, 2)")
    edit(CERTIFICATE, "(0, 1)", "(0, 2)")
    assert command("recheck", CERTIFICATE).status == 1
    assert derive.build("square.toml").claims["falls"].verdict == "refuted"


def test_a_stored_verdict_is_not_believed(command, built):
    edit(CERTIFICATE, '"verdict": "refuted"', '"verdict": "proved"')
    ran = command("recheck", CERTIFICATE, "--json")
    assert (ran.status, json.loads(ran.out)["models"][0]["claims"][1]["verdict"]) == (1, "invalid")
    assert command("build", "square.toml", "--check").status == 1
    assert command("build", "square.toml").status == 0
    assert CERTIFICATE.read_bytes() == built[CERTIFICATE][0]


def test_check_shows_a_diff_finds_orphans_and_writes_nothing(command, built):
    shutil.copy(CODE, "generated/old.py")
    Path("generated/mine.py").write_text("x = 1\n")
    edit(CODE, "import numpy", "import os, numpy")
    TEX.unlink()
    before, ran = snapshot(), command("build", ".", "--check")
    assert ran.status == 1
    assert all(part in ran.out for part in ("-import os, numpy", "square.tex: it is missing", "old.py"))
    assert "mine.py" not in ran.out
    assert "old.py" not in command("build", "square.toml", "--check").out
    assert snapshot() == before


def test_windows_line_ends_are_not_stale(command, built):
    for path in (CODE, TEX, CERTIFICATE, Path("square.toml")):
        path.write_bytes(path.read_bytes().replace(b"\n", b"\r\n"))
    assert command("build", "square.toml", "--check").status == 0


@pytest.mark.parametrize("path", [CODE, TEX, CERTIFICATE])
def test_a_file_of_the_users_is_never_replaced(command, path):
    path.parent.mkdir()
    path.write_text("my own work")
    before, ran = snapshot(), command("build", "square.toml")
    assert (ran.status, snapshot()) == (2, before)
    assert str(path) in ran.err


@pytest.mark.parametrize(("twin", "backend"), [("Square", "numpy"), ("square-numba", "numba")])
def test_two_models_with_one_stem_are_refused(command, twin, backend):
    Path("more").mkdir()
    shutil.copy("square.toml", f"more/{twin}.toml")
    ran = command("build", "square.toml", "more", "--backend", backend)
    assert (ran.status, Path("generated").exists()) == (2, False)
    assert f"{twin}.toml" in ran.err


def test_a_numba_module_follows_its_model(command):
    assert command("build", "square.toml", "--backend", "numba").status == 0
    before = Path("generated/square_numba.py").read_text()
    edit("square.toml", '"x^2"', '"x^2/2"')
    command("build", "square.toml")
    assert Path("generated/square_numba.py").read_text() != before


def test_a_bad_model_writes_nothing_and_stops_no_other(command):
    Path("bad.toml").write_text('[symbols]\nx = "real"\n[define]\nE = "2x"\n')
    Path("my räte 1.toml").write_text('title = """a "" \\\\ }{ %"""')
    ran = command("build", ".")
    assert ran.status == 2
    assert "bad.toml:4: define.E" in ran.err
    assert sorted(path.name for path in Path("generated").iterdir()) == ["my_räte_1.py", "square.py"]
    assert "error" not in command("build", "my räte 1.toml").err


@pytest.mark.parametrize(
    ("name", "expected"), [("a-b", "a_b"), ("2nd", "_2nd"), ("lambda", "lambda_"), ("../x", "___x")]
)
def test_a_stem_is_an_identifier(name, expected):
    assert stem(derive.Model(name=name)._model) == expected


def test_files_are_written_all_or_none(folder):
    before = snapshot()
    with pytest.raises(derive.InputError, match="cannot write"):
        write_files({Path("square.toml"): "new", Path("square.toml/inside"): "impossible"})
    assert snapshot() == before


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs LaTeX")
def test_a_pdf_replaces_only_its_own(command):
    pdf = TEX.with_suffix(".pdf")
    assert [command("build", "square.toml", "--pdf").status for _ in range(2)] == [0, 0]
    assert pdf.read_bytes().startswith(b"%PDF")
    pdf.write_bytes(b"%PDF with my notes")
    assert command("build", "square.toml", "--pdf").status == 2


def test_the_files_depend_on_no_hash_seed_and_no_folder(folder, built):
    arguments = ["build", folder / "square.toml", "--out", "again", "--jobs", "1"]
    subprocess.run(
        [sys.executable, "-m", "derive", *arguments], env=os.environ | {"PYTHONHASHSEED": "7"}, check=True
    )
    assert all(("again" / path).read_bytes() == built[path][0] for path in (CODE, TEX, CERTIFICATE))
