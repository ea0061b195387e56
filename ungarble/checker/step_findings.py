"""Run the step checker on a section, and merge its results with those of the identity pass."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

from ungarble.checker import tree_queries
from ungarble.checker.classifier.classification import RuleName
from ungarble.checker.classifier.missing_assumptions import WIRTINGER_REASON
from ungarble.findings import Finding, StepRule, Verdict
from ungarble.reader.node_kinds import NodeKind
from ungarble.steps.graph import KnownStatements
from ungarble.steps.results import StepResult, check_statements
from ungarble.theories.extraction import extract_statements
from ungarble.theories.statements import ParsedFormula, Role

# Maps the offset of each relation's right side to whether the relation needed a definition.
type HoldingRelations = Mapping[int, bool]
_DIFFERING_RULES = (RuleName.EQUATION, RuleName.POSSIBLE_TYPO, RuleName.UNSTATED_DOMAIN)


class IdentityOutcome(NamedTuple):
    """A formula's findings from the identity pass, and the relations that it showed to hold."""

    findings: tuple[Finding, ...]
    holding: HoldingRelations = {}  # noqa: RUF012


class SectionJob(NamedTuple):
    """The formulas of a section, and the identity pass's outcome for each of its own, by id."""

    formulas: Sequence[ParsedFormula]
    outcomes: Mapping[str, IdentityOutcome]
    with_repairs: bool


def check_section(job: SectionJob) -> dict[str, tuple[Finding, ...]]:
    """Return the final findings of each formula in ``job.outcomes``."""
    statements = extract_statements(job.formulas)
    known = KnownStatements(set(), set(), set())
    for statement in statements:
        findings, holding = job.outcomes.get(statement.formula.id, IdentityOutcome(()))
        is_holding = statement.position and statement.right.span.start in holding
        # y'(0) = 0 is a condition on y, although it is true of the constant that y is read as.
        is_condition = statement.left.kind == NodeKind.APPLY and statement.right.value == "0"
        if is_holding and (holding[statement.right.span.start] or not is_condition):
            needs_definition = holding[statement.right.span.start]
            (known.derived if needs_definition else known.identities).add(statement)
        chain = statement.formula.chains[statement.chain_index]
        faults = (f.fault for f in findings if f.verdict is Verdict.WRONG and f.fault)
        if any(chain.span.start < fault.end <= chain.span.end for fault in faults):
            known.refuted.add(statement)
    results: dict[str, list[StepResult]] = {formula_id: [] for formula_id in job.outcomes}
    for result in check_statements(statements, known):
        results[result.formula_id].append(
            result if job.with_repairs else replace(result, repairs=())
        )
    return {
        formula.id: _merge_results(formula, job.outcomes[formula.id].findings, results[formula.id])
        for formula in job.formulas
        if formula.id in job.outcomes
    }


def _merge_results(
    formula: ParsedFormula, findings: Sequence[Finding], results: Sequence[StepResult]
) -> tuple[Finding, ...]:
    """Return one finding for each wrong chain, or else one for the formula."""
    if not findings or findings[0].verdict is Verdict.UNREADABLE:
        return tuple(findings)
    first = findings[0]
    if first.rule in _DIFFERING_RULES:
        # The identity pass has tried the domains that may be guessed for an unknown function.
        results = [r for r in results if not (r.rule is StepRule.IDENTITY and r.guessed_domain)]
    results = [r for r in results if not _is_excused_refutation(formula, first, r)]
    wrong = [f for f in findings if f.verdict is Verdict.WRONG and not _is_vetoed(f, results)]
    wrong += [_apply_result(first, result) for result in results if result.verdict is Verdict.WRONG]
    if wrong:
        return tuple(sorted(wrong, key=lambda finding: finding.fault or (0, 0)))
    holding = [result for result in results if result.verdict is Verdict.HOLDS]
    open_results = [result for result in results if result.verdict is Verdict.UNDECIDED]
    if holding or first.verdict is Verdict.HOLDS:
        # "Hence J = ∫… = π" names what it works out, and its first relation claims nothing.
        open_results = [
            r for r in open_results if r.position > 1 or r.rule is StepRule.NOT_ENTAILED
        ]
    is_explained = any(result.rule is StepRule.NOT_ENTAILED for result in open_results)
    if first.verdict is Verdict.UNDECIDED and not (is_explained or _is_vetoed(first, results)):
        return (first,)
    if open_results and Role.DENIED not in formula.roles:
        return (_apply_result(first, open_results[0]),)
    if holding:
        return (_summarise_holding(first, holding),)
    if first.verdict is Verdict.SKIPPED and results and Role.DENIED not in formula.roles:
        return (replace(first, rule=StepRule.PREMISE.value),)
    return (first,)


def _is_excused_refutation(formula: ParsedFormula, finding: Finding, result: StepResult) -> bool:
    """Return whether ``result`` refutes, without other formulas, a relation that is no identity.

    The relation sets a calculation to zero, needs a property of a matrix or another convention,
    or has no left side.
    """
    if result.verdict is not Verdict.WRONG or result.rule is not StepRule.TYPO or result.premises:
        return False
    if finding.rule == RuleName.AMBIGUOUS_NOTATION or WIRTINGER_REASON in (finding.reason or ""):
        return True
    chain = formula.chains[result.chain_index]
    if chain.lead and not formula.is_display:
        return finding.rule == RuleName.NO_EQUALITY
    if len(chain.sides) < 3:
        return False
    if finding.rule == RuleName.MISSING_ASSUMPTION:
        return True
    zeros = (side for side in (chain.sides[0], chain.sides[-1]) if tree_queries.is_zero(side))
    return finding.rule == RuleName.EQUATION and any(
        result.span.start <= zero.span.start < result.span.end for zero in zeros
    )


def _is_vetoed(finding: Finding, results: Sequence[StepResult]) -> bool:
    """Return whether the relation that is no identity follows from premises."""
    holding = [result for result in results if result.verdict is Verdict.HOLDS]
    # An identity in scalar unknowns does not settle whether the letters are matrices.
    if finding.verdict is Verdict.WRONG or finding.rule == RuleName.AMBIGUOUS_NOTATION:
        holding = [result for result in holding if result.rule is not StepRule.IDENTITY]
    return any(finding.fault is None or result.span.end == finding.fault.end for result in holding)


def _apply_result(base: Finding, result: StepResult) -> Finding:
    return replace(
        base,
        verdict=result.verdict,
        reason=result.reason,
        rule=result.rule.value,
        premises=result.premises,
        fault=None if result.verdict is Verdict.HOLDS else result.span,
        witness=result.witness,
        repairs=result.repairs,
        digits=result.digits,
        points=result.points,
        domain=result.guessed_domain,
        domain_guessed=bool(result.guessed_domain),
    )


def _summarise_holding(base: Finding, holding: Sequence[StepResult]) -> Finding:
    """Return the finding for a formula whose claims all hold."""
    main = max(holding, key=lambda result: (len(result.premises), result.reason is not None))
    guesses = [result.guessed_domain for result in holding if result.guessed_domain]
    if base.verdict is Verdict.HOLDS and base.domain_guessed and base.domain:
        guesses.append(base.domain)
    digits = [count for count in (base.digits, *(result.digits for result in holding)) if count]
    premises = (*base.premises, *(premise for result in holding for premise in result.premises))
    summary = replace(
        main,
        premises=tuple(dict.fromkeys(premises)),
        digits=min(digits, default=None),
        guessed_domain=max(guesses, key=len, default=None),
    )
    return _apply_result(base, summary)
