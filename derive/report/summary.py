"""The verdicts of one model at a glance, for a page or a notebook."""

from derive.report.blocks import Block, Inline, Item, Paragraph, Styled, Table
from derive.report.outcomes import outcomes, tally
from derive.report.results import OK, ModelReport
from derive.report.unicode import formula


def summary(report: ModelReport) -> list[Block]:
    """Unlike a printed proof, it has the hints of the search and what floating point did."""
    found = outcomes(report, formula)
    rows: list[list[Inline]] = [
        [(each.name,), (Styled(each.verdict, each.status),), (each.method,)] for each in found
    ]
    notes = [
        Item((Styled(each.name, "code"),), (line,))
        for each in found
        for line in (each.answers if each.status == OK else each.details)
    ]
    return (
        [Table([("check",), ("verdict",), ("method",)], rows), Paragraph((f"{tally(found)}.",)), *notes]
        if found
        else []
    )
