"""A flattened sum, seen again as a sum over chosen indices with the inner sums kept whole."""

from collections.abc import Iterator, Sequence
from itertools import permutations

from derive.calculus.poly import Monomial, Poly
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.binding import fresh, substitute

_LEMMA = {">=": "sum-nonnegative", ">": "sum-positive", "==": "sum-zero"}


def new_indices(context: Context, axes: Sequence[e.Axis], *beside: e.Expr) -> tuple[e.Var, ...]:
    return fresh(axes, {*context.taken(*beside), *context.model.symbols, *context.model.definitions})


def placements(binder: e.Binder, outer: Sequence[e.Var]) -> Iterator[tuple[e.Var, ...]]:
    """Each way to choose bound indices on the axes of `outer`."""
    axes = [index.axis for index in outer]
    return (chosen for chosen in permutations(binder.vars, len(outer)) if [v.axis for v in chosen] == axes)


def view(context: Context, binder: e.Binder, chosen: Sequence[e.Var], outer: Sequence[e.Var]) -> Poly:
    """The summand when `chosen` are the outer indices, and are called `outer`."""
    rest = e.total((v for v in binder.vars if v not in chosen), binder.body)
    return context.algebra.normal(substitute(rest, dict(zip(chosen, outer, strict=True))))


def summands(context: Context, atoms: Sequence[e.Expr], outer: Sequence[e.Var]) -> list[Monomial]:
    """Every monomial whose sum over `outer` is one of the atoms."""
    sums = (atom for atom in atoms if isinstance(atom, e.Sum))
    views = (view(context, atom, chosen, outer) for atom in sums for chosen in placements(atom, outer))
    return list(dict.fromkeys(monomial for poly in views for monomial in poly.terms))


def quotient(monomial: Monomial, divisor: Monomial) -> Monomial | None:
    left = dict(monomial)
    for atom, exponent in divisor:
        left[atom] = left.get(atom, 0) - exponent
    return None if min(left.values(), default=0) < 0 else frozenset(f for f in left.items() if f[1])


def varying_part(monomial: Monomial, indices: Sequence[e.Var]) -> Monomial:
    return frozenset(factor for factor in monomial if not factor[0].free.isdisjoint(indices))


def by_terms(indices: Sequence[e.Var], summand: e.Expr, op: str, proof: s.Step) -> s.Step:
    """Proves `sum(summand) op 0`, from a proof of `summand op 0` at fresh indices."""
    for depth in reversed(range(len(indices))):
        index, inner = indices[depth], e.total(indices[depth + 1 :], summand)
        each = s.Fix((index,), proof) if index in inner.free else proof
        proof = s.Lemma(_LEMMA[op], (("x", e.Array((index,), inner)),), each)
    return proof


def term_within(indices: Sequence[e.Var], summand: e.Expr, subs: Sequence[e.Expr], proof: s.Step) -> s.Fact:
    """One term is at most the sum over one index, from a proof that no term is negative."""
    (index,), (k,) = indices, fresh([indices[0].axis], {v.name for v in summand.free} | summand.names)
    whole = e.Sum((index,), summand)
    general = e.Forall((k,), e.Cmp("<=", substitute(summand, {index: k}), whole))
    lemma = s.Lemma("term-within-sum", (("x", e.Array((index,), summand)),), s.Fix((index,), proof))
    return s.Fact(
        e.Cmp("<=", substitute(summand, {index: subs[0]}), whole), s.Instance(general, tuple(subs), lemma)
    )
