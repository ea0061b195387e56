"""The images of a checked PDF's or image's formulas, shown beside how each was read."""

from collections.abc import Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from io import BytesIO
from itertools import count

import pypdfium2 as pdfium
from PIL import Image

from ungarble.checker.recognition import UNCONFIRMED_RULE
from ungarble.documents.conversion import Conversion
from ungarble.documents.ocr.page_image import EM
from ungarble.documents.pdf.rendering import render_crop
from ungarble.findings import Box, Finding, Span
from ungarble.report.blocks import (
    Block,
    Crop,
    Heading,
    KeepTogether,
    LabelledText,
    Report,
    SideBySide,
    TextRun,
)
from ungarble.report.errata import build_finding_blocks, make_anchor

_DPI = 216
_POINTS_PER_EM = 10
_READING_LABELS = {"Printed": "Read as", "As text": "Read as"}


def insert_crops(
    report: Report,
    findings: Sequence[Finding],
    conversion: Conversion,
    pdf: pdfium.PdfDocument | None,
) -> Report:
    """Return ``report`` with the crop of each finding that it presents in full.

    The formulas of a scan whose fault is unconfirmed are added, in a section of their own.
    """
    spans = {make_anchor(finding.id): finding.span for finding in findings}
    numbers = count(1)
    blocks: list[Block] = []
    for block in (*report.blocks, *_build_unconfirmed_section(findings)):
        match block:
            case KeepTogether([Heading(anchors=[anchor]) as heading, *rest]) if span := spans.get(
                anchor
            ):
                crops = _build_crops(span, conversion, pdf, numbers)
                blocks.append(KeepTogether([heading, *crops, *map(_relabel_reading, rest)]))
            case _:
                blocks.append(block)
    return replace(report, blocks=blocks)


def _build_unconfirmed_section(findings: Sequence[Finding]) -> Iterator[Block]:
    if unconfirmed := [finding for finding in findings if finding.rule == UNCONFIRMED_RULE]:
        yield Heading(1, [TextRun("Uncertain readings")], ["uncertain-readings"])
        yield from (KeepTogether(list(build_finding_blocks(finding))) for finding in unconfirmed)


def _build_crops(
    span: Span, conversion: Conversion, pdf: pdfium.PdfDocument | None, numbers: Iterator[int]
) -> Iterator[Crop]:
    if scan := conversion.find_scan(span):
        width = Image.open(BytesIO(scan.png)).width * _POINTS_PER_EM / EM
        yield Crop(next(numbers), f"Page {conversion.locate_span(span)[0]}", scan.png, width)
        return
    if pdf is None:
        return
    for page_number, box in _merge_boxes(span, conversion):
        with closing(pdf[page_number - 1]) as page:
            image = render_crop(page, box, dpi=_DPI)
            if image is None:
                continue
            buffer = BytesIO()
            image.save(buffer, "PNG")
        yield Crop(next(numbers), f"Page {page_number}", buffer.getvalue(), image.width * 72 / _DPI)


def _merge_boxes(span: Span, conversion: Conversion) -> list[tuple[int, Box]]:
    """Return the page and box of each part of ``span``, merging rows that lie under one another."""
    parts: list[tuple[int, Box]] = []
    for origin in conversion.find_origins(span):
        if not (origin.page and (box := origin.box)):
            continue
        page, last = parts[-1] if parts else (0, box)
        is_below = box.top > last.top and box.left < last.right and box.right > last.left
        if page == origin.page and is_below:
            merged = Box(min(last.left, box.left), last.top, max(last.right, box.right), box.bottom)
            parts[-1] = page, merged
        else:
            parts.append((origin.page, box))
    return parts


def _relabel_reading(block: Block) -> Block:
    """Relabel the typeset formula of a finding: beside a crop, it is a reading of the print."""
    match block:
        case LabelledText(label, text):
            return LabelledText(TextRun(_READING_LABELS.get(label.text, label.text)), text)
        case SideBySide(sides):
            return SideBySide([(_READING_LABELS.get(label, label), text) for label, text in sides])
    return block
