"""The MODEL arguments of a command, and the errors of those that are bad input."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from derive.model.errors import InputError, Place, described
from derive.model.load import built_in_models, find_model, load_model
from derive.model.model import Model


class Errors(list[InputError]):
    @contextmanager
    def collected(self, file: str | Path) -> Iterator[None]:
        """One bad model does not stop the others, whatever it raises."""
        try:
            yield
        except InputError as error:
            self.append(error)
        except Exception as error:
            if os.environ.get("DERIVE_TRACEBACK"):
                raise
            self.append(InputError(described(error), Place(str(file))))


def load_models(names: Sequence[str | Path], errors: Errors) -> Iterator[Model]:
    """Each name is a file, a folder of files or a built-in model; none means every built-in model."""
    paths: dict[Path, Path] = {}
    for name in names or built_in_models().values():
        with errors.collected(name):
            for path in _paths(name):
                paths.setdefault(path.parent.resolve() / path.name, path)
    for path in paths.values():
        with errors.collected(path):
            yield load_model(path)


def _paths(name: str | Path) -> list[Path]:
    try:
        is_folder = name != "" and Path(name).is_dir()
        inside = sorted(Path(name).iterdir()) if is_folder else []
    except OSError as error:
        raise InputError(f"cannot open `{name}`: {error.strerror}") from None
    found = [path for path in inside if path.suffix.lower() == ".toml" and not _is_clutter(path.name)]
    if is_folder and not found and str(name) not in built_in_models():
        raise InputError("the folder holds no .toml file", Place(str(name)))
    return found or [find_model(name)]


def _is_clutter(file: str) -> bool:
    return file.startswith((".", "~$")) or file == "pyproject.toml"
