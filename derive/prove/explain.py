"""Words for a verdict, read from its evidence alone, so that a stored certificate gives the same ones."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from derive.evaluate.build import point_of, with_rising_precision
from derive.evaluate.numbers import Undecided, Undefined
from derive.kernel import steps as s
from derive.kernel.boxes import Boxes
from derive.kernel.claims import Evidence
from derive.kernel.elementary import ELEMENTARY
from derive.kernel.points import Counterexample
from derive.kernel.theorems import ByTheorem
from derive.model import expr as e
from derive.model.functions import FUNCTIONS
from derive.model.model import Claim, Model
from derive.model.text import is_chain, text

_LEMMA_METHODS = {
    "log": "Jensen's inequality",
    "sum": "term by term",
    "integer": "cases",
    "solution": "linear algebra",
}


def _is_square(product: s.Product) -> bool:
    return any(not isinstance(base, e.Num) for _, base in product.squares)


def _method_of(step: object) -> str | None:
    match step:
        case s.Oracle(solver):
            return solver
        case Boxes():
            return "branch and bound"
        case s.Taylor():
            return "mean value theorem"
        case s.Lemma(name) if name in ELEMENTARY:
            return "function bounds"
        case s.Lemma(name):
            return next((method for word, method in _LEMMA_METHODS.items() if word in name), "Gram lifting")
        case s.Combine(products):
            return "sum of squares" if any(map(_is_square, products)) else "combination"
        case s.Equate():
            return "combination"
        case s.Cases() | s.Positions():
            return "cases"
    return None


def method(model: Model, claim: Claim, evidence: Evidence) -> str:
    if isinstance(evidence, Counterexample):
        return "search"
    if isinstance(evidence, ByTheorem):
        return evidence.theorem(model, claim).name
    found = dict.fromkeys(
        ["induction"] * bool(claim.under) + [m for step in evidence.walk() if (m := _method_of(step))]
    )
    if len(found) > 1:
        found.pop("combination", None)
    is_equation = all(node.op == "==" for node in claim.show.walk() if isinstance(node, e.Cmp))
    return ", ".join(found) or ("identity" if is_equation else "sign rules")


def links(show: e.Expr) -> list[e.Expr]:
    """The steps of a chain `a == b <= c`, each as a closed formula; none for any other formula."""
    indices, body = (show.vars, show.body) if isinstance(show, e.Forall) else ((), show)
    return (
        [e.for_all(indices, link) for link in body.parts]
        if isinstance(body, e.And) and is_chain(body.parts)
        else []
    )


def failure(model: Model, claim: Claim, values: Mapping[str, Any]) -> str:
    """Which step of a chain fails at a counterexample, and whether by being undefined."""
    steps = links(claim.show)
    for number, formula in enumerate(steps or [claim.show], 1):
        shown = formula.body if isinstance(formula, e.Forall) else formula
        which = f"step {number} of the chain, `{text(shown)}`," if steps else "the claim"
        try:
            with suppress(Undecided, LookupError):
                if not with_rising_precision(lambda f=formula: point_of(model, values).value(f)):  # type: ignore[misc]
                    return f"{which} fails" if steps else ""
        except Undefined as error:
            return f"{which} is undefined here: {error}"
    return ""


def conventions(model: Model, claim: Claim) -> tuple[str, ...]:
    """A derivative at a kink is a convention, and a proof that may lean on it says so."""
    for node in model.nodes_below(*claim.formulas):
        if isinstance(node, e.Grad) or (isinstance(node, e.Apply) and node.order):
            for inner in model.nodes_below(node.body if isinstance(node, e.Grad) else node):
                if isinstance(inner, e.Where) or (
                    isinstance(inner, e.Call) and FUNCTIONS[inner.function].pieces
                ):
                    is_moved = not isinstance(node, e.Grad) or node.by.name in model.reach(
                        inner.condition if isinstance(inner, e.Where) else inner
                    )
                    if is_moved:
                        return ("at a kink, a derivative follows the branch taken",)
    return ()
