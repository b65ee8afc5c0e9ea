from dataclasses import replace
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

from derive.model.errors import InputError
from derive.model.load import model_from_text
from derive.model.model import Source
from derive.prove.driver import decide
from derive.run import Settings, run
from derive.run.job import Job
from derive.run.plots import figures

pytest.importorskip("matplotlib")

WELL = """[symbols]
x = "real"
y = "real"
a = "real"
[flow.f]
x = "-a*x*(1 - x^2)"
y = "-y"
[[claim]]
id = "c"
stable = "f"
set = { a = 1 }
lyapunov = "x^2 + y^2"
within = ["x^2 + y^2 <= 0.64"]
"""


def words(svg):
    return " ".join(ElementTree.fromstring(svg).itertext())


def drawn(model, kind, **options):
    job = Job(model, Settings(**{kind: "figure.svg"}, **options))
    result = job.result()
    return job.figure(kind, result), result


def test_the_boundary_is_the_learnt_line(case):
    options = {"data": "and.csv", "values": {"eta": 0.4}, "until_fixed": True}
    figure, result = drawn(case("sized/perceptron"), "boundary", **options)
    points = figure.axes[0].collections[1].get_paths()[0].vertices
    assert len(points) > 50 and np.abs(points @ result.state["w"] - result.state["theta"]).max() < 0.02


def test_the_shaded_region_is_the_proved_one_and_only_at_the_claims_constants():
    model = model_from_text(Source("well.toml", WELL), "well")
    verdict = decide(model, model.claims[0], 60)
    figure, _ = drawn(model, "phase", values={"a": 1}, time=1)
    edge = figure.axes[0].collections[1].get_paths()[0].vertices
    assert (edge**2).sum(axis=1) == pytest.approx(float(verdict.found["level"].value), rel=0.01)
    ((_, svg),) = figures(model, [verdict])
    assert "proved region" in words(svg)
    assert not figures(model, [replace(verdict, verdict="unknown")])
    figure, _ = drawn(model, "phase", values={"a": -1}, time=1)
    assert not any("proved" in each.get_text() for each in figure.legends[0].get_texts())


def test_pictures_are_reproducible_and_titles_stay_text(case):
    title = r"感知器 $\broken{ <script>&"
    model = replace(case("sized/perceptron"), title=title)
    for name in ("one", "two"):
        run(model, Settings(example="and", plot=f"{name}.svg", phase=f"{name}.png", boundary=f"{name}.pdf"))
    for suffix in ("svg", "png", "pdf"):
        assert Path(f"one.{suffix}").read_bytes() == Path(f"two.{suffix}").read_bytes()
    assert title in words(Path("one.svg").read_text(encoding="utf-8"))


def test_an_example_gives_figures_for_the_report(case):
    made = figures(case("examples/adaline"))
    assert len(made) == 2 and all(svg.startswith("<svg") for _, svg in made)
    assert "e over time" in made[0][0]


def test_a_boundary_needs_two_inputs(case):
    with pytest.raises(InputError, match="two columns of the data, not 3"):
        run(case("examples/ties"), Settings(example="corners-of-a-cube", boundary="b.png", out="w.npz"))
    assert not Path("w.npz").exists()
