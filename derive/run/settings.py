"""What a run is asked to do."""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from derive.model.errors import InputError, Place

BACKENDS = ("auto", "numpy", "numba")
STATE_FORMATS = (".npz", ".json")
PICTURE_FORMATS = (".svg", ".png", ".pdf")


def option(name: str) -> Place:
    return Place(key=f"--{name.replace('_', '-')}")


@dataclass(frozen=True)
class Settings:
    """Each field is the option of `derive run` with that name; `values` is `--set`."""

    rule: str | None = None
    data: str | Path | Mapping[str, Any] | None = None
    columns: str | None = None
    values: Mapping[str, Any] = field(default_factory=dict)
    example: str | None = None
    resume: str | Path | None = None
    seed: int = 0
    epochs: int | None = None
    until_fixed: bool = False
    until: str | None = None
    tolerance: float | None = None
    time: float | None = None
    dt: float | None = None
    watch: Sequence[str] = ()
    out: str | Path | None = None
    plot: str | Path | None = None
    phase: str | Path | None = None
    boundary: str | Path | None = None
    levels: str | None = None
    output: str | None = None
    backend: str = "auto"

    def __post_init__(self) -> None:
        for name in ("seed", "epochs", "tolerance"):
            if (value := getattr(self, name)) is not None and not 0 <= value < math.inf:
                raise InputError("give a number that is 0 or more", option(name))
        for name in ("time", "dt"):
            if (value := getattr(self, name)) is not None and not 0 < value < math.inf:
                raise InputError("give a number above 0", option(name))
        if self.backend not in BACKENDS:
            raise InputError(f"choose one of {', '.join(BACKENDS)}", option("backend"))
        for name, needed in (("levels", "phase"), ("output", "boundary"), ("columns", "data")):
            if getattr(self, name) is not None and getattr(self, needed) is None:
                raise InputError(f"this goes with --{needed}", option(name))
        for name, path in self.files.items():
            formats = (*STATE_FORMATS, ".csv") if name == "out" else PICTURE_FORMATS
            if path.suffix.lower() not in formats:
                raise InputError(f"the file's name must end in one of {', '.join(formats)}", option(name))
            if path.is_dir():
                raise InputError(f"`{path}` is a folder", option(name))

    @property
    def files(self) -> dict[str, Path]:
        """The files to write, by option."""
        names = ("out", "plot", "phase", "boundary")
        return {name: Path(getattr(self, name)) for name in names if getattr(self, name) is not None}

    @property
    def has_stopping_rule(self) -> bool:
        return self.until_fixed or self.until is not None or self.tolerance is not None
