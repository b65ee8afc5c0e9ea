"""Z3, on algebraic input only: a quick way to a counterexample, and the last resort for a proof."""

import json
import subprocess
import sys
from collections.abc import Iterator
from fractions import Fraction
from pathlib import Path
from typing import Any

from derive.kernel.claims import obligations
from derive.kernel.context import Context
from derive.kernel.steps import Oracle, Step
from derive.model import expr as e
from derive.model.model import Claim, Model
from derive.prove.budget import Budget
from derive.prove.smtlib import Script

# Z3 decides a problem at once or hardly ever, so the early attempt is only for short ones.
_QUICK_LENGTH = 2500
_NO_ANSWER: dict[str, Any] = {"answer": "unknown"}
_answers: dict[str, dict[str, Any]] = {}


def oracle(context: Context, goal: e.Expr, budget: Budget) -> Step | None:
    """The last resort, for any exposed goal: an Oracle step if Z3 finds that it follows."""
    proved = all(_ask(script.text, budget)["answer"] == "unsat" for script in _failures(context, goal))
    return Oracle("Z3") if proved else None


def smt_point(model: Model, claim: Claim, budget: Budget) -> dict[str, Any] | None:
    """Values that may refute a claim about scalars. The kernel checks them."""
    names = [
        name for name in model.symbols if name in model.reach(*claim.formulas) and name not in claim.fixed
    ]
    symbols = [model.symbols[name] for name in names]
    if claim.under or any(s.shape or s.is_unspecified or s.domain.index is not None for s in symbols):
        return None
    (task,) = obligations(model, claim)
    # A symbol that cancels from the claim still needs a value in its domain.
    entries = [e.Ref(name, ()) for name in names]
    for script in _failures(task.context, task.context.exposed(task.goal), entries):
        if not script.is_exact or (budget.effort < 2 and len(script.text) > _QUICK_LENGTH):
            continue
        if (reply := _ask(script.text, budget))["answer"] == "sat":
            found = (reply["values"].get(script.names[entry], {"near": "0"}) for entry in entries)
            return {**claim.fixed, **dict(zip(names, map(_exact, found), strict=True))}
    return None


def _failures(context: Context, goal: e.Expr, atoms: list[e.Ref] | None = None) -> Iterator[Script]:
    """For each part of a goal, the ways in which it is the first to fail."""
    for part in e.conjuncts(goal):
        if not context.holds(part):
            script = Script(context.algebra, [*context.facts, e.negate(part)])
            for atom in atoms or ():
                script.variable(atom)
            yield script
        context = context.assume(part)


def _ask(text: str, budget: Budget) -> dict[str, Any]:
    """A solver that crashes or overruns has given no answer."""
    if text in _answers:
        return _answers[text]
    budget.check()
    budget.note("Z3")
    seconds = budget.left
    command = [sys.executable, "-P", str(Path(__file__).with_name("z3_process.py")), str(seconds)]
    try:
        reply = json.loads(
            subprocess.run(command, input=text, capture_output=True, text=True, timeout=seconds).stdout
        )
    except subprocess.TimeoutExpired, OSError, ValueError:
        return _NO_ANSWER
    if reply["answer"] != "unknown":
        if len(_answers) > 100:
            _answers.clear()
        _answers[text] = reply
    return reply


def _exact(value: dict[str, Any]) -> e.Expr:
    """A root of a quadratic or of x^k - c in closed form; any other irrational number by a close fraction."""
    near = Fraction(value["near"])
    match [Fraction(coefficient) for coefficient in value.get("root_of", ())]:
        case [c, b, a]:
            middle = -b / (2 * a)
            return e.add(middle, e.mul(1 if near > middle else -1, e.power(middle**2 - c / a, e.HALF)))
        case [c, *between, a] if between and not any(between):
            return e.mul(1 if near > 0 else -1, e.power(abs(c / a), Fraction(1, len(between) + 1)))
    return e.lift(near)
