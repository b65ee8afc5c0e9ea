"""The quick form of `mutants.py`."""

from derive.kernel.context import Context
from tests.soundness.mutants import outcomes


def test_no_proof_of_a_false_mutant_is_accepted():
    assert {outcome for seed in range(12) for outcome in outcomes(seed, 0.1)} == {"refused"}


def test_the_run_notices_a_kernel_that_finds_everything_evident(monkeypatch):
    monkeypatch.setattr(Context, "is_absurd", lambda context: True)
    assert any(outcome.startswith("FAULT") for seed in range(12) for outcome in outcomes(seed, 0.1))
