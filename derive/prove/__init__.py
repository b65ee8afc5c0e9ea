"""The search for proofs and counterexamples. Nothing here is trusted: the kernel replays it all."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _Callable(ModuleType):
    """Once imported, this package takes the name of the function `derive.prove`, so it answers its calls."""

    @property
    def __wrapped__(self) -> Any:
        return import_module("derive.api").prove

    def __call__(self, *args: Any, **options: Any) -> Any:
        return self.__wrapped__(*args, **options)


sys.modules[__name__].__class__ = _Callable
