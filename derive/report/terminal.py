"""Verdicts in the terminal."""

from collections.abc import Iterable

from derive.model.model import Model
from derive.prove.verdict import Verdict
from derive.report.results import ModelReport


def print_verdict(model: Model, verdict: Verdict) -> None:
    print(verdict.verdict, verdict.reason)


def print_reports(reports: Iterable[ModelReport], verbose: bool = False) -> None:
    for report in reports:
        for verdict in report.claims:
            print(report.model.name, verdict.id, verdict.verdict)
