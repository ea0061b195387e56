"""Steer the recognition of scans: read again what fails, and trust only readings that agree."""

import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from difflib import SequenceMatcher

from ungarble.checker.context.tracker import LocatedFormula
from ungarble.documents import Document
from ungarble.documents.conversion import UNRECOGNIZED_LAYOUT, Conversion
from ungarble.documents.loader import scan_conversion
from ungarble.documents.scanned_formula import MAX_READING_COUNT, ScannedFormula
from ungarble.findings import Finding, Span, Verdict
from ungarble.reader.lexer import Token, tokenize_formula
from ungarble.reader.tree import ParseError
lazy from ungarble.documents.ocr.recognizer import add_readings

UNCONFIRMED_RULE = "unconfirmed-reading"
_LEADING_OPERATOR = re.compile(r"(?:\\begin\{aligned\}|&|\\q?quad|\s)*(?:[-+]|\\times|\\cdot\b)")
_RELATION = re.compile(r"[=<>]|\\(?:[lg]eq?|approx|equiv)\b")
_PUNCTUATION = frozenset(".,;&") | {"\\\\"}

type FindingsById = dict[str, tuple[Finding, ...]]
type CheckResult = tuple[Sequence[LocatedFormula], FindingsById]


def refine_readings(document: Document, check: Callable[[Document], CheckResult]) -> Document:
    """Return ``document`` after more careful readings of the scanned formulas that fail ``check``.

    A fault may come from a misread premise or condition, so those are read again too.
    """
    conversion = document.sources[document.name].conversion
    scans = [origin.scan for origin in conversion.origins if origin.scan] if conversion else []
    if not conversion or not scans or any(len(scan.readings) > 1 for scan in scans):
        return document
    formulas, findings = check(document)
    for _ in range(1, MAX_READING_COUNT):
        indices = _select_for_reading(conversion, formulas, findings)
        if not indices:
            break
        conversion = add_readings(conversion, indices)
        scans_by_index = {i: scan for i in indices if (scan := conversion.origins[i].scan)}
        conversion = conversion.replace_scans(
            {index: _select_reading(scan) for index, scan in scans_by_index.items()}
        )
        previous_text, document = document.text, scan_conversion(conversion, document.name)
        if document.text != previous_text:
            formulas, findings = check(document)
    return document


def _select_for_reading(
    conversion: Conversion, formulas: Sequence[LocatedFormula], findings: FindingsById
) -> set[int]:
    """Return the indices of the origins that need another reading."""
    selected = []
    for located in formulas:
        scan = conversion.find_scan(located.formula.span)
        verdicts = {finding.verdict for finding in findings[located.id]}
        if Verdict.WRONG in verdicts:
            selected += [located, *_find_dependencies(located, formulas, findings[located.id])]
        elif scan and _needs_reading(scan, verdicts):
            selected.append(located)
    starts = {
        origin.span.start
        for located in selected
        for origin in conversion.find_origins(located.formula.span)
    }
    return {
        index
        for index, origin in enumerate(conversion.origins)
        if origin.scan and origin.span.start in starts
    }


def _needs_reading(scan: ScannedFormula, verdicts: set[Verdict]) -> bool:
    """Return whether another reading could change ``verdicts``, none of which is wrong."""
    if verdicts <= {Verdict.HOLDS, Verdict.SKIPPED}:
        # Where the model cannot see, it tends to write what is true.
        return len(scan.readings) == 1 and bool(scan.selected_reading.uncertain_offsets)
    return len({reading.latex for reading in scan.readings}) == len(scan.readings)


def _select_reading(scan: ScannedFormula) -> ScannedFormula:
    """Select the newest reading, unless it has lost a relation: a truncated chain may hold."""
    counts = [len(_RELATION.findall(reading.latex)) for reading in scan.readings]
    if counts[-1] < counts[scan.selected_index]:
        return scan
    return replace(scan, selected_index=len(scan.readings) - 1)


def _find_dependencies(
    located: LocatedFormula, formulas: Sequence[LocatedFormula], findings: Iterable[Finding]
) -> list[LocatedFormula]:
    """Return the scanned formulas that ``findings``, those of ``located``, may rest on."""
    premises = {premise.partition("+")[0] for finding in findings for premise in finding.premises}
    formula, context = located.formula, located.context
    conditions = (*context.sentence_constraints, *context.section_constraints)
    names = {token.text for token in _tokenize_latex(formula.text)}
    defined_names = [name for name in context.definitions if name.partition("_")[0] in names]
    position = formulas.index(located)
    is_continuation = bool(_RELATION.match(formula.text.lstrip()))

    def is_dependency(index: int, other: LocatedFormula) -> bool:
        text = other.formula.text.strip()
        return (
            other.id.partition("+")[0] in premises
            or any(condition.strip() in text for condition in conditions)
            or (index < position and text.startswith(tuple(defined_names)))
            or (index == position - 1 and is_continuation)
            or (not other.formula.display and f"${text}$" in formula.before + formula.after)
        )

    return [
        other
        for index, other in enumerate(formulas)
        if other.formula.scan and index != position and is_dependency(index, other)
    ]


def qualify_findings(formulas: Sequence[LocatedFormula], findings: FindingsById) -> FindingsById:
    """Return ``findings`` with each fault undecided that a misreading could explain."""
    if not any(located.formula.scan for located in formulas):
        return findings

    def qualify_finding(index: int, finding: Finding) -> Finding:
        cause = finding.is_fault and _find_misreading_risk(finding, index, formulas)
        if not cause:
            return finding
        outcome = "fails" if finding.verdict is Verdict.WRONG else "cannot be parsed"
        reason = f"as recognized it {outcome}, but {cause}: compare it with the image"
        return replace(
            finding,
            verdict=Verdict.UNDECIDED,
            reason=reason,
            rule=UNCONFIRMED_RULE,
            witness=None,
            repairs=(),
        )

    return {
        located.id: tuple(qualify_finding(index, finding) for finding in findings[located.id])
        for index, located in enumerate(formulas)
    }


def _find_misreading_risk(
    finding: Finding, index: int, formulas: Sequence[LocatedFormula]
) -> str | None:
    """Return why ``finding``, that of ``formulas[index]``, may be a fault of recognition."""
    located = formulas[index]
    formula, scan = located.formula, located.formula.scan
    if finding.verdict is Verdict.UNREADABLE:
        return "the model may have misread it" if scan else None
    if scan:
        offset = formula.text.find(scan.selected_reading.latex)
        start, end = finding.fault or (0, len(formula.text))
        if cause := find_disagreement(scan, Span(start - offset, end - offset)):
            return cause
        if not formula.display:
            return "its extent in the line is uncertain"
        if UNRECOGNIZED_LAYOUT in formula.before + formula.after:
            return "a formula in its sentence was not recognized"
        if any(
            _LEADING_OPERATOR.match(other.formula.text) and not _RELATION.search(other.formula.text)
            for other in formulas[index + 1 : index + 2]
        ):
            return "it may continue in the next display"
    for other in _find_dependencies(located, formulas, [finding]):
        if (scan := other.formula.scan) and find_disagreement(scan):
            return f"it rests on {other.id}, whose reading is uncertain"
    return None


def find_disagreement(scan: ScannedFormula, span: Span | None = None) -> str | None:
    """Return why ``span`` of the selected reading (by default all of it) is unconfirmed, if so."""
    if len(scan.readings) < MAX_READING_COUNT:
        return "too few readings confirm it"
    tokens = _tokenize_latex(scan.selected_reading.latex)
    start, end = span or (0, len(scan.selected_reading.latex))
    inside = [i for i, token in enumerate(tokens) if token.start < end and token.end > start]
    if not inside:
        return "its failing part was not located"
    texts = [token.text for token in tokens]
    for reading in scan.readings:
        other_texts = [token.text for token in _tokenize_latex(reading.latex)]
        opcodes = SequenceMatcher(None, texts, other_texts, autojunk=False).get_opcodes()
        if any(
            tag != "equal" and first <= inside[-1] + 1 and last >= inside[0]
            for tag, first, last, _, _ in opcodes
        ):
            return "its readings disagree"
    uncertain_offsets = scan.selected_reading.uncertain_offsets
    if any(tokens[i].start in uncertain_offsets and tokens[i].text not in "{}" for i in inside):
        return "the model is uncertain of a symbol"
    return None


def _tokenize_latex(latex: str) -> list[Token]:
    """Return the tokens of ``latex`` that affect its value, or none if it is malformed."""
    try:
        tokens = tokenize_formula(latex, {})
    except ParseError:
        return []
    while tokens and tokens[-1].text in _PUNCTUATION:
        tokens.pop()
    redundant_braces = {
        index + offset
        for index in range(len(tokens) - 2)
        if (tokens[index].text, tokens[index + 2].text) == ("{", "}")
        for offset in (0, 2)
    }
    return [t for i, t in enumerate(tokens) if i not in redundant_braces and t.text != "&"]
