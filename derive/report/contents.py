"""The whole document for one model. It reads of a verdict only what a stored certificate gives again."""

from derive.kernel.certificate import all_claims
from derive.report.blocks import Block, Heading
from derive.report.preliminaries import preliminaries, remarks
from derive.report.proofs.desk import Ledger
from derive.report.proofs.theorem import theorem
from derive.report.results import ModelReport
from derive.report.voice import Voice
from derive.report.worked import worked_example


def results(report: ModelReport) -> list[Block]:
    model, ledger = report.model, Ledger()
    claims = {claim.id: claim for claim in all_claims(model)}
    blocks: list[Block] = []
    for verdict in (*report.stated, *(step for step in report.steps if step.verdict == "refuted")):
        blocks += theorem(model, claims[verdict.id], verdict, ledger)
    for verdict in report.steps:
        if verdict.verdict == "proved":
            backing = (
                "the certificate has the proof" if verdict.certified else "this rests on a solver’s word"
            )
            blocks.append(Voice(model).paragraph("{}; {}.", claims[verdict.id].title, backing))
        elif verdict.verdict != "refuted":
            blocks.append(
                Voice(model).paragraph(
                    "Not settled: {}.", claims[verdict.id].title.replace("The", "whether the", 1)
                )
            )
    return blocks


def contents(report: ModelReport) -> list[Block]:
    blocks = list(remarks(Voice(report.model), report.model))
    if declared := list(preliminaries(report.model)):
        blocks += [Heading("Notation"), *declared]
    if report.claims:
        blocks += [Heading("Results"), *results(report)]
    if report.examples:
        blocks.append(Heading("Worked examples"))
    return [*blocks, *(block for result in report.examples for block in worked_example(report.model, result))]
