"""Prose, inline formulas, numbers, columns and page breaks."""

import re
from io import BytesIO

import pypdfium2 as pdfium
import pytest

from ungarble import documents
from ungarble.documents.pdf.conversion import convert_pdf
from ungarble.findings import Span

FILLER = "The quick brown fox jumps over the lazy dog, and then it rests for a while. " * 3


def convert_text(data):
    return convert_pdf(data, "paper.pdf").markdown


def list_formulas(data):
    formulas = documents.parse(convert_text(data), "paper.txt").formulas
    return [re.sub(r"\\,|\s", "", formula.text) for formula in formulas]


@pytest.mark.parametrize("preamble", ["", r"\usepackage{mathptmx}"])
def test_inline_formulas_are_separated_from_prose(typeset, preamble):
    body = r"""For $x_i > 0$, $y \le 1$ (and $n = 2$) the $k$-th term is $\sin^2 x + f(x)$.
    \emph{If it is so, then $b = c^2$, i.e., a square.} We get $P(\mathrm{heads}) = 1/2$ and
    $d = 5\,\mathrm{km}$ in 3 of 10 cases."""
    assert list_formulas(typeset(body, preamble)) == [
        "x_{i}>0",
        r"y\leq1",
        "n=2",
        "k",
        r"\sin^{2}x+f(x)",
        "b=c^{2}",
        r"P(\mathrm{heads})=1/2",
        r"d=5\mathrm{km}",
    ]


def test_prose_keeps_its_words_and_stays_text(typeset):
    body = r"""\section{Results}\subsection{First part}
    Schr\"odinger's efficient flow costs \$5 or \$6, see \verb|\(x\)| and the well-known
    hyphen-\linebreak ation. """
    text = convert_text(typeset(body + FILLER, r"\usepackage[T1]{fontenc}\usepackage{lmodern}"))
    assert text.startswith("## 1 Results\n\n### 1.1 First part\n\nSchrödinger’s efficient flow")
    assert "well-known hyphenation." in text
    assert not documents.parse(text, "paper.txt").formulas


def test_inline_formula_continues_only_after_an_operator(typeset):
    body = FILLER + r"$a = b + \linebreak c$ and " + FILLER + r"$x = 1$\linebreak $y = 2$ hold."
    assert list_formulas(typeset(body)) == ["a=b+c", "x=1", "y=2"]


def test_inline_formula_continues_past_a_footnote_and_a_page_break(typeset):
    body = FILLER + r"Note\footnote{A remark.} $a = b + \pagebreak\linebreak c + d$ holds."
    data = typeset(body)
    assert len(pdfium.PdfDocument(data)) == 2
    assert list_formulas(data) == ["a=b+c+d"]
    assert convert_text(data).endswith("<sup>1</sup>A remark.\n")


def test_stacked_inline_material_is_not_concatenated(typeset):
    formulas = list_formulas(typeset(FILLER + r"So $x = \begin{matrix}1\\2\end{matrix}$ holds."))
    assert formulas
    assert all(r"\unrecognizedlayout" in formula for formula in formulas)


@pytest.mark.parametrize("options", ["", "leqno", "fleqn", "twocolumn"])
def test_equation_numbers_become_tags(typeset, options):
    body = rf"""{FILLER}\begin{{equation}} a = b \end{{equation}}{FILLER}
    \begin{{align}} c &= d \\ &= e \nonumber \\ &= f \tag{{A.2}} \end{{align}}{FILLER}
    \begin{{equation}}\begin{{split}} g &= h \\ &= k \end{{split}}\end{{equation}}{FILLER}"""
    assert list_formulas(typeset(body, options=options)) == [
        r"a=b\tag{1}",
        r"\begin{aligned}c&=d\tag{2}\\&=e\\&=f\tag{A.2}\end{aligned}",
        r"\begin{aligned}g&=h\\&=k\tag{3}\end{aligned}",
    ]


def test_chain_continues_across_a_page_break_without_running_heads(typeset):
    body = rf"""\pagestyle{{myheadings}}\markright{{Journal of Examples}}{FILLER}
    \begin{{align*}} a &= b \displaybreak \\
    &= c + d && \text{{by symmetry}} \\ &= e \end{{align*}}"""
    data = typeset(body)
    assert len(pdfium.PdfDocument(data)) == 2
    assert list_formulas(data) == [
        r"\begin{aligned}a&=b\\&=c+d&&\text{bysymmetry}\\&=e\end{aligned}"
    ]
    assert "Journal" not in convert_text(data)


def test_repeated_head_is_dropped_without_a_page_number(typeset):
    preamble = r"\makeatletter\def\@oddhead{\hfil Draft of a paper\hfil}\makeatother"
    text = convert_text(typeset(rf"{FILLER}\newpage {FILLER}", preamble))
    assert text.split() == (2 * FILLER).split()


def test_columns_are_read_in_order(typeset):
    body = rf"{FILLER}\[a=1\]{FILLER}\[b=2\]\newpage {FILLER}\[c=3\]{FILLER}"
    data = typeset(body, options="twocolumn")
    assert len(pdfium.PdfDocument(data)) == 1
    assert list_formulas(data) == ["a=1", "b=2", "c=3"]
    assert convert_text(data).count("$$") == 6


def test_line_numbers_are_dropped(typeset):
    body = r"\linenumbers " + FILLER + r"$a = b + \linebreak c$ and " + FILLER
    data = typeset(body, r"\usepackage{lineno}")
    assert list_formulas(data) == ["a=b+c"]
    assert not re.search(r"\d", convert_text(data))


def test_plot_with_many_marks_leaves_formulas_intact(typeset):
    plot = r"\begin{picture}(200,90)\multiput(0,0)(0.05,0.02){4000}{\rule{1pt}{1pt}}\end{picture}"
    assert list_formulas(typeset(rf"{plot}\par {FILLER}\[\frac12=x\]")) == [r"\frac{1}{2}=x"]


def test_table_rules_are_not_fraction_bars(typeset):
    body = r"\begin{tabular}{lr}\hline Name & Size \\ \hline one & 1.5 \\ two & 2.5 \\ \hline"
    text = convert_text(typeset(FILLER + "\n\n" + body + r"\end{tabular}"))
    assert text.split()[-6:] == ["Name", "Size", "one", "1.5", "two", "2.5"]


@pytest.mark.parametrize("rotation", [0, 90, 180, 270])
def test_box_covers_the_ink_of_its_formula_on_the_displayed_page(typeset, rotation):
    document, buffer = (
        pdfium.PdfDocument(typeset(r"\pagestyle{empty}A\newpage\[x^2=y\]")),
        BytesIO(),
    )
    document[1].set_rotation(rotation)
    document[1].set_cropbox(20, 30, 580, 780)
    document.save(buffer)
    conversion = convert_pdf(buffer.getvalue(), "paper.pdf")
    start = conversion.markdown.index("x^")
    page, box = conversion.locate_span(Span(start, start + 1))
    ink = document[1].render().to_pil().convert("L").point(lambda value: value < 200).getbbox()
    assert page == 2
    assert box == pytest.approx(ink, abs=2)


def test_sideways_page_is_read_and_sideways_label_is_kept(typeset):
    body = r"\pagestyle{empty}Stamp\rotatebox{90}{We have $\frac{a}{b}=x_i^2$ in this case.}"
    data = typeset(body, r"\usepackage{graphicx}")
    assert list_formulas(data) == [r"\frac{a}{b}=x_{i}^{2}"]
    assert "Stamp" in convert_text(data)
