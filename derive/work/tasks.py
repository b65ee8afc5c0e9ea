"""What workers do to a model. Each task imports its own part of the engine, so the caller need not."""

from dataclasses import replace
from functools import cache
from time import monotonic
from typing import TYPE_CHECKING

from derive.calculus.calculus import calculus_of
from derive.kernel.certificate import dumps
from derive.kernel.context import Invalid
from derive.model.errors import MAX_WRITTEN_NODES, InputError

if TYPE_CHECKING:
    from derive.examples.results import ExampleResult
    from derive.kernel.claims import Evidence
    from derive.model.expr import Expr
    from derive.model.model import Claim, Model
    from derive.prove.verdict import Verdict


def decide(model: Model, claim: Claim, timeout: float) -> Verdict:
    from derive.prove import driver

    return driver.decide(model, claim, timeout)


def replay_evidence(model: Model, claim: Claim, evidence: Evidence) -> Verdict | None:
    from derive.prove import driver

    started = monotonic()
    try:
        verdict = driver.verdict_from(model, claim, evidence)
    except Invalid:
        return None
    return replace(verdict, seconds=monotonic() - started)


def replay_example(model: Model, position: int, backend: str) -> ExampleResult:
    from derive.examples import replay

    return replay.replay_example(model, model.examples[position], backend)


def derive(model: Model, expr: Expr, unfold: bool, is_plain: bool) -> Expr:
    """Simplified; with `is_plain`, no `change` or `grad` is left standing as a name for its value."""
    from derive.calculus.simplify import simplified

    @cache
    def written_size(node: Expr) -> int:
        return 1 + sum(map(written_size, node.children))

    derived = simplified(model, expr)
    if unfold or is_plain:
        derived = calculus_of(model).unfolded(derived, keep=frozenset(() if unfold else model.definitions))
    if written_size(derived) > MAX_WRITTEN_NODES:
        raise InputError(f"written out, the result has more than {MAX_WRITTEN_NODES:,} terms and factors")
    return derived


def write_code(model: Model, backend: str) -> str:
    from derive.generate import source

    return source(model, backend)


def write_proofs(
    model: Model, claims: tuple[Verdict, ...], examples: tuple[ExampleResult, ...], fragment: bool
) -> tuple[str, str]:
    """The LaTeX document and the certificate."""
    from derive.report.latex import document
    from derive.report.results import ModelReport

    certificate = dumps(model, [(verdict.id, verdict.verdict, verdict.evidence) for verdict in claims])
    return document(ModelReport(model, claims, examples), fragment), certificate
