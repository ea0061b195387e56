"""Terminal output of runs. Document text is never interpreted as markup or control codes."""

from collections import defaultdict
from collections.abc import Iterator, Sequence

from rich.console import Console
from rich.text import Text

from ungarble.findings import Finding, Run
from ungarble.render import cells, messages
from ungarble.render.diagnostic import (
    VERDICT_STYLES,
    render_diagnostic,
    render_location,
    render_note,
    render_one_line,
    render_table_diagnostic,
)
from ungarble.render.excerpt import render_excerpt
from ungarble.render.messages import escape_unprintable, format_count
from ungarble.render.typeset import unicode

# Output to a file or a pipe does not depend on the terminal size.
NON_TTY_WIDTH = 100
CONCLUSION_STYLES = {True: "bold green", False: "bold red", None: "bold yellow"}


def print_runs(runs: Sequence[Run], *, verbose: bool = False) -> None:
    """Print the findings of each of ``runs``, and then their summaries."""
    console = Console()
    width = console.width if console.is_terminal else NON_TTY_WIDTH
    lines = [
        line for run in runs for line in _render_run(run, width, verbose, show_title=len(runs) > 1)
    ]
    _print_lines(lines + [line for run in runs for line in _render_summary(run)])


def print_run_summary(run: Run) -> None:
    """Print only the summary of ``run``."""
    _print_lines(list(_render_summary(run)))


def _print_lines(lines: list[Text]) -> None:
    console = Console(soft_wrap=True)
    for line in lines:
        line.plain = line.plain.encode(console.encoding, "backslashreplace").decode(
            console.encoding
        )
    console.print(Text("\n").join(lines))


def format_diagnostic(finding: Finding) -> str:
    """Return the diagnostic for ``finding`` as unstyled text."""
    return "\n".join(
        line.plain for line in render_diagnostic(finding, width=NON_TTY_WIDTH, verbose=False)
    )


def format_run_summary(run: Run) -> str:
    """Return the summary of ``run`` as unstyled text."""
    return "\n".join(line.plain for line in _render_summary(run))


def _render_run(run: Run, width: int, verbose: bool, *, show_title: bool) -> Iterator[Text]:
    # Failures come last, so that they are on screen when the output ends.
    blocks = [
        *_render_findings(run, width, verbose, failing=False),
        *_render_conclusions(run, width),
        *(_render_uncovered(run, width) if verbose else ()),
        *_render_findings(run, width, verbose, failing=True),
    ]
    if blocks and show_title and run.title:
        blocks.insert(0, [Text(escape_unprintable(run.title), "bold underline")])
    for block in blocks:
        yield from block
        yield Text()


def _render_findings(run: Run, width: int, verbose: bool, *, failing: bool) -> Iterator[list[Text]]:
    # A document without a derivation has no recorded errata, so its findings stay in line order.
    is_derivation = messages.format_run_outcome(run) is not None
    findings = [f for f in run.findings if (f.fails and is_derivation) == failing]
    if verbose and (
        passing_lines := [render_one_line(f) for f in findings if not _is_reportable(f)]
    ):
        yield passing_lines
    reportable = [finding for finding in findings if _is_reportable(finding)]
    for finding in messages.deduplicate_explanations(reportable):
        if finding.cell is None:
            yield list(render_diagnostic(finding, width=width, verbose=verbose))
    tables = cells.group_by_table(run.findings)
    for label, entries in cells.group_by_table(reportable).items():
        entries_by_status = defaultdict(list)
        for finding, cell in entries:
            entries_by_status[finding.verdict, messages.get_erratum_status(finding)].append(
                (finding, cell)
            )
        for part in entries_by_status.values():
            yield list(render_table_diagnostic(part, tables[label], width=width, verbose=verbose))


def _is_reportable(finding: Finding) -> bool:
    is_position_inferred = finding.cell is not None and finding.cell.placed_by_value
    # Only ``check`` sets a rule; it then chose the reading without a derivation's declarations.
    is_reading_inferred = bool(finding.rule and finding.reading and finding.points)
    is_inferred = is_position_inferred or is_reading_inferred
    is_quiet = messages.is_passing(finding) or messages.is_unchecked(finding)
    return not is_quiet or finding.mended or is_inferred


def _render_conclusions(run: Run, width: int) -> Iterator[list[Text]]:
    lines = []
    for conclusion in run.conclusions:
        status = f"conclusion {messages.CONCLUSION_LABELS[conclusion.stands]}"
        heading = Text.assemble((status, CONCLUSION_STYLES[conclusion.stands]))
        lines.append(
            heading.append(f": {escape_unprintable(unicode.render_prose(conclusion.statement))}")
        )
        lines.extend(render_note("", unicode.render_prose(conclusion.evidence), width))
    if lines:
        yield lines


def _render_uncovered(run: Run, width: int) -> Iterator[list[Text]]:
    for display in run.uncovered:
        label = f" {escape_unprintable(display.label)}" if display.label else ""
        yield [
            Text.assemble(("uncovered", "bold yellow"), f"{label}: no claim covers this"),
            *render_location(display.file, display.line),
            *render_excerpt(display.printed, [], first_line=display.line, width=width),
        ]


def _render_summary(run: Run) -> Iterator[Text]:
    counts = run.counts
    counts_text = Text(", ").join(
        Text(count_text, VERDICT_STYLES[verdict] if counts[verdict] else "")
        for verdict, count_text in messages.format_verdict_counts(run).items()
    )
    yield Text.assemble(
        (f"{escape_unprintable(run.title)}: " if run.title else "", "bold"), counts_text
    )
    confirmed_count = sum(conclusion.stands is True for conclusion in run.conclusions)
    parts = [
        messages.format_run_outcome(run),
        messages.format_step_counts(run),
        run.conclusions and f"conclusions that stand: {confirmed_count} of {len(run.conclusions)}",
        run.uncovered and f"{format_count(len(run.uncovered), 'display')} uncovered",
    ]
    if details := "; ".join(part for part in parts if part):
        yield Text(f"  {details}", "bold red" if run.failures else "")
