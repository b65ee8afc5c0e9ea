"""What `_repr_html_` returns for a model, a verdict and a report."""

from derive.model.model import Model
from derive.prove.verdict import Verdict
from derive.report.results import ModelReport


def model_html(model: Model) -> str:
    return ""


def verdict_html(model: Model, verdict: Verdict) -> str:
    return ""


def report_html(report: ModelReport) -> str:
    return ""
