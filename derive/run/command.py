"""`derive run`: a job, and its files."""

from dataclasses import replace
from importlib import import_module
from pathlib import Path

from derive.model.errors import InputError
from derive.model.model import Model
from derive.run.advance import Progress
from derive.run.job import Job
from derive.run.result import RunResult
from derive.run.settings import STATE_FORMATS, Settings, option
from derive.work.files import write_files
lazy from derive.run.drawing import look, rendered


def run(model: Model, settings: Settings | None = None, progress: Progress | None = None) -> RunResult:
    """Raises InputError, and then writes nothing. The files are written all together, or not at all."""
    settings = settings or Settings()
    pictures = {kind: path for kind, path in settings.files.items() if kind != "out"}
    if pictures:
        import_module("matplotlib")  # if it is missing, say so before a long run
    job = Job(model, settings)
    data = [stage.data for each in model.examples for stage in each.stages if isinstance(stage.data, str)]
    taken = {path.resolve() for path in (*job.start.inputs, *map(Path, data))}
    for kind, path in settings.files.items():
        if path.resolve() in taken:
            raise InputError(
                f"`{path}` holds data, or is written by another option; choose another name", option(kind)
            )
        taken.add(path.resolve())
    result = job.result(progress)
    contents: dict[Path, str | bytes] = {}
    if out := settings.files.get("out"):
        if result.ending == "diverged" and out.suffix.lower() in STATE_FORMATS:
            result = replace(result, notes=(*result.notes, f"{out} was not written."))
        else:
            contents[out] = result.saved(out.suffix.lower())
    for kind, path in pictures.items():
        with look():
            contents[path] = rendered(job.figure(kind, result), path.suffix.lower()[1:])
    write_files(contents)
    return replace(result, files=tuple(contents))
