"""Numerically stable forms: exponentials that cancel in the mathematics must cancel before they overflow.

An expression is read as a sum of terms `mantissa * exp(shift) * sigmoid(u)^p * ...`, looking through
definitions. Shifts add symbolically, and a sum of exponentials gives up its largest exponent to the shift.
That one rule yields sigmoid, softplus, softmax, log-sum-exp, their logarithms and their derivatives.
Whatever has nothing to cancel is left as its author wrote it.
"""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from fractions import Fraction
from functools import reduce
from itertools import combinations, product

from codegen import ir
from codegen.ir import Let, Node
from codegen.lower import constant

Linear = dict[Node, Fraction]

MOST_TERMS = 8
PEAKS = ("peak", "max")


def _merged[Weight: (int, Fraction)](*parts: dict[Node, Weight]) -> dict[Node, Weight]:
    total: dict[Node, Weight] = {}
    for part in parts:
        for atom, weight in part.items():
            total[atom] = total.get(atom, 0) + weight
    return {atom: weight for atom, weight in total.items() if weight}


def _scaled(linear: Linear, by: int | Fraction) -> Linear:
    return {atom: weight * by for atom, weight in linear.items() if by}


def _linear(node: Node) -> Linear:
    """The node as a combination of atoms. Only signs are multiplied out: that rounds nothing."""
    if node.op == "add":
        return _merged(*map(_linear, node.args))
    values = [(factor, constant(factor)) for factor in ir.factors(node)]
    weight = reduce(Fraction.__mul__, (value for _, value in values if value is not None), Fraction(1))
    atom = ir.mul(*(factor for factor, value in values if value is None))
    return _scaled(_linear(atom) if atom.op == "add" and abs(weight) == 1 else {atom: Fraction(1)}, weight)


def _sum_of(linear: Linear) -> Node:
    return ir.add(*(ir.mul(ir.number(weight), atom) for atom, weight in linear.items()))


@dataclass(frozen=True)
class Term:
    """`coefficient * (factors to their powers) * exp(shift) * (sigmoid(u)^p for u, p in logistic)`."""

    coefficient: Fraction = Fraction(1)
    factors: dict[Node, int] = field(default_factory=dict)
    shift: Linear = field(default_factory=dict)
    logistic: tuple[tuple[Linear, Fraction], ...] = ()

    def __mul__(self, other: Term) -> Term:
        return Term(
            self.coefficient * other.coefficient,
            _merged(self.factors, other.factors),
            _merged(self.shift, other.shift),
            self.logistic + other.logistic,
        )

    def __pow__(self, exponent: Fraction) -> Term:
        logistic = tuple((u, p * exponent) for u, p in self.logistic)
        scale = Term(shift=_scaled(self.shift, exponent), logistic=logistic)
        if exponent.denominator != 1 or not self.coefficient:
            return _plain(ir.power(self.mantissa, exponent))[0] * scale
        powers = {factor: p * int(exponent) for factor, p in self.factors.items()}
        return Term(self.coefficient ** int(exponent), powers) * scale

    def at(self, subscripts: dict[ir.Index, Node]) -> Term:
        def moved[Weight: (int, Fraction)](atoms: dict[Node, Weight]) -> dict[Node, Weight]:
            return _merged(*({ir.substitute(atom, subscripts): weight} for atom, weight in atoms.items()))

        logistic = tuple((moved(u), p) for u, p in self.logistic)
        return Term(self.coefficient, moved(self.factors), moved(self.shift), logistic)

    @property
    def mantissa(self) -> Node:
        return ir.mul(
            ir.number(self.coefficient), *(ir.power(factor, p) for factor, p in self.factors.items())
        )

    @property
    def scaled(self) -> bool:
        return bool(self.shift or self.logistic)

    @property
    def bounded(self) -> bool:
        """Whether the scale looks like at most 1. A wrong guess costs stability, never correctness."""
        term = self.balanced()
        below_peak = len(term.shift) > 1 and any(a.op in PEAKS and w < 0 for a, w in term.shift.items())
        return all(p > 0 for _, p in term.logistic) and (not term.shift or below_peak)

    def balanced(self) -> Term:
        """Moves what it can of the shift into the sigmoids, by sigmoid(-u) = exp(-u) sigmoid(u)."""
        shift = self.shift
        arguments: list[Linear] = []
        powers: list[Fraction] = []
        for u, p in self.logistic:
            if _scaled(u, -1) in arguments:
                shift, u = _merged(shift, _scaled(u, p)), _scaled(u, -1)
            if u in arguments:
                powers[arguments.index(u)] += p
            else:
                arguments.append(u)
                powers.append(p)
        logistic = []
        for u, p in zip(arguments, powers, strict=True):
            shares = [-shift.get(atom, 0) / weight for atom, weight in u.items()]
            moved = max(Fraction(0), min([p, *shares])) if p > 0 else min(Fraction(0), max([p, *shares]))
            shift = _merged(shift, _scaled(u, moved))
            logistic += [(u, p - moved), (_scaled(u, -1), moved)]
        return replace(self, shift=shift, logistic=tuple((u, p) for u, p in logistic if p))

    def node(self) -> Node:
        term = self.balanced()
        scale = [ir.apply("exp", _sum_of(term.shift))] if term.shift else []
        scale += [ir.power(ir.apply("sigmoid", _sum_of(u)), p) for u, p in term.logistic]
        parts = ir.factors(ir.mul(term.mantissa, *scale))
        return ir.mul(*sorted(parts, key=ir.is_divisor))

    def logarithm(self) -> Node:
        term = self.balanced()
        mantissa = term.mantissa
        if mantissa.op == "pow" and mantissa.args[1] == ir.MINUS_ONE:
            rest = ir.negative(ir.apply("log", mantissa.args[0]))
        else:
            rest = ir.ZERO if mantissa == ir.ONE else ir.apply("log", mantissa)
        soft = [
            ir.mul(ir.number(-p), ir.apply("softplus", _sum_of(_scaled(u, -1)))) for u, p in term.logistic
        ]
        return ir.add(_sum_of(term.shift), *soft, rest)


def _plain(node: Node) -> list[Term]:
    value = constant(node)
    return [Term(factors={node: 1}) if value is None else Term(value)]


def _sigmoid(u: Linear, exponent: int = 1) -> Term:
    return Term(logistic=((u, Fraction(exponent)),))


def _collapsed(terms: list[Term], as_sigmoid: bool) -> Term:
    """One term for a sum of them, scaled by the largest exponential."""
    if len(terms) == 1:
        return terms[0]
    first, *others = sorted(terms, key=lambda term: bool(term.shift))
    alike = all(replace(other, shift={}) == replace(first, shift={}) for other in others)
    if len(terms) == 2 and alike and (as_sigmoid or not first.shift):
        return first * _sigmoid(_merged(first.shift, _scaled(others[0].shift, -1)), -1)
    common = {a: w for a, w in first.shift.items() if all(other.shift.get(a) == w for other in others)}
    terms = [term * Term(shift=_scaled(common, -1)) for term in terms]
    exponents = list(dict.fromkeys(_sum_of(term.shift) for term in terms))
    peak = _linear(reduce(lambda a, b: ir.apply("max", a, b), exponents))
    total = ir.add(*((term * Term(shift=_scaled(peak, -1))).node() for term in terms))
    return Term(factors={total: 1}, shift=_merged(common, peak))


def _unless_zero(weights: list[Node], value: Node, otherwise: Node = ir.ZERO) -> Node:
    return (
        ir.apply("where", ir.apply("!=", ir.mul(*weights), ir.ZERO), value, otherwise) if weights else value
    )


def _is_masked(term: Term) -> bool:
    """Whether the term is scaled by a peak that leaves entries out, and which those may exceed."""
    return any(atom.op == "peak" and atom.args[0].op == "where" and w < 0 for atom, w in term.shift.items())


def _summed(term: Term, indices: tuple[ir.Index, ...]) -> Term:
    term = term.balanced()
    inner = {atom: w for atom, w in term.shift.items() if not atom.axes.isdisjoint(indices)}
    exponent = _sum_of(inner)
    # An entry with weight 0 must not set the scale: it could push all the others below the smallest number.
    weights = [
        factor
        for factor, p in term.factors.items()
        if p > 0 and factor.op in ("ref", "where") and set(indices) <= factor.axes <= exponent.axes
    ]
    lowest = ir.negative(ir.bind("peak", indices, ir.negative(exponent)))
    peak = {ir.bind("peak", indices, _unless_zero(weights, exponent, lowest)): Fraction(1)} if inner else {}
    scaled = replace(term, shift=_merged(inner, _scaled(peak, -1))).node()
    total = ir.bind("sum", indices, _unless_zero(weights, scaled))
    return Term(factors={total: 1}, shift=_merged(term.shift, _scaled(inner, -1), peak))


def _products(parts: Iterable[list[Term]]) -> list[Term]:
    return [reduce(Term.__mul__, choice) for choice in product(*parts)]


def _opposed(a: Term, b: Term) -> bool:
    """Whether one of the two can be huge where the other is tiny."""
    if any(atom.op in PEAKS and weight < 0 for atom, weight in (*a.shift.items(), *b.shift.items())):
        return True
    if any(weight * b.shift.get(atom, 0) < 0 for atom, weight in a.shift.items()):
        return True
    atoms = [{*term.shift, *(atom for u, _ in term.logistic for atom in u)} for term in (a, b)]
    return bool(a.logistic or b.logistic) and not atoms[0].isdisjoint(atoms[1])


class Stabiliser:
    """Rewrites expressions, knowing the definitions that it has been given so far."""

    def __init__(self) -> None:
        self._scaled: dict[str, tuple[tuple[ir.Index, ...], list[Term]]] = {}
        self._terms: dict[Node, list[Term]] = {}
        self.rewrite = ir.rewriter(self._rule)

    def define(self, let: Let) -> Let:
        let = Let(let.name, let.axes, self.rewrite(let.value))
        if self._is_scaled(let.value):
            self._scaled[let.name] = let.axes, self.terms(let.value)
        return let

    def _is_scaled(self, node: Node) -> bool:
        return any(term.scaled for term in self.terms(node))

    def _is_bounded(self, node: Node) -> bool:
        return all(term.bounded for term in self.terms(node))

    def _rule(self, node: Node) -> Node:
        if node.op == "log" and self._is_scaled(node.args[0]):
            return _collapsed(self.terms(node.args[0]), as_sigmoid=False).logarithm()
        if ir.is_divisor(node) and not self._is_bounded(node.args[0]):
            (term,) = self.terms(node)
            return node if any(atom.op in PEAKS for atom in term.shift) else term.node()
        return self._product(node) if node.op == "mul" else node

    def _product(self, node: Node) -> Node:
        parts = ir.factors(node)
        scaled = [part for part in parts if self._is_scaled(part)]
        if all(map(self._is_bounded, scaled)):
            return ir.mul(*parts)
        pairs = [pair for a, b in combinations(scaled, 2) for pair in product(self.terms(a), self.terms(b))]
        divides = any(map(ir.is_divisor, scaled))
        if not (pairs and divides) and not any(_opposed(*pair) for pair in pairs):
            return ir.mul(*parts)
        terms = self._split(ir.mul(*scaled))
        if not 0 < len(terms) <= MOST_TERMS:
            return ir.mul(*parts)
        plain = [part for part in parts if part not in scaled]
        joined = ir.mul(*plain, ir.add(*(term.node() for term in terms)))
        weights = [part for part in plain if part.axes and part.op in ("ref", "where")]
        return _unless_zero(weights if any(map(_is_masked, terms)) else [], joined)

    def terms(self, node: Node) -> list[Term]:
        """The node as a sum of terms; a single unscaled one if looking inside gains nothing."""
        if node not in self._terms:
            terms = self._split(node)
            useful = len(terms) <= MOST_TERMS and any(term.scaled for term in terms)
            self._terms[node] = terms if useful else _plain(node)
        return self._terms[node]

    def _split(self, node: Node) -> list[Term]:
        op, args = node.op, node.args
        if op == "ref" and node.data in self._scaled:
            axes, terms = self._scaled[node.data]
            return [term.at(dict(zip(axes, args, strict=True))) for term in terms]
        if op == "exp":
            return [Term(shift=_linear(args[0]))] if constant(args[0]) is None else []
        if op == "sigmoid":
            return [_sigmoid(_linear(args[0]))]
        if op in ("cosh", "sinh"):
            size = ir.apply("abs", args[0])
            odd = {ir.apply("tanh", args[0]): 1} if op == "sinh" else {}
            return [Term(Fraction(1, 2), odd, {size: Fraction(1)}) * _sigmoid({size: Fraction(2)}, -1)]
        if op == "mul":
            parts = [self.terms(arg) for arg in args]
            return _products(parts) if sum(len(part) > 1 for part in parts) <= 3 else []
        if op == "pow" and args[1].op == "number" and abs(args[1].data) < 100 and self._is_scaled(args[0]):
            terms = self.terms(args[0])
            # A positive power of a sum stays whole: taking out its largest term could only lose digits.
            return [_collapsed(terms, True) ** args[1].data] if len(terms) == 1 or args[1].data < 1 else []
        if op == "add":
            return self._split_sum([term for arg in args for term in self.terms(arg)])
        if op == "sum" and not self._is_bounded(args[0]):
            return [_summed(term, node.binds) for term in self.terms(args[0])]
        return []

    @staticmethod
    def _split_sum(terms: list[Term]) -> list[Term]:
        if len(terms) == 2:
            one, other = sorted(terms, key=lambda term: term.scaled)
            if len(other.logistic) == 1 and not one.scaled:
                u = other.logistic[0][0]
                if other == one * Term(Fraction(-1)) * _sigmoid(u):
                    return [one * _sigmoid(_scaled(u, -1))]
        return [] if all(term.bounded for term in terms) else terms
