from itertools import product

import pytest

from derive.design.starter import ACTIVATIONS, LOSSES, mlp_text, starter_text
from derive.examples.replay import replay_example
from derive.model.errors import InputError
from derive.model.load import model_from_text
from derive.model.model import Source
from derive.prove.driver import decide


def confirmed(text):
    model = model_from_text(Source("new.toml", text), "new")
    assert {claim.id: decide(model, claim, 60).verdict for claim in model.claims} == {
        claim.id: claim.expect for claim in model.claims
    }
    return model


def test_the_starter_file_checks():
    model = confirmed(starter_text())
    assert replay_example(model, model.examples[0]).status == "ok"


@pytest.mark.parametrize(("activation", "loss"), list(product(ACTIVATIONS, LOSSES)))
def test_every_activation_and_loss(activation, loss):
    model = confirmed(mlp_text("784,128,10", activation, loss))
    assert (model.shape_of("W1"), model.shape_of("W2"), len(model.claims)) == ((784, 128), (128, 10), 4)


@pytest.mark.parametrize("layers", ["3,1", "2, 2, 1", "30,20,20,20,20,20,20,20,20,20,20,5"])
def test_any_depth(layers):
    assert len(confirmed(mlp_text(layers, "tanh")).claims) == 2 * layers.count(",")


@pytest.mark.parametrize(
    ("arguments", "complaint"),
    [
        (("784",), "2 to 100 widths"),
        (("784,0,10",), "`0` is not a whole number from 1"),
        (("784x10",), "such as `784,128,10`"),
        (("2,2", "sigmod"), "did you mean `sigmoid`"),
        (("2,2", "tanh", "hinge"), "choose from squared"),
        (("2,1", "tanh", "cross-entropy"), "binary-cross-entropy"),
    ],
)
def test_bad_choices(arguments, complaint):
    with pytest.raises(InputError, match=complaint):
        mlp_text(*arguments)
