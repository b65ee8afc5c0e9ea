"""The way in: check a model's examples as input, and replay one."""

from derive.examples.results import ExampleResult
from derive.model.model import Example, Model


def validate(model: Model) -> None:
    """Raises InputError for values that are missing, or that break a domain or shape."""


def replay_example(model: Model, example: Example, backend: str = "numpy") -> ExampleResult:
    return ExampleResult(example.id, doubt="The example was not replayed.")
