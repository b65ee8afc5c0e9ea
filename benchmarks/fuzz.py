"""Fuzz the model loader or the certificate reader: python benchmarks/fuzz.py models|certificates SECONDS

Damaged input must be read or refused, never crash or stall. Damaged evidence must never change a verdict.
"""

import json
import random
import re
import signal
import sys
import time
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from derive.kernel.certificate import all_claims, loads, verify
from derive.kernel.context import Invalid
from derive.model.errors import InputError
from derive.model.load import BUILT_IN_FOLDER, model_from_text
from derive.model.model import Source

ROOT = Path(__file__).parents[1]
STALL_SECONDS = 10
TOKEN = re.compile(r"\w+|\s+|.")
PIECES = [
    *"+-*/^()[]{},.'\"=<>#\\\n\t\x00²½√−≤（η权\u200b\ufeff",
    *re.split(" ", "** == and or not in true pi 0 1 0.5 1e400 9^9^9 99999999999 inf nan 1979-05-27 [] {}"),
    *re.split(" ", "sum( grad( next( rate( where( solve( integral( max( f'( [[claim]] index"),
]
VALUES = [
    None,
    True,
    -1,
    0,
    1,
    2,
    10**30,
    0.5,
    "",
    "0",
    "-1",
    "1/0",
    "1/3",
    "9999999",
    "==",
    "<",
    "n",
    [],
    {},
]


class Stalled(BaseException):
    pass


def damaged_text(rng: random.Random, text: str) -> str:
    """Most of the damage is inside quotes, where it gets past TOML to the expression parser."""
    for _ in range(rng.choice([1, 1, 2, 4])):
        quoted = [found.span(1) for found in re.finditer(r'"([^"\n]{1,120})"', text)]
        start, end = rng.choice(quoted) if quoted and rng.random() < 0.8 else (0, len(text))
        tokens, others = TOKEN.findall(text[start:end]) or [""], TOKEN.findall(text) or [""]
        at = rng.randrange(len(tokens))
        old = tokens[at : at + rng.choice([0, 1, 1, 1, 3])]
        elsewhere = text[slice(*rng.choice(quoted))] if quoted else ""
        choices = [
            [],
            [rng.choice(PIECES)],
            [rng.choice(others)],
            old * rng.choice([2, 200]),
            [f"({elsewhere})"],
        ]
        tokens[at : at + len(old)] = rng.choice(choices)
        text = text[:start] + "".join(tokens) + text[end:]
    return text


def try_model(rng: random.Random, text: str) -> str:
    try:
        all_claims(model_from_text(Source("fuzz.toml", damaged_text(rng, text)), "fuzz"))
    except InputError as error:
        assert str(error).startswith(("fuzz.toml:", *(path.name for path in BUILT_IN_FOLDER.iterdir()))), (
            error
        )
        return "refused"
    return "read"


def _damage(rng: random.Random, data: Any, nodes: list[Any]) -> None:
    key = rng.choice(list(data)) if isinstance(data, dict) else rng.randrange(len(data))
    old = data[key]
    if isinstance(old, list | dict) and old and rng.random() < 0.85:
        _damage(rng, old, nodes)
    elif type(old) is int and rng.random() < 0.8:
        data[key] = rng.randrange(abs(old) + 2)
    elif isinstance(old, str) and rng.random() < 0.5:
        data[key] = rng.choice(
            [item for row in nodes if type(row) is list for item in row if type(item) is str] or [""]
        )
    elif rng.random() < 0.2:
        del data[key]
    else:
        data[key] = json.loads(json.dumps(rng.choice([*VALUES, [old], [old, old]])))


def try_certificate(rng: random.Random, text: str) -> str:
    data = json.loads(text)
    truth = {claim["id"]: claim["verdict"] for claim in data["claims"]}
    sources, nodes = json.dumps(data["sources"]), data["nodes"]
    for _ in range(rng.choice([1, 1, 2, 5])):
        _damage(rng, nodes if nodes and rng.random() < 0.85 else data, nodes)
    is_garbled = rng.random() < 0.1
    try:
        certificate = loads(damaged_text(rng, text) if is_garbled else json.dumps(data))
    except InputError, Invalid:
        return "refused"
    outcome, is_same = "replayed", not is_garbled and json.dumps(data["sources"]) == sources
    for claim in all_claims(certificate.model):
        if evidence := certificate.stated[claim.id][1]:
            try:
                result = verify(certificate.model, claim, evidence)
            except Invalid:
                outcome = "invalid"
                continue
            if is_same and result.certified and truth[claim.id] != "unknown":
                assert (result.verdict == "refuted") == (truth[claim.id] == "refuted"), claim.id
    return outcome


TARGETS: dict[str, tuple[Callable[[random.Random, str], str], list[Path]]] = {
    "models": (try_model, sorted(BUILT_IN_FOLDER.glob("*.toml"))),
    "certificates": (try_certificate, sorted(ROOT.glob("proofs/*.cert.json"))),
}


def fuzz(target: str, seeds: Iterable[int], files: list[Path] | None = None) -> Counter[str]:
    """How often each outcome came up. That of a fault starts with `FAULT`, and names the seed."""
    attempt, corpus = TARGETS[target]
    texts, outcomes = [path.read_text("utf-8") for path in files or corpus], Counter[str]()

    def stall(*_: object) -> None:
        raise Stalled

    signal.signal(signal.SIGPROF, stall)
    for seed in seeds:
        rng = random.Random(seed)
        signal.setitimer(signal.ITIMER_PROF, STALL_SECONDS)
        try:
            outcomes[attempt(rng, rng.choice(texts))] += 1
        except (Exception, Stalled) as error:
            outcomes[f"FAULT at seed {seed}: {error!r:.200}"] += 1
        finally:
            signal.setitimer(signal.ITIMER_PROF, 0)
    return outcomes


def _seeds_for(seconds: float) -> Iterable[int]:
    deadline, seed = time.monotonic() + seconds, 0
    while time.monotonic() < deadline:
        yield (seed := seed + 1)


if __name__ == "__main__":
    found = fuzz(sys.argv[1], _seeds_for(float(sys.argv[2])), [Path(file) for file in sys.argv[3:]])
    print(*(f"{count:8} {outcome}" for outcome, count in found.most_common()), sep="\n")
    print(f"{found.total():8} inputs in {time.process_time():.0f} s of CPU time")
    sys.exit(any(outcome.startswith("FAULT") for outcome in found))
