"""One claim: its statement with every hypothesis, and what its evidence shows."""

from collections.abc import Iterator, Sequence

from derive.calculus.simplify.arrange import is_negative
from derive.calculus.simplify.trees import size
from derive.kernel.claims import Contradiction, Obligation, Proofs, obligations, premises
from derive.kernel.instability import Unstable
from derive.kernel.points import Counterexample, unpacked
from derive.kernel.ranges import Range
from derive.kernel.rules import Subgoal
from derive.kernel.steps import Step
from derive.kernel.theorems import ByTheorem
from derive.model import expr as e
from derive.model.errors import TooLarge
from derive.model.model import Claim, Model
from derive.prove.explain import conventions
from derive.prove.verdict import Verdict
from derive.report.blocks import Block, Chain, Inline, Part, Proof, Statement, Styled
from derive.report.preliminaries import assumptions, remarks
from derive.report.proofs.counterexample import counterexample, settings
from derive.report.proofs.desk import CERTIFICATE, MAX_SHOWN, Desk, Ledger, is_small, operators_in
from derive.report.proofs.narrator import Narrator
from derive.report.voice import Voice, abridged, code

_LONG_SIDE = 40
_INDUCTION = {
    "at the start": "At the start the invariant holds.",
    "after a step": "A step keeps the invariant, and keeps each symbol in its domain.",
    "conclusion": "The invariant gives the result.",
}


def theorem(model: Model, claim: Claim, verdict: Verdict, ledger: Ledger) -> list[Block]:
    rule = claim.under or claim.stable
    moving = [e.Rate(e.ZERO, rule) if rule in model.flows else e.Next(e.ZERO, rule)] if rule else []
    voice = Voice(model, [*claim.formulas, *moving])
    desk = Desk(voice, ledger, claim)
    try:
        proof = _proof(desk, claim, verdict)
    except TooLarge:
        proof = [Proof([voice.paragraph("The steps are too long to print; {} holds them.", CERTIFICATE)])]
    voice.abbreviations = {
        expr: letter for expr, letter in voice.abbreviations.items() if expr is verdict.found.get("V")
    }
    blocks = [*_statement(voice, claim, verdict, _tag(desk, claim, verdict))]
    if verdict.verdict == "unknown":
        blocks.append(voice.paragraph("{} This is neither proved nor refuted.", Styled("Open.", "strong")))
    name = claim.id + {"proved": "", "refuted": ", false", "vacuous": ", vacuous"}.get(
        verdict.verdict, ", open"
    )
    return [
        Statement("theorem" if verdict.verdict == "proved" else "claim", name, blocks),
        *proof,
        *remarks(voice, claim),
    ]


def _tag(desk: Desk, claim: Claim, verdict: Verdict) -> Inline:
    """An equation that says what a derivative or a change is gets a number, for later proofs to cite."""
    show = claim.show.body if isinstance(claim.show, e.Forall) else claim.show
    if not isinstance(verdict.evidence, Proofs) or claim.under or not verdict.certified:
        return ()
    sides = show.children if isinstance(show, e.Cmp) and show.op == "==" else ()
    for side, other in zip(sides, reversed(sides), strict=True):
        sign, node = (-1, -side) if is_negative(side) else (1, side)
        if operators_in(node) == [node] and node not in other.walk():
            return (desk.ledger.record(node, sign * other, premises(desk.model, claim)),)
    return ()


def _statement(voice: Voice, claim: Claim, verdict: Verdict, tag: Inline) -> Iterator[Block]:
    say = voice.say
    text = title = say("{} ", Styled(claim.title.rstrip(".") + ".", "emphasis")) if claim.title else ()
    if known := assumptions(voice, claim):
        text += say("Assume that {}. ", known)
    if claim.fixed:
        text += say("Put {}. ", settings(voice, claim.fixed))
    if rules := [*map(code, voice.steps), *map(code, voice.flows)]:
        text += say(
            "Follow {} {}. ", "the rules" if rules[1:] else "the step" if voice.steps else "the flow", rules
        )
    if claim.under:
        text += say("Start where {}. ", list(claim.initially)) if claim.initially else ()
        text += say("Suppose that {} at each step. ", list(claim.given)) if claim.given else ()
    elif claim.given:
        text += say("Suppose that {}. ", list(claim.given))
    then = "The claim is that" if verdict.verdict != "proved" else "Then" if text != title else "We have"
    if claim.stable:
        yield voice.paragraph("{}{} {}", text, then, _stability(voice, claim, verdict))
    elif claim.find and claim.find in verdict.found:
        yield voice.paragraph("{}{}", text, then)
        yield voice.display(claim.show)
        exactly = "in every such case, if and only if" if verdict.found.get("exact") else "whenever"
        yield voice.paragraph("{}", exactly)
        yield voice.display(verdict.found[claim.find])
    elif claim.show is e.FALSE:
        yield voice.paragraph("{}{} these hypotheses cannot hold together.", text, then)
    else:
        wanted = (
            say(", for values of {} that are to be found,", voice.called([claim.find])) if claim.find else ()
        )
        yield voice.paragraph(
            "{}{}{}{}", text, then, ", after any number of steps," * bool(claim.under), wanted
        )
        yield voice.display(claim.show, tag)


def _stability(voice: Voice, claim: Claim, verdict: Verdict) -> Inline:
    point = voice.say("the point {}", settings(voice, claim.at)) if claim.at else ("the origin",)
    kind = "an" if claim.within else "a globally"
    text = voice.say("{} is {} asymptotically stable equilibrium", point, kind)
    if claim.within and not isinstance(claim.within, str):
        text += voice.say(", with a Lyapunov function on the region {}", list(claim.within))
    if "level" in verdict.found:
        inside = e.compare(verdict.found["V"], "<", verdict.found["level"])
        text += voice.say(
            ". {} attracts the part of {} around it",
            "It" if claim.lyapunov else "With the function found below, it",
            inside,
        )
    return (*text, ".")


def _proof(desk: Desk, claim: Claim, verdict: Verdict) -> list[Block]:
    model, voice, narrator = desk.model, desk.voice, Narrator(desk)
    match evidence := verdict.evidence:
        case Counterexample():
            return [Proof(counterexample(voice, claim, evidence), "Counterexample")]
        case Contradiction(step):
            blocks = narrator.told(Subgoal(premises(model, claim), e.FALSE, step))
            return [
                Proof(
                    [
                        voice.paragraph("The hypotheses contradict each other, so the claim says nothing."),
                        *blocks,
                    ],
                    "Why",
                )
            ]
        case Proofs(steps) if claim.under:
            invariant = list(claim.invariant or [claim.show])
            tasks = [task._replace(label=_INDUCTION[task.label]) for task in obligations(model, claim)]
            blocks = [
                voice.paragraph("By induction on the number of steps, with the invariant {}.", invariant)
            ]
            blocks += _conditions(narrator, tasks, steps, with_facts=False)
        case Proofs(steps):
            (task,) = obligations(model, claim)
            desk.for_definedness = set(e.conjuncts(task.goal)) - set(
                e.conjuncts(task.context.exposed(claim.show))
            )
            blocks = list(_lettered(desk, claim))
            told = narrator.told(Subgoal(task.context, task.goal, steps[0]))
            blocks += told or [voice.paragraph("This is immediate from the hypotheses and the definitions.")]
        case ByTheorem():
            blocks = list(_by_theorem(narrator, claim, evidence))
        case _:
            return []
    notes = [voice.paragraph("By convention, {}.", note) for note in conventions(model, claim)]
    if not verdict.certified:
        notes.append(
            voice.paragraph(
                "{} Part of this proof rests on a solver’s word.", Styled("Not certified.", "strong")
            )
        )
    return [Proof([*notes, *blocks], "Proof" if verdict.verdict == "proved" else "Refutation")]


def _by_theorem(narrator: Narrator, claim: Claim, evidence: ByTheorem) -> Iterator[Block]:
    voice, used = narrator.voice, evidence.theorem(narrator.voice.model, claim)
    yield voice.paragraph("{} {}", Styled(f"{used.name}.", "emphasis"), used.statement)
    for name, value in used.found.items():
        if isinstance(value, e.Expr) and name != claim.find:
            yield from _found(narrator.desk, name, value)
    if isinstance(evidence, Unstable | Range):
        values = unpacked(evidence.point if isinstance(evidence, Unstable) else evidence.example)
        checked = [f": {each}" for each in used.checked]
        yield voice.paragraph("Take {}{}.", settings(voice, values), "".join(checked))
    for task in used.obligations:
        yield from narrator.prepared(task.context, task.context.exposed(task.goal), only_general=True)
    yield from _conditions(narrator, used.obligations, evidence.proofs, with_facts=True)


def _found(desk: Desk, name: str, value: e.Expr) -> Iterator[Block]:
    voice = desk.voice
    if isinstance(value, e.FORMULAS):
        yield voice.paragraph("The set is {}.", value)
    elif isinstance(value, e.Ref) or name == "level":
        if value is not e.Ref(name, ()):
            yield voice.paragraph("Here {} is {}.", "the level" if name == "level" else name, value)
    else:
        written = voice.link("==", abridged(value, MAX_SHOWN))
        yield voice.paragraph(
            "For {} take{}", name, f" this, which {CERTIFICATE} has in full:" * (size(value) > MAX_SHOWN)
        )
        yield Chain(voice.name(desk.letter_for(value, name, f"{name}_star")), [written])


def _lettered(desk: Desk, claim: Claim) -> Iterator[Block]:
    """A long side of the claim is not written out again and again."""
    sides = claim.show.children if isinstance(claim.show, e.Cmp) else ()
    for side, place, letter in zip(sides, ("left", "right"), "pq", strict=False):
        if size(side) > _LONG_SIDE and not operators_in(side):
            name = desk.voice.called([desk.letter_for(side, letter, letter.upper())])
            yield desk.voice.paragraph("Write {} for the {} side.", name, place)


def _is_idle(desk: Desk, fact: e.Expr) -> bool:
    return is_small(desk.start, fact) and desk.start.holds(fact)


def _conditions(
    narrator: Narrator, tasks: Sequence[Obligation], proofs: Sequence[Step], with_facts: bool
) -> Iterator[Block]:
    desk, voice = narrator.desk, narrator.voice
    everywhere = set.intersection(*(set(task.context.facts) for task in tasks)) if tasks else set()
    for number, (task, proof) in enumerate(zip(tasks, proofs, strict=True), 1):
        label = task.label[0].upper() + task.label[1:].rstrip(".")
        head = voice.say("{}", Styled(f"{number}. {label}.", "emphasis"))
        facts = [e.compare(e.Ref(n, ()), "==", k) for n, k in task.context.algebra.sizes.items()]
        if (
            with_facts
            and task.goal is not e.TRUE
            and (
                local := [
                    *facts,
                    *(f for f in task.context.facts if f not in everywhere and not _is_idle(desk, f)),
                ]
            )
        ):
            head += voice.say(" Suppose that {}.", [desk.pretty(fact) for fact in local])
        goal = task.context.exposed(task.goal)
        blocks = narrator.told(Subgoal(task.context, goal, proof))
        plain = (
            voice.say(" That is clear from the formulas.")
            if goal is e.TRUE
            else voice.say(" Then {}.", desk.pretty(goal))
        )
        yield Part(head, blocks) if blocks else voice.paragraph("{}{}", head, plain)
