"""Find the single edits that make a failed attempt succeed."""

from collections.abc import Iterator
from functools import cache, partial, reduce
from typing import NamedTuple

from ungarble.comparison.screening import SolvedPoint
from ungarble.ir.constants import ZERO
from ungarble.reader import to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import walk_tree
from ungarble.steps.edits import StatementEdit, list_statement_edits
from ungarble.steps.entailment import Attempt, is_vacuous, screen_claim
from ungarble.steps.solver import solve_premises
from ungarble.theories.linear.theory import LinearTheory
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Equation, Statement

_MAX_REPLAYED_EDITS = 100  # an edit of a premise costs a new solution


class Conflict(NamedTuple):
    """An attempt that fails as printed, and succeeds after one edit of ``statement``."""

    attempt: Attempt
    statement: Statement
    edit: StatementEdit
    repaired: Attempt


class ConflictFinder:
    """Tries the cheap edits of the statements in failed attempts."""

    def __init__(self, model: SectionModel) -> None:
        self._model = model
        names = sorted({node.name for _, node in model.nodes if node.kind == NodeKind.NAME})
        linear = model.get_theory(LinearTheory)
        self._list_edits = cache(partial(list_statement_edits, names=names, linear=linear))
        self._lower_edits = cache(self._lower_edits_uncached)

    def find_claim_edits(self, attempt: Attempt) -> Iterator[Conflict]:
        """Yield a conflict for each edit that makes the claim of ``attempt`` follow."""
        claim, solutions = attempt.claim, attempt.solutions
        point = SolvedPoint(self._model.unknowns.points[0], solutions)
        has_zero = ZERO in solutions.values()
        for edit, edited in self._lower_edits(claim.statement, claim.variant):
            if has_zero and edit.rule == "lost factor":
                continue  # A factor that is zero would remove a term.
            if point.are_equal(edited.left, edited.right) and not is_vacuous(
                self._model, edited, solutions
            ):
                yield Conflict(attempt, claim.statement, edit, attempt._replace(claim=edited))

    def find_premise_edits(self, attempt: Attempt, statement: Statement) -> Iterator[Conflict]:
        """Yield a conflict for each edit of the premise ``statement`` that proves the claim."""
        variant = next(e.variant for e in attempt.premises.equations if e.statement is statement)
        for edit, _ in self._lower_edits(statement, variant)[:_MAX_REPLAYED_EDITS]:
            if repaired := self.replay_attempt(attempt, statement, edit):
                yield Conflict(attempt, statement, edit, repaired)

    def replay_attempt(
        self, attempt: Attempt, statement: Statement, edit: StatementEdit
    ) -> Attempt | None:
        """Return ``attempt`` with ``edit`` made in its premise ``statement``, if it succeeds."""
        replayed = []
        for equation in attempt.premises.equations:
            if equation.statement is not statement:
                replayed.append(equation)
            elif edited := self._model.lower_statement(statement, edit.statement, equation.variant):
                replayed.append(reduce(Equation.apply_transform, equation.transforms, edited))
        solutions = solve_premises(self._model, replayed, attempt.solutions)
        # Premises that the edit brings into conflict would imply anything.
        if solutions is None or len(solutions) != len(attempt.solutions):
            return None
        if not screen_claim(self._model, attempt.claim, solutions):
            return None
        return Attempt(
            attempt.claim, attempt.premises._replace(equations=tuple(replayed)), solutions
        )

    def is_sufficient(self, attempt: Attempt) -> bool:
        """Return whether the claim implies a premise, as a root does the equation it solves."""
        equations = attempt.premises.equations
        for premise in equations:
            others = [attempt.claim, *(other for other in equations if other is not premise)]
            solutions = solve_premises(self._model, others)
            if solutions is not None and screen_claim(self._model, premise, solutions):
                return True
        return False

    def _lower_edits_uncached(
        self, statement: Statement, variant: str | None
    ) -> list[tuple[StatementEdit, Equation]]:
        """Return the edits that keep the size and the unknowns of ``statement``, lowered."""
        original = next(e for e in self._model.get_equations(statement) if e.variant == variant)
        results, seen = [], {(original.left, original.right)}
        for edit in self._list_edits(statement):
            edited = self._model.lower_statement(statement, edit.statement, variant)
            if edited is None or (edited.left, edited.right) in seen:
                continue
            seen.add((edited.left, edited.right))
            keeps_unknowns = original.names <= edited.names or edit.rule == "wrong subscript"
            if original.criterion:
                # The left side is the question, and a right answer may be identical to its series.
                if edit.statement.left is statement.left and edited.criterion:
                    results.append((edit, edited))
            elif (
                keeps_unknowns
                and len(edited.left) == len(original.left)
                and not self._is_tautology(statement, edit.statement, edited)
            ):
                results.append((edit, edited))
        return results

    def _is_tautology(self, statement: Statement, edited: Statement, equation: Equation) -> bool:
        """Return whether an edit made one side a copy of the other, and not a theory's value."""
        is_evaluated = statement in self._model.rewritten_statements
        is_value = is_evaluated and edited.left.kind != edited.right.kind
        sides = edited.left, edited.right
        has_sum = any(node.kind == NodeKind.SUM for side in sides for node in walk_tree(side))
        is_value |= has_sum and to_latex(edited.left) != to_latex(edited.right)
        return equation.left == equation.right and not is_value
