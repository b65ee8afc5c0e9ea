"""Claims about every size, made false by a slip in their model: python -m tests.soundness.mutants SECONDS [SEED]

An exact counterexample shows that a mutant is false. The kernel must then refuse both the proof of the original
and whatever the search finds when it is not told which of its subgoals are false.
"""

import random
import re
import sys
import time
from collections import Counter
from contextlib import suppress
from functools import cache
from itertools import count
from unittest.mock import patch

from derive.kernel.certificate import verify
from derive.kernel.claims import Proofs, obligations
from derive.kernel.context import Invalid
from derive.model.errors import InputError, TooLarge
from derive.model.load import model_from_text
from derive.model.model import Source
from derive.prove.budget import Budget, OutOfTime
from derive.prove.driver import settle
from derive.prove.portfolio import search_with
from derive.prove.refute import find_counterexample
from tests.models import CASES

FILES = [
    path for folder in ("sized", "further", "toolbox") for path in sorted((CASES / folder).glob("*.toml"))
]
SLIPS = [
    *((" - ", " + "), (r" \+ ", " - "), (" <= ", " < "), (" >= ", " > "), (" < ", " <= "), (" > ", " >= ")),
    *(
        (" == ", " <= "),
        (" <= ", " >= "),
        (r"\^2", ""),
        ("/2", ""),
        (r"2\*", ""),
        (r"\b1\b", "2"),
        (r"\b2\b", "3"),
    ),
    *((r"\[i,j\]", "[j,i]"), (r"\[i\]", "[j]"), (r"\[j\]", "[i]"), (r", j\)", ", i)"), (r"abs\(", "(")),
    *(("symmetric", "real"), (", zero diagonal", ""), ("positive definite", "positive semidefinite")),
    *(("positive semidefinite", "symmetric"), ('">=? 0"', '"real"'), (r"\{-1, 1\}", "[-1, 1]")),
    (r'(?<=given = \[)"[^"]*",? ?', ""),
]


@cache
def original(path):
    return model_from_text(Source(str(path), path.read_text("utf-8")), path.stem)


@cache
def original_proof(path, position):
    return settle(original(path), original(path).claims[position], Budget.of(5)).evidence


def mutant(rng, path):
    text = path.read_text("utf-8")
    places = [(found.span(), new) for old, new in SLIPS for found in re.finditer(old, text)]
    (start, end), new = rng.choice(places)
    return model_from_text(Source(str(path), text[:start] + new + text[end:]), path.stem)


def searched_blindly(model, claim, seconds):
    search = search_with(Budget.of(seconds).share(1, 0))
    with patch("derive.prove.doubt.find_counterexample", return_value=None), suppress(OutOfTime, TooLarge):
        proofs = [search.prove(task.context, task.goal) for task in obligations(model, claim)]
        return Proofs(tuple(proofs)) if all(proofs) else None


def is_accepted(model, claim, evidence):
    with suppress(Invalid):
        return evidence is not None and verify(model, claim, evidence).verdict == "proved"
    return False


def outcomes(seed, seconds=0.5):
    """One for each claim that the slip made false. That of a fault starts with `FAULT`."""
    rng = random.Random(seed)
    path = rng.choice(FILES)
    with suppress(InputError):
        model = mutant(rng, path)
        for position, claim in enumerate(model.claims):
            with suppress(OutOfTime, TooLarge):
                if claim.expect == "proved" and find_counterexample(
                    model, claim, Budget.of(0.1).share(1, 0), False
                ):
                    offered = original_proof(path, position), searched_blindly(model, claim, seconds)
                    is_fault = any(is_accepted(model, claim, evidence) for evidence in offered)
                    yield f"FAULT at seed {seed}: {path.stem}, {claim.id}" if is_fault else "refused"


if __name__ == "__main__":
    deadline, found = time.monotonic() + float(sys.argv[1]), Counter()
    for seed in count(int(sys.argv[2]) if sys.argv[2:] else 0):
        if time.monotonic() > deadline:
            break
        found.update(outcomes(seed))
    print(*(f"{number:8} {outcome}" for outcome, number in found.most_common()), sep="\n")
    sys.exit(found.keys() != {"refused"})
