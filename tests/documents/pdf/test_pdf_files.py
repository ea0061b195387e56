"""Files that are refused, pages without text, and damaged input."""

from collections import Counter
from contextlib import suppress
from io import BytesIO

import pypdfium2 as pdfium
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

from ungarble.documents.ocr import requirements
from ungarble.documents.pdf import extraction, files
from ungarble.documents.pdf.conversion import convert_pdf
from ungarble.documents.pdf.extraction import PageContent, PageFrame
from ungarble.documents.pdf.fonts import UNMAPPED, Font
from ungarble.documents.pdf.lines import build_lines, classify_lines
from ungarble.documents.pdf.markdown_writer import MarkdownWriter
from ungarble.documents.pdf.nodes import Bounds, Kind, Node, Style, Symbol
from ungarble.documents.pdf.symbol_tables import SYMBOLS
from ungarble.errors import InputError

BODY = r"We have \[\frac{a}{b} = \sqrt{x^2} + \sum_{k=1}^n k\] and $y = 2$."


def make_scan():
    buffer = BytesIO()
    Image.new("L", (60, 80), 128).save(buffer, "PDF")
    return buffer.getvalue()


def concatenate_pdfs(*parts):
    document, buffer = pdfium.PdfDocument.new(), BytesIO()
    for part in parts:
        document.import_pages(pdfium.PdfDocument(part))
    document.save(buffer)
    return buffer.getvalue()


def test_encrypted_file_is_refused():
    key = b"<" + b"00" * 32 + b">"
    encryption = b"/Encrypt<</Filter/Standard/V 1/R 2/P -4/O%b/U%b>>/Root" % (key, key)
    with pytest.raises(InputError, match=r"paper\.pdf: the PDF is encrypted"):
        convert_pdf(make_scan().replace(b"/Root", encryption), "paper.pdf")


@pytest.mark.parametrize(
    ("damage", "message"),
    [
        (lambda data: data[: len(data) * 9 // 10], "is truncated"),
        (lambda data: b"", "not a PDF"),
        (lambda data: b"<html>Access denied</html>", "not a PDF"),
        (lambda data: data[:20] + b"\n%%EOF\n", "is damaged"),
    ],
)
def test_damaged_file_is_refused(typeset, damage, message):
    with pytest.raises(InputError, match=message):
        convert_pdf(damage(typeset(BODY)), "paper.pdf")


def test_too_many_pages_are_refused():
    document, buffer = pdfium.PdfDocument.new(), BytesIO()
    for _ in range(files.MAX_PAGE_COUNT + 1):
        document.new_page(10, 10).close()
    document.save(buffer)
    with pytest.raises(InputError, match="2,001 pages are over the limit of 2,000"):
        convert_pdf(buffer.getvalue(), "paper.pdf")


def test_page_with_too_many_characters_is_refused(typeset, monkeypatch):
    monkeypatch.setattr(extraction, "MAX_PAGE_CHARACTERS", 10)
    with pytest.raises(InputError, match=r"page 1 cannot be read: .* the limit is 10"):
        convert_pdf(typeset(BODY), "paper.pdf")


@pytest.fixture
def without_ocr(monkeypatch):
    monkeypatch.setattr(requirements, "_MODULES", ("absent_module",))


def test_scan_is_refused_with_advice(without_ocr):
    with pytest.raises(
        InputError, match=r"no page has a text layer.*ungarble\[ocr\].*Marker or MinerU"
    ):
        convert_pdf(make_scan(), "paper.pdf")


def test_scanned_page_is_an_omission_and_a_blank_page_is_not(typeset, without_ocr):
    blank = typeset(r"\pagestyle{empty}\null")
    conversion = convert_pdf(concatenate_pdfs(typeset(BODY), make_scan(), blank), "paper.pdf")
    (omission,) = conversion.omissions
    assert omission.startswith("paper.pdf: page 2 has no text layer and was not read. Reading")
    assert "$y = 2$" in conversion.markdown


@pytest.mark.parametrize(
    ("font_name", "text", "is_unmapped", "latex", "style"),
    [
        ("LatinModernMath-Regular", "𝑥", False, "x", Style.MATH),
        ("LatinModernMath-Regular", "ℎ", False, "h", Style.MATH),
        ("STIXTwoMath-Regular", "𝜖", False, r"\epsilon", Style.MATH),
        ("STIXTwoMath-Regular", "𝜷", False, r"\beta", Style.BOLD_ITALIC),
        ("CambriaMath", "𝐀", False, "A", Style.BOLD),
        ("CambriaMath", "ℝ", False, "R", Style.BLACKBOARD),
        ("ABCDEF+CMEX10", "Z", False, r"\int", Style.MATH),
        ("txexs", "∑\ufe01", False, r"\sum", Style.MATH),
        ("txexs", "\xcd", True, r"\sum", Style.MATH),
        ("txexa", "Z", True, UNMAPPED.latex, Style.MATH),
        ("txmia", "g", False, "g", Style.FRAKTUR),
    ],
)
def test_font_decodes_glyph(font_name, text, is_unmapped, latex, style):
    font = Font(font_name, lambda: b"dup 205 /summationtext.1 put")
    symbol = font.decode(text, is_unmapped)
    assert (symbol.latex, symbol.style) == (latex, style)


@pytest.mark.slow
@settings(max_examples=100)
@given(st.data())
def test_corrupted_content_converts_or_is_refused(typeset, data):
    original = typeset(BODY, r"\pdfcompresslevel=0\pdfobjcompresslevel=0")
    corrupted = bytearray(original)
    positions = st.integers(original.index(b"BT"), original.rindex(b"ET\n", 0, 3000))
    for position in data.draw(st.lists(positions, min_size=1, max_size=6)):
        corrupted[position] = data.draw(st.sampled_from(b"0123456789-. ()[]/aZ"))
    with suppress(InputError):
        conversion = convert_pdf(bytes(corrupted), "paper.pdf")
        assert all(origin.span.end <= len(conversion.markdown) for origin in conversion.origins)


@st.composite
def generate_node(draw):
    # The letter Q occurs in no command, so that it can be counted in the output.
    marker, rule = Symbol(Kind.LETTER, "Q", "Q"), Symbol(Kind.RULE, "", "")
    structural = [SYMBOLS[character] for character in "(){}|=√∑ˆ⎛⎝→.2⏟"]
    symbol = draw(st.sampled_from([marker] * 8 + [rule] * 4 + structural))
    left, bottom = draw(st.integers(0, 30)), draw(st.integers(0, 24))
    width, height = draw(st.integers(1, 16)), draw(st.sampled_from([4, 7, 24]))
    if symbol is rule:
        return Node(rule, left, bottom, left + width, bottom + 0.4, bottom + 0.2, 0, True)
    size, is_centered = draw(st.sampled_from([5, 7, 10])), height > 10 and symbol is not marker
    axis = bottom + (height / 2 if is_centered else size / 4)
    return Node(symbol, left, bottom, left + width, bottom + height, axis, size, is_centered)


@pytest.mark.slow
@settings(max_examples=200)
# Two glyphs at one position would be a simulated bold one.
@given(st.lists(generate_node(), max_size=12, unique_by=lambda node: node.left))
def test_arbitrary_layout_loses_no_letter(nodes):
    expected_count = sum(node.symbol.text == "Q" for node in nodes)
    frame = PageFrame(Bounds(0, 0, 100, 100), 0)
    lines, graphics = build_lines(PageContent(frame, nodes), 1)
    classify_lines(lines, Counter())
    writer = MarkdownWriter()
    writer.add_page(1, lines, frame, graphics)
    assert writer.build_conversion([]).markdown.count("Q") == expected_count
