"""The result of converting a file to Markdown: the text and its source map."""

from bisect import bisect_left, bisect_right
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cached_property

from ungarble.documents.scanned_formula import ScannedFormula
from ungarble.errors import InputError
from ungarble.findings import Box, Span

# A converter writes these commands in a formula that it could not rebuild.
UNMAPPED_GLYPH = r"\unmappedglyph"
UNRECOGNIZED_LAYOUT = r"\unrecognizedlayout"
_DEFECT_REASONS = {
    UNMAPPED_GLYPH: "the conversion could not identify one of its symbols",
    UNRECOGNIZED_LAYOUT: "the conversion could not rebuild its layout",
}


def find_conversion_defect(latex: str) -> tuple[Span, str] | None:
    """Return the span of a converter's defect marker in ``latex`` and its reason, if any."""
    for marker, reason in _DEFECT_REASONS.items():
        if (start := latex.find(marker)) >= 0:
            return Span(start, start + len(marker)), reason
    return None


@dataclass(frozen=True, kw_only=True)
class Origin:
    """The location in the original file of one span of the Markdown."""

    span: Span
    page: int | None = None  # counted from 1
    box: Box | None = None
    line: int | None = None  # of the span's start, if the original is a text file
    scan: ScannedFormula | None = None  # if the span was recognized from an image


@dataclass(frozen=True)
class Conversion:
    """Markdown and its source map. ``origins`` are sorted and disjoint, and may leave gaps."""

    markdown: str
    origins: tuple[Origin, ...] = ()
    omissions: tuple[str, ...] = ()  # one message for each part that could not be converted

    @cached_property
    def _starts(self) -> list[int]:
        return [origin.span.start for origin in self.origins]

    def find_origins(self, span: Span) -> tuple[Origin, ...]:
        """Return the origins that overlap ``span`` or, if there is none, the preceding one."""
        first = max(bisect_right(self._starts, span.start) - 1, 0)
        candidates = self.origins[first : max(bisect_left(self._starts, span.end), first + 1)]
        return tuple(c for c in candidates if c.span.end > span.start) or candidates

    def locate_span(self, span: Span) -> tuple[int | None, Box | None]:
        """Return the page on which ``span`` starts, and its bounding box on that page."""
        origins = self.find_origins(span)
        page = origins[0].page if origins else None
        boxes = [origin.box for origin in origins if origin.box and origin.page == page]
        if not boxes:
            return page, None
        lefts, tops, rights, bottoms = zip(*boxes, strict=True)
        return page, Box(min(lefts), min(tops), max(rights), max(bottoms))

    def find_scan(self, span: Span) -> ScannedFormula | None:
        """Return the scanned formula that starts inside ``span``, if any."""
        origins = (o for o in self.find_origins(span) if span.start <= o.span.start < span.end)
        return next((origin.scan for origin in origins if origin.scan), None)

    def replace_scans(self, scans: Mapping[int, ScannedFormula]) -> Conversion:
        """Return a copy with ``scans``, by origin index, and their selected readings as text."""
        builder, offset = MarkdownBuilder(), 0
        for index, origin in enumerate(self.origins):
            builder.append_text(self.markdown[offset : origin.span.start])
            scan, offset = scans.get(index, origin.scan), origin.span.end
            text = self.markdown[origin.span.start : offset]
            text = scans[index].selected_reading.latex if index in scans else text
            builder.append_text(text, page=origin.page, box=origin.box, line=origin.line, scan=scan)
        builder.append_text(self.markdown[offset:])
        return replace(builder.build_conversion(), omissions=self.omissions)


class MarkdownBuilder:
    """Accumulates Markdown together with its source map."""

    def __init__(self) -> None:
        self.omissions: list[str] = []
        self._pieces: list[str] = []
        self._origins: list[Origin] = []
        self._length = 0

    def append_text(
        self,
        text: str,
        *,
        page: int | None = None,
        box: Box | None = None,
        line: int | None = None,
        scan: ScannedFormula | None = None,
    ) -> None:
        """Append ``text``, and record its origin if ``page`` or ``line`` is given."""
        span = Span(self._length, self._length + len(text))
        if text and (page or line):
            self._origins.append(Origin(span=span, page=page, box=box, line=line, scan=scan))
        self._pieces.append(text)
        self._length = span.end

    def build_conversion(self) -> Conversion:
        return Conversion("".join(self._pieces), tuple(self._origins), tuple(self.omissions))


def decode_text(data: bytes, name: str) -> str:
    """Decode ``data``, the content of the file ``name``, as UTF-8."""
    try:
        text = data.decode("utf-8")
    except UnicodeDecodeError as error:
        line = data.count(b"\n", 0, error.start) + 1
        raise InputError(f"{name}:{line}: not UTF-8 text; save it as UTF-8") from None
    if "\0" in text:
        raise InputError(f"{name}: not UTF-8 text: contains NUL characters")
    return text
