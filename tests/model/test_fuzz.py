from benchmarks.fuzz import fuzz


def test_damaged_models_are_read_or_refused():
    assert fuzz("models", range(300)).keys() == {"read", "refused"}


def test_damaged_certificates_change_no_verdict():
    outcomes = fuzz("certificates", range(60)).keys()
    assert {"refused", "invalid"} <= outcomes <= {"refused", "invalid", "replayed"}
