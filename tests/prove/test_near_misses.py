"""For each tactic on sums and absolute values, a true claim beside the false one that comes closest to it.

The refuter would stop a false claim before any tactic saw it, so here the search is run without it.
"""

import pytest

from derive.prove.budget import Budget
from derive.prove.driver import settle
from tests.report.support import model_of
from tests.soundness.mutants import is_accepted, searched_blindly

SYMBOLS = """
[symbols]
"x[n]" = "real"
"y[n]" = "real"
"s[n]" = "{-1, 1}"
"W[n,n]" = "real"
"P[n,n]" = ">= 0"
a = "real"
b = "real"
c = ">= 0"
[define]
bell = "exp(-(a - b)^2)"
"h[i]" = "sum(W[i,j]*x[j], j)"
"moved[i]" = "sum(W[i,j]*tanh(x[j]), j)"
[flow.adapt]
"x[i]" = "sum(W[i,j]*y[j], j)"
"""

# Givens, then `|-` and the claim, with a hole; then what makes it true, and what makes it false.
PAIRS = {
    "a tie under abs": ("abs(a) {} c |- a < c", "<", "<="),
    "abs from both signs": ("-c {} a < c |- abs(a) < c", "<", "<="),
    "triangle at size 1": ("sum(abs(sum(P[i,j]*x[j], j)), i) {} sum(P[i,j]*abs(x[j]), i, j)", "<=", "<"),
    "signs cancel in a row": ("abs(x[i]) <= c; sum({}(W[i,j]), j) <= 1 |- abs(h[i]) <= c", "abs", ""),
    "rows without columns": (
        "sum(abs(W[i,j]), j) <= 1; sum(abs(W[i,j]), {}) <= 1 |- sum(x[i]*h[i], i) <= sum(x[i]^2, i)",
        "i",
        "j",
    ),
    "weights past 1": (
        "sum(P[i,j], j) <= {} |- sum(sum(P[i,j]*x[j], j)^2, i) <= sum(P[i,j]*x[j]^2, i, j)",
        "1",
        "1.01",
    ),
    "steepest slope": ("{}*sum((tanh(x[i]) - tanh(y[i]))^2, i) <= sum((x[i] - y[i])^2, i)", "1", "1.01"),
    "gain past 1": ("sum(W[i,j]^2, i, j) <= {} |- sum(x[i]*moved[i], i) <= sum(x[i]^2, i)", "1", "1.01"),
    "top of a bell": ("bell {} 1", "<=", "<"),
    "a negative floor": (
        "sum(x[i]*y[i], i) >= {0}; sum(x[i]^2, i) <= 1; sum(y[i]^2, i) <= 1 |- {0}^2 <= 1",
        "c",
        "a",
    ),
    "the excepted entry": ("i == j or W[i,j] == 0 |- sum(W[i,j], i, j) == {}", "sum(W[i,i], i)", "0"),
    "the diagonal of pairs": (
        "2*sum(where(i {} j, x[i]*x[j], 0), i, j) == sum(x[i], i)^2 - sum(x[i]^2, i)",
        "<",
        "<=",
    ),
    "an empty masked row": (
        "sum(where(j {0} i, exp(x[j]), 0), j)/sum(where(l {0} i, exp(x[l]), 0), l) == 1 + 0*y[i]",
        "<=",
        "<",
    ),
    "a third value": (
        "2*sum(exp({0}[i]), i) == sum((1 + {0}[i])*exp(1) + (1 - {0}[i])*exp(-1), i)",
        "s",
        "x",
    ),
    "an inverse without symmetry": (
        "{}(W) |- rate(sum(x[i]*solve(W, x)[i], i), adapt) == 2*sum(x[i]*y[i], i)",
        "positive_definite",
        "invertible",
    ),
    "a root of a negative": ("sqrt({0}8) == 2*sqrt({0}2)", "", "-"),
    "the logit's scale": ("log(1 + tanh(a)) - log(1 - tanh(a)) == {}*a", "2", "1"),
}


def claimed(template, filling):
    givens, _, show = template.format(filling).rpartition("|-")
    given = [part.strip() for part in givens.split(";") if part]
    model = model_of(f"{SYMBOLS}[[claim]]\nid = 'c'\ngiven = {given}\nshow = '{show.strip()}'")
    return model, model.claims[0]


@pytest.mark.parametrize("name", PAIRS)
def test_the_true_claim_is_proved_and_its_neighbour_is_not(name):
    template, true, false = PAIRS[name]
    proved, neighbour = settle(*claimed(template, true), Budget.of(30)), claimed(template, false)
    assert (proved.verdict, proved.certified) == ("proved", True)
    assert settle(*neighbour, Budget.of(10)).verdict == "refuted"
    assert not is_accepted(*neighbour, proved.evidence)
    assert not is_accepted(*neighbour, searched_blindly(*neighbour, 0.5))
