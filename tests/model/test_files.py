"""Model files as people write them: the same model as a clean file, or a message that leads to the mend."""

import pytest

from derive.model.errors import InputError
from derive.model.load import load_model, parse_expression
from derive.model.text import text

CLEAN = """title = "A rule"

[symbols]
"w[n]" = "real"
"A[n,n]" = "symmetric, zero diagonal"
x = "[-1, 1]"
y = "{-1, 1}"
eta = "> 0"

[define]
E = "(x - y)^2*eta/2 + sqrt(eta)"

[step.learn]
x = "x - eta*grad(E, x)"

[[claim]]
id = "falls"
given = ["eta <= 1", "x != y"]
show = "E >= 0"

[[example]]
id = "one"
set = { w = [1, 2], A = [[0, 1], [1, 0]], eta = 0.5 }
"""


@pytest.fixture
def load(tmp_path):
    def load(content, name="rule.toml"):
        (tmp_path / name).write_bytes(content if isinstance(content, bytes) else content.encode())
        return load_model(tmp_path / name)

    return load


def changed(old, new):
    assert old in CLEAN
    return CLEAN.replace(old, new, 1)


def meaning(model):
    return (
        {name: (symbol.shape, symbol.domain) for name, symbol in model.symbols.items()},
        model.definitions["E"].body,
        [(each.target, each.value) for each in model.steps["learn"]],
        [(claim.formulas, claim.expect) for claim in model.claims],
        model.examples[0].stages[0].set,
    )


SAME = {
    "bom": "\ufeff" + CLEAN,
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "accents": changed('"A rule"', '"学习规则, règle"  # 注释'),
    "spaces in a key": changed('"A[n,n]"', '" A [ n , n ] "'),
    "letter case": changed("symmetric, zero diagonal", "Symmetric,  ZERO-Diagonal"),
    "minus": changed("[-1, 1]", "[−1, 1]").replace("x - y", "x − y"),
    "products": changed("^2*eta", "²·eta").replace("eta*grad", "eta × grad"),
    "relations": changed("<=", "≤").replace("!=", "≠").replace("E >=", "E ≥"),
    "full width": changed("(x - y)", "（x － y）").replace("{-1, 1}", "｛-1，1｝").replace("w[n]", "w［n］"),
    "greek": changed("*eta/2 + sqrt(eta)", "*η/2 + √η")
    .replace('"eta <=', '"η <=')
    .replace("eta = 0", '"η" = 0'),
    "italics": changed("(x - y)", "(𝑥\u00a0-\u200b 𝑦)"),
    "expect": changed('id = "falls"', 'id = "falls"\nexpect = "Proved"'),
}


@pytest.mark.parametrize("name", SAME)
def test_it_reads_as_the_clean_file(load, name):
    assert meaning(load(SAME[name], "my règle 规则.toml")) == meaning(load(CLEAN))


@pytest.mark.parametrize(
    ("old", "new", "place", "mend"),
    [
        ("E >= 0", "2x >= 0", "19: claim[1].show", "`2*x`"),
        ("E >= 0", "eta(x - y) >= 0", "19: claim[1].show", "`eta*(...)`"),
        ("E >= 0", "E = 0", "19: claim[1].show", "`==`"),
        ("E >= 0", "E => 0", "19: claim[1].show", "`>=`"),
        ("E >= 0", "E >= 0,5", "19: claim[1].show", "with a point"),
        ("E >= 0", "E > 0 AND x > 0", "19: claim[1].show", "lower case"),
        ("E >= 0", "sin²(x) >= 0", "19: claim[1].show", "`sin(x)^2`"),
        ("E >= 0", "x²^3 >= 0", "19: claim[1].show", "ambiguous"),
        ("E >= 0", "√x² >= 0", "19: claim[1].show", "`sqrt(...)`"),
        ("E >= 0", "1½ >= x", "19: claim[1].show", "ambiguous"),
        ("E >= 0", "A[i][j] >= 0", "19: claim[1].show", "`w[i,j]`"),
        ("E >= 0", "w[0] >= 0", "19: claim[1].show", "count from 1"),
        ("E >= 0", "etta >= 0", "19: claim[1].show", "did you mean `eta`"),
        ("E >= 0", "xy >= 0", "19: claim[1].show", "`x*y`"),
        ("E >= 0", "ln(eta) >= 0", "19: claim[1].show", "did you mean `log`"),
        ("E >= 0", "change(E, lern) <= 0", "19: claim[1].show", "did you mean `learn`"),
        ("show =", "shows =", "19: claim[1].shows", "did you mean `show`"),
        ("[symbols]", "[Symbols]", "3: Symbols", "did you mean `symbols`"),
        ("[[claim]]", "[claim]", "16: claim", "double brackets"),
        ('"falls"', '"domain of learn"', "17: claim[1].id", "is kept"),
        ("symmetric,", "symetric,", "5: symbols.A[n,n]", "did you mean `symmetric`"),
        ('"w[n]"', "w[n]", "4: w[n]", "needs quotes"),
        ('"> 0"', "“> 0”", "8: eta", "straight quotes"),
        ('eta = "', '"learning rate" = "', "8: symbols.learning rate", "one name"),
        ('"A rule"', '"\\sigma"', "1: title", "single quotes"),
        ("[1, 0]]", "[1]]", "23: example[1].set", "ragged"),
        ("[1, 2]", "[1, , 2]", "23: set", "empty cell"),
        ("[1, 2]", '[1, ""]', "23: example[1].set", "`w[2]`"),
        ("[1, 2]", "[1, 2, 3]", "23: example[1].set", "n = 3"),
        ("0.5", "0,5", "23: set", "with a point"),
        ("0.5", "1/2", "23: set", "needs quotes"),
        ("0.5", "nan", "23: example[1].set", "not a number"),
        ("0.5", '0.5, "η" = 1', "23: example[1].set", "twice"),
        ("[step.learn]", '[step.learn]\n" x" = "0"', "15: step.learn.x", "same entry"),
        ("sqrt(eta)", "E", "11: define.E", "cycle"),
    ],
)
def test_a_slip_gets_file_line_key_and_mend(load, old, new, place, mend):
    with pytest.raises(InputError) as refused:
        load(changed(old, new))
    assert f"rule.toml:{place}: " in str(refused.value)
    assert mend in str(refused.value)


def test_another_encoding_is_named(load):
    with pytest.raises(InputError, match=r"rule\.toml:1: .*UTF-8"):
        load(changed("A rule", "règle").encode("latin-1"))


def test_a_greek_letter_keeps_its_own_meaning_where_it_has_one(load):
    model = load(
        '[symbols]\neta = ""\n"η" = ""\nalpha = ""\npi = ""\n"w[n]" = ""\n[define]\n"f(α)" = "α*alpha"'
    )
    assert len(parse_expression(model, "η - eta").names) == 2
    assert text(model.definitions["f"].body) == "α*alpha"
    assert text(parse_expression(model, "sum(α*alpha*w[α], α)")) == "sum(α*alpha*w[α], α)"
    assert not parse_expression(model, "π").names


def test_extends_replaces_a_function_and_drops_the_claims(load):
    load(
        '[symbols]\nf = "function"\nx = ""\n[define]\ny = "f(x)"\n[[claim]]\nid = "a"\nshow = "y == y"',
        "base.toml",
    )
    model = load('extends = "base"\n[define]\n"f(z)" = "z^2"')
    assert (list(model.definitions), list(model.symbols), model.claims) == (["f", "y"], ["x"], ())
