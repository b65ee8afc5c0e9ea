"""Sum-of-squares programs: unknown polynomials, and identities that are linear in them.

program = Program(ring)
V = program.polynomial([x**2, x*y, y**2])
program.require_nonnegative(V - (x**2 + y**2))
program.require_nonnegative(V.map(lambda p: -rate(p)) - (x**2 + y**2), given=[1 - x**2 - y**2])
solution = solver.solve(program, deadline)     # floating point; `exact.solve_exactly` gives rationals
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field

from flint import fmpq

from derive.prove.sos import bases, monomials
from derive.prove.sos.monomials import ONE, Poly, Ring, Sparse


@dataclass(frozen=True)
class Unknown:
    """A free number, or a sum of squares, by its position among those of its kind."""

    index: int
    is_squares: bool


@dataclass(frozen=True)
class Form:
    """A known polynomial plus a known polynomial times each unknown."""

    known: Poly
    parts: dict[Unknown, Poly] = field(default_factory=dict)

    def __add__(self, other: Form | Poly | fmpq | int) -> Form:
        if not isinstance(other, Form):
            return Form(self.known + other, self.parts)
        parts = dict(self.parts)
        for unknown, factor in other.parts.items():
            parts[unknown] = factor + parts.get(unknown, 0)
        return Form(self.known + other.known, parts)

    def __mul__(self, factor: Poly | fmpq | int) -> Form:
        return Form(self.known * factor, {unknown: part * factor for unknown, part in self.parts.items()})

    def __neg__(self) -> Form:
        return self * -1

    def __sub__(self, other: Form | Poly | fmpq | int) -> Form:
        return self + -other

    def map(self, linear: Callable[[Poly], Poly]) -> Form:
        """Apply a linear operator, such as a derivative or a substitution."""
        if any(unknown.is_squares for unknown in self.parts):
            raise ValueError("an operator applies to free polynomials only; constrain one to be nonnegative")
        return Form(linear(self.known), {unknown: linear(part) for unknown, part in self.parts.items()})


class Program:
    """Unknowns and the identities that bind them."""

    def __init__(self, ring: Ring) -> None:
        self.ring = ring
        self.free_count = 0
        self.bases: list[list[Sparse]] = []
        self.identities: list[Form] = []
        # A program without known parts has the zero solution; fixing the trace of these blocks excludes it.
        self.normalised: set[int] = set()

    def polynomial(self, basis: Iterable[Poly]) -> Form:
        """An unknown linear combination of the basis."""
        parts = {Unknown(self.free_count + offset, False): member for offset, member in enumerate(basis)}
        self.free_count += len(parts)
        return Form(self.ring.constant(0), parts)

    def number(self) -> Form:
        return self.polynomial([self.ring.constant(1)])

    def squares(self, basis: Iterable[Poly]) -> Form:
        """An unknown sum of squares of linear combinations of the basis."""
        return Form(self.ring.constant(0), {self.block(map(monomials.pack, basis)): self.ring.constant(1)})

    def block(self, basis: Iterable[Sparse]) -> Unknown:
        self.bases.append(list(basis))
        return Unknown(len(self.bases) - 1, True)

    def require_zero(self, form: Form) -> None:
        self.identities.append(form)

    def require_nonnegative(
        self, form: Form, given: Sequence[Poly] = (), equations: Sequence[Poly] = (), degree: int = 0
    ) -> list[Form]:
        """Require `form >= 0` where each given is >= 0 and each equation is 0.

        The identity has the degree of the form, or `degree` if larger. Returns the multipliers of the givens.
        """
        count, zero = self.ring.nvars(), self.ring.constant(0)
        support = self._support(form)
        degree = max([degree, *map(monomials.degree, support)])
        degree += degree % 2
        factors = [ONE, *map(monomials.pack, given)]
        zeros = [monomials.pack(equation) for equation in equations]
        indices = sorted(monomials.variables([*support, *(m for terms in factors + zeros for m in terms)]))
        symmetry = bases.Symmetry([support, *factors], zeros, count)
        multipliers = []
        for terms in factors:
            basis = bases.up_to(indices, (degree - max(map(monomials.degree, terms))) // 2)
            groups = symmetry.split(bases.reduced(basis, zeros, count))
            blocks = (self.block({m: fmpq(1)} for m in group) for group in groups)
            multipliers.append(Form(zero, dict.fromkeys(blocks, zero + 1)))
            form -= multipliers[-1] * monomials.unpack(terms, self.ring)
        for equation, terms in zip(equations, zeros, strict=True):
            shifts = bases.up_to(indices, degree - int(equation.total_degree()))
            kept = (shift for shift in shifts if symmetry.is_invariant(shift + next(iter(terms))))
            form += self.polynomial(monomials.as_polynomial(shift, self.ring) for shift in kept) * equation
        self.require_zero(form)
        return multipliers[1:]

    def _support(self, form: Form) -> set[int]:
        support = set(monomials.pack(form.known))
        for unknown, part in form.parts.items():
            roots = {m for member in self.bases[unknown.index] for m in member} if unknown.is_squares else {0}
            support.update(a + b + m for m in monomials.pack(part) for a in roots for b in roots)
        return support
