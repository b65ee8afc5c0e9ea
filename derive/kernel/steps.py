"""The steps of a proof, as plain data. Each proves a goal from the facts at hand; `rules.py` checks them."""

from fractions import Fraction

from derive.model.expr import Array, Cmp, Expr, Forall, Or, Var
from derive.model.node import Node


class Step(Node):
    pass


class Evident(Step):
    """The goal is a fact, or follows by canonical form and sign rules; or a fact is false by them."""


EVIDENT = Evident()


class Each(Step):
    """The goal is a conjunction: one proof for each part, which may use the parts before it."""

    proofs: tuple[Step, ...]


class Fix(Step):
    """The goal is a Forall: prove its body for fresh variables."""

    vars: tuple[Var, ...]
    proof: Step


class Suppose(Step):
    """The goal is a disjunction: prove one part, supposing that the others fail."""

    part: int
    proof: Step


class Absurd(Step):
    """Suppose that the goal fails, and prove `false`."""

    proof: Step


class Have(Step):
    """Prove a formula, then use it as a fact."""

    formula: Expr
    proof: Step
    then: Step


class Cases(Step):
    """Prove a disjunction, then the goal in each of its cases."""

    cases: Or
    proof: Step
    branches: tuple[Step, ...]


class Positions(Step):
    """One branch for each position of an index whose axis has a fixed length."""

    index: Expr
    branches: tuple[Step, ...]


class Instance(Step):
    """The goal is evident from one instance of a general formula, which `proof` proves."""

    general: Forall
    subs: tuple[Expr, ...]
    proof: Step


class Obtain(Step):
    """`proof` shows that a Forall fails; `vars` name a place where it does."""

    general: Forall
    vars: tuple[Var, ...]
    proof: Step
    then: Step


class Lemma(Step):
    """The goal is evident from the conclusion of a row of the table of lemmas; `proof` proves its premise."""

    name: str
    arguments: tuple[tuple[str, Expr], ...]
    proof: Step


class Substitute(Step):
    """Prove `atom == value`, for one atom or for every entry of an array, and put the value in from then on."""

    equation: Expr
    proof: Step
    then: Step


class Unfold(Step):
    """From here, the definitions in `keep` stay as names, and the functions in `expand` are written out."""

    keep: tuple[str, ...]
    expand: tuple[str, ...]
    then: Step


class Taylor(Step):
    """Taylor's theorem about a, at b, with its remainder at `point`. Order 1 is the mean value theorem."""

    function: Array
    a: Expr
    b: Expr
    order: int
    point: Var
    smooth: Step
    then: Step


class Probe(Step):
    """The goal is a quality of a matrix: prove it from its definition, for a fresh vector that is not 0."""

    vector: str
    proof: Step


class Fact(Node):
    """A comparison and its proof. It stands for the side that is larger minus the other."""

    formula: Cmp
    proof: Step


class Product(Node):
    """A sum of weighted squares, times inequalities. A `!=` among them counts squared."""

    squares: tuple[tuple[Fraction, Expr], ...]
    facts: tuple[Fact, ...]


class Multiple(Node):
    """Anything, times an equation."""

    factor: Expr
    fact: Fact


class Combine(Step):
    """The terms add up to 0, yet none is negative and one is positive. The goal's negation is a fact for free."""

    products: tuple[Product, ...]
    multiples: tuple[Multiple, ...]


class Equate(Step):
    """The goal is an equation: its two sides differ, once scaled by facts `!= 0`, by multiples of equations."""

    scale: tuple[Fact, ...]
    multiples: tuple[Multiple, ...]


class Oracle(Step):
    """A solver's word. The kernel cannot replay it, so a proof that holds one is not certified."""

    solver: str
