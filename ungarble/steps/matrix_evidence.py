"""The evidence that a vector or a matrix was worked out wrongly, where no one edit repairs it."""

from ungarble.comparison.screening import SolvedPoint, resolve_solutions
from ungarble.ir.traversal import get_free_variables
from ungarble.reader.tree import has_decimal
from ungarble.steps.entailment import Attempt
from ungarble.steps.evidence import is_said_to_follow
from ungarble.theories.linear.jacobians import NAMED
from ungarble.theories.linear.notation import DERIVATIVE_KINDS, strip_size_label
from ungarble.theories.linear.theory import LinearTheory
from ungarble.theories.model import SectionModel
from ungarble.theories.statements import Role

_IMPOSED = Role.NEW_CASE | Role.SUPPOSED | Role.STATIONARY
_MIN_AGREEING_ENTRIES = 3


def is_miscalculated(model: SectionModel, attempt: Attempt) -> bool:
    """Return whether the right side is a wrong value of the left, in the left's own unknowns.

    The left side must be a derivative of a defined function, or else most entries must be right.
    """
    claim, statement = attempt.claim, attempt.claim.statement
    if len(claim.left) < 2 or statement.formula.roles & _IMPOSED or has_decimal(statement.right):
        return False
    left, right = (
        [resolve_solutions(term, attempt.solutions) for term in side]
        for side in (claim.left, claim.right)
    )
    names = get_free_variables(*left)
    if not set() < get_free_variables(*right) <= names or not all(map(model.is_plain, names)):
        return False
    is_derivative = (
        bool(claim.sources) and strip_size_label(statement.left).kind in DERIVATIVE_KINDS
    )
    is_restricted = model.get_theory(LinearTheory).usage.declarations.has_unmodelled_restriction
    if is_derivative and not is_restricted and not attempt.solutions:
        return True
    point = SolvedPoint(model.unknowns.points[0], {})
    pairs = [(a, b) for a, b in zip(left, right, strict=True) if a.free or b.free]
    agreeing_count = sum(bool(point.are_equal([a], [b])) for a, b in pairs)
    is_mostly_right = agreeing_count >= max(_MIN_AGREEING_ENTRIES, len(pairs) - agreeing_count)
    return is_mostly_right and (
        is_derivative or claim.variant == NAMED or is_said_to_follow(statement)
    )
