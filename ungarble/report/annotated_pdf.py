"""A copy of a checked PDF with its findings as highlights that carry notes."""

import ctypes
from collections import defaultdict
from collections.abc import Sequence
from contextlib import closing
from io import BytesIO

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from ungarble.documents.conversion import Conversion
from ungarble.documents.pdf.extraction import rotate_bounds
from ungarble.documents.pdf.nodes import Bounds, compute_bounds
from ungarble.findings import Box, Finding, Span, Verdict
from ungarble.render import messages

# Red, green, blue and opacity.
_COLORS = {
    Verdict.WRONG: (255, 140, 140, 255),
    Verdict.UNREADABLE: (255, 195, 120, 255),
    Verdict.UNDECIDED: (255, 240, 140, 255),
}
_MARGIN = 1.5  # points


def annotate_pdf(
    pdf: pdfium.PdfDocument, findings: Sequence[Finding], conversion: Conversion
) -> bytes:
    """Highlight in ``pdf`` each wrong, unreadable or undecided finding, and return its bytes."""
    boxes: dict[int, dict[int, list[Box]]] = defaultdict(lambda: defaultdict(list))
    for index, finding in enumerate(findings):
        if finding.verdict in _COLORS and finding.span:
            start, end = finding.span
            if finding.fault:
                start, end = start + finding.fault.start, start + finding.fault.end
            for origin in conversion.find_origins(Span(start, end)):
                if origin.page and origin.box:
                    boxes[origin.page][index].append(origin.box)
    for page_number, page_boxes in boxes.items():
        with closing(pdf[page_number - 1]) as page:
            for index, finding_boxes in page_boxes.items():
                _add_highlight(page, findings[index], finding_boxes)
    buffer = BytesIO()
    pdf.save(buffer)
    return buffer.getvalue()


def format_note(finding: Finding) -> str:
    """Return the verdict of ``finding``, with its reason, witness and repairs."""
    lines = [": ".join(filter(None, [finding.verdict, finding.reason]))]
    lines.append(f"read as: {' '.join((finding.printed or '').split())}")
    if witness := finding.witness:
        if point := ", ".join(f"{name} = {value}" for name, value in witness.point.items()):
            lines.append(f"at: {point}")
        sides = zip(messages.get_side_labels(finding), (witness.left, witness.right), strict=True)
        lines += [f"{label}: {value}" for label, value in sides if value]
    repairs = messages.select_displayed_repairs(finding.repairs)
    return "\n".join(lines + [f"repair: {' '.join(repair.latex.split())}" for repair in repairs])


def _convert_to_user_space(page: pdfium.PdfPage, box: Box) -> Bounds:
    """Return ``box`` and a margin around it in the coordinates of the unrotated ``page``."""
    quarter_turns = page.get_rotation() // 90
    displayed = rotate_bounds(Bounds(*page.get_bbox()), quarter_turns)
    bounds = Bounds(
        displayed.left + box.left - _MARGIN,
        displayed.top - box.bottom - _MARGIN,
        displayed.left + box.right + _MARGIN,
        displayed.top - box.top + _MARGIN,
    )
    return rotate_bounds(bounds, -quarter_turns)


def _add_highlight(page: pdfium.PdfPage, finding: Finding, boxes: Sequence[Box]) -> None:
    rectangles = [_convert_to_user_space(page, box) for box in boxes]
    annotation = raw.FPDFPage_CreateAnnot(page, raw.FPDF_ANNOT_HIGHLIGHT)
    try:
        raw.FPDFAnnot_SetColor(annotation, raw.FPDFANNOT_COLORTYPE_Color, *_COLORS[finding.verdict])
        raw.FPDFAnnot_SetFlags(annotation, raw.FPDF_ANNOT_FLAG_PRINT)
        for left, bottom, right, top in rectangles:
            corners = raw.FS_QUADPOINTSF(left, top, right, top, left, bottom, right, bottom)
            raw.FPDFAnnot_AppendAttachmentPoints(annotation, corners)
        left, bottom, right, top = compute_bounds(rectangles)
        raw.FPDFAnnot_SetRect(annotation, raw.FS_RECTF(left, top, right, bottom))
        for key, text in ((b"T", "ungarble"), (b"Contents", format_note(finding))):
            encoded = ctypes.create_string_buffer(f"{text}\0".encode("utf-16-le"))
            raw.FPDFAnnot_SetStringValue(annotation, key, ctypes.cast(encoded, raw.FPDF_WIDESTRING))
    finally:
        raw.FPDFPage_CloseAnnot(annotation)
