"""What an earlier build's certificate holds for the claims that have not changed since."""

from dataclasses import replace
from pathlib import Path

from derive.kernel.certificate import all_claims
from derive.kernel.claims import Evidence
from derive.kernel.context import Invalid
from derive.model.errors import InputError, Place
from derive.model.model import Claim, Model
from derive.work.recheck import read_certificate

Stored = dict[str, Evidence | None]  # by claim; None where it was left unknown


def stored_evidence(model: Model, path: Path) -> Stored:
    """Nothing here is believed until the kernel has replayed it."""
    try:
        certificate = read_certificate(path)
    except InputError, Invalid:
        return {}
    if _declarations(certificate.model) != _declarations(model):
        return {}
    before = {claim.id: _statement(claim) for claim in all_claims(certificate.model)}
    return {c.id: certificate.stated[c.id][1] for c in all_claims(model) if before.get(c.id) == _statement(c)}


def _declarations(model: Model) -> tuple[object, ...]:
    return (
        {name: (symbol.shape, symbol.domain) for name, symbol in model.symbols.items()},
        {name: (definition.indices, definition.body) for name, definition in model.definitions.items()},
        *(
            {name: [(each.target, each.value) for each in rule] for name, rule in rules.items()}
            for rules in (model.steps, model.flows)
        ),
    )


def _statement(claim: Claim) -> Claim:
    return replace(claim, expect="", title="", source="", note="", place=Place())
