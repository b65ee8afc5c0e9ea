"""Z3 as a source of counterexamples and of uncertified proofs."""

import sys

import pytest

from derive.kernel.certificate import verify
from derive.kernel.claims import Proofs, obligations
from derive.kernel.points import Counterexample, packed
from derive.prove.budget import Budget
from derive.prove.smt import oracle, smt_point
from tests.sos.test_combine import SCALAR, stated


def ask(model, claim, seconds=30):
    (task,) = obligations(model, claim)
    return oracle(task.context, task.context.exposed(task.goal), Budget.of(seconds))


@pytest.mark.parametrize(
    ("given", "show"),
    [
        ("", "x^2 + x != 1"),
        ("", "x^3 != -2"),
        ("", "x/x == 1"),
        ("", "sqrt(x) >= 0"),
        ("x > 0", "sqrt(x) <= x"),
        ("y > 3", "max(x, -y) >= relu(x) + y - y"),
        ("", "(7*x - 17)^2 + (11*y + 13)^2 > 0"),
    ],
)
def test_a_false_claim_gets_a_point_that_the_kernel_accepts(given, show):
    model, claim = stated(given, show)
    point = smt_point(model, claim, Budget.of(30))
    assert verify(model, claim, Counterexample(packed(point), 0, ())).verdict == "refuted"
    assert ask(model, claim) is None


def test_a_proof_by_z3_is_not_certified():
    model, claim = stated("", "abs(x + y) <= abs(x) + abs(y)")
    result = verify(model, claim, Proofs((ask(model, claim),)))
    assert (result.verdict, result.certified) == ("proved", False)


def test_a_transcendental_claim_gets_no_point():
    assert smt_point(*stated("", "abs(tanh(x)) <= abs(x)"), Budget.of(30)) is None


def test_running_out_of_time_is_no_answer():
    hard = next(claim for claim in SCALAR.claims if claim.id == "sos-n8-d4-lowrank")
    assert ask(SCALAR, hard, seconds=0.5) is None


def test_a_solver_that_cannot_run_is_no_answer(monkeypatch, tmp_path):
    monkeypatch.setattr(sys, "executable", str(tmp_path / "missing"))
    assert ask(*stated("", "x^2 + x*y + y^2 + 17 > x")) is None
