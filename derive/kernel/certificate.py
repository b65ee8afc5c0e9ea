"""Certificate files: a model's text, and evidence for its claims as one table of nodes.

Each row of `nodes` is a kind and its fields, where a node is the number of an earlier row and a fraction is text.
"""

import json
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from fractions import Fraction
from functools import cache
from pathlib import PurePath
from typing import Any, get_type_hints

import msgspec

from derive.kernel import boxes, instability, points, ranges, stability  # noqa: F401  (they register themselves)
from derive.kernel.claims import Established, Evidence, domain_claim, established
from derive.kernel.context import Invalid
from derive.model.errors import InputError, TooLarge
from derive.model.load import model_from_sources
from derive.model.model import Claim, Model, Source
from derive.model.node import Node

FORMAT = 1
MAX_CERTIFICATE_BYTES = 64_000_000
MAX_DEPTH = 2_000

# Whatever a malformed step can make the algebra raise means only that the step is wrong.
_FAULTS = (
    ArithmeticError,
    AssertionError,
    AttributeError,
    LookupError,
    RecursionError,
    TooLarge,
    TypeError,
    ValueError,
)


class _Stated(msgspec.Struct):
    id: str
    verdict: str
    evidence: int | None


class _File(msgspec.Struct):
    format: int
    model: str
    sources: list[Source]
    claims: list[_Stated]
    nodes: list[list[Any]]


@dataclass(frozen=True)
class Certificate:
    model: Model  # read again from the text that the file carries
    stated: Mapping[str, tuple[str, Evidence | None]]  # by claim: its verdict, and the evidence for it


def all_claims(model: Model) -> list[Claim]:
    """The author's claims, then those about each step's domain."""
    return [*model.claims, *(claim for step in model.steps if (claim := domain_claim(model, step)))]


def verify(model: Model, claim: Claim, evidence: Evidence) -> Established:
    """The one way to a verdict other than `unknown`. Raises Invalid."""
    try:
        return established(evidence, model, claim)
    except _FAULTS as error:
        raise Invalid(f"a step cannot be replayed ({type(error).__name__}: {error})") from None


def _number_text(value: Fraction) -> str:
    is_long = (
        max(abs(value.numerator), value.denominator).bit_length() > 10_000
    )  # Python refuses that in decimal
    return f"{value.numerator:#x}/{value.denominator:#x}" if is_long else str(value)


def dumps(model: Model, stated: Iterable[tuple[str, str, Evidence | None]]) -> str:
    """`stated` gives each claim's id, verdict and evidence."""
    rows: list[str] = []

    @cache
    def row_of(node: Node) -> int:
        rows.append(
            json.dumps([type(node).__name__, *plain(node.fields)], ensure_ascii=False, separators=(",", ":"))
        )
        return len(rows) - 1

    def plain(value: Any) -> Any:
        if isinstance(value, tuple):
            return [plain(item) for item in value]
        return (
            row_of(value)
            if isinstance(value, Node)
            else _number_text(value)
            if isinstance(value, Fraction)
            else value
        )

    claims = [
        {"id": id_, "verdict": verdict, "evidence": plain(evidence)} for id_, verdict, evidence in stated
    ]
    sources = [{"file": PurePath(source.file).name, "text": source.text} for source in model.sources]
    head = json.dumps(
        {"format": FORMAT, "model": model.name, "sources": sources, "claims": claims},
        ensure_ascii=False,
        indent=1,
    )
    return head.removesuffix("\n}") + ',\n "nodes": [\n' + ",\n".join(rows) + "\n ]\n}\n"


def _kinds(base: type[Node] = Node) -> dict[str, type[Node]]:
    return {
        name: kind
        for sub in base.__subclasses__()
        for name, kind in {sub.__name__: sub, **_kinds(sub)}.items()
    }


@cache
def _field_types(kind: type[Node]) -> Any:
    hints = get_type_hints(kind)
    return tuple[tuple(hints[name] for name in kind.field_names)]  # type: ignore[misc]


def _nodes(rows: list[list[Any]]) -> list[Node]:
    kinds, nodes = _kinds(), list[Node]()
    depths: dict[Node, int] = {}

    def resolve(wanted: type, value: Any) -> Any:
        if wanted is Fraction:
            top, _, bottom = value.partition("/")
            return Fraction(int(top, 0), int(bottom or "1", 0))
        if type(value) is not int or value < 0:
            raise ValueError("a node is the number of an earlier row")
        return nodes[value]

    for number, row in enumerate(rows):
        try:
            kind = kinds[row[0]]
            nodes.append(node := kind(*msgspec.convert(row[1:], _field_types(kind), dec_hook=resolve)))
        except _FAULTS as error:
            raise Invalid(f"node {number} is malformed: {error}") from None
        depths[node] = 1 + max((depths[child] for child in node.children), default=0)
        if depths[node] > MAX_DEPTH:
            raise Invalid(f"node {number} is nested more than {MAX_DEPTH} deep")
    return nodes


def loads(text: str | bytes) -> Certificate:
    """Raises InputError if this is not a certificate, and Invalid if its evidence is malformed."""
    if len(text) > MAX_CERTIFICATE_BYTES:
        raise InputError(f"the certificate is larger than {MAX_CERTIFICATE_BYTES:,} bytes")
    try:
        data = json.loads(text)
        if isinstance(data, dict) and data.get("format", FORMAT) != FORMAT:
            raise ValueError(f"it has format {data['format']}, and this release reads format {FORMAT}")
        file = msgspec.convert(data, _File)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not a certificate: {error}") from None
    model, nodes, stated = model_from_sources(file.sources, file.model), _nodes(file.nodes), {}
    for claim in file.claims:
        evidence = (
            nodes[claim.evidence] if claim.evidence is not None and 0 <= claim.evidence < len(nodes) else None
        )
        if not isinstance(evidence, Evidence) and (evidence or claim.verdict != "unknown"):
            raise Invalid(f"the claim `{claim.id}` has no evidence")
        stated[claim.id] = claim.verdict, evidence if isinstance(evidence, Evidence) else None
    if [claim.id for claim in file.claims] != [claim.id for claim in all_claims(model)]:
        raise Invalid("the claims listed are not those of the model's text")
    return Certificate(model, stated)
