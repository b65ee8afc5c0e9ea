"""What a model declares: its symbols, definitions, steps and flows."""

from collections.abc import Iterator

from derive.calculus.simplify import simplified
from derive.calculus.simplify.fold import is_condition
from derive.calculus.simplify.trees import size
from derive.model import expr as e
from derive.model.binding import whole
from derive.model.model import Assignment, Claim, Model, Symbol
from derive.report.blocks import Block, Chain, Inline, Item, Maths, Styled
from derive.report.maths.boxes import COMMA, Glyph, fenced, joined
from derive.report.maths.notation import relation
from derive.report.voice import Voice, code

_NAMES_TOGETHER = 20
_MAX_DERIVED = 120  # the size of the longest derived form that is shown beside a definition


def _restrictions(voice: Voice, symbol: Symbol) -> list[Inline]:
    """What is known of a symbol beside its shape, each as a statement."""
    domain, entry = symbol.domain, whole(symbol.name, symbol.shape).body
    name = voice.called([symbol.name])
    bounds = [e.compare(entry, op, end) for op, end in domain.bounds]
    if len(bounds) == 2 and ">" in bounds[0].op and "<" in bounds[1].op:
        found = [voice.say("{}", e.And((e.Cmp(e.MIRRORED[bounds[0].op], bounds[0].right, entry), bounds[1])))]
    else:
        found = [voice.say("{}", bound) for bound in bounds]
    if domain.values:
        members = fenced(joined((voice(e.lift(value)) for value in domain.values), COMMA), "{", "}")
        found.append((Maths((*voice(entry), relation("∈"), *members)),))
    if domain.integer and not symbol.is_size:
        found.append(voice.say("{}", e.Holds("integer", entry)))
    kind = (
        "positive definite"
        if domain.definite
        else "positive semidefinite"
        if domain.semidefinite
        else "symmetric"
    )
    if domain.symmetric:
        found.append(voice.say("{} is {}{}", name, kind, " with a zero diagonal" * domain.zero_diagonal))
    elif domain.zero_diagonal:
        found.append(voice.say("{} has a zero diagonal", name))
    if domain.increasing:
        found.append(voice.say("{}", e.compare(e.Apply(symbol.name, 1, (e.Var("z", e.REAL),)), ">")))
    return found


def assumptions(voice: Voice, claim: Claim) -> list[Inline]:
    """The restrictions on each symbol that the claim depends on."""
    model, rule = voice.model, claim.under or claim.stable or ""
    assignments = model.steps.get(rule) or model.flows.get(rule) or ()
    reached = model.reach(*claim.formulas, *(side for a in assignments for side in (a.target, a.value)))
    least = [e.compare(e.Ref(n, ()), ">=", k) for n, k in model.least_sizes(claim.formulas).items() if k > 1]
    symbols = (
        symbol for name, symbol in model.symbols.items() if name in reached and name not in claim.fixed
    )
    return [
        *(voice.say("{}", bound) for bound in least),
        *(r for s in symbols for r in _restrictions(voice, s)),
    ]


def _described(voice: Voice, symbol: Symbol) -> Inline:
    domain, lengths = symbol.domain, [voice(e.size_of(axis)) for axis in symbol.shape]
    if symbol.is_size:
        return voice.say("a size: any whole number from {} up", str(voice.model.least_sizes()[symbol.name]))
    if domain.index is not None:
        text = voice.say("a position from 1 to {}", e.size_of(domain.index))
    elif symbol.is_unspecified:
        text = voice.say("any smooth function of {}", voice.called(domain.arguments) or "one variable")
    else:
        kind = ("a number", "a vector of length {}", "a matrix of size {}", "an array of size {}")[
            min(len(lengths), 3)
        ]
        text = voice.say(kind, *[Maths(joined(lengths, Glyph("binary", "×")))] * bool(lengths))
    known = _restrictions(voice, symbol)
    return voice.say(
        "{}{}{}", text, voice.say("; {}", known) if known else "", "; new at each step" * domain.sample
    )


def _with_derived(voice: Voice, left: e.Expr, value: e.Expr) -> Chain:
    """A formula that has a derivative in it is followed by what that comes to."""
    forms = [value]
    if any(isinstance(node, e.Grad | e.Rate) for node in value.walk()):
        derived = simplified(voice.model, left if isinstance(left, e.Ref) else value)
        forms += [derived] * (size(derived) <= _MAX_DERIVED and voice(derived) != voice(value))
    return voice.compact(left, (("==", form) for form in forms))


def _rule(voice: Voice, name: str, assignments: tuple[Assignment, ...], is_flow: bool) -> Iterator[Block]:
    template = (
        "The flow {}, in which all else is constant:"
        if is_flow
        else "The step {}, with every right side taken before it:"
    )
    yield voice.paragraph(template, code(name))
    for each in assignments:
        yield _with_derived(
            voice, e.Rate(each.target, name) if is_flow else e.Next(each.target, name), each.value
        )


def _conventions(voice: Voice) -> Inline:
    model, x = voice.model, e.Var("x", e.REAL)
    text = voice.say("Numbers are real. ")
    if any(symbol.shape for symbol in model.symbols.values()):
        text += voice.say("An index runs over the whole axis that it subscripts, from 1. ")
        text += voice.say("A condition in square brackets is 1 where it holds, and 0 elsewhere. ")
    if model.steps:
        after, change = e.Next(x, ""), e.Change(x, "")
        text += voice.say(
            "After a step {} becomes {}, and {}. ", x, after, e.compare(change, "==", after - x)
        )
    return text + (voice.say("A dot is the derivative in time along a flow.") if model.flows else ())


def remarks(voice: Voice, about: object) -> Iterator[Block]:
    """The note and the source of a model, a claim or an example."""
    if note := getattr(about, "note", ""):
        yield voice.paragraph(
            "{}{}", voice.say("{} ", Styled("Note:", "emphasis")) if isinstance(about, Claim) else "", note
        )
    if source := getattr(about, "source", ""):
        yield voice.paragraph("{} {}", Styled("Source:", "emphasis"), source)


def preliminaries(model: Model) -> Iterator[Block]:
    voice = Voice(model)

    if not model.symbols and not model.definitions:
        return

    described: dict[Inline, list[str]] = {}
    for name, symbol in model.symbols.items():
        described.setdefault(_described(voice, symbol), []).append(name)
    for text, names in described.items():
        for start in range(0, len(names), _NAMES_TOGETHER):
            yield Item((Maths(joined(map(voice.name, names[start : start + _NAMES_TOGETHER]), COMMA)),), text)
    yield voice.paragraph("{}", _conventions(voice))
    yield from [voice.paragraph("Definitions:")] * bool(model.definitions)
    for name, definition in model.definitions.items():
        left = (
            e.Apply(name, 0, definition.indices)
            if definition.is_function
            else e.Ref(name, definition.indices)
        )
        if is_condition(model, definition.body):
            yield voice.paragraph("{} means {}.", left, definition.body)
        else:
            yield _with_derived(voice, left, definition.body)
    for rules in (model.steps, model.flows):
        for name, assignments in rules.items():
            yield from _rule(voice, name, assignments, rules is model.flows)
