import pytest
import tomli_w

from derive.model.load import model_from_text
from derive.model.model import Source


@pytest.fixture
def posed():
    """A model with one claim. A symbol is real unless `symbols` says otherwise, and the rule is named f."""

    def pose(flow=None, step=None, symbols=None, define=None, **claim):
        kind, rule = ("flow", flow) if flow else ("step", step or {})
        declared = {name: "real" for name in rule if "[" not in name} | (symbols or {})
        tables = {"symbols": declared, "define": define or {}} | ({kind: {"f": rule}} if rule else {})
        tables["claim"] = [{"id": "c", **({} if "show" in claim else {"stable": "f"}), **claim}]
        model = model_from_text(Source("test.toml", tomli_w.dumps(tables)), "test")
        return model, model.claims[0]

    return pose
