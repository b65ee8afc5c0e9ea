"""What workers do to a model. Imports are lazy, so the caller can name a task without loading it."""

from dataclasses import replace
from functools import cache
from time import monotonic

from derive.calculus.calculus import calculus_of
from derive.kernel.context import Invalid
from derive.model.errors import MAX_WRITTEN_NODES, InputError
lazy from derive.calculus.simplify import simplified
lazy from derive.examples import replay
lazy from derive.examples.results import ExampleResult
lazy from derive.generate import source
lazy from derive.kernel.claims import Evidence
lazy from derive.model.expr import Expr
lazy from derive.model.model import Claim, Model
lazy from derive.prove import driver
lazy from derive.prove.verdict import Verdict
lazy from derive.report.latex import document
lazy from derive.report.results import ModelReport


def decide(model: Model, claim: Claim, timeout: float) -> Verdict:
    return driver.decide(model, claim, timeout)


def replay_evidence(model: Model, claim: Claim, evidence: Evidence) -> Verdict | None:
    started = monotonic()
    try:
        verdict = driver.verdict_from(model, claim, evidence)
    except Invalid:
        return None
    return replace(verdict, seconds=monotonic() - started)


def replay_examples(model: Model, backend: str) -> tuple[ExampleResult, ...]:
    return tuple(replay.replay_example(model, example, backend) for example in model.examples)


def derive(model: Model, expr: Expr, unfold: bool, is_plain: bool) -> Expr:
    """Simplified; with `is_plain`, no `change` or `grad` is left standing as a name for its value."""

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
    return source(model, backend)


def write_proofs(
    model: Model, claims: tuple[Verdict, ...], examples: tuple[ExampleResult, ...], fragment: bool
) -> str:
    return document(ModelReport(model, claims, examples), fragment)
