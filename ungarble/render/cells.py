"""Grouping of a table's faulty cells, so that a shared fault is reported once."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import dataclass

from ungarble.findings import Cell, Finding, Verdict
from ungarble.render.messages import format_count
from ungarble.render.typeset import unicode

# A fault shared by fewer cells than this is reported per cell.
MIN_GROUP_SIZE = 4

CellReport = tuple[Finding, Cell]


@dataclass(frozen=True)
class FaultGroup:
    """Cells of one table that share a fault."""

    fault: str
    entries: tuple[CellReport, ...]


def group_by_table(findings: Iterable[Finding]) -> dict[str, list[CellReport]]:
    """Return the cell findings in ``findings``, keyed by table label."""
    tables: dict[str, list[CellReport]] = defaultdict(list)
    for finding in findings:
        if finding.cell:
            tables[finding.cell.table].append((finding, finding.cell))
    return tables


def list_cell_faults(finding: Finding, cell: Cell) -> list[str]:
    """Return descriptions of the OCR damage to ``cell`` and of errors in its printed value."""
    descriptions = list(finding.damage)
    if cell.placed_by_value:
        descriptions.append("placed by the value that it ought to have")
    if cell.judgement == "last digit":
        descriptions.append("printed off in the last digit")
    elif cell.judgement == "variant":
        descriptions.append(f"printed from a flawed formula, {cell.variant}")
    elif cell.judgement == "unexplained":
        descriptions.append("printed wrong, unexplained")
    if finding.expected and finding.fails:
        descriptions.append("recorded as an erratum, but it holds")
    if finding.mended:
        descriptions.append("mended")
    if finding.verdict is not Verdict.HOLDS and (not descriptions or cell.judgement is None):
        descriptions.append(finding.reason or finding.verdict)
    return descriptions


def group_by_fault(entries: Sequence[CellReport]) -> tuple[list[FaultGroup], list[CellReport]]:
    """Return the groups of ``entries`` with a common fault, and the entries with a rare fault."""
    entries_by_fault: dict[str, list[CellReport]] = defaultdict(list)
    for entry in entries:
        for fault in list_cell_faults(*entry):
            entries_by_fault[fault].append(entry)
    common = {
        fault: members
        for fault, members in entries_by_fault.items()
        if len(members) >= MIN_GROUP_SIZE
    }
    groups = [FaultGroup(fault, tuple(members)) for fault, members in common.items()]
    ungrouped = [
        entry for entry in entries if any(f not in common for f in list_cell_faults(*entry))
    ]
    return groups, ungrouped


def format_cell_coordinates(cell: Cell) -> str:
    """Format the row and column keys of ``cell``."""
    return _join_keys((*cell.row, *cell.column))


def _join_keys(keys: Iterable[str]) -> str:
    return ", ".join(unicode.render_label(key).replace(" = ", "=") for key in keys if key)


def describe_extent(group: FaultGroup, table: Sequence[CellReport]) -> str:
    """Describe which columns of ``table`` the cells of ``group`` occupy."""
    column_sizes = Counter(cell.column for _, cell in table)
    affected_counts = Counter(cell.column for _, cell in group.entries)
    count_text = format_count(len(group.entries), "cell")
    if len(group.entries) == len(table):
        return f"all {count_text}"
    if len(affected_counts) == len(column_sizes) > 1:
        return f"{count_text}, in every column"
    if len(affected_counts) > 2:
        return f"{count_text} in {len(affected_counts)} columns"
    columns = [
        f"{'all of ' if count == column_sizes[column] else ''}column {_join_keys(column)}"
        for column, count in affected_counts.items()
        if any(column)
    ]
    return f"{count_text}, in {' and '.join(columns)}" if columns else count_text
