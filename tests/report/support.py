"""Reports for tests, each decided once."""

import re
import shutil
from functools import cache

import pytest

from derive.examples.replay import replay_example
from derive.kernel.certificate import all_claims
from derive.model.load import load_model, model_from_text
from derive.model.model import Source
from derive.prove.budget import Budget
from derive.prove.driver import decide, settle
from derive.report import latex
from derive.report.pdf import typeset
from derive.report.results import ModelReport
from tests.models import CASES

needs_tex = pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")

AWKWARD = r"""
title = '感知器 Émile Ж \input{missing-file} $x$ 100% #1 & a_b ^^5c ~ <script>alert(1)</script> (* y *)'
note = "one\n\n\\end{document} η ≤ 2 \u001b[2J LONG"
[symbols]
"权重[n]" = "real"
"é" = "> 0"
_a__b_ = "real"
LONG = "real"
W = "real"
q = "real"
[latex]
W = '\mathbf{W}^{(1)}'
q = '\hat{\mathcal{L}}_{\text{50% & more}}'
[define]
"能量" = "é*sum(权重[i]^2, i)"
wide = "LONG/(1 + W^2) + DIGITS*q^(TERMS) + sqrt(TERMS)/(TERMS) + where(TERMS > 0, TERMS, _a__b_)"
[step."学习_1"]
"权重[i]" = "权重[i]/2"
[[claim]]
id = '[a]_b}{ 中 \x ]]>'
title = "]% tést"
show = "change(能量, 学习_1) <= 0"
[[claim]]
id = "chain"
show = "(W + q)^2 == W^2 + 2*W*q + q^2 <= 2*W^2 + q^2 <= 3*W^2 + 3*q^2"
[[claim]]
id = "undefined"
show = "W/W == 1"
[[claim]]
id = "empty"
given = ["W > 0", "W < 0"]
show = "q > 0"
[[claim]]
id = "later"
under = "学习_1"
initially = ["能量 >= 1"]
show = "能量 >= 1/10"
[[example]]
id = "例"
set = { "权重" = [1, 2], "é" = 0.5 }
expect = { "能量" = 2.6 }
"""
AWKWARD = (
    AWKWARD.replace("LONG", "long" * 40)
    .replace("DIGITS", "1234567890" * 15)
    .replace("TERMS", " + ".join(f"{n}*W^{n}*q" for n in range(2, 20)))
)


def model_of(text):
    return model_from_text(Source("test.toml", text), "test")


def report_on(model):
    def verdict(claim):
        return decide(model, claim, 60) if claim.stable or claim.find else settle(model, claim, Budget.of(60))

    examples = tuple(replay_example(model, example) for example in model.examples)
    return ModelReport(model, tuple(map(verdict, all_claims(model))), examples)


@cache
def case(name):
    return report_on(model_of(AWKWARD) if name == "awkward" else load_model(CASES / f"{name}.toml"))


def bare(tex):
    """Without spacing, sizes of brackets and places to break."""
    return re.sub(r"\\derivebreak\d|\\[bB]igg?[lr]|\\,|\{\}|\s", "", tex)


def section(report, claim_id):
    """The LaTeX from a claim's statement to the end of its proof."""
    source = latex.document(report)
    start = re.search(rf"\[\{{{re.escape(claim_id)}[,}}]", source).start()
    return source[start : source.index(r"\end{proof}", start)]


def in_order(tex, *pieces):
    """Whether the pieces all occur, one after another."""
    return re.search(".*".join(re.escape(bare(piece)) for piece in pieces), bare(tex)) is not None


def assert_fits(source):
    pdf, log = typeset(source)
    assert pdf.startswith(b"%PDF")
    assert re.findall(r"Overfull.*|Missing character.*", log) == []
