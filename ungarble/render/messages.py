"""Message formatting shared by the terminal, report and Jupyter renderers."""

import unicodedata
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import replace

from ungarble.findings import Cause, Finding, Repair, Run, Span, StepRule, Verdict

CAUSE_LABELS: dict[Cause, str] = {
    "scan": "probably the scan",
    "original": "probably the original",
    "cannot tell": "the scan or the original; cannot tell",
}
MAX_REPAIRS_DISPLAYED = 3
# An explanation of more characters than this is printed once, and then cross-referenced.
MAX_REPEATED_LENGTH = 90
CONCLUSION_LABELS = {True: "stands", False: "falls", None: "not tried"}

OptionLabels = Mapping[str, Mapping[str, str]]  # choice -> option -> display label
_FOLLOWING_RULES = (StepRule.FOLLOWS, StepRule.SOLUTION)
_UNCHECKED_RULES = (
    StepRule.UNCHECKED,
    "equation",
    "earlier-equation",
    "approximation",
    "inequality",
    "no-equality",
    "not-evaluated",
)


def escape_unprintable(text: str) -> str:
    """Replace unprintable characters in ``text`` by ``<U+XXXX>``, and whitespace by a space."""
    return "".join(
        character
        if character.isprintable()
        else " "
        if character in "\t\r\n" or unicodedata.category(character) == "Zs"
        else f"<U+{ord(character):04X}>"
        for character in text
    )


def format_count(count: int, singular: str, plural: str | None = None) -> str:
    """Format ``count`` with its noun: ``1 cell``, ``2 cells``."""
    return f"{count} {singular if count == 1 else plural or singular + 's'}"


def is_passing(finding: Finding) -> bool:
    """Return whether ``finding`` holds or is skipped, and is not a failure."""
    return finding.verdict in (Verdict.HOLDS, Verdict.SKIPPED) and not finding.fails


def is_unchecked(finding: Finding) -> bool:
    """Return whether ``finding`` is a document's claim about which nothing was established."""
    return finding.verdict is Verdict.UNDECIDED and finding.rule in _UNCHECKED_RULES


def format_step_counts(run: Run) -> str | None:
    """Format what ``run`` established between formulas; None if no formula needed another."""
    follow_count = sum(
        f.verdict is Verdict.HOLDS and f.rule in _FOLLOWING_RULES for f in run.findings
    )
    premise_count = sum(finding.rule == StepRule.PREMISE for finding in run.findings)
    unchecked_count = sum(map(is_unchecked, run.findings))
    if not (follow_count or premise_count or unchecked_count):
        return None
    hint = " (--verbose lists them)" if unchecked_count else ""
    return (
        f"follow from others: {follow_count}, premises: {premise_count}, "
        f"could not be checked: {unchecked_count}{hint}"
    )


def get_erratum_status(finding: Finding) -> str | None:
    """Return the status label of ``finding`` relative to its derivation's recorded errata."""
    if finding.mended:
        return "mended"
    if finding.expected:
        return "recorded as an erratum, but it holds" if finding.fails else "known erratum"
    return "new" if finding.fails and finding.paper and finding.kind != "quantity" else None


def deduplicate_explanations(findings: Iterable[Finding]) -> Iterator[Finding]:
    """Yield ``findings``, replacing a repeated long ``why`` by a reference to its first use."""
    first_ids: dict[str, str] = {}
    for finding in findings:
        is_long = finding.why and len(finding.why) > MAX_REPEATED_LENGTH and finding.cell is None
        if is_long and first_ids.setdefault(finding.why or "", finding.id) != finding.id:
            finding = replace(finding, why=f"See “{first_ids[finding.why or '']}”.")
        yield finding


def format_case_label(choice: str, option: str, option_labels: OptionLabels) -> str:
    """Return the label of ``option`` in ``option_labels``, or a default such as "random model"."""
    default_label = f"{choice} {option}" if option.isdigit() else f"{option} {choice}"
    return option_labels.get(choice, {}).get(option, default_label.replace("_", " "))


def get_side_labels(finding: Finding) -> tuple[str, str]:
    """Return the labels of the two values in the witness of ``finding``."""
    if finding.kind == "quantity":
        return "derived", "oracle"
    return ("printed", "derived") if finding.derived or finding.value else ("left", "right")


def is_equation(latex: str) -> bool:
    """Return whether ``latex`` has a left-hand side, as opposed to being only a value."""
    return "=" in latex.partition(r"\begin")[0]


def format_evidence(finding: Finding) -> str:
    """Format the method, point count, digit count and proof status of ``finding``."""
    parts = [
        finding.method,
        finding.points and format_count(finding.points, "point"),
        finding.digits and f"{format_count(finding.digits, 'digit')} agree",
        finding.proved and "proved by SymPy",
    ]
    return ", ".join(part for part in parts if part)


def format_edit_rules(repair: Repair) -> str:
    """Return the distinct rules of the edits in ``repair``, comma-separated."""
    return ", ".join(dict.fromkeys(edit.rule for edit in repair.edits))


def count_tied_repairs(repairs: Sequence[Repair]) -> int:
    """Return how many ``repairs`` have the cost of the first: 1 if there is no tie."""
    return sum(abs(repair.cost - repairs[0].cost) < 1e-9 for repair in repairs)


def format_verdict_counts(run: Run) -> dict[Verdict, str]:
    """Format each verdict's count in ``run``, noting those that hold on a guessed domain."""
    labels = {verdict: f"{count} {verdict}" for verdict, count in run.counts.items()}
    guessed_count = sum(f.domain_guessed for f in run.findings if f.verdict is Verdict.HOLDS)
    if guessed_count:
        labels[Verdict.HOLDS] += f" ({guessed_count} of them only on a guessed domain)"
    return labels


def format_run_outcome(run: Run) -> str | None:
    """Format the errata and failure counts of ``run``; None if it is not a derivation's run."""
    if not any(finding.paper or finding.expected for finding in run.findings):
        return None
    known_count = sum(finding.expected and not finding.fails for finding in run.findings)
    corrected_count = sum(finding.mended for finding in run.findings)
    parts = [
        format_count(known_count, "known erratum", "known errata"),
        corrected_count and f"{corrected_count} mended",
        format_count(len(run.failures), "failure") if run.failures else "no failures",
    ]
    return ", ".join(part for part in parts if part)


def get_error_spans(finding: Finding) -> list[Span]:
    """Return the spans to underline: the best repair's edits, or else ``finding.fault``."""
    if finding.transcribed:
        return []
    edited = [edit.span for repair in finding.repairs[:1] for edit in repair.edits]
    return edited or ([finding.fault] if finding.fault else [])


def compute_replacement_spans(repair: Repair) -> list[Span]:
    """Return the spans of the replacements of ``repair`` in the repaired text."""
    added, shift = [], 0
    for edit in sorted(repair.edits, key=lambda edit: edit.span):
        start = edit.span.start + shift
        added.append(Span(start, start + len(edit.replacement)))
        shift += len(edit.replacement) - (edit.span.end - edit.span.start)
    return added


def select_displayed_repairs(repairs: Sequence[Repair]) -> Sequence[Repair]:
    """Return the first of ``repairs`` if it is safe, or else the best few and all ties."""
    return repairs[
        : 1
        if repairs and repairs[0].safe
        else max(count_tied_repairs(repairs), MAX_REPAIRS_DISPLAYED)
    ]
