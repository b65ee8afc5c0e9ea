"""Certificates replayed by the kernel alone: nothing here imports a tactic or a solver."""

from dataclasses import dataclass
from pathlib import Path

from derive.kernel.certificate import MAX_CERTIFICATE_BYTES, Certificate, all_claims, loads, verify
from derive.kernel.context import Invalid
from derive.model.errors import InputError, Place
from derive.model.model import Claim
from derive.report.results import FAILED, OK, UNKNOWN


@dataclass(frozen=True)
class Replayed:
    id: str
    verdict: str  # as the kernel found it, or `invalid`
    status: str
    reason: str = ""

    def as_json(self) -> dict[str, object]:
        certified = self.verdict not in (UNKNOWN, "invalid")
        return {"id": self.id, "verdict": self.verdict, "certified": certified, "reason": self.reason}


def read_certificate(path: Path) -> Certificate:
    try:
        with path.open("rb") as file:
            return loads(file.read(MAX_CERTIFICATE_BYTES + 1))
    except OSError as error:
        raise InputError(f"cannot read the file: {error.strerror}", Place(str(path))) from None
    except InputError as error:
        raise InputError(str(error), Place(str(path))) from None


def recheck(path: str | Path) -> list[Replayed]:
    """Replay a certificate file. Raises InputError if it is not one."""
    try:
        certificate = read_certificate(Path(path))
    except Invalid as error:
        return [Replayed("certificate", "invalid", FAILED, str(error))]
    own, claims = len(certificate.model.claims), all_claims(certificate.model)
    return [_replayed(certificate, claim, is_own=n < own) for n, claim in enumerate(claims)]


def _replayed(certificate: Certificate, claim: Claim, is_own: bool) -> Replayed:
    stated, evidence = certificate.stated[claim.id]
    if evidence is None:
        return Replayed(
            claim.id, UNKNOWN, UNKNOWN if is_own else OK, "the certificate has no evidence for it"
        )
    try:
        result = verify(certificate.model, claim, evidence)
    except Invalid as error:
        return Replayed(claim.id, "invalid", FAILED, str(error))
    if result.verdict != stated:
        return Replayed(
            claim.id, "invalid", FAILED, f"it is stated as {stated}, but its evidence says {result.verdict}"
        )
    if not result.certified:
        reason = f"it is stated as {stated} on an SMT solver's word, which cannot be replayed"
        return Replayed(claim.id, UNKNOWN, UNKNOWN if is_own else OK, reason)
    if stated == claim.expect or (not is_own and stated != "refuted"):
        return Replayed(claim.id, stated, OK)
    return Replayed(claim.id, stated, FAILED, f"the model expects {claim.expect}")
