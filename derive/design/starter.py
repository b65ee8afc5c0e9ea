"""The text of new model files."""

from pathlib import Path

lazy from jinja2 import Environment, FileSystemLoader, StrictUndefined

from derive.model.errors import InputError, suggestion

# The body of f, and its slope at net input I with output O. `any` leaves f unspecified.
ACTIVATIONS = {
    "sigmoid": ("sigmoid(z)", "{O}*(1 - {O})"),
    "tanh": ("tanh(z)", "(1 - {O}^2)"),
    "relu": ("relu(z)", "where({I} > 0, 1, 0)"),
    "softplus": ("softplus(z)", "sigmoid({I})"),
    "any": ("", "f'({I})"),
}
LOSSES = ("squared", "cross-entropy", "binary-cross-entropy")
MAX_LAYERS = 100
MAX_WIDTH = 1_000_000

_TEMPLATES = Path(__file__).parent / "templates"


def rendered(template: str, **values: object) -> str:
    environment = Environment(
        loader=FileSystemLoader(_TEMPLATES),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    return environment.get_template(template).render(values)


def starter_text() -> str:
    return (_TEMPLATES / "starter.toml").read_text(encoding="utf-8")


def _widths(layers: str) -> list[int]:
    words = layers.replace(",", " ").split()
    mend = "give the widths from input to output, such as `784,128,10`"
    for word in words:
        if not (word.isdecimal() and len(word) < 10 and 1 <= int(word) <= MAX_WIDTH):
            raise InputError(f"the width `{word[:20]}` is not a whole number from 1 to {MAX_WIDTH:,}; {mend}")
    if not 2 <= len(words) <= MAX_LAYERS:
        raise InputError(f"a network has 2 to {MAX_LAYERS} widths, not {len(words)}; {mend}")
    return list(map(int, words))


def mlp_text(layers: str, activation: str = "sigmoid", loss: str = "squared") -> str:
    """A layered network with its training step, and the claims of back-propagation for each layer."""
    for kind, word, known in (("activation", activation, ACTIVATIONS), ("loss", loss, LOSSES)):
        if word not in known:
            raise InputError(
                f"unknown {kind} `{word}`{suggestion(word, known) or '; choose from ' + ', '.join(known)}"
            )
    widths = _widths(layers)
    if loss == "cross-entropy" and widths[-1] == 1:
        raise InputError("a softmax over one output is constant; use the loss `binary-cross-entropy`")
    body, slope = ACTIVATIONS[activation]
    return rendered(
        "mlp.toml.jinja",
        widths=widths,
        last=len(widths) - 1,
        activation=activation,
        loss=loss,
        body=body,
        slope=lambda net, output: slope.format(I=net, O=output),
    )
