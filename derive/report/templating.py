"""The jinja2 templates that lay out a document."""

from typing import Any

from jinja2 import Environment, PackageLoader, StrictUndefined


def environment(filters: dict[str, Any], **options: Any) -> Environment:
    """In a template, `block is a("Chain")` asks for a block's kind."""
    made = Environment(
        loader=PackageLoader("derive.report"),
        undefined=StrictUndefined,
        trim_blocks=True,
        keep_trailing_newline=True,
        **options,
    )
    made.filters.update(filters)
    made.tests["a"] = lambda block, kind: type(block).__name__ == kind
    return made
