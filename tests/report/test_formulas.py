"""No certificate covers a printer, so what it prints is read back by another route."""

import math
import random
import re
from xml.etree import ElementTree

import pytest

from derive.model.errors import InputError
from derive.model.load import parse_expression
from derive.report import latex, unicode
from derive.report.maths.mathml import mathml
from derive.report.maths.notation import Notation
from tests.models import model_with
from tests.report.support import bare, model_of

NAMES = ("a", "b", "c", "eta", "w", "x1", "delta_out", "w_hat", "net", "lambda")
MODEL = model_with(dict.fromkeys(NAMES, "real") | {"v[n]": "real", "v1": "real", "M[n,n]": "real"})
VALUES = {"a": 0.7, "b": 1.3, "c": 1.9}
FORMS = [
    "{} + {}",
    "{} - ({})",
    "({})*({})",
    "({})/({})",
    "-({})",
    "({})^2",
    "2^({})",
    "({})^-1",
    "sqrt({})",
    "sin({})",
]


def printed(source, model=MODEL, printer=latex):
    return printer.formula(model, parse_expression(model, source))


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("-a^2 <= 0", r"-a^2 \le 0"),
        ("w - eta*a", r"w - \eta a"),
        ("a*(b + c)", "a(b + c)"),
        ("a - (b - c)", "a - (b - c)"),
        ("(-a)^2", "(-a)^2"),
        ("(a^b)^c", "(a^b)^c"),
        ("2*3", r"2 \cdot 3"),
        ("a/a", r"\frac{a}{a}"),
        ("0.10*lambda", r"0.1 \lambda"),
        ("delta_out + w_hat + x1", r"\delta_{\mathrm{out}} + \hat{w} + x_1"),
        ("a*net", r"a \cdot \mathit{net}"),
        ("v1 + v[1]", r"\mathit{v1} + v_1"),
        ("sum(v[i], i)*a", r"(\sum_i v_i) a"),
        ("sum(v[i] + a, i)", r"\sum_i (v_i + a)"),
        ("sum(v[i], i)^2", r"(\sum_i v_i)^2"),
        ("sum(a, i in n)", r"\sum_{i = 1}^n a"),
        ("solve(M, v)[i]", "(M^{-1} v)_i"),
        ("grad(a*b, a)", r"\frac{\partial}{\partial a}(a b)"),
        ("(a > 0 or b > 0) and c > 0", r"(a > 0 \text{ or } b > 0) \text{ and } c > 0"),
    ],
)
def test_latex_keeps_names_order_and_brackets(source, expected):
    assert bare(printed(source)) == bare(expected)


def test_unicode():
    assert (
        printed("-eta*(2 - eta)*v[1]^2/net <= sum(M[i,j], i, j)", printer=unicode)
        == "−η·(2 − η)·v₁²/net ≤ ∑ᵢⱼ Mᵢⱼ"
    )


def as_python(text):
    """Juxtaposition is a product."""
    return re.sub(r"(?<=[abc\d)])(?=[abcs(])|(?<=[abc)])(?=\d)", "*", text)


def from_latex(tex):
    text = re.sub(r"\^(\w)", r"^{\1}", bare(tex)).replace(r"\cdot", "*").replace(r"\sin", "sin")
    rules = [
        (r"\\frac\{([^{}]*)\}\{([^{}]*)\}", r"((\1)/(\2))"),
        (r"\\sqrt\{([^{}]*)\}", r"sqrt(\1)"),
        (r"\^\{([^{}]*)\}", r"**(\1)"),
    ]
    while "{" in text:
        for pattern, replacement in rules:
            text = re.sub(pattern, replacement, text)
    return as_python(text.replace("^", "**"))


def from_mathml(markup):
    def read(node):
        shapes = {"mfrac": "(({})/({}))", "msup": "{}**({})", "msqrt": "sqrt({})"}
        parts = [read(child) for child in node]
        return shapes[node.tag].format(*parts) if node.tag in shapes else (node.text or "") + "".join(parts)

    text = read(ElementTree.fromstring(f"<all>{markup.replace('<wbr>', '')}</all>"))
    return as_python(text.replace("−", "-").replace("·", "*").replace("^", "**"))


def from_unicode(text):
    text = re.sub(
        "[⁻⁰¹²³⁴⁵⁶⁷⁸⁹]+", lambda m: f"**({m[0].translate(str.maketrans('⁻⁰¹²³⁴⁵⁶⁷⁸⁹', '-0123456789'))})", text
    )
    text = re.sub(r"√(sin|[abc\d.]+)", lambda m: "ROOT@sin" if m[1] == "sin" else f"sqrt({m[1]})", text)
    return text.replace("−", "-").replace("·", "*").replace("^", "**").replace("√", "sqrt")


def test_random_formulas_read_back_with_the_same_value():
    chance, compared = random.Random(5), 0

    def written(depth):
        if not depth or chance.random() < 0.15:
            return chance.choice(["a", "b", "c", "2", "3", "0.5", "-1", "1/3"])
        form = chance.choice(FORMS)
        return form.format(*(written(depth - 1) for _ in range(form.count("{}"))))

    def value(python):
        return eval(python, {"sqrt": math.sqrt, "sin": math.sin, **VALUES})

    for _ in range(600):
        source = written(chance.randint(1, 5))
        try:
            truth = value(source.replace("^", "**"))
            expr = parse_expression(MODEL, source)
        except ArithmeticError, ValueError:
            continue
        readings = [from_latex(printed(source)), from_mathml(mathml(Notation(MODEL)(expr)))]
        for reading in (*readings, from_unicode(printed(source, printer=unicode))):
            if "ROOT@" not in reading and abs(truth) < 1e6:
                assert value(reading) == pytest.approx(truth, rel=1e-6, abs=1e-6), (source, reading)
        compared += 1
    assert compared > 400


def with_latex(tex, name="x"):
    return model_of(f"[symbols]\n\"x[n]\" = 'real'\n[latex]\n{name} = '{tex}'\n")


@pytest.mark.parametrize(
    ("tex", "expected"),
    [
        (r"\mathbf{x}", r"\mathbf{x}_i^2"),
        (r"$\hat\theta_{\text{old}}$", r"\hat{\theta}_{\text{old},i}^2"),
        ("x^{(1)}", "(x_i^{(1)})^2"),
        ("a+b", "(a+b)_i^2"),
    ],
)
def test_a_symbol_takes_its_latex_from_the_table(tex, expected):
    assert bare(printed("x[i]^2", with_latex(tex))) == bare(expected)


@pytest.mark.parametrize(
    "tex",
    [
        r"\input{a}",
        r"\write18{a}",
        r"\def\a{b}",
        r"\csname a\endcsname",
        "^^5cinput",
        r"\text{\input{a}}",
        "x}",
        "{x",
        "x%",
        "x$y",
        "x_",
        "",
    ],
)
def test_the_table_cannot_run_a_command(tex):
    with pytest.raises(InputError, match=r"test.toml:4: latex.x: "):
        printed("x[i]", with_latex(tex))


def test_a_misspelt_name_in_the_table_is_reported():
    with pytest.raises(InputError, match="did you mean `x`"):
        printed("x[i]", with_latex("y", "X"))
