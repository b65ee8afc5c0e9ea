"""Networks of threshold units: how many hidden units N points may need, and a network with N - 1."""

from collections.abc import Sequence
from dataclasses import dataclass
from fractions import Fraction
from itertools import count
from math import comb

from derive.design.hyperplane import Unit, Vector, matrix, net_inputs
from derive.evaluate.numbers import to_fraction


def regions(planes: int, dimension: int) -> int:
    """The most regions into which hyperplanes cut a space."""
    return sum(comb(planes, i) for i in range(min(planes, dimension) + 1))


def units_by_regions(points: int, dimension: int) -> int:
    """The fewest hyperplanes that could give each point a region. A labelling may need more, or fewer."""
    return next(planes for planes in count() if regions(planes, dimension) >= points)


@dataclass(frozen=True)
class Network:
    hidden: tuple[Unit, ...]
    output: Unit

    def outputs(self, points: Sequence[Vector]) -> list[int]:
        codes = [[1 if net >= 0 else -1 for net in row] for row in net_inputs(self.hidden, points)]
        return [1 if net >= 0 else -1 for (net,) in net_inputs([self.output], codes)]


def build_network(points: Sequence[Vector], signs: Sequence[int]) -> Network:
    """For two or more distinct points. The network is checked on every one of them.

    The point farthest from any centre is a vertex of the hull, so a hidden unit can cut it from all
    nearer ones. A point then turns on its own unit and no earlier one: the output weights solve a
    triangular system.
    """
    centre = [(max(axis) + min(axis)) / 2 for axis in zip(*points, strict=True)]
    offsets = [tuple(x - c for x, c in zip(point, centre, strict=True)) for point in points]
    order = sorted(range(len(points)), key=lambda n: -sum(x * x for x in offsets[n]))
    heights = (matrix([offsets[n] for n in order]) * matrix([points[n] for n in order]).transpose()).tolist()
    cuts = [(row[j] + max(row[j + 1 :])) / 2 for j, row in enumerate(heights[:-1])]
    hidden = [
        Unit.in_whole_numbers(offsets[n], to_fraction(cut)) for n, cut in zip(order, cuts, strict=False)
    ]

    # With no unit on, the net input is the last point's sign; a unit that is on adds twice its weight.
    rest, weights = signs[order[-1]], [0] * len(cuts)
    for j in reversed(range(len(cuts))):
        later = sum(weights[k] for k in range(j + 1, len(cuts)) if heights[k][j] >= cuts[k])
        weights[j] = (signs[order[j]] - rest) // 2 - later
    network = Network(tuple(hidden), Unit(tuple(map(Fraction, weights)), Fraction(-rest - sum(weights))))
    if network.outputs(points) != list(signs):
        raise AssertionError("the network does not give the labels that it was built for")
    return network
