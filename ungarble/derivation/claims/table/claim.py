"""The claim that a printed table's cells are a function of its keys."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from ungarble.call_site import CallSite, format_display_path
from ungarble.derivation.claims.base import Claim, ClaimContext
from ungarble.derivation.claims.table import errata as records
from ungarble.derivation.claims.table.check_cells import TableChecker
from ungarble.derivation.claims.table.expected_values import (
    GUARD_DIGITS,
    Evaluator,
    is_cell_function,
    select_cell_value,
)
from ungarble.derivation.claims.table.headers import Headings
from ungarble.derivation.model import Model, canonicalize_name
from ungarble.derivation.quantity import Quantity
from ungarble.documents import Document, Table
from ungarble.documents.anchoring.locator import ClaimLocator, Excerpt
from ungarble.errors import InputError
from ungarble.findings import Cause, Cell, Finding, Kind, Span, Verdict, Witness
from ungarble.oracles.simulation import Estimate
from ungarble.tables.cell_alignment import assign_cells, find_matching_table, map_entries
from ungarble.tables.cell_classifier import format_expected_value
from ungarble.tables.layout import (
    Layout,
    TableEntry,
    Variant,
    get_key_name,
    normalize_heading,
    normalize_settings,
)
from ungarble.tables.neighbour_errors import ClassifiedCell
from ungarble.tables.ocr_errors import ROW_SHIFT


class TableClaim(Claim):
    """Produces one finding for each cell. docs/tables.md describes the options."""

    kind: Kind = "cell"

    def __init__(
        self,
        model: Model,
        label: str,
        value: Any,
        *,
        rows: Any = None,
        columns: Any = None,
        layout: Layout | None = None,
        at: Mapping[Any, Any] | None = None,
        decimals: Any = None,
        variants: Sequence[Variant] = (),
        errata: Mapping[str, Cause] | str | Path | None = None,
        text: str | None = None,
        headline: bool = False,
    ) -> None:
        excerpt = Excerpt(label, CallSite.from_caller(), text, None, "table")
        super().__init__(model, label, excerpt, headline=headline)
        if layout and (rows is not None or columns is not None):
            raise InputError("give rows= and columns=, or a layout=, not both")
        self.is_pending = value is ...
        if not self.is_pending and not layout and rows is None and columns is None:
            raise InputError("specify the key symbols with rows=, columns= or a layout=")
        self.value, self.layout, self.decimals = value, layout, decimals
        self.variants, self.text = tuple(variants), text
        self.rows, self.columns = self._get_key_names(rows) or [None], self._get_key_names(columns)
        self.fixed = normalize_settings(
            {self._resolve_key_symbol(name): value for name, value in (at or {}).items()}
        )
        self.errata: Mapping[str, Cause] | Path
        if isinstance(errata, str | Path):
            self.errata = Path(self.origin.file).absolute().parent / errata
        else:
            self.errata = errata or {}
            records.check_causes(self.errata)

    def compute_findings(self, context: ClaimContext) -> list[Finding]:
        locator = context.locator
        if self.is_pending:
            return [
                self.build_pending_finding(
                    locator.locate_excerpt(self.excerpt) if self.excerpt else None
                )
            ]
        with self.origin.attribute_errors():
            reference_table = self._find_table(locator.reference_document)
            entries = self._read_entries(reference_table, reference_table)
            checker = self._build_checker(entries)
            cells = checker(entries, {})
            findings = self._build_cell_findings(cells, reference_table, locator.reference_document)
            if isinstance(self.errata, Path):
                errata_records = records.read_records(self.errata)
            else:
                errata_records = records.build_records(self.errata, findings)
            if locator.document is not locator.reference_document:
                table = find_matching_table(
                    reference_table, _merge_continued_tables(locator.document.tables)
                )
                if table is None:
                    return [self.build_missing_finding(locator)]
                rescanned = self._read_rescanned_entries(entries, reference_table, table)
                rescanned_cells = checker(rescanned, _get_reference_texts(cells, rescanned))
                findings = self._build_cell_findings(
                    _flag_new_row_shifts(rescanned_cells, entries), table, locator.document
                )
            return records.apply_records(findings, errata_records)

    def compute_reference_findings(self, locator: ClaimLocator) -> list[Finding]:
        """Return the findings for the reference document, before errata are applied."""
        with self.origin.attribute_errors():
            reference_table = self._find_table(locator.reference_document)
            entries = self._read_entries(reference_table, reference_table)
            return self._build_cell_findings(
                self._build_checker(entries)(entries, {}),
                reference_table,
                locator.reference_document,
            )

    def _resolve_key_symbol(self, name: Any) -> Any:
        """Return the symbol for ``name``, a string or a quantity; a choice name is unchanged."""
        model = self.model
        if isinstance(name, str) and name not in model.choices:
            name = {**model.symbols, **model.quantities}.get(canonicalize_name(name), name)
        return name.symbol if isinstance(name, Quantity) else name

    def _get_key_names(self, keys: Any) -> list[str | None]:
        key_list = keys if isinstance(keys, list | tuple) else [] if keys is None else [keys]
        return [
            None if key is None else get_key_name(self._resolve_key_symbol(key)) for key in key_list
        ]

    @property
    def _headings(self) -> Headings | None:
        choices = self.model.choices
        return None if self.layout else Headings(self.rows, self.columns, choices, self.fixed)

    def _find_table(self, document: Document) -> Table:
        def is_claimed_table(table: Table) -> bool:
            if self.text is None:
                return normalize_heading(self.id).casefold().rstrip(".:") in (
                    normalize_heading(name or "").casefold() for name in (table.label, table.key)
                )
            source_text = document.sources[table.file].text[slice(*table.span)]
            return "".join(self.text.split()) in "".join(
                f"{table.caption or ''}{source_text}".split()
            )

        table = next(filter(is_claimed_table, _merge_continued_tables(document.tables)), None)
        if table is None:
            description = (
                f"labelled {self.id}" if self.text is None else f"that contains {self.text!r}"
            )
            raise InputError(f"{format_display_path(document.name)} has no table {description}")
        return table

    def _read_entries(self, table: Table, reference_table: Table) -> list[TableEntry]:
        if self.layout:
            return assign_cells(table, self.layout, self.fixed)
        assert self._headings is not None
        try:
            return self._headings.read_entries(table, reference_table)
        except InputError as error:
            if table is reference_table:
                raise InputError(f"{self.id} cannot be read: {error}") from None
            return []

    def _read_rescanned_entries(
        self, entries: list[TableEntry], reference_table: Table, table: Table
    ) -> list[TableEntry]:
        """Return the entries of ``table`` in another scan, including those missing from it."""
        rescanned = self._read_entries(table, reference_table)
        if self.layout:
            complete = all(entry.cell for entry in rescanned)
            return (
                rescanned if complete else map_entries(entries, reference_table, table, self.layout)
            )
        names = {entry.location.name for entry in rescanned}
        missing = [entry for entry in entries if entry.location.name not in names]
        # A cell with a garbled key is not missing: it is present under a different name.
        missing = missing if len(rescanned) < len(entries) else []
        return rescanned + [
            TableEntry(entry.location, None, "this scan has lost it") for entry in missing
        ]

    def _build_checker(self, entries: Sequence[TableEntry]) -> TableChecker:
        self._check_names(entries)
        max_printed_digits = max(
            (sum(map(str.isdigit, e.cell.text)) for e in entries if e.cell), default=0
        )
        has_exact_cells = any(
            e.cell and ("/" in e.cell.text or "\\" in e.cell.text) for e in entries
        )
        digits = (
            max(max_printed_digits, 15 if has_exact_cells and not self.layout else 0) + GUARD_DIGITS
        )
        evaluator = Evaluator(self.model, digits)
        return TableChecker(self.value, self.variants, self.decimals, evaluator, self._headings)

    def _check_names(self, entries: Sequence[TableEntry]) -> None:
        """Raise InputError if the claim's keys, headings or value count do not match
        ``entries``.
        """
        model, locations = self.model, [entry.location for entry in entries]
        names = {
            *self.rows,
            *self.columns,
            *(name for location in locations for name in location.settings),
        }
        declared = {*model.symbols, *model.quantities, *model.choices}
        if unknown := sorted(name for name in names if name and name not in declared):
            raise InputError(f"{', '.join(unknown)} is neither a declared symbol nor a choice")
        if all(
            select_cell_value(self.value, location) is None for location in locations
        ) and not isinstance(self.value, Mapping):
            raise InputError(f"{self.id} has no cells to check")
        labels = {
            normalize_heading(label): label for location in locations for label in location.labels
        }
        for value in (self.value, self.decimals, *(variant.value for variant in self.variants)):
            for label in value if isinstance(value, Mapping) else ():
                if normalize_heading(label) not in labels:
                    known = ", ".join(map(repr, list(labels.values())[:12]))
                    raise InputError(f"{self.id} has no heading {label!r}; it has {known}")
        count = max(location.index for location in locations) + 1
        has_both_axes = self.layout or (any(self.rows) and any(self.columns))
        value_count = len(self.value) if isinstance(self.value, list | tuple) else None
        is_single_value = (
            value_count is None and not has_both_axes and not isinstance(self.value, Mapping)
        )
        if value_count not in (None, count) or (
            is_single_value and count > 1 and not is_cell_function(self.value)
        ):
            axis = "columns" if self.layout or any(self.rows) else "rows"
            raise InputError(
                f"{self.id} has {count} {axis} of values: give a list with a quantity (or None) "
                "for each, or a mapping from headings to quantities"
            )

    def _build_cell_findings(
        self, cells: Sequence[ClassifiedCell], table: Table, document: Document
    ) -> list[Finding]:
        name_counts: Counter[str] = Counter()
        findings = []
        for cell in cells:
            name = cell.entry.location.name
            name_counts[name] += 1
            id = f"{self.id} [{name}{f' #{name_counts[name]}' if name_counts[name] > 1 else ''}]"
            findings.append(self._build_cell_finding(id, cell, table, document))
        return findings

    def _build_cell_finding(
        self, id: str, classified: ClassifiedCell, table: Table, document: Document
    ) -> Finding:
        entry, classification = classified.entry, classified.classification
        location, cell = entry.location, entry.cell
        point = {name: _format_key_value(value) for name, value in location.settings.items()}
        is_wrong = classification.verdict is Verdict.WRONG and cell is not None
        return self.build_finding(
            classification.verdict,
            id=id,
            reason=classification.reason,
            file=format_display_path(table.file),
            line=document.get_line_number(cell.span.start, table.file) if cell else table.line,
            span=cell and cell.span,
            printed=cell and cell.text,
            value=classification.value,
            witness=Witness(point=point, left=cell.text, right=classification.value or "")
            if is_wrong and cell
            else None,
            damage=tuple(dict.fromkeys(classification.damage + (ROW_SHIFT,) * entry.is_shifted)),
            cause=classification.cause,
            why=classification.why,
            repairs=classification.repairs,
            method="standard errors"
            if isinstance(classified.expected, Estimate)
            else "rounding interval",
            cell=Cell(
                table=self.id,
                row=tuple(key.display_text for key in location.row),
                column=tuple(key.display_text for key in location.column),
                recovered=classification.recovered,
                judgement=classification.judgement,
                variant=classification.variant,
                placed_by_value=classified.placed_by_value,
            ),
        )


def _format_key_value(value: Any) -> str:
    """Format the key ``value`` as a decimal if that is short, else as a fraction."""
    if isinstance(value, str):
        return value
    short = isinstance(value, float) or (value * 10**12).denominator == 1
    return format_expected_value(value, 15) if short or value.denominator > 10**12 else str(value)


def _merge_continued_tables(tables: Sequence[Table]) -> list[Table]:
    """Merge consecutive ``tables`` that have the same label and file."""
    merged: list[Table] = []
    for table in tables:
        last = merged[-1] if merged else None
        if last and table.label and (last.label, last.file) == (table.label, table.file):
            span = Span(last.span.start, table.span.end)
            merged[-1] = replace(last, rows=last.rows + table.rows, span=span)
        else:
            merged.append(table)
    return merged


def _get_reference_texts(
    reference_cells: Sequence[ClassifiedCell], other_entries: Sequence[TableEntry]
) -> dict[str, str]:
    """Return the certain recovered texts of ``reference_cells`` that ``other_entries``
    differ from.
    """
    texts = {entry.location.name: entry.cell.text for entry in other_entries if entry.cell}
    return {
        cell.entry.location.name: cell.classification.recovered
        for cell in reference_cells
        if cell.entry.cell and cell.classification.certain and cell.classification.recovered
        if texts.get(cell.entry.location.name) != cell.entry.cell.text
    }


def _flag_new_row_shifts(
    cells: Sequence[ClassifiedCell], reference_entries: Sequence[TableEntry]
) -> list[ClassifiedCell]:
    """Mark as wrong the ``cells`` that are row-shifted here but not in ``reference_entries``."""
    known_shifts = {entry.location.name for entry in reference_entries if entry.is_shifted}

    def flag_cell(cell: ClassifiedCell) -> ClassifiedCell:
        entry, classification = cell.entry, cell.classification
        if not entry.is_shifted or entry.location.name in known_shifts or not entry.heading:
            return cell
        reason = f"its line has the key {entry.heading.text}, not {entry.location.row[-1].label}"
        wrong = replace(
            classification,
            verdict=Verdict.WRONG,
            reason=reason,
            cause="scan",
            recovered=None,
            judgement=None,
        )
        return replace(cell, classification=wrong)

    return list(map(flag_cell, cells))
