import pytest

from derive.examples.replay import replay_example
from derive.kernel.certificate import all_claims
from derive.model.load import built_in_models, load_model
from derive.prove.driver import decide


@pytest.mark.parametrize("name", built_in_models())
def test_a_built_in_model_checks(name):
    model = load_model(name)
    assert model.title and model.source and all(claim.title for claim in model.claims)
    assert {claim.expect for claim in model.claims} == {"proved", "refuted"}
    for claim in all_claims(model):
        verdict = decide(model, claim, 60)
        assert (claim.id, verdict.verdict) == (claim.id, claim.expect)
        assert "no point that meets the givens was found" not in verdict.notes, claim.id
    assert all(replay_example(model, example).status == "ok" for example in model.examples)
