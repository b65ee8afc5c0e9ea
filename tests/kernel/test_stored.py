"""Certificates as release 0.1.0 wrote them. They are never regenerated: every later release must replay them."""

import pytest

from derive.kernel.certificate import all_claims, loads, verify
from tests.models import CASES


@pytest.mark.parametrize("path", sorted((CASES / "format-1").glob("*.cert.json")), ids=lambda path: path.name)
def test_a_stored_certificate_gives_its_verdicts(path):
    certificate = loads(path.read_bytes())
    for claim in all_claims(certificate.model):
        verdict, evidence = certificate.stated[claim.id]
        result = verify(certificate.model, claim, evidence)
        assert (result.verdict, result.certified) == (verdict, True), claim.id
