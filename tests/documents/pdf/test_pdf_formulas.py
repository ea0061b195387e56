"""Formulas that pdflatex typesets are rebuilt from the text layer."""

import random
import re

import pytest

from ungarble.documents.pdf.conversion import convert_pdf

FONTS = {
    "computer-modern": "",
    "latin-modern-without-unicode-map": r"\pdfgentounicode=0\usepackage{lmodern}",
    "txfonts": r"\usepackage{txfonts}",
    "mathptmx": r"\usepackage{mathptmx}",
    "mathpazo": r"\usepackage{mathpazo}",
}
# Each is spelled as the converter spells it, up to spacing and delimiter sizes.
FORMULAS = [
    r"\frac{a+b}{c^{2}}=\frac{1}{1+\frac{x}{y}}",
    r"\frac{\overline{a}}{b}+\frac{1}{\overline{b}}+\overline{\frac{a}{b}}",
    r"x_{i}^{2}+y_{j_{k}}+e^{-x^{2}/2}+f''(x)+a^{b^{c}}",
    r"e^{-\left(x^{2}+y^{2}\right)}+x^{\frac{1}{2}}",
    r"\sqrt{x+1}+\sqrt[3]{\frac{a}{b}}+\sqrt{1+\sqrt{y}}",
    r"\sum_{k=0}^{n-1}\prod_{j=1}^{k}a_{j}=\int_{0}^{\infty}g(t)dt",
    r"\sum_{\substack{i<n\\j<m}}b_{ij}\leq\iint_{D}h",
    r"\lim_{n\to\infty}\max_{k}\sin^{2}x\neq\limsup_{n}\log\log n",
    r"\hat{x}+\bar{y}_{i}+\dot{q}^{2}+\tilde{A}+\vec{v}+\widehat{xyz}",
    r"\mathbf{A}\mathbf{x}\in\mathbb{R}^{n}\notin\mathcal{L}",
    r"\alpha\phi\varphi\Gamma\Omega\partial\nabla\mapsto\ell\cdots\ldots",
    r"\begin{pmatrix}a&-b\\c&\frac{1}{2}\end{pmatrix}\begin{bmatrix}x\\y\end{bmatrix}",
    r"\begin{vmatrix}1&\cdots&2\\\vdots&\ddots&\vdots\\3&\cdots&4\end{vmatrix}=0",
    r"\begin{bmatrix}3&-7&x^{2}\end{bmatrix}\neq\begin{pmatrix}a&b\end{pmatrix}",
    r"\binom{n}{k}\begin{pmatrix}n\\k\end{pmatrix}",
    r"f(x)=\begin{cases}x^{2}&\text{if }x\geq0\\\frac{1}{x}&\text{otherwise}\end{cases}",
    r"\left(\left(\frac{\sum_{i}a}{\frac{b}{\frac{c}{d}}}\right)\right)^{2}",
    r"\underbrace{a+b+c}_{n}\overset{(a)}{=}\overbrace{x+y}^{2}",
    r"z{}_{2}F_{1}(a,b;c;z)=m_{1}F_{2}(x)",
    r"\operatorname{Var}(X)=\left\lfloor\frac{n}{2}\right\rfloor\pmod{m}",
]


def normalize(latex):
    return re.sub(r"\\left(?![a-z])|\\right(?![a-z])|\\,|\s", "", latex.replace("\\\\", ";;"))


def convert_displays(typeset, formulas, preamble):
    body = "".join(rf"We show that\[{formula}\]" for formula in formulas)
    markdown = convert_pdf(typeset(body, preamble), "paper.pdf").markdown
    return re.findall(r"\$\$\n(.*?)\n\$\$", markdown, re.DOTALL)


@pytest.mark.parametrize("font", FONTS)
def test_displays_are_rebuilt(typeset, font):
    actual = convert_displays(typeset, FORMULAS, FONTS[font])
    assert list(map(normalize, actual)) == list(map(normalize, FORMULAS))


def generate_formula(generator, depth):
    """Return a random sum in the converter's spelling."""

    def generate_part():
        return generate_formula(generator, depth - 1)

    def generate_script():
        return generator.choice(
            ["2", "n", "k+1", "-x", r"\alpha", "a^{2}", "b_{j}", r"\frac{1}{2}"]
        )

    def generate_base():
        return generator.choice([*"abxyzAPT", r"\beta ", r"\mathbf{v}", r"\hat{x}", r"\Gamma "])

    leaves = [
        generate_base,
        lambda: str(generator.randrange(100)),
        lambda: f"{generate_base()}^{{{generate_script()}}}",
        lambda: f"{generate_base()}_{{{generate_script()}}}",
        lambda: f"{generate_base()}_{{{generate_script()}}}^{{{generate_script()}}}",
    ]
    branches = [
        lambda: rf"\frac{{{generate_part()}}}{{{generate_part()}}}",
        lambda: rf"\sqrt{{{generate_part()}}}",
        lambda: rf"\overline{{{generate_part()}}}",
        lambda: rf"\left({generate_part()}\right)^{{{generate_script()}}}",
        lambda: rf"\sum_{{k=1}}^{{{generate_script()}}}{generate_part()}",
        lambda: rf"\int_{{0}}^{{{generate_script()}}}{generate_part()}",
        lambda: rf"\sin {generate_base()}",
        lambda: rf"\begin{{bmatrix}}{generate_part()}&1\\0&{generate_part()}\end{{bmatrix}}",
    ]
    choices = leaves + 2 * branches if depth else leaves
    terms = [generator.choice(choices)() for _ in range(generator.randint(1, 2))]
    return generator.choice("+-").join(terms)


@pytest.mark.slow
@pytest.mark.parametrize("font", FONTS)
def test_random_formulas_are_rebuilt(typeset, font):
    generator = random.Random(font)
    formulas = [f"y={generate_formula(generator, 2)}" for _ in range(120)]
    actual = convert_displays(typeset, formulas, FONTS[font])
    assert list(map(normalize, actual)) == list(map(normalize, formulas))


@pytest.mark.parametrize("font", FONTS)
def test_vector_is_no_binomial_at_a_wider_line_spacing(typeset, font):
    formula = r"\binom{n}{k}\begin{pmatrix}n\\k\end{pmatrix}"
    (actual,) = convert_displays(typeset, [formula], FONTS[font] + r"\linespread{1.135}")
    assert normalize(actual) == normalize(formula)


def test_tall_bars_keep_their_pairing(typeset):
    formula = r"\left|\frac{a}{b}-|c|\right|=\left.\frac{x}{y}\right|_{0}"
    (actual,) = convert_displays(typeset, [formula], "")
    assert actual.replace(" ", "") == r"\left|\frac{a}{b}-|c|\right|=\frac{x}{y}\Big|_{0}"


@pytest.mark.parametrize("preamble", [r"\usepackage{bm}", r"\usepackage{mathptmx}\usepackage{bm}"])
def test_bold_greek_is_kept_even_when_simulated(typeset, preamble):
    (actual,) = convert_displays(typeset, [r"\bm{\beta}=\beta"], preamble)
    assert normalize(actual) == r"\boldsymbol{\beta}=\beta"


def test_frame_around_a_formula_is_ignored(typeset):
    (actual,) = convert_displays(typeset, [r"\boxed{x=\frac{a}{b}}"], "")
    assert normalize(actual) == r"x=\frac{a}{b}"


@pytest.mark.parametrize(
    ("formula", "marker"),
    [
        (r"a \smile b = 1", r"\unmappedglyph"),
        (r"a + \rule[2pt]{8pt}{0.4pt} = a", r"\unrecognizedlayout"),
        (r"x = \begin{matrix} 1 \\ 2 \end{matrix} + y", r"\unrecognizedlayout"),
        (r"\rlap{$\times$}{+} a = a", r"\unrecognizedlayout"),
    ],
)
def test_unexplained_ink_marks_its_formula(typeset, formula, marker):
    (actual,) = convert_displays(typeset, [formula], "")
    assert marker in actual
