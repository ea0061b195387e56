"""Fixed-node rules for integrals, sums, limits and derivatives, vectorised over candidates.

They return at least six digits, or NaN if two orders of a rule disagree. They are used only for
screening: the checker confirms each candidate that passes.
"""

from collections.abc import Callable, Sequence
from functools import cache
from math import comb, factorial

import numpy as np

from ungarble.ir.ops import Op
from ungarble.ir.terms import Term
from ungarble.repair.screening.array_operations import NAN, Array
lazy from ungarble.runtime import quadrature

Rule = tuple[Array, Callable[[Array], Array]]  # the nodes, and the reduction of the body's values

_STEP = 1 / 12
_T = np.arange(-52, 45) * _STEP
_FINE_T = np.arange(-104, 89) * _STEP / 2  # infinite ranges may have a distant peak
_INFINITE_SERIES_TERMS = 40
_MAX_TERMS = 160
_STENCIL = np.arange(-4.0, 5)
_FIRST_DERIVATIVE_WEIGHTS = np.array([3, -32, 168, -672, 0, 672, -168, 32, -3]) / 840
_SECOND_DERIVATIVE_WEIGHTS = np.array([-9, 128, -1008, 8064, -14350, 8064, -1008, 128, -9]) / 5040
_CONTOUR_NODES = np.exp(2j * np.pi * (np.arange(36) + 0.5) / 36)
_FACTORIALS = np.array([factorial(order) for order in range(21)], float)


def estimate_node_count(term: Term) -> int:
    """Return the approximate number of body evaluations for the binder ``term``."""
    return {Op.INTEGRAL: len(_T), Op.SUM: 24, Op.PRODUCT: 24}.get(term.op, 20)


def build_rule(term: Term, limits: Sequence[Array], axis_count: int) -> Rule:
    """Return the rule for the binder ``term``, with nodes on a new axis before
    ``axis_count`` axes.
    """

    def prepend_axis(values: Array) -> Array:
        return values.reshape(-1, *[1] * axis_count)

    if term.op == Op.INTEGRAL:
        return _build_integral_rule(limits[0], limits[1], prepend_axis)
    if term.op in (Op.SUM, Op.PRODUCT):
        return _build_series_rule(
            limits[0], limits[1], prepend_axis, is_product=term.op == Op.PRODUCT
        )
    if term.op == Op.LIMIT:
        return _build_limit_rule(limits[0], term.direction, prepend_axis)
    if term.op == Op.DERIVATIVE:
        order = limits[1].real if len(limits) > 1 else np.full((1, 1), term.order)
        return _build_derivative_rule(limits[0], order, prepend_axis)
    return prepend_axis(np.zeros(1)), lambda body: NAN


def _mask_disagreement(
    estimate: Array, reference: Array, scale: Array | float, tolerance: float
) -> Array:
    return np.where(
        abs(estimate - reference) <= tolerance * (abs(estimate) + scale), estimate, np.nan
    )


def _build_integral_rule(
    lower: Array, upper: Array, prepend_axis: Callable[[Array], Array]
) -> Rule:
    """Return the double-exponential rule for a finite, semi-infinite or infinite interval."""
    is_lower_infinite, is_upper_infinite = np.isinf(lower), np.isinf(upper)
    t = (
        _FINE_T
        if ((is_lower_infinite | is_upper_infinite) & (lower != upper))[..., 0].any()
        else _T
    )
    u, du = (
        prepend_axis(np.pi / 2 * np.sinh(t)),
        prepend_axis(np.pi / 2 * np.cosh(t) * (t[1] - t[0])),
    )
    width = upper - lower
    offsets, unit_weights = map(prepend_axis, quadrature.compute_tanh_sinh_nodes(t, t[1] - t[0]))
    nodes = np.where(u < 0, lower + width * offsets, upper - width * offsets)
    weights = width * unit_weights
    if is_lower_infinite.any() or is_upper_infinite.any():
        direction = np.sign(np.where(is_upper_infinite, upper.real, lower.real))
        is_semi_infinite, is_doubly_infinite = (
            is_lower_infinite ^ is_upper_infinite,
            is_lower_infinite & is_upper_infinite,
        )
        nodes = np.where(
            is_semi_infinite,
            np.where(is_upper_infinite, lower, upper) + direction * np.exp(u),
            nodes,
        )
        weights = np.where(
            is_semi_infinite,
            np.where(is_upper_infinite, 1, -1) * direction * np.exp(u) * du,
            weights,
        )
        nodes = np.where(is_doubly_infinite, 2 * np.sinh(u / 2), nodes)
        weights = np.where(
            is_doubly_infinite, (direction - np.sign(lower.real)) * np.cosh(u / 2) * du / 2, weights
        )
    is_tail = prepend_axis(abs(t) > 1.3)

    def reduce_body(body: Array) -> Array:
        terms = body * weights
        # In the tails, a vanishing integrand may overflow or reach an endpoint singularity.
        terms = np.where(is_tail & ~np.isfinite(terms), 0, terms)
        return _mask_disagreement(
            terms.sum(0), 2 * terms[::2].sum(0), 0.01 * abs(terms).sum(0), 3e-3
        )

    return nodes, reduce_body


@cache
def _compute_levin_weights(order: int) -> Array:
    return np.array(
        [(-1) ** j * comb(order, j) * (j + 3.0) ** (order - 2) for j in range(order + 1)]
    )


def _apply_levin_transform(
    terms: Array, order: int, prepend_axis: Callable[[Array], Array]
) -> Array:
    """Apply Levin's u-transform of ``order`` to ``terms``, starting at the third term."""
    sums = np.cumsum(terms[: order + 3], axis=0)[2:]
    weights = prepend_axis(_compute_levin_weights(order)) / terms[2 : order + 3]
    return np.asarray((weights * sums).sum(0) / weights.sum(0))


def _build_series_rule(
    lower: Array, upper: Array, prepend_axis: Callable[[Array], Array], is_product: bool
) -> Rule:
    lower, upper = lower.real, upper.real
    is_infinite = (upper == np.inf) & np.isfinite(lower) & (lower == np.rint(lower))
    counts = np.where(is_infinite, _INFINITE_SERIES_TERMS, upper - lower + 1)
    is_supported = (
        (abs(counts) <= _MAX_TERMS) & (counts == np.rint(counts)) & (lower == np.rint(lower))
    )
    steps = prepend_axis(
        np.arange(max(1, int(np.where(is_supported, counts, 0).max())), dtype=float)
    )

    def reduce_body(body: Array) -> Array:
        terms = np.where(steps < counts, np.log(body + 0j) if is_product else body, 0)
        total = terms.sum(0)
        if is_infinite.any():
            magnitudes = abs(terms[:_INFINITE_SERIES_TERMS])
            magnitudes[_INFINITE_SERIES_TERMS // 2 :][
                np.isnan(magnitudes[_INFINITE_SERIES_TERMS // 2 :])
            ] = 0
            has_converged = magnitudes[-4:].sum(0) <= 1e-9 * magnitudes.sum(0)
            truncated_sum = np.where(magnitudes == 0, 0, terms[:_INFINITE_SERIES_TERMS]).sum(0)
            limit = _mask_disagreement(
                _apply_levin_transform(terms, 11, prepend_axis),
                _apply_levin_transform(terms, 9, prepend_axis),
                0,
                1e-5,
            )
            limit = np.where(magnitudes[-4:].sum(0) < magnitudes[-16:-12].sum(0), limit, np.nan)
            total = np.where(is_infinite, np.where(has_converged, truncated_sum, limit), total)
        return np.where(is_supported, np.exp(total) if is_product else total, np.nan)

    return lower + steps, reduce_body


@cache
def _compute_extrapolation_weights(counts: tuple[int, ...]) -> Array:
    """Return the weights that extrapolate values at 1/n, for n in ``counts``, to 0."""
    return np.array([np.prod([n / (n - m) for m in counts if m != n]) for n in counts])


def _build_limit_rule(point: Array, side: str, prepend_axis: Callable[[Array], Array]) -> Rule:
    """Return a rule that extrapolates to ``point``, falling back to values at tiny offsets."""
    counts = (8, 12, 16, 22, 30, 40, 54, 70)
    n = prepend_axis(np.array([*counts, 1e10, 1e13], float))
    nodes = np.where(
        np.isinf(point), np.sign(point.real) * n, point + (-1 if side == "-" else 1) / n
    )

    def reduce_body(body: Array) -> Array:
        body = np.broadcast_to(body, np.broadcast_shapes(body.shape, n.shape))
        estimate = (prepend_axis(_compute_extrapolation_weights(counts)) * body[:8]).sum(0)
        estimate = _mask_disagreement(
            estimate,
            (prepend_axis(_compute_extrapolation_weights(counts[1:])) * body[1:8]).sum(0),
            abs(body[0]),
            1e-6,
        )
        estimate = np.where(
            np.isnan(estimate), _mask_disagreement(body[9], body[8], abs(body[0]), 1e-7), estimate
        )
        return np.where(abs(estimate) < 1e-7 * abs(body[0]), 0, estimate)

    return nodes, reduce_body


def _build_derivative_rule(
    point: Array, order: Array, prepend_axis: Callable[[Array], Array]
) -> Rule:
    """Return central differences for ``order`` 1 or 2, and otherwise Cauchy's integral formula."""
    is_supported = (order >= 0) & (order <= 20) & (order == np.rint(order))
    order = np.where(is_supported, order, 0)
    if np.all((order == 1) | (order == 2)):
        spacing = np.where(order == 1, 5e-4, 4e-3) * np.clip(abs(point), 0.3, 2)
        offsets = prepend_axis(_STENCIL) * spacing
        weights = (
            np.where(
                order == 1,
                prepend_axis(_FIRST_DERIVATIVE_WEIGHTS),
                prepend_axis(_SECOND_DERIVATIVE_WEIGHTS),
            )
            / spacing**order
        )
    else:
        offsets = prepend_axis(_CONTOUR_NODES) * np.where(
            point == 0, 1, np.minimum(0.4 * abs(point), 2)
        )
        weights = _FACTORIALS[order.astype(int)] / offsets**order / len(_CONTOUR_NODES)

    def reduce_body(body: Array) -> Array:
        terms = weights * body
        total = terms.sum(0)
        total = np.where(abs(total) < 1e-14 * abs(terms).sum(0), 0, total)
        return np.asarray(np.where(is_supported, total, np.nan))

    return point + offsets, reduce_body
