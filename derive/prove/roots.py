"""Square roots, removed by squaring both sides."""

from derive.calculus.poly import NOTHING, Poly
from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.atoms import cleared
from derive.prove.doubt import seems_false
from derive.prove.polynomial import combine
from derive.prove.search import Search


def by_squaring(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    """Write the goal as a >= b, with a root on one side only, and show a >= 0 and a^2 >= b^2."""
    if not isinstance(goal, e.Cmp) or goal.op in ("==", "!="):
        return None
    form = cleared(context.algebra, goal)
    roots = [atom for atom in form.poly.atoms if isinstance(atom, e.Pow) and atom.exponent is e.HALF]
    rooted = Poly({m: c for m, c in form.poly.terms.items() if any(atom in roots for atom, _ in m)})
    above = Poly({m: c for m, c in rooted.terms.items() if c > 0})
    splits = [
        rooted,
        *([above] if above != rooted else []),
        *(rooted - rooted.by_power(r).get(0, NOTHING) for r in roots[:2]),
    ]
    for part in filter(None, dict.fromkeys(splits)):
        for larger in (part, form.poly - part):
            a, b = larger.expr, (larger - form.poly).expr
            squares, bound = e.compare(a**2, form.op, b**2), e.compare(a, form.op, b)
            premise = e.all_of(e.compare(a, ">="), squares)
            if premise in search.used or seems_false(context, premise, search.budget):
                continue
            if proof := search.deeper().using(premise).prove_within(0.5, context, premise):
                name = "square-weak-order" if form.op == ">=" else "square-order"
                fact = s.Fact(bound, s.Lemma(name, (("a", a), ("b", b)), proof))
                return combine(context, goal, search.at_effort(0).budget, [fact])
    return None
