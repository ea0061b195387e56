"""Apply one convention, such as the base of log, to a whole document that states none."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

from ungarble.checker.classifier.classification import RuleName
from ungarble.checker.context.conventions import CONVENTION_TOPICS
from ungarble.checker.context.tracker import LocatedFormula
from ungarble.findings import Finding, Verdict
from ungarble.reader import read
from ungarble.reader.alternatives import Alternative

type Findings = tuple[Finding, ...]  # of one formula
type FormulaCheck = Callable[[Sequence[LocatedFormula]], list[Findings]]


def unify_conventions(
    formulas: Sequence[LocatedFormula], results: Sequence[Findings], check: FormulaCheck
) -> list[Findings]:
    """Return ``results``, rechecked where the formulas of a document chose different conventions.

    The convention under which most formulas hold is used; the default wins a tie.
    """
    formulas, results = list(formulas), list(results)
    for (document_name, topic), used in _collect_used_conventions(formulas, results).items():
        indices = [
            index
            for index, formula in enumerate(formulas)
            if formula.document_name == document_name and _depends_on(formula, used[0])
        ]
        if len(indices) < 2:
            continue
        outcomes = {
            choice: check([_set_convention(formulas[index], topic, choice) for index in indices])
            for choice in (None, *used)
        }
        counts = {choice: sum(map(_is_holding, outcome)) for choice, outcome in outcomes.items()}
        best = max(counts, key=counts.__getitem__)
        is_tied = list(counts.values()).count(counts[best]) > 1
        for index, findings in zip(indices, outcomes[best], strict=True):
            formulas[index] = _set_convention(formulas[index], topic, best)
            is_disputed = is_tied and _is_holding(results[index])
            results[index] = tuple(
                _record_convention(f, best, topic, is_disputed) for f in findings
            )
    return results


def _is_holding(findings: Findings) -> bool:
    return any(finding.verdict is Verdict.HOLDS for finding in findings)


def _collect_used_conventions(
    formulas: Sequence[LocatedFormula], results: Sequence[Findings]
) -> dict[tuple[str, str], list[Alternative]]:
    """Map each document name and topic to the conventions that its formulas were read with."""
    used: dict[tuple[str, str], list[Alternative]] = defaultdict(list)
    for formula, findings in zip(formulas, results, strict=True):
        descriptions = {part for f in findings for part in (f.reading or "").split("; ")}
        for choice, topic in CONVENTION_TOPICS.items():
            if (
                choice.description in descriptions
                and choice not in used[formula.document_name, topic]
            ):
                used[formula.document_name, topic].append(choice)
    return used


def _set_convention(
    formula: LocatedFormula, topic: str, choice: Alternative | None
) -> LocatedFormula:
    conventions = {**formula.context.conventions, topic: choice}
    return replace(formula, context=replace(formula.context, conventions=conventions))


def _depends_on(formula: LocatedFormula, choice: Alternative) -> bool:
    """Return whether ``choice`` changes the parse of ``formula`` and the prose leaves it open."""
    topic, text = CONVENTION_TOPICS[choice], formula.formula.text
    if topic in formula.context.conventions:
        return False
    notation = _set_convention(formula, topic, choice).context.build_notation()
    return read(text, notation) != read(text, formula.context.build_notation())


def _record_convention(
    finding: Finding, choice: Alternative | None, topic: str, is_disputed: bool
) -> Finding:
    """Record ``choice`` in ``finding``, and withdraw an alarm that depends on a tie."""
    if is_disputed and finding.verdict is Verdict.WRONG:
        return replace(
            finding,
            verdict=Verdict.UNDECIDED,
            rule=RuleName.AMBIGUOUS_NOTATION.value,
            reason=f"it needs another convention for the {topic} than the rest of the document",
            repairs=(),
        )
    if finding.verdict is Verdict.SKIPPED:
        return finding
    descriptions = (choice.description if choice else None, finding.reading)
    return replace(finding, reading="; ".join(filter(None, descriptions)) or None)
