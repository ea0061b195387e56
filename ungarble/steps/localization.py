"""Fault localization: of conflicting statements, report once the one likeliest to be wrong."""

from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from ungarble.findings import Repair, Witness
from ungarble.repair.costs import SAFETY_MARGIN
from ungarble.repair.text_edits import apply_edits
from ungarble.steps.confirmation import confirm_claim, find_witness
from ungarble.steps.conflicts import Conflict, ConflictFinder
from ungarble.steps.entailment import Attempt
from ungarble.steps.evidence import EvidenceRules, is_loose, is_said_to_follow
from ungarble.steps.graph import DerivationGraph
from ungarble.steps.matrix_evidence import is_miscalculated
from ungarble.theories.statements import Role, Statement

_MAX_EDITED_ATTEMPTS = 16  # failures of one claim against which its edits are tried
_MAX_REPLAYED_ATTEMPTS = 2
_MAX_REPLAYED_PREMISES = 3
_MAX_REJECTED_CONFLICTS = 6
_EARLIER_COST = 3.5  # a derived statement is likelier to be at fault than what it starts from
_CORROBORATED_COST = 5.0  # another statement agrees with it as printed
_RESOLVED_BONUS = 3.0  # for each further statement that one edit reconciles
# An approximation drops factors and powers, but does none of these.
_EXACT_RULES = frozenset(
    {
        "flipped sign",
        "lost minus",
        "stray minus",
        "lost transpose",
        "stray transpose",
        "lost inverse",
    }
)


class Fault(NamedTuple):
    """A wrong statement: the attempt that fails, a point that shows it, and any repair."""

    attempt: Attempt
    witness: Witness
    repair: Repair | None


class FaultLocator:
    """Locates the faults among the open claims of ``graph``."""

    def __init__(self, graph: DerivationGraph) -> None:
        self._graph = graph
        self._model = graph.model
        self._finder = ConflictFinder(graph.model)
        self._evidence = EvidenceRules(graph.model, graph.proofs)
        self._faults: dict[Statement, Fault] = {}

    def list_failures(self, claim: Statement) -> list[Attempt]:
        """Return the failed attempts whose statements were meant to be true together."""
        return [
            attempt
            for attempt in self._graph.get_failures(claim)
            if not any(statement in self._graph.refuted for statement in attempt.statements)
            and self._evidence.is_one_argument(attempt)
        ]

    def locate_faults(self) -> dict[Statement, Fault]:
        """Return the wrong statements. Each conflict is charged to one of its statements."""
        claims = list(filter(self._graph.is_open, self._graph.claims))
        conflicts = [
            conflict
            for claim in claims
            for conflict in self._find_conflicts(claim)
            if conflict.edit.rule in _EXACT_RULES or not is_loose(conflict.attempt)
        ]
        ranked = sorted(
            ((self._compute_cost(conflict, conflicts), conflict) for conflict in conflicts),
            key=lambda item: (
                item[0],
                -item[1].statement.index,
                item[1].statement is not item[1].attempt.claim.statement,
            ),
        )
        rejected_count = 0
        for cost, conflict in ranked:
            if rejected_count < _MAX_REJECTED_CONFLICTS and not self._is_explained(
                conflict.attempt
            ):
                is_safe = not any(
                    _is_rival(conflict, other, other_cost - cost) for other_cost, other in ranked
                )
                rejected_count += not self._record_conflict(conflict, is_safe=is_safe)
        for claim in claims:
            for attempt in self.list_failures(claim):
                if is_loose(attempt) or not (
                    self._evidence.is_determined(attempt)
                    or self._evidence.is_counterexample(attempt)
                    or is_miscalculated(self._model, attempt)
                ):
                    continue
                if not self._is_explained(attempt) and not self._finder.is_sufficient(attempt):
                    self._record_fault(claim, attempt, None)
        return self._faults

    def _find_conflicts(self, claim: Statement) -> Iterator[Conflict]:
        failures = self.list_failures(claim)
        for attempt in failures[:_MAX_EDITED_ATTEMPTS]:
            yield from self._finder.find_claim_edits(attempt)
        # An edit of a premise as printed is found when that premise is the claim.
        replayed = (
            (attempt, statement)
            for attempt in sorted(failures, key=lambda attempt: not attempt.premises.is_closed)
            if len(attempt.premise_statements) <= _MAX_REPLAYED_PREMISES
            and not attempt.claim.criterion
            for statement in dict.fromkeys(
                e.statement for e in attempt.premises.equations if e.transforms
            )
            if self._graph.is_open(statement)
            and (statement.index > claim.index or is_said_to_follow(claim))
        )
        for attempt, statement in islice(replayed, _MAX_REPLAYED_ATTEMPTS):
            yield from self._finder.find_premise_edits(attempt, statement)

    def _is_explained(self, attempt: Attempt) -> bool:
        return any(fault.shares_chain(s) for fault in self._faults for s in attempt.statements)

    def _compute_cost(self, conflict: Conflict, conflicts: Sequence[Conflict]) -> float:
        statement, statements = conflict.statement, conflict.attempt.statements
        goals = [other for other in statements if Role.GOAL in other.formula.roles]
        is_earlier = (goals or statements)[-1].formula is not statement.formula
        is_corroborated = any(
            statement in support
            and not user.shares_chain(statement)
            and not self._finder.replay_attempt(
                self._graph.proofs[user].attempt, statement, conflict.edit
            )
            for user, support in self._graph.supports.items()
        )
        claims = {
            other.attempt.claim.statement for other in conflicts if _is_same_edit(conflict, other)
        }
        return (
            conflict.edit.cost
            + _EARLIER_COST * is_earlier
            + _CORROBORATED_COST * is_corroborated
            - _RESOLVED_BONUS * (len(claims) - 1)
        )

    def _record_conflict(self, conflict: Conflict, *, is_safe: bool) -> bool:
        repaired, edit = conflict.repaired, conflict.edit
        if self._finder.is_sufficient(conflict.attempt):
            return False
        if not confirm_claim(self._model, repaired.claim, repaired.solutions, salt="repair"):
            return False
        text = apply_edits(conflict.statement.formula.text, edit.edits)
        is_safe &= repaired.claim.criterion is None  # Many values are close enough.
        repair = Repair(latex=text, edits=edit.edits, cost=round(edit.cost, 2), safe=is_safe)
        if not self._record_fault(conflict.statement, conflict.attempt, repair):
            return False
        self._withdraw_consequences(conflict)
        return True

    def _withdraw_consequences(self, conflict: Conflict) -> None:
        """Drop each fault that the edit of ``conflict`` also resolves: it is the same error."""
        for statement, fault in list(self._faults.items()):
            is_premise = any(
                e.statement is conflict.statement for e in fault.attempt.premises.equations
            )
            if (
                is_premise
                and statement is fault.attempt.claim.statement
                and self._finder.replay_attempt(fault.attempt, conflict.statement, conflict.edit)
            ):
                del self._faults[statement]

    def _record_fault(self, statement: Statement, attempt: Attempt, repair: Repair | None) -> bool:
        witness = find_witness(self._model, attempt.claim, attempt.solutions)
        if witness:
            self._faults[statement] = Fault(attempt, witness, repair)
        return witness is not None


def _is_same_edit(first: Conflict, second: Conflict) -> bool:
    is_same_formula = first.statement.formula is second.statement.formula
    return is_same_formula and first.edit.edits == second.edit.edits


def _is_rival(conflict: Conflict, other: Conflict, extra_cost: float) -> bool:
    """Return whether ``other`` explains the same failure nearly as well as ``conflict``."""
    is_related = (
        other.statement in conflict.attempt.statements
        and conflict.statement in other.attempt.statements
    )
    # An edit of another statement is a rival at any cost: the text alone cannot tell them apart.
    is_close = (
        extra_cost < SAFETY_MARGIN or other.statement.formula is not conflict.statement.formula
    )
    return is_related and is_close and not _is_same_edit(conflict, other)
