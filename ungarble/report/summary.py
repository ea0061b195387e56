"""A report's first page: verdict counts, principal errata and conclusions."""

import re
from collections.abc import Collection, Iterator

from ungarble.findings import Cause, Finding, Kind, Run, Verdict
from ungarble.render import cells, messages
from ungarble.render.typeset import layout
from ungarble.render.typeset.box_parser import LayoutNode, parse_layout
from ungarble.report import blocks, tables
from ungarble.report.blocks import (
    Block,
    Colour,
    Heading,
    LabelledText,
    Paragraph,
    Table,
    Text,
    TextRun,
)
from ungarble.report.errata import is_erratum, make_anchor

# Used when a derivation declares no headline claims.
DEFAULT_HEADLINE_COUNT = 6
# The widest correction that the first page repeats, in ems.
MAX_CORRECTION_WIDTH = 32
MAX_CONCLUSIONS = 16
MAX_TABLES = 6

_KINDS: dict[Kind, str] = {
    "formula": "Printed formulas",
    "cell": "Table cells",
    "figure": "Numbers in the text",
    "quantity": "Checks of the derivation",
}
_CAUSES: dict[Cause, str] = {"original": "original", "cannot tell": "either", "scan": "scan"}
_COLOURS: dict[bool | None, Colour] = {True: "right", False: "wrong", None: "doubt"}


def build_count_table(run: Run) -> Iterator[Block]:
    """Yield a table of the verdict and cause counts of ``run``, by kind of finding."""
    kinds = {
        title: kind_findings
        for kind, title in _KINDS.items()
        if (kind_findings := tuple(finding for finding in run.findings if finding.kind == kind))
    }
    if len(kinds) != 1:
        kinds["All"] = run.findings
    causes = _CAUSES if any(f.is_fault and f.cause for f in run.findings) else {}
    rows = [
        [
            title,
            *Run(findings=kind_findings).counts.values(),
            *(sum(f.is_fault and f.cause == cause for f in kind_findings) for cause in causes),
        ]
        for title, kind_findings in kinds.items()
    ]
    spans = [([], 1), ([TextRun("The text as it stands")], 5), ([TextRun("Likely cause")], 3)]
    yield Table(
        header=[[], *([TextRun(heading)] for heading in (*Verdict, *causes.values()))],
        rows=[[[TextRun(str(item))] for item in row] for row in rows],
        widths=[11, 2.6, 2.9, 4.7, 5.1, 3.6, *[3.5, 2.6, 2.7][: len(causes)]],
        alignment="l" + "r" * (len(Verdict) + len(causes)),
        column_groups=spans if causes else (),
        unbreakable=True,
    )
    guessed_count = sum(f.domain_guessed for f in run.findings if f.verdict is Verdict.HOLDS)
    failure_count = len(run.failures) if messages.format_run_outcome(run) else 0
    remarks = [
        guessed_count and f"Holding only on a guessed domain: {guessed_count}.",
        failure_count and f"Failures that the derivation does not expect: {failure_count}.",
        run.uncovered and f"Displays that no claim covers: {len(run.uncovered)}.",
    ]
    yield from blocks.parse_paragraphs(" ".join(part for part in remarks if part))


def build_headline_blocks(run: Run, claims: Collection[str]) -> Iterator[Block]:
    """Yield the derivation's own failures, then the errata of ``claims`` or else the first few."""
    faults = [finding for finding in run.findings if is_erratum(finding)]
    failed_quantities = [finding for finding in faults if finding.kind == "quantity"]
    printed = [finding for finding in faults if finding.kind != "quantity"]
    printed.sort(key=lambda f: (not f.fails, [*_CAUSES, None].index(f.cause)))
    named = [finding for finding in printed if finding.claim in claims]
    selected = failed_quantities[:DEFAULT_HEADLINE_COUNT] + (
        named if claims else printed[:DEFAULT_HEADLINE_COUNT]
    )
    # Full explanations fit on the page only if there are few errata and conclusions.
    full_explanations = 2 * len(selected) + len(run.conclusions) <= 20
    entries_by_table = cells.group_by_table(run.findings)
    misprinted = [
        label
        for label, entries in entries_by_table.items()
        if any(cell.judgement in ("variant", "unexplained") for _, cell in entries)
    ]
    labels = [label for label in entries_by_table if label in claims] or misprinted[:MAX_TABLES]
    items = [
        (label, blocks.parse_prose(tables.summarise_table(entries_by_table[label])))
        for label in labels
    ]
    table_insert_index = sum(finding.cause == "original" or finding.fails for finding in selected)
    summaries = [
        (finding.id, _summarise_finding(finding, full_explanations)) for finding in selected
    ]
    if items or summaries:
        yield Heading(2, [TextRun("The errata that matter most")])
    for name, text in (*summaries[:table_insert_index], *items, *summaries[table_insert_index:]):
        yield Paragraph([TextRun(name, bold=True, link=make_anchor(name)), TextRun(". "), *text])


def _summarise_finding(finding: Finding, full_explanation: bool) -> Text:
    """Return the correction of ``finding``, if it is short, and its explanation."""
    edit_rules = messages.format_edit_rules(finding.repairs[0]) if finding.repairs else None
    explanation = blocks.format_sentence(
        finding.why or edit_rules or finding.reason or finding.verdict
    )
    text = blocks.parse_prose(
        explanation if full_explanation else re.split(r"(?<=\.)\s+(?=[A-Z(])", explanation)[0]
    )
    if finding.cause:
        text.append(
            TextRun(f" {blocks.format_sentence(messages.CAUSE_LABELS[finding.cause])}", "faint")
        )
    repaired = finding.repairs[0].latex if finding.repairs and finding.repairs[0].safe else None
    correction = (
        parse_layout(repaired or finding.derived or "") if finding.kind == "formula" else None
    )
    if (
        correction
        and layout.estimate_width(correction) < MAX_CORRECTION_WIDTH
        and layout.estimate_height(correction) <= 2
        and not _has_matrix(correction)
    ):
        last = correction.children[-1]
        separator = " " if last.text in (".", ",") else ". "
        return [
            TextRun("It should read "),
            blocks.MathInline([[correction]]),
            TextRun(separator),
            *text,
        ]
    return text


def _has_matrix(formula: LayoutNode) -> bool:
    return any(node.kind == "array" for node in formula.iter_nodes())


def build_conclusion_blocks(run: Run, *, with_evidence: bool) -> Iterator[Block]:
    """Yield the status and statement of each conclusion of ``run``."""
    displayed = run.conclusions if with_evidence else run.conclusions[:MAX_CONCLUSIONS]
    for conclusion in displayed:
        status = messages.CONCLUSION_LABELS[conclusion.stands].capitalize()
        statement = blocks.parse_prose(blocks.format_sentence(conclusion.statement))
        if with_evidence and conclusion.evidence:
            evidence = blocks.parse_prose(blocks.format_sentence(conclusion.evidence))
            statement += [TextRun(" Evidence: ", "faint"), *evidence]
        yield LabelledText(TextRun(status, _COLOURS[conclusion.stands], bold=True), statement)
    if omitted := run.conclusions[len(displayed) :]:
        confirmed_count = sum(conclusion.stands is True for conclusion in omitted)
        yield from blocks.parse_paragraphs(f"Of the other {len(omitted)}, {confirmed_count} stand.")
