"""Formulas as one line of Unicode text."""

from derive.model.expr import Expr
from derive.model.model import Model
from derive.model.text import text


def formula(model: Model, expr: Expr) -> str:
    return text(expr)
