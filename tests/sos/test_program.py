"""The programs that other searches build on, against values known in closed form."""

import math

import pytest
from flint import fmpq, fmpq_mpoly_ctx

from derive.prove.sos import bases, gram, monomials, solver
from derive.prove.sos.exact import solve_exactly
from derive.prove.sos.program import Program
from derive.prove.sos.system import assemble

RING = fmpq_mpoly_ctx.get(("x", "y"), "lex")
x, y = RING.gens()


def lower_bound(program, polynomial, **constraints):
    bound = program.number()
    program.require_nonnegative(-bound + polynomial, **constraints)
    estimate = solver.solve(program, math.inf, maximise=bound)
    return float(estimate.value(bound).leading_coefficient())


@pytest.mark.parametrize(
    ("polynomial", "constraints", "least"),
    [
        (x**4 - 4 * x + y**2, {}, -3),
        (x + y, {"given": [1 - x**2 - y**2]}, -math.sqrt(2)),
        (x * y, {"equations": [x**2 + y**2 - 1]}, -0.5),
    ],
)
def test_an_objective_reaches_the_true_minimum(polynomial, constraints, least):
    assert lower_bound(Program(RING), polynomial, **constraints) == pytest.approx(least, abs=1e-5)


def test_large_matrices_reach_the_true_minimum():
    ring = fmpq_mpoly_ctx.get(("x", 7), "lex")
    variables = ring.gens()
    program = Program(ring)
    least = lower_bound(program, sum(v**4 - 4 * v for v in variables) + (variables[0] - variables[1]) ** 2)
    assert assemble(program, program.bases).prefers_schur
    assert least == pytest.approx(-21, abs=1e-4)


def lyapunov_program(damping):
    def rate(polynomial):
        return polynomial.derivative(0) * y + polynomial.derivative(1) * (-x - damping * y)

    program = Program(RING)
    candidate = program.polynomial([x**2, x * y, y**2])
    program.require_nonnegative(candidate - (x**2 + y**2))
    program.require_nonnegative(-candidate.map(rate) - (x**2 + y**2))
    return program, candidate, rate


def test_an_unknown_polynomial_comes_out_exact():
    program, candidate, rate = lyapunov_program(damping=1)
    found = solve_exactly(program, math.inf).value(candidate)
    for form in (found, -rate(found)):
        assert form[2, 0] > 0 and 4 * form[2, 0] * form[0, 2] > form[1, 1] ** 2


def test_an_unstable_system_has_no_solution():
    program, _, _ = lyapunov_program(damping=-1)
    assert solve_exactly(program, math.inf) is None
    assert solver.solve(program, math.inf) is None


def test_a_basis_shrinks_to_the_newton_polytope():
    program = Program(RING)
    basis = [monomials.as_polynomial(m, RING) for m in bases.up_to([0, 1], 3)]
    program.require_zero(program.squares(basis) - (x**4 * y**2 + x**2 * y**4 - 3 * x**2 * y**2 + 1))
    (kept,) = assemble(program, program.bases).bases
    assert [monomials.unpack(member, RING) for member in kept] == [1, x * y, x**2 * y, x * y**2]


@pytest.mark.parametrize(("corner", "semidefinite"), [(fmpq(4), True), (4 - fmpq(1, 10**30), False)])
def test_semidefiniteness_is_decided_exactly(corner, semidefinite):
    matrix = {1: {1: fmpq(1), 2: fmpq(2)}, 2: {1: fmpq(2), 2: corner}}
    assert (gram.factorise(matrix) is not None) == semidefinite
