"""Recorded cell errata, each bound to the text that it was recorded for."""

import csv
import io
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple, get_args

from ungarble.errors import InputError
from ungarble.files import write_atomically
from ungarble.findings import Cause, Finding, Verdict
from ungarble.tables.ocr_errors import ROW_SHIFT
lazy from ungarble.derivation.claims.table.claim import TableClaim
lazy from ungarble.derivation.verify import VerificationSession

if TYPE_CHECKING:
    from ungarble.derivation.loader import Source


class ErratumRecord(NamedTuple):
    """A faulty cell and its classification: one row of an errata file."""

    cell: str
    printed: str
    recovered: str
    judgement: str

    @classmethod
    def from_finding(cls, finding: Finding) -> ErratumRecord:
        assert finding.cell is not None
        name = finding.id.removeprefix(finding.cell.table).strip()[1:-1]
        printed, recovered = finding.printed or "", finding.cell.recovered or ""
        return cls(name, " ".join(printed.split()), recovered, finding.cell.judgement or "")


def check_causes(errata: Mapping[str, str]) -> None:
    """Raise InputError if a value of ``errata`` is not a valid ``Cause``."""
    for text, cause in errata.items():
        if cause not in get_args(Cause):
            causes = ", ".join(map(repr, get_args(Cause)))
            raise InputError(f"the erratum {text!r} needs one of {causes}, not {cause!r}")


def build_records(
    errata: Mapping[str, Cause], reference_findings: Sequence[Finding]
) -> dict[ErratumRecord, Cause | None]:
    """Build the records for ``errata``, whose keys are cell texts or finding ids."""
    records: dict[ErratumRecord, Cause | None] = {}
    for name, cause in errata.items():
        matches = [
            f
            for f in reference_findings
            if name in (f.id, f.printed, (f.printed or "").strip("$* "))
        ]
        records |= {
            ErratumRecord.from_finding(f): cause
            for f in [f for f in matches if f.is_fault] or matches
        }
    return records


def read_records(path: Path) -> dict[ErratumRecord, Cause | None]:
    """Read the records from the tab-separated errata file at ``path``."""
    try:
        with path.open(encoding="utf-8-sig", newline="") as file:
            rows = [row for row in csv.reader(file, delimiter="\t") if row]
    except FileNotFoundError:
        raise InputError(
            f"{path} does not exist: ungarble.tables.record_errata writes it"
        ) from None
    if rows[:1] != [list(ErratumRecord._fields)] or any(len(row) > len(rows[0]) for row in rows):
        raise InputError(
            f"{path} must have the tab-separated columns {', '.join(ErratumRecord._fields)}"
        )
    return dict.fromkeys(ErratumRecord(*row, *[""] * (len(rows[0]) - len(row))) for row in rows[1:])


def apply_records(
    findings: Iterable[Finding], records: Mapping[ErratumRecord, Cause | None]
) -> list[Finding]:
    """Return ``findings``, setting ``expected`` or ``mended`` on those that match ``records``."""
    by_cell = {record.cell: record for record in records}

    def mark_finding(finding: Finding) -> Finding:
        actual = ErratumRecord.from_finding(finding)
        record = by_cell.get(actual.cell)
        if record is None or finding.verdict is Verdict.UNDECIDED:
            return finding
        if finding.verdict is Verdict.HOLDS:
            if actual.printed != record.printed:
                return replace(finding, mended=True)
            return replace(finding, expected=True, reason="it holds, yet an erratum is recorded")
        # After the OCR errors are corrected, the authors' typo still matches the record.
        restored = set(finding.damage) <= {ROW_SHIFT} and actual.recovered == record.recovered
        if actual.printed != record.printed and not restored:
            return finding
        if actual[2:] != record[2:]:
            recorded_text = (
                f"{record.recovered or 'unreadable'} ({record.judgement or 'not judged'})"
            )
            return replace(finding, reason=f"{finding.reason}; it was recorded as {recorded_text}")
        cause = records[record]
        if cause is None:
            return replace(finding, expected=True)
        repairs = tuple(
            replace(repair, cause=cause) if repair.cause == "cannot tell" else repair
            for repair in finding.repairs
        )
        return replace(finding, expected=True, cause=cause, repairs=repairs)

    return list(map(mark_finding, findings))


def record_errata(paper: Source) -> list[Path]:
    """Write each table's current faults to the file named by its ``errata=``; return the paths.

    Review the files before committing them: the listed cells no longer fail ``verify``.
    """
    session, written_paths = VerificationSession(paper), []
    for claim in session.claims.values():
        if isinstance(claim, TableClaim) and isinstance(claim.errata, Path):
            text = io.StringIO()
            writer = csv.writer(text, delimiter="\t", lineterminator="\n")
            faults = (
                finding
                for finding in claim.compute_reference_findings(session.locator)
                if finding.is_fault
            )
            writer.writerows([ErratumRecord._fields, *map(ErratumRecord.from_finding, faults)])
            write_atomically(claim.errata, text.getvalue().encode())
            written_paths.append(claim.errata)
    return written_paths
