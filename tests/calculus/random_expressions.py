"""Random expressions that are often undefined, and points full of zeros and ties."""

import random

from flint import arb, fmpq

from derive.evaluate.point import Point
from derive.model import expr as e
from derive.model.binding import rewrite
from derive.model.load import model_from_text
from derive.model.model import Source
from derive.model.values import ARGUMENT

SYMBOLS = {
    "a": ("", "real"),
    "b": ("", "real"),
    "c": ("", "> 0"),
    "g": ("", "(0, 1]"),
    "x": ("n", "real"),
    "y": ("n", "real"),
    "p": ("n", "> 0"),
    "s": ("n", "{-1, 1}"),
    "v": ("m", "{0, 1, 2}"),
    "t": ("2", "integer"),
    "A": ("nm", "real"),
    "B": ("nn", "real"),
    "W": ("nn", "symmetric, zero diagonal"),
}
POOLS = {
    "> 0": [1, 2, 4, (1, 2)],
    "(0, 1]": [1, (1, 4)],
    "{-1, 1}": [-1, 1],
    "{0, 1, 2}": [0, 1, 2],
    "integer": [0, 1, -2],
}
ANY = [0, 0, 1, 1, -1, 2, -2, 4, (1, 2), (-3, 2)]
POSITIONS = {"n": ["k", "l", "1"], "m": ["q"], "2": ["1", "2"]}
FORMS = [
    *["({} + {})", "({} - {})", "{}*{}", "({0}*{0})", "({0} - {1})*({1} - {0})"] * 3,
    *[
        "({}/{})",
        "({0}/{0})",
        "({0}*{1}/{0})",
        "({})^2",
        "({})^3",
        "({})^-2",
        "(-{})",
        "(2*{}/3)",
        "(1/(1 + ({})^2))",
    ],
    *[
        "sqrt({})",
        "sqrt({})^2",
        "sqrt(({})^2)",
        "sqrt({}*{})",
        "({})^(3/2)",
        "({})^(-1/2)",
        "(4*{})^(1/3)",
        "c^({})",
    ],
    *[
        "log({})",
        "log({}*{})",
        "log(exp({}))",
        "exp(log({}))",
        "log(c/{})",
        "exp({}/2)^2",
        "exp(tanh({}))",
        "exp(-2*{})",
    ],
    *[
        "sin({})",
        "cos({} + {})",
        "sin(2*{} + pi/2)",
        "(sin(7*pi/6) + cos(3*pi/4)*{} - cos(pi/6) + sin(5*pi/3)*atan(1))",
        "tan({})",
        "atan({})",
        "tanh({})",
        "sinh(sin({}))",
        "cosh(sin({}))",
    ],
    *["sigmoid({})", "softplus({})", "log(sigmoid({}))", "f({})", "f'({})", "u({})", "u'({})"],
    *[
        "abs({})",
        "abs({})^2",
        "sign({})",
        "relu({})",
        "relu({})^2",
        "({0}*abs({0}))",
        "min({}, {})",
        "max({}, {})",
    ],
]


class Writer:
    def __init__(self, seed):
        self.random = random.Random(seed)
        self.shapes = {name: shape for name, (shape, _) in SYMBOLS.items()}
        self.operators = False

    def entry(self, name, indices):
        choose = self.random.choice
        subs = [
            choose([i for i, a in indices.items() if a == axis] * 6 + POSITIONS[axis])
            for axis in self.shapes[name]
        ]
        return f"{name}[{','.join(subs)}]" if subs else name

    def condition(self, indices, depth):
        choose = self.random.choice
        if self.random.random() < 0.2:
            return choose(["({} and {})", "({} or not {})"]).format(
                *(self.condition(indices, 0) for _ in "ab")
            )
        if self.random.random() < 0.3:
            other = choose([*indices, "k", "l", "q", "1", "2"])
            return f"{choose([*indices, 'k'])} {choose(['==', '==', '!=', '<'])} {other}"
        return f"{self.value(indices, depth)} {choose(list(e.SIGNS))} {choose(['0', '1', self.value(indices, 0)])}"

    def value(self, indices, depth):
        choose, chance = self.random.choice, self.random.random()
        if depth <= 0:
            if chance < 0.15:
                return choose(["0", "1", "2", "0.5", "n", "k", "J", *indices])
            weights = [
                1 + 4 * sum(axis in indices.values() for axis in shape) for shape in self.shapes.values()
            ]
            return self.entry(self.random.choices(list(self.shapes), weights)[0], indices)
        if chance < 0.25 and len(indices) < 3:
            # Few names, so that an index often hides another or meets one from a definition.
            index, axis = choose("ijk"), choose("nnnm2")
            if index != "k" or axis == "n":
                return (
                    f"sum({self.value({**indices, index: axis}, depth - (chance < 0.15))}, {index} in {axis})"
                )
        if chance < 0.35:
            otherwise = choose(["0", self.value(indices, 0)])
            return (
                f"where({self.condition(indices, depth - 2)}, {self.value(indices, depth - 1)}, {otherwise})"
            )
        if chance < 0.5 and self.operators:
            by = self.entry(choose(list(self.shapes)), indices)
            forms = [
                f"grad({{}}, {by})",
                f"grad({{}}, {by})",
                "next({}, go)",
                "change({}, go)",
                "rate({}, run)",
            ]
            return choose(forms).format(self.value(indices, depth - 1))
        return choose(FORMS).format(*(self.value(indices, self.random.randrange(depth)) for _ in "ab"))

    def model(self):
        lines = [
            "[symbols]",
            'k = "index n"',
            'l = "index n"',
            'q = "index m"',
            'f = "function"',
            'J = "function of x a"',
        ]
        lines += [
            f'"{name}{list(shape) or ""}" = "{words}"'.replace("'", "")
            for name, (shape, words) in SYMBOLS.items()
        ]
        lines += ["[define]", '"u(z)" = "b*tanh(z) + z^2"']
        for number in range(3):
            indices = dict(zip("ij", self.random.choice(["", "n", "n", "nm", "nn"]), strict=False))
            head = ", ".join(f"{index} in {axis}" for index, axis in indices.items())
            lines.append(f'"D{number}{f"[{head}]" * bool(head)}" = "{self.value(indices, 2)}"')
            self.shapes[f"D{number}"] = "".join(indices.values())
        for table in ("step.go", "flow.run"):
            lines.append(f"[{table}]")
            for target, indices in self.random.sample(TARGETS, 2):
                lines.append(f'"{target}" = "{self.value(indices, 1)}"')
        return model_from_text(Source("random", "\n".join(lines)), "random")

    def point(self, model):
        choose = self.random.choice
        blank = Point(model, {"n": choose([1, 2, 3]), "m": choose([1, 2])}, {})
        values = {
            name: {(): fmpq(self.random.randint(1, blank.sizes[axis]))}
            for name, axis in zip("klq", "nnm", strict=True)
        }
        for name, (_, words) in SYMBOLS.items():
            drawn = {p: choose(POOLS.get(words, ANY)) for p in blank.positions(model.shape_of(name))}
            values[name] = {p: fmpq(*x) if isinstance(x, tuple) else fmpq(x) for p, x in drawn.items()}
        values["W"] = {(i, j): values["W"][min(i, j), max(i, j)] * int(i != j) for i, j in values["W"]}
        i = e.Var("i", "n")
        field = e.Sum((i,), i * e.Ref("x", (i,)) + e.Ref("a", ())) ** 3
        return Point(model, blank.sizes, values, {"f": ARGUMENT**3 - ARGUMENT / 2, "J": field})


TARGETS = [
    ("a", {}),
    ("x[i]", {"i": "n"}),
    ("y[k]", {}),
    ("B[k,j]", {"j": "n"}),
    ("A[i,1]", {"i": "n"}),
    ("W[i,i]", {"i": "n"}),
]


def totalised(expr):
    """As the canonical form reads it: 0 wherever an operation has no value."""

    def rule(node):
        match node:
            case e.Pow(base, e.Num(k)) if k < 0 or k.denominator > 1:
                return e.Where(e.compare(base, "!=" if k.denominator == 1 else ">"), node, e.ZERO)
            case e.Call("log", (u,)):
                return e.Where(e.compare(u, ">"), node, e.ZERO)
        return node

    return rewrite(expr, rule)


def agree(a, b):
    return a == b if isinstance(a, bool) else arb(a - b).contains(0)
