"""Detect errors that involve other cells: shifted rows and copied numbers."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

from ungarble.findings import Verdict
from ungarble.tables.cell_classifier import Classification, NumberStyle, build_number_repair
from ungarble.tables.layout import TableEntry
from ungarble.tables.ocr_errors import ROW_SHIFT
from ungarble.tables.printed_numbers import read_number

_MIN_COPY_DIGITS = 3  # fewer agree by chance too often


@dataclass(frozen=True)
class ClassifiedCell:
    """A table entry with its expected value and its classification."""

    entry: TableEntry
    classification: Classification
    expected: Any = None
    style: NumberStyle = NumberStyle()  # noqa: RUF009
    placed_by_value: bool = False

    @property
    def is_unexplained(self) -> bool:
        """Whether the cell is wrong, and neither an OCR error nor a variant explains it."""
        classification = self.classification
        return classification.cause == "cannot tell" and classification.judgement != "last digit"


def detect_row_shifts(cells: Sequence[ClassifiedCell]) -> list[ClassifiedCell]:
    """Mark wrong ``cells`` that match an adjacent row's expected value.

    At least two such cells are required, since a single match may be coincidental.
    """
    columns: dict[str, list[int]] = defaultdict(list)
    for index, cell in enumerate(cells):
        columns[repr([key.display_text for key in cell.entry.location.column])].append(index)
    owner_indices: dict[int, int] = {}
    for column in columns.values():
        for position, index in enumerate(column):
            adjacent = (
                column[max(position - 1, 0) : position + 2] if cells[index].is_unexplained else []
            )
            owner_indices.update(
                (index, other)
                for other in adjacent
                if _matches_other_value(cells[index], cells[other])
            )
    locations = [cells[index].entry.location for index in owner_indices]
    rows, result = Counter(location.name.partition(";")[0] for location in locations), list(cells)
    source_indices = {other: index for index, other in owner_indices.items()}
    for (index, other), location in zip(owner_indices.items(), locations, strict=True):
        if (
            rows[location.name.partition(";")[0]] > 1
            or other in owner_indices
            or index in source_indices
        ):
            source = cells[source_indices[index]] if index in source_indices else None
            result[index] = _mark_row_shift(cells[index], cells[other], source)
    return result


def _matches_other_value(cell: ClassifiedCell, other: ClassifiedCell) -> bool:
    if cell is other or cell.entry.cell is None or other.expected is None:
        return False
    number = read_number(cell.entry.cell.text, decimal_comma=cell.style.decimal_comma)
    return number is not None and number.matches_value(other.expected)


def _mark_row_shift(
    cell: ClassifiedCell, owner: ClassifiedCell, source: ClassifiedCell | None
) -> ClassifiedCell:
    """Mark ``cell`` as containing ``owner``'s value; ``source``, if any, contains ``cell``'s."""
    assert cell.entry.cell is not None
    text = cell.entry.cell.text
    number = read_number(text, decimal_comma=cell.style.decimal_comma)
    assert number is not None
    repaired = number.format_value(cell.expected)
    repair = build_number_repair(text, repaired, ROW_SHIFT, safe=source is not None, cause="scan")
    classification = replace(
        cell.classification,
        damage=(ROW_SHIFT,),
        recovered=repaired if source else None,
        judgement="right" if source else None,
        cause="scan",
        why=f"it is the value at ${owner.entry.location.name}$; only that value says so",
        repairs=(repair,),
    )
    return replace(cell, classification=classification, placed_by_value=True)


def detect_copied_cells(cells: Sequence[ClassifiedCell]) -> list[ClassifiedCell]:
    """Annotate each unexplained cell whose number is the correct value of another cell."""
    correct_locations = {
        cell.classification.recovered: cell.entry.location
        for cell in reversed(cells)
        if cell.classification.verdict is Verdict.HOLDS
    }

    def annotate_cell(cell: ClassifiedCell) -> ClassifiedCell:
        classification = cell.classification
        digits = "".join(filter(str.isdigit, classification.recovered or "")).strip("0")
        if classification.judgement != "unexplained" or len(digits) < _MIN_COPY_DIGITS:
            return cell
        if classification.recovered not in correct_locations:
            return cell
        why = (
            f"{classification.why}; it may be a copy of the cell at "
            f"${correct_locations[classification.recovered].name}$"
        )
        return replace(cell, classification=replace(classification, why=why))

    return list(map(annotate_cell, cells))
