"""What is at hand while one theorem is written: its notation, and the equations proved before it."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, field, replace
from functools import cache
from itertools import chain, count

from derive.calculus.graph import OPERATORS
from derive.calculus.simplify.arrange import is_negative
from derive.calculus.simplify.fold import Folder
from derive.calculus.simplify.surface import Surface
from derive.calculus.simplify.trees import MAX_TERMS, are_equal, size, terms_when_expanded, tidy
from derive.kernel.context import Context
from derive.model import expr as e
from derive.model.binding import at, free_in_order, rewrite, substitute, whole
from derive.model.errors import TooLarge
from derive.model.model import Claim
from derive.report.blocks import Inline
from derive.report.voice import Voice

CERTIFICATE = "the model’s .cert.json file"
_EFFORT = 5_000  # the total size of the lines that one theorem may try to shorten; never a time
_LONGEST_REASON, _MAX_REASONS = 45, 16
MAX_SHOWN = 400  # the size of the longest formula that a proof prints
MATRIX_QUALITIES = frozenset({"zero_diagonal", "symmetric"})


@dataclass(frozen=True)
class Known:
    """A numbered equation, and the context in which it was shown."""

    left: e.Expr
    right: e.Expr
    tag: str
    context: Context

    def instance(self, left: e.Expr) -> Known | None:
        """The equation at the indices of `left`, if it holds for every index."""
        if left is self.left:
            return self
        indices, algebra = free_in_order(self.left), self.context.algebra
        if type(left) is not type(self.left) or not algebra.reserved.isdisjoint(v.name for v in indices):
            return None
        own, other = (
            [s for n in side.children if isinstance(n, e.Ref) for s in n.subs] for side in (self.left, left)
        )
        places = {index: sub for index, sub in zip(own, other, strict=False) if index in indices}
        is_general = places.keys() >= self.right.free and substitute(self.left, places) is left
        return replace(self, left=left, right=substitute(self.right, places)) if is_general else None

    def applies(self, context: Context) -> bool:
        then, now = self.context.algebra, context.algebra
        is_general = (
            all(now.least[name] >= least for name, least in then.least.items())
            and then.sizes.items() <= now.sizes.items()
            and then.values.items() <= now.values.items()
            and then.arrays.items() <= now.arrays.items()
        )
        with suppress(TooLarge):
            return is_general and all(map(context.holds, self.context.facts))
        return False


@dataclass
class Ledger:
    """The numbered equations of one document."""

    equations: list[Known] = field(default_factory=list)

    def record(self, left: e.Expr, right: e.Expr, context: Context) -> str:
        self.equations.append(Known(left, right, f"({len(self.equations) + 1})", context))
        return self.equations[-1].tag

    def find(self, left: e.Expr, context: Context) -> Known | None:
        instances = (known.instance(left) for known in self.equations)
        return next((known for known in instances if known and known.applies(context)), None)


def operators_in(expr: e.Expr) -> list[e.Expr]:
    """The outermost derivatives, rates and steps."""
    if isinstance(expr, OPERATORS):
        return [expr]
    return list(dict.fromkeys(found for child in expr.children for found in operators_in(child)))


def is_small(context: Context, expr: e.Expr) -> bool:
    """Whether the kernel's algebra can expand it quickly."""
    return terms_when_expanded(expr, context.algebra, unfold=True) <= MAX_TERMS


def confirmed(context: Context, a: e.Expr, b: e.Expr) -> bool:
    return a is b or (is_small(context, a - b) and are_equal(context.algebra, a, b))


class Desk:
    def __init__(self, voice: Voice, ledger: Ledger, claim: Claim) -> None:
        self.voice, self.ledger, self.model = voice, ledger, voice.model
        self.pretty = cache(self._pretty)
        self.effort = _EFFORT
        self.start = Context.of(self.model, Claim(claim.id, claim.show, claim.formulas))
        self._authors = set(self.model.nodes_below(*claim.formulas))
        self._folder = Folder(Surface(self.start.algebra, MATRIX_QUALITIES))
        self.for_definedness: set[e.Expr] = set()  # the parts of the goal that only say that it is defined

    def _pretty(self, expr: e.Expr) -> e.Expr:
        """A formula of the prover's, which has every definition put in, back in the author's names."""
        match expr:
            case e.Cmp(op, left, right) if expr not in self._authors:
                left, right = self.pretty(left), self.pretty(right)
                if right is e.ZERO and is_negative(left) and left not in self._authors:
                    return e.Cmp(e.MIRRORED[op], -left, right)
                return e.Cmp(op, left, right)
            case e.And() | e.Or() | e.Not() | e.Forall() | e.Holds():
                return expr.map(self.pretty)
        if expr in self._authors or not 2 < size(expr) < 10 * MAX_SHOWN or not self._is_declared(expr):
            return expr
        best = tidy(rewrite(expr, self._named))
        with suppress(TooLarge):
            if not isinstance(expr, e.Array) and not operators_in(expr):
                best = min(best, self._folder.shortened(best), key=size)
        return best if isinstance(expr, e.Array) or confirmed(self.start, best, expr) else expr

    def _is_declared(self, expr: e.Expr) -> bool:
        return all(name in self.model.symbols or name in self.model.definitions for name in expr.names)

    def _named(self, node: e.Expr) -> e.Expr:
        """A vector or matrix that is one of the author's gets its name."""
        if not isinstance(node, e.Array) or node.free or size(node) < 3:
            return node
        shape = tuple(v.axis for v in node.vars)
        arrays = (
            whole(n, shape)
            for n, d in self.model.definitions.items()
            if d.shape == shape and not d.is_function
        )
        return next((a for a in arrays if confirmed(self.start, at(a, node.vars), node.body)), node)

    def because(self, reasons: Iterable[e.Expr | str]) -> Inline:
        """A long fact is pointed to, not written again."""

        def brief(reason: e.Expr | str) -> e.Expr | str:
            if isinstance(reason, str):
                return reason
            is_long = size(self.voice.shown(self.pretty(reason))) > _LONGEST_REASON
            return "the facts above hold" if is_long else self.pretty(reason)

        shown = sorted(dict.fromkeys(map(brief, reasons)), key=lambda reason: isinstance(reason, str))
        return self.voice.say(
            "{}", shown if len(shown) <= _MAX_REASONS else "the hypotheses and the facts above hold"
        )

    def by_expansion(self, *sides: e.Expr) -> Inline:
        is_bare = all(
            side.names.isdisjoint(self.model.definitions) and not operators_in(side) for side in sides
        )
        return ("check by multiplying out" if is_bare else "put in every definition, and expand both sides",)

    def letter_for(self, expr: e.Expr, *wishes: str) -> str:
        """From here on a long formula prints as a letter that the model leaves free."""
        taken = {*self.model.symbols, *self.model.definitions, *self.voice.abbreviations.values()}
        letters = chain(wishes, (f"{wishes[0]}_{n}" for n in count(1)))
        return self.voice.abbreviations.setdefault(expr, next(n for n in letters if n not in taken))

    def by_quality(self, quality: str, expr: e.Expr) -> Inline:
        names = [n for n, s in self.model.symbols.items() if n in expr.names and getattr(s.domain, quality)]
        if quality == "values":
            return self.voice.say("check each value of {}", self.voice.called(names))
        one, several = (
            ("is symmetric", "are symmetric")
            if quality == "symmetric"
            else ("has a zero diagonal", "have zero diagonals")
        )
        return self.voice.say("{} {}", self.voice.called(names), several if names[1:] else one)
