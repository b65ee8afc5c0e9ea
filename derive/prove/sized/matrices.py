"""Invertibility and definiteness, and the solution of one linear system in terms of another's."""

from collections.abc import Iterator
from itertools import count
from typing import Any

from derive.calculus.poly import NOTHING, Poly, from_flint, to_flint
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.lemmas import instantiate
from derive.model import expr as e
from derive.model.binding import at
from derive.prove.prepare import general_facts, solved_for
from derive.prove.reading import atoms_of, problem_atoms
from derive.prove.search import Search
from derive.prove.sized.summed import summed_facts
from derive.prove.sized.views import new_indices, summands, varying_part

_IMPLIED_BY_DEFINITE = {"invertible": "definite-invertible", "positive_semidefinite": "definite-semidefinite"}


def prove_quality(search: Search, context: Context, goal: e.Holds) -> s.Step | None:
    if not isinstance(goal.subject, e.Array):
        return None
    taken = {*context.taken(goal), *context.model.symbols, *context.model.definitions}
    vector = next(name for name in ("z" + "z" * n for n in count()) if name not in taken)

    def from_definite() -> s.Step | None:
        name = _IMPLIED_BY_DEFINITE.get(goal.quality)
        proof = search.prove(context, e.Holds("positive_definite", goal.subject)) if name else None
        return proof and s.Lemma(name or "", (("A", goal.subject),), proof)

    def by_probe() -> s.Step | None:
        return search.complete(context, goal, lambda proof: s.Probe(vector, proof), 1)

    is_definite_first = goal.quality == "invertible" or context.holds(
        e.Holds("positive_definite", goal.subject)
    )
    return from_definite() or by_probe() if is_definite_first else by_probe()


def _solves(expr: e.Expr) -> list[e.Solve]:
    return [node for node in expr.walk() if isinstance(node, e.Solve)]


def _without_solves(search: Search, context: Context, goal: e.Expr, poly: Poly, index: e.Var) -> Poly:
    """Use A solve(A, b) = b wherever it removes a sum. Only a guess is built on this."""
    algebra, probe = context.algebra, e.compare(poly.expr, "==")
    equations = [
        at(g, [index]) for g, _ in general_facts(context, probe) if [v.axis for v in g.vars] == [index.axis]
    ]
    equations += [
        f.formula for f in summed_facts(search, context, probe, problem_atoms(context, probe), False)
    ]
    for equation in equations:
        if isinstance(equation, e.Cmp) and equation.op == "==":
            side = algebra.difference(equation)
            sums = sorted(
                (a for a in side.atoms if isinstance(a, e.Sum) and _solves(a)), key=lambda a: -len(a.names)
            )
            if sums and sums[0] in poly.atoms and (value := solved_for(side, sums[0])):
                powers = poly.by_power(sums[0]).items()
                poly = Poly.sum(algebra.product(part, algebra.normal(value**k)) for k, part in powers)
    return poly


def _linear_solution(columns: list[Poly], target: Poly, index: e.Var) -> list[e.Expr] | None:
    """Scalars c with sum(c * columns) == target, entry by entry, by fraction-free elimination."""
    rows: dict[object, list[Poly]] = {}
    for place, poly in enumerate([*columns, target]):
        for monomial, coefficient in poly.ordered:
            part = varying_part(monomial, [index])
            rows.setdefault(part, [NOTHING] * (len(columns) + 1))[place] += Poly(
                {monomial - part: coefficient}
            )
    atoms, flat = to_flint([entry for row in rows.values() for entry in row])
    width = len(columns) + 1
    remaining = [flat[n : n + width] for n in range(0, len(flat), width)]
    pivots: dict[int, list[Any]] = {}
    for column in range(len(columns)):
        if pivot := next((row for row in remaining if row[column] != 0), None):
            remaining.remove(pivot)
            for row in (*remaining, *pivots.values()):
                row[:] = [a * pivot[column] - b * row[column] for a, b in zip(row, pivot, strict=True)]
            pivots[column] = pivot
    if any(row[-1] != 0 for row in remaining):
        return None
    scalars: list[e.Expr] = [e.ZERO] * len(columns)
    for column, row in pivots.items():
        common = row[-1].gcd(row[column])
        scalars[column] = (
            from_flint(atoms, row[-1] / common).expr / from_flint(atoms, row[column] / common).expr
        )
    return scalars


def _guesses(
    search: Search, context: Context, goal: e.Expr, wanted: e.Solve, others: list[e.Solve]
) -> Iterator[e.Array]:
    algebra = context.algebra
    i, j = new_indices(context, [wanted.vector.vars[0].axis] * 2, goal)
    entries = [
        m
        for m in summands(context, problem_atoms(context, goal), [j])
        for m in (frozenset({(a, 1)}) for a, _ in m)
    ]
    entries += [varying_part(m, [j]) for m in algebra.normal(at(wanted.vector, [j])).terms]
    plain = sorted(
        {Poly.monomial(m).expr for m in entries if not _solves(Poly.monomial(m).expr)}, key=lambda v: v.key
    )
    solutions: list[e.Expr] = [e.Solve(other.matrix, other.vector, j) for other in others]
    for basis in (basis for basis in (solutions, solutions + plain[:5]) if basis):
        images = [algebra.normal(e.Sum((j,), at(wanted.matrix, (i, j)) * vector)) for vector in basis]
        polys = [
            _without_solves(search, context, goal, poly, i)
            for poly in (*images, algebra.normal(at(wanted.vector, [i])))
        ]
        # Marked with variables of their own, the columns have their denominators cleared together.
        marks = [e.Var(f"#c{n}", e.REAL) for n in range(len(polys))]
        cleared = algebra.cleared(
            Poly.sum(poly * Poly.atom(mark) for poly, mark in zip(polys, marks, strict=True))
        )[0]
        *columns, target = (cleared.by_power(mark).get(1, NOTHING) for mark in marks)
        if scalars := _linear_solution(columns, target, i):
            yield e.Array((j,), e.add(*(c * vector for c, vector in zip(scalars, basis, strict=True))))


def by_uniqueness(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    """Guess the solution of the most involved system as a combination of other vectors, and check the guess."""
    found = {
        (n.matrix, n.vector): n
        for atom in atoms_of(context, [goal])
        for n in _solves(atom)
        if not n.matrix.free | n.vector.free
    }
    if not found:
        return None
    *others, wanted = sorted(found.values(), key=lambda node: len(list(node.walk())))
    if wanted in search.used or not context.holds(e.Holds("invertible", wanted.matrix)):
        return None
    for guess in _guesses(search, context, goal, wanted, others):
        arguments = (("A", wanted.matrix), ("x", wanted.vector), ("y", guess))
        premise, conclusion = instantiate("only-solution", dict(arguments))
        if proof := search.deeper().prove(context, premise):
            return search.using(wanted).having(
                context, goal, [(conclusion, s.Lemma("only-solution", arguments, proof))]
            )
    return None
