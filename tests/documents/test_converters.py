"""Conversion of HTML, MathML, reStructuredText and Word."""

import zipfile

import pypandoc
import pytest
from hypothesis import given
from hypothesis import strategies as st

from ungarble.documents import load, parse
from ungarble.documents.conversion import MarkdownBuilder
from ungarble.errors import InputError
from ungarble.findings import Box, Span
from ungarble.reader import first_error, read, to_latex


def summarize_formulas(document):
    return [(" ".join(f.text.split()), f.line, f.display, f.label) for f in document.formulas]


def canonicalize_latex(latex):
    node = read(latex)
    assert not first_error(node), latex
    return to_latex(node)


def test_span_is_located_by_the_boxes_on_its_first_page():
    builder = MarkdownBuilder()
    builder.append_text("ab", page=1, box=Box(0, 0, 1, 1))
    builder.append_text("cd", page=1, box=Box(2, 3, 4, 5))
    builder.append_text("ef", page=2, box=Box(9, 9, 10, 10))
    conversion = builder.build_conversion()
    assert conversion.locate_span(Span(1, 6)) == (1, Box(0, 0, 4, 5))
    assert conversion.locate_span(Span(2, 4)) == (1, Box(2, 3, 4, 5))


ANNOTATED = (
    "<math><semantics><mi>z</mi>"
    '<annotation encoding="application/x-tex">a&lt;b</annotation></semantics></math>'
)


@pytest.mark.parametrize(
    ("html", "is_display"),
    [
        ('<math alttext="a%&#10;&lt;b" display="block"><mi>z</mi></math>', True),
        ('<math alttext="a less than b"><mi>a</mi><mo>&lt;</mo><mi>b</mi></math>', False),
        (f'<span class="katex">{ANNOTATED}<span class="katex-html">$z$</span></span>', False),
        (f'<span class="katex-display"><span class="katex">{ANNOTATED}</span></span>', True),
        (f'<span class="MathJax">{ANNOTATED}</span><script type="math/tex">a<b</script>', False),
        (f'<mjx-container display="true"><svg></svg>{ANNOTATED}</mjx-container>', True),
        ('<script type="math/tex; mode=display">a<b</script>', True),
        (r'<div class="math">\[a&lt;b\]</div>', True),
        ('<span class="math display">a&lt;b</span>', True),
        ('<img class="math" alt="a&lt;b">', False),
        (r"<p>So \(a&lt;b\) <code>$c$</code></p><pre>$$d$$</pre>", False),
    ],
)
def test_html_formula_is_read_once_with_its_line(html, is_display):
    (formula,) = parse(f"<html><body>\n<h1>A</h1>\n\n{html}\n</body></html>", "a.html").formulas
    assert ("".join(formula.text.split()), formula.line) == ("a<b", 4)
    assert formula.display is is_display


def test_latexml_equation_group_is_one_display():
    html = r"""<p>Hence</p><table class="ltx_equationgroup">
    <tr><td><math alttext="\displaystyle a"></math></td><td><math alttext="=b"></math></td></tr>
    <tr><td></td><td><math alttext="=c"></math></td><td class="ltx_eqn_eqno">(2)</td></tr>
    </table>"""
    expected = r"\begin{aligned} a & =b \\ & =c \tag{2} \end{aligned}"
    assert summarize_formulas(parse(html, "a.html")) == [(expected, 2, True, "(2)")]


def test_html_data_table_is_kept():
    html = "<table><tr><th colspan=2>x<tr><td><p>1.5</p><td>2.5</table>"
    (table,) = parse(html, "a.html").tables
    assert [[cell.text for cell in row] for row in table.rows] == [["x", "x"], ["1.5", "2.5"]]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("a.html", '\n<img class="equation" src="1.png">'),
        ("a.html", "\n<mjx-container><svg></svg></mjx-container>"),
        ("a.md", "\n<math><mi>x</mi></math>"),
    ],
)
def test_invisible_formula_is_an_omission(name, text):
    (omission,) = parse(text, name).omissions
    assert omission.startswith(f"{name}:2: ")


def test_deeply_nested_html_is_refused():
    with pytest.raises(InputError, match=r"a\.html"):
        parse("<div>" * 5000 + "$a=b$", "a.html")


STACK = '<mfrac linethickness="0"><mi>n</mi><mi>k</mi></mfrac>'
TABLE = "<mtable><mtr><mtd><mn>1</mn></mtd><mtd><mn>2</mn></mtd></mtr></mtable>"


@pytest.mark.parametrize(
    ("mathml", "expected"),
    [
        (f"<mn>2</mn><mo>(</mo>{STACK}<mo>)</mo>", r"2\binom{n}{k}"),
        (f"<mfenced>{STACK}</mfenced>", r"\binom{n}{k}"),
        (f"<mo>[</mo>{TABLE}<mo>]</mo>", r"\begin{bmatrix}1&2\end{bmatrix}"),
        ("<msup><mi>sin</mi><mn>2</mn></msup><mo>&ApplyFunction;</mo><mi>θ</mi>", r"\sin^2\theta"),
        ("<mroot><mi>x</mi><mn>3</mn></mroot><mo>−</mo><mn>1</mn>", r"\sqrt[3]{x}-1"),
        ('<mover><mi>x</mi><mo>^</mo></mover><mi mathvariant="bold">v</mi>', r"\hat{x}\mathbf{v}"),
        ("<msup><mfenced><mi>a</mi></mfenced><mn>10</mn></msup>", "(a)^{10}"),
    ],
)
def test_mathml_is_converted(mathml, expected):
    (formula,) = parse(f"<math>{mathml}</math>", "a.html").formulas
    assert canonicalize_latex(formula.text) == canonicalize_latex(expected)


@pytest.mark.parametrize("mathml", ["<mlongdiv><mn>1</mn></mlongdiv>", "<mfrac><mn>1</mn></mfrac>"])
def test_unsupported_mathml_is_unreadable(mathml):
    (formula,) = parse(f"<math><mn>1</mn><mo>=</mo>{mathml}</math>", "a.html").formulas
    assert first_error(read(formula.text))


TAGS = "math mrow mi mo mfrac msup munder mtable mtr mlabeledtr mfenced mmultiscripts table tr li"
TOKENS = [f"<{slash}{tag}>" for tag in TAGS.split() for slash in ("", "/")] + list("(){x$")


@given(st.lists(st.sampled_from(TOKENS), max_size=25))
def test_malformed_html_keeps_the_preceding_formula(tokens):
    document = parse("<p>$$a=b$$ and</p><math>" + "".join(tokens), "a.html")
    assert document.formulas[0].text == "a=b"


RST = r"""Title
=====

It costs $5 or $x$, and
:ref:`so <a>` :math:`a = \alpha`.

.. math::
   :label: first

   b = c

   d = e

.. prf:theorem:: Name
   :class: dropdown

   .. math:: f = g

.. code-block:: rst

   .. math:: h = i

::

   :math:`j = k`
"""


@pytest.mark.parametrize("text", [RST, "\ufeff" + RST.replace("\n", "\r\n")])
def test_rst_formulas_have_original_lines(text):
    assert summarize_formulas(parse(text, "a.rst")) == [
        (r"a = \alpha", 5, False, None),
        (r"b = c \label{first}", 10, True, "first"),
        ("d = e", 12, True, None),
        ("f = g", 17, True, None),
    ]


@pytest.mark.slow
def test_word_formulas_match_their_source(tmp_path):
    sources = [r"a > 0", r"\int_0^1 \frac{x}{a} dx = \binom{n}{2} \operatorname{sn}(u, k)"]
    markdown = f"For ${sources[0]}$, at a cost of \\$5,\n\n$${sources[1]}$$"
    pypandoc.convert_text(markdown, "docx", "markdown", outputfile=tmp_path / "a.docx")
    document = load(tmp_path / "a.docx")
    assert [canonicalize_latex(formula.text) for formula in document.formulas] == [
        canonicalize_latex(source) for source in sources
    ]
    assert (document.omissions, document.writable_texts) == ((), {})
    with zipfile.ZipFile(tmp_path / "a.docx", "a") as archive:
        archive.writestr("word/footer9.xml", '<o:OLEObject ProgID="Equation.DSMT4"/>')
    assert "MathType" in load(tmp_path / "a.docx").omissions[0]


def test_truncated_word_file_is_refused(tmp_path):
    (tmp_path / "a.docx").write_bytes(b"PK\x03\x04")
    with pytest.raises(InputError, match="truncated"):
        load(tmp_path / "a.docx")


def test_number_in_adjacent_table_cell_labels_the_display():
    row = '<tr><td><span class="math display">a=b</span><td>({})'
    document = parse(f"<table>{row.format(1)}{row.format(2)}</table>", "a.html")
    assert ([formula.label for formula in document.formulas], document.tables) == (
        ["(1)", "(2)"],
        (),
    )
