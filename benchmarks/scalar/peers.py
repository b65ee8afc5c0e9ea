"""A scalar claim as SMT-LIB text, just as it is written, and the verdicts of Z3 and cvc5 on it."""

from derive.model import expr as e
from derive.model.functions import FUNCTIONS
from derive.model.model import Claim, Model

_VERDICTS = {"unsat": "proved", "sat": "refuted"}
_OPERATORS = {"==": "=", "!=": "distinct"}
_SHARED = {"exp": "exp", "sin": "sin", "cos": "cos", "tan": "tan"}
_Z3_FUNCTIONS = _SHARED | {"atan": "atan", "pi": "pi", "sqrt": "^ {} 0.5"}
_CVC5_FUNCTIONS = _SHARED | {"atan": "arctan", "pi": "real.pi", "sqrt": "sqrt {}"}


class Unsupported(Exception):
    """The solver has no way to state the claim."""


def is_algebraic(claim: Claim) -> bool:
    calls = (node for formula in claim.formulas for node in formula.walk() if isinstance(node, e.Call))
    return all(FUNCTIONS[call.function].pieces for call in calls)


def _written(node: e.Expr, functions: dict[str, str]) -> str:
    def applied(operator: str, *parts: e.Expr) -> str:
        return f"({operator} {' '.join(_written(part, functions) for part in parts)})"

    match node:
        case e.Num(value):
            size = f"(/ {abs(value.numerator)}.0 {value.denominator}.0)"
            return f"(- {size})" if value < 0 else size
        case e.Ref(name, ()):
            return f"|v_{name}|"
        case e.Add(terms):
            return applied("+", *terms)
        case e.Mul(factors):
            return applied("*", *factors)
        case e.Pow(base, e.Num(power)) if power < 0:
            return applied("/", e.ONE, e.power(base, -power))
        case e.Pow(base, e.Num(power)) if power.denominator == 1:
            return applied("*", e.ONE, *[base] * int(power))
        case e.Pow(base, e.HALF):
            return f"({functions['sqrt'].format(_written(base, functions))})"
        case e.Call(name, args) if name in functions:
            return applied(functions[name], *args) if args else functions[name]
        case e.Call(name, args) if rule := FUNCTIONS[name].expanded or FUNCTIONS[name].pieces:
            return _written(rule(*args), functions)
        case e.Where():
            return applied("ite", node.condition, node.then, node.otherwise)
        case e.Cmp(op, left, right):
            return applied(_OPERATORS.get(op, op), left, right)
        case e.And(parts):
            return applied("and", *parts) if parts else "true"
        case e.Or(parts):
            return applied("or", *parts) if parts else "false"
        case e.Not(body):
            return applied("not", body)
    raise Unsupported


def _script(model: Model, claim: Claim, functions: dict[str, str]) -> str:
    names = sorted(model.reach(*claim.formulas))
    domains = [condition for name in names for condition in model.symbols[name].conditions()]
    lines = [f"(declare-const |v_{name}| Real)" for name in names]
    return "\n".join(
        lines + [f"(assert {_written(f, functions)})" for f in (*domains, *claim.given, e.Not(claim.show))]
    )


def ask_z3(model: Model, claim: Claim, seconds: float) -> str:
    import z3

    solver = z3.Solver()
    solver.set("timeout", int(1000 * seconds))
    solver.from_string(_script(model, claim, _Z3_FUNCTIONS))
    return _VERDICTS.get(str(solver.check()), "unknown")


def ask_cvc5(model: Model, claim: Claim, seconds: float) -> str:
    import cvc5

    solver = cvc5.Solver(cvc5.TermManager())
    solver.setOption("tlimit-per", str(int(1000 * seconds)))
    parser = cvc5.InputParser(solver)
    logic = (
        "QF_NRA"
        if is_algebraic(claim) and "sqrt" not in _script(model, claim, _CVC5_FUNCTIONS)
        else "QF_NRAT"
    )
    text = f"(set-logic {logic})\n{_script(model, claim, _CVC5_FUNCTIONS)}"
    parser.setStringInput(cvc5.InputLanguage.SMT_LIB_2_6, text, claim.id)
    while not (command := parser.nextCommand()).isNull():
        command.invoke(solver, parser.getSymbolManager())
    return _VERDICTS.get(str(solver.checkSat()), "unknown")
