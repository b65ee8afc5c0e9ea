"""What became of one model: its verdicts and its examples, as JSON and as an exit status."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from derive.examples.results import Checked, ExampleResult
    from derive.model.model import Model
    from derive.prove.verdict import Verdict

OK, FAILED, UNKNOWN = "ok", "failed", "unknown"


def status_of(verdict: Verdict) -> str:
    """Whether a claim came out as its author expects."""
    return UNKNOWN if verdict.verdict == UNKNOWN else OK if verdict.verdict == verdict.expect else FAILED


def step_status(verdict: Verdict) -> str:
    """A step fails only if it is shown to leave its domains."""
    return FAILED if verdict.verdict == "refuted" else OK


def exit_status(statuses: Iterable[str]) -> int:
    found = set(statuses)
    return 1 if FAILED in found else 3 if UNKNOWN in found else 0


@dataclass(frozen=True)
class ModelReport:
    model: Model
    claims: tuple[Verdict, ...] = ()  # the author's, then those about each step's domain
    examples: tuple[ExampleResult, ...] = ()

    @property
    def stated(self) -> tuple[Verdict, ...]:
        """The verdicts on the author's own claims."""
        own = {claim.id for claim in self.model.claims}
        return tuple(verdict for verdict in self.claims if verdict.id in own)

    @property
    def steps(self) -> tuple[Verdict, ...]:
        """Whether each step keeps its symbols in their domains."""
        own = {claim.id for claim in self.model.claims}
        return tuple(verdict for verdict in self.claims if verdict.id not in own)

    @property
    def statuses(self) -> list[str]:
        return [
            *map(status_of, self.stated),
            *map(step_status, self.steps),
            *(example.status for example in self.examples),
        ]

    @property
    def status(self) -> str:
        return next((status for status in (FAILED, UNKNOWN) if status in self.statuses), OK)

    @property
    def exit_status(self) -> int:
        return exit_status(self.statuses)

    def as_json(self) -> dict[str, Any]:
        return {
            "name": self.model.name,
            "title": self.model.title,
            "claims": [verdict.as_json() for verdict in self.stated],
            "steps": [verdict.as_json() for verdict in self.steps],
            "examples": [example.as_json() for example in self.examples],
        }


def value_status(value: Checked) -> str:
    return OK if value.is_expected else UNKNOWN if value.verdict == UNKNOWN else FAILED
