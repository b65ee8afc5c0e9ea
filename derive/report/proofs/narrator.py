"""The steps of a certificate in words, found by walking them with the kernel's own rules."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import reduce

from derive.calculus.algebra import Algebra
from derive.calculus.conditions import conditions_of
from derive.calculus.simplify.trees import size
from derive.kernel import steps as s
from derive.kernel.boxes import CONVEX, Boxes, within
from derive.kernel.context import Context
from derive.kernel.lemmas import LEMMAS, instantiate
from derive.kernel.rules import Subgoal, subgoals, taylor
from derive.model import expr as e
from derive.model.binding import same_up_to_renaming
from derive.model.errors import TooLarge
from derive.report.blocks import Block, Chain, Inline, Link, Paragraph, Part, Styled, counted
from derive.report.proofs import combine
from derive.report.proofs.desk import CERTIFICATE, MAX_SHOWN, Desk, operators_in
from derive.report.proofs.direct import Shown, chain, directly, worked_out
from derive.report.voice import GAP

MAX_STEPS = 80  # told for one theorem; the certificate has the rest


def _has_oracle(step: s.Step) -> bool:
    return any(isinstance(node, s.Oracle) for node in step.walk())


def _grounds(context: Context, evident: e.Expr) -> list[e.Expr]:
    """The single facts that make a formula evident."""
    match evident:
        case e.And(parts):
            return [ground for part in parts for ground in _grounds(context, part)]
        case e.Or(parts) if held := [part for part in parts if context.holds(part)]:
            return _grounds(context, held[0])
        case e.Forall(indices, e.And(parts)):
            return [e.for_all(indices, part) for part in parts]
    return [evident]


class Narrator:
    def __init__(self, desk: Desk) -> None:
        self.desk, self.voice, self.pretty = desk, desk.voice, desk.pretty
        self._steps_told = 0
        self._told: set[tuple[e.Expr, s.Step]] = set()
        self._tried: dict[object, Shown | None] = {}

    def told(self, task: Subgoal) -> list[Block]:
        """A proof that ends with its goal. Nothing, if the goal is a fact or needs no word."""
        context, step, goal = task.context, task.proof, task.context.exposed(task.goal)
        if all(part in context.facts for part in e.conjuncts(goal)):
            return []
        if isinstance(step, s.Evident):
            return self._evident(context, goal)
        self._steps_told += 1
        if self._steps_told > MAX_STEPS:
            template = "The {} that show {} are in {}."
            count = sum(isinstance(node, s.Step) for node in step.walk())
            return [
                self.voice.paragraph(template, counted(count, "further step"), self._short(goal), CERTIFICATE)
            ]
        prepared: list[Block] = []
        if isinstance(goal, e.Cmp) and not isinstance(step, s.Unfold):
            if not _has_oracle(step) and (shown := self._directly(context, goal)):
                return self._stated(goal, shown)
            is_one_identity = all(
                node is step or node is s.EVIDENT for node in step.walk() if isinstance(node, s.Step)
            )
            if not (isinstance(step, s.Combine | s.Equate) and is_one_identity):
                prepared = self.prepared(context, goal)
        return [*prepared, *self._by_kind(step, context, goal, subgoals(step, context, goal))]

    def _short(self, formula: e.Expr) -> e.Expr | str:
        return (
            "the contradiction"
            if formula is e.FALSE
            else "this"
            if size(formula) > 10 * MAX_SHOWN
            else self.pretty(formula)
        )

    def _directly(self, context: Context, goal: e.Cmp, may_leap: bool = False) -> Shown | None:
        algebra = context.algebra
        key = (
            goal,
            may_leap,
            context.facts,
            algebra.keep,
            algebra.expand,
            len(algebra.values),
            len(algebra.arrays),
        )
        if key not in self._tried:
            pretty = self.pretty(goal)
            assert isinstance(pretty, e.Cmp)
            # An early fact can say more once the later ones have settled its cases.
            again = replace(context, algebra=reduce(Algebra.assuming, context.facts, algebra))
            self._tried[key] = directly(self.desk, again, pretty, may_leap)
        return self._tried[key]

    def _stated(self, goal: e.Cmp, shown: Shown) -> list[Block]:
        pretty = self.pretty(goal)
        reasons = [r for r in shown.reasons if isinstance(r, str) or self.pretty(r) is not pretty]
        if shown.blocks or not reasons:
            return shown.blocks
        return [self.voice.paragraph("We have {}, since {}.", pretty, self.desk.because(reasons))]

    def prepared(self, context: Context, goal: e.Expr, only_general: bool = False) -> list[Block]:
        """Each derivative or change is worked out once, from few hypotheses, and given a number."""
        blocks: list[Block] = []
        for node in operators_in(goal):
            is_given = isinstance(body := node.children[0], e.Ref) and body.name in context.model.symbols
            if is_given or self.desk.ledger.find(node, context):
                continue
            bare = self.desk.start.assume(conditions_of(context.model).defined(node))
            is_general = not context.algebra.keep and all(map(context.holds, bare.facts))
            setting = bare if is_general else context
            if (is_general or not only_general) and len(lines := worked_out(self.desk, setting, node)) > 2:
                tag = self.desk.ledger.record(node, lines[-1].expr, setting)
                *links, last = chain(self.desk, lines).links
                blocks.append(
                    Chain(self.voice.side(node), [*links, Link(last.row, (*last.reason, GAP, tag))])
                )
        return blocks

    def _evident(self, context: Context, goal: e.Expr) -> list[Block]:
        if goal is e.TRUE or any(same_up_to_renaming(goal, fact) for fact in context.facts):
            return []
        if context.is_absurd() or goal is e.FALSE:
            return self._absurdity(context)
        match goal:
            case e.And(parts):
                return self._parts([Subgoal(context, part, s.EVIDENT) for part in parts])
            case e.Forall() if context.holds(body := context.algebra.opened(goal).body):
                return self._evident(context, body)
            case e.Or(parts) if held := [part for part in parts if context.holds(part)]:
                return self._evident(context, held[0])
            case e.Or() if not operators_in(goal):
                return []
            case e.Cmp() if shown := self._directly(context, goal, may_leap=True):
                return self._stated(goal, shown)
            case e.Holds() | e.Forall() | e.Not() if not operators_in(goal):
                return []
        is_identity = isinstance(goal, e.Cmp) and goal.op == "=="
        by_signs = ("put in every definition, expand, and read off the sign of each term",)
        why = self.desk.by_expansion(goal) if is_identity else by_signs
        return [*self.prepared(context, goal), self.voice.display(self.pretty(goal), why)]

    def _absurdity(self, context: Context) -> list[Block]:
        for fact in reversed(context.facts):
            others = replace(context, facts=tuple(f for f in context.facts if f is not fact)).reading()
            with suppress(TooLarge):
                if (denial := others.exposed(e.negate(fact))) is not e.FALSE and others.holds(denial):
                    ending = self.voice.paragraph("This cannot happen: it contradicts {}.", self.pretty(fact))
                    shown = (
                        self._directly(others, denial, may_leap=True) if isinstance(denial, e.Cmp) else None
                    )
                    if shown and shown.blocks:
                        return [*shown.blocks, ending]
                    reasons = self.desk.because(shown.reasons if shown and shown.reasons else [denial])
                    return [
                        self.voice.paragraph(
                            "This cannot happen: {} fails, since {}.", self.pretty(fact), reasons
                        )
                    ]
        return [self.voice.paragraph("This cannot happen, since the facts above exclude each other.")]

    def _parts(self, tasks: Sequence[Subgoal]) -> list[Block]:
        """Parts that need no calculation share one sentence."""
        defined, plain, worked = list[e.Expr](), [], []
        for task in tasks:
            goal, blocks = task.context.exposed(task.goal), self.told(task)
            if goal in self.desk.for_definedness and task.proof is s.EVIDENT:
                defined += map(self.pretty, _grounds(task.context, goal))
            elif blocks:
                worked.append((goal, blocks))
            elif goal.names:
                plain.append(self.pretty(goal))
        sentences = {"Everything is defined, as {}.": defined, "It is immediate that {}.": plain}
        found: list[Block] = [
            self.voice.paragraph(words, parts) for words, parts in sentences.items() if parts
        ]
        for goal, blocks in worked:
            is_own_title = len(worked) == 1 or len(blocks) == 1
            found += (
                blocks if is_own_title else [Part(self.voice.say("To show: {}.", self._short(goal)), blocks)]
            )
        return found

    def _aside(self, task: Subgoal) -> list[Block]:
        """A side result, which says what it is about if it takes more than a line."""
        if (task.goal, task.proof) in self._told and task.proof is not s.EVIDENT:
            return []
        self._told.add((task.goal, task.proof))
        if len(blocks := self.told(task)) < 2:
            return blocks
        return [
            Part(
                self.voice.say("First we show that {}.", self._short(task.context.exposed(task.goal))), blocks
            )
        ]

    def _case(self, number: int, case: e.Expr, task: Subgoal) -> Block:
        head = self.voice.say("{} {}.", Styled(f"Case {number}:", "emphasis"), self.pretty(case))
        return Part(
            head, self.told(task) or [self.voice.paragraph("Then {} at once.", self._short(task.goal))]
        )

    def _by_kind(self, step: s.Step, context: Context, goal: e.Expr, tasks: list[Subgoal]) -> list[Block]:
        say, pretty = self.voice.paragraph, self.pretty
        match step:
            case s.Each():
                return self._parts(tasks)
            case s.Fix(indices):
                return [say("Take any {}.", list(indices)), *self.told(tasks[0])]
            case s.Suppose(part) if isinstance(goal, e.Or):
                others = [pretty(e.negate(other)) for n, other in enumerate(goal.parts) if n != part]
                return [
                    say("Suppose that {}; we show {}.", others, pretty(goal.parts[part])),
                    *self.told(tasks[0]),
                ]
            case s.Absurd():
                return [
                    say("Suppose, to the contrary, that {}.", pretty(e.negate(goal))),
                    *self.told(tasks[0]),
                ]
            case s.Have():
                return [*self._aside(tasks[0]), *self.told(tasks[1])]
            case s.Cases(cases):
                branches = enumerate(zip(cases.parts, tasks[1:], strict=True), 1)
                return [*self._aside(tasks[0]), *(self._case(n, case, task) for n, (case, task) in branches)]
            case s.Positions(index):
                return [self._case(n, e.compare(index, "==", n), task) for n, task in enumerate(tasks, 1)]
            case s.Instance(general) if context.exposed(general) in context.facts:
                return self.told(tasks[1])
            case s.Instance():
                return self._concluded(tasks, self.voice.say("In particular,"))
            case s.Obtain(_, indices):
                failing = [pretty(fact) for fact in tasks[1].context.facts[len(context.facts) :]]
                return [
                    *self._aside(tasks[0]),
                    say("Choose {} such that {}.", list(indices), failing),
                    *self.told(tasks[1]),
                ]
            case s.Lemma():
                return self._lemma(step, tasks)
            case s.Substitute(equation):
                return [
                    *self._aside(tasks[0]),
                    say("From here on we use {}.", pretty(equation)),
                    *self.told(tasks[1]),
                ]
            case s.Taylor():
                return self._taylor(step, context, tasks)
            case s.Probe(vector):
                opening = say("Let {} be any vector other than 0.", self.voice.called([vector]))
                rows = [
                    fact
                    for fact in tasks[0].context.facts[len(context.facts) :]
                    if isinstance(fact, e.Forall)
                ]
                return [
                    opening,
                    *(say("Suppose that {}.", pretty(row)) for row in rows),
                    *self.told(tasks[0]),
                ]
            case s.Combine() | s.Equate():
                return self._combined(step, context, goal, tasks)
            case s.Oracle(solver):
                warning = "The solver {} reports {}. No certificate backs its word."
                return [say("{} " + warning, Styled("Not certified.", "strong"), solver, self._short(goal))]
            case Boxes():
                return self._boxes(step, tasks)
        return [block for task in tasks for block in self.told(task)]

    def _concluded(self, tasks: list[Subgoal], lead: Inline) -> list[Block]:
        """A premise, the facts that a rule draws from it, and the goal from those."""
        premise, rest = tasks
        drawn = [self.pretty(fact) for fact in rest.context.facts[len(premise.context.facts) :]]
        return [
            *self._aside(premise),
            *[self.voice.paragraph("{} {}.", lead, drawn)] * bool(drawn),
            *self.told(rest),
        ]

    def _lemma(self, step: s.Lemma, tasks: list[Subgoal]) -> list[Block]:
        conclusion = tasks[1].context.exposed(instantiate(step.name, dict(step.arguments))[1])
        goal = tasks[1].context.exposed(tasks[1].goal)
        shown = goal if goal in e.conjuncts(conclusion) else conclusion
        displays = [
            self.voice.display(self.pretty(part), (LEMMAS[step.name].reason,)) for part in e.conjuncts(shown)
        ]
        premise = self._aside(tasks[0])
        ending = [] if self.pretty(goal) is self.pretty(shown) else self.told(tasks[1])
        return [*premise, *[self.voice.paragraph("Hence")] * bool(premise), *displays, *ending]

    def _taylor(self, step: s.Taylor, context: Context, tasks: list[Subgoal]) -> list[Block]:
        name = "the mean value theorem" if step.order == 1 else "Taylor’s theorem"
        expansion = e.conjuncts(taylor(context, step.function, step.a, step.b, step.order, step.point)[1])[0]
        template = "By {}, there is a point {} between {} and {} with"
        return [
            *(
                [Part(("The function is smooth on the interval:",), self.told(tasks[0]))]
                if step.smooth is not s.EVIDENT
                else []
            ),
            self.voice.paragraph(template, name, step.point, self.pretty(step.a), self.pretty(step.b)),
            self.voice.display(self.pretty(expansion)),
            *self.told(tasks[1]),
        ]

    def _combined(
        self, step: s.Combine | s.Equate, context: Context, goal: e.Expr, tasks: list[Subgoal]
    ) -> list[Block]:
        deeper = [task for task in tasks if task.proof is not s.EVIDENT]
        if (
            deeper
            and isinstance(goal, e.Cmp)
            and (shown := self._directly(context.assume(*(t.goal for t in deeper)), goal))
        ):
            return [*(b for task in deeper for b in self._aside(task)), *self._stated(goal, shown)]
        facts = [
            block
            for task in tasks
            if task in deeper or operators_in(task.goal)
            for block in self._aside(task)
        ]
        context = context.assume(*(task.goal for task in tasks))
        if isinstance(step, s.Combine):
            return [*facts, *combine.combination(self.desk, context, goal, step)]
        assert isinstance(goal, e.Cmp)
        return [*facts, *combine.equation(self.desk, context, goal, step)]

    def _boxes(self, step: Boxes, tasks: list[Subgoal]) -> list[Block]:
        say, claim = self.voice.say, self.pretty(step.claim)
        region = [f for span in step.spans if (f := within(span)) is not e.TRUE] + [
            g.formula for g in step.givens
        ]
        sentence = say("Interval arithmetic with rigorous rounding shows {}", claim)
        if step.spans:
            sentence += (
                say(" wherever {}", [self.pretty(fact) for fact in region]) if region else say(" everywhere")
            )
            parts = counted(sum(part < 0 for part in step.tree), "box", "boxes")
            sentence += say(", on {} listed in {}", parts, CERTIFICATE)
        if CONVEX in step.tree:
            centre = [
                e.compare(span.variable, "==", c) for span, c in zip(step.spans, step.centre, strict=True)
            ]
            sentence += say(
                ". Near {} the gap between the sides is strictly convex, "
                "and there it is flat and not negative",
                centre,
            )
        before = [block for task in tasks[:-1] if task.proof is not s.EVIDENT for block in self._aside(task)]
        return [*before, Paragraph((*sentence, ".")), *self.told(tasks[-1])]
