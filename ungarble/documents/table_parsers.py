"""Parsers for HTML, LaTeX, pipe, tab-separated and space-separated tables."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from ungarble.documents.source_map import CachedSearcher, find_line_spans, trim_span
from ungarble.findings import Span
from ungarble.reader.raw_text import BraceGroups

Rows = list[list[Span]]

MAX_CELL_SPAN = 100  # rows or columns spanned by one cell

_RULE = re.compile(r"[ \t]*\|?(?:[ \t]*:?-+:?[ \t]*\|)*[ \t]*:?-+:?[ \t]*\|?[ \t]*")
_PIPE = re.compile(r"\\.|\$(?=\S)[^$]*(?<=\S)\$(?!\d)|\|")
_NUMBER = re.compile(r"[-+−–(\[$]*[.,]?\d[\d.,]*(?:[eE][-+]?\d+)?[)\]%*$,]*")
_CAPTION = r"\W*(?i:tab(?:le|\.))"
_NO_ROW = re.compile(rf"[=&]|\\\\|\s[+*/<>]\s|\w - \w|^\d+[.)]\s|^{_CAPTION}")
_PROSE = re.compile(rf"^{_CAPTION}|^#|^\d+\.\s|[a-z][.:]$")
_SUBHEADING_LINES, _SUBHEADING_WORDS = 2, 5
_NO_WORDS = re.compile(r"[-=_+ ]*")
_WORD, _PHRASE = re.compile(r"\S+"), re.compile(r"\S+(?: \S+)*")
_HTML = re.compile(r"<(/?)(table|tr|td|th)\b([^<>]*)>", re.IGNORECASE)
_BEGIN = re.compile(r"\\begin\s*\{(tabular[x*y]?|longtable|array|tblr)\}(?:\s*\[[^\]\[]*\])?")
_TABULAR = re.compile(r"\\begin\b|\\end\b|\\\\\*?(?:\[[^\]]*\])?|\\tabularnewline|\\.|[{}&]")
_DECORATION = re.compile(
    r"(?:\s+|\\(?:hline|toprule|midrule|bottomrule|addlinespace|end(?:first)?head|end(?:last)?foot)"
    r"(?:\[[^\]]*\])?|\\(?:cline|cmidrule|rowcolor|noalign)(?:\([a-z]*\)|\[\w*\])?\{[^{}]*\})*"
)
_MERGE = re.compile(r"\\multi(column|row)\s*\{\s*(\d+)\s*\}")


@dataclass(frozen=True)
class RawTable:
    """A table whose spans are offsets into a text segment."""

    style: Literal["pipe", "html", "tabular", "tabs", "spaces"]
    span: Span
    rows: Rows


class _RowBuilder:
    """Builds rows, repeating a merged cell at every position that it spans."""

    def __init__(self) -> None:
        self.rows: Rows = []
        self._row_spans: dict[int, tuple[Span, int]] = {}  # column -> (cell, last row)

    def start_row(self) -> None:
        self.rows.append([])

    def get_spanning_cell(self) -> Span | None:
        cell, last_row = self._row_spans.get(len(self.rows[-1]), (None, 0))
        return cell if last_row >= len(self.rows) else None

    def fill_spanned_cells(self) -> None:
        while self.rows and (cell := self.get_spanning_cell()):
            self.rows[-1].append(cell)

    def add_cell(self, cell: Span, column_count: int, row_count: int) -> None:
        for _ in range(min(max(column_count, 1), MAX_CELL_SPAN)):
            if row_count > 1:
                self._row_spans[len(self.rows[-1])] = (
                    cell,
                    len(self.rows) + min(row_count, MAX_CELL_SPAN) - 1,
                )
            self.rows[-1].append(cell)


def parse_html_tables(text: str) -> Iterator[RawTable]:
    """Yield each ``<table>`` in ``text``. Closing row and cell tags are optional."""
    builder, start = None, 0
    cell: re.Match[str] | None = None
    for tag in _HTML.finditer(text):
        closing, name = bool(tag[1]), tag[2].lower()
        if builder and cell:
            if not builder.rows:
                builder.start_row()
            builder.fill_spanned_cells()
            columns, rows = (
                re.search(rf"{side}span\s*=\s*[\"']?(\d{{1,6}})", cell[3], re.IGNORECASE)
                for side in ("col", "row")
            )
            content_span = trim_span(text, cell.end(), tag.start())
            builder.add_cell(
                content_span, int(columns[1]) if columns else 1, int(rows[1]) if rows else 1
            )
        cell = tag if name in ("td", "th") and not closing else None
        if name == "table" and not closing:
            builder, start = _RowBuilder(), tag.start()
        elif builder and name in ("table", "tr"):
            builder.fill_spanned_cells()
            if name == "table":
                yield RawTable("html", Span(start, tag.end()), builder.rows)
                builder = None
            elif not closing:
                builder.start_row()


def parse_tabular_tables(text: str) -> Iterator[RawTable]:
    r"""Yield each ``tabular`` variant in ``text``, and each ``array`` containing ``\hline``."""
    groups, finder = BraceGroups(text), CachedSearcher(text)
    position = 0
    while begin := _BEGIN.search(text, position):
        position = begin.end()
        for _ in range(2 if begin[1] in ("tabular*", "tabularx", "tabulary") else 1):
            position = group.end + 1 if (group := groups.get_group_at(position)) else position
        closer = re.compile(rf"\\end\s*\{{{re.escape(begin[1])}\}}")
        if finder.find_match(closer, position) is None:
            continue
        start = position
        rows, position = _parse_tabular_rows(text, position, groups)
        if begin[1] != "array" or r"\hline" in text[start:position]:
            end = closer.match(text, position)
            yield RawTable("tabular", Span(begin.start(), end.end() if end else position), rows)


def _parse_tabular_rows(text: str, start: int, groups: BraceGroups) -> tuple[Rows, int]:
    builder, depth = _RowBuilder(), 0
    builder.start_row()
    for token in _TABULAR.finditer(text, start):
        depth += (token[0] in ("{", r"\begin")) - (token[0] in ("}", r"\end"))
        ends_row = token[0].startswith(("\\\\", r"\tabularnewline")) or depth < 0
        if depth > 0 or not (ends_row or token[0] == "&"):
            continue
        decoration = _DECORATION.match(text, start, token.start())
        assert decoration is not None
        cell = trim_span(text, decoration.end(), token.start())
        merged = {"column": 1, "row": 1}
        while merge := _MERGE.match(text, *cell):
            options = groups.get_group_at(merge.end())
            content_span = options and groups.get_group_at(options.end + 1)
            if not content_span:
                break
            merged[merge[1]], cell = int(merge[2][:6]), trim_span(text, *content_span)
        if cell.start == cell.end:
            cell = builder.get_spanning_cell() or cell
        builder.add_cell(cell, merged["column"], merged["row"])
        start = token.end()
        if ends_row:
            row = builder.rows[-1]
            if len(row) == 1 and (
                cell.start == cell.end or text.startswith(r"\caption", cell.start)
            ):
                builder.rows.pop()
            if depth < 0:
                return builder.rows, token.start()
            builder.start_row()
    return [], len(text)


def parse_line_tables(text: str) -> Iterator[RawTable]:
    """Yield the tables in ``text`` with one row per line, delimited by pipes, tabs or spaces."""

    def classify_line(line: Span) -> str:
        content = text[line.start : line.end]
        if content.lstrip().startswith("|") or (content.count("|") and _RULE.fullmatch(content)):
            return "pipe"
        return "tabs" if "\t" in content.lstrip() or content.startswith("\t\t") else "other"

    line_spans = find_line_spans(text)
    styles = list(map(classify_line, line_spans))
    # Outer pipes are optional; the header separator line identifies the table.
    for index, line in enumerate(line_spans):
        if styles[index] == "pipe" and _RULE.fullmatch(text, *line):
            row_index = max(index - 1, 0)
            while (
                row_index < len(line_spans)
                and "|" in text[line_spans[row_index].start : line_spans[row_index].end]
            ):
                if row_index > index and _RULE.fullmatch(text, *line_spans[row_index]):
                    break
                styles[row_index] = "pipe"
                row_index += 1
    for kind, group in groupby(zip(styles, line_spans, strict=True), key=lambda pair: pair[0]):
        block = [line for _, line in group]
        span = Span(block[0].start, block[-1].end)
        if kind == "pipe":
            rows = [
                _parse_pipe_row(text, line) for line in block if not _RULE.fullmatch(text, *line)
            ]
            if len(rows) > 1 and (len(rows) < len(block) or _count_numeric_rows(text, rows) > 1):
                yield RawTable("pipe", span, rows)
        elif kind == "tabs":
            rows = [_split_cells(text, line, re.compile("\t")) for line in block]
            if _count_numeric_rows(text, rows) > 1:
                yield RawTable("tabs", span, rows)
        else:
            yield from _parse_space_tables(text, block)


def _split_cells(text: str, line: Span, separator: re.Pattern[str]) -> list[Span]:
    separator_offsets = [
        separator_position.start()
        for separator_position in separator.finditer(text, *line)
        if separator_position[0] in ("|", "\t")
    ]
    starts, ends = (
        [line.start, *(separator_position + 1 for separator_position in separator_offsets)],
        [*separator_offsets, line.end],
    )
    return [trim_span(text, start, end) for start, end in zip(starts, ends, strict=True)]


def _parse_pipe_row(text: str, line: Span) -> list[Span]:
    line = trim_span(text, *line)
    row = _split_cells(text, line, _PIPE)
    return row[text[line.start] == "|" : len(row) - (row[-1].start == line.end)]


def _is_numeric_row(text: str, row: list[Span]) -> bool:
    nonempty_cells = [cell for cell in row if cell.start < cell.end]
    number_count = sum(bool(_NUMBER.fullmatch(text, *cell)) for cell in nonempty_cells)
    return len(nonempty_cells) > 1 and 2 * number_count >= len(nonempty_cells)


def _count_numeric_rows(text: str, rows: Rows) -> int:
    return sum(_is_numeric_row(text, row) for row in rows)


def _parse_space_tables(text: str, block: list[Span]) -> Iterator[RawTable]:
    """Yield tables of three or more numeric lines in ``block``, with their header line.

    Rows may be separated by blank lines, or by up to two short subheadings such as "n = 50".
    """
    nonempty_lines = [
        trim_span(text, *line) for line in block if not _NO_WORDS.fullmatch(text, *line)
    ]
    contents = [text[start:end] for start, end in nonempty_lines]
    rows = [_split_spaced_cells(text, line) for line in nonempty_lines]
    numeric = [
        index
        for index, row in enumerate(rows)
        if _is_numeric_row(text, row) and not _NO_ROW.search(contents[index])
    ]
    groups: list[list[int]] = []
    for index in numeric:
        skipped_indices = range(groups[-1][-1] + 1 if groups else 0, index)
        if (
            groups
            and len(skipped_indices) <= _SUBHEADING_LINES
            and all(
                len(contents[i].split()) <= _SUBHEADING_WORDS and not _PROSE.search(contents[i])
                for i in skipped_indices
            )
        ):
            groups[-1].append(index)
        else:
            groups.append([index])
    for group in groups:
        if len(group) > 2:
            first, last = group[0], group[-1]
            if first and len(rows[first - 1]) > 1 and not _PROSE.search(contents[first - 1]):
                first -= 1
            yield RawTable(
                "spaces",
                Span(nonempty_lines[first].start, nonempty_lines[last].end),
                rows[first : last + 1],
            )


def _split_spaced_cells(text: str, line: Span) -> list[Span]:
    """Split ``line`` into cells. If it has multi-space separators, single spaces split only
    numbers.
    """
    phrases = [Span(*match.span()) for match in _PHRASE.finditer(text, *line)]
    cells = []
    for phrase in phrases:
        words = [Span(*match.span()) for match in _WORD.finditer(text, *phrase)]
        should_split = (
            len(phrases) == 1 or sum(bool(_NUMBER.fullmatch(text, *word)) for word in words) > 1
        )
        cells += (
            words if should_split and (len(phrases) == 1 or text[phrase.start] != "(") else [phrase]
        )
    return cells
