"""A receipt says that this program made a file's text from certain inputs, so a rebuild need not make it again."""

import os
from contextlib import suppress
from functools import cache
from hashlib import blake2b
from importlib.util import find_spec
from pathlib import Path

import codegen
import derive
from derive.cache import cache_folder
from derive.work.files import read_text


def _digest(*parts: object) -> str:
    return blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


@cache
def _program() -> str:
    """Changes with any file of this program, and with the installed SymPy."""
    folders = [Path(package.__path__[0]) for package in (derive, codegen)]
    files = [path for folder in folders for end in ("py", "jinja") for path in folder.rglob(f"*.{end}")]
    files += [Path(spec.origin)] if (spec := find_spec("sympy")) and spec.origin else []
    states = {str(path): path.stat() for path in sorted(files)}
    return _digest([(name, state.st_mtime_ns, state.st_size) for name, state in states.items()])


class Receipt:
    """`inputs` are all that the text depends on, as data with a complete `repr`."""

    def __init__(self, path: Path, *inputs: object) -> None:
        self._path, self._inputs = path, _digest(_program(), inputs)
        self._file = cache_folder() / "receipts" / _digest(os.path.abspath(path))

    def unchanged_text(self) -> str | None:
        text = read_text(self._path)
        return text if read_text(self._file) == _digest(self._inputs, text) else None

    def keep(self, text: str) -> None:
        with suppress(OSError):  # a missing or broken receipt only costs time
            self._file.parent.mkdir(parents=True, exist_ok=True)
            self._file.write_text(_digest(self._inputs, text), "ascii")
