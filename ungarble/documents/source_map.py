"""Text segments to scan, and the source map from their offsets to file offsets."""

import re
from bisect import bisect_right
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property

from ungarble.documents.conversion import Conversion
from ungarble.findings import Box, Span
from ungarble.reader.raw_text import MASK_CHARACTER

NEWLINE = re.compile(r"\r\n|\r|\n")
BLANK_LINE = re.compile(r"(?:\r\n|\r(?!\n)|\n)[ \t]*(?:\r\n|\r|\n)")
_IN_LINE = re.compile(r"[^\r\n]")


@dataclass(frozen=True)
class Source:
    """The name and text of one file. A converted file's text is its Markdown, and is read-only."""

    name: str
    text: str
    conversion: Conversion | None = None

    @cached_property
    def _line_starts(self) -> list[int]:
        return find_line_starts(self.text)

    def get_line_number(self, offset: int) -> int:
        """Return the 1-based number of the line that contains ``offset``.

        If a converted file has lines of its own, the number is that of the original line.
        """
        origins = self.conversion.find_origins(Span(offset, offset)) if self.conversion else ()
        if origins and origins[0].line:
            start, end = origins[0].span
            return origins[0].line + self.text.count("\n", start, min(offset, end))
        return bisect_right(self._line_starts, offset)

    def locate_span(self, span: Span) -> tuple[int | None, Box | None]:
        """Return the page and bounding box of ``span``, if the file has pages."""
        return self.conversion.locate_span(span) if self.conversion else (None, None)


@dataclass(frozen=True)
class TextSegment:
    """The text of a file or of one notebook cell."""

    source: Source
    text: str
    character_spans: Sequence[Span] | None = None  # in the file, if escaping differs
    base_offset: int = 0  # in the file, if ``character_spans`` is None

    def get_file_span(self, start: int, end: int) -> Span:
        """Return the span of ``text[start:end]`` in the file."""
        if self.character_spans is None:
            return Span(start + self.base_offset, end + self.base_offset)
        return merge_character_spans(self.character_spans, start, end)

    def get_line_number(self, offset: int) -> int:
        """Return the line number in the file of ``offset``, an offset into ``text``."""
        return self.source.get_line_number(self.get_file_span(offset, offset).start)


class CachedSearcher:
    """Caches forward regex searches, so that many unclosed delimiters take linear time in total."""

    def __init__(self, text: str) -> None:
        self._text = text
        self._last_matches: dict[re.Pattern[str], tuple[int, re.Match[str] | None]] = {}

    def find_match(self, pattern: re.Pattern[str], start: int) -> re.Match[str] | None:
        """Return the first match of ``pattern`` at or after ``start``."""
        cached_start, match = self._last_matches.get(pattern, (start + 1, None))
        if cached_start > start or (match is not None and match.start() < start):
            match = pattern.search(self._text, start)
            self._last_matches[pattern] = start, match
        return match

    def find_offset(self, pattern: re.Pattern[str], start: int) -> int:
        """Return the offset of the first match of ``pattern`` from ``start``, or the text's
        length.
        """
        match = self.find_match(pattern, start)
        return match.start() if match else len(self._text)


def merge_character_spans(character_spans: Sequence[Span], start: int, end: int) -> Span:
    """Return the file span that covers ``character_spans[start:end]``."""
    if start < end:
        return Span(character_spans[start].start, character_spans[end - 1].end)
    offset = (
        character_spans[start].start if start < len(character_spans) else character_spans[-1].end
    )
    return Span(offset, offset)


def find_line_starts(text: str) -> list[int]:
    """Return the start offset of each line of ``text``."""
    return [0, *(newline.end() for newline in NEWLINE.finditer(text))]


def find_line_spans(text: str) -> list[Span]:
    """Return the span of each line of ``text``, excluding the line terminator."""
    ends = [*(newline.start() for newline in NEWLINE.finditer(text)), len(text)]
    return list(map(Span, find_line_starts(text), ends, strict=False))


def trim_span(text: str, start: int, end: int) -> Span:
    """Return the span of ``text[start:end]`` without leading and trailing whitespace."""
    substring = text[start:end]
    start += len(substring) - len(substring.lstrip())
    return Span(start, start + len(substring.strip()))


def mask_spans(text: str, spans: Iterable[Span]) -> str:
    """Overwrite ``spans`` of ``text`` with the mask character, preserving offsets and lines."""
    pieces, offset = [], 0
    for start, end in sorted(spans):
        start = max(start, offset)
        offset, unmasked_text = max(end, offset), text[offset:start]
        pieces += [unmasked_text, _IN_LINE.sub(MASK_CHARACTER, text[start:end])]
    return "".join([*pieces, text[offset:]])
