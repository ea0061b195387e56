"""The panels of one integral, and the rules for panels with regular finite endpoints.

Where enclosures prove the integrand analytic around a panel, the Gauss rule has a rigorous error
bound (Petras's method). Elsewhere the node count is doubled until two rules agree.
"""

import heapq
import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import count, pairwise
from operator import add, mul
from typing import Any

from flint import arb, ctx

from ungarble.balls.arithmetic import (
    ZERO,
    Failure,
    Infinite,
    Status,
    compute_log_radius,
    compute_log_size,
    from_log_size,
    is_finite,
    make_unconverged,
)
from ungarble.balls.methods import mpmath_cross_check
from ungarble.balls.methods.budget import (
    Body,
    EvaluationContext,
    MethodAborted,
    Sampler,
    Values,
    refine_precision,
    require_finite,
)
from ungarble.balls.methods.double_exponential import Endpoint, estimate_converged_errors
from ungarble.balls.methods.integrand_scan import IntegrandScanner
from ungarble.balls.methods.quadrature_nodes import get_gauss_legendre_rule, round_node_count
from ungarble.balls.methods.singularities import SingularitySearch

NO_CONVERGENCE = make_unconverged("the integral did not converge")


def add_integrals(left: Any, right: Any) -> Any:
    total = left + right
    if type(total) is Failure and type(left) is type(right) is Infinite:
        return Failure(Status.DIVERGENT, "the integral diverges")
    return total


@dataclass(frozen=True)
class Panel:
    """A subinterval from ``a`` to ``b`` of the integration range, with its known properties."""

    a: Any  # a fraction, or None for minus infinity
    b: Any
    singular: tuple[bool, bool] = (False, False)  # per endpoint
    outer: tuple[bool, bool] = (False, False)  # per endpoint: may have an undetected singularity
    searched: bool = False  # the interior has no singularities
    tail_bounds: list[float] | None = None  # log bounds from a scan that found it regular
    is_oscillatory: bool = False
    failure_count: int = 0


class Panels:
    """A priority queue of panels, and the totals of the completed ones."""

    def __init__(
        self, body: Body, bits: int, context: EvaluationContext, log_norms: Sequence[float]
    ) -> None:
        self._body, self._bits, self._context = body, bits, context
        self._sampler, self._scanner = Sampler(body, context), IntegrandScanner(body, context)
        self.log_norms = list(log_norms)
        self._totals: Values = [ZERO] * body.count
        self._errors = [arb(0)] * body.count
        self._radii: dict[Any, Any] = {}  # of the inexact endpoints
        self._queue: list[tuple[float, int, Panel, list[float]]] = []
        self._order = count()
        self._initial_sizes: list[float] = []
        self._max_nodes = round_node_count(bits * 0.6 + 24)

    @property
    def _tolerances(self) -> list[float]:
        return [log_norm - self._bits for log_norm in self.log_norms]

    def _make_endpoint(self, position: Any, direction: int) -> Endpoint:
        return Endpoint(position, self._radii.get(position, 0) if self._radii else 0, direction)

    def _count_extra_bits(self, panel: Panel) -> int:
        return (
            int(max(0, compute_log_size(panel.a) - compute_log_size(panel.b - panel.a) + 24))
            // 32
            * 32
        )

    def _enqueue_panel(self, panel: Panel) -> None:
        """Enqueue ``panel``, largest contribution first, so that small ones can be neglected."""
        samples = [-math.inf] * self._body.count
        if panel.a is not None and panel.b is not None:
            half_width = (panel.b - panel.a) / 2
            with ctx.extraprec(self._count_extra_bits(panel)):
                width = compute_log_size(half_width)
                samples = [
                    s + width for s in self._scanner.sample_sizes(panel.a + half_width, half_width)
                ]
        self._initial_sizes = self._initial_sizes or [s if s > -math.inf else 0.0 for s in samples]
        weight = max(s - first for s, first in zip(samples, self._initial_sizes, strict=True))
        heapq.heappush(self._queue, (-weight, next(self._order), panel, samples))

    def _accumulate_values(self, values: Values, errors: Sequence[float]) -> None:
        self._totals = list(map(add_integrals, self._totals, values, strict=False))
        self._errors = [
            e + from_log_size(error) for e, error in zip(self._errors, errors, strict=True)
        ]
        self._update_log_norms([compute_log_size(value) for value in values])

    def _update_log_norms(self, sizes: Sequence[float]) -> None:
        self.log_norms = [
            max(m, s) if s < math.inf else m for m, s in zip(self.log_norms, sizes, strict=True)
        ]

    def _is_negligible(self, sizes: Sequence[float]) -> bool:
        return all(s <= tolerance - 4 for s, tolerance in zip(sizes, self._tolerances, strict=True))

    def _integrate_regular_panel(self, panel: Panel, samples: list[float]) -> None:
        half_width = (panel.b - panel.a) / 2
        centre, half_width, width = (
            arb(panel.a + half_width),
            arb(half_width),
            compute_log_size(half_width) + 1,
        )
        if not self._body.has_size_bounds:
            if panel.searched or self._scanner.is_analytic(panel.a, panel.b):
                return self._integrate_by_doubling(replace(panel, searched=True), 8)
            return self._split_at_singularities(panel)
        on_axis = samples
        if not panel.searched or any(
            s <= t for s, t in zip(samples, self._tolerances, strict=True)
        ):
            on_axis = [s + width for s in self._scanner.compute_bounds(centre, half_width, 1.001)]
            if max(on_axis) == math.inf:
                return (
                    self._bisect_panel(panel)
                    if panel.searched
                    else self._split_at_singularities(panel)
                )
            panel = replace(panel, searched=True)
            if self._is_negligible(on_axis):
                if self._body.bounded:
                    return self._accumulate_values([ZERO] * self._body.count, on_axis)
                return self._integrate_by_doubling(panel, 2)
        # With no nonzero sample, as when the integrand cancels to zero, its bound sets the scale.
        scales = [max(pair) for pair in zip(self.log_norms, samples, strict=True)]
        scales = [s if s > -math.inf else bound for s, bound in zip(scales, on_axis, strict=True)]
        node_count, errors = self._choose_node_count(centre, half_width, width, scales)
        if node_count == math.inf:
            return self._bisect_panel(panel)
        if not self._body.bounded:
            return self._integrate_by_doubling(panel, max(6, round_node_count(node_count / 4)))
        self._update_log_norms([scale - 2 for scale in scales])
        return self._accumulate_values(self._apply_gauss_rule(panel, int(node_count)), errors)

    def _choose_node_count(
        self, centre: Any, half_width: Any, width: float, scales: Sequence[float]
    ) -> tuple[float, list[float]]:
        """Return the minimum node count with a proved Gauss error bound, and the log errors.

        With |f| <= M in the ellipse whose semi-axes sum to r half-widths, the error with n nodes is
        at most 64 M / (15 (r - 1) r^(2n - 1)) half-widths.
        """

        def bound_error_in_ellipse(r: float) -> tuple[float, list[float]]:
            real_radius, imaginary_radius = (r + 1 / r) / 2 + 1e-6, (r - 1 / r) / 2 + 1e-6
            bounds = self._scanner.compute_bounds(centre, half_width, real_radius, imaginary_radius)
            factors = [s + width + 1.1 - math.log2(1 - 1 / r) for s in bounds]
            log_ratios = [f - s for f, s in zip(factors, scales, strict=True) if f > -math.inf]
            required_count = (max(log_ratios, default=-math.inf) + self._bits + 4) / (
                2 * math.log2(r)
            )
            if required_count > self._max_nodes:
                return math.inf, []
            node_count = round_node_count(max(required_count, 2))
            return node_count, [f - 2 * node_count * math.log2(r) for f in factors]

        best = bound_error_in_ellipse(3.5)
        if best[0] == math.inf:
            return bound_error_in_ellipse(1.9)
        for r in (10, 100):
            # One enclosure costs about as much as 12 nodes.
            if (
                best[0] - self._bits / (2 * math.log2(r)) < 14
                or (candidate := bound_error_in_ellipse(r))[0] >= best[0]
            ):
                break
            best = candidate
        return best

    def _apply_gauss_rule(self, panel: Panel, node_count: int) -> Values:
        largest = [-math.inf] * self._body.count

        def compute_sums() -> Values:
            a, b = (
                self._make_endpoint(panel.a, 1).get_point(ZERO),
                self._make_endpoint(panel.b, 1).get_point(ZERO),
            )
            centre, half_width = arb((a + b) / 2), arb((b - a) / 2)
            abscissas, weights = get_gauss_legendre_rule(node_count)
            function = self._sampler.get_function()
            self._context.charge_evaluations(self._body, node_count)
            offsets = [half_width * position for position in abscissas]
            right = zip(*[function(centre + offset) for offset in offsets], strict=True)
            left = zip(*[function(centre - offset) for offset in offsets], strict=True)
            sums = []
            for k, (upper, lower) in enumerate(zip(right, left, strict=True)):
                sums.append(
                    sum(map(mul, weights, map(add, upper, lower, strict=False), strict=False))
                    * half_width
                )
                middle = len(upper) // 2
                largest[k] = (
                    max(compute_log_size(upper[middle]), compute_log_size(lower[middle]))
                    + compute_log_size(half_width)
                    - 1
                )
            return sums

        def compute_deficit(sums: Values) -> float:
            if any(type(s) is Failure and s.status is not Status.IMPRECISE for s in sums):
                return 0
            if math.inf in map(compute_log_size, sums):
                return math.inf
            rows = zip(sums, largest, self.log_norms, strict=True)
            # A sum that consists only of rounding error would never reach the target accuracy.
            return max(
                compute_log_radius(s) - max(compute_log_size(s), peak, log_norm) + self._bits
                if max(peak, log_norm) > compute_log_radius(s) + 8
                else 0
                for s, peak, log_norm in rows
            )

        sums = refine_precision(compute_sums, compute_deficit, self._context)
        require_finite(sums, "the integrand")
        self._update_log_norms(
            [max(peak, compute_log_size(s)) for peak, s in zip(largest, sums, strict=True)]
        )
        return sums

    def _integrate_by_doubling(self, panel: Panel, node_count: int) -> None:
        converged = self._try_node_doubling(panel, node_count)
        # On a wide panel even an entire function converges slowly at first.
        is_wide = panel.b - panel.a > 4 and panel.failure_count < 2
        if converged is None and any(panel.outer) and not is_wide:
            self._enqueue_panel(replace(panel, singular=panel.outer, outer=(False, False)))
        elif not converged:
            self._bisect_panel(replace(panel, failure_count=panel.failure_count + 1))

    def _try_node_doubling(self, panel: Panel, node_count: int) -> bool | None:
        """Double ``node_count`` until the rule converges on ``panel``, and accumulate its value.

        Return whether it converged, or None if the integrand appears singular.
        """
        sums = [self._apply_gauss_rule(panel, node_count)]
        changes = [math.inf]
        while node_count < self._max_nodes * 0.75:
            node_count *= 2
            sums.append(self._apply_gauss_rule(panel, node_count))
            if (errors := estimate_converged_errors(sums, self._tolerances)) is not None:
                self._accept_estimate(panel, sums[-1], errors)
                return True
            rows = zip(sums[-1], sums[-2], self.log_norms, strict=True)
            changes.append(
                max(
                    compute_log_size(new - old) - log_norm
                    for new, old, log_norm in rows
                    if log_norm > -math.inf
                )
            )
            if node_count >= 24 and changes[-2] - 10 < changes[-1] < -3:
                return None
        return None if panel.failure_count > 2 else False

    def _accept_estimate(self, panel: Panel, values: Values, errors: list[float]) -> None:
        self._context.rigorous = False
        errors = [max(pair) for pair in zip(errors, self._tolerances, strict=True)]
        if self._context.should_cross_check():
            errors = mpmath_cross_check.cross_check_panel(
                self._sampler, panel.a, panel.b, values, errors
            )
        self._accumulate_values(values, errors)

    def _try_trapezoid_rule(self, panel: Panel) -> bool:
        """Integrate ``panel`` by the trapezoid rule, and return whether it converged.

        This rule needs the fewest nodes for a function that is negligible at both endpoints.
        """
        start, width = arb(panel.a), arb(panel.b - panel.a)
        total: Values = [ZERO] * self._body.count
        peak_sizes, sums = [-math.inf] * self._body.count, []
        for level in range(1, 3 + (2 * self._bits).bit_length()):
            for k in range(1, 2**level, 2):
                row = self._sampler((start + width * k / 2**level).mid())
                total = list(map(add, total, row, strict=False))
                if level < 7:
                    peak_sizes = [
                        max(h, compute_log_size(value * width) - 7)
                        for h, value in zip(peak_sizes, row, strict=True)
                    ]
            if not all(map(is_finite, total)):
                return False
            sums.append([value * width / 2**level for value in total])
            log_norms = [
                max(m, h, compute_log_size(s))
                for m, h, s in zip(self.log_norms, peak_sizes, sums[-1], strict=True)
            ]
            if level > 4 and (
                errors := estimate_converged_errors(sums, [m - self._bits for m in log_norms])
            ):
                self._update_log_norms(log_norms)
                self._accept_estimate(panel, sums[-1], errors)
                return True
        return False

    def _bisect_panel(self, panel: Panel) -> None:
        if (
            panel.failure_count > 2 * self._bits
            or self._count_extra_bits(panel) > 4 * self._bits + 1000
        ):
            raise MethodAborted(NO_CONVERGENCE)
        near, far = sorted((panel.a, panel.b), key=abs)
        if near * far > 0 and far / near > 32:
            return self._split_panel(panel, near * 2 ** int(compute_log_size(far / near) / 2))
        return self._split_panel(panel, (panel.a + panel.b) / 2)

    def _split_panel(self, panel: Panel, position: Any) -> None:
        for side in (0, 1):
            self._enqueue_panel(self._make_subpanel(panel, position, side))

    @staticmethod
    def _make_subpanel(panel: Panel, position: Any, side: int) -> Panel:
        """Return the part of ``panel`` below (``side`` 0) or above (``side`` 1) ``position``."""
        a, b = (position, panel.b) if side else (panel.a, position)
        singular = (panel.singular[0] and not side, panel.singular[1] and bool(side))
        outer = (panel.outer[0] and not side, panel.outer[1] and bool(side))
        searched = panel.searched and not any(panel.singular)
        return Panel(a, b, singular, outer, searched, failure_count=panel.failure_count)

    def _split_at_singularities(self, panel: Panel) -> None:
        search = SingularitySearch(
            self._scanner, panel.a, panel.b, self._bits, self._body.max_feature_exponent
        )
        points = {x: radius for x, radius in search.find_singularities() if panel.a <= x <= panel.b}
        self._radii.update((point, arb(radius)) for point, radius in points.items() if radius)
        for a, b in pairwise(sorted({panel.a, panel.b, *points})):
            outer = (panel.outer[0] and a == panel.a, panel.outer[1] and b == panel.b)
            self._enqueue_panel(Panel(a, b, (a in points, b in points), outer, searched=True))
