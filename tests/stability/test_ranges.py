"""Ranges against conditions worked out on paper, and the repairs of refuted claims."""

import pytest

from derive.kernel.certificate import dumps, loads, verify
from derive.model import expr as e
from derive.model.load import load_model, parse_relation
from derive.model.model import Claim
from derive.prove import repair
from derive.prove.driver import decide
from tests.models import CASES

RANGES = sorted([*CASES.glob("find/*.toml"), *CASES.glob("find-further/*.toml")])


def assert_exactly(model, claim, expected):
    verdict = decide(model, claim, 120)
    assert (verdict.verdict, verdict.found["exact"], verdict.certified) == ("proved", True, True)
    found, wanted = verdict.found[claim.find], parse_relation(model, expected)
    same = e.all_of(e.implies(found, wanted), e.implies(wanted, found))
    assert decide(model, Claim("same", same), 60).verdict == "proved"
    return verdict


@pytest.mark.parametrize("path", RANGES, ids=lambda path: path.stem)
def test_a_known_range_is_found_exactly_and_the_certificate_replays(path):
    model = load_model(path)
    (claim,) = model.claims
    verdict = assert_exactly(model, claim, claim.note)
    stored = loads(dumps(model, [(claim.id, verdict.verdict, verdict.evidence)]))
    assert verify(stored.model, stored.model.claims[0], stored.stated[claim.id][1]).found == verdict.found


REALS = dict.fromkeys(["x", "y", "k", "a"], "real")


@pytest.mark.parametrize(
    ("show", "more", "expected"),
    [
        ("k^2*x^2 >= x^2", {}, "abs(k) >= 1"),
        ("x^2 + k^2 >= 0", {}, "true"),
        ("exp(x) >= 1 + k*x", {}, "k == 1"),
        ("k*x >= sin(x)", {"given": ["x >= 0"]}, "k >= 1"),
        ("2*x*y - 2*x^2 - 4*y^2 <= -k*(x^2 + y^2)", {}, "k <= 3 - sqrt(2)"),
        ("a*k*x^2 > x^2", {"given": ["x != 0"], "in_terms_of": ["a"]}, "a*k > 1"),
        ("k*x^2 <= 2*x^2", {"given": ["k <= 2.001"]}, "k <= 2"),
        ("sum(v[i], i)^2 <= k*sum(v[i]^2, i)", {"in_terms_of": ["n"]}, "k >= n"),
    ],
)
def test_ranges_of_other_shapes(posed, show, more, expected):
    assert_exactly(*posed(symbols=REALS | {"v[n]": "real"}, find="k", show=show, **more), expected)


@pytest.mark.parametrize("show", ["x + k > 0", "sum(v[i], i)^2 <= k*sum(v[i]^2, i)"])
def test_no_range_is_made_up(posed, show):
    assert decide(*posed(symbols=REALS | {"v[n]": "real"}, find="k", show=show), 4).verdict == "unknown"


@pytest.mark.parametrize(
    ("file", "name", "note"),
    [
        ("hopfield-asymmetric", "energy-never-rises", "holds if w is symmetric"),
        ("hopfield-self-loops", "any-diagonal", "holds if w has a zero diagonal"),
        ("nlms", "step-too-long", "holds for 0 < mu <= 2"),
        ("nlms", "zero-input", "holds if power != 0"),
    ],
)
def test_a_refuted_claim_gets_its_missing_hypothesis(monkeypatch, file, name, note):
    monkeypatch.setattr(repair, "MAX_SECONDS", 30)
    model = load_model(CASES / "sized" / f"{file}.toml")
    verdict = decide(model, next(claim for claim in model.claims if claim.id == name), 60)
    assert verdict.verdict == "refuted" and note in verdict.notes


def test_a_repair_never_contradicts_the_givens(posed):
    verdict = decide(*posed(symbols=REALS, given=["x < 0", "y < 0"], show="x + y >= 0"))
    assert verdict.verdict == "refuted" and not verdict.notes
