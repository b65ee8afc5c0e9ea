"""Verdicts as JUnit XML, which CI services read. An unknown counts as skipped."""

import re
from collections.abc import Iterable, Mapping
from xml.etree.ElementTree import Element, SubElement, indent, tostring

from derive.report.outcomes import outcomes
from derive.report.results import FAILED, UNKNOWN, ModelReport

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")
_TAGS = {FAILED: "failure", UNKNOWN: "skipped"}
_COUNTS = {"tests": "testcase", "failures": "failure", "errors": "error", "skipped": "skipped"}


def junit_xml(reports: Iterable[ModelReport], errors: Mapping[str, str] | None = None) -> str:
    """`errors` gives, by name, the message for each input that could not be checked."""
    root = Element("testsuites", name="derive")
    for report in reports:
        suite = SubElement(root, "testsuite", name=report.model.name)
        for outcome in outcomes(report):
            case = SubElement(suite, "testcase", classname=report.model.name, name=outcome.name)
            case.set("time", f"{outcome.seconds:.3f}")
            if outcome.status in _TAGS:
                fault = SubElement(case, _TAGS[outcome.status], message=outcome.verdict)
                fault.text = "\n".join(filter(None, (outcome.statement, *outcome.details)))
    for name, message in (errors or {}).items():
        case = SubElement(SubElement(root, "testsuite", name=name), "testcase", classname=name, name="input")
        SubElement(case, "error", message=message)
    for group in (root, *root):
        group.attrib |= {key: str(len(group.findall(f".//{tag}"))) for key, tag in _COUNTS.items()}
    indent(root)
    return _NOT_XML.sub(" ", f'<?xml version="1.0" encoding="utf-8"?>\n{tostring(root, "unicode")}\n')
