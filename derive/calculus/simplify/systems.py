"""A matrix times the solution of its own system is the right side. The canonical form does not know that."""

from collections.abc import Iterator
from functools import partial

from derive.calculus.poly import UNITY, Poly
from derive.calculus.simplify.arrange import Arranger
from derive.calculus.simplify.fold import Folder
from derive.calculus.simplify.trees import are_equal, unfolding, worked_body
from derive.model import expr as e
from derive.model.binding import at, fresh, names_in


def _equations(folder: Folder, expr: e.Expr) -> Iterator[tuple[e.Expr, e.Expr, e.Solve]]:
    """Both sides of one row of each system, and of its product with each vector in sight."""
    model, nodes = folder.surface.model, list(expr.walk())
    solutions = [node for node in nodes if isinstance(node, e.Solve)]
    for solution in solutions:
        matrix, vector, axis = solution.matrix, solution.vector, solution.vector.vars[0].axis
        if folder.surface.deep.truth(e.Holds("invertible", matrix)) != UNITY:
            continue
        i, j = fresh([axis, axis], names_in(expr, matrix, vector))
        row = e.Array((i,), e.Sum((j,), at(matrix, (i, j)) * e.Solve(matrix, vector, j)))
        for index in (v for v in sorted(expr.free, key=lambda v: v.key) if v.axis == axis):
            yield at(row, [index]), at(vector, [index]), solution
        names = dict.fromkeys(
            n.name for n in nodes if isinstance(n, e.Ref) and model.shape_of(n.name) == (axis,)
        )
        for weight in (*(e.Ref(name, (i,)) for name in names), e.Solve(matrix, vector, i), e.ONE):
            yield e.Sum((i,), weight * row.body), e.Sum((i,), weight * at(vector, [i])), solution


def solved(folder: Folder, expr: e.Expr) -> tuple[e.Expr, e.Expr, e.Solve] | None:
    """`expr` with A·solve(A, b) in plain view, the same with b for it, and that solution. Raises TooLarge."""
    surface, options = folder.surface, list[tuple[int, Poly, Poly, e.Solve]]()
    poly = surface.normal(expr)
    for left, right, solution in _equations(folder, expr):
        defined = solution.matrix.names & surface.model.definitions.keys()
        named, opened = surface.normal(left), surface.normal(_opened(folder, left, defined))
        for lead in (monomial for monomial, _ in opened.ordered if named):
            shown = folder.divided(poly, named, opened, lead) if opened != named else poly
            short = folder.divided(shown, surface.normal(right), named, named.ordered[0][0])
            options.append((folder.weight(short), shown, short, solution))
    if not options or (best := min(options, key=lambda option: option[0]))[0] >= folder.weight(poly):
        return None
    before, after = map(Arranger(surface, expr).expanded, best[1:3])
    return (before, after, best[3]) if are_equal(surface.deep, expr, before) else None


def _opened(folder: Folder, expr: e.Expr, names: frozenset[str]) -> e.Expr:
    """With the matrix written out, but not inside the solution."""
    if isinstance(expr, e.Ref):
        return unfolding(expr, names, partial(worked_body, folder.calculus))
    return expr if isinstance(expr, e.Solve) else expr.map(lambda child: _opened(folder, child, names))
