"""What the command shows around its results: progress, errors and the exit status."""

import json
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from threading import Event, Thread
from typing import Any, NoReturn
lazy from concurrent.futures import Future

lazy from rich import console
lazy from rich import progress as bars

lazy from derive.model.errors import InputError
lazy from derive.report.junit import junit_xml
lazy from derive.report.results import exit_status
lazy from derive.report.terminal import print_reports
lazy from derive.results import Report
lazy from derive.work.files import write_files
lazy from derive.work.recheck import Replayed

QUIET_SECONDS = 1.0  # work that ends sooner shows no bar


class Progress:
    def __init__(self) -> None:
        self.done = self.total = 0

    def update(self, done: int, total: int) -> None:
        self.done, self.total = done, total

    def watch(self, task: Future[Any]) -> None:
        self.total += 1
        task.add_done_callback(self._advance)

    def _advance(self, task: Future[Any]) -> None:
        self.done += 1


@contextmanager
def progress_bar(label: str) -> Iterator[Progress]:
    """On standard error, and only if that is a terminal."""
    progress, finished = Progress(), Event()
    painter = Thread(target=_paint, args=(label, progress, finished), daemon=True)
    painter.start()
    try:
        yield progress
    finally:
        finished.set()
        painter.join()


def _paint(label: str, progress: Progress, finished: Event) -> None:
    if not sys.stderr.isatty() or finished.wait(QUIET_SECONDS):
        return
    columns = ("{task.description}", bars.BarColumn(), bars.MofNCompleteColumn(), bars.TimeElapsedColumn())
    with bars.Progress(*columns, console=console.Console(stderr=True), transient=True) as bar:
        task = bar.add_task(label, total=None)
        while not finished.wait(0.1):
            bar.update(task, completed=progress.done, total=progress.total)


def print_json(data: Any) -> None:
    print(json.dumps(data, indent=1))


def _printable(text: str) -> str:
    """A file's own text must not steer the terminal."""
    return "".join(c if c.isprintable() or c == "\n" else ascii(c)[1:-1] for c in text)


def print_error(error: object) -> None:
    print(_printable(f"error: {error}"), file=sys.stderr)


def finish(report: Report, as_json: bool, junit: Path | None = None, verbose: bool = False) -> NoReturn:
    if report.reports and as_json:
        print_json(report)
    elif report.reports:
        print_reports(report.reports, verbose)
        for path in report.written:
            print(f"wrote {path}")
        for path, why in report.stale.items():
            print(_printable(f"stale: {path}: {why}"))
    sys.stdout.flush()
    for error in report.errors:
        print_error(error)
    if junit:
        _write_junit(report, junit)
    sys.exit(report.exit_status)


def finish_recheck(
    results: Mapping[Path, list[Replayed]], errors: list[InputError], as_json: bool
) -> NoReturn:
    if results and as_json:
        models = [
            {"name": path.name.removesuffix(".cert.json"), "claims": [claim.as_json() for claim in claims]}
            for path, claims in results.items()
        ]
        print_json({"models": models})
    for path, claims in () if as_json else results.items():
        print(f"{path}: {len(claims)} claim(s)")
        for claim in claims:
            print(_printable(f"  {claim.verdict:8} {claim.id}{claim.reason and ': '}{claim.reason}"))
    for error in errors:
        print_error(error)
    sys.exit(2 if errors else exit_status(claim.status for claims in results.values() for claim in claims))


def _write_junit(report: Report, path: Path) -> None:
    faults = {str(error.place or f"input {n}"): str(error) for n, error in enumerate(report.errors, 1)}
    faults |= {str(file): f"stale: {why}" for file, why in report.stale.items()}
    write_files({path: junit_xml(report.reports, faults)})
