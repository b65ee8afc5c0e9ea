"""Small models for tests, written inline."""

from pathlib import Path

from derive.model.load import model_from_text, parse_relation
from derive.model.model import Claim, Source
from derive.prove.budget import Budget
from derive.prove.driver import settle

CASES = Path(__file__).parent / "cases"


def model_with(symbols, define=None, **rules):
    """A rule is given as `step_NAME={...}` or `flow_NAME={...}`."""
    tables = {"symbols": symbols, "define": define or {}} | {
        k.replace("_", ".", 1): v for k, v in rules.items()
    }
    lines = [
        line
        for name, t in tables.items()
        for line in (f"[{name}]", *(f'"{k}" = "{v}"' for k, v in t.items()))
    ]
    return model_from_text(Source("test.toml", "\n".join(lines)), "test")


def claim_of(model, show, *given):
    return Claim("c", parse_relation(model, show), tuple(parse_relation(model, g) for g in given))


def verdict_of(model, show, *given, seconds=30):
    return settle(model, claim_of(model, show, *given), Budget.of(seconds))
