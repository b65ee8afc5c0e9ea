import numpy as np
import pytest
from flint import fmpq

from derive.model.functions import FUNCTIONS
from derive.prove.budget import Budget
from derive.prove.refute.descent import Function
from derive.prove.refute.exact import Reading
from derive.prove.refute.layout import Plan
from derive.prove.refute.problem import Problem
from tests.models import claim_of, model_with


@pytest.mark.parametrize("name", FUNCTIONS)
def test_floats_and_gradients_agree_with_exact_values(name):
    call = (name, f"{name}(x*y)", f"{name}(x*y, y)")[FUNCTIONS[name].arity]
    model = model_with({"x": "real", "y": "real"})
    problem = Problem(
        model, claim_of(model, f"x*{call} + y^3/sqrt(1 + x^2) > 0"), Plan({}), True, Budget.of(60)
    )
    program = problem.tape.program(*problem.sides(problem.branches[-1], "<="))
    point, step = [fmpq(3, 5), fmpq(7, 4)], fmpq(1, 10**6)

    def exact(x, y):
        return float(Reading(program, [x, y])[program[-1][0]])

    x, y = point
    slopes = [(exact(x + dx, y + dy) - exact(x - dx, y - dy)) / 2e-6 for dx, dy in ((step, 0), (0, step))]
    value, gradient = Function(program).with_gradient(np.array([[0.6], [1.75]]))
    assert value[0] == pytest.approx(exact(x, y))
    assert gradient[:, 0] == pytest.approx(slopes, rel=1e-5)
