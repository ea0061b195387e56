"""Format counterexamples so that they can be verified by hand."""

from decimal import Decimal
from fractions import Fraction
from itertools import product
from typing import Any

from ungarble.balls.evaluate import Outcome, Status, evaluate_program
from ungarble.comparison.point_evaluation import Exact, ExactPoint
from ungarble.comparison.pointwise import PointComparison
from ungarble.findings import Witness
from ungarble.ir.program import lower_terms
from ungarble.ir.terms import Term, Value, get_entries

_DISPLAY_DIGITS = (10, 16, 24, 40, 70, 300)
_EXACT_DISPLAY_LIMIT = 10**7


def build_witness(
    result: PointComparison, point: ExactPoint, entry: tuple[int, int] | None
) -> Witness:
    """Build a Witness for ``point``, with enough digits to distinguish the two values."""
    for digits in _DISPLAY_DIGITS:
        left, right = format_outcome(result.left, digits), format_outcome(result.right, digits)
        if format_outcome(result.left, digits - 3) != format_outcome(result.right, digits - 3):
            break
    statuses = {result.left.status, result.right.status}
    formatted_point = {name: format_exact(value) for name, value in sorted(point.items())}
    return Witness(
        kind="undefined"
        if Status.UNDEFINED in statuses
        else "divergence"
        if Status.DIVERGENT in statuses
        else "values",
        point=formatted_point,
        left=left,
        right=right,
        entry=entry,
    )


def list_differing_entries(left: Value, right: Value, point: ExactPoint) -> list[tuple[int, int]]:
    """Return the row and the column, from 1, of each entry that certainly differs at ``point``."""
    if isinstance(left, Term) or isinstance(right, Term) or left.shape != right.shape:
        return []
    terms = [*get_entries(left), *get_entries(right)]
    outcomes = evaluate_program(lower_terms(terms, sorted(point)), point, _DISPLAY_DIGITS[0])
    positions = product(*(range(1, size + 1) for size in left.shape))
    pairs = zip(outcomes, outcomes[len(terms) // 2 :], strict=False)
    return [
        (row, column)
        for (row, column), (first, second) in zip(positions, pairs, strict=True)
        if first.status is second.status is Status.OK and not first.ball.overlaps(second.ball)
    ]


def format_exact(value: Exact) -> str:
    """Format ``value`` as a short fraction or a decimal."""
    if isinstance(value, tuple):
        real, imaginary = value
        magnitude = format_exact(abs(imaginary))
        return _format_complex(
            format_exact(real), imaginary < 0, f"({magnitude})" if "/" in magnitude else magnitude
        )
    value = Fraction(value)
    decimal = Decimal(value.numerator) / value.denominator
    is_short = max(abs(value.numerator), value.denominator) <= 12
    return f"{decimal:f}" if not is_short and Fraction(decimal) == value else str(value)


def format_outcome(outcome: Outcome, digits: int) -> str:
    if outcome.status is Status.UNDEFINED:
        return "undefined"
    if outcome.status is Status.DIVERGENT:
        return {1: "∞", -1: "-∞", None: "divergent"}[outcome.direction]
    exact = outcome.exact
    if exact is not None and max(abs(exact.numerator), exact.denominator) < _EXACT_DISPLAY_LIMIT:
        return format_exact(exact)
    real, imaginary = outcome.ball.real, outcome.ball.imag
    if imaginary.contains(0):
        return _format_real(real, digits)
    magnitude = _format_real(imaginary, digits)
    return _format_complex(
        _format_real(real, digits), magnitude.startswith("-"), magnitude.lstrip("-")
    )


def _format_real(ball: Any, digits: int) -> str:
    if ball.contains(0):
        return "0"
    accurate_digits = max(1, min(digits, int(min(ball.rel_accuracy_bits(), 10**4) * 0.301)))
    mantissa, separator, exponent = str(ball.mid().str(accurate_digits, radius=False)).partition(
        "e"
    )
    return (
        (mantissa.rstrip("0").rstrip(".") if "." in mantissa else mantissa) + separator + exponent
    )


def _format_complex(real: str, negative: bool, magnitude: str) -> str:
    if magnitude == "0":
        return real
    imaginary = "i" if magnitude == "1" else f"{magnitude}i"
    if real == "0":
        return f"-{imaginary}" if negative else imaginary
    return f"{real} {'-' if negative else '+'} {imaginary}"
