"""What became of one claim."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from derive.kernel.claims import Evidence
from derive.model.expr import Expr
from derive.model.text import text
from derive.model.values import map_entries


@dataclass(frozen=True)
class Verdict:
    id: str
    verdict: str  # proved, refuted, vacuous or unknown
    expect: str = "proved"
    method: str = ""
    certified: bool = False
    seconds: float = 0.0
    evidence: Evidence | None = None
    counterexample: Mapping[str, Any] | None = None  # by symbol: an Expr, or nested tuples of them
    witness: Mapping[str, Any] | None = None  # likewise: a point that meets the givens of a proved claim
    found: Mapping[str, Any] = field(default_factory=dict)  # Exprs, and plain values such as `exact`
    reason: str = ""  # why it is unknown; or which step of a chain fails, or that `show` is undefined
    notes: tuple[str, ...] = ()  # conventions leaned on, and hypotheses that would repair it

    def as_json(self) -> dict[str, Any]:
        def written(values: Mapping[str, Any]) -> dict[str, Any]:
            return {name: _listed(map_entries(value, _written)) for name, value in values.items()}

        return {
            "id": self.id,
            "verdict": self.verdict,
            "expect": self.expect,
            "method": self.method,
            "certified": self.certified,
            "seconds": round(self.seconds, 4),
            "counterexample": None if self.counterexample is None else written(self.counterexample),
            "witness": None if self.witness is None else written(self.witness),
            "found": written(self.found),
            "reason": self.reason,
            "notes": list(self.notes),
        }


def _written(value: Any) -> Any:
    return text(value) if isinstance(value, Expr) else value


def _listed(value: Any) -> Any:
    return [_listed(item) for item in value] if isinstance(value, tuple) else value
