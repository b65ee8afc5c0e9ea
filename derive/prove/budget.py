"""How long, and how hard, a search may try."""

from dataclasses import dataclass, field, replace
from time import monotonic


class OutOfTime(Exception):
    pass


@dataclass(frozen=True)
class Budget:
    deadline: float  # by time.monotonic
    effort: int = 2  # 0: no numerical solver; 1: small problems; 2: everything
    tried: dict[str, None] = field(default_factory=dict)  # for the reason given with `unknown`

    @staticmethod
    def of(seconds: float) -> Budget:
        return Budget(monotonic() + seconds)

    @property
    def left(self) -> float:
        return self.deadline - monotonic()

    def check(self) -> None:
        if self.left <= 0:
            raise OutOfTime

    def share(self, part: float, effort: int | None = None) -> Budget:
        """A part of the time that is left."""
        effort = self.effort if effort is None else effort
        return replace(self, deadline=monotonic() + part * self.left, effort=effort)

    def note(self, method: str) -> None:
        self.tried[method] = None
