"""The `derive` command. It parses arguments and prints; the engine is imported only by the command that runs."""

from __future__ import annotations

import json
import sys
from collections.abc import Sequence
from typing import TYPE_CHECKING, Annotated

import typer
from typer import Argument, Option

if TYPE_CHECKING:
    from derive.model.errors import InputError
    from derive.report.results import ModelReport

app = typer.Typer(add_completion=False, no_args_is_help=True, pretty_exceptions_enable=False, rich_markup_mode=None)

@app.command()
def check(
    models: Annotated[list[str] | None, Argument()] = None,
    as_json: Annotated[bool, Option("--json")] = False,
    timeout: float = 10.0,
    jobs: int | None = None,
) -> None:
    """Decide the claims and replay the examples."""
    from derive.work.check import Settings, check_models, load_models

    errors: list[InputError] = []
    reports = list(check_models(load_models(models or [], errors), Settings(timeout, jobs), errors))
    _finish(reports, errors, as_json)


@app.command(context_settings={"ignore_unknown_options": True})
def prove(
    relation: str,
    given: list[str] | None = None,
    as_json: Annotated[bool, Option("--json")] = False,
    timeout: float = 10.0,
) -> None:
    """Decide one scalar claim."""
    from derive.model.inline import claim_model
    from derive.work.check import Settings, check_models

    errors: list[InputError] = []
    reports = list(check_models([claim_model(relation, given or [], {})], Settings(timeout), errors))
    _finish(reports, errors, as_json)


def _finish(reports: Sequence[ModelReport], errors: list[InputError], as_json: bool) -> None:
    from derive.report.results import exit_status
    from derive.report.terminal import print_reports

    if as_json:
        print(json.dumps({"models": [report.as_json() for report in reports]}, indent=1))
    else:
        print_reports(reports)
    for error in errors:
        print(f"error: {error}", file=sys.stderr)
    sys.exit(2 if errors else exit_status(s for report in reports for s in report.statuses))


def main() -> None:
    from derive.model.errors import InputError

    try:
        app(prog_name="derive")
    except InputError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(2)
