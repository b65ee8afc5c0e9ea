"""One expression, rewritten line by line. The kernel's algebra confirms every line."""

from collections.abc import Callable, Collection, Iterator
from typing import NamedTuple

from derive.calculus.graph import OPERATORS
from derive.calculus.poly import UNITY
from derive.calculus.simplify.arrange import Arranger
from derive.calculus.simplify.fold import Folder, is_condition
from derive.calculus.simplify.surface import Surface, is_delta
from derive.calculus.simplify.systems import solved
from derive.calculus.simplify.trees import size, tidy
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.binding import at, same_up_to_renaming
from derive.model.functions import FUNCTIONS
from derive.report.blocks import Inline
from derive.report.proofs.desk import MATRIX_QUALITIES, MAX_SHOWN, Desk, confirmed, is_small, operators_in
from derive.report.proofs.operators import DEFINITION, Operators, Rewrite
from derive.report.proofs.signs import SignReader

MAX_LINES = 24
_MAX_EXPANDED = 150  # the size of the longest line that only multiplies out


class Line(NamedTuple):
    expr: e.Expr
    reason: Inline = ()


def replaced(expr: e.Expr, rule: Callable[[e.Expr], e.Expr]) -> e.Expr:
    """`rule` is applied from the inside out, but not under a derivative or a step."""
    return rule(expr if isinstance(expr, OPERATORS) else expr.map(lambda child: replaced(child, rule)))


def visible(expr: e.Expr) -> Iterator[e.Expr]:
    """The nodes that are not under a derivative or a step, nor the arguments of a solution."""
    yield expr
    for child in () if isinstance(expr, (*OPERATORS, e.Solve, e.Field)) else expr.children:
        yield from visible(child)


class Working:
    """`spared` are derivatives and changes that stay as they are, and `unfolded` the names put in so far."""

    def __init__(
        self, desk: Desk, context: Context, start: e.Expr, spared: Collection[e.Expr], unfolded: set[str]
    ) -> None:
        self.desk, self.context, self.voice, self.model = desk, context, desk.voice, desk.model
        self.lines, self.spared, self.unfolded = [Line(start)], set(spared), unfolded
        self.operators = Operators(
            self.model, unfolded, lambda node: desk.ledger.find(node, context) is not None
        )

    @property
    def last(self) -> e.Expr:
        return self.lines[-1].expr

    def _add(self, expr: e.Expr, reason: Inline, is_cited: bool = False) -> bool:
        expr = tidy(expr)
        is_new = all(expr is not line.expr for line in self.lines) and expr is not tidy(self.last)
        if not is_new or size(expr) > MAX_SHOWN or len(self.lines) > MAX_LINES:
            return False
        if is_cited or confirmed(self.context, self.last, expr):
            self.lines.append(Line(expr, reason))
        return self.last is expr

    def advance(self) -> bool:
        """One more line of what needs no choice: a known result, the calculus, a value, a settled case."""
        moves = (
            self._cite,
            self._choose_branches,
            self._use_equations,
            self._differentiate,
            self._put_values_in,
        )
        return any(move() for move in moves)

    def _open_operators(self) -> list[e.Expr]:
        is_kept = self.operators.is_entry_change
        return [node for node in operators_in(self.last) if node not in self.spared and not is_kept(node)]

    def _cite(self) -> bool:
        found = {
            node: k for node in self._open_operators() if (k := self.desk.ledger.find(node, self.context))
        }
        # Under a sum, an index is not the one that the equation's hypotheses are about.
        bound = _bound_in(self.last)
        usable = {
            node: k for node, k in found.items() if all(f.free.isdisjoint(bound) for f in k.context.facts)
        }
        expr = replaced(self.last, lambda node: usable[node].right if node in usable else node)
        reason = self.voice.say("by {}", [known.tag for known in usable.values()])
        return bool(usable) and self._add(expr, reason, is_cited=True)

    def _use_equations(self) -> bool:
        """Facts that give a number for something on the line."""
        bound = _bound_in(self.last)
        equations = [
            (fact.left, fact.right)
            for fact in map(
                self.desk.pretty, (f for f in self.context.facts if isinstance(f, e.Cmp) and f.op == "==")
            )
            if isinstance(fact, e.Cmp) and isinstance(fact.right, e.Num) and fact.free.isdisjoint(bound)
        ]
        used: list[e.Expr] = []

        def rule(node: e.Expr) -> e.Expr:
            after = e.Next(node.body, node.step) if isinstance(node, e.Change) else None
            for left, number in equations:
                if left is after or (not isinstance(node, e.Num) and same_up_to_renaming(left, node)):
                    used.append(e.compare(left, "==", number))
                    return number - rule(after.body) if after and left is after else number
            return node

        expr = replaced(self.last, rule)
        return bool(used) and self._add(expr, self.voice.say("{}", used), is_cited=True)

    def _differentiate(self) -> bool:
        rewrites = {node: found for node in self._open_operators() if (found := self._rewrite(node))}
        lowest = min((rewrite.rank for rewrite in rewrites.values()), default=0)
        return self._apply({node: rewrite for node, rewrite in rewrites.items() if rewrite.rank == lowest})

    def _rewrite(self, node: e.Expr) -> Rewrite | None:
        return next(
            (r for r in self.operators.rewrites(node) if confirmed(self.context, node, r.value)), None
        )

    def _apply(self, rewrites: dict[e.Expr, Rewrite]) -> bool:
        subjects: dict[str, list[str | e.Expr]] = {}
        for rewrite in rewrites.values():
            subjects.setdefault(rewrite.why, []).extend(rewrite.subjects)
        reasons = [
            self.voice.definition_of(names)
            if why == DEFINITION
            else self.voice.say(why, *[self.voice.called(names)] * bool(names))
            for why, names in subjects.items()
            if why
        ]
        expr = replaced(self.last, lambda node: rewrites[node].value if node in rewrites else node)
        return self._add(expr, self.voice.say("{}", reasons) or ("each value after the step",))

    def _put_values_in(self) -> bool:
        algebra, used = self.context.algebra, list[e.Expr]()

        def rule(node: e.Expr) -> e.Expr:
            if isinstance(node, e.Ref) and node.name in algebra.arrays:
                value = at(algebra.arrays[node.name], node.subs)
            else:
                is_size = isinstance(node, e.Ref) and node.name in algebra.sizes
                value = algebra.normal(node).expr if is_size else algebra.values.get(node, node)
            if value is not node:
                used.append(e.compare(node, "==", value := self.desk.pretty(value)))
            return value

        expr = replaced(self.last, rule)
        is_brief = sum(map(size, set(used))) < 20
        return bool(used) and self._add(expr, self.voice.say("{}", used if is_brief else "put the values in"))

    def _choose_branches(self) -> bool:
        algebra, reasons = self.context.algebra, list[e.Expr | str]()
        signs, bound = SignReader(self.desk, self.context, is_strict=True), _bound_in(self.last)

        def rule(node: e.Expr) -> e.Expr:
            pieces = FUNCTIONS[node.function].pieces if isinstance(node, e.Call) else None
            choice = pieces(*node.children) if pieces else node
            if not isinstance(choice, e.Where) or not algebra.reserved.isdisjoint(
                v.name for v in choice.condition.free & bound
            ):
                return node
            condition = self.context.exposed(choice.condition)
            if not is_small(self.context, condition) or (holds := algebra.truth(condition)).constant is None:
                return node
            taken = condition if holds == UNITY else e.negate(condition)
            facts = signs.looked_up(taken.left - taken.right).reasons if isinstance(taken, e.Cmp) else ()
            reasons.extend(facts or [taken])
            chosen = choice.then if holds == UNITY else choice.otherwise
            return rule(chosen) if pieces else chosen

        expr = replaced(self.last, rule)
        if not reasons or not self._add(expr, self.desk.because(reasons)):
            return False
        # Cases that come in on one line and go on the next need not be shown.
        if len(self.lines) > 2 and not any(isinstance(node, e.Where) for node in self.lines[-3].expr.walk()):
            between, last = self.lines[-2:]
            self.lines[-2:] = [Line(last.expr, self.voice.say("{}, as {}", between.reason, last.reason))]
        return True

    def foldable(self) -> list[e.Expr | str]:
        """What could still be put in: changes of entries, then names, the latest definition first."""
        nodes = list(visible(self.last))
        names = {node.name for node in nodes if isinstance(node, e.Ref | e.Apply)}
        definitions = [n for n, d in self.model.definitions.items() if not is_condition(self.model, d.body)]
        return [*operators_in(self.last), *(name for name in reversed(definitions) if name in names)]

    def unfold(self, what: e.Expr | str) -> bool:
        if not isinstance(what, str):
            self.spared.discard(what)
            return (rewrite := self._rewrite(what)) is not None and self._apply({what: rewrite})
        definition, graph = self.model.definitions[what], self.context.algebra.calculus.graph

        def rule(node: e.Expr) -> e.Expr:
            if isinstance(node, e.Apply) and node.name == what:
                return graph.explicit(graph.plain(node))
            return definition.at(node.subs) if isinstance(node, e.Ref) and node.name == what else node

        def outside_solutions(node: e.Expr) -> e.Expr:
            return (
                node
                if isinstance(node, (*OPERATORS, e.Solve, e.Field))
                else rule(node.map(outside_solutions))
            )

        self.unfolded.add(what)
        return self._add(outside_solutions(self.last), self.voice.definition_of([what]))

    def polish(self, is_enough: Callable[[e.Expr], object]) -> bool:
        """School algebra, kept if it reaches a line that is enough, or ends shorter. Raises TooLarge."""
        count, start = len(self.lines), self.last
        if self.desk.effort < 0 or size(start) > MAX_SHOWN // 2:
            return False
        self.desk.effort -= size(start)
        for line, is_cited in self._algebra(is_enough):
            if not same_up_to_renaming(line.expr, self.last):
                self._add(line.expr, line.reason, is_cited)
            if len(self.lines) > count and is_enough(self.last):
                return True
        if size(self.last) >= size(start):
            del self.lines[count:]
        return False

    def multiplied_out(self, surface: Surface) -> Line | None:
        """The last line without brackets, if that is a step worth showing."""
        poly = surface.normal(self.last)
        expanded = Arranger(surface, self.last).expanded(poly)
        if size(expanded) > _MAX_EXPANDED or are_alike(expanded, tidy(self.last)):
            return None
        deltas = [
            n.condition
            for n in visible(self.last)
            if isinstance(n, e.Where) and is_delta(self.model, n.condition)
        ]
        if deltas and not any(isinstance(node, e.Where) for node in expanded.walk()):
            return Line(
                expanded,
                self.voice.say("multiply out; {} picks one term of a sum", e.Where(deltas[0], e.ONE, e.ZERO)),
            )
        has_brackets = any(isinstance(n, e.Add) for n in list(visible(self.last))[1:])
        return Line(expanded, ("multiply out" if has_brackets else "collect terms",))

    def _algebra(self, is_enough: Callable[[e.Expr], object]) -> Iterator[tuple[Line, bool]]:
        """Each line is worked out from the one that was last accepted."""
        algebra, like = self.context.algebra, self.last
        surface = Surface(algebra, frozenset())
        if line := self.multiplied_out(surface):
            yield line, False
        for quality in sorted(MATRIX_QUALITIES, reverse=True):
            finer = Surface(algebra, surface.qualities | {quality})
            if len((poly := finer.normal(self.last)).terms) < len(surface.normal(self.last).terms):
                yield (
                    Line(Arranger(finer, like).expanded(poly), self.desk.by_quality(quality, self.last)),
                    False,
                )
            surface = finer
        if is_enough(plain := Arranger(surface, like).shortest(surface.normal(self.last))):
            yield _regrouped(plain), False
        folder = Folder(surface, self.unfolded)
        yield from ((line, False) for line in self._folded(folder, like))
        if solution := solved(folder, self.last):
            before, after, system = solution
            yield Line(before, self.voice.definition_of(sorted(system.matrix.names))), False
            if self.last is tidy(before) or are_alike(self.last, before):
                yield Line(after, self.voice.say("{} times its inverse cancels", system.matrix)), True
                yield from ((line, False) for line in self._folded(folder, like))

    def _folded(self, folder: Folder, like: e.Expr) -> Iterator[Line]:
        folder.used.clear()
        surface, short = folder.surface, folder.shortened(self.last, like)
        if surface.agree(short, self.last):
            if not are_alike(short, self.last):
                yield _regrouped(short)
            return
        reason = self.voice.definition_of(folder.used)
        flat = Arranger(surface, like).expanded(surface.normal(short))
        if size(short) < size(flat) <= size(self.last) and not are_alike(flat, short):
            yield Line(flat, reason)
            reason = _regrouped(short).reason
        yield Line(short, reason)


def _bound_in(expr: e.Expr) -> set[e.Var]:
    return {v for node in expr.walk() if isinstance(node, e.Binder) for v in node.vars}


def _regrouped(expr: e.Expr) -> Line:
    return Line(expr, ("collect terms" if isinstance(expr, e.Add | e.Num) else "factor",))


def _outline(expr: e.Expr) -> str:
    if isinstance(expr, e.Var):
        return str(expr.axis)
    if not expr.children:
        return str(expr.value) if isinstance(expr, e.Num) else expr.key
    parts = map(_outline, expr.children)
    is_unordered = isinstance(expr, e.Add | e.Mul | e.Binder)
    return f"{type(expr).__name__}{sorted(expr.names)}({' '.join(sorted(parts) if is_unordered else parts)})"


def are_alike(a: e.Expr, b: e.Expr) -> bool:
    """Whether two equal expressions differ only in their order, so that a line between them says nothing."""
    return _outline(tidy(a)) == _outline(tidy(b))
