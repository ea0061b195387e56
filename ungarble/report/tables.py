"""The tables section: each table corrected, with differing cells marked by category."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from decimal import Decimal, InvalidOperation
from itertools import groupby, pairwise

from ungarble.findings import Cell, Finding, Verdict
from ungarble.render import cells
from ungarble.render.cells import CellReport
from ungarble.render.messages import format_count
from ungarble.report import blocks
from ungarble.report.blocks import (
    Block,
    Colour,
    Heading,
    KeepTogether,
    LabelledText,
    Table,
    Text,
    TextRun,
)
from ungarble.report.errata import make_anchor
from ungarble.tables.ocr_errors import ROW_SHIFT

# The page width, in ems of the dense table font.
TABLE_WIDTH = blocks.PAGE_WIDTH / 0.84
MAX_COLUMN_WIDTH = 12.0
# Headings can wrap, so they widen their columns only up to this limit.
MAX_HEADING_WIDTH = 6.5
# Leaves space for a legend.
MAX_ROWS_PER_PAGE = 32
SIMULATION_METHOD = "standard errors"

Keys = tuple[str, ...]
# Rows with duplicate keys are distinguished by their occurrence count.
CellMap = dict[tuple[Keys, int], dict[Keys, Text]]
Column = tuple[Text, list[Text]]

# The marker letter, colour and description of each category of difference.
_KINDS: dict[str, tuple[str, Colour, str]] = {
    "unexplained": ("x", "wrong", "printed wrong, for no reason that was found"),
    "variant": ("f", "variant", "printed from a flawed formula"),
    "last digit": ("d", "doubt", "off in the last digit"),
    "unjudged": ("?", "doubt", "not judged"),
    "damaged": ("s", "faint", "damaged by the scan, and right so far as it can be recovered"),
}
_SHORT_DESCRIPTIONS: dict[str | None, str] = {
    "last digit": "off in the last digit",
    "variant": "from a flawed formula",
    "unexplained": "wrong and unexplained",
    None: "not judged",
}


def build_tables_section(
    findings: Sequence[Finding], settings: Mapping[str, Text]
) -> Iterator[Block]:
    """Yield the tables section. ``settings`` maps each table label to its fixed values."""
    for label, entries in cells.group_by_table(findings).items():
        groups, _ = cells.group_by_fault(entries)
        # Damage to most of a table's cells is reported once, and not marked per cell.
        table_wide_faults = {
            group.fault for group in groups if 2 * len(group.entries) > len(entries)
        }
        fixed = [TextRun("For "), *settings[label], TextRun(". ")] if settings.get(label) else []
        opening: list[Block] = [
            Heading(2, blocks.parse_prose(label), [make_anchor(label)]),
            blocks.Paragraph([*fixed, *blocks.parse_prose(summarise_table(entries))]),
            *_build_legend(entries, table_wide_faults),
        ]
        for panel in _build_panels(entries, table_wide_faults):
            yield from [KeepTogether([*opening, panel])] if panel.unbreakable else [*opening, panel]
            opening = [blocks.Paragraph(blocks.parse_prose(f"{label}, continued."), small=True)]


def summarise_table(entries: Sequence[CellReport]) -> str:
    """Summarise how many of ``entries`` are correct, and how many have each kind of error."""
    counts: Counter[str | None] = Counter(cell.judgement for _, cell in entries)
    simulated = sum(c.judgement == "right" and f.method == SIMULATION_METHOD for f, c in entries)
    parts = [f"{counts['right'] - simulated} printed right"] * (counts["right"] > simulated)
    parts += [f"{simulated} within their sampling error"] * bool(simulated)
    variants = Counter(cell.variant for _, cell in entries if cell.variant).most_common()
    names = dict(_SHORT_DESCRIPTIONS)
    if variants:
        names["variant"] += f" ({'mostly ' * (len(variants) > 1)}{variants[0][0]})"
    parts += [f"{counts[kind]} {name}" for kind, name in names.items() if counts[kind]]
    return f"{format_count(len(entries), 'cell')}: {', '.join(parts)}."


def _classify_cell(finding: Finding, cell: Cell, table_wide_faults: set[str]) -> str | None:
    if cell.judgement != "right":
        return cell.judgement or ("unjudged" if finding.verdict is not Verdict.HOLDS else None)
    # A cell of a shifted row is displayed at its correct position, so it is not marked.
    return "damaged" if set(finding.damage) - table_wide_faults - {ROW_SHIFT} else None


def _build_legend(entries: Sequence[CellReport], table_wide_faults: set[str]) -> Iterator[Block]:
    for kind, (letter, colour, description) in _KINDS.items():
        marked = [entry for entry in entries if _classify_cell(*entry, table_wide_faults) == kind]
        details = Counter(
            cell.variant if kind == "variant" else finding.reason if kind == "unjudged" else None
            for finding, cell in marked
        )
        detail_text = "; ".join(
            f"{detail} ({count})" for detail, count in details.items() if detail
        )
        if marked:
            text = blocks.format_sentence(
                f"{description}: {detail_text}" if detail_text else description
            )
            yield LabelledText(TextRun(f"Marked {letter}", colour), blocks.parse_prose(text))
    damage = Counter(kind for finding, _ in entries for kind in finding.damage)
    if damage:
        detail_text = "; ".join(
            f"{kind} ({format_count(count, 'cell')}{', not marked' * (kind in table_wide_faults)})"
            for kind, count in damage.most_common()
        )
        yield LabelledText(TextRun("Scan"), blocks.parse_prose(blocks.format_sentence(detail_text)))
    if inferred_count := sum(cell.placed_by_value for _, cell in entries):
        detail_text = (
            f"{format_count(inferred_count, 'cell')} marked †, by the value that each ought "
            f"to have."
        )
        yield LabelledText(TextRun("Placed"), [TextRun(detail_text)])


def _build_panels(entries: Sequence[CellReport], table_wide_faults: set[str]) -> Iterator[Table]:
    """Yield the table with its columns split among the fewest panels that fit the page width."""
    grid: CellMap = {}
    repeats: Counter[tuple[Keys, Keys]] = Counter()
    by_length = sorted(entries, key=lambda entry: _count_decimals(entry[1].recovered or ""))
    most_precise = {cell.column: cell.recovered or "" for _, cell in by_length}
    for finding, cell in entries:
        repeats[cell.row, cell.column] += 1
        row = grid.setdefault((cell.row, repeats[cell.row, cell.column]), {})
        row[cell.column] = _format_cell(finding, cell, table_wide_faults, most_precise[cell.column])
    columns = list(dict.fromkeys(cell.column for _, cell in entries))
    for panel_count in range(1, len(columns) + 1):
        size = -(-len(columns) // panel_count)
        starts = range(0, len(columns), size)
        panels = [
            part for start in starts for part in _build_panel(grid, columns[start : start + size])
        ]
        if all(sum(panel.widths) + len(panel.widths) - 1 <= TABLE_WIDTH for panel in panels):
            break
    yield from panels


def _build_panel(grid: CellMap, columns: Sequence[Keys]) -> Iterator[Table]:
    """Yield ``columns`` of ``grid`` as one table per page."""
    rows = {key: row for key, row in grid.items() if row.keys() & columns}
    keys = [row for row, _ in rows]
    group_starts = {
        index for index in range(1, len(keys)) if keys[index][:-1] != keys[index - 1][:-1]
    }
    group_starts = group_starts if 2 * len(group_starts) < len(keys) else set()
    starts = _compute_page_starts(len(keys), group_starts)
    stub = _build_row_headers(keys, starts)
    body = [
        (
            blocks.join_texts(map(blocks.parse_label, column[-1:])),
            [row.get(column, []) for row in rows.values()],
        )
        for column in columns
    ]
    spans = [
        (blocks.join_texts(map(blocks.parse_label, outer)), len(list(subcolumns)))
        for outer, subcolumns in groupby(column[:-1] for column in columns)
    ]
    all_columns = stub + body
    widths = [
        min(_compute_column_width(*column), TABLE_WIDTH / 2 / len(stub) - 1) for column in stub
    ]
    widths += [_compute_column_width(*column) for column in body]
    lines = list(zip(*(texts for _, texts in all_columns), strict=True))
    wraps = any(
        blocks.estimate_text_width(t) > w
        for line in lines
        for t, w in zip(line, widths, strict=True)
    )
    for start, end in pairwise([*starts, len(keys)]):
        yield Table(
            header=[heading for heading, _ in all_columns],
            rows=lines[start:end],
            widths=widths,
            alignment="l" * len(stub) + "r" * len(body),
            group_starts=frozenset(
                group_start - start for group_start in group_starts if start < group_start < end
            ),
            column_groups=[([], 1)] * len(stub) + spans if any(text for text, _ in spans) else (),
            dense=True,
            unbreakable=not wraps,
        )


def _compute_page_starts(row_count: int, group_starts: set[int]) -> list[int]:
    """Return the row indices that start pages of similar length, preferring ``group_starts``."""
    size, starts = math.ceil(row_count / math.ceil(row_count / MAX_ROWS_PER_PAGE)), [0]
    while row_count - starts[-1] > MAX_ROWS_PER_PAGE:
        candidates = (
            group_start
            for group_start in group_starts
            if starts[-1] < group_start <= starts[-1] + MAX_ROWS_PER_PAGE
        )
        even_start = starts[-1] + size
        starts.append(
            min(
                candidates,
                key=lambda group_start: (abs(group_start - even_start), group_start),
                default=even_start,
            )
        )
    return starts


def _build_row_headers(keys: Sequence[Keys], starts: Sequence[int]) -> list[Column]:
    """Return the row header columns: a shared name is the heading, and repeated keys are blank."""
    columns = []
    for level in range(max(map(len, keys))):
        texts = [row[level] if level < len(row) else "" for row in keys]
        names = {text.partition("=")[0] if "=" in text else None for text in texts if text}
        name = names.pop() if len(names) == 1 else None
        header_cells: list[Text] = [
            []
            if index not in starts
            and row[: level + 1] == keys[index - 1][: level + 1]
            and level < len(row) - 1
            else blocks.parse_label(text.partition("=")[2] if name else text)
            for index, (row, text) in enumerate(zip(keys, texts, strict=True))
        ]
        columns.append((blocks.parse_label(name) if name else [], header_cells))
    return [column for column in columns if any(column[1])]


def _compute_column_width(heading: Text, texts: Sequence[Text]) -> float:
    max_width = max(
        min(blocks.estimate_text_width(heading), MAX_HEADING_WIDTH),
        *map(blocks.estimate_text_width, texts),
    )
    return min(max_width + 0.2, MAX_COLUMN_WIDTH)


def _format_cell(
    finding: Finding, cell: Cell, table_wide_faults: set[str], most_precise: str
) -> Text:
    kind = _classify_cell(finding, cell, table_wide_faults)
    printed = (cell.recovered or "").replace(" ", "") or finding.printed or "lost"
    inferred_marker = [TextRun("†", superscript=True)] if cell.placed_by_value else []
    if kind is None:
        return [*inferred_marker, *blocks.format_number(printed)]
    letter, colour, _ = _KINDS[kind]
    # If OCR truncated the digits, the column's most precise cell gives the decimal count.
    is_truncated = bool(finding.damage) and 0 < _count_decimals(printed) < _count_decimals(
        most_precise
    )
    value = _round_like_printed(finding.value, most_precise if is_truncated else printed)
    value = printed if kind == "damaged" and not is_truncated else value
    original = finding.printed or "lost" if kind == "damaged" else printed
    # The printed value comes first, so that the true values are aligned in the column.
    return [
        TextRun(letter, colour, superscript=True),
        *blocks.format_number(f"({original})", colour),
        TextRun(" "),
        *inferred_marker,
        *blocks.format_number(value, bold=kind != "damaged"),
    ]


def _count_decimals(number: str) -> int:
    return len(number.partition(".")[2].replace(" ", ""))


def _round_like_printed(value: str | None, printed: str) -> str:
    """Format ``value`` with the decimal count and leading-zero style of ``printed``."""
    match = re.fullmatch(r"[-−+]?(\d*)\.(\d+)", printed)
    if value is None or match is None:
        return value or "–"
    try:
        text = f"{Decimal(value):.{len(match[2])}f}"
    except InvalidOperation:
        return value
    text = text if text.strip("-0.") else text.lstrip("-")
    return text if match[1] == "0" else re.sub(r"^(-?)0\.", r"\1.", text)
