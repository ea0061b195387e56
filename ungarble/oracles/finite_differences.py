"""Jacobians by finite differences, at a precision that offsets the step's cancellation."""

from collections.abc import Callable, Sequence
from fractions import Fraction
from typing import Any

import mpmath

from ungarble.balls.precision_lock import PRECISION_LOCK
from ungarble.errors import ConvergenceError, InputError


def flatten_numbers(result: Any) -> list[Any]:
    """Flatten ``result`` (a number, a matrix or nested sequences) in row-major order."""
    if hasattr(result, "tolist"):
        result = result.tolist()
    if isinstance(result, list | tuple):
        return [number for part in result for number in flatten_numbers(part)]
    return [result]


def finite_differences(f: Callable[..., Any], point: Sequence[Any], digits: int = 30) -> Any:
    """Return the Jacobian of ``f`` at ``point``, as an mpmath matrix with a row for each output.

    ``f`` takes mpmath numbers and computes at mpmath's working precision. Entries are accurate to
    ``digits`` digits of the largest in its row, by central differences at two steps that must
    agree; otherwise ConvergenceError is raised.

    >>> print(mpmath.nstr(finite_differences(lambda r, t: r * mpmath.cos(t), [2, 1])[0, 1], 25))
    -1.682941969615793013305005
    """
    if digits < 1:
        raise InputError(f"digits must be at least 1, not {digits}")
    # The step in a very small coordinate is smaller still, and must not be absorbed by rounding.
    smallest = min((abs(number) for x in point if (number := _to_mpmath(x))), default=1)
    extra_digits = max(0, int(-mpmath.log10(smallest)))
    for guard in (3, 10 + digits // 2, 40 + digits):
        step_digits = digits // 2 + guard
        with PRECISION_LOCK, mpmath.workdps(digits + step_digits + 2 * guard + 4 + extra_digits):
            coordinates = [_to_mpmath(x) for x in point]
            pairs = [
                _estimate_column(f, coordinates, k, step_digits) for k in range(len(coordinates))
            ]
            fine, coarse = (mpmath.matrix([pair[n] for pair in pairs]).T for n in (0, 1))
            rows = zip(fine.tolist(), (fine - coarse).tolist(), strict=True)
            if all(
                _has_converged(row, differences, digits, guard > 3) for row, differences in rows
            ):
                return mpmath.matrix(
                    [
                        [0 if abs(x) <= abs(x - y) else x for x, y in zip(*pair, strict=True)]
                        for pair in pairs
                    ]
                ).T
    raise ConvergenceError(
        f"finite differences did not converge to {digits} digits: the function is not smooth at "
        "this point, or does not follow mpmath's working precision"
    )


def _to_mpmath(x: Any) -> Any:
    return (
        mpmath.mpf(x.numerator) / x.denominator if isinstance(x, Fraction) else mpmath.mpmathify(x)
    )


def _has_converged(row: list[Any], differences: list[Any], digits: int, may_vanish: bool) -> bool:
    unit, largest = mpmath.mpf(10) ** -digits, max(map(abs, row))
    if may_vanish and largest < unit:
        return all(abs(difference) < unit for difference in differences)
    return all(abs(difference) <= unit * largest for difference in differences)


def _estimate_column(
    f: Callable[..., Any], coordinates: list[Any], k: int, step_digits: int
) -> tuple[list[Any], list[Any]]:
    step = (abs(coordinates[k]) or 1) * mpmath.mpf(10) ** -step_digits

    def evaluate_at_offset(offset: int) -> list[Any]:
        values = flatten_numbers(
            f(*coordinates[:k], coordinates[k] + offset * step, *coordinates[k + 1 :])
        )
        if all(isinstance(value, float) for value in values):
            raise InputError(
                "the function returns floats, whose differences at so small a step are 0; "
                "write it with mpmath, or use ungarble.testing.assert_jacobian"
            )
        return values

    far_left, left, right, far_right = map(evaluate_at_offset, (-2, -1, 1, 2))
    return (
        [(b - a) / (2 * step) for a, b in zip(left, right, strict=True)],
        [(b - a) / (4 * step) for a, b in zip(far_left, far_right, strict=True)],
    )
