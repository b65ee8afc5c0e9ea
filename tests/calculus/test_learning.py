"""A given narrows a symbol's domain only if it speaks of every entry."""

import pytest

from tests.models import model_with, verdict_of

MODEL = model_with({"w[n,n]": "real", "x[n]": "real", "a": "real", "k": "index n"})
FORM = "sum(x[i]*w[i,j]*x[j], i, j)"


@pytest.mark.parametrize(
    ("show", "enough", "too_little"),
    [
        ("sum(w[i,j]*x[j], j) == sum(w[j,i]*x[j], j)", "w[i,j] == w[j,i]", "w[i,k] == w[k,i]"),
        ("sum(w[i,i], i) == 0", "w[i,i] == 0", "w[k,k] == 0"),
        ("sum(w[i,j], i, j) >= 0", "w[i,j] >= 0", "w[i,i] >= 0"),
        ("sum(x[i]/x[i], i) == n", "0 < x[i]", "0 <= x[i]"),
        ("sum(x[i], i) >= 0", "x[i] >= 0 and a > 0", "x[i] >= 0 or a > 0"),
        (f"{FORM} >= 0", "positive_semidefinite(w)", "invertible(w)"),
        ("w[k,k] > 0", "positive_definite(w)", "positive_semidefinite(w)"),
    ],
)
def test_the_given_that_is_enough_and_its_neighbour(show, enough, too_little):
    assert verdict_of(MODEL, show, enough).verdict == "proved"
    assert verdict_of(MODEL, show, too_little).verdict == "refuted"
