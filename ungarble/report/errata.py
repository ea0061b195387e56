"""The errata section: each finding's printed and corrected form, witness and likely cause."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from fractions import Fraction
from itertools import groupby
from pathlib import PurePath
from zlib import crc32

from ungarble.findings import Finding, Span, Verdict
from ungarble.render import messages
from ungarble.render.typeset.box_parser import parse_layout
from ungarble.render.typeset.diff import has_extra_symbols, mark_difference
from ungarble.report import blocks
from ungarble.report.blocks import (
    Block,
    Colour,
    Heading,
    KeepTogether,
    LabelledText,
    MathInline,
    SideBySide,
    SourceText,
    Table,
    Text,
    TextRun,
)

CONTENT_WIDTH = blocks.PAGE_WIDTH - blocks.LABEL_WIDTH
COLUMN_WIDTH = blocks.PAGE_WIDTH / 2 - blocks.LABEL_WIDTH - 0.5

VERDICT_COLOURS: dict[Verdict, Colour] = {
    Verdict.HOLDS: "right",
    Verdict.WRONG: "wrong",
    Verdict.UNDECIDED: "doubt",
    Verdict.UNREADABLE: "wrong",
    Verdict.SKIPPED: "faint",
}
MAX_NUMBERS_PER_TABLE = 20  # rows
_NUMBER = re.compile(r"-?\d{1,50}(?:/[1-9]\d{0,50}|(?:\.\d{1,50})?(?:e[-+]?\d\d?)?)")
_CAUSE_HEADINGS = {
    "original": "Probably in the original",
    "cannot tell": "In the original or the scan",
    "scan": "Probably made by the scan",
    None: "With no cause recorded",
}


def build_errata_section(
    findings: Sequence[Finding], option_labels: messages.OptionLabels
) -> Iterator[Block]:
    """Yield the errata outside tables, grouped by cause (original first) and in source order."""
    faults = sorted(filter(is_erratum, findings), key=lambda f: (f.file or "", f.line or 0))
    for number, (cause, title) in enumerate(_CAUSE_HEADINGS.items()):
        group = [finding for finding in faults if finding.cause == cause]
        if group and any(finding.cause for finding in faults):
            yield Heading(2, [TextRun(f"{title} ({len(group)})")], [f"errata-{number}"])
        deduplicated = dict(
            zip(map(id, group), messages.deduplicate_explanations(group), strict=True)
        )
        for explanation, members in groupby(
            group, key=lambda f: f.kind == "figure" and f.value and f.why
        ):
            batch = list(members)
            if explanation and len(batch) > 2:
                for start in range(0, len(batch), MAX_NUMBERS_PER_TABLE):
                    yield KeepTogether(
                        list(_build_number_table(batch[start : start + MAX_NUMBERS_PER_TABLE]))
                    )
            else:
                yield from (
                    KeepTogether(list(build_finding_blocks(deduplicated[id(f)], option_labels)))
                    for f in batch
                )


def _build_number_table(findings: Sequence[Finding]) -> Iterator[Block]:
    """Yield one table for ``findings``, which are quoted numbers with the same explanation."""
    title = [TextRun(f"{len(findings)} numbers in the text")]
    yield Heading(
        3,
        title,
        anchors=[make_anchor(f.id) for f in findings],
        annotation=_format_status(findings[0]),
    )
    yield LabelledText(TextRun("Cause"), _format_cause(findings[0]))
    rows: list[list[Text]] = [
        [
            blocks.parse_prose(finding.id),
            [TextRun(str(finding.line or ""))],
            [SourceText(finding.printed or "", [Span(0, len(finding.printed or ""))])],
            blocks.format_number(finding.value or "", "right"),
        ]
        for finding in findings
    ]
    header = [[TextRun(heading)] for heading in ("Number", "Line", "Printed", "True value")]
    yield Table(header, rows, [19, 3, 6, 7], "lrrr", unbreakable=True)


def is_erratum(finding: Finding) -> bool:
    """Return whether ``finding`` is listed in the errata section."""
    return finding.cell is None and (finding.is_fault or finding.fails)


def make_anchor(name: str) -> str:
    """Return the link target for the finding id or table label ``name``."""
    return f"at-{crc32(ascii(name).encode()):08x}"


def build_finding_blocks(
    finding: Finding, option_labels: messages.OptionLabels | None = None
) -> Iterator[Block]:
    """Yield the blocks that present ``finding`` in full."""
    yield Heading(
        3, blocks.parse_prose(finding.id), [make_anchor(finding.id)], _format_status(finding)
    )
    yield from (
        _build_number_comparison(finding) if finding.value else _build_formula_comparison(finding)
    )
    # The reason is redundant given a witness's two values or a known erratum's cause.
    is_known = finding.expected and finding.why and not finding.fails
    witness = finding.witness
    is_redundant = witness.left and witness.kind in ("values", "shape") if witness else is_known
    reason = (
        blocks.parse_prose(blocks.format_sentence(finding.reason))
        if finding.reason and not is_redundant
        else []
    )
    rows = {
        "Reading": finding.reading and blocks.parse_prose(finding.reading),
        "Witness" if finding.witness else "Finding": blocks.join_texts(
            filter(None, [reason, _format_witness(finding, option_labels or {})]), " "
        ),
        "Domain": _format_domain(finding),
        "Evidence": not finding.is_fault and blocks.parse_prose(messages.format_evidence(finding)),
        "Damage": blocks.parse_prose(", ".join(finding.damage).capitalize()),
        "Cause": _format_cause(finding),
    }
    yield from (LabelledText(TextRun(label), text) for label, text in rows.items() if text)


def _format_status(finding: Finding) -> Text:
    file = finding.file and PurePath(finding.file).name
    location = [file and finding.line and file not in finding.id and f"{file}, line {finding.line}"]
    status = (
        None if finding.expected and not finding.fails else messages.get_erratum_status(finding)
    )
    remarks = "".join(f"; {remark}" for remark in (status, *location) if remark)
    return [TextRun(finding.verdict, VERDICT_COLOURS[finding.verdict]), TextRun(remarks, "faint")]


def _build_number_comparison(finding: Finding) -> Iterator[Block]:
    printed = SourceText(
        finding.printed or "", [Span(0, len(finding.printed or "") * finding.is_fault)]
    )
    yield SideBySide(
        [("Printed", [printed]), ("True value", blocks.format_number(finding.value or "", "right"))]
    )


def _build_formula_comparison(finding: Finding) -> Iterator[Block]:
    """Yield the printed formula and its correction, typeset if possible and otherwise verbatim."""
    repairs = messages.select_displayed_repairs(finding.repairs)
    # Non-LaTeX OCR text may parse by accident, and would then be typeset as a formula.
    is_latex = re.search(r"\\|[_^]\{", finding.printed or "") or (
        not re.search("[A-Za-z]{3}", finding.printed or "") and (repairs or finding.witness)
    )
    printed = parse_layout(finding.printed or "") if is_latex and not finding.transcribed else None
    # An incomplete parse is less informative than the printed text.
    parsed = None if "?" in (finding.read_as or "") else parse_layout(finding.read_as or "")
    is_unreadable = finding.verdict is Verdict.UNREADABLE
    if is_unreadable and not finding.transcribed:
        parsed = None
    if finding.printed and not printed:
        marked = SourceText(finding.printed, messages.get_error_spans(finding))
        yield LabelledText(TextRun("As text"), [marked])
    label, original_latex = (
        ("Printed", finding.printed) if printed else ("Read as", parsed and finding.read_as)
    )
    if printed and parsed and not repairs and has_extra_symbols(parsed, printed):
        yield LabelledText(
            TextRun(label), [blocks.typeset_math(original_latex or "", CONTENT_WIDTH, display=True)]
        )
        label, original_latex = "Read as", finding.read_as
    corrections = [
        SourceText(repair.latex, messages.compute_replacement_spans(repair), "right")
        for repair in repairs
    ]
    best, *alternatives = corrections or [SourceText(finding.derived or "")]
    before, after = _typeset_diff(
        original_latex or "", best, mark_changes=finding.is_fault, ignore_brackets=not printed
    )
    # A derived formula without a relation is only the expected value of the printed sides.
    is_value = "=" in (original_latex or "") and not repairs and not messages.is_equation(best.text)
    name = "Should equal" if is_value else "Corrected" if repairs else "Should be"
    sides = [(label, before), (name if finding.printed and finding.is_fault else "Derived", after)]
    if all(_fits_column(side) for _, side in sides):
        yield SideBySide(sides)
    else:
        yield from (LabelledText(TextRun(name), side) for name, side in sides if side)
    for alternative in alternatives:
        yield LabelledText(
            TextRun("or"),
            _typeset_diff(
                original_latex or "", alternative, mark_changes=True, ignore_brackets=not printed
            )[1],
        )
    repaired, derived = parse_layout(best.text), parse_layout(finding.derived or "")
    is_safe = repaired and repairs and repairs[0].safe
    if derived and not is_safe and (not repaired or has_extra_symbols(repaired, derived)):
        yield LabelledText(
            TextRun("Derived"),
            [blocks.typeset_math(finding.derived or "", CONTENT_WIDTH, display=True)],
        )


def _typeset_diff(
    original_latex: str, correction: SourceText, *, mark_changes: bool, ignore_brackets: bool
) -> tuple[Text, Text]:
    """Typeset ``original_latex`` and ``correction`` with differences marked.

    If they are too dissimilar, both are coloured entirely.
    """
    before, after = parse_layout(original_latex), parse_layout(correction.text)
    is_dissimilar = bool(
        mark_changes and before and after and not mark_difference(before, after, ignore_brackets)
    )
    printed, corrected = (
        blocks.fit_formula(before, CONTENT_WIDTH),
        blocks.fit_formula(after, CONTENT_WIDTH, "right"),
    )
    return (
        [replace(printed, fully_coloured=is_dissimilar) if printed else SourceText(original_latex)]
        if original_latex
        else [],
        [replace(corrected, fully_coloured=is_dissimilar) if corrected else correction]
        if correction.text
        else [],
    )


def _fits_column(side: Text) -> bool:
    match side:
        case [MathInline([[_]])]:
            return blocks.estimate_text_width(side) <= COLUMN_WIDTH
    return False


def _format_witness(finding: Finding, option_labels: messages.OptionLabels) -> Text:
    witness = finding.witness
    if not witness:
        return []
    point = {} if witness.kind == "shape" else witness.point
    location = [blocks.format_assignments(point, option_labels)] if point else []
    if witness.entry:
        location.append([TextRun("in row {}, column {}".format(*witness.entry))])
    sides = zip(
        messages.get_side_labels(finding),
        _round_witness_values(witness.left, witness.right),
        strict=True,
    )
    values = blocks.join_texts(
        [
            TextRun(f"{name if location or index else name.capitalize()} "),
            *blocks.format_number(value),
        ]
        for index, (name, value) in enumerate(sides)
        if value and not finding.value
    )
    parts = [
        [TextRun("At " if point else "The entry "), *blocks.join_texts(location)]
        if location
        else [],
        values,
    ]
    return [*blocks.join_texts(filter(None, parts), ": "), TextRun(".")] if any(parts) else []


def _round_witness_values(left: str, right: str) -> tuple[str, str]:
    """Round ``left`` and ``right`` to six significant digits if they differ within four."""
    if max(len(left), len(right)) <= 5 or not all(map(_NUMBER.fullmatch, (left, right))):
        return left, right
    left_value, right_value = float(Fraction(left)), float(Fraction(right))
    return (
        (f"{left_value:.6g}", f"{right_value:.6g}")
        if f"{left_value:.4g}" != f"{right_value:.4g}"
        else (left, right)
    )


def _format_domain(finding: Finding) -> Text:
    # A derivation's report states the domain once, not per finding.
    if not finding.domain or finding.paper:
        return []
    guessed = TextRun(" (guessed: the text states none)" if finding.domain_guessed else "")
    return [blocks.typeset_math(finding.domain), guessed]


def _format_cause(finding: Finding) -> Text:
    edit_rules = [messages.format_edit_rules(repair) for repair in finding.repairs[:1]]
    parts = [
        finding.cause and messages.CAUSE_LABELS[finding.cause],
        finding.why or ", ".join(edit_rules),
    ]
    return blocks.parse_prose(" ".join(blocks.format_sentence(part) for part in parts if part))
