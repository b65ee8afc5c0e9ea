"""Proofs that a point is not asymptotically stable, for one choice of the constants that meets the givens."""

from dataclasses import replace
from fractions import Fraction
from typing import Any

from flint import acb, acb_mat, ctx

from derive.evaluate.build import PRECISIONS, flattened, point_of
from derive.evaluate.numbers import exact
from derive.evaluate.point import Point
from derive.kernel.claims import Obligation, assuming, obligation
from derive.kernel.context import Invalid, require
from derive.kernel.dynamics import Dynamics
from derive.kernel.points import Values, is_true, meets_givens, unpacked
from derive.kernel.theorems import ByTheorem, Theorem, require_closed
from derive.model import expr as e
from derive.model.binding import fresh
from derive.model.model import Claim, Model

MAX_PERIOD = 8


class Unstable(ByTheorem):
    point: Values  # the constants, and a state

    def system(self, model: Model, claim: Claim) -> tuple[Dynamics, dict[str, Any]]:
        general, values = Dynamics(model, claim), unpacked(self.point)
        require(len(general.givens) == len(claim.given), "a given is about something that moves")
        require(meets_givens(model, claim, values), "the point does not meet the givens")
        require(values.keys() >= set(general.states), "a state has no value")
        sizes = point_of(model, values).sizes
        require(sizes.items() >= claim.sizes.items(), "a size differs from the one set")
        fixed = {
            n: v for n, v in values.items() if n not in general.states and not model.symbols[n].is_unspecified
        }
        return Dynamics(model, replace(claim, fixed=fixed, sizes=sizes)), values


def _state(system: Dynamics, values: dict[str, Any]) -> dict[e.Ref, e.Expr]:
    entries = ((name, *item) for name in system.states for item in flattened(values[name]).items())
    return {e.Ref(name, tuple(map(e.lift, place))): value for name, place, value in entries}


def _refutation(
    name: str, statement: str, tasks: list[Obligation], *checked: str, **found: e.Expr
) -> Theorem:
    return Theorem(name, statement, tasks, "refuted", found, checked)


class NotAtRest(Unstable):
    def theorem(self, model: Model, claim: Claim) -> Theorem:
        system, values = self.system(model, claim)
        require(_state(system, values) == system.point, "the state is not at the point")
        require(not is_true(model, claim, values, system.at_rest()), "the point is an equilibrium")
        checked = "the dynamics are not defined at the point, or move it"
        return _refutation(
            "The point is not an equilibrium", "Only an equilibrium can be stable.", [], checked
        )


class Recurrent(Unstable):
    period: int  # 1 for an equilibrium

    def theorem(self, model: Model, claim: Claim) -> Theorem:
        system, values = self.system(model, claim)
        if isinstance(claim.within, str):
            raise Invalid("a distant solution leaves room for a region")
        require(1 <= self.period <= (1 if system.is_flow else MAX_PERIOD), "a bad period")
        # Each state of the cycle is in the domain and the region, and is not the point.
        bounds = (bound for x in system.point for bound in system.bounds(x))
        later, allowed = (
            list[e.Expr](system.point),
            e.all_of(e.compare(system.distance, ">"), *claim.within, *bounds),
        )
        for _ in range(self.period):
            require(is_true(model, claim, values, allowed), "a state is the point, or is outside the region")
            later, allowed = [e.Next(x, system.rule) for x in later], e.Next(allowed, system.rule)
        returns = e.all_of(*(e.compare(x, "==", y) for x, y in zip(system.point, later, strict=True)))
        require(
            is_true(model, claim, values, system.at_rest() if system.is_flow else returns),
            "the state moves on",
        )
        name, does = (
            ("A cycle", f"returns after {self.period} steps")
            if self.period > 1
            else ("A second equilibrium", "stays where it is")
        )
        statement = "A solution that repeats itself never reaches the point, and no V falls along it."
        return _refutation(
            name, statement, [], f"this state {does}" + (", within the region" if claim.within else "")
        )


class UnstableEigenvalue(Unstable):
    real: Fraction
    imaginary: Fraction

    def theorem(self, model: Model, claim: Claim) -> Theorem:
        system, values = self.system(model, claim)
        require(_state(system, values) == system.point, "the state is not at the point")
        with ctx.workprec(PRECISIONS[1]):
            # The determinant is the product of the distances to the eigenvalues, so one is within the margin.
            z, matrix = (
                acb(exact(self.real), exact(self.imaginary)),
                jacobian(system, point_of(model, values)),
            )
            margin = z.real if system.is_flow else abs(z) - 1
            is_near = margin > 0 and abs(matrix.charpoly()(z)) < margin ** matrix.nrows()
        require(is_near, "no eigenvalue is shown to be unstable")
        inner = [e.compare(x, b.op[0], b.right) for x in system.point for b in system.bounds(x)]
        smooth, there = e.all_of(system.smooth(*system.speeds()), *inner), system.placed(system.context)
        kind = "has a positive real part" if system.is_flow else "lies outside the unit circle"
        near = f"{float(self.real):.4g}" + (f" ± {abs(float(self.imaginary)):.4g}i" if self.imaginary else "")
        return _refutation(
            "Lyapunov's indirect method",
            f"A point inside the domain is not stable if an eigenvalue of the Jacobian there {kind}.",
            [Obligation("the dynamics are differentiable there", there, smooth)],
            f"an eigenvalue near {near} {kind}, by a rigorous enclosure",
        )


def jacobian(system: Dynamics, point: Point) -> acb_mat:
    moved = [(e.Rate if system.is_flow else e.Next)(x, system.rule) for x in system.point]
    return acb_mat([[point.value(e.Grad(new, x)) for x in system.point] for new in moved])


class Growing(Unstable):
    function: e.Expr
    radius: e.Expr  # squared

    def theorem(self, model: Model, claim: Claim) -> Theorem:
        (system, values), W = self.system(model, claim), self.function
        base, there = system.context, system.placed(system.context)
        require_closed(base, (), W)
        require_closed(base, system.states, self.radius)
        (s,) = fresh([e.REAL], {*model.symbols, *model.definitions, *base.taken()})
        ray = {x: system.point[x] + s * (end - system.point[x]) for x, end in _state(system, values).items()}
        along = system.placed(base.assume(e.compare(s, ">"), e.compare(s, "<", 1)), ray)
        near = base.assume(e.compare(system.distance, "<=", self.radius))
        tasks = [
            obligation("W is 0 at the point", there, e.compare(W, "=="), e.compare(self.radius, ">")),
            Obligation("W is continuous", near, system.continuous(W)),
            obligation("W is positive as near to the point as one likes", along, e.compare(W, ">")),
            obligation(
                "W does not fall", assuming(near, e.compare(W, ">")), e.compare(system.motion(W), ">=")
            ),
        ]
        statement = (
            "Let W be continuous, 0 at the point and positive somewhere in each neighbourhood. Near the "
            "point, let it not fall where it is positive. A solution from there leaves, or never arrives."
        )
        return _refutation("A conserved or growing function", statement, tasks, W=W)


class Trapped(Unstable):
    walls: tuple[e.Expr, ...]

    def theorem(self, model: Model, claim: Claim) -> Theorem:
        system, values = self.system(model, claim)
        require(not claim.within, "a distant solution leaves room for a region")
        base, trap = system.context, e.all_of(*(e.compare(wall, ">=") for wall in self.walls))
        require_closed(base, (), *self.walls)
        require(is_true(model, claim, values, trap), "the state is not in the set")
        tasks = [
            Obligation("the set is closed", base, system.continuous(*self.walls)),
            obligation("the point is outside the set", system.placed(base), e.negate(trap)),
        ]
        for wall in self.walls:
            if system.is_flow:
                edge = base.assume(trap, e.compare(wall, "=="))
                tasks.append(
                    obligation("the flow enters at this edge", edge, e.compare(system.motion(wall), ">"))
                )
            else:
                kept = e.compare(e.Next(wall, system.rule), ">=")
                tasks.append(obligation("a step stays on this side", base.assume(trap), kept))
        statement = "A solution that cannot leave a closed set never tends to a point outside that set."
        return _refutation("An invariant set", statement, tasks, "this state lies in the set", trap=trap)
