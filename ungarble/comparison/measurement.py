"""Numbers measured at one point, their tolerance, and the measurement of a symbolic value."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any, Protocol

import mpmath

from ungarble.balls.evaluate import Outcome, Status, evaluate_program
from ungarble.comparison.point_evaluation import ExactPoint
from ungarble.ir.program import Program, lower_terms
from ungarble.ir.terms import TermMatrix, Value, get_entries
from ungarble.ir.traversal import get_free_variables

_MAX_CANCELLATION_FACTOR = 10**6
_MAX_ATTEMPTS = 5  # each doubles the working precision
_GUARD_DIGITS = 10


@dataclass(frozen=True)
class Measurement:
    """The entries of a scalar or an array, in row-major order. An empty sequence means zeros."""

    values: Sequence[Any]
    shape: tuple[int, ...] = ()
    scales: Sequence[Any] = ()  # the magnitude of each entry's largest term
    errors: Sequence[Any] = ()  # a difference within this bound is inconclusive
    allowances: Sequence[Any] = ()  # a difference within this bound is accepted
    error_reason: str = "the error is too large to compare"


class Measurable(Protocol):
    """A source of measurements. A returned string is the reason that a point has none."""

    def measure_at(self, point: ExactPoint) -> Measurement | str:
        """Return the values at ``point``."""

    def refine_measurement(self, point: ExactPoint, measurement: Measurement) -> Measurement | str:
        """Return ``measurement`` with better values or bounds. Called only after a mismatch."""


@dataclass(frozen=True, kw_only=True)
class Tolerance:
    """The difference that counts as agreement, beside the measurements' own allowances."""

    relative: Any
    max_digits: int  # the reference's accuracy, and the largest digit count reported
    allows_cancellation: bool = False  # ``relative`` applies to ``compute_magnitudes``
    term_rounding: float = 0.0  # accepted in addition, as a multiple of an entry's largest term
    is_float64: bool = False  # overflow is inconclusive, and underflow is accepted


@dataclass(frozen=True)
class ReferenceValue:
    """A symbolic ``value``, measured in ball arithmetic to ``digits``."""

    value: Value
    digits: int

    def measure_at(self, point: ExactPoint, *, confirm: bool = False) -> Measurement | str:
        program = get_value_program(self.value)
        for attempt in range(_MAX_ATTEMPTS):
            outcomes = evaluate_program(
                program, point, (self.digits + 3) << attempt, confirm=confirm
            )
            failed = [outcome for outcome in outcomes if outcome.status is not Status.OK]
            if reasons := [o.reason for o in failed if o.status is not Status.IMPRECISE]:
                return f"it has no value: {reasons[0]}"
            # A ball that contains zero may be a small value hidden by cancellation.
            is_ambiguous_zero = any(o.ball.contains(0) and not o.ball.is_zero() for o in outcomes)
            if failed or (is_ambiguous_zero and attempt == 0):
                continue
            measurement = self._convert_outcomes(outcomes)
            magnitudes = compute_magnitudes(measurement)
            if all(
                error * 10**self.digits <= magnitude
                for error, magnitude in zip(measurement.errors, magnitudes, strict=True)
            ):
                return measurement
        return f"cancellation leaves it fewer than {self.digits} digits"

    def refine_measurement(self, point: ExactPoint, measurement: Measurement) -> Measurement | str:
        """Repeat the measurement, confirming each integral and series by a second method."""
        return self.measure_at(point, confirm=True)

    def _convert_outcomes(self, outcomes: Sequence[Outcome]) -> Measurement:
        context = get_mpmath_context(self.digits)

        def convert_midpoint(ball: Any) -> Any:
            return context.mpf(tuple(map(int, ball.mid().man_exp())))

        return Measurement(
            [0 if o.ball.contains(0) else context.convert(o.to_mpmath()) for o in outcomes],
            self.value.shape if isinstance(self.value, TermMatrix) else (),
            scales=[convert_midpoint(outcome.scale) for outcome in outcomes],
            errors=[convert_midpoint(outcome.ball.rad()) for outcome in outcomes],
        )


def compute_magnitudes(measurement: Measurement) -> list[Any]:
    """Return the magnitude that each entry's error is relative to, allowing for cancellation.

    It is the entry's largest term, capped at ``_MAX_CANCELLATION_FACTOR`` times the entry.
    """
    sizes = [abs(value) for value in measurement.values]
    largest = max(sizes)
    return [
        max(size, min(scale, _MAX_CANCELLATION_FACTOR * size), largest / _MAX_CANCELLATION_FACTOR)
        if size
        else max(scale, largest) or 1
        for size, scale in zip(sizes, measurement.scales or sizes, strict=True)
    ]


@cache
def get_mpmath_context(digits: int) -> Any:
    """Return a private mpmath context for ``digits``; the global one is not thread-safe."""
    context = mpmath.MPContext()
    context.dps = digits + _GUARD_DIGITS
    return context


@lru_cache(maxsize=64)
def get_value_program(value: Value) -> Program:
    """Return the cached program for ``value``, with its inputs in alphabetical order."""
    return lower_terms(get_entries(value), sorted(get_free_variables(value)))
