"""Double-exponential quadrature and divergence tests at singular or infinite endpoints."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import pairwise
from typing import Any

from flint import acb, arb, ctx, fmpq

from ungarble.balls.arithmetic import (
    MAX_LOG_SIZE,
    ONE,
    ZERO,
    Infinite,
    compute_log_radius,
    compute_log_size,
    count_accurate_bits,
    from_log_size,
    is_finite,
    narrow_to_real,
)
from ungarble.balls.methods.budget import MAX_PRECISION, Sampler, Values, count_missing_bits
from ungarble.balls.methods.quadrature_nodes import (
    get_double_exponential_node,
    get_gauss_legendre_rule,
)

_PRIMES = (2, 3, 5, 7, 11, 13, 17, 19)


@dataclass(frozen=True)
class Endpoint:
    """The origin of the points ``anchor + direction * distance``."""

    anchor: Any  # a fraction
    radius: Any  # the uncertainty of the anchor
    direction: int

    def count_extra_bits(self, distance: float) -> float:
        """Return the extra bits that resolve an offset of log size ``distance`` from the anchor."""
        return max(0, compute_log_size(self.anchor) - distance)

    def get_point(self, distance: Any) -> Any:
        point = self.anchor + self.direction * distance
        return point + arb(0, arb(self.radius)) if self.radius else point


def estimate_converged_errors(
    sums: Sequence[Values], tolerances: Sequence[float]
) -> list[float] | None:
    """Return the log errors of the last of ``sums``, or None if they exceed ``tolerances``.

    Each of ``sums`` uses twice the nodes of the previous one.
    """
    errors = []
    for tolerance, *column in zip(tolerances, *sums[-3:], strict=True):
        change = compute_log_size(arb(0) + _get_midpoint(column[-1] - column[-2]))
        error = change
        if len(column) == 3 and change > tolerance:
            # The accurate digits roughly double at each level; only half of that gain is assumed.
            gain = compute_log_size(_get_midpoint(column[-2] - column[0])) - change
            error = change - gain if gain > 12 and change - tolerance < 0.8 * gain else change
        if error > max(
            tolerance, compute_log_radius(column[-1]) + 2, compute_log_radius(column[-2]) + 2
        ):
            return None
        errors.append(error)
    return errors


def _get_midpoint(value: Any) -> Any:
    return value.mid() if type(value) in (arb, acb) else value


class DoubleExponential:
    """The trapezoid rule after a transformation that clusters nodes at the endpoints.

    It covers the interval of length ``width`` between two ``ends``, or the ray from a single
    endpoint, for which ``width`` sets the scale.
    """

    def __init__(
        self,
        sampler: Sampler,
        ends: Sequence[Endpoint],
        width: Any,
        log_tolerances: Sequence[float],
        bits: int,
    ) -> None:
        self._sampler, self._ends, self._bits = sampler, ends, bits
        self._width = arb(width)
        self._is_infinite = len(ends) == 1
        self.tolerances = list(log_tolerances)
        self.extents = [0.0, 0.0]  # the range of t towards each endpoint
        self.has_undecayed_terms = False  # the terms did not decay

    def _evaluate_term(self, t: float) -> Values:
        node, weight = get_double_exponential_node(t, self._is_infinite)
        end = self._ends[t > 0 and not self._is_infinite]
        distance, weight = node * self._width, weight * self._width
        distance = distance.mid()
        log_distance = compute_log_size(distance)
        extra_bits = end.count_extra_bits(log_distance)
        if extra_bits > MAX_PRECISION / 2:
            return [arb.nan()] * len(self.tolerances)
        # At extreme distances, cancellation and the bits needed grow with the variable's log size.
        log_weight = compute_log_size(weight)
        log_tolerances = [tolerance - log_weight - 4 for tolerance in self.tolerances]
        extra_bits = max(extra_bits, min(abs(log_distance), MAX_PRECISION / 8))
        values = self._sampler.evaluate_accurately(
            lambda: end.get_point(distance), self._bits + 4, log_tolerances, extra_bits
        )
        return [
            value * weight
            if is_finite(value) and count_missing_bits(value, 8, log_tolerance + 16) <= 0
            else arb.nan()
            for value, log_tolerance in zip(values, log_tolerances, strict=True)
        ]

    def _evaluate_terms(self, positions: Sequence[float]) -> list[Values]:
        """Return the terms at ``positions``, at higher precision only where a ball is wide."""
        body = self._sampler.body
        if not body.bounded:  # too expensive to evaluate twice
            return list(map(self._evaluate_term, positions))
        self._sampler.effort.charge_evaluations(body, len(positions))
        function, width, is_infinite = self._sampler.get_function(), self._width, self._is_infinite
        max_radii = [from_log_size(tolerance - 4) for tolerance in self.tolerances]
        origins = [(arb(end.get_point(ZERO)), end.direction * width) for end in self._ends]
        rows: list[Values] = []
        for t in positions:
            node, weight = get_double_exponential_node(t, is_infinite)
            origin, span = origins[t > 0 and not is_infinite]
            weight *= width
            row: Values = [value * weight for value in function(origin + span * node)]
            for value, max_radius in zip(row, max_radii, strict=True):
                if type(value) not in (arb, acb) or not value.rad() < max_radius:
                    row = self._evaluate_term(t)
                    break
            rows.append(row)
        return rows

    def compute_integrals(
        self, check_divergence: Callable[[], bool], min_step: float
    ) -> tuple[Values, list[float]] | None:
        """Return the integrals and their log errors, or None if the rule does not converge.

        ``check_divergence`` is called if the terms decay slowly. Refinement stops at ``min_step``.
        """
        step = 0.5
        total = self._evaluate_term(0.0)
        self._update_tolerances(total)
        for side, sign in enumerate((-1, 1)):
            negligible_count = count = 0
            while negligible_count < 2:
                count += 1
                (term,) = self._evaluate_terms([sign * count * step])
                failed = (
                    count * step > self._bits + 10
                    or max(map(compute_log_size, term)) >= MAX_LOG_SIZE
                )
                if failed and negligible_count:
                    break
                if failed or (count == 11 and not negligible_count and check_divergence()):
                    self.has_undecayed_terms = True
                    return None
                is_negligible = all(
                    compute_log_size(v) <= f - 2 for v, f in zip(term, self.tolerances, strict=True)
                )
                negligible_count = negligible_count + 1 if is_negligible and count >= 4 else 0
                self._update_tolerances(term)
                total = [a + b for a, b in zip(total, term, strict=True)]
            self.extents[side] = (count - 1) * step
        sums = [[value * step for value in total]]
        while step > min_step:
            step /= 2
            indices = range(1 - int(self.extents[0] / step), int(self.extents[1] / step), 2)
            rows = self._evaluate_terms([k * step for k in indices])
            total = [sum(column) for column in zip(total, *rows, strict=True)]
            if not all(map(is_finite, total)):
                return None
            sums.append([value * step for value in total])
            self._update_tolerances(sums[-1])
            if (errors := estimate_converged_errors(sums, self.tolerances)) is not None:
                return sums[-1], [max(pair) for pair in zip(errors, self.tolerances, strict=True)]
        return None

    def _update_tolerances(self, values: Values) -> None:
        self.tolerances = [
            max(tolerance, compute_log_size(value) - self._bits) if is_finite(value) else tolerance
            for tolerance, value in zip(self.tolerances, values, strict=True)
        ]


def integrate_logarithmic_tail(
    sampler: Sampler, end: Endpoint, is_infinite: bool, tolerances: Sequence[float], bits: int
) -> tuple[Any, Values, list[float]] | None:
    """Integrate a tail at ``end`` that decays as slowly as 1/(x log^2 x).

    Return a distance, the integrals beyond it and their log errors, or None. Beyond a distance 2**k
    with k large, such an integrand is a smooth function of 1/k.
    """
    start = (
        bits
        + sampler.body.max_feature_exponent
        + int(abs(compute_log_size(end.anchor)) if end.anchor else 0)
    )
    sums = []
    for count in (6, 8, 10, 12, 14):
        total: Values = [arb(0)] * len(tolerances)
        for node, weight in zip(*get_gauss_legendre_rule(count), strict=True):
            for s in ((1 - node) / 2, (1 + node) / 2):
                k = start / s
                distance = (arb(2) ** (k if is_infinite else -k)).mid()
                log_tolerances = [-math.inf] * len(tolerances)
                row = sampler.evaluate_accurately(
                    partial(end.get_point, distance), bits, log_tolerances, float(k) + 16
                )
                factor = weight * distance * k * arb(2).log() / (2 * s)
                total = [
                    subtotal + value * factor for subtotal, value in zip(total, row, strict=True)
                ]
        if not all(count_accurate_bits(value) > bits - 16 for value in total):
            return None
        sums.append(total)
        log_tolerances = [
            max(t, compute_log_size(value) - bits) + 4
            for t, value in zip(tolerances, total, strict=True)
        ]
        if (
            len(sums) > 1
            and (errors := estimate_converged_errors(sums[-2:], log_tolerances)) is not None
        ):
            return fmpq(2) ** (start if is_infinite else -start), total, errors
    return None


def may_hide_divergence(sampler: Sampler, end: Endpoint, is_infinite: bool) -> bool:
    """Return whether an integrand decays too slowly very near ``end``, however small it is there.

    A term such as 10⁻⁸⁰/x is below any tolerance at every node, but is not integrable.
    """
    exponent = 2**40 if is_infinite or not (end.anchor or end.radius) else 4096
    distance = from_log_size(exponent if is_infinite else -exponent)
    with ctx.extraprec(0 if exponent > 4096 else exponent):
        values = sampler(end.get_point(distance))
    return any(
        type(value) in (arb, acb)
        and count_accurate_bits(value) > 30
        and compute_log_size(value * distance) > -exponent / 4
        for value in values
    )


def detect_divergence(
    sampler: Sampler, end: Endpoint, is_infinite: bool, column: int = 0
) -> Infinite | None:
    """Return an infinity if the integrand has constant sign and is not integrable at ``end``."""

    def evaluate_scaled_integrand(k: int, multiplier: float) -> Any:
        distance = from_log_size(k if is_infinite else -k) * multiplier
        extra_bits = (
            end.count_extra_bits(compute_log_size(distance)) if not is_infinite else min(k, 4096)
        )
        log_tolerances = [-math.inf] * sampler.body.count
        return (
            sampler.evaluate_accurately(
                lambda: end.get_point(distance), 40, log_tolerances, extra_bits
            )[column]
            * distance
        )

    max_exponent = sampler.body.max_feature_exponent
    exact = is_infinite or (end.anchor == 0 and not end.radius)
    return detect_divergent_growth(
        evaluate_scaled_integrand,
        [2**40] * exact + [1024 + max_exponent, 32 + max_exponent, max_exponent],
        "the integral",
    )


def detect_divergent_growth(
    evaluate_term: Callable[[int, float], Any], starts: Sequence[int], description: str
) -> Infinite | None:
    """Return an infinity if the sum over k of ``evaluate_term(k, 1)`` diverges.

    Each term is evaluated at the distance 2**k times the second argument. The terms' logarithms are
    fitted to a k + m log k + c; the sum diverges if a > 0, or if a = 0 and m >= -1.
    """
    for start in starts:
        magnitudes = [narrow_to_real(evaluate_term(start << j, 1.0)) for j in range(3)]
        if compute_log_size(magnitudes[-1]) < -start / 4:
            return None
        if not all(count_accurate_bits(h) > 30 for h in magnitudes):
            continue
        if not _is_monotonic(
            [magnitudes[0], *(evaluate_term(start, math.sqrt(p)) for p in _PRIMES)]
        ):
            return None
        unit = acb(magnitudes[2]).sgn()
        if not all(abs(acb(h).sgn() - unit) < 0.1 for h in magnitudes):
            return None
        with ctx.workprec(128):
            first, second, third = (abs(acb(h)).log() / arb(2).log() for h in magnitudes)
            curvature, power = third - 2 * second + first, second - first
        if (curvature > 0.05 and power > 0) or (abs(curvature) < 1e-6 and power > -1 - 1e-6):
            real = type(magnitudes[2]) is not acb
            direction = (ONE if magnitudes[2] > 0 else -ONE) if real else unit
            return Infinite(direction, f"{description} diverges")
        return None
    return None


def _is_monotonic(magnitudes: Sequence[Any]) -> bool:
    """Return whether ``magnitudes``, at increasing irregular points, are monotonic with one
    sign.
    """
    if not all(
        count_accurate_bits(h) > 20 and abs(acb(h).sgn() - acb(magnitudes[0]).sgn()) < 0.1
        for h in magnitudes
    ):
        return False
    ratios = [abs(acb(b) / a) for a, b in pairwise(magnitudes)]
    return all(ratio > 0.99999 for ratio in ratios) or all(ratio < 1.00001 for ratio in ratios)
