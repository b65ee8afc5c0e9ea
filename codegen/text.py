"""Python expressions as text: precedence, literals, and the arithmetic that both back ends write alike."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from decimal import Decimal
from enum import IntEnum
from fractions import Fraction

from codegen import ir
from codegen.ir import Node

LARGEST_EXACT = 2**53
MIRRORED = {"<": ">", "<=": ">=", ">": "<", ">=": "<=", "==": "==", "!=": "!="}


class Level(IntEnum):
    CHOICE = 0
    OR = 1
    AND = 2
    NOT = 3
    RELATION = 4
    BITS = 5
    SUM = 6
    PRODUCT = 7
    UNARY = 8
    POWER = 9
    ATOM = 10


@dataclass(frozen=True)
class Code:
    """An expression. A `weak` one may be a plain Python number; a `view` may share memory with an input."""

    text: str
    level: Level = Level.ATOM
    weak: bool = False
    view: bool = False

    def __str__(self) -> str:
        return self.text

    def at(self, level: int) -> str:
        """The text, bracketed if it binds less tightly than `level`."""
        return self.text if self.level >= level else f"({self.text})"

    def then(self, suffix: str) -> Code:
        return replace(self, text=self.at(Level.ATOM) + suffix, level=Level.ATOM) if suffix else self


def call(function: str, *arguments: object) -> Code:
    return Code(f"{function}({', '.join(map(str, arguments))})")


def tuple_of(items: Iterable[object]) -> str:
    texts = list(map(str, items))
    return f"({', '.join(texts)}{',' * (len(texts) == 1)})"


def infix(left: Code, sign: str, right: Code, level: Level) -> Code:
    return Code(f"{left.at(level)} {sign} {right.at(level + 1)}", level, left.weak and right.weak)


def literal(value: Fraction) -> Code:
    if value < 0:
        positive = literal(-value)
        return Code(f"-{positive}", min(positive.level, Level.UNARY), weak=True)
    if value.denominator == 1 and value < LARGEST_EXACT:
        return Code(str(value), weak=True)
    if value >= 2**1024 - 2**970:
        return Code("1e999", weak=True)
    if Fraction(Decimal(repr(float(value)))) == value or max(value.numerator, value.denominator) > 10**6:
        return Code(repr(float(value)), weak=True)
    return Code(f"{value.numerator} / {value.denominator}", Level.PRODUCT, weak=True)


def negated(code: Code) -> Code:
    if code.level == Level.PRODUCT and not code.text.startswith("-"):
        return Code(f"-{code}", Level.PRODUCT, code.weak)
    return Code(f"-{code.at(Level.POWER)}", Level.UNARY, code.weak)


def total(node: Node, operand: Callable[[Node], Code]) -> Code:
    result = operand(node.args[0])
    for term in node.args[1:]:
        minus, term = ir.unsigned(term)
        result = infix(result, "-" if minus else "+", operand(term), Level.SUM)
    return result


def product(parts: list[Node], operand: Callable[[Node], Code], strong: Callable[[Code], Code]) -> Code:
    """Left to right, with divisions as written. `strong` keeps a Python number from raising on zero."""
    minus, node = ir.unsigned(Node("mul", tuple(parts)) if parts[1:] else parts[0])
    parts = list(node.args) if node.op == "mul" else [node]
    first = next((place for place, part in enumerate(parts) if not ir.is_divisor(part)), None)
    result = literal(Fraction(1)) if first is None else operand(parts.pop(first))
    for part in parts:
        if not ir.is_divisor(part):
            result = infix(result, "*", operand(part), Level.PRODUCT)
            continue
        divisor = ir.power(part.args[0], -part.args[1].data)
        safe = divisor.op == "size" or (divisor.op == "number" and abs(divisor.data) > 1e-300)
        below = operand(divisor)
        result = infix(result, "/", strong(below) if result.weak and not safe else below, Level.PRODUCT)
    return negated(result) if minus else result


def relation(node: Node, operand: Callable[[Node], Code]) -> Code:
    (left, right), op = node.args, node.op
    if not (left.names or left.free) and (right.names or right.free):
        left, right, op = right, left, MIRRORED[op]
    return Code(f"{operand(left).at(Level.BITS)} {op} {operand(right).at(Level.BITS)}", Level.RELATION)


def logic(node: Node, operand: Callable[[Node], Code]) -> Code:
    """`and`, `or` and `not` of single truth values."""
    if node.op == "not":
        return Code(f"not {operand(node.args[0]).at(Level.BITS)}", Level.NOT)
    left, right = (operand(arg).at(Level.NOT) for arg in node.args)
    return Code(f"{left} {node.op} {right}", Level[node.op.upper()])


def choice(condition: Code, yes: Code, no: Code) -> Code:
    text = f"{yes.at(Level.OR)} if {condition.at(Level.OR)} else {no}"
    return Code(text, Level.CHOICE, yes.weak or no.weak, yes.view or no.view)


def indented(lines: Iterable[str]) -> list[str]:
    return [f"    {line}" if line else line for line in lines]


def block(head: str, lines: Iterable[str]) -> list[str]:
    return [f"{head}:", *indented(lines)]
