"""State a learning rule or a stable system once; get proofs, numpy code, LaTeX and checked numbers.

The names here are those of `derive.api`, which is imported when one of them is first used.
"""

from importlib import import_module
from typing import Any

__all__ = ["ClaimResult", "InputError", "Model", "Report", "build", "check", "load", "prove", "recheck"]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        raise AttributeError(f"module 'derive' has no attribute {name!r}")
    return getattr(import_module("derive.api"), name)


def __dir__() -> list[str]:
    return __all__
