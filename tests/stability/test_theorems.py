"""Evidence for false claims: the kernel must refuse it, or leave a condition that is false."""

from fractions import Fraction

import pytest

from derive.kernel.context import Invalid
from derive.kernel.instability import Growing, NotAtRest, Recurrent, Trapped, UnstableEigenvalue
from derive.kernel.points import packed
from derive.kernel.ranges import Failure, Range
from derive.kernel.stability import Lyapunov
from derive.model import expr as e
from derive.model.load import parse_expression
from derive.prove.budget import Budget
from derive.prove.theorems import Prover


def unproved(model, claim, draft):
    prover = Prover(model, claim)
    tasks = draft.theorem(model, claim).obligations
    return [task.label for task in tasks if not prover.prove(task, Budget.of(20).share(1, 0))]


def lyapunov(model, V, gauges=("square",), slope="1", offset="0", level=None, fences=(), vanishing=()):
    def read(*texts):
        return tuple(parse_expression(model, text) for text in texts)

    level = level and read(level)[0]
    return Lyapunov((), *read(V), gauges, *read(slope, offset), level, read(*fences), read(*vanishing))


def point(**values):
    return packed({name: e.lift(Fraction(value)) for name, value in values.items()})


PLANE, AUTO = {"gauges": ("square", "square")}, {"within": "auto"}
BAD_FUNCTIONS = {
    "the point is an equilibrium": ({"flow": {"x": "where(x == 0, 1, -x)"}}, {"V": "x^2"}),
    "the point lies in the domain": (
        {"flow": {"x": "-x"}, "symbols": {"x": "> 0"}},
        {"V": "x^2"},
    ),
    "the dynamics are continuous": ({"flow": {"x": "-sign(x)"}}, {"V": "x^2"}),
    "V is continuous": (
        {"step": {"x": "x/2"}},
        {"V": "x^2 + where(x > 1, 1, 0)"},
    ),
    "V is 0 at the point": ({"flow": {"x": "-x"}}, {"V": "x^2 + 1"}),
    "V is positive elsewhere": ({"flow": {"x": "x"}}, {"V": "-x^2", "slope": "-1"}),
    "V decreases": ({"flow": {"x": "y", "y": "-x"}}, {"V": "x^2 + y^2", **PLANE}),
    "V is radially unbounded": ({"flow": {"x": "-x"}}, {"V": "x^2/(1 + x^2)", "offset": "100"}),
    "while V stays constant, this stays 0": (
        {"flow": {"x": "y", "y": "-x"}},
        {"V": "x^2 + y^2", "vanishing": ["y"], **PLANE},
    ),
    "no solution but the equilibrium keeps V constant": (
        {"flow": {"x": "0", "y": "-y"}},
        {"V": "x^2 + y^2", "vanishing": ["y"], **PLANE},
    ),
    "it is differentiable, so that its rate is 0 too": (
        {"flow": {"x": "0", "y": "-y"}},
        {"V": "x^2 + y^2", "vanishing": ["abs(y)"], **PLANE},
    ),
    "the level set holds the point": ({"flow": {"x": "x"}, **AUTO}, {"V": "x^2", "level": "0"}),
    "the level set lies in the region": (
        {"flow": {"x": "-x + x^3"}, "within": ["x^2 < 1"]},
        {"V": "x^2", "level": "4"},
    ),
    "V reaches the level on this edge of the enclosure": (
        {"flow": {"x": "-x + x^3"}, **AUTO},
        {"V": "x^2", "level": "4", "fences": ["x^2 - 1/4"]},
    ),
    "the enclosure is closed": (
        {"flow": {"x": "-x + x^3"}, **AUTO},
        {"V": "x^2", "level": "4", "fences": ["where(x^2 < 1/4, -1, 1)"]},
    ),
    "no step jumps out of the enclosure": (
        {"step": {"x": "x/2 + 120*x^2*(1 - 16*x^2)"}, **AUTO},
        {"V": "x^2*(x - 3)^2", "level": "1", "fences": ["x^2 - 1"]},
    ),
    "the state stays in its domain": (
        {"flow": {"x": "y - x", "y": "-x - y"}, "symbols": {"x": ">= 0", "y": ">= 0"}},
        {"V": "x^2 + y^2", **PLANE},
    ),
}


@pytest.mark.parametrize("label", BAD_FUNCTIONS)
def test_each_condition_catches_a_bad_function(posed, label):
    system, found = BAD_FUNCTIONS[label]
    model, claim = posed(**system)
    assert label in unproved(model, claim, lyapunov(model, **found))


def test_a_good_function_leaves_nothing(posed):
    model, claim = posed(flow={"x": "y", "y": "-x - y"})
    assert unproved(model, claim, lyapunov(model, "x^2 + y^2", vanishing=["y"], **PLANE)) == []


@pytest.mark.parametrize(
    ("system", "found"),
    [
        ({"flow": {"x": "-x"}}, {"slope": "1 + x^2"}),
        ({"flow": {"x": "-x"}}, {"level": "1"}),
        ({"flow": {"x": "-x"}}, {"fences": ["x^2 - 1"]}),
        ({"flow": {"x": "-x"}, **AUTO}, {"level": "1 + x^2"}),
        ({"flow": {"x": "-x"}, "lyapunov": "x^4"}, {}),
        ({"flow": {"x": "-x"}, "set": {"x": 0}}, {}),
        ({"flow": {"x": "-x"}, "symbols": {"x": "integer"}}, {}),
        ({"step": {"x": "a*x"}, "symbols": {"a": "(0, 1), sample"}}, {}),
        ({"step": {"x": "a*x"}, "symbols": {"a": "[0, 1], sample"}}, {"vanishing": ["x"]}),
        ({"flow": {"x[i]": "-x[i]"}, "symbols": {"x[n]": "real", "d[n]": "real"}}, {"gauges": ("d",)}),
    ],
)
def test_the_theorem_does_not_apply(posed, system, found):
    model, claim = posed(**system)
    function = "sum(x[i]^2, i)" if "n" in model.symbols else "x^2"
    with pytest.raises(Invalid):
        lyapunov(model, function, **found).theorem(model, claim)


def test_a_given_about_the_state_is_no_hypothesis(posed):
    model, claim = posed(flow={"x": "-x + x^3"}, given=["x^2 < 1"])
    assert unproved(model, claim, lyapunov(model, "x^2")) == ["V decreases"]


@pytest.mark.parametrize(
    ("system", "draft"),
    [
        ({"flow": {"x": "-x"}}, NotAtRest((), point(x=1))),
        ({"flow": {"x": "-x"}}, NotAtRest((), point(x=0))),
        ({"flow": {"x": "-x"}}, Recurrent((), point(x=0), 1)),
        ({"flow": {"x": "-x"}}, Recurrent((), point(x=1), 1)),
        ({"step": {"x": "-x/2"}}, Recurrent((), point(x=1), 2)),
        ({"flow": {"x": "-x + x^3"}, **AUTO}, Recurrent((), point(x=1), 1)),
        ({"flow": {"x": "-x + x^3"}, "within": ["x^2 < 1"]}, Recurrent((), point(x=1), 1)),
        ({"step": {"x": "-x^3"}, "within": ["-1/2 < x < 2"]}, Recurrent((), point(x=1), 2)),
        ({"flow": {"x": "-x^3"}}, UnstableEigenvalue((), point(x=0), Fraction(1, 10**9), Fraction(0))),
        ({"step": {"x": "x - x^3"}}, UnstableEigenvalue((), point(x=0), Fraction(11, 10), Fraction(0))),
        ({"flow": {"x": "-x + x^3"}, **AUTO}, UnstableEigenvalue((), point(x=1), Fraction(2), Fraction(0))),
        (
            {"flow": {"x": "-a*x"}, "symbols": {"a": "real"}, "given": ["a > 0"]},
            UnstableEigenvalue((), point(x=0, a=-1), Fraction(1), Fraction(0)),
        ),
        ({"flow": {"x": "-x + x^3"}, **AUTO}, Trapped((), point(x=3), (e.Ref("x", ()) - 2,))),
    ],
)
def test_a_false_refutation_is_refused(posed, system, draft):
    with pytest.raises(Invalid):
        draft.theorem(*posed(**system))


X = e.Ref("x", ())


@pytest.mark.parametrize(
    ("draft", "label"),
    [
        (Growing((), point(x=1), -(X**2), e.ONE), "W is positive as near to the point as one likes"),
        (Growing((), point(x=1), X**2, e.ONE), "W does not fall"),
        (Growing((), point(x=1), e.ONE, e.ONE), "W is 0 at the point"),
        (Growing((), point(x=1), X**2, e.ZERO), "W is 0 at the point"),
        (Growing((), point(x=1), e.call("sign", X), e.ONE), "W is continuous"),
        (Trapped((), point(x=0), (1 - X**2,)), "the point is outside the set"),
        (Trapped((), point(x=2), (X - 1,)), "the flow enters at this edge"),
        (Trapped((), point(x=2), (e.where(e.compare(X, ">", 1), 1, -1),)), "the set is closed"),
    ],
)
def test_a_stable_flow_leaves_a_false_condition(posed, draft, label):
    assert label in unproved(*posed(flow={"x": "-x"}), draft)


K = e.Ref("k", ())
AT_LEAST = {"symbols": {"x": "[0, 1]", "k": "real"}, "find": "k", "show": "x <= k"}


@pytest.mark.parametrize(
    ("bound", "case", "value", "labels"),
    [
        (1, 1, 1, []),
        (0, 0, 1, ["the condition is sufficient"]),
        (2, 1, 1, ["these are all the cases"]),
        (2, 2, 1, ["the claim fails at the counterexample"]),
        (2, 2, 2, ["the counterexample lies in the domain"]),
    ],
)
def test_only_the_true_range_is_exact(posed, bound, case, value, labels):
    failure = Failure(e.compare(K, "<", case), (("x", e.lift(value)),))
    draft = Range((), e.compare(K, ">=", bound), point(x=0, k=5), (failure,))
    assert unproved(*posed(**AT_LEAST), draft) == labels


@pytest.mark.parametrize(
    "draft",
    [
        Range((), e.FALSE, point(x=0, k=5), None),
        Range((), e.compare(K, ">=", X), point(x=0, k=5), None),
        Range((), e.compare(K, ">=", 2), point(x=0, k=5), (Failure(e.TRUE, (("k", e.MINUS_ONE),)),)),
    ],
)
def test_a_malformed_range_is_refused(posed, draft):
    with pytest.raises(Invalid):
        draft.theorem(*posed(**AT_LEAST))


def test_a_counterexample_must_meet_a_given_about_its_size(posed):
    model, claim = posed(symbols={"x[n]": "real", "k": "real"}, find="k", given=["n >= 2"], show="k*n >= 2")
    failure = Failure(e.compare(K, "<", 2), (("n", e.ONE),))
    draft = Range((), e.compare(K, ">=", 2), point(n=2, k=5), (failure,))
    assert unproved(model, claim, draft) == ["the counterexample meets the givens"]
