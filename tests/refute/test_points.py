import subprocess
import sys
from dataclasses import replace
from fractions import Fraction
from random import Random

import pytest

from derive.kernel.certificate import verify
from derive.kernel.points import meets_givens, unpacked
from derive.model.load import load_model, parse_relation
from derive.model.text import text
from derive.model.values import map_entries
from derive.prove.budget import Budget
from derive.prove.refute import find_counterexample, find_witness
from tests.models import CASES, claim_of, model_with

MODEL = model_with(
    {
        **dict.fromkeys(("x", "y", "z", "t", "a[n]", "b[n]", "A[n,n]", "long[100]"), "real"),
        "p[n]": "> 0",
        "s[n]": "{-1, 1}",
        "S[n,n]": "symmetric, zero diagonal",
        "P[n,n]": "positive definite",
        "Q[n,n]": "positive semidefinite",
        "R[n,n]": "positive semidefinite, [-1, 1]",
        "k": "index n",
        "l": "index n",
        "N": "integer, > 1",
        "K": "integer, > 1",
        "f": "function",
        "g": "function, increasing",
        "J": "function of a t",
        "u": "[-1, 1], sample",
        "r": "index n, sample",
    },
    {"B[i,j]": "A[i,j] + where(i == j, 37/11, 0)"},
    step_count={"t": "t + 1"},
    step_leak={"x": "0.99*x + u"},
    step_bump={"a[r]": "a[r] + 1"},
    flow_drift={"x": "1"},
)
KNOWN = [load_model(path) for path in (CASES / "scalar.toml", *sorted((CASES / "sized").glob("*.toml")))]


def searched(model, claim, efforts=(0, 1, 2), find=find_counterexample):
    attempts = (find(model, claim, Budget.of(60).share(1, effort)) for effort in efforts)
    return next((found for found in attempts if found is not None), None)


def counterexample(show, *given):
    claim = claim_of(MODEL, show, *given)
    evidence = searched(MODEL, claim)
    assert evidence and verify(MODEL, claim, evidence).verdict == "refuted"
    return {name: map_entries(value, text) for name, value in unpacked(evidence.point).items()}


@pytest.mark.parametrize("model", KNOWN, ids=lambda model: model.name)
def test_known_claims_fall_or_have_a_witness(model):
    for claim in model.claims:
        if claim.expect == "refuted":
            assert verify(model, claim, searched(model, claim)).verdict == "refuted", claim.id
        elif claim.show.children:
            assert searched(model, claim, (0,)) is None, claim.id
            assert meets_givens(model, claim, searched(model, claim, find=find_witness)), claim.id


@pytest.mark.parametrize(
    ("show", "given", "name", "allowed"),
    [
        ("sum(a[i], i)^2 <= 7*sum(a[i]^2, i)", (), "n", ["8"]),
        ("sum(a[i], i)^2 <= 499*sum(a[i]^2, i)", (), "n", ["500"]),
        ("sum(Q[i,j], i, j) <= 20*sum(Q[i,i], i)", (), "n", ["21"]),
        ("sum(s[i], i)^2 <= 400", (), "n", ["21"]),
        ("-sum(p[i]*log(p[i]), i) <= 4", ("sum(p[i], i) == 1",), "n", ["55"]),
        ("P[k,l] >= 0", (), "n", ["2"]),
        ("sum(R[i,j], i, j) <= 8", (), "n", ["3"]),
        ("invertible(B)", (), "A", [(("-37/11",),)]),
        ("rate(abs(x - 22/7), drift) <= 1", (), "x", ["22/7"]),
        ("where(abs(x - 3.7) < 1e-7, -1, 1) > 0", (), "x", ["37/10"]),
        ("(7*x - 3)^4 + (y - 11*x)^6 > 0", (), "y", ["33/7"]),
        ("3*x + 4*y < 5", ("x^2 + y^2 <= 1",), "x", ["3/5"]),
        ("x*y*z < 1/27", ("x + y + z == 1", "x > 0", "y > 0", "z > 0"), "z", ["1/3"]),
        ("1/(x^2 - 2) != 0", (), "x", ["sqrt(2)", "-sqrt(2)"]),
        ("(x^3 - 2)^2 + (y - x)^2 > 0", (), "y", ["2^(1/3)"]),
        ("exp(x) - 2*x > 2 - 2*log(2)", (), "x", ["log(2)"]),
        ("y < 7", ("y == exp(x)", "x <= 2"), "y", ["exp(2)"]),
        ("N*K != 391", (), "N", ["17", "23"]),
    ],
)
def test_the_only_or_the_smallest_counterexample(show, given, name, allowed):
    assert counterexample(show, *given)[name] in allowed


@pytest.mark.parametrize(
    "claim",
    [
        ("(x - 12345.678)^2 + (y + 9876.5)^2 > 1e-6",),
        ("x^4 - 4*x^2 + 4 - 1e-24 >= 0",),
        ("exp(x/1000) < x^4 + 10",),
        ("sum(S[i,j]*s[i]*s[j], i, j) <= 9*n", "abs(S[i,j]) <= 1"),
        ("sum(a[i]*P[i,j]*Q[j,h]*a[h], i, j, h) >= 0",),
        ("A[i,j] == A[j,i]", "sum(A[i,h]*A[j,h], h) == where(i == j, 1, 0)"),
        ("sum(i*a[i]^2, i) <= 11*sum(a[i]^2, i)",),
        ("sum(long[i], i)^2 <= 99*sum(long[i]^2, i)",),
        ("f(x) + f(y) >= 2*f((x + y)/2)",),
        ("g(1) - g(0) <= g'(0) + g'(1)",),
        ("integral(g(v), v, 0, x) >= 0",),
        ("grad(grad(J, a[k]), a[l]) == 0", "k != l"),
    ],
    ids=lambda claim: claim[0],
)
def test_hard_claims_fall(claim):
    assert counterexample(*claim)


def test_points_on_spheres_are_rational():
    found = counterexample(
        "sum(a[i]*b[i], i) < 0.99", "sum(a[i]^2, i) == 1", "sum(b[i]^2, i) == 1", "a[1] != b[1]"
    )
    a, b = ([Fraction(entry) for entry in found[name]] for name in "ab")
    assert sum(x * x for x in a) == sum(x * x for x in b) == 1
    assert sum(x * y for x, y in zip(a, b, strict=True)) >= Fraction(99, 100)


def test_a_counterexample_gives_all_that_the_claim_reaches_and_no_more():
    assert set(counterexample("x + 0*a[k] + 0*f(y) > 0")) == {"x", "y", "a", "k", "f", "n"}


@pytest.mark.parametrize("seed", range(6))
def test_planted_needles(seed):
    random = Random(seed)
    x, y = (Fraction(random.randint(-300, 300), random.randint(2, 30)) for _ in range(2))
    bowl = f"10^12*((x - ({x}))^2 + (y - ({y}))^2)"
    found = counterexample(f"1 - 2*exp(-{bowl}) > 0" if seed % 2 else f"1 - 2/(1 + {bowl}) > 0")
    assert (Fraction(found["x"]), Fraction(found["y"])) == (x, y)


@pytest.mark.parametrize(
    ("step", "start", "show", "steps"),
    [
        ("count", "t == 0", "t <= 1000", 1001),
        ("leak", "x == 0", "x <= 50", 69),
        ("bump", "a[i] == 0", "sum(a[i], i)^2 == sum(a[i]^2, i)", 2),
    ],
)
def test_trajectories(step, start, show, steps):
    claim = replace(claim_of(MODEL, show), under=step, initially=(parse_relation(MODEL, start),))
    evidence = searched(MODEL, claim)
    assert verify(MODEL, claim, evidence).verdict == "refuted"
    assert evidence.steps >= steps


def test_true_claims_survive_every_effort():
    assert searched(MODEL, claim_of(MODEL, "0 < sigmoid(x) < 1 and (x - y)^2 >= 0")) is None
    assert searched(MODEL, claim_of(MODEL, "x > 0", "x^2 < 0"), find=find_witness) is None


def test_the_lowest_effort_needs_no_numpy():
    script = (
        "import sys; from derive.model.load import load_model; from derive.prove.budget import Budget;"
        "from derive.prove.refute import find_counterexample as find; model = load_model('hopfield');"
        "found = [find(model, claim, Budget.of(60).share(1, 0)) for claim in model.claims];"
        "assert any(found) and 'numpy' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", script], check=True)
