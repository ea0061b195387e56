"""The methods section: how each claim was checked, what was skipped, and library versions."""

import platform
from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace
from importlib.metadata import version

from ungarble.findings import Finding, Run, Verdict
from ungarble.render import messages
from ungarble.report import blocks
from ungarble.report.blocks import (
    Block,
    Heading,
    Inline,
    KeepTogether,
    SourceText,
    Table,
    Text,
    TextRun,
)
from ungarble.report.errata import build_finding_blocks

MAX_LISTED_QUANTITIES = 30

_LIBRARIES = {
    "ungarble": "ungarble",
    "sympy": "SymPy",
    "mpmath": "mpmath",
    "python-flint": "python-flint",
    "numpy": "NumPy",
    "scipy": "SciPy",
}


def build_methods_section(run: Run, names: Mapping[str, str]) -> Iterator[Block]:
    """Yield the methods section of ``run``. ``names`` maps each quantity key to its LaTeX."""
    holding = [f for f in run.findings if f.verdict is Verdict.HOLDS and f.cell is None]
    parts = {
        "Derived quantities": _build_quantity_table(
            [f for f in holding if f.kind == "quantity"], names
        ),
        "Printed formulas that hold": _build_formula_table(
            [f for f in holding if f.kind == "formula"]
        ),
        "Numbers in the text that hold": _build_number_table(
            [f for f in holding if f.kind == "figure"]
        ),
        "What was not checked": _build_unchecked_blocks(run),
        "Versions and seeds": _build_version_blocks(),
    }
    for number, (title, part) in enumerate(parts.items()):
        if body := list(part):
            yield Heading(2, [TextRun(title)], [f"evidence-{number}"])
            yield from body


def _build_quantity_table(findings: Sequence[Finding], names: Mapping[str, str]) -> Iterator[Block]:
    """Yield a table with one row per oracle: the minimum points and digits of its quantities."""
    groups: dict[tuple[str | None, ...], list[Finding]] = defaultdict(list)
    sizes = Counter((finding.method, finding.claim) for finding in findings)
    for finding in findings:
        has_own_row = sizes[finding.method, finding.claim] > 1 or not finding.quantity
        groups[finding.method, finding.claim if has_own_row else None].append(finding)
    rows = [
        [
            blocks.join_texts(_format_subject(finding, names) for finding in group)
            if len(group) <= MAX_LISTED_QUANTITIES
            else [TextRun(f"{len(group)} quantities")],
            blocks.parse_prose("; ".join(filter(None, [group[0].method, group[0].reason]))),
            *_format_check_statistics(group),
        ]
        for group in groups.values()
    ]
    if rows:
        yield from blocks.parse_paragraphs(
            "Each row is one check. Where it covers several quantities, it gives the fewest "
            "points, and the fewest digits that agreed, of any of them."
        )
        yield _build_check_table(["Quantities", "Confirmed by"], rows, [19, 14.5])


def _format_subject(finding: Finding, names: Mapping[str, str]) -> Text:
    name = names.get(finding.quantity or "")
    return [blocks.typeset_math(name, 14)] if name else blocks.parse_prose(finding.id)


def _build_formula_table(findings: Sequence[Finding]) -> Iterator[Block]:
    rows = []
    for finding in findings:
        text: list[Inline] = [blocks.typeset_math(finding.read_as or "", 23, display=True)]
        if finding.domain and not finding.paper:
            domain_prefix = ", on the guessed domain " if finding.domain_guessed else ", for "
            text += [TextRun(domain_prefix), blocks.typeset_math(finding.domain)]
        remarks = [
            finding.reason,
            finding.reading,
            finding.transcribed and "transcribed",
            finding.proved and "proved",
            messages.get_erratum_status(finding),
        ]
        if remark_text := ", ".join(remark for remark in remarks if remark):
            remark = blocks.parse_prose(f"({remark_text})")
            faint = (
                replace(part, colour="faint") if isinstance(part, TextRun) else part
                for part in remark
            )
            text += [TextRun(" "), *faint]
        rows.append([blocks.parse_prose(finding.id), text, *_format_check_statistics([finding])])
    if rows:
        yield from blocks.parse_paragraphs(
            "Points counts the comparisons made, and Digits the fewest that agreed. A formula "
            "marked proved was also shown algebraically to equal what it should."
        )
        yield _build_check_table(["Claim", "Read as"], rows, [9.5, 24])


def _build_number_table(findings: Sequence[Finding]) -> Iterator[Block]:
    rows: list[list[Text]] = [
        [
            blocks.parse_prose(f.id),
            [SourceText(f.printed or "")],
            blocks.format_number(f.value or ""),
        ]
        for f in findings
    ]
    if rows:
        header = [[TextRun(heading)] for heading in ("Number", "Printed", "True value")]
        yield Table(header, rows, [24, 8, 8], "lrr")


def _format_check_statistics(findings: Sequence[Finding]) -> list[Text]:
    points = min((f.points for f in findings if f.points), default="")
    digits = min((f.digits for f in findings if f.digits), default="")
    seeds = {finding.seed for finding in findings if finding.seed is not None}
    seed = "several" if len(seeds) > 1 else min(seeds, default="")
    return [[TextRun(str(value))] for value in (points, digits, seed)]


def _build_check_table(
    header: list[str], rows: Sequence[Sequence[Text]], widths: list[float]
) -> Table:
    headings = [[TextRun(heading)] for heading in (*header, "Points", "Digits", "Seed")]
    return Table(headings, rows, [*widths, 3, 3, 5.4], "llrrr", frozenset(range(len(rows))))


def _build_unchecked_blocks(run: Run) -> Iterator[Block]:
    skipped: dict[str, list[str]] = defaultdict(list)
    for finding in run.findings:
        if finding.verdict is Verdict.SKIPPED:
            skipped[finding.reason or "nothing to check"].append(finding.id)
    yield from blocks.parse_paragraphs(
        "Only the formulas, tables and numbers that this report lists were checked, and only as "
        "the text has them: its prose, and the pages behind a scan, were not. Agreement at "
        "points is strong evidence, but no proof."
    )
    rows = [
        [
            blocks.join_texts(map(blocks.parse_prose, ids[start : start + 12]), "; "),
            blocks.parse_prose(reason),
        ]
        for reason, ids in skipped.items()
        for start in range(0, len(ids), 12)  # a row cannot break between pages
    ]
    if rows:
        header = [[TextRun("Skipped")], [TextRun("Why there is nothing to check")]]
        yield Table(header, rows, [22, 25], "ll", frozenset(range(len(rows))))
    for finding in run.findings:
        if finding.verdict is Verdict.UNDECIDED and finding.cell is None:
            yield KeepTogether(list(build_finding_blocks(finding)))


def _build_version_blocks() -> Iterator[Block]:
    libraries = ", ".join(f"{title} {version(name)}" for name, title in _LIBRARIES.items())
    python = ".".join(platform.python_version_tuple()[:2])
    yield from blocks.parse_paragraphs(
        f"Made with {libraries} and Python {python}. Each claim's seed comes from its name, so a "
        "second run tries the same points."
    )
