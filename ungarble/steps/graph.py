"""The graph of which statement of a section follows from which."""

import re
from collections.abc import Callable, Sequence
from functools import cache, partial
from typing import NamedTuple

from ungarble.ir.traversal import get_free_variables
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import has_decimal
from ungarble.steps.entailment import Attempt, EntailmentSearch, Proof, SearchResult
from ungarble.steps.evidence import (
    find_instant_variable,
    is_said_to_follow,
    list_names,
    starts_after_sentence,
)
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Role, Statement

_ONE = re.compile(r"1(?:\.0*)?")
_MAX_EARLIER_FAILURES = 8  # that are kept ahead of those against later statements


class KnownStatements(NamedTuple):
    """What the identity pass has shown about the statements of a section."""

    identities: set[Statement]
    derived: set[Statement]  # true, given some earlier definitions
    refuted: set[Statement]


class DerivationGraph:
    """Proves what it can: from earlier statements first, and then from any that make no cycle."""

    def __init__(
        self,
        model: SectionModel,
        known: KnownStatements,
    ) -> None:
        self.model = model
        self.known = known
        self.refuted = known.refuted
        self.claims = [
            statement
            for statement in model.statements
            if statement.position
            and not statement.formula.is_imported
            and statement not in known.identities
        ]
        self.proofs: dict[Statement, Proof] = {}
        self.supports: dict[Statement, frozenset[Statement]] = {}
        self._search = EntailmentSearch(model)
        self._searches: dict[Statement, SearchResult] = {}
        goals = [s for s in self.claims if Role.GOAL in s.formula.roles and s.position == 1]
        others = [s for s in self.claims if s not in goals]
        for claim in others:
            self._search_proof(claim, partial(_is_earlier, claim))
        for claim in (*goals, *others):
            is_settled = claim in self.proofs or claim in known.refuted | known.derived
            if not is_settled and not _is_inline_value(claim):
                self._search_proof(claim, partial(self._is_independent, claim))

    def is_open(self, statement: Statement) -> bool:
        """Return whether ``statement`` is a claim that is neither proved nor refuted."""
        search = self._searches.get(statement)
        is_settled = statement in self.proofs or statement in self.refuted
        return search is not None and not is_settled and not search.is_plausible

    def get_failures(self, claim: Statement) -> Sequence[Attempt]:
        return self._searches[claim].failures if claim in self._searches else ()

    def find_solution(self, equation: Statement) -> Statement | None:
        """Return the later, underived statement that ``equation`` was shown to follow from.

        Such a statement solves the equation, as x = e^t does ẋ = x.
        """
        if Role.GOAL in equation.formula.roles or not self.supports.get(equation):
            return None
        last = max(self.supports[equation], key=lambda statement: statement.index)
        if last.index < equation.index or last.formula is equation.formula:
            return None
        premises = self.proofs[equation].attempt.premises.equations
        is_instance = any(premise.transforms for premise in premises if premise.statement is last)
        if last.position == 0:
            last = next(s for s in self.model.statements if s.shares_chain(last) and s.position)
        is_solution = last not in self.proofs and (is_instance or not is_said_to_follow(equation))
        return last if is_solution else None

    def _search_proof(self, claim: Statement, is_allowed: Callable[[Statement], bool]) -> None:
        @cache
        def is_available(statement: Statement) -> bool:
            is_identity = statement in self.proofs and not self.supports[statement]
            is_usable = not (is_identity or self._is_false_identity(statement))
            return is_usable and _can_support(statement, claim) and is_allowed(statement)

        result = self._search.search_proof(claim, is_available)
        if result.proof and self._is_special_case(result.proof.attempt):
            result.proof, result.is_plausible = None, False
        if earlier := self._searches.get(claim):
            kept = earlier.failures[:_MAX_EARLIER_FAILURES]
            known = {(attempt.claim, attempt.premises.equations) for attempt in kept}
            result.failures = [
                *kept,
                *(a for a in result.failures if (a.claim, a.premises.equations) not in known),
            ]
            result.is_plausible |= earlier.is_plausible
        result.is_plausible |= claim in self.known.derived
        self._searches[claim] = result
        if result.proof and any(
            _is_being_proved(s, claim) or _hides_factor(s, result.proof.attempt)
            for s in result.proof.attempt.statements
        ):
            result.proof, result.is_plausible = None, True  # It is consistent, and no more.
        if result.proof:
            self.proofs[claim] = result.proof
            self.supports[claim] = frozenset(result.proof.attempt.premise_statements)

    def _is_special_case(self, attempt: Attempt) -> bool:
        """Return whether a formula in t holds in ``attempt`` only at one t, such as "t = 0"."""
        claim = attempt.claim.statement
        names = (find_instant_variable(self.model, s) for s in attempt.premise_statements)
        return _fixes_argument(attempt) or (
            claim.formula.is_display and any(n and n in list_names(claim.right) for n in names)
        )

    def _is_false_identity(self, statement: Statement) -> bool:
        """Return whether ``statement`` is refuted, and would only restrict its own variables."""
        return statement in self.refuted and any(
            equation.names
            and all(map(self.model.is_plain, equation.names))
            and get_free_variables(*equation.left) & get_free_variables(*equation.right)
            for equation in self.model.get_equations(statement)
        )

    def _is_independent(self, claim: Statement, statement: Statement) -> bool:
        """Return whether ``statement`` is not derived from ``claim``, at any remove."""
        seen, pending = set(), [statement]
        while pending:
            current = pending.pop()
            is_untraced = current in self.known.derived and current not in self.proofs
            if current is claim or (is_untraced and current.index > claim.index):
                return False
            if current not in seen:
                seen.add(current)
                pending += self.supports.get(current, ())
                if current.position == 0:
                    pending += (s for s in self.claims if s.shares_chain(current))
        return True


def _is_being_proved(statement: Statement, claim: Statement) -> bool:
    """Return whether ``statement`` is the goal of a proof that contains ``claim``."""
    goal_path, path = statement.formula.scope_path, claim.formula.scope_path
    return Role.GOAL in statement.formula.roles and set(goal_path) < set(path)


def _is_inline_value(statement: Statement) -> bool:
    """Return whether ``statement`` gives a name a number in prose, as an example does."""
    kinds = statement.left.kind, statement.right.kind
    return not statement.formula.is_display and kinds == (NodeKind.NAME, NodeKind.NUMBER)


def _hides_factor(statement: Statement, attempt: Attempt) -> bool:
    """Return whether ``statement`` is an inline "L = 1", under which any power of L would pass."""
    claim, last = attempt.claim.statement, attempt.statements[-1]
    is_worked_out = has_decimal(claim.right) or (
        claim.right.kind == NodeKind.NUMBER and claim.right.text != "0"
    )
    return (
        _is_inline_value(statement)
        and _ONE.fullmatch(statement.right.text) is not None
        and str(statement.left.name) in list_names(claim.right, last.right)
        and not is_worked_out
    )


def _fixes_argument(attempt: Attempt) -> bool:
    """Return whether a later display picks one x for a claim "f(x) = …" that is made for all x."""
    claim = attempt.claim.statement
    arguments = claim.left.children[1:] if claim.left.kind == NodeKind.APPLY else ()
    names = {str(argument.name) for argument in arguments if argument.kind == NodeKind.NAME}
    last = attempt.statements[-1].formula
    is_later = last.is_display and last.index > claim.formula.index
    return is_later and not names.isdisjoint(attempt.solutions)


def _is_earlier(claim: Statement, statement: Statement) -> bool:
    """Return whether ``statement`` precedes ``claim``, or stands in its "where" clause."""
    if statement.formula is claim.formula and statement.is_condition != claim.is_condition:
        return statement.is_condition
    return statement.index < claim.index and not _is_being_proved(statement, claim)


def _can_support(statement: Statement, claim: Statement) -> bool:
    formula = statement.formula
    if statement is claim or Role.DENIED in formula.roles:
        return False
    if statement.position == 0 and statement.shares_chain(claim):
        return False
    distance = formula.index - claim.formula.index
    if (
        distance > 0
        and _is_inline_value(statement)
        and (distance > 2 or starts_after_sentence(formula))
    ):
        return False  # a value of a later example
    last_index = formula.last_user_index
    return last_index is None or formula.index - 1 <= claim.formula.index <= last_index
