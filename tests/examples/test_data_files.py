from fractions import Fraction
from pathlib import Path

import numpy as np
import pytest

from derive.examples.columns import match_columns
from derive.examples.tables import read_table
from derive.model.errors import InputError
from derive.model.load import load_model, model_from_text
from derive.model.model import Source

CASES = Path(__file__).parent.parent / "cases"
ADALINE = load_model(CASES / "examples/adaline.toml")
CLEAN = "x1,x2,t\n0.1,-2.5,1\n3,0.25,-1\n"
ROWS = {"x": [[Fraction(1, 10), Fraction(-5, 2)], [3, Fraction(1, 4)]], "t": [[1], [-1]]}


def read(path, model=ADALINE):
    table = read_table(path)
    found = match_columns(model, table, model.symbols, (), {})
    for each in found.values():
        assert table.floats(each.positions).tolist() == np.array(table.exact(each.positions), float).tolist()
    return {name: table.exact(each.positions) for name, each in found.items()}


def saved(folder, content):
    path = folder / "my data.csv"
    path.write_bytes(content.encode() if isinstance(content, str) else content)
    return path


@pytest.mark.parametrize(
    "content",
    [
        CLEAN,
        "\ufeff" + CLEAN.replace("\n", "\r\n"),
        CLEAN.replace("\n", "\r"),
        CLEAN.replace(",", ";").replace(".", ","),
        "sep=;\n" + CLEAN.replace(",", ";"),
        CLEAN.replace(",", "\t").replace(".", ","),
        CLEAN.replace(",", "\t").encode("utf-16"),
        CLEAN.replace(",", "   "),
        CLEAN.replace(",", " , "),
        CLEAN.replace("\n", ",,\n,,,,\n\n"),
        "训练数据,,\nRun,2\n\n" + CLEAN,
        ("Données d'été\n" + CLEAN).encode("cp1252"),
        "Table 1\n0.1,-2.5,1\n3,0.25,-1\n",
        "# x1 x2 t\n1e-1 -2.5e0 1\n# a remark\n3 .25 -1\n",
        'x[1],"x 2",T\n"0,1","−2,5",+1\n３,1/4,-1',
        "name,t,X_2,x₁\nfirst,1,-2.5,0.1\n,-1,0.25,3\n",
        ",x0,x1,t\n0,0.1,-2.5,1\n1,3,0.25,-1\n",
        ",x1,x2,t\n,(m),(m),-\n,0.1,-2.5,TRUE\n,3,0.25,-1\n",
    ],
)
def test_files_as_people_save_them(tmp_path, content):
    assert read(saved(tmp_path, content)) == ROWS


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("x1,x2,t\n1,,1\n", ":2: column `x2`: the cell is empty"),
        ("x1,x2,t\n1,2,1\n1,2\n1,2,1\n", ":3: column `t`: the cell is empty"),
        ("1,2\n1,2,1\n1,2,1\n", ":1: column 3: the cell is empty"),
        ("7\n1,2,1\n1,2,1\n", ":1: column 2: the cell is empty"),
        ("x1,x2,t\n0,5,2,1\n", ":2: the row has 4 cells.*semicolons"),
        ("x1,x2,t\n#DIV/0!,2,1\n1,2,1\n", ":2: column `x1`: `#DIV/0!` is not a number"),
        ("x1,x2,t\nNA,NA,NA\n1,2,1\n", "NA"),
        ("x1,x2,t\n1,2,1\nnan,2,1\n", ":3: column `x1`: `nan` is not a number"),
        ("x1,x2,t\n2²,2,1\n", "not a number"),
        ("x1,x2,t\n1e999999999,2,1\n", ":2: .*too large"),
        ('x1,x2,t\n"1,234",2,1\n', "decimal or thousands"),
        ("x1;x2;t\n1.234;2;1\n", "decimal or thousands"),
        ("x1;x2;t\n1.5;2,5;1\n", "one decimal mark"),
        ("x1;x2;t\n1.234,5;2;1\n", "thousands separators"),
        ("id,x1,x2,t\na,1,2,1\nTotal,1,2,1\n", ":3: the last row sums up"),
        ("x1,x3,t\n1,2,1\n", r"no column for `x\[2\]`"),
        ("x1,x1,t\n1,2,1\n", "given twice"),
        ("x1,x2,target\n1,2,1\n", "no column `t`; rename or delete `target`"),
        ("x1,x2,t\n", "no row of numbers"),
        (b"PK\x03\x04\0\0", "not text"),
    ],
)
def test_what_is_ambiguous_is_refused(tmp_path, content, message):
    with pytest.raises(InputError, match=message):
        read(saved(tmp_path, content))


def test_matrix_entries_and_names_that_differ_in_case(tmp_path):
    model = model_from_text(Source("m", '[symbols]\n"A[2,2]" = "sample"\na = "sample"'), "m")
    path = saved(tmp_path, 'A11,"A[2,1]",A_1_2,A 2 2,a\n1,3,2,4,5\n')
    assert read(path, model) == {"A": [[1, 2, 3, 4]], "a": [[5]]}


def test_two_unknown_sizes_need_a_header(tmp_path):
    with pytest.raises(InputError, match="do not settle n and p"):
        read(saved(tmp_path, "1,2,3\n"), load_model(CASES / "sized/backprop.toml"))


def test_numpy_files(tmp_path):
    np.save(tmp_path / "rows.npy", [[0.1, -2.5, 1], [3, 0.25, -1]])
    np.savez(tmp_path / "rows.npz", t=[1, -1], x=[[0.1, -2.5], [3, 0.25]])
    assert read(tmp_path / "rows.npy") == read(tmp_path / "rows.npz") == ROWS


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"x": np.array([{}], object)}, "Python objects"),
        ({"x": [[1, np.nan]], "t": [1]}, r"nan or inf at \[1, 2\]"),
        ({"x": [[1j, 1]], "t": [1]}, "real numbers"),
        ({"x": [[1, 1]], "t": [1, 1]}, "`x` has 1, `t` has 2"),
    ],
)
def test_bad_numpy_files(tmp_path, arrays, message):
    np.savez(tmp_path / "rows.npz", **arrays)
    with pytest.raises(InputError, match=message):
        read(tmp_path / "rows.npz")
