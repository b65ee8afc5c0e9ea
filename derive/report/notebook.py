"""What `_repr_html_` returns for a model, a verdict and a report."""

from derive.model.model import Model
from derive.prove.verdict import Verdict
from derive.report.blocks import Heading, Paragraph
from derive.report.contents import results
from derive.report.html import cell
from derive.report.preliminaries import preliminaries
from derive.report.results import ModelReport
from derive.report.summary import summary


def model_html(model: Model) -> str:
    return cell([Heading(model.title or model.name), *preliminaries(model)])


def verdict_html(model: Model, verdict: Verdict) -> str:
    """The statement, with its proof or its counterexample."""
    hints = (verdict.reason, *verdict.notes) if verdict.verdict != "proved" else ()
    return cell([*results(ModelReport(model, (verdict,))), *(Paragraph((hint,)) for hint in hints if hint)])


def report_html(report: ModelReport) -> str:
    return cell([Heading(report.model.title or report.model.name), *summary(report)])
