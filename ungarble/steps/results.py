"""The verdict on each statement of a section."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

from ungarble.findings import Repair, Span, StepRule, Verdict, Witness
from ungarble.steps.entailment import Proof
from ungarble.steps.evidence import is_said_to_follow
from ungarble.steps.graph import DerivationGraph, KnownStatements
from ungarble.steps.localization import Fault, FaultLocator
from ungarble.theories.model import SectionModel
from ungarble.theories.registry import THEORIES
from ungarble.theories.statements import Statement


@dataclass(frozen=True, kw_only=True)
class StepResult:
    """The verdict on the relation at ``position`` of a chain of the formula ``formula_id``."""

    formula_id: str
    chain_index: int
    position: int
    span: Span  # of the statement, in the formula's text
    verdict: Verdict
    rule: StepRule
    reason: str | None = None
    premises: tuple[str, ...] = ()  # formula ids
    witness: Witness | None = None
    repairs: tuple[Repair, ...] = ()
    digits: int | None = None
    points: int | None = None
    guessed_domain: str | None = None


def check_statements(
    statements: Sequence[Statement],
    known: KnownStatements | None = None,
) -> list[StepResult]:
    """Return a result for each claim of a section that ``known`` does not settle."""
    known = known or KnownStatements(set(), set(), set())
    graph = DerivationGraph(SectionModel(statements, THEORIES), known)
    locator = FaultLocator(graph)
    faults = locator.locate_faults()
    results = []
    for claim in graph.claims:
        if claim in faults:
            results.append(_describe_fault(claim, faults[claim]))
        elif proof := _find_proof(graph, claim):
            results.append(_describe_proof(claim, proof))
        elif claim in known.derived:
            continue
        elif claim in graph.proofs or not is_said_to_follow(claim):
            results.append(_build_result(claim, Verdict.SKIPPED, StepRule.PREMISE, "a premise"))
        else:
            results.append(_describe_open_claim(graph, locator, claim))
    return results


def _find_proof(graph: DerivationGraph, claim: Statement) -> Proof | None:
    """Return the proof of ``claim``, or that of an earlier equation which it solves."""
    if claim in graph.proofs:
        return None if graph.find_solution(claim) else graph.proofs[claim]
    solved = [proof for s, proof in graph.proofs.items() if graph.find_solution(s) is claim]
    is_initial_value = graph.model.unknowns.is_initial_value
    solved = [proof for proof in solved if not is_initial_value(proof.attempt.claim.left[0])]
    # A solution of a differential equation must meet its initial conditions too.
    is_contradicted = solved and any(
        attempt.premise_statements == [claim] and attempt.premises.equations[0].transforms
        for statement in filter(graph.is_open, graph.claims)
        if solved[0].attempt.claim.statement.formula.index <= statement.formula.index
        and statement.formula.index <= claim.formula.index + 1
        for attempt in graph.get_failures(statement)
    )
    return solved[0] if solved and not is_contradicted else None


def _describe_proof(claim: Statement, proof: Proof) -> StepResult:
    proved, comparison = proof.attempt.claim.statement, proof.confirmation.comparison
    premises = [statement for statement in proof.attempt.statements if statement is not claim]
    if proved is not claim:
        rule, reason = StepRule.SOLUTION, f"it satisfies {_format_labels([proved], claim)}"
    elif premises:
        rule, reason = StepRule.FOLLOWS, f"it follows from {_format_labels(premises, claim)}"
    else:
        rule, reason = StepRule.IDENTITY, None
    if criterion := proof.attempt.claim.criterion:
        reason = f"{reason}: {criterion.note}" if reason else criterion.note
    return replace(
        _build_result(claim, Verdict.HOLDS, rule, reason, premises),
        digits=comparison.digits,
        points=comparison.points,
        guessed_domain=proof.confirmation.guess,
    )


def _describe_fault(statement: Statement, fault: Fault) -> StepResult:
    claim = fault.attempt.claim.statement
    others = [other for other in fault.attempt.statements if other is not statement]
    if statement is not claim:
        reason = f"it does not satisfy {_format_labels([claim], statement)}"
    elif not others:
        reason = "the sides differ"
    elif others[-1].formula.index > claim.formula.index:
        reason = f"it contradicts {_format_labels(others, claim)}"
    else:
        reason = f"it does not follow from {_format_labels(others, claim)}"
    rule = (
        StepRule.TYPO
        if fault.repair
        else StepRule.DETERMINED
        if others
        else StepRule.COUNTEREXAMPLE
    )
    if criterion := fault.attempt.claim.criterion:
        rule, reason = StepRule.CRITERION, f"{reason}: {criterion.note}"
    result = _build_result(statement, Verdict.WRONG, rule, reason, others)
    return replace(result, witness=fault.witness, repairs=(fault.repair,) if fault.repair else ())


def _describe_open_claim(
    graph: DerivationGraph, locator: FaultLocator, claim: Statement
) -> StepResult:
    for attempt in locator.list_failures(claim):
        premises = attempt.premise_statements
        if attempt.premises.is_closed and premises and premises[-1].index < claim.index:
            reason = f"it does not follow from {_format_labels(premises, claim)} alone"
            return _build_result(claim, Verdict.UNDECIDED, StepRule.NOT_ENTAILED, reason, premises)
    reason = graph.model.errors.get(claim, "no premises were found that it follows from")
    return _build_result(claim, Verdict.UNDECIDED, StepRule.UNCHECKED, reason)


def _format_labels(statements: Sequence[Statement], user: Statement) -> str:
    formulas = dict.fromkeys(statement.formula for statement in statements)
    *others, last = ("the rest of this formula" if f is user.formula else f.label for f in formulas)
    return f"{', '.join(others)} and {last}" if others else last


def _build_result(
    statement: Statement,
    verdict: Verdict,
    rule: StepRule,
    reason: str | None,
    premises: Sequence[Statement] = (),
) -> StepResult:
    first = statement.right if statement.continues or statement.position > 1 else statement.left
    ids = (premise.formula.id for premise in premises if premise.formula is not statement.formula)
    return StepResult(
        formula_id=statement.formula.id,
        chain_index=statement.chain_index,
        position=statement.position,
        span=Span(first.span.start, statement.right.span.end),
        verdict=verdict,
        rule=rule,
        reason=reason,
        premises=tuple(dict.fromkeys(ids)),
    )
