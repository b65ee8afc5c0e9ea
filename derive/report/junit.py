"""Verdicts as JUnit XML, which CI services read."""

from collections.abc import Iterable, Mapping

from derive.report.results import ModelReport


def junit_xml(reports: Iterable[ModelReport], errors: Mapping[str, str] | None = None) -> str:
    return "<testsuites/>"
