"""Locate the cells of a well-formed table by its printed keys."""

import re
from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from ungarble.derivation.claims.table.expected_values import parse_exact_value
from ungarble.documents import Table, TableCell
from ungarble.errors import InputError
from ungarble.tables.cell_alignment import is_number_like
from ungarble.tables.layout import Key, Place, TableEntry, normalize_heading
from ungarble.tables.printed_numbers import Real, find_number_span, read_number

Row = Sequence[TableCell | None]

_EMPTY_CELL = re.compile(r"[-–—−]*|\.{3}|…|\\[lcv]?dots|n/?a", re.IGNORECASE)
_WORD = re.compile(r"[a-z]{3,}[.:]?", re.IGNORECASE)
_DITTO = ("", '"', "''", "〃", "„")
_SPECIAL = re.compile(r"[\\{}$^~]")


@dataclass(frozen=True)
class Headings:
    """The names bound by a table's key columns and header rows; None marks a label-only level."""

    rows: Sequence[str | None]
    columns: Sequence[str | None]
    choices: Mapping[str, Collection[str]]
    fixed: Mapping[str, Any]

    def read_entries(self, table: Table, names_from: Table) -> list[TableEntry]:
        """Return the entries of ``table`` in row-major order.

        Column names are taken from ``names_from`` if it has the same width.
        """
        header, body = self._split_header_and_body(table)
        reference_header, reference_body = self._split_header_and_body(names_from)
        key_column_count = len(self.rows)
        if not body or len(body[0]) <= key_column_count:
            raise InputError(
                f"it has no cells to the right of its {key_column_count} column(s) of keys"
            )
        has_same_width = bool(reference_body) and len(reference_body[0]) == len(body[0])
        columns = [
            self._parse_column_keys(header, reference_header if has_same_width else header, index)
            for index in range(key_column_count, len(body[0]))
        ]
        decimal_comma = any(
            re.fullmatch(r"-?0,\d+", cell.text) for row in body for cell in row if cell
        )
        entries, previous_keys = [], [None] * key_column_count
        for row_index, row in enumerate(body):
            keys: list[Any] = []
            for name, cell, previous in zip(self.rows, row, previous_keys, strict=False):
                repeats = cell is None or cell.text in _DITTO
                keys.append(
                    previous if repeats and previous else self.parse_key(name, cell, decimal_comma)
                )
            previous_keys = keys
            for index, (column, cell) in enumerate(
                zip(columns, row[key_column_count:], strict=True)
            ):
                if cell is None or _EMPTY_CELL.fullmatch(
                    cell.text[slice(*find_number_span(cell.text))]
                ):
                    continue
                by_row = any(self.columns) and not any(self.rows)
                location = Place(tuple(keys), column, self.fixed, row_index if by_row else index)
                entries.append(
                    TableEntry(
                        location,
                        cell,
                        self.find_key_error(location),
                        is_summary=self._is_summary_cell(location),
                    )
                )
        return entries

    def find_key_error(self, location: Place) -> str | None:
        """Return an error message if a key of ``location`` is invalid, else None."""
        for axis, names, keys in (
            ("row", self.rows, location.row),
            ("column", self.columns[::-1], location.column[::-1]),
        ):
            for name, key in zip(names, keys, strict=False):
                if name and not key.settings:
                    return f"its {axis} key {key.label!r} is no value of {name}"
        return None

    def _is_summary_cell(self, location: Place) -> bool:
        keyed = (
            *zip(self.rows, location.row, strict=True),
            *zip(self.columns, location.column, strict=False),
        )
        return any(
            name
            and name not in self.choices
            and not key.settings
            and _WORD.fullmatch(normalize_heading(key.label))
            for name, key in keyed
        )

    def parse_key(
        self, name: str | None, cell: TableCell | None, decimal_comma: bool = False
    ) -> Key:
        """Parse ``cell`` as a key, with the value that it assigns to ``name`` if that is
        parsable.
        """
        label = cell.text if cell else ""
        text = label.rpartition("=")[2]
        text = text[slice(*find_number_span(text))] if name else label
        if name and name in self.choices:
            options = {normalize_heading(option): option for option in self.choices[name]}
            settings = (
                {name: options[normalize_heading(text)]}
                if normalize_heading(text) in options
                else {}
            )
            return Key(label, _format_heading(label), settings, cell)
        value = _parse_key_number(text, decimal_comma) if name else None
        if name is None or value is None:
            return Key(label, _format_heading(label), {}, cell)
        display_text = text.replace("$", "").replace("\\%", "%").replace("%", r"\%")
        return Key(label, f"{name}={display_text}", {name: value}, cell)

    def _parse_column_keys(
        self, header: list[Row], reference_header: list[Row], index: int
    ) -> tuple[Key, ...]:
        count = len(self.columns)
        if len(header) < count:
            raise InputError(f"it has fewer than {count} rows of column keys")
        decimal_comma = any(
            re.fullmatch(r"0,\d+", cell.text) for row in header for cell in row if cell
        )

        def find_heading(row: Row) -> TableCell | None:
            # A heading that spans several columns may be printed over the first only.
            cells = row[len(self.rows) : index + 1][::-1]
            return next((cell for cell in cells if cell and cell.text), None)

        if count:
            rows = zip(self.columns, header[-count:], strict=True)
            return tuple(
                self.parse_key(name, find_heading(row), decimal_comma) for name, row in rows
            )
        cells = dict.fromkeys(filter(None, map(find_heading, reference_header)))
        keys = tuple(self.parse_key(None, cell) for cell in cells)
        return keys or (Key(str(index + 1), rf"\text{{column {index + 1}}}"),)

    def _split_header_and_body(self, table: Table) -> tuple[list[Row], list[Row]]:
        """Split ``table`` into header rows and body rows, padded to equal width."""
        key_column_count, count = len(self.rows), len(self.columns)
        nonempty_columns = [i + 1 for row in table.rows for i, cell in enumerate(row) if cell.text]
        width = max(nonempty_columns, default=0)
        if table.style == "spaces":
            width = max(map(len, table.rows[1:]))

        def pad_row(row: Sequence[TableCell], is_header: bool) -> Row:
            blanks = [None] * (width - len(row))
            # Space-separated rows omit leading cells: the header's corner, or repeated keys.
            if table.style == "spaces" and (is_header or key_column_count > 1):
                return [*blanks, *row][-width:]
            return [*row, *blanks][:width]

        header_rows = [pad_row(row, True) for row in table.rows]
        if count:
            ends = range(count, len(header_rows))
            valid_heights = (
                end for end in ends if self._are_key_rows(header_rows[end - count : end])
            )
            header_height = next(valid_heights, count)
        else:
            first = table.style == "pipe"
            rest = enumerate(header_rows[first:], first)
            header_height = next((i for i, row in rest if self._is_body_row(row)), len(header_rows))
        repeated = [[cell.text for cell in row] for row in table.rows[:header_height]]
        body = [
            pad_row(row, False)
            for row in table.rows[header_height:]
            if [cell.text for cell in row] not in repeated and (len(set(row)) > 1 or width == 1)
        ]
        return header_rows[:header_height], [row for row in body if self._is_body_row(row)]

    def _are_key_rows(self, rows: Sequence[Row]) -> bool:
        keys = [
            self.parse_key(name, cell)
            for name, row in zip(self.columns, rows, strict=True)
            for cell in row[len(self.rows) :]
            if name and cell and cell.text
        ]
        return 2 * sum(bool(key.settings) for key in keys) > len(keys) - bool(keys)

    def _is_body_row(self, row: Row) -> bool:
        keys = (self.parse_key(name, cell) for name, cell in zip(self.rows, row, strict=False))
        cells = [cell for cell in row[len(self.rows) :] if cell and cell.text]
        numbers = sum(
            is_number_like(cell) and not re.match(r"\W*[A-Za-z]+\d+\W*$", cell.text)
            for cell in cells
        )
        return any(key.settings for key in keys) or 2 * numbers >= len(cells) > 0


def _parse_key_number(text: str, decimal_comma: bool) -> Real | None:
    printed = read_number(text, decimal_comma=decimal_comma)
    return printed.value if printed else parse_exact_value(text.replace("°", r"^\circ"))


def _format_heading(label: str) -> str:
    """Convert the heading ``label`` to LaTeX, with its non-math segments in text mode."""
    segments = re.sub(r"\*\*|</?[a-z]+>", "", label).split("$")
    return "".join(
        segment if index % 2 or not segment else _to_latex_text(segment)
        for index, segment in enumerate(segments)
    )


def _to_latex_text(text: str) -> str:
    command_match = re.fullmatch(r"\\(?:text\w+|emph)\{([^{}]*)\}", text)
    escaped = re.sub(
        r"[&#_%]", r"\\\g<0>", _SPECIAL.sub("", command_match[1] if command_match else text)
    )
    return rf"\text{{{escaped}}}"
