"""Claims for every size: each gets its known verdict, and each proved one holds at sizes 1 to 4."""

from contextlib import suppress
from dataclasses import replace
from itertools import islice, product

import pytest
from flint import ctx

from derive.evaluate.build import point_of
from derive.evaluate.numbers import Undecided
from derive.kernel.certificate import all_claims, dumps, loads, verify
from derive.kernel.points import meets_givens
from derive.model import expr as e
from derive.model.binding import whole
from derive.model.load import built_in_models, load_model
from derive.prove.budget import Budget
from derive.prove.driver import settle
from derive.prove.refute.layout import Plan
from derive.prove.refute.problem import Problem, reached_symbols
from derive.prove.refute.sampling import sampled_points
from tests.models import CASES

FILES = [
    path for folder in ("sized", "further", "toolbox") for path in sorted((CASES / folder).glob("*.toml"))
]


@pytest.mark.parametrize("path", FILES, ids=lambda path: path.stem)
def test_verdicts_are_the_known_ones_and_survive_the_certificate(path):
    model = load_model(path)
    verdicts = [settle(model, claim, Budget.of(30)) for claim in all_claims(model)]
    assert [(v.id, v.verdict, v.certified) for v in verdicts] == [(v.id, v.expect, True) for v in verdicts]
    assert all(
        v.witness is not None
        for v, c in zip(verdicts, model.claims, strict=False)
        if v.verdict == "proved" and c.show is not e.FALSE
    )
    stored = loads(dumps(model, [(v.id, v.verdict, v.evidence) for v in verdicts]))
    for claim in all_claims(stored.model):
        verdict, evidence = stored.stated[claim.id]
        assert verify(stored.model, claim, evidence).verdict == verdict


def points_meeting_the_givens(model, claim, size):
    least = model.least_sizes(claim.formulas)
    plan = Plan({**{name: max(size, low) for name, low in least.items()}, **claim.sizes}, variant=size)
    # A given that mentions a symbol makes the sampler vary it.
    arrays = [
        whole(s.name, s.shape) for s in reached_symbols(model, claim) if not (s.is_size or s.is_unspecified)
    ]
    varied = replace(
        claim, given=(*claim.given, *(e.for_all(a.vars, e.compare(a.body, "!=", 999)) for a in arrays))
    )
    problem = Problem(model, varied, plan, False, Budget.of(60))
    points = () if problem.is_impossible else sampled_points(problem, 20_000, size)
    return [problem.values(point) for point in islice(points, 1, 4)]


@pytest.mark.parametrize(
    "path", [*FILES, *built_in_models().values()], ids=lambda path: f"{path.parent.name}-{path.stem}"
)
def test_proved_claims_hold_at_sizes_one_to_four(path):
    """The evaluator shares nothing with the calculus or the canonical form."""
    model = load_model(path)
    claims = [c for c in model.claims if c.expect == "proved" and c.show is not e.FALSE and c.find is None]
    if not claims or not model.least_sizes():
        pytest.skip("no claim about sizes")
    checked = 0
    with ctx.workprec(128):
        for claim, size in product(claims, (1, 2, 3, 4)):
            for values in points_meeting_the_givens(model, claim, size):
                with suppress(Undecided):
                    if meets_givens(model, claim, values):
                        checked += 1
                        assert point_of(model, values).value(claim.show), (claim.id, values)
    assert checked
