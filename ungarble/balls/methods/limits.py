"""Limits and derivatives, by evaluation very near the point at adaptive precision."""

import math
from collections.abc import Iterator
from functools import cache
from itertools import pairwise
from operator import mul
from typing import Any

from flint import acb, arb, ctx, fmpq, fmpq_poly

from ungarble.balls.arithmetic import (
    MAX_LOG_SIZE,
    ONE,
    ZERO,
    Failure,
    Infinite,
    Status,
    add_error,
    compute_log_radius,
    compute_log_size,
    from_log_size,
    is_finite,
    make_unconverged,
    narrow_to_real,
    to_rational,
)
from ungarble.balls.methods import extrapolation
from ungarble.balls.methods.budget import (
    Body,
    EvaluationContext,
    MethodAborted,
    Sampler,
    Values,
    count_missing_bits,
    refine_precision,
    require_finite,
)
from ungarble.balls.methods.mpmath_cross_check import require_agreement

_NO_CONVERGENCE = make_unconverged("the limit did not converge")
_NO_LIMIT = Failure(Status.DIVERGENT, "the limit does not exist")
_DISTANCE_MULTIPLIERS = (fmpq(1009, 997), fmpq(1543, 1013), fmpq(1789, 1021))  # irregular ratios
_MAX_EXACT_DEPTH = 5000  # bits; up to this, the offset is represented exactly


def compute_limit(
    body: Body, point: Any, sides: str, is_integer: bool, bits: int, context: EvaluationContext
) -> tuple[Any, float]:
    """Return the limit of ``body`` at ``point`` from ``sides``, and its scale.

    With ``is_integer``, a variable that tends to infinity takes only integer values.
    """
    if type(point) is Infinite:
        if body.has_loops and is_integer:
            return _compute_sequence_limit(body, point, bits, context)
        return _OneSidedLimit(
            body, point, point.direction, is_integer, bits, context
        ).compute_limit()
    require_finite([point], "the point of a limit")
    results: list[tuple[Any, float, bool]] = []
    for side in sides:
        approach = _OneSidedLimit(body, point, ONE if side == "+" else -ONE, False, bits, context)
        try:
            results.append((*approach.compute_limit(), approach.is_real))
        except MethodAborted as stop:
            results.append((stop.result, -math.inf, approach.is_real))
    # If the function is real on only one side, that side is taken as its domain.
    results = [side for side in results if side[2]] or results
    (left, scale, _), (right, other_scale, _) = results[0], results[-1]
    scale = max(scale, other_scale)
    for value in (left, right):
        if type(value) is Failure:
            return value, scale
    if type(left) is Infinite or type(right) is Infinite:
        has_same_direction = type(left) is type(right) and acb(left.direction).overlaps(
            acb(right.direction)
        )
        return left if has_same_direction else _NO_LIMIT, scale
    if compute_log_size(acb(left - right).mid()) > max(
        scale - bits / 2, compute_log_radius(left - right) + 4
    ):
        return _NO_LIMIT, scale
    return narrow_to_real(acb(left).union(acb(right))), scale


class _OneSidedLimit:
    """A one-sided limit, sampled at distances 2**-k from ``point``, or at 2**k towards infinity."""

    def __init__(
        self,
        body: Body,
        point: Any,
        direction: Any,
        is_integer: bool,
        bits: int,
        context: EvaluationContext,
    ) -> None:
        self._sampler, self._bits, self._context = Sampler(body, context), bits, context
        self._point, self._direction, self._is_integer = point, direction, is_integer
        self._is_infinite = type(point) is Infinite
        self.is_real = False

    def _evaluate_at_depth(self, k: int, sample_index: int, tolerance: float) -> Any:
        def compute_point() -> Any:
            if k > _MAX_EXACT_DEPTH:
                distance = from_log_size(k if self._is_infinite else -k) * arb(
                    _DISTANCE_MULTIPLIERS[sample_index]
                )
            elif self._is_integer:
                start = (_DISTANCE_MULTIPLIERS[sample_index] * 2**k).floor()
                distance = fmpq(start + (sample_index - start) % 3 * 4 + (sample_index - start) % 2)
            else:
                distance = _DISTANCE_MULTIPLIERS[sample_index] * fmpq(2) ** (
                    k if self._is_infinite else -k
                )
            offset = self._direction * distance
            return offset if self._is_infinite else self._point + offset

        extra_bits = k if k <= _MAX_EXACT_DEPTH else 2 * math.log2(k)
        return narrow_to_real(
            self._sampler.evaluate_accurately(
                compute_point, self._bits + 4, [tolerance], extra_bits
            )[0]
        )

    def _iterate_depths(self) -> Iterator[int]:
        k = self._bits + self._sampler.body.max_feature_exponent
        while k <= _MAX_EXACT_DEPTH:
            yield k
            k *= 2
        if self._is_infinite or self._point == 0:
            # Here only the exponent grows, which resolves limits that converge as slowly as 1/log
            # x.
            yield from (2**j for j in (40, 41, 42, self._bits + 20, self._bits + 60) if j < 1000)

    def compute_limit(self) -> tuple[Any, float]:
        reference_sizes = [
            compute_log_size(self._evaluate_at_depth(k, 0, -math.inf)) for k in (1, 4)
        ]
        typical_size = min((s for s in reference_sizes if math.isfinite(s)), default=0.0)
        rows: list[list[Any]] = []
        for k in self._iterate_depths():
            needed_precision = self._context.needs_more_precision
            tolerance = min(typical_size, 0) - 2 * self._bits
            row = [self._evaluate_at_depth(k, sample_index, tolerance) for sample_index in range(3)]
            if not all(
                is_finite(v) and count_missing_bits(v, self._bits - 16, tolerance) <= 0 for v in row
            ):
                if not rows:
                    return self._retry_at_lower_depth(row)
                self._context.needs_more_precision = needed_precision or (
                    self._context.needs_more_precision and len(rows) < 2
                )
                break
            self.is_real = self.is_real or all(type(value) is not acb for value in row)
            rows.append(row)
            if len(rows) > 1 and (result := self._check_convergence(rows[-2], row, typical_size)):
                return result
        failure = self._classify_nonconvergence(rows)
        if failure is _NO_CONVERGENCE and (result := self._extrapolate_in_log(typical_size)):
            return result
        return failure, -math.inf

    def _extrapolate_in_log(self, typical_size: float) -> tuple[Any, float] | None:
        """Extrapolate a power series in 1/log x by Neville's algorithm, or return None.

        This applies where cancellation makes the largest depths unreachable.
        """
        first_depth = 2 * self._bits + self._sampler.body.max_feature_exponent
        scale = min(typical_size, 0)
        precise = _OneSidedLimit(
            self._sampler.body,
            self._point,
            self._direction,
            self._is_integer,
            2 * self._bits,
            self._context,
        )
        nodes: list[Any] = []
        row: list[Any] = []
        estimates: list[Any] = []
        with ctx.workprec(2 * self._bits + 64):
            for index in range(min(self._bits // 4 + 6, _MAX_EXACT_DEPTH // first_depth * 2 - 2)):
                depth = first_depth * (index + 2) // 2
                value = precise._evaluate_at_depth(depth, index % 3, scale - 2 * self._bits)
                if not is_finite(value):
                    return None
                nodes.append(
                    1
                    / (
                        arb(_DISTANCE_MULTIPLIERS[index % 3]).log()
                        * (1 if self._is_infinite else -1)
                        + depth * arb.const_log2()
                    )
                )
                previous_row, row = row, [value]
                for node, previous in zip(nodes[-2::-1], previous_row, strict=True):
                    row.append((row[-1] * node - previous * nodes[-1]) / (node - nodes[-1]))
                estimates.append(row[-1])
                size = max(compute_log_size(row[-1]), scale)
                change = max(compute_log_size(row[-1] - other) for other in estimates[-4:])
                if index > 3 and change < size - self._bits:
                    return add_error(row[-1], from_log_size(change + 2)), size
        return None

    def _check_convergence(
        self, previous_row: list[Any], row: list[Any], typical_size: float
    ) -> tuple[Any, float] | None:
        largest, previous_size = (
            max(map(compute_log_size, row)),
            max(map(compute_log_size, previous_row)),
        )
        change = max(compute_log_size(value - row[0]) for value in (*previous_row, *row))
        if -MAX_LOG_SIZE < largest < MAX_LOG_SIZE and change <= largest - self._bits + 8:
            return add_error(row[0], from_log_size(change)), largest
        if largest < min(typical_size, 0) - self._bits - 8 and largest <= previous_size + 1:
            zero = acb(0) if type(row[0]) is acb else ZERO
            return add_error(zero, from_log_size(largest + 1)), min(typical_size, 0)
        return None

    def _retry_at_lower_depth(self, row: list[Any]) -> tuple[Any, float]:
        """Estimate the limit at lower depths if ``row`` overflows a ball, as exp(exp(x)) does."""
        if all(type(value) is Failure and value.status is Status.UNDEFINED for value in row):
            raise MethodAborted(row[0])
        k = self._sampler.body.max_feature_exponent // 2
        rows = [
            [self._evaluate_at_depth(k << j, sample_index, -math.inf) for sample_index in range(3)]
            for j in range(3)
        ]
        if all(is_finite(value) for row in rows for value in row):
            self.is_real = all(type(value) is not acb for value in rows[-1])
            if result := self._check_convergence(rows[1], rows[2], 0):
                return result
            if (
                compute_log_size(rows[2][0])
                >= min(4 * compute_log_size(rows[1][0]), MAX_LOG_SIZE)
                > 64
            ):
                return self._classify_nonconvergence(rows), -math.inf
        if self._is_infinite and self._sampler.body.phases is None:
            return _compute_sequence_limit(
                self._sampler.body, self._point, self._bits, self._context
            )
        raise MethodAborted(_NO_CONVERGENCE)

    def _classify_nonconvergence(self, rows: list[list[Any]]) -> Any:
        """Classify the samples ``rows`` as an infinite limit, no limit or unconverged."""
        if len(rows) < 3:
            return _NO_CONVERGENCE
        last = [acb(value) for row in rows[-3:] for value in row]
        unit = last[-1].sgn()
        if all(abs(value.sgn() - unit) < 0.01 for value in last):
            magnitudes = [abs(acb(row[0])) for row in rows[-3:]]
            increments = magnitudes[1] - magnitudes[0], magnitudes[2] - magnitudes[1]
            if (
                increments[0] > 0
                and increments[1] > 1.999 * increments[0]
                and magnitudes[2] > 1.5 * magnitudes[0]
            ):
                real = type(rows[-1][-1]) is not acb
                direction = (ONE if unit.real > 0 else -ONE) if real else unit
                return Infinite(direction, "the limit is infinite")
        spreads = [max(compute_log_size(value - row[0]) for value in row) for row in rows]
        has_constant_spread = (
            min(spreads[-3:]) > spreads[0] - 4
            and MAX_LOG_SIZE > spreads[-1] > compute_log_size(rows[-1][0]) - 8
        )
        return _NO_LIMIT if has_constant_spread and self._is_oscillating(rows) else _NO_CONVERGENCE

    @staticmethod
    def _is_oscillating(rows: list[list[Any]]) -> bool:
        values = [acb(value).real for row in rows for value in row]
        rising = [bool(b > a) for a, b in pairwise(values)]
        return min(rising.count(True), rising.count(False)) >= len(rows) - 1


def _compute_sequence_limit(
    body: Body, point: Infinite, bits: int, context: EvaluationContext
) -> tuple[Any, float]:
    """Extrapolate the limit of ``body``, a sum or product of n terms, too slow at large n."""
    sampler = Sampler(body, context)
    count = extrapolation.count_required_terms(bits)

    def extrapolate_subsequence(first: int, stride: int) -> Any:
        with ctx.workprec(3 * bits + 64):
            points = (point.direction * stride * (first + n) for n in range(count))
            values = [sampler(x)[0] + arb(0) for x in points]
            require_finite(values, "the sequence")
            return extrapolation.extrapolate_limit(values, first, bits)

    # Both odd and even terms are sampled, so that (-1)^n has no limit.
    estimates = [
        v
        for sampling in ((8, 1), (7, 3), (9, 7))
        if (v := extrapolate_subsequence(*sampling)) is not None
    ]
    if len(estimates) < 2:
        raise MethodAborted(_NO_CONVERGENCE)
    scale = max(compute_log_size(estimates[-1]), compute_log_size(sampler(point.direction * 4)[0]))
    (error,) = require_agreement(estimates[-1:], estimates[-2:-1], [scale - bits])
    return add_error(estimates[-1], from_log_size(error)), scale


def compute_derivative(
    body: Body, point: Any, order: Any, bits: int, context: EvaluationContext
) -> tuple[Any, float]:
    """Return the derivative of ``body`` of ``order`` at ``point``, and its scale.

    The forward and backward differences must agree.
    """
    order = fmpq(order) if isinstance(order, int) else to_rational(order)
    if order is None or order.q != 1 or not 0 <= order <= 200:
        raise MethodAborted(
            make_unconverged("the order of a derivative is not a small whole number")
        )
    require_finite([point], "the point of a derivative")
    n, sampler = int(order), Sampler(body, context)
    extra_depth = (max(0.0, -compute_log_size(point)) if abs(point) > 0 else 0) + min(
        body.log_range, 100
    )
    # More points allow a larger step, which avoids most of the precision that high orders need.
    for error_order in (8, 1) if n > 1 else (1,):
        depth = bits // error_order + int(extra_depth) + 10 + n.bit_length()
        backward, forward, function_size = _compute_differences(
            sampler, point, n, error_order, depth, bits
        )
        value = narrow_to_real(acb(backward).union(acb(forward)))
        log_difference = compute_log_size(acb(forward - backward).mid())
        if log_difference <= max(
            compute_log_size(value) - (bits / 2 if error_order == 1 else bits - 4),
            compute_log_radius(forward) + 2,
        ):
            return add_error(value, from_log_size(log_difference + 2)), compute_log_size(
                value
            ) if abs(value) > 0 else function_size
        if compute_log_size(value) < max(function_size, 0) - (
            bits / 2 if error_order == 1 else bits - 4
        ):
            return add_error(value, 4 * acb(value).abs_upper()), max(function_size, 0)
    raise MethodAborted(make_unconverged("the function may have no derivative there"))


def _compute_differences(
    sampler: Sampler, point: Any, n: int, error_order: int, depth: int, bits: int
) -> tuple[Any, Any, float]:
    """Return backward and forward estimates, and the function's log size.

    Their errors are O(step ** ``error_order``).
    """
    step, weights = fmpq(1, 2**depth), _compute_stencil_weights(n, error_order)
    function_size = -math.inf

    def evaluate_stencils() -> Values:
        nonlocal function_size
        estimates = []
        # The two steps differ in length, so that symmetry cannot mask an error common to both.
        for h in (-step, step * 3 / 2):
            values = [sampler(point + k * h)[0] for k in range(len(weights))]
            function_size = max(map(compute_log_size, values))
            estimates.append(sum(map(mul, weights, values, strict=False), arb(0)) / h**n)
        return estimates

    def compute_deficit(values: Values) -> float:
        return max(count_missing_bits(value, bits, function_size - 2 * bits) for value in values)

    with ctx.extraprec(n * depth + 2 * (n + error_order) + 16):
        backward, forward = estimates = refine_precision(
            evaluate_stencils, compute_deficit, sampler.effort
        )
    require_finite(estimates, "the function")
    return backward, forward, function_size


@cache
def _compute_stencil_weights(n: int, error_order: int) -> list[Any]:
    """Return the finite-difference weights of the nodes 0, 1, 2... for derivative ``n`` at 0."""
    count = n + error_order
    nodal = math.prod(fmpq_poly([-k, 1]) for k in range(count))
    parts = [nodal // fmpq_poly([-k, 1]) for k in range(count)]
    return [part[n] * math.factorial(n) / part(k) for k, part in enumerate(parts)]
