"""``compare_external``: the single comparison of a reference with numbers from outside code."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from fractions import Fraction
from itertools import product
from typing import Any, NamedTuple

from ungarble.comparison.compare import Comparison, generate_samples
from ungarble.comparison.domain import Domain
from ungarble.comparison.measurement import (
    Measurable,
    Measurement,
    ReferenceValue,
    Tolerance,
    compute_magnitudes,
    get_mpmath_context,
)
from ungarble.comparison.point_evaluation import Exact, ExactPoint
from ungarble.comparison.pointwise import TermPairs
from ungarble.comparison.witness import format_exact
from ungarble.findings import Verdict, Witness
from ungarble.ir.constants import ZERO
from ungarble.ir.terms import Term, TermMatrix, Value, get_entries, make_variable

_POINT_COUNT = 24
_FLOAT64_OVERFLOW, _FLOAT64_UNDERFLOW = 1e300, 1e-300


@dataclass(frozen=True)
class ExternalComparison(Comparison):
    """A comparison, with the unformatted parts of its witness."""

    entry: tuple[int, ...] = ()  # zero-based, without axes of length 1 that only one side has
    values: tuple[Any, ...] = ()  # the reference's and the function's number or shape


class _EntryResult(NamedTuple):
    verdict: Verdict
    digits: int | None  # None if the entry is not finite
    position: int  # in row-major order


def compare_external(
    reference: Value | Measurable,
    function: Measurable,
    domain: Domain,
    *,
    tolerance: Tolerance,
    seed: int = 0,
    names: Iterable[str] = (),
    points: Sequence[ExactPoint] | None = None,
    sufficient_count: int | None = None,
) -> ExternalComparison:
    """Compare ``function`` with ``reference``; a difference at any point is wrong.

    By default the points are those of ``sample_float_points`` for ``reference`` and the further
    variables ``names``, and a majority must be conclusive. Explicit ``points`` must all be. With
    ``sufficient_count``, one conclusive point is required and the comparison stops at that count.
    """
    terms: Sequence[Term] = ()
    if isinstance(reference, Term | TermMatrix):
        terms, reference = get_entries(reference), ReferenceValue(reference, tolerance.max_digits)
    if points is None:
        points = sample_float_points(terms, names, domain, seed, _POINT_COUNT)
        required_count = len(points) // 2 + 1
    else:
        required_count = 1 if sufficient_count else len(points)
    digit_counts: list[int] = []
    inconclusive: list[ExternalComparison] = []
    for point in points:
        result = _compare_at_point(reference, function, point, tolerance)
        if result.verdict is Verdict.WRONG:
            return replace(result, points=len(digit_counts) + 1)
        if result.verdict is Verdict.HOLDS:
            digit_counts.append(result.digits or 0)
        else:
            inconclusive.append(result)
        if len(digit_counts) == sufficient_count:
            break
    if digit_counts and len(digit_counts) >= required_count:
        return ExternalComparison(Verdict.HOLDS, digits=min(digit_counts), points=len(digit_counts))
    if not inconclusive:
        return ExternalComparison(Verdict.UNDECIDED, "no point of the domain is a float")
    return replace(inconclusive[0], points=len(digit_counts))


def sample_float_points(
    terms: Sequence[Term], names: Iterable[str], domain: Domain, seed: int, count: int
) -> list[ExactPoint]:
    """Return the points that ``check`` samples for ``terms`` and ``names``, rounded to float64."""
    terms = [*terms, *map(make_variable, names)] or [ZERO]
    pairs = TermPairs(terms, [ZERO] * len(terms))
    samples = generate_samples(pairs, domain, seed, count, include_extra=False)
    points = (round_point(sample.point, domain) for sample in samples)
    return [point for point in points if domain.contains_point(point)]


def round_point(point: ExactPoint, domain: Domain) -> ExactPoint:
    """Round each coordinate of ``point`` to float64; an integer variable stays an int."""

    def round_coordinate(name: str, value: Exact) -> Exact:
        real, imaginary = value if isinstance(value, tuple) else (value, 0)
        if imaginary:
            return Fraction(float(real)), Fraction(float(imaginary))
        return int(real) if domain.kinds.get(name) == "integer" else Fraction(float(real))

    return {name: round_coordinate(name, value) for name, value in point.items()}


def _compare_at_point(
    reference: Measurable, function: Measurable, point: ExactPoint, tolerance: Tolerance
) -> ExternalComparison:
    expected, actual = reference.measure_at(point), function.measure_at(point)
    result = _compare_measurements(expected, actual, point, tolerance)
    if result.witness and result.witness.kind == "values":
        assert isinstance(expected, Measurement) and isinstance(actual, Measurement)
        expected = reference.refine_measurement(point, expected)
        actual = function.refine_measurement(point, actual)
        result = _compare_measurements(expected, actual, point, tolerance)
    return replace(result, witness_point=point)


def _compare_measurements(
    expected: Measurement | str, actual: Measurement | str, point: ExactPoint, tolerance: Tolerance
) -> ExternalComparison:
    if isinstance(expected, str) or isinstance(actual, str):
        reason = expected if isinstance(expected, str) else str(actual)
        return ExternalComparison(Verdict.UNDECIDED, reason)
    shapes = expected.shape, actual.shape
    if len({tuple(length for length in shape if length != 1) for shape in shapes}) > 1:
        left, right = ("×".join(map(str, (*shape, 1, 1)[: max(2, len(shape))])) for shape in shapes)
        witness = Witness(kind="shape", left=left, right=right)
        return ExternalComparison(Verdict.WRONG, "the shapes differ", None, witness, values=shapes)
    order = (Verdict.WRONG, Verdict.UNDECIDED, Verdict.HOLDS)
    verdict, digits, position = min(
        _compare_entries(expected, actual, tolerance),
        key=lambda result: (order.index(result.verdict), result.digits or 0),
    )
    if verdict is Verdict.HOLDS:
        return ExternalComparison(verdict, digits=digits)
    if digits is None:
        return ExternalComparison(verdict, "a side is not finite in float64")
    values = expected.values[position], actual.values[position]
    entries = [list(product(*map(range, shape)))[position] for shape in shapes]
    left, right = (_format_number(value, max(10, digits + 5)) for value in values)
    witness = Witness(
        point={name: format_exact(value) for name, value in sorted(point.items())},
        left=left,
        right=right,
        entry=(entries[0][0] + 1, entries[0][1] + 1) if len(entries[0]) == 2 else None,
    )
    reason = "the sides differ"
    if verdict is Verdict.UNDECIDED:
        reason = f"{actual.error_reason} (the sides agree to {digits} digits)"
    return ExternalComparison(
        verdict, reason, digits, witness, entry=min(entries, key=len), values=values
    )


def _compare_entries(
    expected: Measurement, actual: Measurement, tolerance: Tolerance
) -> Iterator[_EntryResult]:
    context = get_mpmath_context(tolerance.max_digits)
    magnitudes = compute_magnitudes(expected) if tolerance.allows_cancellation else ()
    for position in range(len(expected.values)):
        first, second = (context.convert(side.values[position]) for side in (expected, actual))
        scale = max(_get_entries(position, expected.scales, actual.scales), default=0)
        is_finite = context.isfinite(first), context.isfinite(second)
        overflows = tolerance.is_float64 and any(
            not size < _FLOAT64_OVERFLOW for size in [scale, *[abs(first)] * is_finite[0]]
        )
        if overflows or not any(is_finite):
            yield _EntryResult(Verdict.UNDECIDED, None, position)
            continue
        if not all(is_finite):
            yield _EntryResult(Verdict.WRONG, 0, position)
            continue
        difference = max(0, abs(first - second) - _FLOAT64_UNDERFLOW * tolerance.is_float64)
        magnitude = magnitudes[position] if magnitudes else max(abs(first), abs(second))
        bound = context.convert(tolerance.relative) * magnitude + tolerance.term_rounding * scale
        bound += sum(_get_entries(position, expected.allowances, actual.allowances))
        verdict = Verdict.HOLDS
        if difference > bound:
            error = sum(_get_entries(position, expected.errors, actual.errors))
            verdict = Verdict.WRONG if difference > bound + error else Verdict.UNDECIDED
        digits = int(-context.log10(difference / magnitude)) if difference else tolerance.max_digits
        yield _EntryResult(verdict, max(0, min(tolerance.max_digits, digits)), position)


def _get_entries(position: int, *sequences: Sequence[Any]) -> list[Any]:
    return [sequence[position] for sequence in sequences if sequence]


def _format_number(number: Any, digits: int) -> str:
    context = get_mpmath_context(digits)
    number = context.convert(number)
    return str(context.nstr(number if number.imag else number.real, digits))
