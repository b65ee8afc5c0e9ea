"""Printed proofs: what they say, that they depend on the evidence alone, and that they fit on the page."""

import os
import subprocess
import sys
from dataclasses import replace

import pytest

from derive.kernel.certificate import all_claims, dumps
from derive.kernel.claims import Proofs
from derive.kernel.steps import Oracle
from derive.model.errors import InputError
from derive.prove.driver import verdict_from
from derive.prove.verdict import Verdict
from derive.report import latex
from derive.report.pdf import typeset
from derive.report.results import ModelReport
from tests.models import CASES
from tests.report.support import assert_fits, case, in_order, model_of, needs_tex, report_on, section

SCALARS = "[symbols]\nx = 'real'\ny = 'real'\n[[claim]]\nid = 'c'\n"
PRINTED = ["sized/hopfield", "sized/backprop", "sized/lyapunov-rule", "sized/perceptron", "sized/novikoff"]

REPLAY = """
import sys
from derive.kernel.certificate import all_claims, loads
from derive.prove.driver import verdict_from
from derive.report import latex, results
stored = loads(sys.stdin.buffer.read())
verdicts = (verdict_from(stored.model, c, stored.stated[c.id][1]) for c in all_claims(stored.model))
sys.stdout.buffer.write(latex.document(results.ModelReport(stored.model, tuple(verdicts))).encode())
"""


def test_hopfield_shows_each_step_of_the_energy_change():
    assert in_order(
        section(case("sized/hopfield"), "energy-change"),
        r"$w$ is symmetric with a zero diagonal",
        "definition of $E$",
        "the step changes only $v_k$",
        "multiply out",
        "$w$ has a zero diagonal",
        "$w$ is symmetric",
        r"= -\Delta v_k h_k}{definition of $h$",
    )


def test_a_later_proof_cites_the_earlier_equation_in_each_case():
    proof = section(case("sized/hopfield"), "energy-never-rises")
    assert proof.count("Case ") == proof.count("by (1)") == 3
    assert in_order(proof, r"= -(1 - v_k) h_k", r"$v_k \le 1$ and $h_k > 0$")


def test_an_equation_is_not_cited_without_its_hypotheses():
    model = model_of(
        "[symbols]\nx = 'real'\na = 'real'\n[flow.f]\nx = '-a^2*x'\n"
        "[[claim]]\nid = 'special'\ngiven = ['a == 1']\nshow = 'rate(x^2, f) == -2*x^2'\n"
        "[[claim]]\nid = 'general'\nshow = 'rate(x^2, f) <= 0'\n"
        "[[claim]]\nid = 'again'\ngiven = ['a == 1']\nshow = 'rate(x^2, f) <= 0'\n"
    )
    report = report_on(model)
    assert "by (1)" not in section(report, "general")
    assert "by (1)" in section(report, "again")


def test_the_hidden_delta_goes_through_each_layer():
    assert in_order(
        section(case("sized/backprop"), "hidden-delta"),
        r"\frac{\partial e}{\partial O_j}\frac{\partial O_j}{\partial H_j}}{chain rule through $O$",
        r"\sum_k\frac{\partial e}{\partial I_k}\frac{\partial I_k}{\partial O_j}}{chain rule through $I$",
        r"definition of $\delta_{\mathrm{out}}$",
    )


def test_the_lyapunov_law_cancels_its_matrix():
    proof = section(case("sized/lyapunov-rule"), "rate")
    assert in_order(
        proof, "is invertible", "chain rule through $V$", "definition of $A$", "$A$ times its inverse"
    )


@pytest.mark.parametrize("name", PRINTED)
def test_no_step_is_left_to_the_computer(name):
    assert "put in every definition" not in latex.document(case(name))


def test_an_induction_has_its_three_parts():
    proof = section(case("sized/novikoff"), "after-any-number-of-mistakes")
    assert in_order(proof, "Start where", "By induction", "At the start", "A step keeps", "gives the result")


@pytest.mark.parametrize(
    ("name", "found"), [("stable/fossil-poly2", "For V take"), ("find/lms-bounded-input", "if and only if")]
)
def test_stability_and_ranges_give_their_conditions_one_by_one(name, found):
    report = case(name)
    used = report.claims[0].evidence.theorem(report.model, report.model.claims[0])
    labels = [f"{n}. {task.label[0].upper()}{task.label[1:]}" for n, task in enumerate(used.obligations, 1)]
    assert len(labels) > 3
    assert in_order(section(report, "c"), found, *labels)


def test_a_sum_of_squares_is_shown_as_one():
    proof = section(report_on(model_of(SCALARS + "show = 'x^2 + 2*y^2 + 1 >= 2*x*y + 2*y'")), "c")
    assert proof.count(")^2") >= 2
    assert "squares are not negative" in proof


def test_a_reason_about_a_summand_names_its_index():
    show = "sum(abs(g[i]), i) >= sqrt(sum(g[i]^2, i))"
    report = report_on(model_of(f"[symbols]\n'g[n]' = 'real'\n[[claim]]\nid = 'c'\nshow = '{show}'"))
    assert in_order(section(report, "c"), r"since $\lvert g_i\rvert \ge 0$")


def test_a_certificate_with_long_numbers_is_summarised():
    show = "show = '123456789013*x^2 + 98765432107*y^2 + 31415926535 >= 2718281829*x*y + 1414213562*y'"
    assert in_order(section(report_on(model_of(SCALARS + show)), "c"), "weighted sum of", ".cert.json")


def test_a_solver_s_word_is_flagged():
    model = model_of(SCALARS + "show = 'x^2 >= 0'")
    verdict = verdict_from(model, model.claims[0], Proofs((Oracle("z3"),)))
    assert in_order(section(ModelReport(model, (verdict,)), "c"), "Not certified", "z3")


def test_an_open_claim_is_no_theorem():
    model = model_of(SCALARS + "show = 'x^2 >= 0'")
    source = latex.document(ModelReport(model, (Verdict("c", "unknown", reason="out of time"),)))
    assert "neither proved nor refuted" in source
    assert not any(text in source for text in (r"\begin{theorem}", r"\begin{proof}", "out of time"))


def test_a_counterexample_is_worked_through():
    report = report_on(model_of(SCALARS + "set = { x = 1, y = -3 }\nshow = 'x^2 + x*y > y + 2'"))
    assert in_order(section(report, "c"), "Take $x = 1$", r"1^2 + 1(-3) = -2", "= -1", "is false")
    awkward = case("awkward")
    assert "Step 2 of the chain fails" in section(awkward, "chain")
    assert "is undefined" in section(awkward, "undefined")
    assert "contradict each other" in section(awkward, "empty")


def test_an_example_has_its_substitutions_and_its_table():
    source = latex.document(case("sized/perceptron"))
    assert in_order(
        source, r"0.5 \cdot 0 + 0.7 \cdot 1 - 0.6 = 0.1", r"\begin{tabular}", "mismatch (erratum)"
    )


def test_the_luck_of_the_search_leaves_no_trace():
    report = case("sized/hopfield")
    luck = {"seconds": 9.9, "witness": None, "notes": ("a hint",), "method": "other", "reason": "why"}
    verdicts = tuple(replace(verdict, **luck) for verdict in report.claims)
    examples = tuple(replace(example, seconds=9.9) for example in report.examples)
    assert latex.document(ModelReport(report.model, verdicts, examples)) == latex.document(report)


@pytest.mark.parametrize(("name", "hash_seed"), [("sized/hopfield", "1"), ("sized/novikoff", "2")])
def test_a_stored_certificate_prints_the_same_in_another_process(name, hash_seed):
    report = replace(case(name), examples=())
    assert [verdict.id for verdict in report.claims] == [claim.id for claim in all_claims(report.model)]
    stored = dumps(report.model, [(v.id, v.verdict, v.evidence) for v in report.claims]).encode()
    env = os.environ | {"PYTHONHASHSEED": hash_seed}
    done = subprocess.run(
        [sys.executable, "-c", REPLAY],
        input=stored,
        env=env,
        cwd=CASES.parents[1],
        capture_output=True,
        check=True,
    )
    assert done.stdout.decode() == latex.document(report)


@needs_tex
@pytest.mark.parametrize("name", [*PRINTED, "find/lms-bounded-input", "awkward"])
def test_compiles_with_nothing_past_the_margin(name):
    assert_fits(latex.document(case(name)))


@needs_tex
def test_a_very_long_statement_compiles():
    terms = " + ".join(f"{n + 2}*x^{2 * (n % 20)}*y^{2 * (n // 20)}" for n in range(400))
    assert_fits(latex.document(report_on(model_of(SCALARS + f"show = '{terms} >= 0'"))))


@needs_tex
def test_fragments_share_a_document_that_has_theorems_of_its_own():
    fragments = "".join(latex.document(case(name), fragment=True) for name in ("sized/backprop", "awkward"))
    assert r"\documentclass" not in fragments
    preamble = (
        r"\documentclass{article}\usepackage{amsmath,amssymb,amsthm,graphicx}\newtheorem{theorem}{Satz}"
    )
    assert_fits(f"{preamble}\\begin{{document}}\n{fragments}\\end{{document}}\n")


def test_without_tex_the_message_says_what_to_install(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path))
    with pytest.raises(InputError, match="texlive-latex-base"):
        typeset("")
