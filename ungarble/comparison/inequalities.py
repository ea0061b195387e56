"""Check inequalities. Sampling can refute one with variables, but cannot confirm it."""

from collections.abc import Iterator, Sequence
from itertools import chain

from ungarble.balls.evaluate import Status
from ungarble.comparison.compare import Comparison
from ungarble.comparison.critical_points import CriticalPointSearch
from ungarble.comparison.domain import Domain, EmptyDomainError
from ungarble.comparison.pointwise import PointComparison, PointStatus, TermPairs
from ungarble.comparison.relations import RELATIONS
from ungarble.comparison.sampling import Sample
from ungarble.comparison.witness import build_witness
from ungarble.findings import Verdict
from ungarble.ir.ops import Op
from ungarble.ir.terms import Term, Value

_POINT_COUNTS = (60, 8, 3)  # indexed by nesting depth


def check_inequality(
    left: Value, right: Value, relation: str, domain: Domain, *, seed: int
) -> Comparison:
    """Search ``domain`` for a point at which ``relation`` is false."""
    if not (isinstance(left, Term) and isinstance(right, Term)):
        return Comparison(Verdict.SKIPPED, "an inequality that is not between two numbers")
    pairs = TermPairs([left], [right])
    try:
        samples = domain.draw_samples(
            pairs.names, seed, _POINT_COUNTS[min(pairs.depth, 2)], avoid_extremes=True
        )
    except EmptyDomainError as error:
        return Comparison(Verdict.UNDECIDED, str(error))
    votes = 0
    ordering = Term(Op.LT, (left, right))
    for point, _ in chain(samples, _iter_critical_samples(pairs, domain, samples, ordering)):
        result = pairs.compare_at(point)
        sign = _compute_difference_sign(result, relation)
        if sign is not None and sign not in RELATIONS[relation].allowed_signs:
            witness = build_witness(result, {name: point[name] for name in pairs.names}, None)
            return Comparison(
                Verdict.WRONG, "the inequality fails", None, witness, votes + 1, point
            )
        votes += sign is not None
    if votes and not pairs.names:
        return Comparison(Verdict.HOLDS, points=1)
    if not votes:
        return Comparison(Verdict.UNDECIDED, "its sides could not be put in order")
    reason = f"it is true at {votes} points, but points cannot confirm an inequality"
    return Comparison(Verdict.UNDECIDED, reason, points=votes)


def _iter_critical_samples(
    pairs: TermPairs, domain: Domain, samples: Sequence[Sample], ordering: Term
) -> Iterator[Sample]:
    """Yield the critical points, which include the roots and extrema of the sides' difference."""
    if pairs.names:
        yield from CriticalPointSearch(pairs, domain, samples, [ordering]).iter_samples()


def _compute_difference_sign(result: PointComparison, relation: str) -> int | None:
    """Return the sign of left minus right, or None. Only exact values are provably equal."""
    left, right = result.left, result.right
    if result.state is PointStatus.AGREE:
        is_exact = left.exact is not None and right.exact is not None
        return 0 if is_exact or 0 in RELATIONS[relation].allowed_signs else None
    if result.state is PointStatus.UNDEFINED and (left.direction or right.direction):
        return left.direction or -(right.direction or 0)
    if result.state is not PointStatus.DIFFER or Status.DIVERGENT in (left.status, right.status):
        return None
    if not (left.ball.imag.contains(0) and right.ball.imag.contains(0)):
        return 1 if relation == "ne" else None
    return 1 if left.ball.real.mid() > right.ball.real.mid() else -1
