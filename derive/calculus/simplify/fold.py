"""The author's definitions, recognised in a polynomial by division."""

from collections.abc import Collection, Iterator
from contextlib import suppress
from functools import cache
from itertools import islice, product

from derive.calculus.poly import NOTHING, Monomial, Poly
from derive.calculus.simplify.arrange import Arranger
from derive.calculus.simplify.surface import Surface
from derive.calculus.simplify.trees import size, worked_body
from derive.model import expr as e
from derive.model.errors import TooLarge
from derive.model.model import Model

MAX_FOLDED_TERMS = 150
_MAX_ENTRIES = 40  # of one definition, tried on one polynomial
_MAX_DIVISIONS = 6


def _quotient(monomial: Monomial, divisor: Monomial) -> Poly | None:
    powers = dict(monomial)
    if any(powers.get(atom, 0) < exponent for atom, exponent in divisor):
        return None
    return Poly.monomial({**powers, **{atom: powers[atom] - k for atom, k in divisor}}.items())


class Folder:
    """Brings in any of the model's definitions but those `barred`, and notes which in `used`."""

    def __init__(self, surface: Surface, barred: Collection[str] = ()) -> None:
        self.surface, self.calculus = surface, surface.deep.calculus
        self._body, self._fold = cache(self._normal_body), cache(self._fold_all)
        self.used: dict[str, None] = {}
        self._definitions = [
            definition
            for name, definition in surface.model.definitions.items()
            if not definition.is_function
            and name not in barred
            and not is_condition(surface.model, definition.body)
        ]

    def shortened(self, expr: e.Expr, like: e.Expr | None = None) -> e.Expr:
        """Normalise, fold and factor for as long as that gains something. Raises TooLarge."""
        arranger, best = Arranger(self.surface, like or expr, self.folded), None
        while True:
            expr = arranger.shortest(self.folded(self.surface.normal(expr)))
            if best is not None and size(expr) >= size(best):
                return best
            best = expr

    def folded(self, poly: Poly) -> Poly:
        shorter, names = self._fold(poly)
        self.used |= dict.fromkeys(names)
        return shorter

    def _fold_all(self, poly: Poly) -> tuple[Poly, list[str]]:
        names = []
        while 0 < len(poly.terms) <= MAX_FOLDED_TERMS:
            options = [
                (self.weight(shorter), entry.name, shorter) for entry, shorter in self._divisions(poly)
            ]
            if not options or (best := min(options, key=lambda option: option[0]))[0] >= self.weight(poly):
                break
            _, name, poly = best
            names.append(name)
        return poly, names

    def weight(self, poly: Poly) -> int:
        return sum(1 + sum(size(self.surface.revealed(atom)) for atom, _ in m) for m in poly.terms)

    def _normal_body(self, entry: e.Ref) -> Poly:
        with suppress(TooLarge):
            return self.surface.normal(worked_body(self.calculus, entry))
        return NOTHING

    def _divisions(self, poly: Poly) -> Iterator[tuple[e.Ref, Poly]]:
        shown, atoms = e.Add(tuple(map(self.surface.revealed, poly.atoms))), set(poly.atoms)
        subs = [s for node in shown.walk() if isinstance(node, e.Ref | e.Slot) for s in node.subs]
        positions = [s for s in dict.fromkeys(subs) if s.free <= shown.free]
        for definition in self._definitions:
            if self.calculus.definition(definition.name).body.names.isdisjoint(shown.names):
                continue
            choices = ([s for s in positions if self.surface.deep.fits(s, axis)] for axis in definition.shape)
            for chosen in islice(product(*choices), _MAX_ENTRIES):
                body = self._body(entry := e.Ref(definition.name, chosen))
                leads = [m for m, _ in body.ordered if m and atoms.issuperset(atom for atom, _ in m)]
                # The body's other terms come in, so most of a long body must be there already.
                for lead in leads[:_MAX_DIVISIONS] if len(body.terms) <= 2 * len(leads) + 2 else ():
                    if (divided := self.divided(poly, Poly.atom(entry), body, lead)) is not poly:
                        yield entry, divided

    def divided(self, poly: Poly, name: Poly, body: Poly, lead: Monomial) -> Poly:
        """With `name == body` solved for the monomial `lead`, and put in."""
        gap = (name - body).scaled(1 / body.terms[lead])
        for _ in range(_MAX_DIVISIONS):
            parts = [q.scaled(c) for m, c in poly.terms.items() if (q := _quotient(m, lead)) is not None]
            if not parts or len(poly.terms) > 4 * MAX_FOLDED_TERMS:
                break
            poly += self.surface.algebra.product(Poly.sum(parts), gap)
        return poly


def is_condition(model: Model, expr: e.Expr) -> bool:
    """Whether an expression is true or false, rather than a number."""
    definitions = model.definitions
    if isinstance(expr, e.Ref | e.Apply) and expr.name in definitions:
        return is_condition(model, definitions[expr.name].body)
    return is_condition(model, expr.body) if isinstance(expr, e.Next) else isinstance(expr, e.FORMULAS)
