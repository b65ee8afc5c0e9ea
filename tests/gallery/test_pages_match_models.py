import re
from functools import cache
from pathlib import Path

from derive.model.load import built_in_models, load_model

DOCS = Path(__file__).parents[2] / "docs"
ROWS = [f"{text}{n + 1}" for text, count in (("A", 8), ("B", 10), ("C", 10)) for n in range(count)]


@cache
def expected_verdicts(name):
    model = load_model(name)
    found = {claim.id: claim.expect for claim in model.claims}
    for example in model.examples:
        has_erratum = any(value.is_erratum for stage in example.stages for value in stage.expect)
        found[example.id] = "erratum" if has_erratum else "match"
    return found


def test_each_statement_of_the_sources_cites_claims_with_their_verdicts():
    tables = (DOCS / "sources.md").read_text(encoding="utf-8").partition("## Errata")[0]
    rows = dict(re.findall(r"^\| ([ABC]\d+) \|.*\| (.+) \|$", tables, re.MULTILINE))
    assert list(rows) == ROWS
    for cited in (cited for cell in rows.values() for cited in cell.split("<br>")):
        name, claim, verdict = re.fullmatch(r"`(.+)/(.+)` (\w+)", cited).groups()
        assert expected_verdicts(name).get(claim) == verdict, cited


def test_the_gallery_lists_every_model_by_its_title():
    table = (DOCS / "gallery.md").read_text(encoding="utf-8").partition("\n## ")[0]
    listed = dict(re.findall(r"\| `(.+)` \| (.+) \|$", table, re.MULTILINE))
    assert listed == {name: load_model(name).title for name in built_in_models()}
