"""The symbols, definitions, steps and flows of a chain of files that extend each other."""

import re
from collections import defaultdict
from dataclasses import dataclass, replace
from decimal import Decimal
from fractions import Fraction
from graphlib import CycleError, TopologicalSorter
from typing import Any

from derive.model.domain import Domain, parse_domain
from derive.model.elaborate import Scope, unbound
from derive.model.errors import MAX_AXIS, MAX_DEFINITION_DEPTH, InputError, Place, located, suggestion
from derive.model.expr import REAL, Axis, Num, Ref, Var
from derive.model.grammar import KEYWORDS, Syntax, parse, plain
from derive.model.greek import respelled
from derive.model.model import Assignment, Definition, Symbol
from derive.model.schema import Document

Rules = dict[str, tuple[Assignment, ...]]


@dataclass(frozen=True)
class _Equation:
    left: Syntax
    right: Syntax
    place: Place
    index_symbols: frozenset[str]  # as declared where this was written, whatever later files declare


def _head(key: str) -> Syntax:
    if plain(key).strip() in KEYWORDS:
        raise InputError(f"`{key}` is a word of the language; choose another name")
    if found := re.fullmatch(r"\s*(?:d(\w+)\s*/\s*dt|(\w+)')\s*", plain(key)):
        raise InputError(
            f"the key is just `{found[1] or found[2]}`: a flow gives its rate, a step its new value"
        )
    if re.fullmatch(r"\s*\w++([\s,]++\w++)+\s*", plain(key)):
        raise InputError("a key is one name; join words with `_`, and give each name a line of its own")
    head = parse(key)
    if head.kind not in ("name", "entry", "call") or head.marks or (head.kind == "call" and head.subs):
        raise InputError("a key is a name, such as `x`, `w[i,j]` or `f(z)`")
    return head


def _text(value: Any) -> str:
    if isinstance(value, bool) or not isinstance(value, str | int | Decimal):
        raise InputError('the value is text in quotes, such as "real" or "x + 1"')
    return str(value)


def read_symbol(key: str, words: Any, place: Place) -> Symbol:
    head = _head(key)
    if head.kind == "call":
        raise InputError(f'write `{head.text} = "function"`, or `"{head.text}[n]"` for an array')
    shape: list[Axis] = []
    for size in head.subs:
        is_count = size.kind == "number" and size.text.isdecimal() and len(size.text) < 12
        if size.kind != "name" and not (is_count and 0 < int(size.text) <= MAX_AXIS):
            raise InputError(f"a size is a name, or a whole number from 1 to {MAX_AXIS}")
        shape.append(int(size.text) if is_count else size.text)
    return Symbol(head.text, tuple(shape), parse_domain(_text(words), tuple(shape)), False, words, place)


def _can_meet(one: Ref, other: Ref) -> bool:
    pairs = zip(one.subs, other.subs, strict=True)
    return not any(isinstance(a, Num) and isinstance(b, Num) and a is not b for a, b in pairs)


class Declarations:
    def __init__(self, documents: list[Document]) -> None:
        """`documents` starts with the file that extends no other."""
        self.symbols: dict[str, Symbol] = {}
        self.definitions: dict[str, Definition] = {}
        self.rules: dict[str, Rules] = {"step": {}, "flow": {}}
        self._defined: dict[str, _Equation] = {}
        self._rules: dict[str, tuple[str, list[_Equation]]] = {}
        for document in documents:
            self._collect(document)
        if not all(document.source.text.isascii() for document in documents):
            self._respell()
        self._declare_sizes()
        names = {kind: [n for n, (k, _) in self._rules.items() if k == kind] for kind in self.rules}
        self.scope = Scope(self.symbols, self.definitions, names["step"], names["flow"])
        for is_rule, name in self._in_order():
            if is_rule:
                kind, equations = self._rules[name]
                self.rules[kind][name] = self._rule(kind, equations)
            elif name in self._defined:
                with located(self._defined[name].place):
                    self.definitions[name] = self._definition(self._defined[name])
        self.rules = {kind: {name: self.rules[kind][name] for name in names[kind]} for kind in names}

    def _collect(self, document: Document) -> None:
        table, own, own_rules = document.table, set(), set()

        def claim_name(name: str) -> None:
            if name in own:
                raise InputError(f"`{name}` is declared twice")
            own.add(name)

        def equation(key: str, text: Any, *path: str) -> _Equation:
            with located(place := document.place(*path, key)):
                return _Equation(_head(key), parse(_text(text)), place, indices)

        for key, words in table.symbols.items():
            with located(place := document.place("symbols", key)):
                symbol = read_symbol(key, words, place)
                claim_name(symbol.name)
            self.symbols[symbol.name] = symbol
            self._defined.pop(symbol.name, None)
        indices = frozenset(name for name, symbol in self.symbols.items() if symbol.domain.index is not None)
        for key, text in table.define.items():
            defined = equation(key, text, "define")
            with located(defined.place):
                claim_name(defined.left.text)
            self._defined[defined.left.text] = defined
            self.symbols.pop(defined.left.text, None)
        for kind, rules in (("step", table.step), ("flow", table.flow)):
            for key, rule in rules.items():
                name = plain(key).strip()
                with located(document.place(kind, key)):
                    if not name.isidentifier() or name in KEYWORDS:
                        raise InputError(f"a {kind} is named like a symbol: letters, digits and `_`")
                    if not rule:
                        raise InputError(f"the {kind} assigns nothing")
                    if name in own_rules:
                        raise InputError(f"there is already a step or flow `{name}`")
                    own_rules.add(name)
                self._rules[name] = kind, [equation(left, text, kind, key) for left, text in rule.items()]

    def _respell(self) -> None:
        def knows(name: str) -> bool:
            return name in self.symbols or name in self._defined

        def spelled_out(equation: _Equation) -> _Equation:
            left, right = respelled(Syntax("equation", parts=(equation.left, equation.right)), knows).parts
            return replace(equation, left=left, right=right)

        self._defined = {name: spelled_out(equation) for name, equation in self._defined.items()}
        self._rules = {name: (kind, [*map(spelled_out, rule)]) for name, (kind, rule) in self._rules.items()}

    def _declare_sizes(self) -> None:
        sizes = {
            a: s.place
            for s in self.symbols.values()
            for a in (*s.shape, s.domain.index)
            if isinstance(a, str)
        }
        for equation in (*self._defined.values(), *(e for _, rule in self._rules.values() for e in rule)):
            for over in (sub.parts[0] for sub in equation.left.subs if sub.kind == "over"):
                if over.kind == "name":
                    sizes.setdefault(over.text, equation.place)
        for name, place in sizes.items():
            symbol = self.symbols.get(name, Symbol(name, (), Domain(integer=True), True, "integer", place))
            if name in self._defined or name in KEYWORDS or symbol.shape or not symbol.domain.integer:
                raise InputError(
                    f"`{name}` is a size, so it can only be declared as an `integer` with bounds", place
                )
            domain = replace(symbol.domain, bounds=((">=", Fraction(1)), *symbol.domain.bounds))
            self.symbols[name] = replace(symbol, domain=domain, is_size=True)

    def _uses(self, equation: _Equation) -> list[tuple[bool, str]]:
        hidden = {part.text for part in (*equation.left.subs, *equation.left.parts)}
        uses, rule_names = [], set()
        for part in unbound(equation.right, hidden):
            if part.kind == "call" and part.text in ("next", "change", "rate") and len(part.parts) == 2:
                rule_names.add(id(part.parts[1]))
                uses.append((True, part.parts[1].text))
            elif part.kind == "call":
                if part.text in self._defined and self._defined[part.text].left.parts:
                    uses.append((False, part.text))
            elif part.kind in ("name", "entry") and id(part) not in rule_names:
                uses.append((False, part.text))
        return uses

    def _in_order(self) -> list[tuple[bool, str]]:
        """Definitions (False, name) and rules (True, name), each after those that it uses."""
        graph = {(False, name): self._uses(equation) for name, equation in self._defined.items()}
        graph |= {
            (True, name): [u for e in rule for u in self._uses(e)] for name, (_, rule) in self._rules.items()
        }
        for name, symbol in self.symbols.items():
            for argument in symbol.domain.arguments:
                if argument not in self.symbols and argument not in self._defined:
                    hint = suggestion(argument, [*self.symbols, *self._defined])
                    raise InputError(f"unknown name `{argument}`{hint}", symbol.place)
                graph.setdefault((False, name), []).append((False, argument))
        graph = {node: [use for use in uses if use in graph] for node, uses in graph.items()}
        try:
            layered = list(TopologicalSorter(graph).static_order())
        except CycleError as error:
            cycle = [name for _, name in reversed(error.args[1])]
            place = next((self._defined[name].place for name in cycle if name in self._defined), None)
            place = (
                place
                or (self.symbols[cycle[0]] if cycle[0] in self.symbols else self._rules[cycle[0]][1][0]).place
            )
            raise InputError(f"the definitions form a cycle: {' -> '.join(cycle)}", place) from None
        depth: dict[tuple[bool, str], int] = {}
        for node in layered:
            depth[node] = 1 + max((depth[use] for use in graph[node]), default=0)
            if depth[node] > MAX_DEFINITION_DEPTH and node[1] in self._defined:
                raise InputError(
                    f"definitions nest more than {MAX_DEFINITION_DEPTH} deep", self._defined[node[1]].place
                )
        # The author's order is kept wherever it already puts each name after those that it uses.
        order: dict[tuple[bool, str], None] = {}

        def visit(node: tuple[bool, str]) -> None:
            if node not in order:
                for use in graph[node]:
                    visit(use)
                order[node] = None

        for node in graph:
            visit(node)
        return list(order)

    def _definition(self, equation: _Equation) -> Definition:
        left, is_function = equation.left, equation.left.kind == "call"
        if is_function and any(part.kind != "name" for part in left.parts):
            raise InputError("the arguments of a function are names, as in `f(z)`")
        indices = [Var(p.text, REAL) for p in left.parts] or [
            self.scope.bind(s, equation.right) for s in left.subs
        ]
        bound = {index.name: index for index in indices}
        if len(bound) < len(indices):
            raise InputError("the left side repeats a name")
        body = self.scope.read(equation.right, bound)
        return Definition(left.text, tuple(indices), body, is_function, None, equation.place)

    def _rule(self, kind: str, equations: list[_Equation]) -> tuple[Assignment, ...]:
        assignments, entries, ranges = [], defaultdict[str, set[Ref]](set), defaultdict[str, set[Ref]](set)
        for equation in equations:
            with located(equation.place):
                assignments.append(self._assignment(kind, equation))
            target = assignments[-1].target
            name, is_entry = target.name, all(isinstance(sub, Num) for sub in target.subs)
            others = ranges[name] if is_entry else ranges[name] | entries[name]
            if target in entries[name] or any(_can_meet(target, other) for other in others):
                cause = f"two assignments to `{name}` can set the same entry; join them with `where`"
                raise InputError(cause, equation.place)
            (entries if is_entry else ranges)[name].add(target)
        return tuple(assignments)

    def _assignment(self, kind: str, equation: _Equation) -> Assignment:
        left = equation.left
        symbol = self.symbols.get(left.text)
        if symbol is None or left.kind == "call":
            hint = (
                "; it is a definition" if left.text in self._defined else suggestion(left.text, self.symbols)
            )
            raise InputError(f"a {kind} can only change a symbol, and `{left.text}` is not one{hint}")
        if symbol.is_size or symbol.is_unspecified or symbol.domain.index is not None:
            raise InputError(f"a {kind} cannot change a size, an index or a function, such as `{left.text}`")
        if len(left.subs) != len(symbol.shape):
            raise InputError(f"`{left.text}` takes {len(symbol.shape)} subscript(s), not {len(left.subs)}")
        bound = {
            sub.text: Var(sub.text, axis)
            for sub, axis in zip(left.subs, symbol.shape, strict=True)
            if sub.kind == "name" and sub.text not in equation.index_symbols
        }
        target = Ref(left.text, self.scope.subscripts(left, bound))
        return Assignment(target, self.scope.value(equation.right, bound), equation.place)
