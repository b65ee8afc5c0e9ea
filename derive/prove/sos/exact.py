"""Exact rational solutions of a program: solve, reduce to a face while that is needed, and round."""

from numpy.linalg import LinAlgError

from derive.prove.sos.faces import smaller_bases
from derive.prove.sos.monomials import Sparse
from derive.prove.sos.program import Program
from derive.prove.sos.refinement import refined
from derive.prove.sos.rounding import Solution, rounded
from derive.prove.sos.solver import Estimate, solve_system
from derive.prove.sos.system import System, assemble, triangle


def solve_exactly(
    program: Program, deadline: float, system: System | None = None, max_solves: int = 16
) -> Solution | None:
    """A solution of the greatest rank found. `system` is the assembled program, if the caller has it."""
    solves = 0

    def descend(system: System) -> Solution | None:
        nonlocal solves
        solves += any(system.bases)
        estimate = solve_system(system, deadline)
        if estimate is None or estimate.margin < -1e-6:
            return None
        if solution := settle(estimate):
            return solution
        sharper = refined(estimate, deadline) if solves < max_solves else None
        return settle(sharper) if sharper else None

    def settle(estimate: Estimate) -> Solution | None:
        if estimate.margin > estimate.noise and (solution := rounded(estimate, deadline)):
            return solution
        for bases in smaller_bases(estimate, deadline) if solves < max_solves else ():
            if solution := descend(assemble(program, bases)):
                return solution
            if solves >= max_solves:
                break
        return None

    try:
        return descend(system or assemble(program, program.bases))
    except LinAlgError:
        return None


def thinner_bases(system: System, keep: set[int], deadline: float) -> list[list[Sparse]]:
    """The basis members that a solution of least trace uses, and the first of each block in `keep`."""
    gains = {
        label: -1.0 - 0.1 * i - 0.01 * block
        for block, (basis, offset) in enumerate(zip(system.bases, system.offsets, strict=False))
        for label, (i, j) in enumerate(triangle(len(basis)), offset)
        if i == j
    }
    estimate = solve_system(system, deadline, gains)
    if estimate is None:
        return system.bases
    return [
        [member for i, member in enumerate(basis) if matrix[i, i] > 1e-6 or (i == 0 and block in keep)]
        for block, (basis, matrix) in enumerate(zip(system.bases, estimate.matrices(), strict=True))
    ]
