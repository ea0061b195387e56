"""Association of each table in a text segment with its caption and label."""

import re
from bisect import bisect_left, bisect_right
from collections.abc import Callable
from functools import partial

from ungarble.documents.markdown_blocks import MaskedText
from ungarble.documents.model import Table, TableCell
from ungarble.documents.source_map import TextSegment, find_line_spans, mask_spans
from ungarble.documents.table_parsers import (
    RawTable,
    parse_html_tables,
    parse_line_tables,
    parse_tabular_tables,
)
from ungarble.findings import Span
from ungarble.reader.raw_text import BraceGroups, replace_mask_with_spaces

# A table is built in document order, so that LaTeX's table counter can number it.
PendingTable = tuple[int, Callable[[Callable[[], int]], Table]]

_LINES_ABOVE, _LINES_BELOW = 3, 2
_TABLE_LABEL = re.compile(
    r"(?:[\s#*_>:]|<[^<>]*>|\\(?:caption|textbf|section)\*?\{)*"
    r"(?i:tab(?:le|elle|leau|la)?\.?)[\s~]*((?:[A-Z][-.]?)?\d+(?:[-.]\d+)*[a-z]?|[IVXL]+|[A-Z])\b"
    # "Table 2 shows" starts a sentence, not a caption.
    r"(?![.-]\d)(?! +(?:[a-z]+s|[a-z]+ed|and|also|in|of|below|above)\b)"
)
_NUMBERED = re.compile(r"[\s#*]*(\d+)\.\s+[A-Z][a-z]")  # OCR may drop the word "Table"
_FLOAT = re.compile(r"\\(begin|end)\s*\{(?:table|sidewaystable|longtable|wraptable)\*?\}")
_CAPTION = re.compile(r"\\caption(?:of\s*\{table\})?(\*?)(?:\s*\[[^\]]*\])?")
_KEY = re.compile(r"\\label\s*\{([^{}]*)\}")
_HTML_CAPTION = re.compile(r"<caption[^<>]*>(.*?)</caption>", re.DOTALL | re.IGNORECASE)


def find_tables(segment: TextSegment, masked: MaskedText, *, is_latex: bool) -> list[PendingTable]:
    """Return the tables of ``segment`` in order, each as its start offset and a factory."""
    text = masked.text
    raw_tables = [*parse_tabular_tables(text), *(() if is_latex else parse_html_tables(text))]
    if not is_latex:
        pieces, offset = [], 0
        for start, end in masked.listings:
            pieces += [text[offset:start], segment.text[start:end]]
            offset = end
        text = "".join([*pieces, text[offset:]])
        raw_tables += parse_line_tables(
            mask_spans(text, (raw_table.span for raw_table in raw_tables))
        )
    raw_tables = sorted(
        (raw_table for raw_table in raw_tables if raw_table.rows),
        key=lambda raw_table: raw_table.span,
    )
    if not raw_tables:
        return []
    captions = _CaptionMatcher(text, raw_tables, is_latex)
    return [
        (raw_table.span.start, partial(captions.build_table, segment, raw_table))
        for raw_table in raw_tables
    ]


class _CaptionMatcher:
    def __init__(self, text: str, raw_tables: list[RawTable], is_latex: bool) -> None:
        self._text = text
        self._is_latex = is_latex
        self._groups = BraceGroups(text)
        self._floats = list(_FLOAT.finditer(text))
        self._lines = [
            line for line in find_line_spans(text) if text[line.start : line.end].strip()
        ]
        self._starts = [raw_table.span.start for raw_table in raw_tables]
        self._consumed_offset = 0  # caption search starts here
        self._numbers: dict[int, int] = {}  # by caption offset: tabulars may share a caption

    def build_table(
        self, segment: TextSegment, raw_table: RawTable, next_number: Callable[[], int]
    ) -> Table:
        text = self._text
        label, key, caption = self._find_float_caption(raw_table.span, next_number)
        if caption is None and (caption_match := _HTML_CAPTION.search(text, *raw_table.span)):
            caption = caption_match[1]
        if caption is not None and (label_match := _TABLE_LABEL.match(caption)):
            label = f"Table {label_match[1]}"
        if label is None and not self._is_latex:
            label, adjacent_caption = self._find_adjacent_caption(raw_table.span)
            caption = caption or adjacent_caption
        self._consumed_offset = max(self._consumed_offset, raw_table.span.end)
        return Table(
            rows=tuple(
                tuple(
                    TableCell(replace_mask_with_spaces(text[a:b]), segment.get_file_span(a, b))
                    for a, b in row
                )
                for row in raw_table.rows
            ),
            style=raw_table.style,
            span=segment.get_file_span(*raw_table.span),
            file=segment.source.name,
            line=segment.get_line_number(raw_table.span.start),
            label=label,
            key=key,
            caption=caption and " ".join(replace_mask_with_spaces(caption).split()),
        )

    def _find_float_caption(
        self, span: Span, next_number: Callable[[], int]
    ) -> tuple[str | None, str | None, str | None]:
        index = bisect_right(self._floats, span.start, key=re.Match.start)
        if not 0 < index < len(self._floats) or self._floats[index - 1][1] != "begin":
            return None, None, None
        float_range = self._floats[index - 1].end(), self._floats[index].start()
        key, command = (
            _KEY.search(self._text, *float_range),
            _CAPTION.search(self._text, *float_range),
        )
        caption_span = command and self._groups.get_group_at(command.end())
        if not command or not caption_span:
            return None, key and key[1], None
        if not command[1] and caption_span.start not in self._numbers:
            self._numbers[caption_span.start] = next_number()
        label = None if command[1] else f"Table {self._numbers[caption_span.start]}"
        return (
            label,
            key and key[1],
            _KEY.sub("", self._text[caption_span.start : caption_span.end]),
        )

    def _find_adjacent_caption(self, span: Span) -> tuple[str | None, str | None]:
        first = bisect_right(self._lines, span.start, key=lambda line: line.end)
        last = bisect_left(self._lines, span.end, key=lambda line: line.start)
        next_index = bisect_right(self._starts, span.start)
        max_offset = self._starts[next_index] if next_index < len(self._starts) else len(self._text)
        above = [
            line
            for line in self._lines[max(first - _LINES_ABOVE, 0) : first][::-1]
            if line.start >= self._consumed_offset
        ]
        below = [line for line in self._lines[last : last + _LINES_BELOW] if line.end <= max_offset]
        for pattern, candidates in (
            (_TABLE_LABEL, above),
            (_TABLE_LABEL, below),
            (_NUMBERED, above[:2]),
        ):
            for line in candidates:
                if label_match := pattern.match(self._text, *line):
                    self._consumed_offset = max(self._consumed_offset, line.end)
                    end = span.start if line.start < span.start else line.end
                    return f"Table {label_match[1]}", self._text[line.start : end].strip("#* \r\n")
        return None, None
