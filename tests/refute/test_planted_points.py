from contextlib import suppress

from derive.evaluate.numbers import Undecided, Undefined
from derive.model.errors import InputError
from derive.model.expr import Not
from derive.model.load import parse_relation
from derive.model.model import Claim
from derive.prove.budget import Budget
from derive.prove.refute import find_counterexample
from tests.calculus.random_expressions import Writer


def planted(seed):
    """A random model, and a claim that is false at a random point."""
    writer = Writer(seed)
    with suppress(InputError, Undefined, Undecided):
        model = writer.model()
        point = writer.point(model)
        formulas = [parse_relation(model, writer.condition({}, 2)) for _ in range(3)]
        first, *others = (formula if point.value(formula) else Not(formula) for formula in formulas)
        return model, Claim("planted", Not(first), tuple(others))
    return None


def test_nearly_all_random_false_claims_fall():
    cases = list(filter(None, map(planted, range(60))))
    found = [
        any(find_counterexample(*case, Budget.of(60).share(1, effort)) for effort in (0, 1)) for case in cases
    ]
    assert len(cases) >= 30 and sum(found) >= 0.95 * len(cases)
