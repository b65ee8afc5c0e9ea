"""Lyapunov's theorem and LaSalle's, for flows and steps.

Let S be the set where V < level and no fence is positive; for a global claim, the whole domain. The
conditions keep each solution that starts in S inside a compact part of S. Its limit set carries a solution
along which V is constant, and only the point can. Solutions need not be unique for that.
"""

from collections.abc import Callable, Iterator

from derive.kernel.claims import Obligation, assuming, domain_claim, obligation
from derive.kernel.context import Context, Invalid, require
from derive.kernel.dynamics import Dynamics, summed
from derive.kernel.theorems import ByTheorem, Theorem, require_closed
from derive.model import expr as e
from derive.model.binding import closed, fresh
from derive.model.model import Claim, Model

# Each is at least 0, and tends to infinity with |u|.
GAUGES: dict[str, Callable[[e.Expr], e.Expr]] = {
    "square": lambda u: u**2,
    "abs": lambda u: e.call("abs", u),
    "log": lambda u: e.call("log", 1 + u**2),
    "log cosh": lambda u: e.call("log", e.call("cosh", u)),
}

POSITIVE = "V is positive elsewhere"
DECREASES = "V decreases"
NEVER_RISES = "V never increases"
STAYS_ZERO = "while V stays constant, this stays 0"
ONLY_THE_POINT = "no solution but the equilibrium keeps V constant"
REACHES_LEVEL = "V reaches the level on this edge of the enclosure"
BOUNDED = ("V is radially unbounded", "the level set is bounded")

_PREMISES = "Let the dynamics and V be continuous, and let V be 0 at an equilibrium and positive elsewhere. "
_DIRECT = "Let V decrease everywhere else. "
_LASALLE = "Let V never increase, and let no solution but the equilibrium keep V constant. "
_GLOBAL = "If V is radially unbounded, the equilibrium is globally asymptotically stable."
_LOCAL = (
    "If this holds on a region, the equilibrium is asymptotically stable. It attracts the part of V < level "
    "around it, if that part is bounded and lies in the region."
)


class Lyapunov(ByTheorem):
    function: e.Expr
    gauges: tuple[str, ...]  # for each entry of the state; their sum is at most slope*V + offset
    slope: e.Expr
    offset: e.Expr
    level: e.Expr | None
    fences: tuple[e.Expr, ...]  # where none is positive lies the part of V < level around the point
    vanishing: tuple[e.Expr, ...]  # for LaSalle: what must be 0, in turn, while V stays constant

    def theorem(self, model: Model, claim: Claim) -> Theorem:
        system, is_local = Dynamics(model, claim), self.level is not None
        require(
            is_local == bool(claim.within) and (is_local or not self.fences), "a level goes with `within`"
        )
        require(claim.lyapunov in (None, self.function), "V is not the one that the claim supplies")
        region = () if isinstance(claim.within, str) else claim.within
        samples = system.moving.difference(system.states)
        require_closed(system.context, samples, self.function, *self.fences, *region)
        require_closed(system.context, system.moving, self.slope, self.offset, self.level or e.ZERO)
        for name in sorted(samples):
            # Over a compact set of samples, V falls by a margin that no sequence of them can wear away.
            domain = model.symbols[name].domain
            is_compact = domain.values or {op for op, _ in domain.bounds} == {"<=", ">="}
            require(is_compact and not domain.definite, f"the sample `{name}` needs a closed, bounded domain")
            require(not self.vanishing, "LaSalle's principle does not apply to a step with samples")
        return Theorem(
            "LaSalle's invariance principle" if self.vanishing else "Lyapunov's theorem",
            _PREMISES + (_LASALLE if self.vanishing else _DIRECT) + (_LOCAL if is_local else _GLOBAL),
            list(self._obligations(system, region)),
            "proved",
            {"V": self.function} | ({"level": self.level} if is_local else {}),
        )

    def _obligations(self, system: Dynamics, region: tuple[e.Expr, ...]) -> Iterator[Obligation]:
        V, base, there = self.function, system.context, system.placed(system.context)
        fenced = assuming(base, *(e.compare(fence, "<=") for fence in self.fences))
        inside = fenced if self.level is None else assuming(fenced, e.compare(V, "<", self.level))
        signed = assuming(base, *region) if region else inside
        away = signed.assume(e.compare(system.distance, ">"))
        admitted = [e.compare(a, b.op, b.right) for x, a in system.point.items() for b in system.bounds(x)]
        if admitted:
            yield obligation("the point lies in the domain", base, *admitted)
        yield obligation("the point is an equilibrium", there, system.at_rest())
        yield Obligation("the dynamics are continuous", signed, system.continuous(*system.speeds()))
        yield Obligation("V is continuous", fenced, system.continuous(V))
        yield obligation("V is 0 at the point", there, e.compare(V, "=="))
        yield obligation(POSITIVE, away, e.compare(V, ">"))
        if self.vanishing:
            yield obligation(NEVER_RISES, away, e.compare(system.motion(V), "<="))
            yield from self._lasalle(system, away.assume(e.compare(system.motion(V), "==")))
        else:
            yield obligation(DECREASES, away, e.compare(system.motion(V), "<"))
        size = summed([gauge(system, x, name) for x, name in zip(system.point, self.gauges, strict=True)])
        yield obligation(
            BOUNDED[self.level is not None], inside, e.compare(size, "<=", self.slope * V + self.offset)
        )
        if self.level is not None:
            within = [e.compare(fence, "<") for fence in self.fences]
            yield obligation("the level set holds the point", there, e.compare(self.level, ">"), *within)
            if self.fences:
                yield Obligation("the enclosure is closed", base, system.continuous(*self.fences))
            for fence in self.fences:
                edge = fenced.assume(e.compare(fence, "=="))
                yield obligation(REACHES_LEVEL, edge, e.compare(V, ">=", self.level))
            if self.fences and not system.is_flow:
                kept = (e.compare(e.Next(fence, system.rule), "<=") for fence in self.fences)
                yield obligation("no step jumps out of the enclosure", inside, *kept)
            if region:
                yield obligation("the level set lies in the region", inside, *region)
        yield from _domain_kept(system, inside)

    def _lasalle(self, system: Dynamics, still: Context) -> Iterator[Obligation]:
        for expr in self.vanishing:
            still.well_formed(expr)
            zero, stays = closed(e.compare(expr, "==")), closed(e.compare(system.motion(expr), "=="))
            yield obligation(STAYS_ZERO, still, zero)
            if system.is_flow and (smooth := system.smooth(expr)) is not e.TRUE:
                yield Obligation(
                    "it is differentiable, so that its rate is 0 too", still.assume(zero), smooth
                )
            still = still.assume(zero, stays)
        yield Obligation(ONLY_THE_POINT, still, e.FALSE)


def gauge(system: Dynamics, entry: e.Ref, name: str) -> e.Expr:
    """Summed over the entries, these are bounded above only on compact parts of the domain."""
    gaps = [
        b.left - b.right if b.op == ">" else b.right - b.left for b in system.bounds(entry) if "=" not in b.op
    ]
    if gaps:
        return e.add(*(gap - e.call("log", gap) if name == "log" else gap + 1 / gap for gap in gaps))
    if name in GAUGES:
        return GAUGES[name](entry - system.point[entry])
    # On an axis of unknown size, a quadratic form with constant positive weights or a definite matrix.
    weights, (i,) = system.model.symbols[name], entry.subs
    if not isinstance(i, e.Var):
        raise Invalid("weights are for an axis of unknown size")
    require(
        name not in system.moving and set(weights.shape) == {i.axis}, "these are no weights for the state"
    )
    if weights.domain.definite:
        (j,) = fresh([i.axis], {i.name, *system.model.symbols})
        return e.Sum((j,), entry * e.Ref(name, (i, j)) * e.Ref(entry.name, (j,)))
    require((">", 0) in weights.domain.bounds and len(weights.shape) == 1, "a weight may not be positive")
    return e.Ref(name, (i,)) * entry**2


def _domain_kept(system: Dynamics, inside: Context) -> Iterator[Obligation]:
    """The gauges keep a flow off the open ends of its domain; at a closed end Nagumo's condition does."""
    label = "the state stays in its domain"
    if not system.is_flow:
        if domain := domain_claim(system.model, system.rule):
            yield obligation(label, inside, domain.show)
        return
    for entry in system.point:
        for bound in (bound for bound in system.bounds(entry) if "=" in bound.op):
            inward = e.all_of(system.smooth(*system.speeds()), e.compare(system.motion(entry), bound.op))
            yield Obligation(label, inside, closed(e.implies(e.compare(entry, "==", bound.right), inward)))
