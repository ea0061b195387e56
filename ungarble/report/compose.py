"""Assembly of a report from its sections."""

import json
import re
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from hashlib import sha256

from ungarble.findings import Run
from ungarble.render.messages import OptionLabels
from ungarble.report import blocks, summary
from ungarble.report.blocks import Block, Heading, Report, TableOfContents, Text, TextRun
from ungarble.report.errata import build_errata_section
from ungarble.report.methods_section import build_methods_section
from ungarble.report.tables import build_tables_section

_INTRODUCTIONS = {
    "The derivation": "Every formula in this part is the derived one, typeset from what was "
    "checked. A number in the margin is that of the paper’s equation for the same quantity, which "
    "may differ from it: see the errata.",
    "Errata": "Red marks what the print has, and green what it should have. Where no small change "
    "repairs a formula, the derived one is given whole. A witness is a point at which the two can "
    "be compared by hand.",
    "Tables": "Each table is given as it should be. Where a cell differs, what was printed stands "
    "before it in brackets. A printed number is right if the true value rounds to it, and a "
    "simulated one if it lies within its sampling error of the true value.",
}


@dataclass(frozen=True, kw_only=True)
class ReportContext:
    """The report content supplied by a derivation. It is empty for a checked document."""

    citation: str = ""
    summary: str = ""
    steps: Iterable[Block] = ()
    headlines: Collection[str] = ()  # ids of the claims listed on the first page
    names: Mapping[str, str] = field(default_factory=dict)  # quantity key -> LaTeX name
    settings: Mapping[str, Text] = field(default_factory=dict)  # table label -> fixed values
    reported: OptionLabels = field(default_factory=dict)


def compose_report(name: str, run: Run, context: ReportContext) -> Report:
    """Build the report for ``run``, omitting empty sections."""
    body: list[Block] = [*blocks.parse_paragraphs(context.summary), *summary.build_count_table(run)]
    body += summary.build_headline_blocks(run, context.headlines)
    if run.conclusions:
        body.append(Heading(2, [TextRun("Do the paper’s conclusions stand?")]))
        body += summary.build_conclusion_blocks(run, with_evidence=False)
    if context.steps:
        body.append(TableOfContents())
    parts = {
        "The derivation": context.steps,
        "Errata": build_errata_section(run.findings, context.reported),
        "Tables": build_tables_section(run.findings, context.settings),
        "The paper’s conclusions": summary.build_conclusion_blocks(run, with_evidence=True),
        "Evidence": build_methods_section(run, context.names),
    }
    for number, (title, part) in enumerate(parts.items()):
        if content := list(part):
            body.append(Heading(1, [TextRun(title)], [f"part-{number}"]))
            body += [*blocks.parse_paragraphs(_INTRODUCTIONS.get(title, "")), *content]
    # The name appears in the LaTeX source, as part of the figure paths.
    stem = re.sub(r"[^A-Za-z0-9_]+", "-", name).strip("-") or "report"
    return Report(stem, run.title or name, context.citation, compute_run_fingerprint(run), body)


def compute_run_fingerprint(run: Run) -> str:
    """Return a digest of the findings, conclusions and uncovered displays of ``run``.

    It excludes what a dependency upgrade may change: points, digits, simulated values and term
    order.
    """
    finding_fields = [
        [f.id, f.verdict, f.printed, f.cause, f.expected, f.damage]
        + ([f.cell.recovered, f.cell.judgement, f.cell.variant] if f.cell else [f.why])
        for f in run.findings
    ]
    conclusion_fields = [
        [conclusion.statement, conclusion.stands] for conclusion in run.conclusions
    ]
    uncovered = [display.printed for display in run.uncovered]
    return sha256(json.dumps([finding_fields, conclusion_fields, uncovered]).encode()).hexdigest()[
        :16
    ]
