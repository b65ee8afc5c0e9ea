from pathlib import Path

import pytest

from derive.examples.replay import replay_example, validate
from derive.model.load import load_model

CASES = Path(__file__).parent.parent / "cases"


@pytest.fixture
def replay(tmp_path):
    """Replays the one example of a model, given as text; `extends` names a known-answer model."""

    def run(example, model="", extends=None, **files):
        for name, content in files.items():
            (tmp_path / f"{name}.csv").write_text(content, encoding="utf-8")
        head = f'extends = "{(CASES / extends).as_posix()}.toml"' if extends else ""
        path = tmp_path / "model.toml"
        path.write_text(f'{head}\n{model}\n[[example]]\nid = "it"\n{example}\n', encoding="utf-8")
        loaded = load_model(path)
        validate(loaded)
        return replay_example(loaded, loaded.examples[0])

    return run


@pytest.fixture
def known():
    def run(name):
        model = load_model(CASES / f"{name}.toml")
        return replay_example(model, model.examples[0])

    return run
