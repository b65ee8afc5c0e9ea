"""Where a written expression is defined, as a formula. Read off before anything can cancel."""

from functools import cache

from derive.calculus.calculus import calculus_of
from derive.calculus.partial import partial
from derive.model.binding import at, fresh, names_in
from derive.model.expr import (
    FALSE,
    TRUE,
    ZERO,
    And,
    Apply,
    Array,
    Binder,
    Call,
    Change,
    Cmp,
    Expr,
    Field,
    Forall,
    Grad,
    Holds,
    Integral,
    Mul,
    Next,
    Not,
    Num,
    Or,
    Pow,
    Rate,
    Ref,
    Solve,
    Var,
    Where,
    all_of,
    any_of,
    between,
    compare,
    for_all,
    implies,
    mul,
    negate,
)
from derive.model.functions import FUNCTIONS
from derive.model.model import Assignment, Model

Moving = frozenset[str] | Var  # the symbols, or the one real variable, that a derivative moves


class Conditions:
    def __init__(self, model: Model) -> None:
        self.model, self.calculus = model, calculus_of(model)
        self.exposed = cache(self._exposed)
        self.defined = cache(self._defined)
        self._smooth = cache(self._is_smooth)

    def _exposed(self, formula: Expr) -> Expr:
        """The same formula with its connectives outermost, and `not` only before Forall and Holds."""
        match formula:
            case And(parts):
                return all_of(*map(self.exposed, parts))
            case Or(parts):
                return any_of(*map(self.exposed, parts))
            case Not(body):
                return negate(self.exposed(body))
            case Forall(indices, body):
                return for_all(indices, self.exposed(body))
            case Ref(name) if name in self.calculus.graph.derived:
                return self.exposed(self._explicit(formula))
            case Ref(name, subs):
                return self.exposed(self.model.definitions[name].at(subs))
            case Apply():
                return self.exposed(self.calculus.written_out(formula))
            case Next(body, step):
                return self._after(self.exposed(body), step)
        return formula

    def _after(self, expr: Expr, step: str) -> Expr:
        if isinstance(expr, And | Or | Not | Cmp | Holds | Forall | Array):
            return expr.map(lambda child: self._after(child, step))
        moved = frozenset(a.target.name for a in self.model.steps[step])
        return (
            Next(expr, step) if self.calculus.graph.depends(self.calculus.graph.plain(expr), moved) else expr
        )

    def assumed(self, given: Expr) -> Expr:
        """What follows from "`given` is defined and true"."""
        necessary, sufficient = self.defined(given, False), self.defined(given, True)
        if necessary is sufficient:
            return all_of(necessary, self.exposed(given))
        # A derivative can exist where the sufficient condition fails, and its formula may be wrong there.
        return implies(sufficient, self.exposed(given))

    def demanded(self, show: Expr) -> Expr:
        """What is enough for "`show` is defined and true"."""
        return all_of(self.defined(show, True), self.exposed(show))

    def _defined(self, expr: Expr, with_derivatives: bool = True) -> Expr:
        """Without derivatives the condition is exact; with them it is sufficient."""

        def of(*parts: Expr) -> Expr:
            return all_of(*(self.defined(part, with_derivatives) for part in parts))

        def of_rule(assignments: tuple[Assignment, ...]) -> Expr:
            return all_of(*(for_all(a.indices, of(a.value)) for a in assignments))

        match expr:
            case Ref(name, subs) if name in self.model.definitions:
                definition = self.model.definitions[name]
                return at(Array(definition.indices, of(definition.body)), subs)
            case Ref(name, subs) if self.calculus.is_defined(name):
                derived = self.calculus.graph.definition(name)
                return at(Array(derived.indices, of(derived.body)), subs)
            case Apply(name, order, args) if name in self.model.definitions:
                function = self.model.definitions[name]
                of_body = Array(function.indices, self.calculus.written_out(of(function.body)))
                slope = of(self.calculus.graph.plain(expr)) if order and with_derivatives else TRUE
                return all_of(of(*args), self.exposed(at(of_body, args)), self._explicit(slope))
            case Pow(base, exponent):
                return all_of(of(base, exponent), _power_domain(base, exponent))
            case Call(name, args):
                return all_of(of(*args), FUNCTIONS[name].domain(*args))
            case Where(condition, then, otherwise):
                holds = self.exposed(condition)
                return all_of(of(condition), implies(holds, of(then)), any_of(holds, of(otherwise)))
            case And(parts) | Or(parts):
                stops = [self.exposed(Not(part) if isinstance(expr, And) else part) for part in parts]
                return all_of(*(any_of(*stops[:n], of(part)) for n, part in enumerate(parts)))
            case Binder(indices, body):
                return for_all(indices, of(body))
            case Solve(matrix, vector):
                return all_of(of(matrix, vector), Holds("invertible", matrix))
            case Integral(integrand, lower, upper):
                (s,) = fresh([integrand.vars[0].axis], names_in(expr))
                body = at(Array(integrand.vars, self.calculus.written_out(integrand.body)), [s])
                inside = at(Array(integrand.vars, self.calculus.written_out(of(integrand.body))), [s])
                if with_derivatives and self._jumps(self.calculus.unfolded(body), s):
                    inside = all_of(inside, self.smooth(body, s))
                return all_of(of(lower, upper), for_all([s], implies(between(s, lower, upper), inside)))
            case Next(body, step) | Change(body, step):
                before = of(body) if isinstance(expr, Change) else TRUE
                return all_of(before, of_rule(self.model.steps[step]), self._after(of(body), step))
            case Grad(body):
                return all_of(
                    of(body),
                    self._explicit(of(self.calculus.graph.plain(expr))) if with_derivatives else TRUE,
                )
            case Rate(body, flow):
                moving = frozenset(a.target.name for a in self.model.flows[flow])
                smooth = self.smooth(body, moving) if with_derivatives else TRUE
                return all_of(of(body), of_rule(self.model.flows[flow]), smooth)
        return of(*expr.children)

    def _explicit(self, formula: Expr) -> Expr:
        return self.calculus.graph.explicit(formula)

    def smooth(self, expr: Expr, moving: Moving) -> Expr:
        """Enough, where `expr` is defined, for it to be differentiable and for the derived formula to be right."""
        return self._explicit(self._smooth(self.calculus.graph.plain(expr), moving))

    def _moves(self, expr: Expr, moving: Moving) -> bool:
        return moving in expr.free if isinstance(moving, Var) else self.calculus.graph.depends(expr, moving)

    def _jumps(self, unfolded: Expr, moving: Moving) -> bool:
        """Whether an expression might be discontinuous."""
        for node in unfolded.walk():
            if isinstance(node, Where) and self._moves(node.condition, moving):
                return True
            if (
                isinstance(node, Call)
                and not FUNCTIONS[node.function].continuous
                and self._moves(node, moving)
            ):
                return True
        return False

    def _is_smooth(self, expr: Expr, moving: Moving) -> Expr:
        if not self._moves(expr, moving):
            return TRUE
        graph = self.calculus.graph

        def of(*parts: Expr) -> Expr:
            return all_of(*(self._smooth(part, moving) for part in parts))

        match expr:
            case Ref(name) if graph.is_defined(name):
                return of(graph.resolved(expr, set()))
            case Pow(base, Num(p)) if p > 1 and (u := _hinge(graph.resolved(base, set()))):
                return of(u)
            case Pow(base, exponent) if not isinstance(exponent, Num) or exponent.value.denominator != 1:
                return all_of(of(base, exponent), compare(base, ">"))
            case Mul(factors):
                for n, factor in enumerate(factors):
                    if (u := _hinge(graph.resolved(factor, set()))) and self._moves(u, moving):
                        rest = mul(*factors[:n], *factors[n + 1 :])
                        return all_of(of(u, rest), any_of(compare(u, "!="), compare(rest, "==")))
            case Call(name, args) if FUNCTIONS[name].pieces:
                switch = compare(args[0], "!=", args[1] if args[1:] else ZERO)
                return all_of(of(*args), switch)
            case Where():
                return self._smooth_pieces(expr, moving)
            case Integral(integrand, lower, upper):
                (s,) = fresh([integrand.vars[0].axis], names_in(expr))
                inside = for_all([s], implies(between(s, lower, upper), of(at(integrand, [s]))))
                # The integrand must also be defined a little past a limit that moves.
                ends = [self.smooth(at(integrand, [end]), moving) for end in (lower, upper)]
                is_continuous = not self._jumps(self.calculus.unfolded(at(integrand, [s])), s)
                is_open = self.defined(self.calculus.unfolded(at(integrand, [s]))) is TRUE
                return all_of(of(lower, upper), inside, *(() if is_continuous and is_open else ends))
            case Binder(indices, body):
                return for_all(indices, of(body))
            case Field(_, args):
                return of(*args)
        return of(*expr.children)

    def _smooth_pieces(self, expr: Where, moving: Moving) -> Expr:
        """Either no comparison is at its threshold, or the branches meet there in value and in every slope."""
        condition = self.exposed(self._explicit(expr.condition))
        clear: list[Expr] = []
        for node in _comparisons(condition):
            if self._moves(plain := self.calculus.graph.plain(node), moving):
                if not isinstance(node, Cmp):
                    clear.append(FALSE)
                    continue
                clear.append(Cmp("!=", node.left, node.right))
                if self._jumps(self.calculus.unfolded(node), moving) or self.defined(node) is not TRUE:
                    clear += [self._smooth(side, moving) for side in plain.children]
        then, otherwise = self._smooth(expr.then, moving), self._smooth(expr.otherwise, moving)
        gap = expr.then - expr.otherwise
        if isinstance(moving, Var):
            slopes: list[Expr] = [compare(partial(self.model, gap, moving), "==")]
        else:
            entries = [Ref(n, fresh(self.model.shape_of(n), names_in(gap))) for n in sorted(moving)]
            slopes = [
                for_all(e.children, compare(self.calculus.graph.gradient(gap, e), "==")) for e in entries
            ]
        meet = all_of(self.defined(self._explicit(gap)), then, otherwise, compare(gap, "=="), *slopes)
        return all_of(implies(condition, then), any_of(condition, otherwise), any_of(all_of(*clear), meet))


def _comparisons(formula: Expr) -> list[Expr]:
    return (
        [c for part in formula.parts for c in _comparisons(part)]
        if isinstance(formula, And | Or)
        else [formula]
    )


def _hinge(expr: Expr) -> Expr | None:
    """The u of a continuous function whose only kink is at u = 0, where it is 0."""
    match expr:
        case Call("abs" | "relu", (u,)) | Call("min" | "max", (u, Num(0)) | (Num(0), u)):
            return u
    return None


def _power_domain(base: Expr, exponent: Expr) -> Expr:
    if isinstance(base, Num) and base.value > 0:
        return TRUE
    if isinstance(exponent, Num):
        if exponent.value.denominator == 1:
            return TRUE if exponent.value >= 0 else compare(base, "!=")
        return compare(base, ">=" if exponent.value > 0 else ">")
    at_zero = all_of(compare(base, ">="), compare(exponent, ">="))
    whole = all_of(Holds("integer", exponent), any_of(compare(exponent, ">="), compare(base, "!=")))
    return any_of(compare(base, ">"), at_zero, whole)


def conditions_of(model: Model) -> Conditions:
    return model.companion(Conditions)
