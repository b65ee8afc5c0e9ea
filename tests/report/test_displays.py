"""The terminal, JUnit, the HTML page and notebooks."""

import json
import re
import shutil
import subprocess
import sys
from dataclasses import replace
from html.parser import HTMLParser
from xml.etree import ElementTree

import pytest

from derive.prove.verdict import Verdict
from derive.report import html, notebook
from derive.report.junit import junit_xml
from derive.report.terminal import print_reports
from tests.models import CASES
from tests.report.support import case

ROOT = CASES.parents[1]
MEASURE = """<script>
const page = document.documentElement, bar = document.querySelector("mfrac");
const [above, below] = [...bar.children].map(part => part.getBoundingClientRect());
document.title = JSON.stringify([page.scrollWidth <= page.clientWidth, above.bottom <= below.top + 1]);
</script>"""


def tags(page):
    found = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: found.append((tag, dict(attributes)))
    parser.feed(page)
    return found


def with_verdict(report, number, verdict):
    claims = list(report.claims)
    claims[number] = Verdict(claims[number].id, verdict, claims[number].expect, reason="out of time")
    return replace(report, claims=tuple(claims))


@pytest.mark.parametrize(
    ("number", "verdict", "status"),
    [
        (0, "proved", 0),
        (0, "refuted", 1),
        (0, "vacuous", 1),
        (0, "unknown", 3),
        (4, "proved", 1),
        (-1, "unknown", 0),
        (-1, "refuted", 1),
    ],
)
def test_exit_status(number, verdict, status):
    assert with_verdict(case("sized/hopfield"), number, verdict).exit_status == status


def test_json_keeps_the_checks_of_steps_apart():
    data = json.loads(json.dumps(case("sized/hopfield").as_json()))
    assert [step["id"] for step in data["steps"]] == ["domain of update", "domain of together"]
    assert len(data["claims"]) == 6


def test_piped_output_is_plain_and_explains_only_what_went_wrong(capsys):
    print_reports([case("sized/hopfield")])
    quiet = capsys.readouterr().out
    assert quiet.isascii()
    assert "counterexample" not in quiet
    assert quiet.endswith("9 checked, all as expected\n")
    print_reports([case("awkward")])
    loud = capsys.readouterr().out
    assert re.search(r"FAIL chain +refuted.*step 2 of the chain.*counterexample: W = ", loud, re.DOTALL)
    assert "printed 2.6, computed 2.5" in loud


def test_a_terminal_gets_unicode_formulas(capsys, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    print_reports([case("sized/hopfield")], verbose=True)
    assert "ΔE = −Δvₖ·hₖ" in capsys.readouterr().out


def test_the_terminal_imports_nothing_heavy():
    code = (
        "import sys, derive.report.terminal; print(*{'sympy', 'numpy', 'jinja2', 'rich'} & set(sys.modules))"
    )
    assert subprocess.check_output([sys.executable, "-c", code], cwd=ROOT).strip() == b""


def test_junit_counts_failures_unknowns_and_bad_files():
    reports = [with_verdict(case("sized/hopfield"), 0, "unknown"), case("awkward")]
    root = ElementTree.fromstring(junit_xml(reports, {"bad.toml": "line 3: \x00 <oops>"}).encode())
    assert [root.get(key) for key in ("tests", "failures", "errors", "skipped")] == ["16", "5", "1", "1"]
    assert "counterexample" in root.find(".//testcase[@name='chain']/failure").text


def test_the_page_is_self_contained_and_text_stays_text():
    page = html.page([case("sized/perceptron"), case("awkward")])
    found = tags(page)
    assert {tag for tag, _ in found} >= {"math", "table", "details"}
    assert not {tag for tag, _ in found} & {"script", "link", "iframe"}
    targets = [value for _, given in found for key, value in given.items() if key.endswith(("src", "href"))]
    assert all(target.startswith(("#", "data:")) for target in targets)
    assert "感知器" in page
    assert "&lt;script&gt;" in page


@pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not installed")
def test_chromium_sets_the_mathematics_within_the_window(tmp_path):
    (path := tmp_path / "report.html").write_text(html.page([case("sized/hopfield")]) + MEASURE, "utf-8")
    options = [
        "--headless",
        "--no-sandbox",
        "--disable-gpu",
        "--disable-background-networking",
        "--window-size=700,900",
    ]
    command = ["chromium", *options, f"--user-data-dir={tmp_path}", "--dump-dom", path.as_uri()]
    assert (
        b"<title>[true,true]</title>"
        in subprocess.run(command, capture_output=True, timeout=120, check=True).stdout
    )


def test_a_notebook_shows_mathematics():
    report = case("sized/hopfield")
    assert "<mi>θ</mi>" in notebook.model_html(report.model)
    assert "Counterexample" in notebook.verdict_html(report.model, report.claims[4])
    assert "refuted, as expected" in notebook.report_html(report)


def test_the_tutorial_notebook_runs(tmp_path, monkeypatch):
    nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
    monkeypatch.setenv("PYTHONPATH", str(ROOT))
    book = nbformat.read(ROOT / "docs" / "tutorial.ipynb", as_version=4)
    nbclient.NotebookClient(book, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    shown = [output.get("data", {}) for cell in book.cells for output in cell.get("outputs", [])]
    assert sum("<math" in data.get("text/html", "") for data in shown) >= 3
    assert any("text/latex" in data for data in shown)
