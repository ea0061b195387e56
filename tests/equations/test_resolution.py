"""Equations are found by label, resolved through their definitions, and refused if wrong."""

import pytest
import sympy

from ungarble import WrongEquationError, parse_equation
from ungarble.errors import CompileError, InputError

a, b, c, t, u, x = sympy.symbols("a b c t u x")


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (r"Let $u = a + b$ and $v = u^2$. $$y = v/c \tag{1}$$", (a + b) ** 2 / c),
        (r"$$y = u + v \tag{1}$$ where $u = 2a$ and $v = b^2$. Next, $b = c^2$.", 2 * a + b**2),
        (r"$$y = u + 1, \quad \text{where } u = a b \tag{1}$$", a * b + 1),
        (r"Let $u = x^2$ and $f(x) = a u$. $$y = f(2t) + f(b) \tag{1}$$", a * (4 * t**2 + b**2)),
        (r"Let $x = 2t$. Define $$f(x) = a x \tag{1}$$", a * x),
        (r"Let $f(x) = x^3$. Define $$g(x) = a f'(x) \tag{1}$$", 3 * a * x**2),
        (r"Let $u = a$. Now redefine $u = b$. $$y = u^2 \tag{1}$$", b**2),
        (r"Let $x = y/2$. Put $$y = a x \tag{1}$$", a * x),
        (r"The peak is at $a = 2$. Define $$y = a x \tag{1}$$", a * x),
        (r"Let $a = 2$. Define $$y = a x \tag{1}$$", 2 * x),
        (r"Let $u \approx a$. Define $$y = b u \tag{1}$$", b * u),
        (r"Solve $$f(x) = x^2 - a = 0 \tag{1}$$", x**2 - a),
        (r"The kernel is $K(x) = a x$. Define $$y = K(b) \tag{1}$$", a * b),
        (r"Let $u = a t$. $$y = \int_0^b u \, dt \tag{1}$$", sympy.Integral(a * t, (t, 0, b))),
        ("## Example\n\nLet $a = b^2$.\n\n## Model\n\nDefine $$y = a x \\tag{1}$$", a * x),
        ("## Symbols\n\nLet $a = b^2$.\n\n## Model\n\nDefine $$y = a x \\tag{1}$$", b**2 * x),
    ],
)
def test_definitions_in_effect_are_substituted(load_text, text, expected):
    assert sympy.expand(load_text(text).get_equation("(1)").to_sympy() - expected) == 0


def test_equation_is_found_by_number_label_and_left_side(load_text):
    document = load_text(
        r"""\documentclass{article}\newcommand{\sq}[1]{#1^2}\begin{document}
        \begin{align} u &= \sq{a} \label{eq:u} \\ v &= u + b \label{eq:v} \end{align}
        \begin{equation} p = 2 v, \qquad q = 3 v \end{equation}
        \end{document}""",
        "paper.tex",
    )
    assert document.get_equation("eq:u").to_sympy() == a**2
    assert document.get_equation(2).to_sympy() == a**2 + b
    assert document.get_equation("(2)").to_sympy(["u", "b"]) == u + b
    assert document.get_equation("(3)", left="q").to_sympy() == 3 * (a**2 + b)
    with pytest.raises(InputError, match="left sides p; q"):
        document.get_equation("(3)")
    with pytest.raises(InputError, match="no equation eq:w; try eq:"):
        document.get_equation("eq:w")
    with pytest.raises(InputError, match="args lacks b"):
        document.get_equation("(2)").to_sympy(["a"])


def test_wrong_equation_and_its_users_are_refused_with_the_repair(load_text):
    document = load_text(
        r"Expanding, $$u = (a + b)^2 = a^2 - 2ab + b^2 \tag{1}$$ Define $$y = u/c \tag{2}$$"
    )
    assert document.check().counts["wrong"] == 1
    for label, message in [("(1)", r"\(1\) is wrong"), ("(2)", "rests on a formula that is wrong")]:
        with pytest.raises(WrongEquationError, match=message) as caught:
            document.get_equation(label).to_sympy()
        assert "a^2 + 2ab" in caught.value.finding.repairs[0].latex
    assert document.get_equation("(2)").to_sympy(["u", "c"]) == u / c


@pytest.mark.parametrize(
    ("latex", "error", "message"),
    [
        (r"x = a \pm b", CompileError, "two values"),
        (r"y = \int_0^1 g(t) \, dt", CompileError, "function of t that has no definition"),
        (r"y = \sum_{x \in S} x^2", CompileError, "no limits"),
        (r"y = a \oplus b", CompileError, "cannot be evaluated"),
        (r"x < y", InputError, "no equality"),
        (r"y = \frac{1}{", InputError, "cannot be parsed"),
    ],
)
def test_formula_without_one_value_is_refused(latex, error, message):
    with pytest.raises(error, match=message):
        parse_equation(latex).to_sympy()


def test_equation_displays_in_jupyter():
    equation = parse_equation(r"f(x) = \frac{\sin x}{x}", assume=["x > 0"])
    assert "<mfrac>" in equation._repr_html_()
    assert equation.finding.verdict == "skipped"
    assert parse_equation("x^2 + 1").to_sympy() == x**2 + 1
