"""Facts about every entry of a symbol, read as a narrower domain: `w[i,j] == w[j,i]` says `symmetric`."""

from collections.abc import Iterator
from dataclasses import replace

from derive.model import expr as e
from derive.model.domain import Domain


def _every_entry(entry: e.Expr, indices: tuple[e.Var, ...]) -> bool:
    return (
        isinstance(entry, e.Ref)
        and len(set(entry.subs)) == len(entry.subs)
        and set(entry.subs) <= set(indices)
    )


def narrowings(formula: e.Expr) -> Iterator[tuple[str, Domain]]:
    """Names, each with a domain that the formula puts it in."""
    match formula:
        case e.Holds(quality, e.Array(indices, e.Ref(name, subs))) if subs == indices and quality.startswith(
            "positive"
        ):
            yield name, Domain(symmetric=True, semidefinite=True, definite=quality == "positive_definite")
        case e.Forall(indices, body):
            for part in (part for part in e.conjuncts(body) if isinstance(part, e.Cmp)):
                for side in (part, e.Cmp(e.MIRRORED[part.op], part.right, part.left)):
                    match side:
                        case e.Cmp("==", e.Ref(name, (i, j)), e.Num(0)) if i is j and i in indices:
                            yield name, Domain(zero_diagonal=True)
                        case e.Cmp(op, e.Ref(name) as entry, e.Num(bound)) if _every_entry(entry, indices):
                            yield name, Domain(bounds=((op, bound),))
                        case e.Cmp("==", e.Ref(name, (i, j)) as entry, other) if other is e.Ref(name, (j, i)):
                            if _every_entry(entry, indices):
                                yield name, Domain(symmetric=True)


def within_both(domain: Domain, other: Domain) -> Domain:
    return replace(
        domain,
        bounds=tuple(dict.fromkeys((*domain.bounds, *other.bounds))),
        symmetric=domain.symmetric or other.symmetric,
        zero_diagonal=domain.zero_diagonal or other.zero_diagonal,
        semidefinite=domain.semidefinite or other.semidefinite,
        definite=domain.definite or other.definite,
    )
