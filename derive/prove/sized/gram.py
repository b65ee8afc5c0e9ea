"""Gram lifting: sums that are inner products (plain, weighted, or by a semidefinite matrix) and their laws."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import combinations, product

from derive.calculus.poly import NOTHING, UNIT, Monomial, Poly, in_order, monomial_expr
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.kernel.lemmas import instantiate
from derive.model import expr as e
from derive.model.binding import at, substitute, whole
from derive.model.load import scope_of
from derive.prove.budget import Budget
from derive.prove.polynomial import combine
from derive.prove.reading import atoms_of, comparisons, explicit, goal_poly, positions, written_nodes
from derive.prove.search import Search
from derive.prove.sized.views import by_terms, new_indices, placements, quotient, summands, varying_part, view

_MAX_VECTORS = 7


@dataclass(frozen=True)
class Pairing:
    """An inner product of vectors, which are given by their entries at `indices`."""

    indices: tuple[e.Var, ...]
    others: tuple[e.Var, ...]  # a second set, on the same axes
    weight: e.Expr = e.ONE
    matrix: e.Array | None = None

    def second(self, entry: e.Expr) -> e.Expr:
        return substitute(entry, dict(zip(self.indices, self.others, strict=True)))

    def of(self, a: e.Expr, b: e.Expr) -> e.Expr:
        if self.matrix is None:
            return e.Sum(self.indices, self.weight * (a**2 if a is b else a * b))
        both = (*self.indices, *self.others)
        return e.Sum(both, a * at(self.matrix, both) * self.second(b))

    def lemma(self, name: str, *vectors: e.Expr) -> tuple[e.Expr, s.Step]:
        """The conclusion of a row about this pairing, and its proof."""
        arguments = [
            (key, e.Array(self.indices, vector)) for key, vector in zip("xyz", vectors, strict=False)
        ]
        if self.matrix is not None:
            arguments.append(("A", self.matrix))
        elif name.startswith("weighted"):
            arguments.append(("p", e.Array(self.indices, self.weight)))
        return instantiate(name, dict(arguments))[1], s.Lemma(name, tuple(arguments), s.EVIDENT)

    def fact(self, name: str, *vectors: e.Expr) -> s.Fact:
        conclusion, proof = self.lemma(name, *vectors)
        assert isinstance(conclusion, e.Cmp)
        return s.Fact(conclusion, proof)

    def square(self, a: e.Expr) -> s.Fact:
        return (
            self.fact("semidefinite-form", a)
            if self.matrix
            else s.Fact(e.compare(self.of(a, a), ">="), s.EVIDENT)
        )

    def cauchy_schwarz(self, a: e.Expr, b: e.Expr) -> s.Fact:
        if len(self.indices) == 1:
            kind = "semidefinite-" if self.matrix else "" if self.weight is e.ONE else "weighted-"
            return self.fact(f"{kind}cauchy-schwarz", a, b)
        lagrange = self.weight * self.second(self.weight) * (a * self.second(b) - b * self.second(a)) ** 2
        proof = s.Have(e.compare(e.Sum((*self.indices, *self.others), lagrange), ">="), s.EVIDENT, s.EVIDENT)
        return s.Fact(e.Cmp("<=", self.of(a, b) ** 2, self.of(a, a) * self.of(b, b)), proof)


def semidefinite_matrices(context: Context, atoms: Sequence[e.Expr]) -> list[e.Array]:
    names = sorted({name for atom in atoms for name in atom.names})
    declared = (whole(n, context.model.shape_of(n)) for n in names if context.algebra.domain(n).semidefinite)
    known = (f.subject for f in context.facts if isinstance(f, e.Holds) and f.quality.startswith("positive"))
    return list(dict.fromkeys([*declared, *(matrix for matrix in known if isinstance(matrix, e.Array))]))


def _entry_count(expr: e.Expr) -> int:
    if isinstance(expr, e.Pow) and isinstance(expr.exponent, e.Num) and expr.exponent.value > 1:
        return _entry_count(expr.base) * int(expr.exponent.value)
    return (
        sum(map(_entry_count, expr.children))
        if isinstance(expr, e.Mul | e.Sum)
        else int(isinstance(expr, e.Ref))
    )


def _direction(context: Context, entry: Poly, indices: Sequence[e.Var]) -> e.Expr:
    """A vector without its scalar factors."""
    varying = (f for f, k in entry.factors[1] for _ in range(k) if not f.expr.free.isdisjoint(indices))
    return context.algebra.product(*varying).expr if entry else e.ZERO


def _divisors(monomial: Monomial) -> Iterator[Monomial]:
    factors = in_order(monomial)
    for exponents in product(*(range(k + 1) for _, k in factors)):
        yield frozenset((atom, k) for (atom, _), k in zip(factors, exponents, strict=True) if k)


def _moves(context: Context, goal: e.Expr, indices: tuple[e.Var, ...]) -> Iterator[e.Expr]:
    """The direction in which a step or a flow of the goal moves each array on these axes."""
    axes = [v.axis for v in indices]
    for node in context.model.nodes_below(goal):
        for moved in context.model.rule_of(node):
            if moved.target.subs == moved.indices and [v.axis for v in moved.indices] == axes:
                move = moved.value if isinstance(node, e.Rate) else moved.value - moved.target
                yield _direction(
                    context, context.algebra.normal(at(e.Array(moved.indices, move), indices)), indices
                )


def _written_vectors(context: Context, goal: e.Expr, indices: tuple[e.Var, ...]) -> list[e.Expr]:
    """Factors such as `w[i] - u[i]`, which flattening takes apart."""
    found = []
    for node in written_nodes(context, goal, *comparisons(context)):
        for chosen in placements(node, indices) if isinstance(node, e.Sum) else ():
            for factor in e.factors_of(e.mul(node.children[-1])):
                base = factor.base if isinstance(factor, e.Pow) and factor.exponent is e.lift(2) else factor
                if set(chosen) == base.free & set(node.children[:-1]):
                    found.append(explicit(context, substitute(base, dict(zip(chosen, indices, strict=True)))))
    found += _moves(context, goal, indices)
    reached = context.model.reach(goal)
    named = (d for name, d in context.model.definitions.items() if name in reached)
    found += [
        e.Ref(d.name, indices)
        for d in named
        if d.shape == tuple(v.axis for v in indices) and not scope_of(context.model).is_formula(d.body)
    ]
    return [vector for vector in found if len(context.algebra.normal(vector).terms) > 1]


def _pairings(
    context: Context, goal: e.Expr, atoms: Sequence[e.Expr]
) -> Iterator[tuple[Pairing, list[e.Expr]]]:
    """Each pairing that occurs, with candidates for its vectors."""
    sums = [atom for atom in atoms if isinstance(atom, e.Sum)]
    matrices = semidefinite_matrices(context, atoms)
    shapes: list[tuple[e.Axis, ...]] = [(v.axis,) for binder in (*sums, *matrices) for v in binder.vars]
    shapes += [tuple(sorted((v.axis for v in atom.vars), key=str)) for atom in sums if len(atom.vars) == 2]
    spoken = positions(context, goal)
    for axes in dict.fromkeys(shapes):
        both = new_indices(context, axes * 2, goal)
        indices, others = both[: len(axes)], both[len(axes) :]
        monomials = [m for m in summands(context, sums, indices) if sum(k for _, k in m) <= 8]
        parts = list(dict.fromkeys(d for m in monomials for d in _divisors(m)))
        vectors = [*_written_vectors(context, goal, indices), *map(monomial_expr, parts)]
        if len(axes) == 1:
            vectors += [e.where(e.Cmp("==", indices[0], sub), 1, 0) for sub in spoken.get(axes[0], ())]
        weights = [d for d in parts if all(k == 1 and -1 not in context.algebra.signs(a) for a, k in d)]
        for weight in dict.fromkeys([UNIT, *weights]):
            if len(axes) == 1 or any(a.free.issuperset(indices) for m in monomials for a, _ in m):
                yield Pairing(indices, others, monomial_expr(weight)), vectors
        for matrix in matrices:
            if axes == (matrix.vars[0].axis,):
                pairing = Pairing(indices, others, e.ONE, matrix)
                yield pairing, [*_sides(context, pairing, sums), *vectors]


def _sides(context: Context, pairing: Pairing, sums: Sequence[e.Sum]) -> Iterator[e.Expr]:
    """What stands to the left of the matrix in a sum."""
    both = (*pairing.indices, *pairing.others)
    assert pairing.matrix
    for entry in context.algebra.normal(at(pairing.matrix, both)).terms:
        for atom in sums:
            for monomial in (
                m for chosen in placements(atom, both) for m in view(context, atom, chosen, both).terms
            ):
                rest = quotient(monomial, varying_part(entry, both))
                side = varying_part(rest or UNIT, pairing.indices)
                if rest is not None and side.isdisjoint(varying_part(rest, pairing.others)):
                    yield monomial_expr(side)


class Lifting:
    """The vectors of each pairing whose products occur in the problem."""

    def __init__(self, context: Context, goal: e.Expr, atoms: Sequence[e.Expr], budget: Budget) -> None:
        self.context, self.goal, self.atoms = context, goal, set(atoms)
        self.sums = [atom for atom in atoms if isinstance(atom, e.Sum)]
        self.families = []
        # Long products offer countless weights, which must leave time for other tactics.
        share = budget.share(0.15)
        for pairing, candidates in _pairings(context, goal, atoms):
            if share.left <= 0 and pairing.weight is not e.ONE:
                continue
            distinct = {context.algebra.normal(v).primitive()[1]: v for v in reversed(candidates)}
            vectors = [v for v in reversed(distinct.values()) if self._is_useful(pairing, v)]
            if vectors:
                self.families.append((pairing, vectors[:_MAX_VECTORS]))

    def _occurs(self, expr: e.Expr) -> bool:
        atoms = self.context.algebra.normal(expr).atoms
        return all(a in self.atoms or not isinstance(a, e.Sum) for a in atoms)

    def _is_too_long(self, pairing: Pairing, vector: e.Expr) -> bool:
        """Whether its square has more entries than any sum here: far cheaper to see than the square itself."""
        parts = (
            varying_part(monomial, pairing.indices) for monomial in self.context.algebra.normal(vector).terms
        )
        longest = max(map(_entry_count, map(monomial_expr, parts)), default=0)
        return longest > 2 and 2 * longest > max(map(_entry_count, self.sums), default=0)

    def _is_useful(self, pairing: Pairing, vector: e.Expr) -> bool:
        is_unit = isinstance(vector, e.Where) and vector.then is e.ONE and not pairing.matrix
        if pairing.matrix and vector in _sides(self.context, pairing, self.sums):
            return True
        return (
            not is_unit
            and not self._is_too_long(pairing, vector)
            and self._occurs(pairing.of(vector, vector))
        )

    def _completed_squares(self, pairing: Pairing, vectors: list[e.Expr]) -> Iterator[e.Expr]:
        """Where the goal has a*<x,x> + b*<x,y> + ..., the vector 2a*x + b*y + ..."""
        algebra = self.context.algebra
        poly = algebra.cleared(goal_poly(self.context, self.goal))[0]

        def coefficient(a: e.Expr, b: e.Expr) -> Poly:
            paired = algebra.normal(pairing.of(a, b))
            if len(paired.terms) != 1 or len(paired.atoms) != 1 or paired.degree != 1:
                return NOTHING
            return poly.by_power(paired.atoms[0]).get(1, NOTHING).scaled(1 / paired.ordered[0][1])

        for a in vectors:
            weights = [coefficient(a, b).scaled(2 if a is b else 1) for b in vectors]
            if coefficient(a, a) and sum(map(bool, weights)) > 1:
                entry = Poly.sum(w * algebra.normal(b) for w, b in zip(weights, vectors, strict=True))
                yield _direction(self.context, entry, pairing.indices)

    def facts(self, search: Search) -> list[s.Fact]:
        found = []
        for pairing, vectors in self.families:
            search.budget.check()
            squares = [*(vectors if pairing.matrix else ()), *self._completed_squares(pairing, vectors)]
            found += [pairing.square(vector) for vector in squares]
            found += [
                pairing.cauchy_schwarz(a, b)
                for a, b in combinations(vectors, 2)
                if self._occurs(pairing.of(a, b))
            ]
            if pairing.matrix:
                units = [v for v in vectors if isinstance(v, e.Where)]
                squares += [pairing.of(a, a) * b - pairing.of(a, b) * a for a, b in combinations(units, 2)]
                found += [fact for vector in squares if (fact := self._definite(search, pairing, vector))]
                trace = e.Sum(pairing.indices, at(pairing.matrix, pairing.indices * 2))
                found += [pairing.fact("trace-bound", vector) for vector in vectors if self._occurs(trace)]
            else:
                found += self._norm_bounds(pairing, vectors)
        return found

    def forms_of_moves(self) -> Iterator[s.Fact]:
        """The second-order term in the change of a quadratic, where its matrix is semidefinite."""
        for pairing, _ in self.families:
            if pairing.matrix:
                yield from map(pairing.square, _moves(self.context, self.goal, pairing.indices))

    def _definite_cases(self, pairing: Pairing, vector: e.Expr) -> tuple[e.Or, s.Step] | None:
        """The vector is 0, or the form is positive."""
        if not pairing.matrix or not self.context.holds(e.Holds("positive_definite", pairing.matrix)):
            return None
        cases, lemma = pairing.lemma("definite-form", vector)
        assert isinstance(cases, e.Or)
        return cases, lemma

    def definite_cases(self) -> Iterator[tuple[e.Or, s.Step]]:
        for pairing, vectors in self.families:
            for vector in vectors:
                found = self._definite_cases(pairing, vector)
                if (
                    found
                    and self._occurs(found[0].parts[0].children[0])
                    and not any(map(self.context.holds, found[0].parts))
                ):
                    yield found

    def _definite(self, search: Search, pairing: Pairing, vector: e.Expr) -> s.Fact | None:
        if not (found := self._definite_cases(pairing, vector)):
            return None
        (cases, lemma), first = found, s.EVIDENT
        is_zero, positive = cases.parts
        assert isinstance(positive, e.Cmp)
        if not (zero := self.context.assume(is_zero)).is_absurd():
            bounds = self._plain_bounds(replace(pairing, matrix=None), vector)
            is_known = bounds or self._occurs(is_zero.children[0])
            absurd = combine(zero, e.FALSE, search.at_effort(0).budget, bounds) if is_known else None
            if not absurd:
                return None
            return s.Fact(positive, s.Cases(cases, lemma, (s.Have(e.FALSE, absurd, first), s.EVIDENT)))
        return s.Fact(positive, s.Cases(cases, lemma, (first, s.EVIDENT)))

    def _plain_bounds(self, plain: Pairing, vector: e.Expr) -> list[s.Fact]:
        """Cauchy–Schwarz for the givens' inner products with a vector: if one is not 0, neither is the vector."""
        given = summands(self.context, atoms_of(self.context, comparisons(self.context)), plain.indices)
        rests = (
            quotient(whole, part) for whole in given for part in self.context.algebra.normal(vector).terms
        )
        return [plain.cauchy_schwarz(vector, monomial_expr(rest)) for rest in rests if rest is not None][:4]

    def _norm_bounds(self, pairing: Pairing, vectors: list[e.Expr]) -> Iterator[s.Fact]:
        """|Xv|^2 <= |X|^2 |v|^2, for a matrix X whose squares are summed: Cauchy–Schwarz in every row."""
        for atom in self.sums:
            match atom:
                case e.Sum((_, _), e.Pow(_, e.Num(2))) if (
                    len(pairing.indices) == 1 and pairing.weight is e.ONE
                ):
                    for (column,) in placements(atom, pairing.indices):
                        (other,) = (v for v in atom.vars if v is not column)
                        (row,) = new_indices(
                            self.context, [other.axis], self.goal, *pairing.indices, *pairing.others
                        )
                        entry = substitute(atom.body.children[0], {column: pairing.indices[0], other: row})
                        for vector in vectors:
                            if self._occurs(e.Sum((row,), pairing.of(entry, vector) ** 2)):
                                each = pairing.cauchy_schwarz(entry, vector)
                                gap = each.formula.right - each.formula.left
                                proof = by_terms(
                                    [row], gap, ">=", s.Have(each.formula, each.proof, s.EVIDENT)
                                )
                                yield s.Fact(e.compare(e.Sum((row,), gap), ">="), proof)
                                yield pairing.square(vector)

    def determinants(self) -> list[s.Fact]:
        """For three vectors at a time: stronger than Cauchy–Schwarz, and of higher degree."""
        found = []
        for pairing, vectors in self.families:
            for three in combinations(vectors, 3) if len(pairing.indices) == 1 else ():
                if all(self._occurs(pairing.of(a, b)) for a, b in combinations(three, 2)):
                    found.append(
                        pairing.fact(("" if pairing.matrix else "weighted-") + "gram-determinant", *three)
                    )
        return [fact for fact in found if self.context.algebra.difference(fact.formula)][:4]
