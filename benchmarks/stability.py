"""Decide every known `stable` and `find` case, and measure each region of the plane on a grid.

    python benchmarks/stability.py [SECONDS]

The first case also pays for importing the numerical libraries.
"""

import sys
import time
from pathlib import Path
from statistics import median

import numpy as np
import sympy as sp
from scipy import ndimage

from derive.model.load import load_model
from derive.model.model import Model
from derive.model.symbolic import to_sympy
from derive.prove.driver import decide
from derive.prove.verdict import Verdict

CASES = Path(__file__).parents[1] / "tests" / "cases"
FOLDERS = ("stable", "stable-further", "find", "find-further")


def area(model: Model, verdict: Verdict) -> float:
    """Of the part of V < level around the origin."""
    axis, spacing = np.linspace(-5, 5, 2001, retstep=True)
    symbols = [sp.Symbol(name, real=True) for name in model.symbols]
    function, level = (to_sympy(verdict.found[key], model, evaluate=True) for key in ("V", "level"))
    parts, _ = ndimage.label(sp.lambdify(symbols, function)(*np.meshgrid(axis, axis)) < float(level))
    return float((parts == parts[1000, 1000]).sum() * spacing**2)


def main(timeout: float) -> None:
    for folder in FOLDERS:
        seconds, right = [], 0
        for path in sorted((CASES / folder).glob("*.toml")):
            model, started = load_model(path), time.process_time()
            (claim,) = model.claims
            verdict = decide(model, claim, timeout)
            seconds.append(time.process_time() - started)
            right += verdict.verdict == claim.expect and verdict.found.get("exact", True)
            found = verdict.as_json()["found"]
            if claim.within == "auto" and verdict.verdict == "proved" and len(model.symbols) == 2:
                found = {"area": round(area(model, verdict), 2)}
            print(f"  {model.name:26} {verdict.verdict:8} {seconds[-1]:5.2f} s  {found}")
        print(
            f"{folder}: {right} of {len(seconds)}; CPU median {median(seconds):.2f} s, most {max(seconds):.2f} s\n"
        )


if __name__ == "__main__":
    main(float(sys.argv[1]) if sys.argv[1:] else 60)
