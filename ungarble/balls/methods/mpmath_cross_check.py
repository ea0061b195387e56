"""Cross-checks integrals that have no rigorous bound against mpmath's quadrature."""

import math
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any

from flint import acb, arb, ctx
lazy import mpmath

from ungarble.balls.arithmetic import (
    compute_log_radius,
    compute_log_size,
    from_log_size,
    is_finite,
    make_unconverged,
    to_mpmath,
)
from ungarble.balls.methods.budget import GUARD_BITS, MethodAborted, Sampler, Values, require_finite
from ungarble.balls.methods.double_exponential import Endpoint

_Part = tuple[Callable[[Any], Values], Sequence[float]]  # an integrand and its split points

DISAGREEMENT = make_unconverged("two methods do not agree on an integral, series or limit")


def require_agreement(first: Values, second: Values, errors: Sequence[float]) -> list[float]:
    """Return log errors that cover both ``first`` and ``second``.

    Raise MethodAborted if they differ by much more than ``errors``.
    """
    combined_errors = []
    for one, other, error in zip(first, second, errors, strict=True):
        log_difference = (
            compute_log_size(acb(one - other).mid()) if is_finite(one - other) else math.nan
        )
        if (
            not log_difference
            <= max(error, compute_log_radius(one), compute_log_radius(other)) + 16
        ):
            raise MethodAborted(DISAGREEMENT)
        combined_errors.append(max(error, log_difference + 1))
    return combined_errors


def cross_check_panel(
    sampler: Sampler, a: Any, b: Any, values: Values, errors: list[float]
) -> list[float]:
    """Check the Gauss rule's ``values`` from ``a`` to ``b`` against tanh-sinh quadrature."""
    half = arb((b - a) / 2)

    def evaluate_integrand(t: Any) -> Values:
        tolerances = [error - compute_log_size(half) for error in errors]
        row = sampler.evaluate_accurately(
            lambda: (a + b) / 2 + half * t, ctx.prec - GUARD_BITS, tolerances
        )
        return [value * half for value in row]

    return _cross_check_values([(evaluate_integrand, [-1, 1])], "tanh-sinh", values, errors)


def cross_check_endpoints(
    sampler: Sampler,
    ends: Sequence[Endpoint],
    width: Any,
    extents: Sequence[float],
    values: Values,
    errors: list[float],
) -> list[float]:
    """Check a double-exponential rule's ``values`` against the Gauss rule in log distance."""
    bits = ctx.prec - GUARD_BITS
    infinite = len(ends) == 1
    parts: list[_Part] = []
    for side in (0, 1):
        end = ends[0 if infinite else side]
        sign = 1 if infinite and side else -1
        unit = arb(width) if infinite else arb(width) / 2

        def evaluate_integrand(
            u: Any, end: Endpoint = end, sign: int = sign, unit: Any = unit
        ) -> Values:
            with ctx.extraprec(max(0, int(compute_log_size(u + 1)))):
                distance = (unit * (sign * u).exp()).mid()
            log_distance = compute_log_size(distance)
            tolerances = [error - log_distance - compute_log_size(u + 1) for error in errors]
            extra_bits = max(end.count_extra_bits(log_distance), min(abs(log_distance), 4096))
            row = sampler.evaluate_accurately(
                lambda: end.get_point(distance), bits, tolerances, extra_bits
            )
            return [value * distance for value in row]

        last = math.pi * math.sinh(extents[side]) / (2 if infinite else 1)
        split_points = [0, *(2**k for k in range(int(math.log2(last)) + 1)), last]
        parts.append((evaluate_integrand, split_points))
    return _cross_check_values(parts, "gauss-legendre", values, errors)


def _cross_check_values(
    parts: Sequence[_Part], method: str, values: Values, errors: list[float]
) -> list[float]:
    def compute_totals(guard_bits: int) -> Values:
        part_values = [
            _integrate_with_mpmath(*part, method, errors, values, guard_bits) for part in parts
        ]
        return [sum(column) for column in zip(*part_values, strict=True)]

    try:
        return require_agreement(values, compute_totals(14), errors)
    except MethodAborted:  # mpmath's error estimate may have stopped it one degree too early
        return require_agreement(values, compute_totals(50), errors)


def _integrate_with_mpmath(
    integrand: Callable[[Any], Values],
    split_points: Sequence[float],
    method: str,
    errors: Sequence[float],
    values: Values,
    guard_bits: int,
) -> Values:
    @cache
    def evaluate_row(t: Any) -> Values:
        result = integrand(arb(t))
        require_finite(result, "the integrand")
        return result

    results = []
    for column, (error, value) in enumerate(zip(errors, values, strict=True)):
        # mpmath's tolerance is absolute, so the integrand is scaled to match it to `error`.
        bits = (
            int(min(max(compute_log_size(value) - error, 30), ctx.prec))
            if error > -math.inf
            else 30
        )
        unit = from_log_size(error + bits) if error > -math.inf else arb(1)
        with mpmath.workprec(bits + guard_bits):
            result = mpmath.quad(
                lambda t, k=column, unit=unit: to_mpmath(evaluate_row(t)[k] / unit),
                split_points,
                method=method,
            )
        results.append(acb(result) * unit)
    return results
