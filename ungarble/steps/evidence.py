"""The evidence that a claim which does not follow was meant to. Without it there is no alarm."""

import re
from collections.abc import Container, Sequence
from functools import cache
from itertools import combinations

from rapidfuzz.distance import Levenshtein

from ungarble.comparison.screening import resolve_solutions
from ungarble.documents.scopes import ScopeKind
from ungarble.ir.algebra import fold_rational
from ungarble.ir.ops import Op
from ungarble.ir.traversal import get_free_variables
from ungarble.reader import Node, to_latex
from ungarble.reader.node_kinds import NodeKind
from ungarble.reader.tree import has_decimal, walk_tree
from ungarble.repair.text_edits import TOKEN
from ungarble.steps.entailment import Attempt
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Criterion, ParsedFormula, Role, Statement

_SELF_CONTAINED_SCOPES = (ScopeKind.EXAMPLE, ScopeKind.EXERCISE, ScopeKind.THEOREM)
_SENTENCE_START = re.compile(r"(?:^|\.\s)\s*[A-Z]")
_MIN_DISTINCT_TOKENS = 3
_MIN_DISTINCT_FRACTION = 0.3
_MAX_CONSTRAINING_PREMISES = 2
_OPENS_CASE = Role.NEW_CASE | Role.SUPPOSED | Role.GIVEN


class EvidenceRules:
    """Decides whether the statements of an attempt were meant to be true together."""

    def __init__(self, model: SectionModel, derived: Container[Statement]) -> None:
        """``derived`` holds the statements that are known to follow."""
        self._model = model
        self._derived = derived
        self._get_head = cache(_get_head)

    def is_one_argument(self, attempt: Attempt) -> bool:
        """Return whether nothing in the text separates the claim from its premises."""
        statements = attempt.statements
        last = statements[-1]
        if any(Role.DENIED in statement.formula.roles for statement in statements):
            return False
        if self._exceeds_inline_scope(attempt):
            return False
        if attempt.claim.criterion:
            return self._is_bound_by_criterion(attempt, attempt.claim.criterion)
        if is_loose(attempt) and any(
            self._get_head(s) == self._get_head(last) is not None and not s.shares_chain(last)
            for s in statements[:-1]
        ):
            return False  # an approximation of the same quantity
        if len(statements) == 1:
            if last.position > 1 or last.continues:
                return is_said_to_follow(last)
            # The identity pass decides whether an equation in plain variables is an identity.
            is_plain = all(map(self._model.is_plain, attempt.claim.names))
            is_standard = last.left.kind == NodeKind.CALL and last.formula.is_display
            return not is_plain or is_standard or last in self._model.rewritten_statements
        return (
            not _is_overdetermined(attempt)
            and all(_is_visible(statement, last) for statement in statements)
            and all(self._is_continuation(*pair) for pair in combinations(statements, 2))
            and not any(self._is_superseded(s, statements) for s in statements[:-1])
        )

    def _exceeds_inline_scope(self, attempt: Attempt) -> bool:
        """Return whether an inline premise is applied to a display that it is not about.

        The "t = 0" of an instant ends with the next display. A later sentence's "L = m r² ω" does
        not apply backwards if earlier displays have an L of their own.
        """
        claim = attempt.claim.statement
        for inline in attempt.premise_statements:
            if inline.formula.is_display or inline.left.kind != NodeKind.NAME:
                continue
            name, users = str(inline.left.name), []
            if find_instant_variable(self._model, inline):
                users = [claim]
            elif inline is attempt.statements[-1] and starts_after_sentence(inline.formula):
                earlier = self._model.statements[: inline.index]
                users = [
                    statement
                    for statement in earlier
                    if name in list_names(statement.left, statement.right)
                ]
            if any(self._has_display_between(user, inline) for user in users):
                return True
        return False

    def _has_display_between(self, first: Statement, second: Statement) -> bool:
        start, stop = sorted((first.index, second.index))
        formulas = (statement.formula for statement in self._model.statements[start:stop])
        return any(
            f.is_display and f is not first.formula and f is not second.formula for f in formulas
        )

    def _is_bound_by_criterion(self, attempt: Attempt, criterion: Criterion) -> bool:
        """Return whether an approximate claim was meant to agree with its earlier premises."""
        claim, premises = attempt.claim.statement, attempt.premise_statements
        statements = [*premises, claim]
        if any(
            (premise.index > claim.index and premise.formula is not claim.formula)
            or not _is_visible(premise, claim)
            or self._is_superseded(premise, statements)
            for premise in premises
        ):
            return False
        if criterion.is_significant is None:
            return True
        is_new_value = premises and claim.formula.roles & (Role.SUPPOSED | Role.GIVEN)
        return not is_new_value and criterion.is_significant(attempt.solutions, premises)

    def is_determined(self, attempt: Attempt) -> bool:
        """Return whether the claim is said to follow from these premises, which fix its value."""
        claim, premises = attempt.claim.statement, attempt.premise_statements
        equations = (attempt.claim, *attempt.premises.equations)
        if criterion := attempt.claim.criterion:
            return not criterion.needs_edit and (bool(criterion.is_significant) or not premises)
        if not attempt.premises.is_closed or not premises or not is_said_to_follow(claim):
            return False
        if claim.formula.roles & _OPENS_CASE or premises[-1].index > claim.index:
            return False
        if any(map(_has_decimal, attempt.statements)) or any(e.transforms for e in equations):
            return False
        # Unknowns with structure may be related in ways that no premise states.
        if not all(self._model.is_plain(name) for e in equations for name in e.names):
            return False
        is_cited = {statement.formula.id for statement in premises} == claim.formula.cited_ids
        return is_cited and attempt.claim.names <= set().union(*(e.names for e in equations[1:]))

    def is_counterexample(self, attempt: Attempt) -> bool:
        """Return whether a claim for all values fails on a theory's generic instance."""
        claim, model = attempt.claim, self._model
        if Role.ASSERTED not in claim.statement.formula.roles or attempt.premise_statements:
            return False
        generic = {n for n in claim.names if any(t.is_generic(n) for t in model.theories)}
        left, right = (get_free_variables(*side) for side in (claim.left, claim.right))
        # An unknown on one side only may be what the equation defines.
        is_balanced = not generic.isdisjoint(left) and not generic.isdisjoint(right)
        others = (name for name in claim.names - generic if not model.unknowns.is_structural(name))
        return (
            is_balanced and all(map(model.is_plain, others)) and not _has_decimal(claim.statement)
        )

    def _is_superseded(self, statement: Statement, statements: Sequence[Statement]) -> bool:
        """Return whether its name gets a new definition before the last of ``statements``."""
        head = self._get_head(statement)
        return head is not None and any(
            self._get_head(other) == head
            and other not in self._derived
            and (other.formula.roles & _OPENS_CASE or _are_alike(statement, other))
            and not any(other.shares_chain(used) for used in statements)
            for other in self._model.statements[statement.index + 1 : statements[-1].index]
        )

    def _is_continuation(self, earlier: Statement, later: Statement) -> bool:
        """Return whether ``later`` is no new definition of the name that ``earlier`` defines."""
        head, formula = self._get_head(earlier), later.formula
        if head is None or head != self._get_head(later) or earlier.shares_chain(later):
            return True
        if Role.GOAL in earlier.formula.roles and formula.scope_path != earlier.formula.scope_path:
            return True
        if earlier.formula is formula:
            return to_latex(earlier.left) != to_latex(later.left)  # y(0) = 1, y(1) = 2
        if not formula.is_display:
            return False
        if earlier.formula.id in formula.cited_ids:
            return not formula.roles & (Role.NEW_CASE | Role.SUPPOSED)
        if not _are_alike(earlier, later):
            return Role.NEW_CASE not in formula.roles
        return is_said_to_follow(later) and not formula.roles & _OPENS_CASE


def is_said_to_follow(statement: Statement) -> bool:
    """Return whether the text presents ``statement`` as a result, and not as a premise."""
    if statement.is_condition or statement.relation in ("define", "defines", "equiv"):
        return False
    if statement.position > 1 and statement.right.value == "0":
        return False  # an expression that is set to zero
    is_result = statement.formula.roles & (Role.DERIVED | Role.GOAL)
    return statement.position > 1 or statement.continues or bool(is_result)


def _is_overdetermined(attempt: Attempt) -> bool:
    """Return whether an edit could fit the premises by chance, since they leave little freedom.

    Two definitions of one unknown constrain its parameters, and numbers alone often coincide.
    """
    if len(attempt.premise_statements) <= _MAX_CONSTRAINING_PREMISES:
        return False
    heads = [t for e in attempt.premises.equations for t in e.left if t.op == Op.VARIABLE]
    sides = (*attempt.claim.left, *attempt.claim.right)
    values = [resolve_solutions(term, attempt.solutions) for term in sides]
    constants = [value for value in values if not value.free]
    is_numeric = constants == values or (len(values) == 2 and any(map(fold_rational, constants)))
    return len(set(heads)) < len(heads) or is_numeric


def is_loose(attempt: Attempt) -> bool:
    """Return whether the claim may be meant to follow only approximately."""
    statements = attempt.claim.statement, attempt.statements[-1]
    return attempt.claim.criterion is None and any(map(_may_be_approximate, statements))


def _may_be_approximate(statement: Statement) -> bool:
    """Return whether "=" may mean ≈, which it does not in a chain that marks such steps."""
    chain = statement.formula.chains[statement.chain_index]
    is_marked = "approx" in (chain.lead, *chain.relations)
    return Role.APPROXIMATE in statement.formula.roles and not is_marked


def _is_visible(statement: Statement, user: Statement) -> bool:
    """Return whether ``statement`` is cited, or its examples and theorems contain ``user``."""
    return statement.formula.id in user.formula.cited_ids or all(
        scope in user.formula.scope_path
        for scope in statement.formula.scope_path
        if scope.kind in _SELF_CONTAINED_SCOPES
    )


def _get_head(statement: Statement) -> str | None:
    """Return the spelling of the first side of the chain, if ``statement`` starts with it."""
    if statement.position > 1 or statement.continues or statement.relation == "sim":
        return None
    left = statement.left
    return to_latex(left.children[0] if left.kind == NodeKind.APPLY else left)


def _are_alike(first: Statement, second: Statement) -> bool:
    """Return whether the right sides are so alike that one may be a variation on the other."""
    tokens = (TOKEN.findall(to_latex(statement.right)) for statement in (first, second))
    left, right = ([token for token in side if token not in "{}"] for side in tokens)
    distance = Levenshtein.distance(left, right)
    return distance <= max(
        _MIN_DISTINCT_TOKENS, _MIN_DISTINCT_FRACTION * max(len(left), len(right))
    )


def _has_decimal(statement: Statement) -> bool:
    return has_decimal(statement.left) or has_decimal(statement.right)


def find_instant_variable(model: SectionModel, statement: Statement) -> str | None:
    """Return the t of an inline "t = t₀", if t is a variable of differentiation."""
    if statement.formula.is_display or statement.left.kind != NodeKind.NAME:
        return None
    name = str(statement.left.name)
    names = list_names(statement.left, statement.right)
    return name if names & model.unknowns.curve_parameters == {name} else None


def starts_after_sentence(formula: ParsedFormula) -> bool:
    """Return whether a sentence starts between ``formula`` and the formula before it."""
    return bool(_SENTENCE_START.search(formula.prose[: formula.offset_in_prose]))


def list_names(*sides: Node) -> set[str]:
    """Return the spellings of the names in ``sides``."""
    nodes = (node for side in sides for node in walk_tree(side))
    return {str(node.name) for node in nodes if node.kind == NodeKind.NAME}
