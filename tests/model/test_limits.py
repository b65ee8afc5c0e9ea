"""Input past a limit is refused by name; input below it is read."""

import pickle

import pytest

from derive.kernel.context import Context
from derive.model import errors
from derive.model.errors import InputError
from derive.model.load import load_model
from derive.model.model import Claim

HEAD = '[symbols]\nx = "real"\n"w[n]" = "real"\n[define]\n'


def defining(expression):
    return f'{HEAD}E = "{expression}"'


def chain(length):
    return HEAD + 'a0 = "x"\n' + "".join(f'a{n + 1} = "a{n} + 1"\n' for n in range(length))


PAST = {
    "larger than": "#" * (errors.MAX_FILE_BYTES + 1),
    "expression is longer": defining("x+" * errors.MAX_EXPRESSION_LENGTH + "x"),
    "domain is longer": f'[symbols]\nx = ">{"1" * errors.MAX_DOMAIN_LENGTH}b"',
    "cannot read": f'[symbols]\nx = "{{{"1, " * 300}a}}"',
    "nested more than": defining("exp(" * 5_000 + "x" + ")" * 5_000),
    "exponent is past": defining("9^9^9^9"),
    "constant has more": defining("(9^999)^999"),
    "a constant has": defining("x^(" + "+".join(f"1/{n}" for n in range(1, 3_000)) + ")"),
    "bits": defining("1e999999999"),
    "indices": defining("sum(x, " + ", ".join(f"i{n} in n" for n in range(errors.MAX_INDICES + 1)) + ")"),
    "definitions nest": chain(errors.MAX_DEFINITION_DEPTH + 1),
    "dotted key": "a" + ".a" * 100_000 + " = 1",
    "nests too deeply": "a = " + "[" * 100_000,
    "whole number from 1": '[symbols]\n"w[99999999999]" = "real"',
    "forms a cycle": 'extends = "model.toml"',
}
BELOW = {
    "brackets": defining("(" * 2_000 + "x" + ")" * 2_000),
    "calls": defining("exp(" * 90 + "x" + ")" * 90),
    "terms": defining("+".join(f"{n}*x" for n in range(2_000))),
    "max": defining("max(" + "x, " * 13_000 + "1)"),
    "chain": chain(errors.MAX_DEFINITION_DEPTH - 1),
}


@pytest.mark.parametrize("message", PAST)
def test_past_a_limit(tmp_path, message):
    (tmp_path / "model.toml").write_text(PAST[message])
    with pytest.raises(InputError, match=message) as refused:
        load_model(tmp_path / "model.toml")
    assert len(str(refused.value)) < 1_000


@pytest.mark.parametrize("name", BELOW)
def test_below_the_limits(tmp_path, name):
    (tmp_path / "model.toml").write_text(BELOW[name])
    model = load_model(tmp_path / "model.toml")
    assert pickle.loads(pickle.dumps(model)).definitions == model.definitions


def test_a_long_line_of_extends(tmp_path):
    for n in range(errors.MAX_EXTENDS + 2):
        (tmp_path / f"{n}.toml").write_text(f'extends = "{n - 1}.toml"' if n else HEAD)
    assert "x" in load_model(tmp_path / f"{errors.MAX_EXTENDS}.toml").symbols
    with pytest.raises(InputError, match="files deep"):
        load_model(tmp_path / f"{errors.MAX_EXTENDS + 1}.toml")


def test_a_high_power_of_an_inner_sum_is_given_up(tmp_path):
    (tmp_path / "model.toml").write_text(defining("sum(sum(tanh(w[i]*w[j]), j)^9999, i)"))
    model = load_model(tmp_path / "model.toml")
    with pytest.raises(errors.TooLarge, match="inside a sum"):
        Context.of(model, Claim("")).algebra.normal(model.definitions["E"].body)
