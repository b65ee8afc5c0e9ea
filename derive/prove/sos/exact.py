"""Exact rational solutions of a program: solve, reduce to a face while that is needed, and round."""

from derive.prove.sos.faces import smaller_bases
from derive.prove.sos.program import Program
from derive.prove.sos.rounding import Solution, rounded
from derive.prove.sos.solver import solve_system
from derive.prove.sos.system import System, assemble

_MAX_SOLVES = 12


def solve_exactly(program: Program, deadline: float, system: System | None = None) -> Solution | None:
    """A solution of the greatest rank found. `system` is the assembled program, if the caller has it."""
    solves = 0

    def descend(system: System) -> Solution | None:
        nonlocal solves
        solves += 1
        estimate = solve_system(system, deadline)
        if estimate is None or estimate.margin < -1e-6:
            return None
        if estimate.margin > 1e-10 and (solution := rounded(estimate, deadline)):
            return solution
        for bases in smaller_bases(estimate):
            if solves >= _MAX_SOLVES:
                break
            if solution := descend(assemble(program, bases)):
                return solution
        return None

    return descend(system or assemble(program, program.bases))
