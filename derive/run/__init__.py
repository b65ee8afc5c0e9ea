"""Training and simulation on the generated code, in floating point."""

from derive.run.command import run
from derive.run.result import RunResult
from derive.run.settings import Settings

__all__ = ["RunResult", "Settings", "run"]
