"""Search for premises from which a statement follows."""

from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import islice
from typing import NamedTuple

from ungarble.comparison.screening import SolvedPoint
from ungarble.ir.constants import ZERO
from ungarble.steps.confirmation import Confirmation, confirm_claim
from ungarble.steps.selection import PremiseSelector, PremiseSet, list_statements
from ungarble.steps.solver import Solutions, is_satisfied, solve_premises
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Equation, Statement

_MAX_SETS = 20  # that are solved for one variant of a claim
_MAX_CONFIRMATIONS = 3


class Attempt(NamedTuple):
    """A claim, with premises that were solved."""

    claim: Equation
    premises: PremiseSet
    solutions: Solutions

    @property
    def premise_statements(self) -> list[Statement]:
        """The statements that the claim was tested against, in document order."""
        statements = list_statements((self.claim, *self.premises.equations))
        return [statement for statement in statements if statement is not self.claim.statement]

    @property
    def statements(self) -> list[Statement]:
        """The claim and its premises, in document order."""
        return list_statements((self.claim, *self.premises.equations))


class Proof(NamedTuple):
    """An attempt in which the claim holds at every solved point."""

    attempt: Attempt
    confirmation: Confirmation


@dataclass
class SearchResult:
    """A proof, or else the attempts in which the claim is false."""

    proof: Proof | None = None
    failures: list[Attempt] = field(default_factory=list)
    is_plausible: bool = False  # it passed screening, and was not confirmed


class EntailmentSearch:
    """Tests the claims of one section."""

    def __init__(self, model: SectionModel) -> None:
        self._model = model
        self._selector = PremiseSelector(model)
        self._solve_premises = cache(partial(solve_premises, model))

    def search_proof(
        self, statement: Statement, is_available: Callable[[Statement], bool]
    ) -> SearchResult:
        """Test ``statement`` against sets of the statements that satisfy ``is_available``."""
        result, confirmation_count = SearchResult(), 0
        for claim in self._model.get_equations(statement):
            if not all(map(is_available, claim.sources)):
                continue
            for premises in islice(self._selector.iterate_sets(claim, is_available), _MAX_SETS):
                solutions = self._solve_premises(premises.equations)
                if solutions is None:
                    continue
                attempt = Attempt(claim, premises, solutions)
                agrees = screen_claim(self._model, claim, solutions)
                if agrees is False:
                    result.failures.append(attempt)
                elif agrees and confirmation_count < _MAX_CONFIRMATIONS:
                    confirmation_count += 1
                    result.is_plausible = True
                    attempt = self._drop_redundant_premises(attempt)
                    if confirmation := confirm_claim(self._model, claim, attempt.solutions):
                        return SearchResult(Proof(attempt, confirmation))
        return result

    def _drop_redundant_premises(self, attempt: Attempt) -> Attempt:
        for statement in attempt.premise_statements:
            rest = tuple(e for e in attempt.premises.equations if e.statement is not statement)
            solutions = self._solve_premises(rest)
            if solutions is not None and screen_claim(self._model, attempt.claim, solutions):
                attempt = Attempt(
                    attempt.claim, attempt.premises._replace(equations=rest), solutions
                )
        return attempt


def screen_claim(model: SectionModel, claim: Equation, solutions: Solutions) -> bool | None:
    """Return whether ``claim`` is true at a solved point, or None if no point says anything."""
    outcome = None
    for point in model.unknowns.points:
        agrees = SolvedPoint(point, solutions).are_equal(claim.left, claim.right)
        if agrees:
            return None if is_vacuous(model, claim, solutions) else True
        outcome = outcome if agrees is None else False
    return outcome


def is_vacuous(model: SectionModel, claim: Equation, solutions: Solutions) -> bool:
    """Return whether both sides are zero only because a premise makes a factor zero."""
    zeros = (ZERO,) * len(claim.left)
    if not solutions or zeros in (claim.left, claim.right):
        return False
    return is_satisfied(model, solutions, claim.left, zeros)
