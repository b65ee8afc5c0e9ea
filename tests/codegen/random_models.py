"""Seeded random models, as text, that are defined everywhere."""

import random

SYMBOLS = {"a": "", "b": "", "x": "n", "y": "n", "z": "m", "A": "nm", "B": "nn", "C": "mn", "T": "nm2"}
SAMPLES = {"a", "y", "C"}
POSITIONS = {"n": "k", "m": "q"}
FORMS = [
    *["({} + {})", "({} - {})", "{}*{}", "{}*{}*{}"] * 3,
    *["(-{})", "({}/2)", "({})^2", "({})^3", "({}/(1 + ({})^2))", "(3*{}/4)"],
    *["sin({})", "cos({})", "atan({})", "tanh({})", "sigmoid({})", "softplus({})", "exp(tanh({}))"],
    *["sqrt(1 + ({})^2)", "log(2 + sin({}))", "(1/(1 + exp(-{})))", "log(cosh({}))", "sinh(sin({}))"],
    *[
        "log(sigmoid({}))",
        "(2 + cos({}))^(sin({}))",
        "log(exp({}) + exp({}))",
        "(exp({0})/(exp({0}) + exp({1}) + 1))",
    ],
    *["abs({})", "relu({})", "min({}, {})", "max({}, {})"],
]
PLAIN_FORMS = FORMS[:16]


class RandomModel:
    def __init__(self, seed, forms=FORMS):
        self.rng, self.forms = random.Random(seed), forms
        self.shapes = dict(SYMBOLS)
        self.serial = 0

    def index(self):
        self.serial += 1
        return f"i{self.serial}"

    def entry(self, name, indices):
        subscripts = []
        for axis in self.shapes[name]:
            bound = [index for index, size in indices.items() if size == axis]
            fixed = ["1", POSITIONS.get(axis, "2")]
            subscripts.append(self.rng.choice(bound if bound and self.rng.random() < 0.9 else fixed))
        return f"{name}[{','.join(subscripts)}]" if subscripts else name

    def leaf(self, indices):
        if self.rng.random() < 0.15:
            return self.rng.choice(["1", "2", "0.5", "n", "k", *indices])
        names = list(self.shapes)
        weights = [1 + 3 * sum(axis in indices.values() for axis in self.shapes[name]) for name in names]
        return self.entry(self.rng.choices(names, weights)[0], indices)

    def condition(self, indices, depth=1):
        """Compares exact values only, so that floating point takes the same branch."""
        rng, chance = self.rng, self.rng.random()
        if depth and chance < 0.25:
            parts = [self.condition(indices, 0) for _ in range(2)]
            return rng.choice(["({} and {})", "({} or not {})"]).format(*parts)
        if indices and chance < 0.55:
            index = rng.choice(list(indices))
            other = rng.choice([*indices, POSITIONS.get(indices[index], "1"), "2"])
            return f"{index} {rng.choice(['==', '==', '!=', '<'])} {other}"
        left, right = (self.entry(rng.choice(list(SYMBOLS)), indices) for _ in range(2))
        return f"{left} {rng.choice(['<', '>='])} {rng.choice([right, '0'])}"

    def product(self, indices):
        """A matrix times a vector or a matrix, which the back ends treat specially."""
        rng, inner = self.rng, self.index()
        outer = rng.choice(list(indices))
        matrices = [
            name for name, shape in self.shapes.items() if len(shape) == 2 and indices[outer] in shape
        ]
        if not matrices:
            return self.leaf(indices)
        name = rng.choice(matrices)
        shape = self.shapes[name]
        place = rng.choice([place for place in (0, 1) if shape[place] == indices[outer]])
        entry = f"{name}[{inner},{outer}]" if place else f"{name}[{outer},{inner}]"
        rest = {index: size for index, size in indices.items() if index != outer} | {inner: shape[1 - place]}
        return f"sum({entry}*{self.expression(rest, rng.randrange(2))}, {inner})"

    def expression(self, indices, depth):
        rng, chance = self.rng, self.rng.random()
        if depth == 0:
            return self.leaf(indices)
        if chance > 0.85 and indices:
            return self.product(indices)
        if chance < 0.3 and len(indices) < 4:
            index, size = self.index(), rng.choice("nnmm2")
            return (
                f"sum({self.expression(indices | {index: size}, depth - (chance < 0.2))}, {index} in {size})"
            )
        if chance < 0.4:
            yes, no = (self.expression(indices, depth - 1) for _ in range(2))
            return f"where({self.condition(indices)}, {yes}, {rng.choice([no, '0'])})"
        form = rng.choice(self.forms)
        return form.format(*(self.expression(indices, rng.randrange(depth)) for _ in range(3)))

    def text(self, definitions=4, depth=3, targets=4):
        rng = self.rng
        lines = ["[symbols]", 'k = "index n, sample"', 'q = "index m"']
        for name, shape in SYMBOLS.items():
            key = f"{name}[{','.join(shape)}]" if shape else name
            lines.append(f'"{key}" = "real{", sample" * (name in SAMPLES)}"')
        lines.append("[define]")
        for place in range(definitions):
            indices = {self.index(): size for size in rng.choice(["", "n", "m", "nm", "nn", "mn", "mn2"])}
            body = self.expression(indices, depth)
            if rng.random() < 0.3:
                by = self.entry(rng.choice(["b", "x", "z", "A", "B"]), indices)
                body = f"grad({self.expression({}, depth)} + {self.expression({}, depth)}, {by}) + {body}"
            head = ", ".join(f"{index} in {size}" for index, size in indices.items())
            lines.append(f'"D{place}{f"[{head}]" * bool(indices)}" = "{body}"')
            self.shapes[f"D{place}"] = "".join(indices.values())
        for kind in ("step.go", "flow.run"):
            lines.append(f"[{kind}]")
            for name in rng.sample([name for name in SYMBOLS if name not in SAMPLES], targets):
                target = self.entry(name, {self.index(): size for size in SYMBOLS[name]})
                subscripts = target.rstrip("]").partition("[")[2].split(",")
                indices = {
                    s: size for s, size in zip(subscripts, SYMBOLS[name], strict=False) if s.startswith("i")
                }
                change = rng.choice(["tanh({})", "{}/64"]).format(self.expression(indices, depth - 1))
                if indices and rng.random() < 0.4:
                    sides = (self.expression({i: size}, rng.choice([0, 0, 1])) for i, size in indices.items())
                    change = f"{self.expression({}, 1)}/512*{'*'.join(sides)}"
                lines.append(f'"{target}" = "{rng.choice([f"{target} + ", f"{target} - ", ""])}{change}"')
        return "\n".join(lines)
