"""Align a scanned table's cells with a declared layout, using only their order and text."""

import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from itertools import accumulate, product
from typing import Any

from rapidfuzz.distance import Hamming, Indel, Levenshtein

from ungarble.documents import Table, TableCell
from ungarble.findings import Span
from ungarble.tables.layout import Key, Layout, Place, TableEntry
from ungarble.tables.printed_numbers import find_number_span

Row = list[list[TableCell]]  # each cell as a list of its tokens
Keys = tuple[Key, ...]

_MULTIPLE_NUMBERS = re.compile(r"[-−]?\d*\.\d+(?:\s+[-−]?\d*\.\d+)+")
_HEADING_WITH_NUMBER = re.compile(r"(.*[A-Za-z$)\]])\s*([-−]?\d*\.\d+)")
_HEADING = re.compile(r"=|[A-Za-z]{3}|^\(|\)$|[<>\\_]")
_MIN_TABLE_SIMILARITY = 0.5  # between the token sequences of two scans of one table


def assign_cells(table: Table, layout: Layout, fixed: Mapping[str, Any]) -> list[TableEntry]:
    """Return one entry of ``table`` for each location of ``layout``, in key order."""
    rows = _remove_stray_tokens(_tokenize_table(table), layout.stray)[layout.header :]
    keys, ends = layout.row_keys, list(accumulate(layout.panels))
    panels = [keys[a:b] for a, b in zip([0, *ends], ends, strict=False)] or [keys]
    assigner = _CellAssigner(layout, fixed, panels)
    entries = (
        assigner.assign_by_lines(rows)
        if table.style == "spaces"
        else assigner.assign_by_columns(rows)
    )
    by_name = {entry.location.name: entry for entry in entries}
    locations = (Place(row, column) for row in keys for column in layout.column_keys)
    return _mark_row_shifts(
        [by_name[location.name] for location in locations if location.name in by_name], layout
    )


def map_entries(
    entries: Sequence[TableEntry], reference_table: Table, other_table: Table, layout: Layout
) -> list[TableEntry]:
    """Map ``entries`` from ``reference_table`` to ``other_table`` by aligning their tokens."""
    include_separators = "spaces" not in (reference_table.style, other_table.style)
    (source, source_cells), (target, target_cells) = (
        _flatten_table(table, include_separators) for table in (reference_table, other_table)
    )
    cell_map: dict[TableCell | None, TableCell | None] = {}
    for opcode in Levenshtein.opcodes(source, target):
        if opcode.tag in ("equal", "replace"):
            old, new = (
                source_cells[opcode.src_start : opcode.src_end],
                target_cells[opcode.dest_start : opcode.dest_end],
            )
            cell_map.update(pair for pair in zip(old, new, strict=True) if pair[0])
    mapped = [
        replace(
            entry,
            cell=cell_map.get(entry.cell),
            heading=cell_map.get(entry.heading),
            error_message=entry.error_message
            or (None if cell_map.get(entry.cell) else "this scan has lost it"),
        )
        for entry in entries
    ]
    return _mark_row_shifts(mapped, layout)


def find_matching_table(reference_table: Table, tables: Sequence[Table]) -> Table | None:
    """Return the table most similar to ``reference_table`` by tokens and label, or None."""
    source, _ = _flatten_table(reference_table, include_separators=False)

    def compute_similarity(table: Table) -> float:
        similarity = Indel.normalized_similarity(
            source, _flatten_table(table, include_separators=False)[0]
        )
        return similarity + _MIN_TABLE_SIMILARITY * (
            table.label is not None and table.label == reference_table.label
        )

    best = max(tables, key=compute_similarity, default=None)
    return best if best and compute_similarity(best) >= _MIN_TABLE_SIMILARITY else None


def _keep_alphanumerics(text: str) -> str:
    return "".join(filter(str.isalnum, text))


def _flatten_table(
    table: Table, include_separators: bool
) -> tuple[list[str], list[TableCell | None]]:
    """Return the alphanumeric tokens of ``table`` for alignment, and the cell of each.

    With ``include_separators``, cell boundaries are tokens too.
    """
    tokens: list[tuple[str, TableCell | None]] = []
    for row in _tokenize_table(table):
        while row and not row[-1]:
            row.pop()
        for cell in row:
            tokens += [(_keep_alphanumerics(token.text), token) for token in cell]
            tokens += [("|", None)] * include_separators
        tokens.append(("\n", None))
    return [word for word, _ in tokens], [token for _, token in tokens]


def _tokenize_table(table: Table) -> list[Row]:
    width = max(map(len, table.rows))
    rows = (_split_merged_heading(row) if len(row) < width else row for row in table.rows)
    return [[_split_numbers(cell) for cell in row] for row in rows]


def _split_merged_heading(row: Sequence[TableCell]) -> Sequence[TableCell]:
    """Return ``row`` with its heading split from a number that OCR merged into it."""
    index = next((index for index, cell in enumerate(row) if cell.text), None)
    match = None if index is None else _HEADING_WITH_NUMBER.fullmatch(row[index].text)
    if index is None or match is None:
        return row
    start, end = row[index].span
    parts = (
        TableCell(match[1], Span(start, start + len(match[1]))),
        TableCell(match[2], Span(end - len(match[2]), end)),
    )
    return [*row[:index], *parts, *row[index + 1 :]]


def _split_numbers(cell: TableCell) -> list[TableCell]:
    if not _MULTIPLE_NUMBERS.fullmatch(cell.text) or cell.span.end - cell.span.start != len(
        cell.text
    ):
        return [cell] if cell.text else []
    start = cell.span.start
    words = re.finditer(r"\S+", cell.text)
    return [TableCell(word[0], Span(start + word.start(), start + word.end())) for word in words]


def _remove_stray_tokens(rows: list[Row], excerpts: Sequence[str]) -> list[Row]:
    tokens = [token for row in rows for cell in row for token in cell]
    words = ["".join(token.text.split()) for token in tokens]
    starts = [0, *accumulate(map(len, words))]
    boundaries, text, strays = set(starts), "".join(words), set()
    for excerpt in excerpts:
        parts = re.split(
            r"[\[\]]", "".join((excerpt if "[" in excerpt else f"[{excerpt}]").split())
        )
        needle = "".join(parts)
        match_offsets = [
            a for a in starts if text.startswith(needle, a) and a + len(needle) in boundaries
        ]
        if len(match_offsets) != 1:
            continue  # reported later as a column with too many numbers
        part_offsets = list(accumulate(map(len, parts), initial=match_offsets[0]))
        for first, last in zip(part_offsets[1::2], part_offsets[2::2], strict=False):
            strays |= {
                token
                for token, offset in zip(tokens, starts, strict=False)
                if first <= offset < last
            }
    return [[[token for token in cell if token not in strays] for cell in row] for row in rows]


def is_number_like(token: TableCell) -> bool:
    """Return whether ``token`` is a possibly garbled number rather than a heading."""
    text = token.text[slice(*find_number_span(token.text))]
    return any(map(str.isdigit, text)) and not _HEADING.search(re.sub(r"\\times|\\cdot", "", text))


def _is_mostly_numeric(cells: Sequence[list[TableCell]]) -> bool:
    tokens = [token for cell in cells for token in cell]
    return bool(tokens) and 2 * sum(map(is_number_like, tokens)) >= len(tokens)


class _CellAssigner:
    def __init__(self, layout: Layout, fixed: Mapping[str, Any], panels: list[list[Keys]]) -> None:
        self._layout, self._fixed, self._panels = layout, fixed, panels
        self._columns = layout.column_keys

    def _get_printed_locations(self, rows: Sequence[Keys], columns: Sequence[Keys]) -> list[Place]:
        index = self._columns.index
        locations = (Place(row, col, self._fixed, index(col)) for row in rows for col in columns)
        return [
            location
            for location in locations
            if not (self._layout.omit and self._layout.omit(location))
        ]

    def _build_unassigned_entries(
        self, rows: Sequence[Keys], error_message: str
    ) -> Iterator[TableEntry]:
        return (
            TableEntry(location, None, error_message)
            for location in self._get_printed_locations(rows, self._columns)
        )

    def assign_by_columns(self, rows: list[Row]) -> Iterator[TableEntry]:
        """Assign each column's numbers in top-to-bottom order, regardless of row shifts."""
        count = len(self._columns)
        nonempty_columns = (
            i + 1 for row in rows if _is_mostly_numeric(row) for i, c in enumerate(row) if c
        )
        width = max(nonempty_columns, default=0)
        stride = width // len(self._panels)
        if stride < count:
            error_message = f"the table has {width} columns, too few for the layout"
            yield from self._build_unassigned_entries(self._layout.row_keys, error_message)
            return
        rows = [row + [[]] * (width - len(row)) for row in rows]
        for index, panel in enumerate(self._panels):
            first = width - (len(self._panels) - 1 - index) * stride - count
            body = [row for row in rows if _is_mostly_numeric(row[first : first + count])]
            headings = [row[first - 1][0] if first and row[first - 1] else None for row in body]
            for offset, column in enumerate(self._columns):
                cells = [row[first + offset] for row in body]
                yield from self._assign_column(panel, column, cells, headings)

    def _assign_column(
        self, panel: list[Keys], column: Keys, cells: Row, headings: list[TableCell | None]
    ) -> Iterator[TableEntry]:
        locations = self._get_printed_locations(panel, [column])
        tokens = [(t, head) for cell, head in zip(cells, headings, strict=True) for t in cell]
        if len(tokens) == len(locations):
            for location, (token, heading) in zip(locations, tokens, strict=True):
                yield TableEntry(location, token, heading=heading)
        elif len(cells) == len(panel) and all(len(cell) < 2 for cell in cells):
            for row, cell, heading in zip(panel, cells, headings, strict=True):
                for location in self._get_printed_locations([row], [column]):
                    yield (
                        TableEntry(location, cell[0], None, heading)
                        if cell
                        else TableEntry(location, None, "it is empty")
                    )
        else:
            error_message = (
                f"its column has {len(tokens)} numbers where the layout has "
                f"{len(locations)}, so none "
                "can be placed; name what is no cell in the layout's `stray`"
            )
            yield from (TableEntry(location, None, error_message) for location in locations)

    def assign_by_lines(self, rows: list[Row]) -> Iterator[TableEntry]:
        """Assign the tokens of space-separated ``rows`` by counting each line's keys and cells."""
        lines = [
            [token for cell in row for token in cell] for row in rows if _is_mostly_numeric(row)
        ]
        height = max(map(len, self._panels))
        if len(lines) != height:
            error_message = (
                f"the table has {len(lines)} lines of numbers where the layout has {height}"
            )
            yield from self._build_unassigned_entries(self._layout.row_keys, error_message)
            return
        keys = [row for panel in self._panels for row in panel]
        previous_keys = dict(zip(map(id, keys), [(), *keys], strict=False))
        for line_index, tokens in enumerate(lines):
            panels = [panel for panel in self._panels if line_index < len(panel)]
            locations = [
                self._get_printed_locations([panel[line_index]], self._columns) for panel in panels
            ]
            key_count = len(tokens) - sum(map(len, locations))
            options = [
                _get_key_counts(panel[line_index], previous_keys[id(panel[line_index])])
                for panel in panels
            ]
            valid_counts = (counts for counts in product(*options) if sum(counts) == key_count)
            counts = next(valid_counts, None)
            if counts is None:
                error_message = f"its line has {len(tokens)} words, which do not fit the layout"
                yield from self._build_unassigned_entries(
                    [panel[line_index] for panel in panels], error_message
                )
                continue
            for count, row in zip(counts, locations, strict=True):
                heading, tokens = tokens[count - 1] if count else None, tokens[count:]
                yield from (
                    TableEntry(location, t, None, heading)
                    for location, t in zip(row, tokens, strict=False)
                )
                tokens = tokens[len(row) :]


def _get_key_counts(row: Keys, previous: Keys) -> tuple[int, int]:
    """Return the possible key counts of ``row``: from the first changed key onward, or all."""
    shared_count = 0
    while shared_count < len(previous) and previous[shared_count] == row[shared_count]:
        shared_count += 1
    return len(row) - shared_count, len(row)


def _mark_row_shifts(entries: list[TableEntry], layout: Layout) -> list[TableEntry]:
    """Set ``is_shifted`` on the ``entries`` whose line has another row's key, or no key."""
    labels = {_keep_alphanumerics(row[-1].label) for row in layout.row_keys if row}
    if len(set(map(len, labels))) != 1 or not any(entry.heading for entry in entries):
        return [replace(entry, is_shifted=_has_other_row_key(entry, labels)) for entry in entries]
    size = max(len(next(iter(labels))), 1)

    def is_row_shifted(entry: TableEntry) -> bool:
        # Equal-length keys can be distinguished even when they are concatenated or garbled.
        text = _keep_alphanumerics(entry.heading.text) if entry.heading else ""
        expected_key = _keep_alphanumerics(entry.location.row[-1].label)
        if len(text) % size:
            return _has_other_row_key(entry, labels)
        chunks = (text[start : start + size] for start in range(0, len(text), size))
        return not any(
            Hamming.distance(chunk, expected_key)
            == min(Hamming.distance(chunk, label) for label in labels)
            for chunk in chunks
        )

    return [
        replace(entry, is_shifted=bool(entry.cell) and is_row_shifted(entry)) for entry in entries
    ]


def _has_other_row_key(entry: TableEntry, labels: set[str]) -> bool:
    if not entry.heading or not entry.location.row:
        return False
    text = _keep_alphanumerics(entry.heading.text)
    return text in labels and text != _keep_alphanumerics(entry.location.row[-1].label)
