from fractions import Fraction
from itertools import product
from random import Random

import pytest

from derive.design.hyperplane import exact_simplex
from derive.design.network import regions, units_by_regions
from derive.design.separate import separate, separate_points
from derive.examples.replay import replay_example
from derive.model.errors import InputError
from derive.model.load import model_from_text
from derive.model.model import Source

CUBE = list(product((0, 1), repeat=3))


def net(unit, inputs):
    weighted = (Fraction(w) * x for w, x in zip(unit["weights"], inputs, strict=True))
    return sum(weighted) - Fraction(unit["threshold"])


def checked(points, signs):
    """Whether the points are separable, once every part of the answer is confirmed by plain loops."""
    answer = separate_points(points, signs).as_json()
    if answer["separable"]:
        assert all(sign * net(answer["separator"], p) > 0 for p, sign in zip(points, signs, strict=True))
    for side in () if answer["separable"] else (1, -1):
        shares = {s["row"] - 1: Fraction(s["share"]) for s in answer["certificate"]["shares"]}
        own = {n: share for n, share in shares.items() if signs[n] == side}
        mix = [sum(share * points[n][i] for n, share in own.items()) for i in range(len(points[0]))]
        assert sum(own.values()) == 1 and min(own.values()) >= 0
        assert mix == list(map(Fraction, answer["certificate"]["point"]))
    if network := answer["network"]:
        assert len(network["hidden"]) == len(set(map(tuple, points))) - 1
        for point, sign in zip(points, signs, strict=True):
            code = [1 if net(unit, point) >= 0 else -1 for unit in network["hidden"]]
            assert net(network["output"], code) == sign
    return answer["separable"]


def test_the_cube_has_104_threshold_functions():
    labellings = [signs for signs in product((-1, 1), repeat=8) if len(set(signs)) == 2]
    assert sum(checked(CUBE, signs) for signs in labellings) == 104 - 2


def test_the_exact_method_alone_counts_as_many():
    found = 0
    for signs in product((-1, 1), repeat=8):
        if len(set(signs)) == 2:
            answer = exact_simplex([(*(s * x for x in p), s, 1) for p, s in zip(CUBE, signs, strict=True)])
            found += not isinstance(answer, dict)
    assert found == 104 - 2


@pytest.mark.parametrize("seed", range(8))
def test_planted_separators_and_overlaps(seed):
    random = Random(seed)
    weights = [random.randint(1, 9) for _ in range(seed % 4 + 1)]
    points = [[Fraction(random.randint(-999, 999), 10) for _ in weights] for _ in range(40)]
    signs = [1 if sum(w * x for w, x in zip(weights, p, strict=True)) > 3 else -1 for p in points]
    assert checked(points, signs)
    first, second = [p for p, sign in zip(points, signs, strict=True) if sign > 0][:2]
    assert not checked([*points, [(a + b) / 2 for a, b in zip(first, second, strict=True)]], [*signs, -1])


@pytest.mark.parametrize("side", [1, 0, -1])
def test_a_gap_that_floating_point_cannot_see(side):
    middle = Fraction(1, 3)
    points = [(0, 0), (1, 1), (0, 1), (middle, middle - side * Fraction(1, 10**40))]
    assert checked(points, [1, 1, 1, -1]) == (side > 0)


def test_one_point_with_both_labels_has_no_network():
    result = separate_points([(0, 0), (1, 2), (1, 2)], [0, 0, 1])
    assert not result.separable and "point 2 and point 3" in result.summary()
    with pytest.raises(InputError, match="both labels"):
        result.model_text()


def test_counts_of_regions():
    assert [regions(k, 2) for k in range(5)] == [1, 2, 4, 7, 11]
    assert (units_by_regions(4, 2), units_by_regions(4, 1), units_by_regions(8, 3)) == (2, 3, 3)


@pytest.mark.parametrize("labels", [(0, 1, 1, 0), (0, 0, 0, 1)])
def test_the_written_model_replays_every_point(labels):
    result = separate_points([(0, 0), (0, 0.1), (1e20, 0), (1e20, 0.1)], labels)
    model = model_from_text(Source("found.toml", result.model_text()), "found")
    values = replay_example(model, model.examples[0]).as_json()["values"]
    assert [value["verdict"] for value in values] == ["match"] * 4


def test_a_file_with_names_for_rows_columns_and_labels(tmp_path):
    path = tmp_path / "points.csv"
    path.write_text("id;passed;hours;sleep\n1;No;1,5;8\n2;yes;6;7\n3;no;2;5\n4;YES;5;8\n")
    result = separate(path, "Passed")
    assert (result.columns, result.signs) == (("hours", "sleep"), (-1, 1, -1, 1))
    assert result.points[0] == (Fraction(3, 2), 8) and result.separable


@pytest.mark.parametrize(
    ("content", "label", "complaint"),
    [
        ("0,0,1\n1,1,1\n", None, "two different labels, but there are 1"),
        ("0,0,1\n1,1,2\n2,2,3\n", None, "two different labels, but there are 3"),
        ("x,y,t\n0,0,1\n1,1,\n2,2,0\n", None, r":3: column `t`: the label is missing"),
        ("x,y,t\n0,0,1\n1,one,0\n", None, r":3: column `y`: `one` is not a number"),
        ("x,y,class\n0,0,1\n1,1,0\n", "clas", "did you mean `class`"),
        ("0\n1\n", None, "a column of coordinates"),
    ],
)
def test_bad_files(tmp_path, content, label, complaint):
    (path := tmp_path / "points.csv").write_text(content)
    with pytest.raises(InputError, match=complaint):
        separate(path, label)
