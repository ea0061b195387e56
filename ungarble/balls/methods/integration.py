"""Adaptive integration of several integrands at once, in ball arithmetic.

The range is divided into panels. Singular and infinite endpoints use a double-exponential rule,
after a scan has found no unresolved feature near them.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import pairwise
from typing import Any

from flint import acb, arb, ctx, fmpq

from ungarble.balls.arithmetic import (
    ONE,
    ZERO,
    Failure,
    Infinite,
    Status,
    add_error,
    compute_log_size,
    make_unconverged,
    narrow_to_real,
)
from ungarble.balls.methods import mpmath_cross_check, oscillatory_integration
from ungarble.balls.methods.budget import (
    Body,
    EvaluationContext,
    MethodAborted,
    Values,
    get_rational_midpoint,
    require_finite,
)
from ungarble.balls.methods.double_exponential import (
    DoubleExponential,
    Endpoint,
    detect_divergence,
    integrate_logarithmic_tail,
    may_hide_divergence,
)
from ungarble.balls.methods.panels import NO_CONVERGENCE, Panel, Panels, add_integrals
from ungarble.balls.methods.quadrature_nodes import round_node_count


def integrate_path(
    body: Body,
    path: Sequence[Any],
    bits: int,
    context: EvaluationContext,
    scales: Sequence[float] = (),
) -> tuple[Values, list[float]]:
    """Return the integrals of ``body`` along the polyline ``path``, and the log sizes of ∫|f|.

    The target error is ``bits`` below those log sizes, or below ``scales`` where these are larger.
    """
    path = [narrow_to_real(point) for point in path]
    require_finite([p for p in path if type(p) is not Infinite], "a limit of integration")
    totals: Values = [ZERO] * body.count
    log_norms = list(scales) or [-math.inf] * body.count
    for start, stop in pairwise(path):
        for segment, a, b in _parametrise_segment(body, start, stop):
            integration = _Integration(segment, bits, context, log_norms)
            totals = list(
                map(add_integrals, totals, integration.integrate_range(a, b), strict=False)
            )
            log_norms = integration.log_norms
    return totals, log_norms


def _parametrise_segment(body: Body, start: Any, stop: Any) -> list[tuple[Body, Any, Any]]:
    """Return integrals over real ranges whose sum is the integral from ``start`` to ``stop``."""

    def is_real(point: Any) -> bool:
        if type(point) is Infinite:
            return point.sign is not None and type(narrow_to_real(point.offset)) is not acb
        return type(point) is not acb

    def parametrise_line(origin: Any, direction: Any, sign: int) -> Body:
        line = body.change_variable(lambda t: origin + direction * t, lambda t: sign * direction)
        return replace(line, degree=body.degree)

    if is_real(start) and is_real(stop):
        return [(body, start, stop)]
    finite = [point for point in (start, stop) if type(point) is not Infinite]
    if len(finite) == 2:
        with ctx.workprec(4 * ctx.prec):
            return [(parametrise_line(start, stop - start, 1), ZERO, ONE)]
    origin = finite[0] if finite else start.offset
    return [
        (parametrise_line(origin, point.direction, sign), ZERO, Infinite())
        for point, sign in ((start, -1), (stop, 1))
        if type(point) is Infinite
    ]


class _Integration(Panels):
    """Panel integration extended to singular and infinite endpoints."""

    def integrate_range(self, start: Any, stop: Any) -> Values:
        a, b = self._register_endpoint(start), self._register_endpoint(stop)
        keys = [p.sign * math.inf if x is None else 0 for p, x in ((start, a), (stop, b))]
        if keys[0] == keys[1] and a == b:
            return self._totals
        if keys[0] > keys[1] or (keys[0] == keys[1] and a > b):
            return [-value for value in self.integrate_range(stop, start)]
        if a is None or b is None:
            self._enqueue_unbounded_range(a, b)
        elif self._body.degree is not None:
            return self._apply_gauss_rule(
                Panel(a, b), round_node_count((self._body.degree + 1) / 2)
            )
        else:
            self._enqueue_panel(Panel(a, b, outer=(True, True)))
        while self._queue:
            _, _, panel, samples = heapq.heappop(self._queue)
            if any(panel.singular):
                self._integrate_singular_panel(panel)
            else:
                with ctx.extraprec(self._count_extra_bits(panel)):
                    self._integrate_regular_panel(panel, samples)
        return [
            total if type(total) in (Infinite, Failure) else add_error(total, error.upper())
            for total, error in zip(self._totals, self._errors, strict=True)
        ]

    def _register_endpoint(self, point: Any) -> Any:
        if type(point) is Infinite:
            return None
        position = get_rational_midpoint(point)
        if type(point) is arb and not point.is_exact():
            self._radii[position] = point.rad()
        return position

    def _enqueue_unbounded_range(self, a: Any, b: Any) -> None:
        """Scan towards each infinite limit, and enqueue the finite core and the regular tails."""
        ends = [a, b]
        band_count = max(
            [self._body.max_feature_exponent, *(int(compute_log_size(x)) + 8 for x in ends if x)]
        )
        unit = max([ONE, *(fmpq(abs(x).ceil()) for x in ends if x is not None)])
        tolerances, negligible_count = self._tolerances, 0
        for side, sign in enumerate((-1, 1)):
            if (a, b)[side] is None:
                other = (a, b)[1 - side]
                first = 2 * unit if other is not None and sign * other > 0 else ONE
                edges = [sign * first * 2**k for k in range(band_count + 1)]
                tail_scan = self._scanner.scan_tail(edges, tolerances, self._bits)
                ends[side] = edges[tail_scan.first_regular]
                negligible_count += tail_scan.is_negligible
                tail = Panel(None, None, (True, True))
                tail = replace(
                    self._make_subpanel(tail, ends[side], side),
                    tail_bounds=tail_scan.tail_bounds,
                    is_oscillatory=tail_scan.is_oscillatory,
                )
                heapq.heappush(self._queue, (math.inf, 1 << 60 | next(self._order), tail, []))
        core = Panel(ends[0], ends[1], outer=(a is not None, b is not None))
        is_smooth = (
            negligible_count == 2
            and not self._body.has_size_bounds
            and self._scanner.is_analytic(*ends)
        )
        if not (is_smooth and self._try_trapezoid_rule(core)):
            self._enqueue_panel(core)

    def _integrate_singular_panel(self, panel: Panel) -> None:
        if panel.tail_bounds is None and panel.a is not None and panel.b is not None:
            return self._scan_endpoints(panel)
        self._context.rigorous = False
        is_infinite = panel.a is None or panel.b is None
        ends = [
            self._make_endpoint(x, sign)
            for x, sign in ((panel.a, 1), (panel.b, -1))
            if x is not None
        ]
        singular_ends = (
            ends if is_infinite else [e for e, s in zip(ends, panel.singular, strict=True) if s]
        )
        check_divergence = cache(partial(self._check_divergence, singular_ends, is_infinite))
        needed_precision = self._context.needs_more_precision
        if self._body.bounded and self._context.depth <= 1 and not panel.is_oscillatory:
            is_slow = any(may_hide_divergence(self._sampler, e, is_infinite) for e in singular_ends)
            is_divergent = is_slow and check_divergence()
            self._context.needs_more_precision = needed_precision
            if is_divergent:
                return None
        if (
            panel.tail_bounds is not None
            and self._is_negligible(panel.tail_bounds)
            and (self._body.bounded or is_infinite)
        ):
            return self._accumulate_values([ZERO] * self._body.count, panel.tail_bounds)
        # Between two kinks or jumps a piecewise function is usually analytic.
        if (
            self._body.piecewise
            and not (is_infinite or panel.failure_count)
            and self._try_node_doubling(panel, 4) is True
        ):
            return None
        width = abs(ends[0].anchor) if is_infinite else panel.b - panel.a
        if panel.is_oscillatory:
            return self._integrate_oscillatory_panel(panel, singular_ends, width, is_infinite)
        rule = DoubleExponential(self._sampler, ends, width, self._tolerances, self._bits)
        min_step = 1 / (0.6 * self._bits + 10) / (8 if panel.failure_count == 2 else 1)
        if result := rule.compute_integrals(check_divergence, min_step):
            values, errors = result
            self._update_log_norms([tolerance + self._bits for tolerance in rule.tolerances])
            if (
                self._body.piecewise
                and max(errors) == -math.inf
                and max(panel.tail_bounds or [0]) == math.inf
            ):
                raise MethodAborted(
                    make_unconverged("the integrand is 0 wherever it was sampled, but has no bound")
                )
            if self._context.should_cross_check():
                errors = mpmath_cross_check.cross_check_endpoints(
                    self._sampler, ends, width, rule.extents, *result
                )
            return self._accumulate_values(values, errors)
        if rule.has_undecayed_terms:
            if check_divergence():
                self._context.needs_more_precision = needed_precision
                return None
            if len(singular_ends) == 1:
                return self._integrate_logarithmic_tail(
                    panel, singular_ends[0], is_infinite, needed_precision
                )
        if panel.failure_count > 40:
            raise MethodAborted(NO_CONVERGENCE)
        position = 4 * ends[0].anchor if is_infinite else (panel.a + panel.b) / 2
        return self._split_panel(replace(panel, failure_count=panel.failure_count + 1), position)

    def _check_divergence(self, ends: Sequence[Endpoint], is_infinite: bool) -> bool:
        """Return whether an integral diverges at one of ``ends``, and record it if so."""
        for column in range(self._body.count):
            signs = [detect_divergence(self._sampler, end, is_infinite, column) for end in ends]
            if any(signs):
                self._record_divergence(column, [sign for sign in signs if sign])
                return True
        return False

    def _integrate_logarithmic_tail(
        self, panel: Panel, end: Endpoint, is_infinite: bool, needed_precision: bool
    ) -> None:
        result = integrate_logarithmic_tail(
            self._sampler, end, is_infinite, self._tolerances, self._bits
        )
        if result is None:
            raise MethodAborted(NO_CONVERGENCE)
        distance, values, errors = result
        self._context.needs_more_precision = needed_precision
        self._accumulate_values(values, errors)
        near = end.anchor + end.direction * distance
        other = end.anchor if is_infinite else panel.b if end.direction > 0 else panel.a
        self._enqueue_panel(Panel(min(near, other), max(near, other)))

    def _record_divergence(self, column: int, infinities: Sequence[Infinite]) -> None:
        if self._body.count > 1:
            raise MethodAborted(Failure(Status.DIVERGENT, f"integral {column + 1} diverges"))
        for infinity in infinities:
            self._totals = [add_integrals(self._totals[0], infinity)]

    def _scan_endpoints(self, panel: Panel) -> None:
        """Scan towards each singular endpoint of ``panel``, and enqueue its core and tails."""
        both = all(panel.singular)
        span = (panel.b - panel.a) / (2 if both else 1)
        band_count = self._body.max_feature_exponent + max(0, int(compute_log_size(span)))
        tail_scans = {}
        for side, (anchor, sign) in enumerate(((panel.a, 1), (panel.b, -1))):
            if panel.singular[side]:
                edges = [anchor + sign * span / 2**k for k in range(band_count + 1)]
                tail_scan = self._scanner.scan_tail(edges, self._tolerances, self._bits)
                tail_scans[side] = tail_scan, edges[tail_scan.first_regular]
        if not any(tail_scan.first_regular for tail_scan, _ in tail_scans.values()):
            is_oscillatory = any(tail_scan.is_oscillatory for tail_scan, _ in tail_scans.values())
            tail_bounds = [
                max(c) + 1
                for c in zip(
                    *(tail_scan.tail_bounds for tail_scan, _ in tail_scans.values()), strict=True
                )
            ]
            return self._integrate_singular_panel(
                replace(panel, tail_bounds=tail_bounds, is_oscillatory=is_oscillatory)
            )
        core = panel
        for side, (tail_scan, position) in tail_scans.items():
            self._enqueue_panel(
                replace(
                    self._make_subpanel(panel, position, side),
                    tail_bounds=tail_scan.tail_bounds,
                    is_oscillatory=tail_scan.is_oscillatory,
                )
            )
            core = self._make_subpanel(core, position, 1 - side)
        return self._enqueue_panel(core)

    def _integrate_oscillatory_panel(
        self, panel: Panel, ends: list[Endpoint], width: Any, is_infinite: bool
    ) -> None:
        if len(ends) > 1:
            return self._split_panel(panel, (panel.a + panel.b) / 2)
        (end,) = ends
        if is_infinite:
            ray = self._body.change_variable(lambda t: end.direction * t, lambda t: ONE, 1)
        else:
            ray = self._body.change_variable(lambda t: end.get_point(1 / t), lambda t: 1 / (t * t))
        start = width if is_infinite else 1 / width
        values, log_norms = oscillatory_integration.integrate_tail(
            ray, start, self._bits, self._context, self.log_norms, integrate_path
        )
        self._update_log_norms(log_norms)
        return self._accumulate_values(values, [-math.inf] * len(values))
