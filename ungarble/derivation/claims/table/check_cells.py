"""Compute the expected value of each table entry, and classify the entry."""

from collections import defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from fractions import Fraction
from typing import Any, NamedTuple

from ungarble.derivation.claims.table.expected_values import (
    EXACT_DIGITS,
    Evaluator,
    ExpectedValue,
    Unknown,
    parse_exact_value,
    select_cell_value,
)
from ungarble.derivation.claims.table.headers import Headings
from ungarble.findings import Verdict
from ungarble.oracles.simulation import Estimate
from ungarble.tables.cell_classifier import (
    Classification,
    NumberStyle,
    build_number_repair,
    classify_number,
    format_expected_value,
)
from ungarble.tables.layout import Key, Place, TableEntry, Variant, normalize_settings
from ungarble.tables.neighbour_errors import ClassifiedCell, detect_copied_cells, detect_row_shifts
from ungarble.tables.ocr_errors import generate_restorations, infer_damage
from ungarble.tables.printed_numbers import find_number_span, read_number


class ExpectedValues(NamedTuple):
    """A cell's expected value, and its value under each variant."""

    expected: ExpectedValue | None
    variants: Mapping[str, Any]
    allows_float64: bool  # they may have been computed in float64


@dataclass(frozen=True)
class TableChecker:
    """Classifies the entries of one table, in any scan of it."""

    value: Any
    variants: Sequence[Variant]
    decimals: Any
    evaluator: Evaluator
    headings: Headings | None  # None under a declared layout, whose keys are not read
    _values: dict[tuple[str, int], ExpectedValues] = field(default_factory=dict)

    def __call__(
        self, entries: Sequence[TableEntry], reference_texts: Mapping[str, str]
    ) -> list[ClassifiedCell]:
        """Classify the ``entries`` that have a value; ``reference_texts`` is keyed by location
        name.
        """
        entries = [
            entry for entry in entries if select_cell_value(self.value, entry.location) is not None
        ]
        cells = self._classify_entries(entries, reference_texts)
        if self.headings:
            cells = detect_row_shifts(list(self._restore_keys(cells, self.headings)))
        return detect_copied_cells(cells)

    def _compute_values(self, locations: Sequence[Place], allow_float64: bool) -> None:
        requests = []
        for location in locations:
            cell_value = select_cell_value(self.value, location)
            requests.append((cell_value, location))
            for variant in self.variants:
                value = (
                    cell_value
                    if variant.value is None
                    else select_cell_value(variant.value, location)
                )
                variant_location = replace(
                    location, column=(*location.column, Key("", "", normalize_settings(variant.at)))
                )
                requests.append((value, variant_location))
        values = iter(self.evaluator(requests, allow_float64))
        for location in locations:
            expected = next(values)
            variant_values = [(variant.name, next(values)) for variant in self.variants]
            known_values = {
                name: v
                for name, v in variant_values
                if v is not None and not isinstance(v, Unknown)
            }
            self._values[location.name, location.index] = ExpectedValues(
                expected, known_values, allow_float64
            )

    def _get_values(self, location: Place) -> ExpectedValues:
        return self._values[location.name, location.index]

    def _classify_entries(
        self, entries: Sequence[TableEntry], reference_texts: Mapping[str, str]
    ) -> list[ClassifiedCell]:
        def has_keys(entry: TableEntry) -> bool:
            return not (self.headings and self.headings.find_key_error(entry.location))

        locations = [entry.location for entry in entries if has_keys(entry)]
        self._compute_values(
            [
                location
                for location in locations
                if (location.name, location.index) not in self._values
            ],
            allow_float64=True,
        )
        comparisons = max(
            sum(
                isinstance(self._get_values(location).expected, Estimate) for location in locations
            ),
            1,
        )
        texts: dict[int, list[str]] = defaultdict(list)
        for entry in entries:
            texts[entry.location.index] += [entry.cell.text] if entry.cell else []
        styles = {index: NumberStyle.from_texts(column) for index, column in texts.items()}

        def classify_entry(entry: TableEntry) -> ClassifiedCell:
            style = styles[entry.location.index]
            if (decimals := select_cell_value(self.decimals, entry.location)) is not None:
                style = replace(style, decimals=decimals, stated=True)
            values = (
                self._get_values(entry.location)
                if has_keys(entry)
                else ExpectedValues(None, {}, False)
            )
            return _classify_entry(
                entry, values, style, comparisons, reference_texts.get(entry.location.name)
            )

        # A value function excludes a cell by returning None.
        cells = [
            classify_entry(e)
            for e in entries
            if not has_keys(e) or self._get_values(e.location).expected is not None
        ]
        if not self.evaluator.used_floats:
            return cells
        # A cell that float64 reproduces is confirmed. Recompute the others at high precision.
        unconfirmed = [
            index
            for index, cell in enumerate(cells)
            if cell.expected is not None
            and self._get_values(cell.entry.location).allows_float64
            and not _is_reproduced(cell)
        ]
        self._compute_values(
            [cells[index].entry.location for index in unconfirmed], allow_float64=False
        )
        for index in unconfirmed:
            cells[index] = classify_entry(cells[index].entry)
        return cells

    def _restore_keys(
        self, cells: list[ClassifiedCell], headings: Headings
    ) -> Iterator[ClassifiedCell]:
        """Yield ``cells``, repairing a key if every cell under it is unexplained or has no
        value.
        """
        keys = {
            key.cell: key
            for c in cells
            for key in (*c.entry.location.row, *c.entry.location.column)
        }
        indices_by_key = defaultdict(list)
        for index, cell in enumerate(cells):
            for key in (*cell.entry.location.row, *cell.entry.location.column):
                indices_by_key[key.cell].append(index)
        faulty_keys: dict[int, list[ClassifiedCell]] = defaultdict(list)
        for key in keys.values():
            indices = indices_by_key[key.cell]
            group = [cells[index] for index in indices]
            if key.cell and all(cell.is_unexplained or cell.expected is None for cell in group):
                for heading, *reclassified in self._try_key_restorations(key, group, headings):
                    faulty_keys[indices[0]].append(heading)
                    for index, cell in zip(indices, reclassified, strict=True):
                        cells[index] = cell
                    break
        for index, cell in enumerate(cells):
            yield from (*faulty_keys[index], cell)

    def _try_key_restorations(
        self, key: Key, group: list[ClassifiedCell], headings: Headings
    ) -> Iterator[list[ClassifiedCell]]:
        """Yield the classified ``key`` and ``group`` for each restoration under which most cells
        hold.
        """
        assert key.cell is not None
        location = group[0].entry.location
        in_row = key in location.row
        names, keys = (
            (headings.rows, location.row) if in_row else (headings.columns, location.column)
        )
        name = names[keys.index(key)] if len(names) == len(keys) else None
        if name is None or name in headings.choices:
            return
        text = key.label[slice(*find_number_span(key.label))]
        damages = {
            restored: infer_damage(restored, text) for restored in generate_restorations(text)
        }
        for restored in sorted(damages, key=lambda restored: damages[restored].cost):
            restored_key = headings.parse_key(name, replace(key.cell, text=restored))
            entries = []
            for cell in group:
                cell_location = cell.entry.location
                row, column = (
                    tuple(restored_key if k == key else k for k in s)
                    for s in (cell_location.row, cell_location.column)
                )
                cell_location = replace(cell_location, row=row, column=column)
                entries.append(
                    TableEntry(
                        cell_location, cell.entry.cell, headings.find_key_error(cell_location)
                    )
                )
            classified = self._classify_entries(entries, {})
            holding = [c for c in classified if c.classification.verdict is Verdict.HOLDS]
            digits = "".join(
                filter(str.isdigit, "".join(c.classification.recovered or "" for c in holding))
            )
            if (
                len(classified) != len(group)
                or 2 * len(holding) <= len(group)
                or len(digits.lstrip("0")) < 2
            ):
                continue
            damage = damages[restored]
            classification = Classification(
                verdict=Verdict.WRONG if key.settings else Verdict.UNREADABLE,
                value=restored,
                reason=f"the cells under the key {text} are those of {restored}",
                damage=damage.names,
                recovered=restored,
                judgement="right",
                cause="scan",
                why=f"{restored} would scan as this; only the cells' values say so",
                repairs=(
                    build_number_repair(
                        key.label, restored, ", ".join(damage.names), safe=True, cause="scan"
                    ),
                ),
            )
            key_location = Place((restored_key,), ()) if in_row else Place((), (restored_key,))
            cells = [
                ClassifiedCell(TableEntry(key_location, key.cell), classification),
                *classified,
            ]
            yield [replace(cell, placed_by_value=True) for cell in cells]


def _is_reproduced(cell: ClassifiedCell) -> bool:
    classification = cell.classification
    return (
        classification.judgement in ("right", "variant") and classification.cause != "cannot tell"
    )


def _classify_entry(
    entry: TableEntry,
    values: ExpectedValues,
    style: NumberStyle,
    comparisons: int,
    reference_text: str | None,
) -> ClassifiedCell:
    expected = values.expected
    if isinstance(expected, Unknown):
        verdict = Verdict.UNDECIDED if entry.cell else Verdict.UNREADABLE
        reason = f"its value is unknown: {expected.reason}" if entry.cell else entry.error_message
        return ClassifiedCell(entry, Classification(verdict=verdict, reason=reason))
    if entry.cell is None or expected is None:
        value = None if expected is None else format_expected_value(expected)
        verdict = Verdict.SKIPPED if entry.is_summary else Verdict.UNREADABLE
        classification = Classification(verdict=verdict, reason=entry.error_message, value=value)
    else:
        classification = _classify_exact_cell(entry.cell.text, expected, style) or classify_number(
            entry.cell.text,
            expected,
            variants=values.variants,
            style=style,
            comparisons=comparisons,
            reference_text=reference_text,
        )
    return ClassifiedCell(entry, classification, expected, style)


def _classify_exact_cell(text: str, expected: Any, style: NumberStyle) -> Classification | None:
    """Classify an exact ``text`` such as ``1/3``; return None for any other kind of cell."""
    number_text = text[slice(*find_number_span(text))]
    if read_number(text) or isinstance(expected, Estimate) or "." in number_text:
        return None
    printed = parse_exact_value(text.strip("* "))
    if printed is None:
        return None
    value = format_expected_value(expected)
    finite = isinstance(printed, Fraction) and isinstance(expected, Fraction)
    # A value computed in float64 is accurate only to float64 precision.
    digits = 13 if finite and expected == float(expected) else EXACT_DIGITS
    if printed == expected or (finite and abs(printed - expected) <= abs(expected) / 10**digits):
        return Classification(verdict=Verdict.HOLDS, value=value, recovered=text, judgement="right")
    if style.decimals is not None and "\\" not in number_text:
        return None  # in a decimal column, a slash is more probably a garbled digit
    return Classification(
        verdict=Verdict.WRONG,
        value=value,
        reason=f"it is {format_expected_value(printed)}; the value is {value}",
        recovered=text,
        judgement="unexplained",
        cause="cannot tell",
    )
