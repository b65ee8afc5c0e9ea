"""Verdicts in the terminal: a table with colour, or plain lines when piped."""

import re
import shutil
import sys
import textwrap
import unicodedata
from collections.abc import Iterable

lazy from rich.console import Console
lazy from rich.text import Text

from derive.model.expr import Expr
from derive.model.model import Model
from derive.model.text import text
from derive.prove.verdict import Verdict
from derive.report.outcomes import Outcome, details, outcomes, tally
from derive.report.results import FAILED, OK, UNKNOWN, ModelReport, status_of
lazy from derive.report.unicode import formula

_MARKS = {OK: "✓", FAILED: "✗", UNKNOWN: "?"}
_COLOURS = {OK: "green", FAILED: "bold red", UNKNOWN: "yellow"}
_WIDEST_NAME = 36
_CONTROL = re.compile(r"[\x00-\x1f\x7f-\x9f]")

Span = tuple[str, str]  # text, and its style


def _columns(name: str) -> int:
    return sum(2 if unicodedata.east_asian_width(c) in "WF" else not unicodedata.combining(c) for c in name)


def _write(lines: Iterable[list[Span]]) -> None:
    encoding = sys.stdout.encoding or "utf-8"
    safe = [
        [
            (_CONTROL.sub(" ", part).encode(encoding, "replace").decode(encoding), style)
            for part, style in line
        ]
        for line in lines
    ]
    if not sys.stdout.isatty():
        print("\n".join("".join(part for part, _ in line).rstrip() for line in safe))
        return
    console = Console()
    for line in safe:
        console.print(Text.assemble(*line), soft_wrap=True)


def _formula(model: Model, expr: Expr) -> str:
    """Piped output is in the model language, so that it can be pasted back."""
    if not sys.stdout.isatty():
        return text(expr)
    return formula(model, expr)


def _indented(sentences: Iterable[str], indent: int) -> list[list[Span]]:
    if not sys.stdout.isatty():
        return [[(" " * indent + sentence, "")] for sentence in sentences]
    width = max(shutil.get_terminal_size().columns - indent, 30)
    wrapped = (textwrap.wrap(s, width, subsequent_indent="  ", break_on_hyphens=False) for s in sentences)
    return [[(" " * indent + line, "")] for lines in wrapped for line in lines]


def _rows(found: list[Outcome], verbose: bool) -> Iterable[list[Span]]:
    is_live = sys.stdout.isatty()
    names = min(max(_columns(outcome.name) for outcome in found), _WIDEST_NAME)
    verdicts = max(len(outcome.verdict) for outcome in found)
    for outcome in found:
        colour = _COLOURS[outcome.status]
        mark = (
            _MARKS[outcome.status]
            if is_live
            else {OK: "ok  ", FAILED: "FAIL", UNKNOWN: "?   "}[outcome.status]
        )
        name = outcome.name + " " * (names - _columns(outcome.name))
        yield [
            (f"  {mark} ", colour),
            (f"{name}  ", ""),
            (f"{outcome.verdict:{verdicts}}  ", colour),
            (outcome.method, "dim"),
        ]
        if verbose or outcome.status != OK:
            yield from _indented(
                (*[outcome.statement] * bool(outcome.statement), *outcome.details), len(mark) + 5
            )
        else:
            yield from _indented(outcome.answers, len(mark) + 5)


def print_reports(reports: Iterable[ModelReport], verbose: bool = False) -> None:
    """With `verbose`, also the statement and the counterexample of each claim that came out as expected."""
    lines: list[list[Span]] = []
    everything: list[Outcome] = []
    for report in reports:
        model, found = report.model, outcomes(report, _formula)
        lines.append([(model.name, "bold"), (f": {model.title}" if model.title else "", "")])
        lines += [*_rows(found, verbose)] if found else [[("  no claims and no examples", "dim")]]
        lines.append([])
        everything += found
    _write([*lines, [(tally(everything), "bold")]])


def print_verdict(model: Model, verdict: Verdict) -> None:
    method = f" ({verdict.method})" if verdict.method and verdict.verdict == "proved" else ""
    _write(
        [
            [(verdict.verdict, _COLOURS[status_of(verdict)]), (method, "dim")],
            *_indented(details(model, verdict, _formula), 2),
        ]
    )
