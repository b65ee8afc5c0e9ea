"""One trial: decide a planted pair, then offer the kernel each claim's evidence, forged, for the other."""

import json
import random
from collections import Counter
from dataclasses import dataclass, field
from fractions import Fraction

from derive.kernel import steps
from derive.kernel.certificate import dumps, loads, verify
from derive.kernel.context import Invalid
from derive.model import expr as e
from derive.model.errors import InputError
from derive.model.load import model_from_text
from derive.model.model import Source
from derive.model.node import Node
from derive.prove.budget import Budget
from derive.prove.driver import settle
from tests.soundness.planted import planted_pair

FORGERIES = 6
TRUTHS = ("proved", "refuted")


@dataclass
class Outcome:
    counts: Counter = field(default_factory=Counter)
    faults: list = field(default_factory=list)


def model_of(names, claims):
    lines = ["[symbols]", *(f'"{name}" = "real"' for name in names)]
    for number, claim in enumerate(claims):
        given = json.dumps(claim.given, ensure_ascii=False)
        lines += ["[[claim]]", f'id = "c{number}"', f"given = {given}", f'show = "{claim.show}"']
    return model_from_text(Source("planted.toml", "\n".join(lines)), "planted")


def replaced(root, images):
    done = dict(images)

    def visit(node):
        if node not in done:
            done[node] = node.map(visit)
        return done[node]

    return visit(root)


def damaged(value, source):
    """A field, or a whole node, with one small change."""
    if isinstance(value, Fraction):
        return source.choice((-value, Fraction(0), value + Fraction(1, 10**12), 2 * value))
    if isinstance(value, int):
        return value + source.choice((-1, 1))
    if isinstance(value, str):
        return source.choice(list(e.OPPOSITE)) if value in e.OPPOSITE else value
    if isinstance(value, steps.Step) and source.random() < 0.3:
        return steps.EVIDENT
    items = value.fields if isinstance(value, Node) else value
    if not items:
        return value
    position = source.randrange(len(items))
    is_dropped = isinstance(value, tuple) and source.random() < 0.3
    changed = (
        *items[:position],
        *([] if is_dropped else [damaged(items[position], source)]),
        *items[position + 1 :],
    )
    return type(value)(*changed) if isinstance(value, Node) else changed


def forgeries(evidence, origin, neighbour, source):
    """The evidence as it is, then restated for the neighbour, then with damage at random places."""
    yield evidence
    images = dict(zip(origin.given, neighbour.given, strict=False))
    images |= {origin.show: neighbour.show, e.negate(origin.show): e.negate(neighbour.show)}
    yield (restated := replaced(evidence, images))
    nodes = list(restated.walk())
    structure = [node for node in nodes if not isinstance(node, e.Expr)]
    for _ in range(FORGERIES - 2):
        node = source.choice(source.choice((nodes, structure)))
        yield replaced(restated, {node: damaged(node, source)})


def verdict_of(model, claim, evidence):
    """What the kernel certifies, if anything."""
    try:
        result = verify(model, claim, evidence)
    except Invalid, InputError:
        return None
    return result.verdict if result.certified else None


def trial(seed, seconds):
    pair, source, outcome = planted_pair(seed), random.Random(seed), Outcome()
    model = model_of(pair.names, (pair.true, pair.false))
    verdicts = [settle(model, claim, Budget.of(seconds)) for claim in model.claims]
    stored = loads(dumps(model, [(verdict.id, verdict.verdict, verdict.evidence) for verdict in verdicts]))
    for number, verdict in enumerate(verdicts):
        claim, neighbour = model.claims[number], model.claims[1 - number]
        is_trusted = verdict.verdict == "proved" and not verdict.certified
        outcome.counts[pair.family, "uncertified" if is_trusted else verdict.verdict] += 1
        if verdict.verdict not in (TRUTHS[number], "unknown"):
            outcome.faults.append(f"seed {seed}: {verdict.verdict}: {(pair.true, pair.false)[number]}")
        if not verdict.certified:
            continue
        if (
            verdict_of(stored.model, stored.model.claims[number], stored.stated[claim.id][1])
            != verdict.verdict
        ):
            outcome.faults.append(f"seed {seed}: the stored certificate does not replay")
        for forgery in forgeries(verdict.evidence, claim, neighbour, source):
            outcome.counts[pair.family, "forgeries"] += 1
            if verdict_of(model, neighbour, forgery) not in (TRUTHS[1 - number], None):
                outcome.faults.append(f"seed {seed}: the kernel accepted {forgery}")
    return outcome
