"""Scalar claims decided by derive, Z3 and cvc5, side by side.

    python -m benchmarks.scalar.compare [MODEL.toml] [--timeout 10] [--solvers derive z3 cvc5]

Each attempt has a fresh process. The clock starts once the model is read and the solver is imported. Our time
includes the replay of the certificate, the search for a point that meets the givens, and libraries loaded on
the way.
"""

import argparse
import importlib
import multiprocessing
import time
from pathlib import Path
from typing import NamedTuple

from pebble import ProcessExpired, concurrent

from benchmarks.scalar import peers
from derive.model.load import load_model
from derive.model.model import Claim

CASES = Path(__file__).parents[2] / "tests" / "cases" / "scalar.toml"
MODULES = {"derive": "derive.prove.driver", "z3": "z3", "cvc5": "cvc5"}
START_UP_SECONDS = 2


class Result(NamedTuple):
    verdict: str
    seconds: float
    certified: bool = False


def _attempt(solver: str, path: Path, position: int, seconds: float) -> Result:
    module, model = importlib.import_module(MODULES[solver]), load_model(path)
    claim, started = model.claims[position], time.perf_counter()
    if solver == "derive":
        verdict = module.decide(model, claim, seconds)
        return Result(verdict.verdict, time.perf_counter() - started, verdict.certified)
    try:
        answer = (peers.ask_z3 if solver == "z3" else peers.ask_cvc5)(model, claim, seconds)
    except peers.Unsupported:
        answer = "unknown"
    return Result(answer, time.perf_counter() - started)


def measure(solver: str, path: Path, position: int, seconds: float) -> Result:
    started = time.perf_counter()
    run = concurrent.process(timeout=seconds + START_UP_SECONDS, context=multiprocessing.get_context("spawn"))
    try:
        result = run(_attempt)(solver, path, position, seconds).result()
    except TimeoutError, ProcessExpired:
        return Result("unknown", min(time.perf_counter() - started, seconds))
    return result if result.seconds <= seconds else Result("unknown", seconds)


def summarise(claims: tuple[Claim, ...], results: dict[str, list[Result]]) -> None:
    print("\n| solver | decided | wrong | seconds on the algebraic claims |\n| --- | --- | --- | --- |")
    for solver, column in results.items():
        pairs = list(zip(claims, column, strict=True))
        right = sum(result.verdict == claim.expect for claim, result in pairs)
        wrong = sum(result.verdict not in (claim.expect, "unknown") for claim, result in pairs)
        algebraic = sum(result.seconds for claim, result in pairs if peers.is_algebraic(claim))
        print(f"| {solver} | {right} of {len(claims)} | {wrong} | {algebraic:.2f} |")
    proofs = [result for result in results.get("derive", ()) if result.verdict == "proved"]
    if proofs:
        print(f"\nCertified: {sum(result.certified for result in proofs)} of our {len(proofs)} proofs.")
    if {"derive", "z3"} <= results.keys():
        rows = zip(claims, results["derive"], results["z3"], strict=True)
        if shared := [
            (ours.seconds, claim.id) for claim, ours, theirs in rows if theirs.verdict == claim.expect
        ]:
            print("Our slowest among the claims that Z3 decides: {1}, {0:.2f} s.".format(*max(shared)))


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("model", nargs="?", type=Path, default=CASES)
    parser.add_argument("--timeout", type=float, default=10.0, help="seconds for each claim")
    parser.add_argument("--solvers", nargs="+", choices=MODULES, default=list(MODULES))
    options = parser.parse_args()
    claims = load_model(options.model).claims
    results: dict[str, list[Result]] = {solver: [] for solver in options.solvers}
    print(f"| claim | truth | {' | '.join(results)} |\n|{' --- |' * (2 + len(results))}")
    for position, claim in enumerate(claims):
        for solver, column in results.items():
            column.append(measure(solver, options.model, position, options.timeout))
        cells = (f"{column[-1].verdict} {column[-1].seconds:.2f} s" for column in results.values())
        print(f"| {claim.id} | {str(claim.expect == 'proved').lower()} | {' | '.join(cells)} |", flush=True)
    summarise(claims, results)


if __name__ == "__main__":
    main()
