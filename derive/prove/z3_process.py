"""Run as a script, so that Z3 can be stopped and can crash alone: SMT-LIB text in, one JSON object out."""

import faulthandler
import json
import sys
from fractions import Fraction

import z3


def _value(number: z3.ExprRef) -> dict[str, object]:
    """An irrational number is given by a close fraction and its minimal polynomial, constant term first."""
    if z3.is_algebraic_value(number):
        return {
            "near": str(number.approx(40).as_fraction()),
            "root_of": [c.as_string() for c in number.poly()],
        }
    return {"near": str(Fraction(number.as_string()))}


def main() -> None:
    seconds = float(sys.argv[1])
    # Z3 can overrun its own limit, and the parent that would stop it may itself have been stopped.
    faulthandler.dump_traceback_later(seconds + 1, exit=True)
    solver = z3.Solver()
    solver.set("timeout", max(int(1000 * seconds), 1))
    solver.from_string(sys.stdin.read())
    answer, values = solver.check(), {}
    if answer == z3.sat:
        model = solver.model()
        values = {name.name(): _value(model[name]) for name in model if z3.is_arith(model[name])}
    json.dump({"answer": str(answer), "values": values}, sys.stdout)


if __name__ == "__main__":
    main()
