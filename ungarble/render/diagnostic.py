"""Compiler-style diagnostics for one finding or for the findings of one table."""

import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence

from rich.text import Text

from ungarble.findings import Cell, Finding, Repair, Verdict
from ungarble.render import cells, messages
from ungarble.render.excerpt import GUTTER_WIDTH, render_excerpt
from ungarble.render.messages import escape_unprintable, format_count
from ungarble.render.typeset import unicode

VERDICT_STYLES = {
    Verdict.HOLDS: "bold green",
    Verdict.WRONG: "bold red",
    Verdict.UNDECIDED: "bold yellow",
    Verdict.UNREADABLE: "bold magenta",
    Verdict.SKIPPED: "bold",
}
LABEL_WIDTH = 9
# In characters. A longer formula is truncated, or omitted if there is a safe repair.
MAX_FORMULA_LENGTH, MAX_LENGTH_WITH_REPAIR = 320, 80


def render_diagnostic(finding: Finding, *, width: int, verbose: bool) -> Iterator[Text]:
    """Yield the lines of the full diagnostic for ``finding``, wrapped to ``width``."""
    yield _render_headline(finding.verdict, finding.id, finding.reason, finding)
    yield from render_location(finding.file, finding.line, finding.page)
    if finding.printed:
        spans, first_line = messages.get_error_spans(finding), finding.first_line or finding.line
        yield from render_excerpt(finding.printed, spans, first_line=first_line, width=width)
    for label, text in _collect_notes(finding, verbose):
        if text:
            yield from render_note(label, text, width)
    if verbose or not finding.value:  # the headline already gives the correct value
        yield from _render_repairs(finding, width, verbose)


def render_one_line(finding: Finding) -> Text:
    """Render the verdict and evidence of ``finding`` on one line."""
    details = [
        finding.reason,
        messages.format_evidence(finding),
        finding.domain_guessed and f"on the guessed domain {finding.domain}",
        finding.reading and f"reading: {finding.reading}",
    ]
    message = "; ".join(part for part in details if part)
    return _render_headline(finding.verdict, finding.id, message, finding)


def render_table_diagnostic(
    entries: Sequence[cells.CellReport],
    table: Sequence[cells.CellReport],
    *,
    width: int,
    verbose: bool,
) -> Iterator[Text]:
    """Yield the diagnostic for ``entries`` of ``table``: shared faults once, then other cells."""
    first, cell = entries[0]
    count_text = f"{len(entries)} of {format_count(len(table), 'cell')}"
    yield _render_headline(first.verdict, cell.table, count_text, first)
    yield from render_location(first.file, first.line, first.page)
    groups, ungrouped = cells.group_by_fault(entries)
    remaining = [entry for entry in entries if entry not in ungrouped]
    for group in groups:
        yield from render_note(
            "", unicode.render_prose(f"{group.fault}: {cells.describe_extent(group, table)}"), width
        )
        # A new failure is located only by its line number, so a short group is listed in full.
        list_all = first.fails and len(group.entries) < 2 * cells.MIN_GROUP_SIZE
        unlisted = [entry for entry in group.entries if entry in remaining]
        for entry in [] if verbose else unlisted if list_all else unlisted[:1]:
            remaining.remove(entry)
            yield from _render_cell_lines(*entry, "" if list_all else "e.g. ", width)
    common = set() if verbose else {group.fault for group in groups}
    entries_by_faults: dict[str, list[cells.CellReport]] = defaultdict(list)
    for entry in entries if verbose else ungrouped:
        entries_by_faults[
            "; ".join(f for f in cells.list_cell_faults(*entry) if f not in common)
        ].append(entry)
    for faults, members in entries_by_faults.items():
        yield from render_note("", unicode.render_prose(faults), width)
        yield from (line for entry in members for line in _render_cell_lines(*entry, "", width))
    for cause, phrase in messages.CAUSE_LABELS.items():
        explanations = [finding.why or "" for finding, _ in entries if finding.cause == cause]
        is_brief = len(set(explanations)) > 1 and not verbose  # text after ";" is cell-specific
        reasons = Counter(
            explanation.partition(";")[0] if is_brief else explanation
            for explanation in explanations
        )
        for explanation, count in reasons.most_common(None if verbose else 1):
            total = count if verbose else reasons.total()
            detail = (
                f": {f'in {count}, ' * (count < total)}{unicode.render_prose(explanation)}"
                if explanation
                else ""
            )
            yield from render_note(
                "cause", f"{phrase} ({format_count(total, 'cell')}){detail}", width
            )


def render_location(file: str | None, line: int | None, page: int | None = None) -> Iterator[Text]:
    """Yield a ``--> file:line`` line, in the format that editors can link to."""
    if file:
        location = escape_unprintable(file) + (
            f", page {page}" if page else f":{line}" if line else ""
        )
        yield Text.assemble((f"{'':{GUTTER_WIDTH}}--> ", "blue"), location)


def render_note(label: str, text: str, width: int) -> Iterator[Text]:
    """Yield ``text`` under ``label``, word-wrapped to ``width``."""
    heading = f"{label + ':':{LABEL_WIDTH}} " if label else ""
    available_width = max(width - GUTTER_WIDTH - 3 - len(heading), 20)
    protected = escape_unprintable(text).replace(" = ", "\0=\0")  # never break around "="
    rows = textwrap.wrap(protected, available_width, break_long_words=False, break_on_hyphens=False)
    for index, row in enumerate(row.replace("\0", " ") for row in rows):
        if index == 0:
            yield Text.assemble((f"{'':{GUTTER_WIDTH}} = ", "blue"), (heading, "bold"), row)
        else:
            yield Text(" " * (GUTTER_WIDTH + 3 + len(heading)) + row)


def _render_headline(verdict: Verdict, name: str, message: str | None, finding: Finding) -> Text:
    line = Text.assemble(
        (str(verdict), VERDICT_STYLES[verdict]), " ", (escape_unprintable(name), "bold")
    )
    if status := messages.get_erratum_status(finding):
        line.append(f" [{status}]", "bold red" if finding.fails else "cyan")
    return line.append(f": {escape_unprintable(unicode.render_prose(message))}" if message else "")


def _collect_notes(finding: Finding, verbose: bool) -> Iterator[tuple[str, str | None]]:
    read_as = finding.read_as or ""
    # An incomplete parse is less informative than the caret.
    if verbose or not (
        "?" in read_as or _strip_layout(read_as) == _strip_layout(finding.printed or "")
    ):
        transcribed = " (from a transcription)" * finding.transcribed
        yield "read as", read_as and _abbreviate_formula(read_as, verbose) + transcribed
    yield "reading", finding.reading and unicode.render_prose(finding.reading)
    if finding.domain and not (finding.paper and finding.witness):  # derivations declare it
        yield "domain", finding.domain + " (guessed)" * finding.domain_guessed
    if witness := finding.witness:
        point = (f"{unicode.render_label(name)} = {value}" for name, value in witness.point.items())
        yield "at", ", ".join(point)
        yield "entry", witness.entry and "row {}, column {}".format(*witness.entry)
        yield "also", "; ".join("row {}, column {}".format(*e) for e in witness.other_entries)
        if not finding.value:
            yield from zip(
                messages.get_side_labels(finding), (witness.left, witness.right), strict=True
            )
    if (derived := finding.derived) and (verbose or not _is_superseded_by_repair(finding)):
        is_side = "=" in read_as and not messages.is_equation(derived)
        label = "formula" if finding.kind == "quantity" else "must be" if is_side else "correct"
        yield label, _abbreviate_formula(derived, verbose)
    if finding.value and finding.value not in (finding.reason or ""):
        yield "value", finding.value
    yield "damage", ", ".join(finding.damage)
    causes = (finding.cause and messages.CAUSE_LABELS[finding.cause], finding.why)
    yield "cause", unicode.render_prose(". ".join(filter(None, causes)))
    if finding.kind == "quantity":
        yield "method", messages.format_evidence(finding)


def _strip_layout(latex: str) -> str:
    return re.sub(r"[\s{}]|\\left|\\right", "", latex)


def _is_superseded_by_repair(finding: Finding) -> bool:
    """Return whether a safe repair of ``finding`` makes showing the derived formula redundant."""
    derived = finding.derived or ""
    is_brief = messages.is_equation(derived) and len(derived) <= MAX_LENGTH_WITH_REPAIR
    return bool(finding.repairs) and finding.repairs[0].safe and not is_brief


def _abbreviate_formula(latex: str, verbose: bool) -> str:
    latex = re.sub(r"\\(?:left|right)(?=[()\[\]])", "", latex)
    if verbose or len(latex) <= MAX_FORMULA_LENGTH:
        return latex
    return f"{latex[:MAX_FORMULA_LENGTH].rpartition(' ')[0]} ... (--verbose shows the rest)"


def _render_cell_lines(finding: Finding, cell: Cell, prefix: str, width: int) -> Iterator[Text]:
    line_prefix = f"line {finding.line}, " if finding.line else ""
    location = Text(
        escape_unprintable(
            f"{'':{GUTTER_WIDTH + 5}}{prefix}{line_prefix}{cells.format_cell_coordinates(cell)}:"
        )
    )
    values = Text.assemble(" ", (escape_unprintable(finding.printed or "missing"), "red"))
    if cell.recovered and cell.recovered != finding.printed:
        values.append(escape_unprintable(f", printed as {cell.recovered}"))
    if finding.value:
        values.append(", true value ").append(escape_unprintable(finding.value), "green")
    if location.cell_len + values.cell_len <= width:
        yield location + values
    else:
        yield from (location, Text(" " * (GUTTER_WIDTH + 4 + len(prefix))) + values)


def _render_repairs(finding: Finding, width: int, verbose: bool) -> Iterator[Text]:
    repairs = finding.repairs if verbose else messages.select_displayed_repairs(finding.repairs)
    tie_count = messages.count_tied_repairs(repairs)
    for rank, repair in enumerate(repairs, start=1):
        title = "repair" if len(repairs) == 1 else f"repair {rank}"
        tie_note = f" (one of {tie_count} equally likely)" if 1 < tie_count >= rank else ""
        rule_text = (
            f": {escape_unprintable(messages.format_edit_rules(repair))}" if repair.edits else ""
        )
        yield Text.assemble((title, "bold cyan"), tie_note, rule_text)
        yield from _render_diff(finding, repair, width)


def _render_diff(finding: Finding, repair: Repair, width: int) -> Iterator[Text]:
    sides = [(repair.latex, messages.compute_replacement_spans(repair), "+", "bold green")]
    if finding.printed and not finding.transcribed:
        sides.insert(0, (finding.printed, [edit.span for edit in repair.edits], "-", "bold red"))
    for text, spans, sign, style in sides:
        yield from render_excerpt(
            text,
            spans,
            first_line=finding.first_line or finding.line,
            width=width,
            sign=sign,
            style=style,
            only_marked=True,
        )
