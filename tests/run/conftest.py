from pathlib import Path

import pytest

from derive.model.load import load_model

CASES = Path(__file__).parent.parent / "cases"


@pytest.fixture
def case(tmp_path, monkeypatch):
    """Loads a known-answer model, in a folder that holds the truth tables of AND and XOR."""
    monkeypatch.chdir(tmp_path)
    for name, outputs in (("and", "0001"), ("xor", "0110")):
        rows = [f"{n // 2},{n % 2},{d}\n" for n, d in enumerate(outputs)]
        Path(f"{name}.csv").write_text("".join(["x1,x2,d\n", *rows]))
    return lambda name: load_model(CASES / f"{name}.toml")
