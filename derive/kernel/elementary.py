"""Theorems about the elementary functions, as rows of the table of lemmas: reason, premise, conclusion.

A product of two differences that is not negative says that a value lies between two others.
"""

_TRUE = "true"
_EITHER_SIGN = "the bound holds for either sign"
_BOTH_SIGNS = "a bound on the absolute value holds for either sign"
_HALF_TURN = "sin has the sign of its angle within a half turn"


def _between(value: str, one_end: str, other_end: str, op: str = ">=") -> str:
    return f"({value} - ({one_end}))*({other_end} - ({value})) {op} 0"


def _sector(f: str, name: str, value: str, line: str) -> dict[str, tuple[str, str, str]]:
    """For a value that has the sign of u and lies below a line through 0."""
    reason = f"{f} lies between its tangent at 0 and the horizontal"
    signed = "{} < {} and {} > 0".format
    return {
        f"{name}-sector": (reason, _TRUE, f"{_between(value, '0', line)} and u*{value} <= u*{line}"),
        f"{name}-strict-sector": (
            reason,
            "u != 0",
            f"{_between(value, '0', line, '>')} and {signed(f'u*{value}', f'u*{line}', f'u*{value}')}",
        ),
    }


def _slope(f: str, line: str, most: str) -> dict[str, tuple[str, str, str]]:
    reason, rise = f"the slope of {f} lies between 0 and {most}", f"({f}(a) - {f}(b))"
    return {
        f"{f}-slope": (reason, _TRUE, f"{rise}*({line} - {rise}) >= 0"),
        f"{f}-strict-slope": (reason, "a != b", f"{rise}*({line} - {rise}) > 0"),
    }


def _tangents(name: str, reason: str, domain: str, point: str, gap: str) -> dict[str, tuple[str, str, str]]:
    """A graph stays on one side of a tangent, and touches it at one point only. `gap` has a hole for `>`."""
    apart = point if domain == _TRUE else f"{domain} and {point}"
    return {
        name: (reason, domain, gap.format("=")),
        name.replace("-", "-strict-", 1): (reason, apart, gap.format("")),
    }


def _increasing(f: str, domain: str = _TRUE) -> dict[str, tuple[str, str, str]]:
    return _tangents(
        f"{f}-increasing", f"{f} is increasing", domain, "a != b", f"(a - b)*({f}(a) - {f}(b)) >{{}} 0"
    )


ELEMENTARY: dict[str, tuple[str, str, str]] = {
    **_tangents("exp-tangent", "exp lies above its tangent at 0", _TRUE, "u != 0", "exp(u) >{} 1 + u"),
    **_tangents(
        "exp-convex", "exp lies above its tangents", _TRUE, "a != b", "exp(a) >{} exp(b)*(1 + a - b)"
    ),
    **_increasing("exp"),
    "exp-order": ("exp is increasing", "exp(u) > 1", "u > 0"),
    "exp-weak-order": ("exp is increasing", "exp(u) >= 1", "u >= 0"),
    "exp-at-most-one": ("the exponent is not positive", "u <= 0", "exp(u) <= 1"),
    "exp-sign": ("exp is increasing", _TRUE, "u*(exp(u) - 1) >= 0"),
    "exp-taylor": ("Taylor's bound on exp", _TRUE, "exp(u) >= 1 + u + u^2/2 + u^3/6"),
    "exp-growth": ("Taylor's bound on exp", "u >= 0", "exp(u) >= 1 + u + u^2/2"),
    **_tangents("log-tangent", "log lies below its tangent at 1", "u > 0", "u != 1", "log(u) <{} u - 1"),
    **_tangents("log-reciprocal", "log(1/u) is at most 1/u - 1", "u > 0", "u != 1", "u*log(u) >{} u - 1"),
    **_tangents(
        "log-concave",
        "log lies below its tangents",
        "a > 0 and b > 0",
        "a != b",
        "b*(log(a) - log(b)) <{} a - b",
    ),
    **_increasing("log", "a > 0 and b > 0"),
    "log-order": ("log is increasing", "a > 0 and b > 0 and log(a) > log(b)", "a > b"),
    "log-weak-order": ("log is increasing", "a > 0 and b > 0 and log(a) >= log(b)", "a >= b"),
    **_sector("tanh", "tanh", "tanh(u)", "u"),
    **_slope("tanh", "a - b", "1"),
    "tanh-chord": (
        "tanh lies between a chord and its tangent at 0",
        "a > 0 and c*a <= tanh(a) and u^2 <= a^2",
        _between("tanh(u)", "c*u", "u"),
    ),
    "tanh-taylor": ("Taylor's bound on tanh", _TRUE, _between("tanh(u)", "u - u^3/3", "u")),
    "tanh-inverse": ("Taylor's bound on the inverse of tanh", _TRUE, "u*tanh(u) >= tanh(u)^2 + tanh(u)^4/3"),
    "tanh-saturation": ("sinh(u)^2 is at least u^2", _TRUE, "(1 + u^2)*tanh(u)^2 >= u^2"),
    **_sector("the sigmoid", "sigmoid", "(sigmoid(u) - 1/2)", "u/4"),
    **_slope("sigmoid", "(a - b)/4", "1/4"),
    "sigmoid-sign": ("the sigmoid is increasing", _TRUE, "u*(sigmoid(u) - 1/2) >= 0"),
    "sigmoid-chord": (
        "the sigmoid lies between a chord and its tangent at 0",
        "a > 0 and c*a <= sigmoid(a) - 1/2 and u^2 <= a^2",
        _between("sigmoid(u) - 1/2", "c*u", "u/4"),
    ),
    **_sector("atan", "atan", "atan(u)", "u"),
    **_slope("atan", "a - b", "1"),
    "atan-chord": (
        "atan lies between a chord and its tangent at 0",
        "a > 0 and c*a <= atan(a) and u^2 <= a^2",
        _between("atan(u)", "c*u", "u"),
    ),
    "atan-taylor": ("Taylor's bound on atan", _TRUE, _between("atan(u)", "u - u^3/3", "u")),
    "atan-range": ("the range of atan", _TRUE, "atan(u) < pi/2 and atan(u) > -pi/2"),
    "atan-far": (
        "Taylor's bound on the complementary angle",
        "u > 0",
        "atan(u) > pi/2 - 1/u and atan(u) < pi/2 - 1/u + 1/(3*u^3)",
    ),
    "atan-reciprocal": ("complementary angles", "u > 0", "atan(u) + atan(1/u) == pi/2"),
    "softplus-zero": ("the value of softplus at 0", _TRUE, "softplus(0) == log(2)"),
    "softplus-above": ("softplus lies above its asymptote", _TRUE, "softplus(u) > u"),
    **_tangents(
        "softplus-tangent",
        "softplus lies above its tangent at 0",
        _TRUE,
        "u != 0",
        "softplus(u) >{} log(2) + u/2",
    ),
    **_tangents(
        "softplus-convex",
        "softplus lies above its tangents",
        _TRUE,
        "a != b",
        "softplus(a) >{} softplus(b) + sigmoid(b)*(a - b)",
    ),
    "softplus-tails": (
        "log(1 + t) is at most t",
        _TRUE,
        "softplus(u) < exp(u) and softplus(u) < u + exp(-u)",
    ),
    **_slope("softplus", "a - b", "1"),
    "logit": ("the logit undoes the sigmoid", _TRUE, "log(sigmoid(u)) - log(1 - sigmoid(u)) == u"),
    "artanh": ("this is the inverse of tanh", _TRUE, "log(1 + tanh(u)) - log(1 - tanh(u)) == 2*u"),
    "pythagoras": ("Pythagoras", _TRUE, "sin(u)^2 + cos(u)^2 == 1"),
    **_tangents(
        "sin-sector", "|sin(u)| is at most |u|", _TRUE, "u != 0", "sin(u)^2 <{0} u^2 and u*sin(u) <{0} u^2"
    ),
    **_tangents(
        "sin-slope", "the slope of sin is at most 1", _TRUE, "a != b", "(sin(a) - sin(b))^2 <{} (a - b)^2"
    ),
    **_tangents(
        "cos-slope", "the slope of cos is at most 1", _TRUE, "a != b", "(cos(a) - cos(b))^2 <{} (a - b)^2"
    ),
    "sin-chord": (
        "sin lies between a chord and its tangent at 0",
        "a > 0 and a <= 4 and c*a <= sin(a) and u^2 <= a^2",
        _between("sin(u)", "c*u", "u"),
    ),
    "sin-lowest-chord": ("sin(u)/u lies between -2/9 and 1", _TRUE, _between("sin(u)", "-2*u/9", "u")),
    **_tangents("sin-sign", _HALF_TURN, "u > -pi and u < pi", "u != 0", "u*sin(u) >{} 0"),
    **_tangents("sin-sign-squared", _HALF_TURN, "u^2 < pi^2", "u != 0", "u*sin(u) >{} 0"),
    "sin-positive": ("sin is positive between 0 and pi", "u > 0 and u < pi", "sin(u) > 0"),
    "sin-nonnegative": ("sin is not negative between 0 and pi", "u >= 0 and u <= pi", "sin(u) >= 0"),
    "sin-taylor": ("Taylor's bound on sin", _TRUE, _between("sin(u)", "u - u^3/6", "u")),
    **_tangents("cos-parabola", "Taylor's bound on cos", _TRUE, "u != 0", "cos(u) >{} 1 - u^2/2"),
    "cos-taylor": ("Taylor's bound on cos", _TRUE, "cos(u) <= 1 - u^2/2 + u^4/24"),
    "cos-below-one": ("cos is 1 only at whole turns", "u != 0 and u > -2*pi and u < 2*pi", "cos(u) < 1"),
    "cos-below-one-squared": ("cos is 1 only at whole turns", "u != 0 and u^2 < 4*pi^2", "cos(u) < 1"),
    "cos-positive": ("cos is positive within a quarter turn", "u > -pi/2 and u < pi/2", "cos(u) > 0"),
    "cos-nonnegative": (
        "cos is not negative within a quarter turn",
        "u >= -pi/2 and u <= pi/2",
        "cos(u) >= 0",
    ),
    **_tangents(
        "tan-sector", "tan lies beyond its tangent at 0", "4*u^2 < pi^2", "u != 0", "u*tan(u) >{} u^2"
    ),
    "hyperbola": ("cosh and sinh lie on a hyperbola", _TRUE, "cosh(u)^2 - sinh(u)^2 == 1"),
    **_tangents("sinh-sector", "sinh lies beyond its tangent at 0", _TRUE, "u != 0", "u*sinh(u) >{} u^2"),
    **_increasing("sinh"),
    **_tangents("cosh-parabola", "Taylor's bound on cosh", _TRUE, "u != 0", "cosh(u) >{} 1 + u^2/2"),
    "abs-bounds": ("a number lies within its absolute value", _TRUE, "abs(u) >= u and abs(u) >= -u"),
    "abs-at-most": (_BOTH_SIGNS, "abs(u) <= c", "u <= c and -u <= c"),
    "abs-below": (_BOTH_SIGNS, "abs(u) < c", "u < c and -u < c"),
    "abs-within": (_EITHER_SIGN, "u <= c and -u <= c", "abs(u) <= c"),
    "abs-strictly-within": (_EITHER_SIGN, "u < c and -u < c", "abs(u) < c"),
    "abs-product": (_BOTH_SIGNS, "abs(u) <= c", "a*u <= abs(a)*c and -a*u <= abs(a)*c"),
    "abs-cross-term": (
        "twice a product is at most the sum of the squares",
        _TRUE,
        "2*c*a*b <= abs(c)*(a^2 + b^2) and -2*c*a*b <= abs(c)*(a^2 + b^2)",
    ),
    "sign-abs": ("the sign times a number is its absolute value", _TRUE, "u*sign(u) == abs(u)"),
    "relu-bounds": ("relu is 0 or its argument", _TRUE, "relu(u) >= u and relu(u)*(relu(u) - u) == 0"),
    "max-bounds": (
        "the larger of two numbers",
        _TRUE,
        "max(a, b) >= a and max(a, b) >= b and (max(a, b) - a)*(max(a, b) - b) == 0",
    ),
    "min-bounds": (
        "the smaller of two numbers",
        _TRUE,
        "min(a, b) <= a and min(a, b) <= b and (min(a, b) - a)*(min(a, b) - b) == 0",
    ),
    "square-order": ("squaring keeps the order", "a >= 0 and a^2 > b^2", "a > b"),
    "square-weak-order": ("squaring keeps the order", "a >= 0 and a^2 >= b^2", "a >= b"),
    "root-square": ("the square of a root", "u >= 0", "sqrt(u)^2 == u"),
    "power-nonnegative": ("a power of a number that is not negative", "a >= 0", "a^b >= 0"),
}
