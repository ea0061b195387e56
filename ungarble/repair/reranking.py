"""Reranking: substitutions confirmed in a document are discounted in its other formulas."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import replace

from ungarble.findings import Finding, Repair
from ungarble.repair.costs import CONFIRMED_SUBSTITUTION_DISCOUNT, MAX_SAFE_COST, SAFETY_MARGIN

_Substitution = tuple[str | None, str, str, str]  # file, rule, original text, replacement


def rerank_repairs(findings: Iterable[Finding]) -> list[Finding]:
    """Return ``findings`` with repairs reranked by the safe repairs of the same file."""
    findings = list(findings)
    confirmed_counts = Counter(
        substitution
        for finding in findings
        if _has_searched_repairs(finding) and finding.repairs[0].safe
        for substitution in _collect_substitutions(finding, finding.repairs[0])
    )
    return [_rerank_finding(finding, confirmed_counts) for finding in findings]


def _has_searched_repairs(finding: Finding) -> bool:
    return finding.kind == "formula" and bool(finding.repairs) and not finding.transcribed


def _collect_substitutions(finding: Finding, repair: Repair) -> set[_Substitution]:
    printed = finding.printed or ""
    return {
        (finding.file, edit.rule, printed[slice(*edit.span)].strip(), edit.replacement.strip())
        for edit in repair.edits
    }


def _rerank_finding(finding: Finding, confirmed_counts: Counter[_Substitution]) -> Finding:
    if not _has_searched_repairs(finding) or finding.repairs[0].safe or len(finding.repairs) < 2:
        return finding

    def apply_discount(repair: Repair) -> Repair:
        counts = (
            min(confirmed_counts[substitution], 2)
            for substitution in _collect_substitutions(finding, repair)
        )
        return replace(repair, cost=repair.cost - CONFIRMED_SUBSTITUTION_DISCOUNT * sum(counts))

    best, runner_up, *rest = sorted(
        map(apply_discount, finding.repairs), key=lambda repair: repair.cost
    )
    # An unlisted repair costs at least as much as the last listed one.
    runner_up_cost = min(runner_up.cost, finding.repairs[-1].cost)
    was_tie = finding.repairs[1].cost - finding.repairs[0].cost < SAFETY_MARGIN
    is_safe = was_tie and best.cost + SAFETY_MARGIN <= runner_up_cost and best.cost <= MAX_SAFE_COST
    is_safe &= not best.manual_only
    return replace(finding, repairs=(replace(best, safe=is_safe), runner_up, *rest))
