"""Finite sums and products, and the reduction of infinite ones to series from 0."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

from flint import acb, fmpq

from ungarble.balls import enclosures as boxes
from ungarble.balls.arithmetic import (
    ONE,
    ZERO,
    Failure,
    Infinite,
    compute_log_size,
    is_finite,
    make_unconverged,
    narrow_to_real,
    round_long_fraction,
    to_rational,
)
from ungarble.balls.methods.budget import (
    Body,
    EvaluationContext,
    MethodAborted,
    Values,
)
from ungarble.balls.methods.series import NO_CONVERGENCE, Series
from ungarble.ir.ops import Op


def _require_integer(limit: Any) -> Any:
    value = to_rational(limit)
    if value is None or value.q != 1:
        raise MethodAborted(make_unconverged("a limit of a sum or a product is not a whole number"))
    return value


def evaluate_finite_loop(
    op: Op, body: Body, lower: Any, upper: Any, context: EvaluationContext
) -> Any:
    """Return the sum or product of ``body`` from ``lower`` to ``upper``: 0 or 1 if empty."""
    first, last = _require_integer(lower), _require_integer(upper)
    count = max(0, int(last - first) + 1)
    context.charge_evaluations(body, 2 * min(count, 10**12))
    function = body.bind()
    total = ZERO if op == Op.SUM else ONE
    outer_scale, scale = context.scale, -math.inf
    for k in range(count):
        context.scale = -math.inf
        (term,) = function(first + k)
        total = round_long_fraction(total + term if op == Op.SUM else total * term)
        if op == Op.SUM and not context.depth and is_finite(term):
            scale = max(scale, compute_log_size(term), context.scale)
    context.scale = max(outer_scale, scale)
    return total


def _split_into_rays(body: Body, lower: Any, upper: Any) -> list[Body]:
    """Return bodies indexed from 0 that together cover the terms from ``lower`` to ``upper``."""

    def build_ray(first: Any, sign: int) -> Body:
        shifted = body.change_variable(lambda n: first + sign * n, lambda n: ONE, 2)
        return replace(shifted, log_range=max(body.log_range, compute_log_size(first)))

    ends = [end.sign if type(end) is Infinite else 0 for end in (lower, upper)]
    if ends == [-1, 1]:
        return [build_ray(ZERO, 1), build_ray(-ONE, -1)]
    if ends in ([0, 1], [-1, 0]):
        return [
            build_ray(_require_integer(lower), 1)
            if ends[1]
            else build_ray(_require_integer(upper), -1)
        ]
    raise MethodAborted(
        make_unconverged("the limits of a sum or a product are the wrong way round")
    )


def compute_infinite_sum(
    body: Body,
    lower: Any,
    upper: Any,
    bits: int,
    context: EvaluationContext,
    scale: float = -math.inf,
) -> tuple[Any, float]:
    """Return the sum of the series ``body``, and the log size of its largest term."""
    total = ZERO
    for ray in _split_into_rays(body, lower, upper):
        series = Series(ray, bits, context, scale)
        try:
            total += series.compute_sum()
        except MethodAborted as stop:
            total += stop.result
        scale = series.scale
    return total, scale


def compute_infinite_product(
    body: Body, lower: Any, upper: Any, bits: int, context: EvaluationContext
) -> tuple[Any, float]:
    """Return the infinite product of ``body``, as the exponential of a series, and its scale."""
    seen: set[str] = set()

    def compute_logarithm(factor: Any, at_term: bool) -> Any:
        if not is_finite(factor):
            return factor
        if at_term and type(narrow_to_real(factor)) is acb:
            seen.add("complex")
        if at_term and factor == 0:
            seen.add("zero")
            return ZERO
        return narrow_to_real(acb(factor).log())

    def bind_logarithm() -> Callable[[Any], Values]:
        function = body.bind()
        return lambda n: [compute_logarithm(function(n)[0], type(n) is fmpq)]

    def bind_boxes() -> Callable[[Any], Values]:
        assert body.bind_boxes is not None
        function = body.bind_boxes()
        return lambda box: [boxes.enclose_log(function(box)[0])]

    logarithms = replace(
        body, bind=bind_logarithm, bind_boxes=bind_boxes, degree=None, cost=body.cost + 6
    )
    total, _ = compute_infinite_sum(logarithms, lower, upper, bits, context, 0.0)
    if "zero" in seen or (type(total) is Infinite and acb(total.direction).real < 0):
        return ZERO, -math.inf
    if type(total) is Infinite and total.sign == 1 and type(total.offset) is not acb:
        return Infinite(ONE, "the product diverges"), -math.inf
    if not is_finite(total):
        return total if type(total) is Failure else NO_CONVERGENCE, -math.inf
    value = acb(total).exp()
    return value if "complex" in seen else value.real, compute_log_size(value)
