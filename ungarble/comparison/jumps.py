"""Comparison exactly at a jump, such as that of sgn(x² - 2) or of ⌊log₁₀ n⌋.

A ball cannot decide on which side of a jump it lies, so the known value of the switch is
substituted for it.
"""

from fractions import Fraction

from ungarble.balls.evaluate import Status, evaluate_program
from ungarble.comparison.critical_points import Jump
from ungarble.comparison.domain import Domain
from ungarble.comparison.line_search import round_to_decimal
from ungarble.comparison.point_evaluation import Exact
from ungarble.comparison.pointwise import PointComparison, PointStatus, TermPairs
from ungarble.ir.ops import Op
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import Term, iterate_subterms, make_number, substitute_variables

_DIGITS = 100
_COORDINATE_DIGITS = 12


def refute_at_jump(
    pairs: TermPairs, domain: Domain, jump: Jump
) -> tuple[dict[str, Exact], PointComparison, bool] | None:
    """Return the point, the result and whether the point is rounded, if the sides differ there."""
    coordinate = round_to_decimal(Fraction(jump.coordinate), jump.coordinate, _COORDINATE_DIGITS)
    point = {**jump.base, jump.name: coordinate}
    level = make_number(jump.level)
    residual = jump.switch - level
    if not domain.contains_point(point):
        return None
    values: dict[str, Term] = {}
    if not _is_root(residual, point):
        radius = abs(coordinate) / 10 ** (_COORDINATE_DIGITS - 3)
        ends = (coordinate - radius, coordinate + radius)
        if not all(domain.contains_point({**point, jump.name: end}) for end in ends):
            return None
        values[jump.name] = Term(Op.ROOT, (residual, *map(make_number, ends)), jump.name)
        if not _is_root(substitute_variables(residual, values), point):
            return None
    replaced = {jump.switch: level}
    for term in iterate_subterms(pairs.terms):
        replaced.setdefault(term, Term(term.op, tuple(replaced[a] for a in term.args), term.data))
    terms = [substitute_variables(replaced[term], values) for term in pairs.terms]
    half = len(terms) // 2
    pinned = TermPairs(terms[:half], terms[half:], tolerance=pairs.tolerance)
    result = pinned.compare_at(point, escalate_precision=False)
    return (point, result, bool(values)) if result.state is PointStatus.DIFFER else None


def _is_root(residual: Term, point: dict[str, Exact]) -> bool:
    names = sorted(residual.free)
    (outcome,) = evaluate_program(
        lower_terms([residual], names), {name: point[name] for name in names}, _DIGITS
    )
    ball = outcome.ball
    return outcome.status is Status.OK and ball.contains(0) and bool(abs(ball) < 1e-80)
