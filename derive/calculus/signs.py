"""Sign rules, and the truth of a formula as far as they settle it."""

from collections import Counter
from collections.abc import Callable, Iterable
from fractions import Fraction
from functools import reduce

from flint import fmpq, fmpq_poly

from derive.calculus.graph import OPERATORS
from derive.calculus.poly import NOTHING, UNIT, UNITY, Poly
from derive.calculus.relations import finite_values, indicator, of_one_atom
from derive.calculus.sums import canonical_binder
from derive.model import expr as e
from derive.model.functions import FUNCTIONS
lazy from derive.calculus.algebra import Algebra

type Signs = frozenset[int]

ANY: Signs = frozenset({-1, 0, 1})


def _sign(number: fmpq | Fraction) -> Signs:
    return frozenset({(number > 0) - (number < 0)})


def _each(combine: Callable[[int, int], int], a: Signs, b: Signs) -> Signs:
    return frozenset(combine(x, y) for x in a for y in b)


def _times(a: Signs, b: Signs) -> Signs:
    return _each(int.__mul__, a, b)


def _plus(a: Signs, b: Signs) -> Signs:
    return ANY if -1 in _times(a, b) else _each(lambda x, y: x or y, a, b)


def _raised(signs: Signs, exponent: int) -> Signs:
    return frozenset(s ** abs(exponent) for s in signs)


def facts_about(algebra: Algebra, atom: e.Expr) -> list[e.Cmp]:
    """The bounds that an atom has by its kind or its domain."""
    bounds: list[tuple[str, e.Operand]] = []
    if axis := algebra.model.axis_of(atom):
        bounds += [(">=", 1), ("<=", e.size_of(axis))]
    match atom:
        case e.Ref(name, subs):
            domain = algebra.domain(name)
            bounds += domain.bounds
            bounds += [(">=", domain.values[0]), ("<=", domain.values[-1])] if domain.values else []
            bounds += [(">=", algebra.least[name])] if algebra.least.get(name, 1) > 1 else []
            bounds += (
                [(">" if domain.definite else ">=", 0)] if domain.semidefinite and subs[0] is subs[1] else []
            )
        case e.Call(name):
            bounds += FUNCTIONS[name].bounds
        case e.Apply(name, 1) if algebra.model.symbols[name].domain.increasing:
            bounds.append((">", 0))
        case e.Where():
            bounds += [(">=", 0), ("<=", 1)]
    return [e.compare(atom, op, bound) for op, bound in bounds]


def consequences(algebra: Algebra, formula: e.Expr) -> Iterable[tuple[Poly, Signs]]:
    """What the sign rules can use of an assumed formula."""
    if isinstance(formula, e.Cmp):
        poly, possible = algebra.difference(formula), e.SIGNS[formula.op]
        if poly.constant is None:
            yield poly, possible
            if 0 not in possible and poly.degree > 1:
                yield from ((factor, e.SIGNS["!="]) for factor, _ in poly.factors[1])
    elif (
        isinstance(formula, e.Forall | e.Holds | e.Not) and (holds := algebra.truth(formula)).constant is None
    ):
        yield holds - UNITY, e.SIGNS["=="]


def _looked_up(algebra: Algebra, poly: Poly) -> Signs:
    """From facts that differ from `poly` by a factor and a constant."""
    if (number := poly.constant) is not None:
        return _sign(number)
    algebra.consult()
    varying = frozenset(poly.terms.keys() - {UNIT})
    facts = list(algebra.known.get(varying, ()))
    possible = ANY
    if len(varying) <= 2:
        bounds = (fact for atom in poly.atoms for fact in facts_about(algebra, atom))
        facts += [(Poly.atom(fact.left) - algebra.normal(fact.right), e.SIGNS[fact.op]) for fact in bounds]
        if len(poly.atoms) == 1 and (values := finite_values(algebra, poly.atoms[0])):
            possible = frozenset().union(*(_sign(_at_value(poly, value)) for value in values))
    some = next(iter(varying))
    for fact, signs in facts:
        if some in fact.terms:
            ratio = poly.terms[some] / fact.terms[some]
            if (offset := (poly - fact.scaled(ratio)).constant) is not None:
                possible &= _plus(_times(_sign(ratio), signs), _sign(offset))
    return possible


def _at_value(poly: Poly, value: fmpq) -> fmpq:
    return sum((c * value ** sum(k for _, k in monomial) for monomial, c in poly.terms.items()), fmpq(0))


def of_expr(algebra: Algebra, expr: e.Expr, deep: bool) -> Signs:
    possible = _by_structure(algebra, expr, deep)
    is_entry = isinstance(expr, e.Var) or (
        isinstance(expr, e.Ref) and not algebra.calculus.is_defined(expr.name)
    )
    if len(possible) > 1 and (deep or is_entry):
        poly = algebra.normal(expr)
        possible &= _looked_up(algebra, poly)
        if len(possible) > 1 and poly.expr is not expr:
            possible &= _by_structure(algebra, poly.expr, deep)
    return possible


def _by_structure(algebra: Algebra, expr: e.Expr, deep: bool) -> Signs:
    def of(part: e.Expr) -> Signs:
        return algebra.signs(part, deep)

    match expr:
        case e.Num(value):
            return _sign(value)
        case e.Add(terms):
            possible = frozenset({0})
            for term in terms:
                if (possible := _plus(possible, of(term))) == ANY:
                    break
            return possible
        case e.Mul():
            counts = Counter(e.factors_of(e.mul(expr)))
            return reduce(_times, (_raised(of(factor), count) for factor, count in counts.items()))
        case e.Pow(base, e.Num(exponent)):
            return (
                _raised(of(base), int(exponent))
                if exponent.denominator == 1
                else _each(max, of(base), frozenset({0}))
            )
        case e.Pow(base):
            return of(base) if of(base) == {1} else ANY
        case e.Call(name, args):
            return _of_call(algebra, name, args, of)
        case e.Sum():
            opened = algebra.opened(expr)
            return _plus(*[of(opened.body)] * 2)
        case e.Where(_, then, otherwise):
            return of(then) | of(otherwise)
        case e.Ref(name, subs) if algebra.calculus.is_defined(name) and name not in algebra.keep:
            return of(algebra.calculus.definition(name).at(subs))
        case e.Apply(name, order) if name not in algebra.model.definitions:
            return frozenset({1}) if order == 1 and algebra.model.symbols[name].domain.increasing else ANY
    return of(algebra.calculus.lower(expr)) if isinstance(expr, (*OPERATORS, e.Apply)) else ANY


def _of_call(algebra: Algebra, name: str, args: tuple[e.Expr, ...], of: Callable[[e.Expr], Signs]) -> Signs:
    row = FUNCTIONS[name]
    if row.keeps_sign:
        return of(args[0])
    if any(op in (">", ">=") and _plus(e.SIGNS[op], _sign(fmpq(bound))) == {1} for op, bound in row.bounds):
        return frozenset({1})
    match name:
        case "abs":
            return _raised(of(args[0]), 2)
        case "relu" | "min" | "max":
            return _each(min if name == "min" else max, of(args[0]), of(args[1] if args[1:] else e.ZERO))
        case "log" if of(args[0]) == {1}:
            return of(args[0] - 1)
    return ANY


def _compared(algebra: Algebra, formula: e.Cmp) -> Poly:
    wanted, gap = e.SIGNS[formula.op], formula.left - formula.right
    for deep in (False, True):
        possible = algebra.signs(gap, deep)
        if possible <= wanted or possible.isdisjoint(wanted):
            return UNITY if possible <= wanted else NOTHING
    content, poly = algebra.difference(formula).primitive()
    if content < 0:
        possible, wanted = _times(possible, _sign(content)), _times(wanted, _sign(content))
    if len(poly.atoms) == 1 and (values := finite_values(algebra, poly.atoms[0])):
        found = fmpq_poly([])
        for value in (value for value in values if _sign(_at_value(poly, value)) <= wanted):
            others = (fmpq_poly([-other, 1]) / (value - other) for other in values if other != value)
            found += reduce(fmpq_poly.__mul__, others, fmpq_poly([1]))
        return of_one_atom(poly.atoms[0], found)
    zero = algebra.atom(indicator(e.compare(poly.expr, "=="))) if 0 in possible else NOTHING
    above = (
        NOTHING
        if 1 not in possible
        else UNITY - zero
        if -1 not in possible
        else algebra.atom(indicator(e.compare(poly.expr, ">")))
    )
    return Poly.sum({1: above, 0: zero, -1: UNITY - above - zero}[sign] for sign in wanted)


def _is_integer(algebra: Algebra, poly: Poly) -> bool:
    def is_whole(atom: e.Expr) -> bool:
        if isinstance(atom, e.Sum):
            return _is_integer(algebra, algebra.normal(algebra.opened(atom).body))
        symbol = algebra.model.symbols.get(atom.name) if isinstance(atom, e.Ref) else None
        values = finite_values(algebra, atom)
        by_kind = isinstance(atom, e.Where) or (isinstance(atom, e.Call) and atom.function == "sign")
        return bool(
            by_kind
            or algebra.model.axis_of(atom)
            or (symbol and symbol.domain.integer)
            or (values and all(v.q == 1 for v in values))
        )

    return all(c.q == 1 for c in poly.terms.values()) and all(map(is_whole, poly.atoms))


def _has_quality(algebra: Algebra, formula: e.Holds) -> bool:
    if formula.quality == "integer":
        return _is_integer(algebra, algebra.normal(formula.subject))
    match formula.subject:
        case e.Array(indices, e.Ref(name, subs)) if name in algebra.model.symbols and subs == indices:
            domain = algebra.domain(name)
            return domain.semidefinite if formula.quality == "positive_semidefinite" else domain.definite
    is_implied = formula.quality != "positive_definite"
    return is_implied and algebra.truth(e.Holds("positive_definite", formula.subject)) == UNITY


def _opaque(algebra: Algebra, canonical: e.Expr) -> Poly:
    holds = algebra.atom(indicator(canonical))
    return (
        NOTHING
        if _looked_up(algebra, holds) == {0}
        else UNITY
        if _looked_up(algebra, holds - UNITY) == {0}
        else holds
    )


def _canonical(algebra: Algebra, formula: e.Expr) -> e.Expr:
    match formula:
        case e.Cmp(op):
            content, poly = algebra.difference(formula).primitive()
            return e.compare(poly.expr, op if content > 0 else e.MIRRORED[op])
        case e.And() | e.Or() | e.Not():
            return formula.map(lambda part: _canonical(algebra, part))
        case e.Forall():
            return canonical_binder(algebra, formula, lambda body: _canonical(algebra, body))
        case e.Holds():
            return algebra.quality(formula)
    return formula


def truth(algebra: Algebra, formula: e.Expr) -> Poly:
    match formula:
        case e.Cmp():
            return _compared(algebra, formula)
        case e.Not(body):
            return UNITY - algebra.truth(body)
        case e.And(parts) | e.Or(parts):
            is_and, found = isinstance(formula, e.And), UNITY
            for part in parts:
                if not (
                    found := algebra.product(
                        found, algebra.truth(part) if is_and else UNITY - algebra.truth(part)
                    )
                ):
                    break
            return found if is_and else UNITY - found
        case e.Forall():
            if (holds := algebra.truth(algebra.opened(formula).body)).constant is not None:
                return holds
            return _opaque(algebra, _canonical(algebra, formula))
        case e.Holds():
            return UNITY if _has_quality(algebra, formula) else _opaque(algebra, algebra.quality(formula))
        case e.Ref(name, subs) if algebra.calculus.is_defined(name):
            return algebra.truth(algebra.calculus.definition(name).at(subs))
        case e.Next() | e.Apply() if (lowered := algebra.calculus.lower(formula)) is not formula:
            return algebra.truth(lowered)
    raise TypeError(f"a formula is needed, not {type(formula).__name__}")
