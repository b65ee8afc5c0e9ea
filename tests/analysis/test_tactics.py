"""For each kind of argument, a true claim that the kernel accepts and a false neighbour left unproved."""

from contextlib import suppress
from pathlib import Path

import pytest

from derive.kernel.certificate import dumps, loads, verify
from derive.kernel.claims import Proofs
from derive.kernel.rules import replay
from derive.model.load import load_model
from derive.model.text import text
from derive.prove.analysis import function_facts
from derive.prove.budget import Budget, OutOfTime
from derive.prove.driver import decide
from derive.prove.portfolio import search_with

# Each has a hole, then what makes it true, then what makes it false.
BY_LEMMAS = [
    ("softplus(a) > a + {}", "0", "1/1000"),
    ("u > 0 |- log(u) {} u - 1", "<=", "<"),
    ("a > 0; b > 0 |- a*log(a/b) >= {}*(a - b)", "1", "1.01"),
    ("{} |- x*tanh(x) < x^2", "x != 0", "x >= 0"),
    ("x^2 + y^2 > 0 |- log(1 + x^2) + {} > 0", "y^2", "x^2"),
    ("0 <= t <= {} |- exp(t*a + (1 - t)*b) <= t*exp(a) + (1 - t)*exp(b)", "1", "1.1"),
    ("x < y |- {0}(x) < {0}(y)", "f", "g"),
    ("exp(pi) {} pi^exp(1)", ">", "<"),
]
BY_SEARCH = [
    ("x^2 + y^2 > 0; x^2 + y^2 <= {} |- -x*sin(x) - y^2 < 0", "9", "10"),
    ("x^2 + y^2 == 9 |- y^2 + 2*(1 - cos(x)) >= {}", "3.97", "3.99"),
    ("x^2 + y^2 > 0 |- tanh({}*x - 0.8*y)^2 + tanh(0.8*x + 0.6*y)^2 < x^2 + y^2", "0.6", "0.61"),
    ("x > 0 |- sin(x) > x - x^3/{}", "6", "6.01"),
    ("x > 0 |- log(1 + 1/x) > 2/(2*x + {})", "1", "0.99"),
    ("x > 0 |- x*log(x) {} -exp(-1)", ">=", ">"),
    ("cosh(x) <= exp(x^2/{})", "2", "2.01"),
    ("abs(tanh(x) - x/(1 + abs(x))) < {}", "0.31", "0.3"),
    ("softplus(x) - relu(x) <= {}*exp(-abs(x))", "1", "0.99"),
    ("x*sigmoid(x) > -{}", "0.2785", "0.2784"),
    ("a > b; b > 0 |- (a - b)/(log(a) - log(b)) < (a + b)/{}", "2", "2.01"),
    ("log(exp(x) + exp(y)) >= (x + y)/2 + log({})", "2", "2.01"),
    ("x > -1; r >= {} |- (1 + x)^r >= 1 + r*x", "1", "0.9"),
    ("f(0) == 0; x != 0 |- integral({}(s), s, 0, x) > 0", "f", "g"),
    ("integral(tanh(s), s, 0, x) <= x^2/{}", "2", "2.1"),
    ("exp(x) > 1 + x + x^2 |- x > {}", "1.79", "1.8"),
]


def proof_of(task, seconds, effort):
    return search_with(Budget.of(seconds).share(1, effort)).prove(task.context, task.goal)


@pytest.mark.parametrize(
    ("effort", "case"), [*((0, c) for c in BY_LEMMAS), *((2, c) for c in BY_SEARCH)], ids=str
)
def test_a_true_claim_is_certified_and_its_neighbour_is_not(stated, effort, case):
    line, true, false = case
    model, _, task = stated(line.format(true))
    proof = proof_of(task, 60, effort)
    assert proof
    certificate = loads(dumps(model, [("c", "proved", Proofs((proof,)))]))
    assert verify(certificate.model, certificate.model.claims[0], certificate.stated["c"][1]).certified
    with suppress(OutOfTime):
        assert proof_of(stated(line.format(false))[2], 0.5, effort) is None


def test_facts_about_a_value_come_with_their_proofs(stated):
    _, claim, task = stated("x > 0 |- log(x) + tanh(x) + pi > 0")
    facts = function_facts(search_with(Budget.of(60)), task.context, claim.show.left.terms)
    assert {"log(x) <= x - 1", "x*tanh(x) > 0"} <= {text(fact.formula) for fact in facts}
    assert all(replay(task.context, fact.formula, fact.proof) for fact in facts)


FURTHER = load_model(Path(__file__).parent.parent / "cases" / "scalar-further.toml")


@pytest.mark.parametrize(
    "claim", [c for c in FURTHER.claims if c.expect == "proved" and "poly" not in c.note], ids=lambda c: c.id
)
def test_the_further_true_claims_are_certified(claim):
    verdict = decide(FURTHER, claim, 60)
    assert (verdict.verdict, verdict.certified) == ("proved", True)
