"""Every row about sums and matrices, tried at exact points full of zeros and ties."""

import random

import pytest
from flint import ctx, fmpq, fmpq_mat

from derive.evaluate.numbers import Undecided
from derive.evaluate.point import Point
from derive.kernel.elementary import ELEMENTARY
from derive.kernel.lemmas import LEMMAS, RANKS, instantiate
from derive.model.binding import whole
from derive.model.expr import Ref
from tests.calculus.random_expressions import totalised
from tests.models import model_with

MODEL = model_with({name + ["", "[n]", "[n,n]"][rank]: "real" for name, rank in RANKS.items()})
ARGUMENTS = {name: whole(name, ("n",) * rank) if rank else Ref(name, ()) for name, rank in RANKS.items()}


def random_point(rng):
    n = rng.randint(1, 3)
    pool = rng.choice([[0], [0, 1, 2], [1, 2, 3], [-2, -1, 0, 1, fmpq(1, 2)]])
    blank = Point(MODEL, {"n": n}, {})
    values = {
        k: {p: fmpq(rng.choice(pool)) for p in blank.positions(("n",) * rank)} for k, rank in RANKS.items()
    }
    matrix = fmpq_mat(n, n, [rng.randint(-2, 2) for _ in range(n * n)])
    matrix = rng.choice([matrix, matrix * matrix.transpose()])
    values["A"] = {(i, j): matrix[i - 1, j - 1] for i, j in values["A"]}
    if rng.random() < 0.2:
        values["x"] = {
            (i,): sum(values["A"][i, j] * y for (j,), y in values["y"].items()) for (i,) in values["x"]
        }
    return Point(MODEL, {"n": n}, values)


@pytest.mark.parametrize("name", sorted(LEMMAS.keys() - ELEMENTARY.keys()))
def test_row_holds_wherever_its_premise_does(name):
    premise, conclusion = map(totalised, instantiate(name, ARGUMENTS))
    rng, met = random.Random(name), 0
    with ctx.workprec(128):
        for point in (random_point(rng) for _ in range(150)):
            try:
                if point.value(premise):
                    assert point.value(conclusion), point.values
                    met += 1
            except Undecided:
                continue
    assert met >= 10
