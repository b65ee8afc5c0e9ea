"""The order in which the tactics for sums are tried."""

from collections.abc import Iterator

from derive.kernel import steps as s
from derive.kernel.context import Context
from derive.model import expr as e
from derive.prove.analysis import function_facts, prove_analytic
from derive.prove.analysis.terms import only
from derive.prove.cases import split
from derive.prove.eliminate import by_elimination
from derive.prove.polynomial import combine
from derive.prove.reading import atoms_of, comparisons, is_function, problem_atoms
from derive.prove.roots import by_squaring
from derive.prove.search import MAX_DEPTH, Search
from derive.prove.sized.gram import Lifting
from derive.prove.sized.jensen import log_sum_facts, tangent_facts
from derive.prove.sized.matrices import by_uniqueness
from derive.prove.sized.squeeze import squeezed
from derive.prove.sized.summed import signed_facts, summed_facts
from derive.prove.sized.termwise import termwise


def prove_sized(search: Search, context: Context, goal: e.Expr) -> s.Step | None:
    return next(filter(None, _attempts(search, context, goal)), None)


def _attempts(search: Search, context: Context, goal: e.Expr) -> Iterator[s.Step | None]:
    quick, atoms = search.at_effort(0), problem_atoms(context, goal)
    may_recurse, tried = search.depth < MAX_DEPTH, set()

    def by_facts(part: Search, facts: list[s.Fact]) -> s.Step | None:
        if (key := (part.budget.effort, frozenset(facts))) in tried:
            return None
        proof = combine(context, goal, part.budget, list(dict.fromkeys(facts)))
        tried.add(key)  # only now, so that an attempt cut short can be made again
        return proof

    facts = signed_facts(context, goal, atoms)
    yield by_facts(quick, facts)
    search.budget.note("Gram lifting")
    facts += (summed := summed_facts(search, context, goal, atoms, innate=False))
    lifting = Lifting(context, goal, atoms, search.budget)
    facts += lifting.facts(search)
    yield by_facts(quick, facts)
    for fact in squeezed(search, context, facts) if not search.depth else ():
        then = _by_fact_alone(search, context, goal, fact.formula)
        yield then and s.Have(fact.formula, fact.proof, then)
    if search.budget.effort and not search.depth:
        yield search.within(0.15, lambda part: by_facts(part, facts))
    if may_recurse:
        yield by_squaring(search, context, goal)
        yield by_uniqueness(search, context, goal)
        yield search.within(0.7, lambda part: termwise(part, context, goal, facts))
    functions = list(filter(is_function, atoms))
    more = [
        *facts,
        *summed_facts(search, context, goal, list(atoms), innate=True),
        *function_facts(search, context, functions),
    ]
    yield by_facts(quick, more)
    if search.depth < MAX_DEPTH - 1:
        for fact in log_sum_facts(context, goal) if not search.depth else ():
            yield _with_lemma(quick, context, goal, fact)
        for tangent in tangent_facts(search, context, goal):
            yield combine(context, goal, search.budget.share(0.2), [*facts, tangent])
        for given in (f for f in comparisons(context) if f not in search.used) if not search.depth else ():
            yield by_elimination(quick, context, goal, given)
        for fact in (*summed[:4], *lifting.forms_of_moves()) if not search.depth else ():
            then = by_elimination(quick, context.assume(fact.formula), goal, fact.formula)
            yield then and s.Have(fact.formula, fact.proof, then)
        for cases, lemma in lifting.definite_cases():
            if cases not in search.used and (not isinstance(goal, e.Cmp) or "=" not in goal.op):
                yield split(search, context, goal, cases, lemma)
                break
    if not search.depth and (norms := _norms_of_activations(context, atoms)):
        wider = [*atoms, *norms]
        laws = summed_facts(search, context, goal, wider, innate=True)
        laws += Lifting(context, goal, wider, search.budget).facts(search)
        yield search.within(0.3, lambda part: by_facts(part, laws))
    if search.budget.effort:
        yield search.within(0.45, lambda part: by_facts(part, facts))
        yield search.within(0.45, lambda part: by_facts(part, [*facts, *lifting.determinants()]))
        yield search.within(0.45, lambda part: by_facts(part, more))
    if functions:
        yield prove_analytic(search, context, goal, more)


def _norms_of_activations(context: Context, atoms: list[e.Expr]) -> list[e.Expr]:
    """sum(f(u[j])^2, j), for each f(u[j]) that a matrix multiplies: Cauchy–Schwarz and the sector bounds meet in it."""
    found: list[e.Expr] = []
    for atom in (a for a in atoms if isinstance(a, e.Sum) and len(a.vars) == 2):
        for factor in e.factors_of(atom.body):
            if isinstance(factor, e.Call) and len(own := factor.free & set(atom.vars)) == 1:
                found += context.algebra.normal(e.Sum(tuple(own), factor**2)).atoms
    return [norm for norm in dict.fromkeys(found) if isinstance(norm, e.Sum) and norm not in atoms]


def _by_fact_alone(search: Search, context: Context, goal: e.Expr, fact: e.Cmp) -> s.Step | None:
    """The givens that it came from would only make the problem larger."""
    scalar = [
        f for f in comparisons(context) if not any(isinstance(a, e.Sum) for a in atoms_of(context, [f]))
    ]
    return search.deeper(1).prove_within(0.3, only(context, [*scalar, fact]), goal)


def _with_lemma(search: Search, context: Context, goal: e.Expr, fact: s.Fact) -> s.Step | None:
    """As a fact of the context, a lemma is reached by substitutions, also inside its logarithms."""
    inner = context.assume(fact.formula)
    then = search.shallow().prove(inner, goal) or by_elimination(search, inner, goal, fact.formula)
    return then and s.Have(fact.formula, fact.proof, then)
