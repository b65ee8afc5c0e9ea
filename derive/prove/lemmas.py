"""Rows of the kernel's table of lemmas, as facts for a combination."""

from derive.kernel import steps as s
from derive.kernel.lemmas import instantiate
from derive.model import expr as e


def lemma_facts(name: str, premise_proof: s.Step = s.EVIDENT, /, **arguments: e.Expr) -> list[s.Fact]:
    """Each comparison in the conclusion of a row."""
    step = s.Lemma(name, tuple(arguments.items()), premise_proof)
    parts = e.conjuncts(instantiate(name, arguments)[1])
    return [s.Fact(part, step) for part in parts if isinstance(part, e.Cmp)]
