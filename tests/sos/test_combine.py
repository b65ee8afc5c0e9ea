"""Each true claim is proved and replayed by the kernel; its false neighbour is not proved."""

import random
import re
import subprocess
import sys
from pathlib import Path

import pytest
from flint import fmpq, fmpq_mpoly_ctx

from derive.kernel import steps
from derive.kernel.claims import obligations
from derive.kernel.rules import replay
from derive.model import expr as e
from derive.model.load import load_model, parse_relation
from derive.prove.budget import Budget
from derive.prove.polynomial import combine
from derive.prove.search import Search
from derive.prove.sos import bases, monomials
from tests.soundness.planted import Claim
from tests.soundness.trial import model_of

SCALAR = load_model(Path(__file__).parents[1] / "cases" / "scalar.toml")
ALGEBRAIC = [c for c in SCALAR.claims if not any(isinstance(node, e.Call) for node in c.show.walk())]
CAMEL = "4*x^2 - 2.1*x^4 + x^6/3 + x*y - 4*y^2 + 4*y^4"
MOTZKIN = "X^4*Y^2 + X^2*Y^4 - 3*X^2*Y^2"

# The effort that suffices, the givens, a true claim and a false one.
CLAIMS = [
    (0, "x > 0; y >= x", "y > 0", "y > x"),
    (0, "m >= 0; m*r^2 <= 2; 0 <= s <= r^2", "m^2*e^2*s <= 2*m*e^2", "m^2*e^2*s <= m*e^2"),
    (0, "a >= 0; b >= 0; a*b >= c^2", "a + b >= 2*c", "a + b > 2*c"),
    (0, "k >= 0; g > 0; p >= k*g; p^2 <= n; n <= k*r^2", "k*g^2 <= r^2", "k*g^2 < r^2"),
    (0, "x^2 + y^2 == 1", "(x^2 - y^2)^2 + 4*x^2*y^2 == 1", "x^4 + y^4 == 1"),
    (0, "x^2 + y^2 <= 0", "x == 0", "x == 1"),
    (0, "x >= y; y >= x", "x^3 == y^3", "x^3 == y^2"),
    (0, "a*x == b; a != 0", "x == b/a", "x == b*a"),
    (0, "", "x*y - x^2 - y^2 - 1 != 0", "x*y - x^2 - y^2 != 0"),
    (0, "t <= 0; a + t > 0; b + t > 0", "a + b + t > 0", "false"),
    (0, "v*(v - 1) == 0; h > 0", "(1 - v)*h >= 0", "(1 - v)*h > 0"),
    (0, "x < 0", "x + 1/x <= -2", "x + 1/x >= 2"),
    (0, "x != 0", "x^2 + 1/x^2 >= 2", "x + 1/x >= 2"),
    (0, "x > 1; y > 1", "1/(x*y - 1) > 0", "1/(x*y - 1) < 9"),
    (0, "x > 0", "1/(1 + 1/x) < 1", "1/(1 + 1/x) < x/2"),
    (0, "", "sqrt(x^2 + y^2) >= x", "sqrt(x^2 + y^2) > x"),
    (0, "x^2 + y^2 > 0", "x^2 + x*y^2 + y^4 > 0", "x^2 + 2*x*y^2 + y^4 > 0"),
    (0, "x^2 + y^2 > 0; a > 0; a*c > b^2", "a*x^2 + 2*b*x*y + c*y^2 > 0", "a*x^2 + 3*b*x*y + c*y^2 > 0"),
    (0, "a >= 1", "a*(x^3 - y*z + 7)^4 >= (x^3 - y*z + 7)^4/2", "a*(x^3 - y*z + 7)^4 > 0"),
    (1, "s^2 + c^2 == 1", "3*s + 4*c <= 5", "3*s + 4*c < 5"),
    (1, "x^2 + y^2 <= 1; x + y >= 1.42", "false", None),
    (1, "0 <= x <= 1; 0 <= r <= 4", "r*x*(1 - x) <= 1", "r*x*(1 - x) < 1"),
    (1, "x^2 + y^2 > 0; x^2 + y^2 <= 1/4", "x^2 + y^4 > x^3 + x*y^3 + y^5", "x^2 + y^4 > x*y"),
    (
        1,
        "",
        "(a^2 + b^2 + c^2)^2 >= 3*(a^3*b + b^3*c + c^3*a)",
        "(a^2 + b^2 + c^2)^2 >= 3.001*(a^3*b + b^3*c + c^3*a)",
    ),
    (1, "a > 0; b > 0; c > 0", "a/(b + c) + b/(a + c) + c/(a + b) >= 3/2", "a/(b + c) + b/(a + c) > 1"),
    # The least value, -1.0316284534898774, is irrational.
    (2, "", f"{CAMEL} >= -1.03162845349", f"{CAMEL} >= -1.031628453489"),
    (
        2,
        "",
        "x^2*y^2 + y^2*z^2 + z^2*x^2 + w^4 >= 4*x*y*z*w",
        "x^2*y^2 + y^2*z^2 + z^2*x^2 + w^4 > 4*x*y*z*w",
    ),
    *(
        (2, "", f"{form} >= -1", f"{form} >= -0.999999999999")
        for x, y in [("x", "y"), ("(x - 3)", "(7*y + 1)"), ("(1000*x)", "(y/37)")]
        for form in [MOTZKIN.replace("X", x).replace("Y", y)]
    ),
]


def stated(given, show):
    names = sorted(set(re.findall(r"\b[a-z]\d*\b", f"{given} {show}")))
    model = model_of(names, [Claim(tuple(filter(None, given.split("; "))), show)])
    return model, model.claims[0]


def proof_of(model, claim, effort, seconds=60):
    (task,) = obligations(model, claim)
    search = Search(
        Budget.of(seconds).share(1, effort), lambda s, context, goal: combine(context, goal, s.budget)
    )
    proof = search.prove(task.context, task.goal)
    assert proof is None or replay(task.context, task.goal, proof)
    return proof


@pytest.mark.parametrize(("effort", "given", "true", "false"), CLAIMS)
def test_a_claim_and_its_false_neighbour(effort, given, true, false):
    assert proof_of(*stated(given, true), effort)
    assert false is None or not proof_of(*stated(given, false), min(effort, 1))


@pytest.mark.parametrize("claim", [c for c in ALGEBRAIC if c.expect == "proved"], ids=lambda claim: claim.id)
def test_the_known_algebraic_claims_are_certified(claim):
    assert proof_of(SCALAR, claim, 2)


@pytest.mark.parametrize(("count", "degree", "rank"), [(3, 6, 3), (5, 6, 5), (6, 4, 30)])
def test_expanded_sums_of_squares_are_recovered(count, degree, rank):
    source, ring = random.Random(1), fmpq_mpoly_ctx.get(("x", count), "lex")
    basis = bases.up_to(range(count), degree // 2)
    roots = (
        {m: fmpq(source.choice((-3, -2, -1, 1, 2, 3))) for m in source.sample(basis, 9)} for _ in range(rank)
    )
    total = sum(monomials.unpack(root, ring) ** 2 for root in roots)
    assert proof_of(*stated("", f"{total} >= 0"), 2)


def test_only_the_extra_facts_that_are_needed_appear():
    model, claim = stated("x != 0; y > 0; z > 0", "x*t < 2*x^2")
    (task,) = obligations(model, claim)
    formulas = [parse_relation(model, text) for text in ("t < 1", "x*t <= x^2", "t*y <= z", "t > -1")]
    proof = combine(
        task.context, task.goal, Budget.of(60), [steps.Fact(f, steps.Oracle("given")) for f in formulas]
    )
    assert [formula for formula in formulas if formula in set(proof.walk())] == [formulas[1]]


def test_an_equation_from_equations_is_one_step():
    proof = proof_of(*stated("y == x^2; z == x*y; u == z + y", "u^2 == x^4*(x + 1)^2"), 0)
    assert isinstance(proof, steps.Equate)


def test_the_lowest_effort_loads_no_numerical_library():
    code = """
import sys
from flint import fmpq_mpoly_ctx
from derive.prove.sos.search import Fact, prove
x, y = fmpq_mpoly_ctx.get(("x", "y"), "lex").gens()
assert prove([Fact(x - y, ">")], Fact(x**3 - y**3, ">"), float("inf"), 0)
assert not {"numpy", "scipy", "clarabel"} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True, cwd=Path(__file__).parents[2])
