"""The unknowns that stand for a model's symbols, at one choice of sizes.

A long axis is a few listed positions followed by blocks. All entries of a block are equal and its length is
an unknown, so one short program covers every size at once.
"""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field
from itertools import combinations_with_replacement, product
from math import comb
from typing import Any

from flint import fmpq

from derive.evaluate.point import Position
from derive.model import expr as e
from derive.model.domain import Domain
from derive.model.errors import TooLarge
from derive.model.model import Model, Symbol
from derive.prove.refute.tape import ONE, ZERO, Tape
from derive.prove.refute.unknowns import Unknown

BLOCK = 1_000_000  # position b*BLOCK + c is the c-th distinct member of block b that is in use
_MAX_COEFFICIENTS = 40


@dataclass(frozen=True)
class Plan:
    """The discrete choices behind one search."""

    listed: Mapping[e.Axis, int]  # by size: the positions with entries of their own
    blocks: Mapping[e.Axis, int] = field(default_factory=dict)  # by size: how many blocks follow them
    longest: int = 0  # the most members that a block may have
    steps: int = 0  # of a claim `under` a step
    variant: int = 0  # chooses the index symbols' values, and how rich the functions are


@dataclass(frozen=True)
class Family:
    """Smooth functions: a body in real variables, some arguments and some coefficients."""

    body: e.Expr
    arguments: tuple[e.Var, ...]
    coefficients: Mapping[e.Var, int]


class Layout:
    def __init__(self, model: Model, plan: Plan) -> None:
        self.model, self.plan, self.tape = model, plan, Tape()
        self.unknowns: list[Unknown] = []
        self.families: dict[str, Family] = {}
        self._named: dict[Any, int] = {}
        length = Unknown(fmpq(2), fmpq(plan.longest), integer=True)
        self.block_lengths = {
            axis: [self.unknown((axis, block), length) for block in range(count)]
            if isinstance(axis, str)
            else [self.tape.number(axis - plan.listed[axis])]
            for axis, count in plan.blocks.items()
        }

    def unknown(self, key: Any, unknown: Unknown) -> int:
        if key not in self._named:
            self._named[key] = self.tape.node("unknown", (), len(self.unknowns))
            self.unknowns.append(unknown)
        return self._named[key]

    def listed(self, axis: e.Axis) -> range:
        return range(1, int(self.plan.listed.get(axis, axis)) + 1)

    def size(self, axis: str) -> int:
        return self.tape.add([self.tape.number(len(self.listed(axis))), *self.block_lengths.get(axis, ())])

    def positions(self, axis: e.Axis, in_use: Iterable[int]) -> list[tuple[int, int]]:
        """Positions that stand for the whole axis, each with the node of how many it stands for."""
        found = [(position, self.tape.one) for position in self.listed(axis)]
        for block, length in enumerate(self.block_lengths.get(axis, ()), 1):
            used = sorted({position for position in in_use if position // BLOCK == block})
            found += [(position, self.tape.one) for position in used]
            found.append((max(used, default=block * BLOCK) + 1, self.tape.combine([(1, length)], -len(used))))
        return found

    def every_position(self, shape: tuple[e.Axis, ...]) -> list[Position]:
        if any(axis in self.plan.blocks for axis in shape):
            raise TooLarge("a whole array is needed on an axis of unknown length")
        return list(product(*map(self.listed, shape)))

    def spelled_out(self, axis: e.Axis, value_of: Callable[[int], int]) -> list[int]:
        """Every position of an axis, once the lengths of its blocks are known."""
        blocks = enumerate(self.block_lengths.get(axis, ()), 1)
        return [
            *self.listed(axis),
            *(b * BLOCK + c + 1 for b, length in blocks for c in range(value_of(length))),
        ]

    def entry(self, symbol: Symbol, position: Position, time: int) -> int:
        """`time` tells apart the values of a sample at each step."""
        domain, name = symbol.domain, symbol.name
        on_diagonal = len(position) == 2 and position[0] == position[1] and symbol.shape[0] == symbol.shape[1]
        if domain.zero_diagonal and on_diagonal:
            return self.tape.zero
        kinds = tuple(p if p < BLOCK else p - p % BLOCK for p in position)
        if is_factored(domain):
            return self._definite_entry(symbol, kinds, on_diagonal, time)
        key = (name, time, tuple(sorted(kinds)) if domain.symmetric else kinds, on_diagonal)
        return self._named.get(key) or self.unknown(key, Unknown.of(domain, name))

    def _definite_entry(self, symbol: Symbol, kinds: Position, on_diagonal: bool, time: int) -> int:
        """Of L D L' with a unit triangular L; on a long axis, of D + u u'."""
        tape, name = self.tape, symbol.name
        pivot = Unknown(ZERO, excluded=(ZERO,) if symbol.domain.definite else (), owner=name)

        def diagonal(k: int) -> int:
            return self.unknown((name, time, k), pivot)

        def lower(i: int, k: int) -> int:
            return tape.one if i == k else self.unknown((name, time, i, k), Unknown(owner=name))

        i, j = kinds
        if symbol.shape[0] in self.plan.blocks:
            return tape.add(
                [tape.multiply(lower(i, 0), lower(j, 0)), diagonal(i) if on_diagonal else tape.zero]
            )
        return tape.add(tape.multiply(lower(i, k), lower(j, k), diagonal(k)) for k in range(1, min(i, j) + 1))

    def argument_entries(self, symbol: Symbol) -> list[tuple[str, Position]]:
        shape_of = self.model.shape_of
        return [(name, p) for name in symbol.domain.arguments for p in self.every_position(shape_of(name))]

    def family(self, symbol: Symbol) -> Family:
        if symbol.name not in self.families:
            count = 1 if symbol.domain.function else len(self.argument_entries(symbol))
            if count > _MAX_COEFFICIENTS:
                raise TooLarge("a function has too many arguments")
            arguments = tuple(e.Var(f"argument {n}", e.REAL) for n in range(count))
            coefficients: dict[e.Var, int] = {}

            def coefficient(unknown: Unknown) -> e.Var:
                variable = e.Var(f"coefficient {len(coefficients)}", e.REAL)
                coefficients[variable] = self.unknown((symbol.name, variable), unknown)
                return variable

            build = _increasing if symbol.domain.increasing else _polynomial
            self.families[symbol.name] = Family(
                build(arguments, coefficient, self.plan.variant > 0), arguments, coefficients
            )
        return self.families[symbol.name]


def is_factored(domain: Domain) -> bool:
    """Whether a matrix is made semidefinite by construction. That would lose any condition on its entries."""
    return domain.semidefinite and not (
        domain.bounds or domain.values or domain.integer or domain.zero_diagonal
    )


def _polynomial(arguments: tuple[e.Var, ...], coefficient: Callable[[Unknown], e.Var], rich: bool) -> e.Expr:
    monomials: list[tuple[e.Var, ...]] = []
    for degree in range(6 if rich else 4):
        if degree < 2 or comb(len(arguments) + degree, degree) <= _MAX_COEFFICIENTS:
            monomials += combinations_with_replacement(arguments, degree)
    powers = ([v ** monomial.count(v) for v in dict.fromkeys(monomial)] for monomial in monomials)
    return e.add(*(e.mul(coefficient(Unknown()), *factors) for factors in powers))


def _increasing(arguments: tuple[e.Var, ...], coefficient: Callable[[Unknown], e.Var], rich: bool) -> e.Expr:
    (z,), free, weight, positive = arguments, Unknown(), Unknown(ZERO), Unknown(ZERO, excluded=(ZERO,))
    body = coefficient(positive) * z + coefficient(weight) * (z + coefficient(free)) ** 3 + coefficient(free)
    if rich:
        body += coefficient(weight) * e.call("atan", coefficient(Unknown(ONE)) * z + coefficient(free))
    return body
