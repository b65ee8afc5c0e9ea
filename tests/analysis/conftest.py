import json
import re

import mpmath
import pytest

from derive.kernel.claims import obligations
from derive.model import expr as e
from derive.model.load import model_from_text
from derive.model.model import Source

_NAMED = {
    "pi": lambda: +mpmath.pi,
    "log": lambda u: mpmath.log(u) if u > 0 else mpmath.mpf(0),
    "sigmoid": lambda u: 1 / (1 + mpmath.exp(-u)),
    "softplus": lambda u: mpmath.log1p(mpmath.exp(u)),
    "relu": lambda u: max(u, mpmath.mpf(0)),
    "abs": abs,
    "min": min,
    "max": max,
}


def _value(expr, point):
    """By mpmath, with 1/0, log(0) and sqrt(-1) read as 0."""
    if expr in point:
        return point[expr]
    parts = [_value(child, point) for child in expr.children]
    match expr:
        case e.Num(number):
            return mpmath.mpf(number.numerator) / number.denominator
        case e.Add():
            return mpmath.fsum(parts)
        case e.Mul():
            return mpmath.fprod(parts)
        case e.Pow():
            base, power = parts
            is_defined = base > 0 or (power == int(power) and (base != 0 or power >= 0))
            return base**power if is_defined else mpmath.mpf(0)
        case e.Call(name):
            return (_NAMED.get(name) or getattr(mpmath, name))(*parts)
        case e.Where():
            return parts[1] if parts[0] else parts[2]
        case e.Cmp(op):
            gap = parts[0] - parts[1]
            return (0 if abs(gap) < 1e-45 else mpmath.sign(gap)) in e.SIGNS[op]
    return all(parts) if isinstance(expr, e.And) else any(parts)


@pytest.fixture
def value():
    with mpmath.workdps(70):
        yield _value


@pytest.fixture(scope="session")
def stated():
    """A model, its claim and the claim's obligation, from `given; given |- show`."""

    def read(line):
        given, _, show = line.rpartition("|-")
        names = sorted(set(re.findall(r"\b[a-eh-rt-z]\b", line)))
        symbols = "".join(f'{name} = "real"\n' for name in names)
        givens = json.dumps([part for part in given.split(";") if part.strip()])
        text = f'[symbols]\nf = "function, increasing"\ng = "function"\n{symbols}'
        model = model_from_text(
            Source("m", f'{text}[[claim]]\nid = "c"\ngiven = {givens}\nshow = "{show}"'), "m"
        )
        return model, model.claims[0], obligations(model, model.claims[0])[0]

    return read
