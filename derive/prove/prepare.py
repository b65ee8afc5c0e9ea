"""Steps that lose nothing and are taken before any search: substitutions, instances and witnesses."""

from collections.abc import Iterator
from itertools import islice, product

from derive.calculus.poly import Poly
from derive.calculus.relations import finite_values
from derive.kernel import steps as s
from derive.kernel.context import Context, Invalid
from derive.kernel.lemmas import instantiate
from derive.model import expr as e
from derive.model.binding import at, rebound
from derive.model.domain import Domain
from derive.prove.magnitudes import linear_bounds
from derive.prove.reading import comparisons, inner_nodes, positions, positions_on, problem_atoms
from derive.prove.search import Search

_MAX_INSTANCES = 160

Known = tuple[e.Expr, s.Step]  # a formula and its proof


def solved_for(poly: Poly, atom: e.Expr) -> e.Expr | None:
    """The value of an atom where `poly` is 0, if the atom stands alone in one term."""
    powers = poly.by_power(atom)
    if powers.keys() - {0} != {1} or (slope := powers[1].constant) is None:
        return None
    value = powers.get(0, Poly({})).scaled(-1 / slope).expr
    return None if atom in value.walk() else value


def _worth(context: Context, entry: e.Expr) -> int:
    if not isinstance(entry, e.Ref) or entry.name not in context.model.symbols:
        return 1
    return 2 if context.algebra.domain(entry.name) != Domain() else 0


def _equations(context: Context, goal: e.Expr) -> Iterator[e.Expr]:
    algebra = context.algebra
    for fact in context.facts:
        match fact:
            case e.Forall(indices, e.Cmp("==", left, right)):
                # A symbol with a domain is worth more than what it equals.
                for entry, value in sorted(
                    ((left, right), (right, left)), key=lambda pair: _worth(context, pair[0])
                ):
                    if isinstance(entry, e.Ref) and not {entry.name, *value.names} & algebra.arrays.keys():
                        subs = tuple(sub for sub in entry.subs if isinstance(sub, e.Var))
                        # Replacing a definition by what it is made from would forget a fixed-point equation.
                        is_free = entry.name in context.model.symbols or (
                            _worth(context, value) == 2 and value.names.isdisjoint(context.model.reach(entry))
                        )
                        if (
                            is_free
                            and subs == entry.subs
                            and sorted(subs, key=repr) == sorted(indices, key=repr)
                        ):
                            yield e.Forall(subs, e.Cmp("==", entry, value))
    equalities = [algebra.difference(fact) for fact in comparisons(context) if fact.op == "=="]
    if any(equalities):
        # Any other equation is left to the polynomial tactic, which cannot see inside an atom.
        atoms = problem_atoms(context, goal)
        nested = {node for atom in atoms for node in inner_nodes([atom]) if node is not atom}
        for poly in equalities:
            for atom in sorted(poly.atoms, key=lambda a: not isinstance(a, e.Var)):
                is_wanted = atom in nested or finite_values(algebra, atom) or context.model.axis_of(atom)
                if is_wanted and not isinstance(atom, e.Where) and (solved := solved_for(poly, atom)):
                    yield e.Cmp("==", atom, solved)


def _substitution(search: Search, context: Context, goal: e.Expr) -> tuple[e.Expr, Context] | None:
    for equation in (
        found for found in _equations(context, goal) if ("substitution", found) not in search.used
    ):
        try:
            return equation, context.substituting(equation)
        except Invalid:
            continue
    return None


def general_facts(context: Context, goal: e.Expr) -> list[tuple[e.Forall, s.Step]]:
    """The facts about every index, with what `solve` means among them."""
    found: list[tuple[e.Forall, s.Step]] = [(f, s.EVIDENT) for f in context.facts if isinstance(f, e.Forall)]
    nodes = (
        node for atom in problem_atoms(context, goal) for node in atom.walk() if isinstance(node, e.Solve)
    )
    for matrix, vector in dict.fromkeys((node.matrix, node.vector) for node in nodes):
        is_closed = not any(v.name.startswith("#") for v in matrix.free | vector.free)
        if is_closed and context.holds(e.Holds("invertible", matrix)):
            arguments = (("A", matrix), ("x", vector))
            meaning = instantiate("solution", dict(arguments))[1]
            assert isinstance(meaning, e.Forall)
            found.append((meaning, s.Lemma("solution", arguments, s.EVIDENT)))
    return found


def _instances(context: Context, goal: e.Expr) -> list[Known]:
    generals = [
        (fact, proof) for fact, proof in general_facts(context, goal) if all(v.axis for v in fact.vars)
    ]
    spoken, found = positions(context, goal) if generals else {}, list[Known]()
    for general, proof in generals:
        choices = product(*(positions_on(context, v.axis, spoken) for v in general.vars))
        for subs in islice(choices, _MAX_INSTANCES):
            special = context.exposed(at(general, subs))
            if not all(part in context.facts for part in e.conjuncts(special)):
                found.append((special, s.Instance(general, subs, proof)))
    return found[:_MAX_INSTANCES]


def _integer_gaps(context: Context) -> list[Known]:
    """A whole number above 0 is at least 1."""
    found: list[Known] = []
    for fact in comparisons(context):
        gap = fact.left - fact.right if fact.op == ">" else fact.right - fact.left
        if fact.op in ("<", ">") and context.algebra.truth(e.Holds("integer", gap)).constant == 1:
            stronger = e.compare(gap, ">=", 1)
            if not context.holds(stronger):
                cases = e.Or((e.compare(gap, "<="), stronger))
                found.append(
                    (
                        stronger,
                        s.Cases(cases, s.Lemma("integer-gap", (("u", gap),), s.EVIDENT), (s.EVIDENT,) * 2),
                    )
                )
    return found


def _unfolded_magnitudes(context: Context) -> list[Known]:
    bounds = (bound for fact in comparisons(context) for bound in linear_bounds(s.Fact(fact, s.EVIDENT)))
    return [(bound.formula, bound.proof) for bound in bounds if not context.holds(bound.formula)]


def prepared(search: Search, context: Context, goal: e.Expr) -> tuple[bool, s.Step | None]:
    """Whether there was such a step; and if so, the proof that the search found after it."""
    if substitution := _substitution(search, context, goal):
        equation, after = substitution
        search = search.using(("substitution", equation))
        proof = search.prove(context, equation)
        then = proof and search.prove(after, goal)
        if then and search.replays(context, goal, then):
            return True, then
        if proof:
            return True, then and s.Substitute(equation, proof, then)
    for fact in context.facts:
        if isinstance(fact, e.Not) and isinstance(general := fact.body, e.Forall) and fact not in search.used:
            indices = rebound(general, context.taken(goal, general)).vars
            then = search.using(fact).prove(context.assume(e.Not(at(general, indices))), goal)
            return True, then and s.Obtain(general, indices, s.EVIDENT, then)
    implied = (*_instances(context, goal), *_integer_gaps(context), *_unfolded_magnitudes(context))
    if known := [pair for pair in implied if pair not in search.used]:
        return True, search.using(*known).having(context, goal, known)
    return False, None
