"""For a refuted claim, the nearest hypothesis under which it is proved."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from itertools import islice

lazy import numpy as np

from derive.calculus.conditions import conditions_of
from derive.kernel.certificate import verify
from derive.kernel.claims import Proofs, obligations
from derive.kernel.context import Invalid
from derive.kernel.points import is_true
from derive.model import expr as e
from derive.model.binding import closed, whole
from derive.model.domain import parse_domain
from derive.model.errors import InputError, TooLarge
from derive.model.model import Claim, Model, Symbol
from derive.model.text import text
from derive.prove.budget import Budget, OutOfTime
from derive.prove.refute import find_counterexample, find_witness
from derive.prove.theorems import Prover
from derive.prove.verdict import Verdict
lazy from derive.prove.ranges.guess import Guesser
lazy from derive.prove.ranges.search import plausible
lazy from derive.prove.stability.cloud import Opaque

MAX_SECONDS = 1.0
_MAX_SYMBOLS = 8

_MATRIX_WORDS = {
    "symmetric": "is symmetric",
    "zero diagonal": "has a zero diagonal",
    "symmetric, zero diagonal": "is symmetric with a zero diagonal",
    "positive semidefinite": "is positive semidefinite",
    "positive definite": "is positive definite",
}

Repair = tuple[str, Model, Claim]


def repairs(model: Model, claim: Claim, verdict: Verdict, budget: Budget) -> tuple[str, ...]:
    """At most one suggestion, found within a small part of the budget."""
    if claim.show is e.FALSE or verdict.counterexample is None or claim not in model.claims:
        return ()
    budget = budget.share(min(0.5, MAX_SECONDS / max(budget.left, 1e-9)), 1)
    used = model.reach(*claim.formulas, e.Next(e.TRUE, claim.under) if claim.under else e.TRUE)
    symbols = [s for name, s in model.symbols.items() if name in used and name not in claim.fixed]
    for source, effort in ((_definedness, 1), (_qualities, 1), (_ranges, 1), (_signs, 0)):
        with suppress(OutOfTime, TooLarge, Invalid, InputError, ArithmeticError, LookupError):
            for words, changed, narrowed in source(model, claim, symbols, budget.share(0.7)):
                if not _fails_at(changed, narrowed, verdict) and _is_proved(
                    changed, narrowed, budget.share(0.6, effort)
                ):
                    return (f"holds {words}",)
    return ()


def _fails_at(model: Model, claim: Claim, verdict: Verdict) -> bool:
    """Whether the old counterexample is still one."""
    values = verdict.counterexample or {}
    conditions = [c for name in values for c in model.symbols[name].conditions()]
    return all(is_true(model, claim, values, formula) for formula in (*conditions, *claim.given))


def _is_proved(model: Model, claim: Claim, budget: Budget) -> bool:
    """And not vacuously."""
    with suppress(OutOfTime):
        if find_counterexample(model, claim, budget.share(0.3, 0)):
            return False
    prover, proofs = Prover(model, claim), []
    for task in obligations(model, claim):
        if (proof := prover.prove(task, budget)) is None:
            return False
        proofs.append(proof)
    verify(model, claim, Proofs(tuple(proofs)))
    return find_witness(model, claim, budget.share(1, 0)) is not None


def _given(model: Model, claim: Claim, hypothesis: e.Expr, word: str = "if") -> Repair:
    return f"{word} {text(hypothesis)}", model, replace(claim, given=(*claim.given, hypothesis))


def _definedness(model: Model, claim: Claim, symbols: list[Symbol], budget: Budget) -> Iterator[Repair]:
    condition = conditions_of(model).defined(claim.show)
    parts = e.conjuncts(condition)
    if parts and not claim.under and not any(isinstance(part, e.Or) for part in parts):
        yield _given(model, claim, condition)


def _qualities(model: Model, claim: Claim, symbols: list[Symbol], budget: Budget) -> Iterator[Repair]:
    for words, phrase in _MATRIX_WORDS.items():
        for symbol in (s for s in symbols if len(s.shape) == 2 and s.shape[0] == s.shape[1]):
            try:
                domain = parse_domain(f"{symbol.words}, {words}", symbol.shape)
            except InputError:
                continue
            if domain != symbol.domain and not (domain.zero_diagonal and domain.semidefinite):
                changed = replace(
                    model, symbols={**model.symbols, symbol.name: replace(symbol, domain=domain)}
                )
                yield f"if {symbol.name} {phrase}", changed, claim


def _moving(model: Model, claim: Claim) -> set[str]:
    return {a.target.name for node in model.nodes_below(claim.show) for a in model.rule_of(node)}


def _is_inequality(claim: Claim) -> bool:
    return not claim.under and not any(isinstance(n, e.Cmp) and n.op == "==" for n in claim.show.walk())


def _ranges(model: Model, claim: Claim, symbols: list[Symbol], budget: Budget) -> Iterator[Repair]:
    """For a constant of the rule; in a claim about one number, for that number."""
    moving = _moving(model, claim)
    scalars = [s for s in symbols if not (s.shape or s.is_size or s.is_unspecified or s.domain.index)]
    names = [s.name for s in scalars if s.name not in moving and not s.domain.sample and not s.domain.values]
    is_plain = not moving and len(scalars) == len(symbols)
    is_large = len(symbols) > _MAX_SYMBOLS or any(s.is_unspecified for s in symbols)
    if is_large or not _is_inequality(claim) or not 0 < len(names) <= (1 if is_plain else 2):
        return
    for name in names:
        asked = replace(claim, find=name, in_terms_of=tuple(other for other in names if other != name))
        with suppress(OutOfTime, Opaque), np.errstate(all="ignore"):
            share = budget.share(1 / (len(names) - names.index(name)), 0)
            for condition in islice(plausible(Guesser(model, asked), share), 2):
                if not isinstance(condition, e.Cmp) or condition.op != "==":
                    yield _given(model, claim, condition, "for")


def _signs(model: Model, claim: Claim, symbols: list[Symbol], budget: Budget) -> Iterator[Repair]:
    numbers = [s for s in symbols if not (s.is_size or s.is_unspecified or s.domain.index or s.domain.values)]
    moving = _moving(model, claim)
    entries = [whole(s.name, s.shape).body for s in numbers if s.name not in moving and len(s.shape) < 2]
    for op in (">=", ">") if _is_inequality(claim) and 0 < len(entries) <= 4 else ():
        for chosen in dict.fromkeys([*((entry,) for entry in entries), tuple(entries)]):
            budget.check()
            yield _given(model, claim, e.all_of(*(closed(e.compare(entry, op)) for entry in chosen)))
