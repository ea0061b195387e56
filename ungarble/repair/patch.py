"""Conversion of repairs to file patches, for display as a diff or for writing."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from difflib import unified_diff
from pathlib import Path

from ungarble.documents import is_edit_applicable, map_edit_to_file
from ungarble.errors import InputError
from ungarble.files import write_atomically
from ungarble.findings import Edit, Finding, Repair
from ungarble.repair.text_edits import apply_edits


@dataclass(frozen=True)
class Patch:
    """A file's text before and after repair, and the findings that the change resolves."""

    file: str
    before: str
    after: str
    repaired_findings: tuple[Finding, ...]

    def format_diff(self) -> str:
        """Return the change as a unified diff for ``patch -p0``."""
        before, after = (re.findall(r"[^\n]*\n|[^\n]+", text) for text in (self.before, self.after))
        return "".join(
            line if line.endswith("\n") else f"{line}\n\\ No newline at end of file\n"
            for line in unified_diff(before, after, self.file, self.file)
        )

    def write_file(self) -> None:
        """Replace the file atomically; raise InputError if its content differs from ``before``."""
        path = Path(self.file)
        if path.read_bytes() != self.before.encode():
            raise InputError(f"{self.file} has changed since it was checked, so it was not fixed")
        write_atomically(path, self.after.encode())


def select_applicable_repair(finding: Finding, *, include_author_errors: bool) -> Repair | None:
    """Return the repair that ``--fix`` applies for ``finding``, or None.

    The repair must be safe and must apply to the file's text, not to a transcription. Errors that
    may originate with the authors are repaired only if ``include_author_errors`` is true.
    """
    if finding.transcribed or finding.span is None:
        return None
    for repair in finding.repairs:
        if repair.safe and (
            include_author_errors or (repair.cause or finding.cause) in ("scan", None)
        ):
            return repair
    return None


def build_patches(
    findings: Iterable[Finding], texts: Mapping[str, str], *, include_author_errors: bool = True
) -> list[Patch]:
    """Return a patch for each changed file of ``texts``. Of conflicting repairs, use the first."""
    edits_by_file: dict[str, dict[Edit, Finding]] = {file: {} for file in texts}
    for finding in findings:
        repair = select_applicable_repair(finding, include_author_errors=include_author_errors)
        if (
            repair is None
            or finding.file is None
            or finding.file not in texts
            or finding.span is None
        ):
            continue
        text, accepted_edits = texts[finding.file], edits_by_file[finding.file]
        if finding.printed is not None and not all(
            is_edit_applicable(finding.file, text, finding.span, finding.printed, edit)
            for edit in repair.edits
        ):
            continue
        edits = [map_edit_to_file(finding.file, text, finding.span, edit) for edit in repair.edits]
        edits = [edit for edit in edits if edit not in accepted_edits]
        if not any(_have_overlap(new, old) for new in edits for old in accepted_edits):
            accepted_edits.update(dict.fromkeys(edits, finding))
    return [
        Patch(
            file,
            texts[file],
            apply_edits(texts[file], edits),
            _deduplicate_findings(edits.values()),
        )
        for file, edits in edits_by_file.items()
        if edits
    ]


def _have_overlap(first: Edit, second: Edit) -> bool:
    return first.span == second.span or (
        first.span.start < second.span.end and second.span.start < first.span.end
    )


def _deduplicate_findings(findings: Iterable[Finding]) -> tuple[Finding, ...]:
    return tuple({id(finding): finding for finding in findings}.values())
