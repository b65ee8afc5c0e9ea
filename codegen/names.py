"""Python names for everything in a module. The author's names win; the generator's own step aside."""

import builtins
import keyword
import re
from collections.abc import Hashable, Iterable, Mapping
from unicodedata import normalize

from codegen import ir
from codegen.spec import Spec

CallableKey = tuple[str, ...]

LONGEST_NAME = 32
SUFFIXES = {"step": "loop", "flow": "rk4"}
BUILTIN_WORDS = frozenset({*dir(builtins), "np", "expit", "math", "njit", "namedtuple"})


def identifier(name: str) -> str:
    """The nearest name that Python accepts, in the form in which Python compares names."""
    text = normalize("NFKC", "".join(c if f"a{c}".isidentifier() else "_" for c in normalize("NFKC", name)))
    text = text.lstrip("_") if re.fullmatch("__[^_].*__", text) else text
    text = text if text.isidentifier() else f"v{text}"
    return f"{text}_" if keyword.iskeyword(text) else text


def _unique(name: str, taken: set[str]) -> str:
    while name in taken:
        name = identifier(f"{name}_")
    taken.add(name)
    return name


def _allot(wishes: Mapping[Hashable, str], taken: set[str]) -> dict[Hashable, str]:
    """A name for each key. Those that need no mending choose first."""
    order = sorted(wishes, key=lambda key: identifier(wishes[key]) != wishes[key])
    return {key: _unique(identifier(wishes[key]), taken) for key in order}


def _field(name: str) -> str:
    """A named tuple takes no field with a leading underscore, and a loop's result has `converged`."""
    return (
        f"{name.lstrip('_') or 'value'}_" if identifier(name).startswith("_") or name == "converged" else name
    )


class Names:
    """The names that callers see."""

    def __init__(self, spec: Spec, callables: Iterable[CallableKey]):
        rules = [("step", step) for step in spec.steps] + [("flow", flow) for flow in spec.flows]
        state = {assignment.target for _, rule in rules for assignment in rule.assignments}
        defined = [definition.name for definition in spec.definitions if definition.public]
        plain = [*(variable.name for variable in spec.variables), *spec.sizes, *defined]
        wishes: dict[Hashable, str] = {name: _field(name) if name in state else name for name in plain}
        local: set[str] = set()
        self.values = _allot(wishes | {key: key[0] for key in callables if len(key) == 1}, local)
        self.values |= _allot({key: "_".join(key) for key in callables if len(key) > 1}, local)

        functions = {self.values[name] for name in defined}
        self.functions: dict[Hashable, str] = {("definition", name): self.values[name] for name in defined}
        self.functions |= _allot({(kind, rule.name): rule.name for kind, rule in rules}, functions)
        longer = [(SUFFIXES[kind], rule.name) for kind, rule in rules]
        self.functions |= _allot({(kind, name): f"{name}_{kind}" for kind, name in longer}, functions)

        arguments = {identifier(name) for definition in spec.definitions for _, name in definition.arguments}
        self.taken = local | functions | arguments
        keys = [(kind, rule.name) for kind, rule in rules] + longer
        classes: dict[Hashable, str] = {key: _camel(self.functions[key]) for key in keys}
        self.results = _allot(classes, set(self.taken | BUILTIN_WORDS | {"Any", "Callable"}))
        self.taken |= set(self.results.values())

    def own(self, word: str) -> str:
        """How the module spells an import, a built-in or a helper."""
        while word in self.taken:
            word += "_"
        return word


def _camel(name: str) -> str:
    return "".join(part[:1].upper() + part[1:] for part in name.split("_")) or "Result"


class Scope:
    """The names inside one function. `used` collects the imports and helpers that it needs."""

    def __init__(self, names: Names, reserved: Iterable[str] = ()):
        self._names = names
        self._taken = names.taken | {*reserved} | {names.own(word) for word in BUILTIN_WORDS}
        self._spelled = {key: name for key, name in names.values.items() if name not in reserved}
        for key, name in names.values.items():
            if name in reserved:
                self._spelled[key] = _unique(name, self._taken)
        self.used: set[str] = set()

    def __getitem__(self, key: Hashable) -> str:
        """The name of a value of the model, a callable, or a temporary."""
        if key not in self._spelled:
            self._spelled[key] = self.new(ir.spelling(str(key)))
        return self._spelled[key]

    def __contains__(self, key: Hashable) -> bool:
        return key in self._spelled

    def new(self, hint: str) -> str:
        base = identifier("_".join(re.findall(r"[^\W_]+", hint.replace("∂", "d")))[:LONGEST_NAME] or "value")
        name, serial = base, 1
        while name in self._taken:
            serial += 1
            name = f"{base}_{serial}"
        self._taken.add(name)
        return name

    def spell(self, key: Hashable, hint: str) -> str:
        """The name of a local of the generator's own, the same each time."""
        if key not in self._spelled:
            self._spelled[key] = self.new(hint)
        return self._spelled[key]

    def alias(self, key: Hashable, name: str) -> None:
        self._spelled[key] = name

    def argument(self, key: str, name: str, others: Iterable[Hashable]) -> None:
        """Names a function's argument as its author did, which may hide a symbol that it does not use."""
        self._spelled[key] = _unique(identifier(name), {self[other] for other in others})
        self._taken.add(self._spelled[key])

    def own(self, word: str) -> str:
        self.used.add(word)
        return self._names.own(word)
