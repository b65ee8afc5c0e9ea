"""Derived expressions, shortened for people to read."""

from derive.calculus.calculus import calculus_of
from derive.model.expr import Expr
from derive.model.model import Model


def simplified(model: Model, expr: Expr) -> Expr:
    """Equal to `expr` wherever that is defined, in the author's names."""
    calculus = calculus_of(model)
    return calculus.graph.explicit(calculus.lower(expr))
