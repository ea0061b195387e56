"""Vectorised float64 quadrature, summation and root finding.

A ``body`` is called with its bound variable, which varies along the first axis, followed by its
parameters. The result is NaN where a method does not converge.
"""

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
from scipy import special

from ungarble.runtime.arguments import Block

Body = Callable[..., Any]

_MAX_CACHED_ELEMENTS = 120_000  # per array, so that a few arrays fit in the CPU cache


def _broadcast_and_flatten(*values: Block) -> tuple[tuple[int, ...], list[Block]]:
    arrays = np.broadcast_arrays(*values)
    return arrays[0].shape, [a.ravel() * 1.0 if a.dtype.kind == "i" else a.ravel() for a in arrays]


def _apply_in_batches(method: Body, *values: Block) -> Block:
    """Apply ``method`` to 32 points at a time, since it evaluates many nodes per point."""
    shape, arrays = _broadcast_and_flatten(*values)
    with np.errstate(all="ignore"):
        batches = [
            method(*(array[start : start + 32] for array in arrays))
            for start in range(0, arrays[0].size, 32)
        ]
    return np.concatenate(batches or [np.empty(0)]).reshape(shape)[()]


def _mask_nonfinite_terms(terms: Block) -> tuple[Block, Block]:
    """Return ``terms`` with non-finite values zeroed, and the largest term adjacent to one."""
    finite = np.isfinite(terms)
    terms = np.where(finite, terms, 0)
    is_adjacent = np.zeros_like(finite)
    is_adjacent[1:] |= ~finite[:-1]
    is_adjacent[:-1] |= ~finite[1:]
    # Overflow occurs near the endpoints. A non-finite term between finite terms is a pole.
    is_contiguous = finite[0] + np.count_nonzero(finite[1:] & ~finite[:-1], axis=0) == 1
    return terms, np.where(is_contiguous, np.abs(terms * is_adjacent).max(axis=0), np.inf)


def integrate_tanh_sinh(body: Body, limits: Sequence[Block], *parameters: Block) -> Block:
    """Integrate ``body`` from ``limits[0]`` to ``limits[1]``, splitting at any further limits.

    The bound variable is a pair (nearest breakpoint, offset from it), which preserves precision
    next to a singularity or a narrow peak.
    """

    def integrate_batch(start: Block, stop: Block, *parameter_blocks: Block) -> Block:
        lower, upper = np.minimum(start.real, stop.real), np.maximum(start.real, stop.real)
        splits = [
            np.fmin(np.fmax(s.real, lower), upper) for s in parameter_blocks[: len(limits) - 2]
        ]
        breakpoints = np.sort([lower, *splits, upper], axis=0)
        total = _refine_until_converged(body, breakpoints, parameter_blocks[len(limits) - 2 :])
        total = np.where(np.isnan(lower) | (start.imag != 0) | (stop.imag != 0), np.nan, total)
        return np.where(start.real > stop.real, -total, total)

    return _apply_in_batches(integrate_batch, *limits, *parameters)


def _refine_until_converged(body: Body, breakpoints: Block, parameters: Sequence[Block]) -> Block:
    """Halve the step until two results agree.

    A zero result may have missed a peak, so it is accepted only at the last level.
    """
    result = previous = np.full(breakpoints.shape[1], np.nan)
    for level in range(3, 10):
        (pending,) = np.nonzero(np.isnan(result))
        pending_arguments = breakpoints[:, pending], [p[pending] for p in parameters]
        total, magnitude, truncation_error = _integrate_subintervals(
            _apply_tanh_sinh_rule, body, *pending_arguments, 2.0**-level
        )
        result, previous = (
            result.astype(np.result_type(previous, total)),
            previous + 0 * total[0].imag,
        )
        error = np.abs(total - previous[pending]) + truncation_error.real
        converged = (
            (error <= 1e-12 * magnitude.real)
            & np.isfinite(magnitude)
            & ((magnitude != 0) | (level == 9))
        )
        result[pending[converged]] = total[converged]
        if converged.all():
            return result
        previous = np.zeros_like(result)
        previous[pending] = total
    # At a turning point, as in 1/sqrt(cos x - cos b), rounding error dominates the nearest nodes.
    coarse, fine = (
        _integrate_subintervals(_apply_turning_point_rule, body, *pending_arguments, count)
        for count in (48, 96)
    )
    differences = np.abs([fine[0] - coarse[0], fine[0] - total, fine[1] - magnitude])
    agrees = np.all(differences <= np.array([[1e-11], [1e-6], [1e-2]]) * fine[1].real, axis=0)
    result[pending[agrees & ~converged]] = fine[0, agrees & ~converged]
    return result


def _integrate_subintervals(
    rule: Body, body: Body, breakpoints: Block, parameters: Sequence[Block], order: float
) -> Block:
    sums: Block = np.zeros((3, breakpoints.shape[1]))
    for lower, upper in itertools.pairwise(breakpoints):
        if np.any(lower < upper):
            sums = sums + np.where(lower < upper, rule(body, lower, upper, parameters, order), 0)
    return sums


def _apply_turning_point_rule(
    body: Body, a: Block, b: Block, parameters: Sequence[Block], node_count: int
) -> Block:
    """Apply Gauss-Legendre in an angle, which removes inverse square roots at the endpoints."""
    t, weights = (column[:, None] for column in special.roots_legendre(node_count))
    angle = np.pi / 4 * (1 - np.abs(t))
    node = np.where(t < 0, a, b), -np.sign(t) * (b - a) * np.sin(angle) ** 2
    terms = np.pi / 4 * (b - a) * weights * np.sin(2 * angle) * body(node, *parameters)
    return np.array([terms.sum(axis=0), np.abs(terms).sum(axis=0), 0 * a])


def compute_tanh_sinh_nodes(t: Block, step: float) -> tuple[Block, Block]:
    """Return the tanh-sinh rule on (0, 1) at ``t``: distances to an endpoint, and weights."""
    offsets = special.expit(-np.abs(np.pi * np.sinh(t)))
    return offsets, step * np.pi * np.cosh(t) * offsets * (1 - offsets)


def _apply_tanh_sinh_rule(
    body: Body, a: Block, b: Block, parameters: Sequence[Block], step: float
) -> Block:
    """Return the tanh-sinh sum, the sum of absolute terms, and a truncation error estimate."""
    t = np.arange(-6, 6 + step / 2, step)[:, None]
    bounded, (relative_offset, unit_weights) = np.isfinite(b - a), compute_tanh_sinh_nodes(t, step)
    from_a = np.where(bounded, t < 0, np.isfinite(a))
    distance = np.where(bounded, (b - a) * relative_offset, np.exp(np.pi * np.sinh(t)))
    weights = np.where(bounded, (b - a) * unit_weights, step * np.pi * np.cosh(t) * distance)
    node = np.where(from_a, a, b), np.where(from_a, distance, -distance)
    terms = weights * body(node, *parameters)
    # Where a denominator overflows, a tail that is not negligible ends abruptly in zeros.
    is_trailing_zero = np.logical_and.accumulate(~(np.abs(terms[::-1]) > 0))[::-1]
    is_overflow = is_trailing_zero & ~is_trailing_zero[0] & ~bounded & (distance > 1e3)
    terms, truncation_error = _mask_nonfinite_terms(np.where(is_overflow, np.nan, terms))
    truncation_error += np.abs(terms[0]) + np.abs(terms[-1])
    return np.array([terms.sum(axis=0), np.abs(terms).sum(axis=0), truncation_error / step])


def compute_sum(body: Body, limits: Sequence[Block], *parameters: Block) -> Block:
    """Sum ``body`` over the integers between ``limits[0]`` and ``limits[1]``, finite or not.

    Any further limits are indices at which the terms may have a peak.
    """

    def sum_batch(lower: Block, upper: Block, *blocks: Block) -> Block:
        peaks, parameter_blocks = blocks[: len(limits) - 2], blocks[len(limits) - 2 :]
        is_infinite = np.isinf(lower) | np.isinf(upper)
        total = _reduce_finite_range(
            np.add, body, *np.where(is_infinite, [[1], [0]], [lower, upper]), *parameter_blocks
        )
        for end, other_end, direction in ((upper, lower, 1), (lower, upper, -1)):
            if np.any(is_unbounded := end == direction * np.inf):
                first = np.where(np.isinf(other_end), min(direction, 0), other_end.real)
                total = total + np.where(
                    is_unbounded, _sum_series(body, first, direction, peaks, parameter_blocks), 0
                )
        return np.where((lower == np.inf) | (upper == -np.inf), np.nan, total)

    return _apply_in_batches(sum_batch, *limits, *parameters)


def compute_product(body: Body, limits: Sequence[Block], *parameters: Block) -> Block:
    """Multiply ``body`` over the integers between the finite ``limits``."""
    return _apply_in_batches(
        lambda *values: _reduce_finite_range(np.multiply, body, *values), *limits, *parameters
    )


def _reduce_finite_range(
    combine: np.ufunc, body: Body, lower: Block, upper: Block, *parameter_blocks: Block
) -> Block:
    """Reduce ``body`` with ``combine`` from ``lower`` to ``upper``.

    As in SymPy, reversed limits give the inverse of the reduction strictly between them.
    """
    count = (upper - lower).real + 1
    is_integer = np.abs(count - np.round(count)) < 1e-9
    first, length = np.where(count < 0, upper + 1, lower), np.abs(np.round(count))
    max_length = int(length.max(where=is_integer, initial=0))
    total, magnitude = np.where(is_integer, combine.identity, np.nan), 0
    for start in range(0, max_length, 1024):
        offsets = np.arange(start, min(start + 1024, max_length))[:, None]
        terms = np.where(
            offsets < length, body(first + offsets, *parameter_blocks), combine.identity
        )
        total = combine(total, combine.reduce(terms))
        magnitude = magnitude + np.abs(terms).sum(axis=0)
    total = _mask_cancellation(total, magnitude) if combine is np.add else total
    return np.where(count < 0, -total if combine is np.add else 1 / total, total)


def _mask_cancellation(total: Block, magnitude: Block) -> Block:
    """Return NaN where rounding errors in terms of total ``magnitude`` dominate their sum."""
    return np.where(magnitude > 1e5 * np.abs(total), np.nan, total)


def _sum_series(
    body: Body, first: Block, direction: int, peaks: Sequence[Block], parameters: Sequence[Block]
) -> Block:
    """Increase the term count until the tail is negligible, or else extrapolate the sums."""
    for doublings in (8, 11, 14):
        index = first + direction * np.arange(2.0**doublings)[:, None]
        terms, truncation_error = _mask_nonfinite_terms(body(index, *parameters) + 0 * index)
        magnitude = np.abs(terms).sum(axis=0)
        earlier, latest = (np.abs(terms[len(terms) // k :]).max(axis=0) for k in (4, 2))
        converged = (latest * len(terms) <= 1e-16 * magnitude) & (
            (magnitude > 0) | (doublings == 14)
        )
        if np.all(converged):
            break
    columns = np.ascontiguousarray(terms.T)  # NumPy sums pairwise only along a contiguous axis
    sums = np.array([columns[:, : 2**k].sum(axis=1) for k in range(2, doublings + 1)])
    limit, error = _extrapolate_wynn_epsilon(sums)
    increments = np.abs(np.diff(sums[-3:], axis=0))
    is_decaying = (latest < 0.95 * earlier) & (
        increments[1] <= 0.95 * increments[0] + 1e-15 * magnitude
    )
    limit = np.where(is_decaying & (error <= 1e-10 * np.abs(limit)), limit, np.nan)
    is_complete = (truncation_error <= 1e-15 * magnitude) & (magnitude < np.inf)
    for peak in peaks:
        far_index = first + np.round(peak.real - first) + np.arange(-1.0, 2)[:, None]
        is_rising = np.abs(body(far_index, *parameters)) > np.maximum(latest, 1e-17 * magnitude)
        is_complete &= ~np.any(is_rising & (direction * (far_index - index[-1]) > 0), axis=0)
    return np.where(
        is_complete,
        _mask_cancellation(np.where(converged, sums[-1], limit), magnitude),
        np.nan,
    )


def _extrapolate_wynn_epsilon(partial_sums: Block) -> tuple[Block, Block]:
    """Return the most stable of Wynn's epsilon estimates, and its last change as the error."""
    previous_column, column = np.zeros_like(partial_sums), partial_sums
    best, error = partial_sums[-1], np.abs(partial_sums[-1] - partial_sums[-2])
    while len(column) >= 4:
        for _ in range(2):
            previous_column, column = (
                column,
                previous_column[1 : len(column)] + 1 / np.diff(column, axis=0),
            )
        change = np.abs(column[-1] - column[-2])
        best, error = np.where(change < error, column[-1], best), np.fmin(change, error)
    return best, error


def find_root(body: Body, limits: Sequence[Block], *parameters: Block) -> Block:
    """Find by bisection a root of ``body``, which changes sign between the finite ``limits``."""

    def bisect_batch(lower: Block, upper: Block, *parameter_blocks: Block) -> Block:
        lower_value, upper_value = body(lower, *parameter_blocks), body(upper, *parameter_blocks)
        lower = np.where(np.sign(lower_value) * np.sign(upper_value) <= 0, lower, np.nan)
        while np.any(
            np.isfinite(middle := (lower + upper) / 2) & (middle != lower) & (middle != upper)
        ):
            is_root_above = np.sign(body(middle, *parameter_blocks)) * np.sign(lower_value) > 0
            lower, upper = (
                np.where(is_root_above, middle, lower),
                np.where(is_root_above, upper, middle),
            )
        is_root = np.abs(body(middle, *parameter_blocks)) <= np.maximum(
            np.abs(lower_value), np.abs(upper_value)
        )
        return np.where(is_root & np.isfinite(middle), middle, np.nan)

    return _apply_in_batches(bisect_batch, *limits, *parameters)


def integrate_trapezoid(body: Body, limits: Sequence[Block], *parameters: Block) -> list[Block]:
    """Compute several integrals with one trapezoid rule; ``limits`` is (lower, upper, step).

    For each integrand ``body`` returns two factors, the first independent of ``parameters``. Points
    with similar steps share nodes, so that factor is computed once for all of them.
    """
    shape, (lower, upper, step, *parameter_blocks) = _broadcast_and_flatten(*limits, *parameters)
    order = np.argsort(step)
    order = order[np.isfinite((upper - lower) / step)[order]]
    lower, upper, step, *parameter_blocks = (
        array[order] for array in (lower, upper, step, *parameter_blocks)
    )
    integrand_count = len(body(np.zeros((1, 1)), *(p[:1] for p in parameter_blocks))) // 2
    sums = np.empty((integrand_count, order.size))
    np.empty(8 * _MAX_CACHED_ELEMENTS)  # makes malloc retain the pages of smaller arrays
    start = 0
    while start < order.size:
        h = step[start]
        lookahead = slice(
            start, start + 1 + int(_MAX_CACHED_ELEMENTS * h / (upper[start] - lower[start] + h))
        )
        first, last = (
            np.minimum.accumulate(lower[lookahead]),
            np.maximum.accumulate(upper[lookahead]),
        )
        batch_size = 1 + int(
            np.count_nonzero(
                (last - first)[1:] * np.arange(1, len(last)) <= _MAX_CACHED_ELEMENTS * h
            )
        )
        points = slice(start, start + batch_size)
        x = h * np.arange(first[batch_size - 1] // h, last[batch_size - 1] // h + 2)[:, None]
        factors = body(x, *(p[points] for p in parameter_blocks))
        for row, weights, values in zip(sums, factors[::2], factors[1::2], strict=True):
            weights, values = (f if np.ndim(f) == 2 else f + 0 * x for f in (weights, values))
            row[points] = weights[:, 0] @ values * h
        start += batch_size
    totals = np.full((integrand_count, math.prod(shape)), np.nan)
    totals[:, order] = sums
    return [total.reshape(shape)[()] for total in totals]


def compute_exp_on_nodes(rate: Block, x: Block) -> Block:
    """Return exp(``rate`` * ``x``) for evenly spaced nodes ``x``.

    Only every 16th value calls exp; the others are products, which is faster.
    """
    if len(x) < 16:
        return np.exp(rate * x)
    table = np.empty((-(-len(x) // 16), 16, np.size(rate)))
    table[:, 0] = np.exp(rate * x[::16])
    step = (x[-1] - x[0]) / (len(x) - 1)
    for stride in (1, 4):
        ratio = np.exp(rate * (stride * step))
        for start in range(stride, 4 * stride, stride):
            np.multiply(
                table[:, start - stride : start], ratio, out=table[:, start : start + stride]
            )
    return table.reshape(-1, np.size(rate))[: len(x)]
