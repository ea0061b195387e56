"""Convert a PDF to Markdown, one page at a time."""

from collections import Counter, deque
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass

import pypdfium2 as pdfium

from ungarble.documents.conversion import Conversion
from ungarble.documents.ocr.requirements import find_missing_requirement
from ungarble.documents.pdf.extraction import PageContent, extract_page
from ungarble.documents.pdf.files import open_pdf
from ungarble.documents.pdf.lines import Line, build_lines, classify_lines
from ungarble.documents.pdf.markdown_writer import MarkdownWriter, escape_text
from ungarble.documents.pdf.nodes import Bounds
from ungarble.documents.pdf.running_heads import (
    HeadKey,
    find_marginal_lines,
    get_head_key,
    is_running_head,
    remove_line_numbers,
)
from ungarble.errors import InputError
from ungarble.findings import Box
lazy from ungarble.documents.ocr.conversion import read_new_formulas, write_page
lazy from ungarble.documents.ocr.page_image import normalize_page
lazy from ungarble.documents.pdf.rendering import render_crop

_SCAN_DPI = 300
# Running heads alternate between odd and even pages.
_HEAD_WINDOW = 2


@dataclass
class _Page:
    number: int
    content: PageContent
    lines: list[Line]
    graphics: list[Bounds]
    marginal_lines: list[Line]


def convert_pdf(data: bytes, name: str) -> Conversion:
    """Convert the PDF in ``data``.

    A page without a text layer is recognized from its image, or else is an omission.
    """
    advice = find_missing_requirement()
    writer = MarkdownWriter()
    sizes: Counter[float] = Counter()
    pages_without_text = []
    with open_pdf(data, name) as document, _refuse_deep_nesting(name):
        for page in _remove_running_heads(_read_pages(document, name)):
            content = page.content
            if not (content.has_text_layer or advice):
                _write_scanned_page(writer, document, page.number)
                continue
            classify_lines(page.lines, sizes)
            writer.add_page(page.number, page.lines, content.frame, page.graphics)
            if content.rotated_text:
                writer.add_aside(
                    escape_text(content.rotated_text), page.number, content.frame.bounds
                )
            if not content.has_text_layer:
                pages_without_text.append(page.number)
                note = f"<!-- page {page.number} has no text layer -->"
                writer.add_aside(note, page.number, content.frame.bounds)
        if len(pages_without_text) == len(document):
            raise InputError(f"{name}: no page has a text layer. {advice}")
    omissions = [f"{name}: page {n} has no text layer and was not read" for n in pages_without_text]
    if omissions:
        omissions[-1] += f". {advice}"
    conversion = writer.build_conversion(omissions)
    has_scans = any(origin.scan for origin in conversion.origins)
    return read_new_formulas(conversion) if has_scans else conversion


def _write_scanned_page(writer: MarkdownWriter, document: pdfium.PdfDocument, number: int) -> None:
    with closing(document[number - 1]) as page:
        width, height = page.get_size()
        if image := render_crop(page, Box(0, 0, width, height), dpi=_SCAN_DPI):
            normalized = normalize_page(image.convert("L"), image.width / width)
            write_page(writer.start_raw_block(), normalized, number)


@contextmanager
def _refuse_deep_nesting(name: str) -> Iterator[None]:
    try:
        yield
    except RecursionError:
        raise InputError(f"{name}: a formula is nested too deeply to be rebuilt") from None


def _read_pages(document: pdfium.PdfDocument, name: str) -> Iterator[_Page]:
    for number in range(1, len(document) + 1):
        try:
            with closing(document[number - 1]) as page:
                content = extract_page(page)
        except (pdfium.PdfiumError, InputError) as error:
            raise InputError(f"{name}: page {number} cannot be read: {error}") from None
        content.nodes = remove_line_numbers(content.nodes)
        lines, graphics = build_lines(content, number)
        marginal_lines = find_marginal_lines(lines, content.frame.bounds)
        yield _Page(number, content, lines, graphics, marginal_lines)


def _remove_running_heads(pages: Iterator[_Page]) -> Iterator[_Page]:
    """Yield ``pages`` without their running heads, reading _HEAD_WINDOW pages ahead."""
    pending: deque[_Page] = deque()
    keys: dict[int, set[HeadKey]] = {}

    def pop_page() -> _Page:
        page = pending.popleft()
        keys.pop(page.number - _HEAD_WINDOW - 1, None)
        neighbor_keys = {key for number in keys if number != page.number for key in keys[number]}
        heads = [line for line in page.marginal_lines if is_running_head(line, neighbor_keys)]
        page.lines = [line for line in page.lines if line not in heads]
        return page

    for page in pages:
        pending.append(page)
        keys[page.number] = set(map(get_head_key, page.marginal_lines))
        if len(pending) > _HEAD_WINDOW:
            yield pop_page()
    while pending:
        yield pop_page()
