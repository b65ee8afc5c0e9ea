"""`within = "auto"`: the best of the short candidates, then a larger region for as long as there is time."""

from contextlib import suppress
from dataclasses import replace

from derive.model import expr as e
from derive.model.errors import TooLarge
from derive.prove.budget import Budget, OutOfTime
from derive.prove.stability import squares, templates
from derive.prove.stability.certify import Certifier
from derive.prove.stability.cloud import has_functions
from derive.prove.stability.levels import Reach
from derive.prove.verdict import Verdict

_UNLIMITED = "no limit to the region was found; a claim without `within` asks for global stability"


def widest(certifier: Certifier, functions: list[e.Expr], budget: Budget) -> Verdict | None:
    system, proved = certifier.system, list[tuple[float, Verdict]]()

    def attempt(reach: Reach, share: Budget, is_modest: bool = False) -> bool:
        with suppress(OutOfTime, TooLarge):
            if verdict := certifier.verdict(reach.function, share, is_modest):
                level = verdict.found["level"]
                volume = reach.volume_below(float(level.value)) if isinstance(level, e.Num) else reach.volume
                proved.append((volume, replace(verdict, notes=(_UNLIMITED,) * reach.is_unlimited)))
                return True
        return False

    reaches = (Reach(system, certifier.rays, function) for function in functions)
    ranked = sorted((r for r in reaches if r.volume), key=lambda r: -r.volume / (1 + len(r.poly.terms) / 20))
    quadratic = [r for r in ranked if r.poly.degree == 2 and all(isinstance(a, e.Ref) for a in r.poly.atoms)]
    is_algebraic = not any(map(has_functions, system.speeds))
    can_grow = (
        is_algebraic and quadratic and not (certifier.claim.lyapunov or system.is_sized or system.parameters)
    )
    if quadratic and not is_algebraic:
        attempt(quadratic[0], budget.share(0.3, 1), is_modest=True)
    share = budget.share(0.4 if can_grow else 1)
    first = next((reach for reach in ranked if attempt(reach, share.share(0.6, 1))), None)
    if can_grow and not (first and first.is_unlimited):
        with suppress(OutOfTime, TooLarge):
            for larger in reversed(_enlarged(quadratic[0], first or quadratic[0], budget.share(0.45))):
                if attempt(larger, budget.share(0.85)):
                    break
    return max(proved, key=lambda pair: pair[0])[1] if proved else None


def _enlarged(start: Reach, best: Reach, budget: Budget) -> list[Reach]:
    """Ever larger regions, by V of rising degree, each with as few digits as keep its size."""
    system, rays, found = start.system, start.rays, [best]
    for degree, part in ((2, 0.1), (4, 0.4), (6, 0.9)) if len(system.offsets) < 3 else ((2, 0.2), (4, 0.8)):
        if budget.left <= 0 or degree > templates.highest_degree(system):
            break
        space = squares.Polynomials(system, degree)
        if not space.is_usable or len(space.atoms) > len(system.offsets):
            break
        poly = system.algebra.normal(system.shifted(start.function))
        *shorter, longest = space.family.roundings(
            squares.enlarged(space, poly, start.level, rays, budget.share(part))
        )
        if (exact := Reach(system, rays, longest)).volume > start.volume:
            start, coarser = (
                exact,
                (Reach(system, rays, function) for function in shorter[len(shorter) // 3 :]),
            )
            if exact.volume > 1.02 * found[-1].volume:
                found.append(next((near for near in coarser if near.volume > 0.98 * exact.volume), exact))
    return found[1:]
