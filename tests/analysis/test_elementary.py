"""Each row of lemmas, at points that include its edges and the places where a function is undefined."""

from itertools import product

import mpmath
import pytest

from derive.kernel.elementary import ELEMENTARY
from derive.kernel.lemmas import instantiate
from derive.model import expr as e

LETTERS = {name: e.Ref(name, ()) for name in "abcu"}


def numbers(count):
    pi = mpmath.pi
    sizes = [1, pi, 4, 0.5, 0.001, 2, pi / 2, 4.4934, 2 * pi, 9, 1.001, 3.1, 1.6, 6.2, 20, 0.1, 1.3, 5, 7.7]
    return [mpmath.mpf(0), *(sign * mpmath.mpf(size) for size in sizes[:count] for sign in (1, -1))]


def points(name, used):
    if len(used) < 3 or "chord" not in name:
        values = numbers({1: 19, 2: 10}.get(len(used), 4))
        return [dict(zip(used, row, strict=True)) for row in product(values, repeat=len(used))]
    function = {"sigmoid": lambda a: mpmath.tanh(a / 2) / 2}.get(f := name.split("-")[0]) or getattr(
        mpmath, f
    )
    a, _, c, u = LETTERS.values()
    return [
        {a: end, c: function(end) / end + shift, u: part * end}
        for end in numbers(14)[1:]
        for shift in (0, -0.3, 0.01)
        for part in (-1, -0.5, 0, 0.01, 0.7, 0.95, 1, 1.1)
    ]


@pytest.mark.parametrize("name", ELEMENTARY)
def test_a_row_holds_wherever_its_premise_does(name, value):
    premise, conclusion = instantiate(name, LETTERS)
    used = [ref for letter, ref in LETTERS.items() if letter in premise.names | conclusion.names]
    allowed = [point for point in points(name, used) if value(premise, point)]
    assert allowed
    assert [point for point in allowed if not value(conclusion, point)] == []
