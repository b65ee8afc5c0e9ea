"""The quick form of the soundness run; `long_run.py` is the same on many more seeds."""

import pytest

from derive.kernel import rules
from tests.soundness.trial import trial


@pytest.mark.parametrize("seed", range(60))
def test_no_wrong_verdict_and_no_accepted_forgery(seed):
    assert trial(seed, seconds=1.0).faults == []


@pytest.mark.parametrize(
    "complaint", ["no term of a combination is positive", "a combination does not add up to 0"]
)
def test_the_run_notices_a_kernel_that_skips_a_check(monkeypatch, complaint):
    require = rules.require
    monkeypatch.setattr(
        rules, "require", lambda condition, text: require(condition or text == complaint, text)
    )
    assert any("accepted" in fault for seed in range(60) for fault in trial(seed, seconds=1.0).faults)
