"""Steps that use the shape of a polynomial: its factors, and completing a square in one variable."""

from collections.abc import Iterator, Sequence

from flint import fmpq

from derive.prove.sos import monomials
from derive.prove.sos.certificate import (
    Combination,
    Derived,
    Fact,
    Proof,
    Relation,
    product,
    with_lemmas,
)
from derive.prove.sos.monomials import Poly
lazy from derive.prove.sos.search import Search

_MAX_TERMS = 400


def consequences(facts: Sequence[Fact]) -> list[Derived]:
    """New simple facts: signs of variables, equations from two bounds, equations less nonzero factors."""
    known = set(facts)
    nonzero = {str(_monic(fact.polynomial)): fact for fact in facts if fact.strict}
    found: dict[Fact, Proof] = {}
    for fact in facts:
        ring, polynomial = fact.ring, fact.polynomial
        if fact.relation == "==":
            found.update(_reduced_equation(fact, nonzero))
        elif (
            fact.relation == ">="
            and fact.polynomial.leading_coefficient() > 0
            and (reverse := Fact(-polynomial, ">=")) in known
        ):
            equation = Fact(polynomial, "==")
            found[equation] = Combination((product(ring, equation.negated()), product(ring, fact, reverse)))
        elif fact.relation != "!=" and len(fact.terms) == 2 and fact.terms.get(0, 0) < 0:
            scaled_variable = polynomial - fact.terms[0]
            if polynomial.total_degree() == 1 and len(fact.variables) == 1:
                size = abs(scaled_variable.leading_coefficient())
                sign = Fact(scaled_variable / size, ">")
                terms = product(ring, fact), product(ring, sign.negated(), weight=size)
                found[sign] = Combination((*terms, product(ring, weight=-fact.terms[0])))
        elif fact.relation == ">" and len(fact.terms) == 1 and polynomial.total_degree() > 1:
            for index in sorted(fact.variables):
                if str(variable := ring.gen(index)) not in nonzero:
                    multiple = (-polynomial / variable, Fact(variable, "=="))
                    found[Fact(variable, "!=")] = Combination((product(ring, fact),), (multiple,))
    return [(fact, proof) for fact, proof in found.items() if fact not in known]


def is_superseded(equation: Fact, added: Sequence[Fact]) -> bool:
    return any(f.relation == "==" and (equation.polynomial % f.polynomial).is_zero() for f in added)


def _monic(polynomial: Poly) -> Poly:
    return polynomial / polynomial.leading_coefficient()


def _factorise(fact: Fact) -> tuple[fmpq, list[tuple[Poly, int]]]:
    if len(fact.terms) > _MAX_TERMS:
        return fmpq(1), [(fact.polynomial, 1)]
    constant, parts = fact.polynomial.factor()
    return constant, sorted(
        ((p, int(power)) for p, power in parts), key=lambda part: (len(part[0]), str(part[0]))
    )


def _reduced_equation(equation: Fact, nonzero: dict[str, Fact]) -> list[Derived]:
    ring = equation.ring
    _, parts = _factorise(equation)
    radical, top = ring.constant(1), 0
    strict: list[Fact] = []
    for factor, power in parts:
        if (fact := nonzero.get(str(_monic(factor)))) is not None:
            strict += [fact] * power
        else:
            radical, top = radical * factor, max(top, power)
    if radical.total_degree() == equation.polynomial.total_degree():
        return []
    reduced = Fact(radical, "==")
    positive = product(ring, *strict, *[reduced.negated()] * max((top + 1) // 2, 1))
    return [(reduced, Combination((positive,), ((-positive.expand() / equation.polynomial, equation),)))]


def by_cases(search: Search, facts: list[Fact], target: Fact | None) -> Proof | None:
    """Where a product is zero, one of its factors is."""
    for equation in (fact for fact in facts if fact.relation == "=="):
        _, parts = _factorise(equation)
        if len(parts) < 2:
            continue
        first = Fact(parts[0][0], "==")
        second = Fact(equation.polynomial / first.polynomial, "==")
        others = [fact for fact in facts if fact != equation]
        if not (one := search.deeper().refute([*others, first], target)):
            return None
        if not (other := search.deeper().refute([*others, first.negated(), second], target)):
            return None
        positive = product(first.ring, first.negated(), second.negated())
        clash = Combination((positive,), ((-equation.polynomial, equation),))
        return with_lemmas([(first, with_lemmas([(second, clash)], other))], one)
    return None


def _sign_of(
    search: Search, facts: list[Fact], polynomial: Poly, relation: Relation, lemmas: list[Derived]
) -> Fact | None:
    """A fact on the sign of the polynomial or its negative. Its proof, if it needs one, joins `lemmas`."""
    candidates = [polynomial] if relation == "!=" else [polynomial, -polynomial]
    for fact in facts:
        enough = fact.relation in (">", relation)
        if enough and fact.polynomial in (polynomial, -polynomial):
            return fact
    for candidate in candidates:
        goal = Fact(candidate, relation)
        if proof := search.prove(facts, goal):
            lemmas.append((goal, proof))
            return goal
    return None


def by_factors(search: Search, facts: list[Fact], target: Fact) -> Proof | None:
    """Find the sign of each factor of the target; the last, and largest, must then have the other sign."""
    ring = target.ring
    _, parts = _factorise(target)
    if len(parts) == 1 and parts[0][1] == 1:
        return None
    relation: Relation = ">=" if target.strict else ">"
    lemmas: list[Derived] = []
    known: list[Fact] = []
    square = ring.constant(1)
    last = max((index for index, (_, power) in enumerate(parts) if power % 2), default=None)
    for index, (factor, power) in enumerate(parts):
        odd = power % 2 == 1 and index != last
        sign = _sign_of(search.cheaper(), facts, factor, relation, lemmas) if odd else None
        if sign:
            known.append(sign)
        if power > 1 and target.strict:
            square *= factor ** (power // 2)
        elif power > 1 and (sign := sign or _sign_of(search.cheaper(), facts, factor, "!=", lemmas)):
            known += [sign] * (power // 2 * (1 if sign.relation == "!=" else 2))
    rest = -target.polynomial / product(ring, *known, square=square).expand()
    if rest.total_degree() == target.polynomial.total_degree():
        return None
    if rest.is_constant() and rest.leading_coefficient() > 0:
        weight = rest.leading_coefficient()
    else:
        weight = monomials.content(rest.coeffs())
        goal = Fact(rest / weight, relation)
        if goal not in facts:
            if not (proof := search.prove(facts, goal)):
                return None
            lemmas.append((goal, proof))
        known.append(goal)
    clash = Combination((product(ring, target), product(ring, *known, weight=weight, square=square)))
    return with_lemmas(lemmas, clash)


def by_completing_squares(search: Search, facts: list[Fact], target: Fact) -> Iterator[Proof | None]:
    """For a goal `a x^2 + b x + c` with `a > 0`, use `4 a * goal = (2 a x + b)^2 + (4 a c - b^2)`."""
    ring, goal = target.ring, -target.polynomial
    if len(target.terms) > _MAX_TERMS // 4:
        return
    degrees = goal.degrees()
    leading = {i: goal.derivative(i).derivative(i) for i in sorted(target.variables) if degrees[i] == 2}
    order = sorted(leading, key=lambda i: (len(leading[i]), sum(i in fact.variables for fact in facts)))
    for index in order[:2]:
        slope, unit = goal.derivative(index), monomials.content(leading[index].coeffs())
        curvature = Fact(leading[index] / unit, ">")
        if len(slope) == len(curvature.terms) or not (convex := search.prove(facts, curvature)):
            continue
        slope /= 2
        remainder = leading[index] / 2 * goal - slope**2
        size = monomials.content(remainder.coeffs()) or fmpq(1)
        base = product(ring, target, *[curvature] * (not curvature.polynomial.is_constant()), weight=unit / 2)
        relations: tuple[Relation, ...] = (">=",) if target.strict else (">", ">=")
        for relation in relations:
            bound = Fact(remainder / size, relation)
            if not (proof := search.prove(facts, bound)):
                continue
            lemmas = [(curvature, convex), (bound, proof)]
            identity = Combination((base, product(ring, square=slope), product(ring, bound, weight=size)))
            rest = search.finish(identity, [*facts, curvature], target)
            yield rest and with_lemmas(lemmas, rest)
