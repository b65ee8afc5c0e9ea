"""The error that bad input raises, and the limits past which input is refused."""

import re
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from difflib import get_close_matches
from os.path import basename
from traceback import extract_tb

MAX_FILE_BYTES = 4_000_000
MAX_EXPRESSION_LENGTH = 200_000
MAX_DOMAIN_LENGTH = 2_000
MAX_NESTING = 100
MAX_INDICES = 32
MAX_EXPONENT = 10_000
MAX_NUMBER_BITS = 12_000
MAX_EXTENDS = 32
MAX_DEFINITION_DEPTH = 1_000
MAX_AXIS = 100_000_000
MAX_WRITTEN_NODES = 200_000

_EXTRAS = {"numba": "numba", "matplotlib": "plot", "distributed": "dask"}


@dataclass(frozen=True)
class Place:
    file: str = ""
    line: int = 0
    key: str = ""

    def __str__(self) -> str:
        position = f"{self.file}:{self.line}" if self.line else self.file
        return ": ".join(part for part in (position, self.key) if part)


class InputError(ValueError):
    """Something that the user wrote is wrong. The message gives file, line, key, cause and mend."""

    def __init__(self, cause: str, place: Place | None = None) -> None:
        super().__init__(cause, place)
        self.cause, self.place = cause, place

    def __str__(self) -> str:
        message = f"{self.place}: {self.cause}" if self.place and str(self.place) else self.cause
        return re.sub(r"([^`\n]{300})[^`\n]{100,}", r"\1...", message)


class TooLarge(Exception):
    """Algebra on valid input outgrew its limit."""


def described(error: BaseException) -> str:
    """Any failure in one line, with no traceback."""
    if isinstance(error, InputError):
        return str(error)
    if isinstance(error, ModuleNotFoundError) and (extra := _EXTRAS.get((error.name or "").split(".")[0])):
        return f'this needs {error.name}; install it with: pip install "derive-proofs[{extra}]"'
    if isinstance(error, TooLarge | RecursionError | MemoryError):
        return f"this is too large to work with ({str(error) or type(error).__name__})"
    if isinstance(error, OSError):
        return str(error)
    frame = extract_tb(error.__traceback__)[-1]
    return f"internal error at {basename(frame.filename)}:{frame.lineno} ({type(error).__name__}: {error})"


@contextmanager
def located(place: Place) -> Iterator[None]:
    """Give a place to any InputError that has none yet."""
    try:
        yield
    except InputError as error:
        raise InputError(error.cause, error.place or place) from None


def suggestion(word: str, known: Iterable[str]) -> str:
    """The end of a message about a misspelt word."""
    options = sorted(known)
    close = [o for o in options if o.lower() == word.lower()] or get_close_matches(word[:100], options, n=1)
    return f"; did you mean `{close[0]}`?" if close else ""
